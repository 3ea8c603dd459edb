"""The text of the `memref` ops that xdsl reads only in generic form, or not at all."""

from __future__ import annotations

from copy import copy
from io import StringIO
from math import prod
from typing import Any, Self

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    AffineMapAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    IRDLOperation,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, NoMemoryEffect, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from ren.dialects.standard.completing import completed, parse_types, print_all, print_pair

_ANY_MEMREF = base(MemRefType) | base(UnrankedMemRefType)


def _check_alike(old: Attribute, new: Attribute) -> None:
    if isinstance(old, MemRefType) and isinstance(new, MemRefType):
        sizes = zip(old.get_shape(), new.get_shape(), strict=False)
        if (
            old.element_type != new.element_type
            or old.get_num_dims() != new.get_num_dims()
            or any(a != b and min(a, b) >= 0 for a, b in sizes)
        ):
            raise VerifyException(f"needs the same shape and element type in {old} and {new}")


def _strided_layout(type_: MemRefType) -> list[int | None]:
    """The offset and the strides, with None for each that is open or has no bearing."""
    shape, layout = type_.get_shape(), type_.layout
    if isinstance(layout, StridedLayoutAttr):
        offset, strides = layout.get_offset(), list(layout.get_strides())
    elif isinstance(layout, NoneAttr):
        rests = [shape[axis + 1 :] for axis in range(len(shape))]
        offset, strides = 0, [prod(rest) if min(rest, default=1) > 0 else None for rest in rests]
    else:
        return []
    return [offset, *(None if n == 1 else s for n, s in zip(shape, strides, strict=False))]


