"""Parsing a table's columns, and inferring whether each is numeric, categorical or excluded."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from detutor.datasets.header_detection import Sheet
from detutor.datasets.keywords import is_class_name, is_count_name
from detutor.datasets.number_parsing import (
    MISSING_MARKERS,
    MISSING_NUMBER_MARKERS,
    NumericCell,
    detect_unit,
    find_decimal_marks,
    is_item_number,
    normalize_text,
    parse_number,
    strip_unit,
)
from detutor.errors import InputError

NUMERIC, CATEGORICAL, EXCLUDED, AMBIGUOUS = "numeric", "categorical", "left out", "unclear"
TEXT = "text"  # a declared type, beside NUMERIC and CATEGORICAL
MAX_CATEGORY_COUNT = 100
MIN_COUNT_VALUES = 5  # fewer distinct integers show no distribution
MIN_CLASS_SIZE = 5  # rows, on average
MAX_MAGNITUDE = 1e100
SAMPLE_CELL_COUNT = 2000  # for detecting the decimal mark
ID_NAME = re.compile(r"(^|[\W_])(id|index|no|nr|key|uuid|unnamed)($|[\W_\d])", re.IGNORECASE)
CODE_PATTERN = re.compile(r"[A-Z][^A-Z]*\d")  # as in "PC 17599"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: NDArray[np.float64]  # NaN where the cell is missing or not a number
    text_cells: Sequence[str] | None  # the cells, unless all are numbers or missing
    first_cells: Sequence[str]
    decimal: str | None = None  # the decimal mark, if it is known
    unit: str = ""
    declared_type: str = ""  # if the file format has types

    @cached_property
    def _categories(self) -> tuple[list[str], NDArray[np.intp]]:
        if self.text_cells is None:
            values, codes = np.unique(self.numbers, return_inverse=True)
            labels = list(map(format_number_label, values[~np.isnan(values)].tolist()))
            return labels, np.where(np.isnan(self.numbers), -1, codes)
        counts = Counter(self.text_cells)
        keys = {
            cell: (normalize_text(cell), "")
            for cell in counts
            if normalize_text(cell) not in MISSING_MARKERS
        }
        if self.declared_type == CATEGORICAL:  # then "NA" is a label, and "a" is not "A"
            keys = {cell: (normalize_text(cell), cell) for cell in counts if cell}
        rarest_first = [cell for cell, _ in counts.most_common()[::-1] if cell in keys]
        spelling = {keys[cell]: " ".join(cell.split()) for cell in rarest_first}
        index_by_key = {key: k for k, key in enumerate(sorted(spelling))}
        code_by_cell = {cell: index_by_key[keys[cell]] if cell in keys else -1 for cell in counts}
        codes = np.array([code_by_cell[cell] for cell in self.text_cells])
        return [spelling[key] for key in index_by_key], codes

    @property
    def labels(self) -> list[str]:
        """The sorted labels, each in its most frequent spelling."""
        return self._categories[0]

    @property
    def codes(self) -> NDArray[np.intp]:
        """Each row's index into `labels`, or -1 for a missing value."""
        return self._categories[1]

    @cached_property
    def distinct_numbers(self) -> NDArray[np.float64]:
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    @property
    def is_integer(self) -> bool:
        return self.text_cells is None and not (self.distinct_numbers % 1).any()

    @cached_property
    def is_count(self) -> bool:
        """Whether its few distinct integers are a quantity, and not class codes.

        A recognized name decides. Otherwise, class codes are nearly consecutive and all frequent,
        while counts have gaps or a rare maximum.
        """
        if is_class_name(self.name) or is_count_name(self.name):
            return not is_class_name(self.name)
        values, frequencies = np.unique(self.numbers[~np.isnan(self.numbers)], return_counts=True)
        if len(values) < MIN_COUNT_VALUES:
            return False
        has_gaps = np.ptp(values) > 2 * len(values) * np.diff(values).min()
        is_rare = frequencies < min(frequencies.max() / 3, max(0.04 * frequencies.sum(), 2))
        if has_gaps:
            return bool(is_rare.any() or frequencies.mean() < MIN_CLASS_SIZE)
        is_rating_scale = values[0] > 1 and values[-1] <= 10
        return bool(is_rare[-1] and not is_rating_scale)

    def get_missing_mask(self, kind: str) -> NDArray[np.bool_]:
        return (
            np.isnan(self.numbers) if kind == NUMERIC or self.text_cells is None else self.codes < 0
        )

    @cached_property
    def invalid_cells(self) -> dict[str, int]:
        """The cells that are neither numbers nor missing, each with its first row index."""
        rows: dict[str, int] = {}
        if self.text_cells:
            for row in np.flatnonzero(np.isnan(self.numbers)).tolist():
                rows.setdefault(self.text_cells[row], row)
        return {
            cell: row
            for cell, row in rows.items()
            if normalize_text(cell) not in MISSING_NUMBER_MARKERS
        }

    @cached_property
    def inferred_kind(self) -> tuple[str, str]:
        """(kind as an input, reason). The reason is empty for a usable column."""
        filled_count = int((~self.get_missing_mask(CATEGORICAL)).sum())
        distinct_count = len(self.labels if self.text_cells else self.distinct_numbers)
        if distinct_count < 2:
            return EXCLUDED, "constant" if distinct_count else "empty"
        is_unique = distinct_count == filled_count > 9
        if (
            self.declared_type == CATEGORICAL
            and distinct_count <= MAX_CATEGORY_COUNT
            and not is_unique
        ):
            return CATEGORICAL, ""
        has_id_name = bool(ID_NAME.search(self.name)) and distinct_count > 0.9 * filled_count
        if self.text_cells is None and self.declared_type != CATEGORICAL:
            is_row_index = filled_count > 9 and bool((np.diff(self.numbers) == 1).all())
            if self.is_integer and (is_row_index or has_id_name):
                return EXCLUDED, "identifier"
            return NUMERIC, ""
        is_mostly_numeric = np.isfinite(self.numbers).sum() > 0.5 * filled_count
        if is_mostly_numeric and len(self.distinct_numbers) > 5 and not self.declared_type:
            code_count = sum(1 for cell in self.invalid_cells if CODE_PATTERN.search(cell))
            is_code_column = (
                code_count >= max(3, filled_count / 10) and distinct_count > filled_count / 2
            )
            if (is_code_column or has_id_name) and not (self.distinct_numbers % 1).any():
                return EXCLUDED, "identifier"
            return AMBIGUOUS, "numbers and words"
        if is_unique:
            return EXCLUDED, "identifier or free text"
        if distinct_count > MAX_CATEGORY_COUNT or (
            distinct_count > 20 and distinct_count > filled_count / 2
        ):
            return EXCLUDED, "too many labels" if self.declared_type == CATEGORICAL else "free text"
        return CATEGORICAL, ""


