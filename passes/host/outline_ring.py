"""outline-ring: move each run of ring ops among a host's ops into a function of its own.

Needs: nothing; the ring ops may be at any of the twelve steps.
Leaves: ring ops only in functions from polys to polys. The new ones are private and `no_inline`,
and every poly that crosses a call has a domain.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ren.dialects.locations import error_at
from ren.dialects.ring import PolyType
from ren.dialects.ring.memory_ops import BecomesOp
from ren.dialects.ring.poly_ops import InttOp, NttOp
from ren.passes.host.functions import NO_INLINE, is_call_list, is_ring_function, is_ring_op
from ren.passes.host.inline import inline_calls
from ren.passes.host.runs import Run, host_blocks, runs_in
from ren.ring import Domain


@dataclass(frozen=True)
class OutlineRing(ModulePass):
    name = "outline-ring"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        outline_ring(op)


def outline_ring(module: ModuleOp) -> None:
    inline_calls(module)
    taken = {_name(op) for op in module.ops}
    for host in list(module.ops):
        if is_ring_op(host):
            raise error_at(host, "ring ops belong in a function, which returns their results")
        if isinstance(host, ModuleOp):
            outline_ring(host)
        elif _holds_graphs(host):
            names = (f"{_name(host) or 'host'}_ring{number}" for number in count())
            for function in _outline_runs(host, (name for name in names if name not in taken)):
                taken.add(function.sym_name.data)
                module.body.block.insert_op_before(function, host)


def _holds_graphs(host: Operation) -> bool:
    is_done = is_ring_function(host) or is_call_list(host)
    return not is_done and any(op.dialect_name() == "ring" for op in host.walk())


def _name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _outline_runs(host: Operation, names: Iterator[str]) -> Iterator[FuncOp]:
    if isinstance(host, FuncOp):
        for argument in host.args:
            if isinstance(type_ := argument.type, PolyType) and type_.domain is None:
                Rewriter.replace_value_with_new_type(
                    argument, PolyType.of(type_.ring, Domain.COEFF)
                )
    for block in host_blocks(host):
        for run in runs_in(block):
            members = set(run.ops)
            if results := [value for value in dict.fromkeys(run.exits) if value.owner in members]:
                yield _outline(run, results, next(names))
            for op in reversed(run.ops):
                block.erase_op(op)
    if isinstance(host, FuncOp) and host.get_return_op():
        host.update_function_type()  # type: ignore[no-untyped-call]


def _outline(run: Run, results: list[SSAValue], name: str) -> FuncOp:
    """Puts a call in the place of the run's results, and leaves its ops to be erased."""
    members = {inner for op in run.ops for inner in op.walk()}
    operands = (value for op in run.ops for value in op.operands)
    inputs = list(dict.fromkeys(value for value in operands if value.owner not in members))
    body = Block(arg_types=[value.type for value in inputs])
    for value, argument in zip(inputs, body.args, strict=True):
        if isinstance(value.type, PolyType) and value.type.domain is None:
            raise error_at(run.ops[0], "a poly from another op needs a domain in its type")
        argument.name_hint = value.name_hint
    inside: dict[SSAValue, SSAValue] = dict(zip(inputs, body.args, strict=True))
    # `ring.becomes` numbers the host's results, which are not this function's.
    body.add_ops([op.clone(inside) for op in run.ops if not isinstance(op, BecomesOp)])
    returned = [_held_in(inside[value], _domain(value, run, members), body) for value in results]
    body.add_op(end := ReturnOp(*returned))
    function = FuncOp(name, (body.arg_types, end.operand_types), Region(body), "private")
    function.attributes[NO_INLINE] = UnitAttr()
    call = CallOp(name, inputs, end.operand_types)
    function.location = call.location = end.location = run.ops[0].location
    assert run.end.parent is not None
    run.end.parent.insert_op_before(call, run.end)
    for old, new in zip(results, call.results, strict=True):
        new.name_hint = old.name_hint
        for use in [use for use in old.uses if use.operation not in members]:
            use.operation.operands[use.index] = new
    return function


def _domain(result: SSAValue, run: Run, members: set[Operation]) -> Domain:
    """Where its type leaves that open. As in the steps, later ring ops get the NTT."""
    if any(is_ring_op(use.operation) and use.operation not in members for use in result.uses):
        return Domain.NTT
    return run.reader.nodes[result].domain or Domain.COEFF


def _held_in(value: SSAValue, domain: Domain, body: Block) -> SSAValue:
    assert isinstance(value.type, PolyType) and isinstance(value.owner, Operation)
    if value.type.domain:
        return value
    result = PolyType.of(value.type.ring, domain)
    kind = NttOp if domain is Domain.NTT else InttOp
    body.add_op(transform := kind.create(operands=[value], result_types=[result]))
    transform.location = value.owner.location
    return transform.result
