"""Evaluates a model at a block of data points at a time, with vector instructions.

Each instruction computes `result = operation(a · b + c, d)` for the whole block, so the cost of
decoding it is shared by hundreds of points. `block_compiler.py` generates the programs.

A row of memory is one vector of lanes. An operand is a pair (first row, mask), and its value at
vector v of the data is in the row `first row + (v & mask)`. So the mask gives its kind:

    SCALAR      one row: a number, a parameter, or a subexpression without x
    TEMPORARY   the rows of one block, which the next block overwrites
    COLUMN      rows for all points: x, y, or a subexpression without parameters
"""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import FLOAT64_LANE_COUNT, compiled, inlined, not_inlined
from detutor.problems.expressions import elementary_functions as functions
from detutor.problems.expressions.bytecode import (
    ABS,
    ADD,
    ATAN,
    COS,
    DIVIDE,
    EXP,
    LOG,
    MIN,
    MULTIPLY,
    OPERATIONS,
    POWER,
    SIN,
    SQRT,
    TANH,
    apply_unary,
)
from detutor.problems.expressions.simd64 import fill_row
from detutor.problems.neural.simd import (
    ACCUMULATOR_COUNT,
    Lanes,
    absolute,
    accumulate,
    allocate_aligned,
    clip_above,
    has_nan,
    load,
    select_greater,
    square_root,
    store,
)
from detutor.problems.problem import Array

BLOCK_POINT_COUNT = 256
BLOCK_ROW_COUNT = BLOCK_POINT_COUNT // FLOAT64_LANE_COUNT
SCALAR, TEMPORARY, COLUMN = 0, BLOCK_ROW_COUNT - 1, -1
# The opcodes besides those of `bytecode.py`. ADD has no further operation, and ignores d.
SQUARE, REVERSED_DIVIDE, SPLIT_LOG, ADD_LOGS = range(len(OPERATIONS), len(OPERATIONS) + 4)
# For each vector, SPLIT_LOG writes a base and the two parts of its logarithm. POWER reads them as
# its operand d. ADD_LOGS reads them as a and d, and writes them for the product of both bases.
SPLIT_LOG_ROW_COUNT = 3
# The first rows of memory. The model's parameters follow them.
ACCUMULATORS, LAST_VECTOR_MASK, ARGUMENTS, RESULTS, FIRST_PARAMETER = range(5)
# The offsets of the fields in an instruction. Each operand takes two.
OPCODE, A, B, C, D, RESULT = 0, 1, 3, 5, 7, 9

Operand = tuple[int, int]


