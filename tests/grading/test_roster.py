import pytest
from lms_files import create_canvas_rows, create_moodle_rows, encode_rows

from detutor.errors import InputError
from detutor.grading.lms.roster import read_roster

STUDENTS = [(11, "King, Ada", "ada@example.edu"), (12, "Ørn, Bo", "bo@example.edu")]
EMAIL_ADDRESSES = [address for _, _, address in STUDENTS]
PARTICIPANTS = [
    ["First name", "Last name", "ID number", "Email address", "Groups"],
    ["Ada", "King", "007", "ada@example.edu", "A, B"],
    ["Bo", "Ørn", "008", "bo@example.edu", ""],
]


@pytest.mark.parametrize(
    ("content", "id_column", "expected"),
    [
        (encode_rows(PARTICIPANTS), "", ["007", "008"]),
        (encode_rows([["Spring"], *PARTICIPANTS], "utf-16", delimiter="\t"), "", ["007", "008"]),
        (encode_rows(PARTICIPANTS, "cp1252", delimiter=";"), "last name", ["King", "Ørn"]),
        (encode_rows(PARTICIPANTS).replace(b"008", b""), "", EMAIL_ADDRESSES),
        (encode_rows(create_canvas_rows(STUDENTS)), "", ["0011", "0012"]),
        (encode_rows(create_moodle_rows(STUDENTS, "de")), "", EMAIL_ADDRESSES),
        (b"Nom;Adresse de courriel\nA;ada@example.edu\nB;bo@example.edu", "", EMAIL_ADDRESSES),
        (b"OrgDefinedId,Username,End-of-Line Indicator\n#1,#ada,#\n#2,#bo,#", "", ["1", "2"]),
        ("Name,ID\nAda,1.0\nBo,２\nTotal,3".encode(), "", ["1", "2"]),
        (b"Student ID\n007\n\n008\n", "", ["007", "008"]),
        (b"Student\nada\nbo\n", "", ["ada", "bo"]),
        (b"Ada King\nid\n", "", ["Ada King", "id"]),
    ],
)
def test_read_roster_finds_the_ids(tmp_path, content, id_column, expected):
    (path := tmp_path / "roster.csv").write_bytes(content)
    assert read_roster(path, id_column).student_ids == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ada\nADA ", "lists 'ada' twice"),
        (b"ada,ada@example.edu\nbo,bo@example.edu", "a row of headings"),
        (b"Name,ID\nAda,1.23457E+11\nBo,2", "a spreadsheet has rounded"),
        (b"Name,Username\n", "lists no student"),
    ],
)
def test_read_roster_refuses_ids_that_identify_no_student(tmp_path, content, message):
    (path := tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_roster(path)
