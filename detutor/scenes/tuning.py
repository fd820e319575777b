"""The scene of meta-optimization with LUS. Each frame adds one candidate."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from detutor.core.formatting import format_count, format_list, format_significant
from detutor.core.parameters import Number
from detutor.experiments.setups import Setup
from detutor.experiments.sweeps import Sweep
from detutor.experiments.tuning import FRESH_RUN_COUNT, Candidate, Tuning, can_preempt
from detutor.optimizers.presets import PAPER_PARAMETERS, get_paper_parameters
from detutor.problems.problem import Array
from detutor.scenes import colours
from detutor.scenes.labels import format_parameters
from detutor.scenes.primitives import (
    Axis,
    Grid,
    Mark,
    Panel,
    PerFrame,
    Plot,
    Scene,
    Span,
    SwitchingPlot,
    create_band,
    create_boxes,
    create_headline,
    create_legend_entry,
    create_line,
    create_points,
    fit_axis,
    stack_columns,
)
from detutor.scenes.sweeps import plot_sweep_heatmap

ACCEPTED_COLOUR, PREEMPTED_COLOUR, REJECTED_COLOUR = colours.GREEN, colours.ORANGE, "#93a1af"


class RestartFrames:
    """The candidates of one restart. `visible_counts` is the number shown in each frame."""

    def __init__(self, candidates: Sequence[Candidate], first_frame: int, frame_count: int) -> None:
        self.candidates = candidates
        self.visible_counts = (np.arange(frame_count) - first_frame + 1).clip(1, len(candidates))
        self.accepted = np.array([candidate.sample.accepted for candidate in candidates])
        self.x, self.lower, self.upper = (
            np.array([getattr(candidate.sample, name) for candidate in candidates])
            for name in ("x", "lower", "upper")
        )

    def count_visible(self, mask: Array) -> PerFrame:
        """Return the sum of `mask` over the candidates that each frame shows."""
        return PerFrame(np.cumsum(mask)[self.visible_counts - 1])

    def create_sample_marks(self, xy: Array) -> list[Mark]:
        accepted_counts, rejected_counts = (
            self.count_visible(self.accepted),
            self.count_visible(~self.accepted),
        )
        return [
            create_points(
                xy[~self.accepted], colours.INK, 3, "cross", count=rejected_counts, label="rejected"
            ),
            create_line(xy[self.accepted], ACCEPTED_COLOUR, 2, count=accepted_counts),
            create_points(
                xy[self.accepted], ACCEPTED_COLOUR, 5, count=accepted_counts, label="accepted"
            ),
            create_points(
                PerFrame(xy[self.visible_counts - 1, None]),
                colours.RED,
                9,
                hollow=True,
                width=2.5,
                label="now",
            ),
        ]


def _group_restarts(tuning: Tuning) -> tuple[list[RestartFrames], list[int]]:
    """Return the restarts, and the index of the restart of each frame."""
    frame_count, restarts, restart_indices = len(tuning.candidates), [], list[int]()
    for _, group in itertools.groupby(tuning.candidates, lambda candidate: candidate.restart):
        restarts.append(RestartFrames(list(group), len(restart_indices), frame_count))
        restart_indices += [len(restarts) - 1] * len(restarts[-1].candidates)
    return restarts, restart_indices


def build_tuning_scene(tuning: Tuning, sweep: Sweep | None) -> Scene:
    setup = tuning.setups[0]
    sample_count = tuning.protocol.samples * len(setup.method.parameters)
    restarts, restart_indices = _group_restarts(tuning)
    parameters = setup.method.parameters
    detail_parameter = next(
        (parameter for parameter in parameters if not sweep or parameter not in (sweep.x, sweep.y)),
        parameters[0],
    )
    note = setup.problem.gradient_note if setup.method.follows_gradient else ""
    verdict = [*_describe_outcome(tuning), *([f" {note}"] if note else [])]
    panels: dict[str, Panel] = {"verdict": create_headline(*verdict)}
    if sweep:
        winner = _create_winner_mark(
            tuning, [parameters.index(axis) for axis in (sweep.x, sweep.y)]
        )
        maps = [
            _plot_samples_on_sweep(sweep, item, restarts[:index], winner)
            for index, item in enumerate(restarts)
        ]
        panels["map"] = SwitchingPlot(maps, restart_indices)
    panels |= {
        "stacks": SwitchingPlot(
            [_plot_preemption(restart, sample_count) for restart in restarts], restart_indices
        ),
        "aside": SwitchingPlot(
            [_plot_sampling_range(r, detail_parameter, parameters, sample_count) for r in restarts],
            restart_indices,
        ),
        "progress": plot_restarts(tuning),
    }
    left_panel = "map" if sweep else "aside"
    areas = [
        "verdict verdict verdict",
        f"{left_panel} stacks stacks",
        f"{left_panel} aside progress",
    ]
    grid = Grid(
        areas if sweep else [*areas[:2], "aside progress progress"],
        "1.9fr 1fr 1fr",
        "auto 1.1fr 1fr",
    )
    labels = [
        f"Restart {candidate.restart + 1} · sample {index + 1}: "
        f"{format_parameters(setup, candidate.parameters, 4)}"
        for restart in restarts
        for index, candidate in enumerate(restart.candidates)
    ]
    description = [
        f"{item.problem.summary}; {format_count(item.budget, 'evaluation')}"
        for item in tuning.setups
    ]
    description.append(
        f"LUS tunes {setup.method.title}, with {format_count(tuning.protocol.runs, 'run')} "
        f"a candidate; seed {tuning.seed}"
    )
    return Scene(panels, grid, labels, description=description)


def describe_meta_objective(setups: Sequence[Setup]) -> str:
    """Return the name of the quantity that tuning minimizes."""
    if len(setups) == 1:
        return f"mean {setups[0].problem.score_labels['fitness']} on {setups[0].problem.title}"
    parts = [
        f"the {setup.problem.score_labels['fitness']} on {setup.problem.title}" for setup in setups
    ]
    return f"mean of {format_list(parts)}"


def _describe_outcome(tuning: Tuning) -> list[str | Span]:
    winner = tuning.winner
    parameters_text = format_parameters(tuning.setups[0], winner.parameters)
    sample = next(
        index
        for index, candidate in enumerate(tuning.get_restart_candidates(winner.restart), 1)
        if candidate is winner
    )
    position = f"restart {winner.restart + 1}, sample {sample}"
    objective = describe_meta_objective(tuning.setups)
    score = f"The {objective} is {format_significant(tuning.tuned_fitness)} on its tuning seeds"
    if math.isnan(tuning.fresh_fitness):
        candidate_count_text = format_count(len(tuning.candidates), "candidate")
        summary, validation_text = (
            f"LUS has tried {candidate_count_text}. The best is {parameters_text}",
            "and untested on fresh ones",
        )
    else:
        summary = f"LUS found {parameters_text}"
        validation_text = (
            f"and {format_significant(tuning.fresh_fitness)} on {FRESH_RUN_COUNT} fresh ones"
        )
    return [
        Span(f"{summary} ", bold=True),
        f"({position}). {score}, {validation_text}. {_describe_preemption(tuning)}",
    ]


def _describe_preemption(tuning: Tuning) -> str:
    if not can_preempt(tuning.setups):
        return "Preemption turned itself off, since this fitness can be negative."
    if not tuning.protocol.preempt:
        return "Preemption is off."
    planned_count = tuning.runs_done + tuning.runs_skipped
    return (
        f"Preemption skipped {tuning.runs_skipped:,} of {format_count(planned_count, 'run')} "
        f"({tuning.runs_skipped / planned_count:.0%})."
    )


def _create_winner_mark(tuning: Tuning, parameter_indices: list[int]) -> Mark:
    """Return the best candidate, visible from the frame that evaluates it."""
    counts = PerFrame(np.cumsum([candidate is tuning.winner for candidate in tuning.candidates]))
    xy = [tuple(tuning.winner.sample.x[parameter_indices])]
    return create_points(xy, colours.RED, 8, "triangle", count=counts, label="winner")


def _plot_samples_on_sweep(
    sweep: Sweep, restart: RestartFrames, earlier_restarts: Sequence[RestartFrames], winner: Mark
) -> Plot:
    method = sweep.setup.method
    parameter_indices = [method.parameters.index(axis) for axis in (sweep.x, sweep.y)]
    sampling_range = np.hstack(
        [restart.lower[:, parameter_indices], restart.upper[:, parameter_indices]]
    )[restart.visible_counts - 1, None]
    final_points = [
        tuple(other.x[other.accepted][-1, parameter_indices]) for other in earlier_restarts
    ]
    marks: list[Mark] = [
        create_boxes(PerFrame(sampling_range), colours.RED, hollow=True, width=2),
        create_points(final_points, colours.PURPLE, 6, "diamond", label="earlier restarts"),
    ]
    if method.name in PAPER_PARAMETERS:
        published = [
            (get_paper_parameters(method)[sweep.x.name], get_paper_parameters(method)[sweep.y.name])
        ]
        marks.append(
            create_points(published, colours.ORANGE, 9, "star", label="paper's, for Cancer")
        )
    marks += [*restart.create_sample_marks(restart.x[:, parameter_indices]), winner]
    return plot_sweep_heatmap(sweep, marks=marks, title="LUS's samples and range", clickable=False)


def _plot_sampling_range(
    restart: RestartFrames, parameter: Number, parameters: Sequence[Number], sample_count: int
) -> Plot:
    parameter_index, sample_numbers = parameters.index(parameter), np.arange(1, len(restart.x) + 1)
    return Plot(
        f"The range of {parameter.symbol}",
        Axis("sample", 0, sample_count + 1),
        fit_axis("", [parameter.low, parameter.high], log=False),
        [
            create_band(
                sample_numbers,
                restart.lower[:, parameter_index],
                restart.upper[:, parameter_index],
                colours.RED,
            ),
            *restart.create_sample_marks(
                stack_columns(sample_numbers, restart.x[:, parameter_index])
            ),
        ],
        legend=False,
    )


def _plot_preemption(restart: RestartFrames, sample_count: int) -> Plot:
    """Plot each candidate's runs as a stacked bar, relative to its limit if none is negative."""
    candidates = restart.candidates
    is_relative = all(min(candidate.results) >= 0 for candidate in candidates)
    limits = np.array(
        [
            candidate.limit if index else candidate.sample.fitness
            for index, candidate in enumerate(candidates)
        ]
    )
    scales = np.nan_to_num(limits).clip(min=1e-300) if is_relative else np.ones(len(limits))
    tops = np.concatenate(
        [
            np.cumsum(candidate.results) / scale
            for candidate, scale in zip(candidates, scales, strict=True)
        ]
    )
    run_counts = np.array([len(candidate.results) for candidate in candidates])
    candidate_indices = np.repeat(np.arange(len(candidates)), run_counts)
    bottoms = np.where(np.diff(candidate_indices, prepend=-1), 0, np.roll(tops, 1))
    boxes = stack_columns(candidate_indices + 0.55, bottoms, candidate_indices + 1.45, tops).clip(
        -1e30, 1e30
    )
    planned_count = candidates[0].planned_run_count
    is_preempted = run_counts < planned_count
    marks: list[Mark] = []
    for mask, colour, label in (
        (restart.accepted, ACCEPTED_COLOUR, "accepted"),
        (is_preempted & ~restart.accepted, PREEMPTED_COLOUR, "preempted"),
        (~is_preempted & ~restart.accepted, REJECTED_COLOUR, "rejected"),
    ):
        count = restart.count_visible(run_counts * mask)
        marks += [
            create_legend_entry(colour, label),
            create_boxes(boxes[mask[candidate_indices]], colour, count=count),
        ]
    marks.append(
        create_boxes(
            boxes, colours.WHITE, hollow=True, width=1, count=restart.count_visible(run_counts)
        )
    )
    limit_xy = stack_columns(
        np.arange(len(limits))[:, None] + (0.5, 1.5), (limits / scales)[:, None]
    )
    marks.append(create_line(limit_xy.reshape(-1, 2), colours.INK, 2, dash=(5, 3)))
    if is_relative:
        y = Axis("runs' sum", 0, 1.4, ticks=[(0, "0"), (1, "limit")])
    else:
        y = fit_axis("runs' sum", [0, *limits, *np.quantile(tops, [0, 0.9])], log=False)
    caption = (
        f"In all, this restart skipped {1 - run_counts.mean() / planned_count:.0%} of its runs."
    )
    return Plot(
        "Preemption: one block is one run", Axis("sample", 0, sample_count + 1), y, marks, caption
    )


