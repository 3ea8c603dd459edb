"""`low.op` and `low.const`: one row of a descriptor table each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.ir import Attribute, OpResult, SSAValue

from ren.dialects.low import arithmetic
from ren.dialects.low.arithmetic import Function, Value, reinterpret
from ren.dialects.low.attributes import spell_value, to_attribute, to_python
from ren.dialects.low.descriptors import (
    Descriptor,
    DescriptorSet,
    Immediate,
    Slot,
    descriptor_of_key,
    family_sets,
    layout_of,
)
from ren.dialects.low.interfaces import Operand, Storage, StorageRelation
from ren.dialects.low.ops.base import LowOp, Ties, counted, low_traits
from ren.dialects.low.semantics import Effect, Layout, Opcode, Semantic
from ren.dialects.low.types import spell
from ren.errors import did_you_mean

ACCESS_FLAGS = ("volatile",)
_key_attribute = cache(StringAttr)


class MemoryAccess(NamedTuple):
    """`size` bytes at `base + index * scale + offset`; for a gather, at each lane of `index`."""

    base: SSAValue
    index: SSAValue | None  # type: ignore[assignment]
    scale: int
    offset: int
    size: int
    stream: int
    """Accesses of different nonzero streams never overlap within one call of the function."""


def tied_storages(op: LowOp) -> Iterator[Storage]:
    return (Storage((Operand(op, operand),), (op.results[result],)) for result, operand in op.ties)


class InstructionOp(LowOp):
    """One instruction of the descriptor set: `low.op<key>`, or its mnemonic in an asm body."""

    name = "low.op"
    traits = low_traits(StorageRelation(tied_storages))
    OPERANDS = RESULTS = None
    ONLY_REGISTERS = False  # The descriptor asks for more.
    PROPERTIES: ClassVar = {
        "key": StringAttr,
        "immediates": DictionaryAttr,
        "ties": ArrayAttr,
        "flags": ArrayAttr,
    }

    @property
    def descriptor(self) -> Descriptor:
        key = self.get("key", StringAttr).data
        descriptor = descriptor_of_key(key)
        if descriptor is None:
            known = (known for each in family_sets(key) for known in each.by_key)
            raise self.invalid(f"has an unknown descriptor key '{key}'{did_you_mean(key, known)}")
        return descriptor

    @property
    def semantic(self) -> Semantic:
        return self.descriptor.semantic

    @property
    def immediates(self) -> dict[str, Any]:
        """With the defaults filled in."""
        return self.descriptor.defaults | self.dictionary("immediates")

    @property
    def flags(self) -> tuple[str, ...]:
        return to_python(self.properties["flags"]) if "flags" in self.properties else ()

    @property
    def effects(self) -> Effect:
        effects = self.descriptor.effects
        if "flags" in self.properties:
            effects |= Effect.ORDERED
        return effects | Effect.CONSUMES if "ties" in self.properties else effects

    @property
    def access(self) -> MemoryAccess | None:
        """None unless the instruction addresses memory."""
        descriptor = self.descriptor
        if descriptor.addressing is None:
            return None
        base, index, scale, offset, offset_unit = descriptor.addressing
        immediates, (opcode, layout, *_) = self.immediates, descriptor.semantic
        return MemoryAccess(
            self.operands[base],
            None if index is None else self.operands[index],
            immediates[scale] if isinstance(scale, str) else scale,
            immediates[offset] * offset_unit if offset else 0,
            Layout(layout.element).bytes if opcode is Opcode.GATHER else layout.bytes,
            immediates.get("stream", 0),
        )

    def evaluator(self) -> Function:
        """From the operands' values to the result's, if the only effect is to trap or consume."""
        semantic = self.semantic
        return self.on_registers(arithmetic.function_of(semantic, self.immediates))

    def on_registers(self, function: Function) -> Function:
        """Adapt a function on the semantic's layouts to those of this op's registers."""
        wanted, produced = self.semantic.operands, self.semantic.result
        held = tuple(layout_of(operand.type) for operand in self.operands)
        kept = layout_of(self.result.type) if self.results else None
        if (held, kept) == (wanted, produced):
            return function

        def adapted(*operands: Value) -> Value:
            result = function(*map(reinterpret, operands, held, wanted))
            return reinterpret(result, produced, kept) if produced and kept else None

        return adapted

    def check(self) -> None:
        descriptor = self.descriptor
        if descriptor.is_constant != (type(self) is ConstOp):
            kind, op = ("a", "low.const") if descriptor.is_constant else ("not a", "low.op")
            raise self.invalid(f"'{descriptor.key}' is {kind} constant, so it must be a {op}")
        self._check_slots("operand", self.operands, descriptor.operands)
        self._check_slots("result", self.results, descriptor.results)
        if descriptor.immediates or len(self.properties) > 1:
            self._check_immediates(descriptor)
            if "ties" in self.properties:
                self.check_ties(self.operand_types, self.result_types)
            for flag in self.flags:
                if flag not in ACCESS_FLAGS:
                    hint = did_you_mean(str(flag), ACCESS_FLAGS)
                    raise self.invalid(f"has an unknown access flag '{flag}'{hint}")
                if not descriptor.addressing:
                    raise self.invalid(
                        f"'{descriptor.key}' accesses no memory, so cannot be {flag}"
                    )

    def _check_slots(self, noun: str, values: Sequence[SSAValue], slots: Sequence[Slot]) -> None:
        if len(values) != len(slots):
            wanted = counted(len(slots), noun)
            raise self.invalid(f"'{self.descriptor.key}' needs {wanted}, but has {len(values)}")
        for index, value in enumerate(values):
            if not slots[index].accepts(value.type):
                raise self.invalid(
                    f"{noun} {index} of '{self.descriptor.key}' must be {slots[index]}, "
                    f"but has type {spell(value.type)}"
                )

    def _check_immediates(self, descriptor: Descriptor) -> None:
        given = self.dictionary("immediates")
        known = {each.name: each for each in descriptor.immediates}
        for name, value in given.items():
            if name not in known:
                hint = did_you_mean(name, known)
                raise self.invalid(f"'{descriptor.key}' has no immediate '{name}'{hint}")
            self._check_immediate(known[name], value)
        for name, immediate in known.items():
            if immediate.default is None and name not in given:
                raise self.invalid(f"'{descriptor.key}' needs the immediate '{name}'")

    def _check_immediate(self, immediate: Immediate, value: object) -> None:
        what = f"immediate '{immediate.name}'"
        if immediate.kind == "integer":
            self.check_integer(what, value, immediate.allowed)
        elif immediate.kind == "float":
            if not isinstance(value, float):
                raise self.invalid(f"{what} must be a float, but is {spell_value(value)}")
        elif immediate.kind in ("string", "hex"):
            if not isinstance(value, str):
                raise self.invalid(f"{what} must be a string, but is {spell_value(value)}")
            if immediate.kind == "hex" and not re.fullmatch(r"(?:[0-9A-Fa-f]{2})++", value):
                raise self.invalid(f"{what} must be one or more pairs of hexadecimal digits")
        elif isinstance(value, tuple) and len(value) == immediate.length:
            for item in value:
                self.check_integer(f"each item of {what}", item, immediate.allowed)
        else:
            wanted = counted(immediate.length, "integer")
            raise self.invalid(f"{what} must be a list of {wanted}, but is {spell_value(value)}")


class ConstOp(InstructionOp):
    """`low.const<key>`: an instruction with no operands, one result and no effect."""

    name = "low.const"

    @property
    def value(self) -> Value:
        return self.evaluator()()


def instruction_properties(
    descriptor: Descriptor, immediates: Mapping[str, Any], ties: Ties, flags: Sequence[str] = ()
) -> dict[str, Attribute]:
    """Without defaults, so that equal instructions have equal properties."""
    properties: dict[str, Attribute] = {"key": _key_attribute(descriptor.key)}
    if immediates:
        given = dict(immediates)
        for name, _, default, kind, _ in descriptor.immediates:
            if type(given.get(name)) is int:
                if kind == "float":
                    given[name] = float(given[name])
                elif given[name] == default:
                    del given[name]
        if given:
            properties["immediates"] = to_attribute(given)
    if ties:
        properties["ties"] = to_attribute(ties)
    if flags:
        properties["flags"] = to_attribute(flags)
    return properties


def instruction(
    descriptor: Descriptor,
    operands: Sequence[SSAValue] = (),
    immediates: Mapping[str, Any] | None = None,
    result_types: Sequence[Attribute] | None = None,
) -> InstructionOp:
    """As an asm line makes it: without `result_types`, they and the ties are the descriptor's."""
    ties: Ties = ()
    if result_types is None:
        inferred = descriptor.infer_types([operand.type for operand in operands])
        result_types, ties = [each for each in inferred if each is not None], descriptor.ties
        if len(result_types) < len(inferred):
            raise ValueError(f"{descriptor.mnemonic} needs its result type")
    kind = ConstOp if descriptor.is_constant else InstructionOp
    return kind(operands, result_types, instruction_properties(descriptor, immediates or {}, ties))


