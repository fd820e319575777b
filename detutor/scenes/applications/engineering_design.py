"""The scene of an engineering design: a scale drawing, and each constraint's slack."""

from typing import cast

import numpy as np

from detutor.core.formatting import format_count, format_list, format_significant
from detutor.experiments.history import History
from detutor.problems.designs import PLATE_THICKNESS, DesignProblem
from detutor.problems.problem import Array
from detutor.scenes import colours
from detutor.scenes.applications.common import (
    MAX_INDIVIDUAL_COUNT,
    format_excess,
    format_signed,
    join_polylines,
    plot_convergence,
    sample_early_frames,
)
from detutor.scenes.labels import create_frame_labels, describe_run
from detutor.scenes.primitives import (
    PERCENT_TICKS,
    Axis,
    Grid,
    Mark,
    Panel,
    PerFrame,
    Plot,
    Row,
    Scene,
    Span,
    Text,
    create_boxes,
    create_headline,
    create_labels,
    create_line,
    create_rule,
    create_tickless_axis,
    stack_columns,
)

GRID = Grid(
    ["design verdict verdict", "design slack progress", "design table table"],
    "2.1fr 1.35fr 1fr",
    "auto 1fr auto",
)
RELATIVE_TOLERANCE = 1e-6  # about the last digit of the published figures
ACTIVE_SLACK_THRESHOLD = 1e-4  # a constraint with less slack is active
PITCH = 1.7  # coil spacing in wire diameters, which the problem does not specify
STEEL_COLOUR, DARK_STEEL_COLOUR, INTERIOR_COLOUR = "#7d8b99", "#3d4b5a", "#cfe6f7"


def build_design_scene(history: History) -> Scene:
    sampled, design = sample_early_frames(history), cast(DesignProblem, history.setup.problem)
    published = create_rule(
        colours.GREEN, y=design.published_fitness, dash=(2, 3), label="published"
    )
    panels: dict[str, Panel] = {
        "design": plot_design(sampled),
        "slack": plot_slacks(sampled),
        "progress": plot_convergence(sampled, design.objective_name.capitalize(), [published]),
        "table": create_design_table(sampled),
    }
    return Scene(
        {"verdict": create_headline(*describe_outcome(history)), **panels},
        GRID,
        create_frame_labels(sampled),
        description=describe_run(history.setup, history.seed),
    )


def plot_design(history: History) -> Plot:
    design = cast(DesignProblem, history.setup.problem)
    is_vessel = design.name == "vessel"
    compute_outline, create_body_marks, axis_limit = (
        (_compute_vessel_outline, _create_vessel_marks, 155)
        if is_vessel
        else (_compute_spring_outline, _create_spring_marks, 0.85)
    )
    population_outlines = join_polylines(
        compute_outline(design.round_integers(history.agents[:, :MAX_INDIVIDUAL_COUNT]))
    )
    published_outline = compute_outline(np.array(design.published_x, dtype=float))
    marks: list[Mark] = [
        create_line(
            PerFrame(population_outlines), colours.ORANGE, 1.2, alpha=0.5, label="population"
        ),
        *create_body_marks(history.best_x),
        create_line(published_outline, colours.GREEN, 2, dash=(6, 5), label="published"),
    ]
    titles = [
        f"{design.title}: "
        + (
            f"{design.objective_name} {format_signed(value, 5)}"
            if value < np.inf
            else "not feasible"
        )
        for value in history.best_fitness
    ]
    caption = "The best so far, to scale" + (
        ", with its walls." if is_vessel else ", except for its pitch."
    )
    x, y = Axis("inches", -axis_limit, axis_limit), create_tickless_axis(-axis_limit, axis_limit)
    return Plot(PerFrame(titles), x, y, marks, caption, square=True)


def compute_capsule_outline(
    start: Array, end: Array, radius: Array, cap_point_count: int = 14
) -> Array:
    """Return the polygon (..., point_count, 2) at `radius` around the segment `start`, `end`."""
    heading = np.arctan2(*(end - start).T[::-1]).T
    angles = heading[..., None] + np.linspace(-np.pi / 2, np.pi / 2, cap_point_count)
    cap = radius[..., None, None] * stack_columns(np.cos(angles), np.sin(angles))
    ring = np.concatenate([end[..., None, :] + cap, start[..., None, :] - cap], axis=-2)
    return np.concatenate([ring, ring[..., :1, :]], axis=-2)


def _compute_vessel_outline(x: Array, wall: Array | float = 0) -> Array:
    end = stack_columns(x[..., 3] / 2, 0)
    return compute_capsule_outline(-end, end, np.asarray(x[..., 2] + wall))


def _create_vessel_marks(x: Array) -> list[Mark]:
    shell, head, radius, length = (x * (PLATE_THICKNESS, PLATE_THICKNESS, 1, 1)).T
    cylinder = stack_columns(-length / 2, -radius - shell, length / 2, radius + shell)[:, None]
    return [
        create_line(PerFrame(_compute_vessel_outline(x, head)), DARK_STEEL_COLOUR, 0, fill=True),
        create_boxes(PerFrame(cylinder), DARK_STEEL_COLOUR),
        create_line(PerFrame(_compute_vessel_outline(x)), INTERIOR_COLOUR, 0, fill=True),
    ]


