"""A GPU's kernels beside its own copy of their bytes: `python -m benchmarks.gpu --device cuda`."""

import os
import subprocess
import sys
from pathlib import Path

import click
import numpy as np

import ren
from benchmarks.race import check, timed
from ren import Device, Domain, Poly, RenError, RingSpec, ntt_primes, rlwe
from ren.backends.gpu.profile import copy_seconds, profile
from ren.backends.profiles import profile_of

LIMBS, LEVELS, SPECIAL = 32, 24, 6


def random_poly(rng, ring, device, domain=Domain.NTT):
    words = [rng.integers(prime, size=ring.n) for prime in ring.moduli]
    return Poly.from_residues(np.array(words), ring, domain, device)


def checked(title, function, polys):
    """Its executable, inputs and outputs, once its results are seen to equal the CPU's."""
    text = ren.export(function, *polys)
    program = ren.compile(text)
    results, expected = program(*polys), ren.compile(text, device="cpu")(*polys)
    check(all(map(Poly.equals, results, expected)), title)
    inputs, outputs = ([poly._storage()[0].memory for poly in side] for side in (polys, results))
    return program._executable, inputs, outputs


def measure_kernels(title, function, polys):
    measured = profile(*checked(title, function, polys))
    print(f"\n{title}\n{measured}", flush=True)
    return measured.total


def measure_call(title, function, polys):
    """The seconds of a program of any number of routines."""
    executable, inputs, outputs = checked(title, function, polys)
    print(f"\n{title}\n{profile_of(executable, inputs, outputs)}", flush=True)
    return min(timed(lambda: executable(inputs, outputs)) for _ in range(3))


def hybrid_multiply(a0, a1, b0, b1, *key):
    pairs = list(zip(key[::2], key[1::2], strict=True))
    return rlwe.multiply((a0, a1), (b0, b1), rlwe.KeySwitchKey(pairs, SPECIAL, SPECIAL))


@click.command()
@click.option("--device", type=click.Choice(["vulkan", "cuda"]), default="vulkan")
@click.option("--log-degree", type=click.IntRange(1, 17), default=16)
@click.option("--tests", is_flag=True, help="First run the GPU tests on this device.")
def main(device, log_degree, tests):
    try:
        backend = Device.open(device)
    except RenError as error:
        raise SystemExit(str(error)) from None
    if tests:
        command = [sys.executable, "-m", "pytest", "-q", "tests/gpu"]
        settings = os.environ | {"REN_TEST_GPU": device}
        done = subprocess.run(command, env=settings, cwd=Path(__file__).parents[1])
        check(done.returncode == 0, "the tests")
    n, rng = 1 << log_degree, np.random.default_rng(0)
    ring = RingSpec(n, ntt_primes(n, [50] * LIMBS))
    pair = [random_poly(rng, ring, device) for _ in range(2)]
    product = measure_kernels(f"a * b, n = {n}, {LIMBS} limbs", lambda a, b: a * b, pair)
    coefficients = [random_poly(rng, ring, device, Domain.COEFF)]
    transform = measure_kernels(f"NTT, n = {n}, {LIMBS} limbs", Poly.ntt, coefficients)
    rings = [ring[:LEVELS]] * 4 + [ring[: LEVELS + SPECIAL]] * (2 * LEVELS // SPECIAL)
    title = f"hybrid multiply, n = {n}, {LEVELS} limbs in digits of {SPECIAL}"
    operands = [random_poly(rng, each, device) for each in rings]
    multiply = measure_call(title, hybrid_multiply, operands)
    copies = transform.seconds / copy_seconds(backend.pool, 2 * ring.nbytes)
    print(
        f"\nelementwise: {product.copying / product.seconds:.1%} of the copy bandwidth"
        f"\nNTT: {copies:.1f} times a copy of its data"
        f"\nhybrid multiply: {multiply * 1e3:.3f} ms"
    )


if __name__ == "__main__":
    main()
