"""`spirv.logical.core`: the scalar instructions of Vulkan's SPIR-V, and those of its threads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations, product

from ren.dialects.low.descriptors import (
    Addressing,
    Descriptor,
    DescriptorSet,
    Immediate,
    RegisterClass,
    Slot,
    signed_range,
)
from ren.dialects.low.formulas import constant, formula, step, uniform_step
from ren.dialects.low.semantics import (
    I32,
    I64,
    POINTER,
    SUBGROUP,
    Layout,
    Opcode,
    Semantic,
    Step,
    conversion,
)
from ren.dialects.low.types import SCALAR_ELEMENTS, reg

_SIGNED = ("i8", "i16", "i32", "i64")
_UNSIGNED = ("u8", "u16", "u32", "u64")
_FLOATS = ("f16", "f32", "f64")
_OFFSET = "offset64"
_BUFFER = "ptr.storage_buffer"
_BUILTINS = {
    "workgroup_id": "workgroup_id",
    "local_invocation_id": "workitem_id",
    "global_invocation_id": "workitem_dispatch_id",
    "num_workgroups": "workgroup_count",
}
"""By their names in a mnemonic, their names in a key."""
_ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_BINARY = (
    ((*_SIGNED, _OFFSET), {"IAdd": "add", "ISub": "sub", "IMul": "mul"}),
    (_SIGNED, {"SDiv": "div_s", "SRem": "rem_s", "ShiftLeftLogical": "shl"}),
    (_SIGNED, {"ShiftRightLogical": "shr_u", "ShiftRightArithmetic": "shr_s"}),
    (_SIGNED, {"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor"}),
    (_UNSIGNED, {"UDiv": "div_u", "UMod": "rem_u"}),
    (_FLOATS, {"FAdd": "fadd", "FSub": "fsub", "FMul": "fmul", "FDiv": "fdiv", "FRem": "frem"}),
    (("bool",), {"LogicalAnd": "and", "LogicalOr": "or", "LogicalNotEqual": "xor"}),
)


@cache
def _kind(suffix: str) -> tuple[Slot, Layout]:
    """The register that a suffix stands for. An unsigned one has no value type."""
    if suffix == _OFFSET or suffix.startswith("ptr."):
        return Slot((f"spirv.{suffix}",)), I64 if suffix == _OFFSET else POINTER
    element = "i1" if suffix == "bool" else suffix.replace("u", "i")
    value_type = None if suffix in _UNSIGNED else element
    return Slot(("spirv.id",), 1, value_type, exact=True), Layout(element)


@cache
def _stem(name: str) -> str:
    """`IAdd` is `iadd`, but `IEqual` is `i_equal`."""
    snake = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    return re.sub(r"^([isuf])_(?=add|sub|mul|div|rem|mod)", r"\1", snake)


def _row(
    name: str,
    suffix: str,
    opcode: Opcode,
    operands: Sequence[str],
    result: str | None,
    predicate: str = "",
) -> Descriptor:
    layouts = tuple(_kind(each)[1] for each in operands)
    results: tuple[Slot, ...] = ()
    produced = None
    if result:
        slot, produced = _kind(result)
        results = (slot._replace(exact=False),)
    worked_on = produced if opcode in (Opcode.CONST, Opcode.LOAD, Opcode.PTR_ADD) else layouts[-1]
    assert worked_on is not None
    is_constant = opcode is Opcode.CONST
    return Descriptor(
        f"spirv.op_{_stem(name)}.{suffix}",
        f"Op{name}" if suffix == "i32" and not is_constant else f"Op{name}.{suffix}",
        Semantic(opcode, worked_on, layouts, produced, predicate, int(name == "ConstantTrue")),
        tuple(_kind(each)[0] for each in operands),
        results,
        (_literal(suffix),) if name == "Constant" else (),
        is_constant,
        addressing=Addressing(base=0) if opcode in (Opcode.LOAD, Opcode.STORE) else None,
    )


def _literal(suffix: str) -> Immediate:
    bits = _kind(suffix)[1].bits
    if suffix in _FLOATS:
        return Immediate(f"{suffix}_bits", range(1 << bits))
    return Immediate(f"{suffix}_value", signed_range(bits))


def _comparisons() -> Iterator[tuple[str, str, str]]:
    for suffix in (*_SIGNED, _OFFSET):
        yield "IEqual", suffix, "eq"
        yield "INotEqual", suffix, "ne"
    for name, order in _ORDERS.items():
        yield from ((f"S{name}", suffix, f"s{order}") for suffix in _SIGNED)
        yield from ((f"U{name}", suffix, f"u{order}") for suffix in (*_UNSIGNED, "i32", _OFFSET))
    relations = {**_ORDERS, "Equal": "eq", "NotEqual": "ne"}
    for (name, order), suffix in product(relations.items(), _FLOATS):
        yield f"FOrd{name}", suffix, f"o{order}"
        yield f"FUnord{name}", suffix, f"u{order}"


def _conversions() -> Iterator[tuple[str, Opcode, str, str]]:
    integers = (*_SIGNED, *_UNSIGNED, _OFFSET)
    for source, result in permutations((*integers, *_FLOATS), 2):
        growth = _kind(result)[1].bits - _kind(source)[1].bits
        if growth == 0:
            yield "Bitcast", Opcode.BITCAST, source, result
        if source in integers and result in _FLOATS:
            yield "ConvertSToF", Opcode.SITOFP, source, result
            yield "ConvertUToF", Opcode.UITOFP, source, result
        elif source in _FLOATS and result in integers:
            yield "ConvertFToS", Opcode.FPTOSI, source, result
            yield "ConvertFToU", Opcode.FPTOUI, source, result
        elif source in _FLOATS:
            yield "FConvert", Opcode.FCONVERT, source, result
        elif growth:
            yield "SConvert", Opcode.SEXT if growth > 0 else Opcode.TRUNC, source, result
            yield "UConvert", Opcode.ZEXT if growth > 0 else Opcode.TRUNC, source, result


def _workgroup_memory(element: str) -> Iterator[Descriptor]:
    suffix, pointer = f"workgroup.{element}", f"ptr.workgroup.{element}"

    def address() -> Step:
        index = step(conversion(Opcode.SEXT, I32, I64), 1)
        offset = uniform_step(Opcode.MUL, I64, index, constant(_kind(element)[1].bytes, I64))
        return step(Semantic(Opcode.PTR_ADD, POINTER, (POINTER, I64), POINTER), 0, offset)

    operands = [f"ptr.workgroup.array.{element}", "i32"]
    chain = _row("AccessChain", f"{suffix}.element_index", Opcode.PTR_ADD, operands, pointer)
    yield replace(chain, semantic=formula(chain.semantic, address))
    yield _row("Load", suffix, Opcode.LOAD, [pointer], element)
    yield _row("Store", suffix, Opcode.STORE, [pointer, element], None)


def _threads() -> Iterator[Descriptor]:
    word = _kind("i32")[0]._replace(exact=False)
    for (name, stem), axis in product(_BUILTINS.items(), "xyz"):
        read = Semantic(
            Opcode.BUILTIN, I32, (), I32, f"{name}.{axis}", int(name == "num_workgroups")
        )
        key = f"spirv.op_load_builtin.{stem}.{axis}"
        yield Descriptor(key, f"OpLoadBuiltin.{name}.{axis}", read, (), (word,))
    for scope in ("workgroup", SUBGROUP):
        suffix, wait = f"{scope}.workgroup.acq_rel", Semantic(Opcode.BARRIER, I64, (), None, scope)
        key = f"spirv.op_control_barrier.{suffix}"
        yield Descriptor(key, f"OpControlBarrier.{suffix}", wait, (), ())


def _descriptors() -> Iterator[Descriptor]:
    for suffix in (*_SIGNED, *_FLOATS, _OFFSET):
        yield _row("Constant", suffix, Opcode.CONST, (), suffix)
    for name in ("ConstantTrue", "ConstantFalse"):
        yield _row(name, "bool", Opcode.CONST, (), "bool")
    for suffixes, opcodes in _BINARY:
        for suffix, (name, binary) in product(suffixes, opcodes.items()):
            yield _row(name, suffix, Opcode(binary), [suffix] * 2, suffix)
    yield _row("Assert", "bool", Opcode.ASSERT, ["bool"], None)  # Ren's own: SPIR-V has no traps.
    yield _row("IMulAdd", "i32", Opcode.MUL_ADD, ["i32"] * 3, "i32")
    for name, suffix, predicate in _comparisons():
        yield _row(name, suffix, Opcode.CMP, [suffix] * 2, "bool", predicate)
    for suffix in (*_SIGNED, *_FLOATS, "bool", _OFFSET):
        yield _row("Select", suffix, Opcode.SELECT, ["bool", suffix, suffix], suffix)
    for name, opcode, source, result in _conversions():
        yield _row(name, f"{source}.{result}", opcode, [source], result)
    for element in (*_SIGNED, *_UNSIGNED, *_FLOATS):
        suffix = f"storage_buffer.{element}"
        chain = f"{suffix}.byte_offset"
        yield _row("PtrAccessChain", chain, Opcode.PTR_ADD, [_BUFFER, _OFFSET], _BUFFER)
        yield _row("Load", suffix, Opcode.LOAD, [_BUFFER], element)
        yield _row("Store", suffix, Opcode.STORE, [_BUFFER, element], None)
        yield from _workgroup_memory(element)
    yield from _threads()


def build(name: str) -> DescriptorSet:
    pointers = [_BUFFER, "ptr.function"]
    for element in (*SCALAR_ELEMENTS, *_UNSIGNED):
        pointers += [f"ptr.workgroup.{element}", f"ptr.workgroup.array.{element}"]
    classes = {
        "spirv.id": RegisterClass(I64, typed=True),
        "spirv.offset64": RegisterClass(I64),
        **{f"spirv.{pointer}": RegisterClass(POINTER) for pointer in pointers},
    }
    unstructured = ("low.br", "low.cond_br")
    register_level = ("low.slice", "low.concat", "low.spill", "low.reload")
    return DescriptorSet(
        name,
        classes,
        list(_descriptors()),
        condition=reg("spirv.id", 1, "i1"),
        counters=(
            *(reg("spirv.id", 1, integer) for integer in (*_SIGNED, "index", "offset", None)),
            reg("spirv.offset64"),
        ),
        forbidden_ops={
            **dict.fromkeys(unstructured, "its control flow must be structured"),
            **dict.fromkeys(register_level, "its values are not made of machine registers"),
        },
    )
