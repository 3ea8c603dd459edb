"""Hybrid key switching at real programs' sizes, beside Lattigo: `python -m benchmarks.hybrid`.

It needs `pip install --no-deps orion-fhe`.
"""

from dataclasses import replace
from importlib.util import find_spec

import click
import numpy as np

import ren
from benchmarks.lattigo import Lattigo
from benchmarks.race import Row, check, race, report, threads
from ren import ckks, rlwe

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
    for name, action in work.items():
        found = secret.decrypt(replace(x, parts=action()))
        check(np.abs(found - EXPECTED[name]).max() < 1e-5, f"Ren's {name}")
    return work


def operations(label, widths=WIDTHS):
    (n, limbs, special), (wide, narrow) = SIZES[label], widths
    lattigo = Lattigo(n, [wide] + [narrow] * (limbs - 1), [wide] * special, narrow)
    theirs, ours = lattigo_work(lattigo), ren_work(n, lattigo, narrow)
    for name in EXPECTED:
        yield Row(f"{name}, {label}", race({"Ren": ours[name], "Lattigo": theirs[name]}, 2))

    def on(count):
        with threads(count):
            ours["multiply"]()

    contenders = {"Ren": lambda: on(2), "one thread": lambda: on(1)}
    yield Row(f"multiply, {label}, two threads", race(contenders, 1))


def rows(only="", widths=WIDTHS):
    if not find_spec("orion"):
        print("Lattigo is left out: pip install --no-deps orion-fhe")
        return
    for label in SIZES:
        if only in label:
            yield from operations(label, widths)


@click.command()
@click.option("--only", default="", help="Just the sizes with this in their name.")
@click.option(
    "--widths",
    type=(int, int),
    default=WIDTHS,
    help="Lattigo's, of the wide primes and the others.",
)
def main(only, widths):
    report(rows(only, widths))


if __name__ == "__main__":
    main()
