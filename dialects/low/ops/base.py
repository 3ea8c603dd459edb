"""What all `low` ops share: cheap construction, effects, and the check of their shape."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from xdsl.dialects.builtin import UNKNOWN_LOC, ArrayAttr, DictionaryAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, OpTraits, Region, SSAValue, SSAValues
from xdsl.traits import (
    ConditionallySpeculatable,
    EffectInstance,
    MemoryEffect,
    MemoryEffectKind,
    OpTrait,
)

from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.low.attributes import has_spelling, spell_value, to_attribute, to_python
from ren.dialects.low.names import describe
from ren.dialects.low.semantics import BARRIER, Effect
from ren.dialects.low.types import RegType, spell
from ren.errors import Diagnostic, did_you_mean

A = TypeVar("A", bound=Attribute)
Ties = Sequence[tuple[int, int]]
UNIT = UnitAttr()


class LowEffects(MemoryEffect, ConditionallySpeculatable):
    """Shows `LowOp.effects` to xdsl's own passes, which know only reads and writes."""

    @classmethod
    def get_effects(cls, op: Operation) -> frozenset[EffectInstance]:
        effects = effects_of(op)
        if not effects:
            return frozenset()
        only_reads = effects & ~Effect.TRAPS == Effect.READS
        kind = MemoryEffectKind.READ if only_reads else MemoryEffectKind.WRITE
        return frozenset({EffectInstance(kind)})

    @classmethod
    def is_speculatable(cls, op: Operation) -> bool:
        return not effects_of(op)


def low_traits(*traits: OpTrait) -> OpTraits:
    return OpTraits(lambda: (LowEffects(), *traits))


def effects_of(op: Operation) -> Effect:
    """Those of `op` and of all that is nested in it."""
    total = Effect.PURE
    for each in op.walk() if op.regions else (op,):
        total |= each.effects if isinstance(each, LowOp) else BARRIER | Effect.TRAPS
    return total


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def note_at_definition(value: SSAValue, message: str) -> list[Diagnostic]:
    owner = value.owner
    op = owner.parent_op() if isinstance(owner, Block) else owner
    return [note_at(op, f"{describe(value)} {message}")] if op else []