class BlockProgram(NamedTuple):
    """A model with its data points. As an objective, it is the residual sum of squares."""

    instructions: Array  # the last gives the model's value, and has y in place of its result
    loop_start: int  # the instructions before it compute scalars, once for the first block
    memory: Array  # (row, lane)
    point_count: int

    @not_inlined
    def fitness(self, x: Array, limit: float) -> float:
        """Return NaN unless the sum is finite. It terminates early once it exceeds `limit`.

        A single block is summed point by point. On a plateau, the rounding of that sum decides
        selections, so stored runs depend on its order.
        """
        memory, vector_count = self.memory, self.count_vectors()
        last = self.instructions[-1]
        opcode, y, (a, b, c, d) = (
            last[OPCODE],
            (last[RESULT], last[RESULT + 1]),
            _get_operands(last),
        )
        self.set_parameters(x)
        fill_row(memory[ACCUMULATORS], 0.0)
        accumulators, total = memory[ACCUMULATORS, :ACCUMULATOR_COUNT], 0.0
        for start in range(0, vector_count, BLOCK_ROW_COUNT):
            stop = min(start + BLOCK_ROW_COUNT, vector_count)
            self.execute_block(start, stop)
            for v in range(start, stop):
                value = _apply_arithmetic(opcode, _multiply_add(memory, a, b, c, v), memory, d, v)
                residuals = value - _load_operand(memory, y, v)
                if v == vector_count - 1:
                    residuals = select_greater(load(memory[LAST_VECTOR_MASK]), 0.0, residuals, 0.0)
                if self.point_count > BLOCK_POINT_COUNT:
                    accumulate(accumulators, residuals * residuals)
                else:
                    store(memory[RESULTS], residuals * residuals)
                    accumulators[0] = _add_lanes(accumulators[0], memory[RESULTS])
            total = _add_lanes(0.0, accumulators)
            if not total <= limit:
                break
        return total if total < math.inf else math.nan

    def count_vectors(self) -> int:
        return (self.point_count + FLOAT64_LANE_COUNT - 1) // FLOAT64_LANE_COUNT

    def set_parameters(self, parameters: Array) -> None:
        for k in range(len(parameters)):
            fill_row(self.memory[FIRST_PARAMETER + k], parameters[k])

    @not_inlined
    def execute_block(self, start: int, stop: int) -> None:
        """Execute all but the last instruction, for the vectors from `start` to `stop`."""
        memory = self.memory
        for k in range(self.loop_start if start else 0, len(self.instructions) - 1):
            vectors = range(start, stop if k >= self.loop_start else 1)
            instruction = self.instructions[k]
            opcode, out = instruction[OPCODE], (instruction[RESULT], instruction[RESULT + 1])
            a, b, c, d = _get_operands(instruction)
            if opcode == ADD:
                for v in vectors:
                    _store_operand(memory, out, v, _multiply_add(memory, a, b, c, v))
            elif opcode in (SQUARE, MULTIPLY, DIVIDE, REVERSED_DIVIDE):
                for v in vectors:
                    value = _multiply_add(memory, a, b, c, v)
                    _store_operand(memory, out, v, _apply_arithmetic(opcode, value, memory, d, v))
            elif opcode == EXP:
                for v in vectors:
                    _store_operand(memory, out, v, functions.exp(_multiply_add(memory, a, b, c, v)))
            elif opcode == SPLIT_LOG:
                for v in vectors:
                    base = _multiply_add(memory, a, b, c, v)
                    _store_base(memory, _get_base_row(out, v), base, functions.split_log(base))
            elif opcode == ADD_LOGS:
                for v in vectors:
                    i, j = _get_base_row(a, v), _get_base_row(d, v)
                    left, right = _load_logarithm(memory, i), _load_logarithm(memory, j)
                    base, total = load(memory[i]) * load(memory[j]), functions.add_logs(left, right)
                    _store_base(memory, _get_base_row(out, v), base, total)
            else:
                for v in vectors:
                    value = _multiply_add(memory, a, b, c, v)
                    _store_operand(memory, out, v, _apply_function(opcode, value, memory, d, v))

    # The methods below are not compiled.

    def copy_memory(self) -> "BlockProgram":
        """Return an equal program that another thread can execute."""
        memory = allocate_aligned(*self.memory.shape, dtype=float)
        memory[:] = self.memory
        return self._replace(memory=memory)

    def evaluate_curves(self, parameters: Array) -> Array:
        """Return the model at each point, for each vector along the last axis. ∞ becomes NaN."""
        rows, vector_count = parameters.reshape(-1, parameters.shape[-1]), self.count_vectors()
        curves = np.empty((len(rows), vector_count, FLOAT64_LANE_COUNT))
        _evaluate_curves(self, rows, curves)
        shape = (*parameters.shape[:-1], vector_count * FLOAT64_LANE_COUNT)
        return curves.reshape(shape)[..., : self.point_count]


