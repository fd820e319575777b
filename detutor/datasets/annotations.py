"""Separating the data of an export from its preamble, unit rows, comments and footer.

A row is compared with the table's numeric columns. One that could be damaged data is kept, so that
reading it fails with its line number. Each removed line is reported to the user.
"""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from itertools import pairwise, takewhile

from detutor.datasets.keywords import is_summary_label, is_type_name, is_unit
from detutor.datasets.number_parsing import (
    MISSING_NUMBER_MARKERS,
    find_decimal_marks,
    is_numbering_row,
    normalize_text,
    starts_with_number,
)
from detutor.datasets.text_files import RawTable, Row

SAMPLE_ROW_COUNT = 2000
PROFILE_ROW_COUNT = 200
MIN_DATA_ROW_COUNT = 3
MAX_METADATA_ROW_COUNT = 100  # of numeric metadata rows, which resemble data
COMMENT_MARKERS = ("#", "%", "//", "!", ";", "*")
RULE_CHARACTERS = "-=_*+|: "
WORD = re.compile(r"[^\W\d_]{3}")


class _Profile:
    """The width of a table's data rows, and the value type of each column."""

    def __init__(self, rows: list[Row]) -> None:
        sample = _select_data_rows(rows[:SAMPLE_ROW_COUNT])
        self.width = len(sample[0])
        sample = sample[:: max(1, len(sample) // PROFILE_ROW_COUNT)]
        self.used_width = 0
        self.numeric: dict[int, bool] = {}  # True for plain numbers, False for dates and units
        self.labels: dict[int, set[str]] = {}  # the repeated labels of each non-numeric column
        for index, column in enumerate(zip(*sample, strict=True)):
            cells = [cell for cell in column if normalize_text(cell) not in MISSING_NUMBER_MARKERS]
            self.used_width = index + 1 if cells else self.used_width
            if sum(map(starts_with_number, cells)) > max(len(cells) / 2, MIN_DATA_ROW_COUNT - 1):
                self.numeric[index] = (
                    sum(map(bool, map(find_decimal_marks, cells))) > len(cells) / 2
                )
            else:
                counts = Counter(map(normalize_text, cells))
                self.labels[index] = {label for label, count in counts.items() if count > 1}

    def fits(self, row: Row) -> bool:
        return len(row) >= self.used_width and not any(map(str.strip, row[self.width :]))

    def count_cells(self, row: Row) -> tuple[int, int]:
        """Return the counts of values and of words in the numeric columns."""
        cells = [(row[j], is_plain) for j, is_plain in self.numeric.items() if j < len(row)]
        if is_numbering_row(row):
            return 0, len(cells)
        are_values = [
            bool(
                find_decimal_marks(cell) or normalize_text(cell).lstrip("+-") in ("inf", "infinity")
            )
            or (not is_plain and starts_with_number(cell))
            for cell, is_plain in cells
            if normalize_text(cell) not in MISSING_NUMBER_MARKERS
        ]
        return sum(are_values), are_values.count(False)

    def has_label(self, row: Row) -> bool:
        return any(normalize_text(cell) in self.labels.get(j, ()) for j, cell in enumerate(row))

    def is_data(self, row: Row) -> bool:
        value_count, word_count = self.count_cells(row)
        return self.fits(row) and value_count > 0 == word_count

    def is_text(self, row: Row) -> bool:
        """Return whether the numeric columns hold words and no value."""
        value_count, word_count = self.count_cells(row)
        return word_count > 0 == value_count and not self.has_label(row)

    def is_header(self, row: Row) -> bool:
        titles = [normalize_text(cell) for cell in row if cell.strip()]
        are_distinct = len(set(titles)) == len(titles) > self.used_width / 2
        lacks_index_title = len(row) == self.used_width - 1 > 1  # as R writes it
        is_text = self.is_text(row) and not _is_rule(row)
        return are_distinct and (self.fits(row) or lacks_index_title) and is_text

    def is_subheader(self, row: Row) -> bool:
        """Return whether the row gives the columns' units or types."""
        if len(row) > self.width and not self.fits(row):
            return False
        cells = [row[j] for j in self.numeric if j < len(row) and row[j].strip()]
        has_words = self.count_cells(row)[1] or set(row) - {""} == {"-"}
        has_units = has_words and sum(map(is_unit, cells)) > 0.6 * len(cells)
        return not self.has_label(row) and bool(has_units or _is_type_row(row))

    def is_comment(self, row: Row) -> bool:
        first = row[0].strip()
        if not first.startswith(COMMENT_MARKERS) or _is_missing_or_error(first):
            return False
        return 0 in self.numeric or not (self.is_data(row) or self.has_label(row))

    def is_metadata(self, row: Row) -> bool:
        """Return whether the row is a key and its value, such as "Temperature,25"."""
        is_key = WORD.search(row[0]) and not starts_with_number(row[0])
        is_key_in_numbers = bool(is_key and 0 in self.numeric and self.count_cells(row)[1])
        return is_key_in_numbers and not any(row[2:]) and not self.has_label(row)


def remove_annotations(
    table: RawTable, is_known_data: Callable[[Row], bool] | None = None
) -> tuple[RawTable, list[int]]:
    """Remove the rows that describe the data, apart from its header.

    Parameters
    ----------
    table : RawTable
    is_known_data : callable, optional
        A row for which it returns True is never removed.

    Returns
    -------
    RawTable
        The header, if there is one, and the data.
    list of int
        The line numbers of the removed rows.
    """
    rows, profile = table.rows, _Profile(table.rows)
    first = _find_first_data_row(table, profile)
    if first is None:
        has_types = len(rows) > 2 and _is_type_row(rows[1]) and not profile.has_label(rows[1])
        removed = {1} if has_types else set()
    else:
        removed = _find_preamble(table, profile, first) | _find_footer(table, profile, first)
        header_rows = rows[max(first - 3, 0) : first]
        subheaders = [row for row in header_rows if profile.is_subheader(row)]
        removed |= {
            index
            for index in range(first, len(rows))
            if rows[index] in subheaders
            or (rows[index][0].startswith(COMMENT_MARKERS) and profile.is_comment(rows[index]))
        }
    if is_known_data:
        removed = {index for index in removed if not is_known_data(rows[index])}
    if not removed:
        return table, []
    kept_indices = [index for index in range(len(rows)) if index not in removed]
    remaining = RawTable(
        [rows[k] for k in kept_indices], [table.lines[k] for k in kept_indices], table.separator
    )
    return remaining, [table.lines[index] for index in sorted(removed)]


def _select_data_rows(rows: list[Row]) -> list[Row]:
    """Return the rows to take the profile from. A preamble may be longer than a numeric table."""
    indices = [k for k, row in enumerate(rows) if sum(map(starts_with_number, row[:20])) > 1]
    leading = [k for k in indices if starts_with_number(rows[k][0])]
    for candidates in (leading, indices):
        if len(candidates) < MIN_DATA_ROW_COUNT:
            continue
        width = Counter(len(rows[k]) for k in candidates).most_common(1)[0][0]
        block = [k for k in candidates if len(rows[k]) == width]
        if _is_main_block(rows, block):
            return [rows[k] for k in block]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return [row for row in rows if len(row) == width]


def _is_main_block(rows: list[Row], block: list[int]) -> bool:
    """Return whether the indices in `block` are most of a run of similar rows."""

    def is_similar(row: Row) -> bool:
        return len(row) == len(rows[block[0]]) and any(map(starts_with_number, row[1:]))

    above_count = len(list(takewhile(is_similar, reversed(rows[: block[0]]))))
    below_count = len(list(takewhile(is_similar, rows[block[-1] + 1 :])))
    row_count = above_count + block[-1] - block[0] + 1 + below_count
    other_count = sum(any(map(find_decimal_marks, row[1:4])) for row in rows) - row_count
    return len(block) > row_count / 2 and other_count < max(row_count, MAX_METADATA_ROW_COUNT)


def _find_first_data_row(table: RawTable, profile: _Profile) -> int | None:
    rows = table.rows[:SAMPLE_ROW_COUNT]
    first = next((k for k, row in enumerate(rows) if profile.is_data(row)), None)
    if first is None:
        return None
    # Metadata can look like data. It then lies above the header, and is shorter than the data.
    has_header = any(map(profile.is_header, rows[max(first - 2, 0) : first]))
    for index in range(first + 1, min(first + MAX_METADATA_ROW_COUNT, (first + len(rows)) // 2)):
        is_new = rows[index] not in rows[:index] and not profile.is_comment(rows[index])
        if is_new and profile.fits(rows[index]) and profile.is_header(rows[index]):
            is_separated = _follows_blank_line(table, index) or len(rows[index - 1]) == 1
            if is_separated or (not has_header and len(profile.numeric) > 1):
                return next((k for k in range(index, len(rows)) if profile.is_data(rows[k])), first)
    return first


def _find_preamble(table: RawTable, profile: _Profile, first: int) -> set[int]:
    """Return the indices above the first data row that are neither its header nor data."""
    rows, removed = table.rows, set(range(first))
    for index in reversed(range(first)):
        row = rows[index]
        if profile.is_subheader(row) and _is_under_header(table, profile, index):
            continue
        if profile.is_header(row) and (profile.fits(row) or _is_index_header(table, index, first)):
            return _choose_header(table, profile, index, removed)
        if _is_rule(row) or profile.is_comment(row) or not profile.fits(row):
            if starts_with_number(row[0]) and index and profile.is_header(rows[index - 1]):
                removed.discard(index)  # a data row with too few or too many cells
            continue
        if profile.is_metadata(row) and _is_in_metadata_block(table, profile, index):
            return removed
        removed.discard(index)  # it has missing or damaged values, or numbers as titles
        if _follows_blank_line(table, index) and profile.count_cells(row)[1]:
            return removed
    return removed


def _is_index_header(table: RawTable, index: int, first: int) -> bool:
    """A header without a title for its index column must lie directly above the data."""
    is_adjacent = index + 1 == first and not _follows_blank_line(table, first)
    return is_adjacent and not any(map(starts_with_number, table.rows[index]))


def _is_under_header(table: RawTable, profile: _Profile, index: int) -> bool:
    """Return whether a header lies above the row, with only other subheaders between."""
    while not _has_header_above(table, profile, index):
        index -= 1
        if index <= 0 or not profile.is_subheader(table.rows[index]):
            return False
    return True


def _has_header_above(table: RawTable, profile: _Profile, index: int) -> bool:
    if not index or _follows_blank_line(table, index):
        return False
    above = table.rows[index - 1]
    return profile.is_header(above) and not above[0].rstrip().endswith((":", "="))


def _choose_header(table: RawTable, profile: _Profile, index: int, removed: set[int]) -> set[int]:
    """Keep one of the adjacent rows of words that end at `index`."""
    rows = table.rows
    if not _has_header_above(table, profile, index) or profile.is_comment(rows[index - 1]):
        return removed - {index}
    if 0 not in profile.numeric and len(profile.numeric) == 1:
        return removed - {index, index - 1}  # the lower may be data with a word for its number
    is_wider_than_metadata = sum(map(bool, rows[index - 1])) >= profile.used_width > 2
    has_number = any(map(starts_with_number, rows[index - 1]))
    return removed - {index - 1 if is_wider_than_metadata and not has_number else index}


def _is_in_metadata_block(table: RawTable, profile: _Profile, index: int) -> bool:
    """One word in the row under a header is more likely a damaged value than metadata."""
    row, previous_rows = table.rows[index], table.rows[max(index - 2, 0) : index]
    return (
        row[0].rstrip().endswith((":", "="))
        or (index > 0 and _follows_blank_line(table, index + 1))
        or sum(map(profile.is_metadata, previous_rows)) == 2
    )


def _find_footer(table: RawTable, profile: _Profile, first: int) -> set[int]:
    """Return the indices below the last data row that are not damaged data."""
    rows, start = table.rows, len(table.rows)
    while start > max(first + 1, len(rows) - SAMPLE_ROW_COUNT) and (
        not profile.is_data(rows[start - 1]) or _is_summary(profile, rows[start - 1])
    ):
        start -= 1
    removed: set[int] = set()
    for index in range(start, len(rows)):
        row, is_separated = rows[index], bool(removed) or _follows_blank_line(table, index)
        if _is_summary(profile, row) or profile.is_comment(row):
            is_footer = True
        elif profile.has_label(row) or (profile.fits(row) and not profile.count_cells(row)[1]):
            is_footer = False
        elif starts_with_number(row[0]):  # "50 points" is a footer, and "5O,3.2" is not
            words = {c for j, c in enumerate(row) if j not in profile.labels and WORD.search(c)}
            is_footer = len(words) > 1 or (profile.is_text(row) and bool(is_separated or words))
        elif profile.is_text(row) or not profile.fits(row):
            is_footer = is_separated or 0 in profile.numeric or len(row) < 2
        else:
            is_short_block = len(rows) - start < start - first
            is_key = profile.is_metadata(row) and not re.search(r"\d", row[0])  # not "about 5"
            is_footer = is_separated or (is_key and is_short_block)
        if is_footer:
            removed.add(index)
    return removed


def _is_summary(profile: _Profile, row: Row) -> bool:
    label = next(cell for cell in row if cell.strip())
    return is_summary_label(label) and not profile.has_label(row)


def _is_rule(row: Row) -> bool:
    return not "".join(row).strip(RULE_CHARACTERS) and len(max(row, key=len)) > 2


def _is_type_row(row: Row) -> bool:
    cells = [cell for cell in row if cell.strip()]
    return all(map(is_type_name, cells))


def _is_missing_or_error(cell: str) -> bool:
    """Return whether the cell is a missing value or a spreadsheet error such as #DIV/0!."""
    is_error = bool(re.fullmatch(r"#[A-Z/0]+[!?]", cell))
    return is_error or normalize_text(cell) in MISSING_NUMBER_MARKERS


def _follows_blank_line(table: RawTable, index: int) -> bool:
    """Compare with the median line step, since some files have a blank line after every row."""
    lines = table.lines
    median_step = statistics.median_low(b - a for a, b in pairwise([0, *lines[:50]]))
    return 0 < index < len(lines) and lines[index] - lines[index - 1] > median_step
