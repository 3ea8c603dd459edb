"""`low.scf.if`, `low.scf.for`, `low.scf.while` and their terminators."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import DictionaryAttr, StringAttr, UnitAttr
from xdsl.ir import Attribute, Block, BlockArgument, Region, SSAValue
from xdsl.traits import IsTerminator

from ren.dialects.locations import note_at
from ren.dialects.low.arithmetic import to_signed
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.interfaces import Bounds, LoopLike, Operand, Storage, StorageRelation
from ren.dialects.low.ops.base import LowOp, low_traits, optional, terminator_of
from ren.dialects.low.ops.instructions import constant_value
from ren.dialects.low.semantics import Effect
from ren.dialects.low.types import spell

T = TypeVar("T", bound=LowOp)

FORWARDED_RULES = (
    "ConditionForwardedCountMatchesBlockArgs",
    "ConditionForwardedTypesMatchBlockArgs",
)
YIELD_RULES = ("YieldCountMatches", "YieldTypesMatch")


class YieldOp(LowOp):
    """Ends a loop's body with the next carried values, or a branch of an `if` with its results."""

    name = "low.scf.yield"
    traits = low_traits(IsTerminator())
    OPERANDS = None
    IS_TERMINATOR = True

    def check(self) -> None:
        if not isinstance(self.parent_op(), StructuredOp):
            raise self.invalid("must end a region of low.scf.if, low.scf.for or low.scf.while")


class ConditionOp(LowOp):
    """Ends a `while`'s first region: forwards values to the body if true, else to the results."""

    name = "low.scf.condition"
    traits = low_traits(IsTerminator())
    OPERANDS = None
    IS_TERMINATOR = True

    def __init__(self, condition: SSAValue, forwarded: Sequence[SSAValue] = ()) -> None:
        super().__init__([condition, *forwarded])

    @property
    def condition(self) -> SSAValue:
        if not self.operands:
            raise self.invalid("needs a condition")
        return self.operands[0]

    @property
    def forwarded(self) -> Sequence[SSAValue]:
        return tuple(self.operands)[1:]

    def check(self) -> None:
        loop = self.parent_op()
        if not (isinstance(loop, WhileOp) and self.parent_region() is loop.regions[0]):
            raise self.invalid("may only end the 'before' region of a low.scf.while")


class StructuredOp(LowOp):
    """Each region is one block. The terminators are always in the IR, even if never printed."""

    OPERANDS: ClassVar[int | None] = None
    RESULTS = None

    def check_region(self, index: int, role: str, kind: type[T]) -> T:
        """Gives the region's terminator."""
        blocks = self.regions[index].blocks
        if len(blocks) != 1:
            raise self.invalid(f"'{role}' region must have one block, but has {len(blocks)}")
        block = blocks[0]
        self.check_registers(f"'{role}' argument", block.args)
        last = terminator_of(block)
        if isinstance(last, kind):
            return last
        message = f"'{role}' region must end in {kind.name}"
        if block.last_op is None:
            raise self.invalid(f"{message}, but is empty")
        ending = note_at(block.last_op, "the region ends here")
        raise self.invalid(f"{message}, but ends in {block.last_op.name}", ending)


def _if_storages(op: IfOp) -> Iterator[Storage]:
    ends = [block.last_op for region in op.regions for block in region.blocks]
    for result in op.results:
        yield Storage(tuple(Operand(end, result.index) for end in ends if end), (result,))


