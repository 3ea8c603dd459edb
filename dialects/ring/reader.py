"""From ring ops to nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from ren.dialects.locations import error_at
from ren.dialects.resources import bytes_of
from ren.dialects.ring.memory_ops import DenseOp
from ren.dialects.ring.poly_ops import ConstantOp
from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import BufferType, IntType, PolyType
from ren.ir import Node, Op
from ren.ir.check import memory_fault
from ren.ir.op import Conversion, Dense, KernelInfo, Label, Monomial, Operand, Scalar, Window
from ren.ir.storage import argument, is_stored, scalar_node
from ren.ring import Domain, Residue
from ren.support.dtype import dtypes

DEVICE_ATTR = "ring.device"
CONSTANT_ATTR = "ring.constant"
_ARGUMENT_ATTRS = {DEVICE_ATTR: StringAttr, CONSTANT_ATTR: UnitAttr}


def argument_node(value: SSAValue, position: int) -> Node:
    """A poly from outside, as an opaque leaf. With no domain it is taken as coefficients."""
    assert isinstance(value.type, PolyType)
    attributes = _argument_attributes(value)
    named = attributes.get(DEVICE_ATTR)
    device = named.data if isinstance(named, StringAttr) else None
    ring, domain = value.type.data
    return argument(
        position, Label(ring, domain or Domain.COEFF), device, CONSTANT_ATTR in attributes
    )


def _argument_attributes(value: SSAValue) -> Mapping[str, Attribute]:
    function = value.block.parent_op() if isinstance(value, BlockArgument) else None
    if not isinstance(function, FuncOp) or not function.arg_attrs or value not in function.args:
        return {}
    attributes = function.arg_attrs.data[function.args.index(value)].data
    for name, attribute in attributes.items():
        if name.startswith("ring.") and not isinstance(attribute, _ARGUMENT_ATTRS.get(name, ())):
            raise error_at(
                function,
                f"cannot understand '{name}' on an argument; "
                f'write {{{DEVICE_ATTR} = "name"}} or {{{CONSTANT_ATTR}}}',
            )
    return attributes


def integer_arguments(function: FuncOp) -> list[SSAValue]:
    """`Operand(i)` is number `i` of these."""
    return [value for value in function.args if isinstance(value.type, IntType)]


def scalar_of(value: SSAValue) -> Scalar | None:
    """If `value` is an integer constant, or an integer argument of its function."""
    if not isinstance(value.type, IntType):
        return None
    if isinstance(value.owner, ConstantOp):
        return int(value.owner.value.data)
    function = value.owner.parent_op() if isinstance(value, BlockArgument) else None
    if isinstance(function, FuncOp) and value in (integers := integer_arguments(function)):
        return Operand(integers.index(value))
    return None


class GraphReader:
    """Reads ops in order. It remembers each node's op, for locations and names."""

    def __init__(self, leaves: Iterable[SSAValue] = ()) -> None:
        self.nodes: dict[SSAValue, Node] = {}
        self.leaves: dict[Node, SSAValue] = {}
        self.integers: dict[Node, SSAValue] = {}
        """The scalars from outside."""
        self.origins: dict[Node, Operation] = {}
        for leaf in leaves:
            self.node_of(leaf)

    def node_of(self, value: SSAValue) -> Node:
        if value not in self.nodes:
            if (scalar := scalar_of(value)) is not None:
                self.nodes[value] = node = scalar_node(scalar)
                self.integers[node] = value
                return node
            if not isinstance(value.type, PolyType):
                user = next(iter(value.uses)).operation
                raise error_at(user, f"only polys can pass from other ops to {user.name}")
            self.nodes[value] = node = argument_node(value, len(self.leaves))
            self.leaves[node] = value
        return self.nodes[value]

    def read(self, op: RingOp) -> Node | None:
        if op.OP is None:
            return None
        sources = [self.node_of(operand) for operand in op.operands]
        if op.OP is Op.KERNEL:
            node = self._read_kernel(op, sources)
        else:
            node = _READERS.get(op.OP, _plain)(op, sources)
        self.origins.setdefault(node, op)
        self.nodes.update(dict.fromkeys(op.results, node))
        return node

    def _read_kernel(self, op: RingOp, operands: list[Node]) -> Node:
        buffers = [operand for operand in operands if operand.ring]
        self.nodes.update(zip(op.regions[0].block.args, operands[len(buffers) :], strict=True))
        *_, body = [self.read(inner) for inner in op.regions[0].ops if isinstance(inner, RingOp)]
        output = buffers[0]
        assert body is not None
        info = KernelInfo(output.device, output.known_ring, output.domain or Domain.COEFF)
        return Node(Op.KERNEL, dtypes.void, buffers, body.replace(arg=info))

    def output(self, value: SSAValue, domain: Domain) -> Node:
        """The node for a value that leaves the graph, where its type's domain is a demand."""
        return pinned(self.node_of(value), domain)

    def checked(self, root: Node, user: Operation) -> Node:
        if fault := memory_fault(root):
            raise error_at(self.origins.get(fault[0], user), fault[1])
        return root


