"""Standard MLIR through Ren, and through MLIR 19 and -O3: `python -m benchmarks.kernels`."""

from statistics import geometric_mean

import click

from benchmarks import kernels
from benchmarks.kernels.measures import scheduling, seconds_a_call
from ren.runtime.target import Target

CHAINS = ("chain", "vector_chain")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(kernels.names()))
@click.option("--seconds", default=1.0, help="For each kernel.")
def main(names, seconds):
    """Needs mlir-19-tools, llvm-19 and a C compiler. Above 1x, Ren's default is faster."""
    target, own, theirs = Target.default(), {}, {}
    print(f"{'':13}{'Ren':>9} {'unpipelined':>12} {'MLIR':>6}    II  MII bound  scheduled in")
    for name in names or kernels.names():
        best, found = seconds_a_call(name, target, seconds), scheduling(name)
        own[name], theirs[name] = (best[who] / best["Ren"] for who in ("unpipelined", "MLIR"))
        print(
            f"{name:13}{best['Ren'] * 1e9:6.0f} ns {own[name]:11.2f}x {theirs[name]:5.2f}x  "
            f"{found.ii:4} {found.mii:4} {found.lower_bound:5}  {found.seconds:.2f} s, "
            f"{found.treatment}",
            flush=True,
        )
    if not names:
        once = [ratio for name, ratio in theirs.items() if name != CHAINS[1]]
        others = [ratio for name, ratio in theirs.items() if name not in CHAINS]
        print(f"Any kernel, pipelined against not: {min(own.values()):.2f}x")
        print(f"The chain of 90, likewise:         {min(own[name] for name in CHAINS):.2f}x")
        print(f"Any kernel against MLIR and LLVM:  {min(theirs.values()):.2f}x")
        print(f"Their geometric mean:              {geometric_mean(once):.2f}x with one chain,")
        print(f"                                   {geometric_mean(others):.2f}x with none")


main()
