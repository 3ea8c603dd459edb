"""Entry points: how a kernel or a function gets its arguments, and reports a trap.

A kernel's push constants are 8 bytes for each input that is not a thread's id and then, if it
can trap, the address of a status word. A function runs on one thread. Its only push constant is
the address of a frame of 8-byte slots: the status, the inputs, and then the results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ren.backends.gpu.kernel_facts import builtin_of, thread_count, workgroup_size
from ren.backends.low_program import check_executable, inputs_of, reachable_functions, trap_error
from ren.backends.spirv import numbers
from ren.backends.spirv.function import BodyEmitter
from ren.backends.spirv.memory import EntryMemory, Guards
from ren.backends.spirv.numbers import PUSH_WORDS, Capability, Decoration, Space
from ren.backends.spirv.writer import Term, Writer
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.ops.header import clause_arguments
from ren.dialects.low.semantics import I64
from ren.errors import Diagnostic
from ren.passes.gpu.dispatch import THREAD_ID, WORKGROUP_ID

_BUILT_INS = {THREAD_ID: "local_invocation_id", WORKGROUP_ID: "workgroup_id"}


class Shader(NamedTuple):
    """A module whose one entry point is `main`."""

    code: bytes
    capabilities: set[Capability]
    shared_bytes: int
    traps: list[Diagnostic]
    """What a status of 1, 2, ... means."""


def emit_spirv(functions: Sequence[ops.FunctionLike]) -> bytes:
    """A module with an entry point for each, under its name or that of its `export`."""
    w, taken = Writer(), set()
    for function in functions:
        name = (*clause_arguments(function, "export"), function.sym_name)[0]
        if name in taken or "\0" in name:
            raise error_at(function, f"{name!r} cannot be the name of one more entry point")
        taken.add(name)
        _Entry(w, function, Guards(), isinstance(function, ops.KernelOp)).emit(name)
    return w.finish()


def emit_shader(function: ops.FunctionLike, guards: Guards, *, as_kernel: bool) -> Shader:
    w = Writer()
    memory = _Entry(w, function, guards, as_kernel).emit("main")
    traps = [trap_error(op, message).diagnostics[0] for op, message in memory.traps]
    return Shader(w.finish(), w.capabilities, memory.shared_bytes, traps)


class _Entry:
    def __init__(
        self, w: Writer, function: ops.FunctionLike, guards: Guards, as_kernel: bool
    ) -> None:
        for each in reachable_functions(function):
            check_executable(each)
        self._w, self._function, self._as_kernel = w, function, as_kernel
        void = w.declare("TypeVoid")
        self._id = w.typed(void, "Function", 0, w.declare("TypeFunction", void))
        w.start_block(w.fresh())
        self._memory = EntryMemory(w, guards, as_kernel=as_kernel)
        self._push_constants = self._memory.variable(Space.PUSH_CONSTANT, self._block_type())
        self._body = BodyEmitter(self._memory, thread_count(function) if as_kernel else 1)

    def emit(self, name: str) -> EntryMemory:
        w = self._w
        if self._as_kernel:
            self._kernel()
        else:
            self._one_thread()
        w.do("Return")
        w.do("FunctionEnd")
        size = workgroup_size(self._function) if self._as_kernel else (1, 1, 1)
        w.do("EntryPoint", numbers.COMPUTE_MODEL, self._id, name, *self._memory.variables)
        w.do("ExecutionMode", self._id, numbers.LOCAL_SIZE_MODE, *size)
        w.do("Name", self._id, name)
        return self._memory

    def _block_type(self) -> int:
        w = self._w
        members = [w.type("i64")] * min(len(inputs_of(self._function)) + 1, PUSH_WORDS)
        w.do("TypeStruct", block := w.fresh(), *members)
        w.do("Decorate", block, Decoration.BLOCK)
        for member in range(len(members)):
            w.do("MemberDecorate", block, member, Decoration.OFFSET, 8 * member)
        return block

    def _pushed(self, place: int) -> Term:
        w = self._w
        if place >= PUSH_WORDS:
            limit = f"{PUSH_WORDS} push constants, its status included"
            raise error_at(self._function, f"a Vulkan kernel has at most {limit}")
        type_ = w.pointer_type(Space.PUSH_CONSTANT, w.type("i64"))
        member = w.typed(type_, "AccessChain", self._push_constants, w.constant("i32", place))
        return w.value("i64", "Load", member)

    def _kernel(self) -> None:
        w, memory, function = self._w, self._memory, self._function
        arguments, pushed = [], 0
        for value in inputs_of(function):
            if builtin := builtin_of(value):
                arguments.append(memory.builtin(_BUILT_INS[builtin[0]], builtin[1]))
            else:
                arguments.append(self._pushed(pushed))
                pushed += 1
        self._body.call(function, arguments)
        if memory.traps:
            with w.only_if(w.compare("SGreaterThan", memory.status(), 0)):
                memory.store(function, None, self._pushed(pushed), memory.status())

    def _one_thread(self) -> None:
        w, memory, function = self._w, self._memory, self._function
        frame, inputs = self._pushed(0), inputs_of(function)
        count = 1 + len(inputs) + len(function.return_types)
        slots = [w.binary("IAdd", frame, 8 * slot) for slot in range(count)]
        arguments = [memory.load(function, None, slot, I64) for slot in slots[1 : 1 + len(inputs)]]
        results = self._body.call(function, arguments)
        written = zip([frame, *slots[1 + len(inputs) :]], [memory.status(), *results], strict=True)
        for slot, value in written:
            memory.store(function, None, slot, w.reinterpret(value, "i64"))
