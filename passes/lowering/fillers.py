"""The functions that fill tables. Degrees and primes are arguments, so one module serves all.

They use integers alone, but for an exact conversion, so no rounding mode affects them.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ren.dialects.low.sets.portable import portable_type
from ren.passes.lowering.emitter import Emitter, Lanes
from ren.runtime.tables import ENCODINGS, GATHERS
from ren.runtime.widths import DIGIT, PIECE

_POINTER, _WORD = portable_type("ptr"), portable_type("i64")


def _residue(ints: Lanes, value: SSAValue, prime: SSAValue, inverse: SSAValue) -> SSAValue:
    return value


def _quotient(ints: Lanes, value: SSAValue, prime: SSAValue, inverse: SSAValue) -> SSAValue:
    """`x * 2^k // prime` modulo `2^k`, from that division's remainder: the rest divides exactly."""
    return ints("mul", value, inverse)


def _pieces(ints: Lanes, value: SSAValue, prime: SSAValue, inverse: SSAValue) -> SSAValue:
    return ints("or", ints("and", value, (1 << PIECE) - 1), ints.shl(ints.shr(value, PIECE), 32))


def _balanced(ints: Lanes, value: SSAValue, prime: SSAValue, inverse: SSAValue) -> SSAValue:
    is_high = ints("shr_s_imm", ints("sub", ints.shr(prime, 1), value), shift=63)
    return ints.emitter.pure("sitofp.i64.f64", ints("sub", value, ints("and", prime, is_high)))


_ENCODERS = {"residue": _residue, "quotient": _quotient, "pieces": _pieces, "balanced": _balanced}


def filler_module() -> ModuleOp:
    emitter = Emitter()
    for encoding in ENCODINGS:
        _products(emitter, encoding)
    _least(emitter)
    for kind in GATHERS:
        _indices(emitter, kind)
    return emitter.module


def _store(ints: Lanes, element: str, value: SSAValue, out: SSAValue, index: SSAValue) -> None:
    if element == "i52":
        element, value = "i64", ints("and", value, (1 << DIGIT) - 1)
    word = ints.of("i32").cast(value, ints) if element == "i32" else value
    ints.emitter.perform(f"store.{element}", word, out, index)


def _products(emitter: Emitter, encoding: str) -> None:
    """`out[row * pitch + i] = encoding(source[(row * length + i) * step] * factor % prime)`.

    `quotient` is `factor * 2^64 // prime`, and `inverse` is `-1 / prime` modulo `2^64`.
    """
    ints = Lanes(emitter, "i64", 1)
    form, element = encoding.split("_")
    numbers = "rows", "length", "pitch", "step", "factor", "quotient", "prime", "inverse"
    parameters = {"out": _POINTER, "source": _POINTER, **dict.fromkeys(numbers, _WORD)}
    with emitter.function(encoding, parameters, public=True) as params:
        out, source, rows, length, pitch, step, factor, quotient, prime, inverse = params
        zero, one = ints.const(0), ints.const(1)
        with (
            emitter.for_(zero, rows, one, name="row") as (row,),
            emitter.for_(zero, length, one) as (i,),
        ):
            at = ints("mul", ints("add", ints("mul", row, length), i), step)
            value = emitter.emit("load.i64", source, at)
            multiple = ints("mul", ints("mulhi_u", value, quotient), prime)
            below_twice = ints("sub", ints("mul", value, factor), multiple)
            product = ints("min_u", below_twice, ints("sub", below_twice, prime))
            word = _ENCODERS[form](ints, product, prime, inverse)
            _store(ints, element, word, out, ints("add", ints("mul", row, pitch), i))


def _least(emitter: Emitter) -> None:
    """The least among some residues and their negatives."""
    ints = Lanes(emitter, "i64", 1)
    parameters = {"source": _POINTER, "length": _WORD, "prime": _WORD}
    with emitter.function("least", parameters, [_WORD], public=True) as (source, length, prime):
        with emitter.for_(ints.const(0), length, ints.const(1), [prime]) as (i, least):
            value = emitter.emit("load.i64", source, i)
            emitter.yield_(ints("min_u", least, ints("min_u", value, ints("sub", prime, value))))
        emitter.return_(*emitter.results)


def _indices(emitter: Emitter, kind: str) -> None:
    """Where each entry of a gather comes from. `unused_bits` is `32 - log2(n)`."""
    ints = Lanes(emitter, "i64", 1)
    parameters = {"out": _POINTER, **dict.fromkeys(("n", "unused_bits", "exponent"), _WORD)}
    with emitter.function(kind, parameters, public=True) as (out, n, unused_bits, exponent):
        last = ints("sub", n, 1)

        def reverse(index: SSAValue) -> SSAValue:
            halves = ints.of("i32")
            bits = halves("bitreverse", halves.cast(index, ints))
            return ints("shr_u", ints.cast(bits, halves), unused_bits)

        with emitter.for_(ints.const(0), n, ints.const(1)) as (i,):
            if kind == "substitute":
                # A second table says whether the coefficient wrapped past X^n on the way.
                power = ints("mul", i, exponent)
                _store(ints, "i32", ints("and", power, last), out, i)
                _store(ints, "i32", ints("min_u", ints("and", power, n), 1), out, ints("add", i, n))
            else:
                # Point j is psi^(2j + 1), and slots hold the points in bit-reversed order.
                point = i if kind == "evaluate" else reverse(i)
                raised = ints("add", ints("mul", point, exponent), ints.shr(exponent, 1))
                image = ints("and", raised, last)
                _store(ints, "i32", image if kind == "interpolate" else reverse(image), out, i)
