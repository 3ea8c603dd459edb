"""Between a function of `limb` ops and the plan."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, FunctionType, IntAttr, LocationAttr, UnitAttr, i64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue

from ren.dialects.limb import (
    INSTR_OPS,
    AssembleOp,
    DenseOp,
    InstrOp,
    LaunchOp,
    MonomialOp,
    RowOp,
    YieldOp,
)
from ren.dialects.locations import error_at
from ren.dialects.ring.dense import residues_attr
from ren.dialects.ring.reader import argument_node, scalar_of
from ren.dialects.ring.types import IntType, PolyType
from ren.ir.op import Label, Operand
from ren.ir.plan import GATHERS, DenseRow, InputRow, Instr, Launch, Limb, MonomialRow, Output, Plan
from ren.ir.plan_check import plan_fault

_INTEGER = (IntType(),)
_limb_type = lru_cache(maxsize=1024)(PolyType.of)


def holds_plan(function: FuncOp) -> bool:
    return any(isinstance(op, AssembleOp) for block in function.body.blocks for op in block.ops)


def _shape(value: SSAValue) -> Any:
    assert isinstance(value.type, PolyType)
    return value.type.data


def _poly_arguments(block: Block) -> list[BlockArgument]:
    return [value for value in block.args if isinstance(value.type, PolyType)]


def read_plan(function: FuncOp) -> Plan:
    limbs: dict[SSAValue, Limb] = {}
    launches: dict[Launch, LaunchOp] = {}
    offsets: dict[Limb, int] = {}
    if len(function.body.blocks) > 1:
        raise error_at(function, "a function of launches has one block")
    if not all(isinstance(value.type, PolyType | IntType) for value in function.args):
        raise error_at(function, "a function of launches takes only polys and integers")
    polys = _poly_arguments(function.body.block)
    *ops, end = function.body.block.ops
    for op in ops:
        if isinstance(op, RowOp) and isinstance(op.poly, BlockArgument):
            row = InputRow(polys.index(op.poly), op.row.data)
            limbs[op.result] = Limb(_shape(op.result).ring, row)
        elif isinstance(op, MonomialOp):
            limbs[op.result] = Limb(_shape(op.result).ring, MonomialRow(op.exponent.data))
        elif isinstance(op, DenseOp):
            limbs[op.result] = Limb(_shape(op.result).ring, DenseRow(op.residues.data.data))
        elif isinstance(op, LaunchOp):
            launch = _read_launch(op, limbs)
            launches[launch] = op
            places = zip(launch.stores, op.offsets.get_values() if op.offsets else (), strict=False)
            offsets.update({limb: int(offset) for limb, offset in places if offset != -1})
        elif not isinstance(op, AssembleOp):
            raise error_at(op, f"this {op.name} cannot stand among launches")
    args = [argument_node(value, i) for i, value in enumerate(polys)]
    plan = Plan(
        function.sym_name.data,
        tuple(arg.arg for arg in args),
        frozenset(i for i, arg in enumerate(args) if arg.base.arg.constant),
        tuple(launches),
        _read_outputs(end, limbs),
        offsets,
        next((arg.device for arg in args if arg.device), None),
    )
    if fault := plan_fault(plan):
        raise error_at(launches[fault[0]], f"this launch {fault[1]}")
    return plan


def _read_launch(op: LaunchOp, limbs: dict[SSAValue, Limb]) -> Launch:
    ring = _shape(op.limbs[0]).ring
    places: dict[SSAValue, int] = {}
    code: list[Instr] = []
    *body, end = op.body.ops
    for inner in body:
        assert isinstance(inner, InstrOp)
        operands, scalar = list(inner.operands), None
        if inner.IMMEDIATE and inner.immediate is None:
            if not isinstance(scalar := scalar_of(operands.pop()), Operand):
                raise error_at(inner, "a scalar is a number, or an argument of the function")
        elif inner.immediate is not None:
            scalar = int(inner.immediate) % (2 * ring.n if inner.KIND in GATHERS else ring.q)
        if not all(value in places or value in limbs for value in operands):
            raise error_at(inner, "a launch reads only rows, monomials and other launches' limbs")
        args = tuple(places[value] for value in operands if value in places)
        limb = next((limbs[value] for value in operands if value in limbs), None)
        places[inner.result] = len(code)
        code.append(Instr(inner.KIND, args, limb, scalar))
    if not all(value in places for value in end.operands):
        raise error_at(end, "a launch yields only what it computes")
    limbs.update({value: Limb(ring) for value in op.limbs})
    stores = {limbs[r]: places[value] for r, value in zip(op.limbs, end.operands, strict=True)}
    return Launch(ring, tuple(code), stores, op.once is not None)


def _read_outputs(end: Operation, limbs: dict[SSAValue, Limb]) -> tuple[Output, ...]:
    outputs = []
    taken: set[SSAValue] = set()
    for value in end.operands:
        if not isinstance(value.owner, AssembleOp):
            raise error_at(end, "a function of launches returns only what limb.assemble gives")
        for part in value.owner.limbs:
            if part in taken or not isinstance(part.owner, LaunchOp):
                raise error_at(value.owner, "each limb of a result must be a launch's, and its own")
            taken.add(part)
        outputs.append(Output(Label(*_shape(value)), tuple(limbs[v] for v in value.owner.limbs)))
    return tuple(outputs)


def write_plan(plan: Plan, function: FuncOp) -> None:
    """Replace the function's body. Its ops take the function's location."""
    inputs = (PolyType.of(*label) for label in plan.inputs)
    types = [next(inputs) if isinstance(v.type, PolyType) else v.type for v in function.args]
    block = Block(arg_types=types)
    for new, old in zip(block.args, function.args, strict=True):
        new.name_hint = old.name_hint
    polys = _poly_arguments(block)
    integers = [value for value in block.args if isinstance(value.type, IntType)]
    values: dict[Limb, SSAValue] = {}
    for launch in plan.launches:
        for limb in launch.reads:
            if limb not in values:
                block.add_op(source := _source_op(limb, polys))
                source.location, values[limb] = function.location, source.results[0]
        block.add_op(op := _launch_op(launch, plan, values, integers, function.location))
        values.update(zip(launch.stores, op.results, strict=True))
    results = [
        AssembleOp.create(
            operands=[values[limb] for limb in limbs], result_types=[PolyType.of(*to)]
        )
        for to, limbs in plan.outputs
    ]
    for last in (*results, end := ReturnOp(*results)):
        block.add_op(last)
        last.location = function.location
    function.body.erase_block(0, safe_erase=False)
    function.body.add_block(block)
    function.function_type = FunctionType.from_lists(block.arg_types, end.operand_types)


def _source_op(limb: Limb, polys: Sequence[SSAValue]) -> Operation:
    types = [_limb_type(limb.ring)]
    if isinstance(limb.source, InputRow):
        poly, row = polys[limb.source.position], IntAttr(limb.source.row)
        return RowOp.create(operands=[poly], result_types=types, properties={"row": row})
    if isinstance(limb.source, DenseRow):
        residues = residues_attr(limb.source.words, limb.ring)
        return DenseOp.create(result_types=types, attributes={"residues": residues})
    assert limb.source is not None
    exponent = IntAttr(limb.source.exponent)
    return MonomialOp.create(result_types=types, properties={"exponent": exponent})


def _launch_op(
    launch: Launch,
    plan: Plan,
    limbs: dict[Limb, SSAValue],
    integers: Sequence[SSAValue],
    location: LocationAttr,
) -> LaunchOp:
    code: list[Operation] = []
    for kind, args, limb, scalar in launch.code:
        operands: list[SSAValue] = [limbs[limb]] if limb else [code[arg].results[0] for arg in args]
        if isinstance(scalar, Operand):
            operands.append(integers[scalar.position])
        properties = {"scalar": IntAttr(scalar)} if isinstance(scalar, int) else {}
        code.append(
            INSTR_OPS[kind].create(
                operands=operands, result_types=_INTEGER, properties=properties, location=location
            )
        )
    stored = [code[place].results[0] for place in launch.stores.values()]
    code.append(YieldOp.create(operands=stored, location=location))
    attributes: dict[str, Attribute] = {"once": UnitAttr()} if launch.once else {}
    if any(limb in plan.offsets for limb in launch.stores):
        offsets = [plan.offsets.get(limb, -1) for limb in launch.stores]
        attributes["offsets"] = DenseArrayBase.from_list(i64, offsets)
    return LaunchOp.create(
        result_types=[_limb_type(launch.ring)] * len(launch.stores),
        attributes=attributes,
        regions=[Region(Block(code))],
        location=location,
    )
