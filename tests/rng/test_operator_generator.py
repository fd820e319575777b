"""`OperatorGenerator`, against NumPy's own generator in the same state."""

import random

import numpy as np
import pytest

from detutor.rng.operator_generator import create_operator_generator


def call_method(generator, name, arguments, options):
    try:
        result = getattr(generator, name)(*arguments, **options)
    except (TypeError, ValueError) as error:
        return repr(error)
    return type(result), np.asarray(result).dtype, np.asarray(result).tolist()


@pytest.mark.parametrize("bit_generator", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_every_call_equals_that_of_numpy(bit_generator):
    expected, source = (np.random.Generator(bit_generator(1)) for _ in range(2))
    generator, choose = create_operator_generator(source), random.Random(0).choice
    counts = [0, 1, 2, 3, 8, 50, 20_000, 3 * 2**30, 2**32 - 1, 2**32, -1, np.int64(7), 2.0]
    sizes = [None, 0, 1, 2, 3, 8, 9, (2,), np.int64(2)]
    sequences = [[], [4, 5.5, 6], ["a", "b"], range(2, 9), np.eye(4), np.array(5), (1, 2, 3)]
    for _ in range(1500):
        population = choose(counts[:7] + counts[-3:] + sequences)
        call = choose(
            [
                ("integers", (choose(counts),), {"size": choose(sizes)}),
                ("integers", (choose(counts), choose(counts), choose(sizes)), {}),
                ("integers", (5,), choose([{"endpoint": True}, {"dtype": np.uint8}])),
                ("choice", (population, choose(sizes)), {"replace": choose([False, False, True])}),
                ("choice", (2, 1, False), {"p": [0.1, 0.9]}),
                ("random", (), {}),
            ]
        )
        assert call_method(generator, *call) == call_method(expected, *call), call
