"""Moduli that have no NTT, and other polynomial moduli, against schoolbook arithmetic."""

from math import isqrt, prod
from pathlib import Path
from random import Random

import pytest

import ren
from ren.ir import Op
from ren.support.modular import balanced
from ren.translate.heir import from_heir
from ren.translate.heir.emulated import Emulated, Integers, carrier
from ren.translate.heir.words import Words
from support.heir import aliases, run

ML_KEM = Path(__file__).parents[2] / "examples/heir/ml_kem.mlir"


def spelled(terms):
    return " + ".join(f"{c}x**{e}" for e, c in terms.items())


def ring(moduli, modulus):
    """The coefficient `!q` and the polynomial `!p`."""
    limbs = [f"!mod_arith.int<{q} : i128>" for q in moduli]
    coefficient = limbs[0] if len(limbs) == 1 else f"!rns.rns<{', '.join(limbs)}>"
    fields = f"coefficientType = !q, polynomialModulus = <{spelled(modulus)}>"
    return f"!q = {coefficient}\n!p = !polynomial.polynomial<ring = <{fields}>>\n"


def remainder(words, modulus, q):
    words, degree = list(words), max(modulus)
    while len(words) > degree:
        factor = words[-1] * pow(modulus[degree], -1, q) % q
        for exponent, coefficient in modulus.items():
            words[len(words) - 1 - degree + exponent] -= factor * coefficient
        words.pop()
    return [word % q for word in words]


def product(a, b, modulus, q):
    words = [0] * (len(a) + len(b))
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            words[i + j] += x * y
    return remainder(words, modulus, q)


def padded(words, filler=0):
    return [*words, *[filler] * (max(2, 1 << (len(words) - 1).bit_length()) - len(words))]


RINGS = {
    "a prime with no NTT": ([3329], {0: 1, 8: 1}),
    "two": ([2], {0: 1, 4: 1}),
    "a power of two": ([2**64], {0: 1, 4: 1}),
    "a prime over 62 bits": ([2**64 - 2**32 + 1], {0: 1, 4: 1}),
    "limbs with no NTT": ([15, 17, 4], {0: 1, 8: 1}),
    "cyclic, under an NTT prime": ([17], {0: -1, 8: 1}),
    "cyclic, of prime degree": ([2048], {0: -1, 7: 1}),
    "not monic": ([16], {0: 3, 6: 5}),
    "a trinomial": ([4591], {0: -1, 1: -1, 5: 1}),
    "dense": ([97, 113], dict.fromkeys(range(7), 1)),
    "of degree one": ([10], {0: 3, 1: 1}),
}


@pytest.mark.parametrize("name", RINGS)
def test_arithmetic(name):
    moduli, modulus = RINGS[name]
    q, length, rng = prod(moduli), max(modulus), Random(name)
    text = f"""{ring(moduli, modulus)}
    func.func @f(%a: !p, %b: !p, %s: !q) -> (!p, !p) {{
      %k = arith.constant 11 : index
      %c = polynomial.constant int<-2 + 3x**19> : !p
      %ab = polynomial.mul %a, %b : !p
      %scaled = polynomial.mul_scalar %ab, %s : !p, !q
      %turned = polynomial.monic_monomial_mul %scaled, %k : (!p, index) -> !p
      %less = polynomial.sub %turned, %c : !p
      %r = polynomial.mul %less, %ab : !p
      return %ab, %r : !p, !p
    }}"""
    for draw in (lambda: q - 1), (lambda: rng.randrange(q)):
        a, b, s = [draw() for _ in range(length)], [draw() for _ in range(length)], draw()
        ab = product(a, b, modulus, q)
        turned = product(ab, [*[0] * 11, s], modulus, q)
        c = remainder([-2, *[0] * 18, 3], modulus, q)
        r = product([x - y for x, y in zip(turned, c, strict=True)], ab, modulus, q)
        # What lies past a polynomial's length, or a scalar, is not read.
        arguments = padded(a, 1), padded(b, 1), [s, *padded(b, 1)[1:]]
        assert run(text, *arguments) == [padded(ab), padded(r)]


def test_ml_kem_decrypts():
    q, n, rng = 3329, 256, Random(0)
    s = [[rng.randint(-2, 2) for _ in range(n)] for _ in range(3)]
    u = [[rng.randrange(q) for _ in range(n)] for _ in range(3)]
    # Both ends of each range that rounds to one bit, and then anything.
    w = [0, 832, 833, 2496, 2497, 3328, *(rng.randrange(q) for _ in range(n - 6))]
    products = [product(a, b, {0: 1, n: 1}, q) for a, b in zip(s, u, strict=True)]
    v = [sum(terms) % q for terms in zip(w, *products, strict=True)]
    expected = [[int(q < 4 * word < 3 * q) for word in w]]
    assert run(ML_KEM.read_text(), *s, *u, v, device="cpu") == expected


