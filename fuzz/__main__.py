"""The command: run cases of each kind, count their outcomes, and shrink and save the faults."""

import os
import sys
from collections import Counter
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import click

from fuzz.arithmetics import EdgePrograms
from fuzz.calls import CALLS
from fuzz.circuits import NumpyPrograms
from fuzz.ckks_files import CkksFiles
from fuzz.inputs import INPUTS
from fuzz.programs import LowPrograms, RingPrograms
from fuzz.shrinking import shrink
from fuzz.standard import StandardPrograms
from fuzz.traps import TrappingPrograms
from fuzz.worker import Worker

# A kind has `make(seed)`, `check(case)`, which raises on a fault, `show(case)` and `reductions`.
KINDS = {
    **{f"ring-{way}": RingPrograms(way) for way in ("plan", "lowered", "cpu", "vulkan", "cuda")},
    "ring-edges": EdgePrograms(),
    **{f"low-{device}": LowPrograms(device) for device in ("python", "cpu", "vulkan")},
    **{f"traps-{device}": TrappingPrograms(device) for device in ("python", "cpu")},
    "standard": StandardPrograms(),
    **{f"ckks-{way}": NumpyPrograms(way) for way in ("given", "direct", "chosen", "secure")},
    **{f"ckks-{way}": NumpyPrograms(way) for way in ("shallow", "deep")},
    "ckks-files": CkksFiles(),
    **INPUTS,
    **CALLS,
}
_WITHOUT_A_GPU = [name for name in KINDS if not name.endswith(("vulkan", "cuda"))]


def fuzz(worker, name, seeds, seconds):
    """How many cases had each outcome, and the first seed and report of each fault."""
    deadline, counts, faults = monotonic() + seconds, Counter(), {}
    for seed, (label, fault) in zip(seeds, worker.outcomes(name, seeds), strict=True):
        counts["FAILED" if fault else label] += 1
        if fault:
            faults.setdefault(label, (seed, fault))
        if monotonic() > deadline:
            worker.close()
            break
    return counts, faults


def smallest(worker, name, kind, seed, label, seconds):
    def still_fails(case):
        (outcome,) = worker.outcomes(name, [case])
        return outcome.label == label

    return shrink(kind.make(seed), kind.reductions, still_fails, seconds)


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(list(KINDS)), metavar="[KIND]...")
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=100, show_default=True, help="Cases of each kind.")
@click.option("--seconds", default=float("inf"), help="Stop each kind after this long.")
@click.option("--shrink-seconds", default=30.0, show_default=True, help="For each fault.")
@click.option("--findings", default="fuzz-findings", show_default=True, help="Save faults here.")
def main(kinds, first, count, seconds, shrink_seconds, findings):
    folder, found = Path(findings).absolute(), False
    with TemporaryDirectory() as scratch, chdir(scratch), closing(Worker(KINDS)) as worker:
        os.environ["REN_CACHE_DIR"] = scratch
        # Mesa's cache thread reads the environment, and crashes if a case changes it just then.
        os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
        for name in kinds or _WITHOUT_A_GPU:
            counts, faults = fuzz(worker, name, range(first, first + count), seconds)
            outcomes = "; ".join(f"{number} {label}" for label, number in sorted(counts.items()))
            click.echo(f"{name}: {counts.total()} cases: {outcomes}")
            for label, (seed, fault) in faults.items():
                found, path = True, folder / f"{name}-{seed}.txt"
                click.echo(f"  seed {seed}: {label}; see {path}")
                case = smallest(worker, name, KINDS[name], seed, label, shrink_seconds)
                folder.mkdir(parents=True, exist_ok=True)
                path.write_text(KINDS[name].show(case), errors="backslashreplace")
                path.with_suffix(".log").write_text(fault, errors="backslashreplace")
    sys.exit(int(found))


main.help = f"Fuzz Ren. The kinds are {', '.join(KINDS)}; by default, all that need no GPU."

if __name__ == "__main__":
    main()
