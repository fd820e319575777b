"""Executes the programs of `activation_formulas.py`: on SIMD vectors, or on one number."""

import math
import operator
from collections.abc import Callable

import numpy as np

from detutor.compiler import LANE_COUNT, inlined
from detutor.problems.neural import activations, simd
from detutor.problems.neural.activation_formulas import (
    ABS,
    ADD,
    ATAN,
    CHAIN,
    COSINE,
    DIVIDE,
    ERF,
    EXP,
    FLOOR,
    LOG,
    MAX,
    MIN,
    MULTIPLY,
    SIGMOID,
    SINE,
    SOFTPLUS,
    SQRT,
    STEP,
    SUBTRACT,
    TANH,
    TANH_SOFTPLUS,
    ActivationProgram,
)
from detutor.problems.neural.simd import Lanes, load, store
from detutor.problems.problem import Array


@inlined
def execute_activation(
    program: ActivationProgram, is_derivative: bool, registers: Array, sums: Array, results: Array
) -> None:
    """Write f(sums), or f′(sums), into `results` in float32. Both have the shape (vector, lane).

    `registers` has the shape (register, vector, lane). It is small enough for the CPU's cache, so
    the program runs on one slice of `sums` at a time.
    """
    instructions, slice_length = program.instructions, registers.shape[1]
    instruction_count = len(instructions) if is_derivative else program.value_register
    start = 0
    while start < len(sums):
        x, y = sums[start : start + slice_length], results[start:]
        for k in range(instruction_count):
            operation, left, right = instructions[k, 0], instructions[k, 1], instructions[k, 2]
            a, b = registers[left] if left else x, registers[right] if right else x
            out = registers[k + 1] if k + 1 < instruction_count else y
            _execute_instruction(operation, a, b, out[: len(x)])
        start += slice_length
    if program.can_overflow or is_derivative:
        _recompute_overflows(program, is_derivative, sums, results)


@inlined
def _recompute_overflows(
    program: ActivationProgram, is_derivative: bool, sums: Array, results: Array
) -> None:
    """Use float64 where an intermediate value exceeded float32, as in sinh(100)/cosh(100)."""
    total = simd.broadcast(0.0)
    for vector in range(len(sums)):
        total = total + load(results[vector])
    for index in range(sums.size if simd.has_nan(total - total) else 0):
        vector, lane = index // LANE_COUNT, index % LANE_COUNT
        if not math.isfinite(results[vector, lane]):
            value, derivative = differentiate_activation(program, sums[vector, lane])
            results[vector, lane] = derivative if is_derivative else value


@inlined
def _execute_instruction(operation: int, a: Array, b: Array, out: Array) -> None:
    if operation == SIGMOID:
        _map_unary(activations.sigmoid, a, out)
    elif operation == TANH:
        _map_unary(activations.tanh, a, out)
    elif operation == SINE:
        _map_unary(activations.sine, a, out)
    elif operation == COSINE:
        _map_unary(activations.cosine, a, out)
    elif operation == STEP:
        _map_unary(activations.step, a, out)
    elif operation == ABS:
        _map_unary(simd.absolute, a, out)
    elif operation == SQRT:
        _map_unary(simd.square_root, a, out)
    elif operation == FLOOR:
        _map_unary(activations.floor, a, out)
    elif operation == EXP:
        _map_unary(activations.exp, a, out)
    elif operation == LOG:
        _map_unary(activations.log, a, out)
    elif operation == ATAN:
        _map_unary(activations.atan, a, out)
    elif operation == ERF:
        _map_unary(activations.erf, a, out)
    elif operation == SOFTPLUS:
        _map_unary(activations.softplus, a, out)
    elif operation == TANH_SOFTPLUS:
        _map_unary(activations.tanh_softplus, a, out)
    elif operation == ADD:
        _map_binary(operator.add, a, b, out)
    elif operation == SUBTRACT:
        _map_binary(operator.sub, a, b, out)
    elif operation == MULTIPLY:
        _map_binary(operator.mul, a, b, out)
    elif operation == DIVIDE:
        _map_binary(operator.truediv, a, b, out)
    elif operation == MIN:
        _map_binary(activations.minimum, a, b, out)
    elif operation == MAX:
        _map_binary(activations.maximum, a, b, out)
    else:
        _map_binary(activations.multiply_unless_zero, a, b, out)


@inlined
def _map_unary(function: Callable[[Lanes], Lanes], a: Array, out: Array) -> None:
    for k in range(len(out)):
        store(out[k], function(load(a[k])))


@inlined
def _map_binary(function: Callable[[Lanes, Lanes], Lanes], a: Array, b: Array, out: Array) -> None:
    for k in range(len(out)):
        store(out[k], function(load(a[k]), load(b[k])))


@inlined
def differentiate_activation(program: ActivationProgram, x: float) -> tuple[float, float]:
    """Return f(x) and f′(x) in float64."""
    instructions, values = program.instructions, program.registers
    values[0] = x
    for k in range(len(instructions)):
        operation, left, right = instructions[k, 0], instructions[k, 1], instructions[k, 2]
        values[k + 1] = _apply_scalar_operation(operation, values[left], values[right])
    return values[program.value_register], values[len(instructions)]


@inlined
def compute_scalar_sigmoid(a: float) -> float:
    return 0.5 + 0.5 * math.tanh(0.5 * a)  # 1 / (1 + e^-a), which could overflow


@inlined
def _apply_scalar_operation(operation: int, a: float, b: float) -> float:
    if operation == SIGMOID:
        return compute_scalar_sigmoid(a)
    if operation == TANH:
        return math.tanh(a)
    if operation == SINE:
        return math.sin(a) if math.isfinite(a) else math.nan
    if operation == COSINE:
        return math.cos(a) if math.isfinite(a) else math.nan
    if operation == STEP:
        return 1.0 if a > 0 else 0.0
    if operation == ABS:
        return abs(a)
    if operation == SQRT:
        return np.sqrt(a)
    if operation == FLOOR:
        return np.floor(a)
    if operation == EXP:
        return np.exp(a)
    if operation == LOG:
        return np.log(a)
    if operation == ATAN:
        return math.atan(a)
    if operation == ERF:
        return math.erf(a)
    if SOFTPLUS <= operation <= TANH_SOFTPLUS:
        softplus = max(a, 0.0) + math.log1p(np.exp(-abs(a)))
        return softplus if operation == SOFTPLUS else math.tanh(softplus)
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == MULTIPLY:
        return a * b
    if operation == DIVIDE:
        return a / b
    if operation == CHAIN:
        return a * b if b else 0.0
    is_left = a > b if operation == MAX else a < b
    return a if is_left or math.isnan(a) else b
