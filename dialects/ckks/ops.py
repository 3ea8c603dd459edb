"""The ops of the `ckks` dialect. They share the `ring` dialect's syntax."""

from __future__ import annotations

from typing import Any, ClassVar

from xdsl.dialects.builtin import DenseArrayBase, FloatAttr, IntAttr, IntegerAttr, f64, i64
from xdsl.ir import Attribute
from xdsl.irdl import (
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ren.circuits.constants import Constant, Diagonals
from ren.circuits.types import Kind, Vector, infer
from ren.dialects.ckks.types import CiphertextType, array_attr, array_of
from ren.dialects.ring.syntax import SharedSyntax


class CkksOp(SharedSyntax):
    KIND: ClassVar[Kind]
    result = result_def(CiphertextType)
    traits = traits_def(Pure())

    @property
    def vector(self) -> Vector:
        return self.result.type.data

    def arg(self) -> Any:
        """That of its value."""
        return None

    @staticmethod
    def spelling(arg: Any) -> dict[str, Any]:
        """The properties or attributes that give this `arg`."""
        return {}

    def verify_(self) -> None:
        operands = [each.data for each in self.operand_types if isinstance(each, CiphertextType)]
        try:
            found = infer(self.KIND, operands, self.arg(), self.vector.level)
        except (TypeError, ValueError) as error:
            raise VerifyException(str(error)) from None
        if found != self.vector:
            raise VerifyException(f"gives {CiphertextType(found)}, not {self.result.type}")


class _Unary(CkksOp):
    input = operand_def(CiphertextType)


class _Binary(CkksOp):
    lhs = operand_def(CiphertextType)
    rhs = operand_def(CiphertextType)


class _WithConstant(_Unary):
    value = attr_def(Attribute)

    def arg(self) -> Any:
        return Constant(array_of(self.value))

    @staticmethod
    def spelling(arg: Constant) -> dict[str, Any]:
        return {"attributes": {"value": array_attr(arg.array)}}


@irdl_op_definition
class AddOp(_Binary):
    """The sum. One value may be added to a vector whose length is a power of two."""

    name = "ckks.add"
    KIND: ClassVar = Kind.ADD


@irdl_op_definition
class SubOp(_Binary):
    """The difference."""

    name = "ckks.sub"
    KIND: ClassVar = Kind.SUB


@irdl_op_definition
class MulOp(_Binary):
    """The product, value by value, or of a vector and one value. It spends a level."""

    name = "ckks.mul"
    KIND: ClassVar = Kind.MUL


@irdl_op_definition
class AddPlainOp(_WithConstant):
    """The sum with a clear number or vector."""

    name = "ckks.add_plain"
    KIND: ClassVar = Kind.ADD_PLAIN


@irdl_op_definition
class MulPlainOp(_WithConstant):
    """The product with a clear number or vector. Unless that is a whole number, real or complex,
    it spends a level, and may first drop to any."""

    name = "ckks.mul_plain"
    KIND: ClassVar = Kind.MUL_PLAIN


@irdl_op_definition
class RotateOp(_Unary):
    """`np.roll(input, -step)`. It spends a level unless the length is a power of two."""

    name = "ckks.rotate"
    KIND: ClassVar = Kind.ROTATE
    IMMEDIATE: ClassVar = "step"
    step = prop_def(IntAttr)

    def arg(self) -> Any:
        return self.step.data % self.vector.length

    @staticmethod
    def spelling(arg: int) -> dict[str, Any]:
        return {"properties": {"step": IntAttr(arg)}}


@irdl_op_definition
class ConjugateOp(_Unary):
    """The complex conjugate."""

    name = "ckks.conjugate"
    KIND: ClassVar = Kind.CONJUGATE


@irdl_op_definition
class CastOp(_Unary):
    """The same slots, as a vector of another type. They must already be laid out as one."""

    name = "ckks.cast"
    KIND: ClassVar = Kind.CAST

    def arg(self) -> Any:
        return self.vector[:2]


@irdl_op_definition
class BootstrapOp(_Unary):
    """The same values, from level 0 at the top level. None may be larger than `bound`, and the
    error is in proportion to that. `ckks-place-bootstraps` finds a bound that is left out."""

    name = "ckks.bootstrap"
    KIND: ClassVar = Kind.BOOTSTRAP
    bound = opt_attr_def(FloatAttr)

    def arg(self) -> Any:
        return None if self.bound is None else self.bound.value.data

    @staticmethod
    def spelling(arg: float | None) -> dict[str, Any]:
        return {} if arg is None else {"attributes": {"bound": FloatAttr(arg, f64)}}


@irdl_op_definition
class SumOp(_Unary):
    """The sum of a vector's values, as a vector of length 1."""

    name = "ckks.sum"
    KIND: ClassVar = Kind.SUM


@irdl_op_definition
class MatvecOp(_WithConstant):
    """The matrix `value` times the vector. It spends a level."""

    name = "ckks.matvec"
    KIND: ClassVar = Kind.MATVEC


@irdl_op_definition
class ChebyshevOp(_WithConstant):
    """The sum of `value[k] * T_k(input)`. It spends `ceil(log2(degree + 1))` levels."""

    name = "ckks.chebyshev"
    KIND: ClassVar = Kind.CHEBYSHEV


@irdl_op_definition
class DiagonalsOp(_Unary):
    """The sum of `rows[i]` times the slots rotated left by `offsets[i]`, each by a step below
    `baby` and then a multiple of it. It spends a level, and may first drop to any."""

    name = "ckks.diagonals"
    KIND: ClassVar = Kind.DIAGONALS
    baby = attr_def(IntegerAttr)
    offsets = attr_def(DenseArrayBase.constr(i64))
    rows = attr_def(Attribute)

    def arg(self) -> Any:
        rows = Constant(array_of(self.rows))
        return Diagonals(rows, tuple(self.offsets.get_values()), self.baby.value.data)

    @staticmethod
    def spelling(arg: Diagonals) -> dict[str, Any]:
        attributes = {
            "baby": IntegerAttr(arg.baby, i64),
            "offsets": DenseArrayBase.from_list(i64, arg.offsets),
            "rows": array_attr(arg.rows.array),
        }
        return {"attributes": attributes}


@irdl_op_definition
class RelinearizeOp(_Unary):
    """Two parts in the place of a product's three."""

    name = "ckks.relinearize"
    KIND: ClassVar = Kind.RELINEARIZE


@irdl_op_definition
class RescaleOp(_Unary):
    """A product divided by its last prime: a level down, at that level's scale."""

    name = "ckks.rescale"
    KIND: ClassVar = Kind.RESCALE


@irdl_op_definition
class AdjustOp(_Unary):
    """The same values, as a product of this level or a lower one would hold them."""

    name = "ckks.adjust"
    KIND: ClassVar = Kind.ADJUST


OPS: dict[Kind, type[CkksOp]] = {
    op.KIND: op for op in list(globals().values()) if isinstance(op, type) and hasattr(op, "KIND")
}
