"""How many iterations apart two memory accesses of a loop can touch the same byte."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.arithmetic import function_of, to_signed
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.semantics import Computation, Opcode
from ren.loops.schedule import MAX_STAGES
from ren.passes.loop.iteration import Iteration

LARGEST_STEP = 2**32
"""pipeline-loops checks that an unknown step is below this, so addresses cannot wrap and meet."""
_DEEPEST_EXPRESSION = 100
_CASTS = (Opcode.BITCAST, Opcode.ZEXT, Opcode.SEXT, Opcode.TRUNC)


class _Term(Enum):
    ONE = auto()
    ITERATION = auto()
    """0, 1, 2 and so on."""
    PROGRESS = auto()
    """How far a counter with an unknown step has come. It rises in each iteration."""
    WIDENED_LOWER = auto()
    """Where such a counter starts, extended to 64 bits."""


class Affine(NamedTuple):
    """A sum of multiples of terms, modulo 2**bits. Narrow arithmetic wraps, so `bits` shrinks."""

    terms: dict[SSAValue | _Term, int]
    bits: int = 64

    def plus(self, other: Affine, times: int = 1) -> Affine:
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = (terms.get(term, 0) + times * factor) % 2**64
        return Affine({t: n for t, n in terms.items() if n}, min(self.bits, other.bits))

    @property
    def constant(self) -> int | None:
        return self.terms.get(_Term.ONE, 0) if self.terms.keys() <= {_Term.ONE} else None


class Footprint(NamedTuple):
    """`size` bytes at `base` + `offset`. The base moves by `stride`, if that is known."""

    stream: int
    base: frozenset[tuple[SSAValue | _Term, int]] | None
    offset: int = 0
    size: int = 0
    bits: int = 64
    stride: int | None = None
    at_least: bool = False
    """The base may move by any positive multiple of `stride`."""


class Addresses:
    def __init__(self, iteration: Iteration) -> None:
        self._iteration, self._loop = iteration, iteration.loop
        self._known: dict[SSAValue, Affine] = {}
        # First with the carried values as unknowns, to see which of them go up by a constant.
        steps = {arg: self._of(value).plus(_term(arg), -1) for arg, value in iteration.next.items()}
        self._known = {}
        for index, (arg, step) in enumerate(steps.items()):
            if step.constant is not None:
                # A while loop computes its first values itself; its results serve to name them.
                firsts = self._loop.inits if self._loop.bounds else self._loop.results
                self._known[arg] = self._induction(firsts[index], step)
        if bounds := self._loop.bounds:
            step = self._of(bounds.step)
            self._known[bounds.counter] = self._induction(bounds.lower, step)

    def _induction(self, first: SSAValue, step: Affine) -> Affine:
        if step.constant is None:
            moved = Affine({_Term.PROGRESS: 1}, step.bits)
        else:
            moved = Affine({_Term.ITERATION: step.constant}, step.bits)
        return self._of(first).plus(moved)

    def footprint(self, op: Operation) -> Footprint:
        access = op.access if isinstance(op, ops.InstructionOp) else None
        if access is None:
            return Footprint(0, None)
        address = self._of(access.base).plus(Affine({_Term.ONE: access.offset}))
        if access.index is not None:
            assert isinstance(op, ops.InstructionOp)
            if op.semantic.opcode is Opcode.GATHER:
                return Footprint(access.stream, None)
            address = address.plus(self._of(access.index), access.scale)
        terms, bits = dict(address.terms), address.bits
        offset = terms.pop(_Term.ONE, 0)
        place = Footprint(access.stream, frozenset(terms.items()), offset, access.size, bits)
        stride, progress = (
            to_signed(terms.get(t, 0), 64) for t in (_Term.ITERATION, _Term.PROGRESS)
        )
        if any(map(self._varies, terms)):
            return place
        if not progress:
            return place._replace(stride=stride)
        wraps = abs(progress) * LARGEST_STEP * MAX_STAGES >= 2 ** (bits - 1)
        return place if stride or wraps else place._replace(stride=progress, at_least=True)

    def _varies(self, term: SSAValue | _Term) -> bool:
        """Whether it changes between iterations in a way that is not known."""
        return term in self._iteration.producer or term in self._iteration.next

    def _of(self, value: SSAValue, depth: int = 0) -> Affine:
        value = self._iteration.resolve(value)
        if value not in self._known:
            found = self._expand(value, depth + 1) if depth < _DEEPEST_EXPRESSION else None
            self._known[value] = found or _term(value)
        return self._known[value]

    def _expand(self, value: SSAValue, depth: int) -> Affine | None:
        op = value.owner
        if not isinstance(op, ops.InstructionOp | ops.CopyOp):
            return None
        layouts = [layout_of(each.type) for each in (value, *op.operands)]
        if isinstance(op, ops.InstructionOp):
            layouts += filter(None, (*op.semantic.operands, op.semantic.result))
        if any(each.lanes > 1 or each.is_float or each.bits == 1 for each in layouts):
            return None
        zero = Affine({}, min(each.bits for each in layouts))
        if isinstance(op, ops.ConstOp):
            return zero.plus(Affine({_Term.ONE: to_signed(op.value, zero.bits)}))
        operands = [self._of(operand, depth) for operand in op.operands]
        if isinstance(op, ops.CopyOp):
            return zero.plus(operands[0])
        if op.semantic.opcode in _CASTS and (widened := self._widened_counter(op, operands[0])):
            return widened
        known: Sequence[Affine | None] = operands
        formula = op.semantic.formula
        found = formula(**op.immediates).fold(known, _apply) if formula else _apply(op, known)
        return found and zero.plus(found)

    def _widened_counter(self, cast: ops.InstructionOp, operand: Affine) -> Affine | None:
        """The counter itself never wraps, so extending it as the loop reads it loses nothing."""
        bounds = self._loop.bounds
        if bounds is None or cast.operands[0] is not bounds.counter:
            return None
        exact = cast.semantic.opcode is (Opcode.SEXT if bounds.signed else Opcode.ZEXT)
        if exact and _Term.PROGRESS in operand.terms and layout_of(cast.result.type).bits == 64:
            return Affine({_Term.WIDENED_LOWER: 1, _Term.PROGRESS: 1})
        return None


def _apply(op: Computation, operands: Sequence[Affine | None]) -> Affine | None:
    opcode, layout, inputs, result, *_ = op.semantic
    if result is None or None in operands or layout.lanes > 1 or layout.is_float:
        return None
    zero = Affine({}, min(each.bits for each in (*inputs, result)))
    if opcode is Opcode.CONST:
        value = function_of(op.semantic, op.immediates)()
        return zero.plus(Affine({_Term.ONE: to_signed(value, zero.bits)}))
    a, b, *_ = [*operands, None, None]
    if a is None:
        return None
    if opcode in _CASTS:
        return zero.plus(a)
    if opcode is Opcode.SHL:
        shift = op.immediates["shift"] if b is None else b.constant
        exact = b is None or 2**b.bits >= layout.bits
        return zero.plus(a, 1 << shift % layout.bits) if exact and shift is not None else None
    if b is None:
        return None
    if opcode in (Opcode.ADD, Opcode.PTR_ADD, Opcode.SUB):
        return zero.plus(a).plus(b, -1 if opcode is Opcode.SUB else 1)
    for factor, other in ((a, b), (b, a)) if opcode is Opcode.MUL else ():
        if factor.constant is not None:
            return zero.plus(factor, 0).plus(other, factor.constant)
    return None


def _term(value: SSAValue) -> Affine:
    return Affine({value: 1}, min(64, layout_of(value.type).bits))


def nearest_overlap(earlier: Footprint, later: Footprint, least: int) -> int | None:
    """The fewest iterations, from `least` up, by which `later` can trail and touch `earlier`."""
    if earlier.stream and later.stream and earlier.stream != later.stream:
        return None
    if earlier.base is None or earlier.base != later.base:
        return least
    gap, sizes = later.offset - earlier.offset, (earlier.size, later.size)
    modulus = 2 ** min(earlier.bits, later.bits)
    if not least and _first_overlap(gap, 0, sizes, modulus, 0) is not None:
        return 0
    if earlier.stride is None or later.stride is None:
        return 1
    if not earlier.at_least:
        return _first_overlap(gap, earlier.stride, sizes, modulus, 1)
    # With an unknown step, the next iteration may already be any whole number of strides on.
    gap, stride = to_signed(gap % modulus, 64), earlier.stride
    if abs(gap) >= modulus // 4:
        return 1
    low, high = (-later.size - gap, earlier.size - gap)
    low, high = (low, high) if stride > 0 else (-high, -low)
    return 1 if max(1, low // abs(stride) + 1) * abs(stride) < high else None


@lru_cache(maxsize=4096)
def _first_overlap(
    gap: int, stride: int, sizes: tuple[int, int], modulus: int, least: int
) -> int | None:
    for distance in range(least, MAX_STAGES + 1):
        ahead = (gap + distance * stride) % modulus
        if ahead < sizes[0] or modulus - ahead < sizes[1]:
            return distance
    return None
