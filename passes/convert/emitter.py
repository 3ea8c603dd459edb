"""Writes `ren.general` instructions, taking their types from their operands."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Block, Operation, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.arithmetic import from_bits, to_signed
from ren.dialects.low.attributes import to_attribute
from ren.dialects.low.builder import Builder
from ren.dialects.low.descriptors import GENERAL, layout_of
from ren.dialects.low.semantics import I64, POINTER, Layout
from ren.dialects.low.sets.families import register_for
from ren.dialects.low.signature import Numbers, Unsupported
from ren.dialects.low.types import StorageType

Registers = tuple[SSAValue, ...]
"""All that hold one value of a standard type."""
Index = int | SSAValue
"""An `index`, which may be known already."""


def layout(register: SSAValue) -> Layout:
    return layout_of(register.type)


class Emitter(Builder):
    def __init__(self) -> None:
        super().__init__(GENERAL)
        self._known: dict[SSAValue, int] = {}

    def begin(self, entry: Block, location: LocationAttr) -> None:
        self._blocks, self.location = [entry], location

    def start_block(self, block: Block) -> None:
        """Goes on in another block of the function itself."""
        self._blocks[1:] = [block]

    def at_entry(self, op: Operation) -> SSAValue:
        """Inserts `op` at the top of the function, or after its operand, which must be there."""
        entry, made = self._blocks[0], [each.owner for each in op.operands]
        if made:
            assert isinstance(made[0], Operation)
            entry.insert_op_after(op, made[0])
        elif self._constants:
            entry.insert_op_after(op, next(reversed(self._constants.values())))
        elif entry.first_op:
            entry.insert_op_before(op, entry.first_op)
        else:
            entry.add_op(op)
        op.location = self.location
        return op.results[0]

    def _instruction(
        self, mnemonic: str, operands: Sequence[SSAValue], immediates: Mapping[str, Any]
    ) -> ops.InstructionOp:
        """xdsl's verifiers let through some ops whose types MLIR's would refuse."""
        row = self.descriptor_set.by_mnemonic.get(mnemonic)
        if row is None or [slot.type for slot in row.operands] != [each.type for each in operands]:
            raise Unsupported("its types do not fit together")
        return ops.instruction(row, operands, immediates)

    def op(self, family: str, first: SSAValue, *rest: SSAValue | float, **named: Any) -> SSAValue:
        """A number among the operands fills a register like the first."""
        like = layout(first)
        others = (each if isinstance(each, SSAValue) else self.fill(like, each) for each in rest)
        return self.emit(f"{family}.{like}", first, *others, **named)

    def select(self, condition: SSAValue, yes: SSAValue, no: SSAValue) -> SSAValue:
        if layout(condition).lanes < layout(yes).lanes:
            condition = self.splat(condition, layout(yes).lanes)
        return self.emit(f"select.{layout(yes)}", condition, yes, no)

    def cast(self, opcode: str, value: SSAValue, element: str) -> SSAValue:
        old, new = layout(value), layout(value).with_element(element)
        return value if old == new else self.emit(f"{opcode}.{old}.{new}", value)

    def splat(self, scalar: SSAValue, lanes: int) -> SSAValue:
        spread = Layout(layout(scalar).element, lanes)
        return self.emit(f"splat.{spread}", scalar) if lanes > 1 else scalar

    def fill(self, like: Layout, number: float) -> SSAValue:
        if like.is_float:
            return self.const(str(like), float(number))
        bits = like.element_bits
        pattern = int(number) % 2**bits
        value = to_signed(pattern, bits) if bits > 1 else pattern
        register = self.const(str(like), value)
        if like == I64:
            self._known[register] = value
        return register

    def constant(self, kind: Numbers, patterns: Sequence[int]) -> Registers:
        """From the bits of each lane."""
        registers, start = [], 0
        for part in kind.registers:
            bits, start = patterns[start : start + part.lanes], start + part.lanes
            number = from_bits(bits[0], Layout(part.element))
            if len(set(bits)) > 1:
                registers.append(self.emit(f"lanes.{part}", bits=bits))
            elif number == number:
                registers.append(self.fill(part, number))
            else:  # The text of a NaN has neither sign nor payload.
                integer = self.fill(part.with_element(f"i{kind.bits}"), bits[0])
                registers.append(self.cast("bitcast", integer, part.element))
        return tuple(registers)

    def lane(self, vector: Registers, position: int) -> SSAValue:
        for part in vector:
            if position < (lanes := layout(part).lanes):
                return part if lanes == 1 else self.op("extract", part, self.register(position))
            position -= lanes
        raise IndexError(position)

    def lanes(self, vector: Registers) -> list[SSAValue]:
        return [self.lane((part,), at) for part in vector for at in range(layout(part).lanes)]

    def pack(self, parts: Iterable[Layout], scalars: Iterable[SSAValue]) -> Registers:
        rest, registers = iter(scalars), []
        for part in parts:
            register = self.splat(next(rest), part.lanes)
            for position in range(1, part.lanes):
                register = self.op("insert", register, next(rest), self.register(position))
            registers.append(register)
        return tuple(registers)

    def index(self, register: SSAValue) -> Index:
        return self._known.get(register, register)

    def register(self, index: Index) -> SSAValue:
        return self.fill(I64, index) if isinstance(index, int) else index

    def add(self, a: Index, b: Index) -> Index:
        if isinstance(a, int):
            if isinstance(b, int):
                return to_signed((a + b) % 2**64, 64)
            a, b = b, a
        return a if b == 0 else self.op("add", a, b)

    def multiply(self, a: Index, b: Index) -> Index:
        if isinstance(a, int):
            if isinstance(b, int):
                return to_signed(a * b % 2**64, 64)
            a, b = b, a
        return a if b == 1 else 0 if b == 0 else self.op("mul", a, b)

    def product(self, factors: Iterable[Index]) -> Index:
        total: Index = 1
        for factor in factors:
            total = self.multiply(total, factor)
        return total

    def reserve(self, size: int, alignment: int) -> SSAValue:
        """The address of zeros that last for the call."""
        entries = to_attribute({"byte_alignment": alignment, "byte_length": max(size, 1)})
        storage = self.at_entry(ops.ReserveOp((), [StorageType("stack")], {"entries": entries}))
        return self.at_entry(ops.AddressOp([storage], [register_for(POINTER)]))
