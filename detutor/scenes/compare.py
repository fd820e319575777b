"""The Compare page's scenes: a race, and repetitions of a race."""

from collections.abc import Sequence

import numpy as np

from detutor.analysis.comparisons import SIGNIFICANCE_LEVEL, PairwiseComparison, format_mean_and_sd
from detutor.core.formatting import format_count, format_list, format_significant
from detutor.experiments.published_results import find_published_scores
from detutor.experiments.races import Race, Repeats
from detutor.optimizers.custom.staleness import describe_stale_code
from detutor.scenes import colours, races
from detutor.scenes.labels import (
    describe_race,
    format_settings,
    get_tuning_problem,
    has_custom_parameters,
)
from detutor.scenes.primitives import (
    PERCENT_TICKS,
    Axis,
    Cell,
    Grid,
    Mark,
    Plot,
    Row,
    Scene,
    Span,
    Text,
    create_headline,
    create_points,
    create_rule,
    fit_axis,
    stack_columns,
)

GRID = Grid(
    ["verdict verdict verdict", "curves dots lead", "table table table"],
    "1.5fr 1.25fr 1fr",
    "auto 1fr auto",
)
MAX_MEDIAN_COUNT = 400  # points on one curve of running medians
REPEATS_GRID = Grid(["verdict verdict", "repeats dots", "table table"], "2fr 1fr", "auto 1fr auto")


def build_compare_scene(
    race: Race,
    view: str = "curves",
    target: float | None = None,
    note: str = "",
    legend: bool = False,
) -> Scene:
    comparisons = race.duels() if race.finished_seed_count else []
    target_line: list[Mark] = []
    if view == "target":
        target = compute_default_target(race) if target is None else target
        target_line = [create_rule(colours.INK, x=target, dash=(5, 4))]
        main_plot = plot_success_rates(race, target, legend)
    else:
        main_plot = races.plot_median_curves(race, legend=legend)
    return Scene(
        {
            "verdict": create_headline(*describe_outcome(race, comparisons)),
            "curves": main_plot,
            "dots": races.plot_run_results(
                race, "Every run's result", target_line, view == "target"
            ),
            "lead": plot_running_medians(race),
            "table": create_ranking_table(race, comparisons, note),
        },
        GRID,
        description=describe_race(race),
    )


def build_repeats_scene(repeats: Repeats) -> Scene:
    race, comparisons = repeats.first_race, repeats.lowest_p_comparisons
    is_significant = np.array([comparison.clear for comparison in comparisons])
    xy = stack_columns(
        np.arange(1, len(comparisons) + 1), [max(comparison.p, 1e-6) for comparison in comparisons]
    )
    marks: list[Mark] = [
        create_rule(
            colours.INK, y=SIGNIFICANCE_LEVEL, dash=(5, 4), label=f"p = {SIGNIFICANCE_LEVEL}"
        ),
        create_points(xy[~is_significant], colours.GREY, 3, label="could be luck"),
        create_points(xy[is_significant], colours.RED, 5, "diamond", label="called clear"),
    ]
    x, y = (
        Axis("repeat", 0, len(comparisons) + 1),
        fit_axis("lowest p", [*xy[:, 1], SIGNIFICANCE_LEVEL / 10, 1]),
    )
    are_identical = len(set(race.setups.values())) == 1
    interpretation = (
        "They are one method, so each is a false alarm. "
        f"The test allows 1 in {1 / SIGNIFICANCE_LEVEL:.0f}."
        if are_identical
        else f"Chance alone would do that in up to 1 of {1 / SIGNIFICANCE_LEVEL:.0f}."
    )
    summary = (
        f"{repeats.significant_count} of {format_count(len(comparisons), 'comparison')} "
        f"found a clear difference ({repeats.significant_count / len(comparisons):.1%}). "
    )
    seeds = format_count(race.planned_seed_count, "new seed")
    title = f"The whole comparison again and again, each time on {seeds}"
    return Scene(
        {
            "verdict": create_headline(Span(summary, bold=True), interpretation),
            "repeats": Plot(title, x, y, marks, grid=True),
            "dots": races.plot_run_results(race, "The first comparison"),
            "table": create_ranking_table(race, race.duels(), "The first comparison."),
        },
        REPEATS_GRID,
        description=describe_race(race),
    )


