"""From `low` to PTX, through LLVM's NVPTX target.

A kernel's parameters are its inputs, less the ids of its threads. Other functions become `.func`s.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from xdsl.ir import Block, Operation, SSAValue

from ren.backends.gpu.kernel_facts import (
    builtin_of,
    is_shared,
    parameters_of,
    storage_uses,
    thread_count,
    workgroup_size,
)
from ren.backends.llvm.codegen import compile_assembly
from ren.backends.llvm.emit import external_name, module_text, trap_handler
from ren.backends.llvm.function import FunctionEmitter
from ren.backends.llvm.target import Target
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term
from ren.backends.low_program import check_executable, inputs_of, reachable_functions
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.ops.header import clause_arguments
from ren.dialects.low.semantics import Effect, Layout, Opcode
from ren.errors import RenError
from ren.passes.gpu.dispatch import THREAD_ID

DEFAULT_CPU = "sm_75"
"""The oldest that CUDA 13 supports. A driver compiles it for any newer GPU."""
MAX_SHARED_BYTES = 48 << 10
_MAX_THREADS = 1024
_MAX_SIZES = {"workgroup_size": (1024, 1024, 64), "workgroup_count": (2**31 - 1, 65535, 65535)}


def emit_ptx(entries: Sequence[ops.FunctionLike], cpu: str = DEFAULT_CPU) -> str:
    if not re.fullmatch(r"sm_\d+[af]?", cpu) or int(cpu.strip("sm_af")) < 70:
        raise RenError(f"PTX is for a GPU from sm_70 on, such as sm_90, not for '{cpu}'")
    target = Target.named(cpu, "nvptx64-nvidia-cuda")
    functions = list({each: None for entry in entries for each in reachable_functions(entry)})
    symbols: dict[str, str] = {}
    for function in functions:
        check_executable(function)
        _check_launch(function)
        name = external_name(function).replace("-", "$_")
        if not re.fullmatch(r"[A-Za-z][\w$]*|[_$][\w$]+", name, re.ASCII):
            raise error_at(function, f"'{name}' cannot be a symbol in PTX")
        if f"@{name}" in symbols.values():
            raise error_at(function, f"the symbol '{name}' is used twice")
        symbols[function.sym_name] = f"@{name}"
    writer = ModuleWriter(target)
    definitions = [
        _Emitter(writer, each, symbols).definition(each in entries) for each in functions
    ]
    definitions += trap_handler(writer)
    return compile_assembly(module_text(writer, definitions), target)


def _check_launch(function: ops.FunctionLike) -> None:
    """ptxas accepts kernels that no CUDA device can start."""
    for clause, most in _MAX_SIZES.items():
        sizes = clause_arguments(function, clause)
        if any(size > limit for size, limit in zip(sizes, most, strict=False)):
            raise error_at(function, f"CUDA allows at most {clause}{most}, not {tuple(sizes)}")
    if (threads := thread_count(function)) > _MAX_THREADS:
        raise error_at(
            function, f"CUDA allows at most {_MAX_THREADS} threads in a workgroup, not {threads}"
        )


class _Writer(FunctionWriter):
    def __init__(self, module: ModuleWriter, read_only: set[int]) -> None:
        super().__init__(module)
        self._read_only, self._empty = read_only, module.node("!{}")
        self.is_aligned = True

    def promises(self, layout: Layout, stream: int) -> str:
        """A load of what the kernel never writes may pass stores and barriers."""
        alignment = Layout(layout.element).bytes if self.is_aligned else 1
        invariant = f", !invariant.load !{self._empty}" if stream in self._read_only else ""
        return f"align {alignment}{invariant}"


class _Emitter(FunctionEmitter):
    w: _Writer

    def __init__(
        self, module: ModuleWriter, function: ops.FunctionLike, symbols: Mapping[str, str]
    ) -> None:
        super().__init__(module, function, symbols)
        self._is_kernel = isinstance(function, ops.KernelOp)
        uses = [storage_uses(op) for op in function.walk() if isinstance(op, ops.ReserveOp)]
        self._local = {pointer for each in uses for pointer in each.pointers}
        calls = any(isinstance(op, ops.CallOp) for op in function.walk())
        # Only then is it known where every pointer may point, and who writes there.
        self._is_closed = self._is_kernel and not calls and not any(each.escape for each in uses)
        self._shared_bytes = 0
        self.w = _Writer(module, _read_only_streams(function) if self._is_closed else set())

    def definition(self, is_entry: bool) -> str:
        if not self._is_kernel:
            return self.emit("" if is_entry else "internal ", "nounwind convergent #0")
        attributes = "nounwind convergent #0"
        if "workgroup_size" in self.function.properties:
            size = ",".join(map(str, workgroup_size(self.function)))
            attributes += f' "nvvm.reqntid"="{size}"'
        return self.emit("ptx_kernel ", attributes)

    def parameters(self) -> list[SSAValue]:
        return (parameters_of if self._is_kernel else inputs_of)(self.function)

    def straight_line(self, block: Block) -> Operation:
        for value in inputs_of(self.function) if block is self.function.entry else ():
            if self._is_kernel and (builtin := builtin_of(value)):
                register = f"{'tid' if builtin[0] == THREAD_ID else 'ctaid'}.{builtin[1]}"
                self.terms[value] = self.w.call_external(
                    "i32", f"llvm.nvvm.read.ptx.sreg.{register}"
                )
        return super().straight_line(block)

    def reserve(self, op: ops.ReserveOp) -> None:
        if not is_shared(op):
            super().reserve(op)
            return
        self._shared_bytes += op.length
        if self._shared_bytes > MAX_SHARED_BYTES:
            raise error_at(
                op, f"a CUDA kernel has at most {MAX_SHARED_BYTES} bytes of this storage"
            )
        declarations = self.w.module.declarations
        name = f"@ren$shared{len(declarations)}"
        kind = f"internal addrspace(3) global [{op.length} x i8]"
        declarations[name] = f"{name} = {kind} undef, align {op.alignment}"
        self.terms[op.result] = self.w.cast("addrspacecast", Term("ptr addrspace(3)", name), "ptr")

    def other(self, op: Operation) -> Sequence[Term]:
        """A spill may be at any offset."""
        self.w.is_aligned = not isinstance(op, ops.SpillOp | ops.ReloadOp)
        results = super().other(op)
        self.w.is_aligned = True
        return results

    def instruction(self, op: ops.InstructionOp, operands: list[Term]) -> Term | None:
        w, opcode, at = self.w, op.semantic.opcode, op.descriptor.addressing
        if opcode in (Opcode.YIELD, Opcode.PREFETCH):
            return None
        if opcode is Opcode.FREM:
            raise error_at(op, f"'{op.descriptor.mnemonic}' has no exact counterpart in PTX")
        is_global = at and self._is_closed and op.operands[at.base] not in self._local
        if at and is_global and operands[at.base].type == "ptr":
            # The round trip tells LLVM that the address is in global memory.
            known = w.cast("addrspacecast", operands[at.base], "ptr addrspace(1)")
            operands[at.base] = w.cast("addrspacecast", known, "ptr")
        return super().instruction(op, operands)


def _read_only_streams(kernel: ops.FunctionLike) -> set[int]:
    read, written = set[int](), set[int]()
    for op in kernel.walk():
        if isinstance(op, ops.InstructionOp) and (access := op.access):
            changes = op.effects & (Effect.WRITES | Effect.ORDERED)
            (written if changes else read).add(access.stream)
        elif isinstance(op, ops.ReserveOp) and not is_shared(op):
            return set()  # It is zeroed, in no stream.
        elif isinstance(op, ops.SpillOp):
            written.add(0)
    return set() if 0 in written else read - written - {0}
