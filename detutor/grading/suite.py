"""An assignment's tests and given code, translated to plain Python for the kernel."""

import ast
import re
import symtable
from dataclasses import dataclass
from functools import lru_cache

from IPython.core.displayhook import DisplayHook
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from detutor.course.editions import get_nbgrader_metadata
from detutor.course.regions import HIDDEN_TESTS
from detutor.grading.assignments import Assignment, get_grade_id, get_points
from detutor.grading.kernel import GraderError
from detutor.grading.optimizer_grading import find_optimizer_target


@dataclass(frozen=True)
class AutograderTest:
    name: str
    points: float
    source: str
    first_hidden_line: int | None  # from 1
    allows_partial_credit: bool  # as in nbgrader, a final semicolon suppresses the value
    optimizer_target: str  # the function or .py file that it scores, if any


@dataclass(frozen=True)
class AutograderSuite:
    name: str
    tests: list[AutograderTest]
    given_cells: list[str]
    assignment_names: list[str]  # the globals that any cell of the source binds
    rebindable_names: list[str]  # those that a cell binds that is not read-only
    given_only_names: list[str]  # those that read-only cells bind, and no student's cell
    detutor_names: list[str]  # the attributes of `detutor` that the tests use
    student_modules: set[str]  # the names of the .py files that the assignment mentions


@lru_cache(maxsize=16)
def create_test_suite(assignment: Assignment) -> AutograderSuite:
    """Translate `assignment`. Raises GraderError if a test or a given cell has a syntax error."""
    tests = [_create_test(cell) for cell in assignment.tests]
    given_cells = [
        _translate_to_python(source, "a read-only cell") for source in assignment.given_code
    ]
    given_names = set().union(*map(_find_global_names, given_cells))
    other_names: set[str] = set()
    test_names: set[str] = set()
    for cell in assignment.source.cells:
        if cell.cell_type == "code" and cell.source not in assignment.given_code:
            flags = get_nbgrader_metadata(cell)
            names = test_names if flags.get("grade") and not flags["solution"] else other_names
            names |= _find_global_names(cell.source)
    released_text = "\n".join(cell.source for cell in assignment.released.cells)
    return AutograderSuite(
        name=assignment.name,
        tests=tests,
        given_cells=given_cells,
        assignment_names=sorted(given_names | other_names | test_names),
        rebindable_names=sorted(other_names | test_names),
        given_only_names=sorted(given_names - other_names),
        detutor_names=re.findall(r"\bdetutor\.(\w+)", "\n".join(test.source for test in tests)),
        student_modules=set(re.findall(r"(\w+)\.py\b", released_text)),
    )


def list_requested_files(assignment: Assignment) -> list[str]:
    """Return the names of the .py files whose optimizers the assignment scores."""
    try:
        targets = (test.optimizer_target for test in create_test_suite(assignment).tests)
    except GraderError:  # grading reports it
        return []
    return list(dict.fromkeys(target for target in targets if target.endswith(".py")))


def _create_test(cell: NotebookNode) -> AutograderTest:
    source = _translate_to_python(cell.source, f"test {get_grade_id(cell)!r}")
    lines = enumerate(source.split("\n"), 1)
    first_hidden_line = next((number for number, line in lines if HIDDEN_TESTS in line), None)
    is_suppressed = DisplayHook.semicolon_at_end_of_expression(source)
    name = get_grade_id(cell)
    target = find_optimizer_target(source, name)
    return AutograderTest(
        name, get_points(cell), source, first_hidden_line, not is_suppressed, target
    )


def _translate_to_python(source: str, location: str) -> str:
    try:
        source = TransformerManager().transform_cell(source)
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise GraderError(f"{location} is not valid Python: {error}") from None
    return source


def _find_global_names(source: str) -> set[str]:
    try:
        table = symtable.symtable(TransformerManager().transform_cell(source), "<cell>", "exec")
    except (SyntaxError, ValueError):
        return set()
    symbols = table.get_symbols()
    return {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
