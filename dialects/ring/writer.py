"""From nodes to ring ops."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ren.dialects.ring import OPS
from ren.dialects.ring.dense import residues_attr
from ren.dialects.ring.memory_ops import DenseOp
from ren.dialects.ring.syntax import RingOp, immediate_attr
from ren.dialects.ring.types import BufferShape, BufferType, IntType, PolyType, RefType, TokenType
from ren.ir import Node, Op
from ren.ir.op import Dense, Operand
from ren.ir.storage import poly_sources, scalar_node
from ren.ir.walk import postorder
from ren.ring import Domain, Residue

_OP_CLASSES = {op.OP: op for op in OPS if op is not DenseOp}
_INT = IntType()
_FIXED_TYPES = {Op.STORE: TokenType(), Op.KERNEL: TokenType(), Op.INDEX: RefType()}
_poly_type = lru_cache(maxsize=1024)(PolyType.of)


class GraphWriter:
    """Collects in `ops` an op for each node that has no value yet."""

    def __init__(
        self,
        leaves: Mapping[Node, SSAValue],
        origins: Mapping[Node, Operation],
        slots: Sequence[Node] = (),
    ) -> None:
        self.ops: list[Operation] = []
        self._values = {**{leaf.base: value for leaf, value in leaves.items()}, **leaves}
        self._has_operands = any(leaf.op is Op.OPERAND for leaf in leaves)
        self._origins = origins
        self._slots = slots

    def write(self, roots: Iterable[Node]) -> list[SSAValue]:
        roots = list(roots)
        for node in postorder(roots, self._operands):
            if node not in self._values:
                self._write(node)
        return [self._values[root] for root in roots if root.op is not Op.SINK]

    def _write(self, node: Node) -> None:
        self._values.update(zip([node], self._create(node).results, strict=False))

    def _operands(self, node: Node) -> tuple[Node, ...]:
        if node in self._values or _leaf_under_label(node):
            return ()
        if node.src and node.src[0].op is Op.TABLE:
            return (_labelled_table(node.src[0]),)
        if isinstance(node.arg, Operand):
            return (*node.src, scalar_node(node.arg))
        if node.op is Op.KERNEL and self._has_operands:
            return (*node.src, *_integers_of(node))
        return poly_sources(node)

    def _create(self, node: Node) -> RingOp:
        subject = _leaf_under_label(node) or node
        dense = subject.arg if isinstance(subject.arg, Dense) else None
        op_class, immediate = DenseOp if dense else _OP_CLASSES[subject.op], _immediate(subject)
        op = op_class.create(
            operands=[self._values[source] for source in self._operands(node)],
            result_types=[] if node.op is Op.SINK else [self._type(node)],
            properties=(
                {op_class.IMMEDIATE: immediate_attr(immediate)}
                if op_class.IMMEDIATE and immediate is not None
                else {}
            ),
            attributes={"residues": residues_attr(dense.words, dense.ring)} if dense else {},
            regions=[self._body(node)] if node.op is Op.KERNEL else [],
        )
        if origin := self._origins.get(node):
            op.location = origin.location
            if type(origin) is op_class and op.results and _is_alike(op, origin):
                op.results[0].name_hint = origin.results[0].name_hint
        self.ops.append(op)
        return op

    def _body(self, kernel: Node) -> Region:
        integers = _integers_of(kernel) if self._has_operands else []
        block = Block(arg_types=[_INT] * len(integers))
        writer = GraphWriter(
            dict(zip(integers, block.args, strict=True)), self._origins, kernel.src
        )
        writer.write([kernel.arg])
        block.add_ops(writer.ops)
        return Region(block)

    def _type(self, node: Node) -> Attribute:
        if node.ring:
            return _poly_type(node.ring, node.facts.decided)
        if node.op is Op.SLOT:
            size = self._slots[node.arg].known_ring.storage_size
        elif node.op is Op.BUFFER or node.op is Op.BUFFER_VIEW:
            size = node.arg.size
        else:
            return _FIXED_TYPES.get(node.op, _INT)
        return BufferType(BufferShape(size, node.dtype))


def _is_alike(op: Operation, origin: Operation) -> bool:
    """The name of a poly does not pass to the code for one of its elements."""
    return type(op.result_types[0]) is type(origin.result_types[0])


def _integers_of(kernel: Node) -> list[Node]:
    operands = (node.arg for node in kernel.arg.toposort() if isinstance(node.arg, Operand))
    return list(map(scalar_node, dict.fromkeys(operands)))


def _leaf_under_label(node: Node) -> Node | None:
    """A labelled constant or table is a single op."""
    if node.op is not Op.AS_RING:
        return None
    (leaf,) = node.src
    is_single = leaf.op is Op.CONST or (leaf.op is Op.TABLE and node is _labelled_table(leaf))
    return leaf if is_single else None


def _labelled_table(table: Node) -> Node:
    """As its op gives it. A window on it, or another label, is one more op."""
    return table.as_ring(
        table.arg.ring, Domain.COEFF if isinstance(table.arg, Dense) else Domain.NTT
    )


def _immediate(node: Node) -> int | str | None:
    match node.op:
        case Op.BUFFER | Op.COPY:
            return node.device
        case Op.TABLE if not isinstance(node.arg, Dense):
            return int(node.arg.exponent)
        case Op.BUFFER_VIEW:
            return int(node.arg.offset)
        case Op.TO_RING:
            return None if node.arg.residue is Residue.BALANCED else str(node.arg.residue.value)
    return node.arg if isinstance(node.arg, int) else None
