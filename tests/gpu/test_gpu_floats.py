"""Floats on Vulkan have the interpreter's bits, but for those of a NaN."""

import math
import random
from itertools import product

import numpy as np
import pytest

from ren.backends.run_low import run_low
from ren.backends.vulkan.function import VulkanCall
from ren.dialects.low import arithmetic, descriptors
from ren.dialects.low.semantics import I1, Layout, Opcode
from support.gpu_kernels import I64, PTR, SPIRV_HEAD, function

COUNT = 4000
BUFFER, OFFSET = "reg<spirv.ptr.storage_buffer>", "reg<spirv.offset64>"
CHAIN = "OpPtrAccessChain.storage_buffer.i64.byte_offset"


def operand_pairs(layout):
    """All pairs of edges. The rest have runs of equal bits or lie close, so that there are ties."""
    rng, bits = random.Random(layout.element), layout.bits
    edges = [0, 1, 3, 2 ** (bits - 1) - 1]
    if layout.is_float:
        named = (0.5, 1.0, 1.5, 2.5, 2.0**31, 2.0**63, 2.0**64, math.inf)
        edges += (arithmetic.to_bits(arithmetic.narrow(x, bits), layout) for x in named)
        least_normal = edges[-1] & -edges[-1]
        edges += [edges[-1] - 1, least_normal, least_normal - 1]
    edges += [each | 1 << bits - 1 for each in edges]

    def near(word):
        change = rng.getrandbits(rng.randint(1, bits)) << rng.choice([0, rng.randrange(bits)])
        return (word + rng.choice([-1, 1]) * change) % 2**bits

    pairs = list(product(edges, edges))
    while len(pairs) < COUNT:
        a = rng.choice([near(rng.choice(edges)), rng.getrandbits(bits)])
        pairs.append((a, near(rng.choice([a, a ^ 1 << bits - 1, rng.choice(edges)]))))
    return pairs


def check(module, layout, semantics):
    """The function goes through records of 8-byte slots: two operands, then each result."""
    pairs = operand_pairs(layout)
    records = np.zeros((COUNT, 2 + len(semantics)), np.uint64)
    records[:, :2] = np.array(pairs, np.uint64)
    call = VulkanCall(module.body.block.first_op, [data := bytearray(records.tobytes())])
    call([*call.addresses, len(data)])
    columns = np.frombuffer(data, np.uint64).reshape(records.shape).T[2:].tolist()
    values = [[arithmetic.from_bits(each, layout) for each in pair] for pair in pairs]
    for semantic, column in zip(semantics, columns, strict=True):
        compute, arity = arithmetic.function_of(semantic, {}), len(semantic.operands)
        for operands, pattern in zip(values, column, strict=True):
            found = arithmetic.from_bits(pattern, semantic.result)
            assert repr(found) == repr(compute(*operands[:arity])), (semantic, operands)


@pytest.mark.parametrize("element", ["f16", "f32", "f64", "i8", "i16", "i32", "i64"])
def test_every_instruction_on_floats_is_exact(vulkan, element):
    rows, layout = {}, Layout(element)
    for row in descriptors.descriptor_set(descriptors.SPIRV).descriptors:
        it = row.semantic
        computes = it.result and not row.addressing and it.opcode is not Opcode.BITCAST
        if computes and layout in it.operands[:1] and (layout.is_float or it.result.is_float):
            rows.setdefault(it, row)
    lines = [f"%a = OpLoad.storage_buffer.{element} %p0", f"%p1 = {CHAIN} %p0, %eight"]
    lines.append(f"%b = OpLoad.storage_buffer.{element} %p1")
    for slot, (it, row) in enumerate(rows.items(), start=2):
        value, stored = f"%r{slot}", it.result.element
        lines.append(f"{value} = {row.mnemonic} {', '.join(['%a', '%b'][: len(it.operands)])}")
        if it.result == I1:
            lines.append(f"%w{slot} = OpSelect {value}, %true, %false")
            value, stored = f"%w{slot}", "i32"
        lines.append(f"%p{slot} = {CHAIN} %p{slot - 1}, %eight")
        lines.append(f"OpStore.storage_buffer.{stored} %p{slot}, {value}")
    statements = "\n".join(lines)
    body = f"""%zero = OpConstant.offset64 0
    %eight = OpConstant.offset64 8
    %step = OpConstant.offset64 {8 * (2 + len(rows))}
    %false = OpConstant.i32 0
    %true = OpConstant.i32 1
    low.scf.for unsigned [%zero to %end step %step] do(%at: {OFFSET}) {{
      %p0 = {CHAIN} %data, %at
      {statements}
    }}
    return"""
    check(function(body, f"%data: {BUFFER}, %end: {OFFSET}", head=SPIRV_HEAD), layout, list(rows))


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_rounding_and_negation_are_exact(vulkan, element):
    layout, rows = Layout(element), descriptors.descriptor_set(descriptors.PORTABLE).by_mnemonic
    slot = 8 // layout.bytes
    body = f"""%zero = const.i64 0
    %step = const.i64 {4 * slot}
    %end = const.i64 {4 * slot * COUNT}
    low.scf.for signed [%zero to %end step %step] do(%i: {I64}) {{
      %a = load.{element} %data, %i
      %whole = round.{element} %a
      %minus = fneg.{element} %a
      store.{element} %whole, %data, %i {{offset = {2 * slot}}}
      store.{element} %minus, %data, %i {{offset = {3 * slot}}}
    }}
    return"""
    semantics = [rows[f"{name}.{element}"].semantic for name in ("round", "fneg")]
    check(function(body, f"%data: {PTR}, %bytes: {I64}"), layout, semantics)


@pytest.mark.parametrize(
    ("name", "a", "constant", "expected"),
    [
        ("OpFAdd", "-0.0", "0.0", "0.0"),
        ("OpFMul", "-2.0", "0.0", "-0.0"),
        ("OpFMul", "inf", "0.0", "nan"),
        ("OpFRem", "1e30", "7.0", "1.0"),
        ("OpFRem", "-6.0", "3.0", "-0.0"),
    ],
)
def test_a_constant_operand_is_not_folded_away(vulkan, name, a, constant, expected):
    single = "reg<spirv.id : f32>"
    pattern = arithmetic.float_to_bits(float(constant), 32)
    body = f"%c = OpConstant.f32 {pattern}\n%r = {name}.f32 %a, %c\nreturn %r"
    module = function(body, f"%a: {single}", f"-> ({single})", SPIRV_HEAD)
    assert run_low(module, None, [a], vulkan) == run_low(module, None, [a], "python") == [expected]
