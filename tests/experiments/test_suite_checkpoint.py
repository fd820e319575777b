"""An interrupted suite resumes, and never takes a run of another problem or method."""

import numpy as np
import pytest

import detutor
from detutor.experiments.suite_checkpoint import PROBE_COUNT

BUDGET = 60


class CountingSphere:
    def __init__(self, offset=0, max_count=np.inf):
        self.offset, self.max_count, self.count = offset, max_count, 0

    def __call__(self, x):
        self.count += 1
        if self.count > self.max_count:
            raise RuntimeError("crash")
        return x @ x + self.offset


def run_suite(fun, checkpoint, methods=("rand1", "random")):
    problems = [detutor.function(fun, [(-1, 1)] * 2)]
    result = detutor.suite(methods, problems, 3, BUDGET, jobs=1, checkpoint=checkpoint)
    runs = [run for runs in result.races[0].runs.values() for run in runs]
    return [(run.fitness, run.x.tolist(), run.curve.tolist()) for run in runs]


def test_suite_resumes_after_crash_and_incomplete_line(tmp_path):
    path, fun = tmp_path / "new" / "suite.checkpoint", CountingSphere()
    with pytest.raises(RuntimeError, match="crash"):
        run_suite(CountingSphere(max_count=4.5 * BUDGET), path)
    path.write_bytes(path.read_bytes()[:-20])  # the fourth run is lost
    assert run_suite(fun, path) == run_suite(CountingSphere(), None)
    assert fun.count == 3 * BUDGET + PROBE_COUNT + 1
    run_suite(fun := CountingSphere(), path)
    assert fun.count == PROBE_COUNT + 1


def test_checkpoint_is_not_used_for_changed_function(tmp_path):
    run_suite(CountingSphere(), tmp_path / "c")
    assert run_suite(CountingSphere(1), tmp_path / "c") == run_suite(CountingSphere(1), None)


def test_multiobjective_suite_resumes_only_the_same_problem(tmp_path):
    def compute_front(objective_factor, checkpoint):
        problem = detutor.multiobjective_function(
            lambda x: (x[0], objective_factor * (1 - x[0])), [(0, 1)], (2, 2)
        )
        result = detutor.suite(["gde3"], [problem], 1, 200, checkpoint=checkpoint)
        return result.races[0].runs["gde3"][0].solutions.objectives.tolist()

    for factor in (1, 1, 2):
        assert compute_front(factor, tmp_path / "c") == compute_front(factor, None)
    assert len((tmp_path / "c").read_text().splitlines()) == 3  # the header and two runs


def create_mutation(factor):
    return lambda population, target: factor * population[target]


def test_checkpoint_is_not_used_for_changed_operator(tmp_path, restore_methods):
    for factor in (0.5, 0.9):
        detutor.variant("mine", mutate=create_mutation(factor))
        expected = run_suite(CountingSphere(), None, ["mine"])
        assert run_suite(CountingSphere(), tmp_path / "c", ["mine"]) == expected


def test_bbob_resumes_without_repeating_runs(tmp_path):
    pytest.importorskip("ioh")
    for function_ids in ([1], [1, 2]):
        result = detutor.bbob(["rand1"], 2, function_ids, budget=BUDGET, checkpoint=tmp_path / "c")
    expected = detutor.bbob(["rand1"], 2, [1, 2], budget=BUDGET)
    assert np.array_equal(result.compute_errors("rand1"), expected.compute_errors("rand1"))
    assert len((tmp_path / "c").read_text().splitlines()) == 1 + 2 * 3


def test_other_file_is_refused_and_unchanged(tmp_path):
    (path := tmp_path / "thesis.tex").write_text("text")
    with pytest.raises(detutor.InputError, match="is not the checkpoint of a suite"):
        run_suite(CountingSphere(), path)
    assert path.read_text() == "text"


def test_function_that_agrees_at_the_probes_is_run_again(tmp_path):
    def run_suite(floor, **options):
        problem = detutor.function(lambda x: max(x @ x, floor), [(-5, 5)] * 2)
        return detutor.suite(["rand1"], [problem], runs=1, budget=600, **options).races[0]

    run_suite(0.0, checkpoint=tmp_path / "log")
    assert run_suite(0.1, checkpoint=tmp_path / "log").results("rand1")[0] == 0.1


def test_resumed_empty_front_keeps_its_shape(tmp_path):
    problem = detutor.problem("zdt1", dimensions=3, constraints="x1 + x2 >= 5")
    for _ in range(2):
        result = detutor.suite(["gde3"], [problem], 1, 200, checkpoint=tmp_path / "c")
        x, objectives = result.races[0].runs["gde3"][0].solutions
        assert (x.shape, objectives.shape) == ((0, 3), (0, 2))
