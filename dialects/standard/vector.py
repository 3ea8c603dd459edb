"""The ops of `vector` that xdsl's lacks, some of which only MLIR up to 21 has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self, cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, NoMemoryEffect

from ren.dialects.standard.completing import completed, print_all

_ELEMENT = VarConstraint("T", AnyAttr())
_VECTOR = VectorType.constr(_ELEMENT)
_SAME = VarConstraint("V", _VECTOR)


class _Rearranging(IRDLOperation):
    traits = traits_def(NoMemoryEffect())
    irdl_options = (ParsePropInAttrDict(),)


@irdl_op_definition
class SplatOp(_Rearranging):
    name = "vector.splat"
    input = operand_def(_ELEMENT)
    result = result_def(_VECTOR)
    assembly_format = "$input attr-dict `:` type($result)"


@irdl_op_definition
class FromElementsOp(_Rearranging):
    name = "vector.from_elements"
    elements = var_operand_def(_ELEMENT)
    result = result_def(_VECTOR)
    assembly_format = "$elements attr-dict `:` type($result)"


@irdl_op_definition
class StepOp(_Rearranging):
    name = "vector.step"
    result = result_def(VectorType.constr(IndexType))
    assembly_format = "attr-dict `:` type($result)"


@irdl_op_definition
class ConstantMaskOp(_Rearranging):
    name = "vector.constant_mask"
    mask_dim_sizes = prop_def(base(ArrayAttr) | base(DenseArrayBase))
    result = result_def(VectorType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"mask_dim_sizes": parser.parse_attribute()}
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(
            result_types=[parser.parse_type()], properties=properties, attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {integers_of(self.mask_dim_sizes)}")
        printer.print_op_attributes(self.attributes)
        print_all(printer, " : ", self.result.type)


def integers_of(listed: Attribute | None) -> list[int]:
    """MLIR has moved from arrays of attributes to dense arrays, one op after another."""
    if isinstance(listed, DenseArrayBase):
        return list(map(int, listed.get_values()))
    items = listed.data if isinstance(listed, ArrayAttr) else ()
    return [each.value.data for each in items if isinstance(each, IntegerAttr)]


class ShuffleOp(vector.ShuffleOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cast(Self, vector.ShuffleOp.parse(parser))

    @classmethod
    def create(cls, *, properties: Mapping[str, Attribute] = {}, **rest: Any) -> Self:
        if isinstance(mask := properties.get("mask"), ArrayAttr):
            properties = {**properties, "mask": DenseArrayBase.from_list(i64, integers_of(mask))}
        return super().create(properties=properties, **rest)


@irdl_op_definition
class ExtractElementOp(_Rearranging):
    name = "vector.extractelement"
    vector = operand_def(_VECTOR)
    position = opt_operand_def(base(IntegerType) | base(IndexType))
    result = result_def(_ELEMENT)
    assembly_format = (
        "$vector `[` ($position^ `:` type($position))? `]` attr-dict `:` type($vector)"
    )


@irdl_op_definition
class InsertElementOp(_Rearranging):
    name = "vector.insertelement"
    source = operand_def(_ELEMENT)
    dest = operand_def(_SAME)
    position = opt_operand_def(base(IntegerType) | base(IndexType))
    result = result_def(_SAME)
    assembly_format = (
        "$source `,` $dest `[` ($position^ `:` type($position))? `]` attr-dict `:` type($result)"
    )


@irdl_op_definition
class InterleaveOp(_Rearranging):
    name = "vector.interleave"
    lhs = operand_def(_SAME)
    rhs = operand_def(_SAME)
    result = result_def(_VECTOR)
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"


@irdl_op_definition
class ShapeCastOp(_Rearranging):
    name = "vector.shape_cast"
    source = operand_def(_VECTOR)
    result = result_def(_VECTOR)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class ExtractStridedSliceOp(_Rearranging):
    name = "vector.extract_strided_slice"
    vector = operand_def(_VECTOR)
    offsets = prop_def(ArrayAttr)
    sizes = prop_def(ArrayAttr)
    strides = prop_def(ArrayAttr)
    result = result_def(_VECTOR)
    assembly_format = "$vector attr-dict `:` type($vector) `to` type($result)"


@irdl_op_definition
class InsertStridedSliceOp(_Rearranging):
    name = "vector.insert_strided_slice"
    source = operand_def(_VECTOR)
    dest = operand_def(_SAME)
    offsets = prop_def(ArrayAttr)
    strides = prop_def(ArrayAttr)
    result = result_def(_SAME)
    assembly_format = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"


class _Indexed(IRDLOperation):
    ACCESS: ClassVar = (
        "$base `[` $indices `]` `[` $index_vec `]` `,` $mask `,` $lanes attr-dict `:` "
        "type($base) `,` type($index_vec) `,` type($mask) `,` type($lanes)"
    )
    base = operand_def()
    indices = var_operand_def(IndexType)
    index_vec = operand_def(VectorType)
    mask = operand_def(VectorType)
    lanes = operand_def(VectorType)


@irdl_op_definition
class GatherOp(_Indexed):
    name = "vector.gather"
    result = result_def(VectorType)
    traits = traits_def(MemoryReadEffect())
    assembly_format = f"{_Indexed.ACCESS} `into` type($result)"


@irdl_op_definition
class ScatterOp(_Indexed):
    name = "vector.scatter"
    traits = traits_def(MemoryWriteEffect())
    assembly_format = _Indexed.ACCESS


Vector = completed(
    vector.Vector,
    *(ConstantMaskOp, ExtractElementOp, ExtractStridedSliceOp, FromElementsOp, GatherOp),
    *(InsertElementOp, InsertStridedSliceOp, InterleaveOp, ScatterOp, ShapeCastOp, ShuffleOp),
    *(SplatOp, StepOp),
)
