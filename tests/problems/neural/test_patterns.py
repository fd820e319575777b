"""The two spirals and the other point patterns."""

import numpy as np
import pytest
import reference_network

import detutor


def generate_published_spirals(i):
    angle, radius = i * np.pi / 16, 6.5 * (104 - i) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([-arm, arm])


def test_spirals_match_lang_and_witbrock():
    problem = detutor.problem("spirals")
    assert problem.data.inputs == pytest.approx(generate_published_spirals(np.arange(97)))
    assert problem.test.inputs == pytest.approx(generate_published_spirals(np.arange(96) + 0.5))
    assert problem.data.labels.tolist() == [0] * 97 + [1] * 97
    assert (problem.dimensions, problem.get_metadata()["rows"]) == (65, 194)


@pytest.mark.slow
def test_default_preset_solves_spirals_on_independent_seeds():
    runs = detutor.repeat(detutor.setup("spirals"), 20)
    assert all(run.evaluations <= 100_000 for run in runs)
    accuracy = {
        points: [
            np.mean(
                (
                    reference_network.compute_linear_outputs(
                        run.x, generate_published_spirals(i), 16, 1, "sine"
                    )[:, 0]
                    > 0
                )
                == np.repeat([False, True], len(i))
            )
            for run in runs
        ]
        for points, i in (("train", np.arange(97)), ("test", np.arange(96) + 0.5))
    }
    assert accuracy["train"].count(1) >= 19 and np.median(accuracy["test"]) >= 0.95
    assert [1 - run.scores["test_error_rate"] for run in runs] == pytest.approx(accuracy["test"])


@pytest.mark.parametrize("scale", [0.1, 3, 7])
def test_loss_agrees_with_float64(scale):
    problem = detutor.problem("spirals")
    data, points = problem.data, np.random.default_rng(0).uniform(-scale, scale, (20, 65))
    expected = [
        reference_network.compute_loss(x, data.inputs, data.targets, 16, "sine", "cross-entropy")
        for x in points
    ]
    assert problem.fitness(points) == pytest.approx(expected, rel=1e-5)
    assert np.isfinite(problem.fitness(points * 1e12)).all()


@pytest.mark.slow
def test_initialization_range_determines_the_result_of_the_post_preset():
    def compute_median_error(preset):
        runs = detutor.repeat(detutor.setup("spirals", preset=preset), 5)
        return np.median([run.scores["error_rate"] for run in runs])

    assert compute_median_error("post") > 0.3 and compute_median_error("post-wide") < 0.02
    post = detutor.setup("spirals", preset="post")
    assert (
        post.generation_count == 5000 and np.abs(detutor.record(post, 0, 2).agents[0]).max() <= 0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["circles", "xor", "moons"])
def test_default_preset_solves_the_other_patterns(name):
    runs = detutor.repeat(detutor.setup(name), 4)
    assert np.median([run.scores["error_rate"] for run in runs]) == 0


@pytest.mark.parametrize("budget", [100, 101])
def test_gradient_step_costs_one_evaluation(budget):
    setup = detutor.setup("spirals", "rand1", {"nudge": 0.25, "cr": 1}, budget=budget)
    assert detutor.run(setup).evaluations == budget
    assert detutor.record(setup).evaluations[:3].tolist() == [20, 60, 100]
    generation = detutor.replay(setup, 0, 1)
    _, _, a, b, c = generation.population[generation.trials.indices[0]]
    assert np.linalg.norm(generation.trials.mutant[0] - (a + 0.15 * (b - c))) == pytest.approx(0.25)
