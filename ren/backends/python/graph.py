"""The reference interpreter for ring graphs, as they are after any step."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ren.backends.python import arithmetic
from ren.backends.python.arithmetic import Integers, integers, moduli_column
from ren.ir import Node, Op
from ren.ir.facts import needed_domain
from ren.ir.function import Function
from ren.ir.op import EVALUATE, RELABELLINGS, Dense
from ren.ir.routine import Call
from ren.ir.storage import is_stored, locate, target_of
from ren.ir.walk import postorder
from ren.ring import Domain, Residue, RingSpec


class _Fault(Exception):
    """Hand-written code did something that has no meaning."""


@dataclass(frozen=True)
class Value:
    ring: RingSpec
    domain: Domain
    residues: Integers

    def each_limb(self, function: Callable[..., Integers], *args: Any) -> Integers:
        pairs = zip(self.residues, self.ring.moduli, strict=True)
        return np.stack([function(limb, prime, *args) for limb, prime in pairs])

    def to(self, domain: Domain) -> Value:
        return self if domain is self.domain else self._transformed

    @cached_property
    def _transformed(self) -> Value:
        if self.domain is Domain.NTT:
            return Value(self.ring, Domain.COEFF, self.each_limb(arithmetic.intt))
        return Value(self.ring, Domain.NTT, self.each_limb(arithmetic.ntt))


def _bitreverse(values: Integers, bits: int) -> Integers:
    return integers(sum((values >> bit & 1) << (bits - 1 - bit) for bit in range(bits)))


def _shift(shift: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def checked(values: Any, amounts: Any) -> Any:
        if np.any(amounts < 0) or np.any(amounts > 128):
            raise _Fault("a kernel shifts by less than 0 or more than 128 bits")
        return shift(values, amounts)

    return checked


_ON_INTEGERS: dict[Op, Callable[..., Any]] = {
    **EVALUATE,
    Op.AND: operator.and_,
    Op.IDIV: operator.floordiv,
    Op.MOD: operator.mod,
    Op.SHL: _shift(operator.lshift),
    Op.SHR: _shift(operator.rshift),
    Op.CMPEQ: lambda a, b: integers((a == b).astype(int)),
    Op.CMPLT: lambda a, b: integers((a < b).astype(int)),
    Op.WHERE: lambda condition, a, b: np.where(condition != 0, a, b),
}


Caller = Callable[[Call, list[Integers]], list[Integers]]
"""Gives the words of a call's results from those of its arguments."""


def interpret(
    function: Function, inputs: Sequence[Integers], call: Caller | None = None
) -> list[Value]:
    """The outputs, given the words of each argument."""
    machine, node = _Machine(inputs, call), function.root
    try:
        for node in function.root.toposort():
            if node.op is Op.STORE:
                machine.store(node)
            elif node.op is Op.KERNEL:
                machine.launch(node)
        return machine.polys(function.root.src)
    except ZeroDivisionError:
        raise function.error_at(node, "a kernel divides by zero") from None
    except _Fault as fault:
        raise function.error_at(node, str(fault)) from None


