"""form-routines: make a program a list of calls, so that each distinct part is planned once.

Needs: nothing. It leaves alone a function that makes no calls.
Leaves: only calls, loops and views there. The other ops are in routines of their own, with their
scalars and exponents as operands, and with the calls that gain by it inlined.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from ren.ir import Node, Op
from ren.ir.facts import needed_domain
from ren.ir.function import Function
from ren.ir.op import ARITHMETIC, TRANSFORMS, Label, Operand, Scalar
from ren.ir.routine import Routine, inlined
from ren.ir.storage import argument, held_in, viewed
from ren.ir.walk import postorder
from ren.passes.forms import Form
from ren.passes.ring.regions import Region, constant_nodes, is_free, is_value, regions_of
from ren.passes.ring.simplify import simplify
from ren.passes.ring.step import Step
from ren.passes.ring.survey import rebuild, scaled
from ren.ring import Domain


def form_routines(function: Function) -> Function:
    return _Former().formed(function)


class _Former:
    def __init__(self) -> None:
        self._callees: dict[Routine, Routine] = {}

    def formed(self, function: Function) -> Function:
        if not function.calls:
            return function
        nodes = _prepared(simplify(function.root)).toposort()
        regions = regions_of(nodes)
        new: dict[Node, Node] = {}

        def rebuilt(value: Node) -> Node:
            """What stands for a value, or a view of one, in the new graph."""
            if value in new or value.op is not Op.TO_RING:
                return new.get(value, value)
            return value.with_src(rebuilt(value.src[0]))

        for region in regions:
            if region.call:
                routine, *rest = region.call.arg
                results = self._callee(routine)([*map(rebuilt, region.call.src)], *rest)
                new.update({output: results[output.arg.position] for output in region.outputs})
            else:
                routine, inputs, operands = _outlined(region, alone=len(regions) == 1)
                results = routine([*map(rebuilt, inputs)], operands)
                new.update(zip(region.outputs, results, strict=True))
        root = Node.sink(*map(rebuilt, nodes[-1].src))
        return function if root is function.root else function.with_root(root)

    def _callee(self, routine: Routine) -> Routine:
        if routine not in self._callees:
            body = self.formed(routine.program) if routine.program else routine.body
            self._callees[routine] = (
                routine if body is routine.body else replace(routine, body=body)
            )
        return self._callees[routine]


def _prepared(root: Node) -> Node:
    """With the domains stated that routines would otherwise choose without seeing each other."""
    nodes = root.toposort()
    constant = constant_nodes(nodes)

    def passed_on(value: Node) -> Node:
        """A constant or a selection of limbs is no poly in memory until a routine makes it one."""
        return value.contiguous() if is_free(value) and not is_value(viewed(value)[0]) else value

    def prepare(node: Node, new: dict[Node, Node]) -> Node | None:
        sources = [new[source] for source in node.src]
        if node.op is Op.CALL:
            pairs = zip(sources, node.arg.routine.body.inputs, strict=True)
            held = [s if s.facts.decided is to else s.to_domain(to) for s, (_, to) in pairs]
            return node.with_src(*map(passed_on, held))
        if node.op is Op.SINK:
            return node.with_src(*map(passed_on, sources))
        if node.op in TRANSFORMS and is_value(viewed(sources[0])[0]):
            return sources[0] if sources[0].domain is node.domain else None
        if node.op is Op.MUL and (factor := sources[1].const_val) is not None:
            return scaled(sources[0], factor)
        if node.op in ARITHMETIC and node not in constant:
            # A constant is transformed apart from its users, and so only once.
            varying = next(new[source] for source in node.src if source not in constant)
            domain = needed_domain(node) or varying.facts.decided or Domain.NTT
            for place, source in enumerate(sources):
                is_fixed = node.src[place] in constant and source.const_val is None
                if is_fixed and source.facts.decided is not domain:
                    sources[place] = source.to_domain(domain)
            return node.with_src(*sources)
        return None

    return rebuild(nodes, prepare, None)


def _outlined(region: Region, alone: bool) -> tuple[Routine, list[Node], tuple[Scalar, ...]]:
    """Its routine, and what to call that with.

    Only a routine that is the whole program has constant arguments: others have several callers.
    """

    def is_input(node: Node) -> bool:
        return node not in region.members and not is_free(node)

    outputs = [held_in(output, output.facts.decided or Domain.NTT) for output in region.outputs]
    below = postorder(region.outputs, lambda node: () if is_input(node) else node.src)
    args: dict[Node, Node] = {}
    for node in filter(is_input, below):
        is_constant = alone and node.base.arg.constant
        label = Label(node.known_ring, node.facts.decided or Domain.NTT)
        args[node] = argument(len(args), label, None, is_constant)
    operands: dict[tuple[Op, Scalar], Operand] = {}

    def with_operand(node: Node, new: dict[Node, Node]) -> Node | None:
        if node.op not in (Op.SCALE, Op.AUTOMORPHISM, Op.OPERAND):
            return None
        operand = operands.setdefault((node.op, node.arg), Operand(len(operands)))
        return Node(node.op, node.dtype, [new[source] for source in node.src], operand)

    body = rebuild(inlined(Node.sink(*outputs).substitute(args)).toposort(), with_operand, None)
    routine = _routine(tuple(args.values()), body, len(operands))
    return routine, list(args), tuple(value for _, value in operands)


@lru_cache(maxsize=256)
def _routine(args: tuple[Node, ...], root: Node, operands: int) -> Routine:
    """Equal graphs are one node, so equal regions become one routine."""
    return Routine.of(Function("part", args, root), operands)


STEP = Step.on(Form.PROGRAM, form_routines)
