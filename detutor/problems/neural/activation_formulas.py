"""Translates an activation function, named or typed, into instructions for a register machine.

Register 0 holds x, and instruction k writes register k + 1. The constants lie in the last
registers. The instructions that compute f(x) are followed by those of f′(x), which are derived by
the chain rule. The instruction set is small, since each operation needs a SIMD approximation and a
derivative: other functions are rewritten, as tan(a) is to sin(a) / cos(a).
"""

import ast
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from detutor.errors import InputError
from detutor.problems.expressions.bytecode import BINARY_OPERATIONS, Step, count_variables
from detutor.problems.expressions.parser import CONSTANTS, FUNCTIONS, Parser
from detutor.problems.problem import Array

NAMED_FORMULAS = {
    "sigmoid": "sigmoid(x)",
    "tanh": "tanh(x)",
    "sine": "sin(x)",
    "step": "step(x)",
    "relu": "max(x, 0)",
}
EXTRA_FUNCTIONS = ("sigmoid", "step", "relu", "sign", "softplus")  # beyond those of other formulas
# Where an activation function is examined. No point is an integer, at which 1/x or a jump lies.
SAMPLE_SUMS = np.linspace(-5, 5, 41) + 0.0123

SIGMOID, TANH, SINE, COSINE, STEP, ABS, SQRT, FLOOR, EXP, LOG, ATAN, ERF = range(12)
SOFTPLUS, TANH_SOFTPLUS, ADD, SUBTRACT, MULTIPLY, DIVIDE, MIN, MAX, CHAIN = range(12, 21)
NUMPY_OPERATIONS: dict[str, Callable[..., Array]] = {  # in the order of the codes above
    "sigmoid": lambda a: 0.5 + 0.5 * np.tanh(a / 2),  # 1 / (1 + e^-a), which could overflow
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "step": lambda a: np.heaviside(a, 0),
    "abs": np.abs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "exp": np.exp,
    "log": np.log,
    "atan": np.arctan,
    "erf": np.vectorize(math.erf, [float]),
    "softplus": lambda a: np.logaddexp(0, a),
    "tanh_softplus": lambda a: np.tanh(np.logaddexp(0, a)),
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "chain": lambda a, b: np.where(b, a * b, 0),  # a product in which ∞ · 0 is 0, as in sqrt(relu)′
}
OPERATION_NAMES = list(NUMPY_OPERATIONS)
DERIVATIVES = {  # of the unary operations; a jump has the derivative 0
    "sigmoid": "sigmoid(x) * (1 - sigmoid(x))",
    "tanh": "1 - tanh(x)^2",
    "sin": "cos(x)",
    "cos": "-sin(x)",
    "step": "0",
    "abs": "sign(x)",
    "sqrt": "0.5 / sqrt(x)",
    "floor": "0",
    "exp": "exp(x)",
    "log": "1 / x",
    "atan": "1 / (1 + x^2)",
    "erf": "2 / sqrt(pi) * exp(-x^2)",
    "softplus": "sigmoid(x)",
    "tanh_softplus": "(1 - tanh(softplus(x))^2) * sigmoid(x)",
}
REWRITTEN_FUNCTIONS = {
    "neg": "0 - x",
    "relu": "max(x, 0)",
    "sign": "step(x) - step(-x)",
    "tan": "sin(x) / cos(x)",
    "log10": "log(x) * (1/log(10))",
    "log2": "log(x) * (1/log(2))",
    "asin": "atan(x / sqrt((1 - x)*(1 + x)))",
    "acos": "pi/2 - asin(x)",
    "sinh": "0.5 * (exp(x) - exp(-x))",
    "cosh": "0.5 * (exp(x) + exp(-x))",
    "erfc": "1 - erf(x)",
}


class ActivationProgram(NamedTuple):
    """An activation function in the form that compiled code executes."""

    instructions: Array  # (instruction, 3): the operation, and the registers of its two operands
    registers: Array  # in float64
    value_register: int  # holds f(x) after that many instructions; the last one writes f′(x)
    can_overflow: bool  # an intermediate value may exceed float32 although the result does not


def assemble_activation(activation: str) -> ActivationProgram:
    """Return the program of a name in NAMED_FORMULAS or of a formula in x, with new registers."""
    program = _assemble_formula(NAMED_FORMULAS.get(activation, activation))
    return program._replace(registers=program.registers.copy())


