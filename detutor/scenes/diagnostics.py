"""Convergence diagnostics of a run: curves over time, and the verdict panel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from detutor.diagnosis.convergence import Verdict
from detutor.diagnosis.niches import ALL_APPROACHED, ALL_FOUND
from detutor.diagnosis.variance import is_formula_applicable, predict_growth
from detutor.experiments.history import History
from detutor.optimizers.constraint_handling import mask_infeasible
from detutor.problems.problem import Array
from detutor.scenes import colours
from detutor.scenes.primitives import (
    LOG_AXIS_MINIMUM,
    PERCENT_TICKS,
    Axis,
    LineMark,
    PerFrame,
    Plot,
    PointsMark,
    Row,
    Span,
    Text,
    create_band,
    create_line,
    create_points,
    create_rule,
    fit_axis,
    stack_columns,
)
from detutor.scenes.user_state import plot_state_groups

PERCENT_AXIS = Axis("", -0.03, 1.03, ticks=PERCENT_TICKS)
VERDICT_COLOURS = {
    "solved": colours.GREEN,
    "converged": colours.GREEN,
    ALL_FOUND: colours.GREEN,
    "still improving": colours.BLUE,
    ALL_APPROACHED: colours.BLUE,
}


@dataclass(frozen=True)
class DiagnosticPlotter:
    """Plots a run, and optionally a pinned run, against generations or evaluations."""

    history: History
    pinned: History | None
    x_unit: str  # "generations" or "evaluations"
    legend_labels: tuple[str, str]  # of `history` and `pinned`

    @property
    def _histories(self) -> list[History]:
        return [self.history, self.pinned] if self.pinned else [self.history]

    def plot_fitness(self, has_cursor: bool = True) -> Plot:
        minimum = LOG_AXIS_MINIMUM if self.history.setup.problem.never_negative else -np.inf
        if self.pinned:
            curves = self._create_run_curves(
                [history.best_fitness for history in self._histories], minimum
            )
        elif self.history.setup.problem.noise:
            return self._plot_noisy_fitness(has_cursor)
        else:
            best, median = (
                self.history.best_fitness.clip(minimum),
                self.history.median_fitness.clip(minimum),
            )
            names = ("median", "best")
            if self.history.setup.penalty and self.history.setup.problem.is_constrained:
                names = ("median, with its penalty", "best feasible")  # the first may be lower
            curves = [
                self._create_curve(self.history, median, colours.INK, names[0], (5, 3), 1.8),
                self._create_curve(self.history, best, colours.RED, names[1]),
            ]
        plot = self._create_plot("Best fitness" if self.pinned else "Fitness", curves)
        return plot if has_cursor else replace(plot, marks=curves)

    def _plot_noisy_fitness(self, has_cursor: bool) -> Plot:
        observed = mask_infeasible(np.nanmin(self.history.fitness, axis=1))
        curves = [
            self._create_curve(self.history, observed, colours.INK, "believed", (5, 3), 1.8),
            self._create_curve(self.history, self.history.best_fitness, colours.RED, "true"),
        ]
        y = fit_axis("", [observed, self.history.best_fitness], log=False)
        plot = self._create_plot("Fitness of the best", curves, y)
        return plot if has_cursor else replace(plot, marks=curves)

    def plot_diversity(self) -> Plot:
        diversities = [history.diversity for history in self._histories]
        return self._create_plot(
            "Diversity", self._create_run_curves(diversities, LOG_AXIS_MINIMUM), legend=False
        )

    def plot_acceptance_rate(self) -> Plot:
        rates = [
            _smooth_trial_rate(history, attrgetter("acceptance_rate"))
            for history in self._histories
        ]
        return self._create_plot(
            "Successful trials", self._create_run_curves(rates, 0), PERCENT_AXIS, legend=False
        )

    def plot_repair_rate(self) -> Plot:
        rates = [
            _smooth_trial_rate(history, attrgetter("repair_rate")) for history in self._histories
        ]
        return self._create_plot(
            "Trials repaired", self._create_run_curves(rates, 0), PERCENT_AXIS, legend=False
        )

    def plot_feasible_fraction(self) -> Plot:
        fractions = [history.feasible_fraction for history in self._histories]
        return self._create_plot(
            "Feasible fraction", self._create_run_curves(fractions, 0), PERCENT_AXIS, legend=False
        )

    def plot_parameter_memories(self) -> Plot:
        """Plot the mean and the range of the success-history memories of F and CR."""
        run, x = self.history, self._get_x_values(self.history)
        assert run.adaptation
        marks = []
        for name, memory, colour, dash in (
            ("F", run.adaptation.f, colours.PURPLE, ()),
            ("CR", run.adaptation.cr.clip(0), colours.GREEN, (5, 3)),
        ):
            marks.append(create_band(x, memory.min(axis=1), memory.max(axis=1), colour))
            marks.append(self._create_curve(run, memory.mean(axis=1), colour, name, dash))
        if run.setup.has_population_reduction:
            active_fraction = run.is_active.mean(axis=1)
            marks.append(
                self._create_curve(run, active_fraction, colours.GREY, "NP / first NP", (2, 3), 2)
            )
        return self._create_plot("Memories", marks, Axis("", 0, 1.05))

    def plot_self_adaptation(self) -> Plot:
        """Plot the median and the interquartile range of jDE's per-individual F and CR."""
        trials, x = self.history.trials, self._get_x_values(self.history)
        assert trials
        marks = []
        for name, values, colour, dash in (
            ("F", trials.inherited_f, colours.PURPLE, ()),
            ("CR", trials.inherited_cr, colours.GREEN, (5, 3)),
        ):
            low, median, high = np.quantile(values, [0.25, 0.5, 0.75], axis=1)
            marks += [
                create_band(x, low, high, colour),
                self._create_curve(self.history, median, colour, name, dash),
            ]
        maximum = max(1.0, float(np.quantile(trials.inherited_f, 0.95)))
        return self._create_plot("Individuals' F and CR", marks, Axis("", 0, 1.05 * maximum))

    def plot_user_state(self) -> list[Plot]:
        """Plot the numbers that a user's operators keep in `state`, if there are any."""
        x = self._get_x_values(self.history)
        cursor = create_rule(colours.INK, x=PerFrame(x), alpha=0.6)
        plots = plot_state_groups(self.history.state, x, self.x_unit)
        return [replace(plot, marks=[*plot.marks, cursor]) for plot in plots]

    def plot_variance_growth(self, mean_growth: tuple[Array, Array] | None, run_count: int) -> Plot:
        """Plot the relative population variance without selection, and its prediction."""
        history, growth = self.history, self.history.variance / (self.history.variance[0] or 1)
        marks: list[LineMark | PointsMark] = [
            self._create_curve(
                self.history, growth.clip(LOG_AXIS_MINIMUM), colours.RED, "this run", width=1.5
            )
        ]
        if is_formula_applicable(history.setup.method.name, history.setup.values):
            predicted = predict_growth(history.setup, history.generation)
            visible = np.where(
                predicted < 3 * growth.max(), predicted.clip(LOG_AXIS_MINIMUM), np.nan
            )
            marks.append(self._create_curve(self.history, visible, colours.INK, "formula", (6, 4)))
        if mean_growth:
            x = np.interp(mean_growth[0], history.generation, self._get_x_values(self.history))
            xy = stack_columns(x, mean_growth[1].clip(LOG_AXIS_MINIMUM))
            marks.append(create_points(xy, colours.BLUE, 4, label=f"mean of {run_count} runs"))
        return self._create_plot("Variance, over its first value", marks)

    def _get_x_values(self, history: History) -> Array:
        return history.evaluations if self.x_unit == "evaluations" else history.generation

    def _create_curve(
        self,
        history: History,
        y: Array,
        colour: str,
        label: str,
        dash: Sequence[int] = (),
        width: float = 2.5,
    ) -> LineMark:
        return create_line(
            stack_columns(self._get_x_values(history), y), colour, width, dash=dash, label=label
        )

    def _create_run_curves(self, values: Sequence[Array], minimum: float) -> list[LineMark]:
        if not self.pinned:
            return [self._create_curve(self.history, values[0].clip(minimum), colours.RED, "")]
        return [
            self._create_curve(
                self.history, values[0].clip(minimum), colours.RED, self.legend_labels[0]
            ),
            self._create_curve(
                self.pinned, values[1].clip(minimum), colours.BLUE, self.legend_labels[1], (7, 4)
            ),
        ]

    def _create_plot(
        self,
        title: str,
        marks: Sequence[LineMark | PointsMark],
        y: Axis | None = None,
        legend: bool = True,
    ) -> Plot:
        histories = self._histories
        x = Axis(
            self.x_unit, 0, max(float(self._get_x_values(history)[-1]) for history in histories)
        )
        y = y or fit_axis("", np.concatenate([mark["xy"][:, 1] for mark in marks]))
        cursors = [
            create_rule(colours.INK, x=PerFrame(self._get_x_values(history)), alpha=0.6)
            for history in histories
        ]
        return Plot(title, x, y, [*marks, *cursors], grid=True, legend=legend)


def create_verdict_panel(verdict: Verdict) -> Text:
    colour = VERDICT_COLOURS.get(verdict.name, colours.RED)
    name = Span(f"{verdict.name.capitalize()}. ", colour, bold=True)
    rows = [Row([[name, verdict.evidence]]), Row([verdict.advice], style="faint")]
    if verdict.details:
        rows.append(Row([Span(verdict.details, small=True)]))
    return Text("", rows, kind="verdict", contains_answer=True)


def _smooth_trial_rate(history: History, get_rate: Callable[[History], Array]) -> Array:
    """Return the smoothed rate, or NaN for a method that makes no trials."""
    return (
        _compute_moving_average(get_rate(history))
        if history.trials
        else np.full(len(history), np.nan)
    )


def _compute_moving_average(rates: Array) -> Array:
    """Average over a window of about 5% of the run, ignoring NaN."""
    window = np.ones(len(rates) // 40 * 2 + 1)
    is_defined = ~np.isnan(rates)
    counts = np.convolve(is_defined, window, "same").clip(min=1)
    return np.where(is_defined, np.convolve(np.nan_to_num(rates), window, "same") / counts, np.nan)
