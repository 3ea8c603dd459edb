"""Ciphertext arithmetic against SEAL itself."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import ren
from ren import Domain, Poly, Residue, RingSpec, ntt_primes, rlwe
from ren.backends.cpu.runtime import NativeProgram
from ren.driver.entry import read_entry
from ren.engine.compilation import compile_for
from ren.passes.manager import plan_for
from ren.passes.ring.form_routines import form_routines
from support.tools import missing

EXAMPLES = Path(__file__).parents[2] / "examples"


@cache
def seal_for(n, *bits):
    try:
        from examples.seal_bridge import Seal
    except ImportError:
        missing("tenseal")
    return Seal(n, bits)


def assert_same_words(polys, ct):
    from examples.seal_bridge import ciphertext_words

    assert all(poly.domain is Domain.NTT for poly in polys)
    assert np.array_equal([poly.residues(Domain.NTT) for poly in polys], ciphertext_words(ct))


def test_the_main_job_equals_seal():
    seal = seal_for(16384, *[50] * 8)
    a, b = seal.encrypt([1.5, -2.0]), seal.encrypt([0.25])
    program = ren.compile(EXAMPLES / "tensor_rescale.mlir", device="cpu")
    expected = seal.evaluate("rescale_to_next", seal.evaluate("multiply", a, b))
    assert_same_words(program(*seal.polys(a), *seal.polys(b)), expected)


@pytest.mark.parametrize(
    ("n", "bits", "drops"),
    [(16384, [50] * 8, 0), (4096, [60, 40, 40, 40, 60], 0), (4096, [60, 40, 40, 40, 60], 1)],
)
def test_multiply_and_rotate_equal_seal(n, bits, drops):
    seal = seal_for(n, *bits)
    a, b = seal.encrypt([1.0, 2.0, 3.0, 4.0]), seal.encrypt([0.5])
    for _ in range(drops):
        a, b = (seal.evaluate("mod_switch_to_next", ct) for ct in (a, b))
    step, conjugation = seal.galois_element(5), 2 * n - 1
    relin, galois = seal.relin_keys(), seal.galois_keys([step, conjugation])
    product = seal.evaluate("relinearize", seal.evaluate("multiply", a, b), relin)
    found = ren.jit(rlwe.multiply)(seal.polys(a), seal.polys(b), seal.key(relin))
    assert_same_words(found, seal.evaluate("rescale_to_next", product))
    rotate = ren.jit(rlwe.apply_galois)
    found = rotate(seal.polys(a), step, seal.key(galois, step))
    assert_same_words(found, seal.evaluate("rotate_vector", a, 5, galois))
    if drops:
        found = rotate(seal.polys(a), -1, seal.key(galois, conjugation))
        assert_same_words(found, seal.evaluate("complex_conjugate", a, galois))


def hybrid_key(secret, encrypted, special, digit, residue, rng):
    """Pair `j` hides `P * encrypted` on the limbs of digit `j`."""
    ring = secret.ring
    limbs, weight, pairs = len(ring.moduli) - special, ring[-special:].q, []
    for first in range(0, limbs, digit):
        a = Poly.from_residues([rng.integers(p, size=ring.n) for p in ring.moduli], ring)
        noise = Poly(rng.integers(-3, 4, ring.n), ring)
        gadget = [weight * (first <= i < first + digit) for i in range(len(ring.moduli))]
        pairs.append((noise - a * secret + encrypted.scale_by_primes(gadget), a))
    return rlwe.KeySwitchKey(pairs, special, digit, residue)


@pytest.mark.parametrize(("limbs", "residue"), [(5, Residue.NONNEGATIVE), (3, Residue.BALANCED)])
def test_hybrid_key_switching_decrypts(limbs, residue):
    rng, n = np.random.default_rng(1), 64
    top = RingSpec(n, ntt_primes(n, [50, 40, 40, 30, 40, 55, 55]))
    ring = top[:limbs]
    with ren.Device.scope("python"):
        secret = Poly(rng.integers(-1, 2, n), top)
        key = hybrid_key(secret, secret * secret, 2, 2, residue, rng)
        d = Poly.from_residues([rng.integers(p, size=n) for p in ring.moduli], ring)
    switch = ren.compile(ren.export(rlwe.key_switch, d, key), device="cpu")
    k0, k1 = (k.to("python") for k in switch(d, *(poly for pair in key.pairs for poly in pair)))
    s = secret.to_quotient_ring(ring)
    assert max(map(abs, (k0 + k1 * s - d * s * s).to_centered_list())) <= n


def shapes(n=16384, primes=8):
    ring = RingSpec(n, ntt_primes(n, [50] * primes))
    part, half = (
        Poly.from_residues(np.zeros((len(r.moduli), n), int), r, Domain.NTT)
        for r in (ring[:-1], ring)
    )
    return (part, part), [(half, half)] * (primes - 1)


def function_of(fn, *args):
    return read_entry(ren.parse(ren.export(fn, *args)), None)


def transforms(program):
    calls = form_routines(program).calls
    return sum(plan_for(call.arg.routine.body).transforms for call in calls)


def test_a_multiply_takes_72_transforms_and_little_memory():
    ct, pairs = shapes()
    function = function_of(rlwe.multiply, ct, ct, rlwe.KeySwitchKey(pairs))
    assert transforms(function) == 72
    program = compile_for("cpu", function)
    assert isinstance(program, NativeProgram)
    given = sum(label.ring.nbytes for label in (*function.inputs, *program.outputs))
    assert given + program.memory_bytes <= 1.5 * given


@pytest.mark.parametrize(
    ("residue", "expected"), [(Residue.BALANCED, 36), (Residue.NONNEGATIVE, 60)]
)
def test_only_balanced_digits_are_shared_between_rotations(residue, expected):
    """With 3 limbs, the digits take 3 + 9 transforms and each division by P takes 2 + 6."""
    ct, pairs = shapes(64, 4)

    def rotations(ct, key):
        return [rlwe.apply_galois(ct, g, key) for g in (3, 5, 7)]

    key = rlwe.KeySwitchKey(pairs, residue=residue)
    assert transforms(function_of(rotations, ct, key)) == expected


def test_misuse_is_named():
    ct, pairs = shapes(8, 3)
    key, ring = rlwe.KeySwitchKey(pairs), ct[0].ring
    for call, message in [
        (lambda: rlwe.apply_galois(rlwe.tensor(ct, ct), 3, key), "relinearize it first"),
        (lambda: rlwe.relinearize(ct, key), "three parts, not 2"),
        (lambda: rlwe.rescale(rlwe.rescale(ct)), "last level"),
        (lambda: rlwe.key_switch(ct[0].to_quotient_ring(ring[1:]), key), "not a level of the key"),
        (lambda: rlwe.key_switch(pairs[0][0], key), "not a level of the key"),
        (lambda: rlwe.KeySwitchKey(pairs[:1]), "need 2 pairs, not 1"),
        (lambda: rlwe.KeySwitchKey([pairs[0], ct]), "in one ring"),
        (lambda: rlwe.KeySwitchKey(pairs, special=0), "needs a special prime"),
        (lambda: rlwe.KeySwitchKey([]), "one pair"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
