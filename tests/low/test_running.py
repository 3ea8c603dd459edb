"""Whole functions, on both devices."""

import pytest

from ren.backends.run_low import run_low
from ren.driver.text import parse
from ren.errors import RenError, listening

both_devices = pytest.mark.parametrize("device", ["python", "cpu"])


def module(within, signature, body, more=""):
    text = f"low.func.def target<{within}> @f{signature} asm {{\n{body}\n}}\n{more}"
    short = {"I": "spirv.id : i32", "B": "spirv.id : i1", "T": "test.i32", "L": "ren.s : i64"}
    for letter, register in {**short, "P": "ren.ptr", "G": "x86.gpr64"}.items():
        text = text.replace(f"${letter}", f"reg<{register}>")
    return parse(text, "f.loom")


def run(program, device, arguments=""):
    return run_low(program, "f", arguments.split(), device)


@both_devices
@pytest.mark.parametrize(("arguments", "results"), [("0 1 10", "9 10"), ("20 1 10", "20 21")])
def test_while_with_different_tuples(device, arguments, results):
    program = module(
        "spirv.logical.core",
        "(%initial: $I, %one: $I, %limit: $I) -> ($I, $I)",
        """%terminal, %candidate = low.scf.while(%before = %initial : $I) -> ($I, $I) {
             %next = OpIAdd %before, %one
             %keep_going = OpULessThan %next, %limit
             low.scf.condition %keep_going, %before, %next : $B, $I, $I
           } do(%body_state: $I, %body_candidate: $I) {
             low.scf.yield %body_candidate : $I
           }
           return %terminal, %candidate""",
    )
    assert run(program, device, arguments) == results.split()


@both_devices
@pytest.mark.parametrize("sign", ["signed", "unsigned"])
@pytest.mark.parametrize("step", ["%step", "%three"])
def test_a_counter_never_wraps(device, sign, step):
    byte = "reg<spirv.id : i8>"
    program = module(
        "spirv.logical.core",
        f"(%lo: {byte}, %hi: {byte}, %step: {byte}) -> ($I, {byte})",
        f"""%zero = OpConstant.i32 0
            %one = OpConstant.i32 1
            %three = OpConstant.i8 3
            %n, %last = low.scf.for {sign} [%lo to %hi step {step}]
                iter_args(%zero: $I, %lo: {byte}) -> ($I, {byte})
                do(%i: {byte}, %count: $I, %previous: {byte}) {{
              %more = OpIAdd %count, %one
              low.scf.yield %more, %i : $I, {byte}
            }}
            return %n, %last""",
    )
    low = -128 if sign == "signed" else 0
    for lower, upper in [(low + 1, low + 255), (low, low + 1), (9, 9), (9, 2)]:
        indices = range(lower, upper, 100 if step == "%step" else 3)
        count, last = map(int, run(program, device, f"{lower} {upper} 100"))
        assert (count, last % 256) == (len(indices), (indices[-1] if indices else lower) % 256)


@both_devices
def test_branches_calls_and_ties(device):
    factorial = module(
        "test.low.core",
        "(%n: $T) -> ($T, $T)",
        """  %one = test.const.i32 1
             low.br ^test(%n: $T, %one: $T)
           ^done:
             low.br ^never_reached_from_entry
           ^never_reached_from_entry:
             return %one, %one
           ^test(%k: $T, %product: $T):
             low.cond_br %k, ^step, ^exit : $T
           ^step:
             %less, %more = low.func.call @step(%k, %product) : ($T, $T) -> ($T, $T)
             low.br ^test(%less: $T, %more: $T)
           ^exit:
             %same = test.tied.any %product
             return %same, %k""",
        """low.func.def inline target<test.low.core> @step(%k: $T, %p: $T) -> ($T, $T) asm {
             %minus_one = test.const.i32 -1
             %less = test.add.i32 %k, %minus_one
             %more = test.mul.i32 %p, %k
             return %less, %more
           }""",
    )
    assert run(factorial, device, "10") == ["3628800", "0"]


