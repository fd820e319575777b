"""The scene of a curve fit: the population's curves, compared with Levenberg-Marquardt."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from detutor.core.formatting import format_count, format_power_of_ten
from detutor.experiments.history import History
from detutor.experiments.local_fits import LocalFit
from detutor.problems.fitting import FitProblem, FitResult
from detutor.problems.fitting.result import format_number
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
    LOG_AXIS_MINIMUM,
    Axis,
    Grid,
    LineMark,
    Mark,
    Panel,
    PerFrame,
    Plot,
    Row,
    RuleMark,
    Scene,
    Span,
    SwitchingPlot,
    Text,
    create_headline,
    create_line,
    create_points,
    create_rule,
    fit_axis,
    stack_columns,
)

GRID = Grid(
    ["verdict verdict verdict", "fit residuals progress", "fit table table"],
    "2.1fr 1fr 1fr",
    "auto 1fr auto",
)
WIDE_TABLE_GRID = Grid(
    ["verdict verdict verdict", "fit residuals progress", "table table table"],
    "2.6fr 1fr 1fr",
    "auto 1fr auto",
)
MAX_NARROW_TABLE_DIGITS = 28  # of all parameters together
RELATIVE_TOLERANCE = 1e-4  # sums of squares within it count as the same fit
CURVE_POINT_COUNT, MAX_DATA_POINT_COUNT = 120, 600  # along a curve; of the data
LOCAL_METHOD_LABEL = "local method"


def build_fit_scene(history: History, local_fits: Sequence[LocalFit], result: FitResult) -> Scene:
    """`local_fits[0]` starts from the best initial individual, and is emphasized."""
    sampled, local_fit = sample_early_frames(history), local_fits[0]
    steps = [_align_steps_with_frames(sampled, candidate) for candidate in local_fits]
    paths = np.stack(
        [candidate.path[index] for candidate, index in zip(local_fits, steps, strict=True)], axis=1
    )
    panels: dict[str, Panel] = {
        "verdict": create_headline(*describe_outcome(history, local_fits, result)),
        "fit": plot_fitted_curves(sampled, paths),
        "residuals": plot_residuals(sampled, paths[:, 0]),
        "progress": plot_progress(sampled, local_fits),
        "table": create_parameter_table(sampled, local_fit, steps[0], result),
    }
    digit_count = sum(max(digits, 6) for digits in result.digits.values())
    grid = GRID if digit_count <= MAX_NARROW_TABLE_DIGITS else WIDE_TABLE_GRID
    return Scene(
        panels,
        grid,
        create_frame_labels(sampled),
        description=describe_run(history.setup, history.seed),
    )


def _count_evaluations(history: History, local_fit: LocalFit) -> Array:
    """Return the evaluations at each step, including those of the initial population."""
    return local_fit.evaluations - 1 + history.evaluations[0]


def _align_steps_with_frames(history: History, local_fit: LocalFit) -> Array:
    """Return each frame's step at equal evaluations. The last frame gets the last step."""
    steps = (
        np.searchsorted(_count_evaluations(history, local_fit), history.evaluations, side="right")
        - 1
    )
    return np.append(steps[:-1], len(local_fit.sums_of_squares) - 1)


def plot_progress(history: History, local_fits: Sequence[LocalFit]) -> Plot:
    """Plot the sums of squares, rescaled if they would exceed the range of float32."""
    fit = local_fits[0].problem
    exponent = round(math.log10(float(fit.data[:, 1] @ fit.data[:, 1]) or 1))
    unit = 10.0**exponent if abs(exponent) > 15 else 1

    def compute_curve(local_fit: LocalFit) -> Array:
        evaluations, sums = (
            _count_evaluations(history, local_fit),
            np.append(local_fit.sums_of_squares, local_fit.fitness) / unit,
        )
        end = max(evaluations[-1], history.evaluations[-1])
        return stack_columns(np.append(evaluations, end), sums.clip(LOG_AXIS_MINIMUM, 1e30))

    marks: list[LineMark | RuleMark] = [
        create_line(compute_curve(candidate), colours.BLUE, 1, alpha=0.45)
        for candidate in local_fits[1:]
    ]
    marks.append(create_line(compute_curve(local_fits[0]), colours.BLUE, dash=(7, 4)))
    if fit.minimum is not None:
        marks.append(create_rule(colours.GREEN, y=fit.minimum / unit, dash=(2, 3)))
    title = "Sum of squares" if unit == 1 else f"Sum of squares / {format_power_of_ten(exponent)}"
    return plot_convergence(
        replace(history, best_fitness=history.best_fitness / unit), title, marks
    )


