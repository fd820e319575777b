"""The students' edition: what it leaves out, which sources are refused, and its identifier."""

import copy
import json
from pathlib import Path

import nbformat
import pytest
from assignment_builder import (
    DOUBLE,
    create_assignment,
    create_cell,
    find_leaked_solutions,
    wrap_hidden_tests,
)

from detutor.course.catalog import list_lessons
from detutor.course.editions import create_student_edition, get_edition_id, remove_solutions
from detutor.course.regions import REGION_KINDS, validate_markers
from detutor.errors import InputError
from detutor.grading.assignments import get_grade_id, get_points, load_assignments, read_assignment

BUNDLED = load_assignments()
TEST_CELL = create_cell("test", "assert double(1) == 2")
RELEASED_EDITION = Path(__file__).with_name("stored") / "edition-6c012cc-assignment-3.json"


def generate_typos(text):
    for index in range(len(text)):
        yield text[:index] + text[index + 1 :]
        yield text[:index] + "X" + text[index + 1 :]
        yield text[:index] + text[index] + text[index:]
        yield text[:index] + text[index + 1 : index + 2] + text[index] + text[index + 2 :]
    yield from (text.lower(), text.title(), text.replace(" ", "_"), text.replace(" ", "-"))


@pytest.mark.parametrize("kind", REGION_KINDS)
def test_validate_markers_rejects_every_typo(kind):
    begin, end = f"BEGIN {kind}", f"END {kind}"
    pairs = [(f"BEGIN {typo}", f"END {typo}") for typo in generate_typos(kind)]
    pairs += [(typo, end) for typo in generate_typos(begin)]
    pairs += [(begin, typo) for typo in generate_typos(end)]
    pairs += zip(generate_typos(begin), generate_typos(end), strict=False)
    for first, last in pairs:
        if begin in first and end in last:  # nbgrader accepts these too
            continue
        for is_code in (True, False):
            with pytest.raises(InputError, match=r"spelling|misspelt"):
                validate_markers(f"x = 1\n### {first}\nsecret = 2\n### {last}", is_code)


@pytest.mark.parametrize(
    "marker",
    [
        "# begin hidden test",
        "    #BEGIN HIDEN TESTS",
        "### START HIDDEN TESTS",
        "### BEGIN HIDDEN",
        "### BEGIN TESTS",
        "### BEGIN SECRET TESTS",
        "### HIDDEN TESTS",
        "# hidden tests",
        "### HIDDEN TESTS BEGIN",
        "### BEGIN HIDDEN TEST for question 2",
        "### BEGIN\u00a0HIDDEN\u00a0TESTS",
        "### BEGINHIDDENTESTS",
        "### BEGIN ANSWER",
        "### SOLUTION",
        "x = 3  # SOLUTION",
        "''' BEGIN SOLUTON '''",
    ],
)
def test_marker_error_names_the_cell_and_the_line(tmp_path, marker):
    cells = [create_cell("answer", DOUBLE), create_cell("test", f"{marker}\nassert double(4) == 8")]
    with pytest.raises(InputError, match=r"homework.* cell 2 \('test'\).*misspelt") as error:
        create_assignment(tmp_path, cells)
    assert repr(marker.strip()) in str(error.value)


@pytest.mark.slow
def test_validate_markers_accepts_comments_and_prose():
    for line in (
        "# best solution",
        "# start evolution",
        "# end evolution",
        "# begin selection",
        "# Begin with a random solution",
        "# start the test",
        "# hidden layer",
        "### HIDDEN LAYER",
        "### TESTS",
        "# YOUR CODE HERE",
        "# YOUR SOLUTION HERE",
        "# There are hidden tests too",
        "end = solution",
        "del solution",
        "start_solution = begin(solution)",
    ):
        validate_markers(line, is_code=True)
    for line in ("### Solution", "## Hidden tests", "Start the solution from a random point."):
        validate_markers(line, is_code=False)
    for lesson in list_lessons():
        for cell in lesson.load_notebook()["cells"]:
            validate_markers(cell["source"], cell["cell_type"] == "code")


