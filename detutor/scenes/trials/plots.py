"""Plots of one phase of a trial: on the contour map, or as a heat map of coordinates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detutor.core.formatting import format_significant
from detutor.optimizers.de_variants.niching import NICHE_RADIUS
from detutor.problems.problem import Array
from detutor.scenes import colours
from detutor.scenes.contours import Viewport, plot_contour_map
from detutor.scenes.population_2d import get_marker_radius
from detutor.scenes.population_heatmap import create_coordinate_axis
from detutor.scenes.primitives import (
    Axis,
    LabelsStyle,
    Mark,
    MarkerShape,
    Plot,
    PointsStyle,
    SegmentsStyle,
    create_boxes,
    create_image,
    create_labels,
    create_line,
    create_points,
    create_segments,
    stack_columns,
)
from detutor.scenes.trials.magnification import Magnification, magnify_plot, select_magnification
from detutor.scenes.trials.trace import (
    CROSSOVER,
    DIFFERENCE,
    MUTANT,
    PARENTS,
    REPAIR,
    SELECTION,
    TrialTrace,
    list_crossover_outcomes,
)

TRIAL_ZOOM_THRESHOLD = 0.2  # zoom in on a trial that spans less of the search space
PHASE_ZOOM_THRESHOLD = 0.07  # zoom in on a phase that spans less of the viewport
LABEL_MERGE_DISTANCE = 0.02  # fraction of the viewport within which points share a label
LABEL_STYLE: LabelsStyle = {"bold": True, "halo": True, "avoid_overlap": True, "scale": 1.2}


class LabelledPoint(NamedTuple):
    xy: Array
    name: str
    colour: str
    size: float
    shape: MarkerShape = "circle"
    alpha: float = 1


def plot_trial_2d(trial: TrialTrace, phase: int, title: str) -> Plot:
    """Plot the phases up to `phase` on the contour map. Earlier phases fade."""
    problem = trial.setup.problem
    bounds = Viewport.from_bounds(problem)
    viewport, magnification = _select_viewport(trial, phase, bounds)
    marks = create_trial_marks(trial, phase, viewport)
    zoom = bounds.size[0] / viewport.size[0]
    caption = (
        f"A close-up, about {format_significant(float(f'{zoom:.1g}'))} times enlarged."
        if zoom > 1.5
        else ""
    )
    plot = plot_contour_map(problem, viewport, marks, title=title, caption=caption)
    if magnification and magnification.exponent < -5:  # beyond the precision of the optima
        plot = replace(plot, marks=[mark for mark in plot.marks if mark.get("label") != "optimum"])
    return magnify_plot(plot, magnification) if magnification else plot


def create_trial_marks(trial: TrialTrace, phase: int, viewport: Viewport) -> list[Mark]:
    """Return the population, and the labelled vectors and arrows of the phases up to `phase`."""
    problem = trial.setup.problem
    points = [
        point for point in _list_labelled_points(trial, phase) if viewport.contains_point(point.xy)
    ]
    marks = _create_line_marks(trial, phase)
    marks.append(
        create_points(
            trial.population, colours.GREY, get_marker_radius(len(trial.population)) - 1, alpha=0.55
        )
    )
    if phase == PARENTS:
        marks += _create_species_marks(trial)
    marks += [
        create_points([tuple(point.xy)], point.colour, point.size, point.shape, alpha=point.alpha)
        for point in points
    ]
    if phase == SELECTION:
        loser = trial.competitor if trial.is_accepted else trial.x
        marks.append(create_points([tuple(loser)], colours.INK, 9, "cross", width=2.2))
    if phase >= REPAIR and problem.integer_indices:
        style: PointsStyle = {"hollow": True, "label": "where it is evaluated"}
        marks.append(
            create_points(problem.round_integers([trial.x]), colours.TRIAL, 6, "square", **style)
        )
    if phase == CROSSOVER:
        marks.append(
            create_points(
                [outcome.xy for outcome in list_crossover_outcomes(trial)],
                colours.INK,
                11,
                hollow=True,
            )
        )
    marks += _create_name_labels(points, viewport)
    if phase == CROSSOVER:
        marks.append(_create_probability_labels(trial, viewport))
    return marks


def _create_species_marks(trial: TrialTrace) -> list[Mark]:
    """Mark the members of the target's species, and the niche radius around its seed."""
    if trial.species is None:
        return []
    problem, angles = trial.setup.problem, np.linspace(0, 2 * np.pi, 73)
    radii = trial.setup.values[NICHE_RADIUS.name] * (problem.upper - problem.lower)
    outline = trial.species.seed + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    members = trial.population[trial.species.members]
    return [
        create_line(outline, colours.TARGET, 1.5, dash=(5, 4), label="niche radius"),
        create_points(members, colours.TARGET, 5, hollow=True, width=1.2, label="species"),
    ]


