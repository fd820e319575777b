"""Matching the gradebook's entries to the rows of a worksheet.

A wrong match would give one student another's grade, so a doubtful entry stays unmatched.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from detutor.course.assignment import normalize_student_id
from detutor.grading.lms.worksheets import StudentRow, Worksheet
from detutor.grading.records import Entry
from detutor.grading.senders import normalize_name, split_words
from detutor.grading.spreadsheet_variants import is_spreadsheet_variant


class _Evidence(IntEnum):
    TYPED_ID = 1
    SENDER_NAME = 2
    LMS_ID = 3


@dataclass
class RowMatches:
    entries: dict[int, Entry] = field(default_factory=dict)  # by row index
    unmatched: list[tuple[Entry, str]] = field(default_factory=list)  # each with the reason
    ambiguous_indices: set[int] = field(default_factory=set)  # rows with equally good entries


def match_rows(worksheet: Worksheet, entries: Sequence[Entry]) -> RowMatches:
    """Find the row of each of `entries`, which belong to one assignment."""
    finder, matches = _RowFinder(worksheet), RowMatches()
    candidates_by_row = defaultdict(list)
    for entry in entries:
        if isinstance(result := finder.find_row(entry), str):
            matches.unmatched.append((entry, result))
        else:
            evidence, row = result
            is_rejected = entry.evaluation and entry.evaluation.status == "rejected"
            has_marks = not is_rejected or any(edit.value for edit in entry.edits.values())
            candidates_by_row[row.index].append(((has_marks, evidence), entry, row))
    for index, candidates in candidates_by_row.items():
        best_rank = max(rank for rank, _, _ in candidates)
        best_entries = [entry for rank, entry, _ in candidates if rank == best_rank]
        if len(best_entries) == 1:
            matches.entries[index] = best_entries[0]
        else:
            matches.ambiguous_indices.add(index)
        for _, entry, row in candidates:
            if entry is not matches.entries.get(index):
                used = (
                    best_entries[0].attempt.path or "a typed row"
                    if len(best_entries) == 1
                    else "none"
                )
                reason = (
                    f"{row.label} has {len(candidates)} submissions, and {used} was used. "
                    "Hide one with `detutor grade --remove ROW_KEY`"
                )
                matches.unmatched.append((entry, reason))
    return matches


class _RowFinder:
    def __init__(self, worksheet: Worksheet) -> None:
        self.lms = worksheet.lms
        self.rows_by_lms_id = {row.lms_id: row for row in worksheet.students}
        self.rows_by_key: dict[str, dict[int, StudentRow]] = defaultdict(dict)
        for row in worksheet.students:
            for text in filter(None, row.identifiers):
                for identifier in (text, text.partition("@")[0]):
                    self.rows_by_key[_normalize_identifier(identifier)][row.index] = row
            if row.name:
                self.rows_by_key[f"name {normalize_name(row.name)}"][row.index] = row

    def find_row(self, entry: Entry) -> tuple[_Evidence, StudentRow] | str:
        """Return the entry's row with the evidence for it, or the reason why it has none."""
        sender = entry.sender
        if corrected_row := self._find_unique_row(entry.get_edit("column", "student")):
            return _Evidence.LMS_ID, corrected_row  # the lecturer typed this ID
        if sender.lms == self.lms and (row := self.rows_by_lms_id.get(sender.lms_id)):
            has_names = self.lms == "moodle" and sender.key and row.name
            if has_names and not _shares_name(sender.name, row.name):
                return f"its Moodle identifier, {sender.lms_id}, is that of {row.name}"
            return _Evidence.LMS_ID, row
        if sender.lms == self.lms and sender.lms_id.isdecimal():
            return f"no row has its {self.lms.title()} identifier, {sender.lms_id}"
        sender_row, typed_row = (
            self._find_unique_row(sender.key),
            self._find_unique_row(entry.attempt.student_id),
        )
        if sender_row and typed_row and sender_row is not typed_row and not sender.lms:
            return f"its sender is {sender_row.label}, but its ID is that of {typed_row.label}"
        if sender_row:
            return _Evidence.SENDER_NAME, sender_row
        if typed_row:
            return _Evidence.TYPED_ID, typed_row
        return "no single row has its sender's name or its student ID"

    def _find_unique_row(self, text: str) -> StudentRow | None:
        for key in (_normalize_identifier(text), f"name {normalize_name(text)}"):
            if text and len(rows := self.rows_by_key.get(key, {})) == 1:
                return next(iter(rows.values()))
        return None


def _normalize_identifier(text: str) -> str:
    """A spreadsheet drops a student number's leading zeros."""
    identifier = normalize_student_id(text)
    return identifier.lstrip("0") if identifier.isdecimal() else identifier


def _shares_name(sender_name: str, row_name: str) -> bool:
    """Moodle drops some characters from a directory's name, and may put a group's name first."""
    sender_letters = "".join(split_words(sender_name))
    return (
        any(word in sender_letters for word in split_words(row_name))
        or is_spreadsheet_variant(sender_name, row_name)
        or not (sender_name + row_name).isascii()  # a zip's names can be in another encoding
    )
