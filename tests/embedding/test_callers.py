"""What the calling program has done, or left undone, gives no wrong result."""

import ctypes
import platform
import struct
import subprocess

import pytest

import ren
from ren import RingSpec, ntt_primes
from ren.backends.cpu import runtime
from ren.translate.native import ObjectFile
from support.c_programs import c_main, call_of, random_arrays, run_c, save, words
from support.tools import require

MODES = {"x86_64": (0x400, 0x800, 0xC00), "aarch64": (0x400000, 0x800000, 0xC00000)}


def product(ring):
    return f"""!c = !ring.poly<{ring.n}, {list(ring.moduli)}, coeff>
    func.func @f(%a: !c, %b: !c) -> (!c, !c) {{
      %ab = ring.mul %a, %b : !c
      %ba = ring.rotate %ab, 3 : !c
      %back = ring.rotate %ba, -3 : !c
      %same = ring.sub %a, %b : !c
      func.return %back, %same : !c, !c
    }}"""


DOUBLES = RingSpec(64, ntt_primes(64, [45, 50, 50]))


def with_zeros(program):
    a, b = random_arrays(program.inputs)
    b[:, ::2] = a[:, ::2]
    a[2] = 0
    return a, b


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("mode", MODES.get(platform.machine(), ()))
def test_any_rounding_mode_in_process(mode, threads, monkeypatch):
    monkeypatch.setenv("REN_THREADS", threads)
    monkeypatch.setattr(runtime, "BYTES_PER_THREAD", 1)
    reference, libm = ren.compile(product(DOUBLES), device="python"), ctypes.CDLL("libm.so.6")
    arrays = with_zeros(reference)
    expected, program = words(reference.run(*arrays)), ren.compile(product(DOUBLES), device="cpu")
    assert libm.fesetround(mode) == 0
    try:
        found, after = [words(program.run(*arrays)) for _ in range(5)], libm.fegetround()
    finally:
        libm.fesetround(0)
    assert (found, after) == ([expected] * 5, mode)


@pytest.mark.parametrize("threads", [1, 3])
def test_any_rounding_mode_in_c(threads, tmp_path):
    save(ObjectFile(ren.parse(product(DOUBLES))), tmp_path, "f")
    reference = ren.compile(product(DOUBLES), device="python")
    arrays, call = with_zeros(reference), call_of("ren_f", reference, threads)
    body = f"fesetround(FE_DOWNWARD); {call} return fegetround() != FE_DOWNWARD;"
    source = f"#include <fenv.h>\n{c_main(['f'], body)}"
    assert run_c(tmp_path, source, words(arrays)) == words(reference.run(*arrays))


@pytest.mark.parametrize(
    ("bits", "check", "said"), [(32, True, b"0 96"), (64, True, b"0 96"), (64, False, b"0 0")]
)
def test_a_word_that_is_no_residue_is_refused(bits, check, said, tmp_path):
    text = product(RingSpec(8, [17, 97])).replace(
        "coeff>", "coeff, i32>" if bits == 32 else "coeff>"
    )
    save(ObjectFile(ren.parse(text), check=check), tmp_path, "f")
    body = f"""static _Alignas(64) char space[REN_F_WORKSPACE_SIZE];
    uint{bits}_t in[32], out[32], moduli[] = REN_F_IN0_MODULI;
    int refused = 0;
    #define CALL ren_f(in, in + 16, out, out + 16, space, sizeof space)
    for (int i = 0; i < 32; i++) in[i] = moduli[i / 8 % 2] - 1;
    for (int i = 0; i < 32; i++) {{
      uint{bits}_t good = in[i], bad[] = {{good + 1, 1ull << {bits - 1}, -1}};
      for (int k = 0; k < 3; k++) in[i] = bad[k], refused += CALL == REN_NOT_A_RESIDUE;
      in[i] = good;
    }}
    printf("%d %d", CALL, refused);"""
    assert run_c(tmp_path, c_main(["f"], body)) == said


FLOATS = """
func.func @floats(%a: f64, %zero: i64) -> (f64, f64, f64, f32) {
  %tenth = arith.constant 0.1 : f64
  %seven = arith.constant 0.7 : f64
  %folded = arith.divf %tenth, %seven : f64
  %divided = arith.divf %a, %seven : f64
  %unsigned = arith.uitofp %zero : i64 to f64
  %narrow = arith.truncf %a : f64 to f32
  return %folded, %divided, %unsigned, %narrow : f64, f64, f64, f32
}
func.func @quotient(%a: f64) -> f64 {
  %seven = arith.constant 0.7 : f64
  %divided = arith.divf %a, %seven : f64
  return %divided : f64
}"""
NEAREST = struct.pack("dddf", 0.1 / 0.7, 0.1 / 0.7, 0.0, 0.1)


@pytest.mark.parametrize("device", ["cpu", "python"])
@pytest.mark.parametrize("mode", MODES.get(platform.machine(), ()))
def test_floats_round_to_nearest_in_process(mode, device):
    libm = ctypes.CDLL("libm.so.6")
    assert libm.fesetround(mode) == 0
    try:
        ren.run_pipeline(module := ren.parse(FLOATS), "canonicalize")
        found = ren.compile(ren.print_ir(module), "floats", device)(0.1, 0)
        after = libm.fegetround()
    finally:
        libm.fesetround(0)
    assert (struct.pack("dddf", *found), after) == (NEAREST, mode)


@pytest.mark.parametrize("machine", ["host", "aarch64"])
def test_floats_round_to_nearest_in_c(machine, tmp_path):
    triple, tools = None, {}
    if machine == "aarch64":
        triple = "aarch64-linux-gnu"
        tools = {"compiler": (f"{triple}-gcc", "-static"), "emulator": ("qemu-aarch64",)}
    save(ObjectFile(ren.parse(FLOATS), triple=triple), tmp_path, "f")
    body = """struct { double a, b, c; float d; } r;
    fesetround(FE_DOWNWARD);
    floats(0.1, 0, &r.a, &r.b, &r.c, &r.d);
    fwrite(&r, 28, 1, stdout);
    return quotient(0.1) != r.b || fegetround() != FE_DOWNWARD;"""
    assert run_c(tmp_path, f"#include <fenv.h>\n{c_main(['f'], body)}", **tools) == NEAREST


LOW = "low.func.def public target<ren.portable> @g(%a: reg<ren.s : {}>) asm {{\n  return\n}}"


@pytest.mark.parametrize("compiler", ["cc", "c++"])
@pytest.mark.parametrize(
    ("old", "new", "call"),
    [
        (product(RingSpec(8, [17, 97])), product(RingSpec(8, [17, 113])), "ren_f(0,0,0,0,0,0)"),
        (product(RingSpec(8, [17])), product(RingSpec(4, [17])), "ren_f_parallel(0,0,0,0,0,0,1)"),
        (LOW.format("i32"), LOW.format("f64"), "g(1)"),
    ],
    ids=["moduli", "degree", "low"],
)
def test_a_stale_header_does_not_link(compiler, old, new, call, tmp_path):
    def link():
        command = [
            require(compiler),
            "main.c",
            "f.o",
            "-O2",
            "-Wl,--gc-sections",
            "-lm",
            "-pthread",
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "main.c").write_text(c_main(["f"], f"{call};"))
    save(ObjectFile(ren.parse(old)), tmp_path, "f")
    assert link().returncode == 0
    (tmp_path / "f.o").write_bytes(ObjectFile(ren.parse(new)).code())
    assert "undefined" in link().stderr
