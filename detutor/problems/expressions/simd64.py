"""SIMD operations on float64 lanes, with their reference implementation in NumPy.

A value holds one number for each of `FLOAT64_LANE_COUNT` data points. Arithmetic, `load`, `store`,
`select_greater` and the other operations of `neural/simd.py` that do not convert a number apply to
it too. No operation is fused, so every back end and every processor rounds in the same way.
"""

import math

import numpy as np

from detutor.compiler import simd_instruction
from detutor.problems.neural.simd import Lanes
from detutor.problems.problem import Array


@simd_instruction
def fill_row(row: Array, number: float) -> None:
    row[:] = number


@simd_instruction
def scale_by_power_of_two(a: Lanes, exponent: Lanes) -> Lanes:
    """Return a · 2^exponent, for an integer-valued `exponent` from -2044 to 2046."""
    return np.ldexp(a, exponent.astype(np.int32))


@simd_instruction
def get_centred_mantissa(a: Lanes) -> Lanes:
    """Return m for a positive normal number a = 2^n m, where 1/√2 <= m < √2."""
    mantissa = np.frexp(a)[0]
    return np.where(mantissa < math.sqrt(0.5), 2 * mantissa, mantissa)


@simd_instruction
def get_nearest_exponent(a: Lanes) -> Lanes:
    """Return that n. For any other `a`, the result has a magnitude of at least 1022."""
    mantissa, exponent = np.frexp(a)
    return np.where((a > 0) & (a < np.inf), exponent - (mantissa < math.sqrt(0.5)), 1024.0)


@simd_instruction
def negate_if_odd(a: Lanes, integer: Lanes) -> Lanes:
    return np.where(integer % 2 == 1, -a, a)


@simd_instruction
def copy_sign(magnitude: Lanes, sign: Lanes) -> Lanes:
    return np.copysign(magnitude, sign)


@simd_instruction
def truncate_mantissa(a: Lanes) -> Lanes:
    """Keep the leading 26 bits, so that the product of two such numbers is exact."""
    return (a.view(np.int64) & -(1 << 27)).view(np.float64)
