"""Immutable graph nodes. Equal fields give the same object, so `is` compares structure."""

from __future__ import annotations

from _weakref import _remove_dead_weakref  # type: ignore[attr-defined]
from collections.abc import Iterable, Mapping
from operator import attrgetter, index
from typing import Any, NoReturn
from weakref import ref

from ren.device import Buffer
from ren.ir.facts import MIXED, Facts, infer
from ren.ir.op import EVALUATE, Conversion, Label, Op
from ren.ir.walk import postorder
from ren.ring import Domain, Residue, RingSpec
from ren.support.dtype import DType, dtypes

__all__ = ["Node"]


class _Entry(ref["Node"]):
    __slots__ = ("key",)
    key: tuple[object, ...]


# A jitted function makes its nodes at every call, and a WeakValueDictionary would double the cost.
_interned: dict[tuple[object, ...], _Entry] = {}
_sources = attrgetter("src")
_new = object.__new__
_WRAPPERS = frozenset({Op.AS_RING, Op.AFTER})


def _forget(entry: _Entry, table: object = _interned, remove: Any = _remove_dead_weakref) -> None:
    """In one step, and only if the entry there is dead. Its defaults outlive the module at exit."""
    remove(table, entry.key)


class Node:
    __slots__ = ("__weakref__", "arg", "dtype", "facts", "op", "src")
    op: Op
    dtype: DType
    src: tuple[Node, ...]
    arg: Any
    facts: Facts

    def __new__(cls, op: Op, dtype: DType, src: Iterable[Node] = (), arg: Any = None) -> Node:
        src = tuple(src)
        key = (op, dtype, src, arg)
        if (entry := _interned.get(key)) and (known := entry()):
            return known
        node = _new(cls)
        _set_op(node, op)
        _set_dtype(node, dtype)
        _set_src(node, src)
        _set_arg(node, arg)
        _set_facts(node, infer(op, src, arg))
        entry = _Entry(node, _forget)
        entry.key = key
        while (other := _interned.setdefault(key, entry)) is not entry:
            if known := other():  # Another thread made it too.
                return known
            _forget(other)
        return node

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Node cannot be changed; use replace()")

    def __copy__(self) -> Node:
        return self

    def __deepcopy__(self, memo: object) -> Node:
        return self

    def __repr__(self) -> str:
        arg = "" if self.arg is None or self.op is Op.KERNEL else f", arg={self.arg!r}"
        return f"Node({self.op.name}, src=({', '.join(s.op.name for s in self.src)}){arg})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from ren.ir.picture import mime_bundle

        return mime_bundle(self)

    @staticmethod
    def sink(*nodes: Node) -> Node:
        return Node(Op.SINK, dtypes.void, nodes)

    @staticmethod
    def const(value: int) -> Node:
        return Node(Op.CONST, dtypes.integer, (), int(index(value)))

    @staticmethod
    def new_buffer(device: str | None, size: int, dtype: DType) -> Node:
        return Node(Op.BUFFER, dtype, (), Buffer(device, size, dtype))

    @property
    def ring(self) -> RingSpec | None:
        ring = self.facts.ring
        if ring is MIXED:
            raise RuntimeError(f"the sources of this {self.op.name} are in different rings")
        return ring

    @property
    def known_ring(self) -> RingSpec:
        """`ring`, for a node that is known to be a poly."""
        ring = self.ring
        assert ring is not None, f"{self!r} is not a poly"
        return ring

    @property
    def domain(self) -> Domain | None:
        """Provisional until `inject-domains` has run: it is inherited, whatever the op needs."""
        return self.facts.domain

    @property
    def device(self) -> str | None:
        return self.facts.device

    @property
    def base(self) -> Node:
        node = self
        while node.op in _WRAPPERS:
            node = node.src[0]
        return node

    @property
    def const_val(self) -> int | None:
        node = self
        while node.op is Op.AS_RING:
            node = node.src[0]
        return node.arg if node.op is Op.CONST else None

    @property
    def view_offset(self) -> int | None:
        """For a `TO_RING` that picks a run of its source's limbs, the run's first element."""
        if self.op is not Op.TO_RING:
            return None
        part, whole = self.arg.ring, self.src[0].known_ring
        if part.moduli[0] not in whole.moduli:
            return None
        first = whole.moduli.index(part.moduli[0])
        is_run = whole.moduli[first : first + len(part.moduli)] == part.moduli
        return first * whole.n if is_run else None

    @property
    def buffer(self) -> Buffer | None:
        """The storage behind this node; for a view, the whole that it looks into."""
        node = self.base
        while node.op is Op.BUFFER_VIEW:
            node = node.src[0].base
        return node.arg if node.op is Op.BUFFER else None

    def is_realized(self) -> bool:
        return (buffer := self.buffer) is not None and buffer.memory is not None

    def toposort(self) -> list[Node]:
        return postorder((self,), _sources)

    def replace(self, **fields: Any) -> Node:
        now = {"op": self.op, "dtype": self.dtype, "src": self.src, "arg": self.arg}
        return Node(**(now | fields))

    def with_src(self, *src: Node) -> Node:
        return self if src == self.src else Node(self.op, self.dtype, src, self.arg)

    def substitute(self, mapping: Mapping[Node, Node]) -> Node:
        new: dict[Node, Node] = {}
        for node in postorder((self,), lambda node: () if node in mapping else node.src):
            new[node] = mapping.get(node) or node.with_src(*[new[s] for s in node.src])
        return new[self]

    def apply(self, op: Op, *others: Node, arg: Any = None) -> Node:
        """An `op` of this node's dtype, with this node as its first source."""
        return Node(op, self.dtype, (self, *others), arg)

    def as_ring(self, ring: RingSpec, domain: Domain) -> Node:
        data = self.src[0] if self.op is Op.AS_RING else self
        if data.op in EVALUATE and data.facts.ring is None:
            data = _folded(data)
        return Node(Op.AS_RING, ring.dtype, (data,), Label(ring, domain))

    def to_ring(self, ring: RingSpec, *, residue: Residue = Residue.BALANCED) -> Node:
        source = self.ring
        if source is ring:
            return self
        if source is None or (source.n, source.dtype) != (ring.n, ring.dtype):
            raise ValueError(f"cannot convert from {source} to {ring}: n and dtype must agree")
        if ring.is_quotient_of(source):
            residue = Residue.BALANCED  # It plays no part, so it must not tell two nodes apart.
        return self.apply(Op.TO_RING, arg=Conversion(ring, residue))

    def to_domain(self, domain: Domain) -> Node:
        return self.apply(Op.NTT if domain is Domain.NTT else Op.INTT)

    def index(self, position: Node | int) -> Node:
        position = position if isinstance(position, Node) else Node.const(position)
        return Node(Op.INDEX, dtypes.integer, (self, position))

    def load(self) -> Node:
        return Node(Op.LOAD, dtypes.integer, (self,))

    def store(self, value: Node) -> Node:
        return Node(Op.STORE, dtypes.void, (self, value))

    def after(self, *deps: Node) -> Node:
        return self.apply(Op.AFTER, *deps) if deps else self

    def bufferize(self) -> Node:
        return self.apply(Op.BUFFERIZE)

    def contiguous(self) -> Node:
        return self.apply(Op.CONTIGUOUS)

    def copy_to_device(self, device: str) -> Node:
        return self.apply(Op.COPY, Node(Op.DEVICE, dtypes.void, (), device))

    def constant_like(self, value: int) -> Node:
        """`value` as an operand for this node: a constant poly, or beside integers an integer."""
        constant = Node.const(value)
        ring = self.ring
        return constant if ring is None else constant.as_ring(ring, self.domain or Domain.COEFF)

    def binary(self, op: Op, other: Node | int) -> Node:
        """Beside a poly, an integer or a bare `CONST` is the constant polynomial."""
        left, right = self, other if isinstance(other, Node) else Node.const(other)
        if right.op is Op.CONST:
            right = left.constant_like(right.arg)
        elif left.op is Op.CONST:
            left = right.constant_like(left.arg)
        return Node(op, left.dtype, (left, right))

    def __add__(self, other: Node | int) -> Node:
        return self.binary(Op.ADD, other)

    def __sub__(self, other: Node | int) -> Node:
        return self.binary(Op.SUB, other)

    def __mul__(self, other: Node | int) -> Node:
        return self.binary(Op.MUL, other)

    def __radd__(self, other: int) -> Node:
        return Node.const(other) + self

    def __rsub__(self, other: int) -> Node:
        return Node.const(other) - self

    def __rmul__(self, other: int) -> Node:
        return Node.const(other) * self

    def __neg__(self) -> Node:
        return self.apply(Op.NEG)


_set_op, _set_dtype, _set_src, _set_arg, _set_facts = (
    vars(Node)[name].__set__ for name in ("op", "dtype", "src", "arg", "facts")
)


def _folded(code: Node) -> Node:
    """Arithmetic on bare integers as one, so that a label makes it a constant polynomial too."""
    values: dict[Node, int] = {}
    for node in code.toposort():
        if node.op is not Op.CONST and node.op not in EVALUATE:
            return code
        values[node] = EVALUATE[node.op](*map(values.get, node.src)) if node.src else node.arg
    return Node.const(values[code])
