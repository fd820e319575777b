"""The files that belong to a grades CSV."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from detutor.errors import InputError

_GRADEBOOK_SUFFIX = "-gradebook.sqlite"
_FEEDBACK_SUFFIX = "-feedback"
_OUTPUT_NAME = re.compile(
    r".*-(gradebook\.sqlite(-journal)?|(written-answers|optimizers)(\.updated)?\.(html|csv))"
)
FEEDBACK_ZIP_COMMENT = b"Feedback written by detutor"


@dataclass(frozen=True)
class OutputPaths:
    csv: Path

    @property
    def gradebook(self) -> Path:
        return self.csv.with_name(self.csv.stem + _GRADEBOOK_SUFFIX)

    @property
    def lock(self) -> Path:
        return self.csv.with_name(f".{self.gradebook.name}.lock")

    @property
    def feedback_directory(self) -> Path:
        return self.csv.with_name(self.csv.stem + _FEEDBACK_SUFFIX)

    @property
    def written_answers(self) -> Path:
        """Not in the feedback directory, since it shows the marking schemes."""
        return self.csv.with_name(f"{self.csv.stem}-written-answers.html")

    @property
    def class_table(self) -> Path:
        return self.csv.with_name(f"{self.csv.stem}-optimizers.csv")

    def is_output(self, path: Path) -> bool:
        """Return whether grading wrote `path`, for this CSV or for another."""
        if path.name.endswith(_FEEDBACK_SUFFIX) and path.is_dir():
            is_current = path.resolve() == self.feedback_directory.resolve()
            return is_current or (path / ".written-by-detutor").exists()
        if path.name.endswith(f"{_FEEDBACK_SUFFIX}.zip") and path.is_file():
            return is_feedback_zip(path)
        return bool(_OUTPUT_NAME.fullmatch(path.name)) or (
            path.suffix in (self.csv.suffix, ".csv", ".xlsx", ".ods")
            and (path.resolve() == self.csv.resolve() or OutputPaths(path).written_answers.exists())
        )


def is_feedback_zip(path: Path) -> bool:
    """Return whether `detutor export` wrote the file `path`. A zip ends in its comment."""
    return path.read_bytes().endswith(FEEDBACK_ZIP_COMMENT)


def find_gradebook(csv_path: Path | None) -> OutputPaths:
    """Return the paths beside `csv_path`, or else those of the current directory's gradebook.

    Raises
    ------
    InputError
        If there are no grades there, or if several gradebooks could be meant.
    """
    if not csv_path:
        names = sorted(path.name for path in Path().glob(f"*{_GRADEBOOK_SUFFIX}"))
        candidates = [f"{name.removesuffix(_GRADEBOOK_SUFFIX)}.csv" for name in names]
        if len(candidates) > 1 and "grades.csv" not in candidates:
            raise InputError(f"this directory has {', '.join(candidates)}; pass one as --grades")
        csv_path = Path(candidates[0] if len(candidates) == 1 else "grades.csv")
    paths = OutputPaths(csv_path.resolve() if csv_path.is_symlink() else csv_path)
    if not (paths.csv.exists() or paths.gradebook.exists()):
        raise InputError(
            f"there are no grades in {csv_path}. Run `detutor grade` first, or pass its --out "
            "as --grades"
        )
    return paths


def generate_feedback_stems(student: str, assignment_name: str) -> Iterator[str]:
    """Yield names for a feedback file, best first, that are valid on every system."""

    def sanitize(text: str) -> str:
        return re.sub(r"[^\w@-]+", "-", text).strip("-").encode()[:100].decode(errors="ignore")

    stem = sanitize(student)[:60] or "student"
    if not re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", stem, re.IGNORECASE):  # Windows' devices
        yield stem
    if assignment_name:
        yield (stem := f"{stem}-{sanitize(assignment_name)}")
    yield from (f"{stem}-{number}" for number in itertools.count(2))
