"""The bundled and custom lessons, and copying them into a student's directory."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from detutor.core import course_directory
from detutor.core.atomic_io import write_atomically
from detutor.core.paths import get_bundled_directory
from detutor.course.editions import Notebook
from detutor.course.images import embed_image_files
from detutor.course.lesson_selection import read_selection
from detutor.course.stamps import serialize_notebook, stamp_edition
from detutor.errors import InputError


@dataclass(frozen=True)
class Lesson:
    path: Path
    title: str
    summary: str

    @property
    def name(self) -> str:
        """The lesson's URL slug."""
        return re.sub(r"[^a-z0-9_]+", "-", self.path.stem.lower()).strip("-")

    @property
    def is_bundled(self) -> bool:
        return self.path.parent == get_bundled_directory("notebooks")

    def load_notebook(self) -> dict[str, Any]:
        """Return the notebook without outputs, with the cell IDs and metadata that pages need."""
        cells = []
        for number, cell in enumerate(_read_notebook(self.path)["cells"], 1):
            if cell["cell_type"] == "code":
                cell |= {"outputs": [], "execution_count": None}
            cells.append(cell | {"id": f"cell-{number}", "source": "".join(cell["source"])})
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        metadata = {"detutor": "lesson", "title": self.title, "kernelspec": kernelspec}
        cells = [cell for cell in cells if cell["cell_type"] != "raw" and cell["source"].strip()]
        return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def list_lessons() -> list[Lesson]:
    """Return the lessons that the course shows, in its order."""
    return list(_select_lessons(course_directory.get_course_directory()))


def list_available_lessons(course: Path) -> dict[str, Lesson]:
    """Return the bundled lessons, then the custom ones, by file name. A custom one overrides."""
    lessons = [*_load_lessons(get_bundled_directory("notebooks")), *_load_lessons(course)]
    lesson_by_name = {lesson.name: lesson for lesson in lessons}
    return {lesson.path.name: lesson for lesson in lesson_by_name.values()}


@cache
def _select_lessons(course: Path) -> list[Lesson]:
    lessons = list_available_lessons(course)
    return [lessons[name] for name in read_selection(course, list(lessons)).apply(list(lessons))]


def get_lesson(name: str) -> Lesson:
    return next(lesson for lesson in list_lessons() if lesson.name == name)


def list_notebooks(directory: Path) -> list[Path]:
    """Return the notebooks in `directory` in natural order, with 10 after 9."""
    paths = [path for path in directory.glob("*.ipynb") if not path.name.startswith(".")]
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(9), p.name.lower()))


@cache
def _load_lessons(directory: Path) -> list[Lesson]:
    lesson_by_name: dict[str, Lesson] = {}
    for lesson in map(_load_lesson, list_notebooks(directory)):
        if not lesson.name or lesson.name in lesson_by_name:
            raise InputError(
                f"{lesson.path} has the lesson name {lesson.name!r}; expected a unique name "
                "with letters from a to z or digits"
            )
        lesson_by_name[lesson.name] = lesson
    return list(lesson_by_name.values())


def _load_lesson(path: Path) -> Lesson:
    """The title is the first heading, and the summary is the paragraph below it."""
    cells = _read_notebook(path)["cells"]
    if any("nbgrader" in cell["metadata"] for cell in cells):
        raise InputError(
            f"{path} is an assignment, and as a lesson it would show its solutions. "
            "Move it to the course's subdirectory 'assignments'"
        )
    markdown = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    heading = re.search(r"^# +(.+)\s*((?:^[^#\n].*\n?)*)", markdown, re.MULTILINE)
    title, summary = heading.groups() if heading else (path.stem, "")
    return Lesson(path, title.strip(), " ".join(summary.split()))


def _read_notebook(path: Path) -> dict[str, Any]:
    notebook = _parse_notebook(path)
    return notebook | {"cells": [embed_image_files(cell, path) for cell in notebook["cells"]]}


def _parse_notebook(path: Path) -> dict[str, Any]:
    try:
        notebook = json.loads(path.read_bytes())
        if all({"cell_type", "source", "metadata"} <= cell.keys() for cell in notebook["cells"]):
            return notebook
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise InputError(f"{path} is not a Jupyter notebook")


def get_lesson_editions() -> dict[str, Notebook]:
    """Return the lessons as stamped notebooks for a lab, by file name."""
    editions = {}
    for lesson in list_lessons():
        name, notebook = lesson.path.name, _read_notebook(lesson.path)
        # A site's copy has an empty Markdown cell in place of each private one.
        cells = [c for c in notebook["cells"] if c["source"] or c["cell_type"] != "markdown"]
        editions[name] = stamp_edition(notebook | {"cells": cells}, name, lesson.is_bundled)
    return editions


def copy_course(directory: Path, editions: Mapping[str, Notebook] | None = None) -> list[Path]:
    """Write and sign the `editions` (default: the lessons) that are missing. Return their paths."""
    import nbformat
    from nbformat.sign import NotebookNotary

    directory.mkdir(parents=True, exist_ok=True)
    editions = get_lesson_editions() if editions is None else editions
    missing_paths = [directory / name for name in editions if not os.path.lexists(directory / name)]
    notary = NotebookNotary()
    for path in missing_paths:
        content = serialize_notebook(editions[path.name])
        notary.sign(nbformat.reads(content.decode(), as_version=4))
        write_atomically(path, content)
    return missing_paths
