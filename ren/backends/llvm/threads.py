"""A thread among others. On a CPU, a function's thread is the only one of its launch."""

from __future__ import annotations

from ren.backends.llvm.writer import FunctionWriter, Term
from ren.dialects.low.semantics import SUBGROUP, Semantic

_REGISTERS = {"workgroup_id": "ctaid", "local_invocation_id": "tid", "num_workgroups": "nctaid"}


def builtin(w: FunctionWriter, semantic: Semantic) -> Term:
    if w.module.target.architecture != "nvptx64":
        return Term("i32", str(semantic.literal))
    name, axis = semantic.predicate.split(".")

    def read(register: str) -> Term:
        return w.call_external("i32", f"llvm.nvvm.read.ptx.sreg.{register}.{axis}")

    if name == "global_invocation_id":
        return w.binary("add", w.binary("mul", read("ctaid"), read("ntid")), read("tid"))
    return read(_REGISTERS[name])


def barrier(w: FunctionWriter, semantic: Semantic) -> None:
    if w.module.target.architecture != "nvptx64":
        return
    if semantic.predicate == SUBGROUP:
        w.call_external("void", "llvm.nvvm.bar.warp.sync", Term("i32", "-1"))
    else:
        w.call_external("void", "llvm.nvvm.barrier.cta.sync.aligned.all", Term("i32", "0"))
