"""sccp: sparse conditional constant propagation, after Wegman and Zadeck.

Needs: valid IR. It looks at one function at a time, so run inline first to see through calls.
Leaves: a constant in the place of each value that is the same on every path that can run, through
branches and around loops. The branches stay, for canonicalize. No op that would trap is folded.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.low.arithmetic import to_bits
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops import CodeOwner, ConstOp, CopyOp, InstructionOp, enclosing_function
from ren.passes.general.flow import Edge, edges, selector
from ren.passes.low.editor import erase
from ren.passes.low.folding import evaluate
from ren.passes.low.function_pass import FunctionPass
from ren.passes.standard.folding import fold, number_of

_CONSTANTS = ("arith.constant", "ring.constant", "low.const")

Known = Operation | None
"""A constant op that gives the value, or None if the value varies."""


@dataclass(frozen=True)
class Sccp(FunctionPass):
    name = "sccp"

    def run_on(self, function: CodeOwner) -> None:
        _propagate(function.body)

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        _propagate(module.body)


def _propagate(region: Region) -> None:
    for value, constant in _Analysis(region).known.items():
        owner = value.owner
        if constant is None or constant is owner:
            continue
        place = owner.first_op if isinstance(owner, Block) else owner
        if value.first_use is not None and place is not None and place.parent is not None:
            copy = constant.clone()
            copy.location, copy.attributes = place.location, {}
            copy.results[0].name_hint = value.name_hint
            place.parent.insert_op_before(copy, place)
            value.replace_all_uses_with(copy.results[0])
        if isinstance(owner, Operation) and not owner.regions:
            erase(owner)


class _Analysis:
    """A value is absent from `known` until a path reaches it, and changes at most once more."""

    def __init__(self, region: Region) -> None:
        self.known: dict[SSAValue, Known] = {}
        self._reached: set[Block | None] = set()
        self._pending: list[Operation] = []
        self._take(Edge(region.blocks[0], region.blocks[0].args, None))
        while self._pending:
            op = self._pending.pop()
            if op.parent in self._reached and all(value in self.known for value in op.operands):
                self._visit(op)

    def _visit(self, op: Operation) -> None:
        if len(op.results) == 1 and not op.regions and not op.successors:
            self._merge(op.results[0], _result_of(op, [self.known[each] for each in op.operands]))
            return
        deciding = selector(op)
        for edge in edges(op, None if deciding is None else _integer(self.known[deciding])):
            self._take(edge)

    def _take(self, edge: Edge) -> None:
        block, targets, sources = edge
        if sources is None or len(sources) != len(targets):
            sources = ()
        constants = [self.known[source] for source in sources] or [None] * len(targets)
        for target, constant in zip(targets, constants, strict=True):
            self._merge(target, constant)
        if block is not None and block not in self._reached:
            self._reached.add(block)
            self._pending += reversed(block.ops)

    def _merge(self, value: SSAValue, constant: Known) -> None:
        if constant is not None and constant.results[0].type != value.type:
            constant = None
        if value in self.known:
            before = self.known[value]
            if before is None or (constant is not None and _are_equal(before, constant)):
                return
            constant = None
        self.known[value] = constant
        self._pending += (use.operation for use in value.uses)


def _result_of(op: Operation, operands: Sequence[Known]) -> Known:
    if op.name in _CONSTANTS:
        return op
    if op.name == "arith.select" and (chosen := _integer(operands[0])) is not None:
        return operands[1 if chosen else 2]
    if type(op) is CopyOp and not op.effects:
        return operands[0]
    if type(op) is InstructionOp:
        values = [each.value for each in operands if isinstance(each, ConstOp)]
        if not 0 < len(values) == len(operands):
            return None
        return evaluate(op, values, enclosing_function(op).descriptor_set)
    return fold(op, list(map(number_of, operands)))


def _integer(constant: Known) -> int | None:
    if isinstance(constant, ConstOp):
        return to_bits(constant.value, layout_of(constant.result.type))
    number = number_of(constant)
    return number.value.data if isinstance(number, IntegerAttr) else None


def _are_equal(one: Operation, other: Operation) -> bool:
    """Of two constants of one type. A descriptor set may have several ways to write an integer."""
    if isinstance(one, ConstOp) and not layout_of(one.result.type).is_float:
        return _integer(one) == _integer(other)
    return (one.name, one.properties) == (other.name, other.properties)
