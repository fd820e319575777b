"""The cart-pole against a simulation that solves the Lagrangian's linear system in NumPy."""

import numpy as np
import pytest

import detutor
from detutor.ui.pages.apply import ApplyPage

# An upright pole amplifies a rounding error by e^4 in each 50 steps, so later steps may differ.
EXACT_STEP_COUNT = 150
ACTIVATIONS = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "x/(1+abs(x))": lambda z: z / (1 + abs(z)),
}


def compute_reference_output(x, sizes, activation, states):
    values, remaining = states, x
    for index, size in enumerate(sizes):
        weights, biases, remaining = np.split(remaining, np.cumsum([values.shape[1] * size, size]))
        values = values @ weights.reshape(size, -1).T + biases
        values = activation(values) if index + 1 < len(sizes) else values
    return values[:, 0]


def simulate_reference(compute_output, start_states):
    """Return the lengths, the states by step, and the smallest |output| of the exact steps."""
    states, count = [np.array(start_states, float)], len(start_states)
    lengths, margins, is_running = (
        np.zeros(count, int),
        np.full(count, np.inf),
        np.ones(count, bool),
    )
    for step in range(500):
        _, velocity, angle, omega = states[-1].T
        output, moment = compute_output(states[-1]), 0.1 * 0.5
        mass_matrices = np.empty((count, 2, 2))
        mass_matrices[:, 0, 0], mass_matrices[:, 1, 1] = 1.1, 4 / 3 * 0.1 * 0.5**2
        mass_matrices[:, 0, 1] = mass_matrices[:, 1, 0] = moment * np.cos(angle)
        push = np.where(output > 0, 10, -10) + moment * omega**2 * np.sin(angle)
        forces = np.stack([push, moment * 9.8 * np.sin(angle)], axis=1)
        acceleration, alpha = np.linalg.solve(mass_matrices, forces[..., None])[..., 0].T
        change = 0.02 * np.stack([velocity, acceleration, omega, alpha], axis=1)
        states.append(states[-1] + change * is_running[:, None])
        lengths += is_running
        if step < EXACT_STEP_COUNT:
            margins = np.where(is_running, np.minimum(margins, abs(output)), margins)
        is_running &= (abs(states[-1][:, [0, 2]]) <= [2.4, np.radians(12)]).all(axis=1)
    return lengths, np.array(states), margins


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hidden", "activation"), [(4, "tanh"), ((5, 3), "relu"), (2, "x/(1+abs(x))")], ids=str
)
def test_episodes_match_reference_simulation(hidden, activation):
    problem = detutor.problem("cartpole", hidden=hidden, activation=activation, episodes=19)
    sizes, all_lengths = [*np.atleast_1d(hidden), 1], []
    for x in detutor.record(detutor.setup(problem, budget=1200), snapshots=3).best_x:
        lengths, states, margins = simulate_reference(
            lambda states, x=x: compute_reference_output(x, sizes, ACTIVATIONS[activation], states),
            np.vstack([problem.training_states, problem.test_states]),
        )
        episodes = problem.simulate(x, states[0])
        is_clear = margins > 2e-5  # otherwise float32 rounding may choose the other push
        assert is_clear.mean() > 0.8
        actual, expected = (each[is_clear] for each in (episodes.lengths, lengths))
        assert np.array_equal(actual.clip(0, EXACT_STEP_COUNT), expected.clip(0, EXACT_STEP_COUNT))
        assert actual.mean() == pytest.approx(expected.mean(), rel=0.01)
        errors = np.stack([episodes.positions, episodes.angles]).T - states[..., [0, 2]]
        assert abs(errors[:EXACT_STEP_COUNT, is_clear]).max() < 1e-9
        assert problem.fitness(x) == pytest.approx(500 - episodes.lengths[:19].mean())
        assert problem.compute_scores(x)["test_episode_length"] == episodes.lengths[19:].mean()
        all_lengths += lengths.tolist()
    assert min(all_lengths) < 100 and max(all_lengths) == 500


@pytest.mark.slow
def test_default_run_balances_fresh_starts():
    setup = detutor.setup("cartpole")
    runs = detutor.repeat(setup, 3, seed=11)
    assert all(run.curve[0] > 0 and run.fitness == 0 for run in runs)
    assert np.median([run.scores["test_episode_length"] for run in runs]) >= 475
    assert not np.isin(setup.problem.test_states, setup.problem.training_states).any()
    assert not setup.runs_user_code


@pytest.mark.parametrize(
    "states", [[0, 0, 0], [[0, 0, 12, 0]], [[np.nan] * 4], "text", []], ids=str
)
def test_simulate_rejects_invalid_start_states(states):
    problem = detutor.problem("cartpole")
    with pytest.raises(detutor.InputError, match="start_states must be rows of position"):
        problem.simulate(problem.lower, states)


def test_python_activation_is_rejected():
    with pytest.raises(detutor.InputError, match="expected a name or a formula"):
        detutor.problem("cartpole", activation=np.tanh)


@pytest.mark.parametrize("episode_count", [5, 100])
def test_early_termination_changes_no_run(episode_count):
    problem = detutor.problem("cartpole", episodes=episode_count)
    run_setup = detutor.setup(problem, budget=300)
    # A run that logs its trials evaluates each of them in full.
    run, logged = detutor.run(run_setup), detutor.record(run_setup, trials=True)
    np.testing.assert_array_equal(run.x, logged.best_x[-1])
    assert run.fitness == 500 - problem.simulate(run.x, problem.training_states).lengths.mean()


def test_saved_network_gives_the_same_episodes(tmp_path):
    page = ApplyPage(view="design", design="cartpole", np=20, budget=200).wait()
    file_name, encode = page.share.list_downloads()["Trained network"]
    (tmp_path / file_name).write_bytes(encode())
    loaded, [history] = detutor.load_model(tmp_path / file_name), page.results
    problem = history.setup.problem
    assert problem.fitness(loaded.weights) == history.best_fitness[-1]
    positions = problem.simulate(loaded.weights).positions
    pushes_right = np.diff(positions[:, :3], 2)[:, 0] > 0
    np.testing.assert_array_equal(loaded.predict(problem.test_states)[:, 0] > 0, pushes_right)
