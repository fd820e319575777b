"""SIMD operations on many data rows at once, with their reference implementation in NumPy.

A `Lanes` value holds one float32 for each of `LANE_COUNT` rows. Here it is an array. In compiled
code it is held in vector registers, and each operation is replaced by the one of the same name in
`compiler/simd_intrinsics.py`. `forward.py` shows their use.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detutor.compiler import CODE_STRIDE, LANE_COUNT, simd_instruction

Lanes = Any
LanesQuad = tuple[Lanes, Lanes, Lanes, Lanes]  # the values of four hidden nodes

TABLE_SIZE = 16  # entries of a lookup table
ACCUMULATOR_COUNT = 16  # fixed, so that a sum does not depend on LANE_COUNT
PRODUCT_ROW_COUNT = (
    256  # rows that `accumulate_products` sums in float32; fixed for that reason too
)


@simd_instruction
def broadcast(number: float) -> Lanes:
    return np.full(LANE_COUNT, number, np.float32)


@simd_instruction
def load(row: NDArray[np.floating]) -> Lanes:
    return row.copy()


@simd_instruction
def store(row: NDArray[np.floating], value: Lanes) -> None:
    row[:] = value


@simd_instruction
def load_quad(rows: NDArray[np.float32], index: int) -> LanesQuad:
    """Load four rows, from `index` on, of a C-contiguous array of shape (row_count, LANE_COUNT)."""
    a, b, c, d = rows[index : index + 4].copy()
    return a, b, c, d


@simd_instruction
def store_quad(rows: NDArray[np.float32], index: int, values: LanesQuad) -> None:
    rows[index : index + 4] = values


@simd_instruction
def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Return a · b + c with a single rounding (fused multiply-add)."""
    return np.float32(np.multiply(np.float32(a), np.float32(b), dtype=float) + np.float32(c))


@simd_instruction
def absolute(a: Lanes) -> Lanes:
    return np.abs(a)


@simd_instruction
def square_root(a: Lanes) -> Lanes:
    return np.sqrt(a)


@simd_instruction
def select_greater(a: Lanes, b: Lanes, if_greater: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(a > b, if_greater, otherwise).astype(np.result_type(a, b))


@simd_instruction
def has_nan(a: Lanes) -> bool:
    return bool(np.isnan(a).any())


@simd_instruction
def get_exponent(a: Lanes) -> Lanes:
    """Return the floor of log2 |a|, from the exponent field of the float."""
    return np.float32((a.view(np.int32) >> 23 & 255) - 127)


@simd_instruction
def round_to_integer(a: Lanes) -> Lanes:
    return np.rint(a)


@simd_instruction
def exp2(exponent: Lanes) -> Lanes:
    """Return 2 to the power of an integer-valued `exponent`: 0 for -127, and ∞ for 128."""
    return np.where(exponent == -127, np.float32(0), np.exp2(exponent))


@simd_instruction
def clip_below(a: Lanes, low: float) -> Lanes:
    return np.maximum(a, low)


@simd_instruction
def clip_above(a: Lanes, high: float) -> Lanes:
    return np.minimum(a, high)


@simd_instruction
def store_tables(tables: NDArray[np.float32], values: LanesQuad) -> None:
    """Store the first TABLE_SIZE lanes of each value, in a layout for `add_table_entries`."""
    tables[:] = [value[:TABLE_SIZE] for value in values]


@simd_instruction
def add_table_entries(
    tables: NDArray[np.float32], codes: NDArray[np.uint8], sums: LanesQuad
) -> LanesQuad:
    """Add each row's entries of four tables to `sums`, which must be in the lookup layout."""
    a, b, c, d = sums + tables[:, codes // CODE_STRIDE]
    return a, b, c, d


@simd_instruction
def toggle_lookup_layout(sums: LanesQuad) -> LanesQuad:
    """Convert to the lane order in which this CPU's table lookups are fastest, or back."""
    return sums


@simd_instruction
def accumulate(accumulators: NDArray[np.float64], value: Lanes) -> None:
    """Add the lanes to float64 accumulators, which stay accurate over any number of rows."""
    accumulators[:] = np.vstack([accumulators, value.reshape(-1, ACCUMULATOR_COUNT)]).sum(axis=0)


@simd_instruction
def accumulate_products(totals: LanesQuad, factors: LanesQuad, value: Lanes) -> LanesQuad:
    """Add each factor times `value` to its total, which has ACCUMULATOR_COUNT partial sums.

    A vector of more than PRODUCT_ROW_COUNT lanes has separate partial sums for each such segment.
    """
    shape = 4, math.ceil(LANE_COUNT / PRODUCT_ROW_COUNT), -1, ACCUMULATOR_COUNT
    sums = np.reshape(totals, shape)
    for products in np.multiply(factors, value, dtype=float).reshape(shape).transpose(2, 0, 1, 3):
        sums[:, :, 0] = products + sums[:, :, 0]
    a, b, c, d = sums.reshape(4, -1)
    return a, b, c, d


@simd_instruction
def add_lane_sums(out: NDArray[np.float64], totals: LanesQuad) -> None:
    """Sum the partial sums of each result of `accumulate_products` pairwise, and add to `out`."""
    sums = np.reshape(totals, (4, -1, min(LANE_COUNT, PRODUCT_ROW_COUNT)))[..., :ACCUMULATOR_COUNT]
    while half := sums.shape[2] // 2:
        sums = sums[..., :half] + sums[..., half:]
    for segment_sums in sums[..., 0].T:
        out += segment_sums


def allocate_aligned(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """Return zeros that are aligned to a 64-byte cache line, where loads are fastest."""
    size = math.prod(shape)
    buffer: NDArray[Any] = np.zeros(size + 16, dtype)
    offset = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[offset : offset + size].reshape(shape)


def convert_to_blocks(table: NDArray[Any]) -> NDArray[np.float32]:
    """Convert shape (row, column) to (block, column, lane), padding the last block with zeros."""
    full_block_count, remainder = divmod(len(table), LANE_COUNT)
    column_count = table.shape[1]
    blocks = allocate_aligned(full_block_count + bool(remainder), column_count, LANE_COUNT)
    blocks[:full_block_count] = (
        table[: full_block_count * LANE_COUNT]
        .reshape(full_block_count, LANE_COUNT, column_count)
        .swapaxes(1, 2)
    )
    blocks[full_block_count:, :, :remainder] = table[full_block_count * LANE_COUNT :].T
    return blocks


def get_last_block_mask(row_count: int) -> NDArray[np.float32]:
    """Return 1 for each lane of the last block that holds a row, and 0 for the padding."""
    return (np.arange(LANE_COUNT) <= (row_count - 1) % LANE_COUNT).astype(np.float32)


def convert_to_rows(blocks: NDArray[np.float32], row_count: int) -> NDArray[np.float32]:
    """Invert `convert_to_blocks`, for each table along the first axis."""
    return blocks.swapaxes(2, 3).reshape(len(blocks), -1, blocks.shape[2])[:, :row_count]
