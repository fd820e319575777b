"""The text panels of a trial: pseudo-code, explanation and equations with its values."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from detutor.core.formatting import format_count, format_distinct, format_point_tuple
from detutor.optimizers.de_components.schemes import JITTER
from detutor.optimizers.names import format_standard_name
from detutor.problems.problem import Array
from detutor.scenes import colours
from detutor.scenes.primitives import Row, Span, Text
from detutor.scenes.trials.magnification import Magnification, select_magnification
from detutor.scenes.trials.trace import (
    CROSSOVER,
    DIFFERENCE,
    MUTANT,
    PARENTS,
    REPAIR,
    SELECTION,
    TARGET,
    TrialTrace,
)

REPAIR_DESCRIPTIONS = {
    "clamp": "is moved back onto them",
    "reflect": "is mirrored back inside",
    "midpoint": "goes halfway from the target to the bound",
    "resample": "each coordinate outside is drawn anew",
}


def create_pseudocode_panel(trial: TrialTrace, phase: int) -> Text:
    operator_names = {
        operator: function.name for operator, function in trial.custom_operators.items()
    }
    parents = ", ".join(role for role in trial.roles if role not in "xg")
    sampling = f"pick parents {parents} at random"
    if "mutate" in operator_names:
        sampling = f"{operator_names['mutate']} looks up {parents or 'the population'}"
    if trial.setup.method.niching == "nrand":
        sampling = "a = nearest to x; pick b, c at random"
    if trial.species:
        sampling = "pick a, b, c from the species of x"
        if not trial.species.has_enough_parents:
            sampling = "small species: a = its seed; any b, c"
    if trial.scheme is None:
        sampling = "pick g from the best, and a, b at random"
    elif "g" in trial.roles:
        sampling += "; g is the best" if trial.is_g_best else "; g was the best"
    mutation = [
        f"difference = {_format_difference(trial)}",
        f"mutant = {trial.base} + F · difference",
    ]
    if not trial.base:
        name = trial.strategy.name if trial.strategy else operator_names["mutate"]
        mutation = ["it combines them in its own way", f"mutant = what {name} returns"]
    crossover = (
        f"{operator_names['cross']}(x, mutant)"
        if "cross" in operator_names
        else "x, with coordinates of the mutant"
    )
    repair = f"trial = {operator_names['repair']}(trial)" if "repair" in operator_names else ""
    is_projected = trial.setup.problem.has_equalities and not trial.setup.penalty
    condition = (
        f"{operator_names['select']} keeps the trial"
        if "select" in operator_names
        else _format_selection_rule(trial)
    )
    selection = (f"if {condition}: " if trial.setup.has_selection else "") + (
        f"replace {trial.competitor_role} by the trial"
    )
    if trial.chooses_competitor:
        rule = f"{operator_names['replace']}(trial)" if "replace" in operator_names else "nearest"
        selection = f"y = {rule}; {selection}"
    steps = [
        sampling,
        *mutation,
        f"trial = {crossover}",
        repair or f"move the trial {'to the constraints' if is_projected else 'inside the bounds'}",
        selection,
    ]
    lines = ["for each target x in the population:", *(f"  {step}" for step in steps)]
    if "update" in operator_names:
        lines.append(f"{operator_names['update']}(state, trials, succeeded)")
    rows = [
        Row([text], style="highlighted" if index == phase else "")
        for index, text in enumerate(lines)
    ]
    name = format_standard_name(trial.setup.method, trial.setup.values)
    return Text(f"One generation of {name}" if name else "One generation", rows, kind="code")


def _format_selection_rule(trial: TrialTrace) -> str:
    sign, role = "≤" if trial.setup.method.accepts_ties else "<", trial.competitor_role
    if not trial.setup.problem.is_constrained:
        return f"f(trial) {sign} f({role})"
    if trial.setup.penalty:
        return f"cost(trial) {sign} cost({role})"
    author = "Lampinen" if trial.setup.method.compares_each_constraint else "Deb"
    return f"it wins by {author}'s rules"


def create_equations_panel(trial: TrialTrace, phase: int) -> Text:
    problem, extent = trial.setup.problem, float(np.ptp(trial.involved_points, axis=0).max())
    magnification = select_magnification(
        extent, np.max(problem.upper - problem.lower), trial.get_vector("x"), "target x"
    )
    rows = [
        Row(
            [Span(name, colour, bold=True), text],
            style="highlighted" if first_phase == phase else "",
        )
        for first_phase, name, colour, text in _generate_equations(trial, extent, magnification)
        if first_phase <= phase
    ]
    return Text(
        f"This trial, {magnification.description}" if magnification else "This trial",
        rows,
        kind="equations",
    )


def create_explanation_panel(trial: TrialTrace, phase: int) -> Text:
    explanation = (
        _explain_target,
        _explain_parents,
        _explain_difference,
        _explain_mutation,
        _explain_crossover,
        _explain_repair,
        _explain_selection,
    )[phase](trial)
    name = Span(f"{trial.get_phase_name(phase).capitalize()}. ", bold=True)
    return Text("", [Row([[name, explanation]])], kind="verdict")


def _explain_target(trial: TrialTrace) -> str:
    if trial.chooses_competitor:
        return "Each individual in turn is the target. Its trial may compete with another one."
    return "Each individual in turn is the target vector, and competes with one trial vector."


def _explain_parents(trial: TrialTrace) -> str:
    if "mutate" in trial.custom_operators:
        description = "used these parents" if trial.roles else "used no small set of parents"
        return f"Your {trial.custom_operators['mutate'].name} {description}."
    if trial.scheme is None:
        b_description = "is from the archive" if trial.is_archived("b") else "is in the population"
        return f"g is one of the best few, and a and b are random. This b {b_description}."
    if trial.setup.method.niching == "nrand":
        return "The base vector a is the target's nearest neighbour. b and c are chosen at random."
    if species := trial.species:
        size = f"The target's species has {format_count(len(species.members), 'member')}"
        if species.has_enough_parents:
            return f"{size}, around individual {species.seed_index + 1}. It supplies all parents."
        return f"{size}, which is too few. So a is its seed, and b and c are from any species."
    if "g" not in trial.roles:
        return "The parents are chosen at random. Their fitness does not matter."
    if trial.is_g_best:
        return "The best individual is g. The other parents are random, whatever their fitness."
    if trial.setup.values["updating"] == "generational":
        return "g was the best as this generation began. The others are random."
    return "g was the best until a worse trial replaced it. Each generation finds g again."


def _explain_difference(trial: TrialTrace) -> str:
    if not trial.base:
        return "This mutant is not a base plus F times a difference, so there is no arrow to draw."
    if not trial.difference.any():
        return "There is none: these parents are at the same point."
    return "The difference vector is long while the two parents are far apart."


def _explain_mutation(trial: TrialTrace) -> str:
    if not trial.base:
        return "This is the mutant vector that your function returned."
    origin = trial.scheme.f_description if trial.scheme else "F was drawn around a successful value"
    return f"F times the difference is added to the base vector. {origin}."


def _explain_crossover(trial: TrialTrace) -> str:
    mutant_count, dimensions = int(trial.mask.sum()), len(trial.mask)
    if "cross" in trial.custom_operators:
        name = trial.custom_operators["cross"].name
        return f"Your {name} took {mutant_count} of {dimensions} coordinates from the mutant."
    if trial.setup.values.get("crossover") != "exp":
        rule = "One coordinate must come from the mutant, and any other does"
    else:
        rule = "A block of coordinates comes from the mutant, and continues"
    return f"{rule} with probability CR = {trial.cr:.3g}. Here {mutant_count} of {dimensions} did."


def _explain_repair(trial: TrialTrace) -> str:
    if not trial.setup.problem.integer_indices:
        return _explain_bound_repair(trial)
    return (
        f"{_explain_bound_repair(trial)} It is rounded for the evaluation, but keeps its fractions."
    )


def _explain_bound_repair(trial: TrialTrace) -> str:
    if "repair" in trial.custom_operators:
        action = "moved the trial" if trial.is_repaired else "left the trial where it was"
        return f"Your {trial.custom_operators['repair'].name} {action}."
    problem = trial.setup.problem
    if (
        trial.is_repaired
        and ((problem.lower <= trial.unrepaired) & (trial.unrepaired <= problem.upper)).all()
    ):
        return "The trial missed an equality, so Newton's method moves it onto it."
    if trial.is_repaired:
        is_projected = problem.has_equalities and not trial.setup.penalty
        suffix = " Newton's method then moves it towards the equalities." if is_projected else ""
        return (
            f"The trial was out of bounds, and {REPAIR_DESCRIPTIONS[trial.repair_method]}.{suffix}"
        )
    return "The trial is within the bounds, so nothing changes."


def _explain_selection(trial: TrialTrace) -> str:
    return f"{_explain_competitor(trial)}{_explain_comparison(trial)}"


def _explain_competitor(trial: TrialTrace) -> str:
    if not trial.chooses_competitor:
        return ""
    individual = f"individual {trial.competitor_index + 1}"
    individual += ", which is the target" if trial.competitor_index == trial.target_index else ""
    if "replace" in trial.custom_operators:
        return f"Your {trial.custom_operators['replace'].name} chose the competitor: {individual}. "
    return f"The competitor is the one nearest to the trial: {individual}. "


def _explain_comparison(trial: TrialTrace) -> str:
    competitor = trial.competitor_name
    if not trial.setup.has_selection:
        return f"Selection is off, so the trial replaces the {competitor}, even if it is worse."
    if "select" in trial.custom_operators:
        survivor = "trial" if trial.is_accepted else competitor
        return f"Your {trial.custom_operators['select'].name} kept the {survivor}."
    outcome = f"replaces the {competitor}" if trial.is_accepted else "is discarded"
    is_trial_infeasible, is_target_infeasible = trial.evaluation.violation > 0
    if trial.setup.penalty and (is_trial_infeasible or is_target_infeasible):
        cost = _format_comparative(trial, "less")
        penalty_text = f"Each unit of violation adds {trial.setup.penalty:g} to the cost."
        return f"{penalty_text} The trial costs {cost}, so it {outcome}."
    if is_trial_infeasible and is_target_infeasible:
        comparative = _format_comparative(trial, "less")
        if trial.setup.method.compares_each_constraint:
            comparative = f"{'no' if trial.is_accepted else 'a'} constraint by more"
        return (
            "Both are infeasible, so fitness is ignored. "
            f"The trial breaks {comparative}, and {outcome}."
        )
    if is_trial_infeasible or is_target_infeasible:
        feasible = competitor if is_trial_infeasible else "trial"
        return (
            f"Only the {feasible} is feasible, so it wins whatever its fitness. "
            f"The trial {outcome}."
        )
    if trial.setup.problem.noise:
        trial_fitness, target_fitness = trial.evaluation.fitness
        is_misled = (
            trial_fitness > target_fitness if trial.is_accepted else trial_fitness < target_fitness
        )
        truth_text = "In truth it is the opposite." if is_misled else "The truth agrees."
        observed = _format_comparative(trial, "lower")
        return f"With noise, the trial seems {observed}, and {outcome}. {truth_text}"
    if trial.is_accepted and trial.fitness == trial.competitor_fitness:
        return "The two tie. The trial is accepted, so the population can cross flat regions."
    subject = (
        "The trial"
        if trial.chooses_competitor
        else "The trial competes only with its own target. It"
    )
    return f"{subject} is {_format_comparative(trial, 'lower')}, so it {outcome}."


def _format_comparative(trial: TrialTrace, comparative: str) -> str:
    return comparative if trial.fitness < trial.competitor_fitness else f"no {comparative}"


def _format_difference(trial: TrialTrace) -> str:
    terms = [f"{plus} − {minus}" for plus, minus in trial.differences]
    return terms[0] if len(terms) == 1 else " + ".join(f"({term})" for term in terms)


def _generate_equations(
    trial: TrialTrace, extent: float, magnification: Magnification | None
) -> Iterator[tuple[int, str, str, str]]:
    """Yield (first phase, name, colour, text) for each equation."""
    unit = magnification.unit if magnification else 1
    decimals = max(2 - math.floor(math.log10(extent / unit / 2)), 0) if extent else 2
    decimals = min(decimals, 2) if extent / unit > 1 else decimals

    def format_vector(values: Array, decimals: int = decimals) -> str:
        rounds_to_zero = values.any() and not values.round(decimals).any()
        texts = (
            f"{component:.2g}"
            if rounds_to_zero
            else f"{round(component, decimals) + 0:.{decimals}f}"
            for component in values
        )
        return format_point_tuple(texts, max_count=2)

    def format_point(x: Array) -> str:
        return format_vector((magnification(x) if magnification else x).round(decimals))

    yield (
        TARGET,
        "x",
        colours.TARGET,
        f"= {format_point(trial.get_vector('x'))}, individual {trial.target_index + 1}",
    )
    for role in trial.roles:
        if role != "x":
            colour = colours.BASE if role == trial.base else colours.PARENT
            yield (
                PARENTS,
                role,
                colour,
                f"= {format_point(trial.get_vector(role))}, {trial.describe_individual(role)}",
            )
    mutant_text = f"= {format_point(trial.mutant)}"
    if trial.base:
        difference = format_vector(trial.difference / unit)
        yield (
            DIFFERENCE,
            "difference",
            colours.DIFFERENCE,
            f"= {_format_difference(trial)} = {difference}",
        )
        f = (
            format_vector(trial.f, 2)
            if trial.scheme is JITTER
            else f"{trial.f[0]:.3g}".replace("-", "−")
        )
        yield MUTANT, "F", colours.MUTANT, f"= {f}"
        mutant_text = f"= {trial.base} + {f} · {difference} {mutant_text}"
    yield MUTANT, "mutant", colours.MUTANT, mutant_text
    equals_target = trial.unrepaired == trial.get_vector("x")
    sources = (
        "mutant" if is_from_mutant else "x" if is_from_target else "neither"
        for is_from_mutant, is_from_target in zip(trial.mask, equals_target, strict=True)
    )
    yield (
        CROSSOVER,
        "trial",
        colours.TRIAL,
        f"= {format_point(trial.unrepaired)}, from {format_point_tuple(sources, 2)}",
    )
    if trial.is_repaired:
        yield REPAIR, "repaired", colours.TRIAL, f"= {format_point(trial.x)}"
    if trial.setup.problem.integer_indices:
        evaluated = format_point_tuple(
            (f"{value + 0:.4g}" for value in trial.evaluation.points[0]), max_count=2
        )
        yield REPAIR, "rounded", colours.TRIAL, f"= {evaluated}"
    if trial.chooses_competitor:
        text = f"= {format_point(trial.competitor)}, individual {trial.competitor_index + 1}"
        yield SELECTION, "y", colours.COMPETITOR, text
    for name, (trial_value, target_value) in _get_compared_values(trial).items():
        sign, texts = (
            "<" if trial_value < target_value else "≥",
            format_distinct(trial_value, target_value, digits=5),
        )
        yield (
            SELECTION,
            f"{name}(trial)",
            colours.TRIAL,
            f"= {texts[0]} {sign} {name}({trial.competitor_role}) = {texts[1]}",
        )


def _get_compared_values(trial: TrialTrace) -> dict[str, Iterable[float]]:
    """Return (trial value, target value) by quantity. The first quantity decides selection."""
    observed, evaluation = (trial.fitness, trial.competitor_fitness), trial.evaluation
    if evaluation.violation.any() and trial.setup.penalty:
        return {"cost": observed, "violation": evaluation.violation}
    if evaluation.violation.any():
        # With Lampinen's rules, the objective function is not called at an infeasible point.
        fitness = {} if trial.setup.method.compares_each_constraint else {"f": evaluation.fitness}
        return {"violation": evaluation.violation, **fitness}
    return (
        {"f": observed, "true f": evaluation.fitness}
        if trial.setup.problem.noise
        else {"f": observed}
    )