def _choose_origin(label: str, values: Array) -> tuple[str, float]:
    """Values such as timestamps, which differ only in their last digits, are drawn as offsets."""
    span, low = float(np.ptp(values)), float(values.min())
    if not 0 < span < 1e-4 * abs(low):
        return label, 0.0
    step = 10.0 ** math.ceil(math.log10(span))
    origin = math.floor(low / step) * step
    return f"{label} {'−' if origin > 0 else '+'} {abs(origin):.15g}", origin


def plot_fitted_curves(history: History, local_paths: Array) -> Plot:
    fit = cast(FitProblem, history.setup.problem)
    (x_label, x_origin), (y_label, y_origin) = map(_choose_origin, fit.axis_names, fit.data.T)
    data = fit.data - [x_origin, y_origin]
    x, y = fit_axis(x_label, data[:, 0], log=False), _create_padded_axis(y_label, data[:, 1])
    x_values = np.linspace(data[:, 0].min(), data[:, 0].max(), 3 * CURVE_POINT_COUNT)

    def evaluate_curves(parameter_sets: Array, x_values: Array) -> Array:
        margin, values = (
            3 * (y.high - y.low),
            fit.evaluate_curves(parameter_sets, x_values + x_origin) - y_origin,
        )
        return stack_columns(x_values, values.clip(y.low - margin, y.high + margin))

    coarse_x = np.linspace(x_values[0], x_values[-1], CURVE_POINT_COUNT)
    population_curves = join_polylines(
        evaluate_curves(history.agents[:, :MAX_INDIVIDUAL_COUNT], coarse_x)
    )
    marks: list[Mark] = [
        create_line(
            PerFrame(population_curves), colours.ORANGE, 1.3, alpha=0.5, label="population"
        ),
        create_line(
            PerFrame(join_polylines(evaluate_curves(local_paths, coarse_x))),
            colours.BLUE,
            1,
            alpha=0.45,
        ),
        create_line(
            PerFrame(evaluate_curves(local_paths[:, 0], x_values)),
            colours.BLUE,
            2.5,
            dash=(7, 4),
            label=LOCAL_METHOD_LABEL,
        ),
        create_line(
            PerFrame(evaluate_curves(history.best_x, x_values)), colours.RED, 3, label="best"
        ),
        create_points(data[_get_sample_slice(fit)], colours.INK, 4 if len(fit.data) < 60 else 2.6),
    ]
    sampling_note = (
        f"{len(fit.data[_get_sample_slice(fit)])} of {len(fit.data):,} points are drawn."
    )
    return Plot(
        fit.name,
        x,
        y,
        marks,
        sampling_note if len(fit.data) > MAX_DATA_POINT_COUNT else "",
        grid=True,
    )


def plot_residuals(history: History, local_path: Array) -> SwitchingPlot:
    """Plot the residuals on an axis that zooms in by factors of 4."""
    fit = cast(FitProblem, history.setup.problem)
    x, y = fit.data[_get_sample_slice(fit)].T
    residuals = np.array(
        [y - fit.evaluate_curves(path, x) for path in (history.best_x, local_path)]
    )
    x_label, x_origin = _choose_origin(fit.axis_names[0], fit.data[:, 0])
    x = x - x_origin
    max_residuals = np.nanmax(np.abs(residuals), axis=(0, 2), initial=0).clip(
        LOG_AXIS_MINIMUM, 1e30
    )
    zoom_levels = np.ceil(np.log(max_residuals / max_residuals.min()) / np.log(4))
    levels, plot_indices = np.unique(zoom_levels, return_inverse=True)
    best, local_points = (
        PerFrame(stack_columns(x, values.clip(-1e30, 1e30))) for values in residuals
    )
    size = 3 if len(x) < 60 else 1.8
    marks: list[Mark] = [
        create_rule(colours.GREY, 1, y=0),
        create_points(local_points, colours.BLUE, size + 0.8, "square", hollow=True, width=1),
        create_points(best, colours.RED, size),
    ]
    x_axis, limits = fit_axis(x_label, x, log=False), 1.15 * max_residuals.min() * 4**levels
    plots = [
        Plot("Residuals", x_axis, Axis("", -limit, limit), marks, grid=True)
        for limit in limits.tolist()
    ]
    return SwitchingPlot(plots, plot_indices.tolist())


