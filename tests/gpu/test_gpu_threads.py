"""SPIR-V's builtins, barriers and workgroup memory."""

import re
from itertools import product

import numpy as np
import pytest

import ren
from ren import Device, Poly, RenError, RingSpec
from ren.backends.gpu.driver import Start
from ren.backends.gpu.memory import DeviceMemory
from ren.backends.run_low import run_low
from ren.dialects.low.printer import print_low
from ren.driver import run_pipeline
from ren.translate.gpu import to_ptx, to_spirv
from support.gpu_kernels import SPIRV_HEAD, function

WORD, BUFFER = "reg<spirv.id : i32>", "reg<spirv.ptr.storage_buffer>"
BUILTINS = ["workgroup_id", "local_invocation_id", "global_invocation_id", "num_workgroups"]
ELEMENTS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"]


@pytest.fixture(params=["python", "cpu", "vulkan"])
def device(request):
    return request.getfixturevalue("vulkan") if request.param == "vulkan" else request.param


def kernel(body, size):
    head = f"low.kernel.def target<spirv.logical.core> workgroup_size{size}"
    return function(f"{body}\nreturn", f"%data: {BUFFER}", head=head)


def tile(element, length):
    kind = "low.storage<workgroup>"
    return f"""%s = storage {{byte_alignment = 8, byte_length = {length}}} : {kind}
    %tile = storage_address %s : {kind} -> reg<spirv.ptr.workgroup.array.{element}>"""


def word_at(name, index):
    """Defines the pointer `name`, to that 32-bit word of `%data`."""
    return f"""{name}_size = OpConstant.i32 4
    {name}_bytes = OpIMul {index}, {name}_size
    {name}_wide = OpUConvert.i32.offset64 {name}_bytes
    {name} = OpPtrAccessChain.storage_buffer.i32.byte_offset %data, {name}_wide"""


def launch(module, words, threads, grid):
    backend = Device.open("vulkan")
    driver, memory = backend.driver, DeviceMemory.holding(backend.pool, words.view(np.uint64))
    (loaded,) = driver.load(driver.translate([module.body.block.last_op]), ["f"])
    driver.record([Start(0, loaded, threads, grid, (memory.address,))])()
    return memory.read().view(np.int32)


def places():
    """Each of 6 by 6 by 4 threads writes its twelve builtins to a row of its own."""
    lines = [f"%{b}_{x} = OpLoadBuiltin.{b}.{x}" for b, x in product(BUILTINS, "xyz")]
    lines += ["%six = OpConstant.i32 6", "%twelve = OpConstant.i32 12"]
    lines += ["%line = OpIMulAdd %global_invocation_id_z, %six, %global_invocation_id_y"]
    lines += ["%row = OpIMulAdd %line, %six, %global_invocation_id_x"]
    for n, (name, axis) in enumerate(product(BUILTINS, "xyz")):
        lines += [f"%n{n} = OpConstant.i32 {n}", f"%i{n} = OpIMulAdd %row, %twelve, %n{n}"]
        lines += [word_at(f"%p{n}", f"%i{n}"), f"OpStore.storage_buffer.i32 %p{n}, %{name}_{axis}"]
    return kernel("\n".join(lines), (2, 3, 4))


def exchange(scope, partner):
    """Each of 64 threads takes the word of the one whose number is its own xor `partner`."""
    body = f"""{tile("i32", 256)}
    %own = OpLoadBuiltin.local_invocation_id.x
    %global = OpLoadBuiltin.global_invocation_id.x
    {word_at("%word", "%global")}
    %given = OpLoad.storage_buffer.i32 %word
    %to = OpAccessChain.workgroup.i32.element_index %tile, %own
    OpStore.workgroup.i32 %to, %given
    OpControlBarrier.{scope}.workgroup.acq_rel
    %flips = OpConstant.i32 {partner}
    %other = OpBitwiseXor %own, %flips
    %from = OpAccessChain.workgroup.i32.element_index %tile, %other
    %taken = OpLoad.workgroup.i32 %from
    OpStore.storage_buffer.i32 %word, %taken"""
    return kernel(body, (64, 1, 1))


