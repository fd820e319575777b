"""Typed curve fits against minionpy's L-SHADE with a NumPy objective, on one core.

    python benchmarks/fit_speed.py [POINT_COUNT...]

Both search the same ranges with the same budget, in interleaved runs. The peer's objective is the
faster of two: one parameter vector at a time, or the whole population by broadcasting. The last
column times the whole call, with the pilot fit, the default budget and the least-squares finish.
"""

import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

import minionpy
import numpy as np

import detutor
from detutor.experiments.runs import run_search

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from laboratory_tables import NAMESPACE

MODELS = {  # the true parameters are in alphabetical order, and x is from 0.1 to 10
    "a*exp(-x/s) + b*exp(-x/t)": (5, 2, 0.6, 4),
    "a*exp(-(x - m)^2/(2*s^2)) + c": (3, 1, 4, 0.7),
    "a/(1 + ((x - m)/w)^2) + b*x + c": (4, 0.1, 1, 6, 0.5),
    "a*x^b + c": (2, 0.6, 1),
    "b + (t - b)/(1 + (k/x)^n)": (1, 3, 2.5, 9),
    "a/(1 + exp(-k*(x - m)))": (7, 1.4, 5),
    "a*exp(-b*x)*cos(w*x + p)": (3, 0.2, 0.5, 4),
    "(a + b*x)/(1 + c*x + d*x^2)": (1, 4, 0.3, 0.2),
    "a*log(x + b) + c": (2, 0.5, 1),
}
METHODS = ("rand1", "lshade-restarts")
BUDGET, SEED_COUNT = 10_000, 3
PEER_POINT_BUDGET = 20_000_000  # it never terminates early, so fewer evaluations give its rate


def generate_points(model, point_count):
    """Return x, y, and the model as a NumPy function of its parameters."""
    rng = np.random.default_rng(point_count)
    x = np.sort(rng.uniform(0.1, 10, point_count))
    names = ", ".join(detutor.curve((x, x), model, "0, 1").parameter_names)
    predict = eval(f"lambda {names}: {model.replace('^', '**')}", NAMESPACE | {"x": x})
    y = predict(*MODELS[model])
    return x, y + rng.normal(0, 0.02 * np.ptp(y), point_count), predict


@np.errstate(all="ignore")
def time_minionpy(problem, predict, seed, is_broadcast):
    y, evaluation_count = problem.data[:, 1].copy(), 0

    def evaluate_population(points):
        nonlocal evaluation_count
        evaluation_count += len(points)
        if is_broadcast:
            residuals = predict(*np.array(points).T[..., None]) - y
            sums = np.einsum("ij,ij->i", residuals, residuals)
        else:
            sums = [(residuals := predict(*point) - y) @ residuals for point in points]
        return np.nan_to_num(sums, nan=1e300).tolist()

    bounds = list(zip(problem.lower, problem.upper, strict=True))
    budget = min(BUDGET, PEER_POINT_BUDGET // len(y))
    settings = {"algo": "LSHADE", "maxevals": budget, "options": {"x_tol": -1.0}}
    start = time.perf_counter()
    minionpy.Minimizer(evaluate_population, bounds, seed=seed + 1, **settings).optimize()
    return (time.perf_counter() - start) / evaluation_count


def time_detutor(problem, method, seed):
    start = time.perf_counter()
    run = run_search(detutor.setup(problem, method, budget=BUDGET), seed)
    return (time.perf_counter() - start) / run.evaluations


def measure_model(model, point_count):
    """Print a row, and return the peer's time over that of each method."""
    x, y, predict = generate_points(model, point_count)
    start = time.perf_counter()
    problem = detutor.curve((x, y), model)
    detutor.run(detutor.setup(problem))
    call_seconds = time.perf_counter() - start
    samples = [
        [time_detutor(problem, method, seed) for method in METHODS]
        + [time_minionpy(problem, predict, seed, is_broadcast) for is_broadcast in (False, True)]
        for seed in range(SEED_COUNT if point_count < 10_000 else 1)
    ]
    *times, sequential, broadcast = map(median, zip(*samples, strict=True))
    peer = min(sequential, broadcast)
    cells = " | ".join(f"{1e6 * seconds:.1f} ({peer / seconds:.1f}×)" for seconds in times)
    print(f"| `{model}` | {1e6 * peer:.1f} | {cells} | {call_seconds:.2f} |", flush=True)
    return [peer / seconds for seconds in times]


if __name__ == "__main__":
    for method in METHODS:  # loads the compiled code
        detutor.run(detutor.setup("misra1a", method, budget=2000))
    for point_count in map(int, sys.argv[1:] or (500, 50_000)):
        print(
            f"\n| {point_count:,} points | minionpy, µs | {' | '.join(METHODS)} | whole call, s |"
        )
        print("|---" * (len(METHODS) + 3) + "|")
        ratios = zip(*(measure_model(model, point_count) for model in MODELS), strict=True)
        print("| geometric mean | |", *(f"{geometric_mean(each):.1f}× |" for each in ratios), "|")
