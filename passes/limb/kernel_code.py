"""Reads the integer code of an indexed kernel as arithmetic modulo each limb's prime.

Only the index forms that `indexify` writes are understood, so compiled code can be shown never
to reach outside a buffer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ren.ir import Node, Op
from ren.ir.op import Scalar
from ren.ir.plan import Instr, Limb, LimbOp
from ren.ir.storage import GIDX
from ren.ir.walk import postorder
from ren.passes.forms import Refusal
from ren.passes.ring.indexify import permuted_store
from ren.passes.ring.lower_constants import is_first_coefficient
from ren.ring import Domain, RingSpec

_ARITHMETIC = {Op.ADD: LimbOp.ADD, Op.SUB: LimbOp.SUB, Op.NEG: LimbOp.NEG, Op.MUL: LimbOp.MUL}


class UnsupportedKernel(Refusal):
    def __init__(self, why: str, node: Node | None = None) -> None:
        super().__init__(f"cannot compile this kernel: {why}", node)


class _Step(NamedTuple):
    instr: Instr
    slot: int | None = None
    rows_on: int = 0


@dataclass(frozen=True)
class Template:
    """A launch's code, but for its limbs and the reduction of its constants."""

    steps: tuple[_Step, ...]

    def fill(self, ring: RingSpec, row: int, slots: Sequence[Sequence[Limb]]) -> tuple[Instr, ...]:
        code = []
        for instr, slot, rows_on in self.steps:
            if slot is not None:
                limbs = slots[slot]
                if not 0 <= row + rows_on < len(limbs) or limbs[0].ring.n != ring.n:
                    raise UnsupportedKernel(f"a load reads outside the words of slot {slot}")
                if limbs[row + rows_on].ring is not ring:
                    raise UnsupportedKernel(f"a load from slot {slot} is under another modulus")
                instr = Instr(instr.op, (), limbs[row + rows_on], instr.scalar)
            elif isinstance(instr.scalar, int):
                instr = Instr(instr.op, instr.args, None, instr.scalar % ring.q)
            code.append(instr)
        return tuple(code)


def template_of(body: Node) -> Template:
    (store,), n = body.src, body.arg.ring.n
    place, value = store.src
    if place.src[1] is not GIDX:
        return Template((_gather(store, n),))
    places: dict[Node, int] = {}
    steps: list[_Step] = []
    for node in postorder([_unreduced(value)], _operands):
        places[node] = len(steps)
        steps.append(_step(node, tuple([places[operand] for operand in _operands(node)]), n))
    return Template(tuple(steps))


def _unreduced(node: Node) -> Node:
    """Where the reductions really go is for each width class's range analysis to say."""
    while node.op is Op.MOD_REDUCE:
        node = node.src[0]
    return node


def _factor(node: Node) -> Scalar | None:
    if node.op is not Op.MUL:
        return None
    factor = _unreduced(node.src[1])
    return factor.arg if factor.op is Op.OPERAND else factor.const_val


def _operands(node: Node) -> list[Node]:
    if node.op not in _ARITHMETIC:
        return []
    return [_unreduced(source) for source in node.src[: None if _factor(node) is None else 1]]


def _step(node: Node, args: tuple[int, ...], n: int) -> _Step:
    if (factor := _factor(node)) is not None:
        return _Step(Instr(LimbOp.SCALE, args, scalar=factor))
    if node.op in _ARITHMETIC:
        return _Step(Instr(_ARITHMETIC[node.op], args))
    if node.op is Op.CONST:
        return _Step(Instr(LimbOp.FILL, scalar=node.arg))
    if node.op is Op.WHERE and node.src[0] is is_first_coefficient(n):
        first, others = (_unreduced(source).const_val for source in node.src[1:])
        if first is not None and others == 0:
            return _Step(Instr(LimbOp.FIRST, scalar=first))
    if node.op is Op.LOAD:
        storage, index = node.src[0].src
        offset = 0 if index is GIDX else None
        if index.op is Op.ADD and index.src[0] is GIDX:
            offset = index.src[1].const_val
        if offset is None or offset % n:
            raise UnsupportedKernel("a load must be at GIDX, or a whole number of limbs from it")
        return _Step(Instr(LimbOp.READ), _slot(storage), offset // n)
    raise UnsupportedKernel(f"ring.{node.op.name.lower()} cannot be compiled as a residue")


def _slot(storage: Node) -> int:
    if storage.base.op is not Op.SLOT or storage.base.arg == 0:
        raise UnsupportedKernel("a load must read one of the kernel's inputs")
    return int(storage.base.arg)


def _gather(store: Node, n: int) -> _Step:
    """The automorphism that this scatter is, found by building it again."""
    nodes, target = store.toposort(), store.src[0].src[0]
    sources = [node.src[0].src[0] for node in nodes if node.op is Op.LOAD]
    factors = [k for node in nodes if isinstance(k := _factor(node), int) and k % 2]
    for source, k in zip(sources, factors, strict=False):
        inverse = pow(k, -1, 2 * n)
        if store is permuted_store(target, source, n, Domain.COEFF, k):
            return _Step(Instr(LimbOp.SUBSTITUTE, scalar=k), _slot(source))
        if store is permuted_store(target, source, n, Domain.NTT, inverse):
            return _Step(Instr(LimbOp.PERMUTE, scalar=inverse), _slot(source))
    raise UnsupportedKernel("a store must be at GIDX, or be an automorphism as indexify writes it")