class LowOp(Operation):
    """An op states its shape in class variables and the rest of its rules in `check`.

    These are not IRDL ops, which take several times as long to make and to verify.
    """

    traits = low_traits()
    OPERANDS: ClassVar[int | None] = 0
    """How many; None for any number."""
    RESULTS: ClassVar[int | None] = 0
    REGIONS: ClassVar[int] = 0
    SUCCESSORS: ClassVar[int] = 0
    PROPERTIES: ClassVar[Mapping[str, type[Attribute]]] = {}
    """Those that it may have."""
    IS_TERMINATOR: ClassVar[bool] = False
    ONLY_REGISTERS: ClassVar[bool] = True
    """Whether all operands and results must be registers."""
    EFFECTS: ClassVar[Effect] = Effect.PURE

    def __init__(
        self,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        properties: dict[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> None:
        if operands:
            self.operands = operands
        self.results = SSAValues([OpResult(t, self, i) for i, t in enumerate(result_types)])
        self.properties = properties or {}
        self.attributes = {}
        self.location = UNKNOWN_LOC
        if successors:
            self.successors = successors
        for region in regions:
            self.add_region(region)

    @property
    def effects(self) -> Effect:
        """Its own, without those of nested ops."""
        return self.EFFECTS | Effect.CONSUMES if self.consumed else self.EFFECTS

    @property
    def ties(self) -> Ties:
        """Pairs of a result and the operand that it takes over, which is thereby consumed."""
        if "ties" not in self.properties:
            return ()
        ties: Ties = to_python(self.get("ties", ArrayAttr))
        if not all(isinstance(t, tuple) and list(map(type, t)) == [int, int] for t in ties):
            raise self.invalid("needs 'ties' to hold pairs of a result and an operand number")
        return ties

    @property
    def consumed(self) -> list[SSAValue]:
        count = len(self.operands)
        return [self.operands[operand] for _, operand in self.ties if 0 <= operand < count]

    @property
    def result(self) -> OpResult:
        (result,) = self.results
        return result

    def get(self, name: str, kind: type[A]) -> A:
        """A property that must be there. IR that lacks it is invalid, not a crash."""
        found = self.properties.get(name)
        if type(found) is not kind:
            raise self.invalid(f"needs a property '{name}' of kind {kind.name}")
        return found

    def dictionary(self, name: str) -> dict[str, Any]:
        """An optional dictionary property, as Python values."""
        return to_python(self.get(name, DictionaryAttr)) if name in self.properties else {}

    def invalid(self, message: str, *notes: Diagnostic) -> InvalidOp:
        return InvalidOp(self, message, *notes)

    def verify_(self) -> None:
        self.check_shape()
        self.check_placement()
        if self.ONLY_REGISTERS:
            self.check_registers("operand", self.operands)
            self.check_registers("result", self.results)
        self.check()

    def check(self) -> None:
        """The op's own rules. Its shape is right by now."""

    def check_shape(self) -> None:
        if self.OPERANDS is not None:
            self.check_count("operand", len(self.operands), self.OPERANDS)
        if self.RESULTS is not None:
            self.check_count("result", len(self.results), self.RESULTS)
        if self.regions or self.REGIONS or self.SUCCESSORS or self.successor_uses:
            self.check_count("region", len(self.regions), self.REGIONS)
            self.check_count("successor", len(self.successors), self.SUCCESSORS)
        for name, value in self.properties.items():
            if name not in self.PROPERTIES:
                raise self.invalid(f"has no property '{name}'{did_you_mean(name, self.PROPERTIES)}")
            if type(value) is not self.PROPERTIES[name]:
                self.get(name, self.PROPERTIES[name])

    def check_count(self, noun: str, found: int, wanted: int) -> None:
        if found != wanted:
            raise self.invalid(f"needs {counted(wanted, noun)}, but has {found}")

    def check_placement(self) -> None:
        if not isinstance(self.parent_op(), LowOp):
            raise self.invalid("must be inside a low function or kernel")
        if self.IS_TERMINATOR and self.next_op is not None:
            raise self.misplaced_terminator()

    def misplaced_terminator(self) -> InvalidOp:
        assert self.next_op is not None
        follower = note_at(self.next_op, "this op follows it")
        return self.invalid("is a terminator, so it must be the last op of its block", follower)

    def check_registers(self, noun: str, values: Iterable[SSAValue]) -> None:
        for index, value in enumerate(values):
            if type(value.type) is not RegType:
                found = spell(value.type)
                raise self.invalid(f"{noun} {index} must be a register, but has type {found}")

    def check_types(
        self,
        noun: str,
        found: Sequence[Attribute],
        other: str,
        wanted: Sequence[Attribute],
        elsewhere: Operation | Diagnostic,
        rules: tuple[str, str] | None = None,
    ) -> None:
        """Two lists must agree. `other` ends in a verb, such as "@f takes"."""
        if tuple(found) == tuple(wanted):
            return
        notes = [elsewhere] if isinstance(elsewhere, Diagnostic) else []
        if isinstance(elsewhere, Operation) and elsewhere is not self:
            notes = [note_at(elsewhere, f"{other} ({', '.join(map(spell, wanted))})")]
        count_rule, type_rule = (f" ({rule})" for rule in rules) if rules else ("", "")
        if len(found) != len(wanted):
            message = f"has {counted(len(found), noun)}, but {other} {len(wanted)}{count_rule}"
            raise self.invalid(message, *notes)
        index = next(i for i, each in enumerate(found) if each != wanted[i])
        message = f"{noun} {index} has type {spell(found[index])}, but {other} "
        raise self.invalid(f"{message}{spell(wanted[index])}{type_rule}", *notes)

    def check_ties(self, operands: Sequence[Attribute], results: Sequence[Attribute]) -> None:
        ties = self.ties
        for result, operand in ties:
            if not (0 <= result < len(results) and 0 <= operand < len(operands)):
                raise self.invalid(f"cannot tie result {result} to operand {operand}: no such pair")
            taken = operands[operand]
            if taken != results[result]:
                raise self.invalid(
                    f"result {result} has type {spell(results[result])}, "
                    f"but is tied to an operand of type {spell(taken)}"
                )
        consumed: Sequence[object] = self.consumed or [operand for _, operand in ties]
        if len(dict(ties)) < len(ties) or len(set(consumed)) < len(ties):
            raise self.invalid("ties one value twice")

    def check_spelling(self, name: str) -> None:
        if name in self.properties and not has_spelling(to_python(self.properties[name])):
            raise self.invalid(f"property '{name}' holds a value that low text cannot express")

    def check_entries(
        self, entries: Mapping[str, object], required: Iterable[str], **ranges: range
    ) -> None:
        """Integer entries of an attribute dictionary, of which there may be no others."""
        for name in entries.keys() - ranges.keys():
            raise self.invalid(f"has no attribute '{name}'{did_you_mean(name, ranges)}")
        for name in required:
            if name not in entries:
                raise self.invalid(f"needs the attribute '{name}'")
        for name, value in entries.items():
            self.check_integer(f"'{name}'", value, ranges[name])

    def check_integer(self, what: str, value: object, allowed: range | tuple[int, ...]) -> None:
        if type(value) is not int:
            raise self.invalid(f"{what} must be an integer, but is {spell_value(value)}")
        if value not in allowed:
            wanted = f"one of {', '.join(map(str, allowed))}" if isinstance(allowed, tuple) else ""
            wanted = wanted or f"in the range {allowed[0]} to {allowed[-1]}"
            raise self.invalid(f"{what} must be {wanted}, but is {value}")


def optional(**values: object) -> dict[str, Attribute]:
    """Properties, without those that are None, False or empty. True is a unit attribute."""
    return {
        name: UNIT if value is True else to_attribute(value)
        for name, value in values.items()
        if value or isinstance(value, Attribute)
    }


def terminator_of(block: Block) -> LowOp | None:
    """The block's last op, if it is a terminator. One that stands earlier is an error."""
    last = block.last_op
    if isinstance(last, LowOp) and last.IS_TERMINATOR:
        return last
    for op in block.ops:
        if isinstance(op, LowOp) and op.IS_TERMINATOR:
            raise op.misplaced_terminator()
    return None


def is_consumed(value: SSAValue) -> bool:
    """Whether a tie or a move takes `value` over, so that it may not gain later uses."""
    return any(isinstance(u.operation, LowOp) and value in u.operation.consumed for u in value.uses)
