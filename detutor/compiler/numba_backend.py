"""The Numba back end: the interface of `python_backend.py`, compiled to machine code.

No fast-math flag is set. The compiler may not reorder a sum, so a seed gives the same run whether
the code was just compiled or loaded from the cache, and NaN and infinity keep their semantics.
"""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, overload, register_jitable

from detutor.compiler import python_backend, simd_intrinsics
from detutor.compiler.ast_transforms import transform_function
from detutor.compiler.disk_cache import (  # noqa: F401
    DiskCache,
    is_compiling_in_other_process,
    notify_on_compilation,
    print_compilation_notice,
)
from detutor.compiler.numba_internals import (
    CALLEE_OPTIONS,
    ENTRY_POINT_OPTIONS,
    INLINE_OPTIONS,
    convert_argument_types,
    declare_compiled_function,
    emit_call,
    emit_exception_return,
    emit_indirect_call,
    get_array_data,
    get_named_tuple_class,
    install_cache,
)
from detutor.compiler.numba_records import SLOT, convert_to_record_type, count_slots
from detutor.compiler.python_backend import (  # noqa: F401
    LINK_SLOT_COUNT,
    call_linked_fitness,
    get_callback_address,
    invoke_callback,
    write_link,
)
from detutor.compiler.simd_intrinsics import CODE_STRIDE, LANE_COUNT  # noqa: F401

ENTRY_POINTS: list[Any] = []
_NOT_INLINED_METHODS: set[Callable[..., Any]] = set()
_THIS_MODULE = sys.modules[__name__]


def compiled(function: Any) -> Any:
    """Return a dispatcher that releases the GIL and caches its machine code on disk."""
    dispatcher = numba.njit(**ENTRY_POINT_OPTIONS)(transform_function(function, _THIS_MODULE))
    dispatcher.python_function = python_backend.compiled(function)
    convert_argument_types(dispatcher, convert_to_record_type)
    install_cache(dispatcher, DiskCache(dispatcher.py_func))
    ENTRY_POINTS.append(dispatcher)
    return dispatcher


@cache
def inlined(function: Any) -> Any:
    register = overload(function, jit_options=INLINE_OPTIONS, strict=False)
    register(lambda *_: _transform_for_numba(function))
    return python_backend.inlined(function)


def not_inlined(method: Any) -> Any:
    _NOT_INLINED_METHODS.add(method)
    return method


def simd_instruction(function: Any) -> Any:
    return getattr(simd_intrinsics, function.__name__)


def build_dispatcher(
    functions: Sequence[Callable[..., Any]],
    parameter_names: str,
    is_compiled: Callable[[Any], bool],
) -> Callable[..., Any]:
    """Generate a chain of conditionals: Numba cannot cache code that takes a function argument."""
    dispatch = python_backend.build_dispatcher(functions, parameter_names, is_compiled)

    parameters = ", ".join(parameter_names.split())

    @cache
    def generate_conditional_chains() -> dict[str, Any]:
        namespace: dict[str, Any] = {"get_coordinate": get_coordinate}
        select, assign = f"def select(k, {parameters}):\n", f"def assign(out, k, {parameters}):\n"
        indices = [k for k, function in enumerate(functions) if is_compiled(function)]
        for k in indices:
            namespace[f"function_{k}"] = inlined(functions[k])
            names = inspect.signature(functions[k]).parameters
            case = f" if {f'k == {k}' if k < indices[-1] else True}:\n"
            select += f"{case}  return function_{k}({', '.join(names)})\n"
            coordinates = ", ".join(f"get_coordinate({name}, j)" for name in names)
            assign += f"{case}  for j in range(len(out)): out[j] = function_{k}({coordinates})\n"
            assign += "  return\n"
        exec(select + assign, namespace)
        return namespace

    def assign_dispatched(*arguments: Any) -> None:
        """`out[:] = dispatch(...)` with a loop for each function, which LLVM can vectorize."""

    options = {"jit_options": INLINE_OPTIONS, "strict": False}
    overload(dispatch, **options)(lambda *_: generate_conditional_chains()["select"])
    overload(assign_dispatched, **options)(lambda *_: generate_conditional_chains()["assign"])
    dispatch.loop_name = f"assign_{id(dispatch)}"  # type: ignore[attr-defined]
    setattr(_THIS_MODULE, dispatch.loop_name, assign_dispatched)  # type: ignore[attr-defined]
    return dispatch