def format_number_label(value: float) -> str:
    return f"{value + 0:.15g}"  # adding 0 turns -0 into 0


def parse_columns(
    sheet: Sheet, name: str, decimal: str | None, known_marks: Mapping[str, str] | None = None
) -> dict[str, Column]:
    """Parse each column, with the first decimal mark that applies.

    That is its entry in `known_marks`, the mark that its cells determine, `decimal`, or the mark
    that the other columns determine.
    """
    untyped_columns = {
        title: cells for title, cells in sheet.columns.items() if title not in sheet.declared_types
    }
    units = {title: detect_unit(cells) for title, cells in untyped_columns.items()}
    stripped_columns = {
        title: strip_unit(cells, units[title]) for title, cells in untyped_columns.items()
    }
    detections = {title: detect_decimal_mark(cells) for title, cells in stripped_columns.items()}
    detected_marks = {mark for mark, _ in detections.values() if mark}
    default_mark = decimal or (detected_marks.pop() if len(detected_marks) == 1 else None)

    def parse_untyped_column(title: str) -> Column:
        cells, (detected_mark, ambiguous_row) = stripped_columns[title], detections[title]
        mark = (known_marks or {}).get(title) or detected_mark or default_mark
        if not mark and ambiguous_row is not None and _is_ambiguous(cells, ambiguous_row, sheet):
            raise AmbiguousDecimalError(
                f"line {sheet.lines[ambiguous_row]} of {name} has {cells[ambiguous_row]!r} "
                f"in {title!r}, which may be a fraction or thousands. "
                "Set the decimal mark to '.' or ','"
            )
        has_written_mark = any(
            ("." in c or "," in c) and not isinstance(c, NumericCell) for c in cells
        )
        column = _parse_column(title, cells, mark or ".")
        return replace(
            column, decimal=(mark or ".") if has_written_mark else decimal, unit=units[title]
        )

    return {
        title: parse_untyped_column(title)
        if title in untyped_columns
        else _parse_declared_column(title, cells, sheet)
        for title, cells in sheet.columns.items()
    }


