"""Compiles a model's postfix program for `block_machine.py`.

Equal subexpressions are computed once. One without x is computed once for each parameter vector,
and one without a parameter once for each data set. Only the rest runs for every block of points.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detutor.compiler import FLOAT64_LANE_COUNT
from detutor.problems.expressions import block_machine as machine
from detutor.problems.expressions.block_machine import (
    COLUMN,
    SCALAR,
    TEMPORARY,
    BlockProgram,
    Operand,
)
from detutor.problems.expressions.bytecode import ADD, OPERATIONS, Step
from detutor.problems.expressions.expression_graph import Vertex, build_graph
from detutor.problems.neural.simd import allocate_aligned
from detutor.problems.problem import Array

OPCODES = {name: opcode for opcode, name in enumerate(OPERATIONS)}
OPCODES |= {"square": machine.SQUARE, "split_log": machine.SPLIT_LOG, "add_logs": machine.ADD_LOGS}
ONE, ZERO = (Vertex("number", (), value) for value in (1.0, -0.0))  # a + -0 is a, even for a = -0
X_COLUMN, Y_COLUMN = range(2)


@dataclass(frozen=True, eq=False)
class ModelCode:
    """A compiled model without data. A COLUMN operand has a column's index in place of a row."""

    instructions: Array
    column_instructions: Array  # a program that fills the columns; it has the same scalars
    loop_start: int
    initial_rows: Array  # one number for each row of memory before the columns
    column_count: int
    parameter_count: int


class _Instruction(NamedTuple):
    opcode: int
    operands: tuple[Vertex, ...]  # a, b, c and d
    result: Vertex


def compile_model(steps: list[Step], parameter_count: int) -> ModelCode:
    """Compile a program whose variables are the parameters, followed by x."""
    *body, last = _InstructionSelector(build_graph(steps, parameter_count)).select_instructions()
    allocator = _Allocator([*body, last], parameter_count)
    scalars = [allocator.encode(each) for each in body if not each.result.has_x]
    varying = [each for each in body if each.result.has_x]
    columns = [allocator.encode(each) for each in varying if not each.result.has_parameter]
    loop = [allocator.encode(each) for each in varying if each.result.has_parameter]
    output = allocator.encode(last)
    output[machine.RESULT :] = Y_COLUMN, COLUMN
    return ModelCode(
        np.array([*scalars, *loop, output], np.int64),
        np.array([*scalars, *columns, output], np.int64),
        len(scalars),
        np.array(allocator.initial_rows),
        allocator.column_count,
        parameter_count,
    )


def bind_model(code: ModelCode, x: Array, y: Array | None = None) -> BlockProgram:
    """Return the program that evaluates a model at `x`. Only its sum of squares needs `y`."""
    shape = math.ceil(len(x) / FLOAT64_LANE_COUNT), FLOAT64_LANE_COUNT
    first_column_row = len(code.initial_rows)
    row_count = first_column_row + code.column_count * shape[0]
    memory = allocate_aligned(row_count, FLOAT64_LANE_COUNT, dtype=float)
    memory[:first_column_row] = code.initial_rows[:, None]
    memory[machine.LAST_VECTOR_MASK, : (len(x) - 1) % FLOAT64_LANE_COUNT + 1] = 1
    columns = memory[first_column_row:].reshape(code.column_count, *shape)
    columns[X_COLUMN] = np.resize(x, shape)  # padded with points at which the model is defined
    if y is not None:
        columns[Y_COLUMN] = np.resize(y, shape)

    def build_program(instructions: Array) -> BlockProgram:
        relocated = instructions.copy()
        rows, masks = relocated[:, machine.A :: 2], relocated[:, machine.A + 1 :: 2]
        rows[:] = np.where(masks == COLUMN, first_column_row + rows * shape[0], rows)
        return BlockProgram(relocated, code.loop_start, memory, len(x))

    if code.column_count > Y_COLUMN + 1:
        build_program(code.column_instructions).evaluate_curves(np.ones(code.parameter_count))
    return build_program(code.instructions)


