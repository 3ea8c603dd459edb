"""ring-to-low: generate `low` code for each kernel, and an entry that launches them.

Needs: kernels (kernelize has run), or a plan.
Leaves: only `low`, and a host's own ops, which invoke it. The entry's attributes hold the
signature, tables, workspace and launches.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ren.dialects.locations import error_at
from ren.errors import RenError
from ren.passes.gpu.dispatch import MAX_THREADS
from ren.passes.gpu.kernels import GpuKernels
from ren.passes.gpu.program import lower_plan_for_gpu
from ren.passes.host.functions import is_ring_op
from ren.passes.host.invoke import calls_by_callee, invoke_lowered
from ren.passes.limb.adaptor import plan_of, ring_functions
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.kernels import Kernels
from ren.passes.lowering.program import lower_plan
from ren.runtime.widths import Vectors


@dataclass(frozen=True)
class RingToLow(ModulePass):
    name = "ring-to-low"

    vector_bits: int = 256
    """The width of the vectors. Any processor can run the result, if more slowly."""
    fma: bool = True
    """Whether primes of up to 50 bits may use doubles."""
    checked: bool = False
    """Assert each range that the analysis claims. A false one traps."""
    target: str = "cpu"
    """Or `gpu`, for kernels in which a thread is one lane. They never use vectors or doubles."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.vector_bits not in (32, 64, 128, 256, 512):
            raise RenError(f"vector-bits must be 32, 64, 128, 256 or 512, not {self.vector_bits}")
        if self.target not in ("cpu", "gpu"):
            raise RenError(f"target must be cpu or gpu, not '{self.target}'")
        functions, calls = ring_functions(op), calls_by_callee(op)
        for other in op.ops:
            if other not in functions and any(map(is_ring_op, other.walk())):
                raise error_at(other, "ring-to-low lowers only functions from polys to polys")
        emitter = Emitter(checked=self.checked)
        kernels = Kernels(emitter, Vectors(self.vector_bits, self.fma))
        gpu_kernels = GpuKernels(emitter, MAX_THREADS)
        taken: set[str] = set()
        for function in functions:
            name = re.sub(r"[^A-Za-z0-9_]|^(?=\d)|^$", "_", function.sym_name.data)
            if name in taken:
                raise error_at(function, f"another function already becomes @{name} in `low`")
            taken.add(name)
            emitter.location = function.location
            plan, callers = plan_of(function, self.name), calls[function.sym_name.data]
            if self.target == "cpu":
                lower_plan(plan, kernels, name, describe=True)
                invoke_lowered(function, name, callers)
            elif callers:
                raise error_at(
                    callers[0], "a host cannot call a function that is lowered for a GPU"
                )
            else:
                lower_plan_for_gpu(plan, gpu_kernels, name, describe=True)
            op.body.block.erase_op(function)
        for generated in list(emitter.module.ops):
            op.body.block.add_op(emitter.module.body.block.detach_op(generated))
