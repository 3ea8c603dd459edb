"""From functions of ops to functions of nodes, with their calls and loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ren.dialects.limb.translation import holds_plan, read_plan
from ren.dialects.locations import error_at, location_of
from ren.dialects.ring.reader import GraphReader, integer_arguments, pinned
from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import IntType, PolyType
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import Label, Operand, Scalar
from ren.ir.plan import GATHERS, Plan
from ren.ir.rewrite import rewrite
from ren.ir.routine import Routine, label_of
from ren.ir.storage import argument
from ren.passes.host.functions import callee_of, is_no_inline, is_program, trips_of
from ren.passes.host.runs import demanded, read_function
from ren.ring import Domain

MAX_LINKED_CALLS = 500_000
MAX_TRIPS = 2**64 - 1
MAX_NESTING = 64
"""Of calls and loops together."""
_COPIES_OF_A_LOOP = 4
"""The linker writes a loop's body up to this often."""
_CHOOSING_STORAGE = (Op.BUFFERIZE, Op.BUFFER, Op.BUFFER_VIEW, Op.MOD_REDUCE, Op.AS_RING)


def works_on_storage(function: FuncOp) -> bool:
    """If so, its ring ops must be outlined before it can be read as a program."""
    return any(isinstance(op, RingOp) and op.OP in _CHOOSING_STORAGE for op in function.walk())


class ProgramReader:
    """Nothing makes a caller keep an argument the same, so here none is constant."""

    def __init__(self, read_lowered: Callable[[Operation], Routine] | None = None) -> None:
        self.symbols: dict[Routine, FuncOp] = {}
        self._read_lowered = read_lowered
        self._routines: dict[Operation, Routine] = {}
        self._extents: dict[Routine, tuple[int, int]] = {}

    def body(self, function: FuncOp) -> Function | Plan:
        if is_program(function):
            return _varying(self.program(function))
        if not holds_plan(function):
            return _varying(read_function(function))
        plan = read_plan(function)
        if not plan.constant_inputs:
            return plan
        launches = tuple(replace(launch, once=False) for launch in plan.launches)
        return replace(plan, launches=launches, offsets={}, constant_inputs=frozenset())

    def program(self, function: FuncOp) -> Function:
        reader = GraphReader(value for value in function.args if isinstance(value.type, PolyType))
        root = self._block(function.body.block, reader, len(integer_arguments(function)))
        places = {root: location_of(function)}
        program = Function(function.sym_name.data, tuple(reader.leaves), root, places)
        self._check_extent(Routine(program, ()), function)
        return program

    def _routine(self, callee: Operation) -> Routine:
        if callee not in self._routines:
            if isinstance(callee, FuncOp):
                outputs = tuple(map(_label, callee.function_type.outputs))
                integers, body = len(integer_arguments(callee)), self.body(callee)
                routine = Routine(body, outputs, integers, is_no_inline(callee), exponents_in(body))
                self.symbols[routine] = callee
            else:
                assert self._read_lowered is not None
                routine = self._read_lowered(callee)
            self._routines[callee] = routine
        return self._routines[callee]

    def _block(self, block: Block, reader: GraphReader, integers: int) -> Node:
        *ops, end = block.ops
        for op in ops:
            if isinstance(op, RingOp):
                reader.read(op)
            elif op.regions:
                reader.nodes.update(zip(op.results, self._loop(op, reader, integers), strict=True))
            elif callee := callee_of(op):
                results = _call(op, self._routine(callee), reader)
                reader.nodes.update(zip(op.results, results, strict=True))
        wanted = [(value, _label(value.type).domain) for value in end.operands]
        return Node.sink(*[demanded(reader.output(value, to), to) for value, to in wanted])

    def _loop(self, loop: Operation, outer: GraphReader, integers: int) -> list[Node]:
        """Its body is a routine of the carried values, and then of those that it only reads."""
        block, trips = loop.regions[0].block, trips_of(loop)
        if trips and trips > MAX_TRIPS:
            raise error_at(loop, f"a loop can run at most {MAX_TRIPS} times")
        used = (value for op in block.walk() for value in op.operands)
        outside = [v for v in dict.fromkeys(used) if not loop.is_ancestor(v.owner)]
        if computed := [v for v in outside if v in outer.nodes and _is_code(outer.nodes[v])]:
            raise error_at(loop, f"only polys can pass into a loop, not {computed[0].type}")
        read = [value for value in outside if isinstance(value.type, PolyType)]
        given = [outer.output(value, _label(value.type).domain) for value in loop.operands[3:]]
        given += [
            pinned(node, node.facts.decided or Domain.NTT) for node in map(outer.node_of, read)
        ]
        args = tuple(argument(place, label_of(node), None) for place, node in enumerate(given))
        inner = GraphReader()
        inner.nodes.update(zip([*block.args[1:], *read], args, strict=True))
        body = Function("trip", args, self._block(block, inner, integers))
        routine = Routine(
            body, body.inputs[: len(loop.results)], integers, False, exponents_in(body)
        )
        return routine(given, tuple(map(Operand, range(integers))), trips)

    def _check_extent(self, routine: Routine, function: FuncOp) -> tuple[int, int]:
        """How many calls it comes to, and how deeply they nest."""
        if routine not in self._extents:
            size = depth = 0
            for call in routine.program.calls if routine.program else ():
                inner, below = self._check_extent(call.arg.routine, function)
                size += max(inner, 1) * min(call.arg.trips or 1, _COPIES_OF_A_LOOP)
                depth = max(depth, below + 1)
            if size > MAX_LINKED_CALLS or depth > MAX_NESTING:
                limits = f"{MAX_LINKED_CALLS} calls in all, nested {MAX_NESTING} deep"
                raise error_at(function, f"a program can have at most {limits}")
            self._extents[routine] = size, depth
        return self._extents[routine]