class _InstructionSelector:
    """Covers a graph with instructions. Each absorbs the a · b + c that only it uses."""

    def __init__(self, root: Vertex) -> None:
        self._vertices = root.sort_topologically()
        self._use_counts = Counter(each for vertex in self._vertices for each in vertex.operands)

    def select_instructions(self) -> list[_Instruction]:
        """Return them in order of execution. The last is arithmetic, and gives the model."""
        root = self._vertices[-1]
        if not (root.is_in_loop and root.operation in ("+", "*", "/", "square")):
            root = Vertex("+", (root, ZERO), 0, has_x=True, has_parameter=True)
        instructions = [self._select_instruction(root)]
        required = set(instructions[0].operands)
        for vertex in reversed(self._vertices):
            if vertex in required and vertex.operands:
                instructions.append(self._select_instruction(vertex))
                required.update(instructions[-1].operands)
        return instructions[::-1]

    def _select_instruction(self, vertex: Vertex) -> _Instruction:
        operation, (argument, other, *_) = vertex.operation, (*vertex.operands, ONE)
        opcode = OPCODES[operation]
        if operation == "+":
            return _Instruction(ADD, (*self._expand_arithmetic(vertex), ONE), vertex)
        if operation == "^":
            argument, other = other, argument
        elif self._can_absorb(other, vertex):  # the later operand: its temporaries are the newest
            argument, other = other, argument
            opcode = machine.REVERSED_DIVIDE if operation == "/" else opcode
        if operation == "*" and not self._can_absorb(argument, vertex):
            return _Instruction(ADD, (argument, other, ZERO, ONE), vertex)
        return _Instruction(opcode, (*self._match_multiply_add(argument, vertex), other), vertex)

    def _match_multiply_add(self, vertex: Vertex, user: Vertex) -> tuple[Vertex, ...]:
        can_absorb = self._can_absorb(vertex, user)
        return self._expand_arithmetic(vertex) if can_absorb else (vertex, ONE, ZERO)

    def _expand_arithmetic(self, vertex: Vertex) -> tuple[Vertex, ...]:
        """Return (a, b, c) for a sum or a product."""
        left, right = vertex.operands
        if vertex.operation == "*":
            return left, right, ZERO
        for product, addend in ((right, left), (left, right)):
            if product.operation == "*" and self._can_absorb(product, vertex):
                return *product.operands, addend
            if product.operation == "square" and self._is_private(product, vertex):
                return product.operands[0], product.operands[0], addend
        return left, ONE, right

    def _can_absorb(self, vertex: Vertex, user: Vertex) -> bool:
        return vertex.operation in ("+", "*") and self._is_private(vertex, user)

    def _is_private(self, vertex: Vertex, user: Vertex) -> bool:
        """Return whether only `user` needs `vertex`, and both are computed equally often."""
        is_same_stage = (vertex.has_x, vertex.has_parameter) == (user.has_x, user.has_parameter)
        return is_same_stage and self._use_counts[vertex] <= 1


class _Allocator:
    """Assigns memory to vertices. A temporary is reused after its last use, to stay in cache."""

    def __init__(self, instructions: list[_Instruction], parameter_count: int) -> None:
        self.initial_rows = [0.0] * (machine.FIRST_PARAMETER + parameter_count)
        self.column_count = Y_COLUMN + 1
        self._remaining_uses = Counter(vertex for each in instructions for vertex in each.operands)
        self._operands, self._free_temporaries = dict[Vertex, Operand](), list[Operand]()

    def encode(self, instruction: _Instruction) -> list[int]:
        """Return the instruction's fields. The loop's instructions must be encoded in order."""
        operands = [self._get_operand(vertex) for vertex in instruction.operands]
        for vertex, operand in zip(instruction.operands, operands, strict=True):
            self._remaining_uses[vertex] -= 1
            if vertex.is_in_loop and not self._remaining_uses[vertex]:
                self._free_temporaries.append(operand)
        operands.append(self._get_operand(instruction.result))
        return [instruction.opcode, *(field for operand in operands for field in operand)]

    def _get_operand(self, vertex: Vertex) -> Operand:
        if vertex not in self._operands:
            self._operands[vertex] = self._allocate_operand(vertex)
        return self._operands[vertex]

    def _allocate_operand(self, vertex: Vertex) -> Operand:
        if vertex.operation == "x":
            return X_COLUMN, COLUMN
        if vertex.operation == "parameter":
            return machine.FIRST_PARAMETER + int(vertex.value), SCALAR
        width = machine.SPLIT_LOG_ROW_COUNT if vertex.operation in ("split_log", "add_logs") else 1
        if vertex.has_x and not vertex.has_parameter:
            self.column_count += width
            return self.column_count - width, COLUMN
        if vertex.has_x and width == 1 and self._free_temporaries:
            return self._free_temporaries.pop()
        first_row, mask = len(self.initial_rows), TEMPORARY if vertex.has_x else SCALAR
        self.initial_rows += [vertex.value] * width * (mask + 1)
        return first_row, mask
