"""`differential_evolution`, against SciPy's function on the same arguments."""

import copy
import inspect
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

import detutor
from detutor.optimize.scipy_interface.settings import STRATEGY_NAMES

BOUNDS = [(-5, 5)] * 3
CONSTRAINT = NonlinearConstraint(lambda x: [x[0] + x[1], x[1] - x[2]], [2, 1], np.inf)
FUNCTIONS = (detutor.differential_evolution, optimize.differential_evolution)
evolve = partial(detutor.differential_evolution, bounds=BOUNDS, rng=0)


def evaluate_sphere(x):
    return (x * x).sum(axis=0) + 1


def build_best1_trial(target, population, rng):
    a, b = rng.choice(len(population), 2, replace=False)
    mutant = population[0] + 0.7 * (population[a] - population[b])
    return np.where(rng.random(len(mutant)) < 0.7, mutant, population[target])


def test_signature_equals_that_of_scipy():
    ours, theirs = (
        [(each.name, each.kind, each.default) for each in inspect.signature(f).parameters.values()]
        for f in FUNCTIONS
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize(
    "arguments",
    [
        {"maxiter": 0, "polish": False},
        {"maxiter": 3, "init": "sobol", "polish": False},
        {
            "maxiter": 3,
            "bounds": Bounds([0, 1, 2], [1, 1, 2]),
            "popsize": 2,
            "tol": -1,
            "polish": 0,
        },
        {"maxiter": 3, "vectorized": True, "updating": "deferred", "polish": False},
        {"maxiter": 3, "integrality": True, "tol": -1},
        {"maxiter": 3, "init": np.arange(18.0).reshape(6, 3), "polish": False},
        {"atol": 1e6, "polish": False},
        {
            "maxiter": 0,
            "x0": [[1, 2, 3]],
            "constraints": {LinearConstraint([1, 1, 1], -99)},
            "polish": False,
        },
        {"callback": lambda x, convergence: True, "polish": False},
    ],
)
def test_fields_and_counts_equal_those_of_scipy(arguments):
    ours, theirs = (f(evaluate_sphere, **{"bounds": BOUNDS} | arguments, rng=1) for f in FUNCTIONS)
    assert {key: np.shape(value) for key, value in ours.items()} == {
        key: np.shape(value) for key, value in theirs.items()
    }
    assert all(ours[key] == theirs[key] for key in ("nfev", "nit", "success", "message"))
    assert ours.population_energies.tolist() == list(map(evaluate_sphere, ours.population))
    assert ours.fun == ours.population_energies.min() == evaluate_sphere(ours.x)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        *({"strategy": name} for name in STRATEGY_NAMES),
        {"updating": "deferred"},
        {"strategy": build_best1_trial},
        {"constraints": CONSTRAINT},
    ],
    ids=lambda arguments: str(getattr(value := next(iter(arguments.values())), "__name__", value))[
        :20
    ],
)
def test_distribution_of_results_equals_that_of_scipy(arguments):
    """With 15 cases, the level 0.001 gives a false alarm in 1.5% of the choices of seeds."""
    arguments = arguments | {"popsize": 3, "maxiter": 15, "tol": 0, "polish": False}
    ours, theirs = (
        [f(lambda x: x @ x, BOUNDS, **arguments, rng=seed).fun for seed in range(count)]
        for f, count in zip(FUNCTIONS, (100, 25), strict=True)
    )
    assert stats.mannwhitneyu(ours, theirs).pvalue > 0.001


def test_minimum_of_zero_is_reached_exactly_as_in_scipy():
    result = evolve(lambda x: x @ x, polish=False)
    assert result.success and result.fun == 0 and result.nit < 200


def test_dithering_draws_one_scale_factor_per_generation():
    result = evolve(evaluate_sphere, maxiter=20, tol=0, mutation=(0.9, 0.4))
    f = result._summary.recording.replay_history(21 * 45).trials.f[1:].reshape(20, -1)
    assert not np.ptp(f, axis=1).any() and len(set(f[:, 0])) == 20
    assert 0.4 <= f.min() < f.max() < 0.9


@pytest.mark.parametrize(
    "arguments", [{}, {"vectorized": True}, {"workers": map}, {"integrality": [1, 0, 0]}]
)
def test_objective_is_called_only_at_feasible_points(arguments):
    points = []

    def evaluate(x):
        points.extend(np.atleast_2d(x.T))
        return evaluate_sphere(x)

    result = evolve(
        evaluate, constraints=CONSTRAINT, updating="deferred", polish=False, **arguments
    )
    assert all(x + y >= 2 and y - z >= 1 for x, y, z in points)
    assert result.success and result.maxcv == 0 and result.fun < 3.1
    assert result.nfev == len(points) or "vectorized" in arguments


def test_infeasible_trial_replaces_target_only_if_no_violation_grows():
    populations = []
    result = evolve(
        pytest.fail,
        constraints=LinearConstraint(np.eye(3)[:2], 9, np.inf),
        maxiter=5,
        polish=False,
        strategy=lambda target, population, rng: population[target] + [0.1, -0.01, 0],
        init=np.zeros((5, 3)),
        callback=lambda intermediate_result: populations.append(intermediate_result.population),
    )
    assert not np.any(populations) and (result.nfev, result.maxcv, result.success) == (0, 9, False)


