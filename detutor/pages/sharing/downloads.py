"""The files that a page's results can be downloaded as."""

from collections.abc import Callable, Sequence
from functools import partial

from detutor.experiments.history import Generation, History
from detutor.experiments.results import Result
from detutor.export import front_tables, tables
from detutor.problems.control.cart_pole import CartPoleProblem
from detutor.problems.neural.model import model
from detutor.problems.neural.network import TrainingProblem
from detutor.problems.problem import Array, Problem

Download = tuple[str, Callable[[], bytes]]  # a file name, and a function that returns the content


def list_result_downloads(
    page_name: str, results: Sequence[Result], frame: int
) -> dict[str, Download]:
    """Return the downloads by label. A trained network is that of the snapshot at `frame`."""
    downloads: dict[str, Download] = {}
    for result in results:
        table_name = (
            "trials" if isinstance(result, Generation) else tables.TABLE_NAMES[type(result)]
        )
        files: dict[str, Download] = {
            f"CSV: {table_name}": (f"{page_name}-{table_name}.csv", partial(_encode_result, result))
        }
        if isinstance(result, History) and isinstance(result.setup.problem, TrainingProblem):
            weights = result.best_x[min(frame, len(result) - 1)]
            files |= _list_network_downloads(result.setup.problem, weights)
        if isinstance(result, History) and isinstance(result.setup.problem, CartPoleProblem):
            # Its frames are the steps of episodes, and not snapshots.
            files |= _list_model_download(result.setup.problem, result.best_x[-1])
        files |= _list_front_downloads(result, frame)
        if files.keys() & downloads.keys():  # the second of two runs
            files = {
                f"{label}, other run": (f"other-{file_name}", encode)
                for label, (file_name, encode) in files.items()
            }
        downloads |= files
    return downloads


def describe_snapshot(results: Sequence[Result], frame: int) -> str:
    """Return a sentence that names the generation of the downloadable network or front, if any."""
    for result in results:
        if isinstance(result, History) and isinstance(result.setup.problem, CartPoleProblem):
            return "The trained network is the best of the whole run."
        if isinstance(result, History) and (subject := _get_snapshot_subject(result)):
            current, last = result.generation[[min(frame, len(result) - 1), -1]]
            if current == last:
                return f"{subject} {current:,}, the last."
            return f"{subject} {current:,}, which is on show. The last is {last:,}."
    return ""


def _get_snapshot_subject(history: History) -> str:
    if isinstance(history.setup.problem, TrainingProblem):
        return "The trained network and its predictions are those of generation"
    has_front = history.setup.problem.objective_count > 1
    return "The non-dominated set is that of generation" if has_front else ""


def _encode_result(result: Result) -> bytes:
    return tables.encode_csv(tables.generate_rows(result))


def _list_front_downloads(result: Result, frame: int) -> dict[str, Download]:
    if isinstance(result, History) and result.setup.problem.objective_count > 1:
        name = "non-dominated set"
        rows = partial(front_tables.generate_snapshot_rows, result, min(frame, len(result) - 1))
    elif isinstance(result, Generation) and result.survival:
        name, rows = "candidates", partial(front_tables.generate_candidate_rows, result.survival)
    else:
        return {}
    return {f"CSV: {name}": (f"{name.replace(' ', '-')}.csv", lambda: tables.encode_csv(rows()))}


def _list_model_download(problem: Problem, weights: Array) -> dict[str, Download]:
    return {"Trained network": ("network.json", lambda: model(problem, weights).to_json().encode())}


def _list_network_downloads(problem: TrainingProblem, weights: Array) -> dict[str, Download]:
    return _list_model_download(problem, weights) | {
        "CSV: predictions": (
            "predictions.csv",
            lambda: tables.encode_csv(tables.generate_prediction_rows(problem, weights)),
        ),
    }
