"""The class table: statistics of every student's optimizer on each hidden problem."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from detutor.analysis.comparisons import (
    DEFAULT_PRECISION,
    compare_pairs,
    quantize_results,
    rank_algorithms,
)
from detutor.analysis.friedman import compute_friedman_p_value, compute_ranks
from detutor.course.optimizer_tasks import ProblemResult
from detutor.grading.records import Entry


def generate_class_rows(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    """Yield a row for each student and problem, by task and then by the student's mean rank."""
    groups: dict[tuple[str, str, str], dict[str, list[ProblemResult]]] = defaultdict(dict)
    for entry in entries:
        if grade := entry.grade:
            for task, results in grade.optimizer_results.items():
                # Results from different versions of the hidden problems are not comparable.
                groups[entry.assignment, task, grade.grading_digest][str(entry.id)] = results
    entries_by_id = {str(entry.id): entry for entry in entries}
    for (assignment, task, _), results_by_id in groups.items():
        for key, cells in _compare_students(results_by_id):
            entry = entries_by_id[key]
            identity = {"student": entry.student, "sender": entry.sender.name}
            yield {"assignment": assignment, "task": task} | identity | cells


def _compare_students(
    results_by_id: dict[str, list[ProblemResult]],
) -> Iterator[tuple[str, dict[str, Any]]]:
    samples = [
        {key: result.values for key, result in zip(results_by_id, results, strict=True)}
        for results in zip(*results_by_id.values(), strict=True)
    ]
    with np.errstate(invalid="ignore"):  # a run with no point within the bounds has the value inf
        medians = [
            [np.median(values) for values in quantize_results(sample, DEFAULT_PRECISION).values()]
            for sample in samples
        ]
        ranks = compute_ranks(np.array(medians))  # (problem_count, student_count)
        comparisons = [_compare_with_leader(sample) for sample in samples]
    friedman_p = compute_friedman_p_value(ranks) if min(ranks.shape) > 1 else np.nan
    keys, mean_ranks = list(results_by_id), ranks.mean(axis=0)
    for student_index in np.argsort(mean_ranks, kind="stable"):
        key = keys[student_index]
        for problem_index, result in enumerate(results_by_id[key]):
            values = np.array(result.values)
            has_sd = len(values) > 1 and np.isfinite(values).all()
            win_rate, p = comparisons[problem_index].get(key, (np.nan, np.nan))
            statistics = {
                "best": values.min(),
                "median": result.median,
                "mean": values.mean(),
                "sd": values.std(ddof=1) if has_sd else np.nan,
                "worst": values.max(),
                "thresholds_reached": result.reached_count,
                "thresholds": len(result.thresholds),
                "rank": ranks[problem_index, student_index],
                "mean_rank": mean_ranks[student_index],
                "win_rate_against_leader": win_rate,
                "p_against_leader": p,
                "friedman_p": friedman_p,
            }
            cells = {name: float(f"{value:.6g}") for name, value in statistics.items()}
            cells |= {name: statistics[name] for name in ("thresholds_reached", "thresholds")}
            yield key, {"problem": result.title, "runs": len(values)} | cells


def _compare_with_leader(sample: dict[str, list[float]]) -> dict[str, tuple[float, float]]:
    """Return each other student's win rate and corrected p-value against the best on a problem."""
    leader, *others = rank_algorithms(sample)
    comparisons = compare_pairs(sample, [(leader, other) for other in others])
    return {
        other: (comparison.get_win_rate(other), comparison.p)
        for other, comparison in zip(others, comparisons, strict=True)
    }
