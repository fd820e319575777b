"""Grading a test that scores an optimizer.

The test runs in the grader's process, where the problems and the count of evaluations are. The
student's function stays in the kernel, and can only ask for the value of a point.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import detutor
from detutor.course import assignment as assignment_api
from detutor.course.optimizer_tasks import BudgetExhausted, OptimizerScore
from detutor.grading.kernel import GraderError, Kernel

_SCORING_FUNCTION = "score_optimizer"
_PROXY_NAME = "_detutor_optimizer"


@dataclass(frozen=True)
class OptimizerOutcome:
    score: OptimizerScore
    error: str  # of the first run that raised one
    has_evaluations: bool


class _GraderInterrupt(BaseException):
    """Carries the grader's own exception past the handlers that are meant for a student's."""


def find_optimizer_target(source: str, test_name: str) -> str:
    """Return the function name or .py file that a test scores, or "" for another kind of test."""
    tree = ast.parse(source)
    calls = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        if ast.unparse(node.func).rpartition(".")[2] == _SCORING_FUNCTION
    ]
    if not calls:
        return ""
    if len(calls) == 1 and isinstance(last := tree.body[-1], ast.Expr) and last.value is calls[0]:
        keywords = [keyword.value for keyword in calls[0].keywords if keyword.arg == "optimize"]
        match [*calls[0].args, *keywords]:
            case [ast.Name(id=name), *_]:
                return name
            case [ast.Constant(value=str(name)), *_]:
                if name.endswith(".py") and name.removesuffix(".py").isidentifier():
                    return name
    raise GraderError(
        f"test {test_name!r} must call {_SCORING_FUNCTION} once, as its last statement, with the "
        'name of a function or a file name such as "optimizer.py" as the first argument'
    )


def run_optimizer_test(kernel: Kernel, source: str, target: str, name: str) -> OptimizerOutcome:
    """Execute the test `name`, with a proxy of the student's optimizer in place of `target`.

    Raises
    ------
    KernelDiedError
        If the runs together exceed one cell's limits.
    GraderError
        If the test's own code fails.
    """
    proxy = _OptimizerProxy(kernel, target)
    namespace = {key: getattr(assignment_api, key) for key in assignment_api.__all__}
    namespace |= {"np": np, "detutor": detutor, _PROXY_NAME: proxy, target: proxy}
    tree: Any = ast.fix_missing_locations(_FileNameReplacer(target).visit(ast.parse(source)))
    call = ast.Expression(tree.body.pop().value)
    try:
        exec(compile(tree, name, "exec"), namespace)
        proxy.error = ""  # only the scored runs count
        score = eval(compile(call, name, "eval"), namespace)
    except _GraderInterrupt as interrupt:
        raise interrupt.args[0] from None
    except Exception as error:
        raise GraderError(
            f"test {name!r} failed with {error!r}. It runs outside the student's process, so it "
            "must define or import what it uses"
        ) from None
    return OptimizerOutcome(score, proxy.error, proxy.has_evaluations)


class _FileNameReplacer(ast.NodeTransformer):
    def __init__(self, target: str) -> None:
        self.file_name = target if target.endswith(".py") else object()

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Name(_PROXY_NAME, ast.Load()) if node.value == self.file_name else node


class _OptimizerProxy:
    """Has the signature of an optimizer, and runs the student's in the kernel."""

    def __init__(self, kernel: Kernel, target: str) -> None:
        self.kernel, self.target = kernel, target
        self.start_usage = kernel.cpu_seconds, kernel.idle_seconds
        self.error, self.has_evaluations = "", False

    def __call__(
        self, objective: Callable[[Any], float], bounds: Any, budget: int, rng: np.random.Generator
    ) -> None:
        objective_errors = []

        def evaluate_query(query: bytes) -> float | None:
            """Return None to end the run."""
            try:
                point = np.frombuffer(bytes.fromhex(query.decode())).reshape(len(bounds))
            except ValueError:  # only code that bypasses its `objective` sends this
                return None
            self.has_evaluations = True
            try:
                return float(objective(point))
            except BudgetExhausted:
                return None
            except Exception as error:
                objective_errors.append(error)
                return None

        try:
            reply = self.kernel.call(
                "run_optimizer",
                evaluate_query,
                self.start_usage,
                target=self.target,
                bounds=np.asarray(bounds, dtype=float).tolist(),
                budget=int(budget),
                rng_state=rng.bit_generator.state,
            )
        except Exception as error:
            raise _GraderInterrupt(error) from None
        if objective_errors:
            raise _GraderInterrupt(GraderError(f"a hidden problem raised {objective_errors[0]!r}"))
        self.error = self.error or str(reply.get("error", ""))
