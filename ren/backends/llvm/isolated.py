"""Runs a `low` function as machine code in a child process, where a crash can do no harm."""

from __future__ import annotations

import ctypes
import faulthandler
import mmap
import os
import resource
import signal
import warnings
from collections.abc import Callable, Sequence
from itertools import accumulate

from xdsl.ir import Operation

from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import emit_functions, finish_trap_handler, module_text
from ren.backends.llvm.function import call_function
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term
from ren.backends.low_program import inputs_of, reachable_functions, trap_error
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import Value, from_bits, to_bits
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.semantics import I32

_ENTRY = "ren.entry"
_FINISHED = 2**32 - 1
_GUARD = 2**20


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
        target.check_runs_here()
        self._function = function
        # One record holds a status word, the arguments and then the results.
        self._inputs = [layout_of(value.type) for value in inputs_of(function)]
        self._layouts = [I32, *self._inputs, *map(layout_of, function.return_types)]
        self._offsets = list(accumulate((each.bytes for each in self._layouts), initial=0))
        writer = ModuleWriter(target)
        code = LoadedCode(compile_object(self._emit(writer), target), target, [_ENTRY])
        self._traps: list[tuple[Operation, str]] = writer.traps
        self._entry = code.function(_ENTRY, None, ctypes.c_void_p)

    def _emit(self, writer: ModuleWriter) -> str:
        functions = reachable_functions(self._function)
        symbols = {each.sym_name: f"@{each.sym_name}.local" for each in functions}
        definitions = emit_functions(writer, functions, symbols, keep_public=False)

        w, record = FunctionWriter(writer), Term("ptr", "%record")
        w.do(f"store {record}, ptr @ren.record")
        fields = list(
            zip(self._layouts, [w.offset(record, at) for at in self._offsets], strict=False)
        )
        first_result = 1 + len(self._inputs)
        arguments = [w.load(*field) for field in fields[1:first_result]]
        results = call_function(w, symbols[self._function.sym_name], self._function, arguments)
        for result, field in zip(results, fields[first_result:], strict=True):
            w.store(result, *field)
        w.store(Term("i32", str(_FINISHED)), I32, record)
        w.do("ret void")

        handler = FunctionWriter(writer)
        status = handler.binary("add", Term("i32", "%site"), 1)
        handler.store(status, I32, handler.value("ptr", "load ptr, ptr @ren.record"))
        handler.call_external("void", "_exit", Term("i32", "1"))

        definitions += ["@ren.record = internal global ptr null", finish_trap_handler(handler)]
        return module_text(writer, [*definitions, w.finish(f"void @{_ENTRY}({record}) #0")])

    def __call__(self, arguments: Sequence[Value]) -> list[Value]:
        pairs = zip(arguments, self._inputs, strict=True)
        given = b"".join(to_bits(v, layout).to_bytes(layout.bytes, "little") for v, layout in pairs)
        record = SharedBuffer((bytes(I32.bytes) + given).ljust(self._offsets[-1], b"\0"))
        exit_code = _run_in_child(lambda: self._entry(record.address))
        status, *values = (
            from_bits(int.from_bytes(record.data[at : at + layout.bytes], "little"), layout)
            for at, layout in zip(self._offsets, self._layouts, strict=False)
        )
        if status == _FINISHED:
            return values[len(arguments) :]
        if 0 < status <= len(self._traps):
            raise trap_error(*self._traps[status - 1])
        cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit status {exit_code}"
        raise error_at(
            self._function,
            f"@{self._function.sym_name} crashed ({cause}); "
            "on the python device a bad access or an endless recursion is located",
        )


def _run_in_child(work: Callable[[], None]) -> int:
    with warnings.catch_warnings():
        # Python warns of forking beside other threads, but the child takes none of their locks.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if prctl := getattr(ctypes.CDLL(None), "prctl", None):
                prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: an endless loop dies with its parent
            work()
        finally:
            os._exit(0)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
