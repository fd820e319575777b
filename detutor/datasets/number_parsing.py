"""Parsing numbers in any format: 1234.5, 1234,5, 1,234.5, 1.234,5, or (1.2) for -1.2."""

import datetime
import math
import re
import unicodedata
from collections.abc import Sequence

MISSING_MARKERS = frozenset(["", "?", "na", "n/a", "nan", "#n/a", "<na>", "null"])
MISSING_NUMBER_MARKERS = MISSING_MARKERS | {
    "-",
    "--",
    "–",
    "—",
    ".",
    "none",
    "missing",
}  # valid as labels


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{integer}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?", re.A)


NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}


_ASCII_TRANSLATION = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_NUMBER_WITH_UNIT = re.compile(r"\s*[-+]?\d[\d.,]*(\s*[a-zA-Zµ°][a-zA-Z/²³]*\s*)")
_NUMBER_START = re.compile(r"\s*[-+−]?[$€£]?[.,]?\d")
_SYMBOLS = "$€£% "
_ACCOUNTING_ZERO = re.compile(r"[$€£] ?-|- ?[$€£]")  # a dash alone is a missing value
_ITEM_NUMBER = re.compile(r"\s*\(\d{1,2}\)\s*")


class NumericCell(str):
    """The text of a typed number, as in a workbook. Its decimal mark is always a point."""

    __slots__ = ()


def format_cell(value: object) -> str:
    """Convert a value from a workbook or a DataFrame to the text of a CSV cell."""
    if isinstance(value, float):
        return NumericCell(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def detect_unit(cells: Sequence[str]) -> str:
    """Return the suffix that all numeric cells share, such as " mm" in "36.7 mm", or ""."""
    filled_cells = (cell for cell in cells if normalize_text(cell) not in MISSING_NUMBER_MARKERS)
    match = _NUMBER_WITH_UNIT.fullmatch(next(filled_cells, ""))
    if not match or not all(cell.endswith(match[1]) for cell in filled_cells):
        return ""
    numbers = set(strip_unit(cells, match[1]))
    quantities = {cell for cell in numbers if normalize_text(cell) not in MISSING_NUMBER_MARKERS}
    return match[1] if len(quantities) > 5 and all(map(find_decimal_marks, quantities)) else ""


def strip_unit(cells: Sequence[str], unit: str) -> Sequence[str]:
    if not unit:
        return cells
    suffix_pattern = re.compile(rf"\s*{re.escape(unit.strip())}\s*$")
    return [suffix_pattern.sub("", cell) if unit.strip() in cell else cell for cell in cells]


def normalize_text(cell: str) -> str:
    """Normalize letter case, whitespace and Unicode form, for comparison."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def strip_symbols(cell: str) -> str:
    """Remove currency and percent signs, and convert to ASCII. ($5) and -$5 become -5."""
    text = " ".join(cell.translate(_ASCII_TRANSLATION).lower().split())
    if _ACCOUNTING_ZERO.fullmatch(text):
        return "0"
    text = text.strip(_SYMBOLS)
    if text.startswith("(") and text.endswith(")"):
        return f"-{text[1:-1].strip(_SYMBOLS)}"
    return f"-{text[2:].lstrip()}" if text.startswith(("-$", "-€", "-£")) else text


def is_item_number(cell: str) -> bool:
    """Return whether a cell such as (2) may number an item, instead of meaning -2."""
    return bool(_ITEM_NUMBER.fullmatch(cell))


def is_numbering_row(row: Sequence[str]) -> bool:
    """Return whether the row numbers the columns: (1), (2), and so on."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) > 1 and cells == [f"({number})" for number in range(1, len(cells) + 1)]


def find_decimal_marks(cell: str) -> str:
    """Return the decimal marks with which `cell` is a valid number: "", ".", "," or ".,"."""
    text = strip_symbols(cell)
    return "".join(mark for mark, pattern in NUMBER_PATTERNS.items() if pattern.fullmatch(text))


def starts_with_number(cell: str) -> bool:
    """Return whether the cell is a number, or begins like one, as a date or "3.2 mm" does."""
    return bool(_NUMBER_START.match(cell) or find_decimal_marks(cell))


def parse_number(cell: str, decimal: str) -> float:
    """Parse `cell` with the decimal mark `decimal`. Return NaN if it is not a number."""
    text, decimal = strip_symbols(cell), "." if isinstance(cell, NumericCell) else decimal
    if not NUMBER_PATTERNS[decimal].fullmatch(text):
        return math.nan
    return float(text.translate(_FLOAT_TRANSLATIONS[decimal]))


_FLOAT_TRANSLATIONS = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
