"""Hand-written `low` as SPIR-V and PTX."""

import random
import re
import subprocess
from pathlib import Path

import pytest

import ren
from ren import Device, RenError
from ren.backends.gpu.driver import Start
from ren.backends.run_low import run_low
from ren.dialects.low import descriptors, ops
from ren.dialects.low.builder import Builder
from ren.dialects.low.semantics import Opcode
from ren.translate.gpu import to_ptx, to_spirv
from support import low_programs
from support.gpu_kernels import I32, I64, PTR, SPIRV_HEAD, function, kernel, launch, storage
from support.tools import require

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNT = ren.parse_file(EXAMPLES / "low" / "count.loom")


def sized(clause):
    return function("return", head=f"low.kernel.def target<ren.portable> {clause}")


def outcome(module, arguments, device):
    try:
        return run_low(module, "main", list(map(str, arguments)), device)
    except RenError as error:
        return str(error)


@pytest.mark.parametrize("arguments", ["0 1 10", "7 3 5", "-5 2 -1", "0 1 65000"])
def test_a_while_loop_with_two_tuples_agrees_with_the_interpreter(vulkan, arguments):
    given = arguments.split()
    assert run_low(COUNT, None, given, vulkan) == run_low(COUNT, None, given, "python")


@pytest.mark.parametrize(
    ("outer", "inner"), [(32700, 0), (250, 259), (1, 65536), (300, 300), (2**40, 2**40)]
)
def test_a_long_loop_is_right_or_an_error(vulkan, outer, inner):
    module = function(
        f"""%zero = const.i64 0
        %one = const.i64 1
        %r = low.scf.for signed [%zero to %a step %one] iter_args(%zero: {I64}) -> ({I64}) do(%i: {I64}, %x: {I64}) {{
          %s = low.scf.for signed [%zero to %b step %one] iter_args(%x: {I64}) -> ({I64}) do(%j: {I64}, %y: {I64}) {{
            %z = add.i64 %y, %one
            low.scf.yield %z : {I64}
          }}
          %t = add.i64 %s, %one
          low.scf.yield %t : {I64}
        }}
        return %r""",  # noqa: E501
        f"%a: {I64}, %b: {I64}",
        f"-> ({I64})",
    )
    if Device.open(vulkan).driver.adapter.cuts_loops and outer * (inner + 2) > 65500:
        with pytest.raises(RenError, match="past 65500 loop iterations"):
            run_low(module, None, [str(outer), str(inner)], vulkan)
    elif outer < 2**40:
        assert run_low(module, None, [str(outer), str(inner)], vulkan) == [str(outer * (inner + 1))]


def test_no_module_relies_on_an_instruction_that_drivers_get_wrong():
    """Some NVIDIA drivers give 0 as the high word of a 64-bit OpUMulExtended."""
    by_hand = function("%h = mulhi_u.i64 %a, %a\nreturn %h", results=f"-> ({I64})")
    for module in by_hand, ren.parse_file(EXAMPLES / "c" / "multiply.mlir"):
        command = [require("spirv-dis"), "-"]
        text = subprocess.run(command, input=to_spirv(module), capture_output=True).stdout.decode()
        assert "OpIMul" in text and "MulExtended" not in text


@pytest.mark.parametrize("seed", range(12))
def test_random_functions_agree_with_the_interpreter(vulkan, seed):
    module = low_programs.program(seed, descriptors.SPIRV)
    arguments = low_programs.arguments(seed)[0]
    assert outcome(module, arguments, vulkan) == outcome(module, arguments, "python")


