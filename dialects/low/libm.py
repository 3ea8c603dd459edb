"""The C library's functions of floats. Calling them gives the bits that native code gets."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache

from ren.dialects.low.semantics import Opcode, Semantic

_UNARY = "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p"
ARITIES = {**dict.fromkeys(f"{_UNARY} log2 sin sinh tan tanh".split(), 1), "atan2": 2, "pow": 2}
"""The functions that `Opcode.LIBM` stands for. Libraries differ in their last bits."""

C_NAMES = {
    Opcode.SQRT: "sqrt",
    Opcode.FLOOR: "floor",
    Opcode.CEIL: "ceil",
    Opcode.FTRUNC: "trunc",
    Opcode.ROUND_AWAY: "round",
}
"""These are exact, and most machines have an instruction for them."""

_HEAP = {Opcode.ALLOC: ("aligned_alloc",), Opcode.FREE: ("free",)}
SYMBOLS = frozenset(
    f"{name}{end}" for name in (*ARITIES, *C_NAMES.values()) for end in ("", "f")
).union(*_HEAP.values())


def called_by(semantic: Semantic) -> tuple[str, ...]:
    """Those of `SYMBOLS` that the machine code of an instruction may call."""
    if semantic.opcode is Opcode.LIBM or semantic.opcode in C_NAMES:
        function = semantic.predicate or C_NAMES[semantic.opcode]
        return (c_name(function, semantic.layout.element_bits),)
    return _HEAP.get(semantic.opcode, ())


def c_name(function: str, bits: int) -> str:
    return f"{function}f" if bits == 32 else function


@cache
def c_function(function: str, bits: int, arity: int) -> Callable[..., float]:
    real = ctypes.c_float if bits == 32 else ctypes.c_double
    prototype = ctypes.CFUNCTYPE(real, *[real] * arity)
    return prototype((c_name(function, bits), ctypes.CDLL(None)))  # Python itself needs libm.
