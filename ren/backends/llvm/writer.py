"""Writes LLVM IR as text, which is several times faster than building `llvmlite.ir` objects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation

from ren.backends.llvm.target import Target
from ren.dialects.low import arithmetic
from ren.dialects.low.data import Global
from ren.dialects.low.semantics import I1, Layout, Opcode

TRAP_HANDLER = "@ren.trap"
OPTIMIZE = '"ren-optimize"'
"""An attribute of a function, which asks for LLVM's own optimizer."""
KEEP_ORDER = '!"ren.keep_order"'
"""Of a loop: to save registers, LLVM's scheduler would run its interleaved chains one by one."""
_ELEMENTS = {"f16": "half", "f32": "float", "f64": "double"}


class Term(NamedTuple):
    """An operand: its LLVM type, and a register or a literal. It prints as both."""

    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


@cache
def type_of(layout: Layout) -> str:
    element = _ELEMENTS.get(layout.element, layout.element)
    return element if layout.lanes == 1 else f"<{layout.lanes} x {element}>"


def _lane_literal(value: arithmetic.Value, element: str) -> str:
    if element == "f16":
        return f"0xH{arithmetic.float_to_bits(value, 16):04X}"
    if element in _ELEMENTS:
        return f"0x{arithmetic.float_to_bits(value, 64):016X}"
    if element == "ptr":
        return f"inttoptr (i64 {value} to ptr)"
    return str(value)


def literal(value: arithmetic.Value, layout: Layout) -> Term:
    """A scalar `value` fills every lane."""
    lanes = value if isinstance(value, tuple) else (value,)
    texts = [_lane_literal(lane, layout.element) for lane in lanes]
    element = type_of(Layout(layout.element))
    if layout.lanes == 1:
        return Term(element, texts[0])
    if len(set(texts)) == 1:
        return Term(type_of(layout), f"splat ({element} {texts[0]})")
    return Term(type_of(layout), f"<{', '.join(f'{element} {text}' for text in texts)}>")


