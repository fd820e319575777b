"""`detutor export`: filling in an LMS's worksheet, and writing its feedback zip."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from detutor.core.atomic_io import write_atomically
from detutor.datasets.text_files import read_bytes
from detutor.errors import InputError
from detutor.grading.feedback import summarize_marks
from detutor.grading.gradebook import Gradebook
from detutor.grading.lms import feedback_zips
from detutor.grading.lms.row_matching import RowMatches, match_rows
from detutor.grading.lms.worksheets import GradeColumn, StudentRow, Worksheet, parse_worksheet
from detutor.grading.marks import compute_totals
from detutor.grading.notes import describe_edits, describe_status
from detutor.grading.paths import OutputPaths, is_feedback_zip
from detutor.grading.records import AssignmentRecord, Entry, format_points, parse_points
from detutor.grading.senders import split_words

_COMMENT_END = "The feedback file has the details."
_EARLIER_COMMENT = re.compile(rf"\s*Total: \S+ of \S+ points\..*?{re.escape(_COMMENT_END)}", re.S)
_CANVAS_EXEMPTIONS = ("EX", "N/A")  # excused, and not assigned


@dataclass
class ExportReport:
    lms: str
    assignment: str
    column: GradeColumn
    worksheet_path: Path
    zip_path: Path
    scale_factor: float = 1
    grade_count: int = 0
    feedback_count: int = 0
    lists: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by heading


def export_worksheet(
    gradebook: Gradebook,
    paths: OutputPaths,
    worksheet_path: Path,
    output_path: Path,
    assignment_name: str = "",
    column_title: str = "",
    is_scaled: bool = True,
) -> ExportReport:
    """Fill in a worksheet's grades and comments, and write the feedback zip beside the result.

    Parameters
    ----------
    gradebook : Gradebook
    paths : OutputPaths
        Its feedback files must be up to date.
    worksheet_path, output_path : Path
        The LMS's file, and where to write it. They may be the same.
    assignment_name, column_title : str
        The gradebook's assignment and Canvas's column. By default they are inferred.
    is_scaled : bool
        Whether to scale the points to the worksheet's maximum grade.

    Raises
    ------
    InputError
        If no row matches, or if the assignment or the column is ambiguous. Nothing is written.
    """
    content = read_bytes(worksheet_path)
    worksheet = parse_worksheet(content, str(worksheet_path))
    records, entries = gradebook.load_assignments(), gradebook.load_entries()
    entries = [entry for entry in entries if entry.is_submission]
    if assignment_name and assignment_name not in records:
        raise InputError(f"--assignment is {assignment_name!r}; expected one of {list(records)}")
    matches_by_name = {
        name: match_rows(worksheet, [entry for entry in entries if entry.assignment == name])
        for name in ([assignment_name] if assignment_name else records)
    }
    name = _select_assignment(matches_by_name, column_title or worksheet_path.stem, worksheet_path)
    column = _select_column(worksheet, name, column_title)
    zip_path = output_path.with_name(f"{output_path.stem}-feedback.zip")
    report = ExportReport(worksheet.lms, name, column, output_path, zip_path)
    maximum, out_of = parse_points(column.maximum_text), sum(records[name].max_points.values())
    if is_scaled and maximum and out_of:
        report.scale_factor = maximum / out_of
    filler = _WorksheetFiller(worksheet, records[name], paths, report)
    filler.fill_rows(matches_by_name[name], [each for each in entries if each.assignment != name])
    if zip_path.exists() and not is_feedback_zip(zip_path):
        raise InputError(f"{zip_path} exists and is not from detutor. Move it, or pass --out")
    gradebook.add_file(content)
    write_atomically(zip_path, feedback_zips.create_zip(filler.zip_members), replace=True)
    write_atomically(output_path, worksheet.table.encode(), replace=True)
    report.feedback_count = len(filler.zip_members)
    return report


def _select_assignment(matches_by_name: dict[str, RowMatches], title: str, path: Path) -> str:
    counts = {
        name: len(matches.entries) + len(matches.ambiguous_indices)
        for name, matches in matches_by_name.items()
    }
    if not any(counts.values()):
        reasons = [
            f" For {entry.attempt.path}, {reason}."
            for matches in matches_by_name.values()
            for entry, reason in matches.unmatched
        ]
        raise InputError(
            f"no submission matches a row of {path}, which may be for another assignment or "
            f"course.{''.join(reasons[-1:])}"
        )
    named = [name for name, count in counts.items() if count and _contains_name(title, name)]
    # A few students submit the notebook of another assignment by mistake.
    common = [name for name, count in counts.items() if 3 * count > max(counts.values())]
    for candidates in (common, named):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(f"{path} fits {' and '.join(common)}. Pass one of them as --assignment")


def _select_column(worksheet: Worksheet, assignment_name: str, title: str) -> GradeColumn:
    columns = worksheet.grade_columns
    if worksheet.lms == "moodle" or (len(columns) == 1 and not title):
        return columns[0]
    words = split_words(re.sub(r" \(\d+\)$", "", title) or assignment_name)
    matches = [column for column in columns if split_words(column.title) == words] or [
        column for column in columns if _contains_name(column.title, title or assignment_name)
    ]
    if len(matches) != 1:
        raise InputError(
            f"{len(matches)} columns match {title or assignment_name!r}; expected 1. Pass one of "
            f"Canvas's assignments as --column: {[column.title for column in columns]}"
        )
    return matches[0]


def _contains_name(text: str, name: str) -> bool:
    pattern = r"[\W_]*0?".join(map(re.escape, split_words(name)))
    return bool(re.search(rf"(?<![^\W_]){pattern}(?![^\W_])", text, re.IGNORECASE))


class _WorksheetFiller:
    def __init__(
        self,
        worksheet: Worksheet,
        record: AssignmentRecord,
        paths: OutputPaths,
        report: ExportReport,
    ) -> None:
        self.worksheet, self.record, self.paths, self.report = worksheet, record, paths, report
        self.zip_members: dict[str, bytes] = {}

    def fill_rows(self, matches: RowMatches, other_entries: Sequence[Entry]) -> None:
        """`other_entries`, which are of other assignments, explain a missing submission."""
        lists = self.report.lists
        other_matches = match_rows(self.worksheet, other_entries).entries
        for row in self.worksheet.students:
            if entry := matches.entries.get(row.index):
                self._fill_row(row, entry)
            elif row.index not in matches.ambiguous_indices:
                remark = ""
                if other := other_matches.get(row.index):
                    assignment_name = other.assignment or "no known assignment"
                    remark = f" (has {other.attempt.path}, which is of {assignment_name})"
                lists["No submission, so left unchanged"].append(row.label + remark)
        for entry, reason in matches.unmatched:
            label = entry.attempt.path or entry.student
            lists["Unmatched submissions, not exported"].append(f"{label}: {reason}")

    def _fill_row(self, row: StudentRow, entry: Entry) -> None:
        lists, totals = self.report.lists, compute_totals(entry, self.record)
        old_text = self.worksheet.table.rows[row.index][self.report.column.index]
        if totals.total_points is None:
            lists["No grade yet, so left unchanged"].append(
                f"{row.label}: {describe_status(entry)}"
            )
            return
        if old_text.upper() in _CANVAS_EXEMPTIONS:
            lists["Excused or not assigned, so left unchanged"].append(row.label)
            return
        text = self._write_grade(row, totals.total_points)
        if old_text and parse_points(old_text) != parse_points(text):
            lists["Earlier grades that were replaced"].append(f"{row.label}: {old_text} to {text}")
        if totals.unmarked_questions:
            heading = "Written answers that are not marked yet, and count as 0"
            lists[heading].append(f"{row.label}: {', '.join(totals.unmarked_questions)}")
        for remark in (*describe_edits(entry, self.record), *_list_missing_reasons(entry)):
            lists["Marks to check"].append(f"{row.label}: {remark}")
        total_text = (
            f"{format_points(totals.total_points)} of {format_points(totals.max_total_points)}"
        )
        self._write_comment(
            row, [f"Total: {total_text} points.", *summarize_marks(entry, self.record)]
        )
        self._add_feedback(row, entry)

    def _write_grade(self, row: StudentRow, total: float) -> str:
        column = self.report.column
        grade = round(total * self.report.scale_factor + 1e-9, 2)  # a half rounds up
        maximum = parse_points(column.maximum_text)
        if self.worksheet.lms == "moodle" and maximum and not 0 <= grade <= maximum:
            heading = "Limited to Moodle's range, since it ignores other grades"
            self.report.lists[heading].append(f"{row.label}: {grade:g}")
            grade = min(max(grade, 0), maximum)
        text = f"{grade:.2f}".replace(".", "," if "," in column.maximum_text else ".")
        self.worksheet.table.set_cell(row.index, column.index, text)
        self.report.grade_count += 1
        return text

    def _write_comment(self, row: StudentRow, sentences: list[str]) -> None:
        """Moodle takes a comment as HTML. The lecturer's text stays before the generated one."""
        if (index := self.worksheet.comment_index) is not None:
            kept_text = _EARLIER_COMMENT.sub("", self.worksheet.table.rows[row.index][index])
            lines = [html.escape(text, quote=False) for text in (*sentences, _COMMENT_END)]
            comment = f"{kept_text} {' <br>'.join(lines)}".strip()
            self.worksheet.table.set_cell(row.index, index, comment)

    def _add_feedback(self, row: StudentRow, entry: Entry) -> None:
        path = self.paths.feedback_directory / entry.feedback_name
        member = feedback_zips.create_member(self.worksheet.lms, row, entry, path.read_bytes())
        if not member:
            heading = "Not in the zip, since Canvas accepts feedback only on a file that it has"
            self.report.lists[heading].append(f"{row.label}: {path}")
            return
        self.zip_members[member[0]] = member[1]
        newer_path = path.with_suffix(f".updated{path.suffix}")
        if newer_path.exists() and newer_path.stat().st_mtime > path.stat().st_mtime:
            heading = "Your edited feedback is in the zip, but the marks have changed since"
            self.report.lists[heading].append(f"{row.label}: see {newer_path}")


def _list_missing_reasons(entry: Entry) -> list[str]:
    return [
        f"Your override of {name} has no reason."
        for name, mark in (entry.grade.marks if entry.grade else {}).items()
        if parse_points(entry.get_edit("mark", name)) not in (None, mark.points)
        if not entry.get_edit("comment", name)
    ]
