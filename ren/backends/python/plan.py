"""The reference interpreter for plans."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ren.backends.python import arithmetic
from ren.backends.python.arithmetic import Integers
from ren.ir.plan import DenseRow, InputRow, Instr, Limb, LimbOp, MonomialRow, Plan
from ren.ring import Domain, RingSpec
from ren.support.modular import smallest_root


def interpret_plan(plan: Plan, inputs: Sequence[Integers]) -> list[Integers]:
    """Temporaries live at their offsets, so a place that is reused too early gives wrong words."""
    memory: dict[Limb | int, Integers] = {}

    def read(limb: Limb) -> Integers:
        if isinstance(limb.source, InputRow):
            return arithmetic.integers(inputs[limb.source.position][limb.source.row])
        if isinstance(limb.source, MonomialRow):
            return arithmetic.monomial(limb.source.exponent, limb.ring.n, limb.ring.q)
        if isinstance(limb.source, DenseRow):
            return arithmetic.from_bytes(limb.source.words, limb.ring).reshape(-1)
        return memory[plan.offsets.get(limb, limb)]

    for launch in plan.launches:
        values: list[Integers] = []
        for instr in launch.code:
            operands = [read(instr.limb)] if instr.limb else [values[arg] for arg in instr.args]
            values.append(_execute(instr, launch.ring, *operands) % launch.ring.q)
        for limb, place in launch.stores.items():
            memory[plan.offsets.get(limb, limb)] = values[place]
    return [np.stack([memory[limb] for limb in output.limbs]) for output in plan.outputs]


def _execute(instr: Instr, ring: RingSpec, *operands: Integers) -> Integers:
    op, scalar = instr.op, instr.scalar or 0
    assert isinstance(scalar, int), "its operands are bound"
    if op is LimbOp.FILL or op is LimbOp.FIRST:
        return arithmetic.constant(
            scalar, ring.n, Domain.NTT if op is LimbOp.FILL else Domain.COEFF
        )
    first, last = operands[0], operands[-1]
    match op:
        case LimbOp.LIFT_BALANCED if instr.limb:
            return arithmetic.centered(first, instr.limb.ring.q)
        case LimbOp.PERMUTE:
            return arithmetic.automorphism(first, ring.q, scalar, Domain.NTT)
        case LimbOp.SUBSTITUTE:
            return arithmetic.automorphism(first, ring.q, scalar, Domain.COEFF)
        case LimbOp.EVALUATE | LimbOp.INTERPOLATE:
            reorder = arithmetic.evaluate if op is LimbOp.EVALUATE else arithmetic.interpolate
            return reorder(first, ring.q, pow(smallest_root(ring.n, ring.q), scalar, ring.q))
        case LimbOp.SPREAD:
            return arithmetic.spread(first, scalar)
        case LimbOp.ADD:
            return first + last
        case LimbOp.SUB:
            return first - last
        case LimbOp.MUL:
            return first * last
        case LimbOp.NEG:
            return -first
        case LimbOp.SCALE:
            return first * scalar
        case LimbOp.NTT:
            return arithmetic.ntt(first, ring.q)
        case LimbOp.INTT:
            return arithmetic.intt(first, ring.q)
    return first