def test_edition_omits_outputs_metadata_and_unused_attachments(tmp_path):
    secret, figure = {"image/png": "SECRET"}, {"image/png": "figure"}
    output = {"output_type": "stream", "name": "stdout", "text": "SECRET"}
    answer = create_cell("answer", DOUBLE, outputs=[output], execution_count=3)
    answer["metadata"] |= {"colab": {"note": "SECRET"}, "tags": ["SECRET"]}
    answer["metadata"]["nbgrader"]["comment"] = "SECRET"
    partial_answer = (
        "![](attachment:a%20b.png2)\nBEGIN SOLUTION\n![](attachment:a b.png)\nEND SOLUTION"
    )
    task = "Plot.\nBEGIN MARK SCHEME\n<img src='attachment:s.png'> SECRET\nEND MARK SCHEME"
    cells = [
        create_cell(
            "markdown", "![](attachment:f.png)", attachments={"f.png": figure, "x": secret}
        ),
        answer,
        create_cell("test", wrap_hidden_tests("assert double(1) == 'SECRET'"), outputs=[output]),
        create_cell("essay", "SECRET ![](attachment:s.png)", attachments={"s.png": secret}),
        create_cell(
            "essay", partial_answer, "b", attachments={"a b.png": secret, "a b.png2": figure}
        ),
        create_cell("task", task, attachments={"s.png": secret}),
    ]
    assignment = create_assignment(tmp_path, cells, widgets={"state": "SECRET"}, notes="SECRET")
    edition = assignment.serialize_edition().decode()
    assert "SECRET" not in edition and "2 * x" not in edition
    assert edition.count('"figure"') == 2
    nbformat.validate(nbformat.reads(edition, 4))


def test_task_cell_becomes_a_question_with_its_marking_scheme(tmp_path):
    task = "Plot it.\n=== BEGIN MARK SCHEME ===\nAxes: 2\n=== END MARK SCHEME ==="
    assignment = create_assignment(tmp_path, [create_cell("task", task)])
    [question] = assignment.questions
    assert (get_grade_id(question), get_points(question), question.source) == ("task", 5, "Axes: 2")
    assert [cell.source for cell in assignment.released.cells] == ["Plot it.", "YOUR ANSWER HERE"]
    assert (
        read_assignment(tmp_path / "homework.ipynb").serialize_edition()
        == assignment.serialize_edition()
    )


@pytest.mark.parametrize("schema_version", [0, 1, 2])
def test_older_nbgrader_schemas_give_the_same_edition(tmp_path, schema_version):
    cells = [create_cell("given", "x = 1"), create_cell("answer", DOUBLE), copy.deepcopy(TEST_CELL)]
    expected = create_assignment(tmp_path, cells)
    for cell in cells:
        flags = cell["metadata"]["nbgrader"] | {"schema_version": schema_version}
        del flags["task"]
        if schema_version == 0:
            flags = {key: str(v) if key == "points" else v for key, v in flags.items() if v}
        cell["metadata"]["nbgrader"] = flags
    assignment = create_assignment(tmp_path, cells)
    assert (assignment.edition_id, assignment.given_code) == (expected.edition_id, ["x = 1"])
    assert list(map(get_points, assignment.tests)) == [2]


