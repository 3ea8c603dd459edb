"""A CKKS multiply and relinearize, lowered by heir-opt and compiled by Ren."""

from pathlib import Path
from random import Random

import pytest

from ren import Residue, RingSpec
from ren.errors import RenError
from ren.support.modular import crt_basis
from ren.translate.heir import from_heir
from ren.translate.heir.roots import default_root
from support.exact import Exact
from support.heir import evaluations, heir_opt, run

N = 16
SOURCE = (Path(__file__).parents[2] / "examples/heir/ckks_multiply.mlir").read_text()
SOURCE = SOURCE.replace("x**1024", f"x**{N}").replace("logN = 10", "logN = 4")
LOWERING = [
    "--ckks-decompose-relinearize",
    "--ckks-to-lwe",
    "--lwe-decompose",
    "--lwe-to-polynomial",
]
KEY_RING = RingSpec(N, (1095233372161, 1032955396097, 1005037682689))
RING = KEY_RING[:2]


def multiply(a0, a1, b0, b1, *key):
    digits = [
        (a1 * b1).to_quotient_ring(limb).lift_to_ring(KEY_RING, Residue.BALANCED)
        for limb in (RING[:1], RING[1:])
    ]
    k0, k1 = ((digits[0] * key[i] + digits[1] * key[2 + i]).rescale(RING.moduli) for i in (0, 1))
    return a0 * b0 + k0, a0 * b1 + a1 * b0 + k1


def in_eval_form(poly):
    moduli = poly.ring.moduli
    psi = sum(default_root(N, p) * b for p, b in zip(moduli, crt_basis(moduli), strict=True))
    return evaluations(poly.values, psi, poly.ring.q)


@pytest.mark.parametrize(
    "flags, words",
    [
        ([], Exact.tolist),
        (["--rns-lower-convert-basis", "--mlir-print-op-generic"], Exact.tolist),
        (["--convert-polynomial-mul-to-ntt", "--attach-ntt-roots", "--canonicalize"], in_eval_form),
    ],
)
def test_it_equals_big_integer_arithmetic(flags, words):
    rng = Random(0)
    rings = [RING] * 4 + [KEY_RING] * 4
    polys = [Exact.of([rng.randrange(ring.q) for _ in range(N)], ring) for ring in rings]
    results = run(heir_opt(SOURCE, *LOWERING, *flags), *map(words, polys), device="cpu")
    assert results == list(map(words, multiply(*polys)))


def test_the_scheme_level_is_refused_with_the_way_down():
    with pytest.raises(RenError, match=f"cannot import 'ckks.mul'.*{' '.join(LOWERING)}"):
        from_heir(SOURCE)