@pytest.mark.parametrize("updating", ["immediate", "deferred"])
def test_callable_strategy_gets_each_target_in_order_and_best_first(updating):
    targets = []

    def build_trial(target, population, rng=None):
        targets.append(target)
        assert evaluate_sphere(population.T).argmin() == 0
        return build_best1_trial(target, population, rng)

    workers = map if updating == "deferred" else 1
    evolve(evaluate_sphere, strategy=build_trial, maxiter=4, updating=updating, workers=workers)
    assert targets == list(range(45)) * 4


def test_deferred_result_is_equal_with_workers_and_vectorization():
    expected, *results = (
        evolve(evaluate_sphere, updating="deferred", **arguments)
        for arguments in ({}, {"workers": map}, {"vectorized": True})
    )
    assert all((result.population == expected.population).all() for result in results)
    with pytest.warns(UserWarning, match="updating='deferred' is used") as caught:
        assert evolve(evaluate_sphere, workers=map).fun == expected.fun
    assert caught[0].filename == __file__


def test_integers_are_equally_likely_and_stay_fixed_in_polishing():
    points = []
    evolve(lambda x: points.append(x[0]) or 0, bounds=[(-0.7, 2.9)], integrality=True, popsize=300)
    assert np.bincount(np.array(points[:300], int)).tolist() == [100] * 3
    result = evolve(lambda x: evaluate_sphere(x - 1.3), integrality=[True, False, False])
    assert result.x == pytest.approx([1, 1.3, 1.3], abs=1e-6) and result.x[0] == 1


@pytest.mark.parametrize("constraints", [(), LinearConstraint([1, 1, 1], 3, np.inf)])
def test_polishing_reaches_minimum_and_counts_its_calls(constraints):
    calls = []
    result = evolve(lambda x: calls.append(x) or evaluate_sphere(x), constraints=constraints)
    expected = 1.0 if constraints else 0.0
    assert result.x == pytest.approx([expected] * 3, abs=1e-6) and result.nfev == len(calls)
    assert result.jac == pytest.approx(2 * result.x, abs=1e-5)


def test_callable_polish_gets_function_with_its_arguments():
    polish = partial(optimize.minimize, method="SLSQP")
    result = evolve(lambda x, a: evaluate_sphere(x - a), args=(2,), polish=polish, maxiter=2)
    assert result.x == pytest.approx([2] * 3, abs=1e-4)


def test_convergence_argument_reaches_one_at_last_generation(capsys):
    values = []
    result = evolve(evaluate_sphere, callback=lambda *pair: values.append(pair[1]), disp=True)
    assert max(values[:-1]) < 1 <= values[-1] and len(values) == result.nit
    assert capsys.readouterr().out.count("differential_evolution step") == result.nit


def test_every_form_of_seed_repeats_the_run():
    def run(**arguments):
        np.random.seed(5)  # noqa: NPY002
        return detutor.differential_evolution(
            rosen, BOUNDS, maxiter=1, polish=False, **arguments
        ).fun

    assert run(rng=1) == run(rng=np.random.default_rng(1)) != run(rng=2)
    assert run() == run(seed=5) == run(seed=np.random.RandomState(5))
    with pytest.raises(TypeError, match="both rng and seed"):
        run(rng=1, seed=1)


def test_x0_is_evaluated_and_nan_is_never_best():
    result = evolve(lambda x: 0 if (x == 0.123).all() else np.nan, x0=[0.123] * 3, maxiter=2)
    assert result.x.tolist() == [0.123] * 3 and result.fun == 0 and not result.success


def test_result_is_a_scipy_result_that_can_be_pickled_and_copied():
    result = evolve(lambda x: x @ x + 1)
    assert isinstance(result, optimize.OptimizeResult) and "message: Optimization" in repr(result)
    for duplicate in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert duplicate.fun == result["fun"] and duplicate._summary[1:] == result._summary[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strategy": "best3bin"}, "strategy is 'best3bin'"),
        ({"strategy": "rand2bin", "popsize": 1}, "needs 6 individuals"),
        ({"strategy": lambda target, population, rng: [1, 2]}, r"shape \(3,\)"),
        ({"mutation": (0.5, 2)}, "mutation is"),
        ({"init": "grid"}, "init is 'grid'"),
        ({"init": np.zeros((4, 3))}, "at least 5 rows"),
        ({"updating": "later"}, "updating is"),
        ({"maxiter": -1}, "maxiter must be"),
        ({"popsize": 10**9}, "popsize is"),
        ({"tol": "small"}, "tol .*must be"),
        ({"rng": -1}, "rng is -1"),
        ({"func": lambda x: x}, "must return a scalar value"),
        ({"func": lambda x: None}, "that is real, not None"),
        ({"func": np.sum, "vectorized": True, "updating": "deferred"}, "for each column"),
        ({"polish": lambda *arguments, **keywords: 0}, "expected polish to return"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(detutor.InputError, match=message):
        evolve(**{"func": evaluate_sphere} | arguments)


@pytest.mark.slow
def test_plain_calls_need_no_scipy_and_import_no_optional_library():
    code = """
import sys
sys.modules["scipy"] = None
import detutor
constraint = type("Constraint", (), {"fun": sum, "lb": 1, "ub": 2})
detutor.differential_evolution(sum, [(0, 1)] * 2, init="sobol", constraints=constraint)
detutor.minimize(sum, [(0, 1)], budget=20)
print({"loky", "cloudpickle", "rich", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
