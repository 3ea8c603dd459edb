"""From LLVM IR to an object file or assembly.

Most `low` arrives optimized, so only LLVM's code generator runs. That keeps compiling fast, and
keeps each instruction's pattern in one block, where instruction selection can see it. Code in
`ren.general` comes from other front ends, and gets all of `-O3`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ren.backends.llvm.writer import KEEP_ORDER, OPTIMIZE
from ren.runtime.target import Target, llvm


def compile_object(ir: str, target: Target) -> bytes:
    machine = target.machine()
    module = _prepare(ir, machine)
    with _scheduling_for(ir):
        return bytes(machine.emit_object(module))


def compile_assembly(ir: str, target: Target) -> str:
    machine = target.machine()
    module = _prepare(ir, machine)
    with _scheduling_for(ir):
        return str(machine.emit_assembly(module))


@contextmanager
def _scheduling_for(ir: str) -> Iterator[None]:
    """LLVM has the option only for the whole process, so its lock keeps other callers out."""
    if KEEP_ORDER not in ir:
        yield
        return
    binding = llvm()
    with binding.ffi.lib._lock._lock:
        binding.set_option("ren", "-misched-regpressure=false")
        try:
            yield
        finally:
            binding.set_option("ren", "-misched-regpressure=true")


def _prepare(ir: str, machine: Any) -> Any:
    binding = llvm()
    # A context of its own, because a context never frees its constants and metadata.
    module = binding.parse_assembly(ir, binding.create_context())
    module.data_layout = str(machine.target_data)
    module.verify()
    if OPTIMIZE in ir:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.slp_vectorization = True
        builder = binding.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
    elif " alwaysinline " in ir:
        passes = binding.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        options = binding.create_pipeline_tuning_options(speed_level=0)
        passes.run(module, binding.create_pass_builder(machine, options))
    return module
