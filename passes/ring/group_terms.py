"""group-terms: regroup each linear expression by domain, so that its terms share a transform.

Needs: nothing; it finds most after free-domains and expand-conversions.
Leaves: a sum of terms from both domains as (the NTT terms) + (the coefficient terms), with
scalar factors and selections of limbs moved onto the terms.

Only what no other expression needs is taken apart, limb by limb, so no work is repeated.
"""

from __future__ import annotations

from collections import defaultdict
from functools import reduce

from ren.ir import Node, Op
from ren.ir.facts import needed_domain
from ren.ir.op import Operand
from ren.ir.rewrite import Observer
from ren.ir.storage import is_pick
from ren.passes.ring.survey import optimizing_step, rebuild, scaled, users_of, uses_limbs_once
from ren.ring import Domain
from ren.support.modular import balanced

_Domains = frozenset[Domain]
_BOTH: _Domains = frozenset(Domain)


def _is_linear(node: Node) -> bool:
    is_sum = node.op in (Op.ADD, Op.SUB, Op.NEG, Op.SCALE)
    return (is_sum and node.ring is not None and not isinstance(node.arg, Operand)) or is_pick(node)


def _weights(node: Node) -> tuple[int, ...]:
    if node.op is Op.SCALE:
        return (node.arg,)
    return {Op.ADD: (1, 1), Op.SUB: (1, -1), Op.NEG: (-1,)}.get(node.op, (1,))


class _Sums:
    """Which domains each value's terms arrive in, and which values are mere parts of a sum."""

    def __init__(self, nodes: list[Node]) -> None:
        users = users_of(nodes)
        self.mixed: set[Node] = set()
        self.parts: set[Node] = set()
        self.domains: dict[Node, _Domains] = {}
        for node in nodes:
            self.domains[node] = domains = self._arrives_in(node)
            if domains != _BOTH:
                continue
            if _is_linear(node):
                self.mixed.add(node)
                if uses_limbs_once(users[node]) and all(map(_is_linear, users[node])):
                    self.parts.add(node)
                    continue
            # To others it is one term. This guess at its domain is only for grouping.
            needs = {needed_domain(user) for user in users[node]} - {None}
            self.domains[node] = frozenset(
                {Domain.COEFF if needs == {Domain.COEFF} else Domain.NTT}
            )

    def _arrives_in(self, node: Node) -> _Domains:
        if node.ring is None or node.const_val is not None:
            return frozenset()
        if node.op in (Op.MUL, Op.ROTATE, Op.SPREAD):
            return frozenset({Domain.NTT})
        if node.op is Op.AS_RING or needed_domain(node):
            return frozenset(filter(None, [node.domain]))
        return frozenset().union(*[self.domains[source] for source in node.src])

    def terms(self, total: Node) -> dict[Node, int]:
        q = total.known_ring.q
        found: defaultdict[Node, int] = defaultdict(int)
        pending = [(total, 1)]
        while pending:
            node, factor = pending.pop()
            if node is total or node in self.parts:
                weighted = zip(node.src, _weights(node), strict=True)
                pending += reversed([(source, factor * weight % q) for source, weight in weighted])
            else:
                found[node] += factor
        return {node: balanced(factor, q) for node, factor in found.items() if factor % q}


def _sum(signed: list[tuple[bool, Node]]) -> tuple[bool, Node]:
    """Of terms that may be negated, as one that may be."""
    (negated, total), *rest = sorted(signed, key=lambda term: term[0])
    for sign, term in rest:
        total = total + term if sign == negated else total - term
    return negated, total


def _combination(terms: list[tuple[Node, int]]) -> Node:
    """With one scalar product for each distinct factor."""
    by_size: defaultdict[int, list[tuple[bool, Node]]] = defaultdict(list)
    for term, factor in terms:
        by_size[abs(factor)].append((factor < 0, term))
    groups = []
    for size, signed in by_size.items():
        negated, total = _sum(signed)
        groups.append(
            (negated, total) if size == 1 else (False, scaled(total, (-1) ** negated * size))
        )
    negated, total = _sum(groups)
    return -total if negated else total


def group_terms(nodes: list[Node], observer: Observer | None) -> Node:
    sums = _Sums(nodes)

    def regroup(node: Node, new: dict[Node, Node]) -> Node | None:
        if node not in sums.mixed or node in sums.parts:
            return None
        groups: dict[bool, list[tuple[Node, int]]] = {False: [], True: []}
        for term, factor in sums.terms(node).items():
            limbs = new[term].to_ring(node.known_ring)
            groups[Domain.COEFF in sums.domains[term]].append((limbs, factor))
        halves = [_combination(terms) for terms in groups.values() if terms]
        return reduce(Node.__add__, halves) if halves else node.constant_like(0)

    return rebuild(nodes, regroup, observer)


STEP = optimizing_step("group-terms", group_terms)
