"""Every instruction of every set gives the same bits natively as in the interpreter."""

import ctypes
import math
import random
from fractions import Fraction

import pytest

from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import emit_functions, finish_trap_handler, module_text
from ren.backends.llvm.function import call_function
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term
from ren.dialects.low import arithmetic, descriptors, ops
from ren.dialects.low.arithmetic import Trap, from_bits, to_bits
from ren.dialects.low.builder import Builder
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.semantics import Effect, Layout
from ren.dialects.low.sets.portable import portable_type
from ren.dialects.low.types import reg
from ren.driver.verify import verify

SLOT = 256
FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 1e-7, 65519.9, 2.0**31, -(2.0**63), 2.0**64, 1e300]
FLOATS += [5e-324, 1e-45, math.inf, -math.inf, math.nan]


def sample(rng, layout):
    if layout.lanes > 1:
        return tuple(sample(rng, Layout(layout.element)) for _ in range(layout.lanes))
    bits = layout.bits
    if layout.is_float:
        choices = [rng.choice(FLOATS), rng.uniform(-9, 9), from_bits(rng.getrandbits(bits), layout)]
        return arithmetic.narrow(rng.choice(choices), bits)
    edges = [0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1, bits, rng.randrange(70)]
    return from_bits(rng.choice([rng.choice(edges), rng.getrandbits(bits)]), layout)


def sample_immediate(rng, immediate):
    if immediate.kind == "float":
        return rng.uniform(-9, 9)
    if isinstance(immediate.allowed, tuple):
        return rng.choice(immediate.allowed)
    picks = [rng.randint(immediate.allowed[0], immediate.allowed[-1]) for _ in range(32)]
    return picks[: immediate.length] if immediate.kind == "list" else picks[0]


def one_function_each(name, rows, rng):
    b, built = Builder(name), []
    for index, row in enumerate(rows):
        types = [reg(slot.classes[0], slot.units, slot.value_type) for slot in row.operands]
        result = reg(row.results[0].classes[0], row.results[0].units, row.results[0].value_type)
        with b.function(f"f{index}", {f"a{i}": t for i, t in enumerate(types)}, [result]) as args:
            immediates = {each.name: sample_immediate(rng, each) for each in row.immediates}
            built.append(ops.instruction(row, args, immediates, [result]))
            b.return_(*b.insert(built[-1]))
    verify(b.module)
    return built


def compile_through_memory(instructions, target):
    """`t<i>(p)` loads the operands of instruction i from slots at p, and stores to slot 3."""
    writer = ModuleWriter(target)
    functions = [op.parent_op() for op in instructions]
    symbols = {each.sym_name: f"@{each.sym_name}" for each in functions}
    definitions = emit_functions(writer, functions, symbols, keep_public=False)
    for index, function in enumerate(functions):
        w, base = FunctionWriter(writer), Term("ptr", "%p")
        layouts = list(map(layout_of, function.parameter_types))
        arguments = [w.load(each, w.offset(base, SLOT * i)) for i, each in enumerate(layouts)]
        (result,) = call_function(w, symbols[function.sym_name], function, arguments)
        w.store(result, layout_of(function.return_types[0]), w.offset(base, SLOT * 3))
        w.do("ret void")
        definitions.append(w.finish(f"void @t{index}(ptr %p) #0"))
    text = module_text(writer, [*definitions, finish_trap_handler(FunctionWriter(writer))])
    names = [f"t{index}" for index in range(len(functions))]
    code = LoadedCode(compile_object(text, target), target, names)
    return [code.function(name, None, ctypes.c_void_p) for name in names]


def same(a, b, layout):
    pairs = zip(a, b, strict=True) if layout.lanes > 1 else [(a, b)]
    lane = Layout(layout.element)
    return all(to_bits(x, lane) == to_bits(y, lane) or (x != x and y != y) for x, y in pairs)


