"""A factor of a sum of scaled terms goes into theirs, so that one reduction serves them all."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ren.ir.plan import Code, Instr, Launch, LimbOp

_SIGNS = {LimbOp.ADD: (1, 1), LimbOp.SUB: (1, -1), LimbOp.NEG: (-1,)}


class _Sum(NamedTuple):
    terms: list[tuple[int, int]]
    """The place of each value, and its factor."""
    constants: list[int]
    replaced: list[int]
    """The places that only this sum needed."""


def _known_factor(instr: Instr) -> int | None:
    return instr.scalar if instr.op is LimbOp.SCALE and isinstance(instr.scalar, int) else None


def _opened(launch: Launch, uses: Counter[int], place: int, factor: int) -> _Sum | None:
    """The value at `place` times `factor`, unless that takes more products as a sum."""
    found, pending, unscaled = _Sum([], [], []), [(place, factor, False)], 0
    while pending:
        place, factor, is_scaled = pending.pop()
        instr, is_private = launch.code[place], uses[place] == 1
        if is_private and (inner := _known_factor(instr)) is not None:
            pending.append((instr.args[0], factor * inner % launch.ring.q, True))
        elif is_private and instr.op in _SIGNS and not is_scaled:
            signed = zip(instr.args, _SIGNS[instr.op], strict=True)
            pending += reversed([(arg, factor * sign, False) for arg, sign in signed])
        elif is_private and instr.op is LimbOp.FILL and isinstance(instr.scalar, int):
            found.constants.append(instr.scalar * factor)
        else:
            found.terms.append((place, factor))
            unscaled += not is_scaled
            continue
        found.replaced.append(place)
    return found if unscaled < min(2, len(found.terms)) else None


def fold_factors(launch: Launch) -> Launch:
    factors = {
        place: factor
        for place, instr in enumerate(launch.code)
        if (factor := _known_factor(instr)) is not None and launch.code[instr.args[0]].args
    }
    if not factors:
        return launch
    uses = Counter([*launch.stores.values(), *(arg for it in launch.code for arg in it.args)])
    sums, replaced = dict[int, _Sum](), set[int]()
    for place, factor in reversed(factors.items()):
        (operand,) = launch.code[place].args
        if place not in replaced and (found := _opened(launch, uses, operand, factor)):
            sums[place] = found
            replaced.update(found.replaced)
    return _rewritten(launch, sums, replaced) if sums else launch


def _rewritten(launch: Launch, sums: dict[int, _Sum], replaced: set[int]) -> Launch:
    code, new, q = Code(), dict[int, int](), launch.ring.q
    for place, instr in enumerate(launch.code):
        if total := sums.get(place):
            first, *rest = (
                *(Instr(LimbOp.SCALE, (new[term],), None, by % q) for term, by in total.terms),
                *(Instr(LimbOp.FILL, scalar=constant % q) for constant in total.constants),
            )
            new[place] = code.add(first)
            for term in rest:
                new[place] = code.add(Instr(LimbOp.ADD, (new[place], code.add(term))))
        elif place not in replaced:
            new[place] = code.add(instr._replace(args=tuple([new[arg] for arg in instr.args])))
    stores = {limb: new[place] for limb, place in launch.stores.items()}
    return Launch(launch.ring, code.finish(), stores, launch.once)
