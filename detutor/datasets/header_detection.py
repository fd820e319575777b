"""Detecting a table's header and body among a file's rows."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from detutor.core.formatting import format_count
from detutor.datasets.annotations import remove_annotations
from detutor.datasets.number_parsing import (
    MISSING_MARKERS,
    MISSING_NUMBER_MARKERS,
    find_decimal_marks,
    format_cell,
    is_numbering_row,
    normalize_text,
    starts_with_number,
)
from detutor.datasets.text_files import RawTable, Row, check_shape
from detutor.errors import InputError

SAMPLE_ROW_COUNT = 2000  # for detecting the header


@dataclass(frozen=True)
class Layout:
    """The structure of a table's file. Saved networks store these fields."""

    has_header: bool
    names: Sequence[str] = ()  # by position; "" for an untitled, empty column
    separator: str = ""


@dataclass(frozen=True)
class Sheet:
    """A table's unparsed cells by column name, with each row's line number."""

    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]
    layout: Layout
    notes: list[str] = field(default_factory=list)
    declared_types: Mapping[str, str] = field(default_factory=dict)


def extract_sheet(table: RawTable, name: str, header: bool | None) -> Sheet:
    """Split `table` into its header and columns. If `header` is None, it is detected."""
    notes = table.notes
    table, annotation_lines = remove_annotations(join_title_words(table))
    width = Counter(map(len, table.rows)).most_common(1)[0][0]
    regular_rows = [row for row in table.rows if len(row) == width][:SAMPLE_ROW_COUNT]
    full_rows = [row for row in regular_rows if not _is_single_text_cell(row)] or regular_rows
    min_width = max(map(get_filled_width, full_rows))
    start = next((k for k, row in enumerate(table.rows) if spans_table(row, min_width, width)), 0)
    if header is None:
        header = _is_header(table.rows[start], table.rows[start + 1 : SAMPLE_ROW_COUNT], min_width)

    titles, skipped_lines = (table.rows[start] if header else []), table.lines[:start]
    is_data = _create_data_row_predicate(table.rows[start + header :], width)
    if not header and start and _is_header_without_index(table.rows[start - 1], min_width):
        titles, skipped_lines = ["", *table.rows[start - 1]], skipped_lines[:-1]
    while not titles and start and is_data(table.rows[start - 1]):
        start, skipped_lines = start - 1, skipped_lines[:-1]

    remaining = RawTable(table.rows[start + header :], table.lines[start + header :])
    body, comment_lines = extract_body(remaining, name, titles, (min_width, width), is_data)
    cells = list(zip(*body.rows, strict=True))
    padded_titles = titles + [""] * width
    indices = [k for k in range(width) if padded_titles[k].strip() or any(cells[k])]
    names = dict(zip(indices, make_unique_names([padded_titles[k] for k in indices]), strict=True))
    return Sheet(
        {names[k]: cells[k] for k in indices},
        body.lines,
        Layout(bool(titles), [names.get(k, "") for k in range(width)], table.separator),
        notes + describe_skipped_lines(sorted(annotation_lines + skipped_lines + comment_lines)),
    )


def join_title_words(table: RawTable) -> RawTable:
    """Repair a header that spaces have split, such as "# Time (s) Voltage (V)".

    Parameters
    ----------
    table : RawTable

    Returns
    -------
    RawTable
        In which each such row above the numbers has one title for each column.
    """
    rows = table.rows
    numeric = (
        k for k, row in enumerate(rows[:SAMPLE_ROW_COUNT]) if all(map(find_decimal_marks, row))
    )
    if table.separator != " " or not (first := next(numeric, 0)):
        return table
    head = rows[:first]
    for index in range(max(first - 3, 0), first):
        line = " ".join(rows[index]).lstrip("#%/!; ")
        titles = re.findall(r"[^\s(\[]\S*(?: [(\[][^)\]]*[)\]])?|\S+", line)
        has_numbers = any(map(find_decimal_marks, titles))
        if len(titles) == len(rows[first]) < len(rows[index]) and not has_numbers:
            head[index] = titles
    return replace(table, rows=head + rows[first:])


def extract_body(
    table: RawTable, name: str, titles: Row, widths: tuple[int, int], is_data: Callable[[Row], bool]
) -> tuple[RawTable, list[int]]:
    """Return the data rows, padded to one width, and the line numbers of the comments.

    `widths` is (minimum cell count, maximum filled width) of a data row.
    """
    (min_width, width), body, comment_lines = widths, RawTable(), []
    for line_number, row in zip(table.lines, table.rows, strict=True):
        if row == titles or (_is_comment(row, min_width) and not is_data(row)):
            comment_lines.append(line_number)
        elif len(row) == width or (len(row) >= min_width and get_filled_width(row) <= width):
            body.rows.append(row if len(row) == width else (row + [""] * width)[:width])
            body.lines.append(line_number)
        else:
            cell_count = format_count(len(row), "cell")
            raise InputError(
                f"line {line_number} of {name} has {cell_count}, but the table has {width}"
            )
    if not body.rows:
        raise InputError(f"{name} has no rows of data")
    return body, comment_lines


