"""One run of `detutor grade`: store the submissions, grade what has changed, and export."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from detutor.core.atomic_io import write_atomically
from detutor.core.formatting import format_count
from detutor.course.editions import compute_digest
from detutor.errors import InputError
from detutor.grading import submission_import
from detutor.grading.archives import SourceReader
from detutor.grading.assignments import Assignment
from detutor.grading.autograder import Result, autograde, autograde_all
from detutor.grading.csv_import import import_table
from detutor.grading.export import render_csv, write_feedback
from detutor.grading.grade_table import parse_grade_table
from detutor.grading.gradebook import Gradebook, open_gradebook
from detutor.grading.kernel import Limits
from detutor.grading.notebook_parser import ParsedNotebook, parse_submission
from detutor.grading.paths import OutputPaths
from detutor.grading.python_files import collect_modules, is_python_path
from detutor.grading.records import Attempt, Entry, Evaluation, format_points
from detutor.grading.similarity import compute_code_fingerprint
from detutor.grading.submissions import collect_submissions
from detutor.grading.suite import list_requested_files
from detutor.grading.verification import create_sample_submission


@dataclass
class Summary:
    graded_count: int = 0
    unchanged_count: int = 0
    row_count: int = 0
    noted_count: int = 0
    failures: list[str] = field(default_factory=list)  # for each, the path and the cause


class Batch:
    """The steps of one run, on a gradebook that `open_batch` has locked."""

    def __init__(
        self,
        gradebook: Gradebook,
        paths: OutputPaths,
        assignments: Sequence[Assignment],
        report: Callable[[str], None],
    ) -> None:
        self.gradebook, self.paths, self.report = gradebook, paths, report
        self.assignments = {assignment.name: assignment for assignment in assignments}
        self.summary = Summary()
        self._imported_content = b""
        self._model_errors: dict[str, str] = {}

    def import_csv(self) -> None:
        """Store what was typed into the CSV since it was last read."""
        content = self._read_csv()
        if content == self._imported_content:
            return
        table = parse_grade_table(content, str(self.paths.csv))
        with self.gradebook.transaction():
            assignments = list(self.assignments.values())
            if change_count := import_table(self.gradebook, table, self.paths, assignments):
                self.gradebook.add_file(content)
                self.report(f"Stored {format_count(change_count, 'change')} from {self.paths.csv}.")
        self._imported_content = content

    def remove_rows(self, row_keys: Sequence[str]) -> None:
        """Leave the rows with these keys out of the exports."""
        exported_rows = self.gradebook.load_exported_rows() if row_keys else {}
        with self.gradebook.transaction():
            for key in row_keys:
                if key not in exported_rows:
                    raise InputError(f"--remove expects a row_key of {self.paths.csv}, not {key!r}")
                self.gradebook.remove_entry(exported_rows[key].entry_id)

    def store_source(self, source: Path, force: bool) -> set[int]:
        """Store the submissions in `source`, and return the IDs of the gradable attempts."""
        with closing(SourceReader(source, self.paths.is_output)) as reader:
            submissions, ignored = collect_submissions(reader, list(self.assignments.values()))
            if ignored:
                names = ", ".join(ignored[:5]) + (", …" if ignored[5:] else "")
                self.report(f"Leaving out {format_count(len(ignored), 'other file')}: {names}")
            names_in_use = {submission.assignment_name for submission in submissions}
            with self.gradebook.transaction():
                in_use = [each for name, each in self.assignments.items() if name in names_in_use]
                submission_import.store_assignments(self.gradebook, in_use, allow_replacement=force)
                identifiers = submission_import.store_submissions(
                    self.gradebook, reader, submissions
                )
        entries = {entry.id: entry for entry in self.gradebook.load_entries()}
        for submission, (entry_id, attempt_id) in identifiers.items():
            entry = entries[entry_id]
            if submission.error and entry.grade and attempt_id >= entry.attempt.id:
                self.summary.failures.append(f"{submission.file.path}: {submission.error}")
            elif submission.error:
                self.report(f"{submission.file.path!r} was not graded: {submission.error}")
        return {ids[1] for submission, ids in identifiers.items() if not submission.error}

    def grade_entries(
        self, attempt_ids: set[int] | None, limits: Limits, job_count: int, force: bool
    ) -> None:
        """Grade the latest notebook of each entry, unless its grade is up to date.

        Parameters
        ----------
        attempt_ids : set of int or None
            Only the entries that have one of these attempts are graded. None stands for all.
        limits : Limits
        job_count : int
        force : bool
            Whether to grade up-to-date notebooks too.
        """
        pending = []
        for entry in self.gradebook.load_entries():
            attempt = _find_latest_notebook(entry, attempt_ids or set())
            entry_attempt_ids = {each.id for each in entry.attempts}
            if not attempt or (attempt_ids is not None and not entry_attempt_ids & attempt_ids):
                continue
            assignment = self.assignments.get(entry.assignment)
            if not assignment:
                self.summary.failures.append(f"{attempt.path}: {entry.assignment} needs --course")
            elif force or self._needs_grading(attempt, assignment, limits):
                pending.append((entry, attempt))
            else:
                self.summary.unchanged_count += 1
        names = dict.fromkeys(entry.assignment for entry, _ in pending)
        with self.gradebook.transaction():
            submission_import.store_assignments(
                self.gradebook, map(self.assignments.__getitem__, names), force
            )
        with closing(autograde_all(self._parse_notebooks(pending), limits, job_count)) as results:
            for number, ((entry, attempt, notebook), result) in enumerate(results, 1):
                evaluation = self._create_evaluation(entry, attempt, notebook, result, limits)
                self.gradebook.add_evaluation(attempt.id, evaluation)
                if evaluation.status == "graded":
                    self.summary.graded_count += 1
                else:
                    self.summary.failures.append(f"{attempt.path}: {evaluation.error}")
                outcome = "failed" if evaluation.error else format_points(evaluation.points)
                self.report(f"{number}/{len(pending)} {attempt.path!r}: {outcome}")

    def write_exports(self) -> None:
        """Write the CSV, the feedback and the written answers from the gradebook."""
        while True:  # the lecturer may save the CSV at any moment
            self.import_csv()
            if not self.gradebook.load_entries(include_removed=True):
                return
            for path in write_feedback(self.gradebook, self.paths):
                self.report(f"You have edited a file, so its new version is {path}.")
            content, rows = render_csv(self.gradebook)
            if self._read_csv() == self._imported_content:
                break
        if content != self._imported_content:
            try:
                write_atomically(self.paths.csv, content, replace=True)
            except PermissionError:
                raise InputError(
                    f"{self.paths.csv} cannot be replaced. If it is open in a spreadsheet, close "
                    f"it and run this again. The grades are stored in {self.paths.gradebook}"
                ) from None
        self.summary.row_count = len(rows)
        self.summary.noted_count = sum(bool(row.generated_notes) for row in rows)

    def _read_csv(self) -> bytes:
        return self.paths.csv.read_bytes() if self.paths.csv.exists() else b""

    def _parse_notebooks(
        self, pending: list[tuple[Entry, Attempt]]
    ) -> Iterator[tuple[tuple[Entry, Attempt, ParsedNotebook], ParsedNotebook]]:
        for entry, attempt in pending:
            assignment = self.assignments[entry.assignment]
            modules = self._load_modules(attempt, assignment)
            try:
                if modules and is_python_path(attempt.path):
                    student_id, edition_id = attempt.student_id, assignment.edition_id
                    notebook = ParsedNotebook(assignment, student_id, [], {}, edition_id)
                else:
                    content = self.gradebook.read_file(attempt.digest)
                    notebook = parse_submission(content, [assignment])
            except InputError as error:  # the assignment no longer matches the notebook
                self.summary.failures.append(f"{attempt.path}: {error}")
                continue
            notebook = replace(notebook, modules=modules)
            yield (entry, attempt, notebook), notebook

    def _load_modules(self, attempt: Attempt, assignment: Assignment) -> dict[str, str]:
        if not list_requested_files(assignment):
            return {}
        contents = {
            path: self.gradebook.read_file(digest)
            for path, digest in {attempt.path: attempt.digest, **attempt.attachments}.items()
            if digest and is_python_path(path)
        }
        return collect_modules(contents, assignment)

    def _needs_grading(self, attempt: Attempt, assignment: Assignment, limits: Limits) -> bool:
        if not attempt.grades or attempt.grades[-1].grading_digest != assignment.grading_digest:
            return True
        grade = attempt.grades[-1]
        if grade.module_digest != _compute_module_digest(self._load_modules(attempt, assignment)):
            return True
        has_higher_limits = limits.seconds > grade.seconds or limits.megabytes > grade.megabytes
        return has_higher_limits and any(mark.points < mark.out_of for mark in grade.marks.values())

    def _create_evaluation(
        self,
        entry: Entry,
        attempt: Attempt,
        notebook: ParsedNotebook,
        result: Result,
        limits: Limits,
    ) -> Evaluation:
        if result.grader_error:
            return Evaluation("failed", result.grader_error)
        assignment, notes = notebook.assignment, list(notebook.notes)
        if notebook.edition_id != assignment.edition_id:
            notes.insert(
                0,
                f"The notebook is a stale edition of {assignment.name} ({notebook.edition_id}), "
                "and was graded with the tests of the current edition "
                f"({assignment.edition_id}).",
            )
        fingerprint = compute_code_fingerprint(notebook)
        evaluation = Evaluation(
            "graded",
            marks=result.marks,
            answers=notebook.answers,
            cell_errors=result.cell_errors,
            notes=notes,
            grading_digest=assignment.grading_digest,
            seconds=limits.seconds,
            megabytes=limits.megabytes,
            code_fingerprint=fingerprint,
            is_model_code=fingerprint == _compute_model_fingerprint(assignment),
            module_digest=_compute_module_digest(notebook.modules),
            optimizer_results=result.optimizer_results,
        )
        is_lower = entry.grade and evaluation.points < entry.grade.points
        if is_lower and (error := self._explain_loss(attempt, notebook, limits)):
            return replace(evaluation, status="failed", error=error)
        return evaluation

    def _explain_loss(self, attempt: Attempt, notebook: ParsedNotebook, limits: Limits) -> str:
        """Return why a lower grade is not caused by the submission, or "" if it is."""
        previous = attempt.grades[-1] if attempt.grades else None
        if previous and (
            limits.seconds < previous.seconds or limits.megabytes < previous.megabytes
        ):
            return (
                "it earned fewer points under lower limits than before, which were "
                f"--seconds {previous.seconds:g} --memory {previous.megabytes}"
            )
        assignment = notebook.assignment
        if assignment.name not in self._model_errors:
            self._model_errors[assignment.name] = _check_model_solution(assignment, limits)
        return self._model_errors[assignment.name]


@contextmanager
def open_batch(
    csv_path: Path, assignments: Sequence[Assignment], report: Callable[[str], None]
) -> Iterator[Batch]:
    """Lock the gradebook of `csv_path` and import the CSV. Export on exit, also after an error.

    Parameters
    ----------
    csv_path : Path
    assignments : sequence of Assignment
    report : callable
        Takes a line of progress.
    """
    paths = OutputPaths(csv_path.resolve() if csv_path.is_symlink() else csv_path)
    if paths.csv.exists():  # refuse another kind of file before anything is written beside it
        parse_grade_table(paths.csv.read_bytes(), str(paths.csv))
    paths.csv.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(paths.lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        report(f"Waiting for another run that is grading into {paths.csv}.")
        lock.acquire()
    try:
        with open_gradebook(paths.gradebook) as gradebook:
            batch = Batch(gradebook, paths, assignments, report)
            batch.import_csv()
            try:
                yield batch
            finally:
                batch.write_exports()
    finally:
        lock.release()


def _find_latest_notebook(entry: Entry, gradable_ids: set[int]) -> Attempt | None:
    """An attempt in `gradable_ids` may have been rejected before, for lack of --course."""
    for attempt in reversed(entry.attempts):
        is_rejected = not attempt.grades and any(
            e.status == "rejected" for e in attempt.evaluations
        )
        if attempt.digest and (attempt.id in gradable_ids or not is_rejected):
            return attempt
    return None


def _compute_module_digest(modules: dict[str, str]) -> str:
    return compute_digest(modules) if modules else ""


@cache
def _compute_model_fingerprint(assignment: Assignment) -> str:
    return compute_code_fingerprint(create_sample_submission(assignment, is_solved=True))


def _check_model_solution(assignment: Assignment, limits: Limits) -> str:
    """Return why the assignment's own solution does not earn every point, or "" if it does."""
    if not assignment.has_solutions:
        return ""
    result = autograde(create_sample_submission(assignment, is_solved=True), limits)
    for name, mark in result.marks.items():
        if mark.points < mark.out_of:
            cause = (mark.detail or mark.comment).rstrip(".")
            return f"the solution of {assignment.name} itself fails the test {name!r}: {cause}"
    return result.grader_error
