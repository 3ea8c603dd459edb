"""Bytes that are local to one call of a function: reserving them, and spilling to them."""

from __future__ import annotations

from typing import ClassVar

from xdsl.ir import SSAValue

from ren.dialects.locations import note_at
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.names import describe
from ren.dialects.low.ops.registers import NATURAL, OpWithEntries
from ren.dialects.low.semantics import Effect
from ren.dialects.low.types import StorageType, spell

POSITIVE = range(1, 2**63)


class StorageOp(OpWithEntries):
    ONLY_REGISTERS = False

    def check_storage(self, role: str, value: SSAValue) -> None:
        if not isinstance(value.type, StorageType):
            raise self.invalid(f"{role} must be a low.storage, but has type {spell(value.type)}")


class StorageSource(StorageOp):
    """Gives a handle."""

    @property
    def length(self) -> int:
        length = self.entries.get("byte_length")
        self.check_integer("'byte_length'", length or 0, POSITIVE)
        return int(length or 0)


class ReserveOp(StorageSource):
    """A handle to bytes that start as zeros. In a call, one reserve is always the same bytes."""

    name = "low.storage.reserve"
    RESULTS = 1
    EFFECTS = Effect.ALLOCATES

    @property
    def alignment(self) -> int:
        return int(self.entries["byte_alignment"])

    def check(self) -> None:
        ranges = {"byte_alignment": POSITIVE, "byte_length": POSITIVE}
        self.check_entries(self.entries, ranges, **ranges)
        self.check_storage("result", self.result)
        if self.alignment.bit_count() != 1:
            raise self.invalid(f"'byte_alignment' must be a power of two, but is {self.alignment}")


class StorageUser(StorageOp):
    """Its last operand is a handle, into which it has an offset."""

    OPERANDS: ClassVar[int | None] = 1

    @property
    def storage(self) -> SSAValue:
        return self.operands[-1]

    @property
    def offset(self) -> int:
        return int(self.entries.get("offset", 0))

    @property
    def source(self) -> StorageSource:
        self.check_storage(f"operand {len(self.operands) - 1}", self.storage)
        owner = self.storage.owner
        if not isinstance(owner, StorageSource):
            raise self.invalid(
                f"needs {describe(self.storage)} to come from a low.storage.reserve in this "
                "function, directly or through views"
            )
        return owner

    def check_fits(self, length: int) -> None:
        source = self.source
        if self.offset + length > source.length:
            reach = f"{length} bytes at offset" if length > 1 else "offset"
            raise self.invalid(
                f"is out of range: {reach} {self.offset} in storage of {source.length} bytes",
                note_at(source, f"{describe(self.storage)} is defined here"),
            )

    def check(self) -> None:
        self.check_entries(self.entries, (), offset=NATURAL)
        self.check_registers("operand", tuple(self.operands)[:-1])
        self.check_registers("result", self.results)
        self.check_fits(1)


class ViewOp(StorageUser, StorageSource):
    """A handle to a part of some storage."""

    name = "low.storage.view"
    RESULTS = 1

    def check(self) -> None:
        self.check_entries(self.entries, ["byte_length"], byte_length=POSITIVE, offset=NATURAL)
        self.check_fits(self.length)
        if self.result.type != self.storage.type:
            source, result = spell(self.storage.type), spell(self.result.type)
            raise self.invalid(f"must keep the storage type, but turns {source} into {result}")


class AddressOp(StorageUser):
    """The address of a byte of some storage, in a register."""

    name = "low.storage.address"
    RESULTS = 1


class Transfer(StorageUser):
    """Moves a register to or from storage."""

    @property
    def register(self) -> SSAValue:
        return self.result if self.results else self.operands[0]

    @property
    def overrun(self) -> str | None:
        """The verifier does not check a register's width, so one that is too wide traps."""
        size, length = layout_of(self.register.type).bytes, self.source.length
        if self.offset + size <= length:
            return None
        return f"accesses {size} bytes at offset {self.offset} in storage of {length} bytes"

    @property
    def effects(self) -> Effect:
        return self.EFFECTS | Effect.TRAPS if self.overrun else self.EFFECTS


class SpillOp(Transfer):
    """Writes a register to storage."""

    name = "low.spill"
    OPERANDS = 2
    EFFECTS = Effect.WRITES


class ReloadOp(Transfer):
    """Reads a register from storage."""

    name = "low.reload"
    RESULTS = 1
    EFFECTS = Effect.READS