class _Machine:
    def __init__(self, inputs: Sequence[Integers], call: Caller | None = None) -> None:
        self._inputs, self._call = inputs, call
        self._memory: dict[Node, Integers] = {}
        self._slots: Sequence[Node] = ()

    def launch(self, kernel: Node) -> None:
        self._slots = kernel.src
        self.store(kernel.arg.src[0])

    def _operand(self, stored: Node) -> Node:
        return self._slots[stored.base.arg] if stored.base.op is Op.SLOT else stored

    def _words(self, stored: Node) -> Integers:
        stored = self._operand(stored)
        whole, offset = locate(stored)
        words: Integers
        if whole.op is Op.ARG:
            words = self._inputs[whole.arg.position]
        elif isinstance(whole.arg, Dense):
            words = arithmetic.from_bytes(whole.arg.words, whole.arg.ring)
        elif whole.op is Op.TABLE:
            ring, exponent, _ = whole.arg
            words = np.stack([arithmetic.monomial(exponent, ring.n, p) for p in ring.moduli])
        elif whole.is_realized():
            words = integers(whole.arg.read())
        elif whole in self._memory:
            words = self._memory[whole]
        else:
            raise _Fault("a buffer is read before anything is stored in it")
        size = stored.ring.storage_size if stored.ring else stored.base.arg.size
        return words.reshape(-1)[offset : offset + size]

    def store(self, store: Node) -> None:
        place, value = store.src
        target = self._operand(target_of(store))
        ring = target.known_ring
        if place.op is Op.INDEX:
            positions, elements = self._elements([place.src[1], value], ring)
            if sorted(positions) != list(range(ring.storage_size)):
                raise _Fault("a store does not write each element of its buffer exactly once")
            words = np.empty_like(elements)
            words[positions.astype(np.int64)] = elements
            words = words.reshape(-1, ring.n)
            if not _are_reduced(words, ring):
                raise _Fault("a store writes a value outside [0, p); it lacks a mod_reduce")
        else:
            assert target.domain is not None
            words = self.polys([value])[0].to(target.domain).residues
        self._memory[target.base] = words

    def _evaluate(
        self,
        roots: Sequence[Node],
        operands: Callable[[Node], Sequence[Node]],
        compute: Callable[[Node, list[Any]], Any],
    ) -> list[Any]:
        """Each value is dropped after its last use, so a long chain needs little memory."""
        order = postorder(roots, operands)
        uses = Counter([*roots, *(source for node in order for source in operands(node))])
        values: dict[Node, Any] = {}
        for node in order:
            values[node] = compute(node, [values[source] for source in operands(node)])
            for source in operands(node):
                uses[source] -= 1
                if not uses[source]:
                    del values[source]
        return [values[root] for root in roots]

    def _elements(self, roots: Sequence[Node], ring: RingSpec) -> list[Integers]:
        """Integer code, for every `GIDX` of `ring` at once."""
        moduli = np.repeat(integers(ring.moduli), ring.n)

        def operands(node: Node) -> Sequence[Node]:
            return node.src[0].src[1:] if node.op is Op.LOAD else node.src

        def compute(node: Node, values: list[Integers]) -> Any:
            match node.op:
                case Op.CONST:
                    return np.full(len(moduli), node.arg, dtype=object)
                case Op.GIDX:
                    return integers(range(len(moduli)))
                case Op.MOD_REDUCE:
                    return values[0] % moduli
                case Op.BITREVERSE:
                    return _bitreverse(values[0], node.arg)
                case Op.LOAD:
                    words = self._words(node.src[0].src[0])
                    if min(values[0]) < 0 or max(values[0]) >= len(words):
                        raise _Fault("a load reads outside its buffer")
                    return words[values[0].astype(np.int64)]
            return _ON_INTEGERS[node.op](*values)

        return self._evaluate(roots, operands, compute)

    def polys(self, roots: Sequence[Node]) -> list[Value]:
        def operands(node: Node) -> Sequence[Node]:
            is_leaf = is_stored(node) or (node.op is Op.AS_RING and not _repeats_label(node))
            return () if is_leaf else [s for s in node.src if s.ring or s.op is Op.CALL]

        def compute(node: Node, given: list[Any]) -> Any:
            if node.op is Op.CALL:
                assert self._call is not None
                pairs = zip(given, node.arg.routine.body.inputs, strict=True)
                return self._call(node.arg, [poly.to(to).residues for poly, (_, to) in pairs])
            if node.op is Op.RESULT:
                return Value(node.known_ring, node.arg.label.domain, given[0][node.arg.position])
            return _apply(node, given) if given else self._leaf(node)

        return self._evaluate(roots, operands, compute)

    def _leaf(self, node: Node) -> Value:
        ring, domain = node.known_ring, node.domain
        assert domain is not None
        if (value := node.const_val) is not None:
            words = arithmetic.to_residues(arithmetic.constant(value, ring.n, domain), ring)
        elif is_stored(node):
            words = self._words(node)
            # An argument has one ring. Other storage can be given a label that it does not fit.
            if node.base.op is not Op.ARG and not _are_reduced(words, ring):
                raise _Fault("storage is labelled with other moduli than it holds")
        elif node.base.ring:
            raise _Fault("only storage and constants can be relabelled")
        else:
            (words,) = self._elements([node.base], ring)
        return Value(ring, domain, words.reshape(-1, ring.n))