@intrinsic
def _call_python_object(typing_context: Any, address: Any) -> Any:
    """Call through Python's C API, which Pyodide has too. Numba's `objmode` is far slower."""

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        pointer, void = ir.IntType(8).as_pointer(), ir.VoidType()
        gil_state = emit_call(builder, "PyGILState_Ensure", ir.IntType(32))
        callback = builder.inttoptr(operands[0], pointer)
        result = emit_call(builder, "PyObject_CallNoArgs", pointer, callback)
        with builder.if_then(builder.icmp_unsigned("==", result, pointer(None)), likely=False):
            emit_call(builder, "PyGILState_Release", void, gil_state)
            emit_exception_return(context, builder)
        value = emit_call(builder, "PyFloat_AsDouble", ir.DoubleType(), result)
        emit_call(builder, "Py_DecRef", void, result)
        emit_call(builder, "PyGILState_Release", void, gil_state)
        return value

    return numba.float64(address), generate_code


@overload(invoke_callback, jit_options=INLINE_OPTIONS, strict=False)
def _overload_invoke_callback(address: Any) -> Any:
    return lambda address: _call_python_object(address)


_POINT = numba.float64[::1]


@intrinsic
def _write_link(typing_context: Any, objective: Any, link: Any) -> Any:
    byte_count = 8 * count_slots(objective)
    if byte_count >= 8 * LINK_SLOT_COUNT:
        raise TypeError(f"{objective} has {byte_count // 8} slots; the limit is {LINK_SLOT_COUNT}")
    method = _transform_for_numba(objective.instance_class.fitness)
    method_signature = numba.float64(objective, _POINT, numba.float64)
    dispatcher = numba.njit(method_signature, no_cpython_wrapper=True, **CALLEE_OPTIONS)(method)

    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        slots = get_array_data(context, builder, link, operands[1])
        function = declare_compiled_function(context, builder, dispatcher)
        builder.store(builder.ptrtoint(function, SLOT), slots)
        copy = builder.gep(slots, [SLOT(1)]), operands[0], SLOT(byte_count), ir.IntType(1)(0)
        emit_call(builder, "llvm.memcpy.p0.p0.i64", ir.VoidType(), *copy)

    return numba.void(objective, link), generate_code


@overload(write_link, jit_options=INLINE_OPTIONS, strict=False)
def _overload_write_link(objective: Any, link: Any) -> Any:
    return lambda objective, link: _write_link(objective, link)


@intrinsic
def _call_link(typing_context: Any, link: Any, x: Any, limit: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        slots = get_array_data(context, builder, link, operands[0])
        method_signature = numba.float64(numba.types.CPointer(numba.int64), x, numba.float64)
        arguments = builder.gep(slots, [SLOT(1)]), *operands[1:]
        address = builder.load(slots)
        return emit_indirect_call(context, builder, address, method_signature, arguments)

    is_point = x.copy(readonly=False) == _POINT
    return (numba.float64(link, x, numba.float64), generate_code) if is_point else None


@overload(call_linked_fitness, jit_options=INLINE_OPTIONS, strict=False)
def _overload_call_linked_fitness(linked: Any, x: Any, limit: Any) -> Any:
    return lambda linked, x, limit: _call_link(linked.link, x, limit)


@cache
def _transform_for_numba(function: Any) -> Any:
    source_function = inspect.unwrap(getattr(function, "python_function", function))
    return transform_function(source_function, _THIS_MODULE)


# The helpers that the output of `ast_transforms.py` calls.

cast_to_unsigned = numba.uintp


def get_coordinate(operand: Any, j: int) -> Any:
    """Return `operand[j]` for an array, and broadcast a scalar. Only compiled code calls it."""


@overload(get_coordinate, jit_options=INLINE_OPTIONS, strict=False)
def _overload_get_coordinate(operand: Any, j: Any) -> Any:
    is_array = isinstance(operand, numba.types.Array)
    return (lambda operand, j: operand[j]) if is_array else (lambda operand, j: operand)


@register_jitable(**INLINE_OPTIONS)
def where(condition: bool, a: float, b: float) -> float:
    return a if condition else b


@register_jitable(**INLINE_OPTIONS)
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@cache
def define_method_caller(name: str) -> None:
    """Define `method_NAME(owner, ...)`, which calls the method `name` of any NamedTuple."""

    def call_method(owner: Any, *arguments: Any) -> None:
        pass

    def register_overload(options: dict[str, Any], is_inlined: bool) -> None:
        @overload(call_method, jit_options=options, strict=False)
        def resolve_method(owner: Any, *arguments: Any) -> Any:
            method = getattr(get_named_tuple_class(owner), name)
            is_applicable = (method not in _NOT_INLINED_METHODS) == is_inlined
            return _transform_for_numba(method) if is_applicable else None

    register_overload(INLINE_OPTIONS, is_inlined=True)
    register_overload(CALLEE_OPTIONS, is_inlined=False)
    setattr(_THIS_MODULE, f"method_{name}", call_method)