@both_devices
def test_slices_spills_and_copies_keep_bits(device):
    program = module(
        "test.low.core",
        "(%v: reg<test.i32 x4>) -> (reg<test.i32 x3>, reg<test.f32>, reg<test.i32 x4>)",
        """%bias = live_in<test.arg0> : $T
           %s = storage {byte_alignment = 16, byte_length = 32} : low.storage<stack>
           %w = storage_view %s {byte_length = 20, offset = 8}
               : low.storage<stack> -> low.storage<stack>
           low.spill %v, %w {offset = 4} : reg<test.i32 x4>, low.storage<stack>
           %last = low.reload %s {offset = 24} : low.storage<stack> -> $T
           %middle = slice %v[1] : reg<test.i32 x4> -> reg<test.i32 x2>
           %joined = concat(%bias, %middle) : ($T, reg<test.i32 x2>) -> reg<test.i32 x3>
           %real = copy %last : $T -> reg<test.f32>
           %p = storage_address %w : low.storage<stack> -> reg<test.ptr>
           %shifted = test.load.v4i32 %p
           return %joined, %real, %shifted""",
    )
    assert run(program, device, "1,2,3,0x3dcccccd -7") == ["[-7, 2, 3]", "0.1", "[0, 1, 2, 3]"]


@both_devices
def test_x86_addressing(device):
    program = module(
        "x86.scalar.core",
        "(%p: $G, %i: $G) -> (reg<x86.gpr32>)",
        """%x = mov.load.indexed.gpr32 %p, %i {disp32 = -4, scale = 4}
           %y = sar.imm.gpr32 %x {shift = 1}
           mov.store.gpr32 %y, %p {disp32 = 0}
           return %x""",
    )
    assert run(program, device, "i32:1,-8,3 2") == ["-8", "%p = [-4, -8, 3]"]


@both_devices
def test_spirv_buffers(device):
    pointer = "reg<spirv.ptr.storage_buffer>"
    program = module(
        "spirv.logical.core",
        f"() -> ({pointer})",
        f"""%p = resource<hal_binding> {{index = 0, source_type = hal.buffer}} : {pointer}
            %at = OpConstant.offset64 2
            %q = OpPtrAccessChain.storage_buffer.f16.byte_offset %p, %at
            %x = OpLoad.storage_buffer.f16 %q
            %y = OpFMul.f16 %x, %x
            OpStore.storage_buffer.f16 %p, %y
            return %q""",
    )
    assert run(program, device, "f16:0,1.5") == ["%p+2", "%p = [2.25, 1.5]"]


@both_devices
def test_portable_memory_and_atomics(device):
    program = module(
        "ren.portable",
        "(%data: $P, %lock: $P, %at: reg<ren.v : vector<2xi32>>) -> ($L, $L, $L)",
        """%zero = const.i64 0
           %one = const.i64 1
           %picked = gather.v2f64 %data, %at {stream = 1}
           prefetch %data, %zero {offset = 4000000}
           store.v2f64 %picked, %data, %one {offset = 2, stream = 2}
           %old = atomic_add.i64 %one, %lock, %zero
           %missed = atomic_cas.i64 %old, %zero, %lock, %zero
           %hit = atomic_cas.i64 %zero, %old, %lock, %one
           yield
           %now = atomic_load.i64 %lock, %one
           atomic_store.i64 %now, %lock, %zero {offset = 2}
           return %old, %missed, %hit""",
    )
    assert run(program, device, "f64:0.5,1.5,2.5,0*2 u64:7,0,0 2,0") == [
        *("7", "8", "0"),
        "%data = [0.5, 1.5, 2.5, 2.5, 0.5]",
        "%lock = [8, 7, 7]",
    ]


