"""Pairwise comparisons and rankings of algorithms by their results."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detutor.analysis.mann_whitney import run_mann_whitney_test
from detutor.core.formatting import format_significant
from detutor.problems.problem import Array

SIGNIFICANCE_LEVEL = 0.05  # family-wise error rate over all the pairs compared
DEFAULT_PRECISION = 1e-8  # smaller differences are ties, as in the BBOB benchmarks

Results = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class PairwiseComparison:
    """The comparison of two algorithms' results.

    Attributes
    ----------
    ahead, behind : str
        The algorithm with the higher win rate, and the other one.
    p : float
        The p-value of the Mann-Whitney test, after Holm's correction.
    win_rate : float
        The probability that a run of `ahead` beats a run of `behind`: Vargha and Delaney's A.
    identical : bool
        Whether the results are equal, run for run.
    """

    # The field names are CSV columns.
    ahead: str
    behind: str
    p: float
    win_rate: float
    identical: bool

    @property
    def clear(self) -> bool:
        """Whether the difference is statistically significant."""
        return self.p < SIGNIFICANCE_LEVEL

    @property
    def p_text(self) -> str:
        if self.p < 0.001:
            return "p < 0.001"
        return (
            f"p = {self.p:.3g}" if round(self.p, 3) == SIGNIFICANCE_LEVEL else f"p = {self.p:.2g}"
        )

    def get_win_rate(self, name: str) -> float:
        """Return the fraction of run pairs that algorithm `name` wins. A tie counts half."""
        return self.win_rate if name == self.ahead else 1 - self.win_rate

    def __str__(self) -> str:
        if self.identical:
            return f"{self.ahead} and {self.behind} gave the very same results."
        if self.win_rate == 0.5:
            return f"{self.ahead} and {self.behind} tie on these seeds; more seeds might part them."
        if self.clear:
            evidence = f"wins {self.win_rate:.0%} of pairings, {self.p_text}"
            return f"{self.ahead} is ahead of {self.behind}, and hardly by luck ({evidence})."
        return (
            f"{self.ahead} wins {self.win_rate:.0%} of pairings with {self.behind}, "
            f"but that could be luck ({self.p_text})."
        )


def compare_pairs(
    results: Results,
    pairs: Sequence[tuple[str, str]] | None = None,
    precision: float = DEFAULT_PRECISION,
) -> list[PairwiseComparison]:
    """Compare pairs of algorithms by Mann-Whitney tests, with Holm's correction.

    Parameters
    ----------
    results : mapping of str to sequence of float
        Each algorithm's final fitness values.
    pairs : sequence of (str, str), optional
        By default, all pairs.
    precision : float
        The bin width within which results tie.

    Returns
    -------
    list of PairwiseComparison
        In the order of `pairs`.
    """
    quantized = quantize_results(results, precision)
    pairs = list(itertools.combinations(results, 2)) if pairs is None else pairs
    tests = [run_mann_whitney_test(quantized[a], quantized[b]) for a, b in pairs]
    corrected_p_values = apply_holm_correction([p for _, p in tests])
    comparisons = []
    for (a, b), (u, _), p in zip(pairs, tests, corrected_p_values, strict=True):
        loss_rate = u / (len(results[a]) * len(results[b]))
        ahead, behind = (b, a) if loss_rate > 0.5 else (a, b)
        identical = list(results[a]) == list(results[b])
        comparisons.append(
            PairwiseComparison(ahead, behind, p, max(loss_rate, 1 - loss_rate), identical)
        )
    return comparisons


def rank_algorithms(results: Results, precision: float = DEFAULT_PRECISION) -> dict[str, int]:
    """Return ranks from 1, best first, by median and then by win rate. Ties share a rank."""
    quantized = quantize_results(results, precision)
    pooled = np.sort(np.concatenate(list(quantized.values())))

    def compute_sort_key(values: Array) -> tuple[float, float]:
        lower_count = int(np.sum(pooled.searchsorted(values, "left")))
        higher_count = int(np.sum(len(pooled) - pooled.searchsorted(values, "right")))
        return float(np.median(values)), (lower_count - higher_count) / (len(values) * len(pooled))

    sort_keys = {name: compute_sort_key(values) for name, values in quantized.items()}
    return {
        name: 1 + sum(other < sort_keys[name] for other in sort_keys.values())
        for name in sorted(sort_keys, key=sort_keys.__getitem__)
    }


def quantize_results(
    results: Mapping[str, Sequence[float] | Array], precision: float
) -> dict[str, Array]:
    """Return each result's bin index above the lowest result, so that 1e-69 ties with 1e-59."""
    finite = [value for values in results.values() for value in values if math.isfinite(value)]
    lowest = min(finite, default=0.0)
    with np.errstate(over="ignore"):
        return {
            name: np.floor(np.subtract(values, lowest) / precision)
            for name, values in results.items()
        }


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Multiply the smallest of m p-values by m, the next by m - 1, and so on (Holm 1979)."""
    order = np.argsort(p_values)
    corrected_p_values = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected_p_values[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected_p_values.tolist()


def format_mean_and_sd(values: Sequence[float]) -> str:
    """Return "mean (standard deviation)", the format of the paper's tables."""
    mean = format_significant(float(np.mean(values)), keep_zeros=True)
    if len(values) == 1 or not np.isfinite(values).all():
        return mean
    sd = float(np.std(values, ddof=1)) if np.ptp(values) else 0  # not the mean's rounding error
    return f"{mean} ({format_significant(sd, 2)})"
