"""Lazy elements of a ring. Operations build a graph; asking for a value compiles and runs it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from operator import index
from typing import Any, SupportsIndex
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from ren.device import Buffer, Device
from ren.engine import realize as engine
from ren.engine.programs import Outline
from ren.ir import Node, Op
from ren.ir.op import Label
from ren.ir.storage import held_in, is_stored
from ren.ring import Domain, Residue, RingSpec
from ren.runtime import residues
from ren.scheme import randomness
from ren.scheme.randomness import Rng, Stream
from ren.scheme.security import ERROR_DEVIATION
from ren.support.modular import balanced, crt_basis
from ren.support.trees import instances_in

__all__ = ["Poly", "realize"]

TRACING: ContextVar[bool] = ContextVar("tracing", default=False)
"""Whether `export` is at work, so that polys have no values."""
MADE: ContextVar[Made | None] = ContextVar("made", default=None)
_PICKLE_VERSION = 1


class Made(list["ref[Poly]"]):
    """The lazy polys that the jitted function which is running has made."""

    read_values = False
    _held = 0

    def before_a_read(self) -> None:
        """What the function holds is now worth keeping, as it would be outside one."""
        self.read_values = True
        lazy = lazy_among([poly() for poly in self[self._held :]])
        self[self._held :] = map(ref, lazy)
        self._held = len(self)
        for poly in lazy:
            engine.RESULTS.hold(poly._graph, poly)


class Poly:
    """An element of `Z_Q[X]/(X^n + 1)`. No operation changes an operand's value."""

    # A result of a compiled call is only a buffer and a label until its node is asked for.
    __slots__ = ("__weakref__", "_generation", "_named", "_node", "_stored")
    _named: Domain
    """The domain that the user asked for, as opposed to the optimizer's. Most polys have none."""
    _node: Node | None
    _stored: tuple[Buffer, Label] | None
    __array_ufunc__ = None  # So that NumPy leaves `np.int64(2) * poly` to us.

    def __init__(
        self,
        data: Sequence[int] | NDArray[Any] | Node,
        ring: RingSpec | None = None,
        device: str | None = None,
    ) -> None:
        if isinstance(data, Node):
            self._become(_as_poly(data, ring, device))
        else:
            words = residues.from_coefficients(data, ring := _a_ring(ring))
            buffer = Buffer.holding(words, ring.dtype, Device.resolve(device))
            self._node, self._stored = None, (buffer, Label(ring, Domain.COEFF))

    def _become(self, node: Node) -> None:
        self._node, self._generation = node, engine.RESULTS.generation
        self._stored = None
        if node.op is Op.AS_RING and node.is_realized():
            self._stored = engine.buffer_of(node), node.arg
        elif (made := MADE.get()) is None:
            engine.RESULTS.hold(node, self)
        else:
            made.append(ref(self))

    @staticmethod
    def _of_buffer(buffer: Buffer, label: Label) -> Poly:
        poly = object.__new__(Poly)
        poly._node, poly._stored = None, (buffer, label)
        return poly

    @staticmethod
    def const(c: int, ring: RingSpec, device: str | None = None) -> Poly:
        """The constant polynomial. It has storage only if a device is named."""
        if device is not None:
            return Poly.monomial(c, 0, ring, device)
        return Poly(_constant(c, _a_ring(ring), Domain.COEFF))

    @staticmethod
    def zero(ring: RingSpec, device: str | None = None) -> Poly:
        return Poly.const(0, ring, device)

    @staticmethod
    def monomial(c: int, k: int, ring: RingSpec, device: str | None = None) -> Poly:
        """`c * X^k`, for any integer `k`."""
        if device is None:
            return Poly.const(c, ring).rotate(k)
        wraps, place = divmod(index(k), _a_ring(ring).n)
        words = np.zeros((len(ring.moduli), ring.n), dtype=ring.dtype.value)
        words[:, place] = [(-1 if wraps % 2 else 1) * index(c) % prime for prime in ring.moduli]
        return Poly.from_residues(words, ring, device=device)

    @staticmethod
    def uniform(ring: RingSpec, *, rng: Rng = None, device: str | None = None) -> Poly:
        """Every element equally often. `rng`, a seed or a generator, is for repeatable tests."""
        words = randomness.uniform(fresh_stream(rng), _a_ring(ring))
        return Poly.from_residues(words, ring, device=device)

    @staticmethod
    def ternary(ring: RingSpec, *, rng: Rng = None, device: str | None = None) -> Poly:
        """Coefficients of -1, 0 and 1, equally often."""
        return Poly(randomness.ternary(fresh_stream(rng), _a_ring(ring).n), ring, device)

    @staticmethod
    def sparse_ternary(
        ring: RingSpec, h: int, *, rng: Rng = None, device: str | None = None
    ) -> Poly:
        """Exactly `h` coefficients are 1 or -1, and the rest 0."""
        drawn = randomness.sparse_ternary(fresh_stream(rng), _a_ring(ring).n, index(h))
        return Poly(drawn, ring, device)

    @staticmethod
    def gaussian(
        ring: RingSpec,
        deviation: float = ERROR_DEVIATION,
        *,
        rng: Rng = None,
        device: str | None = None,
    ) -> Poly:
        """Coefficients from the discrete Gaussian around 0."""
        return Poly(
            randomness.gaussian(fresh_stream(rng), _a_ring(ring).n, deviation), ring, device
        )

    @staticmethod
    def from_residues(
        array: NDArray[Any] | Sequence[Sequence[int]],
        ring: RingSpec,
        domain: Domain = Domain.COEFF,
        device: str | None = None,
    ) -> Poly:
        """From a copy of an `(L, n)` array."""
        label = Label(_a_ring(ring), Domain(domain))
        words = residues.checked(array, ring)
        buffer = Buffer.holding(words, ring.dtype, Device.resolve(device))
        return Poly._of_buffer(buffer, label)._naming(label.domain)

    @staticmethod
    def from_cuda_array(
        array: object, ring: RingSpec, domain: Domain = Domain.COEFF, device: str = "cuda"
    ) -> Poly:
        """From a copy of another library's `(L, n)` words, once its work on them is done."""
        from ren.backends.cuda.sharing import copy_of

        label = Label(_a_ring(ring), Domain(domain))
        buffer = copy_of(array, ring, Device.resolve(device))
        return Poly._of_buffer(buffer, label)._naming(label.domain)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Coefficients, unless NTT words were asked for. They must not be written to."""
        if not (self.device or "").startswith("cuda"):
            raise AttributeError("only a poly on a CUDA device has __cuda_array_interface__")
        from ren.backends.cuda.sharing import describe

        if not self.is_realized and self.domain is not Domain.NTT:
            self._become(held_in(self._graph, Domain.COEFF))
        buffer, label = self._storage()
        if label.domain is not getattr(self, "_named", Domain.COEFF):
            raise ValueError(
                "this poly is held as NTT words, which a CUDA array cannot record; "
                "share poly.intt() for coefficients, or poly.ntt() for those words"
            )
        return describe(buffer, self.ring)

    def _naming(self, domain: Domain) -> Poly:
        self._named = domain
        return self

    @staticmethod
    def frombytes(
        data: bytes, *, ring: RingSpec, domain: Domain = Domain.COEFF, device: str | None = None
    ) -> Poly:
        if (size := memoryview(data).nbytes) != _a_ring(ring).nbytes:
            raise ValueError(f"a poly of this ring is {ring.nbytes} bytes, not {size}")
        words = np.frombuffer(data, dtype=f"<u{ring.dtype.itemsize}").reshape(-1, ring.n)
        return Poly.from_residues(words, ring, domain, device)

    @property
    def node(self) -> Node:
        if self._stored is None and self._generation != engine.RESULTS.generation:
            self._become(engine.up_to_date(self._graph))
        return self._graph

    @property
    def _graph(self) -> Node:
        """`node`, without the walk that brings it up to date."""
        if self._node is None:
            assert self._stored is not None
            self._node = engine.stored_node(*self._stored)
        return self._node

    @property
    def ring(self) -> RingSpec:
        return self._stored[1].ring if self._stored else self._graph.known_ring

    @property
    def domain(self) -> Domain | None:
        """How the words are stored. Until the poly is realized this is provisional."""
        if self._stored:
            return self._stored[1].domain
        return engine.RESULTS.storage.get(self._graph, self._graph).domain

    @property
    def device(self) -> str | None:
        return self._stored[0].device if self._stored else self._graph.device

    @property
    def is_realized(self) -> bool:
        return self._stored is not None or self._graph in engine.RESULTS.storage

    def __repr__(self) -> str:
        state = "realized" if self.is_realized else "lazy"
        domain = self.domain.name if self.domain else None
        return f"<Poly {state}, {self.ring}, domain={domain}, device={self.device!r}>"

    def _combined(self, op: Op, other: object, *, reflected: bool = False) -> Poly:
        """A jitted function comes here for most of its ops at every call, so it is kept short."""
        own = self._node or self._graph
        ring, domain, _, device = own.facts
        if isinstance(other, Poly):
            operand = other._node or other._graph
            other_ring, _, _, other_device = operand.facts
            if other_ring is not ring:
                raise ValueError(f"the rings differ: {ring} and {other_ring}")
            if device != other_device and device and other_device:
                raise ValueError(f"the devices differ: {device} and {other_device}; use to()")
        elif isinstance(other, int | SupportsIndex):
            operand = _constant(index(other), self.ring, domain or Domain.COEFF)
        else:
            return NotImplemented  # type: ignore[no-any-return]
        result = object.__new__(Poly)
        result._become(Node(op, own.dtype, (operand, own) if reflected else (own, operand)))
        return result

    def __add__(self, other: Poly | int) -> Poly:
        return self._combined(Op.ADD, other)

    def __sub__(self, other: Poly | int) -> Poly:
        return self._combined(Op.SUB, other)

    def __rsub__(self, other: int) -> Poly:
        return self._combined(Op.SUB, other, reflected=True)

    def __mul__(self, other: Poly | int) -> Poly:
        return self._combined(Op.MUL, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Poly:
        return Poly(-self._graph)

    def _held_in(self, domain: Domain) -> Poly:
        node = held_in(self._graph, domain)
        return self if node is self._node else Poly(node)

    def ntt(self) -> Poly:
        """The same element, stored in the NTT domain."""
        if getattr(self, "_named", None) is Domain.NTT:
            return self
        return Poly(held_in(self._graph, Domain.NTT))._naming(Domain.NTT)

    def intt(self) -> Poly:
        """The same element, stored as coefficients."""
        return self._held_in(Domain.COEFF)

    def rotate(self, k: int) -> Poly:
        """The product with `X^k`. This is not a rotation of CKKS slots; see `automorphism`."""
        return Poly(self._graph.apply(Op.ROTATE, arg=index(k) % (2 * self.ring.n)))

    def automorphism(self, k: int) -> Poly:
        """`a(X^k)`, for odd `k`."""
        if index(k) % 2 == 0:
            raise ValueError(f"an automorphism needs an odd exponent, not {k}")
        return Poly(self._graph.apply(Op.AUTOMORPHISM, arg=index(k) % (2 * self.ring.n)))

    def to_quotient_ring(self, ring: RingSpec) -> Poly:
        """The limbs that `ring` has."""
        if not _a_ring(ring).is_quotient_of(self.ring):
            raise ValueError(f"{ring} is not a quotient of {self.ring}")
        return self if ring is self.ring else Poly(self._graph.to_ring(ring))

    def lift_to_ring(self, ring: RingSpec, residue: Residue = Residue.BALANCED) -> Poly:
        """The same integers under more moduli."""
        if not self.ring.is_quotient_of(_a_ring(ring)):
            raise ValueError(f"{self.ring} is not a quotient of {ring}")
        lifted = self._graph.to_ring(ring, residue=Residue(residue))
        return self if ring is self.ring else Poly(lifted)

    def rescale(self, target_moduli: Iterable[int]) -> Poly:
        """Each coefficient times `Q'/Q`, rounded to the nearest integer."""
        target = self.ring.with_moduli(target_moduli)
        if self.ring.is_quotient_of(target):
            raise ValueError("a rescale must drop a modulus; to add some only, use lift_to_ring")
        return Poly(self._graph.apply(Op.RESCALE, arg=target))

    def scale_by_primes(self, scalars: Sequence[int]) -> Poly:
        """Limb `i` times `scalars[i]`."""
        basis = crt_basis(self.ring.moduli)
        if len(scalars) != len(basis):
            raise ValueError(
                f"the ring has {len(basis)} limbs, but there are {len(scalars)} scalars"
            )
        return self * (sum(index(s) * b for s, b in zip(scalars, basis, strict=True)) % self.ring.q)

    def contiguous(self) -> Poly:
        """The same value, with a buffer of its own when it is computed."""
        node = self._graph
        needless = node.device is None or node.op is Op.CONTIGUOUS or is_stored(node)
        return self if needless else Poly(node.contiguous())

    def to(self, device: str) -> Poly:
        device = Device.resolve(device)
        return self if self.device in (None, device) else Poly(self._graph.copy_to_device(device))

    def clone(self, device: str | None = None) -> Poly:
        """The same value in fresh storage."""
        device = Device.resolve(device or self.device)
        if TRACING.get():
            return self.to(device).contiguous()
        buffer, label = self._storage(device)
        return Poly._of_buffer(Buffer.holding(buffer.read(), buffer.dtype, device), label)

    def realize(self) -> Poly:
        """Compute the value now. One with no device stays symbolic."""
        realize(self)
        return self

    def _storage(self, device: str | None = None) -> tuple[Buffer, Label]:
        """A poly with no device is computed on `device`, and does not keep the result."""
        realize(self)
        if self._stored:
            return self._stored
        (node,) = engine.compute(Outline.of([self._graph]), Device.resolve(device))
        return engine.buffer_of(node), node.arg

    def residues(self, domain: Domain = Domain.COEFF) -> NDArray[Any]:
        """A new `(L, n)` array, with entries in `[0, p)`."""
        buffer, _ = self.realize()._held_in(Domain(domain))._storage()
        return buffer.read().reshape(-1, self.ring.n)

    def tobytes(self, domain: Domain = Domain.COEFF) -> bytes:
        """The residues as little-endian words."""
        return self.residues(domain).astype(f"<u{self.ring.dtype.itemsize}", copy=False).tobytes()

    def tolist(self) -> list[int]:
        """The coefficients, in `[0, Q)`."""
        return residues.to_coefficients(self.residues(), self.ring)

    def to_centered_list(self) -> list[int]:
        return [balanced(value, self.ring.q) for value in self.tolist()]

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def equals(self, other: Poly) -> bool:
        """Whether ring and coefficients are the same."""
        if not isinstance(other, Poly) or other.ring is not self.ring:
            return False
        realize(self, other)
        domain = self.domain or Domain.COEFF
        return bool(np.array_equal(self.residues(domain), other.residues(domain)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | np.integer):
            other = Poly.const(index(other), self.ring)
        return self.equals(other) if isinstance(other, Poly) else NotImplemented

    def __hash__(self) -> int:
        if TRACING.get():
            raise TypeError("a traced function cannot hash a poly; put its polys in a tuple")
        return hash(self.tobytes())

    def __bool__(self) -> bool:
        return bool(self.residues(self.realize().domain or Domain.COEFF).any())

    def __reduce__(self) -> tuple[Any, ...]:
        domain = self.realize().domain or Domain.COEFF
        return _unpickle, (self.tobytes(domain), self.ring, domain, _PICKLE_VERSION)

    def __copy__(self) -> Poly:
        return self

    def __deepcopy__(self, memo: object) -> Poly:
        return self


def _unpickle(data: bytes, ring: RingSpec, domain: Domain, version: int = 1, *_: object) -> Poly:
    """Stored pickles name this function, so it keeps its name and its arguments."""
    if version != _PICKLE_VERSION:
        raise ValueError(
            f"this pickled poly is of version {version}, but this Ren reads only version "
            f"{_PICKLE_VERSION}; upgrade Ren"
        )
    poly = Poly.frombytes(data, ring=ring, domain=domain)
    del poly._named  # It may have been the optimizer's choice.
    return poly


def fresh_stream(rng: Rng = None) -> Stream:
    if rng is None and TRACING.get():
        raise RuntimeError(
            "ren.export would make this randomness a constant, the same at every call; "
            "draw it outside, and pass it as an argument"
        )
    return Stream.of(rng)


def _a_ring(ring: object) -> RingSpec:
    if not isinstance(ring, RingSpec):
        raise TypeError(f"a poly needs a RingSpec, not {type(ring).__name__}")
    return ring


def _constant(value: int, ring: RingSpec, domain: Domain) -> Node:
    value = index(value)
    return Node.const(value if abs(value) < ring.q else value % ring.q).as_ring(ring, domain)


def _as_poly(node: Node, ring: RingSpec | None, device: str | None) -> Node:
    if node.ring is None:
        if ring is None:
            raise ValueError("this node has no ring, so one must be given")
        node = node.as_ring(_a_ring(ring), Domain.COEFF)
    elif ring is not None and ring is not node.ring:
        raise ValueError(f"the node is in {node.ring}, not in {ring}")
    if device is None or node.device == (device := Device.resolve(device)):
        return node
    return node.copy_to_device(device)


def realize(*values: object) -> None:
    """Compute, as one program, every poly in `values` or in containers among them."""
    if TRACING.get():
        raise RuntimeError(
            "a poly has no value while ren.export traces a function; return it instead"
        )
    if (made := MADE.get()) is not None:
        made.before_a_read()
    if lazy := lazy_among(instances_in(values, Poly)):
        adopt(lazy, engine.realize([poly._graph for poly in lazy]))


def lazy_among(polys: Iterable[Poly | None]) -> list[Poly]:
    """One with no device stays symbolic."""
    return [poly for poly in polys if poly is not None and poly._stored is None and poly.device]


def adopt(polys: list[Poly], stored: Mapping[Node, Node]) -> None:
    """Gives these polys their storage, and any others that were computed with them."""
    holders = engine.RESULTS.holders
    others = [poly() for node in stored for poly in holders.pop(node, ())] if holders else []
    for poly in (*polys, *others):
        if poly is not None and (storage := stored.get(poly._graph)):
            poly._become(storage)
