"""The operations of `neural/simd.py` and `expressions/simd64.py`, as LLVM vector instructions.

Numba has no vector type, so this module adds one. It exists only inside compiled functions.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from detutor.compiler.numba_internals import (
    INLINE_OPTIONS,
    cast_number,
    describe_target,
    emit_call,
    get_array_data,
    pack_tuple,
    unpack_tuple,
)
from detutor.compiler.python_backend import count_float64_lanes

_CPU_FEATURES = describe_target()[2].split(",")
_HAS_AVX512 = "+avx512f" in _CPU_FEATURES
# Four such vectors fill half of AVX-512's registers, which saturates its multipliers.
LANE_COUNT = 64 if _HAS_AVX512 else 16
FLOAT64_LANE_COUNT = count_float64_lanes(LANE_COUNT)
TABLE_SIZE = ACCUMULATOR_COUNT = 16  # must equal those in `problems/neural/simd.py`

# With AVX-512 a table is one register, which an instruction permutes by the codes in another.
# Elsewhere the entries of four tables are interleaved in memory, and a code is a byte offset.
CODE_STRIDE = 1 if _HAS_AVX512 else 16

_FLOAT, _BYTE, _INDEX = ir.FloatType(), ir.IntType(8), ir.IntType(32)
_FLOAT_VECTOR = ir.VectorType(_FLOAT, LANE_COUNT)
_INDEX_VECTOR = ir.VectorType(_INDEX, LANE_COUNT)


class _LanesType(types.Type):
    def __init__(self, dtype: Any, vector_type: Any) -> None:
        super().__init__(f"{dtype}_lanes")
        self.dtype, self.vector_type = dtype, vector_type


_LANES = _LanesType(types.float32, _FLOAT_VECTOR)
_FLOAT64_LANES = _LanesType(types.float64, ir.VectorType(ir.DoubleType(), FLOAT64_LANE_COUNT))
_LANES_QUAD = types.UniTuple(_LANES, 4)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector_type)


# Lanewise arithmetic.


def _type_lanewise(emit: Callable[..., Any], *operand_types: Any) -> Any:
    """Return the signature and code generator of `emit`, with scalar operands broadcast."""
    lanes = _FLOAT64_LANES if _FLOAT64_LANES in operand_types else _LANES

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        vectors = []
        for value, numba_type in zip(operands, signature.args, strict=True):
            if numba_type != lanes:
                scalar = cast_number(context, builder, value, numba_type, lanes.dtype)
                value = _broadcast_scalar(builder, scalar, lanes.vector_type)
            vectors.append(value)
        return emit(builder, *vectors)

    return lanes(*operand_types), generate_code


def _broadcast_scalar(builder: Any, scalar: Any, vector_type: Any) -> Any:
    first_lane = builder.insert_element(vector_type(None), scalar, _INDEX(0))
    return _shuffle_lanes(builder, first_lane, [0] * vector_type.count)


def _call_intrinsic(builder: Any, name: str, *vectors: Any) -> Any:
    return emit_call(builder, f"llvm.{name}", vectors[0].type, *vectors)


def _get_intrinsic_emitter(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        suffix = f"v{vectors[0].type.count}{vectors[0].type.element.intrinsic_name}"
        return _call_intrinsic(builder, f"{name}.{suffix}", *vectors)

    return emit


def _get_clip_emitter(comparison: str) -> Callable[..., Any]:
    """Return code for `b if a <comparison> b else a`, which propagates a NaN in `a`."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), b, a)


def _emit_exp2(builder: Any, exponent: Any) -> Any:
    """Construct 2ⁿ as the float whose exponent field is n + 127."""
    # Adding 2²³ moves an integer into the lowest bits of the mantissa.
    biased = builder.fadd(exponent, _FLOAT_VECTOR([2.0**23 + 127] * LANE_COUNT))
    shifted = builder.shl(builder.bitcast(biased, _INDEX_VECTOR), _INDEX_VECTOR([23] * LANE_COUNT))
    return builder.bitcast(shifted, _FLOAT_VECTOR)


