"""What it costs to compile and to call: `python -m benchmarks.overheads`."""

import os
import subprocess
import sys
import tempfile
from time import perf_counter

import numpy as np

import ren
from ren import rlwe


def random_poly(ring):
    words = np.random.default_rng(0).integers(min(ring.moduli), size=(len(ring.moduli), ring.n))
    return ren.Poly.from_residues(words, ring, ren.Domain.NTT)


def operands(n=16384, primes=8):
    """Two ciphertexts and a key, of the right shapes."""
    ring = ren.RingSpec(n, ren.ntt_primes(n, [50] * primes))
    part, half = random_poly(ring[:-1]), random_poly(ring)
    key = rlwe.KeySwitchKey([(half.clone(), half.clone()) for _ in range(primes - 1)])
    return (part.clone(), part.clone()), (part.clone(), part.clone()), key


def first_multiply():
    arguments = operands()
    start = perf_counter()
    ren.jit(rlwe.multiply)(*arguments)
    print(perf_counter() - start)


def in_new_process(call, cache, module="overheads"):
    """The seconds that `call` printed, and those from the process's start until it did."""
    code = f"from benchmarks.{module} import *; {call}"
    start = perf_counter()
    environment = os.environ | {"REN_CACHE_DIR": cache, "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE
    ) as p:
        return float(p.stdout.readline()), perf_counter() - start


def call_overhead():
    """All of a call at n = 8, where the kernels take next to nothing."""
    ring = ren.RingSpec(8, (17, 97))
    x, y, add = random_poly(ring), random_poly(ring), ren.jit(lambda a, b: a + b)

    def batch():
        start = perf_counter()
        for _ in range(1000):
            add(x, y)
        return (perf_counter() - start) / 1000

    return min(batch() for _ in range(20))


def main():
    with tempfile.TemporaryDirectory() as cache:
        cold = in_new_process("first_multiply()", cache)[0]
        print(f"multiply, n=16384, 8x50, cold: imported, compiled and run in {cold:.2f} s")
        warm = min(in_new_process("first_multiply()", cache)[1] for _ in range(5))
        print(f"the same with a warm cache: first result {warm:.2f} s after the process starts")
        print(f"a call of a function of two polys: {call_overhead() * 1e6:.1f} us")


if __name__ == "__main__":
    main()