def test_sums_are_reduced_before_they_outgrow_their_primes():
    text = f"""{aliases(2, q=3329)} func.func @f(%a: !qc) -> !qc {{
      %r = affine.for %i = 0 to 100 iter_args(%x = %a) -> (!qc) {{
        %y = polynomial.add %x, %x : !qc
        affine.yield %y : !qc
      }}
      return %r : !qc
    }}"""
    assert run(text, [3328, 5]) == [[-(2**100) % 3329, 5 * 2**100 % 3329]]


def test_a_sum_of_products_is_reduced_once():
    """Each reduction is two lifts: one for each of seven arguments, and one of the sum."""
    text = ML_KEM.read_text().split("  %residues")[0].replace("tensor<256xi32>", "!poly")
    module = from_heir(f"{text} return %w : !poly }}")
    assert sum(op.name == "ring.to_ring" for op in module.walk()) == 2 * 8
    (result,) = ren.compile(module, device="python").outputs
    assert len(result.ring.moduli) == 1


def test_an_argument_may_be_any_integer_that_its_poly_holds():
    text = f"{aliases(4, q=3329)} func.func @f(%a: !qc) -> !qc {{ return %a : !qc }}"
    edge = carrier(4, 3329).q // 2
    words = [-1, 3329, edge, -edge]
    assert run(text, words) == [[word % 3329 for word in words]]


@pytest.mark.parametrize("divisor", [1, 2, 3329, 2**32, 2**61 - 1])
@pytest.mark.parametrize("bits", [12, 37, 38, 49, 98])
def test_quotients_are_exact_at_the_ends_of_their_range(bits, divisor):
    low, high = -(1 << bits), (1 << bits) - 1
    near = [end // divisor * divisor + step for end in (low, 0, high) for step in (-1, 0, 1)]
    words = [low, high, *(word for word in near if low <= word <= high)]
    wide = carrier(16, 2**40)
    found = Integers(Words.of(words, wide), low, high).quotient(divisor).words.known()
    assert [balanced(x, wide.q) for x in found[: len(words)]] == [x // divisor for x in words]


def test_the_largest_product_fits_its_primes():
    """With this modulus they have no bit more than they need."""
    n, q = 8, isqrt(2**41)
    assert len(carrier(n, q).moduli) < len(carrier(n, q + 1).moduli)
    a = Emulated.of([q - 1] * n, n, (q,))
    for _ in range(8):
        a = a.combined(Op.ADD, a)
        assert a.convolved(a).known() == product(a.known(), a.known(), {0: 1, n: 1}, q)


@pytest.mark.parametrize("source, target", [(16, 17), (17, 16), (3329, 8), (32, 8), (8, 2**62)])
def test_mod_switch_reads_half_the_modulus_as_negative(source, target):
    text = f"""{aliases(8, a=source, b=target)} func.func @f(%a: !ac) -> !bc {{
      %r = polynomial.mod_switch %a : !ac to !bc
      return %r : !bc
    }}"""
    words = [0, 1, 2, source // 2 - 1, source // 2, source // 2 + 1, source - 2, source - 1]
    assert run(text, words) == [[(w - source * (w >= source // 2)) % target for w in words]]


def test_limbs_of_a_scalar():
    text = f"""{aliases(2, a=3, b=5, r=(3, 5), s=(5, 3), t=(7, 5), whole=15)}
    func.func @f(%x: !r) -> (!t, !whole, !s, tensor<2xi64>, !r) {{
      %t = rns.convert_basis %x <targetBasis = !t> : !r -> !t
      %whole = mod_arith.mod_switch %x : !r to !whole
      %a = rns.extract_residue %x <index = 0> : !r -> !a
      %b = rns.extract_residue %x <index = 1> : !r -> !b
      %s = rns.pack %b, %a : !b, !a
      %i = mod_arith.lift standard %x : !r -> tensor<2xi64>
      %r = mod_arith.encapsulate %i : tensor<2xi64> -> !r
      return %t, %whole, %s, %i, %r : !t, !whole, !s, tensor<2xi64>, !r
    }}"""
    for x in 0, 7, 8, 14:
        centered = x - 15 * (x > 7)
        assert run(text, [x, 0]) == [[centered % 35, 0], [x, 0], [x, 0], [x % 3, x % 5], [x, 0]]
