"""The state of one function's conversion, and the table of rules for its ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ren.dialects.locations import error_at
from ren.dialects.low.names import set_name
from ren.dialects.low.sets.families import register_for
from ren.dialects.low.signature import Array, Unsupported, grouped, kind_of
from ren.passes.convert.aliasing import Aliasing
from ren.passes.convert.emitter import Emitter, Index, Registers

Rule = Callable[["Converter", Operation], Sequence[SSAValue] | None]
"""Emits the code for an op, and gives the registers of all its results."""
RULES: dict[str, Rule] = {}

A = TypeVar("A", bound=Attribute)


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


@contextmanager
def blaming(op: Operation) -> Iterator[None]:
    try:
        yield
    except Unsupported as reason:
        raise error_at(op, f"cannot convert '{op.name}' to low: {reason}") from None


def register_types(types: Iterable[Attribute]) -> list[Attribute]:
    registers: list[Attribute] = []
    for type_ in types:
        try:
            registers += map(register_for, kind_of(type_).registers)
        except Unsupported as reason:
            raise Unsupported(f"it uses {type_}, but {reason}") from None
    return registers


def register_names(name: str, type_: Attribute) -> list[str]:
    kind = kind_of(type_)
    parts = [f"part{at}" for at in range(1, len(kind.registers))]
    return [
        name,
        *(f"{name}_{n}" for n in (kind.field_names if isinstance(kind, Array) else parts)),
    ]


def attribute(op: Operation, name: str, kind: type[A]) -> A:
    found = op.get_attr_or_prop(name)
    if not isinstance(found, kind):
        raise Unsupported(f"its '{name}' is not a {kind.name} attribute")
    return found


def allows(op: Operation, flag: str) -> bool:
    """Whether it has that `fastmath` flag."""
    flags = op.get_attr_or_prop("fastmath")
    return isinstance(flags, FastMathFlagsAttr) and flag in flags.data


class Converter:
    def __init__(
        self, emitter: Emitter, symbols: Mapping[str, Operation], aliasing: Aliasing
    ) -> None:
        self.e, self.symbols, self.aliasing = emitter, symbols, aliasing
        self.values: dict[SSAValue, Registers] = {}
        self.blocks: dict[Block, Block] = {}
        """The function's blocks after the first, and what they become."""
        self.globals: dict[str, SSAValue] = {}
        self.block_heap: list[SSAValue] = []
        """What to free at the end of the block that is being converted."""
        self.call_heap: SSAValue | None = None
        """The head of a list of what to free when the function returns."""

    def read(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [register for value in values for register in self.values[value]]

    def scalar(self, value: SSAValue) -> SSAValue:
        return self.values[value][0]

    def indices(self, values: Iterable[SSAValue]) -> list[Index]:
        return list(map(self.e.index, self.read(values)))

    def bind(self, values: Sequence[SSAValue], registers: Sequence[SSAValue]) -> None:
        wanted = register_types(value.type for value in values)
        if wanted != [register.type for register in registers]:
            raise Unsupported("its types do not fit together")
        groups = grouped([kind_of(value.type) for value in values], registers)
        for value, group in zip(values, groups, strict=True):
            self.values[value] = group
            names = register_names(value.name_hint, value.type) if value.name_hint else []
            for register, name in zip(group, names, strict=False):
                if register.name_hint in (None, "i"):
                    set_name(register, name)

    def convert(self, op: Operation) -> None:
        outer, self.e.location = self.e.location, op.location
        with blaming(op):
            if op.name not in RULES:
                raise Unsupported(why_not(op))
            register_types(op.result_types)
            self.bind(op.results, RULES[op.name](self, op) or ())
        self.e.location = outer

    def inline(self, block: Block, arguments: Sequence[SSAValue] = ()) -> list[SSAValue]:
        """Converts all but the terminator, and gives the registers of its operands."""
        self.bind(block.args, arguments)
        *body, last = block.ops
        outer, self.block_heap = self.block_heap, []
        for op in body:
            self.convert(op)
        for pointer in self.block_heap:
            self.e.perform("free", pointer)
        self.block_heap = outer
        return self.read(last.operands)


def why_not(op: Operation) -> str:
    if any(name.startswith(f"{op.dialect_name()}.") for name in RULES):
        return "convert-to-low has no rule for this op"
    return "lower it to func, arith, math, scf, cf, affine, memref and vector first"
