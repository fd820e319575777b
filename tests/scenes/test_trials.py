"""The step-by-step scenes of a trial."""

import json

import numpy as np
import pytest

import detutor
from detutor.scenes.encoding import EncodedScene, encode_scene
from detutor.scenes.trials.trace import PHASES, SELECTION
from detutor.ui.app import App
from detutor.ui.pages.explore import ExplorePage


def serialize_rows(panel):
    return json.dumps([row.cells for row in panel.rows], default=lambda span: span.text)


def test_pseudocode_calls_g_best_only_if_it_is():
    page = ExplorePage(method="best1", selection=False, np=8, generations=5).wait()
    generation, outcomes = detutor.replay(page.results[0].setup, 0, 2), set()
    for target in range(8):
        fitness = generation.get_population_before(target)[1]
        is_best = fitness[generation.trials.indices[target, 1]] == fitness.min()
        code = page.player.scene.steps.explain(1, target, 1).panels["code"].rows[1].cells[0]
        assert ("g is the best" if is_best else "g was the best") in code
        outcomes.add(is_best)
    assert outcomes == {True, False}


@pytest.mark.parametrize("problem", ["himmelblau", "sphere", "rastrigin"])
def test_trial_plot_labels_are_visible_and_distinct(problem):
    steps = ExplorePage(problem=problem, generations=400).wait().player.scene.steps
    for frame in (0, 9, 17, 30, 60, 99, 200, 399):
        for phase in range(len(PHASES)):
            plot = steps.explain(frame, frame % 30, phase).panels["landscape"]
            low = np.array([plot.x.low, plot.y.low])
            size = np.array([plot.x.high, plot.y.high]) - low
            labels = [m for m in plot.marks if m["mark"] == "labels" and "%" not in m["texts"][0]]
            positions = np.array([(np.float32(mark["xy"])[0] - low) / size for mark in labels])
            assert len(positions) and ((positions >= 0) & (positions <= 1)).all()
            distances = np.abs(positions[:, None] - positions).max(axis=2) + np.eye(len(positions))
            assert distances.min() > 0.005 and not plot.clickable
            if PHASES[phase] == "difference":
                assert not any("b ≈ c" in mark["texts"][0] for mark in labels)


@pytest.mark.slow
@pytest.mark.parametrize(
    "values",
    [
        {"constraints": "x + y >= 2"},
        {"constraints": "x + y >= 2", "penalty": 3, "method": "jade", "dimensions": 4},
        {"noise": 9, "method": "shade", "boundary": "resample"},
        {"integers": "all", "method": "lshade", "differences": True, "tried": True, "zoom": True},
    ],
    ids=str,
)
def test_selection_explanation_matches_engine(values):
    page = ExplorePage(problem="sphere", np=12, generations=6, **values).wait()
    history, steps = page.results[0], page.player.scene.steps
    problem, texts = history.setup.problem, set()
    for frame in (0, 1, 4):
        generation = detutor.replay(history.setup, 0, frame + 1)
        assert steps.counts[frame] == len(generation.trials.accepted)
        for index, is_accepted in enumerate(generation.trials.accepted):
            text = serialize_rows(steps.explain(frame, index, SELECTION).panels["explanation"])
            pair = [generation.trials.x[index], generation.population[index]]
            is_infeasible, true_fitness = problem.compute_violation(pair) > 0, problem.fitness(pair)
            assert ("discarded" in text) != is_accepted
            if not history.setup.penalty:
                assert ("Both are infeasible" in text) == is_infeasible.all()
                assert ("Only the trial" in text) == (is_infeasible.tolist() == [False, True])
            assert ("the opposite" in text) == bool(
                problem.noise and (true_fitness[0] < true_fitness[1]) != is_accepted
            )
            texts.add(text)
    assert len(texts) > 2
    for phase in range(steps.phases):
        assert encode_scene(steps.explain(1, 0, phase), EncodedScene()).json


def test_pseudocode_title_uses_standard_name():
    page = App("page=explore&method=DE/best/1/exp").pages["explore"].wait()
    code = page.player.scene.steps.explain(0, 0, 0).panels["code"]
    assert code.title == "One generation of DE/best/1/exp"
