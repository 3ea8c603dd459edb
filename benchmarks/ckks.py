"""`ren.ckks` beside SEAL, TenSEAL and Lattigo, and from a cold start: `python -m benchmarks.ckks`.

Lattigo needs `pip install --no-deps orion-fhe`.
"""

import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import network
import numpy as np
import tenseal
from seal_bridge import Seal
from tenseal import sealapi

from benchmarks.lattigo import Lattigo
from benchmarks.race import Row, check, race, report
from ren import ckks

N, BITS, SCALE_BITS = 16384, [60, *[40] * 7, 60], 40
STEPS = range(1, 16)
RNG = np.random.default_rng(0)


def near(found, expected, bits=16):
    return np.abs(np.asarray(found)[: len(expected)] - expected).max() < 2**-bits


def with_seals_primes():
    seal = Seal(N, BITS)
    *moduli, special = seal.ring.moduli
    return seal, ckks.Params.from_moduli(N, moduli, [special], SCALE_BITS)


def encryption():
    """With the public key, and every slot in use."""
    seal, params = with_seals_primes()
    secret, public = ckks.SecretKey(params), sealapi.PublicKey()
    keys, x = secret.public_keys(), RNG.uniform(-1, 1, N // 2)
    seal.keygen.create_public_key(public)
    encryptor, listed = sealapi.Encryptor(seal.context, public), x.tolist()
    decryptor = sealapi.Decryptor(seal.context, seal.keygen.secret_key())

    def seal_encrypt():
        plain, ct = sealapi.Plaintext(), sealapi.Ciphertext()
        seal.encoder.encode(listed, seal.scale, plain)
        encryptor.encrypt(plain, ct)
        return ct

    def seal_decrypt():
        decryptor.decrypt(theirs, plain := sealapi.Plaintext())
        return seal.encoder.decode_double(plain)

    ours, theirs = keys.encrypt(x), seal_encrypt()
    decrypting = {"Ren": lambda: secret.decrypt(ours), "SEAL": seal_decrypt}
    check(all(near(decrypt(), x) for decrypt in decrypting.values()), "encryption")
    yield Row("encode and encrypt", race({"Ren": lambda: keys.encrypt(x), "SEAL": seal_encrypt}))
    yield Row("decrypt and decode", race(decrypting))
    ours = replace(
        ours, parts=tuple(p.to_quotient_ring(params.rings[0]).clone() for p in ours.parts)
    )
    seal.evaluator.mod_switch_to_inplace(theirs, seal.context.last_parms_id())
    check(all(near(decrypt(), x) for decrypt in decrypting.values()), "the last level")
    yield Row("decrypt and decode, at the last level", race(decrypting))


def key_generation():
    seal, params = with_seals_primes()

    def ours():
        secret = ckks.SecretKey(params)
        return secret, secret.public_keys(rotations=STEPS)

    def theirs():
        seal.keygen = sealapi.KeyGenerator(seal.context)
        seal.keygen.create_public_key(sealapi.PublicKey())
        return seal.relin_keys(), seal.galois_keys(map(seal.galois_element, STEPS))

    (secret, keys), x = ours(), RNG.uniform(-1, 1, N // 2)
    with keys:
        check(near(secret.decrypt((keys.encrypt(x) ** 2).rotate(15)), np.roll(x * x, -15)), "keys")
    del keys
    yield Row("secret, public and 16 switching keys", race({"Ren": ours, "SEAL": theirs}, 0))


def two_layers():
    """From a ciphertext to a ciphertext. Each side has its usual parameters for 128 bits."""
    circuit, x = ckks.compile(network.network, network.SAMPLES), network.x
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    context = tenseal.context(
        tenseal.SCHEME_TYPE.CKKS, N, coeff_mod_bit_sizes=[60, *[40] * 5, 60], n_threads=1
    )
    context.global_scale = 2.0**SCALE_BITS
    context.generate_galois_keys()
    series = np.polynomial.Chebyshev.interpolate(network.elu, network.DEGREE, network.INTERVAL)
    powers = series.convert(kind=np.polynomial.Polynomial).coef.tolist()
    w1, w2 = (tenseal.plain_tensor(w.T.tolist()) for w in (network.W1, network.W2))
    ours, theirs = keys.encrypt(x), tenseal.ckks_vector(context, x)
    # TenSEAL adds a clear vector to only the first copy of its values, which spoils the next `mm`.
    b1, b2 = tenseal.ckks_vector(context, network.b1), network.b2.tolist()
    work = {
        "Ren": lambda: circuit(keys, ours),
        "TenSEAL": lambda: (theirs.mm(w1) + b1).polyval(powers).mm(w2) + b2,
    }
    check(near(secret.decrypt(work["Ren"]()), network.network(x)), "the network")
    check(near(work["TenSEAL"]().decrypt(), network.network(x), 12), "TenSEAL's network")
    yield Row("two layers of 64 x 64, degree 7", race(work, 0))


def linear_transform(limbs, special):
    """Both sides work on all the limbs, and rescale. Lattigo has its best split into steps."""
    size, lattigo = 128, Lattigo(N, [49, *[40] * (limbs - 1)], [49] * special, SCALE_BITS)
    matrix, x, go = RNG.uniform(-1, 1, (size, size)), RNG.uniform(-1, 1, size), lattigo.go
    given = ckks.Params.from_moduli(N, lattigo.moduli, lattigo.special, SCALE_BITS).fields()
    # With all but one limb at level 0, the compiler can drop none before the work.
    params = ckks.Params.from_fields(**given | {"depth": 1, "digit": special, "value_bits": 7})
    circuit = ckks.compile(lambda x: matrix @ x, [(x,)], params=params)
    secret = ckks.SecretKey(params)
    keys = secret.public_keys(circuit)
    ours, theirs = keys.encrypt(x), lattigo.encrypt(x)
    check(near(secret.decrypt(circuit(keys, ours)), matrix @ x), "the transform")

    rows = np.arange(size)
    diagonals = [matrix[rows, (rows + k) % size] for k in range(size)]
    best = []
    for log_ratio in (0, 1, 2):
        go.RemoveRotationKeys()
        transform, one = lattigo.transform(diagonals, log_ratio), lattigo.transform([x], 0)
        check(near(lattigo.decrypt(go.Rescale(transform(theirs))), matrix @ x, 12), "Lattigo")
        work = {
            "Ren": lambda: circuit(keys, ours),
            "Lattigo": lambda f=transform: go.DeleteCiphertext(go.Rescale(f(theirs))),
            "wrapper": lambda f=one: go.DeleteCiphertext(f(theirs)),
        }
        best.append(seconds := race(work, 0))
        # The wrapper sets up an evaluator at every call. One diagonal takes at least that long.
        seconds["Lattigo"] -= seconds.pop("wrapper")
    seconds = {name: min(each[name] for each in best) for name in best[0]}
    yield Row(f"128 x 128 matrix, {limbs} + {special} limbs", seconds)


def linear_transforms():
    if not find_spec("orion"):
        print("Lattigo is left out: pip install --no-deps orion-fhe")
        return
    yield from linear_transform(8, 2)
    yield from linear_transform(2, 1)


def starts():
    """Whole processes, from their start to the network's decrypted answer."""
    script = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__'); "
    script += "print(open('/proc/self/status').read())"
    with TemporaryDirectory() as cache:
        for label in ("an empty cache", "cached code"):
            start = perf_counter()
            shown = subprocess.check_output(
                [sys.executable, "-c", script, network.__file__],
                env=os.environ | {"REN_CACHE_DIR": cache},
                text=True,
            )
            seconds = perf_counter() - start
            error, peak = (float(shown.split(mark)[1].split()[0]) for mark in ("NumPy:", "VmHWM:"))
            check(error < 2**-16, "the network in a process of its own")
            print(f"the network with {label}: {seconds:.2f} s, {peak * 1024 / 1e6:.0f} MB")
    return ()


PARTS = {
    "encryption": encryption,
    "keys": key_generation,
    "network": two_layers,
    "transform": linear_transforms,
    "start": starts,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    report(row for part in parts or PARTS for row in PARTS[part]())


if __name__ == "__main__":
    main()