@pytest.mark.parametrize(
    ("name", "lanes", "cpu"),
    [
        ("ren.portable", (1, 4), None),
        ("ren.portable", (8,), None),
        ("ren.portable", (2,), "x86-64"),
        ("ren.general", (1,), None),
        ("spirv.logical.core", (1,), None),
        ("test.low.core", (1, 4), None),
        ("x86.scalar.core", (1,), None),
    ],
)
def test_native_code_agrees_with_the_interpreter(name, lanes, cpu):
    rng = random.Random(name)
    target = Target.named(cpu if Target.host().architecture == "x86_64" else None)
    rows = [
        row
        for row in descriptors.descriptor_set(name).descriptors
        if row.results and row.semantic.lanes in lanes and row.semantic.predicate != "relaxed"
        if not row.effects & (Effect.READS | Effect.ALLOCATES)
    ]
    instructions = one_function_each(name, rows, rng)
    record = ctypes.create_string_buffer(4 * SLOT)
    for op, native in zip(instructions, compile_through_memory(instructions, target), strict=True):
        evaluate, result = op.evaluator(), layout_of(op.result.type)
        layouts = list(map(layout_of, op.operand_types))
        for _ in range(40 // op.semantic.lanes if layouts else 1):
            values = [sample(rng, layout) for layout in layouts]
            try:
                expected = evaluate(*values)
            except Trap:
                continue
            slots = (
                to_bits(*pair).to_bytes(SLOT, "little")
                for pair in zip(values, layouts, strict=True)
            )
            record.raw = b"".join(slots)
            native(record)
            found = from_bits(int.from_bytes(record.raw[3 * SLOT :], "little"), result)
            assert same(found, expected, result), (op.descriptor.key, values, found, expected)


def evaluate(mnemonic, *values, **immediates):
    row = descriptors.descriptor_set("ren.portable").by_mnemonic[mnemonic]
    return arithmetic.function_of(row.semantic, immediates)(*values)


@pytest.mark.parametrize(
    ("mnemonic", "operands", "expected"),
    [
        ("sub.i32", (1, 2), 2**32 - 1),
        ("mulhi_u.i64", (2**63, 6), 3),
        ("mul_lo32.i64", (2**40 + 2**31, 2**33 + 4), 2**33),
        ("madd52lo.i64", (2**60, 2**52 + 2**51 + 1, 6), 2**60 + 6),
        ("madd52hi.i64", (2**64 - 1, 2**52 + 2**51 + 1, 6), 2),
        ("shl.i32", (1, 33), 2),
        ("shr_s.i32", (2**31, 31), 2**32 - 1),
        ("bitreverse.i32", (6,), 3 << 29),
        ("min_u.v2i32", ((1, 2**31), (2**31, 5)), (1, 5)),
        ("cmp.slt.i32", (2**31, 0), 1),
        ("cmp.ult.i32", (2**31, 0), 0),
        ("fms.f64", (2.0, 3.0, 1.0), 5.0),
        ("fnma.f64", (2.0, 3.0, 1.0), -5.0),
        ("round.v2f64", ((2.5, 3.5),), (2.0, 4.0)),
        ("fptosi.f64.i32", (1e10,), 2**31 - 1),
        ("fptosi.f64.i32", (math.nan,), 0),
        ("bitcast.i64.v2i32", (2**32 * 7 + 5,), (5, 7)),
        # Through a double this would land on a tie, and round down.
        ("sitofp.i64.f32", (2**60 + 2**36 + 1,), float(2**60 + 2**37)),
    ],
)
def test_values_worked_by_hand(mnemonic, operands, expected):
    assert evaluate(mnemonic, *operands) == expected


def test_fma_recovers_the_low_half_of_a_product():
    rng = random.Random(0)
    for _ in range(200):
        a, b = float(rng.getrandbits(50)), float(rng.getrandbits(50))
        assert Fraction(a * b) + Fraction(evaluate("fms.f64", a, b, a * b)) == int(a) * int(b)


@pytest.mark.parametrize("bits", [16, 32])
def test_a_signalling_nan_keeps_its_bits(bits):
    layout = Layout(f"f{bits}")
    pattern = to_bits(-math.inf, layout) | 1
    assert to_bits(from_bits(pattern, layout), layout) == pattern


def test_constants_are_made_only_where_the_set_can_say_them():
    portable, spirv = map(descriptors.descriptor_set, ["ren.portable", "spirv.logical.core"])
    assert ops.make_constant(portable, portable_type("v2i32"), -3).value == (2**32 - 3,) * 2
    assert ops.make_constant(portable, portable_type("v2i32"), (1, 2)) is None
    assert ops.make_constant(spirv, reg("spirv.id", 1, "f32"), 1.0).immediates == {
        "f32_bits": 0x3F800000
    }
    assert ops.make_constant(spirv, reg("spirv.id", 1, "i1"), 0).descriptor.mnemonic == (
        "OpConstantFalse.bool"
    )
    assert ops.make_constant(spirv, reg("spirv.id"), 1) is None
