"""The gradebook's exports: the CSV, the feedback files, the written answers and the class table."""

import hashlib
import json
import re
from collections import UserString
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from detutor.core.atomic_io import OutputDirectory
from detutor.errors import InputError
from detutor.export.tables import encode_csv
from detutor.grading.class_table import generate_class_rows
from detutor.grading.feedback import render_feedback
from detutor.grading.grade_table import MAIN_COLUMNS, TRAILING_COLUMNS
from detutor.grading.gradebook import Gradebook
from detutor.grading.marks import compute_totals, get_typed_mark
from detutor.grading.notes import create_notes
from detutor.grading.paths import OutputPaths
from detutor.grading.records import (
    UNKNOWN_ASSIGNMENT,
    AssignmentRecord,
    Entry,
    ExportedRow,
    format_points,
    parse_points,
)

MAX_CELL_LENGTH = 30_000  # Excel holds 32,767 characters
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)


def render_csv(gradebook: Gradebook) -> tuple[bytes, list[ExportedRow]]:
    """Return the CSV and its rows. The rows are stored, so that typed cells can be found later."""
    with gradebook.transaction():
        records = gradebook.load_assignments()
        entries = _sort_entries(gradebook.load_entries(), records)
        notes = create_notes(entries, records)
        rows = [
            _create_row(entry, records.get(entry.assignment, UNKNOWN_ASSIGNMENT), notes[entry.id])
            for entry in entries
        ]
        for row in rows:
            gradebook.add_exported_row(row.cells["row_key"], row)
        used_columns = {column for row in rows for column in row.cells}
        task_columns = [
            column
            for record in records.values()
            for column, (kind, _) in record.edit_columns.items()
            if kind == "mark" or column in used_columns
        ]
        columns = [*MAIN_COLUMNS, *task_columns, *TRAILING_COLUMNS]
        columns += [*gradebook.load_custom_columns(), *(key for row in rows for key in row.cells)]
    headings = {name: f"'{name}" if name[0] in "=+-@" else name for name in columns}
    table = (
        {heading: _protect_number(row.cells.get(name, "")) for name, heading in headings.items()}
        for row in rows
    )
    return encode_csv(table), rows


def write_feedback(gradebook: Gradebook, paths: OutputPaths) -> list[Path]:
    """Write the feedback files, the page of written answers and any class table.

    Returns
    -------
    list of Path
        The new versions of files that the lecturer has edited, which are never replaced.
    """
    records, entries = gradebook.load_assignments(), gradebook.load_entries(include_removed=True)
    paths.feedback_directory.mkdir(parents=True, exist_ok=True)
    directory, new_versions = OutputDirectory(paths.feedback_directory), []
    for entry in entries:
        if entry.is_removed:
            directory.delete_file(entry.feedback_name)
        elif entry.is_submission:
            text = render_feedback(entry, records.get(entry.assignment, UNKNOWN_ASSIGNMENT))
            content = text.encode("utf-8-sig", errors="replace")
            new_versions.append(_write_file(directory, entry.feedback_name, content))
    graded = [entry for entry in entries if entry.grade and not entry.is_removed]
    page = _TEMPLATES.get_template("written-answers.html").render(
        assignments=records.values(), entries=graded, format_points=format_points
    )
    name, content = paths.written_answers.name, page.encode(errors="replace")
    directory = OutputDirectory(paths.csv.parent)
    new_versions.append(_write_file(directory, name, content))
    if class_rows := list(generate_class_rows(graded)):
        content = encode_csv(iter(class_rows))
        new_versions.append(_write_file(directory, paths.class_table.name, content))
    else:
        directory.delete_file(paths.class_table.name)
    return [path for path in new_versions if path]


def _write_file(directory: OutputDirectory, name: str, content: bytes) -> Path | None:
    path = directory.path / name
    if path.is_file() and path.read_bytes() == content:
        if not directory.has_written(name, content):
            directory.record_file(name, content)
        return None
    for candidate in (path, path.with_suffix(f".updated{path.suffix}")):
        try:
            directory.write_file(candidate.name, content)
            return None if candidate == path else candidate
        except InputError:  # the lecturer has edited it
            if directory.has_written(candidate.name, content):
                return None
    return None


def _sort_entries(entries: Sequence[Entry], records: dict[str, AssignmentRecord]) -> list[Entry]:
    order = {name: index for index, name in enumerate(records)}
    return sorted(entries, key=lambda entry: order.get(entry.assignment, len(order)))


def _create_row(entry: Entry, record: AssignmentRecord, notes: list[str]) -> ExportedRow:
    attempt, totals = entry.attempt, compute_totals(entry, record)
    sums = {
        "points": totals.test_points,
        "out_of": totals.max_test_points,
        "written": totals.written_points,
        "written_out_of": totals.max_written_points,
        "total_points": totals.total_points,
        "total_out_of": totals.max_total_points,
    }
    cells = {name: "" if value is None else format_points(value) for name, value in sums.items()}
    cells |= {
        "file": attempt.path,
        "student": entry.student,
        "assignment": entry.assignment,
        "feedback": entry.feedback_name,
        "sender": entry.sender.name,
        "attempt": str(entry.attempts.index(attempt) + 1),
        "attachments": ", ".join(dict.fromkeys(Path(p).name for p in attempt.attachments)),
    }
    marks = entry.grade.marks if entry.grade else {}
    # The grade can be from an earlier version of the assignment, which had other tests.
    test_points = {name: mark.out_of for name, mark in marks.items()} or record.test_points
    for column, (kind, name) in replace(record, test_points=test_points).edit_columns.items():
        if kind == "mark":
            computed = format_points(marks[name].points) if name in marks else ""
            cells[column] = get_typed_mark(entry, record, name) or computed
        elif entry.get_edit(kind, name) or name not in test_points:
            cells[column] = entry.get_edit(kind, name)
    cells = {name: _clean_text(text) for name, text in cells.items()}
    for (kind, name), edit in entry.edits.items():
        if kind == "column" and edit.value:
            cells[name] = edit.value
    typed_notes = cells.get("notes", "")
    notes = [_clean_text(note)[:1000] for note in notes[:25]]
    notes = [note for note in notes if note not in typed_notes]
    cells["notes"] = " ".join(filter(None, [*notes, typed_notes]))
    digest = hashlib.sha256(json.dumps([entry.id, cells], sort_keys=True).encode()).hexdigest()
    return ExportedRow(entry.id, attempt.id, cells | {"row_key": f"r{digest[:12]}"}, notes)


def _clean_text(text: str) -> str:
    """A student's text must not break the CSV's next import."""
    text = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", text[:MAX_CELL_LENGTH])
    return " ".join(text.split()) if "  " in text else text.strip()


def _protect_number(text: str) -> str | UserString:
    """`csv_bytes` escapes a str that starts with "-", but a penalty of -1 must stay a number."""
    return UserString(text) if text.startswith("-") and parse_points(text) is not None else text
