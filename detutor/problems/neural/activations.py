"""Activation functions, their parts and the cross-entropy loss, as SIMD operations.

The math library is scalar, so each function is instead a polynomial or rational approximation on a
reduced interval. Their accuracy is close to that of float32.
"""

import math

from detutor.compiler import inlined
from detutor.problems.neural.simd import (
    Lanes,
    absolute,
    broadcast,
    clip_above,
    clip_below,
    exp2,
    get_exponent,
    multiply_add,
    round_to_integer,
    select_greater,
)

# For |r| <= 1/2, 2^r is (r² + B·r + C) / (r² - B·r + C) to a relative 4e-07.
_B, _C = 8.6778388, 25.039107
# Highest power first: sin(2πr)/r in r², for |r| <= 1/2; and 2 atanh(s)/s in s², for s <= 1/3.
_SINE_COEFFICIENTS = (
    3.23778009,
    -14.8995784,
    42.0258515,
    -76.7030056,
    81.6051308,
    -41.3417004,
    6.2831853,
)
_TWICE_ATANH_COEFFICIENTS = (0.281577783, 0.279651578, 0.400245952, 0.666663216, 2.0)
# Abramowitz and Stegun (1964). 4.4.49: atan(t)/t in t², for t <= 1.
_ATAN_COEFFICIENTS = (
    *(0.0028662257, -0.0161657367, 0.0429096138, -0.07528964, 0.1065626393),
    *(-0.1420889944, 0.1999355085, -0.3333314528, 1.0),
)
# A minimax fit: erf(z)/z is the ratio of these polynomials in z², up to _ERF_LIMIT. There it is 1.
_ERF_NUMERATOR = (2.0503833e-06, 0.00028745798, 0.003836904, 0.052967, 0.19194163, 1.128379)
_ERF_DENOMINATOR = (3.823074e-05, 0.0011817414, 0.015109259, 0.11475846, 0.5034356, 1.0)
_ERF_LIMIT = 4.1
_MIN_NORMAL = 2.0**-125  # a smaller number counts as 0


@inlined
def tanh(z: Lanes) -> Lanes:
    return 2.0 * sigmoid(2.0 * z) - 1.0


@inlined
def sigmoid(z: Lanes) -> Lanes:
    scale, numerator, denominator = compute_negative_exp(z)
    return denominator / multiply_add(scale, numerator, denominator)  # 1 / (1 + e^-z)


@inlined
def sine(z: Lanes) -> Lanes:
    return compute_periodic_sine(z * (0.5 / math.pi))


@inlined
def cosine(z: Lanes) -> Lanes:
    return compute_periodic_sine(multiply_add(z, 0.5 / math.pi, 0.25))


@inlined
def compute_periodic_sine(periods: Lanes) -> Lanes:
    """Return sin(2π · periods)."""
    r = periods - round_to_integer(periods)
    return r * evaluate_polynomial(_SINE_COEFFICIENTS, r * r)


@inlined
def step(z: Lanes) -> Lanes:
    return select_greater(z, 0.0, 1.0, 0.0)


@inlined
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return multiply_add(0.0, b, clip_below(a, b))  # clipping propagates a NaN only from `a`


@inlined
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return multiply_add(0.0, b, clip_above(a, b))


@inlined
def multiply_unless_zero(a: Lanes, b: Lanes) -> Lanes:
    """Return 0 where b is 0, even if a is not finite."""
    return select_greater(_MIN_NORMAL, absolute(b), 0.0, a * b)


@inlined
def floor(z: Lanes) -> Lanes:
    nearest = round_to_integer(z)
    return select_greater(nearest, z, nearest - 1.0, nearest)


@inlined
def exp(z: Lanes) -> Lanes:
    scale, numerator, denominator = compute_power_of_two(z * math.log2(math.e), -127.0, 128.0)
    return scale * (numerator / denominator)


@inlined
def log(z: Lanes) -> Lanes:
    """log z = n log 2 + 2 atanh(s), where 2^n is nearest to z and s = (z - 2^n) / (z + 2^n)."""
    exponent = get_exponent(z * math.sqrt(2.0))
    half_power = exp2(exponent - 1.0)  # z + 2^n could overflow
    s = multiply_add(0.5, z, 0.0 - half_power) / multiply_add(0.5, z, half_power)
    remainder = s * evaluate_polynomial(_TWICE_ATANH_COEFFICIENTS, s * s)
    value = multiply_add(exponent, math.log(2.0), remainder)
    special_value = select_greater(0.0, z, math.nan, -math.inf)
    return select_greater(_MIN_NORMAL, z, special_value, value)


@inlined
def atan(z: Lanes) -> Lanes:
    magnitude = absolute(z)
    t = clip_above(magnitude, 1.0 / magnitude)
    angle = t * evaluate_polynomial(_ATAN_COEFFICIENTS, t * t)
    angle = select_greater(magnitude, 1.0, 0.5 * math.pi - angle, angle)
    return select_greater(0.0, z, 0.0 - angle, angle)


@inlined
def erf(z: Lanes) -> Lanes:
    z = clip_above(clip_below(z, -_ERF_LIMIT), _ERF_LIMIT)
    numerator = z * evaluate_polynomial(_ERF_NUMERATOR, z * z)
    return clip_above(
        clip_below(numerator / evaluate_polynomial(_ERF_DENOMINATOR, z * z), -1.0), 1.0
    )


@inlined
def cross_entropy(z: Lanes, target: Lanes) -> Lanes:
    """-t log σ(z) - (1 - t) log(1 - σ(z)), rearranged so that no z can overflow it."""
    scale, numerator, denominator = compute_negative_exp(absolute(z))
    scaled_numerator = scale * numerator
    s = scaled_numerator / multiply_add(
        2.0, denominator, scaled_numerator
    )  # log(1 + e^-|z|) = 2 atanh(s)
    return (
        clip_below(z, 0.0) - target * z + s * evaluate_polynomial(_TWICE_ATANH_COEFFICIENTS, s * s)
    )


@inlined
def softplus(z: Lanes) -> Lanes:
    """log(1 + e^z)."""
    return cross_entropy(z, broadcast(0.0))


@inlined
def tanh_softplus(z: Lanes) -> Lanes:
    """tanh(log(1 + e^z)) = t / (t + 2), where t = e^z (e^z + 2). Mish is z times this."""
    scale, numerator, denominator = compute_power_of_two(z * math.log2(math.e), -50.0, 50.0)
    power = scale * numerator
    t = power * multiply_add(2.0, denominator, power)
    return t / multiply_add(denominator + denominator, denominator, t)


@inlined
def compute_negative_exp(z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return e^-z as (scale, numerator, denominator), so that the caller can merge the division.

    The value is clipped to 2^±60, since arithmetic on subnormal numbers is slow.
    """
    return compute_power_of_two(z * -math.log2(math.e), -60.0, 60.0)


@inlined
def compute_power_of_two(power: Lanes, low: float, high: float) -> tuple[Lanes, Lanes, Lanes]:
    """Return 2^power as (scale, numerator, denominator), with `power` clipped to [low, high]."""
    power = clip_above(clip_below(power, low), high)
    integer_part = round_to_integer(power)
    r = power - integer_part
    even_terms = multiply_add(r, r, _C)
    return exp2(integer_part), multiply_add(_B, r, even_terms), multiply_add(-_B, r, even_terms)


@inlined
def evaluate_polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Apply Horner's method. `coefficients` starts with the highest power."""
    value = broadcast(coefficients[0])
    for coefficient in coefficients[1:]:
        value = multiply_add(value, x, coefficient)
    return value
