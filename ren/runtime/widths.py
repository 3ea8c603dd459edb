"""The width classes: which machine numbers hold the residues of a prime."""

from __future__ import annotations

import struct
from enum import Enum
from functools import lru_cache
from math import ldexp
from typing import NamedTuple

from ren.support.modular import balanced

PIECE = 31
DIGIT = 52
"""The bits of a factor that IFMA reads."""
WHOLE = DIGIT - 1
"""As a cut, it leaves a word whole."""
TOP = 10
"""The most bits of a word above a cut that is past its middle."""
DOUBLE_BITS = 50
"""Of the widest primes whose residues are doubles."""


class Vectors(NamedTuple):
    """What the code generator needs to know of a processor."""

    bits: int
    has_fma: bool
    has_ifma: bool = False
    machine: str = "zen3"
    """The model by which to choose among the classes that hold a prime."""


class Width(NamedTuple):
    """Numbers of type `element`, for every prime below `2^bits`."""

    element: str
    bits: int
    in_pieces: bool = False
    """Products are made of 32-bit ones, as vector units need."""
    ifma: bool = False
    """Products are made of 52-bit ones."""

    def __str__(self) -> str:
        return f"{self.element}q{self.bits}"

    @property
    def arithmetic(self) -> str:
        if self.ifma:
            return "IFMA" if self.element == "i52" else "IFMA pairs"
        if self.element == "f64":
            return "doubles"
        return "integers in pieces" if self.in_pieces else "integers"

    @property
    def lane(self) -> str:
        """The type that holds one."""
        return "i64" if self.element == "i52" else self.element

    @property
    def lane_bits(self) -> int:
        return int(self.lane[1:])

    @property
    def radix_bits(self) -> int:
        """Of the lower digit of an integer that is too wide to be multiplied at once."""
        return self.bits + self.bits % 2 if self.element == "i64" else int(self.element[1:])

    @property
    def factor_words(self) -> int:
        return len(self.factor(1, 5))

    def lanes(self, vectors: Vectors) -> int:
        if self.element == "i64" and vectors.bits < 256:
            return 1  # Two lanes of 32-bit partial products lose to one scalar multiplier.
        return max(1, vectors.bits // self.lane_bits)

    def residue(self, value: int, prime: int) -> int:
        """The bits of a lane that holds `value`."""
        return _bits(balanced(value, prime)) if self.element == "f64" else value % prime

    @property
    def column_bits(self) -> int:
        """Of a factor's low piece, in a sum of whole words."""
        return DIGIT if self.ifma else max(self.bits, DOUBLE_BITS) // 2

    def cut(self, bits: int) -> int:
        """Where words of so many bits are cut to be summed as they are, or 0 if that is no gain."""
        if self.ifma and bits <= WHOLE:
            return WHOLE
        if self.element == "i52":  # Just below the top bits of the word's class.
            return (60 if bits <= 60 else 62) - TOP
        if self.ifma:
            return PIECE
        if self.element == "f64":
            return 32 if bits > DOUBLE_BITS else 0
        return word_bits((1 << bits) - 1) // 2 if self.in_pieces else 0

    def factor(self, value: int, prime: int, cut: int = 0) -> tuple[int, ...]:
        """The lanes by which to multiply with a known `value`. Each field's `scale` says how, or
        with a `cut` its `sum_of_words`."""
        if cut:
            bits = self.column_bits
            value <<= bits * (self.element == "i64")  # For Montgomery's step to undo.
            parts = [(value << cut * part) % prime for part in range(parts_of(cut))]
            if self.bits <= bits:
                return tuple(parts)
            return tuple([piece for part in parts for piece in divmod(part, 1 << bits)[::-1]])
        if self.element == "f64":
            return (self.residue(value, prime),)
        if self.element == "i52":
            return divmod((value % prime << 2 * DIGIT) // prime, 1 << DIGIT)
        if self.in_pieces:
            return _pieces((value << PIECE) % prime), _pieces((value << PIECE + 32) % prime)
        return value % prime, (value % prime << self.lane_bits) // prime


# Within one element type, a smaller bound leaves more room and so needs fewer reductions.
WIDTHS = (
    Width("i32", 30),
    Width("i32", 31),
    Width("f64", 45),
    Width("f64", DOUBLE_BITS),
    Width("i64", 60),
    Width("i64", 62),
)
IFMA_WIDTHS = (
    *(Width("i52", bits, ifma=True) for bits in (47, 49, 50, 51)),
    *(Width("i64", bits, ifma=True) for bits in (60, 61, 62)),
)


@lru_cache(maxsize=256)
def widths_for(bits: int, vectors: Vectors) -> tuple[Width, ...]:
    """Of each arithmetic that the processor has, the tightest class for primes of so many bits."""
    plain = next(it for it in WIDTHS if it.element != "f64" and bits <= it.bits)
    if plain.element == "i32":
        return (plain,)
    fused = [it for it in IFMA_WIDTHS if vectors.has_ifma and bits <= it.bits]
    doubles = [it for it in WIDTHS if vectors.has_fma and it.element == "f64" and bits <= it.bits]
    return *fused[:1], *doubles[:1], plain._replace(in_pieces=plain.lanes(vectors) > 1)


def parts_of(cut: int) -> int:
    return 1 if cut == WHOLE else 2


def _pieces(value: int) -> int:
    """The low piece in the low half of a word, and the rest in the high half."""
    return (value & (1 << PIECE) - 1) + (value >> PIECE << 32)


def _bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little")


def _reciprocal(prime: int) -> float:
    """The nearest double, which `1 / prime` is not if the caller has set another rounding mode."""
    shift = 52 + prime.bit_length()
    return ldexp(((1 << shift) + prime // 2) // prime, -shift)


class PrimeWords(NamedTuple):
    """What every kernel is told of its prime, as the bits of lanes."""

    prime: int
    reciprocal: int
    """`1/q` for doubles; else `-1/q` modulo `2^PIECE`, or modulo `2^DIGIT` with IFMA."""
    one: int
    one_second: int
    radix: int
    """The factor that is the weight of the upper part of a number too wide for one lane."""
    radix_second: int


@lru_cache(maxsize=1024)
def prime_words(width: Width, prime: int) -> PrimeWords:
    if width.element == "f64":
        return PrimeWords(_bits(prime), _bits(_reciprocal(prime)), 0, 0, 0, 0)
    radix = 1 << width.radix_bits
    reciprocal = pow(-prime, -1, 1 << (DIGIT if width.ifma else PIECE))
    return PrimeWords(prime, reciprocal, *width.factor(1, prime), *width.factor(radix, prime))


class Reach(Enum):
    """How large the words of a limb under another prime can be."""

    NEAR = "near"  # Below twice this prime.
    LANE = "lane"  # They fit a lane.
    WIDE = "wide"


def word_bits(prime: int) -> int:
    """One of a few bounds on the bits of its residues, so that few kernels serve all primes."""
    return next(it.bits for it in WIDTHS if it.bits >= DOUBLE_BITS and prime < 1 << it.bits)


def reach(width: Width, source: int, prime: int) -> Reach:
    if width.element == "f64":
        return Reach.LANE if source < 1 << DOUBLE_BITS else Reach.WIDE
    if source <= 2 * prime:
        return Reach.NEAR
    return Reach.LANE if source < 1 << int(width.element[1:]) else Reach.WIDE
