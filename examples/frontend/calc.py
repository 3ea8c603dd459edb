"""A tiny language of polynomials as a plug-in: an xdsl dialect and two passes.

ren-opt program.mlir --load-plugin calc.py --expand-powers --calc-to-ring
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import I64, IntegerAttr
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
)
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    PatternRewriteWalker,
    RewritePattern,
    TypeConversionPattern,
    attr_type_rewrite_pattern,
    op_type_rewrite_pattern,
)

from ren import Domain, RingSpec
from ren.dialects.locations import error_at
from ren.dialects.ring import PolyType
from ren.dialects.ring.builder import RingBuilder
from ren.driver import register_dialect, register_pass


@irdl_attr_definition
class ValueType(ParametrizedAttribute, TypeAttribute):
    name = "calc.value"


class BinaryOp(IRDLOperation):
    lhs = operand_def(ValueType)
    rhs = operand_def(ValueType)
    result = result_def(ValueType)
    assembly_format = "$lhs `,` $rhs attr-dict"


@irdl_op_definition
class AddOp(BinaryOp):
    name = "calc.add"


@irdl_op_definition
class MulOp(BinaryOp):
    name = "calc.mul"


@irdl_op_definition
class PowerOp(IRDLOperation):
    name = "calc.power"
    base = operand_def(ValueType)
    exponent = prop_def(IntegerAttr[I64])
    result = result_def(ValueType)
    assembly_format = "$base `,` $exponent attr-dict"


@irdl_op_definition
class TermOp(IRDLOperation):
    """`coefficient * X^degree`."""

    name = "calc.term"
    coefficient = prop_def(IntegerAttr[I64])
    degree = prop_def(IntegerAttr[I64])
    result = result_def(ValueType)
    assembly_format = "$coefficient `,` $degree attr-dict"


register_dialect(Dialect("calc", [AddOp, MulOp, PowerOp, TermOp], [ValueType]))


class SquareAndMultiply(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: PowerOp, rewriter):
        def times(a, b):
            product = MulOp(operands=[a, b], result_types=[ValueType()])
            product.location = op.location
            return rewriter.insert(product).result

        if (exponent := op.exponent.value.data) < 1:
            raise error_at(op, f"the exponent must be positive, not {exponent}")
        power = op.base
        for bit in f"{exponent:b}"[1:]:
            power = times(power, power)
            if bit == "1":
                power = times(power, op.base)
        rewriter.replace(op, [], [power])


@register_pass
@dataclass(frozen=True)
class ExpandPowers(ModulePass):
    """Turn each calc.power into products."""

    name = "expand-powers"

    def apply(self, ctx, op):
        PatternRewriteWalker(SquareAndMultiply()).rewrite_module(op)


@dataclass
class ValuesToPolys(TypeConversionPattern):
    ring: RingSpec | None = None

    @attr_type_rewrite_pattern
    def convert_type(self, typ: ValueType):
        return PolyType.of(self.ring, Domain.COEFF)


@dataclass
class OpsToRing(RewritePattern):
    ring: RingSpec

    def match_and_rewrite(self, op, rewriter):
        b = RingBuilder(rewriter, op.location)
        match op:
            case AddOp():
                value = b.add(op.lhs, op.rhs)
            case MulOp():
                value = b.mul(op.lhs, op.rhs)
            case TermOp():
                constant = b.constant(op.coefficient.value.data, self.ring)
                value = b.rotate(constant, op.degree.value.data)
            case PowerOp():
                raise error_at(op, "calc-to-ring needs expand-powers to run first")
            case _:
                return
        # The converted type says `coeff`. The optimizer drops the transforms that it can.
        rewriter.replace(op, [], [b.intt(value)])


@register_pass
@dataclass(frozen=True)
class CalcToRing(ModulePass):
    """Compute each calc.value modulo X^n + 1 and the moduli."""

    name = "calc-to-ring"
    n: int = 8
    moduli: tuple[int, ...] = (65537, 786433)

    def __post_init__(self):
        RingSpec(self.n, self.moduli)  # The driver reports its ValueError as a bad option.

    def apply(self, ctx, op):
        ring = RingSpec(self.n, self.moduli)
        PatternRewriteWalker(ValuesToPolys(recursive=True, ring=ring)).rewrite_module(op)
        PatternRewriteWalker(OpsToRing(ring)).rewrite_module(op)
