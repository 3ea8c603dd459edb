"""x86's vectors, masks and addresses mean what they mean to the processor."""

import ctypes
import random
import re
import subprocess
from functools import cache

import numpy as np
import pytest

import ren
from ren.backends.llvm.codegen import compile_assembly
from ren.backends.llvm.emit import emit_llvm
from ren.backends.llvm.native_function import NativeFunction
from ren.backends.llvm.target import Target
from ren.backends.run_low import run_low
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import from_bits, to_bits
from ren.dialects.low.builder import Builder
from ren.dialects.low.descriptors import descriptor_set, layout_of
from ren.dialects.low.printer import print_low
from ren.driver import run_pipeline
from ren.passes.loop.dependences import LoopModel
from ren.passes.loop.finding import low_loops
from ren.passes.loop.iteration import Iteration
from ren.passes.loop.machines import machine_named
from support.tools import require
from support.x86_manual import REGISTER_BYTES, SLOT, assembly, by_definition, registers

AVX512 = "x86.avx512.core"
VECTOR_ROWS = [row for row in descriptor_set(AVX512).descriptors if row.key.startswith("x86.avx")]
FAMILIES = {
    "integer": r"vp(add|sub|mul|madd|min|max|and|or|xor|s[lr][la]v)",
    "float": r"v(add|sub|mul|div|fmadd)",
    "mask": r"vp?cmp|vp?blendm|k",
    "lane": r"vp?broadcast|vpextr|vpinsr|vpshuf|vpermil|vinsert|vextract",
    "memory": r"vmov",
}
COMPUTING = [family for family in FAMILIES if family != "memory"]
G, K, X, Y, Z = (f"reg<x86.{name}>" for name in ("gpr64", "k", "xmm", "ymm", "zmm"))
both_devices = pytest.mark.parametrize("device", ["python", "cpu"])


def rows_of(family):
    return [row for row in VECTOR_ROWS if re.match(FAMILIES[family], row.mnemonic)]


def function(parameters, results, body, name=AVX512):
    returns = f"-> ({results})" if results else ""
    lines = body.replace("; ", "\n")
    head = f"low.func.def public target<{name}> @f({parameters})"
    return ren.parse(f"{head} {returns} asm {{\n{lines}\n}}")


def random_register(rng, size, width, is_float):
    """Lanes of `width` bytes, with many that are equal or at an edge."""
    bits = 8 * width
    if is_float:
        edges = [0.0, -0.0, 1.0, 1e-40, 1e-310, 3e38, np.inf, -np.inf, np.nan]
        numbers = [rng.choice([rng.choice(edges), rng.uniform(-3, 3)]) for _ in range(size)]
        return np.array(numbers, f"f{width}").tobytes()[:size]
    edges = [0, 1, bits - 1, bits, bits + 1, 2 ** (bits - 1), 2**bits - 1, rng.randrange(bits)]
    numbers = [rng.choice([rng.choice(edges), rng.getrandbits(bits)]) for _ in range(size)]
    return np.array(numbers, f"u{width}").tobytes()[:size]


@cache
def instances(family):
    """One function with every row, some of them with several immediates, and those ops."""
    rng, rows, b, made = random.Random(family), rows_of(family), Builder(AVX512), []
    rows = [row for row in rows for _ in range(4 if row.immediates else 1)]
    types = [slot.type for row in rows for slot in row.operands]
    parameters = {f"a{place}": type_ for place, type_ in enumerate(types)}
    with b.function("all", parameters, [row.results[0].type for row in rows]) as arguments:
        remaining = iter(arguments)
        for row in rows:
            immediates = {each.name: rng.choice(each.allowed) for each in row.immediates}
            made.append(ops.instruction(row, [next(remaining) for _ in row.operands], immediates))
        b.return_(*[b.insert(op)[0] for op in made])
    ren.verify(b.module)
    return b.module, made


