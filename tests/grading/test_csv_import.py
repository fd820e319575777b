"""Marks that are typed into the CSV, and the CSVs of release 6c012cc."""

import csv
import re
import shutil
from zipfile import ZipFile

import pytest
from grading_support import (
    RELEASED_FILES,
    create_notebook,
    read_rows,
    select_columns,
    write_rows,
)

from detutor.errors import InputError

STUDENT_IDS = ["00123", "1234567890123456", "=ada", "mar1", "Łucja Ż", "李伟"]
# What Excel shows and saves for those IDs, where its code page is Windows-1252.
EXCEL_IDS = ["123", "1,23457E+15", "=ada", "01. Mrz", "Lucja Z", "??"]


@pytest.fixture
def rows(course):
    files = {f"{name}.ipynb": create_notebook(name) for name in STUDENT_IDS[:2]}
    return course.grade("in", files)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoding": "cp1252", "delimiter": ";"},
        {"encoding": "cp1250", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"encoding": "utf-8", "delimiter": ";", "prefix": "sep=;\n", "quoting": csv.QUOTE_ALL},
        {"encoding": "utf-8", "prefix": "Marks, spring term\n\n", "lineterminator": "\r"},
    ],
)
def test_typed_cells_survive_a_spreadsheet_and_a_regrade(course, options):
    rows = course.grade("in", {f"{name}.ipynb": create_notebook(name) for name in STUDENT_IDS})
    dropped_column = "row_key" if options.get("encoding") == "cp1252" else ""
    typed = [
        row
        | {"student": saved_text, "written": f"{index},5", "Penalty": "-1", "remark": 'a; "b",\nü'}
        for index, (row, saved_text) in enumerate(zip(rows, EXCEL_IDS, strict=True))
    ]
    typed[0] |= {"task straight": "1,5", "notes": "Extension granted."}
    typed[1] |= {"points": "7"}
    reordered = [{k: row[k] for k in sorted(row) if k != dropped_column} for row in typed[::-1]]
    write_rows(course.csv, reordered, **options)
    after = course.grade("in", None, "--regrade")
    assert select_columns(after, "file", "student") == select_columns(rows, "file", "student")
    assert [row["written"] for row in after] == [f"{index}.5" for index in range(6)]
    assert [row["points"] for row in after] == ["10.5", "7", "12", "12", "12", "12"]
    assert set(select_columns(after, "Penalty", "remark")) == {("-1", 'a; "b",\nü')}
    assert after[0]["notes"] == "Extension granted."
    feedback = course.read_feedback(after[0])
    assert "10.5 of 12" in feedback and "Written answers: 0.5 of 4" in feedback
    assert course.grade() == after


@pytest.mark.parametrize(
    "saved_text", ["02. Mai", "2,5", "2.50", "02.05.2027", "46509", "25", "2月5日"]
)
def test_decimal_mark_that_excel_misreads_is_not_an_edit(course, rows, saved_text):
    write_rows(course.csv, [rows[0] | {"written": "2.5"}])
    write_rows(course.csv, [course.grade()[0] | {"written": saved_text}])
    assert course.grade()[0]["written"] == "2.5"


@pytest.mark.parametrize(
    "first, second",
    [("2.5", second) for second in ("3", "2.25", "", "3/4", "2 late")]
    + [("好", "差"), ("zu kurz ä", "zu kurz ö")],
)
def test_mark_can_be_changed(course, rows, first, second):
    write_rows(course.csv, [rows[0] | {"written": first}])
    write_rows(course.csv, [course.grade()[0] | {"written": second}])
    assert course.grade()[0]["written"] == second


def test_csv_that_was_opened_as_one_column_is_read(course, rows):
    lines = course.csv.read_text("utf-8-sig").splitlines()
    with course.csv.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([[lines[0], "oral"], [lines[1], "3"]])
    assert [row["oral"] for row in course.grade()] == ["3", ""]


def test_renamed_headings_and_a_row_of_totals_are_read(course, rows):
    typed = [rows[0] | {"written": "2.50E+00"}, {"points": "24"}]
    write_rows(course.csv, [{k.replace("_", " ").upper(): v for k, v in r.items()} for r in typed])
    after = course.grade()
    assert select_columns(after, "points", "written") == [("12", "2.5"), ("12", ""), ("24", "")]
    assert list(after[0]) == list(rows[0])
    assert len(list(course.directory.glob("grades-feedback/*.txt"))) == 2


def test_csv_that_stayed_open_during_a_run_reverts_nothing(course):
    old_rows = course.grade("in", {f"{n}.ipynb": create_notebook(n, is_wrong=True) for n in "ab"})
    write_rows(course.csv, [old_rows[1] | {"written": "1"}])
    course.grade("late", {f"{name}.ipynb": create_notebook(name) for name in "ac"})
    write_rows(course.csv, [old_rows[0] | {"written": "4"}, old_rows[1]])
    expected = [("a", "12", "4"), ("b", "9", "1"), ("c", "12", "")]
    assert select_columns(course.grade(), "student", "points", "written") == expected


