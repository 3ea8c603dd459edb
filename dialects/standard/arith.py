"""`arith` on vectors, and the ops that xdsl's lacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, cast

from xdsl.dialects import arith
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ren.dialects.standard.completing import completed, parse_types, print_all, print_pair

_ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def _element(type_: Attribute) -> Attribute:
    return type_.element_type if isinstance(type_, VectorType | TensorType) else type_


def _like(shaped: Attribute, element: Attribute) -> Attribute:
    if isinstance(shaped, VectorType):
        return VectorType(element, shaped.shape, shaped.scalable_dims)
    if isinstance(shaped, TensorType):
        return TensorType(element, shaped.shape, shaped.encoding)
    return element


class _Widened(IRDLOperation):
    """Where xdsl's own op will do, that is made instead, as its folders and interpreter know it."""

    OWN: ClassVar[type[IRDLOperation] | None] = None
    traits = traits_def(Pure())

    @classmethod
    def create(
        cls,
        *,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        **rest: Any,
    ) -> Self:
        parts: dict[str, Any] = {"operands": operands, "result_types": result_types, **rest}
        # A clone gets its operands only later.
        if cls.OWN and operands and not isinstance(operands[0].type, VectorType | TensorType):
            known = cls.OWN.get_irdl_definition().properties
            if all(name in known for name in properties):
                return cast(Self, cls.OWN.create(properties=properties, **parts))
        return super().create(properties=properties, **parts)


def _parse_flags(parser: Parser) -> dict[str, Attribute]:
    if not parser.parse_optional_keyword("fastmath"):
        return {}
    return {"fastmath": FastMathFlagsAttr(FastMathFlagsAttr.parse_parameter(parser))}


def _print_flags(printer: Printer, op: Operation) -> None:
    flags = op.properties.get("fastmath")
    if isinstance(flags, FastMathFlagsAttr) and flags.data:
        printer.print_string(" fastmath")
        flags.print_parameter(printer)


