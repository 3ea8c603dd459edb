"""The two ways to run a function on this process's memory."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Lock
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ren.backends.low_interpreter import Interpreter
from ren.backends.low_interpreter.memory import BadAccess
from ren.backends.low_program import REMARK_AFTER
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import Value

Region = tuple[int, int, bool]
"""An address in this process, a size, and whether it may be written."""


def _bytes_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_ubyte * size).from_address(address))


class Native:
    def __init__(self, function: ops.FunctionLike) -> None:
        from ren.backends.llvm.native_function import NativeFunction
        from ren.runtime.target import Target

        self.call = NativeFunction(function, Target.default())

    def seeing(self, regions: Sequence[Region]) -> AbstractContextManager[list[int]]:
        """Gives the addresses that the code knows them by."""
        return nullcontext([address for address, _, _ in regions])

    def read(self, address: int, size: int) -> Any:
        return _bytes_at(address, size)

    def free(self, address: int) -> None:
        ctypes.CDLL(None).free(ctypes.c_void_p(address))


class Interpreted:
    """Calls take turns, since they share the interpreter that holds the globals."""

    def __init__(self, function: ops.FunctionLike, step_limit: int) -> None:
        module = function.parent_op()
        assert isinstance(module, ModuleOp)
        self._function, self._lock = function, Lock()
        self._interpreter = Interpreter(module, step_limit, remark_after=REMARK_AFTER)
        self._memory = self._interpreter.memory

    def call(self, arguments: Sequence[Value]) -> list[Value]:
        return self._interpreter.call(self._function.sym_name, *arguments)

    @contextmanager
    def seeing(self, regions: Sequence[Region]) -> Iterator[list[int]]:
        views = [(_bytes_at(address, size), writable) for address, size, writable in regions]
        with self._lock:
            mapped = [self._memory.map(v if writable else v.toreadonly()) for v, writable in views]
            try:
                yield mapped
            except BadAccess as fault:
                raise error_at(
                    self._function, f"whoever takes this function's result {fault}"
                ) from None
            finally:
                for address in mapped:
                    self._memory.unmap(address)

    def read(self, address: int, size: int) -> Any:
        return self._memory.read(address, size)

    def free(self, address: int) -> None:
        self._memory.free(address)
