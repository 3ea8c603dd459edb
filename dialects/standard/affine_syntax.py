"""Affine expressions as MLIR reads them: with `symbol(%n)`, and with products of symbols."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRToken

from ren.dialects.standard.completing import print_all

_KINDS = {kind.get_token(): kind for kind in AffineBinaryOpKind}


class SemiAffineParser(AffineParser):
    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        if binop.text == "-":
            negated = self._combined(AffineBinaryOpKind.Mul, rhs, AffineConstantExpr(-1))
            return self._combined(AffineBinaryOpKind.Add, lhs, negated)
        kind = _KINDS[binop.text]
        may_vary = binop.text == "+" or (binop.text == "*" and not _has_dimension(lhs))
        if _has_dimension(rhs) and not may_vary:
            self.raise_error(f"this '{binop.text}' by a dimension is not affine", binop.span)
        return self._combined(kind, lhs, rhs)

    def _combined(self, kind: AffineBinaryOpKind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
        try:
            return AffineExpr.binary(kind, lhs, rhs)
        except (NotImplementedError, ZeroDivisionError):  # xdsl does not simplify these.
            return AffineBinaryOpExpr(kind, lhs, rhs)


def _has_dimension(expression: AffineExpr) -> bool:
    return any(isinstance(each, AffineDimExpr) for each in expression.dfs())


def parse_subscripts(parser: Parser) -> tuple[AffineMap, list[SSAValue]]:
    """`[%i + 1, symbol(%n)]`, as a map and its operands."""
    dimensions: dict[SSAValue, int] = {}
    symbols: dict[SSAValue, int] = {}

    def leaf() -> AffineExpr | None:
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                value = parser.resolve_operand(parser.parse_unresolved_operand(), IndexType())
            return AffineSymExpr(symbols.setdefault(value, len(symbols)))
        if written := parser.parse_optional_unresolved_operand():
            value = parser.resolve_operand(written, IndexType())
            return AffineDimExpr(dimensions.setdefault(value, len(dimensions)))
        return None

    expressions = SemiAffineParser(parser._parser_state)
    results = parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: expressions._parse_affine_expr(leaf)
    )
    return AffineMap(len(dimensions), len(symbols), tuple(results)), [*dimensions, *symbols]


def print_subscripts(printer: Printer, map_: AffineMap, operands: Sequence[SSAValue]) -> None:
    def show(expression: AffineExpr, nested: bool = False) -> None:
        if isinstance(expression, AffineDimExpr):
            printer.print_ssa_value(operands[expression.position])
        elif isinstance(expression, AffineSymExpr):
            print_all(printer, "symbol(", operands[map_.num_dims + expression.position], ")")
        elif isinstance(expression, AffineBinaryOpExpr):
            is_sum = expression.kind is AffineBinaryOpKind.Add
            with printer.in_parens() if nested else nullcontext():
                show(expression.lhs, nested=not is_sum)
                printer.print_string(f" {expression.kind.get_token()} ")
                show(expression.rhs, nested=not is_sum)
        else:
            printer.print_string(str(expression))

    with printer.in_square_brackets():
        printer.print_list(map_.results, show)
