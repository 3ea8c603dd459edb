"""Objects and headers, as a C programmer uses them."""

import ctypes
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ren
from ren import Domain, Poly, RenError, rlwe
from ren.errors import RenWarning, listening
from ren.runtime.memory import _Pool
from ren.translate.native import ObjectFile
from support.c_programs import c_main, call_of, random_arrays, run_c, save, words
from support.tools import require

EXAMPLES = Path(__file__).parents[2] / "examples"
TYPES = "!c = !ring.poly<8, [17, 97], coeff>\n"
PRODUCT = f"""{TYPES}func.func @f(%a: !c, %b: !c) -> (!c, !c) {{
  %p = ring.mul %a, %b : !c
  %s = ring.sub %p, %b : !c
  func.return %p, %s : !c, !c
}}"""
# A constant's NTT is computed once, and so is that of an argument that is marked constant.
SETUP = f"""{TYPES}func.func @f(%a: !c, %key: !c {{ring.constant}}) -> !c {{
  %c = ring.dense {{residues = dense<{[[*range(8)], [*range(50, 58)]]}> : tensor<2x8xi64>}} : !c
  %p = ring.mul %a, %c : !c
  %q = ring.mul %p, %key : !c
  func.return %q : !c
}}"""
PADDED = f"""!e = !ring.poly<512, [12289], ntt>
!c = !ring.poly<512, [12289], coeff>
func.func @f(%a: !e) -> !e {{
  %c = ring.dense {{residues = dense<{[[*range(512)]]}> : tensor<1x512xi64>}} : !c
  %e = ring.ntt %c : !c -> !e
  %p = ring.mul %a, %e : !e
  func.return %p : !e
}}"""


def negation(name, visibility=""):
    body = "%n = ring.neg %a : !c func.return %n : !c"
    return f'func.func {visibility} @"{name}"(%a: !c) -> !c {{ {body} }}\n'


def after(pipeline, text):
    ren.run_pipeline(module := ren.parse(text), pipeline)
    return ren.parse(ren.print_ir(module))


def symbols(path, *flags):
    listing = subprocess.check_output([require("nm"), *flags, path], text=True)
    # Each function has a second name, which ties it to its header.
    return {re.sub(r"_[0-9a-f]{16}$", "", line.split()[-1]) for line in listing.splitlines()}


def test_the_example_multiplies_ciphertexts(tmp_path):
    source = EXAMPLES / "c" / "multiply.mlir"
    save(ObjectFile(ren.parse_file(source)), tmp_path, "multiply")
    flags = ["-Wall", "-Werror", "-I.", "multiply.o", "-o", "multiply", "-lm", "-pthread"]
    subprocess.run([require("cc"), source.with_name("main.c"), *flags], cwd=tmp_path, check=True)
    labels = ren.compile(source, device="python").inputs
    arrays = random_arrays(labels)
    (tmp_path / "in").write_bytes(words(arrays))
    subprocess.run(["./multiply", "in", "out"], cwd=tmp_path, check=True)

    polys = [Poly.from_residues(a, *label) for a, label in zip(arrays, labels, strict=True)]
    key = rlwe.KeySwitchKey([polys[4:6], polys[6:8], polys[8:]])
    product = ren.jit(rlwe.multiply)(polys[:2], polys[2:4], key)
    assert (tmp_path / "out").read_bytes() == b"".join(p.tobytes(Domain.NTT) for p in product)


def test_an_object_holds_nothing_that_was_left_in_memory(monkeypatch):
    """That could be a secret key's. Buffers and tables have gaps that nothing writes."""
    take, empty, stale = _Pool.take, np.empty, 0xA7

    def used(array):
        array.view(np.uint8).fill(stale)
        return array

    monkeypatch.setattr(_Pool, "take", lambda *given: (used((it := take(*given))[0]), it[1]))
    monkeypatch.setattr(np, "empty", lambda *given, **more: used(empty(*given, **more)))
    compiled = ObjectFile(ren.parse(PADDED))
    assert "ren.lasting" in compiled.llvm()
    assert bytes([stale]) * 4 not in compiled.code()