def describe_outcome(race: Race, comparisons: Sequence[PairwiseComparison]) -> list[str | Span]:
    """Name the algorithms with the best median, and say which differences are significant."""
    if not comparisons:
        return [races.NO_RESULTS_MESSAGE if len(race.setups) > 1 else "Add a second algorithm."]
    leaders = [name for name, rank in race.places().items() if rank == 1]
    leader, seeds = leaders[0], races.format_seed_count(race)
    by_opponent = _index_by_opponent(leader, comparisons)
    wins = [
        name
        for name, comparison in by_opponent.items()
        if comparison.clear and comparison.ahead == leader
    ]
    losses = [
        name
        for name, comparison in by_opponent.items()
        if comparison.clear and comparison.ahead != leader
    ]
    inconclusive = [
        name
        for name, comparison in by_opponent.items()
        if not comparison.clear and name not in leaders
    ]
    if len(leaders) == 1:
        summary, sentences = f"{leader} leads after {seeds}.", []
        subject = "It is"
    else:
        leader_names = "All" if len(leaders) == len(race.setups) > 2 else format_list(leaders)
        summary, sentences = (
            f"{leader_names} tie after {seeds}.",
            [f"Their medians agree to {race.precision:g}."],
        )
        subject = f"{leader} is"
    if wins:
        sentences.append(f"{subject} clearly ahead of {_abbreviate_names(wins)}.")
    if any(race.setups[name] == race.setups[leader] for name in wins):
        sentences.append(
            f"Between copies of one method that is a false alarm, as up to 1 comparison "
            f"in {1 / SIGNIFICANCE_LEVEL:.0f} gives."
        )
    if losses:
        sentences.append(
            f"Yet it clearly loses most pairings of runs with {_abbreviate_names(losses)}."
        )
    if inconclusive:
        sentences.append(
            f"Against {_abbreviate_names(inconclusive)} it could be luck: "
            "these seeds show neither that they differ nor that they are equal."
        )
    return [Span(summary, bold=True), " ".join(["", *sentences])]


def _index_by_opponent(
    name: str, comparisons: Sequence[PairwiseComparison]
) -> dict[str, PairwiseComparison]:
    """Return the comparisons that involve `name`, keyed by the other algorithm."""
    return {
        comparison.behind if comparison.ahead == name else comparison.ahead: comparison
        for comparison in comparisons
        if name in (comparison.ahead, comparison.behind)
    }


def _abbreviate_names(names: Sequence[str]) -> str:
    return f"{len(names)} others" if len(names) > 3 else format_list(names)


def plot_running_medians(race: Race) -> Plot:
    """Plot the median against the number of seeds. A crossing is a change of ranking."""
    marks, all_medians = list[Mark](), []
    for name, style in races.create_line_styles(race).items():
        values = races.clip_to_axis_range(race, race.results(name))
        counts = np.linspace(1, len(values), min(len(values), MAX_MEDIAN_COUNT)).round()
        medians = [np.median(values[: int(count)]) for count in counts]
        xy = stack_columns(counts, medians)
        marks += [style | {"xy": xy, "width": 2.2}, create_points(xy[-1:], style["colour"], 3.5)]
        all_medians += medians
    ticks = (
        [(tick, str(tick)) for tick in range(1, race.planned_seed_count + 1)]
        if race.planned_seed_count < 6
        else None
    )
    x = Axis("seeds", 0.5, race.planned_seed_count + 0.5, ticks=ticks)
    y = fit_axis(race.problem.score_labels["fitness"], all_medians)
    return Plot("The median so far", x, y, marks, grid=True, legend=False)


def compute_default_target(race: Race) -> float:
    """Return the median of all results, rounded to three significant digits."""
    results = [value for name in race.setups for value in race.results(name)]
    return float(f"{np.median(results or [0]):.3g}")