class _Cast(_Widened):
    KINDS: ClassVar[tuple[Any, Any]]
    GROWS: ClassVar[bool | None] = None

    input = operand_def()
    result = result_def()

    def verify_(self) -> None:
        old, new = _element(self.input.type), _element(self.result.type)
        fits = isinstance(old, self.KINDS[0]) and isinstance(new, self.KINDS[1])
        if "index" in self.name:
            fits &= isinstance(old, IndexType) != isinstance(new, IndexType)
        elif self.GROWS is not None and fits:
            narrow, wide = cast(Any, (old, new) if self.GROWS else (new, old))
            fits = narrow.bitwidth < wide.bitwidth
        if not fits or _like(self.input.type, new) != self.result.type:
            raise VerifyException(f"cannot turn {self.input.type} into {self.result.type}")
        mode = self.properties.get("roundingmode")
        if isinstance(mode, IntegerAttr) and mode.value.data not in range(len(_ROUNDING_MODES)):
            raise VerifyException(f"has an unknown rounding mode, {mode.value.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        properties: dict[str, Attribute] = {}
        for number, mode in enumerate(_ROUNDING_MODES):
            if parser.parse_optional_keyword(mode):
                properties["roundingmode"] = IntegerAttr(number, 32)
        properties |= _parse_flags(parser)
        attributes, (old, new) = parser.parse_optional_attr_dict(), parse_types(parser)
        operands = [parser.resolve_operand(operand, old)]
        return cls.create(
            operands=operands, result_types=[new], properties=properties, attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.input)
        if isinstance(mode := self.properties.get("roundingmode"), IntegerAttr):
            printer.print_string(f" {_ROUNDING_MODES[mode.value.data]}")
        _print_flags(printer, self)
        print_pair(printer, self, self.input.type, self.result.type)


def _cast(
    name: str, own: type[IRDLOperation] | None, old: Any, new: Any, grows: bool | None = None
) -> type[IRDLOperation]:
    facts = {"OWN": own, "KINDS": (old, new), "GROWS": grows}
    fields: dict[str, Any] = {
        "name": f"arith.{name}",
        "__annotations__": dict.fromkeys(facts, ClassVar),
        **facts,
    }
    if old == new == AnyFloat:
        fields["fastmath"] = opt_prop_def(FastMathFlagsAttr)
    if name == "truncf":
        fields["roundingmode"] = opt_prop_def(IntegerAttr)
    return irdl_op_definition(type(f"{name.title()}Op", (_Cast,), fields))


class _Comparison(_Widened):
    PREDICATES: ClassVar[Sequence[str]]
    KIND: ClassVar[Any]

    lhs = operand_def()
    rhs = operand_def()
    result = result_def()
    predicate = prop_def(IntegerAttr)

    def verify_(self) -> None:
        type_ = self.lhs.type
        if self.rhs.type != type_ or not isinstance(_element(type_), self.KIND):
            raise VerifyException(f"cannot compare {type_} with {self.rhs.type}")
        if self.result.type != _like(type_, i1):
            raise VerifyException(f"gives {_like(type_, i1)}, not {self.result.type}")
        if self.predicate.value.data not in range(len(self.PREDICATES)):
            raise VerifyException(f"has an unknown predicate, {self.predicate.value.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, word = parser.pos, parser.parse_optional_str_literal() or parser.parse_identifier()
        if word not in cls.PREDICATES:
            parser.raise_error(f"expected a predicate: {', '.join(cls.PREDICATES)}", start)
        written = []
        for _ in range(2):
            parser.parse_punctuation(",")
            written.append(parser.parse_unresolved_operand())
        properties = {"predicate": IntegerAttr(cls.PREDICATES.index(word), 64)} | _parse_flags(
            parser
        )
        if cls.KIND is AnyFloat:
            properties.setdefault("fastmath", FastMathFlagsAttr("none"))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type_ = parser.parse_type()
        return cls.create(
            operands=[parser.resolve_operand(each, type_) for each in written],
            result_types=[_like(type_, i1)],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_all(printer, f" {self.PREDICATES[self.predicate.value.data]}, ", self.operands)
        _print_flags(printer, self)
        printer.print_op_attributes(self.attributes)
        print_all(printer, " : ", self.lhs.type)


@irdl_op_definition
class CmpiOp(_Comparison):
    name = "arith.cmpi"
    OWN: ClassVar = arith.CmpiOp
    PREDICATES: ClassVar = arith.CMPI_COMPARISON_OPERATIONS
    KIND: ClassVar = IntegerType | IndexType


@irdl_op_definition
class CmpfOp(_Comparison):
    name = "arith.cmpf"
    OWN: ClassVar = arith.CmpfOp
    PREDICATES: ClassVar = arith.CMPF_COMPARISON_OPERATIONS
    KIND: ClassVar = AnyFloat
    fastmath = opt_prop_def(FastMathFlagsAttr)


@irdl_op_definition
class SelectOp(_Widened):
    name = "arith.select"
    OWN: ClassVar = arith.SelectOp

    cond = operand_def()
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()

    def verify_(self) -> None:
        type_ = self.result.type
        if self.operand_types != (_like(type_, i1), type_, type_):
            raise VerifyException(f"needs a {_like(type_, i1)} and two of {type_}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, bare = parser.pos, parser.Delimiter.NONE
        written = parser.parse_comma_separated_list(bare, parser.parse_unresolved_operand)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        condition, type_ = i1, parser.parse_type()
        if parser.parse_optional_punctuation(","):
            condition, type_ = type_, parser.parse_type()  # type: ignore[assignment]
        operands = parser.resolve_operands(written, [condition, type_, type_], start)
        return cls.create(operands=operands, result_types=[type_], attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.operands)
        printer.print_op_attributes(self.attributes)
        print_all(printer, " : ", [self.cond.type, self.result.type])


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"
    traits = traits_def(Pure())


_INDEX = IntegerType | IndexType

Arith = completed(
    arith.Arith,
    *(CmpiOp, CmpfOp, SelectOp, RemfOp),
    _cast("extsi", arith.ExtSIOp, IntegerType, IntegerType, grows=True),
    _cast("extui", arith.ExtUIOp, IntegerType, IntegerType, grows=True),
    _cast("trunci", arith.TruncIOp, IntegerType, IntegerType, grows=False),
    _cast("extf", arith.ExtFOp, AnyFloat, AnyFloat, grows=True),
    _cast("truncf", arith.TruncFOp, AnyFloat, AnyFloat, grows=False),
    _cast("sitofp", arith.SIToFPOp, IntegerType, AnyFloat),
    _cast("uitofp", arith.UIToFPOp, IntegerType, AnyFloat),
    _cast("fptosi", arith.FPToSIOp, AnyFloat, IntegerType),
    _cast("fptoui", arith.FPToUIOp, AnyFloat, IntegerType),
    _cast("index_cast", arith.IndexCastOp, _INDEX, _INDEX),
    _cast("index_castui", None, _INDEX, _INDEX),
)
