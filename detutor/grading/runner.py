"""The kernel's main module: it runs a student's cells in IPython, and the tests outside it.

A test is compiled and executed directly, and its outcome is its exception or its value. So no
setting, hook or transformer of the shell takes part in it.
"""

import ast
import asyncio
import builtins
import inspect
import numbers
import os
import random
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from json import dumps, loads
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from types import ModuleType
from typing import IO, Any

import numpy as np
from IPython.core.compilerop import CachingCompiler

from detutor.course.checks import GRADING_VARIABLE, Feedback
from detutor.course.checks.feedback import CheckError, DisclosedCheckError
from detutor.course.optimizer_tasks import (
    FUNCTION_NAME,
    BudgetExhausted,
    convert_point,
    load_optimizer,
)
from detutor.errors import InputError
from detutor.grading.shell import create_shell, discard_output, extract_definitions
from detutor.grading.snapshot import InterpreterSnapshot

MAX_MESSAGE_LENGTH = 500
_FILENAME = "<assignment>"
_BUILTINS_ALIAS = "_detutor_builtins"
_BUILTIN_NAMES = frozenset(name for name in vars(builtins) if not name.startswith("_")) - {"super"}

Reply = dict[str, Any]


class Runner:
    """The methods that the grader calls. Given code and tests arrive as plain Python."""

    send_query: Callable[[str], Any]  # returns the grader's answer; `serve` sets it

    def __init__(self) -> None:
        self.shell = create_shell()
        self.namespace = self.shell.user_ns
        self.compiler = CachingCompiler()  # not the shell's, which has the student's flags
        self.compiler.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.assignment_names: set[str] = set()
        self.given_names: set[str] = set()
        self.given_bindings: dict[str, Any] = {}
        self.optimizers_by_file: dict[str, Any] = {}

    def limit_file_size(self, max_bytes: int) -> Reply:
        if sys.platform != "win32":
            import resource

            for limit, value in ((resource.RLIMIT_FSIZE, max_bytes), (resource.RLIMIT_CORE, 0)):
                with suppress(ValueError):  # the inherited hard limit is lower
                    resource.setrlimit(limit, (value, value))
        return {}

    def write_files(self, files: dict[str, str]) -> Reply:
        for name, text in files.items():
            with suppress(OSError):
                Path(name).write_text(text, encoding="utf-8")
        return {}

    def run_given_cell(self, source: str) -> Reply:
        tree = ast.parse(source)
        try:
            self._execute_statements(tree.body)
        except BaseException as error:
            return _describe_error(error)
        return {}

    def save_state(self, assignment_names: list[str], detutor_names: list[str]) -> Reply:
        """Take the snapshot, with the lazy attributes `detutor_names` imported first."""
        for name in detutor_names:
            getattr(sys.modules["detutor"], name, None)
        self.assignment_names, self.given_names = set(assignment_names), set(self.namespace)
        self.snapshot = InterpreterSnapshot(self.namespace)
        return {}

    def run_student_cell(self, source: str, definitions_only: bool) -> Reply:
        try:
            source = extract_definitions(source) if definitions_only else source
            self.shell.reported_error = None
            result = self.shell.run_cell(source, store_history=True)
            error = result.error_before_exec or result.error_in_exec or self.shell.reported_error
        except BaseException as shell_error:  # the student's code broke the shell
            error = shell_error
        return {} if error is None else _describe_error(error)

    def restore_state(self, removed_names: list[str]) -> Reply:
        """Prepare to run the given cells again. `removed_names` must come from them alone."""
        self._reset_interpreter()
        _seed_generators()
        for name in removed_names:
            self.namespace.pop(name, None)
        return {}

    def save_bindings(self, excluded_names: list[str]) -> Reply:
        """Remember the given functions and modules, since a tested function could rebind them."""
        values = {name: self.namespace.get(name) for name in self.given_names - {*excluded_names}}
        self.given_bindings = {
            name: value
            for name, value in values.items()
            if callable(value) or isinstance(value, ModuleType)
        }
        return {}

    def run_test(self, source: str, first_hidden_line: int | None) -> Reply:
        """Reply with the error and whether it is from hidden code, or with any partial credit."""
        self._reset_interpreter()
        self.namespace.update(self.given_bindings)
        os.environ[GRADING_VARIABLE] = "1"
        statements = ast.parse(source).body
        value, is_hidden = None, False
        try:
            for statement in statements:
                is_hidden = bool(
                    first_hidden_line and (statement.end_lineno or 0) >= first_hidden_line
                )
                value = self._execute_statements([statement], scope=statements)
                if self.shell.reported_error is not None:
                    raise self.shell.reported_error
                if isinstance(value, Feedback) and not value.passed:
                    raise CheckError(value.message)
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            return {"points": float(value)} if is_number else {}  # type: ignore[arg-type]
        except BaseException as error:
            return _describe_error(error) | {"is_hidden": is_hidden}

    def run_optimizer(
        self, target: str, bounds: list[list[float]], budget: int, rng_state: dict[str, Any]
    ) -> Reply:
        """Run the function or .py file `target` once. The grader evaluates its points."""
        self._reset_interpreter()
        rng, lock, process_id, is_running = np.random.default_rng(), Lock(), os.getpid(), True
        rng.bit_generator.state = rng_state

        def objective(x: Any) -> float:
            nonlocal is_running
            query = convert_point(x, len(bounds)).tobytes().hex()
            if os.getpid() != process_id:
                raise InputError("objective cannot be called from another process")
            with lock:
                if is_running and (value := self.send_query(query)) is not None:
                    return value
                is_running = False
            raise BudgetExhausted

        try:
            with self.shell.builtin_trap, suppress(BudgetExhausted):
                self._find_optimizer(target)(objective, np.array(bounds), budget, rng)
            return {}
        except BaseException as error:
            return _describe_error(error)
        finally:
            with lock:  # a student's thread must not take the next request for an answer
                is_running = False

    def _find_optimizer(self, target: str) -> Any:
        if not target.endswith(".py"):
            return eval(target, self.namespace)
        if target not in self.optimizers_by_file:
            try:
                self.optimizers_by_file[target] = load_optimizer(target)
            except BaseException:
                # As in a notebook, an error below the definition costs nothing.
                module = sys.modules.get(target.removesuffix(".py"))
                if not hasattr(module, FUNCTION_NAME):
                    raise
                self.optimizers_by_file[target] = getattr(module, FUNCTION_NAME)
        return self.optimizers_by_file[target]

    def _reset_interpreter(self) -> None:
        self.snapshot.restore()
        self.shell.reset_settings()
        self.namespace["__builtins__"] = builtins
        discard_output()

    def _execute_statements(
        self, statements: list[ast.stmt], scope: list[ast.stmt] | None = None
    ) -> Any:
        """Execute `statements`, and return the value if they are one expression."""
        shadowed_names = (_BUILTIN_NAMES & self.namespace.keys()) - self.assignment_names
        shadowed_names -= _find_local_names(scope or statements)
        self.namespace[_BUILTINS_ALIAS] = builtins
        tree: Any = ast.Module(statements, type_ignores=[])
        mode = "exec"
        if len(statements) == 1 and isinstance(statements[0], ast.Expr):
            tree, mode = ast.Expression(statements[0].value), "eval"
        tree = ast.fix_missing_locations(_BuiltinQualifier(shadowed_names).visit(tree))
        code = self.compiler(tree, _FILENAME, mode)
        with self.shell.builtin_trap:  # provides display()
            value = eval(code, self.namespace)
            return asyncio.run(value) if code.co_flags & inspect.CO_COROUTINE else value


