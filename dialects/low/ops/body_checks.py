"""The rules that span a function's body: scopes, dominance, and its target.

They run whether or not the ops inside have been verified, so they assume nothing about them.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from xdsl.ir import Attribute, Block, ErasedSSAValue, Operation, Region, SSAValue

from ren.dialects.dominance import dominator_walk
from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.low.descriptors import DescriptorSet, layout_of
from ren.dialects.low.names import describe
from ren.dialects.low.ops.base import LowOp, note_at_definition, terminator_of
from ren.dialects.low.ops.branches import CondBranchOp, ScopeMarker, describe_block
from ren.dialects.low.ops.calls import CallOp
from ren.dialects.low.ops.functions import CodeOwner, FragmentOp, FunctionLike
from ren.dialects.low.ops.instructions import InstructionOp
from ren.dialects.low.ops.path_checks import check_schedule_scopes, check_ties
from ren.dialects.low.ops.structured import ConditionOp, ForOp, IfOp
from ren.dialects.low.types import MAX_REGISTER_BITS, RegType, spell
from ren.errors import did_you_mean


def check_body(function: CodeOwner) -> None:
    checker = _BodyChecker(function)
    if isinstance(function, FunctionLike):
        for type_ in (*function.parameter_types, *function.return_types):
            checker.check_class(function, type_)
    if function.regions:
        checker.run()


def class_fault(within: DescriptorSet, type_: RegType) -> str | None:
    """Why `type_` is not a register of that set."""
    name, units, value_type = type_.data
    if name not in within.classes:
        hint = did_you_mean(name, within.classes)
        return f"uses register class '{name}', which is not in descriptor set {within.name}{hint}"
    allowed = within.classes[name].value_types
    if allowed is not None and (units != 1 or (value_type or "") not in allowed):
        return f"uses {spell(type_)}, which is not a type of descriptor set {within.name}"
    return None


class _BodyChecker:
    def __init__(self, function: CodeOwner) -> None:
        self.function = function
        self.set = function.descriptor_set
        self.known_types: set[int] = set()
        self.visible: dict[SSAValue, Block] = {}
        """Each value in scope, with the function's block that holds its definition."""
        self.consumers: list[LowOp] = []
        self.has_scope_markers = False

    @cached_property
    def visit_times(self) -> dict[tuple[Block, bool], int]:
        """When a walk of the dominator tree enters and leaves each reachable block."""
        return {visit: time for time, visit in enumerate(dominator_walk(self.function.body))}

    def dominates(self, first: Block, second: Block) -> bool:
        """Every block dominates one that cannot be reached."""
        times = self.visit_times
        if (second, True) not in times or (first, True) not in times:
            return (second, True) not in times
        return times[first, True] <= times[second, True] < times[first, False]

    def run(self) -> None:
        function = self.function
        assert function.entry
        for block in function.body.blocks:
            self.check_block(block, block, function)
            if block is not function.entry:
                function.check_registers(f"{describe_block(block)}: argument", block.args)
            may_run_off = isinstance(function, FragmentOp) and block.next_block is None
            if terminator_of(block) is None and not may_run_off:
                raise self.unterminated(block)
        if self.consumers:
            check_ties(function, self.consumers)
        if self.has_scope_markers:
            check_schedule_scopes(function)

    def unterminated(self, block: Block) -> InvalidOp:
        which = "its entry block" if block is self.function.entry else describe_block(block)
        notes = [note_at(block.last_op, "the block ends here")] if block.last_op else []
        message = f"needs a terminator (low.return, low.br or low.cond_br) at the end of {which}"
        return self.function.invalid(message, *notes)

    def check_class(self, op: Operation, type_: Attribute) -> None:
        if isinstance(type_, RegType) and (fault := class_fault(self.set, type_)):
            raise InvalidOp(op, fault)
        self.known_types.add(id(type_))

    def define(self, values: Iterable[SSAValue], op: Operation, outermost: Block) -> None:
        for value in values:
            self.visible[value] = outermost
            if id(value.type) not in self.known_types:
                self.check_class(op, value.type)

    def check_block(self, block: Block, outermost: Block, owner: Operation) -> None:
        visible = self.visible
        self.define(block.args, owner, outermost)
        for op in block.ops:
            for operand in op.operands:
                if visible.get(operand) is not outermost:
                    self.check_distant_use(op, operand, outermost)
            if isinstance(op, InstructionOp):
                self.check_instruction(op)
            else:
                self.check_other(op)
                for region in op.regions:
                    self.check_nested(region, outermost, op)
            self.define(op.results, op, outermost)

    def check_nested(self, region: Region, outermost: Block, owner: Operation) -> None:
        count = len(self.visible)
        for block in region.blocks:
            self.check_block(block, outermost, owner)
        while len(self.visible) > count:
            self.visible.popitem()

    def check_distant_use(self, op: Operation, value: SSAValue, outermost: Block) -> None:
        if value in self.visible:
            if self.dominates(self.visible[value], outermost):
                return
            fault = "whose definition does not dominate this use"
        elif isinstance(value, ErasedSSAValue):
            raise InvalidOp(op, "uses a value that has been erased")
        else:
            owner = value.owner
            region = owner.parent if isinstance(owner, Block) else owner.parent_region()
            if not self.function.is_ancestor(owner):
                fault = "which is defined outside the function"
            elif isinstance(owner, Operation) and owner is not op and owner.is_ancestor(op):
                fault = "which exists only after the op that this one is nested in"
            elif region is not None and region.is_ancestor(op):
                fault = "before its definition"
            else:
                fault = "which is not visible outside the region that defines it"
        notes = note_at_definition(value, "is defined here")
        raise InvalidOp(op, f"uses {describe(value)}, {fault}", *notes)

    def check_instruction(self, op: InstructionOp) -> None:
        key = op.descriptor.key
        if key not in self.set.by_key:
            raise op.invalid(f"'{key}' is not in descriptor set {self.set.name}")
        if "ties" in op.properties:
            self.consumers.append(op)

    def check_other(self, op: Operation) -> None:
        within = self.set
        if not isinstance(op, LowOp):
            raise InvalidOp(op, "cannot be inside a low function, which holds only low ops")
        if reason := within.forbidden_ops.get(op.name):
            raise op.invalid(f"cannot be used on {within.name}: {reason}")
        if op.ties:
            self.consumers.append(op)
        self.has_scope_markers |= isinstance(op, ScopeMarker)
        if isinstance(op, CallOp):
            self.check_call(op)
        first = op.operands[0].type if op.operands else None
        if not isinstance(first, RegType):
            return
        if isinstance(op, IfOp | ConditionOp | CondBranchOp):
            if within.condition not in (None, first):
                assert within.condition is not None
                raise op.invalid(
                    f"condition must be {spell(within.condition)} on {within.name}, "
                    f"but has type {spell(first)}"
                )
        elif isinstance(op, ForOp) and first not in (within.counters or [first]):
            raise op.invalid(f"cannot count in {spell(first)} on {within.name}: use an integer")
        elif isinstance(op, ForOp) and layout_of(first).bits > MAX_REGISTER_BITS:
            limit = f"the limit is {MAX_REGISTER_BITS} bits"
            raise op.invalid(f"cannot count in {spell(first)}: {limit}")

    def check_call(self, call: CallOp) -> None:
        def target(function: CodeOwner) -> str:
            return f"target @{function.target}" if function.target else "no target"

        callee, name = call.callee, f"@{call.callee_name}"
        if callee.target != self.function.target:
            raise call.invalid(
                f"is in a function with {target(self.function)}, but {name} has {target(callee)}",
                note_at(callee, f"{name} is declared here"),
            )
