"""Hansen's CMA-ES, from the package `cmaes`, restarted whenever it converges."""

import math
from dataclasses import replace

import numpy as np

from detutor.core.parameters import Number, Values
from detutor.optimizers.baselines.unit_cube import (
    UnitCubeOptimizer,
    check_dimensions,
    compute_start_width,
    map_from_unit_cube,
    map_to_unit_cube,
)
from detutor.optimizers.constraint_handling import PENALTY
from detutor.optimizers.generator_adapter import PointGenerator
from detutor.optimizers.initialization import START_OPTIONS, create_initial_population
from detutor.optimizers.protocol import METHODS, Method, Optimizer, declare_population_size
from detutor.problems.problem import Array, Problem
from detutor.rng.stream import RandomStream

SIGMA = Number("sigma", "σ", 0.01, 1, 0.2, "The first step, as a share of the start's width")


def create_cma_es(problem: Problem, values: Values, rng: RandomStream) -> Optimizer:
    from detutor.optimizers.baselines.lazy_cma import LazyCMA  # slow to import

    check_dimensions(problem, "CMA-ES")
    population = create_initial_population(problem, values, rng)
    fitness = np.full(len(population), np.inf)
    sigma = values["sigma"] * compute_start_width(problem, values)

    def generate_points() -> PointGenerator:
        start = population[0]
        while True:
            mean = map_to_unit_cube(problem, start)
            seed = int(rng.counter[0]) % 2**31
            cma = LazyCMA(mean, sigma, seed=seed, population_size=len(population))
            while not (cma.generation and cma.should_stop()):
                samples = np.array([cma.ask() for _ in population])
                points = map_from_unit_cube(problem, _reflect_into_unit_cube(samples))
                fitness[:] = yield points
                population[:] = points
                cma.tell(list(zip(samples, fitness.clip(max=1e300), strict=True)))
            start = create_initial_population(replace(problem, start_points=()), values, rng)[0]

    return UnitCubeOptimizer(population, fitness, generate_points())


def suggest_cma_es_parameters(problem: Problem) -> Values:
    return {"np": 4 + int(3 * math.log(problem.dimensions))}  # Hansen's default


def _reflect_into_unit_cube(x: Array) -> Array:
    return np.where((x < 0) | (x > 1), abs((x + 1) % 2 - 1), x)


METHODS.add(
    Method(
        "cmaes",
        "CMA-ES",
        (declare_population_size(4, default=10), SIGMA),
        create_cma_es,
        (PENALTY, *START_OPTIONS),
        suggest_parameters=suggest_cma_es_parameters,
        precompile_problem=None,  # its only compiled code is Batch, as for Nelder-Mead
    )
)
