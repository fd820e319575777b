"""The names in `detutor.__all__`."""

import ast
import doctest
import inspect

import pytest

import detutor

SETUP = detutor.setup("cancer", "joker", {"np": 10}, budget=200)


def test_arguments_have_short_repr():
    for argument in (SETUP, SETUP.problem, SETUP.method, SETUP.problem.data, detutor.formula()):
        assert len(repr(argument)) < 160


@pytest.mark.slow
@pytest.mark.parametrize("name", detutor.__all__)
def test_public_name_has_passing_doctest(name, tmp_path, monkeypatch, restore_methods):
    if package := {"bbob": "ioh", "cec": "minionpy"}.get(name):
        pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(getattr(detutor, name))
    example = doctest.DocTestParser().get_doctest(text, {"detutor": detutor}, name, None, 0)
    failure_count, example_count = doctest.DocTestRunner().run(example)
    assert example_count and not failure_count


def test_public_names_are_imported_for_type_checkers():
    imports = [
        node
        for node in ast.walk(ast.parse(inspect.getsource(detutor)))
        if isinstance(node, ast.alias)
    ]
    assert {alias.asname for alias in imports if alias.asname} == set(detutor.__all__)


@pytest.mark.parametrize(
    "call",
    [
        lambda setup: detutor.sweep(setup, size=0),
        lambda setup: detutor.record(setup, snapshots=0),
    ],
)
def test_sweep_and_record_reject_size_zero(call):
    with pytest.raises(ValueError, match=r"(size|snapshots) must be an integer from 2"):
        call(detutor.setup("sphere"))
