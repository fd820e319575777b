"""Generating the CSV's notes, which flag entries for the lecturer's review."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from detutor.course.assignment import normalize_student_id
from detutor.grading.grade_table import MAXIMUM_COLUMN_BY_SUM
from detutor.grading.python_files import is_python_path
from detutor.grading.records import AssignmentRecord, Entry, format_points, parse_points
from detutor.grading.senders import is_same_name, is_similar_name, normalize_name
from detutor.grading.similarity import find_copies


def create_notes(
    entries: Sequence[Entry], records: dict[str, AssignmentRecord]
) -> dict[int, list[str]]:
    """Return the notes on each entry, by its ID."""
    notes = {
        entry.id: [
            *_describe_evaluation(entry, records.get(entry.assignment)),
            *_describe_history(entry),
            *describe_edits(entry, records.get(entry.assignment)),
        ]
        for entry in entries
    }
    by_assignment = defaultdict(list)
    for entry in entries:
        by_assignment[entry.assignment].append(entry)
    for group in by_assignment.values():
        for entry, note in (
            *_compare_ids(group),
            *_compare_senders(group),
            *_describe_copies(group),
        ):
            notes[entry.id].append(note)
    return notes


def describe_status(entry: Entry) -> str:
    """Return why the entry has no grade, or "" if it has one."""
    evaluation = entry.evaluation
    if not evaluation:
        return "" if entry.attempt.is_imported else "It is not graded yet."
    if evaluation.status == "rejected":
        return f"The file was not graded: {evaluation.error}."
    if evaluation.status == "failed":
        return (
            f"Grading failed, which is not the student's fault: {evaluation.error}. Grade it again."
        )
    return ""


def lacks_student_id(entry: Entry) -> bool:
    """Return whether the entry's notebook has no ID. A .py file needs none."""
    return not (entry.attempt.student_id or is_python_path(entry.attempt.path))


def _describe_evaluation(entry: Entry, record: AssignmentRecord | None) -> Iterator[str]:
    if not (grade := entry.grade):
        yield from filter(None, [describe_status(entry)])
        return
    if lacks_student_id(entry):
        yield "It has no student ID."
    yield from grade.notes
    if grade.cell_errors:
        yield f"{len(grade.cell_errors)} of the student's own cells failed."
    if record and grade.grading_digest not in ("", record.grading_digest):
        yield "It was graded with an earlier version of the assignment. Use --regrade to update it."
    notebooks = [path for path in entry.attempt.attachments if path.lower().endswith(".ipynb")]
    if notebooks:
        yield f"It came with {_list_paths(notebooks)}, which was not graded."


def _describe_history(entry: Entry) -> Iterator[str]:
    current_index = entry.attempts.index(entry.attempt)
    for index, attempt in enumerate(entry.attempts):
        label = f"Attempt {index + 1} ({attempt.path})"
        latest = attempt.evaluations[-1] if attempt.evaluations else None
        if index < current_index and attempt.grades:
            yield f"{label} earned {format_points(attempt.grades[-1].points)} and is superseded."
        elif index > current_index:
            reason = f"could not be graded: {latest.error}" if latest else "is not graded yet"
            yield f"{label} {reason}. The earlier grade stands."
        elif index == current_index and latest and attempt.grades:
            points = [format_points(grade.points) for grade in attempt.grades]
            if latest.status != "graded":
                yield f"Regrading failed: {latest.error}. The earlier grade stands."
            elif earlier_points := [each for each in points if each != points[-1]]:
                yield f"Regrading changed its points from {earlier_points[-1]} to {points[-1]}."


