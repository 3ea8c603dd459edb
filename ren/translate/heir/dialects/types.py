"""HEIR's types: integers modulo one number or several, and polynomials over them."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import lcm, prod

from xdsl.dialects.builtin import IntegerType, MemRefType, TensorType, i64
from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ren.translate.heir.dialects.syntax import (
    Spelled,
    Terms,
    parse_attribute_of,
    parse_fields,
    parse_terms,
    spell_terms,
)


@dataclass(frozen=True)
class Modulus:
    value: int
    storage: IntegerType

    def __str__(self) -> str:
        return f"{self.value} : {self.storage}"


@irdl_attr_definition
class ModIntType(Spelled[Modulus], TypeAttribute):
    name = "mod_arith.int"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Modulus:
        with parser.in_angle_brackets():
            start, value = parser.pos, parser.parse_integer(allow_boolean=False)
            storage = parser.parse_type() if parser.parse_optional_punctuation(":") else i64
        if value < 1:
            parser.raise_error(f"a modulus is positive, not {value}", start)
        if not isinstance(storage, IntegerType) or value.bit_length() >= storage.bitwidth:
            parser.raise_error(f"{storage} cannot hold the modulus {value} and a spare bit", start)
        return Modulus(value, storage)


@irdl_attr_definition
class RnsType(Spelled[tuple[ModIntType, ...]], TypeAttribute):
    name = "rns.rns"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[ModIntType, ...]:
        start = parser.pos
        types = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_type)
        limbs = tuple(limb for limb in types if isinstance(limb, ModIntType))
        if not limbs or len(limbs) < len(types):
            parser.raise_error("!rns.rns is read only as a list of !mod_arith.int", start)
        moduli = [limb.data.value for limb in limbs]
        if lcm(*moduli) != prod(moduli):
            parser.raise_error(f"the moduli of an !rns.rns must be coprime, not {moduli}", start)
        return limbs

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(map(str, self.data))}>")


@irdl_attr_definition
class IntPolynomialAttr(Spelled[Terms]):
    name = "polynomial.int_polynomial"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Terms:
        return parse_terms(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{spell_terms(self.data)}>")


@dataclass(frozen=True)
class Ring:
    coefficient: Attribute
    modulus: Terms | None
    offset: int = field(compare=False)
    """Where in the text it was written."""

    @property
    def degree(self) -> int | None:
        return self.modulus[-1][0] if self.modulus else None

    def __str__(self) -> str:
        modulus = f", polynomialModulus = <{spell_terms(self.modulus)}>" if self.modulus else ""
        return f"coefficientType = {self.coefficient}{modulus}"


@irdl_attr_definition
class RingAttr(Spelled[Ring]):
    name = "polynomial.ring"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Ring:
        start = parser.pos
        readers = {
            "coefficientType": parser.parse_type,
            "polynomialModulus": lambda: parse_attribute_of(parser, IntPolynomialAttr).data,
        }
        fields = parse_fields(parser, readers, ["coefficientType"])
        return Ring(fields["coefficientType"], fields.get("polynomialModulus"), start)


@dataclass(frozen=True)
class Polynomial:
    ring: Ring
    is_eval: bool

    def __str__(self) -> str:
        return f"ring = <{self.ring}>{', form = eval' if self.is_eval else ''}"


def parse_is_eval(parser: AttrParser) -> bool:
    start, form = parser.pos, parser.parse_identifier()
    if form not in ("coeff", "eval"):
        parser.raise_error(f"a form is 'coeff' or 'eval', not '{form}'", start)
    return form == "eval"


@irdl_attr_definition
class PolynomialType(Spelled[Polynomial], TypeAttribute):
    name = "polynomial.polynomial"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Polynomial:
        readers = {
            "ring": lambda: parse_attribute_of(parser, RingAttr).data,
            "form": lambda: parse_is_eval(parser),
        }
        fields = parse_fields(parser, readers, ["ring"])
        return Polynomial(fields["ring"], fields.get("form", False))


def element_of(type_: Attribute) -> Attribute:
    return type_.element_type if isinstance(type_, TensorType | MemRefType) else type_


def shape_of(type_: Attribute) -> tuple[int, ...]:
    return type_.get_shape() if isinstance(type_, TensorType | MemRefType) else ()


def with_element(type_: Attribute, element: Attribute) -> Attribute:
    return TensorType(element, shape_of(type_)) if isinstance(type_, TensorType) else element


def polynomial_of(type_: Attribute) -> Polynomial | None:
    """Of a polynomial, or of a tensor of them."""
    return element.data if isinstance(element := element_of(type_), PolynomialType) else None


def moduli_of(type_: Attribute) -> tuple[int, ...]:
    """Of a coefficient, a polynomial or a tensor of either. Other types have none."""
    element = poly.ring.coefficient if (poly := polynomial_of(type_)) else element_of(type_)
    limbs = element.data if isinstance(element, RnsType) else (element,)
    return tuple(limb.data.value for limb in limbs if isinstance(limb, ModIntType))
