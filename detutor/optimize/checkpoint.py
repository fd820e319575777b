"""A checkpoint is a log of evaluations. A run is determined by its seed, so replaying it resumes.

The file is JSON Lines: a header that identifies the problem, then `[x, value]` per evaluation.
A line that is an object belongs to the `FunctionHistory`. The file is only ever appended to, and a
record that a crash has cut short is skipped.
"""

import hashlib
import json
import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from detutor.core.atomic_io import write_atomically
from detutor.core.formatting import format_count
from detutor.core.parameters import format_value
from detutor.errors import InputError
from detutor.optimize.function_history import FunctionHistory, describe_paths
from detutor.optimizers.fingerprint import compute_fingerprint
from detutor.problems.problem import Array

FORMAT_NAME, FORMAT_VERSION = "detutor checkpoint", 1
MAX_HEADER_BYTES = 100_000_000
SYNC_INTERVAL_SECONDS = 1.0  # a power failure can lose the records of one interval
VALUE_TOLERANCE = 1e-9  # relative; another machine may round differently


class Checkpoint:
    """The log of one problem. Nothing is written before its first evaluation has finished.

    Parameters
    ----------
    path : str or path-like
    function : callable
        The objective function with its arguments. It is only hashed.
    measure_constraints : callable
        Returns the constraint violations at a point, which identify the constraints.
    """

    def __init__(
        self, path: Any, function: Any, measure_constraints: Callable[[Array], list[float]]
    ) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise InputError(f"checkpoint is {format_value(path)}; expected the path of a file")
        self._path = Path(path).expanduser().resolve()  # the objective may change the directory
        self._function, self._measure_constraints = function, measure_constraints
        self._fingerprint, self._history = compute_fingerprint(function), FunctionHistory()
        self._content_hash = hashlib.blake2b(digest_size=4)
        self._header: dict[str, Any] = {}
        self._problem: Mapping[str, Any] = {}
        self._values: dict[bytes, deque[Any]] = defaultdict(deque)  # several, if x was repeated
        self._file: BinaryIO | None = None
        self._next_sync_time = 0.0
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._read_file()
        except OSError as error:
            raise InputError(f"checkpoint {self._path} cannot be used: {error.strerror}") from None

    @property
    def seed(self) -> Any:
        """The seed of the logged run, or None if there is none yet."""
        return self._header.get("problem", {}).get("seed")

    def _read_file(self) -> None:
        with self._path.open("a+b") as file:  # fails now if the file cannot be written later
            file.seek(0)
            if not (first_line := file.readline(MAX_HEADER_BYTES)):
                return
            self._header = self._parse_header(first_line)
            self._history.add_record(self._header)
            for line in file:
                self._content_hash.update(line)
                with suppress(ValueError, TypeError):
                    self._add_record(json.loads(line))

    def _add_record(self, record: Any) -> None:
        if isinstance(record, dict):
            return self._history.add_record(record)
        x, value = record
        if (value := _convert_value(value)) is not None:
            self._values[np.array(x, float).tobytes()].append(value)

    def _parse_header(self, line: bytes) -> dict[str, Any]:
        try:
            header = json.loads(line)
        except (ValueError, RecursionError):
            header = None
        match header:
            case {"format": name, "version": version} if (
                name == FORMAT_NAME and version != FORMAT_VERSION
            ):
                raise InputError(
                    f"checkpoint {self._path} has format version {format_value(version)}; "
                    f"expected {FORMAT_VERSION}. Upgrade detutor to resume it"
                )
            case {"problem": dict(), "function": dict(), "constraints": [list(), list()]}:
                return header
        raise InputError(
            f"checkpoint {self._path} exists but has no valid checkpoint header, and was not "
            "changed; expected a new path or the checkpoint of an earlier call"
        )

    def bind_problem(
        self, problem: Mapping[str, Any], evaluate: Callable[[Array], Any], resume_token: Any
    ) -> None:
        """Raise InputError if the log belongs to another problem.

        Parameters
        ----------
        problem : mapping
            The JSON-like settings that must be equal.
        evaluate : callable
            It is called, once, only if the function's own state has a value that was never logged.
        resume_token : str or None
            Confirms that a changed function has the logged values. It is a hash of the file, so a
            token that stays in the call does not confirm a later change.
        """
        self._problem = json.loads(json.dumps(problem, default=_convert_to_json))
        if not self._header:
            return
        for name, value in self._problem.items():
            if (logged_value := self._header["problem"].get(name)) != value:
                raise self._create_mismatch_error(name, logged_value, value)
        x, logged_violations = self._header["constraints"]
        if not _are_close(violations := self._measure_constraints(np.array(x)), logged_violations):
            name = f"the constraints at x = {format_value(x)}"
            raise self._create_mismatch_error(name, logged_violations, violations)
        token = self._content_hash.hexdigest()
        if not (changed_paths := self._history.find_changed_paths(self._fingerprint)):
            return
        if self._values and resume_token != token:
            is_state = all(map(self._history.is_state, changed_paths))
            if not (is_state and self._reproduces_value(evaluate)):
                count = sum(map(len, self._values.values()))
                raise InputError(
                    f"checkpoint {self._path} belongs to another problem: the objective function "
                    f"has changed in {describe_paths(changed_paths)}. Pass another path, or delete "
                    f"the file to start again. If the change leaves the "
                    f"{format_count(count, 'logged value')} valid, as the fix of a crash may, pass "
                    f"resume_token={token!r} to resume from them"
                )
        self._write_history({"function": self._fingerprint})

    def _reproduces_value(self, evaluate: Callable[[Array], Any]) -> bool:
        """Compare at the first point with a unique value. A penalty could match by chance."""
        texts = {key: repr(values[0]) for key, values in self._values.items()}
        counts = Counter(texts.values())
        key = min(texts, key=lambda key: counts[texts[key]])
        return _are_close(_convert_value(evaluate(np.frombuffer(key).copy())), self._values[key][0])

    def _create_mismatch_error(self, name: str, logged_value: Any, value: Any) -> InputError:
        return InputError(
            f"checkpoint {self._path} belongs to another problem: {name} was "
            f"{format_value(logged_value)}, and is now {format_value(value)}. Pass another path, "
            "or delete the file to start again"
        )

    def take_value(self, x: Array) -> Any:
        """Return the next logged value of `x`, or None. Each record is returned once."""
        values = self._values.get(x.tobytes())
        return values.popleft() if values else None

    def restore_value(self, x: Array, value: Any) -> None:
        """Undo `take_value`."""
        self._values[x.tobytes()].appendleft(value)

    def append_record(self, x: Array, value: Any) -> None:
        """Log an evaluation, unless `value` is not numeric, which the caller reports."""
        if (value := _convert_value(value)) is None:
            return
        if is_first := not self._header:
            self._write_header(x)
        self._write_line([x.tolist(), value])
        if is_first:  # after a kill, `close` is not called
            self._record_state()

    def _write_header(self, x: Array) -> None:
        self._header = {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "problem": self._problem,
            "constraints": [x.tolist(), self._measure_constraints(x)],
            "function": self._fingerprint,
        }
        self._history.add_record(self._header)
        is_empty = self._path.exists() and not self._path.stat().st_size
        write_atomically(self._path, json.dumps(self._header).encode(), replace=is_empty)

    def _write_line(self, record: Any) -> None:
        self._file = file = self._file or self._path.open("ab")
        # The newline comes first, since the file may end in an incomplete record.
        file.write(f"\n{json.dumps(record, default=_convert_to_json)}".encode())
        file.flush()
        if (now := time.monotonic()) >= self._next_sync_time:
            os.fsync(file.fileno())
            self._next_sync_time = now + SYNC_INTERVAL_SECONDS

    def _write_history(self, record: dict[str, Any]) -> None:
        self._history.add_record(record)
        self._write_line(record)

    def _record_state(self) -> None:
        """What the evaluations have changed, such as a cache or a fitted model, is state."""
        fingerprint = compute_fingerprint(self._function)
        if paths := self._history.find_changed_paths(fingerprint):
            self._write_history({"state": {path: fingerprint[path] for path in sorted(paths)}})

    def close(self) -> None:
        if self._file:
            with self._file:
                self._record_state()
                os.fsync(self._file.fileno())


def _convert_value(value: Any) -> Any:
    """Return a float or an array of floats, or None if `value` is neither."""
    with suppress(TypeError, ValueError):
        if value is not None and not np.iscomplexobj(value):
            array = np.array(value, dtype=float)
            return array if array.ndim else float(array)
    return None


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _are_close(values: Any, logged_values: Any) -> bool:
    return (
        values is not None
        and np.size(values) == np.size(logged_values)
        and np.allclose(np.ravel(values), np.ravel(logged_values), VALUE_TOLERANCE, 0, True)
    )