def describe_edits(entry: Entry, record: AssignmentRecord | None) -> Iterator[str]:
    """Yield what is doubtful about the marks that the lecturer entered."""
    maxima: dict[tuple[str, str], float] = {}
    if record:
        maxima = {("mark", name): points for name, points in record.max_points.items()}
        maxima["column", "points"] = sum(record.test_points.values())
        maxima["column", "written"] = sum(question.points for question in record.questions)
        maxima["column", "total_points"] = sum(record.max_points.values())
        marked_names = [each.name for each in record.questions if entry.get_edit("mark", each.name)]
        if len(record.questions) > 1 and marked_names and entry.get_edit("column", "written"):
            yield f"Your entry for written replaces your marks for {', '.join(marked_names)}."
    has_outdated_mark = False
    for (kind, name), edit in entry.edits.items():
        if not edit.value or not (
            kind == "mark" or (kind == "column" and name in MAXIMUM_COLUMN_BY_SUM)
        ):
            continue
        has_outdated_mark |= edit.attempt_id != entry.attempt.id
        points, maximum = parse_points(edit.value), maxima.get((kind, name))
        if points is None:
            yield f"Your entry for {name} is not a number."
        elif maximum and not 0 <= points <= maximum:
            yield f"Your mark for {name} is not between 0 and {format_points(maximum)}."
    if has_outdated_mark:
        yield "Your marks were entered for an earlier attempt."


def _compare_ids(entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    by_id, by_sender = defaultdict(list), defaultdict(list)
    for entry in entries:
        if entry.attempt.student_id:
            by_id[normalize_student_id(entry.student)].append(entry)
        if entry.sender.key:
            by_sender[normalize_name(entry.sender.key), entry.sender.lms_id].append(entry)
    noted_ids = set()
    for subject, groups in (("student ID is in", by_id), ("sender's name is on", by_sender)):
        for group in groups.values():
            for entry in group:
                others = [
                    other.attempt.path or "a typed row" for other in group[:5] if other is not entry
                ]
                if others and entry.id not in noted_ids:
                    noted_ids.add(entry.id)
                    yield entry, f"The same {subject} {_list_paths(others, len(group) - 1)}."


def _compare_senders(entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    """Flag a typed ID that differs from the sender's name, where the two can be compared."""
    named = [entry for entry in entries if entry.sender.key and entry.attempt.student_id]
    mismatches = [entry for entry in named if not is_similar_name(entry.sender.name, entry.student)]
    are_ids_names = len(mismatches) <= len(named) / 2
    are_ids_unrelated = len(named) >= 4 and len(mismatches) > 0.75 * len(named)
    senders = {normalize_name(entry.sender.key): entry for entry in entries if entry.sender.key}
    for entry in named:
        owner = senders.get(normalize_name(entry.student), entry)
        is_other_sender = owner is not entry and not is_same_name(entry.sender.key, entry.student)
        # A student number cannot be checked against a person's name.
        is_number = re.search(r"\d", entry.student) and not re.search(r"\d", entry.sender.key)
        typed_id, sender_id = map(normalize_student_id, (entry.student, entry.sender.key))
        has_same_shape = re.sub(r"\d", "0", typed_id) == re.sub(r"\d", "0", sender_id)
        is_comparable = are_ids_names or has_same_shape or not (is_number or are_ids_unrelated)
        if is_other_sender or (is_comparable and entry in mismatches):
            yield (
                entry,
                f"The typed ID {entry.student[:60]!r} differs from the sender's, "
                f"{entry.sender.name!r}.",
            )


def _describe_copies(entries: Sequence[Entry]) -> Iterator[tuple[Entry, str]]:
    copies = find_copies(entries)
    student_ids = {entry.id: normalize_student_id(entry.student) for entry in entries}
    for entry in entries:
        named_ids = {entry.id}
        for subject, group in copies.get(entry.id, []):
            others = [
                other
                for other in group
                if other.id not in named_ids and student_ids[other.id] != student_ids[entry.id]
            ]
            named_ids |= {other.id for other in others}
            if others:
                paths = _list_paths([other.attempt.path for other in others[:3]], len(others))
                yield entry, f"Possible copy: it has the same {subject} as {paths}."


def _list_paths(paths: Sequence[str], total_count: int = 0) -> str:
    omitted_count = (total_count or len(paths)) - 3
    return ", ".join(paths[:3]) + (f" and {omitted_count} more" if omitted_count > 0 else "")
