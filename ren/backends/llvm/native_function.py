"""Calls a `low` function as machine code in this process. A trap becomes an exception."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from xdsl.ir import Operation

from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import emit_functions, finish_trap_handler, module_text
from ren.backends.llvm.function import call_function
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term
from ren.backends.low_program import inputs_of, reachable_functions, trap_error
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import Value, from_bits, to_bits
from ren.dialects.low.descriptors import layout_of
from ren.errors import RenError
from ren.runtime.target import Target

_ENTRY = "ren.entry"
_RECORD = Term("ptr", "%record")
_JUMP_BUFFER_BYTES = 1024
_CODES = {"i32": "I", "i64": "Q", "ptr": "Q", "f64": "d"}


@cache
def _jump_buffer_key() -> int:
    """Under it, each thread keeps where a trap of its running call jumps to."""
    key = ctypes.c_uint64()
    if ctypes.CDLL(None).pthread_key_create(ctypes.byref(key), None):
        raise RenError("the process has no thread-local storage left")
    return key.value


class NativeFunction:
    """Takes and gives values as the interpreter does. Several threads may call it at once."""

    def __init__(self, function: ops.FunctionLike, target: Target) -> None:
        target.check_runs_here()
        self._function = function
        # One record holds the arguments, and then the results.
        inputs = [layout_of(value.type) for value in inputs_of(function)]
        layouts = [*inputs, *map(layout_of, function.return_types)]
        *offsets, size = accumulate((each.bytes for each in layouts), initial=0)
        fields = [(each, at, at + each.bytes) for each, at in zip(layouts, offsets, strict=True)]
        self._inputs, self._outputs = fields[: len(inputs)], fields[len(inputs) :]
        codes = [_CODES.get(str(each), f"{each.bytes}s") for each in inputs]
        self._packing = struct.Struct(f"<{''.join(codes)}")
        self._as_bytes = [(at, each) for at, each in enumerate(inputs) if str(each) not in _CODES]
        self._record = ctypes.c_char * size
        writer = ModuleWriter(target)
        definitions = self._body(writer)
        text = module_text(writer, [*definitions, *_entry(writer)])
        code = LoadedCode(compile_object(text, target), target, [_ENTRY])
        self._traps: list[tuple[Operation, str]] = writer.traps
        self._entry = code.function(_ENTRY, ctypes.c_int32, ctypes.c_void_p)

    def _body(self, writer: ModuleWriter) -> list[str]:
        functions = reachable_functions(self._function)
        symbols = {each.sym_name: f"@{each.sym_name}.local" for each in functions}
        definitions = emit_functions(writer, functions, symbols, keep_public=False)
        w = FunctionWriter(writer)
        arguments = [w.load(layout, w.offset(_RECORD, at)) for layout, at, _ in self._inputs]
        results = call_function(w, symbols[self._function.sym_name], self._function, arguments)
        for result, (layout, at, _) in zip(results, self._outputs, strict=True):
            w.store(result, layout, w.offset(_RECORD, at))
        w.do("ret void")
        return [*definitions, w.finish(f"internal void @ren.body({_RECORD}) noinline #0")]

    def __call__(self, arguments: Sequence[Value]) -> list[Value]:
        fields = list(arguments)
        for position, layout in self._as_bytes:
            fields[position] = to_bits(fields[position], layout).to_bytes(layout.bytes, "little")
        self._packing.pack_into(record := self._record(), 0, *fields)
        if status := self._entry(record):
            raise trap_error(*self._traps[status - 1])
        given = record.raw
        return [
            from_bits(int.from_bytes(given[start:end], "little"), layout)
            for layout, start, end in self._outputs
        ]


def _entry(writer: ModuleWriter) -> list[str]:
    """It returns 0, or one more than the number of the trap."""
    w, key, definitions = FunctionWriter(writer), Term("i64", str(_jump_buffer_key())), []
    if writer.traps:
        handler = FunctionWriter(writer)
        buffer = handler.call_external("ptr", "pthread_getspecific", key)
        status = handler.binary("add", Term("i32", "%site"), 1)
        handler.call_external("void", "_longjmp", buffer, status)
        definitions.append(finish_trap_handler(handler))

        buffer = w.value("ptr", f"alloca [{_JUMP_BUFFER_BYTES} x i8], align 16")
        w.call_external("i32", "pthread_setspecific", key, buffer)
        status = w.call_external("i32", "_setjmp", buffer, attributes=" returns_twice")
        w.do(f"br {w.compare('eq', status, 0)}, label %run, label %trapped")
        w.start_block("%trapped")
        w.do(f"ret {status}")
        w.start_block("%run")
    w.call("void", "@ren.body", [_RECORD])
    w.do("ret i32 0")
    return [*definitions, w.finish(f"i32 @{_ENTRY}({_RECORD}) #0")]
