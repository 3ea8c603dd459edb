"""An entry point's variables and memory accesses, and what it does in place of a trap.

SPIR-V has no pointer that may point anywhere. A pointer into `low.storage` is therefore an offset
into a variable that is known when compiling, and any other is a buffer device address.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from math import gcd
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ren.backends.gpu.kernel_facts import is_shared, storage_uses
from ren.backends.spirv import numbers
from ren.backends.spirv.numbers import Capability, Decoration, Space
from ren.backends.spirv.writer import Term, Writer
from ren.dialects.locations import error_at, note_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops.storage import StorageUser, Transfer
from ren.dialects.low.semantics import Layout

MAX_PRIVATE_BYTES = 1 << 14
_NARROW_ACCESS = {1: Capability.storageBuffer8BitAccess, 2: Capability.storageBuffer16BitAccess}
_STRAY = "accesses memory out of bounds, or at an address that is not a multiple of its size"


class Guards(NamedTuple):
    """What to check beyond the traps of `low`."""

    iterations: int | None = None
    """How often a thread may test the conditions of loops, all loops together."""
    buffers: Sequence[range] | None = None
    """The only addresses that may be accessed. Storage is then checked too."""


class _Local(NamedTuple):
    variable: int
    space: Space
    length: int
    grain: int
    """The bytes of one element. A wider access is made of several."""


class EntryMemory:
    def __init__(self, w: Writer, guards: Guards, *, as_kernel: bool) -> None:
        self.w, self.guards, self._as_kernel = w, guards, as_kernel
        self.variables: list[int] = []
        self.traps: list[tuple[Operation, str]] = []
        self.shared_bytes = 0
        self._locals: dict[SSAValue, _Local] = {}
        self._builtins: dict[str, int] = {}
        self._status = self.counter()
        self.may_have_trapped = False
        """Whether a thread can come to the code from here on after a trap."""

    def variable(self, space: Space, type_: int) -> int:
        self.variables.append(self.w.variable(space, type_))
        return self.variables[-1]

    def builtin(self, name: str, axis: str) -> Term:
        w = self.w
        triple = w.declare("TypeVector", w.type("i32"), 3)
        if name not in self._builtins:
            self._builtins[name] = self.variable(Space.INPUT, triple)
            w.do("Decorate", self._builtins[name], Decoration.BUILT_IN, numbers.BUILT_INS[name])
        loaded = w.typed(triple, "Load", self._builtins[name])
        return w.value("i32", "CompositeExtract", loaded, "xyz".index(axis))

    def counter(self) -> int:
        variable = self.variable(Space.PRIVATE, self.w.type("i32"))
        self.w.do("Store", variable, self.w.constant("i32", 0))
        return variable

    def status(self) -> Term:
        """0, or the place in `traps`, from 1, of the thread's first; -1 if another's stopped it."""
        return self.w.value("i32", "Load", self._status)

    def has_trapped(self) -> Term:
        return self.w.compare("INotEqual", self.status(), 0)

    def trap_if(self, condition: Term, op: Operation, message: str) -> None:
        """A thread cannot be stopped. It runs on, but leaves every loop and accesses no memory."""
        self.traps.append((op, message))
        self.stop_if(condition, len(self.traps))

    def stop_if(self, condition: Term, cause: int = -1) -> None:
        self.may_have_trapped = True
        w, status = self.w, self.status()
        is_first = w.binary("LogicalAnd", condition, w.compare("IEqual", status, 0))
        w.do("Store", self._status, w.select(is_first, cause, status))

    def reserve(self, op: ops.ReserveOp) -> None:
        w, uses, shared = self.w, storage_uses(op), self._as_kernel and is_shared(op)
        if uses.escape:
            message = "in SPIR-V an address in storage can only be offset, loaded from or stored to"
            raise error_at(uses.escape, message, note_at(op, "the storage is reserved here"))
        if not shared and op.length > MAX_PRIVATE_BYTES:
            raise error_at(op, f"a GPU thread's storage has at most {MAX_PRIVATE_BYTES} bytes")
        if op.result not in self._locals:
            users = {*uses.accesses, *(pointer.owner for pointer in uses.pointers)}
            offsets = [user.offset for user in users if isinstance(user, StorageUser)]
            sizes = [_accessed(each).bytes for each in uses.accesses]
            grain, space = gcd(8, *offsets, *sizes), Space.WORKGROUP if shared else Space.PRIVATE
            variable = self.variable(space, self._array_type(op.length, grain))
            self._locals |= dict.fromkeys(uses.pointers, _Local(variable, space, op.length, grain))
            self.shared_bytes += op.length * shared
        if not shared:
            variable, _, length, grain = self._locals[op.result]
            w.do("Store", variable, w.typed(self._array_type(length, grain), "ConstantNull"))

    def _array_type(self, length: int, grain: int) -> int:
        w, count = self.w, -(-max(length, 8) // grain)  # SPIR-V has no empty array.
        return w.declare("TypeArray", w.type(f"i{8 * grain}"), w.constant("i32", count))

    def load(self, op: Operation, base: SSAValue | None, address: Term, layout: Layout) -> Term:
        """`address` is derived from `base`, which only the entry's own accesses lack."""
        w, whole = self.w, f"i{8 * layout.bytes}"
        self._check(op, base, address, layout.bytes)
        before = w.block
        with self._unless_trapped(base):
            element, pointers, flags = self._pieces(op, base, address, layout.bytes)
            pieces = [w.reinterpret(w.value(element, "Load", at, *flags), whole) for at in pointers]
            joined, inside = pieces.pop(), w.block
            for piece in reversed(pieces):
                above = w.binary("ShiftLeftLogical", joined, Layout(element).bits)
                joined = w.binary("BitwiseOr", above, piece)
        if inside != before:
            joined = w.value(whole, "Phi", joined, inside, w.constant(whole, 0), before)
        return w.reinterpret(joined, layout.element)

    def store(self, op: Operation, base: SSAValue | None, address: Term, value: Term) -> None:
        w, size = self.w, Layout(value.element).bytes
        self._check(op, base, address, size)
        with self._unless_trapped(base):
            element, pointers, flags = self._pieces(op, base, address, size)
            rest = w.reinterpret(value, f"i{8 * size}")
            for number, pointer in enumerate(pointers):
                if number:
                    rest = w.binary("ShiftRightLogical", rest, Layout(element).bits)
                w.do("Store", pointer, w.reinterpret(rest, element), *flags)

    def _unless_trapped(self, base: SSAValue | None) -> AbstractContextManager[None]:
        if base is None or not self.may_have_trapped:
            return nullcontext()
        return self.w.only_if(self.w.compare("IEqual", self.status(), 0))

    def _pieces(
        self, op: Operation, base: SSAValue | None, address: Term, size: int
    ) -> tuple[str, list[int], tuple[int, ...]]:
        """The type of an access's pieces, their pointers from the lowest, and its flags."""
        w = self.w
        if base in self._locals:
            variable, space, _, grain = self._locals[base]
            first = w.reinterpret(address, "i32")
            first = w.binary("ShiftRightLogical", first, grain.bit_length() - 1)
            indices = [first, *(w.binary("IAdd", first, i) for i in range(1, size // grain))]
            type_ = w.pointer_type(space, w.type(element := f"i{8 * grain}"))
            return element, [w.typed(type_, "AccessChain", variable, i) for i in indices], ()
        if size in _NARROW_ACCESS:
            w.capabilities.add(_NARROW_ACCESS[size])
        type_ = w.pointer_type(Space.BUFFER, w.type(element := f"i{8 * size}"))
        volatile = numbers.VOLATILE if isinstance(op, ops.InstructionOp) and op.flags else 0
        flags = numbers.ALIGNED | volatile, size
        return element, [w.typed(type_, "ConvertUToPtr", address)], flags

    def _check(self, op: Operation, base: SSAValue | None, at: Term, size: int) -> None:
        w, spans, grain = self.w, self.guards.buffers, size
        if base is None or spans is None:
            return
        if local := self._locals.get(base):
            spans, grain = [range(local.length)], local.grain
        stray = w.constant("i1", 1)
        for span in (span for span in spans if len(span) >= size):
            outside = w.compare("UGreaterThan", w.binary("ISub", at, span.start), len(span) - size)
            stray = w.binary("LogicalAnd", stray, outside)
        crooked = w.compare("INotEqual", w.binary("BitwiseAnd", at, grain - 1), 0)
        self.trap_if(w.binary("LogicalOr", stray, crooked), op, _STRAY)


def _accessed(op: Transfer | ops.InstructionOp) -> Layout:
    return layout_of(op.register.type) if isinstance(op, Transfer) else op.semantic.layout
