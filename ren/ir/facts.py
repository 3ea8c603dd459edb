"""A node's ring, domain and device, worked out once from its sources'."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from ren.ir.op import Op
from ren.ring import Domain, RingSpec

MIXED: Any = object()
"""In place of a ring, when the sources disagree."""


class Facts(NamedTuple):
    ring: RingSpec | None
    domain: Domain | None
    decided: Domain | None
    """The domain, if inserting the missing transforms cannot change it."""
    device: str | None


class NodeLike(Hashable, Protocol):
    """What the modules that `Node` itself relies on may know of one."""

    @property
    def op(self) -> Op: ...

    @property
    def arg(self) -> Any: ...

    @property
    def src(self) -> Sequence[NodeLike]: ...

    @property
    def facts(self) -> Facts: ...


_NOT_POLYS = (Op.SINK, Op.STORE, Op.KERNEL, Op.CALL, Op.INDEX, Op.CONST, Op.GIDX, Op.SLOT)
_NEEDS = {
    Op.MUL: Domain.NTT,
    Op.ROTATE: Domain.NTT,
    Op.INTT: Domain.NTT,
    Op.SPREAD: Domain.NTT,
    Op.EVALUATE: Domain.NTT,
    Op.INTERPOLATE: Domain.COEFF,
    Op.NTT: Domain.COEFF,
    Op.RESCALE: Domain.COEFF,
}


def needed_domain(node: NodeLike) -> Domain | None:
    """The one domain that the op takes its poly operands in; `None` if it works in both."""
    if node.op is Op.TO_RING:
        return None if node.arg.ring.is_quotient_of(node.src[0].facts.ring) else Domain.COEFF
    if node.op is Op.STORE:
        return node.src[0].facts.domain
    return _NEEDS.get(node.op) if node.facts.ring else None


def infer(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    return _RULES.get(op, _inherit)(op, src, arg)


def _inherit(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    if not src:
        return _NOTHING
    facts = src[0].facts
    for source in src:
        if source.facts is not facts and source.facts != facts:
            facts = _meet(facts, source.facts)
    if facts.decided is Domain.COEFF and _NEEDS.get(op) is Domain.NTT:
        return Facts(facts.ring, facts.domain, None, facts.device)
    return facts


def _meet(a: Facts, b: Facts) -> Facts:
    device = a.device or b.device
    if a.ring is None or b.ring is None:
        return (b if a.ring is None else a)._replace(device=device)
    return Facts(
        a.ring if a.ring is b.ring else MIXED,
        a.domain if a.domain is b.domain else None,
        a.decided if a.decided is b.decided else None,
        device,
    )


def _first_device(src: Sequence[NodeLike]) -> str | None:
    for source in src:
        if source.facts.device:
            return source.facts.device
    return None


def _not_a_poly(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    return Facts(None, None, None, _first_device(src))


def _leaf(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    return Facts(None, None, None, arg if op is Op.DEVICE else arg.device)


def _label(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    return Facts(arg.ring, arg.domain, arg.domain, src[0].facts.device)


def _result(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    return _label(op, src, arg.label)


def _transform(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    domain = Domain.NTT if _NEEDS[op] is Domain.COEFF else Domain.COEFF
    return Facts(src[0].facts.ring, domain, domain, src[0].facts.device)


def _other_ring(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    ring = arg.ring if op is Op.TO_RING else arg
    source, domain, decided, device = _inherit(op, src, arg)
    if op is Op.JOIN or (
        op is Op.TO_RING and isinstance(source, RingSpec) and ring.is_quotient_of(source)
    ):
        return Facts(ring, domain, decided, device)
    return Facts(ring, Domain.COEFF, Domain.COEFF, device)


def _first_source(op: Op, src: Sequence[NodeLike], arg: Any) -> Facts:
    return src[0].facts._replace(device=src[1].arg) if op is Op.COPY else src[0].facts


_NOTHING = Facts(None, None, None, None)
_RULES = {
    **dict.fromkeys((*_NOT_POLYS, Op.BUFFER_VIEW), _not_a_poly),
    **dict.fromkeys((Op.DEVICE, Op.BUFFER, Op.ARG, Op.TABLE), _leaf),
    **dict.fromkeys((Op.NTT, Op.INTT, Op.EVALUATE, Op.INTERPOLATE), _transform),
    **dict.fromkeys((Op.TO_RING, Op.RESCALE, Op.JOIN), _other_ring),
    **dict.fromkeys((Op.AFTER, Op.COPY), _first_source),
    Op.AS_RING: _label,
    Op.RESULT: _result,
}
