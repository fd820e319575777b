"""Results as table rows, and rows as CSV. The column names are a stored format."""

import csv
import io
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from detutor.experiments.challenge import Challenge, Tries, Try
from detutor.experiments.history import Generation, History
from detutor.experiments.local_fits import FinishedFit, LocalFit
from detutor.experiments.races import Race, Repeats
from detutor.experiments.results import Result
from detutor.experiments.runs import Run, Runs, Solutions
from detutor.experiments.state_history import StateHistory
from detutor.experiments.suites import Suite
from detutor.experiments.sweeps import Sweep
from detutor.experiments.tuning import Tuning
from detutor.export.front_tables import (
    create_numbered_columns,
    generate_dominance_rows,
    generate_front_rows,
    generate_hypervolume_rows,
)
from detutor.optimize.minimization import Minimum
from detutor.optimize.multimodal.optima import Optima
from detutor.optimize.multiobjective import ParetoFront
from detutor.optimizers.constraint_handling import mask_infeasible
from detutor.problems.neural.network import TrainingProblem
from detutor.problems.problem import Array
from detutor.scenes.network import unscale_targets

Row = dict[str, Any]
FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
# Text that starts like a formula, but has no operand to compute with: -1, +2.5e3, -1,5 %, or "+".
SIGNED_CONSTANT = re.compile(r"[+-][.,]?\d[\d.,]*(?:[eE][+-]?\d+)?(?: ?%)?|[+-]+", re.ASCII)
TABLE_NAMES = {
    History: "generations",
    Race: "runs",
    Sweep: "map",
    Tuning: "candidates",
    Challenge: "scores",
    Tries: "tries",
    Repeats: "repeats",
    Suite: "suite",
    LocalFit: "local method",
    FinishedFit: "parameters",
}


def encode_csv(rows: Iterator[Row]) -> bytes:
    """Encode `rows` as UTF-8, with the byte order mark that Excel requires."""
    table, file = list(rows), io.StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(name for row in table for name in row)))
    writer.writerow({name: _escape_cell(name) for name in writer.fieldnames})
    writer.writerows({name: _escape_cell(cell) for name, cell in row.items()} for row in table)
    return file.getvalue().encode("utf-8-sig")


