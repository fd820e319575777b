"""Frozen copies of a user's functions, taken when a method is registered.

Python looks up a global name at each call, so running a notebook cell again would change every
method that uses it. A snapshot binds the helper functions and the constants at registration.
Mutable objects, and variables that a function assigns, are state: they stay shared.
"""

import builtins
import copy
import dis
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Number
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

Function = Callable[..., Any]

CONSTANT_TYPES = (Number, np.generic, str, bytes, tuple, frozenset, type(None))
CONTAINER_TYPES = (list, dict, set, np.ndarray)


class Namespace(dict[str, Any]):
    """Global names that are bound at registration. Any other is looked up in the module."""

    def __init__(self, module_globals: dict[str, Any]) -> None:
        names = ("__name__", "__builtins__")  # the interpreter reads these without __missing__
        super().__init__({name: module_globals[name] for name in names if name in module_globals})
        self._module_globals = module_globals

    def __missing__(self, name: str) -> Any:
        return self._module_globals[name]

    def __contains__(self, name: object) -> bool:  # for cloudpickle
        return super().__contains__(name) or name in self._module_globals


@dataclass
class Binding:
    """A name that the code uses, and its value at registration."""

    name: str
    value: Any
    get_current: Callable[[], Any]
    is_frozen: bool = True
    container: Any = None  # the shared object of which `value` is a copy

    def has_changed(self) -> bool:
        try:
            current = self.get_current()
        except (KeyError, ValueError):  # it was deleted
            return False
        if self.container is not None and current is self.container:  # changed in place, if at all
            return False
        if not are_equivalent(self.value, current):
            return True
        if self.container is not None:  # it was reset to its initial contents
            self.container = current
        return False


class CodeSnapshot:
    """Frozen copies of `functions`, by the same keys, and what has been redefined since."""

    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._copies: dict[Function, Function] = {}
        self._bindings: list[Binding] = []
        self._state_names = find_state_names(functions.values())
        self.originals = dict(functions)
        self.functions = {key: self._freeze(function) for key, function in functions.items()}
        self._definitions = [
            bind_definition(original, self.functions[key])
            for key, original in functions.items()
            if inspect.isfunction(original)
        ]

    @property
    def is_edited(self) -> bool:
        """Whether one of the registered functions itself has been defined again, differently."""
        return any(binding.has_changed() for binding in self._definitions)

    def matches(self, other: "CodeSnapshot") -> bool:
        """Return whether both have the same code and constants."""
        items, other_items = (
            [*snapshot.functions.items(), *((each.name, each.value) for each in snapshot._bindings)]
            for snapshot in (self, other)
        )
        return are_equivalent(items, other_items)

    def describe_changes(self, method_name: str) -> str:
        """Return sentences that name what has changed since registration, or "" if nothing has."""
        changed = [each for each in self._definitions + self._bindings if each.has_changed()]
        frozen, shared = (
            ", ".join(dict.fromkeys(each.name for each in changed if each.is_frozen == is_frozen))
            for is_frozen in (True, False)
        )
        sentences = []
        if frozen:
            sentences.append(
                f"Method {method_name!r} runs the code that it was registered with, not the "
                f"current definition of {frozen}. To use that, register {method_name!r} again."
            )
        if shared:
            sentences.append(
                f"Method {method_name!r} uses the current value of {shared}, which has changed "
                "since it was registered."
            )
        return " ".join(sentences)

    def get_portable_functions(self) -> Mapping[str, Function]:
        """Return the originals unless they are stale: `pickle` cannot look up a copy by name."""
        return self.functions if self.describe_changes("") else self.originals

    def _freeze(self, function: Any) -> Any:
        if isinstance(function, partial):
            frozen_partial = partial(
                self._freeze(function.func), *function.args, **function.keywords
            )
            frozen_partial.__dict__.update(function.__dict__)
            return frozen_partial
        if not inspect.isfunction(function):
            return function
        if function in self._copies:
            return self._copies[function]
        code, module_globals = function.__code__, function.__globals__
        # An assignment to a global variable has to reach the module itself.
        can_freeze = not find_operands(code, "STORE_GLOBAL", "DELETE_GLOBAL")
        namespace = Namespace(module_globals) if can_freeze else module_globals
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        new_cells = {name: CellType() for name in cells if self._is_code(name, cells[name])}
        closure = tuple((cells | new_cells).values())
        frozen = FunctionType(code, namespace, function.__name__, function.__defaults__, closure)
        frozen.__kwdefaults__, frozen.__dict__ = function.__kwdefaults__, function.__dict__
        frozen.__qualname__, frozen.__module__ = function.__qualname__, function.__module__
        self._copies[function] = frozen

        for name, cell in new_cells.items():
            cell.cell_contents = value = self._freeze(cells[name].cell_contents)
            get_current = partial(getattr, cells[name], "cell_contents")
            self._bindings.append(Binding(name, value, get_current))
        for name in sorted(find_operands(code, "LOAD_GLOBAL") - self._state_names):
            # A lookup through `Namespace.__missing__` takes as long as a NumPy operation.
            if can_freeze and name not in module_globals and hasattr(builtins, name):
                namespace[name] = getattr(builtins, name)
            if name not in module_globals:  # a builtin, or a name that is defined later
                continue
            value, get_current = module_globals[name], partial(module_globals.__getitem__, name)
            if inspect.ismodule(value) and can_freeze:
                namespace[name] = value
            elif isinstance(value, CONTAINER_TYPES):
                self._bindings.append(Binding(name, copy.copy(value), get_current, False, value))
            elif is_code_or_constant(value):
                # A function from another module is a library's, and is kept as it is.
                if getattr(value, "__module__", None) in (function.__module__, "functools"):
                    value = self._freeze(value)
                self._bindings.append(Binding(name, value, get_current, can_freeze))
                if can_freeze:
                    namespace[name] = value
        return frozen

    def _is_code(self, name: str, cell: CellType) -> bool:
        try:
            return name not in self._state_names and is_code_or_constant(cell.cell_contents)
        except ValueError:  # it is assigned later
            return False


