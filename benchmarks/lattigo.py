"""Lattigo, through the C library in the `orion-fhe` wheel."""

import ctypes
import os
from importlib.util import find_spec
from math import exp
from pathlib import Path

import numpy as np


class _Slice(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_ulong))

    def array(self, kind):
        return np.array((kind * self.length).from_address(self.data))


def _passed(values, dtype):
    array = np.ascontiguousarray(values, dtype)
    return array.ctypes.data_as(ctypes.c_void_p), array.size


class Lattigo:
    """The library holds one scheme at a time, and chooses its primes from their widths."""

    def __init__(self, n, bits, special_bits, scale_bits, weight=None):
        os.environ["GOMAXPROCS"] = "1"
        folder = Path(find_spec("orion").origin).parent
        self.go = go = ctypes.CDLL(folder / "backend/lattigo/lattigo-linux.so")
        go.GetModuliChain.restype = go.Decode.restype = _Slice
        go.GetLinearTransformRotationKeys.restype = _Slice
        self.slots, self.level, self.scale = n // 2, len(bits) - 1, 1 << scale_bits

        def scheme(q, p):
            go.DeleteScheme()  # Or its rotation keys would outlive it.
            widths = (*_passed(q, np.int32), *_passed(p, np.int32))
            nonzero = weight or 2 * n // 3
            go.NewScheme(n.bit_length() - 1, *widths, scale_bits, nonzero, b"standard", b"", b"")

        # It tells only the primes of Q, but takes those of P next from the same sequence.
        scheme(bits + special_bits, special_bits)
        primes = go.GetModuliChain().array(ctypes.c_uint64).tolist()
        self.moduli, self.special = primes[: len(bits)], primes[len(bits) :]
        scheme(bits, special_bits)
        go.NewKeyGenerator()
        for key in ("SecretKey", "PublicKey", "RelinearizationKey", "EvaluationKeys"):
            getattr(go, f"Generate{key}")()
        for part in ("Encoder", "Encryptor", "Decryptor", "Evaluator"):
            getattr(go, f"New{part}")()

    def encrypt(self, values):
        slots = _passed(np.resize(values, self.slots), np.float32)
        return self.go.Encrypt(self.go.Encode(*slots, self.level, ctypes.c_ulong(self.scale)))

    def decrypt(self, ct):
        return self.go.Decode(self.go.Decrypt(ct)).array(ctypes.c_float)

    def transform(self, diagonals, log_ratio, offsets=None, level=None):
        """A function of a ciphertext, with about `2**log_ratio` baby steps to each giant one."""
        go, tiled = self.go, [np.resize(diagonal, self.slots) for diagonal in diagonals]
        # The wrapper takes the ratio's natural logarithm.
        ratio = ctypes.c_float(exp(log_ratio + 0.5))
        level = self.level if level is None else level
        given = (*_passed(offsets or range(len(tiled)), np.int32), *_passed(tiled, np.float32))
        transform = go.GenerateLinearTransform(*given, level, ratio, b"none")
        for element in go.GetLinearTransformRotationKeys(transform).array(ctypes.c_int).tolist():
            go.GenerateLinearTransformRotationKey(element)
        return lambda ct: go.EvaluateLinearTransform(transform, ct)
