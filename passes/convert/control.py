"""Rules for `scf`, `cf`, and the calls and returns of `func`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects import cf
from xdsl.dialects.builtin import DenseArrayBase
from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.attributes import to_python
from ren.dialects.low.signature import Unsupported, numbers_of
from ren.passes.convert.allocation import free_call_heap
from ren.passes.convert.converter import Converter, attribute, register_types, rule
from ren.passes.convert.elementwise import bit_patterns_of
from ren.passes.convert.emitter import Emitter
from ren.passes.convert.integers import Integers
from ren.passes.convert.symbols import low_name

Arm = Callable[[], Sequence[SSAValue]]


def choose(e: Emitter, condition: SSAValue, yes: Arm, no: Arm) -> Sequence[SSAValue]:
    with e.if_(condition):
        e.yield_(*yes())
        e.else_()
        e.yield_(*no())
    return e.results


def only_block(region: Region) -> Block:
    if len(region.blocks) != 1:
        raise Unsupported("only a function's own body may have several blocks")
    return region.block


def branches(c: Converter, op: Operation, condition: SSAValue) -> Sequence[SSAValue]:
    """Runs the first region of `op`, or else its second, which may be empty."""
    with c.e.if_(condition):
        c.e.yield_(*c.inline(only_block(op.regions[0])))
        if op.regions[1].blocks:
            c.e.else_()
            c.e.yield_(*c.inline(only_block(op.regions[1])))
    return c.e.results


@rule("scf.if")
def _if(c: Converter, op: Operation) -> Sequence[SSAValue]:
    return branches(c, op, c.scalar(op.operands[0]))


@rule("scf.for")
def _for(c: Converter, op: Operation) -> Sequence[SSAValue]:
    integers = Integers(c.e, numbers_of(op.operands[0].type))
    signed = op.get_attr_or_prop("unsignedCmp") is None
    lower, upper, step = (integers.widened(r, signed, "i32") for r in c.read(op.operands[:3]))
    with c.e.for_(lower, upper, step, c.read(op.operands[3:]), signed=signed) as (count, *carried):
        c.e.yield_(*c.inline(only_block(op.regions[0]), [integers.wrap(count), *carried]))
    return c.e.results


@rule("scf.while")
def _while(c: Converter, op: Operation) -> Sequence[SSAValue]:
    before, after = map(only_block, op.regions)
    with c.e.while_(c.read(op.operands)) as header:
        forwarded = c.e.condition(*c.inline(before, header))
        c.e.yield_(*c.inline(after, forwarded))
    return c.e.results


@rule("scf.index_switch")
def _index_switch(c: Converter, op: Operation) -> Sequence[SSAValue]:
    """Halves the sorted cases, so that many of them do not nest deeply."""
    default, *blocks = map(only_block, op.regions)
    numbers = map(int, attribute(op, "cases", DenseArrayBase).get_values())
    cases = sorted(zip(numbers, blocks, strict=True), key=lambda case: case[0])
    e, selector = c.e, c.scalar(op.operands[0])

    def search(among: list[tuple[int, Block]]) -> Sequence[SSAValue]:
        if len(among) == 1:
            return c.inline(among[0][1])
        lower, upper = among[: len(among) // 2], among[len(among) // 2 :]
        is_lower = e.op("cmp.slt", selector, upper[0][0])
        return choose(e, is_lower, partial(search, lower), partial(search, upper))

    if not cases:
        return c.inline(default)
    listed = reduce(partial(e.op, "or"), [e.op("cmp.eq", selector, case) for case, _ in cases])
    return choose(e, listed, partial(search, cases), partial(c.inline, default))


@rule("scf.execute_region", "memref.alloca_scope")
def _region(c: Converter, op: Operation) -> Sequence[SSAValue]:
    return c.inline(only_block(op.regions[0]))


@rule("func.call")
def _call(c: Converter, op: Operation) -> Sequence[SSAValue]:
    assert isinstance(op, CallOp)
    callee = low_name(op.callee.root_reference.data)
    return c.e.insert(ops.CallOp(callee, c.read(op.operands), register_types(op.result_types)))


@rule("func.return")
def _return(c: Converter, op: Operation) -> None:
    free_call_heap(c)
    c.e.return_(*c.read(op.operands))


@rule("cf.assert")
def _assert(c: Converter, op: Operation) -> None:
    message = op.get_attr_or_prop("msg")
    c.e.perform("require", c.scalar(op.operands[0]), message=to_python(message) if message else "")


@rule("cf.br")
def _branch(c: Converter, op: Operation) -> None:
    c.e.insert(ops.BranchOp(c.blocks[op.successors[0]], c.read(op.operands)))


def _new_block(c: Converter, after: Block) -> Block:
    block, region = Block(), c.blocks[after].parent
    assert region is not None
    region.insert_block_after(block, c.blocks[after])
    return block


def _edge(c: Converter, op: Operation, target: Block, passed: Sequence[SSAValue]) -> Block:
    """`low.cond_br` passes no values, so a block on the way does."""
    if not passed:
        return c.blocks[target]
    assert op.parent is not None
    block, jump = _new_block(c, op.parent), ops.BranchOp(c.blocks[target], c.read(passed))
    jump.location = op.location
    block.add_op(jump)
    return block


@rule("cf.cond_br")
def _conditional_branch(c: Converter, op: Operation) -> None:
    assert isinstance(op, cf.ConditionalBranchOp)
    yes = _edge(c, op, op.then_block, op.then_arguments)
    no = _edge(c, op, op.else_block, op.else_arguments)
    c.e.insert(ops.CondBranchOp(c.scalar(op.cond), yes, no))


@rule("cf.switch")
def _switch(c: Converter, op: Operation) -> None:
    assert isinstance(op, cf.SwitchOp) and op.parent is not None
    kind = numbers_of(op.flag.type)
    flag = Integers(c.e, kind).unsigned(c.scalar(op.flag))
    numbers = bit_patterns_of(op.case_values, kind) if op.case_values else []
    for number, target, passed in zip(numbers, op.case_blocks, op.case_operand, strict=True):
        matches, rest = c.e.op("cmp.eq", flag, number), _new_block(c, op.parent)
        c.e.insert(ops.CondBranchOp(matches, _edge(c, op, target, passed), rest))
        c.e.start_block(rest)
    c.e.insert(ops.BranchOp(c.blocks[op.default_block], c.read(op.default_operands)))
