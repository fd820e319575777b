"""Elementary functions on float64 lanes, accurate to a few units in the last place.

Each reduces its argument to a short interval, and evaluates a polynomial there (Cody and Waite
1980). For an argument that the reduction does not cover, it returns NaN, and `block_machine.py`
calls the scalar math library instead.
"""

import math

from detutor.compiler import inlined
from detutor.problems.expressions.simd64 import (
    copy_sign,
    get_centred_mantissa,
    get_nearest_exponent,
    negate_if_odd,
    scale_by_power_of_two,
    truncate_mantissa,
)
from detutor.problems.neural.simd import (
    Lanes,
    absolute,
    clip_above,
    clip_below,
    round_to_integer,
    select_greater,
)

# Constants as sums of parts. The product of a leading part and an integer in range is exact.
_LOG_2 = (0.6931471806019545, -4.2009150726810846e-11)
_PI = (3.1415926814079285, -2.781813535079891e-08, 1.2246467864107189e-16, 1.27366343270219e-24)
_MAX_ANGLE = 2.0**27
_MAX_POWER_ERROR_GAIN = 64.0

# For |r| <= log(2) / 2, e^r is (even + odd) / (even - odd) to a relative 1e-17. This is Padé's
# approximant of degree 5, with its coefficients adjusted to interpolate at Chebyshev's nodes.
_ODD_COEFFICIENTS = (420.29190010215063, 15132.261472707902)  # of r³ and r; that of r⁵ is 1
_EVEN_COEFFICIENTS = (30.014590375843735, 3362.6273789888664, 2 * _ODD_COEFFICIENTS[1])
# Chebyshev interpolants in z = r², from `mpmath.chebyfit`, with the highest power first.
_ATANH_COEFFICIENTS = (  # (2 atanh(r) / r - 2) / z, for |r| <= 3 - √8
    *(0.1308707158006738, 0.13268730539100895, 0.15386241293734357, 0.18181795610879042),
    *(0.22222222391987728, 0.28571428570802404, 0.4000000000000088, 0.6666666666666666),
)
_SINE_COEFFICIENTS = (  # (sin(r) / r - 1) / z, for |r| <= π/2
    *(2.7314431889670642e-15, -7.643970170240761e-13, 1.605897730850011e-10),
    *(-2.5052107616935044e-08, 2.755731921916275e-06, -0.00019841269841254971),
    *(0.008333333333333316, -0.16666666666666666),
)
_ATAN_COEFFICIENTS = (  # (atan(r) / r - 1) / z, for |r| <= tan(π/8)
    *(0.016285327322755495, -0.034570174391823104, 0.045515781496647055, -0.052304509666811966),
    *(0.05878928549229719, -0.06666424846721739, 0.07692296372859808, -0.09090908753425743),
    *(0.11111111105153937, -0.14285714285659812, 0.19999999999999804, -0.3333333333333333),
)


@inlined
def exp(a: Lanes) -> Lanes:
    return _exp_of_sum(a, 0.0)


@inlined
def tanh(a: Lanes) -> Lanes:
    """tanh a = (e^2a - 1) / (e^2a + 1), expanded so that nothing cancels near 0."""
    n, even, odd = _reduce_exponential(clip_above(a + a, 40.0), 0.0)
    scale = scale_by_power_of_two(1.0, n)
    difference, total = scale - 1.0, scale + 1.0
    return (difference * even + total * odd) / (total * even + difference * odd)


@inlined
def _exp_of_sum(high: Lanes, low: Lanes) -> Lanes:
    n, even, odd = _reduce_exponential(high, low)
    return scale_by_power_of_two((even + odd) / (even - odd), n)


