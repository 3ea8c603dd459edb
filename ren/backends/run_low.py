"""Runs a `low` function on arguments given as text, as `ren-run` does."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ren.backends.low_interpreter import STEP_LIMIT, Interpreter
from ren.backends.low_program import (
    REMARK_AFTER,
    check_executable,
    find_entry,
    inputs_of,
    reachable_functions,
)
from ren.backends.low_text import read_list, read_number, show_number
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import Value, from_bits, reinterpret, to_bits
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.names import name_of
from ren.dialects.low.ops.base import counted
from ren.dialects.low.semantics import I64, POINTER, Layout
from ren.dialects.low.types import register_of, spell, value_layout
from ren.errors import RenError, did_you_mean
from ren.support.rounding import rounding_to_nearest

DEVICES = ("cpu", "python", "vulkan")
_BUFFER = re.compile(r"(?:[iu](8|16|32|64)|f(16|32|64)):")


class _Buffer(NamedTuple):
    """An argument such as `i32:1,2,0*6`."""

    parameter: str
    kind: str
    content: bytearray


@rounding_to_nearest
def run_low(
    module: ModuleOp,
    entry: str | None,
    args: Sequence[str],
    device: str = "cpu",
    step_limit: int = STEP_LIMIT,
) -> list[str]:
    """The lines to print: one for each result, then one for each buffer as the call left it."""
    if device not in DEVICES:
        hint = did_you_mean(device, DEVICES) or f"; it runs on {', '.join(DEVICES)}"
        raise RenError(f"low code cannot run on the device '{device}'{hint}")
    function = find_entry(module, entry)
    for each in reachable_functions(function):
        check_executable(each)
    arguments = _read_arguments(function, args)
    buffers = [each for each in arguments if isinstance(each, _Buffer)]

    def with_addresses(addresses: Sequence[int]) -> list[Value]:
        remaining = iter(addresses)
        return [next(remaining) if isinstance(each, _Buffer) else each for each in arguments]

    if device == "python":
        interpreter = Interpreter(module, step_limit, remark_after=REMARK_AFTER)
        addresses = [interpreter.memory.map(each.content) for each in buffers]
        results = interpreter.call(function.sym_name, *with_addresses(addresses))
    elif device == "vulkan":
        from ren.backends.vulkan.function import VulkanCall

        call = VulkanCall(function, [each.content for each in buffers])
        addresses = call.addresses
        results = call(with_addresses(addresses))
    else:
        from ren.backends.llvm.isolated import IsolatedFunction, SharedBuffer
        from ren.backends.llvm.target import Target

        shared = [SharedBuffer(each.content) for each in buffers]
        addresses = [each.address for each in shared]
        results = IsolatedFunction(function, Target.default())(with_addresses(addresses))
        for buffer, changed in zip(buffers, shared, strict=True):
            buffer.content[:] = changed.data
    places = dict(zip(addresses, buffers, strict=True))
    lines = [
        _show_result(*pair, places) for pair in zip(results, function.return_types, strict=True)
    ]
    return lines + [_show_buffer(each) for each in buffers]


def _read_arguments(function: ops.FunctionLike, args: Sequence[str]) -> list[Value]:
    inputs = inputs_of(function)
    names = [f"%{name_of(value) or index}" for index, value in enumerate(inputs)]
    if len(args) != len(inputs):
        listed = ", ".join(f"{n}: {spell(v.type)}" for n, v in zip(names, inputs, strict=True))
        raise RenError(
            f"@{function.sym_name}({listed}) takes {counted(len(inputs), 'argument')}, "
            f"but is given {len(args)}"
        )
    arguments = []
    for name, value, text in zip(names, inputs, args, strict=True):
        try:
            arguments.append(_read_argument(name, text.strip(), value.type))
        except ValueError as error:
            raise RenError(
                f"cannot pass '{text}' as {name}: {spell(value.type)}: {error}"
            ) from None
    return arguments


def _written_layout(type_: Attribute) -> Layout:
    """A vector register has the lanes of its value type, if that fills it."""
    held, stated = layout_of(type_), value_layout(register_of(type_).value_type or "")
    return stated if stated and held.lanes > 1 and stated.bits == held.bits else held


def _read_argument(name: str, text: str, type_: Attribute) -> Value:
    held, layout = layout_of(type_), _written_layout(type_)
    if _BUFFER.match(text):
        kind, _, text = text.partition(":")
        element = _element(kind)
        if held.lanes > 1 and held.bits % element.bits == 0:
            return _read_lanes(text, Layout(element.element, held.bits // element.bits), held)
        if layout not in (POINTER, I64):
            raise ValueError("only a pointer or a 64-bit integer can hold a buffer's address")
        patterns = (to_bits(each, element) for each in read_list(text, element))
        content = b"".join(pattern.to_bytes(element.bytes, "little") for pattern in patterns)
        return _Buffer(name, kind, bytearray(content))
    if layout == POINTER and text != "0":
        raise ValueError("a pointer is 0 or a buffer, such as i32:1,2,3 or f64:0*16")
    return read_number(text, held) if held.lanes == 1 else _read_lanes(text, layout, held)


def _read_lanes(text: str, layout: Layout, held: Layout) -> Value:
    lanes = read_list(text, Layout(layout.element))
    if len(lanes) != layout.lanes:
        raise ValueError(f"it has {layout.lanes} lanes, not {len(lanes)}")
    return reinterpret(tuple(lanes) if layout.lanes > 1 else lanes[0], layout, held)


def _element(kind: str) -> Layout:
    return Layout(kind.replace("u", "i"))


def _show_result(value: Value, type_: Attribute, places: dict[int, _Buffer]) -> str:
    layout, register = _written_layout(type_), register_of(type_)
    value = reinterpret(value, layout_of(type_), layout)
    if layout == POINTER:
        for start, buffer in places.items():
            if start <= value <= start + len(buffer.content):
                return f"{buffer.parameter}+{value - start}"
        return hex(value)
    signed = bool(register.value_type) or not register.register_class.startswith("spirv.")
    if layout.lanes == 1:
        return show_number(value, layout, signed)
    return f"[{', '.join(show_number(lane, Layout(layout.element), signed) for lane in value)}]"


def _show_buffer(buffer: _Buffer) -> str:
    element, content = _element(buffer.kind), buffer.content
    chunks = (content[at : at + element.bytes] for at in range(0, len(content), element.bytes))
    values = (from_bits(int.from_bytes(chunk, "little"), element) for chunk in chunks)
    shown = (show_number(value, element, buffer.kind[0] == "i") for value in values)
    return f"{buffer.parameter} = [{', '.join(shown)}]"
