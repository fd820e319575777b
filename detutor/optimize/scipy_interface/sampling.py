"""Initial populations in the unit cube: random, Latin hypercube, Halton and Sobol'."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from detutor.problems.problem import Array


def sample_random(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    return rng.random((count, dimensions))


def sample_latin_hypercube(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Put one point in each of `count` intervals of every coordinate (McKay et al. 1979)."""
    intervals = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    return (intervals + rng.random((count, dimensions))) / count


def sample_halton(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Reverse the digits of each index in one prime base per coordinate (Halton 1960).

    Each digit is permuted at random, which removes the correlation between large bases.
    """
    points = np.zeros((count, dimensions))
    primes = filter(_is_prime, itertools.count(2))
    for column, base in zip(points.T, primes, strict=False):
        indices, cell_count = np.arange(count), 1
        while cell_count < count:
            indices, digits = np.divmod(indices, base)
            cell_count *= base
            column += rng.permutation(base)[digits] / cell_count
        column += rng.random(count) / cell_count
    return points


def sample_sobol(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Return a randomly shifted Sobol' (1967) net. `count` is rounded up to a power of 2.

    The initial direction numbers, which the construction leaves free, are random.
    """
    bit_count = (count - 1).bit_length()
    numbers = np.ones((dimensions, bit_count), np.int64)  # coordinate 0 is van der Corput's
    for row, polynomial in zip(numbers[1:], _generate_primitive_polynomials(), strict=False):
        degree = polynomial.bit_length() - 1
        row[:] = 2 * rng.integers(2 ** np.arange(bit_count)) + 1
        for k in range(degree, bit_count):  # Bratley and Fox (1988), section 2
            row[k] = row[k - degree]
            for lag in range(1, degree + 1):
                row[k] ^= (polynomial >> (degree - lag) & 1) * row[k - lag] << lag
    cells = rng.integers(2**bit_count, size=(1, dimensions))
    for k in range(bit_count):
        cells = np.vstack([cells, cells ^ (numbers[:, k] << (bit_count - 1 - k))])
    return (cells + rng.random(cells.shape)) / 2**bit_count


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


def _generate_primitive_polynomials() -> Iterator[int]:
    """Yield those over GF(2), as bits. Modulo one of degree d, x has the order 2^d − 1."""
    for degree in itertools.count(1):
        order = 2**degree - 1
        factors = [factor for factor in range(2, order + 1) if not order % factor]
        exponents = [order // factor for factor in factors if _is_prime(factor)]
        for polynomial in range(2**degree + 1, 2 ** (degree + 1), 2):
            powers = (_compute_power_of_x(exponent, polynomial) for exponent in exponents)
            if _compute_power_of_x(order, polynomial) == 1 and 1 not in powers:
                yield polynomial


def _compute_power_of_x(exponent: int, modulus: int) -> int:
    """Return x^exponent modulo a polynomial over GF(2), by repeated squaring."""
    power = 1
    for bit in f"{exponent:b}":
        power = int(f"{power:b}", 4) << int(bit)  # a square has the same bits, spread out
        while (excess := power.bit_length() - modulus.bit_length()) >= 0:
            power ^= modulus << excess
    return power


SAMPLERS: dict[str, Callable[[int, int, np.random.Generator], Array]] = {
    "latinhypercube": sample_latin_hypercube,
    "sobol": sample_sobol,
    "halton": sample_halton,
    "random": sample_random,
}
