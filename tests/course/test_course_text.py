"""The form and the vocabulary of the text that students read."""

import ast
import itertools
import re
from pathlib import Path

import nbformat
import pytest

from detutor.course.catalog import get_lesson, list_lessons
from detutor.course.editions import get_source

ROOT = Path(__file__).parents[2]
NUMBERED_LESSONS = [lesson for lesson in list_lessons() if lesson.name[0].isdigit()]
OLD_TERMS = (
    r"agents?|donors|duels?|nudg\w+|collaps\w+|contenders?|rivals?|whole numbers?"
    r"|(?:the|its|a) box(?! plot)"
)
# These have other meanings in the app, such as a curve's slope and the bottom of a page.
OLD_COURSE_TERMS = rf"{OLD_TERMS}|bottom|slopes?|(?:the|its) spread|giving up"
AGENT_REMARK = 'calls an individual an "agent"'
# Settings, attributes and files keep their documented names.
IDENTIFIER = re.compile(r"""\.\w+|\w+=|(["'`])\w+\1|^\w+ must |^[\w -]*dt-[\w -]+$""")
DISPLAY_PACKAGES = (
    "cli course diagnosis export lecture optimizers pages problems scenes ui/controls".split()  # noqa: SIM905
)


def find_terms(pattern, text):
    return re.findall(rf"(?i)\b(?:{pattern})\b", IDENTIFIER.sub(" ", text))


def read_text(path):
    if path.suffix == ".ipynb":
        return "\n\n".join(map(get_source, nbformat.read(path, 4).cells))
    return path.read_text(encoding="utf-8")


def list_phrases(path):
    """Return the string constants that are not docstrings, identifiers or grid areas."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    return [
        node.value
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if id(node) not in docstrings
        and not re.fullmatch(r"[a-z_]+|surface rival( \w+)?", node.value)
    ]


def test_course_text_has_no_old_terms():
    patterns = ("notebooks/*.ipynb", "assignments/*.ipynb", "lectures/*.toml", "*/*/questions.toml")
    texts = {path.name: read_text(path) for pattern in patterns for path in ROOT.glob(pattern)}
    assert "".join(texts.values()).count(AGENT_REMARK) == 1
    terms = {name: find_terms(OLD_COURSE_TERMS, text) for name, text in texts.items()}
    assert {name: matches for name, matches in terms.items() if matches} == {}


@pytest.mark.slow
def test_displayed_strings_have_no_old_terms():
    paths = [path for name in DISPLAY_PACKAGES for path in (ROOT / "detutor" / name).rglob("*.py")]
    phrases = [(path.name, phrase) for path in paths for phrase in list_phrases(path)]
    assert len(phrases) > 1000
    assert [entry for entry in phrases if find_terms(OLD_TERMS, entry[1])] == []


@pytest.mark.parametrize("lesson", NUMBERED_LESSONS, ids=lambda lesson: lesson.name)
def test_lesson_has_objectives_exercise_summary_and_readings(lesson):
    cells = lesson.load_notebook()["cells"]
    assert lesson.title.split(".")[0] == lesson.name.split("-")[0]
    assert "## Learning objectives" in cells[0]["source"]
    assert any("exercise" in cell["metadata"].get("tags", ()) for cell in cells)
    summary, readings = cells[-1]["source"].split("## Further reading")
    assert summary.startswith("## Summary") and "https://doi.org/10." in readings
    assert len(re.findall(r"^- .*\(\d{4}\)", readings, re.MULTILINE)) in (2, 3)
    for cell, next_cell in itertools.pairwise(cells):
        is_hidden = next_cell["source"].startswith('<details class="dt-after">')
        assert is_hidden == ("predict(" in cell["source"])


def test_links_lead_to_lessons_and_glossary_entries():
    headings = re.findall(r"^### (.+)", read_text(get_lesson("glossary").path), re.MULTILINE)
    anchors = {f"glossary.ipynb#{heading.replace(' ', '-')}" for heading in headings}
    paths = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("assignments/*.ipynb")]
    links = {link for path in paths for link in re.findall(r"\]\((?!http)(.+?)\)", read_text(path))}
    assert len(anchors) == len(headings) and len(links) > 100
    assert links - anchors - {lesson.path.name for lesson in list_lessons()} == set()
