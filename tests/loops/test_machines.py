"""The shipped models against llvm-mca, and the model that a processor gets."""

import re
import subprocess

import pytest

from ren.dialects.low.semantics import Layout
from ren.loops.machine import shipped_machines
from ren.passes.loop.machines import machine_named, model_for, resolved
from ren.runtime.target import Target
from ren.runtime.x86_cpus import X86_CPUS
from support.tools import require

# An opcode and its element, with the instruction on x86-64 (R: a whole register) and on AArch64.
SCALARS = [
    ("load", "i64", "movq (%rax), %rbx", "ldr x0, [x1]"),
    ("add", "i64", "addq %rax, %rbx", "add x0, x1, x2"),
    ("mul", "i64", "imulq %rax, %rbx", "mul x0, x1, x2"),
    ("div_u", "i64", "divq %rbx", "udiv x0, x1, x2"),
]
VECTORS = [
    ("load", "f64", "vmovupd (%rax), R0", "ldr q0, [x1]"),
    ("store", "f64", "vmovupd R0, (%rax)", "str q0, [x1]"),
    ("fma", "f64", "vfmadd231pd R1, R2, R0", "fmla v0.2d, v1.2d, v2.2d"),
    ("fmul", "f64", "vmulpd R1, R2, R0", "fmul v0.2d, v1.2d, v2.2d"),
    ("fadd", "f64", "vaddpd R1, R2, R0", "fadd v0.2d, v1.2d, v2.2d"),
    ("fdiv", "f64", "vdivpd R1, R2, R0", "fdiv v0.2d, v1.2d, v2.2d"),
    ("sqrt", "f64", "vsqrtpd R1, R0", "fsqrt v0.2d, v1.2d"),
    ("round", "f64", "vroundpd $0, R1, R0", "frintn v0.2d, v1.2d"),
    ("mul_lo32", "i64", "vpmuludq R1, R2, R0", "umull v0.2d, v1.2s, v2.2s"),
    ("mul", "i32", "vpmulld R1, R2, R0", "mul v0.4s, v1.4s, v2.4s"),
    ("shl", "i64", "vpsllq $3, R1, R0", "shl v0.2d, v1.2d, #3"),
    ("add", "i64", "vpaddq R1, R2, R0", "add v0.2d, v1.2d, v2.2d"),
]
PROCESSORS = {
    **{f"zen{number}": f"znver{number}" for number in (2, 3, 4, 5)},
    **{name: name for name in ("nehalem", "skylake", "neoverse-v2")},
    "icelake": "icelake-server",
}
# Where we take another figure on purpose.
DEPARTURES = {
    # It does two loads and one store a cycle; LLVM counts its three address units for each.
    "zen2": {"load.v4f64", "store.v4f64"},
    # These take two turns at 512 bits like all else; LLVM has the rates of 256 bits.
    "zen4": {"load.v8f64", "store.v8f64", "shl.v8i64"},
    # LLVM has Zen 4's divider, and its one multiplier where there are three.
    "zen5": {"div_u.i64", "mul.i64"},
    # LLVM leaves out the time in microcode.
    "skylake": {"div_u.i64"},
    # LLVM has Skylake's divider, and counts a port that is closed to 512-bit instructions.
    "icelake": {
        "div_u.i64",
        "store.v8f64",
        "round.v8f64",
        "add.v8i64",
        "mul_lo32.v8i64",
        "mul.v16i32",
    },
}
# LLVM 19 gives Zen 5 the rates of Zen 4, whose pipes are half as wide.
WIDER_THAN_LLVM = {"zen5": 2}


def by_llvm_mca(cpu, instructions):
    """The latency of each, and the cycles between two that are independent."""
    triple = "aarch64" if cpu.startswith("neoverse") else "x86_64"
    command = [require("llvm-mca-19"), f"-mtriple={triple}", f"-mcpu={cpu}", "-iterations=1"]
    text = "\n".join(instructions)
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert not done.stderr
    rows = re.findall(r"(?m)^ \d+ +(\d+) +(\d+\.\d\d) ", done.stdout)
    return [(int(latency), float(interval)) for latency, interval in rows]


@pytest.mark.parametrize("name", PROCESSORS)
def test_a_model_agrees_with_llvm_mca(name):
    machine = machine_named(name)
    bits = machine.registers["vector"].bits
    probes = {}
    for row in (*SCALARS, *VECTORS):
        opcode, element, x86, arm = row
        layout = Layout(element, bits // int(element[1:]) if row in VECTORS else 1)
        x86 = x86.replace("R", {128: "%xmm", 256: "%ymm", 512: "%zmm"}[bits])
        x86 = x86.replace("vround", "vrndscale") if bits == 512 else x86
        if (name, opcode) != ("nehalem", "fma"):
            probes[opcode, layout] = arm if name == "neoverse-v2" else x86
    theirs, differing = by_llvm_mca(PROCESSORS[name], probes.values()), set()
    for (opcode, layout), (latency, interval) in zip(probes, theirs, strict=True):
        cost = machine.cost(opcode, *layout, layout.bits)
        ours = cost.occupancy / machine.resources[cost.resource]
        # A store's latency is that of forwarding, and scalar loads share the vectors' two units.
        is_timely = opcode == "store" or abs(cost.latency - latency) <= max(1, latency / 8)
        least = 0.74 / WIDER_THAN_LLVM.get(name, 1)
        keeps_up = (opcode, layout.lanes) == ("load", 1) or least < ours / interval < 1.35
        if not (is_timely and keeps_up):
            differing.add(f"{opcode}.{layout}")
    assert differing == DEPARTURES.get(name, set())


def test_every_model_of_a_cpu_is_checked():
    assert {name for name in shipped_machines() if machine_named(name).core} == set(PROCESSORS)


def test_every_processor_gets_a_model_with_its_registers():
    targets = [Target("x86_64-linux-gnu", cpu) for cpu in X86_CPUS]
    targets += [Target("x86_64-linux-gnu", "znver4", "-avx512f"), Target("aarch64-linux-gnu", "")]
    for target in targets:
        vector = machine_named(model_for(target)).registers["vector"]
        assert vector == (target.vector_registers, target.vector_bits), target


@pytest.mark.parametrize(
    ("cpu", "model"), [("znver3", "zen3"), ("znver5", "zen5"), ("sapphirerapids", "icelake")]
)
def test_the_host_is_the_processor_that_code_is_compiled_for(cpu, model, monkeypatch):
    monkeypatch.setattr(Target, "default", lambda: Target("x86_64-linux-gnu", cpu))
    assert resolved("host") == model
