"""IEEE 754 arithmetic on the bits of floats, in integer instructions with no branch.

Vulkan lets its own float instructions flush subnormals, round toward zero, divide to within 2.5
units and take a remainder by dividing; Mesa also folds away the sign of a zero. Integers are exact
on every device. A result that is not a number is the positive quiet NaN.
"""

from __future__ import annotations

from typing import NamedTuple

from ren.backends.spirv.words import Word

_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


class _Parts(NamedTuple):
    """If it is finite, its size is `significand * 2**exponent`."""

    sign: Word
    """The sign bit, in its place."""
    magnitude: Word
    significand: Word
    exponent: Word
    is_zero: Word
    is_infinite: Word
    is_nan: Word


def _shifted_out(word: Word, count: Word) -> Word:
    """`word >> count`, whose lowest bit is set if any bit was lost."""
    count = count.at_most(63)
    kept = word >> count
    return kept | (kept << count).differs(word).pick(1, 0)


def _nearest(quarters: Word) -> Word:
    """Ties go to even."""
    return quarters + 1 + (quarters >> 2 & 1) >> 2


def _with_length(significand: Word, exponent: Word, length: int) -> tuple[Word, Word]:
    """The same number, with a significand of just that many bits unless it is zero."""
    count = significand.constant(length) - significand.bit_length() & 63
    return significand << count, exponent - count