@pytest.mark.parametrize("name", [descriptors.SPIRV, descriptors.PORTABLE])
def test_every_scalar_integer_instruction_agrees_with_the_interpreter(vulkan, name):
    """Those that take or give floats are only validated here."""
    rng, b = random.Random(name), Builder(name)
    rows = [
        row
        for row in descriptors.descriptor_set(name).descriptors
        if row.results
        and row.operands
        and not row.addressing
        and row.semantic.opcode not in (Opcode.FMA, Opcode.FMS, Opcode.FNMA)
        and all(
            each.lanes == 1 and each.element != "ptr"
            for each in (*row.semantic.operands, row.semantic.result)
        )
    ]
    floats = [r for r in rows if r.semantic.layout.is_float or r.semantic.result.is_float]
    for title, chosen in (("floats", floats), ("main", [r for r in rows if r not in floats])):
        types = list({slot.type: None for row in chosen for slot in row.operands})
        parameters = {f"a{i}": each for i, each in enumerate(types * 3)}
        with b.function(title, parameters, [row.results[0].type for row in chosen]) as given:
            made = []
            for row in chosen:
                places = [types.index(s.type) + i * len(types) for i, s in enumerate(row.operands)]
                picks = {each.name: rng.choice(each.allowed) for each in row.immediates}
                picks |= {"lanes": [1]} if "lanes" in picks else {}
                made += b.insert(ops.instruction(row, [given[i] for i in places], picks))
            b.return_(*made)
    ren.verify(b.module)
    assert to_spirv(b.module)
    widths = [descriptors.layout_of(each).bits for each in parameters.values()]
    for _ in range(5):
        edges = [
            [1, -1 % 2**w, 2 ** (w - 1) + 1 & 2**w - 1, rng.getrandbits(w) | 1] for w in widths
        ]
        arguments = [
            rng.choice(each) if w > 1 else rng.getrandbits(1)
            for each, w in zip(edges, widths, strict=True)
        ]
        expected = outcome(b.module, arguments, "python")
        assert isinstance(expected, list) and outcome(b.module, arguments, vulkan) == expected


def test_a_float_saturates_as_an_integer(vulkan):
    module = function("%r = fptosi.f64.i32 %a\nreturn %r", "%a: reg<ren.s : f64>", f"-> ({I32})")
    results = [run_low(module, None, [x], vulkan)[0] for x in ("-2.5", "1e30", "-inf", "nan")]
    assert results == ["-2", str(2**31 - 1), str(-(2**31)), "0"]


@pytest.mark.parametrize(
    ("line", "bad", "message"),
    [
        ("assert.i1 %positive", "0", "'assert.i1' asserts something that is false"),
        ("%q = OpSDiv %lowest, %a", "0", "'OpSDiv' divides by zero"),
        ("%q = OpSDiv %lowest, %a", "-1", "'OpSDiv' overflows"),
    ],
)
def test_a_trap_is_an_error_at_its_op(vulkan, line, bad, message):
    if "Op" in line:
        body = f"%lowest = OpConstant.i32 {-(2**31)}"
        module = function(f"{body}\n{line}\nreturn", "%a: reg<spirv.id : i32>", head=SPIRV_HEAD)
    else:
        module = function(f"{line}\nreturn", "%positive: reg<ren.s : i1>")
    assert run_low(module, None, ["1"], vulkan) == []
    with pytest.raises(RenError, match=message):
        run_low(module, None, [bad], vulkan)


def test_buffers_are_written_and_every_access_is_checked(vulkan):
    body = "%x = load.i32 %p, %i\n%y = add.i32 %x, %x\nstore.i32 %y, %p, %i {offset = 1}\nreturn"
    module = function(body, f"%p: {PTR}, %i: {I64}")
    assert run_low(module, None, ["i32:1,2,3", "1"], vulkan) == ["%p = [1, 2, 4]"]
    for arguments, culprit in (
        (["i32:1,2,3", "2"], "store"),
        (["i32:1", "-1"], "load"),
        (["0", "0"], "load"),
    ):
        with pytest.raises(RenError, match=f"'{culprit}.i32' accesses memory out of bounds"):
            run_low(module, None, arguments, vulkan)


