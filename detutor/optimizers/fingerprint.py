"""Hashes of a function's code and data, which detect a change without calling the function."""

import copyreg
import hashlib
import inspect
import pickle
import random
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from detutor.optimizers.code_slice import CodeSlice, Token, slice_code

MAX_ITEM_COUNT = 50  # a larger container is hashed as one value
MAX_DEPTH = 12
CODE = "<code>"  # the last part of the path of a function's code
# The state of a generator decides which noise is drawn, but not its distribution.
GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
DESCRIPTIVE_METHODS = ("__repr__", "__str__", "__eq__", "__hash__")  # these read every attribute

Children = Iterable[tuple[Any, Any]]  # (name, value)


def compute_fingerprint(root: Any) -> dict[str, str]:
    """Return a hash for each value that the results of `root` depend on, by its access path.

    It follows closures, global names, attributes and containers, but not into installed libraries.
    Of a function it takes only the slice. It cannot see files or environment variables.
    """
    traversal = _Traversal()
    while True:  # a name that one function reads may add a statement to the slice of another
        names = set(traversal.read_names), set(traversal.omitted_names)
        traversal.hashes = {}
        traversal.visit("", root, {})
        if names == (traversal.read_names, traversal.omitted_names):
            return traversal.hashes


def unwrap_function(function: Any) -> Any:
    """Return the function that a wrapper passes its one argument to, if it only logs or counts."""
    for _ in range(MAX_DEPTH):
        method = function if inspect.isroutine(function) else type(function).__call__
        if not inspect.isfunction(method):
            break
        code = method.__code__
        parameters = list(code.co_varnames[: code.co_argcount])
        variables = method.__globals__ | dict(_list_cells(method))
        if method is not function and parameters:
            variables[parameters.pop(0)] = function
        tokens = [token for tokens, _ in slice_code(code).statements for token in tokens]
        match tokens:
            case [*call, ("STORE_NAME", stored), ("LOAD_NAME", loaded), end] if stored == loaded:
                tokens = [*call, end]
        match tokens:
            case [(_, name), *path, ("LOAD_NAME", argument), ("CALL", 1), ("RETURN_VALUE", _)] if (
                parameters == [argument]
                and tokens[0].operation in ("LOAD_NAME", "LOAD_GLOBAL")
                and name in variables.keys() - {argument}
                and all(operation == "LOAD_ATTR" for operation, _ in path)
            ):
                function = variables[name]
                for _, attribute in path:
                    function = getattr(function, attribute, None)
            case _:
                break
    return function


class _Traversal:
    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}
        self.read_names: set[str] = set()  # by any slice
        self.omitted_names: set[str] = set()
        self._leaves: dict[int, tuple[Any, str, list[Any]]] = {}  # large data is hashed once

    def visit(self, path: str, value: Any, visited: dict[int, Any], depth: int = 0) -> None:
        if id(value) in visited:
            self.hashes[path], _ = _hash_value(f"alias of {visited[id(value)][0]}")
            return
        is_code = isinstance(value, FunctionType | type)
        children = self._list_children(value) if depth < MAX_DEPTH or is_code else None
        if children is None:
            if id(value) not in self._leaves:
                self._leaves[id(value)] = value, *_hash_value(value)
            _, self.hashes[path], definitions = self._leaves[id(value)]
            children = enumerate(definitions)
        else:
            if not isinstance(value, tuple):  # whether equal tuples are one object is arbitrary
                visited[id(value)] = path, value  # the reference keeps the id unique
            children = list(children)
            self.hashes[path], _ = _hash_value(" ".join(str(name) for name, _ in children))
        for name, child in children:
            self.visit(f"{path}/{name}", child, visited, depth + 1)

    def _list_children(self, value: Any) -> Children | None:
        match value:
            case FunctionType():
                return self._list_function_parts(value)
            case MethodType():
                return [("self", value.__self__), (value.__name__, value.__func__)]
            case partial():
                return [(0, value.func), ("args", value.args), *value.keywords.items()]
            case property():
                return [(0, value.fget)]
            case cached_property():
                return [(0, value.func)]
            case list() if len(value) <= MAX_ITEM_COUNT and not _is_user_code(type(value)):
                return [(f"[{index}]", item) for index, item in enumerate(value)]
            case tuple() if len(value) <= MAX_ITEM_COUNT and not _is_user_code(type(value)):
                return zip(getattr(value, "_fields", range(len(value))), value, strict=True)
            case dict() if len(value) <= MAX_ITEM_COUNT and not _is_user_code(type(value)):
                return value.items()
            case ModuleType() if not _is_library(value.__name__):
                names = sorted(self.read_names & vars(value).keys())
                return [(name, vars(value)[name]) for name in names]
            case type():
                return self._list_members(value) if _is_user_code(value) else None
            case dict() | list() | tuple() | set() | np.ndarray():
                return None
            # The parameters of a scikit-learn model are problem data, while its fit is not.
            case _ if hasattr(value, "__dict__") and (
                _is_user_code(type(value)) or hasattr(type(value), "get_params")
            ):
                return [(0, type(value)), *self._filter_attributes(vars(value).items())]
            case _ if hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):
                return [(0, value.__wrapped__)]  # as by functools.cache, staticmethod or numba.njit
        return None

    def _list_members(self, user_class: type) -> Children:
        yield 0, user_class.__bases__
        for name, member in self._filter_attributes(vars(user_class).items()):
            is_metadata = name.startswith(("__", "_abc")) and not inspect.isfunction(member)
            if not is_metadata and name not in DESCRIPTIVE_METHODS:
                yield name, member

    def _filter_attributes(self, attributes: Children) -> Children:
        """An attribute that no statement names may still be read by a library."""
        return [item for item in attributes if item[0] not in self.omitted_names - self.read_names]

    def _list_function_parts(self, function: FunctionType) -> Children:
        code_slice = slice_code(function.__code__, self.read_names)
        names, is_user_code = code_slice.read_names, _is_user_code(function)
        self.read_names |= names
        self.omitted_names |= code_slice.omitted_names
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        used = [item for item in enumerate(parameters) if item[1].name in code_slice.local_names]
        yield CODE, repr([(i, each.name, each.kind) for i, each in used]) + _format(code_slice)
        yield from ((each.name, each.default) for _, each in used if each.default is not each.empty)
        cells = dict(_list_cells(function))
        variables = function.__globals__ | cells if is_user_code else cells
        global_names = _find_variable_names(code_slice) if is_user_code else names
        yield from ((name, variables[name]) for name in sorted(global_names & variables.keys()))
        for name in sorted(code_slice.find_operands("IMPORT_NAME")) if is_user_code else ():
            with suppress(ImportError, ValueError):  # a relative or an optional import
                spec = find_spec(name.partition(".")[0])
                if spec and spec.has_location and not _is_library_path(spec.origin or ""):
                    yield f"import {name}", import_module(name)