@both_devices
@pytest.mark.parametrize(
    ("line", "arguments", "message"),
    [
        ("%q = OpSDiv %a, %b", "1 0", "f.loom:2:6: error: 'OpSDiv' divides by zero"),
        ("%q = OpSRem %a, %b", "1 0", "divides by zero"),
        ("%q = OpSDiv %a, %b", "-2147483648 -1", "overflows"),
        ("low.scf.for signed [%a to %a step %b] do(%i: $I) {}", "1 0", "step that is not positive"),
        ("low.func.call @g() : ()", "1 0", "f.loom:2:1: error: @g is only declared"),
        ("low.func.call @f(%a, %b) : ($I, $I)\n%q = OpSDiv %a, %b", "1 0", "too deeply|crashed"),
    ],
)
def test_traps_are_located_errors(device, line, arguments, message):
    declared = "low.func.decl target<spirv.logical.core> @g()"
    program = module("spirv.logical.core", "(%a: $I, %b: $I)", f"{line}\nreturn", declared)
    with pytest.raises(RenError, match=message):
        run(program, device, arguments)


@both_devices
def test_a_register_wider_than_its_storage_traps(device):
    body = """%s = storage {byte_alignment = 4, byte_length = 2} : low.storage<stack>
              low.spill %a, %s : $T, low.storage<stack>
              return"""
    with pytest.raises(RenError, match="accesses 4 bytes at offset 0 in storage of 2 bytes"):
        run(module("test.low.core", "(%a: $T)", body), device, "1")


@pytest.mark.parametrize(
    ("device", "arguments", "message"),
    [
        ("python", "i64:1,2 2", "reads 8 bytes out of bounds, at offset 16 of a buffer of 16"),
        ("python", "i64:1,2 -1", "out of bounds, at offset -8"),
        ("python", "0 0", "out of bounds of any buffer"),
        ("cpu", "i64:1,2 2", "@f crashed"),
        ("cpu", "0 0", "@f crashed"),
        ("cpu", "0", r"@f\(%p: reg<ren.ptr>, %i: reg<ren.s : i64>\) takes 2 arguments"),
        ("cpu", "5 0", "a pointer is 0 or a buffer"),
        ("cpu", "i8:300 0", "300 does not fit in 8 bits"),
        ("cpu", "i8:1*x 0", "needs a count"),
        ("cpu", "0 1.5", "'1.5' is not an integer"),
        ("cuda", "0 0", "cannot run on the device 'cuda'"),
    ],
)
def test_bad_pointers_and_arguments(device, arguments, message):
    program = module("ren.portable", "(%p: $P, %i: $L) -> ($L)", "%x = load.i64 %p, %i\nreturn %x")
    with pytest.raises(RenError, match=message):
        run(program, device, arguments)


def test_the_interpreter_remarks_on_an_endless_loop_and_then_stops_it(monkeypatch):
    monkeypatch.setattr("ren.backends.run_low.REMARK_AFTER", 100)
    heard = []
    body = "low.scf.while { low.scf.condition %c : $T } do { low.scf.yield }\nreturn"
    with (
        listening(heard.append),
        pytest.raises(RenError, match=r"f\.loom:2:1: .* step limit of 1000 ops"),
    ):
        run_low(module("test.low.core", "(%c: $T)", body), None, ["1"], "python", step_limit=1000)
    (remark,) = heard
    assert str(remark).startswith("f.loom:2:1: remark: still running after 100 ops")


def test_the_interpreter_holds_streams_to_their_promise():
    body = "%x = load.i64 %p, %i {stream = 1}\nstore.i64 %x, %p, %i {stream = 2}\nreturn"
    with pytest.raises(RenError, match="is in stream 2, but overlaps an access of another stream"):
        run(module("ren.portable", "(%p: $P, %i: $L)", body), "python", "i64:1 0")


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        ("%x = OpConstant.i32 1", None, "a fragment cannot be run"),
        ("low.func.decl target<test.low.core> @main()", "mian", "did you mean 'main'"),
        ("test.target<low_core> @t", None, "cannot tell which function to run"),
        (
            "low.func.def target<test.low.core> @f(%a: reg<test.i32 x999>) { low.return }",
            "f",
            "too wide to run",
        ),
    ],
)
def test_what_cannot_be_run(text, entry, message):
    with pytest.raises(RenError, match=message):
        run_low(parse(text), entry, [], "python")