@inlined
def _reduce_exponential(high: Lanes, low: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return n and the even and odd polynomials in r, where high + low = n log 2 + r."""
    high = clip_above(clip_below(high, -750.0), 750.0)  # beyond that, the result is 0 or ∞
    n = round_to_integer(high * (1 / math.log(2.0)))
    r = (high - n * _LOG_2[0]) - (n * _LOG_2[1] - low)
    z = r * r
    even = (_EVEN_COEFFICIENTS[0] * z + _EVEN_COEFFICIENTS[1]) * z + _EVEN_COEFFICIENTS[2]
    return n, even, ((z + _ODD_COEFFICIENTS[0]) * z + _ODD_COEFFICIENTS[1]) * r


@inlined
def log(a: Lanes) -> Lanes:
    """log(2^n m) = n log 2 + 2 atanh(s), where s = (m - 1) / (m + 1)."""
    n, m = _reduce_logarithm(a)
    s = (m - 1.0) / (m + 1.0)
    return n * math.log(2.0) + ((s + s) + s * _evaluate_series(_ATANH_COEFFICIENTS, s * s))


@inlined
def split_log(a: Lanes) -> tuple[Lanes, Lanes]:
    """Return log a as high + low, with the extra precision that `power` needs."""
    n, m = _reduce_logarithm(a)
    numerator, reciprocal = m - 1.0, 1.0 / (m + 1.0)
    s = numerator * reciprocal
    s_high, divisor_high = truncate_mantissa(s), truncate_mantissa(m + 1.0)
    divisor_low = m - (divisor_high - 1.0)
    s_low = ((numerator - s_high * divisor_high) - s_high * divisor_low) * reciprocal
    tail = (s_low + s_low) + s * _evaluate_series(_ATANH_COEFFICIENTS, s * s) + n * _LOG_2[1]
    head = n * _LOG_2[0] + (s_high + s_high)
    head_error = (n * _LOG_2[0] - head) + (s_high + s_high)
    high = truncate_mantissa(head + tail)
    return high, (head - high) + (tail + head_error)


@inlined
def _reduce_logarithm(a: Lanes) -> tuple[Lanes, Lanes]:
    """Return (n, m), where a = 2^n m. n is NaN unless `a` is positive and normal."""
    n = get_nearest_exponent(a)
    return select_greater(absolute(n), 1021.0, math.nan, n), get_centred_mantissa(a)


@inlined
def add_logs(a: tuple[Lanes, Lanes], b: tuple[Lanes, Lanes]) -> tuple[Lanes, Lanes]:
    """Return `split_log` of a product, from that of each factor."""
    head, tail = a[0] + b[0], a[1] + b[1]
    high = truncate_mantissa(head + tail)
    return high, (head - high) + tail


@inlined
def power(logarithm: tuple[Lanes, Lanes], exponent: Lanes) -> Lanes:
    """Return base^exponent, from `split_log(base)`."""
    log_high, log_low = logarithm
    exponent_high = truncate_mantissa(exponent)
    high = exponent_high * log_high
    low = (exponent - exponent_high) * log_high + exponent * log_low
    # The error of the logarithm's series grows with the exponent, unless the base is near 1.
    error_gain = clip_above(absolute(high), 0.5 * absolute(exponent))
    return select_greater(error_gain, _MAX_POWER_ERROR_GAIN, math.nan, _exp_of_sum(high, low))


@inlined
def shifted_sine(a: Lanes, half_turns: float) -> Lanes:
    """Return sin(a + π · half_turns), which is cos a for `half_turns` = 1/2."""
    n = round_to_integer(a * (1 / math.pi) + half_turns)
    k = select_greater(absolute(a), _MAX_ANGLE, math.nan, n - half_turns)
    r = a - k * _PI[0] - k * _PI[1] - k * _PI[2] - k * _PI[3]
    return negate_if_odd(r + r * _evaluate_series(_SINE_COEFFICIENTS, r * r), n)


@inlined
def atan(a: Lanes) -> Lanes:
    """Rotate the vector (1, |a|) by 0, π/4 or π/2 towards the x axis."""
    t, low, high = absolute(a), math.sqrt(2.0) - 1, math.sqrt(2.0) + 1
    angle = select_greater(t, high, math.pi / 2, select_greater(t, low, math.pi / 4, 0.0))
    numerator = select_greater(t, high, -1.0, select_greater(t, low, t - 1.0, t))
    r = numerator / select_greater(t, high, t, select_greater(t, low, t + 1.0, 1.0))
    return copy_sign(angle + (r + r * _evaluate_series(_ATAN_COEFFICIENTS, r * r)), a)


@inlined
def _evaluate_series(coefficients: tuple[float, ...], z: Lanes) -> Lanes:
    """Return z times the polynomial in z. Taking its terms in pairs halves the latency."""
    value, square = coefficients[0] * z + coefficients[1], z * z
    for k in range(2, len(coefficients), 2):
        value = value * square + (coefficients[k] * z + coefficients[k + 1])
    return value * z
