"""Calling the objects of circuits from Python, as a C program would."""

import ctypes
import re
import subprocess

import numpy as np

import ren
from ren.translate.native import ObjectFile
from support.tools import require

UNTOUCHED = 0x5A


def aligned(size, content=b""):
    raw = np.full(size + 64, UNTOUCHED, np.uint8)
    array = raw[-raw.ctypes.data % 64 :][:size]
    array[: len(content)] = np.frombuffer(content, np.uint8)
    return array


def passed(array):
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(len(array))


class Loaded:
    """A circuit's object as a shared library, with its header's sizes and statuses."""

    def __init__(self, circuit, folder, c_source="", **options):
        compiled = ObjectFile(ren.parse(circuit.ir), **options)
        self.header, self.code = compiled.header(), compiled.code()
        self._symbol = f"ren_{circuit.name}"
        (folder / "circuit.o").write_bytes(self.code)
        (folder / "circuit.h").write_text(self.header)
        (folder / "extra.c").write_text(f'#include "circuit.h"\n{c_source}')
        flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wl,-Bsymbolic"]
        files = ["extra.c", "circuit.o", "-o", "circuit.so", "-lm", "-pthread"]
        subprocess.run([require("cc"), *flags, *files], cwd=folder, check=True)
        self.library = ctypes.CDLL(str(folder / "circuit.so"))
        self.statuses = {int(n): name for name, n in re.findall(r"REN_(\w+) = (\d+)", self.header)}

    def size(self, name):
        return int(re.search(rf"{self._symbol.upper()}_{name}_SIZE \D*(\d+)", self.header)[1])

    def call(self, suffix, *arguments):
        return self.statuses[getattr(self.library, self._symbol + suffix)(*arguments)]

    def _outcome(self, status, output, size):
        """The output, or the name of the error."""
        assert (output[size * (status == "OK") :] == UNTOUCHED).all()
        return output[:size].tobytes() if status == "OK" else status

    def run(self, keys, arguments, threads=1):
        inputs, size = [aligned(len(it), it) for it in (keys, arguments)], self.size("RESULTS")
        results, self.workspace = aligned(size + 64), aligned(threads * self.size("WORKSPACE"))
        given = [it for each in (*inputs, results, self.workspace) for it in passed(each)]
        status = self.call("_parallel", *given, threads) if threads > 1 else self.call("", *given)
        return self._outcome(status, results, size)

    def check_keys(self, keys):
        held = aligned(len(keys), keys)
        return self.call("_check_keys", *passed(held))

    def encrypt(self, position, key, values):
        name, values = f"ENCRYPT{position}", np.array(values).view(np.float64)
        size, self.workspace = (
            self.size(f"{name}_CIPHERTEXT"),
            aligned(self.size(f"{name}_WORKSPACE")),
        )
        arrays = aligned(len(key), key), values, aligned(size + 64), self.workspace
        status = self.call(f"_encrypt{position}", *(it for each in arrays for it in passed(each)))
        return self._outcome(status, arrays[2], size)


def described(ct):
    """All that a ciphertext holds."""
    words = [part.tobytes(ren.Domain.NTT) for it in (ct, *ct.residuals) for part in it.parts]
    residuals = [(each.is_complex, each.deviation) for each in ct.residuals]
    owner = ct.params, ct.fingerprint
    return words, residuals, owner, len(ct), ct.is_complex, ct.noise, ct.tolerance