def _find_variable_names(code_slice: CodeSlice) -> set[str]:
    """Return the global and the free variables that a slice reads, also in nested functions."""
    names = code_slice.find_operands("LOAD_NAME") - code_slice.local_names
    nested = [each for each in code_slice.find_operands("LOAD_CONST") if inspect.iscode(each)]
    nested_names = set().union(*(_find_variable_names(slice_code(each)) for each in nested))
    return names | code_slice.find_operands("LOAD_GLOBAL") | nested_names - code_slice.local_names


def _list_cells(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is empty
            yield name, cell.cell_contents


def _format(value: Any) -> str:
    """Return the text of a slice, or of an operand in it, which is equal in every process."""
    match value:
        case CodeSlice():
            return str([([*map(_format, tokens)], edges) for tokens, edges in value.statements])
        case Token():
            return f"{value.operation} {_format(value.operand)}"
        case CodeType():
            return _format(slice_code(value))
        case frozenset():
            return str(sorted(map(_format, value)))
    return repr(value)


def _is_user_code(definition: FunctionType | type) -> bool:
    if isinstance(definition, FunctionType):  # a decorator may copy another's __module__
        return not _is_library(definition.__globals__.get("__name__", ""))
    return not _is_library(definition.__module__)


@cache
def _is_library(module_name: str) -> bool:
    if module_name == "__main__":  # in a notebook it may have the path of the kernel's launcher
        return False
    path = getattr(sys.modules.get(module_name), "__file__", None) or ""
    package = str(module_name).partition(".")[0]
    return package in (*sys.builtin_module_names, "detutor") or _is_library_path(path)


def _is_library_path(path: str) -> bool:
    directories = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    return path.startswith(directories)


class _HashingPickler(pickle.Pickler):
    """Pickles any object, and collects the user's functions and classes that it contains."""

    definitions: list[Any]

    def reducer_override(self, value: Any) -> Any:
        if value is str:
            return NotImplemented
        if isinstance(value, FunctionType | type):
            if _is_user_code(value):
                self.definitions.append(value)
            return str, (value.__qualname__,)
        if isinstance(value, (ModuleType, *GENERATOR_TYPES)):
            return str, (getattr(value, "__name__", "generator"),)
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            parts = reduce(value) if reduce else value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:  # a lock, a connection or a file
            return str, (type(value).__name__,)
        if isinstance(parts, str):
            return str, (parts,)
        parts = [list(part) if isinstance(part, Iterator) else part for part in parts]
        return str, (), parts  # as the state, since that may refer to `value` again


def _hash_value(value: Any) -> tuple[str, list[Any]]:
    """Return the hash of `value`, and the definitions in it, of which it has only the names."""
    digest = hashlib.blake2b(digest_size=8)
    if isinstance(value, set | frozenset):  # its order differs between processes
        value = " ".join(sorted(_hash_value(item)[0] for item in value))
    pickler = _HashingPickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    pickler.definitions = []
    with suppress(RuntimeError):  # it is nested too deeply, or another thread modifies it
        pickler.dump(value)
    return digest.hexdigest(), pickler.definitions
