"""The scene of a benchmark suite: targets reached, median errors and mean ranks."""

import numpy as np

from detutor.analysis.comparisons import SIGNIFICANCE_LEVEL, quantize_results
from detutor.analysis.friedman import compute_ranks
from detutor.core.formatting import format_count, format_list
from detutor.experiments.suites import TARGETS, Suite
from detutor.scenes import races
from detutor.scenes.labels import describe_race, format_settings
from detutor.scenes.primitives import (
    PERCENT_TICKS,
    Axis,
    Cell,
    Grid,
    MarkerShape,
    Panel,
    Plot,
    Row,
    Scene,
    Span,
    Text,
    create_headline,
    create_points,
    fit_axis,
    stack_columns,
)

GRID = Grid(["verdict verdict", "curves dots", "table table"], "1.3fr 1fr", "auto 1fr auto")
MARKER_SHAPES: tuple[MarkerShape, ...] = ("circle", "square", "diamond", "triangle")


def build_suite_scene(suite: Suite) -> Scene:
    panels: dict[str, Panel] = {
        "curves": plot_targets_reached(suite, legend=False),
        "dots": plot_median_errors(suite),
        "table": create_ranking_table(suite),
    }
    description = [
        "; ".join(race.problem.title for race in suite.races),
        *describe_race(suite.races[0])[1:],
    ]
    return Scene(
        {"verdict": create_headline(*describe_outcome(suite)), **panels},
        GRID,
        description=description,
    )


def describe_outcome(suite: Suite) -> list[str | Span]:
    if len(suite.algorithm_names) == 1:
        return ["Add a second algorithm."]
    ranks = suite.mean_ranks()
    leaders = [name for name in ranks if ranks[name] == min(ranks.values())]
    scope = (
        f"{format_count(len(suite.races), 'problem')} and {races.format_seed_count(suite.races[0])}"
    )
    summary = f"{format_list(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean rank"
    p_text = "p < 0.001" if suite.p < 0.001 else f"p = {suite.p:.2g}"
    interpretation = (
        "The ranks differ by more than luck"
        if suite.p < SIGNIFICANCE_LEVEL
        else "Such ranks could be luck"
    )
    win_count = int(np.sum(suite.ranks[:, suite.algorithm_names.index(leaders[0])] == 1))
    wins_text = f" It is first, alone, on {win_count} of them." if len(leaders) == 1 else ""
    return [
        Span(f"{summary} over {scope}.", bold=True),
        f"{wins_text} {interpretation} (Friedman, {p_text}).",
    ]


def plot_targets_reached(suite: Suite, legend: bool = True) -> Plot:
    """Plot the fraction of targets reached, or the mean ranks if no minimum is known."""
    if not suite.races_with_minimum:
        return plot_mean_ranks(suite, legend)
    styles, known_count = races.create_line_styles(suite.races[0]), len(suite.races_with_minimum)
    scope = "all problems and seeds"
    if known_count < len(suite.races):
        scope = f"the {format_count(known_count, 'problem')} with a known minimum"
    marks = [
        style | {"xy": stack_columns(*suite.compute_target_fractions(name))}
        for name, style in styles.items()
    ]
    return Plot(
        f"Targets reached, over {scope}",
        Axis("evaluations", 0, marks[0]["xy"][-1, 0]),
        Axis("fraction of the targets", -0.03, 1.03, ticks=PERCENT_TICKS),
        marks[::-1],
        caption="Each run has 51 targets, from 100 down to 10⁻⁸ above the minimum.",
        grid=True,
        legend=legend,
    )


