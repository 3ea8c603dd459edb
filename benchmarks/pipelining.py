"""Generated loops with and without modulo scheduling: `python -m benchmarks.pipelining`."""

from time import perf_counter
from unittest.mock import patch

import click
import numpy as np

import ren
from benchmarks.race import Row, check, race, report
from ren import Domain, dtypes
from ren.errors import listening
from ren.passes.lowering import tuning

N = 16384
WORK = {
    "forward NTT": (Domain.COEFF, lambda x, y: x.ntt()),
    "inverse NTT": (Domain.NTT, lambda x, y: x.intt()),
    "x*y + x": (Domain.NTT, lambda x, y: x * y + x),
    "3x - y": (Domain.NTT, lambda x, y: x * 3 - y),
}


def compare(name, bits, scheduling, force):
    domain, function = WORK[name]
    dtype = dtypes.uint32 if bits < 32 else dtypes.uint64
    ring = ren.RingSpec(N, ren.ntt_primes(N, [bits] * 8), dtype)
    words = np.random.default_rng(0).integers(min(ring.moduli), size=(2, 8, N))
    polys = [ren.Poly.from_residues(each, ring, domain) for each in words]
    module = ren.parse(ren.export(function, *polys))
    with patch.object(tuning, "ELEMENTWISE_STEPS", ()):
        ren.run_pipeline(module, "ren-optimize,ring-to-low")
    plain, remarks, start = ren.compile(module), [], perf_counter()
    with listening(remarks.append):
        ren.run_pipeline(
            module, f"modulo-schedule{{{scheduling}}},pipeline-loops{{force={str(force).lower()}}}"
        )
    seconds, pipelined = perf_counter() - start, ren.compile(module)
    check(plain(*polys)[0].equals(pipelined(*polys)[0]), f"pipelined {name}")
    left = sum("no gain" in each.message or "registers" in each.message for each in remarks)
    best = race({"Ren": lambda: plain(*polys), "pipelined": lambda: pipelined(*polys)}, 1)
    return Row(f"{name}, {bits}-bit (+{seconds:.1f} s, {left} left)", best)


@click.command()
@click.option("--scheduling", default="budget=0", help="modulo-schedule's options.")
@click.option("--force", is_flag=True, help="Also where the model predicts no gain.")
def main(scheduling, force):
    """Below 1x, pipelining wins. In brackets: the time to schedule, and the loops that were left
    alone for want of a gain or of registers."""
    report(compare(name, bits, scheduling, force) for bits in (50, 30, 60) for name in WORK)


if __name__ == "__main__":
    main()
