"""Every use of Numba's private interfaces. Check this module before raising the version cap.

The other modules use only `numba`, `numba.types`, `numba.extending` and llvmlite.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from llvmlite import ir
from llvmlite.binding import parse_assembly
from numba import types
from numba.core import cgutils
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.extending import models, register_model

# Compiler options.


class _LinkOnlyLibrary(JITCodeLibrary):
    """A callee's LLVM module, which is neither optimized nor translated to machine code.

    Numba would do both for each callee and again in every caller, but only entry points are run.
    """

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes, builder = self._codegen._function_pass_manager()
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # caches a copy with the original linkage
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM emits no code for these
        super()._finalize_final_module()


class _LinkOnlyCompiler(Compiler):
    def __init__(self, typing_context: Any, context: Any, library: Any, *arguments: Any) -> None:
        library = _LinkOnlyLibrary(context.codegen(), "callee")
        super().__init__(typing_context, context, library, *arguments)


class _EntryPointLibrary(JITCodeLibrary):
    """Optimized once. Numba adds an earlier pass to prune reference counts, and there are none."""

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "entry_point")
        self.enable_object_caching()
        self._exported_names: set[str] = set()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        self._exported_names |= {f.name for f in module.functions if not f.is_declaration}

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # The WebAssembly build merges the copies of a `noinline` callee by its name.
            is_shared = any(b"noinline" in attribute for attribute in function.attributes)
            if not (function.is_declaration or is_shared or function.name in self._exported_names):
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def serialize_using_object_code(self) -> tuple[Any, ...]:
        """Omit the LLVM code, which is slow to load. Numba reads only the functions' names."""
        stubs = "\n".join(f'define void @"{name}"() {{ret void}}' for name in self._exported_names)
        bitcode = parse_assembly(stubs).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), bitcode)


class _EntryPointCompiler(Compiler):
    def __init__(self, typing_context: Any, context: Any, library: Any, *arguments: Any) -> None:
        library = _EntryPointLibrary(context.codegen())
        super().__init__(typing_context, context, library, *arguments)


# Python allocates every array, so the compiled code needs no reference counting (_nrt).
JIT_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
ENTRY_POINT_OPTIONS = {"pipeline_class": _EntryPointCompiler, "nogil": True, **JIT_OPTIONS}
# A callee that did not set `forceinline` would inherit its caller's.
CALLEE_OPTIONS = {"pipeline_class": _LinkOnlyCompiler, "forceinline": False, **JIT_OPTIONS}
INLINE_OPTIONS = CALLEE_OPTIONS | {"forceinline": True}


# Introspection.


def describe_target() -> tuple[str, str, str]:
    """Return the target triple, the CPU's name and its comma-separated features."""
    return cpu_target.target_context.codegen().magic_tuple()


def get_argument_types(signature: Any) -> tuple[Any, ...]:
    return normalize_signature(signature)[0]


def get_named_tuple_class(numba_type: Any) -> type | None:
    return numba_type.instance_class if isinstance(numba_type, types.BaseNamedTuple) else None


def has_machine_code(dispatcher: Any) -> bool:
    return bool(dispatcher.overloads)  # `signatures` would hash every argument type


def get_symbol_name(dispatcher: Any, signature: Any) -> str:
    """Return the name of the LLVM function that implements one signature of `dispatcher`."""
    return dispatcher.overloads[signature].fndesc.mangled_name


def convert_argument_types(dispatcher: Any, convert_type: Callable[[Any], Any]) -> None:
    """Make `dispatcher` specialize on `convert_type(numba.typeof(argument))`."""
    get_type = dispatcher.typeof_pyval
    dispatcher.typeof_pyval = lambda argument: convert_type(get_type(argument))


def register_pointer_model(type_class: type, pointer_type: Any) -> None:
    """Represent each value of a Numba type class as one LLVM pointer."""
    register_model(type_class)(
        lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, pointer_type)
    )


# Caching.


class CodeCache(Protocol):
    """Storage for the machine code of one function, by signature."""

    def load(self, signature: Any) -> Any:
        """Return the unpickled content that `save` received, or None."""

    def save(self, signature: Any, pickled_code: bytes) -> None: ...

    def guard_compilation(self, signature: Any) -> AbstractContextManager[None]:
        """Return the context in which `signature` is loaded or compiled."""


