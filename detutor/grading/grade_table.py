"""Reading a grades CSV after a spreadsheet, in any locale, has saved it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from detutor.datasets import text_files, workbooks
from detutor.datasets.number_parsing import normalize_text
from detutor.errors import InputError

MAIN_COLUMNS = (
    *("file", "student", "points", "out_of", "assignment"),
    *("written", "written_out_of", "notes", "feedback"),
)
TRAILING_COLUMNS = ("total_points", "total_out_of", "sender", "attempt", "attachments", "row_key")
MAXIMUM_COLUMN_BY_SUM = {
    "points": "out_of",
    "written": "written_out_of",
    "total_points": "total_out_of",
}
ROW_KEY = re.compile(r"r[0-9a-f]{12}")  # no spreadsheet takes it for a number or a date


@dataclass(frozen=True)
class TableRow:
    line_number: int
    cells: dict[str, str]  # a row that ends early lacks its last columns


@dataclass(frozen=True)
class GradeTable:
    columns: list[str]
    rows: list[TableRow]


def parse_grade_table(content: bytes, name: str) -> GradeTable:
    """Parse a grades CSV with any separator, encoding, column order and title rows.

    Raises
    ------
    InputError
        If the file `name` is not a table of grades, or a row's cells are shifted.
    """
    if not content.strip(b"\xef\xbb\xbf \t\r\n"):
        return GradeTable([], [])
    known_columns = {*MAIN_COLUMNS, *TRAILING_COLUMNS}
    candidates = [
        (len(names & known_columns), len(header), header, rows[index + 1 :])
        for rows in _split_rows(content, name)
        for index, (_, header) in enumerate(rows[:20])
        if (names := set(map(normalize_heading, header)))
        if "row_key" in names or ({"file", "student"} <= names and names & {"points", "written"})
    ]
    if candidates:
        return _create_table(*max(candidates, key=lambda each: each[:2])[2:], name)
    raise InputError(
        f"{name} exists and is not a table of grades: it lacks the columns file, student and "
        "points. It was left as it is. Choose another --out"
    )


def _split_rows(content: bytes, name: str) -> Iterator[list[tuple[int, list[str]]]]:
    """Yield the numbered rows of the file, once for each way to split it."""
    if workbooks.is_workbook(content):
        sheet = workbooks.parse_workbook(content, name)
        yield list(zip(sheet.lines, sheet.rows, strict=True))
        return
    text = text_files.decode_text(content, name).replace("\ufeff", "").removeprefix("ï»¿")
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        with suppress(csv.Error):
            rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
            yield rows
            # Where the list separator is ";", Excel opens a whole line as the first cell.
            first_cells = [next(csv.reader([row[0]]), []) for _, row in rows]
            width = max(map(len, first_cells[:20]), default=0)
            yield [
                (number, [*cells, *[""] * (width - len(cells)), *row[1:]])
                for (number, row), cells in zip(rows, first_cells, strict=True)
            ]


def _create_table(header: list[str], rows: list[tuple[int, list[str]]], name: str) -> GradeTable:
    columns: list[str] = []
    for index in range(max(map(len, [header, *(row for _, row in rows)]))):
        column = _unescape_cell(header[index]) if index < len(header) else ""
        if normalize_heading(column) in (*MAIN_COLUMNS, *TRAILING_COLUMNS):
            column = normalize_heading(column)
        if column in columns or not column:
            has_values = any(row[index].strip() for _, row in rows if index < len(row))
            column = f"{column or 'column'} {index + 1}" if has_values else ""
        columns.append(column)
    table_rows = []
    for line_number, row in rows:
        cells = {key: _unescape_cell(cell) for key, cell in zip(columns, row, strict=False) if key}
        has_key = ROW_KEY.fullmatch(cells.get("row_key", ""))
        is_too_long = any(map(str.strip, row[len(header) :]))
        is_key_elsewhere = "row_key" in columns and any(map(ROW_KEY.search, row))
        if not has_key and (is_too_long or is_key_elsewhere):
            raise InputError(
                f"the cells in line {line_number} of {name} are not under their headings. Check "
                'its quotes and separators: a mark such as 2,5 must be written 2.5 or "2,5"'
            )
        table_rows.append(TableRow(line_number, cells))
    return GradeTable([column for column in columns if column], table_rows)


def normalize_heading(heading: str) -> str:
    return normalize_text(heading).replace(" ", "_")


def _unescape_cell(cell: str) -> str:
    """Remove the apostrophe that the export puts before text that looks like a formula."""
    return re.sub(r"^'(?=[-=+@])", "", cell.strip()).replace("\r\n", "\n")
