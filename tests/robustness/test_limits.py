"""Each limit in docs/limits.md is refused with a short message that states it."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import ren
from ren import RenError, RingSpec, ntt_primes
from ren.loops import LoopBody, OpNode, modulo_schedule
from ren.support import files

SCALAR = "reg<ren.s : i64>"


def ring(body="%y = ring.neg %x : !p", shape="4, [17]"):
    header = f"!p = !ring.poly<{shape}, coeff>\nfunc.func @f(%x: !p) -> !p"
    return f"{header} {{\n{body}\nfunc.return %y : !p\n}}"


def low(body="", parameters=f"%n: {SCALAR}", target="ren.portable"):
    return f"low.func.def public target<{target}> @f({parameters}) asm {{\n{body}\nreturn\n}}"


def nested_loops(depth):
    loop = "low.scf.for signed [%n to %n step %n] do(%i{}: " + SCALAR + ") {{\n"
    return low("".join(map(loop.format, range(depth))) + "}\n" * depth)


def doubling_calls(count):
    text = ring().replace("@f", "@f0")
    for k in range(count):
        calls = (f"%{b} = func.call @f{k}(%{a}) : (!p) -> !p" for a, b in ("xt", "ty"))
        text += ring("\n".join(calls)).partition("coeff>")[2].replace("@f(", f"@f{k + 1}(")
    return text


def loop(latency=1, distance=1):
    return f"""{{"resources": {{"MMA_UNIT": 1}},
    "ops": [{{"name": "a", "tag": "COMPUTE", "resource": "MMA_UNIT", "latency": {latency}}}],
    "edges": [{{"from": "a", "to": "a", "kind": "FLOW", "distance": {distance}}}]}}"""


def heir(argument, body=""):
    return f"""!q = !mod_arith.int<17 : i64>
    !p = !polynomial.polynomial<ring = <coefficientType = !q, polynomialModulus = <1 + x**4>>>
    func.func @f(%x: !p, %y: {argument}) -> !p {{ {body} return %x : !p }}"""


DOUBLING_ALIASES = "#a0 = 1\n" + "".join(f"#a{k + 1} = [#a{k}, #a{k}]\n" for k in range(60))
DEEPENING_ALIASES = "#a0 = 1\n" + "".join(f"#a{k + 1} = [#a{k}]\n" for k in range(64))
STORAGE = "%s = storage {byte_alignment = 8, byte_length = 4194305} : low.storage<stack>"
TOO_MUCH = {
    "degree": ("ren-opt", ring(shape=f"{2**18}, [17]"), "from 2 to 131072"),
    "limbs": ("ren-opt", ring(shape=f"4, {[17] * 201}"), "from 1 to 200 moduli"),
    "modulus": ("ren-opt", ring(shape=f"4, [{2**62 + 169}]"), "below 2^62"),
    "regions": ("ren-opt", "module {" * 65, "the limit is 64"),
    "attributes": ("ren-opt", "#a = " + "[" * 1000, "nested too deeply"),
    "aliases": ("ren-opt", DOUBLING_ALIASES, "more than 1048576 characters"),
    "alias depth": ("ren-opt", DEEPENING_ALIASES + "#b = [#a64]", "the limit is 64"),
    "digits": ("ren-opt", ring(f"%y = ring.scale %x, {'9' * 4001} : !p"), "the limit is 4000"),
    "hex digits": ("ren-opt", ring(f"%y = ring.rotate %x, -0x{'f' * 3301} : !p"), "3300 in hex"),
    "integer type": ("ren-opt", "!t = i65537", "at most 65536 bits"),
    "dense": ("ren-opt", f"#a = dense<0> : tensor<{2**24 + 1}xi8>", "at most 16777216"),
    "inlining": (
        "ren-run --random 1",
        doubling_calls(22).replace(", coeff", ""),
        "than 2000000 ops",
    ),
    "calls": ("ren-run --random 1", doubling_calls(22), "at most 500000 calls"),
    "pipeline": (f"ren-opt -p {'any(' * 33}{')' * 33}", "", "more than 32 levels"),
    "low regions": ("ren-opt", nested_loops(60), "the limit is 60"),
    "low attributes": ("ren-opt", low("%a = const.i64 {a = " + "[" * 300), "the limit is 60"),
    "low literal": ("ren-opt", low(f"%a = const.i64 {2**64}"), "does not fit in 64 bits"),
    "register": (
        "ren-translate --to llvm",
        low("", "%a: reg<test.i32 x257>", "test.low.core"),
        "the limit is 8192 bits",
    ),
    "counter": (
        "ren-opt",
        nested_loops(1)
        .replace(SCALAR, "reg<test.i32 x257>")
        .replace("ren.portable", "test.low.core"),
        "the limit is 8192 bits",
    ),
    "storage": ("ren-run --arg 1", low(STORAGE), "the limit is 4194304 bytes"),
    "buffer": (f"ren-run --arg i8:0*{2**24 + 1}", low(), "at most 16777216 items"),
    "steps": (
        "ren-run --device python --arg 1 --step-limit 1",
        low("%a = const.i64 1"),
        "step limit of 1 ops",
    ),
    "latency": ("ren-translate --from loop-json", loop(latency=2**31), "at most 2147483647"),
    "distance": ("ren-translate --from loop-json", loop(distance=2**16 + 1), "at most 65536"),
    "loop option": (f"ren-opt --modulo-schedule=register-limit={2**63}", "", "below 2^63"),
    "JSON number": ("ren-translate --from loop-json", loop("9" * 5000), ":1:1: error: a number"),
    "HEIR polys": ("ren-translate --from heir", heir("tensor<10000x!p>"), "more than 10000"),
    "HEIR tensor": ("ren-translate --from heir", heir("tensor<4194305x!p>"), "1 to 4194304"),
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_past_a_limit(command, limit):
    line, text, message = TOO_MUCH[limit]
    result = command(line, input=text)
    assert result.exit_code == 1
    assert message in result.stderr
    assert "internal error" not in result.stderr and len(result.stderr) < 600


def test_at_the_limits_everything_works(command):
    deepest = DEEPENING_ALIASES + "module {" * 63 + "module attributes {a.a = #a64} {" + "}" * 64
    assert "[" * 64 in command("ren-opt --cse", input=deepest).stdout
    for text in nested_loops(59), ring(f"%y = ring.scale %x, 0x{'f' * 3300} : !p"):
        assert command("ren-opt --verify-roundtrip --cse", input=text).stderr == ""
    assert command("ren-run --check --arg 1", input=nested_loops(59)).exit_code == 0
    largest = RingSpec(2, ntt_primes(2, [62] * 200))
    x = ren.Poly([1, 2], largest, "python")
    program = ren.compile(ren.export(lambda x: x * (largest.q // 2), x), device="python")
    assert program(x)[0].tolist() == [largest.q // 2, largest.q - 1]


def test_the_largest_register_counts_take_no_memory():
    load = OpNode("a", "GENERIC", "VALU", latency=2, occupancy=1, vgpr_def=2**31 - 1)
    body = LoopBody([load, replace(load, name="b", latency=9, vgpr_def=2**30)])
    assert modulo_schedule(body, register_limit=2**32, budget=0).max_live <= 2**32


@pytest.mark.parametrize(
    "line",
    [
        "ren-opt big",
        "ren-run big",
        "ren-run f --arg big",
        "ren-translate --from heir big",
        "ren-opt loop -p modulo-schedule{machine=big}",
    ],
)
def test_every_file_has_the_size_limit(command, monkeypatch, line):
    monkeypatch.setattr(files, "MAX_INPUT_BYTES", 2**20)
    Path("big").write_bytes(b"\x93NUMPY" + b" " * 2**20)
    Path("f").write_text(ring())
    Path("loop").write_text(nested_loops(1))
    assert "'big' is larger than the limit of 1 MiB" in command(line).stderr


def test_an_archive_is_measured_before_it_is_unpacked(command, monkeypatch):
    monkeypatch.setattr("ren.tools.array_files.MAX_INPUT_BYTES", 2**20)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(2**21))
    Path("x.npz").write_bytes(packed.getvalue())
    assert "over the limit of 1 MiB" in command("ren-run --arg x.npz", input=ring()).stderr


@pytest.mark.parametrize("device", ["python", "cpu"])
def test_a_call_that_cannot_fit_in_memory_is_refused_at_compilation(monkeypatch, device):
    monkeypatch.setattr("os.sysconf", lambda name: 1024)
    with pytest.raises(RenError, match=r"a call needs .* but this machine has"):
        ren.compile(ring(shape=f"{2**17}, [786433]"), device=device)


@pytest.fixture(scope="module")
def lowered():
    module = ren.parse(ring("%y = ring.mul %x, %x : !p"))
    ren.run_pipeline(module, "ren-optimize,ring-to-low")
    return ren.print_ir(module)


@pytest.mark.parametrize("line", ["ren-run --random 1", "ren-translate --to llvm"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("workspace = ", "workspace = 999999999999"),
        ("end = ", "end = 9"),
        ("setup = 0", "setup = many"),
        ("launches = [0", "launches = [9"),
        ("prime = 17", "prime = 25"),
        ('kind = "ntt"', 'kind = "other"'),
    ],
)
def test_a_damaged_description_is_refused_before_any_code_runs(command, lowered, line, old, new):
    assert old in lowered
    result = command(line, input=lowered.replace(old, new))
    assert "error: the entry's description is damaged" in result.stderr
