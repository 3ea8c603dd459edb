"""Instructions as rows of tables, and the tables that are known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import Literal, NamedTuple

from xdsl.ir import Attribute

from ren.dialects.low.semantics import EFFECTS, POINTER, Effect, Layout, Opcode, Semantic
from ren.dialects.low.types import Register, RegType, StorageType, reg, register_of, value_layout


class Slot(NamedTuple):
    """What one operand or result may be."""

    classes: tuple[str, ...]
    units: int = 1
    value_type: str | None = None
    exact: bool = False
    """Whether a register must have just that value type; if not, it may have any."""

    def accepts(self, type_: Attribute) -> bool:
        if type(type_) is not RegType:
            return False
        register_class, units, value_type = type_.data
        return (
            register_class in self.classes
            and units == self.units
            and (value_type == self.value_type or not self.exact)
        )

    @property
    def type(self) -> RegType | None:
        """The type that the slot implies, unless it allows several classes."""
        return reg(self.classes[0], self.units, self.value_type) if len(self.classes) == 1 else None

    def __str__(self) -> str:
        return " or ".join(str(Register(c, self.units, self.value_type)) for c in self.classes)


class Immediate(NamedTuple):
    name: str
    allowed: range | tuple[int, ...] = ()
    default: int | None = None
    kind: Literal["integer", "float", "list", "string", "hex"] = "integer"
    length: int = 0
    """Of a list, each of whose items is in `allowed`."""


def signed_range(bits: int) -> range:
    return range(-(1 << bits - 1), 1 << bits - 1)


def bit_patterns(bits: int) -> range:
    """The integers that fit, read as signed or as unsigned."""
    return range(-(1 << bits - 1), 1 << bits)


class Addressing(NamedTuple):
    """An address is operand `base` + operand `index` * `scale` + immediate `offset` * its unit."""

    base: int
    index: int | None = None  # type: ignore[assignment]
    scale: int | str = 1
    """Bytes, or the name of the immediate that gives them."""
    offset: str | None = None
    offset_unit: int = 1


@dataclass(eq=False)
class Descriptor:
    """One instruction."""

    key: str
    mnemonic: str
    semantic: Semantic
    operands: tuple[Slot, ...]
    results: tuple[Slot, ...]
    immediates: tuple[Immediate, ...] = ()
    is_constant: bool = False
    """Written `low.const`, and with its immediates positional in the asm form."""
    ties: tuple[tuple[int, int], ...] = ()
    """Pairs of a result and the operand that it consumes."""
    overwrites: tuple[tuple[int, int], ...] = ()
    """Pairs of a result and the operand that the machine replaces with it."""
    addressing: Addressing | None = None
    positional: bool = False
    """Whether, though it is no constant, its immediates follow its operands in the asm form."""

    @cached_property
    def effects(self) -> Effect:
        return EFFECTS.get(self.semantic.opcode, Effect.PURE)

    @cached_property
    def defaults(self) -> dict[str, int]:
        return {each.name: each.default for each in self.immediates if each.default is not None}

    @cached_property
    def _declared_types(self) -> tuple[RegType | None, ...]:
        return tuple(slot.type for slot in self.results)

    def infer_types(self, operand_types: Sequence[Attribute]) -> Sequence[Attribute | None]:
        """The result types when none is written; None for one that must be."""
        if not (self.ties or self.overwrites):
            return self._declared_types
        types: list[Attribute | None] = list(self._declared_types)
        for result, operand in self.ties + self.overwrites:
            if operand < len(operand_types):
                types[result] = operand_types[operand]
        return types


class RegisterClass(NamedTuple):
    unit: Layout
    """What one unit holds."""
    typed: bool = False
    """Whether a value type, if there is one, says what the register holds instead."""
    value_types: frozenset[str] | None = None
    """If given, a register is one unit with one of these value types ("" for none)."""


@dataclass(eq=False)
class DescriptorSet:
    """The registers and instructions of one target, and its rules for control flow."""

    name: str
    classes: Mapping[str, RegisterClass]
    descriptors: Sequence[Descriptor]
    condition: RegType | None = None
    """The type of every condition; None if any register will do."""
    counters: tuple[RegType, ...] | None = None
    """The types that a `for` may count in; None if any register will do."""
    forbidden_ops: Mapping[str, str] = field(default_factory=dict)
    """Op names, each with the reason."""

    @cached_property
    def by_key(self) -> dict[str, Descriptor]:
        return {each.key: each for each in self.descriptors}

    @cached_property
    def by_mnemonic(self) -> dict[str, Descriptor]:
        return {each.mnemonic: each for each in self.descriptors}

    @cached_property
    def _by_opcode(self) -> dict[Opcode, list[Descriptor]]:
        table: dict[Opcode, list[Descriptor]] = {}
        for each in self.descriptors:
            table.setdefault(each.semantic.opcode, []).append(each)
        return table

    def find(
        self, opcode: Opcode, operand_types: Sequence[Attribute], predicate: str = ""
    ) -> Descriptor | None:
        """The first instruction that does `opcode` on operands of these types."""
        for each in self.with_opcode(opcode):
            if (
                each.semantic.predicate == predicate
                and len(each.operands) == len(operand_types)
                and all(map(Slot.accepts, each.operands, operand_types))
            ):
                return each
        return None

    def with_opcode(self, opcode: Opcode) -> Sequence[Descriptor]:
        return self._by_opcode.get(opcode, ())


class _Registration(NamedTuple):
    family: str
    kind: str
    build: Callable[[], DescriptorSet]


_registered: dict[str, _Registration] = {}
_by_key: dict[str, Descriptor] = {}


def register_descriptor_set(
    name: str, family: str, kind: str, build: Callable[[], DescriptorSet]
) -> None:
    """Add the set `name`, declared as `family.target<kind>`. `build` runs on first use.

    The set's keys and register classes start with `family` and a dot.
    """
    if name in _registered or set_of_target(family, kind):
        raise ValueError(f"descriptor set {name} or {family}.target<{kind}> is already registered")
    _registered[name] = _Registration(family, kind, cache(build))


def set_names() -> Iterable[str]:
    return _registered.keys()


def target_names() -> list[str]:
    return [f"{each.family}.target<{each.kind}>" for each in _registered.values()]


def descriptor_set(name: str) -> DescriptorSet:
    return _registered[name].build()


def set_of_target(family: str, kind: str) -> str | None:
    """The name of the set that `family.target<kind>` declares."""
    return next((name for name, each in _registered.items() if each[:2] == (family, kind)), None)


def family_sets(dotted_name: str) -> Iterator[DescriptorSet]:
    """The sets that could have this key or register class."""
    family = dotted_name.partition(".")[0]
    return (each.build() for each in _registered.values() if each.family == family)


def descriptor_of_key(key: str) -> Descriptor | None:
    if key not in _by_key:
        found = next((each.by_key[key] for each in family_sets(key) if key in each.by_key), None)
        if found is None:
            return None
        _by_key[key] = found
    return _by_key[key]


def set_of_class(register_class: str) -> DescriptorSet | None:
    """The first set that has this register class."""
    return next((s for s in family_sets(register_class) if register_class in s.classes), None)


@cache
def layout_of(type_: Attribute) -> Layout:
    """What a value of this verified type holds when the program runs."""
    if isinstance(type_, StorageType):
        return POINTER
    register_class, units, value_type = register_of(type_)
    owner = set_of_class(register_class)
    assert owner is not None, type_
    unit, typed, _ = owner.classes[register_class]
    stated = value_layout(value_type) if typed and value_type else None
    return stated or Layout(unit.element, unit.lanes * units)


def _register_builtin(name: str, family: str, kind: str, module: str) -> None:
    def build() -> DescriptorSet:
        built: DescriptorSet = import_module(f"ren.dialects.low.sets.{module}").build(name)
        return built

    register_descriptor_set(name, family, kind, build)


PORTABLE = "ren.portable"
GENERAL = "ren.general"
SPIRV = "spirv.logical.core"

_register_builtin(PORTABLE, "ren", "portable", "portable")
_register_builtin(GENERAL, "ren", "general", "general")
_register_builtin(SPIRV, "spirv", "vulkan1_3", "spirv")
_register_builtin("test.low.core", "test", "low_core", "toy")
for _kind in ("scalar", "avx2", "avx512"):
    _register_builtin(f"x86.{_kind}.core", "x86", _kind, "x86")