def plot_success_rates(race: Race, target: float, legend: bool) -> Plot:
    """Plot the fraction of runs that have reached `target` against the evaluations."""
    marks = [
        style
        | {
            "xy": stack_columns(
                runs[0].curve_evaluations, np.mean([run.curve <= target for run in runs], 0)
            )
        }
        for name, style in races.create_line_styles(race).items()
        if (runs := race.runs[name])
    ]
    return Plot(
        f"{race.problem.title}: runs that have reached {format_significant(target, 10)}",
        Axis("evaluations", 0, max(setup.budget for setup in race.setups.values())),
        Axis("fraction of the runs", -0.03, 1.03, ticks=PERCENT_TICKS),
        marks[::-1],
        grid=True,
        legend=legend,
    )


def create_ranking_table(race: Race, comparisons: Sequence[PairwiseComparison], note: str) -> Text:
    """Return one row per algorithm, in order of median fitness."""
    labels = {
        score: label
        for score, label in race.problem.score_labels.items()
        if score != "test_fitness" or len(race.problem.score_labels) == 2  # the only test score
    }
    published = {name: find_published_scores(setup) for name, setup in race.setups.items()}
    ranks = race.places() if race.finished_seed_count else dict.fromkeys(race.setups, 0)
    against_leader, styles = (
        _index_by_opponent(next(iter(ranks)), comparisons),
        races.create_line_styles(race),
    )

    columns: dict[str, list[Cell]] = {
        "": [f"{rank}. {name}" if rank else name for name, rank in ranks.items()],
        "parameters": [
            Span(format_settings(race.setups[name]) or "none", small=True) for name in ranks
        ],
        f"median {labels['fitness']}": [
            Span(races.format_median(race, name), bold=True) for name in ranks
        ],
    }
    if comparisons:
        columns["wins against the first"] = [
            f"{comparison.get_win_rate(name):.0%}, {comparison.p_text}"
            if (comparison := against_leader.get(name))
            else ""
            for name in ranks
        ]
    for score, label in labels.items():
        means = [
            format_mean_and_sd(race.results(name, score)) if race.finished_seed_count else "…"
            for name in ranks
        ]
        columns[f"mean {label} (sd)"] = list(means)
        if any(published.values()):
            columns[f"published {label}"] = [
                Span(str(scores[score]) if (scores := published[name]) else "", colours.GREY)
                for name in ranks
            ]
    rows = [Row(list(columns), style="head")]
    rows += [
        Row(cells, key=styles[name]) for name, *cells in zip(ranks, *columns.values(), strict=True)
    ]
    test_description = (
        "Wins: the fraction of all pairs of runs. p: Mann-Whitney, with Holm's correction. "
        f"Results within {race.precision:g} tie."
    )
    caption = " ".join(
        filter(
            None,
            [
                note,
                *_describe_tuned_presets(race),
                *list_caveats(race),
                test_description if comparisons else "",
            ],
        )
    )
    return Text("", rows, caption=caption, contains_answer=True)


def _describe_tuned_presets(race: Race) -> list[str]:
    """Return sentences that name the tuned presets, since tuning biases a comparison."""
    tuning_problems = {name: get_tuning_problem(setup) for name, setup in race.setups.items()}
    sentences = []
    for problem in filter(None, dict.fromkeys(tuning_problems.values())):
        names = [name for name in tuning_problems if tuning_problems[name] == problem]
        others = [setup for name, setup in race.setups.items() if name not in names]
        if any(map(has_custom_parameters, others)):  # those may have been tuned too
            sentences.append(f"Preset tuned on {problem}: {format_list(names)}.")
        else:
            are_all_tuned = len(names) > 1 and not others
            subject = "all algorithms" if are_all_tuned else f"only {format_list(names)}"
            sentences.append(f"Tuned on {problem}: {subject}.")
    return sentences


def list_caveats(race: Race) -> list[str]:
    """Return sentences on a gradient of 0, an unequal start, and code that has been edited."""
    methods = dict.fromkeys(setup.method for setup in race.setups.values())
    has_backprop = any(method.follows_gradient for method in methods)
    gradient_note = race.problem.gradient_note if has_backprop else ""
    return [gradient_note, race.describe_unequal_start(), *map(describe_stale_code, methods)]
