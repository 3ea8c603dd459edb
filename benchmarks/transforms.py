"""Transforms and products beside SEAL, vfhe and FLINT: `python -m benchmarks.transforms`."""

import os
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import flint
import numpy as np
from seal_bridge import Seal, ciphertext_words

import ren
from benchmarks import vfhe_transforms as vfhe
from benchmarks.limits import least_seconds, limited_row
from benchmarks.race import Row, check, race, report, timed
from ren import Domain, dtypes
from ren.runtime.target import Target

N = 16384
EXAMPLE = Path(__file__).parent.parent / "examples" / "tensor_rescale.mlir"


def same_words(polys, ct):
    return np.array_equal([poly.residues(poly.domain) for poly in polys], ciphertext_words(ct))


def transforms(bits, n=N, cpu=None):
    """Both parts of a ciphertext of 8 limbs. SEAL works in place; Ren writes fresh storage, and
    vfhe takes the faster of the two ways."""
    seal = Seal(n, [bits] * 9, dtypes.uint32 if bits < 32 else dtypes.uint64)
    ct = seal.encrypt([1.0, 2.0])
    evaluations = seal.polys(ct)
    with patch.dict(os.environ, {"REN_CPU": cpu} if cpu else {}):
        inverse = ren.compile(ren.export(lambda a, b: (a.intt(), b.intt()), *evaluations))
        coefficients = inverse(*evaluations)
        forward = ren.compile(ren.export(lambda a, b: (a.ntt(), b.ntt()), *coefficients))
    check(same_words(coefficients, seal.evaluate("transform_from_ntt", ct)), "inverse NTT")
    check(same_words(forward(*coefficients), ct), "forward NTT")
    to_ntt = seal.evaluator.transform_to_ntt_inplace
    from_ntt = seal.evaluator.transform_from_ntt_inplace

    def seal_timer(transform):
        if ct.is_ntt_form() == (transform is to_ntt):
            (from_ntt if transform is to_ntt else to_ntt)(ct)
        return timed(lambda: transform(ct))

    has_peer = find_spec("vfhe") and bits > 32 and not cpu
    peer = vfhe.transforms(coefficients, evaluations) if has_peer else {}
    setting = f"{bits}-bit" + f", n={n}" * (n != N) + f", {cpu}" * bool(cpu)
    for name, ours, theirs in (
        ("forward", lambda: timed(lambda: forward(*coefficients)), lambda: seal_timer(to_ntt)),
        ("inverse", lambda: timed(lambda: inverse(*evaluations)), lambda: seal_timer(from_ntt)),
    ):
        contenders = {"Ren": ours, "SEAL": theirs} | ({"vfhe": peer[name]} if peer else {})
        best = race(contenders, 3, timer=lambda self_timed: self_timed())
        with patch.dict(os.environ, {"REN_CPU": cpu} if cpu else {}):
            least = least_seconds(ours) / 16
        yield Row(f"{name} NTT of one limb, {setting}", {k: t / 16 for k, t in best.items()}, least)


def product(bits=50):
    """Coefficients in and out, 8 limbs. FLINT multiplies, and then folds by `X^n = -1`."""
    ring = ren.RingSpec(N, ren.ntt_primes(N, [bits] * 8))
    words = np.random.default_rng(0).integers(min(ring.moduli), size=(2, 8, N))
    x, y = (ren.Poly.from_residues(each, ring) for each in words)
    limbs = [[flint.nmod_poly(w[i].tolist(), p) for w in words] for i, p in enumerate(ring.moduli)]
    multiply = ren.jit(lambda a, b: (a * b).intt())

    def with_flint():
        return [(full := a * b).truncate(N) - full.right_shift(N) for a, b in limbs]

    expected = [[int(limb[j]) for j in range(N)] for limb in with_flint()]
    check(multiply(x, y).residues().tolist() == expected, "ring product")
    contenders = {"Ren": lambda: multiply(x, y), "FLINT": with_flint}
    return limited_row(f"ring product, {bits}-bit", contenders, 2)


def tensor_rescale():
    seal = Seal(N, [50] * 8)
    a, b = seal.encrypt([1.0, 2.0]), seal.encrypt([3.0])
    program, polys = ren.compile(EXAMPLE), (*seal.polys(a), *seal.polys(b))

    def with_seal():
        ct = seal.evaluate("multiply", a, b)
        seal.evaluator.rescale_to_next_inplace(ct)
        return ct

    results = program(*polys)
    check(results[0].domain is Domain.NTT and same_words(results, with_seal()), "tensor product")
    contenders = {"Ren": lambda: program(*polys), "SEAL": with_seal}
    return limited_row("tensor product and rescale", contenders, 2)


def rows():
    for bits in (50, 49, 30, 60):
        yield from transforms(bits)
    yield product()
    yield tensor_rescale()


def further_rows():
    """AVX2 code on a processor that has more, and the degrees of deep circuits."""
    if Target.default().vector_bits > 256:
        for bits in (50, 60):
            yield from transforms(bits, cpu="x86-64-v3")
    for n in (32768, 65536):
        for bits in (50, 60):
            yield from transforms(bits, n)


if __name__ == "__main__":
    report(chain(rows(), further_rows()))
