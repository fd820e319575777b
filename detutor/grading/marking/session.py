"""What the marking page reads from the gradebook, and what it stores there."""

import mimetypes
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2

from detutor.datasets.text_files import decode_text
from detutor.errors import InputError
from detutor.grading.gradebook import Gradebook
from detutor.grading.marking import notebook_view
from detutor.grading.marking.notebook_view import CellView
from detutor.grading.marking.pdf_pages import render_pdf
from detutor.grading.marking.safe_html import render_markdown
from detutor.grading.marks import compute_totals, get_typed_mark, store_mark
from detutor.grading.notes import create_notes
from detutor.grading.records import AssignmentRecord, Entry, format_points, parse_points

MAX_COMMENT_LENGTH = 20_000
_TEXT_SUFFIXES = (".py", ".txt", ".md", ".tex", ".csv", ".html", ".htm")
_SUM_COLUMNS = ("points", "written", "total_points")
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)


def describe_gradebook(gradebook: Gradebook) -> list[dict[str, Any]]:
    """Return each assignment with its questions and its entries' marks, as JSON."""
    records, entries = gradebook.load_assignments(), gradebook.load_entries()
    entries = [entry for entry in entries if entry.is_submission]
    notes = create_notes(entries, records)
    return [
        {
            "name": name,
            "questions": _describe_questions(record),
            "entries": [describe_entry(each, record) | {"notes": notes[each.id]} for each in group],
        }
        for name, record in records.items()
        if (group := [entry for entry in entries if entry.assignment == name])
    ]


def describe_entry(entry: Entry, record: AssignmentRecord) -> dict[str, Any]:
    """Return the entry's marks and total, as JSON."""
    totals, computed_marks = compute_totals(entry, record), entry.grade.marks if entry.grade else {}
    total_text = "No total yet."
    if totals.total_points is not None:
        total_text = f"Total: {totals.total_points:g} of {totals.max_total_points:g}."
    for column in _SUM_COLUMNS:
        is_question_mark = column == "written" and len(record.questions) == 1
        if (text := entry.get_edit("column", column)) and not is_question_mark:
            total_text += f" You typed {text} into the CSV's column {column}, which replaces a sum."
    marks = {}
    for name in record.max_points:
        text, edit = get_typed_mark(entry, record, name), entry.edits.get(("mark", name))
        if text and not (edit and edit.value == text):
            edit = entry.edits["column", "written"]
        marks[name] = {
            "mark": text,
            "comment": entry.get_edit("comment", name),
            "computed": computed_marks[name].points if name in computed_marks else None,
            "isOutdated": bool(text and edit and edit.attempt_id != entry.attempt.id),
        }
    sender = entry.sender.name if entry.sender.key or entry.sender.lms else ""
    return {
        "id": entry.id,
        "attemptId": entry.attempt.id,
        "label": " · ".join(dict.fromkeys(filter(None, (sender, entry.student))))[:100],
        "total": total_text,
        "marks": marks,
    }


def store_edit(
    gradebook: Gradebook, entry_id: int, attempt_id: int, name: str, field: str, text: str
) -> dict[str, Any]:
    """Store the "mark" or "comment" of the question `name`, and return `describe_entry`.

    Raises
    ------
    InputError
        If `text` is no mark between 0 and the question's points, or is too long a comment.
    """
    with gradebook.transaction():
        entry, record = _load_entry(gradebook, entry_id, name)
        if attempt_id not in [attempt.id for attempt in entry.attempts]:
            raise InputError(f"entry {entry_id} has no attempt {attempt_id}")
        text = text.strip()
        if field == "mark":
            points, maximum = parse_points(text), record.max_points[name]
            if text and (points is None or not 0 <= points <= maximum):
                raise InputError(f"the mark is {text!r}; expected a number from 0 to {maximum:g}")
            text = "" if points is None else format_points(points)
            store_mark(gradebook, entry_id, attempt_id, record, name, text)
        elif field == "comment" and len(text) <= MAX_COMMENT_LENGTH:
            gradebook.set_edit(entry_id, attempt_id, "comment", name, text)
        else:
            raise InputError(f"expected a mark, or a comment of {MAX_COMMENT_LENGTH:,} characters")
        return describe_entry(*_load_entry(gradebook, entry_id, name))