class IfOp(StructuredOp):
    """Runs its first region if any bit of the condition is set, and otherwise its second."""

    name = "low.scf.if"
    traits = low_traits(StorageRelation(_if_storages))
    OPERANDS = 1
    REGIONS = 2

    def __init__(
        self,
        condition: SSAValue,
        result_types: Sequence[Attribute],
        then_region: Region,
        else_region: Region | None = None,
    ) -> None:
        regions = [then_region, Region() if else_region is None else else_region]
        super().__init__([condition], result_types, regions=regions)

    @property
    def condition(self) -> SSAValue:
        return self.operands[0]

    @property
    def then_block(self) -> Block:
        return self.regions[0].block

    @property
    def else_block(self) -> Block | None:
        return self.regions[1].first_block

    def check(self) -> None:
        if self.results and self.else_block is None:
            raise self.invalid("has results, so it needs an 'else' region")
        for index, role in enumerate(["then", "else"] if self.else_block else ["then"]):
            end = self.check_region(index, role, YieldOp)
            if self.regions[index].block.args:
                raise self.invalid(f"'{role}' region cannot have arguments")
            yields = f"its '{role}' region yields"
            self.check_types("result", self.result_types, yields, end.operand_types, end)


def _for_storages(op: ForOp) -> Iterator[Storage]:
    for index, holders in enumerate(zip(op.header_args, op.results, strict=True)):
        yield Storage((Operand(op, 3 + index), Operand(op.back_edge, index)), holders)


