"""What a checkpoint knows about its objective function, and which differences are changes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from detutor.optimizers.fingerprint import CODE

MAX_NAMED_PATH_COUNT = 3


class FunctionHistory:
    """The hashes that each path of the function's fingerprint has had."""

    def __init__(self) -> None:
        self._hashes: dict[str, set[str]] = defaultdict(set)
        self._state_paths: set[str] = set()  # that the evaluations themselves have changed

    def add_record(self, record: Mapping[str, Any]) -> None:
        """Its key "function" has a valid fingerprint, or "state" what evaluations changed in it."""
        function, state = dict(record.get("function", {})), dict(record.get("state", {}))
        for path in self._hashes.keys() - self._state_paths if function else ():
            del self._hashes[path]  # later values may be wrong for an earlier version
        for path, digest in (function | state).items():
            self._hashes[path].add(str(digest))
        self._state_paths |= state.keys()

    def find_changed_paths(self, fingerprint: Mapping[str, str]) -> set[str]:
        """Return the paths with a new hash. One that is added or removed changes its parent's."""
        paths = fingerprint.keys() & self._hashes.keys()
        return {path for path in paths if fingerprint[path] not in self._hashes[path]}

    def is_state(self, path: str) -> bool:
        """Return whether evaluations have changed `path`, or the length of a list that it is in."""
        lists = (path[: match.start()] for match in re.finditer(r"/\[", path))
        return not self._state_paths.isdisjoint([path, *lists])


def describe_paths(paths: Iterable[str]) -> str:
    """Name the innermost of `paths` for an error message, as in "its code, model.kernel"."""
    paths, descriptions = sorted(paths), []
    for path in paths:
        if any(other.startswith(f"{path}/") for other in paths):
            continue
        parts = [part for part in path.split("/") if part and not part.isdecimal()]
        name = ".".join(part for part in parts if part not in (CODE, "function", "__call__"))
        if CODE in parts:
            name = f"the code of {name}" if name else "its code"
        descriptions.append(name.replace(".[", "[") or "its definition")
    names = list(dict.fromkeys(descriptions))
    ending = " and more" if len(names) > MAX_NAMED_PATH_COUNT else ""
    return ", ".join(names[:MAX_NAMED_PATH_COUNT]) + ending