def pinned(node: Node, domain: Domain) -> Node:
    return node if node.facts.decided is domain else node.to_domain(domain)


def _poly(op: RingOp) -> PolyType:
    type_ = op.results[0].type
    assert isinstance(type_, PolyType)
    return type_


def _words(op: RingOp) -> BufferType:
    type_ = op.results[0].type
    assert isinstance(type_, BufferType)
    return type_


def _plain(op: RingOp, sources: list[Node], arg: object = None) -> Node:
    assert op.OP is not None
    match op.results[0].type if op.results else None:
        case PolyType() as poly:
            dtype = poly.ring.dtype
        case BufferType() as buffer:
            dtype = buffer.data.dtype
        case _:
            dtype = dtypes.void if op.OP in (Op.STORE, Op.SINK) else dtypes.integer
    return Node(op.OP, dtype, sources, op.immediate if arg is None else arg)


def _constant(op: RingOp, sources: list[Node]) -> Node:
    value, type_ = Node(Op.CONST, dtypes.integer, (), op.immediate), op.results[0].type
    if isinstance(type_, PolyType):
        return value.as_ring(type_.ring, type_.domain or Domain.COEFF)
    return value


def _with_scalar(op: RingOp, sources: list[Node]) -> Node:
    poly, *given = sources
    if not given:
        return _plain(op, sources)
    (scalar,) = given
    if scalar.op not in (Op.CONST, Op.OPERAND):
        raise error_at(op, f"the {op.IMMEDIATE} must be a constant or an argument of the function")
    if op.OP is Op.AUTOMORPHISM and scalar.op is Op.CONST and scalar.arg % 2 == 0:
        raise error_at(op, f"ring.automorphism needs an odd exponent, not {scalar.arg}")
    return _plain(op, [poly], scalar.arg)


def _as_ring(op: RingOp, sources: list[Node]) -> Node:
    (source,), (ring, domain) = sources, _poly(op).data
    if source.ring and not is_stored(source):
        raise error_at(op, "ring.as_ring labels storage, not a computed poly")
    return source.as_ring(ring, domain or Domain.COEFF)


def _table(op: RingOp, sources: list[Node]) -> Node:
    ring, exponent = _poly(op).ring, int(op.immediate or 0)
    if isinstance(op, DenseOp):
        return _plain(op, [], Dense(ring, bytes_of(op.residues))).as_ring(ring, Domain.COEFF)
    return _plain(op, [], Monomial(ring, exponent % (2 * ring.n), None)).as_ring(ring, Domain.NTT)


def _to_ring(op: RingOp, sources: list[Node]) -> Node:
    ring = _poly(op).ring
    picks = ring.is_quotient_of(sources[0].known_ring)
    residue = Residue.BALANCED if picks or not op.immediate else Residue(op.immediate)
    return _plain(op, sources, Conversion(ring, residue))


def _buffer(op: RingOp, sources: list[Node]) -> Node:
    return Node.new_buffer(None if op.immediate is None else str(op.immediate), *_words(op).data)


def _window(op: RingOp, sources: list[Node]) -> Node:
    return _plain(op, sources, Window(_words(op).data.size, int(op.immediate or 0)))


_READERS: dict[Op, Callable[[RingOp, list[Node]], Node]] = {
    Op.CONST: _constant,
    Op.SCALE: _with_scalar,
    Op.AUTOMORPHISM: _with_scalar,
    Op.AS_RING: _as_ring,
    Op.TABLE: _table,
    Op.TO_RING: _to_ring,
    Op.RESCALE: lambda op, sources: _plain(op, sources, _poly(op).ring),
    Op.JOIN: lambda op, sources: _plain(op, sources, _poly(op).ring),
    Op.COPY: lambda op, sources: sources[0].copy_to_device(str(op.immediate)),
    Op.BUFFER: _buffer,
    Op.BUFFER_VIEW: _window,
}