def evaluate_activation(activation: str, x: Array) -> Array:
    """Apply a named or typed activation function to each element of `x`, with NumPy."""
    program, operations = assemble_activation(activation), list(NUMPY_OPERATIONS.values())
    registers: list[Any] = [x, *program.registers[1:].tolist()]
    instructions = program.instructions[: program.value_register].tolist()
    with np.errstate(all="ignore"):
        for target, (operation, left, right) in enumerate(instructions, 1):
            operands = [registers[left], registers[right]][: 1 + (operation >= ADD)]
            registers[target] = operations[operation](*operands)
    return np.broadcast_to(registers[program.value_register], x.shape)


@lru_cache(maxsize=64)
def _assemble_formula(formula: str) -> ActivationProgram:
    if not count_variables(_parse_formula(formula)):
        raise InputError("The formula does not contain x")
    assembler = _Assembler()
    value = assembler.copy_forward(assembler.add_formula(formula, 0), 1)
    derivative = assembler.copy_forward(assembler.add_derivative(value), value)
    instructions, value_register = assembler.list_required_instructions(value, derivative)
    registers = np.zeros(1 + len(instructions) + len(assembler.constants))
    registers[list(assembler.constants.values())] = list(assembler.constants)
    table = np.array(instructions, np.int64)
    table[:, 1:] %= len(registers)
    operations = table[:value_register, 0]
    can_overflow = EXP in operations or np.count_nonzero(operations == MULTIPLY) > 3
    return ActivationProgram(table, registers, value_register, bool(can_overflow))


