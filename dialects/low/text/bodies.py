"""Builds a function's body from its statements, resolving the names of values and labels."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from lark import Token
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ren.dialects.locations import location_attr
from ren.dialects.low import descriptors, ops
from ren.dialects.low.attributes import COMMENT, LABEL_COMMENT, to_attribute
from ren.dialects.low.descriptors import Descriptor, DescriptorSet
from ren.dialects.low.names import set_name
from ren.dialects.low.ops.base import Ties, counted
from ren.dialects.low.ops.instructions import instruction_properties
from ren.dialects.low.text.literals import start_of, value_names
from ren.dialects.low.text.source import STRING, Fault, Source
from ren.dialects.low.text.statements import (
    OP_CLASSES,
    OP_NAMES,
    InstructionText,
    Label,
    RegionText,
    Statement,
    TypedName,
)
from ren.dialects.low.types import spell
from ren.errors import Location, did_you_mean

_FILE_LOCATION = re.compile(
    rf"loc\s*\(\s*({STRING})\s*:\s*([0-9]{{1,9}})\s*:\s*([0-9]{{1,9}})\s*\)"
)


def statements_in(region: RegionText) -> Iterator[Statement]:
    """Nested ones too."""
    for item in region.items:
        if isinstance(item, Statement):
            yield item
            for nested in filter(None, item.regions):
                yield from statements_in(nested)


def definitions_in(region: RegionText) -> Iterator[tuple[str, int]]:
    """The name and offset of every value that it defines, at any depth."""
    yield from ((each.name, each.offset) for each in region.arguments)
    for item in region.items:
        if isinstance(item, Label):
            yield from ((each.name, each.offset) for each in item.arguments)
            continue
        yield from ((name, item.start) for name in value_names(item.results))
        for nested in filter(None, item.regions):
            yield from definitions_in(nested)


def split_ties(
    written: Sequence[Attribute | TypedName], operands: Sequence[str]
) -> tuple[list[Attribute], Ties]:
    types, ties = [], []
    for index, each in enumerate(written):
        if isinstance(each, TypedName):
            if each.name not in operands:
                raise Fault(each.offset, f"a result is tied to %{each.name}, which is no operand")
            ties.append((index, operands.index(each.name)))
        types.append(each.type if isinstance(each, TypedName) else each)
    return types, ties


def place(op: Operation, source: Source, name: Token, written: Token | None) -> None:
    """A written `loc("file":line:column)` wins over where the op stands."""
    op.location = source.location_attr(start_of(name))
    if written and (parts := _FILE_LOCATION.fullmatch(written)):
        try:
            file = json.loads(parts[1])
        except ValueError:
            return
        op.location = location_attr(Location(file, int(parts[2]), int(parts[3])))


def annotate(op: Operation, key: str, lines: Sequence[str]) -> None:
    if lines:
        op.attributes[key] = StringAttr("\n".join(lines))


def find_descriptor(statement: Statement, within: DescriptorSet) -> Descriptor:
    assert statement.instruction is not None
    key = statement.instruction.key
    token, table = (key, within.by_key) if key else (statement.name, within.by_mnemonic)
    if found := table.get(token.value):
        return found
    message = f"unknown {'key' if key else 'mnemonic'} '{token}' in descriptor set {within.name}"
    hint = did_you_mean(token, [*table, *([] if key else OP_NAMES)])
    for other in map(descriptors.descriptor_set, descriptors.set_names()):
        if token in (other.by_key if key else other.by_mnemonic):
            hint = f"; it belongs to {other.name}"
            break
    raise Fault(start_of(token), message + hint)


class BodyReader:
    def __init__(self, source: Source, within: DescriptorSet, body: RegionText, asm: bool) -> None:
        self.source, self.set, self.body, self.asm = source, within, body, asm
        self.scopes: list[dict[str, SSAValue]] = []

    def read(self, keep_blank_lines: bool = False) -> Region:
        return self.region(self.body, keep_blank_lines=keep_blank_lines)

    def region(
        self, text: RegionText, omits_yield: bool = False, keep_blank_lines: bool = False
    ) -> Region:
        self.scopes.append({})
        parts = self.split_blocks(text)
        blocks = [Block(arg_types=[each.type for each in part.arguments]) for _, part in parts]
        labels: dict[str, Block] = {}
        for (label, _), block in zip(parts, blocks, strict=True):
            if label:
                if labels.setdefault(label.value, block) is not block:
                    first = next(each for each, _ in parts if each == label)
                    note = (start_of(first or label), "it is first defined here")
                    raise Fault(start_of(label), f"redefinition of label {label}", note)
                set_name(block, label[1:])
        for (label, (arguments, statements)), block in zip(parts, blocks, strict=True):
            comments = self.source.lines_above(start_of(label)) if label else []
            for argument, value in zip(arguments, block.args, strict=True):
                self.define(argument.name, value, argument.offset, text)
            for statement in statements:
                assert isinstance(statement, Statement)
                unprinted = (
                    omits_yield and statement.name == "low.scf.yield" and not statement.operands
                )
                above = (
                    [] if unprinted else self.source.lines_above(statement.start, keep_blank_lines)
                )
                op = self.op(statement, labels)
                annotate(op, COMMENT, above)
                block.add_op(op)
                self.define_results(statement, op, text)
            if block.last_op:
                annotate(block.last_op, LABEL_COMMENT, comments)
        self.scopes.pop()
        return Region(blocks)

    def split_blocks(self, text: RegionText) -> list[tuple[Token | None, RegionText]]:
        statements: list[Statement] = []
        parts: list[tuple[Token | None, RegionText]] = [
            (None, RegionText(text.arguments, statements))
        ]
        for item in text.items:
            if isinstance(item, Statement):
                statements.append(item)
            elif item is not text.items[0]:
                statements = []
                parts.append((item.token, RegionText(item.arguments, statements)))
            elif item.arguments:
                message = "the first block takes its arguments from the op, not from a label"
                raise Fault(start_of(item.token), message)
            else:
                parts[0] = (item.token, parts[0][1])
        return parts

    def define(self, name: str, value: SSAValue, offset: int, region: RegionText) -> None:
        if self.scopes[-1].setdefault(name, value) is not value:
            first = next(at for each, at in definitions_in(region) if each == name)
            raise Fault(offset, f"redefinition of %{name}", (first, "it is first defined here"))
        set_name(value, name)

    def define_results(self, statement: Statement, op: Operation, region: RegionText) -> None:
        names = value_names(statement.results)
        if len(names) != len(op.results):
            raise Fault(
                statement.start,
                f"'{statement.name}' has {counted(len(op.results), 'result')}, "
                f"but is given {counted(len(names), 'name')}",
            )
        for name, result in zip(names, op.results, strict=True):
            self.define(name, result, statement.start, region)

    def use_offset(self, name: str, statement: Statement) -> int:
        pattern = re.compile(rf"%{re.escape(name)}(?![\w$-]|\s*=)")
        use = pattern.search(self.source.text, start_of(statement.name))
        return use.start() if use else statement.start

    def lookup(self, name: str, statement: Statement) -> SSAValue:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        use = self.use_offset(name, statement)
        places = [at for each, at in definitions_in(self.body) if each == name]
        if not places:
            visible = (f"%{each}" for scope in self.scopes for each in scope)
            raise Fault(use, f"use of undefined value %{name}{did_you_mean(f'%{name}', visible)}")
        at = max((at for at in places if at < use), default=places[0])
        owners = [each for each in statements_in(self.body) if each.start == at]
        if at > use or statement in owners:
            reason = "is used before its definition"
        elif owners and any(
            statement is each for r in filter(None, owners[0].regions) for each in statements_in(r)
        ):
            reason = f"is a result of '{owners[0].name}', so it exists only after that op"
        else:
            reason = "is not visible outside the region that defines it"
        raise Fault(use, f"%{name} {reason}", (at, f"%{name} is defined here"))

    def operands(self, statement: Statement) -> list[SSAValue]:
        local = self.scopes[-1]
        values = [local.get(name) or self.lookup(name, statement) for name in statement.operands]
        for index, written in enumerate(statement.operand_types):
            actual = values[index].type
            if actual is not written and written is not None and actual != written:
                name = statement.operands[index]
                raise Fault(
                    self.use_offset(name, statement),
                    f"%{name} has type {spell(actual)}, but is written here as {spell(written)}",
                )
        return values

    def op(self, statement: Statement, labels: Mapping[str, Block]) -> Operation:
        name = statement.name
        if not (self.asm or name.startswith("low.")):
            full = OP_CLASSES[name].name if name in OP_CLASSES else "low.op<key>"
            raise Fault(
                start_of(name),
                f"'{name}' is in the asm form: write 'asm' before the body, or use {full}",
            )
        if statement.instruction:
            op: Operation = self.instruction(statement, statement.instruction)
        else:
            op = self.other(statement, labels)
        place(op, self.source, name, statement.location)
        if isinstance(op, ops.IfOp | ops.ForOp):
            for block in (block for region in op.regions for block in region.blocks):
                if not any(getattr(each, "IS_TERMINATOR", False) for each in reversed(block.ops)):
                    block.add_op(ops.YieldOp.create(location=op.location))
        return op

    def other(self, statement: Statement, labels: Mapping[str, Block]) -> Operation:
        kind = OP_CLASSES[statement.name.value]
        operands = self.operands(statement)
        types, ties = split_ties(statement.result_types or (), statement.operands)
        properties = dict(statement.properties or {})
        if ties:
            if not issubclass(kind, ops.CallOp | ops.InvokeOp):
                raise Fault(start_of(statement.name), f"'{kind.name}' cannot have tied results")
            properties["ties"] = to_attribute(ties)
        for label in statement.successors:
            if label not in labels:
                message = f"no block of this region has the label {label}"
                raise Fault(start_of(label), message + did_you_mean(label, labels))
        omits_yield = kind is not ops.WhileOp
        return kind.create(
            operands=operands,
            result_types=types,
            properties=properties,
            successors=[labels[label] for label in statement.successors],
            regions=[
                self.region(each, omits_yield) if each else Region() for each in statement.regions
            ],
        )

    def instruction(self, statement: Statement, text: InstructionText) -> ops.InstructionOp:
        descriptor = find_descriptor(statement, self.set)
        operands = self.operands(statement)
        if statement.result_types is None:
            types, ties = self.infer_types(statement, descriptor, operands), descriptor.ties
        else:
            types, written_ties = split_ties(statement.result_types, statement.operands)
            ties = tuple(written_ties)
        if text.key:
            is_constant, immediates = statement.name == "low.const", text.named or {}
        else:
            is_constant, immediates = (
                descriptor.is_constant,
                self.immediates(statement, text, descriptor),
            )
        flags = [text.flag.value] if text.flag else ()
        properties = instruction_properties(descriptor, immediates, ties, flags)
        return (ops.ConstOp if is_constant else ops.InstructionOp)(operands, types, properties)

    def infer_types(
        self, statement: Statement, descriptor: Descriptor, operands: Sequence[SSAValue]
    ) -> list[Attribute]:
        types = []
        for index, type_ in enumerate(descriptor.infer_types([each.type for each in operands])):
            if type_ is None:
                raise Fault(
                    start_of(statement.name),
                    f"'{statement.name}' needs its result type after a ':', "
                    f"which may be {descriptor.results[index]}",
                )
            types.append(type_)
        return types

    def immediates(
        self, statement: Statement, text: InstructionText, descriptor: Descriptor
    ) -> Mapping[str, object]:
        if not (text.named or text.positional):
            return {}
        names, offset = [each.name for each in descriptor.immediates], start_of(statement.name)
        if not names and text.positional:
            raise Fault(offset, f"'{statement.name}' takes no immediates")
        if not (descriptor.is_constant or descriptor.positional):
            if text.positional:
                usage = f"{{{names[0]} = ...}}"
                raise Fault(
                    offset, f"'{statement.name}' takes its immediates by name, as in {usage}"
                )
            return text.named or {}
        if text.named or len(text.positional) > len(names):
            wanted = counted(len(names), "immediate")
            raise Fault(offset, f"'{statement.name}' takes {wanted}, by position")
        return dict(zip(names, text.positional, strict=False))