def _are_reduced(words: Integers, ring: RingSpec) -> bool:
    limbs = zip(words.reshape(-1, ring.n).tolist(), ring.moduli, strict=True)
    return all(min(limb) >= 0 and max(limb) < prime for limb, prime in limbs)


def _repeats_label(label: Node) -> bool:
    return (label.src[0].ring, label.src[0].domain) == (label.ring, label.domain)


def _working_domain(node: Node, given: Sequence[Domain]) -> Domain:
    """Where an op is done, and its result left. Operands are converted as it needs."""
    if node.op in (Op.NTT, Op.INTT, Op.AS_RING, Op.AFTER, Op.RESULT, *RELABELLINGS) and node.domain:
        return node.domain
    return needed_domain(node) or (Domain.NTT if Domain.NTT in given else Domain.COEFF)


def output_domains(root: Node) -> list[Domain]:
    domains: dict[Node, Domain] = {}
    for node in root.toposort():
        if node.ring:
            domains[node] = _working_domain(node, [domains[s] for s in node.src if s.ring])
    return [domains[output] for output in root.src]


def _apply(node: Node, operands: list[Value]) -> Value:
    if node.op is Op.EVALUATE:
        values = operands[0].to(Domain.NTT).each_limb(arithmetic.evaluate, node.arg)
        return Value(node.known_ring, Domain.COEFF, values)
    if node.op is Op.INTERPOLATE:
        slots = operands[0].to(Domain.COEFF).each_limb(arithmetic.interpolate, node.arg)
        return Value(node.known_ring, Domain.NTT, slots)
    ring, domain = node.known_ring, _working_domain(node, [value.domain for value in operands])
    residues = _residues(node, [operand.to(domain) for operand in operands])
    return Value(ring, domain, residues % moduli_column(ring))


def _residues(node: Node, operands: list[Value]) -> Any:
    ring, first = node.known_ring, operands[0]
    limbs = {p: limb for v in operands for p, limb in zip(v.ring.moduli, v.residues, strict=True)}
    match node.op:
        case Op.ADD | Op.SUB | Op.MUL | Op.NEG:
            return _ON_INTEGERS[node.op](*[operand.residues for operand in operands])
        case Op.SCALE:
            return first.residues * node.arg
        case Op.ROTATE:
            return first.each_limb(lambda limb, p: limb * arithmetic.monomial(node.arg, ring.n, p))
        case Op.AUTOMORPHISM:
            return first.each_limb(arithmetic.automorphism, node.arg, first.domain)
        case Op.SPREAD:
            return first.each_limb(lambda limb, _: arithmetic.spread(limb, node.arg))
        case Op.RESCALE:
            values, q = arithmetic.to_coefficients(first.residues, first.ring), first.ring.q
            return ((values * ring.q + q // 2) // q)[None, :]
        case Op.TO_RING if not ring.is_quotient_of(first.ring):
            values = arithmetic.to_coefficients(first.residues, first.ring)
            is_balanced = node.arg.residue is Residue.BALANCED
            return (arithmetic.centered(values, first.ring.q) if is_balanced else values)[None, :]
    # What is left moves limbs, or only says where and how they are kept.
    return np.stack([limbs[prime] for prime in ring.moduli])