def convert_frame(frame: Any) -> Sheet:
    """Convert a pandas DataFrame. Its rows are numbered from 1."""
    if not hasattr(frame, "columns"):
        raise InputError(f"source has type {type(frame).__name__}; expected a path or a DataFrame")
    if not frame.size:
        raise InputError("the table is empty")
    check_shape("the table", len(frame), len(frame.columns), cell_count=0)  # already in memory
    names = make_unique_names(list(map(str, frame.columns)))
    columns = {
        name: list(map(format_cell, column.astype(object).where(column.notna(), "")))
        for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    return Sheet(columns, range(1, len(frame) + 1), Layout(True, names))


def format_line_numbers(lines: Sequence[int]) -> str:
    suffix = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"{'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, lines[:5]))}{suffix}"


def describe_skipped_lines(lines: Sequence[int]) -> list[str]:
    return [f"Not part of the table: {format_line_numbers(lines)}."] if lines else []


def get_filled_width(row: Row) -> int:
    """Return the row's width without its trailing empty cells."""
    return max(k for k, cell in enumerate(row, 1) if cell.strip())


def spans_table(row: Row, min_width: int, width: int) -> bool:
    """Return False for a title row, which is too short or mostly empty."""
    filled_cells = [cell for cell in row if cell.strip()]
    is_numeric = all(map(find_decimal_marks, filled_cells))
    is_mostly_filled = len(filled_cells) > min_width / 2 or is_numeric
    return len(row) >= min_width and get_filled_width(row) <= width and is_mostly_filled


def _is_single_text_cell(row: Row) -> bool:
    return len(row) - row.count("") == 1 and not find_decimal_marks(max(row, key=len))


def _is_comment(row: Row, min_width: int) -> bool:
    """With two columns, a single text cell is a comment only if its line has no separator."""
    is_line_of_text = min_width == 2 and len(row) == 1 and not starts_with_number(row[0])
    return (min_width > 2 or is_line_of_text) and _is_single_text_cell(row)


def _create_data_row_predicate(rows: list[Row], width: int) -> Callable[[Row], bool]:
    """Return a predicate for sparse data rows: their text cells are labels of their columns."""

    @cache
    def list_full_rows() -> list[Row]:
        return [row for row in rows if len(row) == width and not _is_single_text_cell(row)]

    @cache
    def collect_labels(column_index: int) -> set[str]:
        cells = {row[column_index] for row in list_full_rows()}
        return set(map(normalize_text, cells)) - MISSING_MARKERS

    def is_data(row: Row) -> bool:
        texts = {
            k: normalize_text(cell)
            for k, cell in enumerate(row)
            if cell and not find_decimal_marks(cell)
        }
        return len(row) == width and all(text in collect_labels(k) for k, text in texts.items())

    return is_data


def _is_header_without_index(row: Row, min_width: int) -> bool:
    """R writes no title for its index column."""
    return len(row) == min_width - 1 > 1 and all(row) and not any(map(find_decimal_marks, row))


def _is_header(first_row: Row, next_rows: list[Row], min_width: int) -> bool:
    """Return whether `first_row` has text above numeric columns, or labels that never recur."""
    if is_numbering_row(first_row):
        return True
    numeric_titles, text_titles, are_new_labels = list[str](), list[str](), list[bool]()
    for j, title in enumerate(first_row[:min_width]):
        cells = [
            row[j]
            for row in next_rows
            if len(row) > j and normalize_text(row[j]) not in MISSING_NUMBER_MARKERS
        ]
        if normalize_text(title) in MISSING_NUMBER_MARKERS or not cells:
            continue
        if sum(map(bool, map(find_decimal_marks, cells[:50]))) > 0.8 * len(cells[:50]):
            (numeric_titles if find_decimal_marks(title) else text_titles).append(title.strip())
        elif len(labels := set(map(normalize_text, cells)) - MISSING_MARKERS) <= len(cells) / 2:
            are_new_labels.append(normalize_text(title) not in labels)
    # A single text cell among numbers is more likely an invalid value in a data row.
    if len(text_titles) > len(numeric_titles) or (
        text_titles and are_new_labels and all(are_new_labels)
    ):
        return True
    are_integers = all(map(str.isdecimal, numeric_titles))
    is_sequence = are_integers and len(numeric_titles) > 3 - bool(are_new_labels)
    if is_sequence:  # as in 0, 1, 2, or a row of years
        is_sequence = all(
            int(t) == int(numeric_titles[0]) + k for k, t in enumerate(numeric_titles)
        )
    return all(are_new_labels) and (is_sequence or not numeric_titles)


def make_unique_names(titles: list[str]) -> list[str]:
    """Return a unique, non-empty column name for each title."""
    names: dict[str, str] = {}
    for k, title in enumerate(titles, 1):
        name = " ".join(title.split()) or f"column {k}"
        while normalize_text(name) in names:
            name += f" ({k})"
        names[normalize_text(name)] = name
    return list(names.values())