class Floats:
    """Those of one width. Each is a `Word` that holds its bits."""

    def __init__(self, bits: int) -> None:
        self._fraction = _FRACTION_BITS[bits]
        self._precision = self._fraction + 1
        self._exponent_bits = bits - self._precision
        self._least_exponent = 2 - (1 << self._exponent_bits - 1) - self._fraction
        self._sign = 1 << bits - 1
        self._infinity = self._sign - (1 << self._fraction)
        self._nan = self._infinity | 1 << self._fraction - 1

    def _split(self, x: Word) -> _Parts:
        magnitude = x & self._sign - 1
        field = magnitude >> self._fraction
        scale = field - field.at_most(1)  # Subnormals have that of the least normal numbers.
        return _Parts(
            x & self._sign,
            magnitude,
            significand=magnitude - (scale << self._fraction),
            exponent=scale + self._least_exponent,
            is_zero=magnitude.equals(0),
            is_infinite=magnitude.equals(self._infinity),
            is_nan=magnitude > self._infinity,
        )

    def _rounded(self, significand: Word, exponent: Word) -> Word:
        """The nearest magnitude. An inexact significand must be odd, with two bits to spare."""
        full, exponent = _with_length(significand, exponent, 64)
        scale = exponent + (64 - self._precision - self._least_exponent)
        lacking = (scale < 0).pick(-scale, 0)
        kept = _nearest(_shifted_out(full, lacking + (62 - self._precision)))
        magnitude = (scale + lacking << self._fraction) + kept
        return significand.equals(0).pick(0, magnitude.at_most(self._infinity))

    def _joined(self, sign: Word, magnitude: Word, is_infinite: Word, is_nan: Word) -> Word:
        return is_nan.pick(self._nan, sign | is_infinite.pick(self._infinity, magnitude))

    def negate(self, x: Word) -> Word:
        return x ^ self._sign

    def add(self, x: Word, y: Word) -> Word:
        is_less = (x & self._sign - 1) < (y & self._sign - 1)
        large, small = self._split(is_less.pick(y, x)), self._split(is_less.pick(x, y))
        aligned = _shifted_out(small.significand << 3, large.exponent - small.exponent)
        opposed = large.sign.differs(small.sign)
        total = (large.significand << 3) + opposed.pick(-aligned, aligned)
        sign = total.equals(0).pick(large.sign & small.sign, large.sign)
        is_nan = large.is_nan | small.is_infinite & opposed
        return self._joined(
            sign, self._rounded(total, large.exponent - 3), large.is_infinite, is_nan
        )

    def subtract(self, x: Word, y: Word) -> Word:
        return self.add(x, self.negate(y))

    def multiply(self, x: Word, y: Word) -> Word:
        a, b = self._split(x), self._split(y)
        if 2 * self._precision <= 64:
            magnitude = self._rounded(a.significand * b.significand, a.exponent + b.exponent)
        else:
            (p, i), (q, j) = (_with_length(it.significand, it.exponent, 64) for it in (a, b))
            magnitude = self._rounded(p.high_product(q) | (p * q).at_most(1), i + j + 64)
        is_infinite = a.is_infinite | b.is_infinite
        is_nan = a.is_nan | b.is_nan | is_infinite & (a.is_zero | b.is_zero)
        return self._joined(a.sign ^ b.sign, magnitude, is_infinite, is_nan)

    def divide(self, x: Word, y: Word) -> Word:
        """Long division, with digits as large as a word has room for."""
        a, b, precision = self._split(x), self._split(y), self._precision
        rest, i = _with_length(a.significand, a.exponent, precision)
        divisor, j = _with_length(b.is_zero.pick(1, b.significand), b.exponent, precision)
        quotient, places, room = x.constant(0), precision + 2, 64 - precision
        for done in range(0, places, room):
            rest <<= (width := min(room, places - done))
            digit = rest // divisor
            quotient, rest = (quotient << width) + digit, rest - digit * divisor
        magnitude = self._rounded(quotient | rest.at_most(1), i - j - places)
        is_nan = a.is_nan | b.is_nan | a.is_zero & b.is_zero | a.is_infinite & b.is_infinite
        magnitude = b.is_infinite.pick(0, magnitude)
        return self._joined(a.sign ^ b.sign, magnitude, a.is_infinite | b.is_zero, is_nan)

    def remainder(self, x: Word, y: Word) -> Word:
        """As C's `fmod`: x's significand times `2**gap`, modulo y's, by repeated squaring."""
        a, b = self._split(x), self._split(y)
        modulus, gap = b.is_zero.pick(1, b.significand), a.exponent - b.exponent
        squarings = max(self._exponent_bits - 6, 0)
        power = (x.constant(1) << (gap >> squarings & 63)) % modulus
        for place in reversed(range(squarings)):
            power = self._product_modulo(power, power, modulus) << (gap >> place & 1)
            power -= (power < modulus).pick(0, modulus)
        rest = self._rounded(self._product_modulo(power, a.significand, modulus), b.exponent)
        is_nan = a.is_nan | b.is_nan | a.is_infinite | b.is_zero
        return is_nan.pick(self._nan, (a.magnitude < b.magnitude).pick(x, a.sign | rest))

    def _product_modulo(self, a: Word, b: Word, modulus: Word) -> Word:
        total, room = a.constant(0), 63 - self._precision
        for place in reversed(range(0, self._precision, room)):
            total = ((total << room) + a * (b >> place & (1 << room) - 1)) % modulus
        return total

    def round(self, x: Word) -> Word:
        a = self._split(x)
        whole = _nearest(_shifted_out(a.significand << 2, -a.exponent))
        return (a.exponent < 0).pick(a.sign | self._rounded(whole, x.constant(0)), x)

    def rank(self, x: Word) -> Word:
        """A signed integer that is ordered as the float is, unless that is a NaN."""
        magnitude = x & self._sign - 1
        return magnitude.equals(x).pick(magnitude, -magnitude)

    def is_nan(self, x: Word) -> Word:
        return x & self._sign - 1 > self._infinity

    def from_float(self, x: Word, source: Floats) -> Word:
        a = source._split(x)
        sign, magnitude = (
            a.sign.differs(0).pick(self._sign, 0),
            self._rounded(a.significand, a.exponent),
        )
        return self._joined(sign, magnitude, a.is_infinite, a.is_nan)

    def from_integer(self, number: Word, bits: int, *, signed: bool) -> Word:
        if not signed:
            return self._rounded(number, number.constant(0))
        is_negative = (number >> bits - 1).differs(0)
        size = is_negative.pick(-number & (1 << bits) - 1, number)
        return is_negative.pick(self._sign, 0) | self._rounded(size, number.constant(0))

    def to_integer(self, x: Word, bits: int, *, signed: bool) -> Word:
        """Rounds toward zero and saturates. A NaN gives 0."""
        a = self._split(x)
        is_negative = a.sign.differs(0)
        lowest, highest = (1 << bits - 1, (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
        size = (a.exponent < 0).pick(
            a.significand >> (-a.exponent).at_most(63), a.significand << (a.exponent & 63)
        )
        is_huge = a.is_infinite | (a.exponent > 64 - self._precision)
        size = is_huge.pick(-1, size).at_most(is_negative.pick(lowest, highest))
        return a.is_nan.pick(0, is_negative.pick(-size, size))