def render_answer(gradebook: Gradebook, entry_id: int, name: str) -> dict[str, Any]:
    """Return the HTML of an entry's answer to the question `name`, with `describe_entry`."""
    entry, record = _load_entry(gradebook, entry_id, name)
    attempt, grade = entry.attempt, entry.grade
    cells = notebook_view.read_cells(gradebook.read_file(attempt.digest)) if attempt.digest else []
    question = next((each for each in record.questions if each.name == name), None)
    text = grade.answers.get(name, "") if grade else ""
    if question and question.is_code:
        answer = notebook_view.render_code(text)
    else:
        # Each cell has its own attachments, and most of them are named image.png.
        ordered = sorted(cells, key=lambda cell: cell.source.strip() in text)
        images = {key: url for cell in ordered for key, url in cell.attachments.items()}
        answer = render_markdown(text, images)
    files = {attempt.path: attempt.digest, **attempt.attachments}
    html = TEMPLATES.get_template("answer.html").render(
        question=question,
        answer=answer,
        word_count=len(text.split()),
        mark=grade.marks.get(name) if grade else None,
        cell_errors=grade.cell_errors if grade else [],
        task_cells=_select_task_cells(cells, name, is_test=not question),
        cells=cells,
        files=[
            _describe_file(gradebook, path, digest, is_notebook=bool(cells) and not index)
            for index, (path, digest) in enumerate(files.items())
            if path
        ],
    )
    return {"html": html, "entry": describe_entry(entry, record)}


def render_pdf_pages(content: bytes) -> str:
    """Return the HTML of a PDF's pages, or of the reason why it cannot be shown."""
    template = TEMPLATES.get_template("pdf.html")
    try:
        pages, page_count = render_pdf(content)
    except InputError as error:
        return template.render(error=error)
    urls = [notebook_view.create_data_url("image/png", page) for page in pages]
    return template.render(urls=urls, page_count=page_count)


def _load_entry(gradebook: Gradebook, entry_id: int, name: str) -> tuple[Entry, AssignmentRecord]:
    entry = gradebook.load_entry(entry_id)
    record = gradebook.load_assignments().get(entry.assignment) if entry else None
    if not (entry and record and name in record.max_points):
        raise InputError(f"entry {entry_id} has no question {name!r}. Reload the page")
    return entry, record


def _describe_questions(record: AssignmentRecord) -> list[dict[str, Any]]:
    written = [
        {
            "name": question.name,
            "points": question.points,
            "isAutomatic": False,
            "html": TEMPLATES.get_template("rubric.html").render(
                text=render_markdown(question.text),
                rubric=(notebook_view.render_code if question.is_code else render_markdown)(
                    question.marking_scheme
                ),
            ),
        }
        for question in record.questions
    ]
    tests = [
        {"name": name, "points": points, "isAutomatic": True, "html": ""}
        for name, points in record.test_points.items()
    ]
    return written + tests


def _select_task_cells(cells: Sequence[CellView], name: str, is_test: bool) -> Sequence[CellView]:
    """Return a question's own cell, or the cells from a test's instructions down to the test."""
    index = next((index for index, cell in enumerate(cells) if cell.grade_id == name), None)
    if index is None:
        return []
    text_indices = [i for i in range(index) if is_test and cells[i].is_markdown]
    return cells[max(text_indices, default=0 if is_test else index) : index + 1]


def _describe_file(
    gradebook: Gradebook, path: str, digest: str, is_notebook: bool
) -> dict[str, Any]:
    name = PurePosixPath(path).name
    description: dict[str, Any] = {"name": name, "digest": digest, "is_notebook": is_notebook}
    content = gradebook.read_file(digest) if digest and not is_notebook else b""
    media_type = mimetypes.guess_type(f"file{PurePosixPath(name).suffix}")[0]
    if b"%PDF-" in content[:1024]:
        description["is_pdf"] = True
    elif content and media_type in notebook_view.IMAGE_TYPES:
        description["image_url"] = notebook_view.create_data_url(media_type, content)
    elif name.lower().endswith(_TEXT_SUFFIXES):
        with suppress(InputError):
            text = decode_text(content[:1_000_000], name)
            is_markdown = name.lower().endswith(".md")
            description["html"] = (
                render_markdown(text) if is_markdown else notebook_view.render_code(text, 100_000)
            )
    return description
