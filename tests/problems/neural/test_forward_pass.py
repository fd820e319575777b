"""The NumPy forward pass against the compiled network and the reference."""

import numpy as np
import pytest
import reference_network

import detutor


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "sine"])
def test_forward_pass_matches_compiled_network(activation):
    problem = detutor.problem("soybean", activation=activation)
    x = np.random.default_rng(0).normal(size=problem.dimensions)
    uncompiled = problem.network.forward_pass(x, problem.data.inputs)[1]
    assert uncompiled == pytest.approx(problem.compute_outputs(x), abs=1e-4)
    assert uncompiled == pytest.approx(
        reference_network.compute_linear_outputs(x, problem.data.inputs, 4, 19, activation)
    )
