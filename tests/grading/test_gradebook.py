"""What accumulates in the gradebook over several runs."""

import json
import sqlite3
from contextlib import closing

import nbformat
import pytest
from grading_support import ASSIGNMENTS, create_notebook, select_columns, write_files, write_rows

from detutor.errors import InputError
from detutor.grading.gradebook import open_gradebook

ADA, BOB = (f"{name}_assignsubmission_file/a.ipynb" for name in ("Ada King_11", "Bob Ray_12"))


def create_class():
    return {"s1.ipynb": create_notebook("s1"), "s2.ipynb": create_notebook("s2", is_wrong=True)}


@pytest.fixture
def custom_course(tmp_path, monkeypatch):
    """Returns a function that writes a changed assignment-1 and returns the --course option."""
    monkeypatch.setenv("DETUTOR_COURSE", "")

    def write_assignment(old="", new="", name="assignment-1"):
        content = nbformat.writes(ASSIGNMENTS[0].source).replace(old, new).encode()
        write_files(tmp_path / "course", {f"assignments/{name}.ipynb": content})
        return "--course", str(tmp_path / "course")

    return write_assignment


def test_late_submission_and_next_assignment_leave_earlier_rows_unchanged(course):
    before = course.grade("on-time", create_class())
    feedback = [course.read_feedback(row) for row in before]
    course.grade("late", {"s3.ipynb": create_notebook("s3"), "s4.pdf": b"%PDF"})
    rows = course.grade("next", {"s1.ipynb": create_notebook("s1", 1)})
    assert select_columns(rows, "student", "assignment", "points") == [
        ("s1", "assignment-1", "12"),
        ("s2", "assignment-1", "9"),
        ("s3", "assignment-1", "12"),
        ("s4", "assignment-1", "0"),
        ("s1", "assignment-2", "12"),
    ]
    assert all(old.items() <= new.items() for old, new in zip(before, rows, strict=False))
    assert [course.read_feedback(row) for row in rows[:2]] == feedback
    assert "holm: 3 of 3" in course.read_feedback(rows[4])
    answers = (course.directory / "grades-written-answers.html").read_text("utf-8")
    assert answers.count("The answer of") == 4


def test_unchanged_submissions_are_skipped_wherever_they_are(course):
    before = course.grade("first", create_class())
    assert course.grade("first") == course.grade("copy", create_class()) == before
    assert course.graded_ids == []
    course.grade("first", None, "--seconds", "60")
    assert course.graded_ids == ["s2"]  # only a notebook that lost points can gain
    assert course.grade(None, None, "--regrade", "--seconds", "60") == before
    assert course.graded_ids == ["s1", "s2"]


def test_resubmission_supersedes_and_the_old_source_does_not_undo_it(course):
    course.grade("on-time", create_class())
    course.grade("late", {"s2-v2.ipynb": create_notebook("s2"), "s2.pdf": b"%PDF-report"})
    rows = course.grade("on-time")
    assert select_columns(rows, "student", "points", "attempt") == [
        ("s1", "12", "1"),
        ("s2", "12", "2"),
    ]
    assert "Attempt 1 (s2.ipynb) earned 9" in rows[1]["notes"]
    with open_gradebook(course.directory / "grades-gradebook.sqlite") as gradebook:
        first, second = gradebook.load_entries()[1].attempts
        assert gradebook.read_file(first.digest) == create_class()["s2.ipynb"]
        assert list(second.attachments) == ["s2.pdf"]


def test_file_that_is_reverted_in_place_counts_again(course):
    for is_wrong in (False, True, False):
        rows = course.grade("in", {"s1.ipynb": create_notebook("s1", is_wrong=is_wrong)})
    assert select_columns(rows, "points", "attempt") == [("12", "3")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "first, second, expected_row_count",
    [
        (("s1.ipynb", "s1"), ("s7.ipynb", "s1"), 2),
        (("s7.ipynb", "s1"), ("s1.ipynb", "s1"), 2),
        ((ADA, "s1"), (BOB, "s1"), 2),
        ((ADA, "s1"), (ADA.replace("11", "13"), "s2"), 2),
        (("assignment-1.ipynb", "s1"), ("assignment-1.ipynb", "s2"), 2),
        (("assignment-1.ipynb", ""), ("assignment-1.ipynb", ""), 2),
        (("my optimizer.ipynb", "s1"), ("my optimizer.ipynb", "s2"), 2),
        (("Wei Li/a.ipynb", "s1"), ("Wei Li/a.ipynb", "s2"), 2),
        ((ADA, "s1"), (ADA, "s11"), 1),
        ((ADA.replace("Ada King", "Participant"), "s1"), (ADA, "s1"), 1),
        (("kingada_11_70_a.ipynb", "s1"), ("kingada_LATE_11_95_a-1.ipynb", "s1"), 1),
        (("s1.ipynb", ""), ("s1.ipynb", "s1"), 1),
        (("s1.ipynb", "s11"), ("s1.ipynb", "s1"), 1),
        (("s1.ipynb", "s1"), ("S1 (1).ipynb", " S1"), 1),
        (("s1/assignment-1/a.ipynb", "s1"), ("assignment-1.ipynb", "s1"), 1),
    ],
)
def test_later_file_supersedes_only_the_same_students(course, first, second, expected_row_count):
    course.grade("first", {first[0]: create_notebook(first[1])})
    rows = course.grade("second", {second[0]: create_notebook(second[1], is_wrong=True)})
    assert [row["points"] for row in rows] == ["12", "9"][-expected_row_count:]