class _Assembler:
    """Collects instructions, each only once. Every method returns its result's register."""

    def __init__(self) -> None:
        self.instructions: dict[tuple[int, int, int], int] = {}
        self.constants: dict[float, int] = {}  # their registers count from the end: -1, -2, ...

    def add_constant(self, value: float) -> int:
        return self.constants.setdefault(value, -1 - len(self.constants))

    def add_formula(self, formula: str, x_register: int) -> int:
        stack: list[int] = []
        for name, value in _parse_formula(formula):
            if name in ("number", "variable"):
                stack.append(self.add_constant(value) if name == "number" else x_register)
            else:
                right = stack.pop()
                left = stack.pop() if name in BINARY_OPERATIONS else right
                stack.append(self.add_operation(name, left, right))
        return stack.pop()

    def add_operation(self, name: str, left: int, right: int) -> int:
        if name in REWRITTEN_FUNCTIONS:
            return self.add_formula(REWRITTEN_FUNCTIONS[name], left)
        if name == "^":
            return self.add_power(left, right)
        if name == "log" and (exponent := self._match_one_plus_exp(left)) is not None:
            return self.add_formula("softplus(x)", exponent)  # faster, and it cannot overflow
        if (
            name == "tanh"
            and left > 0
            and (inner := list(self.instructions)[left - 1])[0] == SOFTPLUS
        ):
            return self.add_operation("tanh_softplus", *inner[1:])  # one exponential, and no log
        if name == "/" and 1e-30 < abs(divisor := self._get_constant(right)) < 1e30:
            return self.add_operation("*", left, self.add_constant(1 / divisor))
        instruction = OPERATION_NAMES.index(name), left, right
        return self.instructions.setdefault(instruction, len(self.instructions) + 1)

    def add_power(self, base: int, exponent: int) -> int:
        """An integer power is a product, which is defined for a negative base too."""
        if (power := self._get_constant(exponent)).is_integer():
            return self.add_integer_power(base, int(power))
        if self._get_constant(base) > 0:
            logarithm = self.add_constant(math.log(self._get_constant(base)))
        else:
            logarithm = self.add_formula("log(x)", base)
        return self.add_formula("exp(x)", self.add_operation("*", exponent, logarithm))

    def add_integer_power(self, base: int, exponent: int) -> int:
        if exponent < 0:
            return self.add_formula("1 / x", self.add_integer_power(base, -exponent))
        if exponent < 2:
            return base if exponent else self.add_constant(1.0)
        square = self.add_formula("x * x", self.add_integer_power(base, exponent // 2))
        return self.add_operation("*", square, base) if exponent % 2 else square

    def add_derivative(self, result: int) -> int:
        """Differentiate the register `result` by x, in forward mode."""
        zero, derivatives = self.add_constant(0.0), {0: self.add_constant(1.0)}
        instructions = list(self.instructions)
        for register in self._list_required_registers(result):
            operation, a, b = instructions[register - 1]
            name, da, db = OPERATION_NAMES[operation], *(derivatives.get(r, zero) for r in (a, b))
            if operation < ADD:
                derivative = self.add_chain(self.add_formula(DERIVATIVES[name], a), da)
            elif operation in (ADD, SUBTRACT):
                derivative = self.add_sum(name, da, db)
            elif operation == MULTIPLY:
                derivative = self.add_sum("+", self.add_chain(b, da), self.add_chain(a, db))
            elif operation == DIVIDE:
                numerator = self.add_sum("-", da, self.add_chain(register, db))
                derivative = self.add_operation("/", numerator, b)
            else:
                margin = self.add_sum("-", *((a, b) if operation == MAX else (b, a)))
                is_a, is_b = (self.add_formula(f, margin) for f in ("step(x)", "1 - step(x)"))
                derivative = self.add_sum("+", self.add_chain(da, is_a), self.add_chain(db, is_b))
            derivatives[register] = derivative
        return derivatives[result]

    def add_chain(self, outer: int, inner: int) -> int:
        """Multiply two derivatives, without an instruction if either is the constant 0 or 1."""
        zero, one = self.add_constant(0.0), self.add_constant(1.0)
        if zero in (outer, inner):
            return zero
        if one in (outer, inner):
            return inner if outer == one else outer
        return self.add_operation("chain", outer, inner)

    def add_sum(self, name: str, left: int, right: int) -> int:
        """Add or subtract, without an instruction for the constant 0."""
        zero = self.add_constant(0.0)
        if right == zero:
            return left
        return right if (name, left) == ("+", zero) else self.add_operation(name, left, right)

    def copy_forward(self, register: int, minimum_register: int) -> int:
        """A result must be in the last register written, which is `minimum_register` or later."""
        while register < minimum_register:
            register = self.add_operation("+", register, self.add_constant(0.0))
        return register

    def list_required_instructions(
        self, value: int, derivative: int
    ) -> tuple[list[tuple[int, int, int]], int]:
        """Return the instructions that two registers need, renumbered, and the new `value`."""
        instructions, required = (
            list(self.instructions),
            self._list_required_registers(value, derivative),
        )
        numbers = {register: number for number, register in enumerate(required, 1)}
        return [
            (operation, numbers.get(left, left), numbers.get(right, right))
            for operation, left, right in (instructions[register - 1] for register in required)
        ], numbers[value]

    def _list_required_registers(self, *results: int) -> list[int]:
        instructions, required = list(self.instructions), set(results)
        for register in range(max(results), 0, -1):
            if register in required:
                required |= {operand for operand in instructions[register - 1][1:] if operand > 0}
        return sorted(required)

    def _get_constant(self, register: int) -> float:
        """Return the value of a constant's register, and NaN for any other."""
        return float(list(self.constants)[-1 - register]) if register < 0 else math.nan

    def _match_one_plus_exp(self, register: int) -> int | None:
        """Return the register of a, if `register` holds 1 + exp(a)."""
        one = self.constants.get(1.0, register)
        for (operation, operand, _), result in self.instructions.items():
            sums = (ADD, one, result), (ADD, result, one)
            if operation == EXP and register in map(self.instructions.get, sums):
                return operand
        return None


@lru_cache(maxsize=64)
def _parse_formula(formula: str) -> list[Step]:
    return _ActivationParser(formula, {"x": 0}).parse()


class _ActivationParser(Parser):
    """Accepts x as the only variable, and EXTRA_FUNCTIONS."""

    def _translate_node(self, node: ast.expr) -> list[Step]:
        match node:
            case ast.Call(func=ast.Name() as function, args=operands) if (
                name := self._get_name(function)
            ) in EXTRA_FUNCTIONS:
                if len(operands) != 1:
                    reason = f"{name} takes 1 argument, not {len(operands)}"
                    self._raise_syntax_error(node.col_offset, reason)
                match self._visit_node(operands[0]):
                    case [("number", value)]:
                        folded = evaluate_activation(f"{name}(x)", np.array(value))
                        return [("number", float(folded))]
                    case steps:
                        return [*steps, (name, 0)]
            case ast.Name() if (name := self._get_name(node)) not in ("", "x", *CONSTANTS):
                is_function = name in (*FUNCTIONS, *EXTRA_FUNCTIONS)
                reason = f"needs brackets, as in {name}(x)" if is_function else "is not x, pi or e"
                self._raise_syntax_error(node.col_offset, f"{name!r} {reason}")
        return super()._translate_node(node)

    def _get_name(self, node: ast.Name) -> str:
        """Return the name that a placeholder stands for, or "" for a number."""
        return (self.tokens[int(node.id[1:])]["name"] or "").lower()
