"""The commands `assign`, `grade`, `mark` and `export`."""

import webbrowser
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Thread

import click
import psutil

from detutor.compiler import print_compilation_notice
from detutor.core.formatting import format_count
from detutor.errors import InputError
from detutor.grading import release
from detutor.grading.assignments import load_assignments
from detutor.grading.batch import open_batch
from detutor.grading.kernel import Limits
from detutor.grading.lms.roster import read_roster
from detutor.grading.lms.worksheet_export import export_worksheet
from detutor.grading.paths import OutputPaths, find_gradebook
from detutor.grading.sandbox import describe_isolation


def execute_assign(
    output_directory: Path,
    students: Path | None,
    id_column: str,
    seconds: float,
    memory: int,
    no_isolation: bool,
) -> None:
    if id_column and not students:
        raise click.UsageError("--id-column needs --students.")
    roster = read_roster(students, id_column) if students else None
    student_ids = roster.student_ids if roster else None
    if roster and roster.column:
        count_text = format_count(len(roster.student_ids), "student ID")
        click.echo(f"{roster.remarks}Read {count_text} from {roster.column!r}. See --id-column.")
    with print_compilation_notice():
        names = release.release_assignments(
            output_directory, student_ids, Limits(seconds, memory, not no_isolation)
        )
    click.echo(
        f"Wrote {format_count(len(names), 'notebook')} to {output_directory}, with no solutions."
    )


def execute_grade(
    source: Path | None,
    out: Path,
    regrade: bool,
    removed_row_keys: Sequence[str],
    seconds: float,
    memory: int,
    no_isolation: bool,
    jobs: int | None,
) -> None:
    if not (source or out.exists() or OutputPaths(out).gradebook.exists()):
        raise click.UsageError(f"Missing argument 'SOURCE'. There are no grades in {out} yet.")
    limits, report = Limits(seconds, memory, not no_isolation), partial(click.echo, err=True)
    memory_job_count = int(psutil.virtual_memory().available / 1e6 // memory)
    job_count = jobs or max(1, min(psutil.cpu_count() or 1, memory_job_count))
    with open_batch(out, load_assignments(), report) as batch:
        attempt_ids = batch.store_source(source, force=regrade) if source else None
        batch.remove_rows(removed_row_keys)
        if source or regrade:
            report(describe_isolation(limits.isolated))
            with print_compilation_notice():
                batch.grade_entries(attempt_ids, limits, job_count, force=regrade)
    summary, paths = batch.summary, batch.paths
    if source or regrade:
        unchanged_count = summary.unchanged_count
        skipped = f", and skipped {unchanged_count} unchanged" if unchanged_count else ""
        click.echo(f"Graded {format_count(summary.graded_count, 'notebook')}{skipped}.")
    click.echo(
        f"{out} has {format_count(summary.row_count, 'row')}; {summary.noted_count} with notes."
    )
    click.echo(f"Feedback for the students is in {paths.feedback_directory}.")
    if paths.class_table.exists():
        click.echo(f"The class table of the optimizers is in {paths.class_table}.")
    click.echo(
        f"Mark the written answers, which are in {paths.written_answers}, with `detutor mark`."
    )
    if summary.failures:
        raise InputError(
            f"grading failed for {format_count(len(summary.failures), 'submission')}, and any "
            f"earlier grades were kept. {'. '.join(summary.failures[:3])}"
        )


def execute_mark(grades: Path | None, port: int, no_browser: bool) -> None:
    from detutor.grading.marking.server import serve_marking_page

    paths, assignments = find_gradebook(grades), load_assignments()

    def update_exports() -> None:
        with open_batch(paths.csv, assignments, partial(click.echo, err=True)):
            pass

    def announce_url(url: str) -> None:
        click.echo(f"Mark at {url}\nEach mark is stored as you type it. Ctrl-C stops the page.")
        if not no_browser:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()

    update_exports()
    serve_marking_page(paths.gradebook, port, announce_url, update_exports)


def execute_export(
    worksheet: Path,
    grades: Path | None,
    out: Path | None,
    assignment: str,
    column: str,
    no_scaling: bool,
) -> None:
    paths, output_path = find_gradebook(grades), (out or worksheet)
    if output_path.resolve() in (paths.csv.resolve(), paths.gradebook.resolve()):
        raise InputError(f"{output_path} is detutor's own file; expected the LMS's worksheet")
    if output_path.is_symlink():
        output_path = output_path.resolve()
    with open_batch(paths.csv, load_assignments(), partial(click.echo, err=True)) as batch:
        batch.write_exports()
        report = export_worksheet(
            batch.gradebook, paths, worksheet, output_path, assignment, column, not no_scaling
        )
    for heading, lines in report.lists.items():
        click.echo(
            "\n  ".join([f"{heading} ({len(lines)}):", *map(_replace_control_characters, lines)])
        )
    click.echo(
        f"Wrote {format_count(report.grade_count, 'grade')} of {report.assignment} to the column "
        f"{report.column.title!r} of {report.worksheet_path}, for {report.lms.title()}."
    )
    if report.scale_factor != 1:
        click.echo(
            f"The points are multiplied by {report.scale_factor:.4g}, since its maximum grade is "
            f"{report.column.maximum_text}. See --no-scaling."
        )
    click.echo(
        f"Wrote {format_count(report.feedback_count, 'feedback file')} to {report.zip_path}."
    )


def _replace_control_characters(text: str) -> str:
    """A student's file name must not control the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
