"""The gradebook's record types. Their field names are stored in the database as JSON keys."""

import re
from dataclasses import dataclass, field
from typing import Literal

from detutor.course.optimizer_tasks import ProblemResult
from detutor.grading.autograder import Mark
from detutor.grading.senders import Sender

EditKind = Literal["mark", "comment", "column"]


@dataclass(frozen=True)
class Question:
    """A question that the lecturer marks."""

    name: str
    points: float
    text: str
    marking_scheme: str
    is_code: bool = False


@dataclass(frozen=True)
class AssignmentRecord:
    name: str
    column_prefix: str  # of its tests' columns, fixed when it is first stored
    test_points: dict[str, float]
    questions: list[Question]
    grading_digest: str = ""
    is_custom: bool = False  # from --course

    @property
    def max_points(self) -> dict[str, float]:
        """The points of each test, and then of each question, by name."""
        return self.test_points | {question.name: question.points for question in self.questions}

    @property
    def edit_columns(self) -> dict[str, tuple[EditKind, str]]:
        """By the heading of a column in the CSV, the kind and name of the edit that it holds."""
        columns: dict[str, tuple[EditKind, str]] = {}
        qualifier = "" if self.column_prefix == "task " else self.column_prefix
        for name in self.max_points:
            prefix = self.column_prefix if name in self.test_points else f"written {qualifier}"
            columns[prefix + name] = "mark", name
            columns[f"comment {qualifier}{name}"] = "comment", name
        return columns


UNKNOWN_ASSIGNMENT = AssignmentRecord("", "task ", {}, [])


@dataclass(frozen=True)
class Evaluation:
    """One grading. "rejected" is the file's fault and earns 0; "failed" is the grader's."""

    status: Literal["graded", "rejected", "failed"]
    error: str = ""
    marks: dict[str, Mark] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    cell_errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    grading_digest: str = ""  # empty if it was imported from a CSV
    seconds: float = 0
    megabytes: int = 0
    code_fingerprint: str = ""
    is_model_code: bool = False
    module_digest: str = ""  # of the .py files that were graded with the main file
    optimizer_results: dict[str, list[ProblemResult]] = field(default_factory=dict)  # by test

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks.values())


@dataclass
class Attempt:
    id: int
    path: str
    origin: str
    digest: str
    student_id: str
    evaluations: list[Evaluation] = field(default_factory=list)
    attachments: dict[str, str] = field(default_factory=dict)  # the latest digest of each path

    @property
    def is_imported(self) -> bool:
        return not self.origin

    @property
    def grades(self) -> list[Evaluation]:
        """The successful evaluations, oldest first."""
        return [each for each in self.evaluations if each.status == "graded"]


@dataclass(frozen=True)
class Edit:
    value: str
    attempt_id: int | None


@dataclass
class Entry:
    """One sender's submissions for one assignment. A row typed into the CSV has one attempt."""

    id: int
    assignment: str
    sender: Sender
    feedback_name: str
    is_removed: bool = False
    attempts: list[Attempt] = field(default_factory=list)
    edits: dict[tuple[EditKind, str], Edit] = field(default_factory=dict)

    @property
    def attempt(self) -> Attempt:
        """The attempt that counts: the last one with a grade, or else the last one."""
        return next((each for each in self.attempts[::-1] if each.grades), self.attempts[-1])

    @property
    def is_submission(self) -> bool:
        """False for a row of totals that was typed into the CSV."""
        return bool(self.student or self.attempt.path)

    @property
    def evaluation(self) -> Evaluation | None:
        """The evaluation that counts. One that failed never displaces a grade."""
        return next(iter((self.attempt.grades or self.attempt.evaluations)[::-1]), None)

    @property
    def grade(self) -> Evaluation | None:
        return self.attempt.grades[-1] if self.attempt.grades else None

    @property
    def student(self) -> str:
        return self.get_edit("column", "student") or self.attempt.student_id or self.sender.name

    def get_edit(self, kind: EditKind, name: str) -> str:
        edit = self.edits.get((kind, name))
        return edit.value if edit else ""


@dataclass(frozen=True)
class ExportedRow:
    entry_id: int
    attempt_id: int | None
    cells: dict[str, str]
    generated_notes: list[str]


def parse_points(text: str) -> float | None:
    """Return the number in `text`, with any locale's decimal mark, or None if it is not one.

    >>> parse_points("2,5"), parse_points("2.5"), parse_points("good")
    (2.5, 2.5, None)
    """
    text = re.sub("[,٫．，]", ".", text.strip()).replace("−", "-")
    is_number = re.fullmatch(r"[-+]?(\d{1,9}(\.\d*)?|\.\d+)([eE][-+]?0?\d)?", text)
    return float(text) if is_number else None


def format_points(points: float) -> str:
    return f"{points + 0:.6f}".rstrip("0").rstrip(".")
