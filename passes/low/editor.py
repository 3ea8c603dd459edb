"""Changing a `low` function without breaking its ties.

A value that a tie consumes may gain no uses, and its consumer may not be handed a value that
others still need. Every replacement here goes through a `low.copy` where that could happen.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from ren.dialects.low.arithmetic import Value
from ren.dialects.low.attributes import COMMENT, TRAILING_COMMENT
from ren.dialects.low.ops import CodeOwner, ConstOp, CopyOp, LowOp, make_constant
from ren.passes.low.walk import ops_in


class Editor:
    def __init__(self, function: CodeOwner) -> None:
        self.descriptor_set = function.descriptor_set
        self.consumed = {
            value
            for op in ops_in(function)
            if isinstance(op, LowOp) and op.ties
            for value in op.consumed
        }
        self._constants: dict[tuple[Attribute, ...], Value] = {}

    def constant(self, value: SSAValue) -> Value | None:
        """As `constant_value`, but each distinct constant is evaluated once."""
        if type(value) is not OpResult or type(op := value.op) is not ConstOp:
            return None
        key = (value.type, *op.properties.values())
        if key not in self._constants:
            self._constants[key] = op.value
        return self._constants[key]

    def can_merge(self, old: SSAValue, new: SSAValue) -> bool:
        return old not in self.consumed and new not in self.consumed

    def insert(self, op: Operation, before: Operation) -> Sequence[SSAValue]:
        """The new op takes the source location of `before`."""
        assert before.parent is not None
        op.location = before.location
        before.parent.insert_op_before(op, before)
        return op.results

    def insert_constant(self, type_: Attribute, value: Value, before: Operation) -> SSAValue:
        op = make_constant(self.descriptor_set, type_, value)
        assert op is not None, (type_, value)
        return self.insert(op, before)[0]

    def stand_in(self, old: SSAValue, new: SSAValue, before: Operation) -> SSAValue:
        """What the users of `old` may use from `before` on: `new`, or else a copy of it."""
        if old.first_use is None or self.can_merge(old, new):
            return new
        (copy,) = self.insert(CopyOp([new], [new.type]), before)
        if old in self.consumed:
            self.consumed.add(copy)
        return copy

    def rebind(self, olds: Sequence[SSAValue], news: Sequence[SSAValue], before: Operation) -> None:
        for old, new in zip(olds, news, strict=True):
            old.replace_all_uses_with(self.stand_in(old, new, before))

    def replace(self, op: Operation, values: Sequence[SSAValue]) -> None:
        """Erase `op`, and use values that are available just before it for its results."""
        self.rebind(op.results, values, op)
        erase(op)

    def take_over(self, old: SSAValue, fresh: SSAValue) -> None:
        """Give all uses of `old` to a value that has none yet."""
        old.replace_all_uses_with(fresh)
        if old in self.consumed:
            self.consumed.add(fresh)

    def supersede(self, op: Operation, successor: Operation, results: Sequence[SSAValue]) -> None:
        """Erase `op` for a new op before it, some of whose `results` are now those of `op`."""
        for old, new in zip(op.results, results, strict=True):
            self.take_over(old, new)
        successor.attributes.update(op.attributes)
        erase(op)

    def inline(self, block: Block, args: Sequence[SSAValue], before: Operation) -> list[SSAValue]:
        """Move all but the terminator of `block`, and give the terminator's operands."""
        assert before.parent is not None
        self.rebind(block.args, args, before)
        *ops, terminator = block.ops
        before.parent.insert_ops_before([block.detach_op(op) for op in ops], before)
        return list(terminator.operands)

    def clone(self, block: Block, args: Sequence[SSAValue], before: Operation) -> list[SSAValue]:
        """As `inline`, but with copies of the ops. The copies have no comments."""
        assert before.parent is not None
        mapping: dict[SSAValue, SSAValue] = {
            arg: self.stand_in(arg, value, before)
            for arg, value in zip(block.args, args, strict=True)
        }
        *ops, terminator = block.ops
        for op in ops:
            copy = op.clone(mapping) if op.regions else op.clone_without_regions(mapping)
            for part in copy.walk():
                part.attributes.pop(COMMENT, None)
                part.attributes.pop(TRAILING_COMMENT, None)
            before.parent.insert_op_before(copy, before)
        if self.consumed:
            self.consumed.update(new for old, new in mapping.items() if old in self.consumed)
        return [mapping.get(value, value) for value in terminator.operands]


def erase(op: Operation) -> None:
    """The caller sees to it that the uses of its results go too."""
    assert op.parent is not None
    op.parent.detach_op(op).drop_all_references()


def block_like(values: Sequence[SSAValue]) -> Block:
    """A new block whose arguments have the types and names of `values`."""
    block = Block(arg_types=[value.type for value in values])
    for arg, value in zip(block.args, values, strict=True):
        arg.name_hint = value.name_hint
    return block


def end_with(block: Block, terminator: Operation, like: Operation) -> Operation:
    terminator.location = like.location
    block.add_op(terminator)
    return terminator
