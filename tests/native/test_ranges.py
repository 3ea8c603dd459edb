"""Proofs that the emitted arithmetic is exact on all operands that the range analysis admits.

Each covers every operand within its bound and every factor, for the least and the greatest modulus
of a width class. The bounds only loosen or tighten steadily between the two.
"""

from fractions import Fraction
from itertools import product

import pytest

from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.sets.portable import portable_type
from ren.passes.lowering import doubles, ifma, integers
from ren.passes.lowering.columns import WordTerm
from ren.passes.lowering.doubles import Bound
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.expression import field_for
from ren.passes.lowering.field import Lazy
from ren.runtime.widths import DIGIT, IFMA_WIDTHS, PIECE, WIDTHS, parts_of, prime_words, reach
from support.tools import missing

CLASSES = [*WIDTHS, *(w._replace(in_pieces=True) for w in WIDTHS if w.element == "i64")]


def least(width):
    """A GPU keeps small primes in 64-bit words too, if their ring has a wide one."""
    if width.ifma and width.element == "i64":
        return 2**51 + 1
    return 2**31 + 1 if width.element == "f64" or width.in_pieces or width.ifma else 5


CASES = [
    pytest.param(width, q, id=f"{width}{'-pieces' * width.in_pieces}{'-ifma' * width.ifma}-{q}")
    for width in (*CLASSES, *IFMA_WIDTHS)
    for q in (least(width), 2**width.bits - 1)
]
pytestmark = pytest.mark.parametrize(("width", "q"), CASES)