def modify_flags(**flags):
    return TEST_CELL | {"metadata": {"nbgrader": TEST_CELL["metadata"]["nbgrader"] | flags}}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (create_cell("test", "### AUTOTEST double(2)"), "AUTOTEST directive"),
        (
            create_cell("test", wrap_hidden_tests("### HASHED AUTOTEST double(2)")),
            "AUTOTEST directive",
        ),
        (create_cell("test", "### autotest double(2)"), "AUTOTEST directive"),
        (modify_flags(schema_version=4), "Schema version is too new"),
        (modify_flags(schema_version="3"), "invalid nbgrader metadata"),
        (modify_flags(points=float("nan")), "invalid nbgrader metadata"),
        (modify_flags(points=10**400), "invalid nbgrader metadata"),
        (modify_flags(schema_version=1.5), "Outdated schema version"),
        (modify_flags(grade_id="answer"), "same grade_id"),
        (TEST_CELL | {"metadata": {"nbgrader": 3}}, "invalid nbgrader metadata"),
        (create_cell("code", DOUBLE), "SOLUTION region"),
        (create_cell("given", wrap_hidden_tests("x = 1")), "HIDDEN TESTS region"),
        (create_cell("markdown", "BEGIN MARK SCHEME\nx\nEND MARK SCHEME"), "MARK SCHEME region"),
        ({"cell_type": "code"}, "not a valid Jupyter notebook"),
    ],
)
def test_read_assignment_rejects_unsupported_cells(tmp_path, cell, message):
    with pytest.raises(InputError, match=message):
        create_assignment(tmp_path, [create_cell("answer", DOUBLE), cell])


@pytest.mark.slow
@pytest.mark.parametrize("assignment", BUNDLED, ids=lambda each: each.name)
def test_bundled_edition_is_valid_for_nbgrader_and_needs_no_solutions(assignment):
    from nbgrader.nbgraderformat import MetadataValidator  # it takes a second to import
    from nbgrader.utils import compute_checksum

    MetadataValidator().validate_nb(assignment.source)
    MetadataValidator().validate_nb(assignment.released)
    for cell in assignment.released.cells:
        if "nbgrader" in cell.metadata:
            assert cell.metadata.nbgrader.checksum == compute_checksum(cell)
    stripped = remove_solutions(assignment.source)
    assert len(find_leaked_solutions([json.dumps(assignment.source).encode()])) == 4
    assert not find_leaked_solutions(
        [json.dumps(stripped).encode(), assignment.serialize_edition()]
    )
    assert remove_solutions(stripped) == stripped
    assert create_student_edition(stripped, assignment.name) == assignment.released


@pytest.mark.parametrize(
    ("old", "new", "is_stale", "needs_regrade"),
    [
        ("must hold at least", "must hold over", True, True),
        ("range(300, 900)", "range(300, 800)", True, True),
        ("def violation(g)", "def violation(g, h)", True, True),
        ('"points": 4', '"points": 5', True, True),
        ("30_001", "40_001", False, True),
        ("np.maximum(g, 0)", "np.fmax(g, 0)", False, False),
    ],
)
def test_edition_id_changes_with_what_students_see(tmp_path, old, new, is_stale, needs_regrade):
    original = BUNDLED[2]
    text = nbformat.writes(original.source)
    assert old in text
    (path := tmp_path / "assignment-3.ipynb").write_text(text.replace(old, new), encoding="utf-8")
    corrected = read_assignment(path)
    assert (corrected.grading_digest != original.grading_digest) == needs_regrade
    for content in (original.serialize_edition("ada"), RELEASED_EDITION.read_bytes()):
        edition_id = get_edition_id(json.loads(content), corrected.released)
        assert (edition_id != corrected.edition_id) == is_stale


def test_edition_id_ignores_student_edits():
    notebook, assignment = json.loads(RELEASED_EDITION.read_bytes()), BUNDLED[2]
    assert "edition" not in notebook["metadata"]
    for cell in notebook["cells"]:
        cell["source"].insert(1, "\nmy own words\n")
    notebook["cells"][7:8] = [create_cell("markdown", "A note."), None, {"source": 3}]
    assert get_edition_id(notebook, assignment.released) == assignment.edition_id
    assert (
        get_edition_id({"metadata": [], "cells": 1}, assignment.released) == assignment.edition_id
    )
