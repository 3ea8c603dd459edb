"""The same words on every processor, for every class of prime."""

import platform
import re
from functools import cache

import pytest

import ren
from ren import Poly, RenError, RingSpec, dtypes, ntt_primes
from ren.translate.native import ObjectFile
from support.c_programs import c_main, call_of, random_arrays, run_c, save, words

N = 256  # Enough for the transposed stages at 16 lanes.
WIDE = RingSpec(N, ntt_primes(N, [30, 31, 45, 50, 60, 62]))
NARROW = RingSpec(N, ntt_primes(N, [30, 31]), dtypes.uint32)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles from x86-64")


def mix(a, b):
    return (a * a).intt(), a.rescale(a.ring.moduli[:-1]).intt(), (b * 12345 - b).intt()


def exported(function, *rings):
    return ren.export(function, *(Poly([0] * ring.n, ring, "python") for ring in rings))


@cache
def text():
    return exported(mix, WIDE, NARROW)


def assembly(**target):
    product = exported(lambda a: a.automorphism(3) * 12345, WIDE[1:3])
    return ObjectFile(ren.parse(product), **target).assembly()


def check_words(compiled, folder, **tools):
    reference = ren.compile(text(), device="python")
    arrays = random_arrays(reference.inputs)
    save(compiled, folder, "mix")
    source = c_main(["mix"], call_of("ren_mix", reference, 1) + call_of("ren_mix", reference, 2))
    assert run_c(folder, source, words(arrays) * 2, **tools) == words(reference.run(*arrays)) * 2


def test_aarch64_uses_neon(tmp_path):
    compiled = ObjectFile(ren.parse(text()), triple="aarch64-linux-gnu")
    code = assembly(triple="aarch64-linux-gnu")
    assert re.search(r"fml[as]\s+v\d+\.2d", code) and re.search(r"mul\s+v\d+\.4s", code)
    tools = {"compiler": ("aarch64-linux-gnu-gcc", "-static"), "emulator": ("qemu-aarch64",)}
    check_words(compiled, tmp_path, **tools)


def test_baseline_x86_64_runs_without_avx(tmp_path):
    compiled = ObjectFile(ren.parse(text()), cpu="x86-64")
    check_words(compiled, tmp_path, emulator=("qemu-x86_64", "-cpu", "qemu64"))


def test_x86_64_v4_has_512_bit_registers_and_its_low_runs_here(tmp_path):
    assert re.search(r"vfn?m(add|sub)\d+pd\s.*%zmm", assembly(cpu="x86-64-v4"))
    module = ren.parse(text())
    ren.run_pipeline(module, "ren-optimize,ring-to-low{vector-bits=512}", verify_each=False)
    types = set(map(str, {type_ for op in module.walk() for type_ in op.result_types}))
    assert {f"!low.reg<ren.v : vector<{t}>>" for t in ("8xf64", "8xi64", "16xi32")} <= types
    check_words(ObjectFile(module), tmp_path)


def test_mach_o():
    module = ren.parse(exported(lambda a: -a, RingSpec(2, [17])))
    assert ObjectFile(module, triple="arm64-apple-macos").code().startswith(b"\xcf\xfa\xed\xfe")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cpu": "znver22"}, "unknown x86-64 CPU 'znver22'; did you mean"),
        ({"cpu": "znver2", "triple": "aarch64-linux-gnu"}, "unknown CPU 'znver2' for aarch64"),
        ({"cpu": "native", "triple": "aarch64-linux-gnu"}, "cannot run code for aarch64"),
        ({"triple": "nvptx64"}, "a triple starts with x86_64 or aarch64"),
        ({"triple": "aarch64_be-linux-gnu"}, "a triple starts with"),
        ({"triple": 'x86_64-"\n*/'}, "a triple starts with"),
        ({"triple": "x86_64-linux-gnux32"}, "64-bit pointers"),
        ({"triple": "x86_64-pc-windows-msvc"}, "POSIX threads"),
    ],
)
def test_targets_that_are_refused(options, message):
    with pytest.raises(RenError, match=message):
        ObjectFile(ren.parse(""), **options)