@irdl_op_definition
class CastOp(IRDLOperation):
    name = "memref.cast"
    source = operand_def(_ANY_MEMREF)
    dest = result_def(_ANY_MEMREF)
    traits = traits_def(NoMemoryEffect())

    def verify_(self) -> None:
        old, new = self.source.type, self.dest.type
        _check_alike(old, new)
        if isinstance(old, MemRefType) and isinstance(new, MemRefType):
            fields = zip(_strided_layout(old), _strided_layout(new), strict=False)
            if any(a != b and None not in (a, b) for a, b in fields):
                raise VerifyException(f"needs the same offset and strides in {old} and {new}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        old, new = parse_types(parser)
        operands = [parser.resolve_operand(source, old)]
        return cls.create(operands=operands, result_types=[new], attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.source)
        print_pair(printer, self, self.source.type, self.dest.type)


@irdl_op_definition
class CopyOp(IRDLOperation):
    name = "memref.copy"
    source = operand_def(_ANY_MEMREF)
    destination = operand_def(_ANY_MEMREF)
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    def verify_(self) -> None:
        _check_alike(self.source.type, self.destination.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, bare = parser.pos, parser.Delimiter.NONE
        written = parser.parse_comma_separated_list(bare, parser.parse_unresolved_operand)
        attributes = parser.parse_optional_attr_dict()
        operands = parser.resolve_operands(written, parse_types(parser), start)
        return cls.create(operands=operands, attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.operands)
        print_pair(printer, self, *self.operand_types)


class RankOp(memref.RankOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands = [parser.resolve_operand(source, parser.parse_type())]
        return cls.create(operands=operands, result_types=[IndexType()], attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.source)
        printer.print_op_attributes(self.attributes)
        print_all(printer, " : ", self.source.type)


@irdl_op_definition
class AssumeAlignmentOp(IRDLOperation):
    """It has a result since MLIR 21, and none before."""

    name = "memref.assume_alignment"
    memref = operand_def(MemRefType)
    alignment = prop_def(IntegerAttr)
    result = opt_result_def(MemRefType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        text, start = parser.lexer.input.content, parser.pos
        name = text.rfind("assume_alignment", 0, start)
        is_named = text[max(name - 200, 0) : name].removesuffix("memref.").rstrip().endswith("=")
        source = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        properties = {"alignment": IntegerAttr(parser.parse_integer(), 32)}
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(source, parser.parse_type())
        return cls.create(
            operands=[operand],
            result_types=[operand.type] * is_named,
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.memref, f", {self.alignment.value.data}")
        printer.print_op_attributes(self.attributes)
        print_all(printer, " : ", self.memref.type)


@irdl_op_definition
class TransposeOp(IRDLOperation):
    name = "memref.transpose"
    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)
    traits = traits_def(NoMemoryEffect())

    def verify_(self) -> None:
        axes, source = self.permutation.data, self.source.type
        assert isinstance(source, MemRefType)
        if axes.num_symbols or not len(axes.results) == axes.num_dims == source.get_num_dims():
            raise VerifyException(f"needs a permutation of the axes of {source}")
        if not axes.is_projected_permutation():
            raise VerifyException(f"needs a permutation, not {axes}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, axes = parser.parse_unresolved_operand(), AffineMapAttr(parser.parse_affine_map())
        attributes, (old, new) = parser.parse_optional_attr_dict(), parse_types(parser)
        return cls.create(
            operands=[parser.resolve_operand(source, old)],
            result_types=[new],
            properties={"permutation": axes},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.source, f" {self.permutation.data}")
        print_pair(printer, self, self.source.type, self.result.type)


@irdl_op_definition
class GlobalOp(IRDLOperation):
    name = "memref.global"
    sym_name = prop_def(StringAttr)
    sym_visibility = opt_prop_def(StringAttr)
    type = prop_def(MemRefType)
    initial_value = opt_prop_def()
    constant = opt_prop_def(UnitAttr)
    alignment = opt_prop_def(IntegerAttr)
    traits = traits_def(SymbolOpInterface())

    def verify_(self) -> None:
        if not self.type.has_static_shape():
            raise VerifyException(f"needs a static shape, unlike {self.type}")
        if self.alignment is not None and self.alignment.value.data.bit_count() != 1:
            raise VerifyException(f"alignment {self.alignment.value.data} is not a power of 2")
        value, wanted = self.initial_value, TensorType(self.type.element_type, self.type.shape)
        if isinstance(value, DenseIntOrFPElementsAttr) and value.type != wanted:
            raise VerifyException(f"needs a value of type {wanted}, not {value.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        if (visibility := parser.parse_optional_str_literal()) is not None:
            properties["sym_visibility"] = StringAttr(visibility)
        if parser.parse_optional_keyword("constant"):
            properties["constant"] = UnitAttr()
        properties["sym_name"] = parser.parse_symbol_name()
        parser.parse_punctuation(":")
        start, type_ = parser.pos, parser.parse_type()
        if not isinstance(type_, MemRefType) or not type_.has_static_shape():
            parser.raise_error("expected a memref type with a static shape", start)
        properties["type"] = type_
        if parser.parse_optional_punctuation("="):
            properties["initial_value"] = _parse_value(parser, type_)
        attributes = parser.parse_optional_attr_dict()
        if "alignment" in attributes:
            properties["alignment"] = attributes.pop("alignment")
        return cls.create(properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if self.sym_visibility:
            print_all(printer, " ", self.sym_visibility)
        printer.print_string(" constant " if self.constant else " ")
        printer.print_symbol_name(self.sym_name.data)
        print_all(printer, " : ", self.type)
        if isinstance(self.initial_value, DenseIntOrFPElementsAttr):
            typed = copy(printer)  # Its own way with numbers may be more exact than xdsl's.
            typed.stream = text = StringIO()
            typed.print_attribute(self.initial_value)
            printer.print_string(f" = {text.getvalue().rpartition(' : ')[0]}")
        elif isinstance(self.initial_value, UnitAttr):
            printer.print_string(" = uninitialized")
        elif self.initial_value is not None:
            print_all(printer, " = ", self.initial_value)
        alignment = {} if self.alignment is None else {"alignment": self.alignment}
        printer.print_op_attributes({**alignment, **self.attributes})


def _parse_value(parser: Parser, type_: MemRefType) -> Attribute:
    if parser.parse_optional_keyword("uninitialized"):
        return UnitAttr()
    if not parser.parse_optional_keyword("dense"):
        return parser.parse_attribute()
    tensor: Any = TensorType(type_.element_type, type_.shape)
    return parser.parse_dense_int_or_fp_elements_attr(tensor)


MemRef = completed(memref.MemRef, AssumeAlignmentOp, CastOp, CopyOp, GlobalOp, RankOp, TransposeOp)
