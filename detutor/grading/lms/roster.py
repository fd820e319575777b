"""Reading the student IDs from a plain list, or from a roster that an LMS exported."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from detutor.course.assignment import normalize_student_id
from detutor.datasets import text_files, workbooks
from detutor.datasets.number_parsing import normalize_text
from detutor.errors import InputError
from detutor.grading.lms.editable_csv import EditableCsv
from detutor.grading.lms.worksheets import (
    MAX_TITLE_ROW_COUNT,
    clean_identifier,
    is_canvas_header,
    is_canvas_student,
)

# In order of preference, and without spaces or punctuation: first those that students know.
_ID_HEADINGS = (
    *("studentid", "studentnumber", "studentno", "idnumber", "sisuserid", "sisid", "orgdefinedid"),
    *("matriculationnumber", "matrikelnummer", "idnummer"),
    *("sisloginid", "loginid", "username", "login", "anmeldename"),
    *("emailaddress", "email", "emailadresse", "userid", "id"),
)
_NAME_HEADINGS = ("name", "fullname", "student", "firstname", "lastname", "surname")
_EMAIL_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_MISSING_VALUE = re.compile(r"[-–?]*|N/A|n/a|NaN|[A-Z/0]+[!?]")  # the last is a spreadsheet's error
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?[Ee]\+\d+")


@dataclass(frozen=True)
class Roster:
    student_ids: list[str]
    column: str = ""  # its heading; empty for a plain list
    remarks: str = ""  # why the columns that are preferred were not used


def read_roster(path: Path, id_column: str = "") -> Roster:
    """Read the student IDs in the file `path`.

    Parameters
    ----------
    path : Path
        A text file with one ID on each line, or a CSV or workbook with headings.
    id_column : str
        The heading of the IDs. By default, the first usual one that has an ID for every student.

    Raises
    ------
    InputError
        If no column identifies every student.
    """
    content = text_files.read_bytes(path)
    if workbooks.is_workbook(content):
        rows = workbooks.parse_workbook(content, str(path)).rows
    else:
        rows = EditableCsv(content, str(path)).rows
    rows = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    if not rows:
        raise InputError(f"{path} lists no student")
    expected_headings = [_simplify_heading(id_column)] if id_column else _ID_HEADINGS
    header_index = _find_header(rows, {*expected_headings, *_NAME_HEADINGS})
    if not id_column and not any(any(row[1:]) for row in rows):
        has_header = _simplify_heading(rows[0][0]) in (*_ID_HEADINGS, *_NAME_HEADINGS, "students")
        student_ids = [row[0] for row in rows[has_header:]]
        if error := _find_id_error(student_ids):
            raise InputError(f"{path} {error}")
        return Roster(student_ids)
    header, *rows = rows[header_index or 0 :]
    if is_canvas_header(headings := list(map(normalize_text, header))):
        rows = [row for row in rows if is_canvas_student(headings, row)]
    headings = list(map(_simplify_heading, header))
    rows = [row for row in rows if _simplify_heading(row[0]) not in ("total", "sum")]
    columns = [[clean_identifier(row[index]) for row in rows] for index in range(len(header))]
    indices = [headings.index(heading) for heading in expected_headings if heading in headings]
    if not id_column:
        indices += [
            index
            for index, column in enumerate(columns)
            if all(map(_EMAIL_ADDRESS.fullmatch, column)) and "@" not in header[index]
        ]
    errors: list[str] = []
    for index in indices:
        if not (error := _find_id_error(columns[index])):
            return Roster(columns[index], header[index], "".join(errors))
        errors.append(f"The column {header[index]!r} {error}. ")
    raise InputError(
        f"{path} has several columns, and none {f'named {id_column!r} ' if id_column else ''}has "
        f"an ID for every student. {''.join(errors[:1])}Expected one ID on each line, or a row of "
        f"headings and one of them as --id-column. Its first row is {header[:12]}"
    )


def _find_header(rows: list[list[str]], known_headings: set[str]) -> int | None:
    """Return the index of the row with the most known headings, which may follow a title."""
    counts = [
        len(known_headings.intersection(map(_simplify_heading, row)))
        for row in rows[:MAX_TITLE_ROW_COUNT]
    ]
    return counts.index(max(counts)) if any(counts) else None


def _find_id_error(student_ids: list[str]) -> str:
    if not student_ids:
        return "lists no student"
    for number, student_id in enumerate(student_ids, 1):
        if _MISSING_VALUE.fullmatch(student_id):
            return f"has no ID for student {number}"
    if rounded_id := next(filter(_ROUNDED_NUMBER.fullmatch, student_ids), None):
        return f"has {rounded_id!r}, which a spreadsheet has rounded"
    student_id, count = Counter(map(normalize_student_id, student_ids)).most_common(1)[0]
    return f"lists {student_id!r} twice" if count > 1 else ""


def _simplify_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", normalize_text(heading))
