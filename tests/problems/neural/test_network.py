"""The forward pass and backpropagation, against a float64 reference."""

import numpy as np
import pytest
import reference_network
from hypothesis import given
from hypothesis import strategies as st

import detutor
from detutor.problems.neural.network import build_training_problem

ACTIVATIONS = ["sigmoid", "tanh", "sine"]
ACTIVATION_NAMES = st.sampled_from(ACTIVATIONS)
LOSS_NAMES = st.sampled_from(["mse", "cross-entropy"])


def generate_dataset(rng, row_count, input_count, class_count):
    labels = rng.integers(class_count, size=row_count)
    names = tuple(map(str, range(class_count)))
    return detutor.Dataset(
        "x", rng.uniform(-1, 1, (row_count, input_count)), np.eye(class_count)[labels], names
    )


@given(
    st.integers(1, 300),
    st.integers(1, 23),
    st.integers(1, 19),
    st.integers(2, 7),
    ACTIVATION_NAMES,
    LOSS_NAMES,
    st.sampled_from([0.05, 1, 7]),
)
def test_fitness_and_outputs_agree_with_float64(
    row_count, input_count, hidden, class_count, activation, loss, scale
):
    rng = np.random.default_rng(row_count)
    data = generate_dataset(rng, row_count, input_count, class_count)
    problem = build_training_problem(data, hidden, activation, loss)
    x = rng.uniform(-scale, scale, problem.dimensions)
    expected = reference_network.compute_loss(
        x, data.inputs, data.targets, hidden, activation, loss
    )
    assert problem.fitness(x) == pytest.approx(expected, rel=1e-5)
    outputs = reference_network.compute_linear_outputs(
        x, data.inputs, hidden, class_count, activation
    )
    outputs = outputs if loss == "mse" else reference_network.ACTIVATIONS["sigmoid"](outputs)
    assert problem.compute_outputs(x) == pytest.approx(outputs, abs=2e-4)


@given(st.integers(1, 200), st.lists(st.sampled_from([1, 2, 2, 3, 4, 16, 17, 999]), min_size=1))
def test_fitness_is_correct_for_any_mix_of_discrete_and_continuous_inputs(row_count, value_counts):
    rng = np.random.default_rng(row_count)
    inputs = np.column_stack(
        [rng.choice(rng.normal(size=count), row_count) for count in value_counts]
    )
    data = detutor.Dataset("x", inputs, rng.normal(size=(row_count, 2)))
    problem = build_training_problem(data, hidden=5)
    x = rng.normal(size=problem.dimensions)
    assert problem.fitness(x) == pytest.approx(
        reference_network.compute_loss(x, inputs, data.targets, 5), rel=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cancer", "gene", "soybean", "thyroid"])
def test_scores_of_a_trained_network_agree_with_float64(name):
    problem = detutor.problem(name)
    data, result = problem.data, detutor.run(detutor.setup(problem, "joker"))
    expected = reference_network.compute_loss(result.x, data.inputs, data.targets)
    assert result.fitness == pytest.approx(expected, rel=1e-5)
    predictions = reference_network.compute_linear_outputs(
        result.x, data.inputs, 4, len(data.classes)
    ).argmax(1)
    assert result.scores["error_rate"] == np.mean(predictions != data.labels)
    confusion = problem.compute_confusion_matrix(result.x)
    assert confusion[1, 0] == np.sum((data.labels == 1) & (predictions == 0))
    assert confusion.sum() == data.row_count


def test_fitness_stays_accurate_over_many_rows():
    data = generate_dataset(np.random.default_rng(0), 200_003, 3, 2)
    problem = build_training_problem(data)
    x = np.full(problem.dimensions, 0.01)
    assert problem.fitness(x) == pytest.approx(
        reference_network.compute_loss(x, data.inputs, data.targets), 1e-6
    )


@given(st.integers(1, 6), st.integers(1, 6), st.integers(2, 4), ACTIVATION_NAMES, LOSS_NAMES)
def test_gradient_agrees_with_finite_differences(
    input_count, hidden, class_count, activation, loss
):
    rng = np.random.default_rng(input_count)
    data = generate_dataset(rng, 1, input_count, class_count)
    problem = build_training_problem(data, hidden, activation, loss)
    x, gradient = rng.normal(size=problem.dimensions), np.zeros(problem.dimensions)
    problem.build_objective().add_gradient(x, 0, gradient)

    def compute_loss(point):
        return reference_network.compute_loss(
            point, data.inputs, data.targets, hidden, activation, loss
        )

    differences = [
        (compute_loss(x + h) - compute_loss(x - h)) / 2e-6 for h in 1e-6 * np.eye(len(x))
    ]
    assert gradient == pytest.approx(differences, abs=1e-7)


def test_backprop_takes_a_normalized_gradient_step():
    data = generate_dataset(np.random.default_rng(1), 1, 3, 2)
    before, after = detutor.record(
        detutor.setup(build_training_problem(data), "backprop", budget=2)
    ).agents[:, 0]
    steps = 1e-6 * np.eye(len(before))
    gradient = np.array(
        [reference_network.compute_loss(before + h, data.inputs, data.targets) for h in steps]
    )
    gradient -= reference_network.compute_loss(before, data.inputs, data.targets)
    assert after - before == pytest.approx(-0.05 * gradient / np.linalg.norm(gradient), abs=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_backprop_keeps_weights_finite_and_within_bounds(activation):
    problem = detutor.problem("cancer", activation=activation, loss="cross-entropy")
    result = detutor.run(detutor.setup(problem, "backprop", {"step": 1}, budget=5000))
    assert np.isfinite(result.fitness) and np.abs(result.x).max() <= 7
    assert np.isfinite(problem.fitness(np.full(50, 1e6)))
    assert np.isnan(problem.fitness(np.full(50, np.nan)))


def test_problem_rejects_a_wrong_weight_count():
    problem = detutor.problem("cancer")
    for call in (problem.fitness, problem.compute_outputs):
        with pytest.raises(ValueError, match=r"50 .* not 49"):
            call(np.zeros(49))


def test_holdout_rows_are_scored_but_not_trained_on():
    problem = detutor.problem("cancer", holdout=0.25)
    result = detutor.run(detutor.setup(problem))
    train, test = problem.data, problem.test
    assert (train.row_count, test.row_count) == (524, 175)
    assert test.labels.mean() == pytest.approx(train.labels.mean(), abs=0.01)
    for score, subset in (("fitness", train), ("test_fitness", test)):
        expected = reference_network.compute_loss(result.x, subset.inputs, subset.targets)
        assert result.get_score(score) == pytest.approx(expected, rel=1e-5)
