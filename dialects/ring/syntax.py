"""The one custom syntax that `ring` and `limb` ops share.

    %r = ring.name %operand, ..., immediate {attributes} : operand types -> result type

The types shrink to a single one when they are all alike.
"""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import Attribute, Region
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from ren.ir import Op


def immediate_attr(value: int | str) -> Attribute:
    return StringAttr(value) if isinstance(value, str) else IntAttr(value)


class SharedSyntax(IRDLOperation):
    IMMEDIATE: ClassVar[str | None] = None
    """The property that is written after the operands."""
    HAS_RESULT: ClassVar[bool] = True
    HAS_REGION: ClassVar[bool] = False

    @property
    def immediate(self) -> int | str | None:
        found = self.properties.get(self.IMMEDIATE or "")
        return found.data if isinstance(found, IntAttr | StringAttr) else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, properties = cls._parse_arguments(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the types")
        start = parser.pos
        types = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_type
        ) or parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        results = []
        if cls.HAS_RESULT:
            if parser.parse_optional_punctuation("->"):
                results = [parser.parse_type()]
            elif len(types) == 1:
                results = types
            else:
                parser.raise_error("expected '->' and the result type after these", start)
        if len(types) == 1:
            types = types * len(operands)
        regions: list[Region] = [parser.parse_region()] if cls.HAS_REGION else []
        return cls.create(
            operands=parser.resolve_operands(operands, types, start),
            result_types=results,
            properties=properties,
            attributes=attributes,
            regions=regions,
        )

    @classmethod
    def _parse_arguments(
        cls, parser: Parser
    ) -> tuple[list[UnresolvedOperand], dict[str, Attribute]]:
        operands: list[UnresolvedOperand] = []
        while operand := parser.parse_optional_unresolved_operand():
            operands.append(operand)
            if not parser.parse_optional_punctuation(","):
                return operands, {}
        value: int | str | None = None
        if cls.IMMEDIATE:
            value = parser.parse_optional_integer(allow_boolean=False)
            if value is None:
                value = parser.parse_optional_identifier_or_str_literal()
        if value is None or cls.IMMEDIATE is None:
            if operands:
                parser.raise_error(f"expected {cls.IMMEDIATE or 'an operand'} after ','")
            return operands, {}
        return operands, {cls.IMMEDIATE: immediate_attr(value)}

    def print(self, printer: Printer) -> None:
        immediate = self.immediate
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        if immediate is not None:
            printer.print_string(", " if self.operands else " ")
            if isinstance(immediate, int):
                printer.print_int(immediate)
            elif self.IMMEDIATE == "device":
                printer.print_string_literal(immediate)
            else:
                printer.print_identifier_or_string_literal(immediate)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        types = self.operand_types
        if all(type_ == types[0] for type_ in types):
            types = types[:1]
        printer.print_list(types, printer.print_attribute)
        if self.results and tuple(types) != tuple(self.result_types):
            printer.print_string(" -> " if types else "")
            printer.print_attribute(self.results[0].type)
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region)


class RingOp(SharedSyntax):
    OP: ClassVar[Op | None] = None
    """The kind of node that this op is."""
