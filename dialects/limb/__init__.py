"""The `limb` dialect: the plan as text. A limb is a poly with one modulus and no domain."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, DenseIntOrFPElementsAttr, IntAttr, UnitAttr, i64
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    attr_def,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import HasParent, IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from ren.dialects.ring.dense import verify_residues
from ren.dialects.ring.poly_ops import verify_spread
from ren.dialects.ring.syntax import SharedSyntax
from ren.dialects.ring.types import IntType, PolyType
from ren.ir.plan import GATHERS, LIFTS, TRANSFORMS, LimbOp, limb_rings
from ren.ring import RingSpec


def _limb_ring(type_: object) -> RingSpec:
    if not isinstance(type_, PolyType) or len(type_.ring.moduli) != 1 or type_.domain:
        raise VerifyException(f"needs a limb, a poly of one modulus and no domain, not {type_}")
    return type_.ring


@irdl_op_definition
class RowOp(SharedSyntax):
    """Limb number `row` of an argument."""

    name = "limb.row"
    IMMEDIATE: ClassVar = "row"
    poly = operand_def(PolyType)
    row = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(Pure())

    def verify_(self) -> None:
        assert isinstance(self.poly.type, PolyType)
        row = self.row.data
        if row < 0 or limb_rings(self.poly.type.ring)[row:][:1] != (_limb_ring(self.result.type),):
            raise VerifyException(f"gives a type that is not limb {row} of {self.poly.type}")


@irdl_op_definition
class MonomialOp(SharedSyntax):
    """One limb of the NTT of `X^exponent`."""

    name = "limb.monomial"
    IMMEDIATE: ClassVar = "exponent"
    exponent = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(Pure())

    def verify_(self) -> None:
        _limb_ring(self.result.type)


@irdl_op_definition
class DenseOp(SharedSyntax):
    """One limb of a constant poly."""

    name = "limb.dense"
    residues = attr_def(DenseIntOrFPElementsAttr)
    result = result_def()
    traits = traits_def(Pure())

    def verify_(self) -> None:
        verify_residues(self.residues, _limb_ring(self.result.type))


@irdl_op_definition
class AssembleOp(SharedSyntax):
    """A result, whose limbs the launches write in place."""

    name = "limb.assemble"
    limbs = var_operand_def()
    result = result_def(PolyType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        ring, domain = self.result.type.data
        if tuple(map(_limb_ring, self.limbs.types)) != limb_rings(ring) or domain is None:
            raise VerifyException("needs its result's limbs in order, and a domain")


@irdl_op_definition
class LaunchOp(IRDLOperation):
    """Computes limbs under one prime, with at most one transform.

    `once` runs it at load. `offsets` places each result in the arena, or is -1 for one that lives
    elsewhere.
    """

    name = "limb.launch"
    limbs = var_result_def()
    once = opt_attr_def(UnitAttr)
    offsets = opt_attr_def(DenseArrayBase)
    body = region_def("single_block")
    assembly_format = "attr-dict `:` type($limbs) $body"

    def verify_(self) -> None:
        rings = set(map(_limb_ring, self.limbs.types))
        code, end = list(self.body.ops)[:-1], self.body.block.last_op
        if len(rings) != 1:
            raise VerifyException("gives one or more limbs, all under the same modulus")
        if not isinstance(end, YieldOp) or len(end.values) != len(self.limbs):
            raise VerifyException("must end in a limb.yield of one value for each result")
        if self.body.block.args:
            raise VerifyException("needs a body with no arguments")
        offsets = self.offsets
        if offsets is not None and (offsets.elt_type != i64 or len(offsets) != len(self.limbs)):
            raise VerifyException("needs one i64 offset for each result")
        for op in code:
            if not isinstance(op, InstrOp):
                raise VerifyException(f"cannot hold {op.name}")
        if sum(isinstance(op, InstrOp) and op.KIND in TRANSFORMS for op in code) > 1:
            raise VerifyException("holds at most one transform")


@irdl_op_definition
class YieldOp(SharedSyntax):
    """The values that a launch stores."""

    name = "limb.yield"
    HAS_RESULT: ClassVar = False
    values = var_operand_def(IntType)
    traits = traits_def(IsTerminator(), HasParent(LaunchOp))


class InstrOp(SharedSyntax):
    KIND: ClassVar[LimbOp]
    result = result_def(IntType)
    traits = traits_def(Pure(), HasParent(LaunchOp))

    def verify_scalar(self) -> None:
        if self.IMMEDIATE and (self.immediate is None) != (len(self.operands) == 2):
            raise VerifyException("needs one scalar: a number, or a second operand")

    def verify_(self) -> None:
        self.verify_scalar()


class _Read(InstrOp):
    limb = operand_def()

    def verify_(self) -> None:
        launch = self.parent_op()
        assert launch is not None
        ring, own = _limb_ring(self.limb.type), _limb_ring(launch.results[0].type)
        if (ring.n, ring.dtype) != (own.n, own.dtype) or (ring is own) == (self.KIND in LIFTS):
            which = "another" if self.KIND in LIFTS else "its launch's"
            raise VerifyException(f"needs a limb of its launch's size, under {which} modulus")
        self.verify_scalar()
        if self.KIND in GATHERS and isinstance(k := self.immediate, int) and k % 2 == 0:
            raise VerifyException("needs an odd exponent")
        if self.KIND is LimbOp.SPREAD:
            verify_spread(int(self.immediate or 0), ring.n)


class _Unary(InstrOp):
    input = operand_def(IntType)


class _Binary(InstrOp):
    lhs = operand_def(IntType)
    rhs = operand_def(IntType)


class _WithScalar(InstrOp):
    IMMEDIATE: ClassVar = "scalar"
    scalar = prop_def(IntAttr)


class _WithOperand(InstrOp):
    """Its scalar may instead be an integer argument of the function."""

    IMMEDIATE: ClassVar = "scalar"
    scalar = opt_prop_def(IntAttr)
    argument = opt_operand_def(IntType)


_INSTRUCTIONS: dict[LimbOp, tuple[str, tuple[type[InstrOp], ...]]] = {
    LimbOp.READ: ("A limb's entries.", (_Read,)),
    LimbOp.LIFT: ("A limb under another prime, read as integers from 0 up.", (_Read,)),
    LimbOp.LIFT_BALANCED: ("A limb under another prime, read as integers around 0.", (_Read,)),
    LimbOp.PERMUTE: ("A limb's NTT slots after `X -> X^scalar`.", (_Read, _WithOperand)),
    LimbOp.SUBSTITUTE: ("A limb's coefficients after `X -> X^scalar`.", (_Read, _WithOperand)),
    LimbOp.EVALUATE: (
        "NTT slots in natural order for the root `psi^scalar`.",
        (_Read, _WithScalar),
    ),
    LimbOp.INTERPOLATE: ("The reordering that undoes `limb.evaluate`.", (_Read, _WithScalar)),
    LimbOp.SPREAD: ("A limb's NTT slots as `ring.spread` leaves them.", (_Read, _WithScalar)),
    LimbOp.FILL: ("`scalar` in every entry.", (_WithScalar,)),
    LimbOp.FIRST: ("`scalar` in entry 0, and 0 in the rest.", (_WithScalar,)),
    LimbOp.ADD: ("The sum modulo the launch's prime.", (_Binary,)),
    LimbOp.SUB: ("The difference modulo the launch's prime.", (_Binary,)),
    LimbOp.MUL: ("The entrywise product modulo the launch's prime.", (_Binary,)),
    LimbOp.NEG: ("The negation modulo the launch's prime.", (_Unary,)),
    LimbOp.SCALE: ("The product with `scalar`.", (_Unary, _WithOperand)),
    LimbOp.NTT: ("The forward transform of all `n` entries.", (_Unary,)),
    LimbOp.INTT: ("The inverse transform of all `n` entries.", (_Unary,)),
}


def _instruction(kind: LimbOp, doc: str, bases: tuple[type[InstrOp], ...]) -> type[InstrOp]:
    fields = {"name": f"limb.{kind.value}", "KIND": kind, "__doc__": doc}
    fields["__annotations__"] = {"KIND": "ClassVar"}
    return irdl_op_definition(type(f"{kind.name.title().replace('_', '')}Op", bases, fields))


INSTR_OPS = {kind: _instruction(kind, *entry) for kind, entry in _INSTRUCTIONS.items()}

Limb = Dialect(
    "limb", [RowOp, MonomialOp, DenseOp, LaunchOp, YieldOp, AssembleOp, *INSTR_OPS.values()]
)