def _emit_get_exponent(builder: Any, a: Any) -> Any:
    shifted = builder.lshr(builder.bitcast(a, _INDEX_VECTOR), _INDEX_VECTOR([23] * LANE_COUNT))
    biased = builder.sitofp(builder.and_(shifted, _INDEX_VECTOR([255] * LANE_COUNT)), _FLOAT_VECTOR)
    return builder.fsub(biased, _FLOAT_VECTOR([127.0] * LANE_COUNT))


def _emit_select_greater(builder: Any, a: Any, b: Any, if_greater: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), if_greater, otherwise)


def _define_unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing_context, a: _type_lanewise(emit, a))


def _define_binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing_context, a, b: _type_lanewise(emit, a, b))


def _define_ternary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing_context, a, b, c: _type_lanewise(emit, a, b, c))


broadcast = _define_unary(lambda builder, a: a)
absolute = _define_unary(_get_intrinsic_emitter("fabs"))
round_to_integer = _define_unary(_get_intrinsic_emitter("rint"))
square_root = _define_unary(_get_intrinsic_emitter("sqrt"))
exp2 = _define_unary(_emit_exp2)
get_exponent = _define_unary(_emit_get_exponent)
clip_below = _define_binary(_get_clip_emitter("<"))
clip_above = _define_binary(_get_clip_emitter(">"))
multiply_add = _define_ternary(_get_intrinsic_emitter("fmuladd"))


@intrinsic
def select_greater(typing_context: Any, a: Any, b: Any, if_greater: Any, otherwise: Any) -> Any:
    return _type_lanewise(_emit_select_greater, a, b, if_greater, otherwise)


@intrinsic
def has_nan(typing_context: Any, a: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        is_nan = builder.fcmp_unordered("!=", operands[0], operands[0])
        mask = builder.bitcast(is_nan, ir.IntType(is_nan.type.count))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(a), generate_code


def _overload_operator(python_operator: Any, instruction: str) -> None:
    apply_instruction = _define_binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(python_operator, jit_options=INLINE_OPTIONS)
    def resolve_operator(a, b):  # type: ignore[no-untyped-def]
        has_lanes = isinstance(a, _LanesType) or isinstance(b, _LanesType)
        return (lambda a, b: apply_instruction(a, b)) if has_lanes else None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")


# Memory access.


def _get_data_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, pointee_type: Any
) -> Any:
    data = get_array_data(context, builder, array_type, array)
    return builder.bitcast(data, pointee_type.as_pointer())


def _load_at_offset(builder: Any, base: Any, byte_offset: Any, llvm_type: Any) -> Any:
    address = builder.gep(base, [byte_offset], inbounds=True)
    return builder.load(builder.bitcast(address, llvm_type.as_pointer()), typ=llvm_type, align=1)


@intrinsic
def load(typing_context: Any, row: Any) -> Any:
    lanes = _FLOAT64_LANES if row.dtype == types.float64 else _LANES

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _get_data_pointer(context, builder, row, operands[0], lanes.vector_type)
        return builder.load(address, typ=lanes.vector_type, align=4)

    return lanes(row), generate_code