def test_notebook_replaces_the_senders_pdf_and_keeps_its_marks(course):
    rows = course.grade("first", {"s1.ipynb": create_notebook("s1"), "s2.pdf": b"%PDF"})
    write_rows(course.csv, [row | {"written": "2"} for row in rows])
    rows = course.grade("second", {"s2.ipynb": create_notebook("s2")})
    assert select_columns(rows, "points", "written") == [("12", "2")] * 2
    assert "earlier attempt" in rows[1]["notes"]


@pytest.mark.parametrize("cause", ["grader", "test", "limits", "truncated", "pdf"])
def test_failed_regrade_keeps_the_grade_and_fails_the_command(course, cause):
    before = course.grade("in", {ADA: create_notebook("s1")})[0]
    feedback = course.read_feedback(before)
    course.grader_error = "no kernel" if cause == "grader" else ""
    course.is_test_broken = cause == "test"
    source, files = {
        "truncated": ("in", {ADA: create_notebook("s1")[:999]}),
        "pdf": ("late", {ADA.replace("ipynb", "pdf"): b"%PDF"}),
    }.get(cause, ("in", None))
    seconds = "1" if cause == "limits" else "20"
    with pytest.raises(InputError, match="grading failed for 1 submission"):
        course.grade(source, files, "--regrade", "--seconds", seconds)
    (row,) = course.grade()
    assert (row["points"], row["student"]) == ("12", "s1")
    assert "The earlier grade stands" in row["notes"]
    assert course.read_feedback(row).startswith(feedback)


def test_failed_first_grading_is_no_zero_and_is_retried(course):
    course.grader_error = "no kernel"
    with pytest.raises(InputError, match="no kernel"):
        course.grade("in", create_class())
    assert [row["points"] for row in course.grade()] == ["", ""]
    course.grader_error = ""
    assert select_columns(course.grade("in"), "points", "notes") == [("12", ""), ("9", "")]


def test_corrected_assignment_regrades_and_names_the_stale_edition(course, custom_course):
    course.grade("in", create_class())
    option = custom_course("NP 30", "NP 40")
    rows = course.grade("in/s1.ipynb", None, *option)
    assert f"stale edition of assignment-1 ({ASSIGNMENTS[0].edition_id})" in rows[0]["notes"]
    assert "stale edition" in course.read_feedback(rows[0])
    assert "earlier version of the assignment" in rows[1]["notes"]


@pytest.mark.parametrize("name", ["assignment-1", "ours"])
def test_forgotten_course_option_changes_no_grade(course, custom_course, monkeypatch, name):
    option = custom_course("NP 30", "NP 40", name)
    notebook = {"cells": [], "metadata": {"assignment": name}}
    course.grade("in", {"s1.ipynb": json.dumps(notebook).encode()}, *option)
    monkeypatch.setenv("DETUTOR_COURSE", "")
    with pytest.raises(InputError, match="--course"):
        course.grade("in")
    assert select_columns(course.grade(), "assignment", "points") == [(name, "12")]


def test_notebook_that_lacked_the_course_option_is_graded_with_it(course, custom_course):
    notebook = json.dumps({"cells": [], "metadata": {"assignment": "ours"}}).encode()
    assert course.grade("in", {"s1.ipynb": notebook})[0]["points"] == "0"
    rows = course.grade("in", None, *custom_course(name="ours"))
    assert select_columns(rows, "assignment", "points") == [("ours", "12")]


def test_deleted_exports_are_restored_and_edited_feedback_is_kept(course):
    before = course.grade("in", create_class())
    edited = course.directory / "grades-feedback/s2.txt"
    edited.write_text("See me.")
    for name in ("grades.csv", "grades-feedback/s1.txt"):
        (course.directory / name).unlink()
    assert course.grade() == before and "12 of 12" in course.read_feedback(before[0])
    assert not edited.with_suffix(".updated.txt").exists()
    course.grade("in", {"s2.ipynb": create_notebook("s2")})
    assert edited.read_text() == "See me."
    assert "12 of 12" in edited.with_suffix(".updated.txt").read_text("utf-8")


def test_outputs_inside_the_source_are_no_submissions(course):
    before = course.grade(".", create_class())
    assert course.grade(".") == before and len(before) == 2


def test_removed_row_returns_when_it_is_graded_again(course):
    before = course.grade("in", create_class())
    assert course.grade(None, None, "--remove", before[0]["row_key"]) == before[1:]
    assert course.grade("in") == before


def test_damaged_or_newer_gradebook_is_refused_and_nothing_changes(course):
    course.grade("in", create_class())
    path, content = course.directory / "grades-gradebook.sqlite", course.csv.read_bytes()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="schema version 99"):
        course.grade("in")
    path.write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="not a database"):
        course.grade("in")
    assert course.csv.read_bytes() == content
