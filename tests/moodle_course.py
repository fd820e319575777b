"""A class's way from Moodle's zip to the filled worksheet, for a test and for a benchmark."""

import json
from urllib.request import urlopen

from grading_support import create_zip, write_files
from lms_files import create_moodle_rows, decode_rows, encode_rows, read_moodle_feedback
from sample_submissions import generate_submissions, keep_solution, omit_wraparound

ABSENT_NAME = "Absent Student"


def return_marks(directory, cases, run_command, open_marking_page):
    """Grade, mark and export a class, and assert that each student gets the expected grade.

    `cases` must include `omit_wraparound`. `run_command(label, *arguments)` runs detutor in
    `directory` and returns its output. `open_marking_page()` is a context that yields the
    page's origin and token.
    """
    submissions = list(generate_submissions([*cases, keep_solution]))
    *on_time, (late_path, late_content, _) = submissions
    expected = {number: points for number, (_, _, points) in enumerate(submissions)}
    names = [path.rsplit("_", 3)[0] for path, _, _ in submissions]
    rows = create_moodle_rows(
        (number, name, f"s{number:03}@example.edu")
        for number, name in enumerate([*names, ABSENT_NAME])
    )
    files = {
        "class.zip": create_zip({path: content for path, content, _ in on_time}),
        "late.zip": create_zip({late_path: late_content}),
        "worksheet.csv": encode_rows(rows),
    }
    write_files(directory, files)
    run_command("class", "grade", "class.zip", "--out", "grades.csv")

    with open_marking_page() as (origin, token):

        def send_request(path, **body):
            data = json.dumps(body).encode() if body else None
            with urlopen(f"{origin}/{path}?token={token}", data) as response:
                return json.load(response)

        def store_edit(entry, question, field, text):
            edit = {"question": question, "field": field, "text": text}
            send_request(f"entries/{entry['id']}", attemptId=entry["attemptId"], **edit)

        run_command("late", "grade", "late.zip", "--out", "grades.csv")
        (assignment,) = send_request("gradebook")["assignments"]
        question = assignment["questions"][0]["name"]
        for entry in assignment["entries"]:
            number = names.index(entry["label"].partition(" · ")[0])
            store_edit(entry, question, "mark", f"{number % 4},5")
            store_edit(entry, question, "comment", f"Comment for student {number}.")
            expected[number] += number % 4 + 0.5
            if number == cases.index(omit_wraparound):
                store_edit(entry, "exponential", "mark", "2")
                store_edit(entry, "exponential", "comment", "Only the wraparound is missing.")
                expected[number] += 2
        path, content, _ = submissions[overridden := cases.index(omit_wraparound)]
        write_files(directory, {"appeal.zip": create_zip({path: content})})
        assert "Graded 1 notebook" in run_command("regrade", "grade", "appeal.zip", "--regrade")

    output = run_command("export", "export", "worksheet.csv")
    assert output.startswith(f"No submission, so left unchanged (1):\n  {ABSENT_NAME}\nWrote")
    header, *filled_rows, absent_row = decode_rows((directory / "worksheet.csv").read_bytes())
    feedback = read_moodle_feedback(directory / "worksheet-feedback.zip")
    assert [header, absent_row] == [rows[0], rows[-1]] and feedback.keys() == expected.keys()
    assert {number: float(row[4]) for number, row in enumerate(filled_rows)} == expected
    for number, (row, original) in enumerate(zip(filled_rows, rows[1:-1], strict=True)):
        assert row[:4] + row[5:9] == original[:4] + original[5:9]
        assert f"In total, {expected[number]:g} of 16 points." in feedback[number]
        assert all(f"Comment for student {number}." in text for text in (row[9], feedback[number]))
    assert "Only the wraparound is missing." in feedback[overridden]
