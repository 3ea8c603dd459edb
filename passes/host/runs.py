"""Runs a step on the dialect: ops to nodes, the step, nodes to ops.

A graph is a run of ring ops in one block, up to the first other op that uses one of them.
Values from anywhere else are its opaque leaves, and a host's own ops stay where they are.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import FunctionType, IntAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ren.dialects.locations import error_at, location_of
from ren.dialects.ring.memory_ops import BecomesOp
from ren.dialects.ring.reader import GraphReader, pinned
from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import PolyType
from ren.dialects.ring.writer import GraphWriter
from ren.errors import RenError
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import WRITES
from ren.ir.rewrite import Observer
from ren.ir.storage import becomes, is_addressable
from ren.passes.forms import FormPass, Refusal
from ren.passes.host.functions import check_signature, is_call_list, is_integer
from ren.passes.manager import run_steps
from ren.ring import Domain


def rewrite_runs(owner: Operation, steps: Sequence[FormPass]) -> None:
    """Runs steps on every graph in `owner`."""
    for block in host_blocks(owner):
        _check_signature(block)
        for run in runs_in(block):
            run.rewrite(steps)
        _update_signature(block)


def host_blocks(op: Operation) -> Iterator[Block]:
    """Outer blocks first, so that the polys which inner ones use have their domains."""
    for region in op.regions:
        for block in region.blocks:
            yield block
            for inner in list(block.ops):
                if inner.regions and not isinstance(inner, RingOp) and not is_call_list(inner):
                    yield from host_blocks(inner)


def runs_in(block: Block) -> Iterator[Run]:
    """Each run is read when it is reached, so the one before it may be rewritten first."""
    ops: list[RingOp] = []
    defined: set[SSAValue] = set()
    for op in list(block.ops):
        if isinstance(op, RingOp):
            ops.append(op)
            defined.update(() if is_integer(op) else op.results)
        elif ops and (
            op.next_op is None or any(v in defined for inner in op.walk() for v in inner.operands)
        ):
            if own := _without_shared_integers(ops):
                yield Run(own, op)
            ops, defined = [], set()
    if ops:
        raise error_at(ops[0], "ring ops belong in a function, which returns their results")


def _without_shared_integers(ops: list[RingOp]) -> list[RingOp]:
    """An integer that a call or another run uses too stays where it is."""
    members = {inner for op in ops for inner in op.walk()}
    return [
        op
        for op in ops
        if not is_integer(op) or all(use.operation in members for use in op.results[0].uses)
    ]


class Run:
    """Ring ops as a graph. `end` is the op that they come before."""

    def __init__(self, ops: list[RingOp], end: Operation) -> None:
        assert end.parent is not None
        self.ops, self.end = ops, end
        self.reader = GraphReader(a for a in end.parent.args if isinstance(a.type, PolyType))
        for op in ops:
            self.reader.read(op)
        self._members: set[Operation] = {inner for op in ops for inner in op.walk()}
        self.exits = self._find_exits()
        self._demands = [self._demand(value) for value in self.exits]
        outputs = map(self.reader.output, self.exits, self._demands)
        self.root = self.reader.checked(Node.sink(*outputs), end)

    def _outside_users(self, value: SSAValue) -> list[Operation]:
        return [use.operation for use in value.uses if use.operation not in self._members]

    def _find_exits(self) -> list[SSAValue]:
        """What is returned, in order, and then whatever else is used later."""
        returned = self.end.operands if isinstance(self.end, ReturnOp) else ()
        exits = [value for value in returned if isinstance(value.type, PolyType)]
        listed = set(exits)
        results = (value for op in self.ops for value in op.results if value not in listed)
        return exits + [value for value in results if self._outside_users(value)]

    def _demand(self, value: SSAValue) -> Domain:
        """A result that names no domain is coefficients, as such an argument is."""
        users = [user for user in self._outside_users(value) if not isinstance(user, ReturnOp)]
        if not isinstance(value.type, PolyType):
            raise error_at(users[0] if users else self.end, "only polys can leave a ring graph")
        if value.type.domain or not users:
            return value.type.domain or Domain.COEFF
        for user in users:
            if not isinstance(user, RingOp):
                raise error_at(user, f"a poly that {user.name} takes needs a domain in its type")
        return Domain.NTT

    def function(self, name: str, *, with_demands: bool) -> Function:
        root = self._with_demands(self.root) if with_demands else self.root
        return Function(name, tuple(self.reader.leaves), root)

    def _with_demands(self, root: Node) -> Node:
        return Node.sink(*map(demanded, root.src, self._demands))

    def inherit_origin(self, before: Node, after: Node) -> None:
        if origin := self.reader.origins.get(before):
            self.reader.origins.setdefault(after, origin)

    def refused(self, refusal: Refusal, owner: Operation) -> RenError:
        return error_at(self.reader.origins.get(refusal.node or self.root, owner), refusal.reason)

    def rewrite(self, steps: Sequence[FormPass]) -> None:
        function = self.function("", with_demands=False)
        try:
            rewritten = run_steps(function, map(self._keeping_demands, steps), self.inherit_origin)
        except Refusal as refusal:
            raise self.refused(refusal, self.end) from None
        assert isinstance(rewritten, Function)
        outputs, origins = list(rewritten.root.src), self.reader.origins
        writer = GraphWriter(self._settled_leaves() | self.reader.integers, origins)
        results = writer.write(outputs)
        records = any(step.name == "becomes-map" for step in steps)
        if records or any(isinstance(op, BecomesOp) for op in self.ops):
            _record_storage(writer, outputs)
        self.replace(writer.ops, results)

    def _keeping_demands(self, step: FormPass) -> FormPass:
        """As if the graph were written and read again around the step."""

        def run(root: Node, observer: Observer | None) -> Node:
            root = step.run(self._with_demands(root) if step.moves_domains else root, observer)
            root = Node.sink(*map(pinned, root.src, self._demands))
            _spread_origins(root, self.reader.origins)
            return root

        return replace(step, run=run)

    def _settled_leaves(self) -> dict[Node, SSAValue]:
        """An argument written with no domain gets the one that it was read with."""
        leaves = dict(self.reader.leaves)
        for node, value in leaves.items():
            if isinstance(value.type, PolyType) and value.type.domain is None:
                if not _is_function_entry(value.owner):
                    raise error_at(self.ops[0], "a poly from another op needs a domain in its type")
                leaves[node] = Rewriter.replace_value_with_new_type(value, PolyType.of(*node.arg))
        return leaves

    def replace(self, ops: list[Operation], results: list[SSAValue]) -> None:
        block = self.end.parent
        assert block is not None
        block.insert_ops_before(ops, self.end)
        for old, new in zip(self.exits, results, strict=True):
            if old.owner in self._members:
                for use in tuple(old.uses):
                    use.operation.operands[use.index] = new
        for op in reversed(self.ops):
            block.erase_op(op)


def demanded(output: Node, domain: Domain) -> Node:
    """With its declared domain as a transform, even one that changes nothing as yet."""
    is_fixed = output.op in (Op.NTT, Op.INTT, Op.BUFFERIZE, Op.RESULT) or is_addressable(output)
    return output if is_fixed else output.to_domain(domain)


def _spread_origins(root: Node, origins: dict[Node, Operation]) -> None:
    """A new node is placed where its first user was, or else its source."""
    nodes = root.toposort()
    for node in nodes:
        known = next((origins[s] for s in reversed(node.src) if s in origins), None)
        if known and node.op in (Op.NTT, Op.INTT, Op.AFTER):
            origins.setdefault(node, known)
    for node in reversed(nodes):
        if node in origins:
            for part in node.arg.toposort() if node.op is Op.KERNEL else node.src:
                origins.setdefault(part, origins[node])


def _record_storage(writer: GraphWriter, outputs: list[Node]) -> None:
    for position, output in enumerate(outputs):
        if is_addressable(output):
            storage = writer.write([becomes(output)])
            properties = {"position": IntAttr(position)}
            writer.ops.append(BecomesOp.create(operands=storage, properties=properties))


def _is_function_entry(owner: Operation | Block) -> bool:
    function = owner.parent_op() if isinstance(owner, Block) else None
    return isinstance(function, FuncOp) and function.body.first_block is owner


def _check_signature(block: Block) -> None:
    """Each block is rewritten by itself, so none may choose a domain that the others see."""
    function = block.parent_op()
    if isinstance(function, FuncOp) and block.next_block and _is_function_entry(block):
        types = (*function.function_type.inputs, *function.function_type.outputs)
        if any(isinstance(type_, PolyType) and type_.domain is None for type_ in types):
            raise error_at(function, "a function of several blocks needs domains in its signature")


def _update_signature(block: Block) -> None:
    function, end = block.parent_op(), block.last_op
    if _is_function_entry(block) and isinstance(function, FuncOp) and isinstance(end, ReturnOp):
        function.function_type = FunctionType.from_lists(block.arg_types, end.operand_types)


def whole_run(function: FuncOp) -> Run:
    """The graph of a function that holds nothing but ring ops."""
    if len(function.body.blocks) != 1:
        raise error_at(function, f"@{function.sym_name.data} needs a body of one block to be run")
    *ops, end = function.body.block.ops
    for op in ops:
        if not isinstance(op, RingOp):
            raise error_at(op, f"cannot compile {op.name}; only ring ops can be in this function")
    check_signature(function)
    return Run([op for op in ops if isinstance(op, RingOp)], end)


def read_function(function: FuncOp) -> Function:
    run = whole_run(function)
    graph, origins = run.function(function.sym_name.data, with_demands=True), run.reader.origins
    places = {node: location_of(op) for node, op in origins.items() if node.op in WRITES}
    return replace(graph, places=places | {graph.root: location_of(function)})
