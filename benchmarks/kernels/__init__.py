"""Kernels in standard MLIR, and what each is called with."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
N = 1024
_ROOM = 1040
"""Every array starts on a cache line, and all of a kernel's fit the first-level cache."""
_Q = 998_244_353


def arguments(name):
    random = np.random.default_rng(0)

    def reals(dtype, *shape):
        return random.uniform(-1, 1, shape or _ROOM).astype(dtype)

    def words(below, size=_ROOM, dtype=np.uint32):
        return random.integers(below, size=size).astype(dtype)

    f32, f64 = np.float32, np.float64
    return {
        "axpy": [0.5, reals(f32), reals(f32), N],
        "dot": [reals(f64), reals(f64), reals(f64, 1), N],
        "fir": [reals(f32, 16), reals(f32), reals(f32), N],
        "iir": [reals(f64), reals(f64), N],
        "horner": [reals(f64, 25), reals(f64), reals(f64), N],
        "gemm": [reals(f32, 256, 6), reals(f32, 256, 16), reals(f32, 6, 16), 256],
        "stencil": [reals(f32, 18, 258), reals(f32, 18, 258), 8, 256],
        "crc": [words(2**32, 256), words(256, dtype=np.uint8), words(1, 1), N],
        "montgomery": [_Q, pow(_Q, -1, 2**32), words(_Q), words(_Q), words(_Q), N],
        "exponential": [reals(f64), reals(f64), N],
        "threefry": [words(2**32, 3), words(1), words(1), N],
        "chain": [0.99, 0.01, reals(f64), reals(f64), N],
        "vector_chain": [0.99, 0.01, reals(f64), reals(f64), N],
    }[name]


def names():
    return sorted(path.stem for path in FOLDER.glob("*.mlir"))


def text(name):
    return (FOLDER / f"{name}.mlir").read_text()