def _parse_declared_column(title: str, cells: Sequence[str], sheet: Sheet) -> Column:
    column = replace(_parse_column(title, cells, "."), declared_type=sheet.declared_types[title])
    # Labels that are distinct numbers are sorted numerically.
    has_numeric_labels = len(column.distinct_numbers) == len(set(cells) - {""})
    if column.declared_type == TEXT or (
        column.declared_type == CATEGORICAL and not has_numeric_labels
    ):
        return replace(column, text_cells=cells)
    return column


class AmbiguousDecimalError(InputError):
    """A cell such as 1,234 is a valid number with either decimal mark."""


def detect_decimal_mark(cells: Sequence[str]) -> tuple[str, int | None]:
    """Return (mark, None) if a cell determines it, else ("", first ambiguous row or None)."""
    ambiguous_row, sample_count = None, 0
    for row, cell in enumerate(cells):
        if "." in cell or "," in cell:
            marks, sample_count = find_decimal_marks(cell), sample_count + 1
            if len(marks) == 1:
                return marks, None
            if marks and ambiguous_row is None:
                ambiguous_row = row
            if sample_count > SAMPLE_CELL_COUNT:
                break
    return "", ambiguous_row


def _is_ambiguous(cells: Sequence[str], row_index: int, sheet: Sheet) -> bool:
    """1,234 is always ambiguous; 1.234 only with semicolons and an integer such as 987."""
    if "," in cells[row_index]:
        return True
    are_integers = (cell.strip().isdecimal() and len(cell) > 1 for cell in cells)
    return sheet.layout.separator == ";" and any(are_integers)


def _parse_column(title: str, cells: Sequence[str], decimal: str) -> Column:
    numbers, text_cells = _parse_plain_numbers(cells, decimal), None
    if numbers is None:
        values = {cell: parse_number(cell, decimal) for cell in set(cells)}
        if all(is_item_number(cell) for cell, value in values.items() if value == value):
            values = dict.fromkeys(values, np.nan)  # labels such as (1) and (2)
        numbers = np.array([values[cell] for cell in cells])
        if any(
            value != value and normalize_text(cell) not in MISSING_NUMBER_MARKERS
            for cell, value in values.items()
        ):
            text_cells = cells
        elif np.isnan(numbers).all():
            text_cells = cells  # labels such as "none" and "-"
    if text_cells:
        numbers[np.abs(numbers) > MAX_MAGNITUDE] = np.nan  # a code such as 12e345
    elif (np.abs(numbers) > MAX_MAGNITUDE).any():
        raise InputError(f"column {title!r} holds infinity or a number beyond ±{MAX_MAGNITUDE}")
    return Column(title, numbers, text_cells, cells[:6])


def _parse_plain_numbers(cells: Sequence[str], decimal: str) -> NDArray[np.float64] | None:
    """Fast path for cells of only digits, `decimal` and missing markers. Otherwise return None."""
    joined = "\n".join(cells)
    if "_" in joined or ("." if decimal == "," else ",") in joined:
        return None
    texts = joined.replace(",", ".").split("\n") if decimal == "," else cells
    try:
        numbers = np.array(
            ["nan" if cell in _COMMON_MISSING_MARKERS else cell for cell in texts], dtype=float
        )
    except ValueError:
        return None
    return numbers if len(numbers) == len(cells) else None


_COMMON_MISSING_MARKERS = frozenset(["", "?", "NA", "N/A"])
