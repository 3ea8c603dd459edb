"""HEIR's ops. Most share one custom syntax:

    name %operand, ... <property = value, ...> {attributes} : types -> types

Older releases write the properties among the attributes, and both are read.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import ArrayAttr, IntAttr, IntegerAttr, StringAttr, i1, i32, i64
from xdsl.ir import Attribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from ren.translate.heir.dialects import signatures as rules
from ren.translate.heir.dialects.attributes import (
    FloatLiteralAttr,
    IntLiteralAttr,
    LiteralAttr,
    RnsValueAttr,
    RootAttr,
)
from ren.translate.heir.dialects.syntax import (
    parse_attribute_of,
    parse_fields,
    parse_integer,
    unpack_hex,
)
from ren.translate.heir.dialects.types import (
    ModIntType,
    PolynomialType,
    RnsType,
    element_of,
    with_element,
)

_BARE_TYPE = re.compile(r"<\s*(?:(?P<field>[a-z])|(?P<limb>!))?")
_Parts = dict[str, Any]
"""Arguments of `Operation.create`."""


class HeirOp(IRDLOperation):
    ARITY: ClassVar[tuple[int | None, int]]
    """How many operands (`None` for any number) and results."""
    RULE: ClassVar[Callable[..., None] | None]
    inputs = var_operand_def()
    outputs = var_result_def()

    def verify_(self) -> None:
        operands, results = self.ARITY
        if operands not in (None, len(self.operands)) or len(self.results) != results:
            raise VerifyException(f"has {operands or 'its'} operands and {results} results")
        if rule := type(self).RULE:
            rule(self, *self.operand_types, *self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(**cls.parse_parts(parser))

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        operands = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        parts = cls._parse_properties(parser)
        parser.parse_punctuation(":", " before the types")
        start, types = parser.pos, _parse_types(parser)
        if parser.parse_optional_punctuation("->") or parser.parse_optional_keyword("to"):
            results = _parse_types(parser)
        else:
            results = cls.implied_results(types)
        types = cls.operand_types_from(types, len(operands))
        operands_ = parser.resolve_operands(operands, types, start)
        return parts | {"operands": operands_, "result_types": results}

    @classmethod
    def operand_types_from(cls, types: list[Attribute], count: int) -> list[Attribute]:
        return types * count if len(types) == 1 else types

    @classmethod
    def implied_results(cls, types: list[Attribute]) -> list[Attribute]:
        return types[: cls.ARITY[1]]

    @classmethod
    def _parse_properties(cls, parser: Parser) -> _Parts:
        def parse_value(name: str) -> Attribute:
            if name == "root":
                return parse_attribute_of(parser, RootAttr)
            if name == "targetBasis":
                return parser.parse_type()
            return IntegerAttr(parse_integer(parser), i64)

        names, properties = cls.get_irdl_definition().properties, {}
        if parser.lexer.input.at(parser.pos) == "<":
            readers = {name: lambda name=name: parse_value(name) for name in names}
            properties = parse_fields(parser, readers, ())
        attributes = parser.parse_optional_attr_dict()
        properties |= {name: attributes.pop(name) for name in names if name in attributes}
        return {"properties": properties, "attributes": attributes}


def _parse_type(parser: Parser) -> Attribute:
    """Where an op takes only one kind of type, HEIR prints it without its `!dialect.name`."""
    bare = _BARE_TYPE.match(parser.lexer.input.content, parser.pos)
    if bare is None:
        return parser.parse_type()
    kind: Any = PolynomialType if bare["field"] else RnsType if bare["limb"] else ModIntType
    type_: Attribute = parse_attribute_of(parser, kind)
    return type_


def _parse_types(parser: Parser) -> list[Attribute]:
    parse = partial(_parse_type, parser)
    listed = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse)
    return listed or parser.parse_comma_separated_list(parser.Delimiter.NONE, parse)


def _parse_typed_operand(parser: Parser) -> list[Any]:
    start, operand = parser.pos, parser.parse_unresolved_operand()
    parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    return [*parser.resolve_operands([operand], [_parse_type(parser)], start)]


class _Transform(HeirOp):
    root = opt_prop_def(RootAttr)

    @classmethod
    def implied_results(cls, types: list[Attribute]) -> list[Attribute]:
        return [rules.transformed(types[0])]


class _Pack(HeirOp):
    @classmethod
    def implied_results(cls, types: list[Attribute]) -> list[Attribute]:
        return [rules.packed(types)]


class _Lift(HeirOp):
    lift_type = prop_def(IntegerAttr)

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        if not (centered := parser.parse_optional_keyword("centered")):
            parser.parse_keyword("standard", " or 'centered'")
        parts = super().parse_parts(parser)
        return parts | {"properties": {"lift_type": IntegerAttr(int(bool(centered)), i32)}}


class _Constant(HeirOp):
    value = prop_def()

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        attributes = parser.parse_optional_attr_dict()
        value = cls.parse_value(parser)
        type_ = value.data.type if isinstance(value, LiteralAttr) else None
        attributes |= parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation(":"):
            type_ = _parse_type(parser)
        elif type_ is None:
            parser.raise_error(f"expected ':' and the type of {value}")
        return {"properties": {"value": value}, "attributes": attributes, "result_types": [type_]}

    @classmethod
    def parse_value(cls, parser: Parser) -> Attribute:
        if parser.parse_optional_keyword("int"):
            return parse_attribute_of(parser, IntLiteralAttr)
        if parser.parse_optional_keyword("float"):
            return parse_attribute_of(parser, FloatLiteralAttr)
        return parser.parse_attribute()


class _RnsConstant(_Constant):
    @classmethod
    def parse_value(cls, parser: Parser) -> Attribute:
        return parse_attribute_of(parser, RnsValueAttr)


class _ModularConstant(_Constant):
    """The storage type comes last, so the literal is kept as a flat list of bare integers."""

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        start, parts = parser.pos, super().parse_parts(parser)
        value, element = parts["properties"]["value"], element_of(*parts["result_types"])
        if isinstance(value, StringAttr) and isinstance(element, ModIntType):
            words = unpack_hex(parser, value.data, element.data.storage.bitwidth, start)
            parts["properties"]["value"] = ArrayAttr(map(IntAttr, words))
        return parts

    @classmethod
    def parse_value(cls, parser: Parser) -> Attribute:
        def parse_nested() -> list[int]:
            rows = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, parse_nested)
            if rows is None:
                return [parser.parse_integer(allow_boolean=False)]
            return [value for row in rows for value in row]

        if not parser.parse_optional_keyword("dense"):
            return ArrayAttr([IntAttr(parser.parse_integer(allow_boolean=False))])
        with parser.in_angle_brackets():
            if (text := parser.parse_optional_str_literal()) is not None:
                return StringAttr(text)
            return ArrayAttr(map(IntAttr, parse_nested()))


class _Eval(HeirOp):
    polynomial = prop_def()

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        polynomial = parser.parse_attribute()
        parser.parse_punctuation(",")
        return super().parse_parts(parser) | {"properties": {"polynomial": polynomial}}


class _Coefficientwise(HeirOp):
    body = region_def("single_block")

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        with parser.in_parens():
            operands = _parse_typed_operand(parser)
        parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region()
        parts = cls._parse_properties(parser)
        parser.parse_punctuation("->")
        return parts | {
            "operands": operands,
            "regions": [body],
            "result_types": _parse_types(parser),
        }


class _Cast(HeirOp):
    overflow = opt_prop_def(prop_name="overflowFlags")


class _Compare(HeirOp):
    predicate = prop_def(IntegerAttr)

    @classmethod
    def parse_parts(cls, parser: Parser) -> _Parts:
        start, name = parser.pos, parser.parse_identifier_or_str_literal()
        if name not in CMPI_COMPARISON_OPERATIONS:
            parser.raise_error(f"there is no predicate '{name}'", start)
        parser.parse_punctuation(",")
        predicate = IntegerAttr(CMPI_COMPARISON_OPERATIONS.index(name), i64)
        return super().parse_parts(parser) | {"properties": {"predicate": predicate}}

    @classmethod
    def implied_results(cls, types: list[Attribute]) -> list[Attribute]:
        return [with_element(types[0], i1)]


class _Select(HeirOp):
    @classmethod
    def operand_types_from(cls, types: list[Attribute], count: int) -> list[Attribute]:
        return [*(types[:-1] or [i1]), types[-1], types[-1]]

    @classmethod
    def implied_results(cls, types: list[Attribute]) -> list[Attribute]:
        return types[-1:]


class _Yield(HeirOp):
    traits = traits_def(IsTerminator())


def _op(
    name: str,
    operands: int | None,
    rule: Callable[..., None] | None,
    base: type[HeirOp] = HeirOp,
    properties: Sequence[str] = (),
    results: int = 1,
) -> type[HeirOp]:
    fields: dict[str, object] = {"name": name, "ARITY": (operands, results), "RULE": rule}
    fields |= {key: prop_def() for key in properties}
    fields["__annotations__"] = {"ARITY": "ClassVar", "RULE": "ClassVar"}
    return irdl_op_definition(type(name.title().replace(".", "") + "Op", (base,), fields))


OPS = [
    _op("polynomial.constant", 0, rules.polynomial_constant, _Constant),
    *[_op(f"polynomial.{name}", 2, rules.ring_arithmetic) for name in ("add", "sub", "mul")],
    _op("polynomial.mul_scalar", 2, rules.mul_scalar),
    _op("polynomial.monomial", 2, rules.monomial),
    _op("polynomial.monic_monomial_mul", 2, rules.monomial_mul),
    _op("polynomial.leading_term", 1, rules.leading_term, results=2),
    _op("polynomial.ntt", 1, rules.transform, _Transform),
    _op("polynomial.intt", 1, rules.transform, _Transform),
    _op("polynomial.from_tensor", 1, rules.from_tensor),
    _op("polynomial.to_tensor", 1, rules.to_tensor),
    _op("polynomial.extract_slice", 1, rules.extract_slice, properties=["start", "size"]),
    _op("polynomial.mod_switch", 1, rules.other_coefficients),
    _op("polynomial.apply_coefficientwise", 1, rules.coefficientwise, _Coefficientwise),
    _op("polynomial.yield", 1, None, _Yield, results=0),
    _op("polynomial.eval", 1, rules.one_type, _Eval),
    _op("mod_arith.constant", 0, rules.modular_constant, _ModularConstant),
    *[_op(f"mod_arith.{name}", 2, rules.modular_arithmetic) for name in ("add", "sub", "mul")],
    _op("mod_arith.mac", 3, rules.modular_arithmetic),
    _op("mod_arith.reduce", 1, rules.modular_arithmetic),
    _op("mod_arith.encapsulate", 1, rules.encapsulate),
    _op("mod_arith.lift", 1, rules.lift, _Lift),
    _op("mod_arith.mod_switch", 1, rules.mod_switch),
    _op("mod_arith.barrett_reduce", 1, rules.barrett_reduce, properties=["modulus"]),
    _op("mod_arith.subifge", 2, rules.integer_arithmetic),
    _op("rns.constant", 0, rules.modular_constant, _RnsConstant),
    _op("rns.pack", None, rules.pack, _Pack),
    _op("rns.extract_residue", 1, rules.extract_residue, properties=["index"]),
    _op("rns.extract_slice", 1, rules.extract_slice, properties=["start", "size"]),
    _op("rns.convert_basis", 1, rules.convert_basis, properties=["targetBasis"]),
]
REPLACEMENTS = [
    *[
        _op(f"arith.{name}", 1, rules.integer_cast, _Cast)
        for name in ("extsi", "extui", "trunci", "index_cast", "index_castui")
    ],
    _op("arith.cmpi", 2, rules.comparison, _Compare),
    _op("arith.select", 3, rules.select, _Select),
    _op("memref.cast", 1, None),
]
"""In place of xdsl's: those of `arith` take no tensors, and that of `memref` has no syntax."""
