"""A mutation written in Python, against SciPy with a callable strategy.

python benchmarks/operators.py

Both run DE/rand/1/bin with NP 50, F 0.5 and CR 0.9 for 100 generations, on the same Python
objective function and with the same code for the mutant. SciPy's callable returns the trial vector,
so it also does the crossover; the second ratio is against a callable that omits it. The forms are
a `@strategy` formula, a variant's `mutate`, its `mutate` and `cross`, and SciPy's own `strategy=`.
"""

import time
from statistics import median

import numpy as np
from scipy.optimize import differential_evolution

import detutor
from detutor.optimizers.strategies import strategy

POPULATION_SIZE, GENERATION_COUNT, F, CR, REPEAT_COUNT = 50, 100, 0.5, 0.9, 5
EVALUATION_COUNT = POPULATION_SIZE * (GENERATION_COUNT + 1)


def mutate_with_choice(population, rng):
    a, b, c = population[rng.choice(len(population), 3, replace=False)]
    return a + F * (b - c)


def mutate_with_permutation(population, rng):
    a, b, c = population[rng.permutation(len(population))[:3]]
    return a + F * (b - c)


def compute_sphere(x):
    return x @ x


def cross_binomially(target, mutant, rng):
    from_mutant = rng.random(len(target)) < CR
    from_mutant[rng.integers(len(target))] = True
    return np.where(from_mutant, mutant, target)


@strategy("rand/1 in Python")
def python_rand1(f, a, b, c):
    return a + f * (b - c)


def create_scipy_run(solve, mutate, dimensions, has_crossover):
    def create_trial(target, population, rng):
        mutant = mutate(population, rng)
        return cross_binomially(population[target], mutant, rng) if has_crossover else mutant

    bounds = [(-5, 5)] * dimensions
    population = np.random.default_rng(0).uniform(-5, 5, (POPULATION_SIZE, dimensions))
    options = {"maxiter": GENERATION_COUNT, "tol": 0, "atol": -1, "polish": False, "rng": 0}
    return lambda: solve(compute_sphere, bounds, strategy=create_trial, init=population, **options)


def create_detutor_run(method, dimensions):
    problem = detutor.function(compute_sphere, [(-5, 5)] * dimensions)
    setup = detutor.setup(problem, method, {"np": POPULATION_SIZE, "f": F, "cr": CR})
    return lambda: detutor.run(setup.for_generations(GENERATION_COUNT))


def create_runs(mutate, dimensions):
    both = detutor.variant("both", mutate=mutate, cross=cross_binomially)
    return {
        "SciPy": create_scipy_run(differential_evolution, mutate, dimensions, True),
        "no crossover": create_scipy_run(differential_evolution, mutate, dimensions, False),
        "@strategy": create_detutor_run("python-rand1", dimensions),
        "mutate": create_detutor_run(detutor.variant("mine", mutate=mutate), dimensions),
        "mutate, cross": create_detutor_run(both, dimensions),
        "strategy=": create_scipy_run(detutor.differential_evolution, mutate, dimensions, True),
    }


def measure_seconds(function):
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


if __name__ == "__main__":
    print("| mutation | dimensions | form | µs per evaluation | SciPy over ours | no crossover |")
    for mutate in (mutate_with_choice, mutate_with_permutation):
        for dimensions in (10, 100):
            runs = create_runs(mutate, dimensions)
            # The median excludes the first round, which loads the compiled code.
            times = [list(map(measure_seconds, runs.values())) for _ in range(REPEAT_COUNT)]
            for column, form in list(enumerate(runs))[2:]:
                each = 1e6 * median(row[column] for row in times) / EVALUATION_COUNT
                ratios = [f"{median(row[k] / row[column] for row in times):.1f}×" for k in (0, 1)]
                cells = [mutate.__name__, str(dimensions), form, f"{each:.1f}", *ratios]
                print(f"| {' | '.join(cells)} |")