class _BuiltinQualifier(ast.NodeTransformer):
    """Makes a test use the real `min` after a student's `min = 0`, and likewise for `names`."""

    def __init__(self, names: frozenset[str]) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self.names:
            return node
        attribute = ast.Attribute(ast.Name(_BUILTINS_ALIAS, ast.Load()), node.id, ast.Load())
        return ast.copy_location(attribute, node)


def serve(runner: Runner) -> None:
    """Answer requests from standard input until the grader closes it or dies."""
    request_pipe, reply_pipe = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_read_requests, args=(request_pipe, requests), daemon=True).start()
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):  # until now, 2 was the log of a failed start
        os.dup2(null_descriptor, descriptor)

    def send_line(text: str) -> None:
        reply_pipe.write(f"\n{request['id']}{text}\n".encode())
        reply_pipe.flush()

    def send_query(query: str) -> Any:
        send_line(f"?{query}")
        return requests.get()

    runner.send_query, process_id = send_query, os.getpid()
    _seed_generators()
    sys.path.insert(0, "")  # a student's %%writefile can be imported
    while True:
        request = requests.get()
        reply = getattr(runner, request["method"])(**request["arguments"])
        if os.getpid() != process_id:  # the student's code forked
            os._exit(0)
        send_line(dumps(reply))


def _read_requests(request_pipe: IO[bytes], requests: SimpleQueue[Any]) -> None:
    with suppress(OSError, ValueError):
        for line in request_pipe:
            requests.put(loads(line))
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _seed_generators() -> None:
    """Grading twice gives the same grades."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002


def _find_local_names(statements: list[ast.stmt]) -> set[str]:
    names = set()
    for node in ast.walk(ast.Module(statements, type_ignores=[])):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def _describe_error(error: BaseException) -> Reply:
    message = ""
    with suppress(BaseException):  # a student's __str__ can raise
        message = str(error)
    if not (message and isinstance(error, CheckError | AssertionError | InputError)):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    builtin_type = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
    reply = {"error": message, "builtin_type": builtin_type.__name__}
    if isinstance(error, DisclosedCheckError):
        reply |= {"feedback": message, "error": error.detail or message}
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, ModuleNotFoundError) and frames[-1].f_code.co_filename == _FILENAME:
        reply["missing_module"] = str(error.name)
    if isinstance(error, FileNotFoundError):
        reply["missing_file"] = str(error.filename)
    return {
        key: text[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode()
        for key, text in reply.items()
    }
