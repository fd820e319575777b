"""A model as a graph of distinct subexpressions, in the operations of `block_machine.py`."""

import math
from dataclasses import dataclass

from detutor.problems.expressions.bytecode import UNARY_OPERATIONS, Step

MAX_MULTIPLIED_EXPONENT = 12  # the rounding error of repeated products grows with the exponent
# Each has a jump or an end of its domain, so one more rounding of its argument could matter.
SENSITIVE_OPERATIONS = ("floor", "sqrt", "log", "log10", "log2", "asin", "acos")


@dataclass(frozen=True, eq=False, repr=False)
class Vertex:
    operation: str  # "number", "parameter", "x", or an operation of the machine
    operands: tuple["Vertex", ...]
    value: float  # a number's value, or a parameter's index
    has_x: bool = False
    has_parameter: bool = False

    @property
    def is_in_loop(self) -> bool:
        """Whether it must be computed for each point in each evaluation."""
        return self.has_x and self.has_parameter

    def sort_topologically(self) -> list["Vertex"]:
        """Return every vertex on which this one depends, each after its operands."""
        ordered, stack = dict[Vertex, None](), [self]
        while stack:
            if operand := next((v for v in stack[-1].operands if v not in ordered), None):
                stack.append(operand)
            else:
                ordered[stack.pop()] = None
        return list(ordered)


def build_graph(steps: list[Step], parameter_count: int) -> Vertex:
    """Return the root for a program whose variables are the parameters, followed by x."""
    builder, stack = _GraphBuilder(), list[Vertex]()
    for (operation, value), is_exact in zip(steps, _mark_exact_steps(steps), strict=True):
        if operation == "number":
            stack.append(builder.add_vertex("number", value=value))
        elif operation == "variable":
            stack.append(
                builder.add_vertex("parameter" if value < parameter_count else "x", value=value)
            )
        elif operation in UNARY_OPERATIONS:
            stack.append(builder.add_unary(operation, stack.pop(), is_exact))
        else:
            stack[-2:] = [builder.add_binary(operation, stack[-2], stack[-1], is_exact)]
    return stack[0]


def _mark_exact_steps(steps: list[Step]) -> list[bool]:
    """Return whether each step is inside a sensitive operation, as x/a is in floor(x/a)."""
    marks, pending = list[bool](), [False]
    for index, (operation, _) in reversed(list(enumerate(steps))):
        marks.append(is_exact := pending.pop())
        if operation in UNARY_OPERATIONS:
            pending.append(is_exact or operation in SENSITIVE_OPERATIONS)
        elif operation not in ("number", "variable"):
            kind, exponent = steps[index - 1]
            is_root = operation == "^" and not (kind == "number" and exponent % 1 == 0)
            pending += [is_exact or is_root, is_exact]
    return marks[::-1]


class _GraphBuilder:
    """Rewrites operations as cheaper ones. With `is_exact`, it adds no rounding to do so."""

    def __init__(self) -> None:
        self._vertices: dict[tuple[object, ...], Vertex] = {}

    def add_vertex(self, operation: str, *operands: Vertex, value: float = 0) -> Vertex:
        """Return the existing vertex if there is an equal one."""
        has_x = operation == "x" or any(each.has_x for each in operands)
        has_parameter = operation == "parameter" or any(each.has_parameter for each in operands)
        vertex = Vertex(operation, operands, value, has_x, has_parameter)
        return self._vertices.setdefault((operation, operands, repr(value)), vertex)

    def _apply(self, operation: str, *operands: Vertex | float) -> Vertex:
        vertices = (
            each if isinstance(each, Vertex) else self.add_vertex("number", value=each)
            for each in operands
        )
        return self.add_vertex(operation, *vertices)

    def add_unary(self, operation: str, a: Vertex, is_exact: bool) -> Vertex:
        apply = self._apply
        if operation == "neg":
            return self._add_negation(a)
        if is_exact or not a.is_in_loop:
            return apply(operation, a)
        if operation in ("log10", "log2"):
            return apply("*", apply("log", a), 1 / math.log(int(operation.removeprefix("log"))))
        if operation == "tan":
            return apply("/", apply("sin", a), apply("cos", a))
        if operation == "sinh":
            return apply("*", apply("tanh", a), self.add_unary("cosh", a, is_exact))
        if operation == "cosh":  # e^|a| itself would overflow before cosh does
            root = apply("exp", apply("*", apply("abs", a), 0.5))
            half = apply("*", apply("*", root, 0.5), root)
            return apply("+", half, apply("/", 0.25, half))
        return apply(operation, a)

    def add_binary(self, operation: str, a: Vertex, b: Vertex, is_exact: bool) -> Vertex:
        apply = self._apply
        if operation == "^":
            return self._add_power(a, b)
        if operation == "-":
            return apply("+", a, self._add_negation(b))
        if operation == "max":
            return self._add_negation(apply("min", self._add_negation(a), self._add_negation(b)))
        is_in_loop = (a.has_x or b.has_x) and (a.has_parameter or b.has_parameter)
        if operation == "/" and is_in_loop and not b.is_in_loop and not is_exact:
            return self._add_product(a, apply("/", 1.0, b))
        return self._add_product(a, b) if operation == "*" else apply(operation, a, b)

    def _add_negation(self, a: Vertex) -> Vertex:
        if a.operation == "number":
            return self.add_vertex("number", value=-a.value)
        if a.operation == "*" and a.is_in_loop:  # negate the factor that is computed least often
            factor, other = sorted(a.operands, key=lambda each: (each.is_in_loop, each.has_x))
            if not factor.is_in_loop:
                return self._apply("*", other, self._add_negation(factor))
        return self._apply("*", a, -1.0)

    def _add_product(self, a: Vertex, b: Vertex) -> Vertex:
        if a.operation == "*" and a.operands[1].value == -1 and not b.is_in_loop:  # as in -x^2*k
            return self._apply("*", a.operands[0], self._add_negation(b))
        return self._apply("*", a, b)

    def _add_power(self, base: Vertex, exponent: Vertex) -> Vertex:
        if base.operation == "number" and base.value == math.e:
            return self._apply("exp", exponent)
        is_small = (
            exponent.operation == "number" and 0 < abs(exponent.value) <= MAX_MULTIPLIED_EXPONENT
        )
        if is_small and exponent.value % 0.5 == 0:
            product = self._add_repeated_product(base, abs(exponent.value))
            return product if exponent.value > 0 else self._apply("/", 1.0, product)
        return self._apply("^", self._add_split_log(base), exponent)

    def _add_split_log(self, base: Vertex) -> Vertex:
        """For a base such as x/k, both logarithms are computed outside the loop."""
        is_product = base.is_in_loop and base.operation in ("*", "/")
        if not is_product or any(operand.is_in_loop for operand in base.operands):
            return self._apply("split_log", base)
        left, right = base.operands
        factors = left, right if base.operation == "*" else self._apply("/", 1.0, right)
        return self._apply("add_logs", *(self._apply("split_log", each) for each in factors))

    def _add_repeated_product(self, base: Vertex, exponent: float) -> Vertex:
        """Exponentiation by squaring, for a positive multiple of 1/2."""
        if exponent <= 1:
            return base if exponent == 1 else self._apply("sqrt", base)
        if (remainder := exponent % 1 or exponent % 2) == 0:
            return self._apply("square", self._add_repeated_product(base, exponent / 2))
        factors = (self._add_repeated_product(base, n) for n in (exponent - remainder, remainder))
        return self._apply("*", *factors)
