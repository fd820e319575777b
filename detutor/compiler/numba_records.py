"""Passes a NamedTuple from Python to compiled code by reference, as a record of 8-byte slots.

Numba passes a tuple by value. An optimizer's state would then be hundreds of arguments in every
call, which takes far longer to compile. The layout is the one that `wasm_backend.py` packs.
"""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import NativeValue, lower_builtin, lower_getattr_generic, unbox

from detutor.compiler.numba_internals import (
    allocate_on_stack,
    build_array,
    convert_from_storage,
    emit_array_adaptor,
    get_storage_type,
    pack_tuple,
    register_pointer_model,
    store_unboxed_scalar,
)

SLOT = ir.IntType(64)
# An array's slots: two unused pointers, these three, and then its shape and its strides.
SIZE_SLOT, ITEM_SIZE_SLOT, DATA_SLOT, SHAPE_SLOT = range(2, 6)


class RecordType(types.NamedTuple):
    """Typed as a NamedTuple, and represented as a pointer to its first slot."""

    def __init__(self, field_types: Any, tuple_class: type) -> None:
        super().__init__(field_types, tuple_class)
        # The name becomes part of every symbol and of the disk cache's key.
        description = f"{tuple_class.__module__}.{self}{self.fields}"
        digest = hashlib.sha256(description.encode()).hexdigest()[:12]
        self.name = f"{tuple_class.__name__}_{digest}"

    @property
    def key(self) -> Any:
        return self.instance_class, self.name

    @property
    def mangling_args(self) -> Any:
        return self.name, ()


register_pointer_model(RecordType, SLOT.as_pointer())


def convert_to_record_type(numba_type: Any) -> Any:
    """Replace each NamedTuple in the type of an argument by a record."""
    if not isinstance(numba_type, types.BaseTuple):
        return numba_type
    field_types = [convert_to_record_type(field_type) for field_type in numba_type]
    if isinstance(numba_type, types.BaseNamedTuple):
        return RecordType(field_types, numba_type.instance_class)
    return types.BaseTuple.from_types(field_types)


def count_slots(numba_type: Any) -> int:
    if isinstance(numba_type, types.BaseTuple):
        return sum(map(count_slots, numba_type))
    return SHAPE_SLOT + 2 * numba_type.ndim if isinstance(numba_type, types.Array) else 1


def _get_field_pointer(builder: Any, tuple_type: Any, slots: Any, index: int) -> Any:
    offset = sum(count_slots(tuple_type[k]) for k in range(index))
    return builder.gep(slots, [SLOT(offset)], inbounds=True)


@unbox(RecordType)
def _unbox_record(record_type: Any, python_tuple: Any, unboxer: Any) -> Any:
    slots = allocate_on_stack(unboxer.builder, SLOT, count_slots(record_type))
    _store_value(unboxer, record_type, python_tuple, slots)
    return NativeValue(slots)


def _store_value(unboxer: Any, numba_type: Any, python_object: Any, slots: Any) -> None:
    """The dispatcher has checked the type of every field, so no conversion can fail."""
    builder = unboxer.builder
    if isinstance(numba_type, types.BaseTuple):
        for index, field_type in enumerate(numba_type):
            field = unboxer.pyapi.tuple_getitem(python_object, index)
            field_slots = _get_field_pointer(builder, numba_type, slots, index)
            _store_value(unboxer, field_type, field, field_slots)
    elif isinstance(numba_type, types.Array):
        emit_array_adaptor(unboxer, python_object, slots)
    else:
        store_unboxed_scalar(unboxer, numba_type, python_object, slots)


@lower_getattr_generic(RecordType)
def _get_field_by_name(context: Any, builder: Any, record_type: Any, slots: Any, name: str) -> Any:
    return _load_field(context, builder, record_type, slots, record_type.fields.index(name))


@lower_builtin("static_getitem", RecordType, types.IntegerLiteral)
def _get_field_by_index(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    record_type, (slots, index) = signature.args[0], operands
    return _load_field(context, builder, record_type, slots, index % len(record_type))


def _load_field(context: Any, builder: Any, tuple_type: Any, slots: Any, index: int) -> Any:
    field_type, slots = tuple_type[index], _get_field_pointer(builder, tuple_type, slots, index)

    def load_slot(offset: int, llvm_type: Any = SLOT) -> Any:
        pointer = builder.gep(slots, [SLOT(offset)], inbounds=True)
        value = builder.load(builder.bitcast(pointer, llvm_type.as_pointer()))
        # No store can change a slot, so LLVM may keep it in a register across a loop.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(field_type, RecordType):
        return slots
    if isinstance(field_type, types.BaseTuple):
        items = [
            _load_field(context, builder, field_type, slots, k) for k in range(len(field_type))
        ]
        return pack_tuple(context, builder, field_type, items)
    if isinstance(field_type, types.Array):
        data = load_slot(DATA_SLOT, get_storage_type(context, field_type.dtype).as_pointer())
        extents = [load_slot(SHAPE_SLOT + k) for k in range(2 * field_type.ndim)]
        shape, strides = extents[: field_type.ndim], extents[field_type.ndim :]
        size, item_size = load_slot(SIZE_SLOT), load_slot(ITEM_SIZE_SLOT)
        return build_array(context, builder, field_type, (size, item_size, data), shape, strides)
    value = load_slot(0, get_storage_type(context, field_type))
    return convert_from_storage(context, builder, field_type, value)