def _label(type_: object) -> Label:
    assert isinstance(type_, PolyType)
    return Label(type_.ring, type_.domain or Domain.COEFF)


def _is_code(node: Node) -> bool:
    return node.ring is None and node.op not in (Op.CONST, Op.OPERAND)


def _call(op: Operation, routine: Routine, reader: GraphReader) -> list[Node]:
    polys: Sequence[SSAValue] = [v for v in op.operands if isinstance(v.type, PolyType)]
    scalars = [reader.node_of(v) for v in op.operands if isinstance(v.type, IntType)]
    signature = tuple(_label(v.type) for v in polys), tuple(map(_label, op.result_types))
    if signature != (routine.body.inputs, routine.outputs) or len(scalars) < routine.operands:
        raise error_at(op, f"this does not have the types of @{routine.body.name}")
    if any(map(_is_code, scalars)):
        raise error_at(op, "an integer for a call must be a constant or an argument")
    operands: tuple[Scalar, ...] = tuple(node.arg for node in scalars)
    for position in routine.exponents:
        if isinstance(exponent := operands[position], int) and exponent % 2 == 0:
            raise error_at(op, f"@{routine.body.name} needs an odd exponent, not {exponent}")
    return routine([reader.output(v, _label(v.type).domain) for v in polys], operands)


def exponents_in(body: Function | Plan) -> frozenset[int]:
    """The operands that have to be odd."""
    found: list[object] = []
    if isinstance(body, Plan):
        found += (it.scalar for launch in body.launches for it in launch.code if it.op in GATHERS)
    else:
        nodes = body.root.toposort()
        for node in nodes:
            if node.op is Op.KERNEL:
                nodes += node.arg.toposort()
            elif node.op is Op.AUTOMORPHISM:
                found.append(node.arg)
            elif node.op is Op.CALL:
                found += (node.arg.operands[position] for position in node.arg.routine.exponents)
    return frozenset(each.position for each in found if isinstance(each, Operand))


def _varying(function: Function) -> Function:
    marked = (arg.base for arg in function.args if arg.base.arg.constant)
    if not (plain := {arg: arg.replace(arg=arg.arg._replace(constant=False)) for arg in marked}):
        return function
    places = dict(function.places)
    root = rewrite(function.root, plain.get, lambda old, new: places.update({new: places.get(old)}))
    args = tuple(arg.substitute(plain) for arg in function.args)
    return Function(function.name, args, root, places)