def plot_restarts(tuning: Tuning) -> Plot:
    restarts, restart_indices = _group_restarts(tuning)
    sample_count = tuning.protocol.samples * len(tuning.parameters)
    marks, best_curves = [], []
    for index, restart in enumerate(restarts):
        means = [
            candidate.sample.fitness / candidate.planned_run_count
            if candidate.sample.accepted
            else np.inf
            for candidate in restart.candidates
        ]
        best_curves.append(np.minimum.accumulate(means))
        xy = stack_columns(np.arange(1, len(means) + 1), best_curves[-1])
        is_current = np.equal(restart_indices, index)
        finished_counts = PerFrame(np.greater(restart_indices, index) * len(xy))
        marks.append(create_line(xy, colours.PURPLE, 1.3, alpha=0.6, count=finished_counts))
        marks.append(
            create_line(xy, ACCEPTED_COLOUR, 3, count=PerFrame(is_current * restart.visible_counts))
        )
    marks += [
        create_line([], colours.PURPLE, label="earlier restarts"),
        create_line([], ACCEPTED_COLOUR, label="latest restart"),
    ]
    x, y = (
        Axis("sample", 0, sample_count + 1),
        fit_axis("mean fitness", np.concatenate(best_curves)),
    )
    return Plot("Each restart's best", x, y, marks, grid=True, legend=False)
