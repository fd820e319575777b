"""Fixtures that run the `detutor` command, in this process or in a new one."""

import json
import subprocess
import sys

import pytest

from detutor import cli as entry_point


@pytest.fixture
def cli(monkeypatch, capsys):
    """Call the entry point in this process, and return a `CompletedProcess`.

    With options of `subprocess.run`, such as `env`, the command runs in a new process instead.
    """
    monkeypatch.setattr(entry_point.InterruptHandler, "install", lambda _: None)

    def run_command(*arguments, **process_options):
        command = ["detutor", *map(str, arguments)]
        if process_options:
            process_options |= {"capture_output": True, "text": True, "timeout": 300}
            return subprocess.run([sys.executable, "-m", *command], **process_options)
        monkeypatch.setattr(sys, "argv", command)
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            entry_point.main()
        return subprocess.CompletedProcess(command, exit_info.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture
def cli_json(cli):
    def run_command(*arguments, **process_options):
        result = cli(*arguments, "--json", **process_options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run_command