@compiled
def _evaluate_curves(program: BlockProgram, parameters: Array, curves: Array) -> None:
    memory, last = program.memory, program.instructions[-1]
    opcode, (a, b, c, d) = last[OPCODE], _get_operands(last)
    for i in range(len(parameters)):
        program.set_parameters(parameters[i])
        for start in range(0, curves.shape[1], BLOCK_ROW_COUNT):
            stop = min(start + BLOCK_ROW_COUNT, curves.shape[1])
            program.execute_block(start, stop)
            for v in range(start, stop):
                value = _apply_arithmetic(opcode, _multiply_add(memory, a, b, c, v), memory, d, v)
                store(curves[i, v], select_greater(math.inf, absolute(value), value, math.nan))


@inlined
def _add_lanes(total: float, row: Array) -> float:
    for lane in range(len(row)):
        total += row[lane]
    return total


@inlined
def _get_operands(instruction: Array) -> tuple[Operand, Operand, Operand, Operand]:
    return (
        (instruction[A], instruction[A + 1]),
        (instruction[B], instruction[B + 1]),
        (instruction[C], instruction[C + 1]),
        (instruction[D], instruction[D + 1]),
    )


@inlined
def _load_operand(memory: Array, operand: Operand, v: int) -> Lanes:
    return load(memory[operand[0] + (v & operand[1])])


@inlined
def _store_operand(memory: Array, operand: Operand, v: int, value: Lanes) -> None:
    store(memory[operand[0] + (v & operand[1])], value)


@inlined
def _multiply_add(memory: Array, a: Operand, b: Operand, c: Operand, v: int) -> Lanes:
    return _load_operand(memory, a, v) * _load_operand(memory, b, v) + _load_operand(memory, c, v)


@inlined
def _get_base_row(operand: Operand, v: int) -> int:
    return operand[0] + SPLIT_LOG_ROW_COUNT * (v & operand[1])


@inlined
def _load_logarithm(memory: Array, base_row: int) -> tuple[Lanes, Lanes]:
    return load(memory[base_row + 1]), load(memory[base_row + 2])


@inlined
def _store_base(memory: Array, base_row: int, base: Lanes, logarithm: tuple[Lanes, Lanes]) -> None:
    store(memory[base_row], base)
    store(memory[base_row + 1], logarithm[0])
    store(memory[base_row + 2], logarithm[1])


@inlined
def _apply_arithmetic(opcode: int, value: Lanes, memory: Array, d: Operand, v: int) -> Lanes:
    if opcode == ADD:
        return value
    if opcode == SQUARE:
        return value * value
    other = _load_operand(memory, d, v)
    if opcode == MULTIPLY:
        return value * other
    return value / other if opcode == DIVIDE else other / value


@inlined
def _apply_function(opcode: int, value: Lanes, memory: Array, d: Operand, v: int) -> Lanes:
    if opcode == ABS:
        return absolute(value)
    if opcode == SQRT:
        return square_root(value)
    if opcode == MIN:  # clipping propagates a NaN only from its first operand
        other = _load_operand(memory, d, v)
        return select_greater(absolute(other), -1.0, clip_above(value, other), other)
    base_row = _get_base_row(d, v)
    if opcode == POWER:
        result = functions.power(_load_logarithm(memory, base_row), value)
    elif opcode in (SIN, COS):
        result = functions.shifted_sine(value, 0.5 if opcode == COS else 0.0)
    elif opcode == LOG:
        result = functions.log(value)
    elif opcode == TANH:
        result = functions.tanh(value)
    elif opcode == ATAN:
        result = functions.atan(value)
    else:
        result = value * math.nan
    if has_nan(result):
        store(memory[ARGUMENTS], value)
        store(memory[RESULTS], result)
        _recompute_undefined_lanes(opcode, memory[ARGUMENTS], memory[base_row], memory[RESULTS])
        return load(memory[RESULTS])
    return result


@inlined
def _recompute_undefined_lanes(opcode: int, arguments: Array, bases: Array, results: Array) -> None:
    """Use the scalar math library where a function has no vector implementation."""
    for lane in range(len(results)):
        if math.isnan(results[lane]):
            a = arguments[lane]
            results[lane] = np.power(bases[lane], a) if opcode == POWER else apply_unary(opcode, a)
