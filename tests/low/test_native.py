"""Kernels from the builder, through LLVM and back."""

import ctypes
import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ren.backends.llvm.codegen import compile_assembly, compile_object
from ren.backends.llvm.emit import emit_llvm
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.backends.low_interpreter import Interpreter
from ren.dialects.low.builder import Builder
from ren.dialects.low.printer import print_low
from ren.dialects.low.sets.portable import portable_type
from ren.driver.text import parse
from ren.driver.verify import verify
from ren.errors import RenError

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"


def scaling_kernel():
    """`scale(table, n)`: table[1][i] = low32(table[0][i]) * low32(n), for i < n."""
    b, pointer, word = Builder(), portable_type("ptr"), portable_type("i64")
    with b.function("scale", {"table": pointer, "n": word}, public=True, abi={"n": 1}) as (t, n):
        with b.function("fma", {"x": pointer, "y": pointer, "n": word}, noinline=True) as (x, y, k):
            factor = b.emit("splat.v4i64", k)
            with b.for_(b.const("i64", 0), k, b.const("i64", 4)) as (i,):
                product = b.emit("mul_lo32.v4i64", b.emit("load.v4i64", x, i, stream=1), factor)
                b.perform("store.v4i64", product, y, i, stream=2)
        zero = b.const("i64", 0)
        b.call("fma", b.emit("load.ptr", t, zero), b.emit("load.ptr", t, zero, offset=1), n)
    verify(b.module)
    return b.module


def test_a_kernel_runs_on_arrays_natively_and_interpreted():
    module, target = scaling_kernel(), Target.host()
    source = np.arange(8, dtype=np.uint64) + np.uint64(2**40 + 2**31)
    interpreted, native = np.zeros_like(source), np.zeros_like(source)
    Interpreter(module).call("scale", [source, interpreted], 8)
    code = LoadedCode(compile_object(emit_llvm(module, target), target), target, ["scale"])
    table = (ctypes.c_void_p * 2)(source.ctypes.data, native.ctypes.data)
    code.function("scale", None, ctypes.c_void_p, ctypes.c_int64)(table, 8)
    assert native.tolist() == interpreted.tolist() == [(i + 2**31) * 8 for i in range(8)]


def test_built_code_prints_and_parses():
    text = print_low(scaling_kernel())
    assert "abi(object_function, {n = 1}) @scale(%table: reg<ren.ptr>" in text
    assert print_low(parse(text)) == text
    assert parse(text).body.block.last_op.abi == {"n": 1}


def test_the_builder_makes_while_and_if():
    b, word = Builder(), portable_type("i64")
    with b.function("collatz", {"n": word}, [word]) as (n,):
        zero, one = b.const("i64", 0), b.const("i64", 1)
        with b.while_([n, zero]) as (x, steps):
            x, steps = b.condition(b.emit("cmp.ne.i64", x, one), x, steps)
            with b.if_(b.emit("cmp.eq.i64", b.emit("and.i64", x, one), zero)):
                b.yield_(b.emit("shr_u_imm.i64", x, shift=1))
                b.else_()
                b.yield_(b.emit("add.i64", b.emit("mul.i64", x, b.const("i64", 3)), one))
            b.yield_(*b.results, b.emit("add.i64", steps, one))
        b.return_(b.results[1])
    verify(b.module)
    assert Interpreter(b.module).call("collatz", 27) == [111]


@pytest.mark.parametrize(
    ("cpu", "triple", "instruction", "count"),
    [
        ("x86-64-v3", X86, "vpmuludq", 1),
        ("x86-64-v4", X86, "vpmuludq", 1),
        ("x86-64", X86, "pmuludq", 2),
        ("neoverse-n1", ARM, "umull", 2),
    ],
)
def test_mul_lo32_is_one_multiply_for_each_register(cpu, triple, instruction, count):
    target = Target.named(cpu, triple)
    assert compile_assembly(emit_llvm(scaling_kernel(), target), target).count(instruction) == count


def test_linkage_and_streams_reach_llvm():
    text = emit_llvm(scaling_kernel(), Target.host())
    assert "define internal void @fma.local(" in text
    assert "define dso_local void @scale(" in text
    assert text.count("!noalias") == 2


@pytest.mark.parametrize(
    ("cpu", "triple", "facts"),
    [
        ("x86-64-v2", X86, (128, 16, False)),
        ("haswell", X86, (256, 16, True)),
        ("znver4", X86, (512, 32, True)),
        (None, ARM, (128, 32, True)),
        (None, "riscv64-unknown-linux-gnu", (64, 16, False)),
    ],
)
def test_what_a_target_tells(cpu, triple, facts):
    target = Target.named(cpu, triple)
    assert (target.vector_bits, target.vector_registers, target.has_fma) == facts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("haswel", X86), "did you mean 'haswell'"),
        (("haswell", ARM), "unknown CPU 'haswell'"),
        ((None, "nonsense"), "unknown target triple"),
        (("haswell", X86, "+avx9"), "unknown CPU feature"),
    ],
)
def test_unknown_targets(arguments, message):
    with pytest.raises(RenError, match=message):
        Target.named(*arguments)


def test_code_for_another_cpu_is_refused(monkeypatch):
    monkeypatch.setattr(Target, "host", lambda: Target(X86, "nehalem"))
    monkeypatch.setenv("REN_CPU", "x86-64-v3")
    monkeypatch.setattr(Target, "named", Target.named.__wrapped__)
    with pytest.raises(RenError, match="which lacks avx, avx2"):
        LoadedCode(b"", Target.default(), [])
    with pytest.raises(RenError, match="cannot run on this machine"):
        LoadedCode(b"", Target(ARM, "generic"), [])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_code_is_freed_with_its_handle():
    def is_executable(address):
        rows = (line.split() for line in Path("/proc/self/maps").read_text().splitlines())
        spans = (
            [int(end, 16) for end in span.split("-")] for span, mode, *_ in rows if "x" in mode
        )
        return any(start <= address < end for start, end in spans)

    target = Target.host()
    code = LoadedCode(
        compile_object(emit_llvm(scaling_kernel(), target), target), target, ["scale"]
    )
    address = code.address("scale")
    assert is_executable(address)
    del code
    gc.collect()
    assert not is_executable(address)


def test_loading_needs_no_xdsl_and_refuses_garbage():
    script = """
import sys
from ren.backends.llvm.loader import LoadedCode, Target, RenError
from ren.dialects.low.sniff import is_low
try:
    LoadedCode(b"not an object file", Target.host(), ["f"])
except RenError:
    print("refused", "xdsl" in sys.modules, "lark" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "refused False False\n", done.stderr
