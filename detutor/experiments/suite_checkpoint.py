"""The finished runs of a suite on disk, so that the same call resumes after an interruption.

The file is JSON Lines: a header, then one run per line. It is only appended to, and a line that a
crash has cut short is skipped. A run is stored under a hash of all that determines it, so a call
with more seeds or methods reuses it, and a call with another problem or budget does not.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.experiments.executor import map_parallel
from detutor.experiments.run_cache import run_cached
from detutor.experiments.runs import Run, Solutions, run_search
from detutor.experiments.setups import Setup
from detutor.optimizers.fingerprint import compute_fingerprint
from detutor.problems.multiobjective import MultiobjectiveProblem
from detutor.problems.problem import Problem
from detutor.rng.seeds import Seed

HEADER = json.dumps({"format": "detutor suite checkpoint", "version": 1}).encode()
PROBE_COUNT = 3  # points at which the objective function is evaluated, to identify it

CheckpointPath = str | os.PathLike[str] | None
Task = tuple[Setup, Seed]


class SuiteCheckpoint:
    """Executes runs, except those in the file at `path`. With None, nothing is stored."""

    def __init__(self, path: CheckpointPath) -> None:
        if path is not None and not (isinstance(path, str | os.PathLike) and os.fspath(path)):
            raise InputError(f"checkpoint is {format_value(path)}; expected the path of a file")
        self._path = None if path is None else Path(path).expanduser().resolve()
        self._runs = _read_runs(self._path) if self._path else {}
        self._descriptions: dict[object, Any] = {}  # by problem and by method

    def map_runs(self, tasks: Sequence[Task], job_count: int | None) -> Iterator[Run]:
        """Yield the run of each (setup, seed), in order."""
        if self._path is None:
            yield from map_parallel(run_cached, tasks, job_count)
            return
        keys = [self._compute_key(*task) for task in tasks]
        pending = {
            key: task for key, task in zip(keys, tasks, strict=True) if key not in self._runs
        }
        new_runs = map_parallel(run_cached, pending.values(), job_count)
        with closing(new_runs):  # type: ignore[type-var]
            for key in keys:
                if key not in self._runs:
                    self._runs[key] = next(new_runs)
                    _append_run(self._path, key, self._runs[key])
                yield self._runs[key]

    def run_task(self, setup: Setup, seed: Seed) -> Run:
        """Return one run, which is executed in this thread unless it is stored."""
        if self._path is None:
            return run_search(setup, seed)
        if (key := self._compute_key(setup, seed)) not in self._runs:
            self._runs[key] = run_search(setup, seed)
            _append_run(self._path, key, self._runs[key])
        return self._runs[key]

    def _compute_key(self, setup: Setup, seed: Seed) -> str:
        descriptions, problem, method = self._descriptions, setup.problem, setup.method
        if problem not in descriptions:
            descriptions[problem] = _describe_problem(problem)
        if method not in descriptions:
            code = method.code_snapshot and compute_fingerprint(method.code_snapshot.functions)
            descriptions[method] = [method.name, code, version("detutor")]
        parts = [descriptions[problem], descriptions[method], setup.values, setup.budget, seed]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def _describe_problem(problem: Problem) -> list[Any]:
    fractions = np.arange(1, PROBE_COUNT * problem.dimensions + 1) * 0.618034 % 1
    points = problem.lower + fractions.reshape(PROBE_COUNT, -1) * (problem.upper - problem.lower)
    evaluate = (
        problem.evaluate_objectives
        if isinstance(problem, MultiobjectiveProblem)
        else problem.fitness
    )
    objectives, values = evaluate(points), problem.compute_violation(points)
    # A stochastic function cannot be identified by its values.
    if np.array_equal(evaluate(points[0]), objectives[0], equal_nan=True):
        values = np.append(objectives, values)
    bounds = [problem.lower.tolist(), problem.upper.tolist()]
    start = [problem.start_range, problem.start_points]
    # A change of a Python function may leave its values at those points as they were.
    code = compute_fingerprint(getattr(getattr(problem, "source", problem), "fun", None))
    return [problem.summary, bounds, start, code, [f"{value:.9g}" for value in values]]


def _read_runs(path: Path) -> dict[str, Run]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:  # fails now if the file cannot be written later
            file.seek(0)
            if not (first_line := file.readline(len(HEADER) + 2)):
                file.write(HEADER)
                return {}
            if first_line.rstrip() != HEADER:
                raise InputError(
                    f"checkpoint {path} exists but is not the checkpoint of a suite, and was not "
                    "changed; expected a new path or the checkpoint of an earlier call"
                )
            runs = {}
            for line in file:
                with suppress(ValueError, TypeError, KeyError):
                    key, record = json.loads(line)
                    runs[key] = _decode_run(record)
            return runs
    except OSError as error:
        raise InputError(f"checkpoint {path} cannot be used: {error.strerror}") from None


def _encode_array(array: Any) -> Any:
    return array.tolist() if array.size else {"shape": array.shape}


def _decode_array(value: Any) -> Any:
    return np.empty(value["shape"]) if isinstance(value, dict) else np.array(value)


def _decode_run(record: dict[str, Any]) -> Run:
    arrays = {name: _decode_array(record[name]) for name in ("x", "curve", "curve_evaluations")}
    solutions = record["solutions"] and Solutions(*map(_decode_array, record["solutions"]))
    fields: dict[str, Any] = record | arrays | {"solutions": solutions}
    return Run(**fields)


def _append_run(path: Path, key: str, run: Run) -> None:
    line = json.dumps([key, vars(run)], default=_encode_array)
    with path.open("ab") as file:
        file.write(f"\n{line}".encode())  # the file may end in an incomplete line
        file.flush()
        os.fsync(file.fileno())
