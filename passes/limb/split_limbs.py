"""split-limbs: turn each kernel into one launch for each limb that is needed.

Needs: kernels (kernelize has run).
Leaves: a plan. Equal launches are one; views, joins and copies cost nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from ren.ir import Node, Op
from ren.ir.facts import needed_domain
from ren.ir.function import Function
from ren.ir.op import Dense, Label, Monomial, Operand
from ren.ir.plan import (
    Code,
    DenseRow,
    InputRow,
    Instr,
    Launch,
    Limb,
    LimbOp,
    MonomialRow,
    Output,
    Plan,
    limb_rings,
)
from ren.ir.storage import locate
from ren.passes.forms import Form, Refusal
from ren.passes.limb.kernel_code import Template, UnsupportedKernel, template_of
from ren.passes.ring.step import Step
from ren.ring import Domain, Residue, RingSpec
from ren.support.modular import root_exponent

_Term = tuple[Instr, int]
"""A read of a limb, or `_ONE`, and what to multiply it by."""
_ONE = Instr(LimbOp.FILL, scalar=1)


def split_limbs(function: Function) -> Plan:
    splitter = _Splitter(function)
    for node in function.root.toposort():
        if node.op is Op.KERNEL:
            try:
                splitter.split(node)
            except UnsupportedKernel as error:
                raise Refusal(error.reason, node) from None
    outputs = tuple(map(splitter.output, function.root.src))
    needed = {limb for output in outputs for limb in output.limbs}
    launches = []
    for launch in reversed(splitter.launches):
        if not needed.isdisjoint(launch.stores):
            needed.update(launch.reads)
            launches.append(launch)
    constants = frozenset(i for i, arg in enumerate(function.args) if arg.base.arg.constant)
    return Plan(function.name, function.inputs, constants, tuple(reversed(launches)), outputs)


class _Splitter:
    def __init__(self, function: Function) -> None:
        self.launches: list[Launch] = []
        self._known: dict[tuple[RingSpec, tuple[Instr, ...]], Limb] = {}
        self._templates: dict[Node, Template] = {}
        self._results: set[Limb] = set()
        self._spreads: dict[Limb | None, Instr] = {}
        """A spread limb is smaller where it comes from, so each reader spreads it for itself."""
        self._limbs: dict[Node, Sequence[Limb]] = {
            arg.base: [
                Limb(ring, InputRow(position, row))
                for row, ring in enumerate(limb_rings(arg.known_ring))
            ]
            for position, arg in enumerate(function.args)
        }

    def _limbs_of(self, stored: Node) -> Sequence[Limb]:
        whole, offset = locate(stored)
        if whole.op is Op.TABLE and whole not in self._limbs:
            self._limbs[whole] = _table_limbs(whole.arg)
        rings = limb_rings(stored.known_ring)
        first, stray = divmod(offset, rings[0].n)
        limbs = self._limbs.get(whole, ())[first : first + len(rings)]
        if stray or tuple([limb.ring for limb in limbs]) != rings:
            raise UnsupportedKernel("storage is labelled with other moduli than it holds", stored)
        return limbs

    def _launch(self, ring: RingSpec, code: tuple[Instr, ...]) -> Limb:
        limb = Limb(ring)
        self.launches.append(Launch(ring, code, {limb: len(code) - 1}))
        return limb

    def _compute(self, ring: RingSpec, code: tuple[Instr, ...]) -> Limb:
        if len(code) == 1 and code[0].op is LimbOp.READ and code[0].limb:
            return code[0].limb
        if self._spreads:
            code = tuple(
                [self._spreads.get(it.limb, it) if it.op is LimbOp.READ else it for it in code]
            )
        if (ring, code) not in self._known:
            self._known[ring, code] = self._launch(ring, code)
        return self._known[ring, code]

    def output(self, node: Node) -> Output:
        """A result needs words of its own, even if it is a constant, an input or a repeat."""
        assert node.domain is not None
        rings, limbs = limb_rings(node.known_ring), []
        if (value := node.const_val) is not None:
            op = LimbOp.FILL if node.domain is Domain.NTT else LimbOp.FIRST
            limbs = [self._launch(r, (Instr(op, scalar=value % r.q),)) for r in rings]
        else:
            for limb in self._limbs_of(node):
                taken = limb.source is not None or limb in self._results
                limbs.append(self._launch(limb.ring, (_read(limb),)) if taken else limb)
        self._results.update(limbs)
        return Output(Label(node.known_ring, node.domain), tuple(limbs))

    def split(self, kernel: Node) -> None:
        target, *inputs = kernel.src
        rings = limb_rings(target.known_ring)
        slots = [(), *map(self._limbs_of, inputs)]
        place, value = kernel.arg.src[0].src
        if place.op is Op.INDEX:
            if kernel.arg not in self._templates:
                self._templates[kernel.arg] = template_of(kernel.arg)
            template = self._templates[kernel.arg]
            limbs = [self._compute(r, template.fill(r, row, slots)) for row, r in enumerate(rings)]
        else:
            operands = [source.base for source in value.src if source.ring]
            if not operands or any(slot.op is not Op.SLOT or not slot.arg for slot in operands):
                raise UnsupportedKernel("a store of whole polys converts the kernel's inputs")
            if value.facts.decided is not target.domain:
                raise UnsupportedKernel("the value is not in the domain of its buffer")
            limbs = self._convert(value, [limb for slot in operands for limb in slots[slot.arg]])
        self._limbs[target.base] = limbs

    def _convert(self, value: Node, limbs: list[Limb]) -> list[Limb]:
        source, rings = value.src[0], limb_rings(value.known_ring)
        held = {limb.ring: limb for limb in limbs}
        if value.op in (Op.TO_RING, Op.JOIN, Op.COPY) and all(ring in held for ring in rings):
            return [held[ring] for ring in rings]
        if value.op is Op.AUTOMORPHISM:
            gather = LimbOp.PERMUTE if source.domain is Domain.NTT else LimbOp.SUBSTITUTE
            k = value.arg if isinstance(value.arg, Operand) else value.arg % (2 * rings[0].n)
            return [self._compute(limb.ring, (Instr(gather, (), limb, k),)) for limb in limbs]
        if source.domain is not (needed_domain(value) or Domain.COEFF):
            raise UnsupportedKernel("the conversion's input is in the wrong domain")
        match value.op:
            case Op.NTT | Op.INTT:
                transform = Instr(LimbOp[value.op.name], (0,))
                return [self._compute(limb.ring, (_read(limb), transform)) for limb in limbs]
            case Op.EVALUATE | Op.INTERPOLATE:
                gathers = [_reordered(limb, LimbOp[value.op.name], value.arg) for limb in limbs]
                return [self._compute(r, (read,)) for r, read in zip(rings, gathers, strict=True)]
            case Op.SPREAD:
                reads = [Instr(LimbOp.SPREAD, (), limb, value.arg) for limb in limbs]
                spread = [self._compute(r, (read,)) for r, read in zip(rings, reads, strict=True)]
                self._spreads.update(zip(spread, reads, strict=True))
                return spread
            case Op.TO_RING:
                digits = self._digits(limbs, 1, value.arg.residue)
                return [held.get(ring) or self._combine(ring, digits) for ring in rings]
            case Op.RESCALE:
                return self._rescale(held, rings)
        raise UnsupportedKernel(f"a store of whole polys cannot hold {value.op.name}")

    def _digits(self, limbs: list[Limb], factor: int, residue: Residue) -> list[_Term]:
        """`factor` times the poly, as a sum of mixed-radix digits times their weights.

        The digits are found one prime at a time (Garner). Their sum is the integer itself, not
        just congruent to it: it lies in `[0, Q)`, or starts from `-(Q - 1)/2` to lie around zero.
        So base conversion needs no estimate, and is exact next to every boundary.
        """
        lift, terms = LimbOp.LIFT, list[_Term]()
        if residue is Residue.BALANCED and len(limbs) == 1:
            lift = LimbOp.LIFT_BALANCED
        elif residue is Residue.BALANCED:
            terms.append((_ONE, -(prod(limb.ring.q for limb in limbs) // 2)))
        weight = 1
        for limb in limbs:
            inverse = pow(weight, -1, limb.ring.q)
            rest = [(_read(limb), factor * inverse), *_scaled(terms, -inverse)]
            terms.append((Instr(lift, limb=self._combine(limb.ring, rest)), weight))
            weight *= limb.ring.q
        return terms

    def _rescale(self, held: dict[RingSpec, Limb], rings: Sequence[RingSpec]) -> list[Limb]:
        """`(A*c - bal(A*c, D)) / D`, for the products `A` and `D` of added and dropped primes."""
        dropped = [limb for ring, limb in held.items() if ring not in rings]
        added = prod(ring.q for ring in rings if ring not in held)
        divisor = prod(limb.ring.q for limb in dropped)
        remainder = self._digits(dropped, added, Residue.BALANCED)
        limbs = []
        for ring in rings:
            inverse = pow(divisor, -1, ring.q)
            kept = [(_read(held[ring]), added * inverse)] if ring in held else []
            limbs.append(self._combine(ring, kept + _scaled(remainder, -inverse)))
        return limbs

    def _combine(self, ring: RingSpec, terms: list[_Term]) -> Limb:
        code, total = Code(), None
        for read, factor in terms:
            term = code.add(read._replace(scalar=factor % ring.q) if read is _ONE else read)
            if read is not _ONE and factor % ring.q != 1:
                term = code.add(Instr(LimbOp.SCALE, (term,), scalar=factor % ring.q))
            total = term if total is None else code.add(Instr(LimbOp.ADD, (total, term)))
        return self._compute(ring, code.finish())


def _table_limbs(table: Monomial | Dense) -> list[Limb]:
    rings = limb_rings(table.ring)
    if isinstance(table, Monomial):
        return [Limb(ring, MonomialRow(table.exponent)) for ring in rings]
    size = rings[0].nbytes
    return [Limb(r, DenseRow(table.words[i * size : (i + 1) * size])) for i, r in enumerate(rings)]


def _reordered(limb: Limb, op: LimbOp, root: int) -> Instr:
    return Instr(op, limb=limb, scalar=root_exponent(root, limb.ring.n, limb.ring.q))


def _read(limb: Limb) -> Instr:
    return Instr(LimbOp.READ, limb=limb)


def _scaled(terms: list[_Term], factor: int) -> list[_Term]:
    return [(read, weight * factor) for read, weight in terms]


STEP = Step.on(Form.KERNELS, split_limbs, needs="kernelize")
