"""How the entry point reports errors."""

import os

import pytest

from detutor.cli import run_command


def run_main_with_error(cli, error, monkeypatch):
    def raise_error(**options):
        raise error

    monkeypatch.setattr(run_command, "execute_run", raise_error)
    return cli("run", "cancer")


def test_main_reports_memory_error_in_one_line(cli, monkeypatch):
    result = run_main_with_error(cli, MemoryError(), monkeypatch)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith("Error: out of memory")


@pytest.mark.parametrize("error_type", [EOFError, ValueError])
def test_main_propagates_internal_error(cli, monkeypatch, error_type):
    with pytest.raises(error_type):
        run_main_with_error(cli, error_type(), monkeypatch)


def test_main_escapes_characters_that_stdout_cannot_encode(cli, tmp_path):
    (tmp_path / "Łódź.csv").write_text("a,b\n1,x\n2,y\n3,x\n")
    windows_environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = cli(
        "run", tmp_path / "Łódź.csv", "--budget", 100, env=windows_environment, encoding="cp1252"
    )
    assert result.returncode == 0 and r"\u0141ód\u017a.csv: 3 rows" in result.stdout
    assert "1 run of 100 evaluations in" in result.stdout
