"""Ren: a compiler from polynomial-ring arithmetic to machine code.

Each name here is imported when it is first used, so that `import ren` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ren.support import forks  # noqa: F401  (a fork must wait for the imports that follow)

if TYPE_CHECKING:
    from ren import ckks, rlwe
    from ren.device import Device
    from ren.driver import parse, parse_file, print_ir, run_pipeline, verify
    from ren.errors import RenError
    from ren.frontend.exporting import export
    from ren.frontend.jitting import jit
    from ren.frontend.program import Program, compile
    from ren.poly import Poly, realize
    from ren.ring import Domain, Residue, RingSpec, ntt_primes
    from ren.support.dtype import dtypes

__all__ = [
    "Device",
    "Domain",
    "Poly",
    "Program",
    "RenError",
    "Residue",
    "RingSpec",
    "ckks",
    "compile",
    "dtypes",
    "export",
    "jit",
    "ntt_primes",
    "parse",
    "parse_file",
    "print_ir",
    "realize",
    "rlwe",
    "run_pipeline",
    "verify",
]
_MODULES = {
    "ckks": (),
    "device": ("Device",),
    "driver": ("parse", "parse_file", "print_ir", "run_pipeline", "verify"),
    "support.dtype": ("dtypes",),
    "engine": (),
    "errors": ("RenError",),
    "ir": (),
    "loops": (),
    "poly": ("Poly", "realize"),
    "frontend.program": ("Program", "compile"),
    "ring": ("Domain", "Residue", "RingSpec", "ntt_primes"),
    "rlwe": (),
    "frontend.exporting": ("export",),
    "frontend.jitting": ("jit",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name == module or name in names:
            found = import_module(f"{__name__}.{module}")
            return found if name == module else globals().setdefault(name, getattr(found, name))
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
