"""Rules for where memrefs come from: the stack, the heap and globals."""

from __future__ import annotations

from math import prod

from xdsl.dialects.builtin import IntegerAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.data import ALIGNMENTS, MAX_GLOBAL_BYTES
from ren.dialects.low.signature import Unsupported
from ren.passes.convert.aliasing import Aliasing, global_name
from ren.passes.convert.converter import Converter, blaming, rule
from ren.passes.convert.elementwise import bit_patterns_of
from ren.passes.convert.emitter import Index
from ren.passes.convert.views import array_of

MAX_STACK_BYTES = 2**16
"""A larger `memref.alloca` goes on the heap, since a thread's stack may be small."""


def _alignment(op: Operation) -> int:
    stated = op.get_attr_or_prop("alignment")
    wanted: int = stated.value.data if isinstance(stated, IntegerAttr) else 0
    if wanted > ALIGNMENTS[-1]:
        raise Unsupported(f"an alignment is at most {ALIGNMENTS[-1]}")
    return max(64, 1 << (wanted - 1).bit_length())


def _fits_the_stack(op: Operation, aliasing: Aliasing) -> bool:
    """Whether one piece of the frame will do, however often `op` runs."""
    array = array_of(op.results[0].type)
    if None in array.fields:
        return False
    size = array.item_bytes * _static_extent(op)
    runs_once = isinstance(op.parent_op(), FuncOp) and op.parent and not op.parent.prev_block
    return size <= MAX_STACK_BYTES and bool(runs_once or not aliasing.is_carried(op.results[0]))


def _static_extent(op: Operation) -> int:
    offset, sizes, strides = array_of(op.results[0].type).filled([0])
    if not strides or 0 in sizes:
        return prod(sizes)
    return offset + 1 + sum((size - 1) * each for size, each in zip(sizes, strides, strict=True))


def _ends_with_its_block(op: Operation, aliasing: Aliasing) -> bool:
    region = op.parent_region()
    return bool(region and len(region.blocks) == 1 and not aliasing.is_carried(op.results[0]))


def prepare_call_heap(c: Converter, function: FuncOp) -> None:
    """Every return needs to know, also one that is converted before the alloca."""
    for op in function.walk():
        if op.name == "memref.alloca" and c.call_heap is None:
            with blaming(op):
                if not (_fits_the_stack(op, c.aliasing) or _ends_with_its_block(op, c.aliasing)):
                    c.call_heap = c.e.reserve(8, 8)


def free_call_heap(c: Converter) -> None:
    """Each allocation starts with the address of the one before."""
    if (head := c.call_heap) is None:
        return
    e, zero = c.e, c.e.register(0)
    with e.while_():
        e.condition(e.op("cmp.ne", e.emit("load.i64", head, zero), 0))
        last = e.emit("load.ptr", head, zero)
        e.perform("store.ptr", e.emit("load.ptr", last, zero), head, zero)
        e.perform("free", last)


def _heap_bytes(c: Converter, op: Operation) -> Index:
    """A size that is negative or overflows becomes one that `alloc` refuses."""
    e, array = c.e, array_of(op.results[0].type)
    if array.strides is not None and None in array.fields:
        raise Unsupported("a strided memref that is allocated must have no '?'")
    fixed = prod(size for size in array.shape if size is not None)
    items = fixed if array.strides is None else _static_extent(op)
    total = e.register(min(items * array.item_bytes, 2**62))
    for size in c.read(op.operands):
        overflows = e.op("cmp.ne", e.op("mulhi_u", total, size), 0)
        total = e.select(overflows, e.register(-1), e.op("mul", total, size))
    return e.op("min_u", total, 2**62) if op.operands else total


@rule("memref.alloc", "memref.alloca")
def _allocate(c: Converter, op: Operation) -> list[SSAValue]:
    e, alignment, array = c.e, _alignment(op), array_of(op.results[0].type)
    if any(stride is not None and stride < 0 for stride in (array.offset, *(array.strides or ()))):
        raise Unsupported("a memref that is allocated has no negative stride or offset")
    if op.name == "memref.alloca" and _fits_the_stack(op, c.aliasing):
        return [e.reserve(array.item_bytes * _static_extent(op), alignment)]
    size = _heap_bytes(c, op)
    if op.name == "memref.alloc" or _ends_with_its_block(op, c.aliasing):
        pointer = e.emit("alloc", e.register(size), alignment=alignment)
        if op.name == "memref.alloca":
            c.block_heap.append(pointer)
        return [pointer, *c.read(op.operands)]
    assert c.call_heap is not None
    start, zero = (
        e.emit("alloc", e.register(e.add(size, alignment)), alignment=alignment),
        e.register(0),
    )
    e.perform("store.ptr", e.emit("load.ptr", c.call_heap, zero), start, zero)
    e.perform("store.ptr", start, c.call_heap, zero)
    return [e.emit("ptr_add", start, e.register(alignment)), *c.read(op.operands)]


@rule("memref.dealloc")
def _free(c: Converter, op: Operation) -> None:
    c.e.perform("free", c.scalar(op.operands[0]))


@rule("memref.get_global")
def _global(c: Converter, op: Operation) -> list[SSAValue]:
    name = global_name(op)
    definition = c.symbols.get(name)
    if definition is None or definition.name != "memref.global":
        raise Unsupported(f"there is no memref.global @{name}")
    if definition.get_attr_or_prop("type") != op.results[0].type:
        raise Unsupported(f"@{name} has the type {definition.get_attr_or_prop('type')}")
    if name not in c.globals:
        with blaming(definition):
            immediates = _global_immediates(op, definition)
        row = c.e.descriptor_set.by_mnemonic["global"]
        c.globals[name] = c.e.at_entry(ops.instruction(row, (), {"name": name, **immediates}))
    return [c.globals[name]]


def _global_immediates(use: Operation, definition: Operation) -> dict[str, object]:
    array, value = array_of(use.results[0].type), definition.get_attr_or_prop("initial_value")
    if value is None:
        raise Unsupported("it is defined elsewhere; give it a value, or 'uninitialized'")
    if None in array.fields or array.strides is not None:
        raise Unsupported("a global has a static shape and the row-major layout")
    if (size := array.item_bytes * _static_extent(use)) > MAX_GLOBAL_BYTES:
        raise Unsupported(f"a global has at most {MAX_GLOBAL_BYTES} bytes")
    width = array.item.stored.bytes
    patterns = [] if isinstance(value, UnitAttr) else bit_patterns_of(value, array.item)
    if patterns and len(patterns) * width != size:
        raise Unsupported(f"its value has {len(patterns)} numbers, not {size // width}")
    if len(set(patterns)) < 2:
        patterns = patterns[:1] or [0]
    return {
        "size": size,
        "content": b"".join(each.to_bytes(width, "little") for each in patterns).hex(),
        "alignment": _alignment(definition),
        "constant": int(definition.get_attr_or_prop("constant") is not None),
    }
