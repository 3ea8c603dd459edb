"""An address space made of Python buffers, so far apart that an overrun cannot reach another."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from itertools import compress, count
from typing import Any

from ren.dialects.low.arithmetic import OUT_OF_MEMORY, Function, Trap, Value, from_bits, to_bits
from ren.dialects.low.data import MAX_HEAP_BYTES, Global
from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.semantics import MASKED, Layout, Opcode

_SPACING = 40
_MASK = 2**64 - 1
_CODES = {"i8": "B", "i16": "H", "i32": "I", "i64": "Q", "ptr": "Q", "f64": "d"}


class BadAccess(Trap):
    """Machine code would not notice it, so the program has no meaning from here on."""


@cache
def _packing(layout: Layout) -> struct.Struct | None:
    """None for masks, and for narrow floats, whose NaNs `struct` would change."""
    code = _CODES.get(layout.element)
    return struct.Struct(f"<{layout.lanes}{code}") if code else None


class Memory:
    def __init__(self) -> None:
        self._buffers: dict[int, memoryview] = {}
        self._numbers = count(1)
        self._globals: dict[Global, int] = {}
        self._heap: set[int] = set()
        self.streams: dict[int, dict[int, tuple[int, int]]] = {}
        """For the running call, by run of 64 bytes and by stream: masks of bytes used, written."""

    def map(self, buffer: Any) -> int:
        """The address of a contiguous buffer, such as a bytearray or a NumPy array.

        Stores change it in place. A list of buffers and addresses becomes a table of pointers.
        """
        if isinstance(buffer, list):
            addresses = [each if isinstance(each, int) else self.map(each) for each in buffer]
            buffer = bytearray(struct.pack(f"<{len(addresses)}Q", *addresses))
        view, number = memoryview(buffer), next(self._numbers)
        self._buffers[number] = view.cast("B") if view.nbytes else memoryview(bytearray())
        return number << _SPACING

    def unmap(self, address: int) -> None:
        del self._buffers[address >> _SPACING]

    def address_of(self, data: Global) -> int:
        if data not in self._globals:
            content = data.initial_bytes()
            self._globals[data] = self.map(content if data.constant else bytearray(content))
        return self._globals[data]

    def allocate(self, size: int) -> int:
        if size > MAX_HEAP_BYTES:
            raise Trap(OUT_OF_MEMORY)
        try:
            self._heap.add(address := self.map(bytearray(size)))
        except MemoryError:
            raise Trap(OUT_OF_MEMORY) from None
        return address

    def free(self, address: int) -> None:
        if address not in self._heap:
            raise BadAccess("is given memory that is not from an alloc, or is already free")
        self._heap.remove(address)
        self.unmap(address)

    def read(self, address: int, size: int) -> memoryview:
        buffer, offset = self._find(address, size, "reads")
        return buffer[offset : offset + size]

    def _find(self, address: int, size: int, verb: str) -> tuple[memoryview, int]:
        number = address + (1 << _SPACING - 1) >> _SPACING
        buffer, offset = self._buffers.get(number), address - (number << _SPACING)
        if buffer is None:
            where = f"at {address:#x}, which is out of bounds of any buffer"
            raise BadAccess(f"{verb} {size} bytes {where}")
        if not 0 <= offset <= len(buffer) - size:
            where = f"at offset {offset} of a buffer of {len(buffer)} bytes"
            raise BadAccess(f"{verb} {size} bytes out of bounds, {where}")
        return buffer, offset

    def load(self, address: int, layout: Layout) -> Value:
        packing, size = _packing(layout), layout.bytes
        buffer, offset = self._find(address, size, "reads")
        if packing is None:
            return from_bits(int.from_bytes(buffer[offset : offset + size], "little"), layout)
        lanes = packing.unpack_from(buffer, offset)
        return lanes if layout.lanes > 1 else lanes[0]

    def store(self, address: int, layout: Layout, value: Value) -> None:
        packing, size = _packing(layout), layout.bytes
        buffer, offset = self._find(address, size, "writes")
        if buffer.readonly:
            raise BadAccess("writes to a read-only buffer")
        if packing is None:
            buffer[offset : offset + size] = to_bits(value, layout).to_bytes(size, "little")
        else:
            packing.pack_into(buffer, offset, *(value if layout.lanes > 1 else (value,)))

    def _claim(self, address: int, size: int, stream: int, writes: bool) -> None:
        """Holds the code to its promise, wherever breaking it could change a native result."""
        run, remaining = address // 64, (1 << size) - 1 << address % 64
        while remaining:
            claims, mine = self.streams.setdefault(run, {}), remaining & _MASK
            for owner, (used, written) in claims.items():
                if owner != stream and mine & (used if writes else written):
                    clash = "overlaps an access of another stream"
                    raise BadAccess(f"is in stream {stream}, but {clash}")
            used, written = claims.get(stream, (0, 0))
            claims[stream] = used | mine, written | mine if writes else written
            run, remaining = run + 1, remaining >> 64

    def accessor(self, op: InstructionOp) -> Function:
        """From the operands to the result, for an instruction that addresses memory."""
        at, access, (opcode, layout, *_) = op.descriptor.addressing, op.access, op.semantic
        assert at is not None and access is not None
        base, index, (_, _, scale, offset, size, stream) = at.base, at.index, access
        element = Layout(layout.element)

        def gather(pointer: int, indices: Value) -> Value:
            lanes = indices if layout.lanes > 1 else (indices,)
            addresses = [pointer + each * scale & _MASK for each in lanes]
            for address in addresses if stream else ():
                self._claim(address, size, stream, writes=False)
            values = tuple(self.load(address, element) for address in addresses)
            return values if layout.lanes > 1 else values[0]

        def masked(lanes: Value, mask: Value, pointer: int, position: int) -> Value:
            values, start = list(lanes), pointer + offset + position * scale
            for lane in compress(range(layout.lanes), mask):
                address = start + lane * scale & _MASK
                if stream:
                    self._claim(address, scale, stream, writes=opcode is Opcode.STORE)
                if opcode is Opcode.STORE:
                    self.store(address, element, values[lane])
                else:
                    values[lane] = self.load(address, element)
            return tuple(values)

        if opcode is Opcode.GATHER or op.semantic.predicate == MASKED:
            return gather if opcode is Opcode.GATHER else masked
        act = self._action(opcode, layout)
        data = [i for i in range(len(op.operands)) if i not in (base, index)]

        def run(*operands: Value) -> Value:
            address = operands[base] + offset + (0 if index is None else operands[index] * scale)
            address &= _MASK
            if stream:
                self._claim(address, size, stream, bool(data))
            return act(address, *[operands[i] for i in data])

        return run

    def _action(self, opcode: Opcode, layout: Layout) -> Function:
        def load(address: int) -> Value:
            return self.load(address, layout)

        def store(address: int, value: Value) -> None:
            self.store(address, layout, value)

        def add(address: int, value: int) -> Value:
            store(address, (old := load(address)) + value & (1 << layout.bits) - 1)
            return old

        def exchange(address: int, expected: int, new: int) -> Value:
            store(address, new if (old := load(address)) == expected else old)
            return old

        def aligned(action: Callable[..., Value]) -> Function:
            def checked(address: int, *values: Value) -> Value:
                if address % layout.bytes:
                    raise BadAccess(f"needs an address that is a multiple of {layout.bytes}")
                return action(address, *values)

            return checked

        actions: dict[Opcode, Function] = {
            Opcode.LOAD: load,
            Opcode.STORE: store,
            Opcode.PREFETCH: lambda address: None,
            Opcode.ATOMIC_LOAD: aligned(load),
            Opcode.ATOMIC_STORE: aligned(store),
            Opcode.ATOMIC_ADD: aligned(add),
            Opcode.ATOMIC_CAS: aligned(exchange),
        }
        return actions[opcode]
