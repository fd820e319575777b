"""`detutor suite`, and `detutor run` on real problems."""

import json
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

import detutor
from detutor.cli.commands import detutor as command
from detutor.experiments.suites import landscapes


def invoke_command(line, *extra_arguments):
    return (
        CliRunner()
        .invoke(command, [*line.split(), *extra_arguments], catch_exceptions=False)
        .stdout
    )


def test_suite_command_matches_library():
    line = "suite best1bin random --dimensions 3 --runs 2 --budget 500"
    report = json.loads(invoke_command(line, "--json"))
    expected = detutor.suite(["best1bin", "random"], landscapes(3), runs=2, budget=500)
    assert {
        entry["name"]: entry["mean_rank"] for entry in report["contenders"]
    } == expected.mean_ranks()
    assert report[
        "friedman_p"
    ] == expected.p and "best1bin has the best mean rank" in invoke_command(line)


def test_suite_command_writes_bbob_log(tmp_path):
    pytest.importorskip("ioh")
    line = "suite random --bbob --dimensions 2 --functions 1-2,5 --budget 50 --log"
    assert "0 of 9" in invoke_command(line, str(tmp_path / "log"))
    assert len(list(tmp_path.glob("log/*/*.json"))) == 3


def test_run_prints_strategy_and_fitted_parameters():
    text = invoke_command("run boxbod --method rand1exp")
    assert "DE/rand/1/exp" in text and "b1 = 213.809" in text


def test_suite_command_refuses_cec_year_zero():
    with pytest.raises(detutor.InputError, match="expected 2017 or 2022"):
        invoke_command("suite rand1 --cec 0")


def test_suite_command_resumes_after_kill_and_writes_report(tmp_path):
    pytest.importorskip("minionpy")
    line = "suite rand1 random --cec 2022 --functions 1-2 --runs 8 --budget 4000 --report"
    checkpoint = tmp_path / "runs.checkpoint"
    with subprocess.Popen([sys.executable, "-m", "detutor", *line.split(), tmp_path]) as process:
        while process.poll() is None and not (checkpoint.exists() and count_lines(checkpoint) > 3):
            time.sleep(0.005)
        process.kill()
    expected = detutor.report(detutor.cec(["rand1", "random"], 2022, 10, [1, 2], 8, 4000))
    assert expected.to_markdown() in invoke_command(line, str(tmp_path))
    assert (tmp_path / "table.tex").read_text(encoding="utf-8") == expected.to_latex()
    assert count_lines(checkpoint) - 1 in (32, 33)  # the kill may have cut one line short
    assert (tmp_path / "critical-difference.pdf").read_bytes().startswith(b"%PDF")


def count_lines(path):
    return len(path.read_bytes().splitlines())