def test_storage_is_zero_and_may_be_accessed_at_several_widths(vulkan):
    body = f"""{storage("private", 16)}
    %one = const.i64 1
    %word = const.i32 7
    store.i32 %word, %p, %a
    %r = load.i64 %p, %one
    return %r"""
    module = function(body, results=f"-> ({I64})")
    assert [run_low(module, None, [i], vulkan) for i in "023"] == [["0"], ["7"], [str(7 << 32)]]
    with pytest.raises(RenError, match="out of bounds"):
        run_low(module, None, ["4"], vulkan)


def test_deep_conditions_are_right_or_refused(vulkan):
    """Each function stores and calls the next, unless its number is `%a`."""
    levels = [
        f"""low.func.def target<ren.portable> @f{level}(%p: {PTR}, %a: {I64}) asm {{
          %level = const.i64 {level}
          %go = cmp.ne.i64 %level, %a
          low.scf.if %go {{
            store.i64 %level, %p, %level
            {f"low.func.call @f{level - 1}(%p, %a) : ({PTR}, {I64})" if level > 1 else ""}
          }}
          return
        }}"""
        for level in range(1, 82)
    ]
    module, arguments = ren.parse("\n".join(levels)), ["i64:0*82", "1"]
    assert run_low(module, "f75", arguments, vulkan) == run_low(module, "f75", arguments, "python")
    with pytest.raises(RenError, match="can be nested at most 75 deep"):
        run_low(module, "f81", arguments, vulkan)


def test_a_pipelined_loop_runs(vulkan, assemble):
    module = function(
        f"""%zero = const.i64 0
        %one = const.i64 1
        low.scf.for signed [%zero to %count step %one] do(%i: {I64}) {{
          %x = load.i64 %from, %i {{stream = 1}}
          %y = mul.i64 %x, %x
          store.i64 %y, %to, %i {{stream = 2}}
        }}
        return""",
        f"%from: {PTR}, %to: {PTR}, %count: {I64}",
    )
    ren.run_pipeline(module, "builtin.module(modulo-schedule{machine=sm90},pipeline-loops)")
    assert ren.print_ir(module).count("load.i64") > 1
    for count in (0, 2, 200):
        lines = run_low(module, None, ["i64:3*200", "i64:0*200", str(count)], vulkan)
        assert lines[1] == f"%to = {[9] * count + [0] * (200 - count)}"
    assert "Function properties for f" in assemble(to_ptx(module))


def test_a_kernels_loop_is_pipelined(vulkan, assemble):
    module = kernel(
        f"""%thread = live_in<gpu.thread_id.x> : {I32}
        %first = zext.i32.i64 %thread
        %threads = const.i64 64
        low.scf.for signed [%first to %count step %threads] do(%i: {I64}) {{
          %x = load.i64 %data, %i {{stream = 1}}
          %y = mul.i64 %x, %x
          store.i64 %y, %data, %i {{offset = 4096, stream = 2}}
        }}"""
    )
    ren.run_pipeline(module, "builtin.module(modulo-schedule{machine=sm90},pipeline-loops)")
    assert ren.print_ir(module).count("load.i64") > 1
    for count in 70, 4000:
        squares = launch(module, [*range(4096), *[0] * 4096], count)[4096:]
        assert squares == [i * i * (i < count) for i in range(4096)]
    assert "0 bytes spill stores" in assemble(to_ptx(module))


def test_threads_exchange_values_through_workgroup_storage(vulkan, assemble):
    module = ren.parse_file(EXAMPLES / "low" / "reverse.loom")
    assert launch(module, range(64), 63) == list(range(63, -1, -1))
    arguments = ["i64:5,6", "1", "0"]  # Alone, a thread finds the other's word as zero.
    assert {*(run_low(module, None, arguments, d)[0] for d in ("cpu", "python", vulkan))} == {
        "%data = [0, 6]"
    }
    assert re.search(r"1 barriers, 512 bytes smem", assemble(to_ptx(module)))


