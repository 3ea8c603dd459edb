"""Vectors of `n` residues under NTT primes, which the compiled program computes.

To HEIR a polynomial in either form, and a tensor of coefficients, is just such a vector. Holding
it as the values of a poly lets a program work in Ren's NTT order, and reorder only what is seen.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from weakref import WeakKeyDictionary

import numpy as np

from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import Dense
from ren.ir.walk import postorder
from ren.ring import Domain, Residue, RingSpec
from ren.support.modular import crt_basis, powers, smallest_root

Roots = Callable[[RingSpec], int]
_reads_an_argument: WeakKeyDictionary[Node, bool] = WeakKeyDictionary()


def constant(value: int, ring: RingSpec) -> Node:
    return Node.const(value % ring.q).as_ring(ring, Domain.COEFF)


def from_residues(residues: Sequence[int], moduli: Sequence[int]) -> int:
    total = sum(r * b for r, b in zip(residues, crt_basis(moduli), strict=True))
    return total % prod(moduli)


def own_root(ring: RingSpec) -> int:
    """That of Ren's transform."""
    return from_residues([smallest_root(ring.n, prime) for prime in ring.moduli], ring.moduli)


@dataclass(frozen=True)
class Words:
    """The coefficients of `node` or, given a `root`, its values at `root^(2j+1)`."""

    node: Node
    root: int | None = None

    @staticmethod
    def of(values: Sequence[int], ring: RingSpec) -> Words:
        """Padded with zeros."""
        if not any(values[1:]):
            return Words(constant(sum(values), ring))
        residues = np.zeros((len(ring.moduli), ring.n), f"<u{ring.dtype.itemsize}")
        residues[:, : len(values)] = [[value % prime for value in values] for prime in ring.moduli]
        table = Node(Op.TABLE, ring.dtype, (), Dense(ring, residues.tobytes()))
        return Words(table.as_ring(ring, Domain.COEFF))

    @property
    def ring(self) -> RingSpec:
        return self.node.known_ring

    @property
    def n(self) -> int:
        return self.ring.n

    @property
    def moduli(self) -> tuple[int, ...]:
        return self.ring.moduli

    def known(self) -> list[int] | None:
        """The words, worked out now, if no argument has a part in them."""
        from ren.backends.python import arithmetic, graph

        reads = _reads_an_argument
        for node in postorder((self.node,), lambda node: () if node in reads else node.src):
            if node not in reads:
                reads[node] = node.op is Op.ARG or any(reads[source] for source in node.src)
        if reads[self.node]:
            return None
        (result,) = graph.interpret(Function("constant", (), Node.sink(self.poly())), [])
        return [*arithmetic.to_coefficients(result.to(Domain.COEFF).residues, self.ring)]

    def poly(self, root: int | None = None) -> Node:
        """The poly that has these words as its coefficients, or as its values under `root`."""
        if root == self.root:
            return self.node
        node = self.node if self.root is None else self.node.apply(Op.EVALUATE, arg=self.root)
        return node if root is None else node.apply(Op.INTERPOLATE, arg=root)

    def filled(self, value: int) -> Words:
        """`value` in every place, held as these words are."""
        root = self.root or own_root(self.ring)
        words = Words(constant(value, self.ring), root)
        return words if self.root else Words(words.poly())

    def plus(self, value: int) -> Words:
        return self.combined(Op.ADD, self.filled(value)) if value % self.ring.q else self

    def scaled(self, factor: int) -> Words:
        return Words(self.node.apply(Op.SCALE, arg=factor % self.ring.q), self.root)

    def combined(self, op: Op, other: Words, roots: Roots = own_root) -> Words:
        """Word by word. The product of two polys' values is the value of their product."""
        root = self.root or other.root or (roots(self.ring) if op is Op.MUL else None)
        return Words(self.poly(root).binary(op, other.poly(root)), root)

    def first_everywhere(self, roots: Roots = own_root) -> Words:
        """Word 0 in every place: with the others cleared, they are a constant poly."""
        first = self.combined(Op.MUL, Words.of([1], self.ring), roots)
        return Words(first.poly(), roots(self.ring))

    def rotated(self, exponent: int) -> Words:
        """Times `x^exponent`, with `x^n = -1`."""
        exponent %= 2 * self.n
        return Words(self.poly().apply(Op.ROTATE, arg=exponent)) if exponent else self

    def convolved(self, other: Words) -> Words:
        """The product of polynomials, with `x^n = -1`."""
        return Words(self.poly() * other.poly())

    def product_halves(self, other: Words) -> tuple[Words, Words]:
        """The whole product of polynomials, as `low + high * x^n`.

        With `x^n = -1` it is `low - high`. Putting `psi * x` for `x` makes `x^n = 1`: `low + high`.
        """
        ring, psi, half = self.ring, own_root(self.ring), pow(2, -1, self.ring.q)
        twist, untwist = (
            Words.of(powers(pow(psi, e, ring.q), ring.n, ring.q), ring) for e in (1, -1)
        )
        twisted = self.combined(Op.MUL, twist).convolved(other.combined(Op.MUL, twist))
        total, difference = Words(twisted.combined(Op.MUL, untwist).poly()), self.convolved(other)
        low, high = (total.combined(op, difference).scaled(half) for op in (Op.ADD, Op.SUB))
        return low, high

    def converted(self, ring: RingSpec, centered: bool) -> Words:
        """Each word as an integer, around zero or from zero up, under other moduli."""
        if ring.is_quotient_of(self.ring):
            return Words(self.node.to_ring(ring), self.root and self.root % ring.q)
        residue = Residue.BALANCED if centered else Residue.NONNEGATIVE
        return Words(self.poly().to_ring(ring, residue=residue))


def joined(limbs: Sequence[Words], ring: RingSpec) -> Words:
    first, *rest = (limb.poly() for limb in limbs)
    return Words(first.apply(Op.JOIN, *rest, arg=ring) if rest else first)