def test_marks_that_are_saved_while_grading_runs_are_kept(course, rows):
    course.on_result = lambda: write_rows(course.csv, [row | {"written": "3"} for row in rows])
    after = course.grade("late", {"zed.ipynb": create_notebook("zed")})
    assert [row["written"] for row in after] == ["3"] * 2 + [""]


def test_typed_and_copied_rows_are_added_once(course, rows):
    added = [
        {"student": "on paper", "points": "8"},
        rows[0] | {"student": "partner", "points": "5"},
    ]
    for _ in range(2):  # as after a kill between the import and the export
        write_rows(course.csv, [*added, *rows])
        after = course.grade()
    assert len(after) == 4
    expected = {("on paper", "8"), ("partner", "5"), ("00123", "12")}
    assert expected <= set(select_columns(after, "student", "points"))
    assert course.grade() == after


def test_corrected_id_and_cleared_override_are_applied(course, rows):
    write_rows(course.csv, [rows[0] | {"student": "00132", "points": "3"}])
    write_rows(course.csv, [course.grade()[0] | {"points": ""}])
    assert select_columns(course.grade("in"), "student", "points")[0] == ("00132", "12")


@pytest.mark.parametrize("damage", ["other file", "unquoted comma", "open quote", "partial sort"])
def test_unreadable_csv_is_refused_and_left_as_it_is(course, rows, damage):
    text = course.csv.read_text("utf-8")
    if damage == "partial sort":
        write_rows(course.csv, [rows[0] | {"row_key": rows[1]["row_key"]}])
    else:
        mark = {"unquoted comma": "2,5", "open quote": '"2'}.get(damage)
        text = text.replace("assignment-1,,", f"assignment-1,{mark},", 1) if mark else "my marks"
        course.csv.write_text(text, "utf-8")
    content = course.csv.read_bytes()
    with pytest.raises(InputError, match=r"line \d|not a table of grades"):
        course.grade("in")
    assert course.csv.read_bytes() == content


def test_csv_without_its_gradebook_is_imported(course, rows):
    write_rows(course.csv, [row | {"written": "2"} for row in rows])
    before = course.grade()
    (course.directory / "grades-gradebook.sqlite").unlink()
    columns = ("file", "student", "points", "written", "notes", "feedback", "sender")
    for after in (course.grade(), course.grade("in")):
        assert select_columns(after, *columns) == select_columns(before, *columns)


def extract_release(course, name):
    with ZipFile(RELEASED_FILES) as archive:
        archive.extractall(course.directory)
    shutil.copytree(course.directory / name, course.directory, dirs_exist_ok=True)
    return read_rows(course.csv)


@pytest.mark.parametrize("name", ["one-assignment", "two-assignments"])
def test_released_outputs_are_imported_whole(course, name):
    before = extract_release(course, name)
    feedback = [course.read_feedback(row) for row in before]
    page = course.directory / "grades-written-answers.html"
    answers = re.findall("<h3>.*\n.*", page.read_text("utf-8"))
    after = course.grade("late", {"zed.ipynb": create_notebook("zed", 2)})
    by_file = {row["file"]: row for row in after}
    for row in before:
        imported = by_file[row["file"]]
        assert imported["notes"].startswith(row.pop("notes")) and row.items() <= imported.items()
    assert len(after) == len(before) + 1
    assert [course.read_feedback(row) for row in before] == feedback
    assert len(answers) == 2 and all(answer in page.read_text("utf-8") for answer in answers)
    assert not list(course.directory.rglob("*.updated.*"))


@pytest.mark.parametrize("has_feedback", [True, False])
def test_marks_in_a_released_csv_survive_a_regrade(course, has_feedback):
    ada, cy, zoe = extract_release(course, "one-assignment")
    if not has_feedback:
        shutil.rmtree(course.directory / "grades-feedback")
    typed = [
        ada | {"student": "123", "written": "3,5", "points": "11", "total": "14,5"},
        cy | {"written": "1", "points": "6", "notes": cy["notes"] + " Marked by hand."},
        zoe | {"task exponential": "2", "points": "11"},
    ]
    files = {
        ada["file"]: create_notebook("00123"),
        cy["file"]: b"%PDF-1.4",
        zoe["file"]: create_notebook("=zoë", is_wrong=True),
    }
    for _ in range(2):  # the second time, the spreadsheet saves the released CSV again
        write_rows(course.csv, typed, encoding="ascii", delimiter=";")
        after = course.grade("in", files)
        assert sorted(select_columns(after, "student", "points", "written", "total")) == [
            ("'=zoë", "11", "", ""),
            ("00123", "11", "3.5", "14,5"),
            ("Cy Cruz", "6", "1", ""),
        ]
        assert {row["attempt"] for row in after} == {"1"}
        assert sum("Marked by hand." in row["notes"] for row in after) == 1
