"""Builds the engine's `Setup` for a run of `differential_evolution`, and for its replay."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from detutor.core.parameters import Values
from detutor.experiments.setups import Setup
from detutor.optimize.scipy_interface.settings import RunSettings
from detutor.optimizers.de_components.boundary_repair import RESAMPLE
from detutor.optimizers.de_components.callbacks import INDEX, CallbackHandler, create_callbacks
from detutor.optimizers.de_components.schemes import BASIC, DITHER, ParameterControl
from detutor.optimizers.de_components.state import CURRENT_BEST, DEConfig, create_de_fields
from detutor.optimizers.de_variants.scipy_rules import SCIPY_STRATEGIES, ScipyDE, ScipyRules
from detutor.optimizers.protocol import Method
from detutor.optimizers.strategies import FIRST_PARENT, Strategy
from detutor.optimizers.user_function import UserFunction
from detutor.problems.callback_objective import CallbackObjective
from detutor.problems.problem import Array, Problem
from detutor.rng.stream import RandomStream

GENERATION_DITHER = replace(DITHER, f_description="F was drawn once for this generation")

TrialSource = Callable[[int, Array], Array]  # (target index, population) -> trial vector


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScipyProblem(Problem):
    """The base of the problem that calls the user's functions, and of the one that replays them."""

    trial_violations: Array  # of each constraint component, at the latest point

    @property
    def is_constrained(self) -> bool:
        return len(self.trial_violations) > 0

    def build_objective(self) -> CallbackObjective:
        return self.build_batch_objective(tuple)

    def create_trial_source(self) -> TrialSource:
        """Return the callable strategy, for one run."""
        raise NotImplementedError


def build_setup(settings: RunSettings, problem: ScipyProblem) -> Setup:
    """The method is not registered, since it holds the initial population of this one run."""
    (min_f, max_f), name = settings.f_range, settings.strategy_name
    parameters: dict[str, object] = {"np": len(settings.population)}
    operators = {}
    if settings.is_custom_strategy:
        strategy = SCIPY_STRATEGIES["rand2"]  # it has every role; the callable replaces its formula
        operators["mutate"] = UserFunction(lambda: None, (), ())
        operators["mutate"].name = name
    else:
        strategy = SCIPY_STRATEGIES[name[:-3]]
        parameters["cr"] = settings.cr
        dither = {"f_mid": (min_f + max_f) / 2, "f_range": (max_f - min_f) / 2}
        parameters |= dither if min_f < max_f else {"f": min_f}
        parameters |= {"crossover": "exp"} if name.endswith("exp") else {}
    parameters["updating"] = "generational" if settings.is_deferred else "immediate"
    method = Method(
        name,
        name,
        (),
        partial(_create_optimizer, settings, strategy),
        strategy=strategy,
        scheme=GENERATION_DITHER if min_f < max_f else BASIC,
        notation="" if operators else f"DE/{strategy.title}",
        default_boundary_rule=RESAMPLE,
        accepts_ties=True,
        compares_each_constraint=True,
        user_functions=operators,
    )
    return Setup(problem, method, parameters, problem.budget)


def _create_optimizer(
    settings: RunSettings, strategy: Strategy, problem: Problem, values: Values, rng: RandomStream
) -> ScipyDE:
    assert isinstance(problem, ScipyProblem)
    config = DEConfig(
        strategy_index=strategy.index,
        parent_count=strategy.parent_count,
        allows_target_as_parent=False,
        f_control=ParameterControl(0.0),  # `begin_generation` sets every individual's F
        cr_control=ParameterControl(values.get("cr", 1.0)),
        is_exponential="crossover" in values,
        boundary_rule=RESAMPLE,
        is_generational=settings.is_deferred,
        has_selection=True,
    )
    width = problem.upper - problem.lower
    rules = ScipyRules(
        *settings.f_range,
        relative_tolerance=settings.tol,
        absolute_tolerance=settings.atol,
        center=(problem.lower + problem.upper) / 2,
        width=np.where(width > 0, width, 1.0),
        violations=np.zeros((len(settings.population), len(problem.trial_violations))),
        trial_violations=problem.trial_violations,
        trials=np.empty((len(settings.population) * problem.is_vectorized, problem.dimensions)),
        statistics=np.zeros(3),
        pause_at=np.zeros(1, np.int64),
    )
    de = ScipyDE(*create_de_fields(settings.population.copy(), config, rng))
    de = de._replace(extension=rules)
    if settings.is_custom_strategy:
        return de._replace(callbacks=create_callbacks(_StrategyHandler(de, problem)))
    return de


class _StrategyHandler(CallbackHandler):
    """Passes a callable strategy the rounded population, with the best individual in row 0."""

    def __init__(self, de: ScipyDE, problem: ScipyProblem) -> None:
        super().__init__()
        get_trial, exchange, cursor = problem.create_trial_source(), self.exchange, de.cursor
        indices, mutant, is_immediate = (
            de.workspace.indices,
            de.workspace.mutant,
            not de.config.is_generational,
        )
        indices[FIRST_PARENT:], de.workspace.f[:] = -1, np.nan  # both are unknown
        has_integers, population = bool(problem.integer_indices), de.parents

        def build_trial() -> float:
            nonlocal population
            indices[0] = target = int(exchange.item(INDEX))
            if is_immediate or target == 0:
                population = (
                    problem.round_integers(de.parents) if has_integers else de.parents.copy()
                )
            if best := cursor.item(CURRENT_BEST):  # both rows have had their turn
                population[0], population[best] = population[best], population[0].copy()
            mutant[:] = get_trial(target, population)
            return 0.0

        self.functions = {"mutate": build_trial}
