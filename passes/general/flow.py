"""Where control goes from an op, and which values go along, in `cf`, `scf` and `low`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, SSAValue


class Edge(NamedTuple):
    block: Block | None
    """The block that it enters; None if it leaves a region for the op's results."""
    targets: Sequence[SSAValue]
    sources: Sequence[SSAValue] | None
    """None if nothing is known of what the targets receive."""


def _kind(op: Operation | None) -> str:
    """The two dialects name their structured ops alike."""
    return op.name.removeprefix("low.") if op else ""


def selector(op: Operation) -> SSAValue | None:
    """The operand that decides which edge is taken."""
    decides = _kind(op) in ("scf.if", "scf.condition", "cond_br", "cf.cond_br", "cf.switch")
    return op.operands[0] if decides else None


def edges(op: Operation, selected: int | None) -> Iterator[Edge]:
    """Those that can be taken. `selected` is the value of the selector, if that is known."""
    operands, parent = list(op.operands), op.parent_op()
    if (choices := _choices(op)) is not None:
        if_true, if_false = choices
        yield from if_true if selected != 0 else ()
        yield from if_false if not selected else ()
    elif isinstance(op, cf.SwitchOp):
        values = op.case_values.get_values() if op.case_values else ()
        cases = list(zip(values, map(_into, op.case_blocks, op.case_operand), strict=True))
        yield from (edge for value, edge in cases if selected in (None, value))
        if selected not in values:
            yield _into(op.default_block, op.default_operands)
    elif _kind(op) in ("br", "cf.br"):
        yield _into(op.successors[0], operands)
    elif _kind(op) == "scf.for":
        body = op.regions[0].block
        yield Edge(body, body.args[:1], None)
        yield from _around(op, operands[3 : 3 + len(op.results)])
    elif _kind(op) == "scf.while":
        yield _into(op.regions[0].block, operands)
    elif _kind(op) == "scf.yield" and parent is not None:
        if _kind(parent) == "scf.for":
            yield from _around(parent, operands)
        elif _kind(parent) == "scf.while":
            yield _into(parent.regions[0].block, operands)
        elif _kind(parent) == "scf.if":
            yield Edge(None, parent.results, operands)
    else:
        entries = [region.first_block for region in op.regions if region.first_block]
        yield from (Edge(block, block.args, None) for block in (*entries, *op.successors))
        yield Edge(None, op.results, None)


def _choices(op: Operation) -> tuple[list[Edge], list[Edge]] | None:
    """The edges for a true condition, and those for a false one."""
    if isinstance(op, cf.ConditionalBranchOp):
        return [_into(op.then_block, op.then_arguments)], [_into(op.else_block, op.else_arguments)]
    if _kind(op) == "cond_br":
        return [_into(op.successors[0], ())], [_into(op.successors[1], ())]
    if _kind(op) == "scf.if":
        if_true, if_false = ([_into(r.blocks[0], ())] if r.blocks else [] for r in op.regions)
        return if_true, if_false
    if _kind(op) == "scf.condition" and (loop := op.parent_op()) is not None:
        forwarded = list(op.operands)[1:]
        return [_into(loop.regions[1].block, forwarded)], [Edge(None, loop.results, forwarded)]
    return None


def _into(block: Block, sources: Sequence[SSAValue]) -> Edge:
    return Edge(block, block.args, sources)


def _around(loop: Operation, carried: Sequence[SSAValue]) -> Iterator[Edge]:
    """Into the next iteration of a counted loop, and out of it."""
    body = loop.regions[0].block
    yield Edge(body, body.args[1:], carried)
    yield Edge(None, loop.results, carried)