def constant_value(value: SSAValue) -> Value | None:
    """What a `low.const` gives, as `arithmetic` holds it: integers are unsigned."""
    return value.op.value if isinstance(value, OpResult) and isinstance(value.op, ConstOp) else None


def make_constant(within: DescriptorSet, type_: Attribute, value: Value) -> InstructionOp | None:
    """A `low.const` that gives exactly `value`, if the set has one. Integers may be negative."""
    layout = layout_of(type_)
    lane = value[0] if isinstance(value, tuple) else value
    if not layout.is_float:
        lane &= (1 << layout.element_bits) - 1
    pattern = arithmetic.to_bits(lane, Layout(layout.element))
    if not isinstance(value, tuple):
        value = (lane,) * layout.lanes if layout.lanes > 1 else lane
    for descriptor in within.with_opcode(Opcode.CONST):
        slot = descriptor.results[0]
        fits = slot._replace(exact=True) if slot.value_type else slot
        if not (descriptor.is_constant and fits.accepts(type_)):
            continue
        immediates: dict[str, Any] = {}
        for name, allowed, _, kind, _ in descriptor.immediates:
            signed = arithmetic.to_signed(pattern, layout.element_bits)
            integer = signed if signed in allowed and layout.element != "i1" else pattern
            immediates[name] = lane if kind == "float" else integer
        op = instruction(descriptor, (), immediates, [type_])
        # Text keeps neither the sign nor the payload of a NaN literal.
        exact = all(each == each for each in immediates.values())
        if exact and arithmetic.to_bits(op.evaluator()(), layout) == arithmetic.to_bits(
            value, layout
        ):
            return op
    return None
