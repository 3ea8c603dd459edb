"""The ops that a program is written in: arithmetic, transforms and changes of ring."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import IntType, PolyType
from ren.errors import did_you_mean
from ren.ir import Op
from ren.ring import Domain, Residue, RingSpec


def poly_types(op: RingOp, types: Sequence[Attribute] = ()) -> list[PolyType]:
    """`types`, or else the operands' and then the result's."""
    types = types or [*op.operand_types, *op.result_types]
    if wrong := [type_ for type_ in types if not isinstance(type_, PolyType)]:
        raise VerifyException(f"works on polys, not on {wrong[0]}")
    return [type_ for type_ in types if isinstance(type_, PolyType)]


def _describe(ring: RingSpec) -> str:
    return f"degree {ring.n} over {list(ring.moduli)} in {ring.dtype.bits}-bit words"


def _verify_one_ring(types: list[PolyType]) -> None:
    for other in types[1:]:
        if other.ring is not types[0].ring:
            raise VerifyException(
                f"needs one ring, but has {_describe(types[0].ring)} and {_describe(other.ring)}"
            )


def _verify_same_words(types: list[PolyType]) -> None:
    if len({(type_.ring.n, type_.ring.dtype) for type_ in types}) > 1:
        raise VerifyException("cannot change the degree or the word width")


def _verify_keeps_domain(types: list[PolyType]) -> None:
    *operands, result = types
    if result.domain and any(operand.domain is not result.domain for operand in operands):
        raise VerifyException(
            f"gives the domain of its operands, which are not all in '{result.domain.value}'; "
            "leave the result's domain out, or use ring.ntt or ring.intt"
        )


def _verify_gives(result: PolyType, domain: Domain) -> None:
    if result.domain not in (None, domain):
        raise VerifyException(f"gives a poly in the '{domain.value}' domain")


class _Pure(RingOp):
    result = result_def()
    traits = traits_def(Pure())


class _InOneRing(_Pure):
    def verify_(self) -> None:
        types = poly_types(self)
        _verify_one_ring(types)
        # Products are taken in the NTT domain, whatever their operands are written in.
        if self.OP not in (Op.MUL, Op.ROTATE) or types[-1].domain is not Domain.NTT:
            _verify_keeps_domain(types)


class _Arithmetic(_InOneRing):
    """On polys, or inside kernels on integers."""

    def verify_(self) -> None:
        if not all(isinstance(t, IntType) for t in (*self.operand_types, *self.result_types)):
            _InOneRing.verify_(self)


class _Binary(_Arithmetic):
    lhs = operand_def()
    rhs = operand_def()


@irdl_op_definition
class ConstantOp(_Pure):
    """The constant polynomial `value`, or that exact integer."""

    name = "ring.constant"
    OP: ClassVar = Op.CONST
    IMMEDIATE: ClassVar = "value"
    value = prop_def(IntAttr)

    def verify_(self) -> None:
        if not isinstance(self.result.type, PolyType | IntType):
            raise VerifyException(f"gives a poly or an integer, not {self.result.type}")


@irdl_op_definition
class AddOp(_Binary):
    """The sum."""

    name = "ring.add"
    OP: ClassVar = Op.ADD


@irdl_op_definition
class SubOp(_Binary):
    """The difference."""

    name = "ring.sub"
    OP: ClassVar = Op.SUB


@irdl_op_definition
class MulOp(_Binary):
    """The product, with `X^n = -1`. Its operands may be written in either domain."""

    name = "ring.mul"
    OP: ClassVar = Op.MUL


@irdl_op_definition
class NegOp(_Arithmetic):
    """The negation."""

    name = "ring.neg"
    OP: ClassVar = Op.NEG
    input = operand_def()


@irdl_op_definition
class ModReduceOp(_Arithmetic):
    """Each element's representative in `[0, p)`, for the prime `p` of its limb."""

    name = "ring.mod_reduce"
    OP: ClassVar = Op.MOD_REDUCE
    input = operand_def()


class _WithScalar(_Pure):
    """The scalar is an immediate, or else an integer argument of the function."""

    input = operand_def()
    scalar = opt_operand_def(IntType)

    def verify_(self) -> None:
        if (self.immediate is None) == (self.scalar is None):
            raise VerifyException(f"needs one {self.IMMEDIATE}: a number, or a !ring.int operand")
        types = poly_types(self, [self.input.type, self.result.type])
        _verify_one_ring(types)
        _verify_keeps_domain(types)


@irdl_op_definition
class ScaleOp(_WithScalar):
    """The product with the integer `factor`, in either domain."""

    name = "ring.scale"
    OP: ClassVar = Op.SCALE
    IMMEDIATE: ClassVar = "factor"
    factor = opt_prop_def(IntAttr)


@irdl_op_definition
class RotateOp(_InOneRing):
    """The product with `X^exponent`."""

    name = "ring.rotate"
    OP: ClassVar = Op.ROTATE
    IMMEDIATE: ClassVar = "exponent"
    input = operand_def()
    exponent = prop_def(IntAttr)


@irdl_op_definition
class AutomorphismOp(_WithScalar):
    """`a(X^exponent)`, for an odd exponent."""

    name = "ring.automorphism"
    OP: ClassVar = Op.AUTOMORPHISM
    IMMEDIATE: ClassVar = "exponent"
    exponent = opt_prop_def(IntAttr)

    def verify_(self) -> None:
        _WithScalar.verify_(self)
        if self.exponent is not None and self.exponent.data % 2 == 0:
            raise VerifyException(f"needs an odd exponent, not {self.exponent.data}")


