"""The text that a student receives."""

from collections.abc import Iterator
from textwrap import indent

from detutor.grading.marks import Totals, compute_totals, get_effective_marks, get_typed_mark
from detutor.grading.notes import describe_status, lacks_student_id
from detutor.grading.records import AssignmentRecord, Entry, parse_points

_INDENTATION = "    "


def render_feedback(entry: Entry, record: AssignmentRecord) -> str:
    """Return the content of the entry's feedback file. `row_import.py` parses it."""
    lines = [f"Feedback for {entry.student}, on {entry.attempt.path}", ""]
    totals, grade = compute_totals(entry, record), entry.grade
    if totals.total_points is not None and (
        totals.written_points is not None or totals.total_points != totals.test_points
    ):
        lines.append(f"In total, {totals.total_points:g} of {totals.max_total_points:g} points.")
    if totals.test_points is not None and (
        grade or totals.test_points or entry.get_edit("column", "points")
    ):
        points_text = f"{totals.test_points:g} of {totals.max_test_points:g} points"
        lines += [f"{points_text} for the code and the experiment.", ""]
    marks = get_effective_marks(entry)
    for name, mark in marks.items():
        comment = mark.comment.replace("\n", f"\n{_INDENTATION}")
        lines += [f"{name}: {mark.points:g} of {mark.out_of:g}", _INDENTATION + comment]
    for name, out_of in record.test_points.items():
        if name not in marks:
            lines += _describe_manual_mark(entry, record, name, out_of)
    lines += _describe_written_answers(entry, record, totals)
    if not grade:
        return "\n".join([*lines, describe_status(entry), ""])
    lines.append("")
    if lacks_student_id(entry):
        lines.append("Your notebook has no student ID, so it has no variant of the experiment.")
    for attempt in entry.attempts[entry.attempts.index(entry.attempt) + 1 :]:
        if attempt.evaluations and attempt.evaluations[-1].status == "rejected":
            reason = attempt.evaluations[-1].error
            lines.append(f"Your later file {attempt.path} was not graded: {reason}.")
    notes = grade.notes if grade.grading_digest else []  # imported ones are for the lecturer
    return "\n".join([*lines, *notes, *grade.cell_errors, ""])


def summarize_marks(entry: Entry, record: AssignmentRecord) -> list[str]:
    """Return one short text for each task: its mark, and the lecturer's comment."""
    marks, totals = get_effective_marks(entry), compute_totals(entry, record)
    summaries = [] if entry.grade else [describe_status(entry)]
    for name, out_of in record.max_points.items():
        points = parse_points(get_typed_mark(entry, record, name))
        if name in marks:
            points, out_of = marks[name].points, marks[name].out_of
        comment = " ".join(entry.get_edit("comment", name).split())
        if points is not None:
            summaries.append(f"{name}: {points:g} of {out_of:g}. {comment}".strip())
        elif name in totals.unmarked_questions:
            summaries.append(f"{name}: not marked yet. {comment}".strip())
        elif comment:
            summaries.append(f"{name}: {comment}")
    if len(record.questions) > 1 and totals.written_points is not None:
        summaries.append(
            f"Written answers: {totals.written_points:g} of {totals.max_written_points:g}."
        )
    return list(filter(None, summaries))


def _describe_written_answers(
    entry: Entry, record: AssignmentRecord, totals: Totals
) -> Iterator[str]:
    if totals.written_points is not None:
        yield from (
            "",
            f"Written answers: {totals.written_points:g} of {totals.max_written_points:g}",
        )
    answers = entry.grade.answers if entry.grade else {}
    for question in record.questions:
        name = question.name
        if lines := _describe_manual_mark(entry, record, name, question.points):
            yield from lines
        elif name in answers and not entry.get_edit("column", "written"):
            yield f"{name}:"
            yield "    Your lecturer marks this." if answers[name] else "    No answer was found."


def _describe_manual_mark(
    entry: Entry, record: AssignmentRecord, name: str, out_of: float
) -> list[str]:
    points = parse_points(get_typed_mark(entry, record, name))
    comment_lines = indent(entry.get_edit("comment", name), _INDENTATION).splitlines()
    if points is None:
        return [f"{name}:", *comment_lines] if comment_lines else []
    return [f"{name}: {points:g} of {out_of:g} points", *comment_lines]
