"""Numbers in MLIR text, alone or in `dense<...>` and `array<...>`, read and written bit for bit.

xdsl takes a hexadecimal float in a list for an integer, quietens NaNs, finds 0.0 and -0.0 alike,
and lays out a blob in another way than MLIR unless its elements fill a machine word.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan, prod
from typing import Any, NamedTuple

from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    Signedness,
    f64,
    i64,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ren.dialects.float_bits import float_attribute, float_from_bits, float_to_bits

MAX_DENSE_ELEMENTS = 1 << 24
_LONGEST_LIST = 100
"""A longer one is printed as a blob, as `mlir-opt` does."""
_INDEX = IntegerType(64, Signedness.SIGNED)

Scalar = IntegerType | IndexType | AnyFloat


class _Literal(NamedTuple):
    value: bool | int | float
    is_hex: bool
    offset: int


def _parts(element: Scalar | ComplexType) -> tuple[Scalar, int]:
    return (element.element_type, 2) if isinstance(element, ComplexType) else (element, 1)


def _width(type_: Scalar) -> int:
    return 64 if isinstance(type_, IndexType) else type_.bitwidth


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _stored(bits: int, type_: Scalar) -> bytes:
    """As xdsl holds it, which is with the sign extended to a machine word."""
    width, size = _width(type_), type_.compile_time_size
    bits &= (1 << width) - 1
    signed = isinstance(type_, IntegerType) and type_.signedness.data is not Signedness.UNSIGNED
    if signed and width and bits >> (width - 1):
        bits += (1 << 8 * size) - (1 << width)
    return bits.to_bytes(size, "little")


class NumberParser(Parser):
    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        if (literal := self._parse_optional_literal()) is None:
            return None
        if isinstance(literal.value, bool):
            return IntegerAttr.from_bool(literal.value)
        type_: Attribute = f64 if isinstance(literal.value, float) else i64
        if self.parse_optional_punctuation(":"):
            type_ = self.parse_type()
        if isinstance(type_, AnyFloat):
            return float_attribute(self._bits(literal, type_), type_)
        if not isinstance(type_, IntegerType | IndexType):
            self.raise_error(f"a number cannot have type {type_}", literal.offset)
        return IntegerAttr(self._bits(literal, type_), type_)

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        start = self.pos
        literals: list[_Literal] = []
        shape: list[int] | None = None
        with self.in_angle_brackets():
            blob = self.parse_optional_str_literal()
            if blob is None and self._current_token.kind is not Kind.GREATER:
                shape = self._parse_nested(literals)
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        wanted = list(type.get_shape())
        scalar, parts = _parts(type.element_type)
        self._check_storable(scalar, start)
        count = prod(wanted)
        if blob is not None:
            return DenseIntOrFPElementsAttr(type, self._read_blob(blob, type, start))
        if shape is None and count:
            self.raise_error(f"this literal is empty, but its type has {count} elements", start)
        if shape and shape != wanted:
            self.raise_error(f"this literal has shape {shape}, but its type has {wanted}", start)
        if shape is not None and len(literals) != parts * prod(shape):
            kind = "pairs, as in (1.0, 2.0)" if parts == 2 else "single numbers"
            self.raise_error(f"elements of type {type.element_type} are {kind}", start)
        data = b"".join(_stored(self._bits(literal, scalar), scalar) for literal in literals)
        return DenseIntOrFPElementsAttr(type, BytesAttr(data if shape else data * count))

    def _parse_dense_literal_type(self) -> Any:
        start = self.pos
        shaped = super()._parse_dense_literal_type()
        if prod(shaped.get_shape()) > MAX_DENSE_ELEMENTS:
            self.raise_error(f"a dense literal has at most {MAX_DENSE_ELEMENTS} elements", start)
        return shaped

    def _parse_builtin_densearray_attr(self) -> DenseArrayBase:
        with self.in_angle_brackets():
            start, type_ = self.pos, self.parse_type()
            if not isinstance(type_, IntegerType | AnyFloat):
                self.raise_error("an array holds integers or floats", start)
            self._check_storable(type_, start)
            literals = []
            if self.parse_optional_punctuation(":"):
                literals = self.parse_comma_separated_list(self.Delimiter.NONE, self._parse_literal)
        data = b"".join(_stored(self._bits(literal, type_), type_) for literal in literals)
        return DenseArrayBase(type_, BytesAttr(data))

    def _parse_optional_literal(self) -> _Literal | None:
        offset = self.pos
        if (truth := self.parse_optional_boolean()) is not None:
            return _Literal(truth, False, offset)
        negative = self._parse_optional_token(Kind.MINUS) is not None
        is_hex = self._current_token.text[:2] in ("0x", "0X")
        if self._current_token.kind not in (Kind.INTEGER_LIT, Kind.FLOAT_LIT):
            return self.raise_error("expected a number after '-'") if negative else None
        value = self.parse_number()
        return _Literal(-value if negative else value, is_hex, offset)

    def _parse_literal(self) -> _Literal:
        return self.expect(self._parse_optional_literal, "expected a number, 'true' or 'false'")

    def _parse_nested(self, literals: list[_Literal]) -> list[int]:
        """Adds the numbers to `literals`, and gives the shape of their brackets."""
        start = self.pos
        if self._current_token.kind is Kind.L_SQUARE:
            rows = self.parse_comma_separated_list(
                self.Delimiter.SQUARE, lambda: self._parse_nested(literals)
            )
            if any(row != rows[0] for row in rows):
                self.raise_error("the rows of this literal differ in shape", start)
            return [len(rows), *(rows[0] if rows else ())]
        if self.parse_optional_punctuation("("):
            literals.append(self._parse_literal())
            self.parse_punctuation(",")
            literals.append(self._parse_literal())
            self.parse_punctuation(")")
        else:
            literals.append(self._parse_literal())
        return []

    def _check_storable(self, type_: Scalar, offset: int) -> None:
        if _width(type_) > 64:
            what = "constants" if isinstance(type_, AnyFloat) else "lists of constants"
            self.raise_error(f"{what} of type {type_} are not supported: 64 bits at most", offset)

    def _bits(self, literal: _Literal, type_: Scalar) -> int:
        """For an integer type they are the value, which may be negative."""
        value, is_hex, offset = literal
        if isinstance(value, bool) and not (isinstance(type_, IntegerType) and _width(type_) == 1):
            self.raise_error(f"'{str(value).lower()}' is not a value of type {type_}", offset)
        if isinstance(type_, AnyFloat):
            self._check_storable(type_, offset)
            if not is_hex:
                return float_to_bits(float(value), type_)
            if self.lexer.input.at(offset) == "-" or value >= 1 << type_.bitwidth:
                problem = f"a hexadecimal {type_} is its {type_.bitwidth} bits, without a sign"
                self.raise_error(problem, offset)
        elif isinstance(value, float):
            self.raise_error(f"a float is not a value of type {type_}", offset)
        else:
            low, high = (_INDEX if isinstance(type_, IndexType) else type_).value_range()
            if not (low <= value < high or isinstance(value, bool)):
                self.raise_error(f"this integer is out of range for type {type_}", offset)
        return int(value)

    def _read_blob(self, text: str, type_: Any, offset: int) -> BytesAttr:
        """MLIR 19 gives an element whole bytes, or a bit if it has one; xdsl gives it a word."""
        try:
            blob = bytes.fromhex(text.removeprefix("0x") if text.startswith("0x") else "?")
        except ValueError:
            self.raise_error('a blob is "0x" and pairs of hexadecimal digits', offset)
        scalar, parts = _parts(type_.element_type)
        count, width = prod(type_.get_shape()), _width(scalar)
        if width == parts == 1:
            if blob in (b"\x00", b"\xff"):
                return BytesAttr(_stored(blob[0], scalar) * count)
            if len(blob) == (count + 7) // 8:
                bits = (blob[index >> 3] >> (index & 7) for index in range(count))
                return BytesAttr(b"".join(_stored(bit, scalar) for bit in bits))
        least = max((width + 7) // 8, 1)
        splats = [(size, 1) for size in (least, 1 << (least - 1).bit_length())]
        layouts = [(size, count) for size, _ in splats] + (splats if width > 1 else [])
        sizes = [size for size, elements in layouts if size * parts * elements == len(blob)]
        if not sizes:
            self.raise_error(f"a blob of {len(blob)} bytes does not fit type {type_}", offset)
        repeats = count if len(blob) == sizes[0] * parts else 1
        if width != 8 * scalar.compile_time_size:
            words = (int.from_bytes(piece, "little") for piece in _pieces(blob, sizes[0]))
            blob = b"".join(_stored(word, scalar) for word in words)
        return BytesAttr(blob * repeats)


class NumberPrinter(Printer):
    def print_float(self, value: float, type: AnyFloat) -> None:
        if isnan(value):
            self.print_string(f"0x{float_to_bits(value, type):X}")
        else:
            super().print_float(value, type)

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            with self.delimited("dense<", "> : "):
                self._print_dense(attribute)
            self.print_attribute(attribute.type)
        elif isinstance(attribute, DenseArrayBase) and isinstance(attribute.elt_type, AnyFloat):
            type_, data = attribute.elt_type, attribute.data.data
            with self.delimited(f"array<{type_}{': ' if data else ''}", ">"):
                elements = _pieces(data, type_.compile_time_size)
                self.print_list(elements, lambda element: self._print_element(element, type_))
        else:
            super().print_attribute(attribute)

    def _print_dense(self, dense: DenseIntOrFPElementsAttr) -> None:
        type_, data, count = dense.get_element_type(), dense.data.data, len(dense)
        scalar, _ = _parts(type_)
        first = data[: type_.compile_time_size]
        if data == first * count:
            if count:
                self._print_element(first, type_)
        elif count > _LONGEST_LIST and _width(scalar) == 8 * scalar.compile_time_size:
            self.print_string(f'"0x{data.hex().upper()}"')
        else:
            self._print_rows(data, dense.get_shape(), type_)

    def _print_rows(self, data: bytes, shape: Sequence[int], type_: Scalar | ComplexType) -> None:
        if not shape:
            self._print_element(data, type_)
            return
        with self.in_square_brackets():
            rows = _pieces(data, len(data) // shape[0])
            self.print_list(rows, lambda row: self._print_rows(row, shape[1:], type_))

    def _print_element(self, data: bytes, type_: Scalar | ComplexType) -> None:
        if isinstance(type_, ComplexType):
            with self.in_parens():
                halves, scalar = _pieces(data, len(data) // 2), type_.element_type
                self.print_list(halves, lambda half: self._print_element(half, scalar), ",")
        elif isinstance(type_, AnyFloat):
            self.print_float(float_from_bits(int.from_bytes(data, "little"), type_), type_)
        else:
            self.print_int(type_.unpack(data, 1)[0], type_)
