"""`detutor grade` as a process: killed, interrupted, and run twice at once."""

import json
import signal
import subprocess
import sys
from zipfile import ZipFile

import psutil
import pytest
from grading_support import (
    ASSIGNMENTS,
    RELEASED_FILES,
    create_notebook,
    read_rows,
    select_columns,
    write_files,
    write_rows,
)
from sample_submissions import StudentNotebook

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="uses signals")]

# Forks once for each statement of the gradebook and each file write, and kills the child there.
KILL_AT_EACH_WRITE = """
import contextlib, os, pathlib, shutil, signal, sys
sys.modules['rfc3987_syntax'] = None  # as in the command, for speed
from detutor.cli import grade_commands
from detutor.cli.commands import detutor
from detutor.grading import batch, gradebook, kernel_hosts
from detutor.grading.autograder import Mark, Result

def autograde_all(items, *_):
    for key, notebook in items:
        yield key, Result({test.id: Mark(3, 3, "Correct.") for test in notebook.assignment.tests})

def kill_before(function):
    def wrapper(*arguments):
        global remaining_count
        remaining_count -= not str(arguments[1]).startswith(("SELECT", "BEGIN"))
        if remaining_count == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)
    return wrapper

def grade(directory):
    detutor(["grade", "late", "--out", f"{directory}/grades.csv"], standalone_mode=False)

assignments = grade_commands.load_assignments()
grade_commands.load_assignments = lambda: assignments
kernel_hosts.prestart_host = contextlib.nullcontext
batch.autograde_all = autograde_all
gradebook.Gradebook._execute_sql = kill_before(gradebook.Gradebook._execute_sql)
pathlib.Path.replace = kill_before(pathlib.Path.replace)
for step in range(1, 1000):
    shutil.copytree("one-assignment", directory := f"run-{step:03}")
    if not os.fork():
        remaining_count = step
        grade(directory)
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
    remaining_count = -1
    grade(directory)
"""


def start_grading(directory, source):
    command = [sys.executable, "-m", "detutor", "grade", source, "--jobs", "1", "--seconds", "600"]
    return subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True)


def wait_for_line(process, text):
    assert any(text in line for line in process.stderr)


def test_kill_at_any_write_loses_nothing(tmp_path):
    with ZipFile(RELEASED_FILES) as archive:
        archive.extractall(tmp_path)
    path = tmp_path / "one-assignment/grades.csv"
    write_rows(path, [row | {"written": "3"} for row in read_rows(path)])
    write_files(tmp_path, {"late/s1.ipynb": create_notebook("s1")})
    command = [sys.executable, "-c", KILL_AT_EACH_WRITE]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    *resumed, uninterrupted = (
        {
            path.name: path.read_bytes()
            for path in run.rglob("[!.]*")
            if path.suffix != ".sqlite" and path.is_file()
        }
        for run in sorted(tmp_path.glob("run-*"))
    )
    assert len(resumed) > 30 and all(files == uninterrupted for files in resumed)
    rows = read_rows(tmp_path / "run-001/grades.csv")
    expected = [("0", "3"), ("12", ""), ("12", "3"), ("9", "3")]
    assert sorted(select_columns(rows, "points", "written")) == expected


def test_interrupted_killed_and_concurrent_runs_keep_every_grade(tmp_path):
    with ZipFile(RELEASED_FILES) as archive:
        released = StudentNotebook(json.loads(archive.read("editions/assignment-1.ipynb")))
    for cell, solved in zip(
        released.cells, StudentNotebook.create_solved("a", ASSIGNMENTS[0]).cells, strict=True
    ):
        if cell["metadata"].get("nbgrader", {"solution": cell["id"] == "cell-4"})["solution"]:
            cell["source"] = solved["source"]
    looping = StudentNotebook.create_solved("z", ASSIGNMENTS[0])
    looping.add_cell("while True: pass")
    files = {"in/a.ipynb": released.serialize(), "in/z.ipynb": looping.serialize()}
    write_files(tmp_path, files | {"late/c.ipynb": create_notebook("c", is_wrong=True)})

    with start_grading(tmp_path, "in") as interrupted:
        wait_for_line(interrupted, "1/2")
        interrupted.send_signal(signal.SIGINT)
        assert interrupted.wait(timeout=20) == 130
    rows = read_rows(tmp_path / "grades.csv")
    assert select_columns(rows, "points", "notes") == [("12", ""), ("", "It is not graded yet.")]
    write_rows(tmp_path / "grades.csv", [rows[0] | {"written": "4"}])

    write_files(tmp_path, {"in/b.ipynb": create_notebook("b"), "in/zz.pdf": b"%PDF"})
    (tmp_path / "in/z.ipynb").rename(tmp_path / "z.ipynb")
    write_files(tmp_path, {"in/y.ipynb": looping.serialize().replace(b'\\"z\\"', b'\\"y\\"')})
    with start_grading(tmp_path, "in") as killed:
        wait_for_line(killed, "1/2")
        with start_grading(tmp_path, "late") as waiting:
            wait_for_line(waiting, "Waiting for another run")
            kernels = psutil.Process(killed.pid).children(recursive=True)
            killed.kill()
            assert waiting.wait(timeout=300) == 0
    assert kernels and all(not k.is_running() or k.status() == "zombie" for k in kernels)
    rows = sorted(
        select_columns(read_rows(tmp_path / "grades.csv"), "student", "points", "written")
    )
    assert rows == [
        *[("a", "12", "4"), ("b", "12", ""), ("c", "9", "")],
        *[("y", "", ""), ("z", "", ""), ("zz", "0", "")],
    ]
