"""Writes a SPIR-V binary, word by word."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from ren.backends.spirv import numbers
from ren.backends.spirv.numbers import OPCODES, Capability, Space
from ren.dialects.low.semantics import ELEMENT_BITS

_TYPE_CAPABILITIES = {
    "i8": Capability.shaderInt8,
    "i16": Capability.shaderInt16,
    "i64": Capability.shaderInt64,
}
_SECTIONS = {
    "Capability": 0,
    "ExtInstImport": 1,
    "MemoryModel": 2,
    "EntryPoint": 3,
    "ExecutionMode": 4,
    "Name": 5,
    "Decorate": 6,
    "MemberDecorate": 6,
    **{name: 7 for name in OPCODES if name.startswith(("Type", "Constant", "Variable"))},
}
_CODE = 8


class Term(NamedTuple):
    """A scalar. Integers have no sign, and a pointer or a float is the integer of its bits."""

    id: int
    element: str

    @property
    def bits(self) -> int:
        return ELEMENT_BITS[self.element]


Operand = Term | int | str


def _words(operand: Operand) -> tuple[int, ...]:
    if isinstance(operand, str):
        text = operand.encode()
        size = len(text) // 4 + 1
        return struct.unpack(f"<{size}I", text.ljust(4 * size, b"\0"))
    return (operand.id if isinstance(operand, Term) else operand,)


class Writer:
    def __init__(self) -> None:
        self.capabilities = {Capability.shader, Capability.bufferDeviceAddress}
        self.block = 0
        """The label of the block that is being written."""
        self._ids = count(1)
        self._sections: list[list[list[int]]] = [[] for _ in range(_CODE + 1)]
        self._declared: dict[Hashable, int] = {}

    def fresh(self) -> int:
        return next(self._ids)

    def do(self, name: str, *operands: Operand) -> list[int]:
        """Gives the instruction's words, to which operands may still be added."""
        words = [OPCODES[name], *(word for operand in operands for word in _words(operand))]
        self._sections[_SECTIONS.get(name, _CODE)].append(words)
        return words

    def typed(self, type_: int, name: str, *operands: Operand) -> int:
        self.do(name, type_, result := self.fresh(), *operands)
        return result

    def value(self, element: str, name: str, *operands: Operand) -> Term:
        return Term(self.typed(self.type(element), name, *operands), element)

    def binary(self, name: str, a: Term, b: Term | int) -> Term:
        return self.value(a.element, name, a, self._like(a, b))

    def compare(self, name: str, a: Term, b: Term | int) -> Term:
        return self.value("i1", name, a, self._like(a, b))

    def select(self, condition: Term, a: Term | int, b: Term) -> Term:
        return self.value(b.element, "Select", condition, self._like(b, a), b)

    def _like(self, model: Term, value: Term | int) -> Term:
        return value if isinstance(value, Term) else self.constant(model.element, value)

    def start_block(self, label: int) -> None:
        self.block = label
        self.do("Label", label)

    @contextmanager
    def only_if(self, condition: Term) -> Iterator[None]:
        inside, done = self.fresh(), self.fresh()
        self.do("SelectionMerge", done, 0)
        self.do("BranchConditional", condition, inside, done)
        self.start_block(inside)
        yield
        self.do("Branch", done)
        self.start_block(done)

    def declare(self, name: str, *operands: Operand) -> int:
        """A type or an import, made once."""
        if (name, operands) not in self._declared:
            self._declared[name, operands] = self.fresh()
            self.do(name, self._declared[name, operands], *operands)
        return self._declared[name, operands]

    def type(self, element: str) -> int:
        if element == "i1":
            return self.declare("TypeBool")
        if element in _TYPE_CAPABILITIES:
            self.capabilities.add(_TYPE_CAPABILITIES[element])
        return self.declare("TypeInt", ELEMENT_BITS[element], 0)

    def pointer_type(self, space: Space, pointee: int) -> int:
        return self.declare("TypePointer", space, pointee)

    def variable(self, space: Space, pointee: int) -> int:
        return self.typed(self.pointer_type(space, pointee), "Variable", space)

    def constant(self, element: str, pattern: int) -> Term:
        bits = ELEMENT_BITS[element]
        element = f"i{bits}"
        key = element, (pattern := pattern % (1 << bits))
        if key not in self._declared:
            words = [pattern >> shift & 0xFFFFFFFF for shift in range(0, bits, 32)]
            if element == "i1":
                made = self.value(element, "ConstantTrue" if pattern else "ConstantFalse")
            else:
                made = self.value(element, "Constant", *words)
            self._declared[key] = made.id
        return Term(self._declared[key], element)

    def reinterpret(self, a: Term, element: str) -> Term:
        """As `arithmetic.reinterpret`."""
        element = f"i{ELEMENT_BITS[element]}"
        if a.element == element:
            return a
        if element == "i1":
            return self.compare("INotEqual", a, 0)
        if a.element == "i1":
            return self.select(a, 1, self.constant(element, 0))
        return self.value(element, "UConvert", a)

    def finish(self) -> bytes:
        for capability in sorted(self.capabilities):
            self.do("Capability", capability)
        self.do("MemoryModel", numbers.PHYSICAL_ADDRESSING, numbers.GLSL_MEMORY_MODEL)
        words = [numbers.MAGIC, numbers.VERSION, 0, self.fresh(), 0]
        for section in self._sections:
            for opcode, *operands in section:
                words += (len(operands) + 1 << 16 | opcode, *operands)
        return struct.pack(f"<{len(words)}I", *words)
