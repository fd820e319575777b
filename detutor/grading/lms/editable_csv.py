"""A CSV file in which cells can be replaced while every other byte stays as it is.

The csv module cannot do that: it forgets each field's quoting and each line's ending.
"""

import re
from collections.abc import Iterator

from bs4.dammit import EncodingDetector, UnicodeDammit

from detutor.datasets import text_files, workbooks
from detutor.errors import InputError

_SEPARATORS = ",;\t|"


class EditableCsv:
    """The cells of the file `name`, which has the bytes `content`.

    Attributes
    ----------
    rows : list of list of str
        One for each line, unquoted and stripped, and padded to the same length.
    """

    def __init__(self, content: bytes, name: str) -> None:
        if workbooks.is_workbook(content):
            raise InputError(f"{name} is a workbook or a zip; expected the CSV that the LMS wrote")
        text_files.decode_text(content, name)  # refuses an empty or binary file
        body, encoding = EncodingDetector.strip_byte_order_mark(content)
        self._byte_order_mark = content[: len(content) - len(body)]
        guess = UnicodeDammit(body, [encoding] if encoding else ["utf-8", "windows-1252"])
        self._encoding = guess.original_encoding or "utf-8"
        try:
            text = body.decode(self._encoding)
            self._separator = max(
                _SEPARATORS, key=lambda each: _count_consistent_fields(text, each)
            )
            self._lines = list(_split_lines(text, self._separator))
            is_reversible = self.encode() == content
        except UnicodeError:
            is_reversible = False
        if not is_reversible:
            raise InputError(f"{name} has an unknown encoding; expected UTF-8. Download it again")
        width = max(len(fields) for fields, _ in self._lines)
        self.rows = [
            [*map(_unquote_field, fields), *[""] * (width - len(fields))]
            for fields, _ in self._lines
        ]

    def set_cell(self, row_index: int, column_index: int, text: str) -> None:
        fields = self._lines[row_index][0]
        fields += [""] * (column_index + 1 - len(fields))
        if fields[column_index].startswith('"') or re.search(r'[,;|"\s]', text):
            fields[column_index] = '"' + text.replace('"', '""') + '"'
        else:
            fields[column_index] = text

    def encode(self) -> bytes:
        """Return the file. A new character that its encoding lacks becomes an HTML reference."""
        text = "".join(self._separator.join(fields) + ending for fields, ending in self._lines)
        return self._byte_order_mark + text.encode(self._encoding, errors="xmlcharrefreplace")


def _split_lines(text: str, separator: str) -> Iterator[tuple[list[str], str]]:
    """Yield the raw fields and the ending of each line. A quoted field may span several lines."""
    escaped = re.escape(separator)
    pattern = rf'((?: *"(?:[^"]|"")*+")?[^{escaped}\r\n]*)({escaped}|\r\n|\r|\n|\Z)'
    fields = []
    for match in re.finditer(pattern, text):
        fields.append(match[1])
        if match[2] != separator:
            yield fields, match[2]
            fields = []
        if not match[2]:
            return


def _count_consistent_fields(text: str, separator: str) -> int:
    """Return the number of fields in the lines that have the most frequent width."""
    sample = text[: text_files.MAX_SAMPLE_LENGTH]
    widths = [len(fields) for fields, _ in _split_lines(sample, separator) if len(fields) > 1]
    return max((width * widths.count(width) for width in set(widths)), default=0)


def _unquote_field(field: str) -> str:
    field = field.strip()
    is_quoted = len(field) > 1 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"').strip() if is_quoted else field
