"""From functions of nodes, with their calls and loops, to `func` and `scf` ops."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IndexType,
    StringAttr,
    UnitAttr,
)
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ren.dialects.ring.reader import CONSTANT_ATTR, DEVICE_ATTR
from ren.dialects.ring.types import IntType, PolyType
from ren.dialects.ring.writer import GraphWriter
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import Operand
from ren.ir.routine import Call, Routine
from ren.ir.storage import scalar_node


class ProgramWriter:
    """Collects in `functions` a private function for each routine that has no symbol yet."""

    def __init__(self, taken: Collection[str | None], symbols: Mapping[Routine, FuncOp]) -> None:
        self.functions: list[FuncOp] = []
        self._taken, self._symbols = set(taken), dict(symbols)

    def function(self, function: Function, operands: int = 0, names: Sequence[str] = ()) -> FuncOp:
        """Its arguments are the polys, which take `names`, and then the integers."""
        types = [*(PolyType.of(*label) for label in function.inputs), *[IntType()] * operands]
        block = Block(arg_types=types)
        for value, name in zip(block.args, names, strict=False):
            value.name_hint = name if SSAValue.is_valid_name(name) else None
        results = self.fill(block, function)
        attributes = [*map(_argument_attrs, function.args), *[DictionaryAttr({})] * operands]
        signature = types, [result.type for result in results]
        return FuncOp(function.name, signature, Region(block), arg_attrs=ArrayAttr(attributes))

    def fill(self, block: Block, function: Function) -> list[SSAValue]:
        """Writes the graph into a function's empty block, and gives what it returns."""
        polys = [value for value in block.args if isinstance(value.type, PolyType)]
        integers = [value for value in block.args if isinstance(value.type, IntType)]
        leaves: dict[Node, SSAValue] = dict(zip(function.args, polys, strict=True))
        leaves |= {scalar_node(Operand(i)): value for i, value in enumerate(integers)}
        writer = _CallWriter(leaves, self)
        results = writer.write(function.root.src)
        block.add_ops([*writer.ops, ReturnOp(*results)])
        return results

    def symbol(self, routine: Routine) -> FuncOp:
        if routine not in self._symbols:
            assert isinstance(routine.body, Function)
            self._symbols[routine] = op = self.function(routine.body, routine.operands)
            names = (f"{routine.body.name}{number}" for number in count())
            op.sym_name = StringAttr(next(name for name in names if name not in self._taken))
            op.sym_visibility = StringAttr("private")
            self._taken.add(op.sym_name.data)
            self.functions.append(op)
        return self._symbols[routine]


class _CallWriter(GraphWriter):
    def __init__(self, leaves: Mapping[Node, SSAValue], program: ProgramWriter) -> None:
        super().__init__(leaves, {})
        self._program = program

    def _operands(self, node: Node) -> tuple[Node, ...]:
        if node.op is Op.CALL:
            return (*node.src, *map(scalar_node, node.arg.operands))
        return super()._operands(node)

    def _write(self, node: Node) -> None:
        if node.op is not Op.CALL:
            super()._write(node)
            return
        call: Call = node.arg
        given = [self._values[source] for source in self._operands(node)]
        if call.trips is None:
            ops: list[Operation] = [self._call(call.routine, given)]
        else:
            bounds = [
                arith.ConstantOp.from_int_and_width(n, IndexType()) for n in (0, call.trips, 1)
            ]
            carried = given[: len(call.routine.outputs)]
            body = Block(arg_types=[IndexType(), *(value.type for value in carried)])
            trip = self._call(call.routine, [*body.args[1:], *given[len(carried) :]])
            body.add_ops([trip, scf.YieldOp(*trip.results)])
            ops = [*bounds, scf.ForOp(bounds[0], bounds[1], bounds[2], carried, body)]
        self.ops += ops
        self._values.update(zip(call.routine(node.src, *call[1:]), ops[-1].results, strict=True))

    def _call(self, routine: Routine, given: list[SSAValue]) -> CallOp:
        """`given` has the polys first, but a function that a user wrote may mix them."""
        callee, polys = self._program.symbol(routine), len(routine.body.inputs)
        kinds = {True: iter(given[:polys]), False: iter(given[polys:])}
        signature = callee.function_type
        operands = [next(kinds[isinstance(type_, PolyType)]) for type_ in signature.inputs]
        return CallOp(callee.sym_name.data, operands, signature.outputs.data)


def _argument_attrs(arg: Node) -> DictionaryAttr:
    attributes: dict[str, Attribute] = {DEVICE_ATTR: StringAttr(arg.device)} if arg.device else {}
    if arg.base.arg.constant:
        attributes[CONSTANT_ATTR] = UnitAttr()
    return DictionaryAttr(attributes)


def function_ops(function: Function, names: Sequence[str] = ()) -> list[FuncOp]:
    """The routines that `function` calls, and then itself."""
    writer = ProgramWriter([function.name], {})
    entry = writer.function(function, names=names)
    return [*writer.functions, entry]
