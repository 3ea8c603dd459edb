"""Generated loops with and without modulo scheduling: `python -m benchmarks.pipelining`."""

from time import perf_counter

import click
import numpy as np

import ren
from benchmarks.race import Row, check, race, report
from ren import Domain, dtypes
from ren.backends.llvm.target import Target
from ren.errors import listening

N = 16384
WORK = {
    "forward NTT": (Domain.COEFF, lambda x, y: x.ntt()),
    "inverse NTT": (Domain.NTT, lambda x, y: x.intt()),
    "x*y + x": (Domain.NTT, lambda x, y: x * y + x),
    "3x - y": (Domain.NTT, lambda x, y: x * 3 - y),
}


def compare(name, bits, scheduling):
    domain, function = WORK[name]
    dtype = dtypes.uint32 if bits < 32 else dtypes.uint64
    ring = ren.RingSpec(N, ren.ntt_primes(N, [bits] * 8), dtype)
    words = np.random.default_rng(0).integers(min(ring.moduli), size=(2, 8, N))
    polys = [ren.Poly.from_residues(each, ring, domain) for each in words]
    module, target = ren.parse(ren.export(function, *polys)), Target.default()
    options = f"vector-bits={target.vector_bits} fma={str(target.has_fma).lower()}"
    ren.run_pipeline(module, f"ren-optimize,ring-to-low{{{options}}}")
    plain, remarks, start = ren.compile(module), [], perf_counter()
    with listening(remarks.append):
        ren.run_pipeline(module, f"modulo-schedule{{{scheduling}}},pipeline-loops")
    seconds, pipelined = perf_counter() - start, ren.compile(module)
    check(plain(*polys)[0].equals(pipelined(*polys)[0]), f"pipelined {name}")
    unfit = sum("registers" in remark.message for remark in remarks)
    best = race({"Ren": lambda: plain(*polys), "pipelined": lambda: pipelined(*polys)}, 1)
    return Row(f"{name}, {bits}-bit (+{seconds:.1f} s, {unfit} unfit)", best)


@click.command()
@click.option("--scheduling", default="machine=zen2 budget=0", help="modulo-schedule's options.")
def main(scheduling):
    """Below 1x, pipelining wins. In brackets: the time to schedule, and the loops that were left
    alone because no schedule fits the machine's registers."""
    report(compare(name, bits, scheduling) for bits in (50, 30, 60) for name in WORK)


if __name__ == "__main__":
    main()
