"""The machine model that a name or a processor stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ren.runtime.target import Target

if TYPE_CHECKING:
    from ren.loops.machine import Machine

HOST = "host"

_FOR_AMD = {
    ("znver1", 256): "zen2",
    ("znver2", 256): "zen2",
    ("znver4", 512): "zen4",
}


def model_for(target: Target) -> str:
    """The shipped model that is nearest in timing, of those with the target's vector registers."""
    if target.architecture != "x86_64":
        return "neoverse-v2"
    bits = target.vector_bits
    if target.cpu.startswith("znver") and bits > 128:
        return _FOR_AMD.get((target.cpu, bits), "zen5" if bits == 512 else "zen3")
    return {128: "nehalem", 256: "skylake", 512: "icelake"}[bits]


def resolved(name: str) -> str:
    """A name that means the same on every machine."""
    return model_for(Target.default()) if name.lower() == HOST else name


def machine_named(name: str) -> Machine:
    # A program that is in the cache needs only the name.
    from ren.dialects.low.semantics import Opcode
    from ren.loops.machine import load_machine

    return load_machine(resolved(name), frozenset({*Opcode, "copy", "call"}))
