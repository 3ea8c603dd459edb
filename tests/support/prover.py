"""Runs straight-line scalar `low` on whole ranges of inputs at once, in exact arithmetic.

A value is known in three ways. `whole` is a polynomial over unknown integers, with integer
coefficients, so congruences can be read from it. `size` is a polynomial over bounded unknowns,
such as rounding errors, in which the large terms cancel. And it lies from `low` to `high`.
Any step that might overflow, or round a double that has to be exact, fails an assertion.
"""

import struct
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import compress, count
from math import ceil, floor, gcd, prod

from flint import fmpq, fmpq_mpoly_ctx

EXACT, EPSILON = 1 << 53, Fraction(1, 1 << 53)
UNIT, UNIT_BITS = 1 << 52, 0x433 << 52


def _times(a, b):
    products = [x * y for x in a for y in b]
    return min(products), max(products)


@dataclass(eq=False)
class Value:
    whole: object
    """`None` for a double that need not be a whole number."""
    size: object
    low: Fraction
    high: Fraction


class Prover:
    """Follows one path through the comparisons: the one that `choices` starts."""

    def __init__(self, choices, unknowns):
        self._context = fmpq_mpoly_ctx.get(("x", unknowns))
        self._unknowns = self._context.gens()
        self.choices, self._decided = choices, 0
        # The two kinds of unknown never meet in one polynomial, so they can share names.
        self._integers, self._ranges, self._facts = count(), [], []
        self.split = cache(self._split)
        self._multiply, self._shifts, self._wholes = cache(self.mul), {}, {}
        self._chains = {}
        """For a sum of multiply-adds, the value that they started from, and then each one."""
        self.given_splits = {}

    def integer(self):
        return self._unknowns[next(self._integers)]

    def bounded(self, low, high):
        self._ranges.append((low, high))
        return self._unknowns[len(self._ranges) - 1]

    def input(self, low, high, whole=None):
        unknown = self.bounded(low, high)
        self._wholes[len(self._ranges) - 1] = whole = self.integer() if whole is None else whole
        return Value(whole, unknown, low, high)

    def constant(self, number):
        number = Fraction(number)
        polynomial = self._context.constant(fmpq(*number.as_integer_ratio()))
        return Value(polynomial if number.denominator == 1 else None, polynomial, number, number)

    def value(self, whole, size, low, high):
        least = most = 0
        for powers, coefficient in size.terms():
            term = (Fraction(int(coefficient.p), int(coefficient.q)),) * 2
            for number in compress(count(), powers):
                for _ in range(powers[number]):
                    term = _times(term, self._ranges[number])
            least, most = least + term[0], most + term[1]
        low, high = max(low, least), min(high, most)
        if whole is None:
            return Value(None, size, low, high)
        for known, known_low, known_high in self._facts:
            if (gap := whole - known).is_constant():
                gap = int(gap.coeffs()[0]) if gap.coeffs() else 0
                low, high = max(low, known_low + gap), min(high, known_high + gap)
        return Value(whole, size, ceil(low), floor(high))

    def add(self, a, b):
        return self.value(a.whole + b.whole, a.size + b.size, a.low + b.low, a.high + b.high)

    def sub(self, a, b):
        low, high, size = a.low - b.high, a.high - b.low, a.size - b.size
        unknowns = [set(compress(count(), v.size.degrees())) for v in (a, b)]
        if size.total_degree() == 1 and b.low < b.high and set.isdisjoint(*unknowns):
            size = self.bounded(low, high)  # Nothing cancels, and one unknown multiplies tighter.
        return self.value(a.whole - b.whole, size, low, high)

    def mul(self, a, b):
        whole = None if a.whole is None or b.whole is None else a.whole * b.whole
        return self.value(whole, a.size * b.size, *_times((a.low, a.high), (b.low, b.high)))

    def _split(self, value, bits):
        """The quotient and the remainder by `2^bits`."""
        radix = 1 << bits
        if (value, bits) in self.given_splits:
            return self.given_splits[value, bits]
        if value.low == value.high:
            return tuple(map(self.constant, divmod(value.low, radix)))
        if value.low >= 0 and value.high < radix:
            return self.constant(0), value
        if (shifted := self._shifts.get(value)) and shifted[1] < bits:
            quotient, rest = self.split(shifted[0], bits - shifted[1])
            return quotient, self.mul(rest, self.constant(1 << shifted[1]))
        span = value.low // radix, value.high // radix
        if is_multiple(value.whole, radix):
            return self.value(value.whole / radix, value.size / radix, *span), self.constant(0)
        quotient, rest = self.integer(), self.bounded(0, radix - 1)
        remainder = Value(value.whole - quotient * radix, rest, 0, radix - 1)
        return self.value(quotient, (value.size - rest) / radix, *span), remainder

    def _from_fraction(self, half, modulus, start, *products):
        """`half` is the high half of `modulus` times a sum that was read modulo `2^52`. The whole
        sum would give the same modulo `modulus`, and that is an integer. So it equals the
        polynomial in the inputs that it is less than 1 away from."""
        assert modulus.low == modulus.high
        total, named = start.size, cache(lambda a: self.input(a.low, a.high, a.whole))
        for sign, is_low, a, b in products:
            product = named(a).size * b.size
            total += sign * (product if is_low else (product - self.bounded(0, UNIT - 1)) / UNIT)
        rest, whole = (total * modulus.size - self.bounded(0, UNIT - 1)) / UNIT, 0
        for powers, coefficient in list(rest.terms()):
            numbers = [n for n in compress(count(), powers) for _ in range(powers[n])]
            if numbers and all(number in self._wholes for number in numbers):
                nearest = round(Fraction(int(coefficient.p), int(coefficient.q)))
                whole += nearest * prod(self._wholes[number] for number in numbers)
                rest -= nearest * prod(self._unknowns[number] for number in numbers)
        error = self.value(None, rest, -1, 1)
        assert error.low > -1 and error.high < 1, "the fraction is too inexact"
        return self.input(half.low, half.high, whole - self.integer() * modulus.whole)

    def is_negative(self, value):
        if value.high < 0 or value.low >= 0:
            return value.high < 0
        if self._decided == len(self.choices):
            self.choices.append(True)
        negative, self._decided = self.choices[self._decided], self._decided + 1
        self._facts.append((value.whole, *((value.low, -1) if negative else (0, value.high))))
        return negative

    def _rounded(self, product):
        """To a double. That keeps a whole number whole."""
        if product.low == product.high:
            return self.constant(float(product.low))
        size = product.size * (1 + self.bounded(-EPSILON, EPSILON))
        whole = None if product.whole is None else product.whole - self.integer()
        return self.value(whole, size, *_times((product.low, product.high), (0, 2)))

    def _bitcast(self, value, to_double):
        if value.low == value.high and to_double:
            return self.constant(struct.unpack("<d", struct.pack("<Q", int(value.low)))[0])
        old, new = (UNIT_BITS, UNIT) if to_double else (UNIT, UNIT_BITS)
        if old <= value.low and value.high < old + UNIT:
            return self.add(value, self.constant(new - old))
        assert not to_double
        return _Sign(value)

    def _on_doubles(self, name, operands):
        a, b, c = [*operands, None, None][:3]
        if name == "fmul":
            return self._rounded(self.mul(a, b))
        if name == "round":
            half = Fraction(1, 2)
            size = a.size + self.bounded(-half, half)
            return self.value(self.integer(), size, a.low - half, a.high + half)
        result = {
            "fadd": lambda: self.add(a, b),
            "fsub": lambda: self.sub(a, b),
            "fma": lambda: self.add(self.mul(a, b), c),
            "fms": lambda: self.sub(self.mul(a, b), c),
            "fnma": lambda: self.sub(c, self.mul(a, b)),
        }[name]()
        grain = gcd(*(int(coefficient.p) for coefficient in result.whole.coeffs()))
        if max(-result.low, result.high) <= EXACT * max(1, grain & -grain):
            return result
        step = 1 << int(result.high).bit_length() - 53
        assert name == "fma" and result.low >= step * UNIT, f"{name} may round"
        # Its exponent is known, and so is the bit at which it rounds.
        size = result.size + self.bounded(-step // 2, step // 2)
        return self.value(self.integer() * step, size, result.low - step, result.high + step)

    def execute(self, op, operands):
        """Sums and products may wrap, since whatever reads their bits checks that they did not."""
        name, *_, suffix = parts = op.descriptor.mnemonic.split(".")
        if name in ("fadd", "fsub", "fmul", "fma", "fms", "fnma", "round"):
            return self._on_doubles(name, operands)
        if name in ("add", "sub", "mul"):
            result = getattr(self, name)(*operands)
            if name != "mul" and all(each in self._chains for each in operands):
                (first, *left), (second, *right) = (self._chains[each] for each in operands)
                signed = [(sign if name == "add" else -sign, *rest) for sign, *rest in right]
                self._chains[result] = [getattr(self, name)(first, second), *left, *signed]
            return result
        bits, (a, b) = (
            int(parts[1 if name in ("zext", "trunc") else -1][1:]),
            [*operands, None, None][:2],
        )
        match name:
            case "const":
                return self.constant(op.immediates["value"])
            case "bitcast":
                return self._bitcast(a, suffix == "f64")
            case "cmp":
                assert parts[1] == "slt" and b.low == b.high == 0
                a = a.value if isinstance(a, _Sign) else a
                assert -(1 << bits - 1) <= a.low and a.high < 1 << bits - 1
                return self.is_negative(a)
            case "select":
                return self.again(operands[1] if a else operands[2])
            case "min_u":
                # Below zero `b` wraps, and then has to lose.
                assert (
                    fits(a, bits) and self.sub(a, b).low >= 0 and self.sub(a, b).high <= 1 << bits
                )
                least = self.again(a if self.is_negative(b) else b)
                return self.input(least.low, least.high, least.whole)
            case "madd52lo" | "madd52hi":
                factors = [self.split(each, 52)[1] for each in operands[1:]]
                is_low, chain = name == "madd52lo", self._chains.get(b)
                half = self.split(self._multiply(*factors), 52)[is_low]
                if chain and chain[0].low == chain[0].high > 0 and not is_low:
                    half = self._from_fraction(half, factors[1], *chain)
                total = self.add(a, half)
                self._chains[total] = [*self._chains.get(a, [a]), (1, is_low, *factors)]
                return total
        assert all(fits(operand, bits) for operand in operands), f"{name} reads wrapped bits"
        match name:
            case "zext":
                return a
            case "trunc":
                return self.split(a, 32)[1]
            case "mulhi_u":
                return self.split(self.mul(a, b), bits)[0]
            case "mul_lo32":
                return self.mul(self.split(a, 32)[1], self.split(b, 32)[1])
            case "shr_u_imm":
                if op.immediates["shift"] == 52 and a.size.total_degree() > 1:
                    a.size = self.bounded(a.low, a.high)  # One unknown multiplies tighter.
                return self.split(a, op.immediates["shift"])[0]
            case "shl_imm":
                shifted = self.mul(a, self.constant(1 << op.immediates["shift"]))
                self._shifts[shifted] = a, op.immediates["shift"]
                return shifted
            case "and":
                assert b.low == b.high and int(b.low) & int(b.low) + 1 == 0
                return self.split(a, int(b.low).bit_length())[1]
            case "or":
                assert b.low == b.high == UNIT_BITS and a.high < UNIT
                return self.add(a, b)
        assert name == "xor" and b.low == b.high == UNIT_BITS <= a.low <= a.high < UNIT_BITS + UNIT
        return self.sub(a, b)

    def again(self, value):
        """Narrowed by what the comparisons have shown since."""
        return self.value(value.whole, value.size, value.low, value.high)


@dataclass
class _Sign:
    """The bits of a double, of which only the sign is known."""

    value: Value


def fits(value, bits):
    return value.low >= 0 and value.high < 1 << bits


def is_multiple(whole, modulus):
    return all(c.q == 1 and int(c.p) % modulus == 0 for c in whole.coeffs())


def on_every_path(check, unknowns):
    choices = []
    while True:
        check(Prover(choices, unknowns))
        while choices and not choices[-1]:
            choices.pop()
        if not choices:
            return
        choices[-1] = False