def is_code_or_constant(value: Any) -> bool:
    return isinstance(value, (FunctionType, partial, type, *CONSTANT_TYPES))


def bind_definition(function: FunctionType, frozen: Function) -> Binding:
    """Return the binding of a registered function's global name, or else of its code."""
    module_globals = function.__globals__
    names = [function.__name__]
    if names == ["<lambda>"]:
        names = [name for name in module_globals if not name.startswith("_")]
    for name in names:
        if module_globals.get(name) is function:
            return Binding(name, frozen, partial(module_globals.__getitem__, name))
    return Binding(function.__name__, function.__code__, lambda: function.__code__)


def find_state_names(functions: Iterable[Any]) -> set[str]:
    """Return the names that these functions, or others in their modules, assign out of scope."""
    names: set[str] = set()
    for function in filter(inspect.isfunction, functions):
        code, module_globals = function.__code__, function.__globals__
        names |= find_operands(code, "STORE_DEREF") & set(code.co_freevars)
        for other in [function, *module_globals.values()]:
            if isinstance(other, FunctionType) and other.__globals__ is module_globals:
                names |= find_operands(other.__code__, "STORE_GLOBAL")
    return names


def find_operands(code: CodeType, *opnames: str) -> set[str]:
    """Return the names that these instructions take, also in nested functions."""
    names = {each.argval for each in dis.get_instructions(code) if each.opname in opnames}
    nested = (find_operands(each, *opnames) for each in code.co_consts if inspect.iscode(each))
    return names.union(*nested)


def are_equivalent(a: Any, b: Any, visited: frozenset[int] = frozenset()) -> bool:
    """Compare by value. Running an unchanged cell again gives equivalent functions."""
    if a is b or id(a) in visited:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b)
    parts, other_parts = get_parts(a), get_parts(b)
    if parts is None or other_parts is None:
        return isinstance(a, (set, *CONSTANT_TYPES)) and bool(a == b or (a != a and b != b))
    return len(parts) == len(other_parts) and all(
        are_equivalent(part, other, visited | {id(a)})
        for part, other in zip(parts, other_parts, strict=True)
    )


def get_parts(value: Any) -> list[Any] | None:
    """Return what determines a composite value, apart from file names and line numbers."""
    match value:
        case FunctionType():
            cells = value.__closure__ or ()
            return [value.__code__, value.__defaults__, value.__kwdefaults__, cells]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case CellType():
            try:
                return [value.cell_contents]
            except ValueError:  # it is empty
                return []
        case partial():
            return [value.func, value.args, value.keywords]
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(value)
    return None
