"""HEIR's programs beside the same ops in Lattigo and OpenFHE: `python -m benchmarks.heir`.

It needs `pip install --no-deps heir-py orion-fhe`.
"""

from functools import lru_cache, partial
from statistics import geometric_mean

import click
import numpy as np

from benchmarks.heir_programs import MODELS, SETTINGS, lowered
from benchmarks.openfhe_times import openfhe_option
from benchmarks.race import Row, check, race, report
from benchmarks.replay import peers, replay, with_same_digits
from ren import ckks
from ren.translate.heir import from_heir

SLOW = {"long_loop"}
"""Timed only when named: Lattigo takes minutes and many gigabytes."""


def compiled(model, *setting):
    return ckks.compile(from_heir(lowered(model, *setting)))


class Run:
    """A circuit with its keys and encrypted arguments, once it has given what NumPy does."""

    def __init__(self, name, circuit):
        model, secret = MODELS[name](), ckks.SecretKey(circuit.params)
        self.circuit, self.keys = circuit, secret.public_keys(circuit)
        self.vectors = [each.ravel() for each in model.arguments()]
        self.cts = list(map(self.keys.encrypt, self.vectors))
        expected = np.ravel(model.function(*model.arguments()))
        self.error = np.abs(secret.decrypt(self()) - expected).max()
        check(self.error < model.tolerance and circuit.params.security == 128, name)

    def __call__(self):
        return self.circuit(self.keys, *self.cts)


def row(name, openfhe_python=None):
    run = Run(name, compiled(MODELS[name]()))
    circuit, vectors, seconds = run.circuit, run.vectors, race({"Ren": run}, 0.3)
    del run
    params, repeats = circuit.params, 1 if name in SLOW else 3
    for peer, python in peers(None if circuit.bootstraps else openfhe_python).items():
        ways = [{}]
        if peer == "Lattigo" and params.digit > len(params.special) and name not in SLOW:
            ways.append(with_same_digits(params))
        timed = partial(replay, circuit, vectors, peer, python, repeats=repeats)
        seconds[peer] = min(timed(**way) for way in ways)
    return Row(f"{name}, n={params.n}, {len(params.moduli)}+{len(params.special)} limbs", seconds)


def check_settings(name):
    """Most settings give the very same circuit, which then runs once."""

    @lru_cache
    def error(text):
        return Run(name, circuits[text]).error

    circuits = {}
    for setting in SETTINGS:
        circuit = compiled(MODELS[name](), *setting)
        circuits[circuit.ir] = circuit
        print(f"{name} {setting}: off by {error(circuit.ir):.1e}, {circuit.bootstraps} bootstraps")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MODELS)))
@click.option("--settings", is_flag=True, help="Time nothing; check under every setting of HEIR's.")
@openfhe_option
def main(names, settings, openfhe_python):
    if settings:
        for name in names or MODELS:
            check_settings(name)
        return
    if not peers(openfhe_python):
        raise SystemExit("there is no peer: pip install --no-deps orion-fhe")
    rows = report(
        row(name, openfhe_python) for name in names or MODELS if names or name not in SLOW
    )
    ratios = [min(each.ratio(peer) for peer in each.seconds if peer != "Ren") for each in rows]
    mean = geometric_mean(ratios)
    print(f"against the faster peer: {mean:.1f}x in geometric mean, {min(ratios):.1f}x at least")


if __name__ == "__main__":
    main()
