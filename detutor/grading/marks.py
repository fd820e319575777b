"""An entry's effective marks and totals: what was computed, with the lecturer's edits applied."""

from dataclasses import dataclass, replace

from detutor.grading.autograder import Mark
from detutor.grading.gradebook import Gradebook
from detutor.grading.records import AssignmentRecord, Entry, parse_points


@dataclass(frozen=True)
class Totals:
    test_points: float | None  # None until grading has succeeded
    max_test_points: float
    written_points: float | None  # None until a written answer is marked
    max_written_points: float
    total_points: float | None  # an unmarked answer counts as 0
    unmarked_questions: list[str]  # those that still need a mark

    @property
    def max_total_points(self) -> float:
        return self.max_test_points + self.max_written_points


def get_effective_marks(entry: Entry) -> dict[str, Mark]:
    """Return the marks of the entry's tests, with the lecturer's overrides and comments."""
    marks = dict(entry.grade.marks) if entry.grade else {}
    for name, mark in marks.items():
        points = parse_points(entry.get_edit("mark", name))
        if points is not None and points != mark.points:
            mark = replace(mark, points=points, comment="Your lecturer set this mark.")
        if comment := entry.get_edit("comment", name):
            mark = replace(mark, comment=f"{mark.comment} {comment}".strip())
        marks[name] = mark
    return marks


def get_typed_mark(entry: Entry, record: AssignmentRecord, name: str) -> str:
    """Return the text that the lecturer entered as the mark of the test or question `name`."""
    written = entry.get_edit("column", "written") if _is_only_question(record, name) else ""
    return written or entry.get_edit("mark", name)


def store_mark(
    gradebook: Gradebook,
    entry_id: int,
    attempt_id: int | None,
    record: AssignmentRecord,
    name: str,
    text: str,
) -> bool:
    """Store the mark `text` of the test or question `name`. Return whether it is a change."""
    with gradebook.transaction():
        is_change = gradebook.set_edit(entry_id, attempt_id, "mark", name, text)
        if _is_only_question(record, name):
            is_change |= gradebook.set_edit(entry_id, attempt_id, "column", "written", "")
    return is_change


def compute_totals(entry: Entry, record: AssignmentRecord) -> Totals:
    """Add up the entry's marks. A sum that was typed into the CSV replaces the computed one."""

    def add_typed_marks(names: list[str]) -> float | None:
        numbers = [parse_points(entry.get_edit("mark", name)) for name in names]
        present = [number for number in numbers if number is not None]
        return sum(present) if present else None

    def override_sum(column: str, computed: float | None) -> float | None:
        typed = parse_points(entry.get_edit("column", column))
        return computed if typed is None else typed

    marks = get_effective_marks(entry)
    points = sum(mark.points for mark in marks.values()) if marks else None
    if points is None:
        points = add_typed_marks(list(record.test_points))
    if points is None and entry.evaluation and entry.evaluation.status != "failed":
        points = 0
    points = override_sum("points", points)
    question_names = [question.name for question in record.questions]
    written = override_sum("written", add_typed_marks(question_names))
    total = written if entry.attempt.is_imported else None
    if points is not None:
        total = points + (written or 0)
    has_typed_sum = any(override_sum(key, None) is not None for key in ("written", "total_points"))
    unmarked_questions = [
        name
        for name in question_names
        if not has_typed_sum and parse_points(entry.get_edit("mark", name)) is None
        if not entry.grade or entry.grade.answers.get(name) or entry.attempt.attachments
    ]
    return Totals(
        points,
        sum(mark.out_of for mark in marks.values()) or sum(record.test_points.values()),
        written,
        sum(question.points for question in record.questions),
        override_sum("total_points", total),
        unmarked_questions,
    )


def _is_only_question(record: AssignmentRecord, name: str) -> bool:
    """If it is, the CSV's column `written` is that question's mark."""
    return [question.name for question in record.questions] == [name]
