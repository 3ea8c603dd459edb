"""What it costs to fill tables: `python -m benchmarks.tables`."""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from statistics import median
from time import perf_counter

import numpy as np

from ren import ntt_primes
from ren.backends.cpu.backend import vectors_of
from ren.backends.cpu.tables import contents, table_memory
from ren.passes.lowering.arithmetics import Work, fastest_width
from ren.passes.lowering.sweeps import twiddle_table
from ren.runtime.tables import GATHERS, TWIDDLES, Table
from ren.runtime.target import Target

N = 1 << 16


def first_table():
    """The filler's own compile, without the imports that any compile needs."""
    for module in "backends.llvm.emit", "passes.lowering.emitter":
        import_module(f"ren.{module}")
    Target.host()
    start = perf_counter()
    contents(Table("permute", 2, "i32", exponent=1))
    print(perf_counter() - start)


def thirty_primes(bits):
    target = Target.default()
    vectors, tables = vectors_of(target), []
    for prime in ntt_primes(N, [bits] * 30):
        width = fastest_width(prime.bit_length(), vectors, Work.BUTTERFLY)
        tables += [twiddle_table(it, N, width, vectors)._replace(prime=prime) for it in TWIDDLES]
    return tables


def twiddles(bits):
    """Both directions, with the search for the roots and the load of the code that fills them."""
    tables = thirty_primes(bits)
    start = perf_counter()
    tables = list(map(table_memory, tables))
    print(perf_counter() - start)


def fresh_memory(bits):
    """What the system takes to hand over the same pages."""
    tables = thirty_primes(bits)
    start = perf_counter()
    tables = [np.ones(table.size, table.dtype.value) for table in tables]
    print(perf_counter() - start)


def indices(kind):
    def once(step):
        start = perf_counter()
        table_memory(Table(kind, N, "i32", exponent=5**step))
        return perf_counter() - start

    print(median(map(once, range(20))))


def in_new_process(call, cache):
    command = [sys.executable, "-c", f"from benchmarks.tables import *; {call}"]
    return float(subprocess.check_output(command, env=os.environ | {"REN_CACHE_DIR": cache}))


def main():
    with tempfile.TemporaryDirectory() as cache:
        print(f"the code that fills tables, cold: {in_new_process('first_table()', cache):.3f} s")
        for bits in 30, 50, 60:
            seconds, floor = (
                median(in_new_process(f"{work}({bits})", cache) for _ in range(5))
                for work in ("twiddles", "fresh_memory")
            )
            print(
                f"tables for 30 primes of {bits} bits at n = 2^16: {seconds:.3f} s; "
                f"touching as much fresh memory: {floor:.3f} s"
            )
        for kind in GATHERS:
            seconds = in_new_process(f"indices('{kind}')", cache)
            print(f"indices to {kind} at n = 2^16: {seconds * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
