"""With one secret, SEAL decrypts and decodes our ciphertexts, and we do SEAL's."""

from dataclasses import replace

import numpy as np
import pytest

from ren import Device, ckks, rlwe
from support.tools import missing

try:
    from tenseal import sealapi

    from examples.seal_bridge import Seal, slot_order
except ImportError:
    sealapi = None

N = 256
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def parties():
    if sealapi is None:
        missing("tenseal")
    seal = Seal(N, [40, 28, 38])
    *moduli, special = seal.ring.moduli
    with Device.scope("python"):  # examples/matrix_vector.py does this natively, at a secure size.
        secret = ckks.SecretKey(ckks.Params.from_moduli(N, moduli, [special], 28, security=None))
    seal.use_secret(secret.poly)
    return seal, secret, secret.public_keys(rotations=[1])


def in_seals_slots(vector):
    period = 1 << (len(vector) - 1).bit_length()
    slots = np.resize(np.pad(vector, (0, period - len(vector))), N // 2)[slot_order(N)]
    return np.where(np.arange(N // 2) % 2, slots.conj(), slots)


def seal_reads(seal, ct):
    plain, decryptor = (
        sealapi.Plaintext(),
        sealapi.Decryptor(seal.context, seal.keygen.secret_key()),
    )
    decryptor.decrypt(seal.ciphertext(ct.parts, ct.scale), plain)
    return np.array(seal.encoder.decode_complex(plain))


@pytest.mark.parametrize("length", [1, 5, N // 2])
def test_seal_reads_ours(parties, length):
    seal, secret, keys = parties
    x = RNG.uniform(-1, 1, (length, 2)) @ [1, 1j]
    for key in (secret, keys):
        assert np.abs(seal_reads(seal, key.encrypt(x)) - in_seals_slots(x)).max() < 5e-5


def test_seal_reads_what_our_keys_compute(parties):
    seal, _, keys = parties
    ct = keys.encrypt(x := RNG.uniform(-1, 1, 64))
    square = rlwe.multiply(ct.parts, ct.parts, keys.relinearization)
    ct = replace(ct, parts=rlwe.apply_galois(square, 5, keys.rotations[1]))
    assert np.abs(seal_reads(seal, ct) - in_seals_slots(np.roll(x * x, -1))).max() < 1e-3


@pytest.mark.parametrize("length", [1, 5, N // 2])
def test_we_read_seals(parties, length):
    seal, secret, _ = parties
    x = RNG.uniform(-1, 1, (length, 2)) @ [1, 1j]
    like = secret.encrypt(np.zeros(length, complex))
    plain, public, theirs = sealapi.Plaintext(), sealapi.PublicKey(), sealapi.Ciphertext()
    seal.keygen.create_public_key(public)
    seal.encoder.encode(in_seals_slots(x).tolist(), like.scale, plain)
    sealapi.Encryptor(seal.context, public).encrypt(plain, theirs)
    assert np.abs(secret.decrypt(replace(like, parts=seal.polys(theirs))) - x).max() < 5e-5
