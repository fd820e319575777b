import numpy as np
import pytest

import detutor
from detutor.experiments.tuning import Protocol, compute_meta_fitness

SHORT_PROTOCOL = {"restarts": 2, "samples": 6, "runs": 5}


def test_preemption_skips_runs_after_limit():
    runs = iter([1.0, 2.0, 3.0, 4.0])
    assert compute_meta_fitness(runs, limit=3) == (3, (1, 2))
    assert next(runs) == 3


@pytest.mark.slow
@pytest.mark.parametrize("method", ["rand1", "joker-jde", "backprop"])
def test_preemption_saves_runs_without_changing_result(method):
    setup = detutor.setup("cancer", method)
    preempted = detutor.tune(setup, 1, Protocol(**SHORT_PROTOCOL), jobs=2)
    complete = detutor.tune(setup, 1, Protocol(**SHORT_PROTOCOL, preempt=False), jobs=1)
    assert [candidate.parameters for candidate in preempted.candidates] == [
        candidate.parameters for candidate in complete.candidates
    ]
    assert (preempted.parameters, preempted.tuned_fitness) == (
        complete.parameters,
        complete.tuned_fitness,
    )
    assert complete.runs_skipped == 0 < preempted.runs_skipped
    assert preempted.runs_done + preempted.runs_skipped == complete.runs_done


def test_preemption_is_disabled_for_negative_fitness():
    problem = detutor.function(lambda x: x @ x - 1, [(-2, 2)] * 2)
    tuning = detutor.tune(detutor.setup(problem, budget=40), 0, Protocol(**SHORT_PROTOCOL))
    assert tuning.runs_skipped == 0
    assert max(candidate.parameters["np"] for candidate in tuning.candidates) <= 40


@pytest.mark.slow
def test_fresh_fitness_uses_seeds_unused_in_tuning():
    setup = detutor.setup("cancer", "joker")
    tuning = detutor.tune(setup, 2, Protocol(**SHORT_PROTOCOL))
    fresh = [run.fitness for run in detutor.repeat(setup.using(tuning.parameters), 50, 2)]
    assert tuning.fresh_fitness == pytest.approx(np.mean(fresh))
    assert not set(fresh) & set(tuning.winner.results)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", [name for name, method in detutor.METHODS.items() if method.parameters]
)
def test_tune_supports_every_method_on_several_problems(method):
    setups = [detutor.setup(name, method, budget=25) for name in ("cancer", "xor")]
    tuning = detutor.tune(setups, protocol=Protocol(1, 2, 2))
    assert len(tuning.winner.results) == 4 and np.isfinite(tuning.fresh_fitness)


@pytest.mark.parametrize(
    "call",
    [
        lambda setup: detutor.Protocol(stop_after=3),
        lambda setup: detutor.by_hand([setup], 3),
        lambda setup: setup.for_generations("five"),
        lambda setup: setup.for_generations(-(10**400)),
    ],
)
def test_argument_of_wrong_type_raises_input_error(call):
    with pytest.raises(detutor.InputError):
        call(detutor.setup("sphere"))