class _CacheAdapter(NullCache):
    def __init__(self, cache: CodeCache) -> None:
        self._cache = cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        payload = self._cache.load(signature)
        return None if payload is None else CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses are valid only in this process
            self._cache.save(signature, dumps(result._reduce()))


def install_cache(dispatcher: Any, cache: CodeCache) -> None:
    """Make `dispatcher` use `cache`, as `cache=True` makes it use Numba's own."""
    dispatcher._cache = _CacheAdapter(cache)
    load_or_compile = dispatcher.compile

    def compile_with_guard(signature: Any) -> Any:
        with cache.guard_compilation(signature):
            return load_or_compile(signature)

    dispatcher.compile = compile_with_guard


# Code generation inside an intrinsic. `context` is Numba's target context.


def emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    """Declare and call an external function or an LLVM intrinsic."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def declare_compiled_function(context: Any, builder: Any, dispatcher: Any) -> Any:
    """Link the only specialization of `dispatcher`, and return its LLVM function."""
    [result] = dispatcher.overloads.values()
    context.add_linking_libs([result.library])
    return context.declare_function(builder.module, result.fndesc)


def emit_indirect_call(
    context: Any, builder: Any, address: Any, signature: Any, arguments: Sequence[Any]
) -> Any:
    """Call the compiled function at the integer `address`, and propagate its exception."""
    convention, typing = context.call_conv, (signature.return_type, signature.args)
    function = builder.inttoptr(address, convention.get_function_type(*typing).as_pointer())
    status, value = convention.call_function(builder, function, *typing, arguments)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return value


def emit_exception_return(context: Any, builder: Any) -> None:
    """Return from the compiled function, and propagate the pending Python exception."""
    context.call_conv.return_exc(builder)


def cast_number(context: Any, builder: Any, value: Any, from_type: Any, to_type: Any) -> Any:
    return context.cast(builder, value, from_type, to_type)


def get_array_data(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Return the pointer to the first element of `array`."""
    return context.make_array(array_type)(context, builder, array).data


def build_array(
    context: Any,
    builder: Any,
    array_type: Any,
    header: tuple[Any, Any, Any],
    shape: Sequence[Any],
    strides: Sequence[Any],
) -> Any:
    """Return an array value. `header` is its size, its item size and its data pointer."""
    array = context.get_value_type(array_type)(None)  # with null `meminfo` and `parent`
    extents = [cgutils.pack_array(builder, part, cgutils.intp_t) for part in (shape, strides)]
    for index, member in enumerate([*header, *extents], start=2):
        array = builder.insert_value(array, member, index)
    return array


def get_storage_type(context: Any, numba_type: Any) -> Any:
    """Return the LLVM type of a scalar in memory, where a boolean takes one byte."""
    return context.get_data_type(numba_type)


def convert_from_storage(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    return context.data_model_manager[numba_type].from_data(builder, value)


def store_unboxed_scalar(unboxer: Any, numba_type: Any, python_object: Any, output: Any) -> None:
    context, builder = unboxer.context, unboxer.builder
    pointer = builder.bitcast(output, get_storage_type(context, numba_type).as_pointer())
    context.pack_value(builder, numba_type, unboxer.unbox(numba_type, python_object).value, pointer)


def allocate_on_stack(builder: Any, element_type: Any, count: int) -> Any:
    return cgutils.alloca_once(builder, element_type, size=max(count, 1))


def emit_array_adaptor(unboxer: Any, python_array: Any, output: Any) -> None:
    """Write Numba's structure for a NumPy array to the pointer `output`."""
    pointer = unboxer.builder.bitcast(output, cgutils.voidptr_t)
    unboxer.pyapi.numba_array_adaptor(python_array, pointer)


def pack_tuple(context: Any, builder: Any, tuple_type: Any, values: Sequence[Any]) -> Any:
    return context.make_tuple(builder, tuple_type, values)


def unpack_tuple(builder: Any, value: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, value)