@irdl_op_definition
class SpreadOp(_InOneRing):
    """Fills each run of `2^k` NTT slots with its word number `j`, for `source = 2^k + j`.

    The slots of a polynomial in `X^(2^k)` are such runs, so one poly can hold `2^k` of those.
    """

    name = "ring.spread"
    OP: ClassVar = Op.SPREAD
    IMMEDIATE: ClassVar = "source"
    input = operand_def()
    source = prop_def(IntAttr)

    def verify_(self) -> None:
        _InOneRing.verify_(self)
        verify_spread(self.source.data, poly_types(self)[0].ring.n)


def verify_spread(source: int, n: int) -> None:
    if not 1 <= source < 2 * n:
        raise VerifyException(
            f"needs a run plus a place in it, from 1 to {2 * n - 1}, not {source}"
        )


class _Transform(_Pure):
    input = operand_def()

    def verify_(self) -> None:
        types = poly_types(self)
        _verify_one_ring(types)
        _verify_gives(types[-1], Domain.NTT if self.OP is Op.NTT else Domain.COEFF)


@irdl_op_definition
class NttOp(_Transform):
    """The same element, held in the NTT domain."""

    name = "ring.ntt"
    OP: ClassVar = Op.NTT


@irdl_op_definition
class InttOp(_Transform):
    """The same element, held as coefficients."""

    name = "ring.intt"
    OP: ClassVar = Op.INTT


class _Relabelling(_Pure):
    IMMEDIATE: ClassVar = "root"
    input = operand_def()
    root = prop_def(IntAttr)

    def verify_(self) -> None:
        types = poly_types(self)
        _verify_one_ring(types)
        _verify_gives(types[-1], Domain.COEFF if self.OP is Op.EVALUATE else Domain.NTT)
        n, q = types[0].ring.n, types[0].ring.q
        if pow(self.root.data, n, q) != q - 1:
            raise VerifyException(f"needs a root whose power {n} is -1 modulo {q}")


@irdl_op_definition
class EvaluateOp(_Relabelling):
    """The poly whose coefficient `j` is the operand's value at `root^(2j+1)`."""

    name = "ring.evaluate"
    OP: ClassVar = Op.EVALUATE


@irdl_op_definition
class InterpolateOp(_Relabelling):
    """The poly whose value at `root^(2j+1)` is the operand's coefficient `j`."""

    name = "ring.interpolate"
    OP: ClassVar = Op.INTERPOLATE


@irdl_op_definition
class ToRingOp(_Pure):
    """Picks limbs, or lifts exactly to other moduli, as `balanced` (default) or `nonnegative`."""

    name = "ring.to_ring"
    OP: ClassVar = Op.TO_RING
    IMMEDIATE: ClassVar = "residue"
    input = operand_def()
    residue = opt_prop_def(StringAttr)

    def verify_(self) -> None:
        source, target = types = poly_types(self)
        _verify_same_words(types)
        known = [residue.value for residue in Residue]
        if self.residue and (name := self.residue.data) not in known:
            hint = did_you_mean(name, known)
            raise VerifyException(f"takes 'balanced' or 'nonnegative', not '{name}'{hint}")
        if target.ring.is_quotient_of(source.ring):
            _verify_keeps_domain(types)
        else:
            _verify_gives(target, Domain.COEFF)


@irdl_op_definition
class RescaleOp(_Pure):
    """Each coefficient times `Q'/Q`, rounded to the nearest integer."""

    name = "ring.rescale"
    OP: ClassVar = Op.RESCALE
    input = operand_def()

    def verify_(self) -> None:
        source, target = types = poly_types(self)
        _verify_same_words(types)
        _verify_gives(target, Domain.COEFF)
        if source.ring is not target.ring and source.ring.is_quotient_of(target.ring):
            raise VerifyException("must drop a modulus; to add some only, use ring.to_ring")


@irdl_op_definition
class JoinOp(_Pure):
    """The poly whose limbs are those of the operands, matched by modulus."""

    name = "ring.join"
    OP: ClassVar = Op.JOIN
    inputs = var_operand_def()

    def verify_(self) -> None:
        *parts, whole = types = poly_types(self)
        _verify_same_words(types)
        _verify_keeps_domain(types)
        if sorted(p for part in parts for p in part.ring.moduli) != sorted(whole.ring.moduli):
            raise VerifyException("needs each modulus of the result in exactly one operand")


@irdl_op_definition
class CopyOp(_InOneRing):
    """The same words on `device`."""

    name = "ring.copy"
    OP: ClassVar = Op.COPY
    IMMEDIATE: ClassVar = "device"
    input = operand_def()
    device = prop_def(StringAttr)


@irdl_op_definition
class ContiguousOp(_InOneRing):
    """The same value, which is to have a buffer."""

    name = "ring.contiguous"
    OP: ClassVar = Op.CONTIGUOUS
    input = operand_def()


@irdl_op_definition
class BufferizeOp(_InOneRing):
    """The mark by which `bufferize` says that a value gets a buffer."""

    name = "ring.bufferize"
    OP: ClassVar = Op.BUFFERIZE
    input = operand_def()
