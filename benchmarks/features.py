"""Each kind of job, at its usual size and at ten times that.

python benchmarks/features.py [SITE]     with a built site, in its Python too
"""

import itertools
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import detutor

PRINT_TIMINGS = "import json; print(json.dumps(measure_jobs()))"


def prepare_run(problem, method="rand1", budget=20_000):
    return partial(detutor.run, detutor.setup(problem, method, budget=budget))


def prepare_ackley(size, method="rand1", budget=20_000, **options):
    return prepare_run(
        detutor.problem("ackley", dimensions=10 * size, shift=1, **options), method, budget
    )


def prepare_fit(size):
    x = np.linspace(0, 9, 200 * size)
    y = 4 * np.exp(-0.3 * x) + np.sin(1.7 * x) + np.random.default_rng(0).normal(0, 0.1, len(x))
    return prepare_run(detutor.curve((x, y), "a*exp(-b*x) + c*sin(d*x)"), "lshade-restarts")


def prepare_custom_mutation(size):
    def mutate(population, f, rng, best):
        a, b, c = population[rng.integers(len(population), size=3)]
        return (a + population[best]) / 2 + f * (b - c)

    return prepare_ackley(size, detutor.variant("leaning", mutate=mutate))


def evaluate_rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2, axis=0)


def prepare_minimize(size, function_name="minimize", **options):
    bounds = [(-5, 5)] * 10 * size
    function = getattr(detutor, function_name)
    return partial(function, evaluate_rosenbrock, bounds, budget=20_000, progress=False, **options)


def prepare_scipy_call(size):
    arguments = evaluate_rosenbrock, [(-5, 5)] * 10 * size
    generation_count = 20_000 // (150 * size)
    return partial(detutor.differential_evolution, *arguments, maxiter=generation_count, rng=0)


def prepare_multiobjective_call(size):
    def evaluate_distances(x):
        return x @ x, (x - 1) @ (x - 1)

    arguments = evaluate_distances, [(-2, 3)] * 10 * size
    return partial(detutor.minimize_multiobjective, *arguments, budget=20_000, progress=False)


def prepare_front(size, name, method):
    return prepare_run(detutor.problem(name, dimensions=10 * size), method)


def prepare_network(size, **options):
    problem = detutor.problem("cancer", hidden=(5 * size, 3 * size), **options)
    return prepare_run(problem, "joker", budget=2000)


def prepare_cart_pole(size):
    return prepare_run(detutor.problem("cartpole", episodes=10 * size), budget=500)


def prepare_hypervolume(size):
    points = np.abs(np.random.default_rng(0).normal(size=(100 * size, 4)))
    return partial(detutor.hypervolume, points / np.linalg.norm(points, axis=1)[:, None], [2] * 4)


def prepare_report(size):
    result = detutor.suite(["rand1", "jade", "pso"], runs=5 * size, budget=200, jobs=1)
    return lambda: detutor.report(result).to_latex()


def prepare_suite(size):
    seeds = itertools.count()  # a suite caches its runs
    methods, options = ["rand1", "lshade"], {"runs": 5 * size, "budget": 5000, "jobs": 1}
    return lambda: detutor.suite(methods, seed=next(seeds), **options)


JOBS = {
    "rand/1 on Ackley": prepare_ackley,
    "the same with constraints, integers and noise": partial(
        prepare_ackley, constraints="x1 + x2 >= 2; x3*x4 <= 1", integers="x1, x5", noise=0.1
    ),
    "JADE": partial(prepare_ackley, method="jade"),
    "L-SHADE": partial(prepare_ackley, method="lshade"),
    "Adaptive DE with restarts": partial(prepare_ackley, method="lshade-restarts"),
    "crowding DE": partial(prepare_ackley, method="crowding-de"),
    "speciation DE": partial(prepare_ackley, method="speciation-de"),
    "CMA-ES": partial(prepare_ackley, method="cmaes"),
    "Nelder-Mead": partial(prepare_ackley, method="nelder-mead"),
    "a mutation written in Python": prepare_custom_mutation,
    "`minimize` on Rosenbrock's function in NumPy": prepare_minimize,
    "the same, vectorized": partial(prepare_minimize, vectorized=True),
    "`differential_evolution` on it": prepare_scipy_call,
    "`find_optima` on it": partial(prepare_minimize, function_name="find_optima"),
    "`minimize_multiobjective` on two distances": prepare_multiobjective_call,
    "GDE3 on ZDT3": partial(prepare_front, name="zdt3", method="gde3"),
    "MOEA/D on DTLZ2": partial(prepare_front, name="dtlz2", method="moead"),
    "NSGA-II on ZDT6": partial(prepare_front, name="zdt6", method="nsga2"),
    "the hypervolume of 100 points in 4 objectives; of 1,000": prepare_hypervolume,
    "2,000 evaluations of layers of 5 and 3 ReLU nodes; of 50 and 30": partial(
        prepare_network, activation="relu"
    ),
    "the same with a typed activation and a cost matrix": partial(
        prepare_network, activation="x/(1+abs(x))", loss=[[0, 1], [9, 0]]
    ),
    "500 evaluations of the cart-pole, with 10 episodes; with 100": prepare_cart_pole,
    "a curve through 200 points; through 2,000": prepare_fit,
    "the spring; for 200,000 evaluations": lambda size: prepare_run("spring", budget=20_000 * size),
    "a suite of two methods, with 5 seeds; with 50": prepare_suite,
    "the report on three methods, with 5 seeds; with 50": prepare_report,
}


def measure_milliseconds(function):
    """The faster of two calls, which excludes compilation."""
    times = []
    for _ in range(2):
        start_time = time.perf_counter()
        function()
        times.append(1000 * (time.perf_counter() - start_time))
    return min(times)


def measure_jobs():
    return {
        label: [measure_milliseconds(job(size)) for size in (1, 10)] for label, job in JOBS.items()
    }


if __name__ == "__main__":
    columns = [measure_jobs()]
    if sys.argv[1:]:
        sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
        from static_host import run_in_pyodide

        source = f"__name__ = 'features'\n{Path(__file__).read_text()}"
        columns.append(run_in_pyodide(sys.argv[1], source + PRINT_TIMINGS))
    for label in JOBS:
        cells = ("{:,.0f}; {:,.0f}".format(*column[label]) for column in columns)
        print(f"| {label} | {' | '.join(cells)} |")
