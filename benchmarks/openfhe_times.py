"""Runs `other_libraries.py` in the Python that has OpenFHE."""

import json
import os
import subprocess
from pathlib import Path

import click

openfhe_option = click.option(
    "--openfhe-python", metavar="PATH", help="A Python 3.10 that has openfhe installed."
)


def openfhe_seconds(python, n, bits, digits=0):
    """By operation. `bits` leaves out the special primes, and no `digits` is OpenFHE's choice."""
    if not python:
        return {}
    script = Path(__file__).with_name("other_libraries.py")
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command = [python, script, *map(str, (n, digits, *bits))]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        print(f"OpenFHE failed at n={n}: {done.stderr.strip().splitlines()[-1:]}")
        return {}
    return json.loads(done.stdout)


def with_openfhe(row, seconds):
    return row._replace(seconds=row.seconds | {"OpenFHE": seconds}) if seconds else row
