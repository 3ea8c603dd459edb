"""The rules that span a function's body: scopes, dominance, its target, and ties.

They run whether or not the ops inside have been verified, so they assume nothing about them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from xdsl.ir import Attribute, Block, ErasedSSAValue, Operation, Region, SSAValue

from ren.dialects.dominance import dominator_walk, reverse_postorder, successors
from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import DescriptorSet
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.names import describe
from ren.dialects.low.ops.base import note_at_definition, terminator_of
from ren.dialects.low.ops.branches import ScopeMarker, describe_block
from ren.dialects.low.types import RegType, spell
from ren.errors import did_you_mean


def check_body(function: ops.CodeOwner) -> None:
    checker = _BodyChecker(function)
    if isinstance(function, ops.FunctionLike):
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
    def __init__(self, function: ops.CodeOwner) -> None:
        self.function = function
        self.set = function.descriptor_set
        self.known_types: set[int] = set()
        self.visible: dict[SSAValue, Block] = {}
        """Each value in scope, with the function's block that holds its definition."""
        self.consumers: list[ops.LowOp] = []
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

    @cached_property
    def position(self) -> dict[Operation, int]:
        return {op: index for index, op in enumerate(self.function.walk())}

    def run(self) -> None:
        function = self.function
        assert function.entry
        for block in function.body.blocks:
            self.check_block(block, block, function)
            if block is not function.entry:
                function.check_registers(f"{describe_block(block)}: argument", block.args)
            may_run_off = isinstance(function, ops.FragmentOp) and block.next_block is None
            if terminator_of(block) is None and not may_run_off:
                raise self.unterminated(block)
        for op in self.consumers:
            for value in op.consumed:
                self.check_consumption(op, value)
        if self.has_scope_markers:
            self.check_schedule_scopes()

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
            if isinstance(op, ops.InstructionOp):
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

    def check_instruction(self, op: ops.InstructionOp) -> None:
        key = op.descriptor.key
        if key not in self.set.by_key:
            raise op.invalid(f"'{key}' is not in descriptor set {self.set.name}")
        if "ties" in op.properties:
            self.consumers.append(op)

    def check_other(self, op: Operation) -> None:
        within = self.set
        if not isinstance(op, ops.LowOp):
            raise InvalidOp(op, "cannot be inside a low function, which holds only low ops")
        if reason := within.forbidden_ops.get(op.name):
            raise op.invalid(f"cannot be used on {within.name}: {reason}")
        if op.ties:
            self.consumers.append(op)
        self.has_scope_markers |= isinstance(op, ScopeMarker)
        if isinstance(op, ops.CallOp):
            self.check_call(op)
        first = op.operands[0].type if op.operands else None
        if not isinstance(first, RegType):
            return
        if isinstance(op, ops.IfOp | ops.ConditionOp | ops.CondBranchOp):
            if within.condition not in (None, first):
                assert within.condition is not None
                raise op.invalid(
                    f"condition must be {spell(within.condition)} on {within.name}, "
                    f"but has type {spell(first)}"
                )
        elif isinstance(op, ops.ForOp) and first not in (within.counters or [first]):
            raise op.invalid(f"cannot count in {spell(first)} on {within.name}: use an integer")

    def check_call(self, call: ops.CallOp) -> None:
        def target(function: ops.CodeOwner) -> str:
            return f"target @{function.target}" if function.target else "no target"

        callee, name = call.callee, f"@{call.callee_name}"
        if callee.target != self.function.target:
            raise call.invalid(
                f"is in a function with {target(self.function)}, but {name} has {target(callee)}",
                note_at(callee, f"{name} is declared here"),
            )

    def check_consumption(self, consumer: ops.LowOp, value: SSAValue) -> None:
        for user in self.later_users(consumer, value):
            if user is consumer:
                message = f"consumes {describe(value)} again each time around the loop"
                raise consumer.invalid(message, *note_at_definition(value, "is defined outside it"))
            consumed = note_at(consumer, f"{describe(value)} is consumed here")
            raise InvalidOp(user, f"uses {describe(value)} after it has been consumed", consumed)

    def later_users(self, consumer: Operation, value: SSAValue) -> Iterator[Operation]:
        """The users of `value` that can run after `consumer` without its definition between."""
        users = sorted(
            {use.operation for use in value.uses if use.operation in self.position},
            key=lambda user: (user is consumer, self.position[user]),
        )
        home = value.owner if isinstance(value.owner, Block) else value.owner.parent
        node = consumer
        while True:
            block, around = node.parent, node.parent_op()
            assert block is not None and around is not None
            for user in users:
                after = self.position[user] > self.position[node] and not node.is_ancestor(user)
                if after and block.is_ancestor(user):
                    yield user
            if around is self.function:
                yield from self.users_in_later_blocks(users, block, home)
                return
            if block is home:
                return
            if isinstance(around, LoopLike):
                yield from (
                    user for user in users if user is not around and around.is_ancestor(user)
                )
            node = around

    def users_in_later_blocks(
        self, users: list[Operation], start: Block, home: Block | None
    ) -> Iterator[Operation]:
        """Searches back from each use, so that it stays within the value's live range."""
        following, seen = successors(start), {home}
        for user in users:
            pending = [self.function.body.find_ancestor_block_in_region(user.parent or start)]
            while pending:
                block = pending.pop()
                if block is None or block in seen:
                    continue
                if block in following:
                    yield user
                seen.add(block)
                pending += block.predecessors()

    def check_schedule_scopes(self) -> None:
        phased = self.function.clause_word("schedule") == "phased"
        depth_at = {self.function.entry: 0}
        for block in reverse_postorder(self.function.body):
            depth = depth_at[block]
            for op in block.ops:
                closes = isinstance(op, ops.ScheduleEndOp)
                if not depth and (closes or (isinstance(op, ops.SchedulePhaseOp) and not phased)):
                    raise InvalidOp(
                        op, "has no open scheduling scope; low.schedule.begin opens one"
                    )
                depth += isinstance(op, ops.ScheduleBeginOp) - closes
            assert block.last_op is not None
            if depth and not successors(block):
                raise InvalidOp(block.last_op, "leaves the function with a scheduling scope open")
            for successor in successors(block):
                if depth_at.setdefault(successor, depth) != depth:
                    raise InvalidOp(
                        block.last_op,
                        f"reaches {describe_block(successor)} at scheduling depth {depth}, "
                        f"but another path reaches it at depth {depth_at[successor]}",
                    )
