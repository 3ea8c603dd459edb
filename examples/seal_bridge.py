"""CKKS keys and ciphertexts from Microsoft SEAL as Ren polys, and back.

Needs the `bench` extra. SEAL's Python binding hands out one word at a time, so whole arrays go
through its serialization format instead, which ends with the words.
"""

import struct
import tempfile
from pathlib import Path

import numpy as np
import zstandard
from tenseal import sealapi

from ren import Domain, Poly, Residue, RingSpec, dtypes
from ren.rlwe import KeySwitchKey

_HEADER = struct.Struct("<HBBBBHQ")  # magic, its size, version, compression, reserved, total size


def _serialized(seal_object):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "object")
        seal_object.save(str(path))
        data = path.read_bytes()
    body = zstandard.ZstdDecompressor().decompressobj().decompress(data[_HEADER.size :])
    return _HEADER.unpack_from(data), body


def words(seal_object, *shape):
    count = int(np.prod(shape))
    return np.frombuffer(_serialized(seal_object)[1][-8 * count :], "<u8").reshape(shape)


def _load(seal_object, context, header, body):
    *identity, _, reserved, _ = header
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "object")
        path.write_bytes(_HEADER.pack(*identity, 0, reserved, _HEADER.size + len(body)) + body)
        seal_object.load(context, str(path))
    return seal_object


def slot_order(n):
    """Which of ren.ckks's slots each of SEAL's is. The odd ones are conjugated too.

    SEAL counts slots by powers of 3 and Ren by powers of 5, and `3^j` is `5^k` or `-5^k`.
    """
    place = {pow(5, k, 2 * n): k for k in range(n // 2)}
    return np.array([place[pow(-3, j, 2 * n)] for j in range(n // 2)])


def ciphertext_words(ct):
    return words(ct, ct.size(), ct.coeff_modulus_size(), ct.poly_modulus_degree())


class Seal:
    """One set of parameters and a secret key. The last prime is the special one."""

    def __init__(self, n, bits, dtype=dtypes.uint64, device=None):
        parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.CKKS)
        parameters.set_poly_modulus_degree(n)
        moduli = sealapi.CoeffModulus.Create(n, list(bits))
        parameters.set_coeff_modulus(moduli)
        # These are for exercising arithmetic; some are too large for their degree to be secure.
        self.context = sealapi.SEALContext(parameters, True, sealapi.SEC_LEVEL_TYPE.NONE)
        self.ring = RingSpec(n, [modulus.value() for modulus in moduli], dtype)
        self.device = device
        self.keygen = sealapi.KeyGenerator(self.context)
        self.encoder = sealapi.CKKSEncoder(self.context)
        self.evaluator = sealapi.Evaluator(self.context)
        self.scale = 2.0 ** min(bits)

    def use_secret(self, poly):
        """Make `poly` SEAL's secret too."""
        header, body = _serialized(self.keygen.secret_key())
        data = poly.tobytes(Domain.NTT)
        secret = _load(sealapi.SecretKey(), self.context, header, body[: -len(data)] + data)
        self.keygen = sealapi.KeyGenerator(self.context, secret)

    def _level(self, limbs):
        level = self.context.first_context_data()
        while limbs and len(level.parms().coeff_modulus()) > limbs:
            level = level.next_context_data()
        return level.parms_id()

    def encode(self, values, scale=None, limbs=None):
        """`values`, repeated to fill the slots. By default at the top level."""
        plain, slots = sealapi.Plaintext(), np.resize(values, self.ring.n // 2).astype(float)
        self.encoder.encode(slots.tolist(), self._level(limbs), float(scale or self.scale), plain)
        return plain

    def encrypt(self, values):
        ct = sealapi.Ciphertext()
        encryptor = sealapi.Encryptor(self.context, self.keygen.secret_key())
        encryptor.encrypt_symmetric(self.encode(values), ct)
        return ct

    def decrypt(self, ct):
        plain = sealapi.Plaintext()
        sealapi.Decryptor(self.context, self.keygen.secret_key()).decrypt(ct, plain)
        return np.array(self.encoder.decode_double(plain))

    def evaluate(self, operation, *operands):
        """The result of one of the evaluator's methods that take a destination."""
        result = sealapi.Ciphertext()
        getattr(self.evaluator, operation)(*operands, result)
        return result

    def relin_keys(self):
        keys = sealapi.RelinKeys()
        self.keygen.create_relin_keys(keys)
        return keys

    def galois_keys(self, elements):
        keys = sealapi.GaloisKeys()
        self.keygen.create_galois_keys(list(elements), keys)
        return keys

    def galois_element(self, step):
        """What rotates the slots left by `step`."""
        return pow(3, step, 2 * self.ring.n)

    def _poly(self, limbs, domain=Domain.NTT):
        return Poly.from_residues(limbs, self.ring[: len(limbs)], domain, self.device)

    def polys(self, ct):
        domain = Domain.NTT if ct.is_ntt_form() else Domain.COEFF
        return tuple(self._poly(part, domain) for part in ciphertext_words(ct))

    def plain_poly(self, plain):
        return self._poly(words(plain, plain.coeff_count() // self.ring.n, self.ring.n))

    def key(self, keys, index=2, residue=Residue.NONNEGATIVE):
        """`index` is 2 for relinearization, or a Galois element."""
        return KeySwitchKey(
            [self.polys(digit.data()) for digit in keys.key(index)], residue=residue
        )

    def ciphertext(self, parts, scale):
        """Polys as a ciphertext that SEAL can decrypt."""
        ct = sealapi.Ciphertext(self.context)
        ct.resize(self.context, self._level(len(parts[0].ring.moduli)), len(parts))
        ct.scale = scale
        header, body = _serialized(ct)
        data = np.array([part.residues(Domain.NTT) for part in parts], "<u8").tobytes()
        body = body[:32] + b"\1" + body[33 : -len(data)] + data  # Byte 32 says "in NTT form".
        return _load(ct, self.context, header, body)