def bounds(width):
    """From a residue's to the largest that a lane holds."""
    if width.element == "f64":
        room = 1 << 53 - width.bits
        sizes = Fraction(1, 2), Fraction(99, 100), Fraction(room, 2), Fraction(room)
        return [*map(Bound, sizes), Bound(Fraction(room - 1), 1 << width.bits)]
    room = 1 << int(width.element[1:]) - width.bits
    return sorted({1, room // 2, room // 2 + 1, room})


def span(bound, q):
    if isinstance(bound, Bound):
        return -int(bound.primes * q + bound.plus), int(bound.primes * q + bound.plus)
    return 0, bound * q - 1


def factor(prover, width, q):
    """Any residue, and the words that `Width.factor` gives for it."""
    if width.element == "f64":
        w = prover.input(-(q // 2), q // 2)
        return w, [w]
    w = prover.input(0, q - 1)
    if width.element == "i52":
        digits, rest = [], w.size
        for _ in range(2):  # Of `w / q`, by long division.
            dividend, rest = rest * (1 << DIGIT), prover.bounded(0, q - 1)
            digits.append(prover.value(prover.integer(), (dividend - rest) / q, 0, 2**DIGIT - 1))
        return w, digits
    if not width.in_pieces:
        radix = 1 << width.lane_bits
        quotient = (w.size * radix - prover.bounded(0, q - 1)) / q
        return w, [w, prover.value(prover.integer(), quotient, 0, radix - 1)]
    words = []
    for shift in PIECE, PIECE + 32:
        shifted = prover.input(0, q - 1, w.whole * (1 << shift) - prover.integer() * q)
        high, low = prover.split(shifted, PIECE)
        words.append(prover.add(low, prover.mul(high, prover.constant(1 << 32))))
        prover.given_splits[words[-1], 32] = high, low
    return w, words


class Cut(int):
    """As an operand, a factor for words that are cut at this bit."""


def cut_factor(prover, width, q, cut):
    bits, w, words = width.column_bits, prover.input(0, q - 1), []
    for shift in (0, cut)[: parts_of(cut)]:
        shifted = w.whole * (1 << shift + bits * (width.element == "i64")) - prover.integer() * q
        shifted = prover.input(0, q - 1, shifted)
        words += [shifted] if width.bits <= bits else prover.split(shifted, bits)[::-1]
    return w, words


def prove(width, q, operands, build, meaning, unknowns=64):
    """`operands` are bounds, "factor", a `Cut`, or the range of a word. `build` gives `Lazy` values
    or words, and `meaning` the same in plain arithmetic."""
    try:
        from support.prover import is_multiple, on_every_path
    except ImportError:
        missing("python-flint")
    emitter, lane = Emitter(), portable_type(width.lane)
    types, counts = [], []
    for each in operands:
        count = width.factor_words if each == "factor" else 1
        counts.append(len(width.factor(1, q, each)) if isinstance(each, Cut) else count)
        types += [portable_type("i64") if isinstance(each, range | Cut) else lane] * counts[-1]
    parameters = {"record": portable_type("ptr"), **{f"a{i}": t for i, t in enumerate(types)}}
    with emitter.function("f", parameters) as (record, *arguments):
        rest, given = iter(arguments), []
        for each, count in zip(operands, counts, strict=True):
            if each == "factor" or isinstance(each, Cut):
                given.append([next(rest) for _ in range(count)])
            else:
                given.append(next(rest) if isinstance(each, range) else Lazy(next(rest), each))
        results = build(field_for(emitter, width, 1, "i64", record), *given)
        ops = [op for op in emitter.block.ops if isinstance(op, InstructionOp)]

    def check(prover):
        meant, inputs = [], []
        for each in operands:
            if each == "factor":
                value, words = factor(prover, width, q)
            elif isinstance(each, Cut):
                value, words = cut_factor(prover, width, q, each)
            else:
                limits = (each.start, each.stop - 1) if isinstance(each, range) else span(each, q)
                words = [value := prover.input(*limits)]
            meant.append(value.whole)
            inputs += words
        values = dict(zip(arguments, inputs, strict=True))
        for op in ops:
            if op.operands[:1] == (record,):
                word = prime_words(width, q)[int(values[op.operands[1]].low)]
                values[op.result] = prover.constant(word)
            else:
                values[op.result] = prover.execute(op, [values[v] for v in op.operands])
        for result, expected in zip(results, meaning(*meant), strict=True):
            lanes, bound = result if isinstance(result, Lazy) else (result, 1)
            value, (low, high) = prover.again(values[lanes]), span(bound, q)
            assert low <= value.low and value.high <= high, "the claimed bound does not hold"
            assert (
                low >= -(1 << 53) if width.element == "f64" else high < 1 << int(width.element[1:])
            )
            assert is_multiple(value.whole - expected, q), "the result is not congruent"

    on_every_path(check, unknowns)


def test_sums_and_differences(width, q):
    for pair in product(bounds(width), repeat=2):
        prove(
            width, q, pair, lambda f, a, b: [f.add(a, b), f.sub(a, b)], lambda a, b: [a + b, a - b]
        )


def test_products_with_a_factor(width, q):
    for bound in bounds(width):
        prove(width, q, [bound, "factor"], lambda f, a, w: [f.scale(a, w)], lambda a, w: [a * w])


def test_butterflies(width, q):
    operands = [bounds(width)[-1], bounds(width)[-2], "factor"]
    prove(width, q, operands, lambda f, *a: f.butterfly(*a), lambda x, y, w: [x + y * w, x - y * w])
    prove(
        width,
        q,
        operands,
        lambda f, *a: f.inverse_butterfly(*a),
        lambda x, y, w: [x + y, (x - y) * w],
    )


def test_butterflies_that_twist_or_come_last(width, q):
    x = y = bounds(width)[-1]
    prove(
        width,
        q,
        [x, "factor", y, "factor"],
        lambda f, *a: f.twisted_butterfly(*a),
        lambda x, v, y, w: [x * v + y * w, x * v - y * w],
    )
    prove(
        width,
        q,
        [x, y, "factor"],
        lambda f, *a: f.last_butterfly(*a),
        lambda x, y, w: [x + y * w, x - y * w],
    )


def test_sums_of_products(width, q):
    """As many terms as are ever added up unreduced; and one product of the largest operands."""
    residue = Bound(Fraction(1)) if width.element == "f64" else 1
    terms = {30: 16, 31: 4, 45: 9, 50: 10, 60: 8, 61: 4, 62: 2}.get(width.bits)
    if width.element == "i52":
        terms = min(bounds(width)[-1] ** 2, 16)
    sums = [[residue] * 2 * terms, bounds(width)[-2:]]
    if width.element == "f64":
        lifted = Bound(Fraction(0), 1 << 50)
        sums += [[doubles._RAW, residue] * 9, [lifted, residue] * 4, bounds(width)[-2:] * 3]
    for operands in sums:
        prove(width, q, operands, lambda f, *a: [f.dot(pairs_of(a))], inner_product)


def pairs_of(operands):
    return list(zip(operands[::2], operands[1::2], strict=True))


def inner_product(*operands):
    return [sum(x * y for x, y in pairs_of(operands))]


def test_sums_of_products_with_factors(width, q):
    lifted = Bound(Fraction(0), 1 << 50) if width.element == "f64" else 2
    for operands in [lifted, "factor"] * 8, [bounds(width)[-1], "factor"] * 3:
        if width.element == "i52":  # As many as share one fraction.
            operands = operands[:2] * (bounds(width)[-1] // 2)
        elif width.element != "f64":  # There it is only `scale` and `add`.
            operands = operands[:4]
        unknowns = 64 + 4 * len(operands)
        prove(width, q, operands, lambda f, *a: [f.combine(pairs_of(a))], inner_product, unknowns)


def prove_sum_of_words(width, q, sizes):
    cuts = [Cut(width.cut(bits)) for bits in sizes]
    operands = [it for bits, cut in zip(sizes, cuts, strict=True) for it in (range(1 << bits), cut)]
    others = bounds(width)[:1] * (len(sizes) in (2, 3, 7))  # They multiply the paths to prove.

    def build(field, *given):
        pairs = pairs_of(given[: len(operands)])
        terms = [WordTerm(x, cut, w) for (x, w), cut in zip(pairs, cuts, strict=True)]
        return [field.sum_of_words(terms, given[len(operands) :])]

    def meaning(*given):
        return [inner_product(*given[: len(operands)])[0] + sum(given[len(operands) :])]

    prove(width, q, operands + others, build, meaning, unknowns=32 + 8 * len(sizes))


def test_sums_of_whole_words(width, q):
    """The longest runs that share their columns, and one term more, by the bits of their words."""
    sizes = {
        45: [[62] * 17, [60, 62]],
        50: [[62] * 17, [60, 62]],
        60: [[60] * 8, [62] * 4, [60] * 7 + [50] * 17, [62, 60, 50]],
        62: [[62] * 2, [60] * 4, [62] + [50] * 33, [62, 60, 50]],
    }
    if width.element == "i52":  # Up to so many, a word's top ten bits take one product.
        most = min((1 << 54 - width.bits) - 1, 15)
        sizes = {width.bits: [[62] * most, [60] * 17, [51] * 6 + [60], [51] * 7]}
    elif width.ifma:
        sizes = {width.bits: [[51] * ((2 << 64 - width.bits) - 1), [62] * 3 + [51]]}
    if not width.cut(62):
        assert not any(map(width.cut, (50, 60)))
        return
    for each in sizes[width.bits]:
        prove_sum_of_words(width, q, each)


def test_words_in_and_out(width, q):
    prove(width, q, [range(q)], lambda f, words: [f.from_words(words)], lambda a: [a])
    for bound in bounds(width):
        prove(width, q, [bound], lambda f, a: [f.to_words(a), f.settle(a)], lambda a: [a, a])


def test_lifts(width, q):
    for source in min(2 * q, 1 << 62), (1 << 32) - 1, (1 << 50) - 1, (1 << 52) - 1, (1 << 62) - 1:
        kind = reach(width, source, q)
        prove(width, q, [range(source)], lambda f, x, k=kind: [f.lift(x, k)], lambda a: [a])


def test_the_prover_catches_an_analysis_that_is_too_bold(width, q, monkeypatch):
    largest = bounds(width)[-1]
    kind = integers.WideInPieces if width.in_pieces else integers.Integers
    scale = kind.scale
    monkeypatch.setattr(kind, "scale", lambda *arguments: scale(*arguments)._replace(bound=1))
    monkeypatch.setattr(doubles, "_remainder_bound", lambda _: Bound(Fraction(1, 2)))
    monkeypatch.setattr(ifma, "_TRUNCATED", 1)
    with pytest.raises(AssertionError, match=r"claimed bound|too inexact"):
        prove(width, q, [largest, "factor"], lambda f, a, w: [f.scale(a, w)], lambda a, w: [a * w])
    if width.element == "i52" and q >> 50:  # There the errors of two fractions are too much.
        monkeypatch.undo()
        monkeypatch.setattr(ifma.Fused, "room", 4)
        with pytest.raises(AssertionError, match="too inexact"):
            test_butterflies_that_twist_or_come_last(width, q)
