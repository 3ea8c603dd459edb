"""The C function that encrypts with a public key. It encodes and draws as `ren.scheme` does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ren.backends.aot.abi import ClientExport, MessageStatus
from ren.backends.aot.entries import (
    WORKSPACE,
    WORKSPACE_SIZE,
    Region,
    check_regions,
    repeat,
    return_if,
    succeeding,
    word,
)
from ren.backends.aot.messages import double, load, received, store, to_send
from ren.backends.aot.writer import ObjectWriter
from ren.backends.llvm.writer import FunctionWriter, Term
from ren.scheme.encoding import period_of, transform_tables
from ren.scheme.randomness import gaussian_tables
from ren.scheme.security import ERROR_DEVIATION
from ren.support.modular import bit_reversal

_KEY, _CIPHERTEXT = map(Region.named, ("key", "ciphertext"))
_VALUES, _COUNT = Term("ptr", "%values"), Term("i64", "%count")
_THIRDS = (2**64 // 3, 2**65 // 3)
_MOST_ENTROPY = 256
"""Bytes, of one call of `getentropy`."""


class _Complex(NamedTuple):
    real: Term
    imag: Term


def client_function(code: ObjectWriter, export: ClientExport, check: bool) -> str:
    w, size = FunctionWriter(code.writer), word(export.workspace_size)
    check_regions(w, [_KEY, Region(_VALUES, w.binary("mul", _COUNT, 8))], [_CIPHERTEXT], size)
    (key,) = received(code, w, _KEY, [export.key])
    (ciphertext,) = to_send(code, w, _CIPHERTEXT, [export.ciphertext])
    return_if(w, [w.compare("ne", _COUNT, export.count)], MessageStatus.WRONG_SIZE)
    if check:
        key.check_words()
    small = _Encryption(code, w, export).small_polys()
    code.run(w, export, [*key.polys, *small, *ciphertext.polys], word(1))
    w.clear(WORKSPACE, size)  # It would give the values away.
    ciphertext.complete(key.key, double(export.ciphertext.header.noise), double(0.0))
    parameters = *_KEY.parameters, _VALUES, _COUNT, *_CIPHERTEXT.parameters
    return succeeding(w, export.symbol, [*parameters, WORKSPACE, WORKSPACE_SIZE])


class _Encryption:
    """Fills the part of the workspace that follows the program's."""

    def __init__(self, code: ObjectWriter, w: FunctionWriter, export: ClientExport) -> None:
        self._code, self._w, self._export = code, w, export
        self._n, self._period = export.params.n, period_of(export.shape.length)
        self._prime = export.program.inputs[-1].ring.q
        starts = range(export.workspace.size, export.workspace_size, 8 * self._n)
        *self._polys, self._spectrum = (w.offset(WORKSPACE, start) for start in starts)

    def small_polys(self) -> list[Term]:
        w, (mask, first_error, _, *digits) = self._w, self._polys
        repeat(w, self._export.shape.length, self._check_value)
        self._fill_randomly(mask, 3 * 8 * self._n)
        self._draw(mask, self._n, _THIRDS)
        self._draw(first_error, 2 * self._n, gaussian_tables(ERROR_DEVIATION)[0].tolist())
        w.clear(digits[0], word(8 * self._n * (len(digits) + 1)))
        self._transform()
        self._round(digits)
        return self._polys

    def _value(self, index: Term) -> _Complex:
        if self._export.shape.is_complex:
            return self._load(_VALUES, index)
        return _Complex(load(self._w, "double", _VALUES, index), double(0.0))

    def _check_value(self, index: Term) -> None:
        w, limit = self._w, double(2.0**self._export.params.value_bits)
        size = w.call_external("double", "hypot", *self._value(index))
        is_outside = w.value("i1", f"fcmp ugt {size}, {limit.text}")  # Or it is NaN.
        return_if(w, [is_outside], MessageStatus.OUT_OF_RANGE)

    def _fill_randomly(self, start: Term, size: int) -> None:
        w, piece = self._w, min(_MOST_ENTROPY, 8 * self._n)

        def fill(number: Term) -> None:
            place = w.offset(start, w.binary("mul", number, piece))
            error = w.call_external("i32", "getentropy", place, word(piece))
            return_if(w, [w.compare("ne", error, 0)], MessageStatus.NO_RANDOMNESS)

        repeat(w, size // piece, fill)

    def _draw(self, words: Term, count: int, steps: Sequence[int]) -> None:
        """Each random word becomes how many of `steps` it has reached, less half of them."""
        w, table = self._w, self._code.words("steps", steps)

        def draw(index: Term) -> None:
            random = load(w, "i64", words, index)

            def step_up(step: Term, value: Term) -> list[Term]:
                has_reached = w.compare("uge", random, load(w, "i64", table, step))
                return [w.binary("add", value, w.cast("zext", has_reached, "i64"))]

            (value,) = repeat(w, len(steps), step_up, word(-(len(steps) // 2)))
            store(w, self._residue(value), words, index)

        repeat(w, count, draw)

    def _residue(self, value: Term) -> Term:
        w = self._w
        return w.binary("add", value, w.binary("and", w.binary("ashr", value, 63), self._prime))

    def _load(self, array: Term, index: Term) -> _Complex:
        pair = self._w.offset(array, index, 16)
        return _Complex(*(load(self._w, "double", pair, part) for part in (0, 1)))

    def _store(self, value: Sequence[Term], index: Term) -> None:
        for part, each in enumerate(value):
            store(self._w, each, self._w.offset(self._spectrum, index, 16), part)

    def _table(self, kind: str, numbers: ArrayLike) -> Term:
        return self._code.constant(kind, np.asarray(numbers, "<c16").tobytes())

    def _product(self, a: _Complex, b: _Complex) -> _Complex:
        w = self._w
        rr, ri, ir, ii = (w.binary("fmul", x, y) for x in a for y in b)
        return _Complex(w.binary("fsub", rr, ii), w.binary("fadd", ri, ir))

    def _transform(self) -> None:
        """A radix-2 FFT, of the values put in bit-reversed order."""
        w, period = self._w, self._period
        reversal, (places, _) = bit_reversal(period), transform_tables(period)
        order = self._code.words("order", [reversal[place] for place in places])
        roots = self._table("roots", np.exp(-2j * np.pi / period * np.arange(period // 2)))

        def place(index: Term) -> None:
            self._store(self._value(index), load(w, "i64", order, index))

        def stage(number: Term) -> None:
            half = w.binary("shl", word(1), number)
            stride = w.binary("lshr", word(period // 2), number)

            def butterfly(pair: Term) -> None:
                within = w.binary("and", pair, w.binary("sub", half, 1))
                low = w.binary("sub", w.binary("shl", pair, 1), within)
                high, root = w.binary("add", low, half), w.binary("mul", within, stride)
                a = self._load(self._spectrum, low)
                b = self._product(self._load(self._spectrum, high), self._load(roots, root))
                for operation, index in (("fadd", low), ("fsub", high)):
                    self._store([w.binary(operation, *xy) for xy in zip(a, b, strict=True)], index)

            repeat(w, period // 2, butterfly)

        repeat(w, self._export.shape.length, place)
        repeat(w, period.bit_length() - 1, stage)

    def _round(self, digits: Sequence[Term]) -> None:
        """A coefficient may outgrow a word. Cutting it into digits is exact in doubles."""
        w, period, export = self._w, self._period, self._export
        scale, base = export.params.scales[export.shape.level], 2.0**export.digit_bits
        twist = self._table("twist", transform_tables(period)[1].conj() * (scale / period))

        def coefficients(index: Term) -> None:
            folded = self._product(self._load(self._spectrum, index), self._load(twist, index))
            for half, part in enumerate(folded):
                place = w.binary(
                    "mul", w.binary("add", index, half * period), self._n // period // 2
                )
                rest = w.call_external("double", "llvm.round.f64", part)
                for digit in digits:
                    low = w.binary("frem", rest, double(base))
                    store(w, self._residue(w.cast("fptosi", low, "i64")), digit, place)
                    rest = w.binary("fdiv", w.binary("fsub", rest, low), double(base))

        repeat(w, period, coefficients)
