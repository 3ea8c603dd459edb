"""The type and the attributes of the `ckks` dialect."""

from __future__ import annotations

from dataclasses import fields
from math import prod

import numpy as np
from xdsl.dialects.builtin import (
    ComplexType,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
    f32,
    f64,
    i32,
    i64,
)
from xdsl.ir import Attribute, Data, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ren.circuits.constants import Array
from ren.circuits.types import MAX_LENGTH, Vector
from ren.dialects.resources import bytes_of, elements_attr
from ren.ring import MAX_LIMBS
from ren.scheme.params import BOOTSTRAP_FIELDS, Params

_DTYPES: dict[Attribute, str] = {
    f64: "<f8",
    f32: "<f4",
    i64: "<i8",
    i32: "<i4",
    ComplexType(f64): "<c16",
    ComplexType(f32): "<c8",
}


@irdl_attr_definition
class CiphertextType(Data[Vector], TypeAttribute):
    """`!ckks.ct<length, complex, level 2, squared, parts 3>`: an encrypted vector. All but the
    length may be left out. A product's scale is `squared` until it is rescaled."""

    name = "ckks.ct"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Vector:
        def number(what: str, least: int, most: int) -> int:
            start = parser.pos
            found = parser.parse_integer(allow_boolean=False, context_msg=f" for {what}")
            if not least <= found <= most:
                parser.raise_error(f"{what} must be from {least} to {most}", start)
            return found

        with parser.in_angle_brackets():
            vector = Vector(number("the length", 1, MAX_LENGTH))
            while parser.parse_optional_punctuation(","):
                has_level = vector.level is not None
                if parser.parse_optional_keyword("complex"):
                    vector = vector._replace(is_complex=True)
                elif not has_level and parser.parse_optional_keyword("level"):
                    vector = vector._replace(level=number("the level", 0, MAX_LIMBS))
                elif has_level and parser.parse_optional_keyword("squared"):
                    vector = vector._replace(squared=True)
                elif has_level and parser.parse_optional_keyword("parts"):
                    vector = vector._replace(parts=number("the number of parts", 2, 3))
                else:
                    wanted = "'squared' or 'parts'" if has_level else "'complex' or 'level'"
                    parser.raise_error(f"expected {wanted}")
        return vector

    def print_parameter(self, printer: Printer) -> None:
        length, is_complex, level, squared, parts = self.data
        words = {
            "complex": is_complex,
            f"level {level}": level is not None,
            "squared": squared,
            f"parts {parts}": parts != 2,
        }
        printer.print_string(f"<{', '.join([str(length), *filter(words.get, words)])}>")


@irdl_attr_definition
class ParamsAttr(Data[Params]):
    """`#ckks.params<n = 16, moduli = [...], ..., security = none>`, with every field in order.
    Those that can bootstrap go on with `bootstrap_slots`, `upper` and `upper_special`."""

    name = "ckks.params"

    def alias_hint(self) -> str:
        return "params"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Params:
        start, found = parser.pos, dict[str, object]()
        with parser.in_angle_brackets():
            for field in fields(Params):
                if field.name == BOOTSTRAP_FIELDS[0]:
                    if not parser.parse_optional_punctuation(","):
                        break
                elif found:
                    parser.parse_punctuation(",")
                parser.parse_keyword(field.name)
                parser.parse_punctuation("=")
                if parser.parse_optional_keyword("none"):
                    found[field.name] = None
                else:
                    primes = parser.parse_optional_comma_separated_list(
                        parser.Delimiter.SQUARE, parser.parse_integer
                    )
                    found[field.name] = parser.parse_integer() if primes is None else primes
        try:
            return Params.from_fields(**found)
        except (TypeError, ValueError) as error:
            parser.raise_error(str(error), start)

    def print_parameter(self, printer: Printer) -> None:
        spelled = (
            f"{name} = {list(value) if isinstance(value, tuple) else str(value).lower()}"
            for name, value in self.data.fields().items()
        )
        printer.print_string(f"<{', '.join(spelled)}>")


def array_attr(array: Array) -> Attribute:
    is_complex = array.dtype.kind == "c"
    if not array.ndim and not is_complex:
        return FloatAttr(float(array), f64)
    element = ComplexType(f64) if is_complex else f64
    return elements_attr(array.astype(_DTYPES[element]).tobytes(), TensorType(element, array.shape))


def array_of(attribute: Attribute) -> Array:
    if isinstance(attribute, FloatAttr | IntegerAttr):
        return np.array(attribute.value.data)
    if (
        isinstance(attribute, DenseIntOrFPElementsAttr | DenseResourceAttr)
        and isinstance(attribute.type, TensorType)
        and (dtype := _DTYPES.get(attribute.type.element_type))
    ):
        shape, data = attribute.type.get_shape(), bytes_of(attribute)
        if min(shape, default=0) < 0 or len(data) != prod(shape) * np.dtype(dtype).itemsize:
            raise VerifyException(f"needs values that fill a {attribute.type}")
        return np.frombuffer(data, dtype).reshape(shape)
    raise VerifyException(f"needs a number, or a tensor of {', '.join(map(str, _DTYPES))}")
