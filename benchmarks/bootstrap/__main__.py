"""Bootstrapping beside Lattigo and OpenFHE: `python -m benchmarks.bootstrap`.

Each contender has a process of its own, in turn. A peer's takes up to 18 GiB.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.race import check

PEERS = "Lattigo", "OpenFHE"
CONTENDERS = "Ren", "few", "AVX2", *PEERS
_SETTINGS = {"REN_THREADS": "1", "OMP_NUM_THREADS": "1", "GOMEMLIMIT": "18GiB"}
_COLUMNS = "secret", "levels", "seconds", "mean bits", "worst bits", "keys", "peak GB"
_FEWER, _LEAST_BITS = 128, 10


def row_of(contender, n, cache, openfhe_python):
    """`few` has a 128th of the slots, and `AVX2` is compiled for Zen 3."""

    def run(python, module, *arguments, **settings):
        command = [python, "-m", f"benchmarks.bootstrap.{module}", *map(str, arguments)]
        settings |= _SETTINGS | {"REN_CACHE_DIR": cache}
        done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE)
        if done.returncode:
            raise SystemExit(f"{contender} ended with status {done.returncode}")
        row = json.loads(done.stdout)
        check(row["worst bits"] > _LEAST_BITS, f"the bootstrap of {contender}")
        return row

    if contender in PEERS:
        python = openfhe_python if contender == "OpenFHE" else sys.executable
        return run(python, "peers", contender, n, n // 2)
    ours = sys.executable, "ours", n, max(n // 2 // _FEWER, 1) if contender == "few" else n // 2
    if contender == "Ren":
        cold = run(*ours)
        return run(*ours) | {"compiling, cold": cold["compiling"], "keys, cold": cold["keys"]}
    row = run(*ours, **({"REN_CPU": "znver3"} if contender == "AVX2" else {}))
    return row | {"keys": None}  # Its code was not cached.


def summary(rows):
    def shown(value):
        return f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)

    table = [["", *_COLUMNS]]
    table += [[name, *(shown(row[each]) for each in _COLUMNS)] for name, row in rows.items()]
    yield from ("".join(f"{cell:<12}" for cell in line).rstrip() for line in table)
    if not (ours := rows.get("Ren")):
        return
    if peers := [rows[name] for name in PEERS if name in rows]:
        seconds, keys = (min(peer[each] for peer in peers) for each in ("seconds", "keys"))
        for name in filter(rows.__contains__, ("Ren", "AVX2")):
            yield f"{name}: {seconds / rows[name]['seconds']:.1f}x as fast as the faster peer"
        yield f"keys: {keys / ours['keys']:.1f}x as fast as the faster peer"
    if "few" in rows:
        yield f"few slots: {rows['few']['seconds'] / ours['seconds']:.2f} of the time"
    if "two threads" in ours:
        yield f"two threads: {ours['seconds'] / ours['two threads']:.2f}x as fast as one"
    yield f"compiling: {ours['compiling, cold']:.1f} s cold, {ours['compiling']:.1f} s cached"
    yield f"keys with an empty cache: {ours['keys, cold']:.1f} s"
    for name in filter(rows.__contains__, ("Ren", "few")):
        yield from (f"{name}, {it}: {share:.0%}" for it, share in rows[name]["stages"].items())


@click.command()
@click.argument("contenders", nargs=-1, type=click.Choice(CONTENDERS))
@click.option("--log-degree", type=click.IntRange(4, 16), default=16, help="Below 16, insecure.")
@click.option("--openfhe-python", metavar="PATH", help="A Python 3.10 that has openfhe installed.")
@click.option("--rows", "path", type=Path, help="Keep the rows in this file, and report all of it.")
def main(contenders, log_degree, openfhe_python, path):
    kept = json.loads(path.read_text()) if path and path.exists() else {}
    rows = kept.setdefault(str(log_degree), {})
    lacking = {"Lattigo": not find_spec("orion"), "OpenFHE": not openfhe_python}
    with TemporaryDirectory() as cache:
        for name in filter((contenders or CONTENDERS).__contains__, CONTENDERS):
            if lacking.get(name):
                print(f"{name} is left out: see docs/performance.md")
                continue
            rows[name] = row_of(name, 1 << log_degree, cache, openfhe_python)
            if path:
                path.write_text(json.dumps(kept, indent=1))
    print(*summary(rows), sep="\n")


if __name__ == "__main__":
    main()
