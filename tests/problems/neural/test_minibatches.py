"""The gradient on SIMD vectors, against finite differences of a float64 reference."""

import numpy as np
import pytest
import reference_network
from hypothesis import given
from hypothesis import strategies as st

import detutor
from detutor.compiler import compiled
from detutor.problems.neural.activation_formulas import evaluate_activation
from detutor.problems.neural.minibatches import draw_minibatch_rows

GELU, MISH = "0.5*x*(1+erf(x/sqrt(2)))", "x*tanh(log(1+exp(x)))"
ACTIVATIONS = ["sigmoid", "tanh", "sine", "step", "relu", "sqrt(1 + x^2)", GELU, MISH]


@compiled
def fill_gradient(batches, x, batch, gradient):
    batches.compute_gradient(x, batch, gradient)


def compute_mean_gradient(batches, x, batch):
    gradient = np.full_like(x, np.nan)
    fill_gradient(batches, x, batch, gradient)
    return gradient / batches.rows.shape[1]


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 15, 65, 256, 300, 1100]),
    st.lists(st.integers(1, 9), min_size=1, max_size=4).map(tuple),
    st.integers(1, 6),
    st.sampled_from(ACTIVATIONS),
    st.sampled_from(["mse", "cross-entropy", "mae", "error-rate"]),
)
def test_compute_gradient_agrees_with_finite_differences(
    seed, batch_size, hidden, output_count, activation, loss
):
    rng, class_count, row_count = np.random.default_rng(seed), max(output_count, 2), 3 * batch_size
    inputs = np.hstack([rng.integers(2, size=(row_count, 3)), rng.normal(size=(row_count, 2))])
    targets = np.eye(class_count)[rng.integers(class_count, size=row_count), -output_count:]
    data = detutor.Dataset("x", inputs, targets, tuple("abcdefg"[:class_count]))
    problem = detutor.problem(data, hidden=hidden, activation=activation, loss=loss)
    x, batches = rng.normal(0, 0.7, problem.dimensions), problem.build_minibatches(batch_size)
    batch = int(rng.integers(len(batches.rows)))
    rows = batches.rows[batch]

    def compute_loss(point):
        return reference_network.compute_loss(
            point,
            inputs[rows],
            targets[rows],
            hidden,
            lambda z: evaluate_activation(activation, z),
            loss,
        )

    directions = rng.normal(size=(3, len(x)))
    differences = [(compute_loss(x + h) - compute_loss(x - h)) / 2e-9 for h in 1e-9 * directions]
    gradient = compute_mean_gradient(batches, x, batch)
    assert directions @ gradient == pytest.approx(
        differences, abs=1e-4 * (1 + np.linalg.norm(gradient))
    )


@pytest.mark.parametrize("activation", ["1/(1+exp(-x))", "log(2+exp(x))", "sqrt(relu(x))"])
def test_compute_gradient_agrees_with_float64_where_float32_is_undefined(activation):
    inputs = np.array([[-150.0], [-1.0], [2.0], [150.0]])
    problem = detutor.problem(
        detutor.Dataset("x", inputs, 0 * inputs), hidden=1, activation=activation
    )
    x, expected, objective = np.array([1.0, 0, 1, 0]), np.zeros(4), problem.build_objective()
    with np.errstate(all="ignore"):
        for row in range(4):
            objective.add_gradient(x, row, expected)
    gradient = compute_mean_gradient(problem.build_minibatches(4), x, 0)
    assert gradient == pytest.approx(expected / 4, rel=1e-5)


@pytest.mark.parametrize("row_count", [3, 194, 699, 5000])
def test_draw_minibatch_rows_samples_evenly_without_replacement(row_count):
    rows = draw_minibatch_rows(row_count, row_count // 3)
    counts = np.bincount(rows.ravel(), minlength=row_count)
    assert all(len(set(batch)) == row_count // 3 for batch in rows.tolist())
    assert counts.max() == len(rows) // 3 and np.count_nonzero(counts) >= row_count - 2


def test_gradient_step_follows_the_same_rows_for_a_python_activation():
    typed, python = (
        detutor.replay(
            detutor.setup(
                detutor.problem("xor", hidden=3, activation=activation),
                "rand1",
                {"np": 4, "nudge": 0.5},
            ),
            0,
            1,
        ).trials.mutant[0]
        for activation in ("tanh", np.tanh)
    )
    assert typed == pytest.approx(python, abs=1e-4)
