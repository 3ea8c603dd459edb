"""Building ring IR from Python, for a front end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import index

from xdsl.builder import Builder
from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.utils.exceptions import VerifyException

from ren.dialects.locations import error_at
from ren.dialects.ring import poly_ops as ops
from ren.dialects.ring.syntax import RingOp, immediate_attr
from ren.dialects.ring.types import PolyType
from ren.errors import RenError
from ren.ring import Domain, Residue, RingSpec

__all__ = ["RingBuilder"]


class RingBuilder:
    """Each method inserts one verified op, and gives its result.

    Results leave their domain open, for the optimizer to choose; `ntt` and `intt` fix it.
    """

    def __init__(
        self, at: ModuleOp | InsertPoint | Builder, location: LocationAttr = UNKNOWN_LOC
    ) -> None:
        """`at` may be a `PatternRewriter`. New ops get `location`, which can be changed."""
        at = InsertPoint.at_end(at.body.block) if isinstance(at, ModuleOp) else at
        self._builder = Builder(at) if isinstance(at, InsertPoint) else at
        self.location = location

    @contextmanager
    def at(self, point: InsertPoint) -> Iterator[None]:
        """Build elsewhere for a while, as in the body of a host's loop."""
        before, self._builder.insertion_point = self._builder.insertion_point, point
        try:
            yield
        finally:
            self._builder.insertion_point = before

    @contextmanager
    def function(
        self, name: str, parameters: Mapping[str, Attribute]
    ) -> Iterator[tuple[SSAValue, ...]]:
        """Gives the arguments. The result types are those of `return_`."""
        self.insert(function := FuncOp(name, (list(parameters.values()), [])))
        for argument, hint in zip(function.args, parameters, strict=True):
            argument.name_hint = hint if SSAValue.is_valid_name(hint) else None
        with self.at(InsertPoint.at_end(function.body.block)):
            yield function.args
        function.update_function_type()  # type: ignore[no-untyped-call]

    def insert(self, op: Operation) -> Sequence[SSAValue]:
        """An op of any dialect."""
        op.location = self.location
        return self._builder.insert(op).results

    def return_(self, *values: SSAValue) -> None:
        self.insert(ReturnOp(*values))

    def _op(
        self,
        kind: type[RingOp],
        *operands: SSAValue,
        immediate: int | str | None = None,
        ring: RingSpec | None = None,
        domain: Domain | None = None,
    ) -> SSAValue:
        rings = [_ring_of(kind, operand) for operand in operands]
        op = kind.create(
            operands=operands,
            result_types=[PolyType.of(ring or rings[0], domain)],
            properties={}
            if immediate is None
            else {kind.IMMEDIATE or "": immediate_attr(immediate)},
        )
        op.location = self.location
        try:
            op.verify_()
        except VerifyException as fault:
            op.erase()
            raise error_at(op, f"'{op.name}' op {fault}") from None
        return self.insert(op)[0]

    def constant(self, value: int, ring: RingSpec) -> SSAValue:
        return self._op(ops.ConstantOp, immediate=index(value), ring=ring)

    def add(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self._op(ops.AddOp, a, b)

    def sub(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self._op(ops.SubOp, a, b)

    def mul(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self._op(ops.MulOp, a, b)

    def neg(self, a: SSAValue) -> SSAValue:
        return self._op(ops.NegOp, a)

    def scale(self, a: SSAValue, factor: int) -> SSAValue:
        return self._op(ops.ScaleOp, a, immediate=index(factor))

    def rotate(self, a: SSAValue, exponent: int) -> SSAValue:
        return self._op(ops.RotateOp, a, immediate=index(exponent))

    def automorphism(self, a: SSAValue, exponent: int) -> SSAValue:
        return self._op(ops.AutomorphismOp, a, immediate=index(exponent))

    def ntt(self, a: SSAValue) -> SSAValue:
        return self._op(ops.NttOp, a, domain=Domain.NTT)

    def intt(self, a: SSAValue) -> SSAValue:
        return self._op(ops.InttOp, a, domain=Domain.COEFF)

    def to_ring(self, a: SSAValue, ring: RingSpec, residue: Residue = Residue.BALANCED) -> SSAValue:
        written = None if Residue(residue) is Residue.BALANCED else Residue(residue).value
        return self._op(ops.ToRingOp, a, immediate=written, ring=ring)

    def rescale(self, a: SSAValue, ring: RingSpec) -> SSAValue:
        return self._op(ops.RescaleOp, a, ring=ring)

    def join(self, parts: Sequence[SSAValue], ring: RingSpec) -> SSAValue:
        return self._op(ops.JoinOp, *parts, ring=ring)


def _ring_of(kind: type[RingOp], value: SSAValue) -> RingSpec:
    if not isinstance(value, SSAValue):
        raise TypeError(f"{kind.name} takes SSA values, not {type(value).__name__}")
    if not isinstance(value.type, PolyType):
        raise RenError(f"'{kind.name}' op works on polys, not on {value.type}")
    return value.type.ring