def _compute_spring_outline(x: Array) -> Array:
    """Return the spring's bounding rectangle, including its two inactive end coils."""
    wire, coil, active = x[..., 0], x[..., 1], x[..., 2]
    half_size = stack_columns(coil + wire, ((active + 2) * PITCH + 1) * wire) / 2
    return half_size[..., None, :] * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])


def _create_spring_marks(x: Array) -> list[Mark]:
    """Draw the spring in side view, where each half coil is a straight segment."""
    wire, coil, turns = x[:, :1], x[:, 1:2], x[:, 2:] + 2
    positions = np.minimum(np.arange(35) / 2, turns)
    joints = stack_columns(
        coil * (2 * abs(positions % 1 - 0.5) - 0.5), (positions - turns / 2) * PITCH * wire
    )
    pieces = compute_capsule_outline(joints[:, :-1], joints[:, 1:], wire / 2, cap_point_count=7)
    behind, in_front = join_polylines(pieces[:, 1::2]), join_polylines(pieces[:, ::2])
    return [
        create_line(PerFrame(behind), STEEL_COLOUR, 0, fill=True),
        create_line(PerFrame(in_front), DARK_STEEL_COLOUR, 0, fill=True),
    ]


def plot_slacks(history: History) -> Plot:
    design = cast(DesignProblem, history.setup.problem)
    slack = np.nan_to_num(design.compute_slacks(history.best_x), nan=-1)
    y, bars = -np.arange(len(design.constraints)), slack.clip(-0.3, 1)
    texts = [[_format_slack(value) for value in frame] for frame in slack]
    marks: list[Mark] = [
        create_boxes(PerFrame(stack_columns(0, y - 0.3, bars.clip(min=0), y + 0.3)), colours.SKY),
        create_boxes(PerFrame(stack_columns(bars.clip(max=0), y - 0.3, 0, y + 0.3)), colours.RED),
        create_rule(colours.INK, x=0),
        create_labels(
            stack_columns(0, y),
            PerFrame(texts),
            colours.INK,
            align="left",
            offset=(6, 0),
            bold=True,
        ),
    ]
    x = Axis("unused fraction", -0.3, 1, ticks=PERCENT_TICKS)
    ticks = [(-index, constraint.name) for index, constraint in enumerate(design.constraints)]
    return Plot("Slack", x, Axis("", 0.4 - len(y), 0.6, ticks=ticks), marks, grid=True)


def _format_slack(slack: float) -> str:
    if slack < 0:
        return "broken"
    return (
        "at the limit"
        if slack < ACTIVE_SLACK_THRESHOLD
        else f"{format_significant(100 * slack, 2)}%"
    )


def create_design_table(history: History) -> Text:
    design = cast(DesignProblem, history.setup.problem)
    names = [*design.variable_names, design.objective_name]
    published = [*design.published_x, design.published_fitness]
    frames = []
    for x in history.best_x:
        rows = [Row(["", history.setup.method.title, "best known, as published"], style="head")]
        for name, value, published_value in zip(
            names, [*x, design.fitness(x)], published, strict=True
        ):
            rows.append(
                Row(
                    [
                        name,
                        Span(format_signed(value, 7), bold=True),
                        format_signed(published_value, 7),
                    ]
                )
            )
        frames.append(rows)
    return Text("", PerFrame(frames), contains_answer=True)


def describe_outcome(history: History) -> list[str | Span]:
    design, title = cast(DesignProblem, history.setup.problem), history.setup.method.title
    best, slack = float(history.best_fitness[-1]), design.compute_slacks(history.best_x[-1])
    named_slacks = list(
        zip((constraint.name for constraint in design.constraints), slack, strict=True)
    )
    if best == np.inf:
        violated = format_list(
            [name for name, constraint_slack in named_slacks if not constraint_slack >= 0]
        )
        return [
            Span(f"{title} found no feasible design.", bold=True),
            f" The nearest fails on {violated}.",
        ]
    is_at_minimum = history.best_fitness <= design.published_fitness * (1 + RELATIVE_TOLERANCE)
    if is_at_minimum[-1]:
        evaluation_text = format_count(
            int(history.evaluations[is_at_minimum.argmax()]), "evaluation"
        )
        summary = (
            f"{title} reaches the best known {design.objective_name}, "
            f"{format_signed(best, 7)}, in {evaluation_text}."
        )
    else:
        excess = format_excess(best, design.published_fitness)
        summary = (
            f"{title} ends at a {design.objective_name} of {format_signed(best, 7)}, "
            f"{excess} the best known."
        )
    active = [
        name for name, constraint_slack in named_slacks if constraint_slack < ACTIVE_SLACK_THRESHOLD
    ]
    suffix = (
        f", and is at the limit of {format_list(active)}." if active else ", with room to spare."
    )
    details = f" The final design is feasible{suffix}"
    if history.setup.penalty and design.compute_violation(history.leaders[-1]) > RELATIVE_TOLERANCE:
        details += " But the leading individual is infeasible: the penalty is too small."
    return [Span(summary, bold=True), details]