@pytest.mark.parametrize("pipeline", ["", "sccp,canonicalize,cse,dce"])
def test_each_thread_reads_its_own_place(vulkan, pipeline):
    module = places()
    if pipeline:
        run_pipeline(module, pipeline)
    rows = launch(module, np.full(144 * 12, -1, np.int32), 24, (3, 2)).reshape(-1, 12)
    assert rows.tolist() == [
        [x // 2, y // 3, 0, x % 2, y % 3, z, x, y, z, 3, 2, 1]
        for z, y, x in product(range(4), range(6), range(6))
    ]


def test_a_lone_thread_is_the_first_of_one_workgroup(device):
    assert run_low(places(), None, ["i32:7*13"], device) == [f"%data = {[0] * 9 + [1, 1, 1, 7]}"]


@pytest.mark.parametrize(("scope", "partner"), [("workgroup", 63), ("subgroup", 1)])
def test_threads_exchange_words_across_a_barrier(vulkan, scope, partner):
    words = np.arange(192, dtype=np.int32) * 7
    found = launch(exchange(scope, partner), words, 64, (3, 1))
    assert found.tolist() == words[np.arange(192) ^ partner].tolist()


def test_only_a_workgroup_barrier_needs_all_threads(vulkan):
    def first_half_waits(scope):
        body = f"""%own = OpLoadBuiltin.local_invocation_id.x
        %half = OpConstant.i32 128
        %is_early = OpSLessThan %own, %half
        low.scf.if %is_early {{
          OpControlBarrier.{scope}.workgroup.acq_rel
          {word_at("%word", "%own")}
          OpStore.storage_buffer.i32 %word, %half
        }}"""
        return launch(kernel(body, (256, 1, 1)), np.zeros(256, np.int32), 256, (1, 1))

    assert first_half_waits("subgroup").tolist() == [128] * 128 + [0] * 128
    with pytest.raises(RenError, match="threads of a workgroup disagree"):
        first_half_waits("workgroup")


def test_a_dispatched_kernel_reads_its_place_when_interpreted(vulkan):
    """It stands in for a generated kernel, and writes to the result, which is the second base."""
    module = ren.parse("""!p = !ring.poly<4096, [1073692673], coeff>
    func.func @f(%x: !p) -> !p {
      %y = ring.add %x, %x : !p
      func.return %y : !p
    }""")
    run_pipeline(module, "ren-optimize,ring-to-low{target=gpu}")
    generated, program = print_low(module).split("\n\n")
    head = generated.partition("(%records")[0].replace("ren.portable", "spirv.logical.core")
    reads = "\n".join(f"%{name} = OpLoadBuiltin.{name}.x" for name in BUILTINS)
    text = f"""{head}(%records: {BUFFER}, %bases: {BUFFER}, %size: reg<spirv.offset64>) asm {{
      {reads}
      %eight = OpConstant.offset64 8
      %second = OpPtrAccessChain.storage_buffer.u64.byte_offset %bases, %eight
      %address = OpLoad.storage_buffer.u64 %second
      %data = copy %address : reg<spirv.id> -> {BUFFER}
      %thousand = OpConstant.i32 1000
      %upper = OpIMulAdd %num_workgroups, %thousand, %workgroup_id
      %all = OpIMulAdd %upper, %thousand, %local_invocation_id
      %entry = OpUConvert.i32.u64 %all
      %index = OpUConvert.i32.offset64 %global_invocation_id
      %offset = OpIMul.offset64 %index, %eight
      %place = OpPtrAccessChain.storage_buffer.u64.byte_offset %data, %offset
      OpStore.storage_buffer.u64 %place, %entry
      return
    }}
    {program}"""
    zero = Poly([0] * 4096, RingSpec(4096, [1073692673]))
    on_gpu, interpreted = (
        ren.compile(text, device=it)(zero)[0].tolist() for it in (vulkan, "python")
    )
    count = on_gpu[0] // 10**6
    expected = [count * 10**6 + 1000 * (i // 256) + i % 256 for i in range(256 * count)]
    assert count > 1 and on_gpu[: len(expected)] == interpreted[: len(expected)] == expected


def stored_and_loaded(element):
    """Of four elements, `%i` gets `%a` and the next gets `%b`. It returns those from `%j` on."""
    value = "reg<spirv.id>" if element[0] == "u" else f"reg<spirv.id : {element}>"
    chain, lines = f"OpAccessChain.workgroup.{element}.element_index", ["%one = OpConstant.i32 1"]
    for index in "ij":
        lines += [f"%{index}0 = {chain} %tile, %{index}", f"%{index}n = OpIAdd %{index}, %one"]
        lines += [f"%{index}1 = {chain} %tile, %{index}n"]
    lines += [f"OpStore.workgroup.{element} %i1, %b", f"OpStore.workgroup.{element} %i0, %a"]
    lines += [f"%r{n} = OpLoad.workgroup.{element} %j{n}" for n in "01"]
    body = "\n".join([tile(element, int(element[1:]) // 2), *lines, "return %r0, %r1"])
    parameters = f"%i: {WORD}, %j: {WORD}, %a: {value}, %b: {value}"
    return function(body, parameters, f"-> ({value}, {value})", SPIRV_HEAD)


@pytest.mark.parametrize("element", ELEMENTS)
def test_workgroup_memory_holds_every_element(device, element):
    a, b = {"i": ("-100", "77"), "u": ("200", "77"), "f": ("-1.5", "77.0")}[element[0]]
    zero, module = "0.0" if element[0] == "f" else "0", stored_and_loaded(element)
    assert run_low(module, None, ["1", "1", a, b], device) == [a, b]
    assert run_low(module, None, ["1", "2", a, b], device) == [b, zero]


@pytest.mark.parametrize("index", ["-1", "3", str(2**30)])
@pytest.mark.parametrize("checking", ["python", "vulkan"])
def test_an_index_outside_workgroup_memory_is_an_error(vulkan, checking, index):
    with pytest.raises(RenError, match=r"OpLoad\.workgroup\.i32.* out of bounds"):
        run_low(stored_and_loaded("i32"), None, ["0", index, "1", "2"], checking)


def test_ptx_has_the_same_places_and_barriers(assemble):
    text = to_ptx(places())
    assemble(text)
    read = set(re.findall(r"%(n?(?:tid|ctaid)\.[xyz])", text))
    assert read >= {f"{name}.{axis}" for name in ("tid", "ctaid", "nctaid") for axis in "xyz"}
    for scope, barrier in ("workgroup", "bar.sync"), ("subgroup", "bar.warp.sync"):
        text = to_ptx(exchange(scope, 1))
        assemble(text)
        assert re.findall(r"bar\.[\w.]+|\w+\.shared", text) == ["st.shared", barrier, "ld.shared"]


def test_of_x86_the_scalar_instructions_become_spirv(vulkan):
    head, word = "low.func.def target<x86.avx2.core>", "reg<x86.gpr32>"
    body = "%b = lea.add_scale.gpr32 %a, %a {disp32 = -3, scale = 4}\nreturn %b"
    assert run_low(function(body, f"%a: {word}", f"-> ({word})", head), None, ["-2"], vulkan) == [
        "-13"
    ]
    module = function("%v = vpbroadcastd.xmm %a\nreturn", "%a: reg<x86.gpr32>", head=head)
    with pytest.raises(RenError, match="only scalars become SPIR-V"):
        to_spirv(module)
