"""Runs machine code in a child process, where a crash can do no harm."""

from __future__ import annotations

import ctypes
import faulthandler
import mmap
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ren.backends.llvm.native_function import NativeFunction
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import Value
from ren.runtime.target import Target

_GUARD = 2**20

T = TypeVar("T")


class SharedBuffer:
    """Bytes that a child process can change. They end where inaccessible pages begin."""

    def __init__(self, content: bytes | bytearray) -> None:
        pages = -(-len(content) // mmap.PAGESIZE) * mmap.PAGESIZE
        self._mapping = mmap.mmap(-1, _GUARD + pages + _GUARD)
        base = ctypes.addressof(ctypes.c_char.from_buffer(self._mapping))
        for guard in (base, base + _GUARD + pages):
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(_GUARD), 0)
        self.address = base + _GUARD + pages - len(content)
        self.data = memoryview(self._mapping)[self.address - base : _GUARD + pages]
        self.data[:] = content


class IsolatedFunction:
    """Takes and gives values as the interpreter does; a pointer is into a `SharedBuffer`."""

    def __init__(self, function: ops.FunctionLike, target: Target) -> None:
        self._function, self._native = function, NativeFunction(function, target)

    def __call__(self, arguments: Sequence[Value]) -> list[Value]:
        return in_child(self._function, partial(self._native, arguments))


def in_child(function: ops.FunctionLike, work: Callable[[], T]) -> T:
    """Gives or raises what `work` does. If it crashes, `function` is blamed."""
    reading, writing = os.pipe()
    with open(reading, "rb") as answers, open(writing, "wb") as pipe:
        with warnings.catch_warnings():
            # Python warns of forking beside other threads, but the child takes none of their locks.
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if child == 0:
            try:
                pickle.dump(_outcome(work), pipe)
                pipe.flush()
                os._exit(0)
            finally:
                os._exit(1)
        try:
            pipe.close()
            answer = answers.read()
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
    if exit_code or not answer:
        cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit status {exit_code}"
        raise error_at(
            function,
            f"@{function.sym_name} crashed ({cause}); "
            "on the python device a bad access or an endless recursion is located",
        )
    outcome: T | Exception = pickle.loads(answer)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _outcome(work: Callable[[], T]) -> T | Exception:
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: an endless loop dies with its parent
    try:
        return work()
    except Exception as error:
        return error