def _select_viewport(
    trial: TrialTrace, phase: int, bounds: Viewport
) -> tuple[Viewport, Magnification | None]:
    """Fit the viewport to the trial, or to `phase` if that would be too small to see."""
    all_points, origin, origin_name = trial.involved_points, trial.get_vector("x"), "target x"
    viewport = bounds.expand_to_points(all_points)
    if 0 < bounds.measure_relative_extent(all_points) < TRIAL_ZOOM_THRESHOLD:
        viewport = bounds.fit_to_points(all_points)
    extent = float(np.ptp(all_points, axis=0).max())
    focus_points = _get_focus_points(trial, phase)
    focus_xy = np.array(list(focus_points.values()))
    if 0 < viewport.measure_relative_extent(focus_xy) < PHASE_ZOOM_THRESHOLD:
        viewport = bounds.fit_to_points(focus_xy, margin=3)
        if (
            viewport.measure_relative_extent(all_points) > 100
        ):  # the target is too far to be the origin
            extent, (origin_name, origin) = (
                float(np.ptp(focus_xy, axis=0).max()),
                next(iter(focus_points.items())),
            )
    return viewport, select_magnification(extent, bounds.size.max(), origin, origin_name)


def _get_focus_points(trial: TrialTrace, phase: int) -> dict[str, Array]:
    """Return the points that `phase` must show, by name."""
    if phase < DIFFERENCE or (phase <= MUTANT and not trial.base):
        return {"target x": trial.get_vector("x")}
    if phase == DIFFERENCE:
        return {
            role: trial.get_vector(role) for endpoints in trial.differences for role in endpoints
        }
    if phase == MUTANT:
        return {f"base {trial.base}": trial.get_vector(trial.base), "": trial.mutant}
    if phase == SELECTION and trial.chooses_competitor:
        return {"competitor y": trial.competitor, "": trial.x}
    return {
        "target x": trial.get_vector("x"),
        "": trial.mutant if phase == CROSSOVER else trial.unrepaired,
    }


def _list_labelled_points(trial: TrialTrace, phase: int) -> list[LabelledPoint]:
    alpha = 0.45 if MUTANT < phase < SELECTION else 0.8 if phase == SELECTION else 1
    points = [LabelledPoint(trial.get_vector("x"), "target x", colours.TARGET, 8)]
    for role in trial.roles if phase >= PARENTS else ():
        if role == trial.base and role != "x":
            points.append(
                LabelledPoint(
                    trial.get_vector(role), f"base {role}", colours.BASE, 6, "square", alpha
                )
            )
        elif role != "x":
            name = f"archived {role}" if trial.is_archived(role) else role
            points.append(
                LabelledPoint(trial.get_vector(role), name, colours.PARENT, 6, alpha=alpha)
            )
    if phase >= MUTANT:
        points.append(LabelledPoint(trial.mutant, "mutant", colours.MUTANT, 7, "diamond"))
    if phase == SELECTION and trial.chooses_competitor:
        points.append(LabelledPoint(trial.competitor, "competitor y", colours.COMPETITOR, 8))
    if phase >= CROSSOVER:
        outcome = "winning trial" if trial.is_accepted else "losing trial"
        name = "trial" if phase < SELECTION else outcome
        vector = trial.x if phase >= REPAIR else trial.unrepaired
        points.append(LabelledPoint(vector, name, colours.TRIAL, 6, "triangle"))
    return points


def _create_line_marks(trial: TrialTrace, phase: int) -> list[Mark]:
    lines: list[Mark] = []
    if phase >= DIFFERENCE:
        endpoints = [
            (*trial.get_vector(minus), *trial.get_vector(plus)) for plus, minus in trial.differences
        ]
        style: SegmentsStyle = {"arrow": True}
        if phase > DIFFERENCE:
            style |= {"dash": (6, 4), "alpha": 0.6}
        lines.append(create_segments(endpoints, colours.DIFFERENCE, 2.5, **style))
    if phase >= MUTANT and not trial.base:
        endpoints = [(*trial.get_vector(role), *trial.mutant) for role in trial.roles]
        lines.append(create_segments(endpoints, colours.MUTANT, 1.5, dash=(3, 4), alpha=0.7))
    elif phase >= MUTANT:
        alpha = 1 if phase == MUTANT else 0.55
        lines.append(
            create_segments(
                _compute_scaled_arrows(trial), colours.MUTANT, 3.5, arrow=True, alpha=alpha
            )
        )
    if phase >= CROSSOVER:
        rectangle = [(*trial.get_vector("x"), *trial.mutant)]
        lines.append(create_boxes(rectangle, colours.INK, hollow=True, dash=(3, 4), alpha=0.7))
    if phase >= REPAIR and trial.is_repaired:
        lines.append(create_segments([(*trial.unrepaired, *trial.x)], colours.TRIAL, 2, arrow=True))
    if phase == SELECTION and trial.is_accepted:
        lines.append(
            create_segments([(*trial.competitor, *trial.x)], colours.TRIAL, 2.5, arrow=True)
        )
    return lines


