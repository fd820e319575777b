"""Formulas as postfix programs, and the stack machine that executes them."""

import math
from typing import NamedTuple

import numpy as np

from detutor.compiler import inlined
from detutor.problems.problem import Array

UNARY_OPERATIONS = (
    *("neg", "abs", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "atan", "floor"),
    *("log10", "log2", "asin", "acos", "sinh", "cosh", "erf", "erfc"),
)
BINARY_OPERATIONS = ("+", "-", "*", "/", "^", "min", "max")
OPERATIONS = ("number", "variable", *UNARY_OPERATIONS, *BINARY_OPERATIONS)
NUMBER, VARIABLE, NEG, ABS, SQRT, EXP, LOG, SIN, COS, TAN, TANH, ATAN, FLOOR = range(13)
LOG10, LOG2, ASIN, ACOS, SINH, COSH, ERF, ERFC = range(13, 21)
ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MIN, MAX = range(21, 28)

Step = tuple[str, float]  # (operation, operand); an operand is a number or a variable's index


class Program(NamedTuple):
    """A list of steps as arrays, which compiled code can execute."""

    operations: Array  # indices into OPERATIONS
    operands: Array
    stack: Array  # scratch space


def assemble_program(steps: list[Step]) -> Program:
    operations = np.array([OPERATIONS.index(name) for name, _ in steps], np.int64)
    return Program(operations, np.array([value for _, value in steps], float), np.empty(len(steps)))


def count_variables(steps: list[Step]) -> int:
    """Return the number of coordinates that a point needs: the highest variable index plus 1."""
    return max((int(index) + 1 for name, index in steps if name == "variable"), default=0)


@inlined
def execute_program(program: Program, x: Array) -> float:
    """Evaluate `program` at the point `x`. An undefined or infinite result is NaN."""
    stack, top = program.stack, -1
    for k in range(len(program.operations)):
        operation = program.operations[k]
        if operation <= VARIABLE:
            top += 1
            stack[top] = program.operands[k] if operation == NUMBER else x[int(program.operands[k])]
        elif operation < ADD:
            stack[top] = apply_unary(operation, stack[top])
        else:
            top -= 1
            stack[top] = _apply_binary(operation, stack[top], stack[top + 1])
    return stack[0] if math.isfinite(stack[0]) else math.nan


@inlined
def apply_unary(operation: int, a: float) -> float:
    if operation == NEG:
        return -a
    if operation == ABS:
        return abs(a)
    if operation == SQRT:
        return np.sqrt(a)
    if operation == EXP:
        return np.exp(a)
    if operation == LOG:
        return np.log(a)
    if operation == SIN:
        return np.sin(a)
    if operation == COS:
        return np.cos(a)
    return _apply_rare_function(operation, a)


@inlined
def _apply_rare_function(operation: int, a: float) -> float:
    if operation == TAN:
        return np.tan(a)
    if operation == TANH:
        return np.tanh(a)
    if operation == ATAN:
        return np.arctan(a)
    if operation == FLOOR:
        return np.floor(a)
    if operation == LOG10:
        return np.log10(a)
    if operation == LOG2:
        return np.log2(a)
    if operation == ASIN:
        return np.arcsin(a)
    if operation == ACOS:
        return np.arccos(a)
    if operation == SINH:
        return np.sinh(a)
    if operation == COSH:
        return np.cosh(a)
    return math.erf(a) if operation == ERF else math.erfc(a)


@inlined
def _apply_binary(operation: int, a: float, b: float) -> float:
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == MULTIPLY:
        return a * b
    if operation == DIVIDE:
        return a / b
    if operation == POWER:
        return a * a if b == 2 else np.power(a, b)
    return np.minimum(a, b) if operation == MIN else np.maximum(a, b)