def random_operands(rng, op):
    layout = op.semantic.layout
    # What only moves floats is given any bits: a signalling NaN must come through as it is.
    is_float = layout.is_float and re.match(f"{FAMILIES['float']}|vcmp", op.descriptor.mnemonic)
    sizes = (REGISTER_BYTES[kind] for kind in registers(op.descriptor.operands))
    return [random_register(rng, size, layout.element_bits // 8, is_float) for size in sizes]


def values_of(op, operands):
    patterns = (int.from_bytes(each, "little") for each in operands)
    return list(map(from_bits, patterns, map(layout_of, op.operand_types)))


def bytes_of(op, value):
    layout = layout_of(op.result.type)
    return to_bits(value, layout).to_bytes(layout.bytes, "little")


def comparable(op, result):
    """Which NaN an operation gives is not specified."""
    if not re.match(FAMILIES["float"], op.descriptor.mnemonic):
        return result.hex()
    return list(map(repr, np.frombuffer(result, f"f{op.semantic.layout.element_bits // 8}")))


def test_every_row_is_in_one_family_and_has_names_of_its_own():
    assert sorted(row.key for name in FAMILIES for row in rows_of(name)) == sorted(
        row.key for row in VECTOR_ROWS
    )
    table = descriptor_set(AVX512)
    assert len(table.by_key) == len(table.by_mnemonic) == len(table.descriptors)


@pytest.mark.parametrize("family", COMPUTING)
def test_both_devices_agree_with_the_definitions(family):
    rng, (module, made) = random.Random(1), instances(family)
    native = NativeFunction(module.body.block.first_op, Target.default())
    for _ in range(12):
        given = [random_operands(rng, op) for op in made]
        values = list(map(values_of, made, given))
        results = native([each for operands in values for each in operands])
        for op, operands, arguments, result in zip(made, given, values, results, strict=True):
            expected = comparable(op, by_definition(op.descriptor, operands, op.immediates))
            for found in (result, op.evaluator()(*arguments)):
                assert comparable(op, bytes_of(op, found)) == expected, op.descriptor.key


@pytest.mark.parametrize("family", COMPUTING)
def test_the_interpreter_agrees_with_the_processor(family, tmp_path):
    """Every row must assemble. Those that this processor has are run."""
    host = Target.host()
    if not {"+avx2", "+fma"} <= (features := set(host.features.split(","))):
        pytest.skip("needs a processor with AVX2")
    has_avx512 = {"+avx512bw", "+avx512dq", "+avx512vl"} <= features
    rng, (_, made) = random.Random(2), instances(family)
    lines = [".intel_syntax noprefix", '.section .note.GNU-stack, ""', ".text"]
    for number, op in enumerate(made):
        # The assembler refuses an AVX2 row that needs more than AVX2.
        switch = "no" if op.descriptor.key.startswith("x86.avx2.") else ""
        lines += [f".arch .{switch}avx512{part}" for part in ("f", "bw", "dq", "vl", "ifma")]
        lines += [f".globl row{number}", f"row{number}:", *assembly(op.descriptor, op.immediates)]
    (tmp_path / "rows.s").write_text("\n".join(lines) + "\n")
    command = [require("gcc"), "-shared", "-nostdlib", "rows.s", "-o", "rows.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    library, record = ctypes.CDLL(tmp_path / "rows.so"), ctypes.create_string_buffer(4 * SLOT)
    for number, op in enumerate(made):
        runs = host.has_ifma if "madd52" in op.descriptor.key else has_avx512
        for _ in range(12 if runs or op.descriptor.key.startswith("x86.avx2.") else 0):
            operands = random_operands(rng, op)
            record.raw = b"".join(each.ljust(SLOT, b"\0") for each in operands)
            library[f"row{number}"](record)
            found = bytes_of(op, op.evaluator()(*values_of(op, operands)))
            expected = record.raw[3 * SLOT :][: len(found)]
            assert comparable(op, found) == comparable(op, expected), op.descriptor.key


@pytest.mark.parametrize("family", COMPUTING)
def test_every_row_is_read_back_as_it_was_printed(family):
    text = print_low(instances(family)[0])
    assert print_low(ren.parse(text)) == text


def test_avx512_code_is_the_instructions_that_were_written():
    written = """%s = vpsllvd %a, %b; %t = vpsravd %s, %b; %u = vpminuq %t, %a
        %m = vpcmpud.ult %u, %b; %n = vcmpps.olt %a, %b; %k = kxorq %m, %n
        %v = vblendmps %k, %b, %a; %w = vfmadd213ps %v, %a, %b; %x = vextractf32x4.xmm %w, 3
        %y = vaddss.xmm %c, %x; return %y"""
    module = function(f"%a: {Z}, %b: {Z}, %c: {X}", X, written)
    target = Target.named("skylake-avx512", "x86_64-linux-gnu")
    found = re.findall(r"^\t([kv]\w+)\t", compile_assembly(emit_llvm(module, target), target), re.M)
    expected = "vpsllvd vpsravd vpminuq vpcmpltud vcmpltps kxorw vblendmps vfmadd213ps"
    assert sorted(found) == sorted([*expected.split(), "vextractf32x4", "vaddss"])


@both_devices
def test_loads_and_stores_move_just_their_bytes(device):
    loads = [row for row in rows_of("memory") if row.results]
    memory = random.Random(3).randbytes(160)
    lines, expected, sizes = [], [], {"vmovss": 4, "vmovsd": 8}
    for number, row in enumerate(loads):
        (register,), name = registers(row.results), row.mnemonic
        size, start = sizes.get(name[:6], REGISTER_BYTES[register]), 80 * number
        index, scale, skipped = (", %i", ", scale = 4", 12) if "indexed" in name else ("", "", 0)
        lines.append(f"%v{number} = {name} %from{index} {{disp32 = {number}{scale}}}")
        place = f"%to{index} {{disp32 = {start - skipped}{scale}}}"
        lines.append(f"{name.replace('load', 'store')} %v{number}, {place}")
        expected += memory[number + skipped :][:size].ljust(80, b"\7")
    module = function(f"%from: {G}, %to: {G}, %i: {G}", "", "; ".join([*lines, "return"]))
    arguments = ["u8:" + ",".join(map(str, memory)), f"u8:7*{len(expected)}", "3"]
    assert run_low(module, None, arguments, device)[1] == f"%to = {expected}"


@both_devices
def test_a_scalar_load_clears_the_other_lanes(device):
    floats = "reg<x86.xmm : vector<4xf32>>"
    body = f"%v = vmovss.load.xmm %p {{disp32 = 4}} : {floats}; return %v"
    lines = run_low(function(f"%p: {G}", floats, body), None, ["f32:1,2.5"], device)
    assert lines[0] == "[2.5, 0.0, 0.0, 0.0]"


@both_devices
@pytest.mark.parametrize(("suffix", "bits"), [("", 64), (".gpr32", 32)])
def test_addresses_wrap(device, suffix, bits):
    body = f"""%w = lea{suffix} %a, %b; %x = lea.disp{suffix} %a {{disp32 = -2147483648}}
        %y = lea.scale{suffix} %b {{disp32 = 5, scale = 8}}
        %z = lea.add_scale{suffix} %a, %b {{disp32 = -3, scale = 2}}; return %w, %x, %y, %z"""
    word = f"reg<x86.gpr{bits}>"
    module = function(f"%a: {word}, %b: {word}", ", ".join([word] * 4), body, "x86.scalar.core")
    for a, b in (7, -100), (2 ** (bits - 1) - 1, 2 ** (bits - 2) + 9):
        found = run_low(module, None, [str(a), str(b)], device)
        expected = [a + b, a - 2**31, 8 * b + 5, a + 2 * b - 3]
        assert [int(each) % 2**bits for each in found] == [each % 2**bits for each in expected]


@both_devices
def test_a_vector_argument_has_any_lanes_and_a_result_those_of_its_value_type(device):
    floats = "reg<x86.xmm : vector<4xf32>>"
    body = f"%c = vaddps.xmm %a, %b : {floats}; %d = vpaddd.xmm %b, %b; return %c, %d"
    module = function(f"%a: {floats}, %b: {X}", f"{floats}, {X}", body)
    lines = run_low(module, None, ["1,2,3,4", "f32:0.5,0*3"], device)
    assert lines == ["[1.5, 2.0, 3.0, 4.0]", f"[{2 * 0x3F000000}, 0]"]
    with pytest.raises(ren.RenError, match="it has 8 lanes, not 2"):
        run_low(module, None, ["1,2,3,4", "i16:1,2"], device)


@pytest.mark.parametrize("mask", [0, 1, 5, 15, 16, -1])
def test_a_constant_mask_is_folded_bit_by_bit(mask):
    body = f"""%bits = mov.imm64 {mask}; %k = copy %bits : {G} -> {K}
        %c = vpblendmd.xmm %k, %a, %b; vmovdqu32.store.xmm %c, %p {{disp32 = 0}}; return"""
    module = function(f"%a: {X}, %b: {X}, %p: {G}", "", body)
    run_pipeline(module, "sccp,canonicalize,cse")
    lines = run_low(module, None, ["i32:1*4", "i32:0*4", "i32:9*4"], "python")
    assert lines == [f"%p = {[mask >> lane & 1 for lane in range(4)]}"]


def recurrence(back):
    """`p[i + back] = p[i] * a + a`, in rows of 32 bytes."""
    body = f"""%zero = mov.imm64 0; %four = mov.imm64 4
        low.scf.for signed [%zero to %n step %four] do(%i: {G}) {{
          %from = lea.add_scale %p, %i {{disp32 = 0, scale = 8}}
          %to = lea.disp %from {{disp32 = {32 * back}}}
          %x = vmovdqu32.load.ymm %from {{disp32 = 0}}
          %y = vfmadd213pd.ymm %x, %a, %a
          vmovdqu32.store.ymm %y, %to {{disp32 = 0}}
        }}; return"""
    return function(f"%p: {G}, %n: {G}, %a: {Y}", "", body, "x86.avx2.core")


def test_a_loop_model_sees_through_addresses_and_times_a_formula_by_its_likeness():
    machine = machine_named("zen2")
    body = LoopModel(Iteration(low_loops(recurrence(3))[0]), machine).body
    assert [edge.distance for edge in body.edges if (edge.producer, edge.consumer) == (4, 2)] == [3]
    assert body.ops[3].latency == machine.cost("fma", "f64", 4, 256).latency > 1


@both_devices
@pytest.mark.parametrize("back", [1, 3])
def test_a_pipelined_loop_keeps_its_results(device, back):
    module = recurrence(back)
    run_pipeline(module, "modulo-schedule{machine=zen2},pipeline-loops{force}")
    assert back == 1 or print_low(module).count("vfmadd213pd") > 1
    rows = np.arange(4.0 * (20 + back)).reshape(-1, 4)
    arguments = ["f64:" + ",".join(map(str, rows.flat)), "80", "f64:0.5*4"]
    for row in range(20):
        rows[row + back] = rows[row] * 0.5 + 0.5
    assert run_low(module, None, arguments, device) == [f"%p = {rows.ravel().tolist()}"]