def test_every_stage_links_into_one_program(tmp_path):
    stages = ["", "simplify,lower-ops", "ren-pipeline", "ren-optimize", "ren-optimize,ring-to-low"]
    compiled = [ObjectFile(after(s, SETUP), prefix=f"s{i}_") for i, s in enumerate(stages)]
    compiled.append(ObjectFile(ren.parse(SETUP), prefix="s5_", optimize=False))
    assert "ren.lasting" in compiled[0].llvm()
    assert re.search(r"setup = [1-9]", ren.print_ir(after(stages[-1], SETUP)))
    reference, body, given, expected = ren.compile(SETUP, device="python"), "", b"", b""
    for number, each in enumerate(compiled):
        save(each, tmp_path, f"s{number}")
        for threads in (1, 3):  # Each call has another key.
            arrays = random_arrays(reference.inputs, seed=len(body))
            body += call_of(f"s{number}_f", reference, threads)
            given, expected = given + words(arrays), expected + words(reference.run(*arrays))
    assert run_c(tmp_path, c_main([f"s{i}" for i in range(6)], body), given) == expected
    assert symbols(tmp_path / "s0.o", "-g", "--defined-only") == {"s0_f", "s0_f_parallel"}
    libc = {"memset", "pthread_create", "pthread_join", "sched_yield", "_GLOBAL_OFFSET_TABLE_"}
    libc |= {"feholdexcept", "fesetround", "fesetenv"}
    assert symbols(tmp_path / "s0.o", "-u") <= libc


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    folder = tmp_path_factory.mktemp("product")
    save(ObjectFile(ren.parse(PRODUCT)), folder, "f")
    return folder


def test_statuses_in_cxx(product):
    body = """
    alignas(REN_ALIGNMENT) static char space[REN_F_PARALLEL_WORKSPACE_SIZE(2) + 256];
    static uint64_t m[80];
    const size_t size = REN_F_WORKSPACE_SIZE;
    uint64_t *a = m, *b = m + 16, *p = m + 32, *s = m + 48, *inside = (uint64_t *)(space + size);
    for (uint64_t &word : m) word = 5;
    #define EXPECT(status, call) if ((call) != (status)) printf("%s\\n", #call);
    EXPECT(REN_NULL_POINTER, ren_f(NULL, b, p, s, space, size))
    EXPECT(REN_NULL_POINTER, ren_f(a, b, p, NULL, space, size))
    EXPECT(REN_NULL_POINTER, ren_f(a, b, p, s, NULL, size))
    EXPECT(REN_MISALIGNED, ren_f(a, b, p, s, space + 32, size))
    EXPECT(REN_MISALIGNED, ren_f(a, b, p, (uint64_t *)((char *)s + 4), space, size))
    EXPECT(REN_WORKSPACE_TOO_SMALL, ren_f(a, b, p, s, space, size - 1))
    EXPECT(REN_WORKSPACE_TOO_SMALL, ren_f_parallel(a, b, p, s, space, size, 2))
    EXPECT(REN_OVERLAP, ren_f(a, b, a, s, space, size))
    EXPECT(REN_OVERLAP, ren_f(a, b, p - 1, s, space, size))
    EXPECT(REN_OVERLAP, ren_f(a, b, s, p + 1, space, size))
    EXPECT(REN_OVERLAP, ren_f(inside - 1, b, p, s, space, size))
    EXPECT(REN_OVERLAP, ren_f(a, b, p, inside - 1, space, size))
    EXPECT(REN_BAD_THREAD_COUNT, ren_f_parallel(a, b, p, s, space, sizeof space, 0))
    EXPECT(REN_BAD_THREAD_COUNT, ren_f_parallel(a, b, p, s, space, (size_t)-1, 257))
    for (uint64_t word : m) EXPECT(5, word)
    EXPECT(REN_OK, ren_f(a, b, p, s, space, size))
    EXPECT(REN_OK, ren_f(a, a + 1, p, inside, space, size))
    EXPECT(REN_OK, ren_f_parallel(a, a, p, s, space, sizeof space, 2))
    const uint64_t moduli[] = REN_F_OUT0_MODULI;
    printf("%d %d %d", (int)p[15], (int)moduli[1], REN_F_OUT0_IS_NTT);"""
    said = run_c(product, c_main(["f", "f"], body), compiler=("c++", "-std=c++11"))
    assert said.decode() == f"{8 * 25 % 97} 97 0"


def test_the_caller_does_the_work_of_threads_that_cannot_start(product):
    reference = ren.compile(PRODUCT, device="python")
    arrays = random_arrays(reference.inputs)
    refusal = "int pthread_create(void) { return putchar('!'); }\n"
    source = c_main(["f"], call_of("ren_f", reference, 4)) + refusal
    assert run_c(product, source, words(arrays)) == b"!" + words(reference.run(*arrays))


def test_calls_from_many_threads_into_a_shared_library(product):
    subprocess.run([require("cc"), "-shared", "f.o", "-o", "f.so"], cwd=product, check=True)
    function = ctypes.CDLL(str(product / "f.so")).ren_f_parallel
    function.argtypes = [*[ctypes.c_void_p] * 5, ctypes.c_size_t, ctypes.c_uint]
    reference = ren.compile(PRODUCT, device="python")

    def agrees(seed):
        arrays, space = random_arrays(reference.inputs, seed), np.empty(1 << 16, np.uint8)
        results, expected = np.zeros((2, 2, 8), np.uint64), words(reference.run(*arrays))
        pointers = [each.ctypes.data for each in (*arrays, *results)]
        start = -(-space.ctypes.data // 64) * 64
        return all(
            function(*pointers, start, 1 << 15, 1 + run % 4) == 0 and results.tobytes() == expected
            for run in range(200)
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(8)))


