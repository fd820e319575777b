"""The real-coded genetic operators of Deb and Agrawal (1995) and Deb and Goyal (1996).

A larger distribution index η keeps the result nearer to its origin.
"""

from detutor.compiler import inlined
from detutor.problems.problem import Array
from detutor.rng.stream import RandomStream

MUTATION_INDEX = 20.0


@inlined
def mutate_coordinate(rng: RandomStream, index: float, x: float, low: float, high: float) -> float:
    """Polynomial mutation. The result may be outside the bounds."""
    u, exponent = rng.uniform(0.0, 1.0), 1 / (index + 1)
    step = (2 * u) ** exponent - 1 if u < 0.5 else 1 - (2 - 2 * u) ** exponent
    return x + step * (high - low)


@inlined
def apply_polynomial_mutation(
    rng: RandomStream, index: float, x: Array, lower: Array, upper: Array
) -> None:
    """Mutate one coordinate of `x` on average, in place."""
    for j in range(len(x)):
        if rng.bernoulli(1 / len(x)):
            x[j] = mutate_coordinate(rng, index, x[j], lower[j], upper[j])


@inlined
def apply_simulated_binary_crossover(
    rng: RandomStream, index: float, a: Array, b: Array, child: Array
) -> None:
    """Half of the coordinates are those of `a`. Each other one is near that of either parent."""
    child[:] = a
    for j in range(len(child)):
        if rng.bernoulli(0.5):
            u = rng.uniform(0.0, 1.0)
            spread_factor = (2 * u if u <= 0.5 else 1 / (2 - 2 * u)) ** (1 / (index + 1))
            sign = 1.0 if rng.bernoulli(0.5) else -1.0
            child[j] = (a[j] + b[j]) / 2 + sign * spread_factor * (a[j] - b[j]) / 2