def generate_rows(result: Result) -> Iterator[Row]:
    match result:
        case ParetoFront():
            yield from generate_front_rows(result.x, result.fun)
        case Run(solutions=Solutions() as solutions) if "hypervolume" in result.scores:
            yield from generate_front_rows(*solutions)
        case History() if result.setup.problem.objective_count > 1:
            yield from generate_hypervolume_rows(result)
        case Generation() if result.objectives is not None:
            yield from generate_dominance_rows(result)
        case Run():
            for evaluations, best in zip(result.curve_evaluations, result.curve, strict=True):
                yield {"evaluations": evaluations, "best": best}
        case Runs():
            for index, run in enumerate(result):
                yield _create_run_row(index, run)
        case Minimum():
            field_names = ("fun", "nfev", "nit", "success", "message", "maxcv")
            row = {name: getattr(result, name) for name in field_names}
            yield row | _create_coordinate_columns("x", result.x)
        case Optima():
            for x, value, is_global in zip(result.x, result.fun, result.is_global, strict=True):
                columns = x if isinstance(x, dict) else _create_coordinate_columns("x", x)
                prefix = "objective_" if "fun" in columns else ""  # a variable is named fun
                yield {f"{prefix}fun": value, "is_global": is_global} | columns
        case Generation():
            trials, competitor_fitness = result.trials, result.competitor_fitness
            is_crowding = (trials.competitor != np.arange(len(trials.competitor))).any()
            for target_index, is_accepted in enumerate(trials.accepted):
                target, trial = mask_infeasible(
                    np.array([result.fitness[target_index], trials.fitness[target_index]])
                )
                fitness_columns = {"target_fitness": target, "trial_fitness": trial}
                if is_crowding:
                    fitness_columns |= {
                        "competitor": trials.competitor[target_index],
                        "competitor_fitness": mask_infeasible(competitor_fitness)[target_index],
                    }
                yield {
                    "target": target_index,
                    **fitness_columns,
                    "won": is_accepted,
                    **_create_coordinate_columns("x", trials.x[target_index]),
                }
        case Try():
            yield from generate_rows(Tries([result]))
        case StateHistory():
            series = result.split_series()
            for index, generation in enumerate(result.generation):
                yield {"generation": generation} | {key: series[key][index] for key in series}
        case History():
            series = result.state.split_series()
            for index, x in enumerate(result.best_x):
                time_columns = {
                    "generation": result.generation[index],
                    "evaluations": result.evaluations[index],
                }
                fitness = {
                    "best": result.best_fitness[index],
                    "median": result.median_fitness[index],
                }
                yield (
                    time_columns
                    | fitness
                    | result.setup.problem.compute_scores(x)
                    | {f"state.{key}": values[index] for key, values in series.items()}
                    | _create_coordinate_columns("x", x)
                )
        case Race():
            for name, runs in result.runs.items():
                setup = result.setups[name]
                setup_columns = {
                    "problem": setup.problem.name,
                    "contender": name,
                    "method": setup.method.name,
                }
                for index, run in enumerate(runs):
                    yield setup_columns | _create_run_row(index, run) | dict(setup.parameters)
        case Suite():
            for race in result.races:
                yield from generate_rows(race)
        case LocalFit():
            for x, sum_of_squares, evaluation_count in zip(
                result.path, result.sums_of_squares, result.evaluations, strict=True
            ):
                yield {
                    "evaluations": evaluation_count,
                    "best": sum_of_squares,
                    **result.problem.compute_scores(x),
                }
        case FinishedFit(fit=fit):
            for name, value in fit.parameters.items():
                yield {
                    "parameter": name,
                    "value": value,
                    "standard_error": fit.standard_errors[name],
                    "active_bound": fit.active_bounds.get(name, ""),
                    "sum_of_squares": fit.sum_of_squares,
                }
        case Sweep():
            for y_index, x_index, index in np.argwhere(~np.isnan(result.scores["fitness"])):
                cell = {
                    result.x.name: result.x_values[x_index],
                    result.y.name: result.y_values[y_index],
                }
                yield (
                    cell
                    | {"run": index}
                    | {
                        score: values[y_index, x_index, index]
                        for score, values in result.scores.items()
                    }
                )
        case Tuning():
            for candidate in result.candidates:
                yield {"restart": candidate.restart + 1, **candidate.parameters} | {
                    "runs_done": len(candidate.results),
                    "mean_fitness": np.mean(candidate.results),
                    "accepted": candidate.sample.accepted,
                    "winner": candidate is result.winner,
                    "fresh_fitness": result.fresh_fitness
                    if candidate is result.winner
                    else math.nan,
                }
        case Challenge():
            for name, scores in result.summary.items():
                yield {"entry": name, **scores, **result.entries[name].parameters}
        case Tries():
            for index, attempt in enumerate(result.tries, 1):
                score_columns = {"tuning": attempt.tuning_score, "fresh": attempt.fresh_score}
                yield {
                    "try": index,
                    **attempt.parameters,
                    **score_columns,
                    "best": attempt is result.best,
                }
        case Repeats():
            for index, comparison in enumerate(result.lowest_p_comparisons):
                yield {
                    "seed": result.first_race.seed + index,
                    "ahead": comparison.ahead,
                    "behind": comparison.behind,
                    "p": comparison.p,
                    "win_rate": comparison.win_rate,
                    "identical": comparison.identical,
                    "clear": comparison.clear,
                }


def _create_run_row(index: int, run: Run) -> Row:
    return {"run": index, "evaluations": run.evaluations, "fitness": run.fitness, **run.scores}


def _create_coordinate_columns(name: str, x: Array) -> Row:
    """Return one column per coordinate, or no columns if there are more than 100."""
    return create_numbered_columns(name, x) if len(x) <= 100 else {}


def generate_prediction_rows(problem: TrainingProblem, x: Array) -> Iterator[Row]:
    """Yield the predictions of weights `x`, ordered by line number in the source file."""
    rows = []
    for name, split in (("training", problem), ("test", problem.test_problem)):
        if split and split.data.classes:
            classes = np.array(split.data.classes)
            columns = {
                "class": classes[split.data.labels],
                "predicted": classes[split.predict_classes(x)],
            }
        elif split:
            targets, predicted = (
                unscale_targets(split, y).T for y in (split.data.targets, split.compute_outputs(x))
            )
            columns = _label_columns("value", targets) | _label_columns("predicted", predicted)
        else:
            continue
        for line, *cells in zip(
            split.data.lines, *(column.tolist() for column in columns.values()), strict=True
        ):
            rows.append({"line": line, "rows": name, **dict(zip(columns, cells, strict=True))})
    yield from sorted(rows, key=lambda row: row["line"])


def _label_columns(name: str, columns: Array) -> dict[str, Array]:
    if len(columns) == 1:
        return {name: columns[0]}
    return {f"{name} {number}": column for number, column in enumerate(columns, 1)}


def _escape_cell(cell: Any) -> Any:
    """Write NaN as an empty cell, and escape text that a spreadsheet would run as a formula."""
    if isinstance(cell, float) and math.isnan(cell):
        return ""
    if isinstance(cell, str) and FORMULA_START.match(cell) and not SIGNED_CONSTANT.fullmatch(cell):
        return f"'{cell}"
    return cell
