"""Hybrid key switching at real programs' sizes, beside Lattigo: `python -m benchmarks.hybrid`.

It needs `pip install --no-deps orion-fhe`.
"""

from dataclasses import replace
from importlib.util import find_spec
from itertools import product

import click
import numpy as np

import ren
from benchmarks.lattigo import Lattigo
from benchmarks.limits import limited_row, shares, two_threads
from benchmarks.openfhe_times import openfhe_option, openfhe_seconds, with_openfhe
from benchmarks.race import Row, check, race, report, threads, timed
from ren import ckks, rlwe
from ren.scheme.randomness import Stream

SIZES = {"n=32768, 15+5": (32768, 15, 5), "n=65536, 24+8": (65536, 24, 8)}
WIDTHS = 59, 49
"""Lattigo takes primes on both sides of a power of two, so these have up to 60 and 50 bits."""
X, Y = np.random.default_rng(0).uniform(-1, 1, (2, 8))
EXPECTED = {"multiply": X * Y, "rotate": np.roll(X, -1)}


def lattigo_work(lattigo):
    go, x, y = lattigo.go, lattigo.encrypt(X), lattigo.encrypt(Y)
    work = {
        "multiply": lambda: go.Rescale(go.MulRelinCiphertextNew(x, y)),
        "rotate": lambda: go.RotateNew(x, 1),
    }
    for name, action in work.items():
        found = lattigo.decrypt(action())[: len(X)]
        check(np.abs(found - EXPECTED[name]).max() < 1e-5, f"Lattigo's {name}")
    return {name: lambda f=action: go.DeleteCiphertext(f()) for name, action in work.items()}


def ren_work(n, lattigo, scale_bits):
    """With Lattigo's primes, and its digits: as many limbs as there are special primes."""
    given = ckks.Params.from_moduli(n, lattigo.moduli, lattigo.special, scale_bits, security=None)
    params = ckks.Params.from_fields(**given.fields() | {"digit": len(lattigo.special)})
    secret = ckks.SecretKey(params)
    keys = secret.public_keys(rotations=[1])
    x, y, element = keys.encrypt(X), keys.encrypt(Y), params.galois_element(1)
    multiply, rotate = ren.jit(rlwe.multiply), ren.jit(rlwe.apply_galois)
    work = {
        "multiply": lambda: multiply(x.parts, y.parts, keys.relinearization),
        "rotate": lambda: rotate(x.parts, element, keys.rotations[1]),
    }
    for count, (name, action) in product((1, 2), work.items()):
        with threads(count):
            found = secret.decrypt(replace(x, parts=action()))
        check(np.abs(found - EXPECTED[name]).max() < 1e-5, f"Ren's {name}")
    return work, (x.parts, y.parts), element, keys.rotations[1]


def key_traffic(label, cts, element, key):
    rotate = ren.jit(rlwe.apply_galois)
    together = ren.jit(lambda cts, key: [rlwe.apply_galois(ct, element, key) for ct in cts])
    ways = {
        "Ren": lambda: together(cts, key),
        "one at a time": lambda: [rotate(ct, element, key) for ct in cts],
    }
    check(ways["Ren"]() == ways["one at a time"](), "two rotations")
    yield limited_row(f"two rotations with one key, {label}", ways, 2)

    # The cipher alone is timed, into a limb that stays in the cache, with no draw rejected.
    halves = np.concatenate([a.residues(a.domain) for _, a in key.pairs])
    stream, limb, others = Stream(), halves[0].copy(), np.ones(128 << 20, np.uint8)

    def from_cold(action):
        others.max()
        return timed(action)

    ways = {"Ren": halves.max, "from its seed": lambda: [stream.fill(limb) for _ in halves]}
    yield Row(f"reading a key's uniform half, {label}", race(ways, 0, from_cold))


def operations(label, openfhe_python, widths):
    (n, limbs, special), (wide, narrow) = SIZES[label], widths
    bits = [wide] + [narrow] * (limbs - 1)
    lattigo = Lattigo(n, bits, [wide] * special, narrow)
    theirs, (ours, *operands) = lattigo_work(lattigo), ren_work(n, lattigo, narrow)
    openfhe = openfhe_seconds(openfhe_python, n, bits, limbs // special)
    for name in EXPECTED:
        row = limited_row(f"{name}, {label}", {"Ren": ours[name], "Lattigo": theirs[name]}, 4)
        yield with_openfhe(row._replace(note=shares(ours[name])), openfhe.get(name))
    yield two_threads(f"multiply, {label}", ours["multiply"], 3)
    yield from key_traffic(label, *operands)


def rows(only="", openfhe_python=None, widths=WIDTHS):
    if not find_spec("orion"):
        print("Lattigo is left out: pip install --no-deps orion-fhe")
        return
    for label in SIZES:
        if only in label:
            yield from operations(label, openfhe_python, widths)


@click.command()
@click.option("--only", default="", help="Just the sizes with this in their name.")
@openfhe_option
@click.option(
    "--widths",
    type=(int, int),
    default=WIDTHS,
    help="Lattigo's, of the wide primes and the others.",
)
def main(only, openfhe_python, widths):
    report(rows(only, openfhe_python, widths))


if __name__ == "__main__":
    main()
