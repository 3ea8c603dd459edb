"""Ops that name, copy and regroup registers without computing anything."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.ir import Attribute

from ren.dialects.low.attributes import DOTTED_NAME, Word, spell_value
from ren.dialects.low.interfaces import Operand, Storage, StorageRelation
from ren.dialects.low.ops.base import LowOp, Ties, counted, low_traits
from ren.dialects.low.ops.functions import CodeOwner, enclosing_function
from ren.dialects.low.ops.header import check_predicates
from ren.dialects.low.ops.instructions import tied_storages
from ren.dialects.low.semantics import Effect
from ren.dialects.low.types import Register, RegType, register_of, value_layout
from ren.errors import did_you_mean

NATURAL = range(2**63)
RESOURCE_ABIS = {
    "native_pointer": "object_function",
    "hal_binding": "hal_kernel",
    "command_input": "command_program",
}


class OpWithEntries(LowOp):
    """Keeps the dictionary written in its text as the property `entries`."""

    PROPERTIES: ClassVar[Mapping[str, type[Attribute]]] = {"entries": DictionaryAttr}

    @property
    def entries(self) -> dict[str, Any]:
        return self.dictionary("entries")


class CopyOp(OpWithEntries):
    """The same bits in another register, which may be of another class."""

    name = "low.copy"
    OPERANDS = RESULTS = 1

    @property
    def effects(self) -> Effect:
        """A detached copy exists to have a register of its own."""
        return (
            super().effects | Effect.ALLOCATES if self.entries.get("detached") else super().effects
        )

    def check(self) -> None:
        entries = self.entries
        if not isinstance(detached := entries.pop("detached", False), bool):
            raise self.invalid(f"'detached' must be true or false, but is {spell_value(detached)}")
        self.check_entries(entries, (), detached=range(0))
        source, result = register_of(self.operands[0].type), register_of(self.result.type)
        if source[1:] != result[1:]:
            raise self.invalid(
                f"must keep the unit count and the value type, but turns {source} into {result}"
            )


def _check_one_class(op: LowOp) -> tuple[list[Register], Register]:
    sources, result = list(map(register_of, op.operand_types)), register_of(op.result.type)
    for source in sources:
        if source.register_class != result.register_class:
            raise op.invalid(f"must stay in one register class, but has {source} and {result}")
    return sources, result


class MoveOp(CopyOp):
    """A copy within one class that consumes its source."""

    name = "low.move"
    traits = low_traits(StorageRelation(tied_storages))

    @property
    def ties(self) -> Ties:
        return ((0, 0),)

    def check(self) -> None:
        super().check()
        _check_one_class(self)


def _check_identity(op: LowOp, sources: list[Register], result: Register) -> None:
    if any(each.value_type for each in (*sources, result)) and sources != [result]:
        raise op.invalid("cannot split or join registers that have a value type")


class SliceOp(OpWithEntries):
    """Consecutive units of a register, from `offset` up."""

    name = "low.slice"
    OPERANDS = RESULTS = 1

    @property
    def offset(self) -> int:
        """In units."""
        return int(self.entries["offset"])

    def check(self) -> None:
        self.check_entries(self.entries, ["offset"], offset=NATURAL)
        (source,), result = _check_one_class(self)
        if self.offset + result.units > source.units:
            raise self.invalid(
                f"is out of range: it takes {counted(result.units, 'unit')} at offset "
                f"{self.offset}, but {source} has {source.units}"
            )
        _check_identity(self, [source], result)


class ConcatOp(LowOp):
    """Joins registers of one class into a wider one, the first operand lowest."""

    name = "low.concat"
    OPERANDS = None
    RESULTS = 1

    def check(self) -> None:
        sources, result = _check_one_class(self)
        total = sum(source.units for source in sources)
        if total != result.units:
            raise self.invalid(f"joins {counted(total, 'unit')}, but {result} has {result.units}")
        _check_identity(self, sources, result)


def _assumed_storages(op: AssumeOp) -> Iterator[Storage]:
    return (Storage((Operand(op, result.index),), (result,)) for result in op.results)


class AssumeOp(LowOp):
    """Returns its operands, with predicates on them that are not checked when it runs.

    The operands beyond the results are only named by the predicates.
    """

    name = "low.assume"
    traits = low_traits(StorageRelation(_assumed_storages))
    OPERANDS = RESULTS = None
    PROPERTIES: ClassVar = {"predicates": ArrayAttr}
    EFFECTS = Effect.TRAPS  # Its facts hold only where it stands.

    def check(self) -> None:
        if not self.results:
            raise self.invalid("needs at least one result")
        given = self.operand_types[: len(self.results)]
        self.check_types("result", self.result_types, "its operands give", given, self)
        check_predicates(self, len(self.operands))


class AbiInput(OpWithEntries):
    """A register that is filled on entry. To `ren-run` it is one more parameter."""

    RESULTS = 1
    PROPERTIES: ClassVar = {"key": StringAttr, "entries": DictionaryAttr}
    EFFECTS = Effect.ALLOCATES | Effect.HINT | Effect.TRAPS

    @property
    def key(self) -> str:
        return self.get("key", StringAttr).data

    def check(self) -> None:
        function = self.parent_op()
        in_entry = isinstance(function, CodeOwner) and self.parent is function.entry
        if not (in_entry and isinstance(self.prev_op, AbiInput | None)):
            raise self.invalid("must be at the start of the entry block, ahead of all other ops")
        self.check_spelling("entries")


class LiveInOp(AbiInput):
    """A register that holds the value named by `key` when the function starts."""

    name = "low.live_in"

    def check(self) -> None:
        super().check()
        if "." not in self.key or not re.fullmatch(DOTTED_NAME, self.key):
            raise self.invalid(f"needs a dotted name as its key, but has '{self.key}'")


class ResourceOp(AbiInput):
    """A buffer or an input that the ABI binds. Its operand, if it has one, is the extent."""

    name = "low.resource"
    OPERANDS = None

    def check(self) -> None:
        super().check()
        if self.key not in RESOURCE_ABIS:
            hint = did_you_mean(self.key, RESOURCE_ABIS)
            raise self.invalid(f"has an unknown resource kind '{self.key}'{hint}")
        if self.operands:
            self.check_count("operand", len(self.operands), 1)
        entries = self.entries
        source_type = entries.pop("source_type", None)
        ranges = {"index": NATURAL, "extent": NATURAL, "cache_swizzle_stride": range(16384)}
        self.check_entries(entries, ["index"], source_type=range(0), **ranges)
        named = source_type.data if isinstance(source_type, Word) else ""
        known = named in ("buffer", "hal.buffer") or value_layout(named)
        if not (known or isinstance(source_type, RegType)):
            raise self.invalid("needs a type, such as hal.buffer, as its 'source_type'")
        if self.operands and "extent" in entries:
            raise self.invalid("cannot have both extent(%n) and an 'extent' attribute")
        abi, needed = enclosing_function(self).clause_word("abi"), RESOURCE_ABIS[self.key]
        if abi not in (None, needed):
            raise self.invalid(
                f"of kind {self.key} needs abi({needed}), but the function has {abi}"
            )