def create_parameter_table(
    history: History, local_fit: LocalFit, steps: Array, result: FitResult
) -> Text:
    """Return the final fit, and both methods' parameters at each frame."""
    fit, digits = local_fit.problem, 6 if local_fit.problem.dimensions < 4 else 4

    def create_row(name: str, colour: str, sum_of_squares: float, parameters: Array) -> Row:
        values = [format_number(value, digits) for value in parameters]
        return Row(
            [
                Span(name, colour, bold=True),
                *map(_use_minus, [format_number(sum_of_squares, 6), *values]),
            ]
        )

    first_rows = [Row(["", "sum of squares", *fit.parameter_names], style="head")]
    if math.isfinite(result.sum_of_squares):
        cells = [
            result.title,
            format_number(result.sum_of_squares, 6),
            *map(result.format_value, fit.parameter_names),
        ]
        first_rows.append(Row([Span(_use_minus(cell), bold=True) for cell in cells]))
        errors = [_use_minus(result.format_error(name)) for name in fit.parameter_names]
        first_rows.append(Row(["standard error", "", *errors]))
    frames = []
    for index, x in enumerate(history.best_x):
        method = f"{history.setup.method.title}, generation {history.generation[index]:,}"
        rows = [
            *first_rows,
            create_row(method, colours.RED, history.best_fitness[index], x),
            create_row(
                "Local, at equal cost",
                colours.BLUE,
                local_fit.sums_of_squares[steps[index]],
                local_fit.path[steps[index]],
            ),
        ]
        if index == len(history) - 1:
            rows[-1] = create_row(
                "Local, at its end", colours.BLUE, local_fit.fitness, local_fit.path[-1]
            )
        if fit.minimum is not None:
            rows.append(
                create_row("NIST, published", colours.GREEN, fit.minimum, np.array(fit.certified))
            )
        frames.append(rows)
    return Text("", PerFrame(frames), caption=_use_minus(fit.ranges_text), contains_answer=True)


def _use_minus(text: str) -> str:
    return text.replace("-", "−")


def describe_outcome(
    history: History, local_fits: Sequence[LocalFit], result: FitResult
) -> list[str | Span]:
    fit, title = local_fits[0].problem, history.setup.method.title
    best, local_fit = float(history.best_fitness[-1]), local_fits[0]
    if best == np.inf:
        return [Span("The model has no value at some point, for every curve tried.", bold=True)]
    rounding_error = 1e-20 * float(fit.data[:, 1] @ fit.data[:, 1])
    lowest = fit.minimum or min(
        best, result.sum_of_squares, *(candidate.fitness for candidate in local_fits)
    )

    def is_at_minimum(sum_of_squares: float | Array) -> Array:
        return np.asarray(sum_of_squares <= lowest * (1 + RELATIVE_TOLERANCE) + rounding_error)

    reference = (
        "the lowest sum within the bounds" if result.active_bounds else "the best fit found here"
    )
    reference = "NIST's certified fit" if fit.minimum else reference
    if is_at_minimum(best):
        evaluation_text = format_count(
            int(history.evaluations[is_at_minimum(history.best_fitness).argmax()]), "evaluation"
        )
        summary = f"{title} reaches {reference}, {format_signed(best)}, in {evaluation_text}."
    else:
        excess = format_excess(best, lowest + rounding_error)
        summary = f"{title} ends at {format_signed(best)}, {excess} {reference}."
    if is_at_minimum(local_fit.fitness):
        step = is_at_minimum(local_fit.sums_of_squares).argmax()
        local_outcome = (
            f"gets there in {_count_evaluations(history, local_fit)[step]:,} evaluations"
        )
    else:
        status = "stops" if local_fit.has_converged else "is still improving"
        local_outcome = f"{status} at {format_signed(local_fit.fitness)}"
    failure_count = sum(not is_at_minimum(candidate.fitness) for candidate in local_fits)
    return [
        Span(" ".join([summary, *result.warnings]), bold=True),
        f" A local method (Levenberg-Marquardt), started from each of the {len(local_fits)} best "
        f"initial individuals, fails from {failure_count or 'none'} of them. "
        f"From the best, it {local_outcome}.",
    ]


def _create_padded_axis(label: str, values: Array) -> Axis:
    margin = 0.2 * float(np.ptp(values)) or 1.0
    return Axis(label, float(values.min()) - margin, float(values.max()) + margin)


def _get_sample_slice(fit: FitProblem) -> slice:
    return slice(None, None, -(-len(fit.data) // MAX_DATA_POINT_COUNT))
