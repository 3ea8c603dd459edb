"""Writing a `low.kernel.def`: its threads' places, and their workgroup's memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from xdsl.ir import SSAValue

from ren.dialects.low import ops
from ren.dialects.low.attributes import to_attribute
from ren.dialects.low.names import set_name
from ren.dialects.low.sets.portable import portable_type
from ren.dialects.low.types import StorageType
from ren.passes.gpu.dispatch import PARAMETERS, THREAD_ID, WORKGROUP_ID
from ren.passes.lowering.emitter import Emitter, Lanes

_PARAMETERS = {name: portable_type(element) for name, element in PARAMETERS.items()}
_IDS = {
    "thread": f"{THREAD_ID}.x",
    "workgroup": f"{WORKGROUP_ID}.x",
    "limb": f"{WORKGROUP_ID}.y",
}


class Thread(NamedTuple):
    number: SSAValue
    workgroup: SSAValue
    """Among those of its limb."""
    record: SSAValue
    bases: SSAValue


@contextmanager
def kernel(emitter: Emitter, name: str, threads: int) -> Iterator[Thread]:
    ints = Lanes(emitter, "i64", 1)
    ids = [
        ops.LiveInOp([], [portable_type("i32")], {"key": to_attribute(key)})
        for key in _IDS.values()
    ]
    with emitter.function(name, _PARAMETERS) as (records, bases, record_bytes):
        for op, label in zip(ids, _IDS, strict=True):
            set_name(emitter.insert(op)[0], label)
        number, workgroup, limb = (ints.cast(op.result, ints.of("i32")) for op in ids)
        record = emitter.pure("ptr_add", records, ints("mul", limb, record_bytes))
        yield Thread(number, workgroup, record, bases)
    block = emitter.module.body.block
    function = block.last_op
    assert isinstance(function, ops.FuncOp)
    for op in reversed(ids):  # Constants have been put ahead of them.
        function.entry.detach_op(op)
        assert function.entry.first_op
        function.entry.insert_op_before(op, function.entry.first_op)
    header = name, emitter.descriptor_set.name, function.parameter_types, ()
    body = function.detach_region(0)
    block.erase_op(function)
    emitter.insert(ops.KernelOp(*header, body, asm=True, workgroup_size=[threads, 1, 1]))


def workgroup_memory(emitter: Emitter, size: int) -> SSAValue:
    entries = to_attribute({"byte_alignment": 8, "byte_length": size})
    storage = emitter.insert(ops.ReserveOp([], [StorageType("workgroup")], {"entries": entries}))
    (pointer,) = emitter.insert(ops.AddressOp(storage, [portable_type("ptr")]))
    set_name(pointer, "tile")
    return pointer
