"""The ops that the steps bring in for storage, order and kernels."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.irdl import (
    attr_def,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import (
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    MemoryAllocEffect,
    MemoryWriteEffect,
    Pure,
)
from xdsl.utils.exceptions import VerifyException

from ren.dialects.locations import InvalidOp
from ren.dialects.resources import Elements
from ren.dialects.ring.dense import verify_residues
from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import BufferType, IntType, PolyType, RefType, TokenType, words_of
from ren.ir import Op
from ren.ring import Domain


@irdl_op_definition
class BufferOp(RingOp):
    """New storage, on `device` if one is named."""

    name = "ring.buffer"
    OP: ClassVar = Op.BUFFER
    IMMEDIATE: ClassVar = "device"
    device = opt_prop_def(StringAttr)
    result = result_def(BufferType)
    traits = traits_def(MemoryAllocEffect())


@irdl_op_definition
class TableOp(RingOp):
    """The NTT of `X^exponent`, filled in when the program is loaded."""

    name = "ring.table"
    OP: ClassVar = Op.TABLE
    IMMEDIATE: ClassVar = "exponent"
    exponent = prop_def(IntAttr)
    result = result_def(PolyType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        if self.result.type.domain is not Domain.NTT:
            raise VerifyException("gives a poly in the 'ntt' domain")


@irdl_op_definition
class DenseOp(RingOp):
    """The constant poly whose coefficients have these `residues`, one row for each modulus."""

    name = "ring.dense"
    OP: ClassVar = Op.TABLE
    residues: Elements = attr_def(Elements)  # type: ignore[assignment]
    result = result_def(PolyType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        if self.result.type.domain is not Domain.COEFF:
            raise VerifyException("gives a poly in the 'coeff' domain")
        verify_residues(self.residues, self.result.type.ring)


@irdl_op_definition
class AsRingOp(RingOp):
    """Labels words with a ring and a domain, and changes none of them."""

    name = "ring.as_ring"
    OP: ClassVar = Op.AS_RING
    input = operand_def()
    result = result_def(PolyType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        source, result = self.input.type, self.result.type
        if result.domain is None:
            raise VerifyException("needs a domain in its result type")
        if isinstance(source, PolyType) and source.ring is not result.ring:
            raise VerifyException("cannot change a poly's ring; use ring.to_ring")
        if not isinstance(source, IntType) and words_of(source) != words_of(result):
            raise VerifyException(f"cannot label {source} as {result}: their words differ")


@irdl_op_definition
class BufferViewOp(RingOp):
    """A window on storage, from element `offset`."""

    name = "ring.buffer_view"
    OP: ClassVar = Op.BUFFER_VIEW
    IMMEDIATE: ClassVar = "offset"
    input = operand_def()
    offset = prop_def(IntAttr)
    result = result_def(BufferType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        whole, part, start = words_of(self.input.type), self.result.type.data, self.offset.data
        if whole is None or whole.dtype is not part.dtype:
            raise VerifyException(f"cannot view {self.input.type} as {self.result.type}")
        if not 0 <= start <= whole.size - part.size:
            raise VerifyException(
                f"looks at elements {start} to {start + part.size} of only {whole.size}"
            )


@irdl_op_definition
class StoreOp(RingOp):
    """Writes a whole poly or one element. The token orders readers after it."""

    name = "ring.store"
    OP: ClassVar = Op.STORE
    target = operand_def()
    value = operand_def()
    token = result_def(TokenType)
    traits = traits_def(MemoryWriteEffect())

    def verify_(self) -> None:
        target, value = self.operand_types
        if isinstance(target, PolyType) and isinstance(value, PolyType):
            if target.ring is value.ring and target.domain:
                return
        elif isinstance(target, RefType) and isinstance(value, IntType):
            return
        raise VerifyException(f"cannot store {value} into {target}")


@irdl_op_definition
class AfterOp(RingOp):
    """The storage `input`, to be read only once the stores behind the tokens are done."""

    name = "ring.after"
    OP: ClassVar = Op.AFTER
    input = operand_def(PolyType)
    tokens = var_operand_def(TokenType)
    result = result_def(PolyType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        if self.input.type != self.result.type:
            raise VerifyException("gives the type of its first operand")


@irdl_op_definition
class BecomesOp(RingOp):
    """Records that result number `position` lives in `storage`."""

    name = "ring.becomes"
    IMMEDIATE: ClassVar = "position"
    HAS_RESULT: ClassVar = False
    storage = operand_def(PolyType)
    position = prop_def(IntAttr)


@irdl_op_definition
class KernelOp(RingOp):
    """One store, with its operands as the slots of its body. Slot 0 is written.

    Integer operands come last, and are the arguments of the body.
    """

    name = "ring.kernel"
    OP: ClassVar = Op.KERNEL
    HAS_REGION: ClassVar = True
    output = operand_def(PolyType)
    inputs = var_operand_def(base(PolyType) | base(IntType))
    token = result_def(TokenType)
    body = region_def("single_block")
    traits = traits_def(MemoryWriteEffect(), IsolatedFromAbove())

    def verify_(self) -> None:
        integers, given = list(self.body.block.arg_types), list(self.operand_types)
        polys = [type_ for type_ in given if isinstance(type_, PolyType)]
        if given != polys + integers or not isinstance(self.body.block.last_op, SinkOp):
            raise VerifyException(
                "needs a body that ends in ring.sink, with an argument for each integer operand"
            )
        stores = 0
        for op in self.body.block.ops:
            stores += isinstance(op, StoreOp)
            if not isinstance(op, RingOp) or isinstance(op, _OUTSIDE_KERNELS):
                raise InvalidOp(op, "cannot stand inside a kernel")
            if isinstance(op, AsRingOp) and isinstance(slot := op.input.owner, SlotOp):
                if slot.operand_type() not in (None, op.result.type):
                    raise InvalidOp(op, "must label a slot with the type of its operand")
            elif isinstance(op, StoreOp) and not _is_output_slot(op):
                raise InvalidOp(op, "in a kernel can write only slot 0")
        if stores != 1:
            raise VerifyException(f"holds one store, not {stores}")


def _is_output_slot(store: StoreOp) -> bool:
    target = store.target.owner
    slot = target.operands[0].owner if isinstance(target, RingOp) and target.operands else None
    return isinstance(slot, SlotOp) and slot.immediate == 0


@irdl_op_definition
class SlotOp(RingOp):
    """Operand `number` of the kernel around it."""

    name = "ring.slot"
    OP: ClassVar = Op.SLOT
    IMMEDIATE: ClassVar = "number"
    number = prop_def(IntAttr)
    result = result_def(BufferType)
    traits = traits_def(Pure(), HasParent(KernelOp))

    def operand_type(self) -> object:
        kernel, number = self.parent_op(), self.immediate
        if kernel and isinstance(number, int) and 0 <= number < len(kernel.operands):
            return kernel.operands[number].type
        return None

    def verify_(self) -> None:
        if (operand := self.operand_type()) is None:
            raise VerifyException(f"names operand {self.number.data}, which its kernel lacks")
        if words_of(operand) != self.result.type.data:
            raise VerifyException(f"must have the words of its operand, {operand}")


@irdl_op_definition
class SinkOp(RingOp):
    """Ends a kernel's body with the token of its store."""

    name = "ring.sink"
    OP: ClassVar = Op.SINK
    HAS_RESULT: ClassVar = False
    token = operand_def(TokenType)
    traits = traits_def(IsTerminator(), HasParent(KernelOp))


_OUTSIDE_KERNELS = (BufferOp, TableOp, DenseOp, BufferViewOp, AfterOp, BecomesOp, KernelOp)
