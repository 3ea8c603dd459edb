"""Whoever owns the data: the only one with the secret key, which stays in Python.

python owner.py compile          writes circuit.safetensors, for ren-translate
python owner.py keys             writes secret.safetensors, server.keys and encryption.key
python owner.py encrypt X...     writes a request to standard output, as client.c does
python owner.py decrypt          reads the server's answer from standard input
"""

import sys
from pathlib import Path

import numpy as np

import ren
from ren import ckks
from ren.ckks import wire

W = np.array([[1, 2, 0.5], [-1, 0, 3]])


def model(x):
    return W @ x + 1


def main(arguments):
    match arguments:
        case ["compile"]:
            samples = [(x,) for x in np.random.default_rng(0).uniform(-1, 1, (10, 3))]
            ckks.save(ckks.compile(model, samples), "circuit.safetensors")
        case ["keys"]:
            circuit = ckks.load("circuit.safetensors")
            secret = ckks.SecretKey(circuit.params)
            ckks.save(secret, "secret.safetensors")
            keys = secret.public_keys(circuit)
            Path("server.keys").write_bytes(wire.pack_keys(circuit, keys))
            Path("encryption.key").write_bytes(wire.pack_encryption_key(keys))
        case ["encrypt", *values]:
            x = ckks.load("secret.safetensors").encrypt([float(value) for value in values])
            sys.stdout.buffer.write(wire.pack_arguments(ckks.load("circuit.safetensors"), x))
        case ["decrypt"]:
            secret = ckks.load("secret.safetensors")
            (y,) = wire.unpack(sys.stdin.buffer.read(), secret.params)
            print(secret.decrypt(y).round(3).tolist())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ren.RenError, ValueError) as error:
        sys.exit(f"error: {str(error).removeprefix('error: ')}")
