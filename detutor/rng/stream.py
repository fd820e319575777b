"""Random numbers from SplitMix64 (Steele, Lea and Flood 2014).

It is counter-based, so filling an array vectorizes, and its state is one integer that a run can
copy. NumPy's generators offer neither in compiled code.
"""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detutor.compiler import compiled, inlined
from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.rng.seeds import Seed, derive_run_seed

_GAMMA = np.uint64(0x9E3779B97F4A7C15)  # the increment of the counter
_MULTIPLIER_1, _MULTIPLIER_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFT_11, _SHIFT_27, _SHIFT_30, _SHIFT_31 = map(np.uint64, (11, 27, 30, 31))


class RandomStream(NamedTuple):
    """As in NumPy, a method that draws one number is named after its distribution."""

    counter: NDArray[np.uint64]  # of shape (1,), so that a draw can increment it

    def uniform(self, low: float, high: float) -> float:
        self.counter[0] += _GAMMA
        return low + (high - low) * _hash_to_unit_interval(self.counter[0])

    def bernoulli(self, probability: float) -> bool:
        return self.uniform(0.0, 1.0) < probability

    def integer(self, count: int) -> int:
        """Draw from range(count)."""
        return int(self.uniform(0.0, count))

    def normal(self, mean: float, standard_deviation: float) -> float:
        """The Box-Muller transform of two uniform draws."""
        radius = np.sqrt(-2.0 * np.log(self.uniform(1.0, 0.0)))
        return mean + standard_deviation * radius * np.cos(self.uniform(0.0, 2.0 * np.pi))

    def fill_uniform(self, low: float, high: float, out: NDArray[np.float64]) -> None:
        """Equivalent to one call of `uniform` for each element."""
        start = self.reserve_draws(len(out))
        out[:] = low + (high - low) * _hash_to_unit_interval(
            start + _GAMMA * np.uint64(np.arange(len(out)))
        )

    def fill_bernoulli(self, probability: float, out: NDArray[np.bool_]) -> None:
        """Equivalent to one call of `bernoulli` for each element."""
        start = self.reserve_draws(len(out))
        if probability > 0:  # this compares integers, since few CPUs can convert them in vectors
            threshold = np.int64(np.ceil(min(probability, 1.0) * 2.0**53))
            out[:] = _hash_to_53_bits(start + _GAMMA * np.uint64(np.arange(len(out)))) < threshold
        else:
            out[:] = False

    def reserve_draws(self, count: int) -> np.uint64:
        """Advance by `count` draws, and return the counter value of the first."""
        start = self.counter[0] + _GAMMA
        self.counter[0] += _GAMMA * np.uint64(count)
        return start


def create_stream(seed: Seed) -> RandomStream:
    """Return the stream of an integer seed, or of a seed derived in `seeds.py`."""
    root, *spawn_key = seed if isinstance(seed, tuple) else derive_run_seed(seed, 0)
    if not isinstance(root, Integral) or root < 0:
        raise InputError(f"seed must be an integer, 0 or more, not {format_value(root)}")
    sequence = np.random.SeedSequence(root, spawn_key=spawn_key)
    return RandomStream(sequence.generate_state(1, np.uint64))


def draw_array(
    rng: RandomStream, shape: tuple[int, ...], gaussian: bool = False
) -> NDArray[np.float64]:
    """Return draws from U(-1, 1), or from N(0, 1) if `gaussian`."""
    out = np.empty(shape)
    _fill_array(rng, gaussian, out.reshape(-1))
    return out


@compiled
def _fill_array(rng: RandomStream, gaussian: bool, out: NDArray[np.float64]) -> None:
    if gaussian:
        for j in range(len(out)):
            out[j] = rng.normal(0.0, 1.0)
    else:
        rng.fill_uniform(-1.0, 1.0, out)


@inlined
def _hash_to_unit_interval(counter: Any) -> Any:
    """Map each counter value to a float in [0, 1)."""
    return _hash_to_53_bits(counter) * 2.0**-53


@inlined
def _hash_to_53_bits(counter: Any) -> Any:
    z = (counter ^ (counter >> _SHIFT_30)) * _MULTIPLIER_1
    z = (z ^ (z >> _SHIFT_27)) * _MULTIPLIER_2
    z = z ^ (z >> _SHIFT_31)
    return np.int64(z >> _SHIFT_11)
