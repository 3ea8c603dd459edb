"""The text of `affine.if`, `affine.max`, and subscripts that have symbols."""

from __future__ import annotations

from typing import Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr, IndexType, MemRefType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ren.dialects.standard.affine_syntax import parse_subscripts, print_subscripts
from ren.dialects.standard.completing import completed, print_all


class _Access(IRDLOperation):
    """`[%value,] %memref[subscripts] : memref type [, vector type]`"""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, bare = parser.pos, parser.Delimiter.NONE
        written = parser.parse_comma_separated_list(bare, parser.parse_unresolved_operand)
        (map_, indices), attributes = parse_subscripts(parser), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        if not isinstance(memref := parser.parse_type(), MemRefType):
            parser.raise_error("expected a memref type", start)
        value: Attribute = memref.element_type
        if "vector" in cls.name:
            parser.parse_punctuation(",")
            value = parser.parse_type()
        stores = cls.name.endswith("store")
        operands = parser.resolve_operands(written, [value, memref] if stores else [memref], start)
        return cls.create(
            operands=[*operands, *indices],
            result_types=[] if stores else [value],
            properties={"map": AffineMapAttr(map_)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        count = 1 if self.results else 2
        leading, indices, map_ = (
            self.operands[:count],
            self.operands[count:],
            self.properties["map"],
        )
        assert isinstance(map_, AffineMapAttr)
        print_all(printer, " ", leading)
        print_subscripts(printer, map_.data, indices)
        printer.print_op_attributes(self.attributes)
        vector = [(*self.results, *self.operands)[0].type] * ("vector" in self.name)
        print_all(printer, " : ", [leading[-1].type, *vector])


class LoadOp(_Access, affine.LoadOp):
    pass


class StoreOp(_Access, affine.StoreOp):
    pass


class VectorLoadOp(_Access, affine.VectorLoadOp):
    pass


class VectorStoreOp(_Access, affine.VectorStoreOp):
    pass


def _parse_operands(parser: Parser) -> list[SSAValue]:
    """`(dimensions)[symbols]`"""
    operand = parser.parse_unresolved_operand
    written = parser.parse_comma_separated_list(parser.Delimiter.PAREN, operand)
    written += parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, operand) or ()
    return [parser.resolve_operand(each, IndexType()) for each in written]


def _print_operands(printer: Printer, op: Operation, dimensions: int) -> None:
    print_all(printer, "(", op.operands[:dimensions], ")")
    if symbols := op.operands[dimensions:]:
        print_all(printer, "[", symbols, "]")


@irdl_op_definition
class MaxOp(IRDLOperation):
    name = "affine.max"
    arguments = var_operand_def(IndexType)
    result = result_def(IndexType)
    map = prop_def(AffineMapAttr)
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties, operands = {"map": parser.parse_attribute()}, _parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        return cls.create(
            operands=operands,
            result_types=[IndexType()],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_all(printer, " ", self.map)
        _print_operands(printer, self, self.map.data.num_dims)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class IfOp(IRDLOperation):
    """Its condition is a property since MLIR 20, and an attribute before."""

    name = "affine.if"
    args = var_operand_def(IndexType)
    res = var_result_def()
    then_region = region_def("single_block")
    else_region = region_def()
    condition = opt_prop_def(AffineSetAttr)
    traits = traits_def(RecursiveMemoryEffect())

    def verify_(self) -> None:
        if not isinstance(self.get_attr_or_prop("condition"), AffineSetAttr):
            raise VerifyException("needs an affine_set as its condition")
        if self.results and not self.else_region.blocks:
            raise VerifyException("needs an else, since it has results")
        for block in (*self.then_region.blocks, *self.else_region.blocks):
            last = block.last_op
            if not isinstance(last, affine.YieldOp) or last.operand_types != self.result_types:
                raise VerifyException("needs each region to end in an affine.yield of its results")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition, operands, types = parser.parse_attribute(), _parse_operands(parser), []
        if parser.parse_optional_punctuation("->"):
            listed = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_type
            )
            types = [parser.parse_type()] if listed is None else listed
        regions = [_parse_arm(parser)]
        regions.append(_parse_arm(parser) if parser.parse_optional_keyword("else") else Region())
        attributes = {"condition": condition, **parser.parse_optional_attr_dict()}
        return cls.create(
            operands=operands, result_types=types, attributes=attributes, regions=regions
        )

    def print(self, printer: Printer) -> None:
        condition = self.get_attr_or_prop("condition")
        assert isinstance(condition, AffineSetAttr)
        print_all(printer, " ", condition)
        _print_operands(printer, self, condition.data.num_dims)
        if self.results:
            print_all(printer, " -> (", self.result_types, ")")
        for lead, region in zip((" ", " else "), self.regions, strict=True):
            if region.blocks:
                printer.print_string(lead)
                printer.print_region(region, print_block_terminators=bool(self.results))
        printer.print_op_attributes(self.attributes, reserved_attr_names=["condition"])


def _parse_arm(parser: Parser) -> Region:
    region = parser.parse_region()
    if not region.blocks:
        region.add_block(Block())
    if not isinstance(region.blocks[-1].last_op, affine.YieldOp):
        region.blocks[-1].add_op(affine.YieldOp.create())
    return region


Affine = completed(affine.Affine, IfOp, LoadOp, MaxOp, StoreOp, VectorLoadOp, VectorStoreOp)