class ForOp(StructuredOp, LoopLike):
    """Counts from a lower bound to below an upper one, by a positive step, and never wraps.

    Its operands are the three bounds, the initial values, and the factor of `unroll(%n)`.
    """

    name = "low.scf.for"
    traits = low_traits(StorageRelation(_for_storages))
    REGIONS = 1
    PROPERTIES: ClassVar = {
        "signedness": StringAttr,
        "unroll": UnitAttr,
        "unroll_by": UnitAttr,
        "schedule": DictionaryAttr,
    }

    def __init__(
        self,
        lower: SSAValue,
        upper: SSAValue,
        step: SSAValue,
        inits: Sequence[SSAValue],
        body: Region,
        signedness: str | None = "signed",
        unroll: bool = False,
        unroll_factor: SSAValue | None = None,
        result_types: Sequence[Attribute] | None = None,
    ) -> None:
        factor = [] if unroll_factor is None else [unroll_factor]
        super().__init__(
            [lower, upper, step, *inits, *factor],
            [each.type for each in inits] if result_types is None else result_types,
            optional(signedness=signedness, unroll=unroll, unroll_by=bool(factor)),
            [body],
        )

    @property
    def signedness(self) -> str | None:
        """As written. Older files leave it out, which means signed."""
        return self.get("signedness", StringAttr).data if "signedness" in self.properties else None

    @property
    def unrolls_fully(self) -> bool:
        return "unroll" in self.properties

    @property
    def unroll_factor(self) -> SSAValue | None:
        return self.operands[-1] if "unroll_by" in self.properties else None

    @property
    def inits(self) -> Sequence[SSAValue]:
        return tuple(self.operands)[3 : -1 if "unroll_by" in self.properties else None]

    @property
    def header_args(self) -> Sequence[BlockArgument]:
        return self.body.args[1:]

    @property
    def body_args(self) -> Sequence[BlockArgument]:
        return self.header_args

    @property
    def forwarded(self) -> Sequence[SSAValue]:
        return self.header_args

    @property
    def bounds(self) -> Bounds:
        lower, upper, step, *_ = self.operands
        return Bounds(self.body.args[0], lower, upper, step, self.signedness != "unsigned")

    def constant_bound(self, bound: SSAValue) -> int | None:
        """The value of one of `bounds`, as signed or unsigned as the loop is."""
        value = constant_value(bound)
        if not isinstance(value, int):
            return None
        return to_signed(value, layout_of(bound.type).bits) if self.bounds.signed else value

    @property
    def trip_count(self) -> int | None:
        lower, upper, step = map(self.constant_bound, self.operands[:3])
        if lower is None or upper is None or step is None or step <= 0:
            return None
        return max(0, -((lower - upper) // step))

    @property
    def effects(self) -> Effect:
        """It traps unless its step is positive."""
        return Effect.PURE if (self.constant_bound(self.operands[2]) or 0) > 0 else Effect.TRAPS

    def check(self) -> None:
        if self.signedness not in (None, "signed", "unsigned"):
            raise self.invalid(f"must be 'signed' or 'unsigned', but is '{self.signedness}'")
        fixed = 3 + ("unroll_by" in self.properties)
        if len(self.operands) < fixed:
            raise self.invalid(f"needs at least {fixed} operands, but has {len(self.operands)}")
        if self.unrolls_fully and self.unroll_factor:
            raise self.invalid("cannot have both 'unroll' and 'unroll(%n)'")
        self.check_spelling("schedule")
        end = self.check_region(0, "do", YieldOp)
        if not self.body.args:
            raise self.invalid("'do' region needs the counter as its first argument")
        counter, lower, upper, step, _ = self.bounds
        for role, value in (("upper bound", upper), ("step", step), ("counter", counter)):
            if value.type != lower.type:
                raise self.invalid(
                    f"{role} has type {spell(value.type)}, "
                    f"but the lower bound has type {spell(lower.type)}"
                )
        carried = [each.type for each in self.inits]
        received = [each.type for each in self.header_args]
        self.check_types("result", self.result_types, "iter_args gives", carried, self)
        self.check_types("carried 'do' argument", received, "iter_args gives", carried, self)
        self.check_types("result", carried, "its body yields", end.operand_types, end)


def _while_storages(op: WhileOp) -> Iterator[Storage]:
    for index, arg in enumerate(op.header_args):
        yield Storage((Operand(op, index), Operand(op.back_edge, index)), (arg,))
    for index, holders in enumerate(zip(op.body_args, op.results, strict=True)):
        yield Storage((Operand(op.condition_op, 1 + index),), holders)


class WhileOp(StructuredOp, LoopLike):
    """Loops while its condition holds. Its two tuples are independent, and either may be empty."""

    name = "low.scf.while"
    traits = low_traits(StorageRelation(_while_storages))
    REGIONS = 2
    PROPERTIES: ClassVar = {"schedule": DictionaryAttr}
    EFFECTS = Effect.TRAPS

    def __init__(
        self,
        inits: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        before: Region,
        after: Region,
    ) -> None:
        super().__init__(inits, result_types, regions=[before, after])

    @property
    def before(self) -> Block:
        return self.regions[0].block

    @property
    def after(self) -> Block:
        return self.body

    @property
    def condition_op(self) -> ConditionOp:
        assert isinstance(self.before.last_op, ConditionOp)
        return self.before.last_op

    @property
    def condition(self) -> SSAValue:
        return self.condition_op.condition

    @property
    def inits(self) -> Sequence[SSAValue]:
        return tuple(self.operands)

    @property
    def header_args(self) -> Sequence[BlockArgument]:
        return self.before.args

    @property
    def body_args(self) -> Sequence[BlockArgument]:
        return self.after.args

    @property
    def forwarded(self) -> Sequence[SSAValue]:
        return self.condition_op.forwarded

    def check(self) -> None:
        self.check_spelling("schedule")
        condition = self.check_region(0, "before", ConditionOp)
        end = self.check_region(1, "after", YieldOp)
        condition.check_registers("operand", [condition.condition])
        header = self.before.arg_types
        self.check_types("initial value", self.operand_types, "'before' takes", header, self)
        self._check_body_tuple(condition)
        yields, yielded = "'after' yields", end.operand_types
        self.check_types("'before' argument", header, yields, yielded, end, YIELD_RULES)

    def _check_body_tuple(self, condition: ConditionOp) -> None:
        """Counts come before types. The loop is at fault if its own two lists differ."""
        received, results = self.after.arg_types, self.result_types
        forwarded = [each.type for each in condition.forwarded]
        if len(received) != len(results) or len(forwarded) == len(received):
            listed = ", ".join(map(spell, forwarded))
            note = note_at(condition, f"the condition forwards ({listed})")
            self.check_types("result", results, "'after' takes", received, note, FORWARDED_RULES)
        takes = "the loop's 'after' region takes"
        condition.check_types("forwarded value", forwarded, takes, received, self, FORWARDED_RULES)
