"""What passes ask of an op in place of its class."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues
from xdsl.traits import OpTrait


class Operand(NamedTuple):
    """One operand position of one op."""

    op: Operation
    position: int

    @property
    def value(self) -> SSAValue:
        return self.op.operands[self.position]


class Storage(NamedTuple):
    """One register that goes by several names."""

    sources: tuple[Operand, ...]
    """The operands that are put in it. For a loop's header tuple: initial, then yielded."""
    holders: tuple[SSAValue, ...]
    """The block arguments and results that name it."""


@dataclass(frozen=True)
class StorageRelation(OpTrait):
    """Says which operands, block arguments and results of an op are one storage."""

    groups: Callable[[Any], Iterable[Storage]]


def storages(op: Operation) -> list[Storage]:
    """Empty for an op without the trait."""
    relation = op.get_trait(StorageRelation)
    return list(relation.groups(op)) if relation else []


def erase_storages(op: Operation, dead: Sequence[Storage]) -> None:
    """Take some of its `storages` out of an op with regions, in place.

    Nothing may use their holders, other than their own sources.
    """
    dropped = {source for storage in dead for source in storage.sources}
    for user in {source.op for source in dropped}:
        user.operands = [v for i, v in enumerate(user.operands) if (user, i) not in dropped]
    holders = {holder for storage in dead for holder in storage.holders}
    for holder in holders:
        if isinstance(holder, BlockArgument):
            holder.block.erase_arg(holder)
        else:
            holder.erase()
    kept: list[OpResult] = [result for result in op.results if result not in holders]
    for index, result in enumerate(kept):
        result.index = index
    op.results = SSAValues(kept)


class Bounds(NamedTuple):
    """The counter runs from `lower` up to but not including `upper`, and never wraps."""

    counter: BlockArgument
    lower: SSAValue
    upper: SSAValue
    step: SSAValue
    signed: bool


class LoopLike(Operation, ABC):
    """A loop whose regions are single blocks that run in order, once each time around.

    The *header* tuple crosses the back edge: `inits`, then `next_values`, become `header_args`.
    The *body* tuple is what the last block receives as `body_args` or else, when the loop ends,
    the results. In a counted loop the two are the same.
    """

    @property
    @abstractmethod
    def inits(self) -> Sequence[SSAValue]: ...

    @property
    @abstractmethod
    def header_args(self) -> Sequence[BlockArgument]: ...

    @property
    @abstractmethod
    def body_args(self) -> Sequence[BlockArgument]: ...

    @property
    @abstractmethod
    def forwarded(self) -> Sequence[SSAValue]:
        """What becomes `body_args` or the results."""

    @property
    def bounds(self) -> Bounds | None:
        """None unless the op itself counts."""
        return None

    @property
    def condition(self) -> SSAValue | None:
        """What decides whether `body` runs again; None if `bounds` does."""
        return None

    @property
    def trip_count(self) -> int | None:
        """How often `body` runs, if `bounds` are constants."""
        return None

    @property
    def loop_blocks(self) -> list[Block]:
        return [region.block for region in self.regions]

    @property
    def body(self) -> Block:
        return self.regions[-1].block

    @property
    def back_edge(self) -> Operation:
        """The `low.scf.yield` that ends `body`."""
        assert self.body.last_op is not None
        return self.body.last_op

    @property
    def next_values(self) -> Sequence[SSAValue]:
        return tuple(self.back_edge.operands)

    def is_invariant(self, value: SSAValue) -> bool:
        """Whether `value` is defined outside the loop."""
        return not self.is_ancestor(value.owner)
