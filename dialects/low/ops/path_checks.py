"""The rules that hold along each path through a function: ties, and scheduling scopes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xdsl.ir import Block, Operation, SSAValue

from ren.dialects.dominance import reverse_postorder, successors
from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.names import describe
from ren.dialects.low.ops.base import LowOp, note_at_definition
from ren.dialects.low.ops.branches import (
    ScheduleBeginOp,
    ScheduleEndOp,
    SchedulePhaseOp,
    describe_block,
)
from ren.dialects.low.ops.functions import CodeOwner


def check_ties(function: CodeOwner, consumers: Iterable[LowOp]) -> None:
    """No use of a value may follow the op that consumes it."""
    paths = _Paths(function)
    for op in consumers:
        for value in op.consumed:
            paths.check_consumption(op, value)


class _Paths:
    def __init__(self, function: CodeOwner) -> None:
        self.function = function
        self.position = {op: index for index, op in enumerate(function.walk())}

    def check_consumption(self, consumer: LowOp, value: SSAValue) -> None:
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


def check_schedule_scopes(function: CodeOwner) -> None:
    phased = function.clause_word("schedule") == "phased"
    depth_at = {function.entry: 0}
    for block in reverse_postorder(function.body):
        depth = depth_at[block]
        for op in block.ops:
            closes = isinstance(op, ScheduleEndOp)
            if not depth and (closes or (isinstance(op, SchedulePhaseOp) and not phased)):
                raise InvalidOp(op, "has no open scheduling scope; low.schedule.begin opens one")
            depth += isinstance(op, ScheduleBeginOp) - closes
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