def test_names_from_the_ir_stay_text(tmp_path):
    names = ["main", "int", "exp", "memset", "9 lives", "*/ #error \\0A", "a\\22b", "@at"]
    text = TYPES + "".join(map(negation, names)) + negation("unused", "private")
    save(ObjectFile(ren.parse(text.replace("%a", "%errno.-$"))), tmp_path, "names")
    spelled = ["main", "int", "exp", "memset", "9_lives", "____error__", "a_b", "_at"]
    plain = {name for name in symbols(tmp_path / "names.o", "-g") if "parallel" not in name}
    assert {name for name in plain if name.startswith("ren")} == {f"ren_{n}" for n in spelled}
    reference = ren.compile(TYPES + negation("f"), device="python")
    (array,) = random_arrays(reference.inputs)
    body = "".join(call_of(f"ren_{name}", reference, 1) for name in spelled)
    said = run_c(tmp_path, c_main(["names"], body), words([array] * len(names)))
    assert said == words(reference.run(array)) * len(names)


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a.b", "a_b"], {}, "3:1: error: the symbol 'ren_a_b' is used"),
        (["f", "f_parallel"], {}, "the symbol 'ren_f_parallel' is used twice"),
        (["f", "F"], {}, r"the names of the macros REN_F_\* are used twice"),
        (["int"], {"prefix": ""}, "'int' cannot be a name in C"),
        (["OK"], {"prefix": "REN_"}, "'REN_OK' cannot be a name in C"),
        (["create"], {"prefix": "pthread_"}, "'pthread_create' cannot be the symbol"),
        (["f"], {"prefix": "a b"}, "a prefix is the start of a C name"),
        (["f"], {"entry": "g"}, "there is no function 'g'"),
        ([], {}, "the input has no function to compile"),
    ],
)
def test_names_that_cannot_be(names, options, message):
    with pytest.raises(RenError, match=message):
        ObjectFile(ren.parse(TYPES + "".join(map(negation, names))), **options).header()


LOW = """
low.func.decl import(native, "labs") target<ren.portable> @magnitude(%x: I64) -> (I64)
low.func.def target<ren.portable> @hidden(%x: I64) -> (I64) asm {
  %y = low.func.call @magnitude(%x) : (I64) -> (I64)
  return %y
}
low.func.def public target<ren.portable> @both(%int: I64, %v: V4) -> (I64, V4) asm {
  %y = low.func.call @hidden(%int) : (I64) -> (I64)
  %w = fmul.v4f64 %v, %v
  return %y, %w
}
low.func.def target<ren.portable> export("is_odd") @odd(%x: I64) -> (reg<ren.s : i1>) asm {
  %one = const.i64 1
  %bit = and.i64 %x, %one
  %odd = cmp.eq.i64 %bit, %one
  return %odd
}
""".replace("I64", "reg<ren.s : i64>").replace("V4", "reg<ren.v : vector<4xf64>>")


def test_hand_written_low(tmp_path):
    save(ObjectFile(ren.parse(LOW)), tmp_path, "low")
    save(ObjectFile(ren.parse_file(EXAMPLES / "low" / "square.loom")), tmp_path, "square")
    assert symbols(tmp_path / "low.o", "-g", "--defined-only") == {"both", "is_odd"}
    body = """double v[4] = {1, 2, 3, 4}, w[4]; int64_t y;
    both(-7, v, &y, w); square(w, 4);
    printf("%d %g %d %d", (int)y, w[2], is_odd(6), is_odd(255));"""
    assert run_c(tmp_path, c_main(["low", "square"], body)) == b"7 81 0 1"


def test_a_low_name_from_the_c_library_gets_a_warning():
    module, heard = ren.parse(LOW.replace("@both", "@free")), []
    with listening(heard.append):
        ObjectFile(module, prefix="my_")
        assert heard == []
        ObjectFile(module)
    assert "warning: 'free' would replace the C library's" in str(*heard)
    with pytest.warns(RenWarning, match="warning: 'free' would replace"):
        ObjectFile(module)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "map_', 'name = "other_', r"@other_\S+ is missing"),
        ("version = 2", "version = 3", "is of version 3, but this Ren reads up to version 2"),
        ("workspace = ", "workspace = -1", "the entry's description is damaged"),
        ('element = "i32"', 'element = "x"', "the entry's description is damaged"),
    ],
)
def test_edited_lowered_text(old, new, message):
    text = ren.print_ir(after("ren-optimize,ring-to-low", PRODUCT)).replace(old, new)
    with pytest.raises(RenError, match=message):
        ObjectFile(ren.parse(text), entry="f")
