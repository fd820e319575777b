"""Compares `detutor.differential_evolution` with SciPy's, on the same arguments.

python benchmarks/scipy_call.py speed           CPU time per evaluation, in alternating runs
python benchmarks/scipy_call.py distribution    generations and final values over many seeds
"""

import sys
import time
import warnings

import numpy as np
from scipy import optimize, stats

import detutor
from detutor.optimize.scipy_interface.settings import STRATEGY_NAMES

FUNCTIONS = (optimize.differential_evolution, detutor.differential_evolution)
SPEED_SEED_COUNT, DISTRIBUTION_SEED_COUNT = 3, 40


def evaluate_sphere(x):
    return x @ x


def evaluate_rastrigin(x):
    return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=0) + 1


def build_best1_trial(target, population, rng):
    a, b = rng.integers(len(population), size=2)
    mutant = population[0] + 0.7 * (population[a] - population[b])
    return np.where(rng.random(len(mutant)) < 0.7, mutant, population[target])


def create_case(function=evaluate_sphere, dimensions=5, **arguments):
    return {"func": function, "bounds": [(-5, 5)] * dimensions, **arguments}


CONSTRAINT = optimize.NonlinearConstraint(lambda x: [x[0] + x[1], x[1] - x[2]], [2, 1], np.inf)
SPEED_CASES = {
    "x @ x, 2-D": create_case(dimensions=2),
    "x @ x, 10-D": create_case(dimensions=10, maxiter=100),
    "x @ x, 50-D": create_case(dimensions=50, maxiter=15),
    "x @ x + 1, 2-D, a short run": create_case(lambda x: x @ x + 1, 2),
    "rosen, 5-D": create_case(optimize.rosen, maxiter=100),
    "deferred": create_case(updating="deferred", maxiter=100),
    "callback": create_case(callback=lambda intermediate_result: None, maxiter=100),
    "integers": create_case(lambda x: x @ x + 1, integrality=[1, 1, 0, 0, 0], tol=1e-6),
    "constraints": create_case(constraints=CONSTRAINT, maxiter=40),
    "constraints, no polishing": create_case(constraints=CONSTRAINT, maxiter=40, polish=False),
    "vectorized": create_case(
        evaluate_rastrigin, vectorized=True, updating="deferred", maxiter=100
    ),
    "callable strategy": create_case(strategy=build_best1_trial, maxiter=50),
    "maxiter=0, no polishing": create_case(dimensions=2, maxiter=0, polish=False),
    "mostly polishing": create_case(optimize.rosen, maxiter=1),
}
SMALL_CASE = create_case(evaluate_rastrigin, 3, popsize=5, maxiter=30, polish=False)
DISTRIBUTION_CASES = {
    **{name: SMALL_CASE | {"strategy": name} for name in STRATEGY_NAMES},
    **{name: SMALL_CASE | {"init": name, "maxiter": 2} for name in ("sobol", "halton", "random")},
    "deferred": SMALL_CASE | {"updating": "deferred"},
    "fixed F": SMALL_CASE | {"mutation": 0.4, "recombination": 0.9},
    "callable strategy": SMALL_CASE | {"strategy": build_best1_trial},
    "constraints": SMALL_CASE | {"constraints": CONSTRAINT},
    "integers": SMALL_CASE | {"integrality": [1, 0, 1]},
    "minimum of 0": create_case(dimensions=2, popsize=5, polish=False),
}


def measure_speed():
    warnings.filterwarnings("ignore", "delta_grad")  # from SciPy's polishing
    print(f"{'case':30}{'SciPy µs':>10}{'ours µs':>10}{'ratio':>8}{'ratio per call':>16}")
    for name, case in SPEED_CASES.items():
        detutor.differential_evolution(**case | {"maxiter": 1}, rng=0)  # loads the compiled code
        seconds, counts = np.zeros((2, 2))
        for seed in range(SPEED_SEED_COUNT):
            for index, function in enumerate(FUNCTIONS):
                start_time = time.process_time()
                result = function(**case, rng=seed)
                seconds[index] += time.process_time() - start_time
                point_count = (result.nit + 1) * len(result.population)
                counts[index] += point_count if case.get("vectorized") else result.nfev
        theirs, ours = 1e6 * seconds / counts
        ratios = f"{theirs / ours:8.1f}{seconds[0] / seconds[1]:16.1f}"
        print(f"{name:30}{theirs:10.1f}{ours:10.1f}{ratios}")


def compare_distributions():
    print(f"{'case':20}median of SciPy, median of ours and Mann-Whitney's p, for fun, nit and nfev")
    for name, case in DISTRIBUTION_CASES.items():
        seeds = range(DISTRIBUTION_SEED_COUNT)
        results = [[function(**case, rng=seed) for seed in seeds] for function in FUNCTIONS]
        cells = []
        for field in ("fun", "nit", "nfev"):
            theirs, ours = ([result[field] for result in runs] for runs in results)
            p = stats.mannwhitneyu(theirs, ours).pvalue
            cells.append(f"{np.median(theirs):8.4g}{np.median(ours):8.4g}{p:7.3f}")
        print(f"{name:20}{'  |'.join(cells)}")


if __name__ == "__main__":
    {"speed": measure_speed, "distribution": compare_distributions}[sys.argv[1]]()
