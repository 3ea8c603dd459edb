"""Vectors of `n` residues that the compiled program computes.

To HEIR a polynomial in either form, and a tensor of coefficients, is just such a vector. Holding
it as the values of a poly lets a program work in Ren's NTT order, and reorder only what is seen.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ren.ir import Node, Op
from ren.ir.op import Dense
from ren.ring import Domain, Residue, RingSpec


def constant(value: int, ring: RingSpec) -> Node:
    return Node.const(value % ring.q).as_ring(ring, Domain.COEFF)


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

    def poly(self, root: int | None = None) -> Node:
        """The poly that has these words as its coefficients, or as its values under `root`."""
        if root == self.root:
            return self.node
        node = self.node if self.root is None else self.node.apply(Op.EVALUATE, arg=self.root)
        return node if root is None else node.apply(Op.INTERPOLATE, arg=root)

    def filled(self, value: int) -> Words:
        """`value` in every place, held as these words are."""
        if self.root is None:
            return Words.of([value] * self.ring.n, self.ring)
        return Words(constant(value, self.ring), self.root)

    def first_everywhere(self, root: int) -> Words:
        """Word 0 in every place: with the others cleared, they are a constant poly."""
        first = self.combined(Op.MUL, Words.of([1], self.ring), lambda _: root)
        return Words(first.poly(), root)

    def scaled(self, factor: int) -> Words:
        return Words(self.node.apply(Op.SCALE, arg=factor % self.ring.q), self.root)

    def combined(self, op: Op, other: Words, usual_root: Callable[[RingSpec], int]) -> Words:
        """Word by word. The product of two polys' values is the value of their product."""
        root = self.root or other.root or (usual_root(self.ring) if op is Op.MUL else None)
        return Words(self.poly(root).binary(op, other.poly(root)), root)

    def converted(self, ring: RingSpec, centered: bool) -> Words:
        """Each word as an integer, around zero or from zero up, under other moduli."""
        if ring.is_quotient_of(self.ring):
            return Words(self.node.to_ring(ring), self.root and self.root % ring.q)
        residue = Residue.BALANCED if centered else Residue.NONNEGATIVE
        return Words(self.poly().to_ring(ring, residue=residue))


def joined(limbs: Sequence[Words], ring: RingSpec) -> Words:
    first, *rest = (limb.poly() for limb in limbs)
    return Words(first.apply(Op.JOIN, *rest, arg=ring) if rest else first)


@dataclass(frozen=True)
class Lifted:
    """Words as plain integers, around zero or from zero up. Several limbs are lifted one by one."""

    words: Words
    centered: bool
