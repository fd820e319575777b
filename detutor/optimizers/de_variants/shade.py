"""Registers three adaptive DEs, each of which extends the previous. `adaptive.py` implements them.

JADE (Zhang and Sanderson 2009) has one memory cell for F and CR, a moving average of the successes.
SHADE (Tanabe and Fukunaga 2013) has H cells, each set from the successes of one generation.
L-SHADE (Tanabe and Fukunaga 2014) also reduces its population linearly, to four individuals.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from detutor.core.parameters import Number, Setting, Values
from detutor.optimizers.constraint_handling import PENALTY
from detutor.optimizers.de_components.boundary_repair import BOUNDARY, MIDPOINT, get_boundary_rule
from detutor.optimizers.de_components.schemes import BASIC
from detutor.optimizers.de_variants.adaptive import (
    AdaptationConfig,
    AdaptiveDE,
    compute_population_size,
    create_adaptation,
)
from detutor.optimizers.de_variants.classic import create_classic_fields
from detutor.optimizers.initialization import START_OPTIONS
from detutor.optimizers.presets import scale_population_size
from detutor.optimizers.protocol import METHODS, Method, declare_population_size
from detutor.optimizers.strategies import STRATEGIES, Strategy
from detutor.problems.problem import Problem
from detutor.rng.stream import RandomStream

LSHADE_CONFIG = AdaptationConfig(elite_fraction=0.11, archive_ratio=2.6, uses_lehmer_cr=True)
LSHADE_FINAL_SIZE, LSHADE_SIZE_PER_DIMENSION = 4, 18
BASE_STRATEGY = STRATEGIES["current-to-best1"]  # current-to-pbest/1 has the same formula

POPULATION_SIZE = declare_population_size(LSHADE_FINAL_SIZE, default=100)
ELITE_FRACTION = Number("elite", "p", 0.01, 1, 0.05, "The best fraction of the population, for g")
LEARNING_RATE = Number("learning", "c", 0, 1, 0.1, "How fast F and CR follow the winners")
SHADE_MEMORY_SIZE = Number(
    "memory", "H", 1, 200, 100, "Generations remembered", is_integer=True, limit=100_000
)
LSHADE_MEMORY_SIZE = Number(
    "slots", "H", 1, 50, 6, "Generations remembered", is_integer=True, limit=100_000
)
OPTIONS = (BOUNDARY, PENALTY, *START_OPTIONS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveDEMethod(Method):
    """The declarations that the three methods share."""

    options: tuple[Setting, ...] = OPTIONS
    strategy: Strategy = BASE_STRATEGY
    notation: str = "DE/current-to-pbest/1"
    default_boundary_rule: int = MIDPOINT


def create_adaptive_de(
    problem: Problem, values: Values, rng: RandomStream, config: AdaptationConfig, memory_size: int
) -> AdaptiveDE:
    """Return an adaptive DE whose population size is constant."""
    classic_values = {**values, "f": 0.5, "cr": 0.5, "updating": "generational", "selection": True}
    fields = create_classic_fields(BASE_STRATEGY, BASIC, problem, classic_values, rng)
    size, dimensions = fields.population.shape
    fields = fields._replace(
        parents=np.full((size + int(config.archive_ratio * size + 0.5), dimensions), np.nan),
        config=fields.config._replace(boundary_rule=get_boundary_rule(values, default=MIDPOINT)),
        extension=create_adaptation(config, size, memory_size),
    )
    return AdaptiveDE(*fields)


def create_jade(problem: Problem, values: Values, rng: RandomStream) -> AdaptiveDE:
    config = AdaptationConfig(
        values["elite"], weights_by_improvement=False, learning_rate=values["learning"]
    )
    return create_adaptive_de(problem, values, rng, config, memory_size=1)


def create_shade(problem: Problem, values: Values, rng: RandomStream) -> AdaptiveDE:
    return create_adaptive_de(problem, values, rng, AdaptationConfig(), values["memory"])


def create_lshade(problem: Problem, values: Values, rng: RandomStream) -> AdaptiveDE:
    de = create_adaptive_de(problem, values, rng, LSHADE_CONFIG, values["slots"])
    de.schedule_reduction(LSHADE_FINAL_SIZE, values["budget"])
    return de


def suggest_lshade_parameters(problem: Problem) -> Values:
    return {"np": scale_population_size(problem, LSHADE_SIZE_PER_DIMENSION)}


@lru_cache(maxsize=64)
def compute_lshade_generation_ends(initial_size: int, budget: int) -> list[int]:
    """Return the evaluation count at the end of each generation, from the initial population."""
    ends = [initial_size]
    while ends[-1] < budget:
        size = compute_population_size(initial_size, LSHADE_FINAL_SIZE, budget, ends[-1])
        ends.append(min(ends[-1] + size, budget))
    return ends


METHODS.add(
    AdaptiveDEMethod(
        "jade",
        "JADE",
        (POPULATION_SIZE, ELITE_FRACTION, LEARNING_RATE),
        create_jade,
        aliases=("currenttopbest1", "currenttopbest1bin"),
    )
)
METHODS.add(
    AdaptiveDEMethod(
        "shade",
        "SHADE",
        (POPULATION_SIZE, SHADE_MEMORY_SIZE),
        create_shade,
        accepts_ties=True,
        memory_size_parameter=SHADE_MEMORY_SIZE.name,
    )
)
METHODS.add(
    AdaptiveDEMethod(
        "lshade",
        "L-SHADE",
        (POPULATION_SIZE, LSHADE_MEMORY_SIZE),
        create_lshade,
        suggest_parameters=suggest_lshade_parameters,
        depends_on_budget=True,
        compute_generation_ends=compute_lshade_generation_ends,
        accepts_ties=True,
        memory_size_parameter=LSHADE_MEMORY_SIZE.name,
    )
)