class ModuleWriter:
    """What the functions of one module share."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.declarations: dict[str, str] = {}
        self.metadata: list[str] = []
        self.traps: list[tuple[Operation, str]] = []
        """`TRAP_HANDLER` is called with a position in this list."""
        self.globals: dict[Global, Term] = {}

    def address_of(self, data: Global) -> Term:
        if data not in self.globals:
            name = f"@ren.global.{len(self.globals)}"
            self.globals[data], content = Term("ptr", name), "zeroinitializer"
            if data.size and data.content.strip("0"):
                content = 'c"\\' + data.initial_bytes().hex("\\") + '"'
            kind = "constant" if data.constant else "global"
            self.declarations[name] = (
                f"{name} = internal {kind} [{data.size} x i8] {content}, align {data.alignment}"
            )
        return self.globals[data]

    def node(self, text: str = "") -> int:
        self.metadata.append(text)
        return len(self.metadata) - 1


class FunctionWriter:
    def __init__(self, module: ModuleWriter, optimized: bool = False) -> None:
        self.module, self.optimized = module, optimized
        self.lines: list[str] = []
        self.hint = "t"
        """What the next registers are called, before their numbers."""
        self.block = ""
        self._count = 0
        self._scopes: dict[int, tuple[int, int, int]] = {}

    def fresh(self, hint: str) -> str:
        self._count += 1
        return f"%{hint}.{self._count}"

    def start_block(self, label: str) -> None:
        self.block = label
        self.lines.append(f"{label[1:]}:")

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def value(self, type_: str, instruction: str) -> Term:
        self._count += 1
        name = f"%{self.hint}.{self._count}"
        self.lines.append(f"  {name} = {instruction}")
        return Term(type_, name)

    def binary(self, operation: str, a: Term, b: Term | int) -> Term:
        return self.value(a.type, f"{operation} {a}, {b if isinstance(b, int) else b.text}")

    def compare(self, predicate: str, a: Term, b: Term | int) -> Term:
        mask = re.sub(r"i[0-9]+", "i1", a.type)
        return Term(mask, self.binary(f"icmp {predicate}", a, b).text)

    def cast(self, operation: str, a: Term, type_: str) -> Term:
        return a if a.type == type_ else self.value(type_, f"{operation} {a} to {type_}")

    def call(self, type_: str, callee: str, arguments: Sequence[Term]) -> Term:
        instruction = f"call {type_} {callee}({', '.join(map(str, arguments))})"
        if type_ != "void":
            return self.value(type_, instruction)
        self.do(instruction)
        return Term(type_, "")

    def call_external(self, type_: str, name: str, *arguments: Term, attributes: str = "") -> Term:
        """Of an intrinsic or of the C library."""
        if name not in self.module.declarations:
            parameters = ", ".join(each.type for each in arguments)
            self.module.declarations[name] = f"declare {type_} @{name}({parameters}){attributes}"
        return self.call(type_, f"@{name}", arguments)

    def clear(self, start: Term, size: Term) -> None:
        fill = Term("i8", "0"), size, Term("i1", "false")
        self.call_external("void", "llvm.memset.p0.i64", start, *fill)

    def trap_if(self, condition: Term, op: Operation, message: str) -> None:
        trap, rest = self.fresh("trap"), self.fresh("safe")
        self.do(f"br {condition}, label {trap}, label {rest}")
        self.start_block(trap)
        self.call("void", TRAP_HANDLER, [Term("i32", str(len(self.module.traps)))])
        self.module.traps.append((op, message))
        self.do("unreachable")
        self.start_block(rest)

    def to_integer(self, a: Term, layout: Layout, bits: int | None = None) -> Term:
        """All its bits as one integer, cut or zero-extended to `bits`."""
        if layout.element == "ptr":
            a = self.cast("ptrtoint", a, type_of(layout.with_element("i64")))
        return self._resize(self.cast("bitcast", a, f"i{layout.bits}"), bits or layout.bits)

    def from_integer(self, a: Term, layout: Layout) -> Term:
        plain = layout.with_element("i64") if layout.element == "ptr" else layout
        a = self.cast("bitcast", self._resize(a, layout.bits), type_of(plain))
        return self.cast("inttoptr", a, type_of(layout))

    def _resize(self, a: Term, bits: int) -> Term:
        return self.cast("zext" if bits > int(a.type[1:]) else "trunc", a, f"i{bits}")

    def reinterpret(self, a: Term, source: Layout, result: Layout) -> Term:
        """As `arithmetic.reinterpret`."""
        if source == result:
            return a
        if result == I1:
            return self.compare("ne", self.to_integer(a, source), 0)
        if source.bits == result.bits and "ptr" not in (source.element, result.element):
            return self.cast("bitcast", a, type_of(result))
        return self.from_integer(self.to_integer(a, source), result)

    def offset(self, pointer: Term, count: Term | int, scale: int = 1, flags: str = "") -> Term:
        if count == 0:
            return pointer
        index = Term("i64", str(count)) if isinstance(count, int) else count
        return self.value("ptr", f"getelementptr {flags}i{8 * scale}, {pointer}, {index}")

    def load(self, layout: Layout, pointer: Term, stream: int = 0, flags: str = "") -> Term:
        """Memory holds a mask as whole bytes."""
        type_ = f"i{8 * layout.bytes}" if layout.element == "i1" else type_of(layout)
        promises = self.promises(layout, stream)
        loaded = self.value(type_, f"load {flags}{type_}, {pointer}, {promises}")
        return self.from_integer(loaded, layout) if layout.element == "i1" else loaded

    def store(
        self, a: Term, layout: Layout, pointer: Term, stream: int = 0, flags: str = ""
    ) -> None:
        if layout.element == "i1":
            a = self.to_integer(a, layout, 8 * layout.bytes)
        self.do(f"store {flags}{a}, {pointer}, {self.promises(layout, stream)}")

    def masked_access(
        self, opcode: Opcode, layout: Layout, pointer: Term, values: Sequence[Term], stream: int
    ) -> Term:
        (lanes, mask), name, one = values, f"llvm.masked.{opcode}.{layout}.p0", Term("i32", "1")
        if opcode is Opcode.LOAD:
            result = self.call_external(lanes.type, name, pointer, one, mask, lanes)
        else:
            result = self.call_external("void", name, lanes, pointer, one, mask)
        self.lines[-1] += self._alias(stream)
        return result

    def promises(self, layout: Layout, stream: int) -> str:
        """What LLVM may assume of an access."""
        return f"align 1{self._alias(stream)}"

    def _alias(self, stream: int) -> str:
        if not stream:
            return ""
        if stream not in self._scopes:
            node = self.module.node
            self._scopes[stream] = (node(), node(), node())
        _, own, others = self._scopes[stream]
        return f", !alias.scope !{own}, !noalias !{others}"

    def finish(self, header: str) -> str:
        """The whole definition. Only now is it known which streams there are."""
        if self._scopes:
            metadata, domain = self.module.metadata, self.module.node()
            metadata[domain] = f"distinct !{{!{domain}}}"
            scopes = [scope for scope, _, _ in self._scopes.values()]
            for scope, own, others in self._scopes.values():
                metadata[scope] = f"distinct !{{!{scope}, !{domain}}}"
                metadata[own] = f"!{{!{scope}}}"
                metadata[others] = f"!{{{', '.join(f'!{s}' for s in scopes if s != scope)}}}"
                if self.optimized:
                    self._open_scope(own)
        return "\n".join([f"define {header} {{", *self.lines, "}"])

    def _open_scope(self, scope: int) -> None:
        """A stream holds for one call, also once LLVM has inlined the function into a loop."""
        self.call_external(
            "void", "llvm.experimental.noalias.scope.decl", Term("metadata", f"!{scope}")
        )
        self.lines.insert(1, self.lines.pop())