def _group_nearby_points(points: Sequence[Array], viewport: Viewport) -> list[list[int]]:
    """Group the indices of points that would overlap in `viewport`."""
    groups: list[list[int]] = []
    for index, point in enumerate(points):
        nearby_groups = (
            candidate
            for candidate in groups
            if viewport.measure_relative_extent(np.array([points[candidate[0]], point]))
            < LABEL_MERGE_DISTANCE
        )
        if group := next(nearby_groups, None):
            group.append(index)
        else:
            groups.append([index])
    return groups


def _create_name_labels(points: Sequence[LabelledPoint], viewport: Viewport) -> list[Mark]:
    marks: list[Mark] = []
    for group in _group_nearby_points([point.xy for point in points], viewport):
        first, last = points[group[0]], points[group[-1]]
        are_equal = all(np.array_equal(points[index].xy, first.xy) for index in group)
        text = (" = " if are_equal else " ≈ ").join(points[index].name for index in group)
        style: LabelsStyle = {"offset": (0, -21), "alpha": max(last.alpha, 0.7), **LABEL_STYLE}
        marks.append(create_labels([tuple(last.xy)], [text], last.colour, **style))
    return marks


def _create_probability_labels(trial: TrialTrace, viewport: Viewport) -> Mark:
    outcomes = list_crossover_outcomes(trial)
    groups = _group_nearby_points([np.array(outcome.xy) for outcome in outcomes], viewport)
    style: LabelsStyle = {"offset": (0, 23), **LABEL_STYLE}
    texts = [
        f"{100 * sum(outcomes[index].probability for index in group):.3g}%" for group in groups
    ]
    return create_labels(
        [outcomes[candidate[0]].xy for candidate in groups],
        texts,
        colours.INK,
        **style,
    )


def _compute_scaled_arrows(trial: TrialTrace) -> list[tuple[float, ...]]:
    """Return a chain of arrows from the base to the mutant, one per scaled difference."""
    arrows, tail = [], trial.get_vector(trial.base)
    for plus, minus in trial.differences:
        head = tail + trial.f * (trial.get_vector(plus) - trial.get_vector(minus))
        arrows.append((*tail, *head))
        tail = head
    return arrows


def plot_trial_heatmap(trial: TrialTrace, phase: int, title: str) -> Plot:
    """Plot one row per vector, and a row for the crossover mask."""
    centre, half_range = trial.population.mean(axis=0), np.ptp(trial.population, axis=0).max() / 2
    rows: list[tuple[str, Array | None, int]] = [
        (f"{role}, {trial.describe_individual(role)}", trial.get_vector(role), PARENTS)
        for role in trial.roles
    ]
    if trial.base:
        rows.append(("difference", centre + trial.difference, DIFFERENCE))
    rows += [
        ("mutant", trial.mutant, MUTANT),
        ("mask", None, CROSSOVER),
        ("trial", trial.x if phase >= REPAIR else trial.unrepaired, CROSSOVER),
        ("target x", trial.get_vector("x"), 0),
    ]
    if trial.chooses_competitor:
        rows.append(("competitor y", trial.competitor, SELECTION))
    row_count, dimensions = len(rows), len(centre)
    marks, ticks = list[Mark](), []
    for index, (name, vector, first_phase) in enumerate(rows):
        y = row_count - index - 0.5
        ticks.append((y, name))
        if phase >= first_phase and vector is not None:
            levels = colours.quantize_values(
                ((vector - centre)[None] / (half_range or 1)).clip(-1, 1), -1, 1
            )
            marks.append(
                create_image(
                    levels, colours.DIVERGING_PALETTE, (0.5, y - 0.42, dimensions + 0.5, y + 0.42)
                )
            )
        elif phase >= first_phase:
            coordinates = np.flatnonzero(trial.mask) + 1
            arrows = stack_columns(coordinates, y + 0.45, coordinates, y - 0.45)
            marks.append(create_segments(arrows, colours.MUTANT, 2, arrow=dimensions <= 50))
    return Plot(
        title,
        create_coordinate_axis(dimensions),
        Axis("", 0, row_count, ticks=ticks),
        marks,
        caption="Blue is above the population's mean, orange below. Arrows mark the crossover.",
    )