def test_a_kernels_trap_is_reported(vulkan):
    loop = f"%z = const.i64 0\nlow.scf.for signed [%z to %count step %count] do(%i: {I64}) {{\n}}"
    assert launch(kernel(loop), [5], 1) == [5]
    with pytest.raises(
        RenError, match=r"3:1: error: 'low.scf.for' has a step that is not positive"
    ):
        launch(kernel(loop), [5], 0)


def test_the_devices_limits_are_respected(vulkan, monkeypatch):
    with pytest.raises(RenError, match="needs workgroups of 4096 by 1 by 1 threads, which"):
        launch(kernel("", 4096), [0], 0)
    with pytest.raises(RenError, match="needs 1048576 bytes of workgroup memory, which"):
        launch(kernel(storage("workgroup", 2**20)), [0], 0)
    adapter = Device.open(vulkan).driver.adapter
    monkeypatch.setattr(adapter, "features", adapter.features - {"shaderInt8"})
    with pytest.raises(RenError, match="@f needs shaderInt8, which"):
        run_low(function("return", "%a: reg<spirv.id : i8>", head=SPIRV_HEAD), None, ["1"], vulkan)
    with pytest.raises(RenError, match="cannot start 1 by 4294967295 workgroups"):
        Device.open(vulkan).driver.record([Start(0, None, 1, (1, 2**32 - 1), ())])


@pytest.mark.parametrize(
    ("translate", "module", "message"),
    [
        (to_spirv, function("%v = splat.v4i64 %a\nreturn"), "only scalars become SPIR-V"),
        (to_spirv, function(f"low.func.call @f(%a) : ({I64})\nreturn"), "@f is recursive"),
        (to_spirv, function("low.br ^next\n^next:\nreturn"), "needs structured control flow"),
        (to_spirv, function("%x = const.f32 1.0\n%y = fma.f32 %x, %x, %x\nreturn"), "no exact"),
        (to_spirv, kernel("%x = atomic_load.i64 %data, %count"), "not translated to SPIR-V"),
        (to_spirv, kernel(storage("private", 2**20)), "storage has at most 16384 bytes"),
        (to_spirv, kernel(f"{storage('stack', 8)}\nstore.ptr %p, %data, %count"), "only be offset"),
        (to_spirv, kernel(f"%t = live_in<gpu.thread_id.w> : {I32}"), "did you mean 'gpu.thread_id"),
        (to_ptx, kernel(f"%t = live_in<gpu.thread_id.x> : {I64}"), "is an i32, not an i64"),
        (to_ptx, kernel(storage("workgroup", 2**16)), "at most 49152 bytes"),
        (to_ptx, kernel("", 1025), r"at most workgroup_size\(1024, 1024, 64\), not \(1025,"),
        (to_ptx, sized("workgroup_size(1, 1, 65)"), r"1024, 64\), not \(1, 1, 65\)"),
        (to_ptx, sized("workgroup_size(64, 32, 1)"), "1024 threads in a workgroup, not 2048"),
        (to_ptx, sized("workgroup_count(1, 65536, 1)"), "at most workgroup_count"),
        (to_ptx, ren.parse("spirv.target<vulkan1_3> @gpu"), "no function to translate"),
        (lambda module: to_ptx(module, cpu="znver2"), COUNT, "such as sm_90, not for 'znver2'"),
        (lambda module: to_ptx(module, cpu="sm_99"), COUNT, "unknown CPU 'sm_99'"),
    ],
)
def test_what_cannot_be_translated_is_refused(translate, module, message):
    with pytest.raises(RenError, match=message):
        translate(module)


@pytest.mark.parametrize("seed", range(4))
def test_random_functions_assemble_as_ptx(seed, assemble):
    module = low_programs.program(seed, ("x86.scalar.core", "test.low.core")[seed % 2])
    assert "Function properties for main" in assemble(to_ptx(module))
