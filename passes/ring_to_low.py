"""ring-to-low: generate `low` code for each kernel, and describe each routine's launches.

Needs: kernels (kernelize has run), or a plan.
Leaves: only `low`, and the functions that invoke it. Each routine is an entry with no code, whose
attributes hold the signature, tables, workspace and launches.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass

from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.attributes import Word
from ren.dialects.low.descriptors import PORTABLE
from ren.errors import RenError
from ren.passes.conversion import plan_of, ring_functions
from ren.passes.gpu import kernels as gpu
from ren.passes.gpu.dispatch import MAX_THREADS
from ren.passes.gpu.program import lower_plan_for_gpu
from ren.passes.host.functions import (
    is_call_list,
    is_integer,
    is_no_inline,
    is_private,
    is_ring_function,
    is_ring_op,
)
from ren.passes.host.invoke import calls_by_callee, invoke_lowered
from ren.passes.limb import split_limbs
from ren.passes.loop.machines import resolved
from ren.passes.lowering.library import Library
from ren.passes.lowering.program import lower_plan
from ren.passes.lowering.tuning import kernel_module
from ren.runtime.manifest import Manifest
from ren.runtime.target import Target
from ren.runtime.widths import Vectors


@dataclass(frozen=True)
class RingToLow(ModulePass):
    name = "ring-to-low"

    vector_bits: int | None = None
    """The width of the vectors, by default the processor's. Any can run the result, if slowly."""
    fma: bool | None = None
    """Whether primes of up to 50 bits may use doubles. By default, if the processor has FMA."""
    ifma: bool | None = None
    """Whether 52-bit products may be used. By default, if the processor has AVX-512 IFMA and
    neither option above is given."""
    checked: bool = False
    """Assert each range that the analysis claims. A false one traps."""
    target: str = "cpu"
    """Or `gpu`, for kernels in which a thread is one lane. They never use vectors or doubles."""
    machine: str | None = None
    """The model, as for modulo-schedule, that chooses each CPU kernel's arithmetic and tunes it.
    By default `host`; with both `vector-bits` and `fma`, `zen5` for 512 bits, else `zen3`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.vector_bits not in (None, 32, 64, 128, 256, 512):
            raise RenError(f"vector-bits must be 32, 64, 128, 256 or 512, not {self.vector_bits}")
        if self.target not in ("cpu", "gpu"):
            raise RenError(f"target must be cpu or gpu, not '{self.target}'")
        functions, calls = ring_functions(op), calls_by_callee(op)
        for other in (each for each in op.ops if not is_ring_function(each)):
            left = (inner for inner in other.walk() if not is_integer(inner))
            if any(map(is_ring_op, left)) and not is_call_list(other):
                raise error_at(other, "ring-to-low lowers only functions from polys to polys")
        vectors = self._vectors()
        generate = partial(kernel_module, vectors=vectors)
        on_cpu = Library(partial(generate, checked=self.checked))
        on_gpu = Library(partial(gpu.kernel_module, most_threads=MAX_THREADS, checked=self.checked))
        library = (on_cpu if self.target == "cpu" else on_gpu).module.body.block
        split, taken = replace(split_limbs.STEP, name=self.name), set()
        for function in functions:
            name = re.sub(r"[^A-Za-z0-9_]|^(?=\d)|^$", "_", function.sym_name.data)
            if name in taken:
                raise error_at(function, f"another function already becomes @{name} in `low`")
            taken.add(name)
            plan = plan_of(function, [split])
            if self.target == "cpu":
                manifest = lower_plan(plan, vectors, on_cpu)
            else:
                manifest = lower_plan_for_gpu(plan, on_gpu)
            callers = calls[function.sym_name.data]
            library.add_op(self._entry(function, manifest._replace(name=name), bool(callers)))
            invoke_lowered(function, name, callers)
            for generated in list(library.ops):
                for inner in generated.walk():
                    inner.location = function.location
                op.body.block.add_op(library.detach_op(generated))
            op.body.block.erase_op(function)

    def _vectors(self) -> Vectors:
        bits, fma, ifma = self.vector_bits, self.fma, self.ifma
        if ifma is None:
            ifma = bits is None and fma is None and Target.default().has_ifma
        if bits is None or fma is None:
            target = Target.default()
            bits, fma = bits or target.vector_bits, target.has_fma if fma is None else fma
        return Vectors(bits, fma, ifma, resolved(self._machine()))

    def _machine(self) -> str:
        if self.machine is not None:
            return self.machine
        if self.vector_bits is None or self.fma is None:
            return "host"
        return "zen5" if self.vector_bits == 512 else "zen3"  # The same text on every machine.

    def _entry(self, function: FuncOp, manifest: Manifest, is_called: bool) -> Operation:
        kind = Word("object_function" if self.target == "cpu" else "command_program")
        return ops.FuncOp(
            *(manifest.name, PORTABLE, (), (), Region(Block([ops.ReturnOp()]))),
            asm=True,
            public=not (is_called and is_private(function)) or is_no_inline(function),
            abi=[kind, manifest.to_data()],
        )
