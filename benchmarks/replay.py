"""Times the operations of a compiled circuit on Lattigo or OpenFHE, on one thread.

The peer gets the circuit's ring degree, limbs, levels and ops. Its keys are made and its plaintexts
encoded beforehand. It runs in a process of its own, which is `benchmarks.peers`.
"""

import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from math import ceil, log2
from pathlib import Path

import numpy as np

from benchmarks.race import check
from ren.circuits.constants import padded
from ren.circuits.evaluation import plain_slots
from ren.circuits.types import Kind
from ren.scheme.encoding import period_of


def peers(openfhe_python=None):
    """Those that are installed, each with the Python that runs it."""
    found = {"Lattigo": find_spec("orion") and sys.executable, "OpenFHE": openfhe_python}
    return {name: python for name, python in found.items() if python}


def replay(circuit, arguments, peer, python=sys.executable, *, repeats=3, bits=10, **changes):
    """Seconds: the sum of each op's best time. The result must decrypt right, to `bits` bits."""
    if circuit.bootstraps and peer != "Lattigo":
        raise SystemExit("only Lattigo replays a bootstrap")
    environment = os.environ | {"GOMAXPROCS": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [python, "-m", "benchmarks.peers", peer, str(repeats)],
        input=pickle.dumps(plan(circuit, arguments) | changes, protocol=4),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parent.parent,
        env=environment,
    )
    check(done.returncode == 0, f"{peer} failed")
    seconds, results = pickle.loads(done.stdout)
    expected = circuit.evaluate(*arguments)
    for found, wanted in zip(results, expected if len(results) > 1 else [expected], strict=True):
        # Like Ren's `decrypt`, this takes the mean of a value's copies.
        values = np.reshape(found, (-1, period_of(len(wanted)))).mean(0)[: len(wanted)]
        error = np.abs(values - wanted).max()
        check(error < 2.0**-bits * max(1, np.abs(wanted).max()), f"{peer} is off by {error:.1e}")
    return seconds


def with_same_digits(params):
    """Lattigo's digits have as many limbs as it has special primes, so it needs narrower ones."""
    return {"special_bits": [ceil(sum(map(log2, params.special)) / params.digit)] * params.digit}


def plan(circuit, arguments):
    """In lists and numbers, since OpenFHE's Python has no Ren."""
    graph, params = circuit._graph, circuit.params
    if any(value.type.is_complex for value in graph.values):
        raise SystemExit("only circuits of real values can be replayed")
    numbers = {value: number for number, value in enumerate(graph.values)}
    ops = [
        {
            "kind": value.kind.value,
            "operands": [numbers[source] for source in value.src],
            "level": value.level,
            "squared": value.type.squared,
            "parts": value.type.parts,
            **_details(value, arguments),
        }
        for value in graph.values
    ]
    return {
        "n": params.n,
        "bits": [round(log2(prime)) for prime in params.moduli],
        "special_bits": [round(log2(prime)) for prime in params.special],
        "digits": params.digits,
        "depth": params.depth,
        "scale_bits": params.scale_bits,
        "bootstrap_slots": params.bootstrap_slots if graph.bootstraps else None,
        "ops": ops,
        "results": [numbers[result] for result in graph.results],
    }


def _details(value, arguments):
    length, arg = value.type.length, value.arg
    match value.kind:
        case Kind.ARG:
            return {"slots": padded(np.asarray(arguments[arg[0]], float), length).tolist()}
        case Kind.ADJUST:
            return {"kind": "multiply_number", "number": 1.0}
        case Kind.MUL_PLAIN if arg.is_number:
            kind = "multiply_integer" if arg.is_integer else "multiply_number"
            return {"kind": kind, "number": float(arg.array)}
        case Kind.ADD_PLAIN if arg.is_number and length == value.type.period:
            return {"kind": "add_number", "number": float(arg.array)}
        case Kind.ADD_PLAIN | Kind.MUL_PLAIN:
            return {"slots": plain_slots(value).tolist()}
        case Kind.ROTATE:
            return {"step": arg % value.type.period}
        case Kind.DIAGONALS:
            rows = padded(arg.rows.array, length).tolist()
            return {"diagonals": dict(zip(arg.offsets, rows, strict=True)), "baby": arg.baby}
    return {}
