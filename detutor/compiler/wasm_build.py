"""Compiles the LLVM code of all entry points that Numba has compiled so far to WebAssembly.

Numba does not run in a browser. But the engine allocates nothing, and calls only the math library
and Python, so it can be compiled ahead of time. `wasm_backend.py` calls the result.
"""

import re
import subprocess
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import llvmlite.binding as llvm
from numba import types

from detutor.compiler.numba_backend import ENTRY_POINTS
from detutor.compiler.numba_internals import get_named_tuple_class, get_symbol_name
from detutor.compiler.numba_records import RecordType, count_slots
from detutor.compiler.signatures import get_export_name

# For the build process: no x86 or ARM instructions, and no optimization for the host. Its cache
# must be empty, since cached code has no LLVM module.
BUILD_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_OPT": "0",
    "NUMBA_DISABLE_JIT": "0",
}
WASM_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext"
MULTIPLY_ADD = "@llvm.fmuladd.v16f32"


def write_modules(output_directory: Path) -> None:
    """Write engine.so, and engine-fused.so for browsers with relaxed SIMD, which Safari lacks.

    With relaxed SIMD, a · b + c is rounded once, as in native code. Only the entry points that
    contain that operation are compiled twice.
    """
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    common_code, network_code = dict[str, str](), dict[str, str]()
    for dispatcher in ENTRY_POINTS:
        for signature in dispatcher.signatures:
            name = get_export_name(dispatcher.py_func, map(_describe_type, signature))
            code = _add_slot_wrapper(dispatcher, signature, name)
            (network_code if MULTIPLY_ADD in code else common_code)[name] = code
    common_object = _compile_object(common_code, is_fused=False)
    for file_name, is_fused in (("engine.so", False), ("engine-fused.so", True)):
        objects = [common_object, _compile_object(network_code, is_fused)]
        _link_objects(objects, output_directory / file_name)


def _compile_object(code_by_export: dict[str, str], is_fused: bool) -> bytes:
    # In one module, a callee of several entry points is optimized and stored only once.
    module = llvm.parse_assembly("")
    for code in code_by_export.values():
        module.link_in(llvm.parse_assembly(code))
    features = WASM_FEATURES
    if is_fused:
        module = llvm.parse_assembly(_use_relaxed_fma(str(module)))
        features += ",+relaxed-simd"
    machine = llvm.Target.from_triple("wasm32-unknown-emscripten").create_target_machine(
        features=features, opt=3, reloc="pic", codemodel="default"
    )
    _optimize_module(module, code_by_export.keys(), machine)
    return machine.emit_object(module)


def _link_objects(objects: list[bytes], output_path: Path) -> None:
    linker = [sys.executable, "-m", "ziglang", "wasm-ld", "-shared", "--experimental-pic"]
    options = ["--export-dynamic", "--unresolved-symbols=import-dynamic", "--strip-all"]
    with TemporaryDirectory() as directory:
        paths = [Path(directory, f"{index}.o") for index in range(len(objects))]
        for path, content in zip(paths, objects, strict=True):
            path.write_bytes(content)
        subprocess.run([*linker, *options, "-o", output_path, *paths], check=True)


def _describe_type(numba_type: Any) -> str:
    """Describe a type exactly as `wasm_backend.py` describes a value of that type."""
    if isinstance(numba_type, types.Array):
        return f"{numba_type.dtype}[{numba_type.ndim}]"
    if isinstance(numba_type, types.BaseTuple):
        tuple_class = get_named_tuple_class(numba_type) or tuple
        return f"{tuple_class.__name__}({','.join(map(_describe_type, numba_type))})"
    return {types.int64: "int", types.float64: "float", types.boolean: "bool"}[numba_type]


def _add_slot_wrapper(dispatcher: Any, signature: Any, name: str) -> str:
    """Add the export `name`, which reads the arguments from consecutive 8-byte slots."""
    symbol_name = get_symbol_name(dispatcher, signature)
    host_attributes = r'target (triple|datalayout) = .*|"target-(cpu|features)"="[^"]*"'
    code = re.sub(host_attributes, "", dispatcher.inspect_llvm(signature))
    arguments = list(llvm.parse_assembly(code).get_function(symbol_name).arguments)
    loads, values, offset = "", [], 0
    # The first two arguments are for the result and the exception.
    for argument, record_type in zip(arguments[2:], _flatten_arguments(signature), strict=True):
        loads += f"%p{offset} = getelementptr i64, ptr %slots, i32 {offset}\n"
        if record_type is None:
            loads += f"%v{offset} = load {argument.type}, ptr %p{offset}\n"
        values.append(f"{argument.type} %{'v' if record_type is None else 'p'}{offset}")
        offset += 1 if record_type is None else count_slots(record_type)
    return f"""{code}
        define i32 @{name}(ptr %slots) {{
            %result = alloca i64
            %error = alloca ptr
            {loads}
            %status = call i32 @"{symbol_name}"(ptr %result, ptr %error, {", ".join(values)})
            ret i32 %status
        }}"""


def _flatten_arguments(argument_types: Any) -> Iterator[RecordType | None]:
    """For each LLVM argument, yield the record that it points to, or None if it is one slot."""
    for numba_type in argument_types:
        if isinstance(numba_type, RecordType):
            yield numba_type
        elif isinstance(numba_type, types.BaseTuple):
            yield from _flatten_arguments(numba_type)
        else:
            yield from [None] * count_slots(numba_type)


def _use_relaxed_fma(code: str) -> str:
    """Replace fmuladd by the four-lane relaxed SIMD intrinsic, which LLVM never selects itself."""
    wide, narrow = "<16 x float>", "<4 x float>"

    def format_shuffle(vector_type: str, a: str, b: str, lanes: range) -> str:
        mask = ", ".join(f"i32 {lane}" for lane in lanes)
        return f"shufflevector {vector_type} {a}, {vector_type} {b}, <{len(lanes)} x i32> <{mask}>"

    lines = []
    for quarter in range(4):
        lanes = range(4 * quarter, 4 * quarter + 4)
        lines += [
            f"%{v}{quarter} = {format_shuffle(wide, f'%{v}', 'poison', lanes)}" for v in "abc"
        ]
        operands = ", ".join(f"{narrow} %{v}{quarter}" for v in "abc")
        lines.append(f"%r{quarter} = call {narrow} @llvm.wasm.relaxed.madd.v4f32({operands})")
    lines += [
        f"%low = {format_shuffle(narrow, '%r0', '%r1', range(8))}",
        f"%high = {format_shuffle(narrow, '%r2', '%r3', range(8))}",
        f"%all = {format_shuffle('<8 x float>', '%low', '%high', range(16))}",
        f"ret {wide} %all",
    ]
    code = re.sub(rf"declare .* {MULTIPLY_ADD}.*", "", code)
    code = code.replace(MULTIPLY_ADD, "@fused")
    header = f"define {wide} @fused({wide} %a, {wide} %b, {wide} %c) alwaysinline"
    return "\n".join([code, f"{header} {{", *lines, "}"])


def _optimize_module(module: Any, export_names: Container[str], machine: Any) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in export_names:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