@intrinsic
def store(typing_context: Any, row: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = _get_data_pointer(context, builder, row, operands[0], value.vector_type)
        builder.store(operands[1], address, align=4)

    return types.void(row, value), generate_code


def _get_quad_addresses(context: Any, builder: Any, array_type: Any, operands: Any) -> list[Any]:
    rows = _get_data_pointer(context, builder, array_type, operands[0], _FLOAT_VECTOR)
    first = builder.gep(rows, [operands[1]], inbounds=True)
    return [builder.gep(first, [_INDEX(k)], inbounds=True) for k in range(4)]


@intrinsic
def load_quad(typing_context: Any, rows: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        addresses = _get_quad_addresses(context, builder, rows, operands)
        vectors = [builder.load(address, typ=_FLOAT_VECTOR, align=4) for address in addresses]
        return pack_tuple(context, builder, _LANES_QUAD, vectors)

    return _LANES_QUAD(rows, types.intp), generate_code


@intrinsic
def store_quad(typing_context: Any, rows: Any, index: Any, values: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        addresses = _get_quad_addresses(context, builder, rows, operands)
        for vector, address in zip(unpack_tuple(builder, operands[2]), addresses, strict=True):
            builder.store(vector, address, align=4)

    return types.void(rows, types.intp, values), generate_code


# Sums over rows.


@intrinsic
def accumulate(typing_context: Any, accumulators: Any, value: Any) -> Any:
    double_vector = ir.VectorType(ir.DoubleType(), ACCUMULATOR_COUNT)

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = _get_data_pointer(context, builder, accumulators, operands[0], double_vector)
        sums = builder.load(address, typ=double_vector, align=8)
        for chunk in _split_vector(builder, operands[1], ACCUMULATOR_COUNT):
            sums = builder.fadd(sums, builder.fpext(chunk, double_vector))
        builder.store(sums, address, align=8)

    return types.void(accumulators, value), generate_code


@intrinsic
def accumulate_products(typing_context: Any, totals: Any, factors: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        chunks, new_totals = _split_vector(builder, operands[2], ACCUMULATOR_COUNT), []
        for total, factor in zip(*(unpack_tuple(builder, q) for q in operands[:2]), strict=True):
            total = _split_vector(builder, total, ACCUMULATOR_COUNT)[0]
            for pair in zip(_split_vector(builder, factor, ACCUMULATOR_COUNT), chunks, strict=True):
                total = _call_intrinsic(builder, f"fmuladd.v{ACCUMULATOR_COUNT}f32", *pair, total)
            new_totals.append(_concatenate_vectors(builder, [total] * len(chunks)))
        return pack_tuple(context, builder, _LANES_QUAD, new_totals)

    return _LANES_QUAD(totals, factors, value), generate_code


@intrinsic
def add_lane_sums(typing_context: Any, out: Any, totals: Any) -> Any:
    double_vector = ir.VectorType(ir.DoubleType(), 4)

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        quarters = []
        for total in unpack_tuple(builder, operands[1]):
            total = _split_vector(builder, total, ACCUMULATOR_COUNT)[0]
            while total.type.count > 4:
                total = builder.fadd(*_split_vector(builder, total, total.type.count // 2))
            quarters.append(total)
        a, b, c, d = _transpose_4x4(builder, *quarters)
        sums = builder.fpext(builder.fadd(builder.fadd(a, c), builder.fadd(b, d)), double_vector)
        address = _get_data_pointer(context, builder, out, operands[0], double_vector)
        previous = builder.load(address, typ=double_vector, align=8)
        builder.store(builder.fadd(previous, sums), address, align=8)

    return types.void(out, totals), generate_code


# Lookup tables.


@intrinsic
def store_tables(typing_context: Any, tables: Any, values: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        vectors = unpack_tuple(builder, operands[1])
        chunks = [_split_vector(builder, vector, TABLE_SIZE)[0] for vector in vectors]
        if not _HAS_AVX512:
            chunks = [entry for rows in _transpose_quarters(builder, chunks) for entry in rows]
        entries = _concatenate_vectors(builder, chunks)
        address = _get_data_pointer(context, builder, tables, operands[0], entries.type)
        builder.store(entries, address, align=4)

    return types.void(tables, values), generate_code


@intrinsic
def add_table_entries(typing_context: Any, tables: Any, codes: Any, sums: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        table_pointer = _get_data_pointer(context, builder, tables, operands[0], _BYTE)
        code_pointer = _get_data_pointer(context, builder, codes, operands[1], _BYTE)
        look_up = _look_up_in_registers if _HAS_AVX512 else _look_up_in_memory
        new_sums = [
            builder.fadd(partial_sum, look_up(builder, table_pointer, k, code_pointer))
            for k, partial_sum in enumerate(unpack_tuple(builder, operands[2]))
        ]
        return pack_tuple(context, builder, _LANES_QUAD, new_sums)

    return _LANES_QUAD(tables, codes, sums), generate_code


@intrinsic
def toggle_lookup_layout(typing_context: Any, sums: Any) -> Any:
    """Without AVX-512, vector k holds the four nodes of rows k, k + 4 and so on."""

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        vectors = unpack_tuple(builder, operands[0])
        if not _HAS_AVX512:
            quarters = zip(*_transpose_quarters(builder, vectors), strict=True)
            vectors = [_concatenate_vectors(builder, chunks) for chunks in quarters]
        return pack_tuple(context, builder, _LANES_QUAD, vectors)

    return _LANES_QUAD(sums), generate_code


def _look_up_in_memory(builder: Any, tables: Any, k: int, codes: Any) -> Any:
    """One load fetches a row's entries of all four tables."""
    rows = range(k, LANE_COUNT, 4)
    row_codes = (_load_at_offset(builder, codes, _INDEX(row), _BYTE) for row in rows)
    offsets = (builder.zext(code, _INDEX) for code in row_codes)
    entry_type = ir.VectorType(_FLOAT, 4)
    entries = [_load_at_offset(builder, tables, offset, entry_type) for offset in offsets]
    return _concatenate_vectors(builder, entries)


def _look_up_in_registers(builder: Any, tables: Any, k: int, codes: Any) -> Any:
    """Permute table `k` by the codes."""
    table_type, codes_type = ir.VectorType(_FLOAT, TABLE_SIZE), ir.VectorType(_BYTE, LANE_COUNT)
    table = _load_at_offset(builder, tables, _INDEX(4 * TABLE_SIZE * k), table_type)
    indices = builder.zext(_load_at_offset(builder, codes, _INDEX(0), codes_type), _INDEX_VECTOR)
    entries = [
        _call_intrinsic(builder, "x86.avx512.permvar.sf.512", table, register)
        for register in _split_vector(builder, indices, TABLE_SIZE)
    ]
    return _concatenate_vectors(builder, entries)


# Shuffles.


def _shuffle_lanes(builder: Any, first: Any, lanes: Sequence[int], second: Any = None) -> Any:
    """Select `lanes` from the concatenation of `first` and `second`."""
    mask = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second or first, mask)


def _split_vector(builder: Any, vector: Any, chunk_size: int) -> list[Any]:
    lanes = range(vector.type.count)
    return [
        _shuffle_lanes(builder, vector, lanes[start : start + chunk_size])
        for start in lanes[::chunk_size]
    ]


def _concatenate_vectors(builder: Any, vectors: Sequence[Any]) -> Any:
    if len(vectors) == 1:
        return vectors[0]
    middle = len(vectors) // 2
    low = _concatenate_vectors(builder, vectors[:middle])
    high = _concatenate_vectors(builder, vectors[middle:])
    return _shuffle_lanes(builder, low, range(2 * low.type.count), high)


def _transpose_quarters(builder: Any, vectors: Sequence[Any]) -> list[list[Any]]:
    """Split four vectors into 4 × 4 blocks, and return the transposed rows of each block."""
    blocks = zip(*(_split_vector(builder, vector, 4) for vector in vectors), strict=True)
    return [_transpose_4x4(builder, *block) for block in blocks]


def _transpose_4x4(builder: Any, a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    interleaved = [
        (_shuffle_lanes(builder, a, mask, b), _shuffle_lanes(builder, c, mask, d))
        for mask in ([0, 4, 1, 5], [2, 6, 3, 7])
    ]
    return [
        _shuffle_lanes(builder, ab, mask, cd)
        for ab, cd in interleaved
        for mask in ([0, 1, 4, 5], [2, 3, 6, 7])
    ]


# Float64 lanes only.

_FLOAT64_VECTOR = _FLOAT64_LANES.vector_type
_INT64_VECTOR = ir.VectorType(ir.IntType(64), FLOAT64_LANE_COUNT)
_INTEGER_SHIFT = 1.5 * 2.0**52  # adding it moves an integer into the lowest bits of the mantissa
_ONE_BITS, _SQRT_HALF_BITS = 0x3FF0000000000000, 0x3FE6A09E667F3BCD


def _convert_to_low_bits(builder: Any, integer: Any, bias: int) -> Any:
    shifted = builder.fadd(integer, _FLOAT64_VECTOR(_INTEGER_SHIFT + bias))
    return builder.bitcast(shifted, _INT64_VECTOR)


def _emit_scale_by_power_of_two(builder: Any, a: Any, exponent: Any) -> Any:
    """Multiply by two factors, since 2ⁿ itself may be out of range. Each has the bias 1023."""
    total = _convert_to_low_bits(builder, exponent, 2 * 1023)
    half = builder.lshr(total, _INT64_VECTOR(1))
    for field in (half, builder.sub(total, half)):
        a = builder.fmul(a, builder.bitcast(builder.shl(field, _INT64_VECTOR(52)), a.type))
    return a


def _offset_bits(builder: Any, a: Any) -> Any:
    """Return the bits of `a`, such that a mantissa of √2 or more carries into the exponent."""
    return builder.add(
        builder.bitcast(a, _INT64_VECTOR), _INT64_VECTOR(_ONE_BITS - _SQRT_HALF_BITS)
    )


def _emit_get_centred_mantissa(builder: Any, a: Any) -> Any:
    field = builder.and_(_offset_bits(builder, a), _INT64_VECTOR((1 << 52) - 1))
    return builder.bitcast(builder.add(field, _INT64_VECTOR(_SQRT_HALF_BITS)), a.type)


def _emit_get_nearest_exponent(builder: Any, a: Any) -> Any:
    """Convert the field to a float by bit operations, since AVX2 has no such conversion."""
    field = builder.lshr(_offset_bits(builder, a), _INT64_VECTOR(52))
    shift_bits = builder.bitcast(_FLOAT64_VECTOR(_INTEGER_SHIFT), _INT64_VECTOR)
    shifted = builder.bitcast(builder.or_(field, shift_bits), a.type)
    return builder.fsub(shifted, _FLOAT64_VECTOR(_INTEGER_SHIFT + 1023))


def _emit_negate_if_odd(builder: Any, a: Any, integer: Any) -> Any:
    sign_bit = builder.shl(_convert_to_low_bits(builder, integer, 0), _INT64_VECTOR(63))
    return builder.bitcast(builder.xor(builder.bitcast(a, _INT64_VECTOR), sign_bit), a.type)


def _emit_truncate_mantissa(builder: Any, a: Any) -> Any:
    bits = builder.and_(builder.bitcast(a, _INT64_VECTOR), _INT64_VECTOR(-(1 << 27)))
    return builder.bitcast(bits, a.type)


scale_by_power_of_two = _define_binary(_emit_scale_by_power_of_two)
get_nearest_exponent = _define_unary(_emit_get_nearest_exponent)
get_centred_mantissa = _define_unary(_emit_get_centred_mantissa)
negate_if_odd = _define_binary(_emit_negate_if_odd)
truncate_mantissa = _define_unary(_emit_truncate_mantissa)
copy_sign = _define_binary(_get_intrinsic_emitter("copysign"))


@intrinsic
def fill_row(typing_context: Any, row: Any, number: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = _get_data_pointer(context, builder, row, operands[0], _FLOAT64_VECTOR)
        builder.store(_broadcast_scalar(builder, operands[1], _FLOAT64_VECTOR), address, align=8)

    return types.void(row, types.float64), generate_code
