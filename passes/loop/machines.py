"""The machine model that a name or a processor stands for."""

from __future__ import annotations

from ren.dialects.low.semantics import Opcode
from ren.loops.machine import Machine, load_machine
from ren.runtime.target import Target

HOST = "host"

_OPCODES = frozenset({*Opcode, "copy", "call"})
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
    return load_machine(resolved(name), _OPCODES)
