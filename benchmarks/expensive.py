"""The speedup of `minimize` and `minimize_multiobjective` from two workers, at 10 ms a call.

python benchmarks/expensive.py batches    the limit that the method's batch sizes set
python benchmarks/expensive.py time       elapsed time on two idle cores; a budget may follow
python benchmarks/expensive.py sleep      the same with an objective that waits, on any machine
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import detutor

EVALUATION_SECONDS = 0.01
BOUNDS = [(-5, 5)] * 5
FUNCTIONS = {
    "sphere": lambda x: x @ x,
    "rosenbrock": lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
    "rastrigin": lambda x: (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(),
}


def compute_speedup_limit(function, dimensions, budget):
    """Return the evaluations over the rounds in which two workers would finish them."""
    sizes = []

    def map_and_count(function, points):
        sizes.append(len(points))
        return map(function, points)

    for seed in range(3):
        bounds = [(-5, 5)] * dimensions
        detutor.minimize(function, bounds, budget=budget, seed=seed, workers=map_and_count)
    return sum(sizes) / sum(math.ceil(size / 2) for size in sizes)


def print_speedup_limits():
    budgets = (200, 400, 1000, 5000)
    print(f"{'budget':16}" + "".join(f"{budget!s:>7}" for budget in budgets))
    for name, function in FUNCTIONS.items():
        for dimensions in (2, 5, 10):
            limits = (compute_speedup_limit(function, dimensions, budget) for budget in budgets)
            print(f"{f'{name} {dimensions}-D':16}" + "".join(f"{limit:7.2f}" for limit in limits))


def use_processor(seconds):
    end_time = time.thread_time() + seconds
    while time.thread_time() < end_time:
        pass


def measure_speedup(minimize, function, wait, budget, **options):
    """Return the objective's total time, a lower bound for one process, over the elapsed time."""
    minimize(function, BOUNDS, budget=budget, workers=1)  # loads the compiled code
    start_time = time.perf_counter()
    minimize(
        lambda x: wait(EVALUATION_SECONDS) or function(x),
        BOUNDS,
        budget=budget,
        workers=2,
        **options,
    )
    return budget * EVALUATION_SECONDS / (time.perf_counter() - start_time)


def print_speedups(wait, budget=1000):
    minimize, sphere = detutor.minimize, FUNCTIONS["sphere"]
    with tempfile.TemporaryDirectory() as directory:
        cases = {
            "sphere, with the start of the processes": (minimize, sphere, {}),
            "rosenbrock": (minimize, FUNCTIONS["rosenbrock"], {}),
            "sphere, with a checkpoint": (minimize, sphere, {"checkpoint": Path(directory, "log")}),
            "two objectives": (
                detutor.minimize_multiobjective,
                lambda x: (x @ x, sphere(x - 1)),
                {},
            ),
        }
        for name, (solve, function, options) in cases.items():
            print(f"{name:42}{measure_speedup(solve, function, wait, budget, **options):.2f}×")


if __name__ == "__main__":
    if sys.argv[1] == "batches":
        print_speedup_limits()
    else:
        print_speedups(
            {"time": use_processor, "sleep": time.sleep}[sys.argv[1]], *map(int, sys.argv[2:])
        )
