"""The mean rank of `minimize` among five of minionpy's methods, on a CEC suite.

    pip install -e ".[benchmark]"
    python benchmarks/cec_ranks.py YEAR DIMENSIONS BUDGET RUN_COUNT

The default method was tuned on CEC 2022, with seeds from 100 up. This uses seeds from 0.
"""

import sys

import minionpy
import numpy as np
from scipy.stats import rankdata

import detutor
from detutor.experiments.cec import BOUND, RULES

PEERS = ("RDEX", "LSRTDE", "ARRDE", "jSO", "RCMAES")
TOLERANCE = 1e-8  # by the competitions' rules, a smaller error is 0 and ends the run


class SolvedError(Exception):
    pass


def run_detutor(function, dimensions, budget, seed, method="lshade-restarts"):
    def evaluate(columns):
        values = np.array(function.cpp_func(columns.T.tolist()))
        if values.min() - function.f_opt < TOLERANCE:
            raise SolvedError
        return values

    bounds = [(-BOUND, BOUND)] * dimensions
    try:
        result = detutor.minimize(evaluate, bounds, method, {}, budget, seed, vectorized=True)
    except SolvedError:
        return 0.0
    return result.fun - function.f_opt


def run_peer(function, dimensions, budget, seed, method):
    """RDEX evaluates points outside the bounds. With the suffix -clipped, they move onto them."""

    def evaluate_clipped(points):
        return function.cpp_func(np.clip(points, -BOUND, BOUND).tolist())

    result = minionpy.Minimizer(
        evaluate_clipped if method.endswith("-clipped") else function.cpp_func,
        [(-BOUND, BOUND)] * dimensions,
        algo=method.removesuffix("-clipped"),
        maxevals=budget,
        seed=seed + 1,
        callback=lambda result: result.fun - function.f_opt < TOLERANCE,
        options={} if method == "RCMAES" else {"x_tol": -1.0},  # it ends a restart of RCMAES
    ).optimize()
    return result.fun - function.f_opt


def measure_errors(run, method, year, dimensions, budget, seeds):
    """Return an array of shape (function_count, seed_count)."""
    errors = []
    for function_id in RULES[year].function_ids:
        function = getattr(minionpy, f"CEC{year}Functions")(function_id, dimensions)
        errors.append([run(function, dimensions, budget, seed, method) for seed in seeds])
    return np.where(np.array(errors) < TOLERANCE, 0.0, errors)


def compute_mean_ranks(errors, statistic):
    """Rank the methods on each function. `errors` has one array for each method."""
    values = np.array([statistic(each, axis=1) for each in errors])
    return rankdata(values.round(8), axis=0).mean(axis=1)


def print_mean_ranks(errors):
    print(f"{'mean rank':16}" + "".join(f"{name:>10}" for name in errors))
    for statistic in (np.mean, np.median):
        ranks = compute_mean_ranks(errors.values(), statistic)
        print(f"{f'by {statistic.__name__} error':16}" + "".join(f"{rank:10.2f}" for rank in ranks))


if __name__ == "__main__":
    *suite, run_count = map(int, sys.argv[1:])
    errors = {"minimize": measure_errors(run_detutor, "lshade-restarts", *suite, range(run_count))}
    errors |= {name: measure_errors(run_peer, name, *suite, range(run_count)) for name in PEERS}
    print_mean_ranks(errors)
    errors["RDEX"] = measure_errors(run_peer, "RDEX-clipped", *suite, range(run_count))
    print("With RDEX kept within the bounds:")
    print_mean_ranks(errors)
