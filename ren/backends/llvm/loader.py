"""Loads object files into this process."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import count
from typing import Any

from ren.errors import RenError
from ren.runtime.target import Target, llvm

_LOADS_PER_JIT = 32
"""A JIT takes 1 ms and 130 KB to make, but keeps a little of every library that it ever loaded."""
_loads = count()


@cache
def _load_runtimes() -> None:
    # Code calls these for what its CPU cannot do, such as `fma` or converting half floats.
    for runtime in ("libm.so.6", "libgcc_s.so.1"):
        with suppress(OSError):
            ctypes.CDLL(runtime, ctypes.RTLD_GLOBAL)


@lru_cache(maxsize=1)
def _jit(generation: int) -> Any:
    # LLVM's older linker maps each section by itself, and aborts if two lie over 2 GiB apart.
    machine = Target.host().machine()
    return llvm().create_lljit_compiler(machine, use_jit_link=True, suppress_errors=True)


def _unload(tracker: Any, jit: Any) -> None:
    """The JIT is held until now, and goes with the last of its libraries."""
    tracker.close()


class LoadedCode:
    """Object files in executable memory, which is freed when this object is."""

    def __init__(self, code: bytes | list[bytes], target: Target, symbols: Iterable[str]) -> None:
        """`symbols` are the public functions whose addresses will be asked for."""
        target.check_runs_here()
        _load_runtimes()
        number = next(_loads)
        jit = _jit(number // _LOADS_PER_JIT)
        library = llvm().JITLibraryBuilder().add_current_process()
        for image in [code] if isinstance(code, bytes) else code:
            library.add_object_img(image)
        for symbol in symbols:
            library.export_symbol(symbol)
        try:
            self._tracker = library.link(jit, f"ren{number}")
        except RuntimeError as error:
            raise RenError(f"cannot load the compiled code: {error!s:.200}") from None
        # The collector would free the two in any order.
        weakref.finalize(self, _unload, self._tracker, jit).atexit = False

    def address(self, symbol: str) -> int:
        """Valid only while this object lives."""
        return int(self._tracker[symbol])

    def function(self, symbol: str, result: Any, *parameters: Any) -> Any:
        """A ctypes function, which releases the GIL and keeps the code alive."""
        function: Any = ctypes.CFUNCTYPE(result, *parameters)(self.address(symbol))
        function.code = self
        return function
