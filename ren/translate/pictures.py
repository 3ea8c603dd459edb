"""A module's data flow for Graphviz, after any step. Kernels and launches are clusters."""

from __future__ import annotations

from contextlib import nullcontext

from xdsl.dialects.builtin import IntAttr, ModuleOp, StringAttr, UnregisteredOp
from xdsl.ir import Attribute, Operation, SSAValue

from ren.dialects.limb import LaunchOp
from ren.dialects.ring.memory_ops import KernelOp, SlotOp
from ren.dialects.ring.types import BufferType, IntType, PolyType, RefType, TokenType
from ren.driver.symbols import symbol_name
from ren.ir.dot import Dot, describe

_ORDER_MATTERS = frozenset({"sub", "where", "return", "assemble", "call", "yield", "cmplt"})


def to_dot(module: ModuleOp) -> str:
    """For `loop` and `low`, the picture is of each loop's dependences instead."""
    dialects = {op.dialect_name() for op in module.walk()}
    if dialects & {"loop", "low"} and not dialects & {"ring", "limb"}:
        from ren.translate import loops

        return loops.to_dot(module)
    functions = [op for op in module.ops if _symbol(op)]
    drawing = _Drawing(Dot(_symbol(functions[0]) if len(functions) == 1 else ""))
    for op in module.ops:
        if not _symbol(op):
            drawing.add(op)
            continue
        with drawing.dot.cluster([_symbol(op)]) if len(functions) > 1 else nullcontext():
            drawing.add_regions(op)
    return drawing.finish()


def _symbol(op: Operation) -> str:
    """The name of a function that has a body."""
    name, has_body = symbol_name(op), any(region.blocks for region in op.regions)
    return f"@{name}" if name is not None and has_body else ""


def _type_text(type_: Attribute) -> str:
    if isinstance(type_, PolyType):
        return describe(*type_.data)
    if isinstance(type_, BufferType):
        return f"{type_.data.size} words"
    return "" if isinstance(type_, IntType | RefType | TokenType) else str(type_)


def _head(op: Operation) -> str:
    words = [op.op_name.data if isinstance(op, UnregisteredOp) else op.name]
    for value in op.properties.values():
        words.append(str(value.data if isinstance(value, IntAttr | StringAttr) else value))
    name = op.results[0].name_hint if op.results else None
    return f"{f'%{name} = ' if name else ''}{' '.join(words)}"


def _launch_text(launch: LaunchOp) -> str:
    offsets = launch.offsets.get_values() if launch.offsets else ()
    places = [f"arena+{offset}" for offset in offsets if offset >= 0]
    return ", ".join(["once"] * bool(launch.once) + places)


class _Drawing:
    def __init__(self, dot: Dot) -> None:
        self.dot = dot
        self._vertices: dict[SSAValue, str] = {}
        self._uses: list[tuple[SSAValue, str, str]] = []
        self._kernels = 0

    def _vertex(self, head: str, values: tuple[SSAValue, ...], stored: bool = False) -> str:
        type_ = values[0].type if values else None
        vertex = self.dot.vertex(
            [head, _type_text(type_) if type_ else ""],
            type_.domain if isinstance(type_, PolyType) else None,
            stored or isinstance(type_, BufferType),
        )
        self._vertices.update(dict.fromkeys(values, vertex))
        return vertex

    def add(self, op: Operation) -> str:
        """Gives the vertex that stands for what `op` gives."""
        if isinstance(op, KernelOp | LaunchOp):
            return self._add_kernel(op)
        with self.dot.cluster([_symbol(op) or _head(op)]) if op.regions else nullcontext():
            vertex = self._vertex(_head(op), tuple(op.results))
            for end in self.add_regions(op):
                self.dot.edge(end, vertex)
        numbered = len(op.operands) > 1 and op.name.partition(".")[2] in _ORDER_MATTERS
        for place, operand in enumerate(op.operands):
            self._uses.append((operand, vertex, str(place) if numbered else ""))
        return vertex

    def add_regions(self, op: Operation) -> list[str]:
        """Gives the vertex of each block's last op."""
        ends = []
        for block in (block for region in op.regions for block in region.blocks):
            for value in block.args:
                self._vertex(f"%{value.name_hint or f'arg{value.index}'}", (value,), stored=True)
            ends += [self.add(inner) for inner in block.ops][-1:]
        return ends

    def _add_kernel(self, op: KernelOp | LaunchOp) -> str:
        """Its operands go straight to its slots, and its results come from its last op."""
        if isinstance(op, KernelOp):
            label = [f"kernel {self._kernels}", _type_text(op.output.type)]
        else:
            label = [f"launch {self._kernels}", _type_text(op.limbs[0].type), _launch_text(op)]
        self._kernels += 1
        with self.dot.cluster(label):
            (end,) = self.add_regions(op)
        for inner in op.body.ops:
            if isinstance(inner, SlotOp):
                operand = op.operands[inner.number.data]
                self._uses.append((operand, self._vertices[inner.result], ""))
        self._vertices.update(dict.fromkeys(op.results, end))
        return end

    def finish(self) -> str:
        """Only now is every value drawn: a block may use what a later one defines."""
        for value, user, label in self._uses:
            self.dot.edge(self._vertices[value], user, label, isinstance(value.type, TokenType))
        return str(self.dot)
