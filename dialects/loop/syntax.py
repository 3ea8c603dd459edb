"""The one shape that all `loop` ops are written in: `loop.name HEAD (key = value, ...) REGIONS`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ren.errors import RenError, did_you_mean


class LoopOp(IRDLOperation):
    HEAD: ClassVar[str] = ""
    """Words and properties: `@p` is a name, `$p` a keyword, `#p` an integer."""
    OPTIONS: ClassVar[tuple[str, ...]] = ()
    """The properties that are written in parentheses."""
    REGION_LABELS: ClassVar[tuple[str, ...]] = ()
    """The keyword before each region, which may be empty."""

    @classmethod
    def of(cls, *regions: Iterable[Operation], **values: int | str | None) -> Self:
        properties: dict[str, Attribute] = {
            key: StringAttr(str(value)) if isinstance(value, str) else IntegerAttr(value, i64)
            for key, value in values.items()
            if value is not None
        }
        return cls.create(properties=properties, regions=[Region(Block(ops)) for ops in regions])

    @property
    def values(self) -> dict[str, Any]:
        """The properties, as Python values."""
        return {
            key: value.value.data
            if isinstance(value, IntegerAttr)
            else getattr(value, "data", None)
            for key, value in self.properties.items()
        }

    def summary(self) -> Sequence[str]:
        """Figures that follow from the op. They are printed as a comment, so never go stale."""
        return ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        values: dict[str, int | str] = {}
        for part in cls.HEAD.split():
            if part[0] == "@":
                values[part[1:]] = parser.parse_symbol_name().data
            elif part[0] == "$":
                values[part[1:]] = parser.parse_identifier(context_msg=f" for the {part[1:]}")
            elif part[0] == "#":
                values[part[1:]] = _parse_integer(parser)
            else:
                parser.parse_characters(part)

        def parse_option() -> None:
            position, key = parser.pos, parser.parse_identifier()
            if key not in cls.OPTIONS:
                hint = did_you_mean(key, cls.OPTIONS)
                parser.raise_error(f"'{cls.name}' has no '{key}'{hint}", position)
            if key in values:
                parser.raise_error(f"'{key}' is given twice", position)
            parser.parse_punctuation("=")
            values[key] = parser.parse_optional_identifier() or _parse_integer(parser)

        parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse_option)
        op = cls.of(**values)
        if attributes := parser.parse_optional_attr_dict_with_keyword():
            op.attributes.update(attributes.data)
        for label in cls.REGION_LABELS:
            if label:
                parser.parse_keyword(label)
            region = parser.parse_region()
            op.add_region(region if region.blocks else Region(Block()))
        return op

    def print(self, printer: Printer) -> None:
        values = self.values
        for part in self.HEAD.split():
            printer.print_string(" ")
            if part[0] == "@":
                printer.print_symbol_name(str(values.get(part[1:])))
            else:
                printer.print_string(str(values.get(part[1:])) if part[0] in "$#" else part)
        if options := [f"{key} = {values[key]}" for key in self.OPTIONS if key in values]:
            printer.print_string(f" ({', '.join(options)})")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        summary: Sequence[str] = ()
        with suppress(RenError, VerifyException, KeyError):  # Invalid IR must print too.
            summary = self.summary()
        for label, region in zip(self.REGION_LABELS, self.regions, strict=False):
            printer.print_string(f" {label} {{" if label else " {")
            with printer.indented():
                for line in summary:
                    printer.print_string(f"\n// {line}")
                for op in (op for block in region.blocks for op in block.ops):
                    printer.print_string("\n")
                    printer.print_op(op)
            printer.print_string("\n}")
            summary = ()


def _parse_integer(parser: Parser) -> int:
    position, value = parser.pos, parser.parse_integer(allow_boolean=False)
    if not -(2**63) <= value < 2**63:
        parser.raise_error(f"{value} does not fit in 64 bits", position)
    return value
