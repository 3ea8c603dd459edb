"""HEIR's constants: residues, roots of unity and polynomials."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr
from xdsl.ir import Attribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ren.translate.heir.dialects.syntax import (
    Spelled,
    Terms,
    parse_attribute_of,
    parse_fields,
    parse_integer,
    parse_terms,
    spell_terms,
)
from ren.translate.heir.dialects.types import ModIntType, parse_is_eval


@dataclass(frozen=True)
class Residue:
    value: int
    type: ModIntType

    def __str__(self) -> str:
        return f"{self.value} : {self.type}"


@irdl_attr_definition
class ModValueAttr(Spelled[Residue]):
    name = "mod_arith.value"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Residue:
        with parser.in_angle_brackets():
            value = parser.parse_integer(allow_boolean=False)
            parser.parse_punctuation(":")
            start, type_ = parser.pos, parser.parse_type()
        if not isinstance(type_, ModIntType):
            parser.raise_error(f"expected a !mod_arith.int, not {type_}", start)
        return Residue(value, type_)


@irdl_attr_definition
class RnsValueAttr(Spelled[tuple[Residue, ...]]):
    name = "rns.value"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Residue, ...]:
        with parser.in_angle_brackets():
            return tuple(
                parser.parse_comma_separated_list(
                    parser.Delimiter.SQUARE, lambda: parse_attribute_of(parser, ModValueAttr).data
                )
            )

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<[{', '.join(f'<{limb}>' for limb in self.data)}]>")


@dataclass(frozen=True)
class Root:
    value: ModValueAttr | RnsValueAttr | IntegerAttr
    degree: int

    def __str__(self) -> str:
        return f"value = {self.value}, degree = {self.degree}"


@irdl_attr_definition
class RootAttr(Spelled[Root]):
    name = "polynomial.primitive_root"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Root:
        start = parser.pos
        readers = {"value": parser.parse_attribute, "degree": lambda: parse_integer(parser)}
        root = Root(**parse_fields(parser, readers, readers))
        if not isinstance(root.value, ModValueAttr | RnsValueAttr | IntegerAttr):
            parser.raise_error("a root's value is a #mod_arith.value or an #rns.value", start)
        return root


@dataclass(frozen=True)
class Literal:
    """A polynomial, as terms or as a row of words for each limb."""

    content: Terms | DenseIntOrFPElementsAttr
    is_eval: bool
    type: Attribute | None


class LiteralAttr(Spelled[Literal]):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Literal:
        content, is_eval = cls.parse_content(parser)
        type_ = parser.parse_type() if parser.parse_optional_punctuation(":") else None
        return Literal(content, is_eval, type_)

    @classmethod
    def parse_content(cls, parser: AttrParser) -> tuple[Terms | DenseIntOrFPElementsAttr, bool]:
        return parse_terms(parser), False

    def print_parameter(self, printer: Printer) -> None:
        content, type_ = self.data.content, self.data.type
        text = spell_terms(content) if isinstance(content, tuple) else content
        printer.print_string(f"<{text}{', eval' if self.data.is_eval else ''}>")
        printer.print_string(f" : {type_}" if type_ else "")


@irdl_attr_definition
class IntLiteralAttr(LiteralAttr):
    name = "polynomial.typed_int_polynomial"


@irdl_attr_definition
class FloatLiteralAttr(LiteralAttr):
    name = "polynomial.typed_float_polynomial"


@irdl_attr_definition
class RnsLiteralAttr(LiteralAttr):
    name = "polynomial.rns_polynomial"

    @classmethod
    def parse_content(cls, parser: AttrParser) -> tuple[DenseIntOrFPElementsAttr, bool]:
        with parser.in_angle_brackets():
            start, rows = parser.pos, parser.parse_attribute()
            if not isinstance(rows, DenseIntOrFPElementsAttr):
                parser.raise_error("expected dense<...>, with a row for each limb", start)
            return rows, bool(parser.parse_optional_punctuation(",")) and parse_is_eval(parser)
