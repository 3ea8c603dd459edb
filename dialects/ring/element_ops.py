"""Code for one element, on exact integers with no implied modulus."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import IntAttr
from xdsl.irdl import irdl_op_definition, operand_def, prop_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import IntType, RefType, words_of
from ren.ir import Op


@irdl_op_definition
class IndexOp(RingOp):
    """Element `position` of some storage."""

    name = "ring.index"
    OP: ClassVar = Op.INDEX
    storage = operand_def()
    position = operand_def(IntType)
    result = result_def(RefType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        if words_of(self.storage.type) is None:
            raise VerifyException(f"indexes a poly or a buffer, not {self.storage.type}")


class _Integer(RingOp):
    result = result_def(IntType)
    traits = traits_def(Pure())


class _Binary(_Integer):
    lhs = operand_def(IntType)
    rhs = operand_def(IntType)


@irdl_op_definition
class GidxOp(_Integer):
    """The number of the element being computed, from 0 to `n * L`."""

    name = "ring.gidx"
    OP: ClassVar = Op.GIDX


@irdl_op_definition
class LoadOp(_Integer):
    """The value of an element."""

    name = "ring.load"
    OP: ClassVar = Op.LOAD
    element = operand_def(RefType)


@irdl_op_definition
class AndOp(_Binary):
    """Bitwise and."""

    name = "ring.and"
    OP: ClassVar = Op.AND


@irdl_op_definition
class IdivOp(_Binary):
    """The quotient, rounded down."""

    name = "ring.idiv"
    OP: ClassVar = Op.IDIV


@irdl_op_definition
class ModOp(_Binary):
    """The remainder of `ring.idiv`."""

    name = "ring.mod"
    OP: ClassVar = Op.MOD


@irdl_op_definition
class ShlOp(_Binary):
    """Shift left."""

    name = "ring.shl"
    OP: ClassVar = Op.SHL


@irdl_op_definition
class ShrOp(_Binary):
    """Shift right."""

    name = "ring.shr"
    OP: ClassVar = Op.SHR


@irdl_op_definition
class CmpeqOp(_Binary):
    """1 if the operands are equal, else 0."""

    name = "ring.cmpeq"
    OP: ClassVar = Op.CMPEQ


@irdl_op_definition
class CmpltOp(_Binary):
    """1 if the first operand is the smaller, else 0."""

    name = "ring.cmplt"
    OP: ClassVar = Op.CMPLT


@irdl_op_definition
class WhereOp(_Integer):
    """The second operand if the first is not 0, else the third."""

    name = "ring.where"
    OP: ClassVar = Op.WHERE
    condition = operand_def(IntType)
    chosen = operand_def(IntType)
    otherwise = operand_def(IntType)


@irdl_op_definition
class BitreverseOp(_Integer):
    """The low `bits` bits, in reverse order."""

    name = "ring.bitreverse"
    OP: ClassVar = Op.BITREVERSE
    IMMEDIATE: ClassVar = "bits"
    input = operand_def(IntType)
    bits = prop_def(IntAttr)

    def verify_(self) -> None:
        if not 1 <= self.bits.data <= 64:
            raise VerifyException(f"reverses from 1 to 64 bits, not {self.bits.data}")
