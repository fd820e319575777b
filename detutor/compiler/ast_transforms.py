"""AST transforms for three NumPy idioms that Numba compiles slowly or not at all.

    out[:] = a + f * b     becomes one loop over the coordinates, with no temporary arrays
    state.method(x)        becomes a call of that NamedTuple's method
    table[i, j]            skips the check for a negative index, unless the index contains a minus

In that loop, only elementwise functions are called for each coordinate. Any other call, such as a
reduction, is hoisted out of the loop. If Numba cannot compile it there, that is an error.

The output calls `get_coordinate`, `where`, `clip`, `cast_to_unsigned` and `method_NAME` in the
module `helpers`. `helpers.define_method_caller(NAME)` defines the last. A function with the
attribute `loop_name` has a loop of its own there, which takes `out` before the other arguments.
"""

import ast
import inspect
import math
import textwrap
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from detutor.compiler.subset import UNDEFINED, contains_minus, resolve_global

HELPER_MODULE_NAME = "_numba"
MATH_REDUCTIONS = (math.fsum, math.prod, math.dist)


def transform_function(function: Callable[..., Any], helpers: ModuleType) -> Callable[..., Any]:
    """Return a transformed copy of `function` that keeps its file name and line numbers."""
    lines, first_line = inspect.getsourcelines(function)
    tree = ast.parse(textwrap.dedent("".join(lines)))
    definition = tree.body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list, definition.returns = [], None
    tree = ast.fix_missing_locations(_Transformer(function.__globals__, helpers).visit(tree))
    module = compile(ast.increment_lineno(tree, first_line - 1), inspect.getfile(function), "exec")
    [code] = [c for c in module.co_consts if inspect.iscode(c) and c.co_name == definition.name]
    function.__globals__[HELPER_MODULE_NAME] = helpers
    result = FunctionType(code, function.__globals__, argdefs=function.__defaults__)
    result.__qualname__ = function.__qualname__
    return result


class _Transformer(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any], helpers: ModuleType) -> None:
        self._helpers, self._globals = helpers, namespace

    def visit_Call(self, call: ast.Call) -> ast.AST:
        self.generic_visit(call)
        if self._is_method(call):
            assert isinstance(call.func, ast.Attribute)
            self._helpers.define_method_caller(call.func.attr)
            method = _build_helper_call(f"method_{call.func.attr}", call.func.value, *call.args)
            method.keywords = call.keywords
            return method
        return call

    def visit_Subscript(self, subscript: ast.Subscript) -> ast.AST:
        self.generic_visit(subscript)
        subscript.slice = _cast_index_to_unsigned(subscript.slice)
        return subscript

    def visit_Assign(self, assignment: ast.Assign) -> Any:
        match assignment.targets:
            case [ast.Subscript(array, ast.Slice(None, None, None))]:
                pass
            case [ast.Subscript(table, ast.Tuple([row, ast.Slice(None, None, None)]))]:
                array = ast.Subscript(table, row, ast.Load())
            case _:
                return self.generic_visit(assignment)
        array, operands = self.visit(array), list[ast.expr]()
        if isinstance(call := assignment.value, ast.Call) and (
            loop_name := getattr(resolve_global(call.func, self._globals), "loop_name", None)
        ):
            loop_call = _build_helper_call(loop_name, array, *map(self.visit, call.args))
            return ast.copy_location(ast.Expr(loop_call), assignment)
        expression = ast.unparse(self._scalarize_expression(assignment.value, operands))
        source = "".join(f"_{k} = {ast.unparse(node)}\n" for k, node in enumerate(operands))
        source += (
            f"_out = {ast.unparse(array)}\nfor _j in range(len(_out)): _out[_j] = {expression}"
        )
        statements = ast.parse(source).body
        for node in (node for statement in statements for node in ast.walk(statement)):
            ast.copy_location(node, assignment)
        return statements

    def _scalarize_expression(self, node: ast.expr, operands: list[ast.expr]) -> ast.expr:
        """Return `node` at coordinate `_j`, and append its loop-invariant parts to `operands`."""

        def scalarize_all(nodes: list[ast.expr]) -> list[ast.expr]:
            return [self._scalarize_expression(part, operands) for part in nodes]

        match node:
            case ast.Constant():
                return node
            case ast.UnaryOp(operator, operand):
                return ast.UnaryOp(operator, *scalarize_all([operand]))
            case ast.BinOp(left, operator, right) if not isinstance(operator, ast.MatMult):
                left, right = scalarize_all([left, right])
                return ast.BinOp(left, operator, right)
            case ast.Compare(left, operators, others):
                return ast.Compare(scalarize_all([left])[0], operators, scalarize_all(others))
            case ast.Call(ast.Attribute(ast.Name("np"), "arange"), [_], []):
                return ast.Name("_j")
            case ast.Call(ast.Attribute(ast.Name("np"), "where" | "clip" as name), [a, b, c], []):
                return _build_helper_call(name, *scalarize_all([a, b, c]))
            case ast.Call(function, arguments, []) if self._is_elementwise(node):
                return ast.Call(function, scalarize_all(arguments), [])
        operands.append(self.visit(node))
        return _build_helper_call(
            "get_coordinate", ast.Name(f"_{len(operands) - 1}"), ast.Name("_j")
        )

    def _is_method(self, call: ast.Call) -> bool:
        return isinstance(call.func, ast.Attribute) and not inspect.ismodule(
            resolve_global(call.func.value, self._globals)
        )

    def _is_elementwise(self, call: ast.Call) -> bool:
        """An undefined name is taken for a scalar `@inlined` function later in the module."""
        callee = resolve_global(call.func, self._globals)
        if callee is UNDEFINED:
            return isinstance(call.func, ast.Name)
        if isinstance(callee, np.ufunc):
            return callee.signature is None and callee.nin == len(call.args)
        is_cast = isinstance(callee, type) and issubclass(callee, np.generic)
        is_math = getattr(callee, "__self__", None) is math and callee not in MATH_REDUCTIONS
        return callee is abs or is_cast or is_math or getattr(callee, "is_inlined", False)


def _cast_index_to_unsigned(index: ast.expr) -> ast.expr:
    match index:
        case ast.Tuple(parts):
            return ast.Tuple([_cast_index_to_unsigned(part) for part in parts], ast.Load())
        case ast.Constant() | ast.Slice():
            return index
    if contains_minus(index):
        return index
    return _build_helper_call("cast_to_unsigned", index)


def _build_helper_call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name(HELPER_MODULE_NAME, ast.Load()), name, ast.Load()), [*arguments], []
    )