def plot_mean_ranks(suite: Suite, legend: bool) -> Plot:
    """Plot each algorithm's mean rank against the evaluations. Ranks need no known minimum."""
    ranks = []
    for race in suite.races:
        curves = {
            name: np.array([run.curve for run in race.runs[name]]) for name in suite.algorithm_names
        }
        steps = [
            quantize_results({name: curves[name][:, index] for name in curves}, race.precision)
            for index in range(curves[suite.algorithm_names[0]].shape[1])
        ]
        ranks.append(compute_ranks(np.median([list(step.values()) for step in steps], axis=-1)))
    evaluations = suite.races[0].runs[suite.algorithm_names[0]][0].curve_evaluations
    marks = [
        style | {"xy": stack_columns(evaluations, mean_ranks)}
        for style, mean_ranks in zip(
            races.create_line_styles(suite.races[0]).values(), np.mean(ranks, axis=0).T, strict=True
        )
    ]
    return Plot(
        "Mean rank so far, over all problems",
        Axis("evaluations", 0, evaluations[-1]),
        Axis("mean rank; 1 is best", 0.8, len(marks) + 0.2),
        marks[::-1],
        caption="No minimum is known, so there are no targets.",
        grid=True,
        legend=legend,
    )


def plot_median_errors(suite: Suite) -> Plot:
    rows, marks = -np.arange(len(suite.races)), []
    is_unknown = np.isnan(suite.minima)
    best_results = [
        min(min(race.results(name)) for name in suite.algorithm_names) for race in suite.races
    ]
    references = np.where(is_unknown, np.nan_to_num(best_results, posinf=0), suite.minima)
    for index, (name, style) in enumerate(races.create_line_styles(suite.races[0]).items()):
        results = [race.results(name) for race in suite.races]
        errors = (np.median(results, axis=1) - references).clip(TARGETS[-1], 1e30)
        offset = 0.6 * ((index + 0.5) / len(suite.algorithm_names) - 0.5)
        shape = MARKER_SHAPES[index % len(MARKER_SHAPES)]
        marks.append(
            create_points(
                stack_columns(errors, rows - offset), style["colour"], 4.5, shape, label=name
            )
        )
    ticks = [
        (-index, race.problem.name.title() + ("*" if is_unknown[index] else ""))
        for index, race in enumerate(suite.races)
    ]
    label = "above the minimum; 10⁻⁸ is solved"
    if is_unknown.any():
        label = "above the minimum, or * the best run"
    x = fit_axis(label, [mark["xy"][:, 0] for mark in marks])
    y = Axis("", 0.45 - len(rows), 0.55, ticks=ticks)
    return Plot("Each problem's median", x, y, marks, grid=True, legend=False)


def create_ranking_table(suite: Suite) -> Text:
    first_race, tallies, styles = (
        suite.races[0],
        suite.tallies(),
        races.create_line_styles(suite.races[0]),
    )
    header = ["", "parameters", "mean rank", "wins, ties, losses", "targets", "runs solved"]
    rows = [Row(header, style="head")]
    run_count = len(suite.races_with_minimum) * suite.finished_seed_count
    for name, rank in suite.mean_ranks().items():
        cells: list[Cell] = [
            name,
            Span(format_settings(first_race.setups[name]) or "none", small=True),
            Span(f"{rank:.2f}", bold=True),
            ", ".join(map(str, tallies.get(name, ()))),
            f"{suite.compute_target_fractions(name)[1][-1]:.0%}" if run_count else "unknown",
            f"{suite.count_solved_runs(name)} of {run_count}" if run_count else "unknown",
        ]
        rows.append(Row(cells, key=styles[name]))
    return Text("", rows, caption=describe_rules(suite), contains_answer=True)


def describe_rules(suite: Suite) -> str:
    """Return the rules behind the table: ranks, ties, wins, and which problems can be solved."""
    precisions = [race.precision for race in suite.races]
    tolerance = f"{min(precisions):g}"
    if max(precisions) > min(precisions):
        tolerance += f" to {max(precisions):g}, by the problem's scale,"
    rules = (
        f"Ranks are by each problem's median, and results within {tolerance} tie. "
        "Wins and losses are against the first row: problems where Mann-Whitney's test, with "
        "Holm's correction, tells them apart."
    )
    if unknown_count := len(suite.races) - len(suite.races_with_minimum):
        problems = format_count(unknown_count, "problem")
        rules += f" Targets and solved runs leave out the {problems} with an unknown minimum."
    return rules
