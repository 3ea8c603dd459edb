"""Runs a HEIR function on symbolic values, so that calls, loops and tensors leave no trace."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from ren.dialects.ring.reader import pinned
from ren.ir import Node
from ren.ring import Domain, RingSpec
from ren.translate.heir import values
from ren.translate.heir.roots import UsualRoots
from ren.translate.heir.values import Refusal, Value
from ren.translate.heir.words import Lifted, Words, constant

MAX_STEPS = 1_000_000
_ELEMENTS_TO_A_STEP = 64

Handler = Callable[["Evaluator", Any], Value | list[Value]]


class Handlers(dict[str, Handler]):
    """What each op gives, by its name."""

    def on(self, *names: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.update(dict.fromkeys(names, handler))
            return handler

        return register


class Refused(Exception):
    """A refusal, and the op that met it."""

    def __init__(self, op: Operation, refusal: Refusal) -> None:
        super().__init__(op, refusal)
        self.op, self.refusal = op, refusal


def _is_coefficientwise(region: Region) -> bool:
    return region.parent is not None and region.parent.name == "polynomial.apply_coefficientwise"


def _may_be_negative(vector: Lifted) -> bool:
    if not vector.centered:
        return False
    try:
        known = values.coefficients(vector.words)
    except Refusal:
        return True
    return any(min(values.lifted(word, vector.words.ring.moduli, True)) < 0 for word in known)


class Evaluator:
    def __init__(
        self, handlers: Mapping[str, Handler], functions: Mapping[str, FuncOp], roots: UsualRoots
    ) -> None:
        self.functions, self.usual_root = functions, roots
        self.results: list[Node] = []
        self._handlers = handlers
        self._values: dict[SSAValue, Value] = {}
        self._unpacked: dict[SSAValue, tuple[Value, Value]] = {}
        self._running: set[Region] = set()
        self._steps = 0

    def __getitem__(self, value: SSAValue) -> Value:
        return self._values[value]

    def unpacked(self, value: SSAValue) -> Value:
        """Remembered, since a loop may well pick one element at a time."""
        if value not in self._unpacked or self._unpacked[value][0] is not self[value]:
            self._unpacked[value] = self[value], values.unpacked(self[value], value.type)
        return self._unpacked[value][1]

    def known(self, value: SSAValue) -> Value:
        return values.known(self.unpacked(value), value.type)

    def integer(self, value: SSAValue) -> int:
        return int(self.known(value).item())

    def scalar(self, value: SSAValue, ring: RingSpec) -> Node:
        """As a constant poly. One that depends on an argument is the same in all its words."""
        scalar: int | Words = self[value].item()
        if isinstance(scalar, int) or any(map(_is_coefficientwise, self._running)):
            return constant(self.integer(value), ring)
        return scalar.poly(self.usual_root(ring))

    def give_out(self, value: SSAValue) -> None:
        """Adds to the results a poly for each vector of words."""
        for vector in values.packed(self[value], value.type).flat:
            if isinstance(vector, Lifted) and _may_be_negative(vector):
                raise Refusal(
                    "a centered lift may be negative, and a result holds residues; "
                    "use 'lift standard', and read the result with to_centered_list()"
                )
            words = vector.words if isinstance(vector, Lifted) else vector
            self.results.append(pinned(words.poly(), Domain.COEFF))

    def each(self, function: Callable[..., Any], *operands: SSAValue) -> Value:
        """`function` of the elements. If one operand is packed, the others are packed first."""
        if any(values.is_packed(self[operand], operand.type) for operand in operands):
            return values.mapped(function, *map(self._packed, operands))
        return values.mapped(function, *[self[operand] for operand in operands])

    def _packed(self, value: SSAValue) -> Value:
        if values.is_packed(self[value], value.type):
            return self[value]
        ring = values.ring_of(value.type)
        return values.by_rows(
            lambda row: row[0] if len(set(row)) == 1 else Words.of(row, ring), self.known(value)
        )

    def run(self, region: Region, arguments: Sequence[Value]) -> list[Value]:
        """What the region's terminator is given."""
        if len(region.blocks) != 1:
            raise Refusal("only a body of one block is supported")
        if region in self._running:
            raise Refusal("it is recursive")
        *ops, end = region.block.ops
        self._values.update(zip(region.block.args, arguments, strict=True))
        self._spend(1)
        self._running.add(region)
        try:
            for op in ops:
                self._step(op)
        finally:
            self._running.remove(region)
        return [self[value] for value in end.operands]

    def _step(self, op: Operation) -> None:
        try:
            if op.name not in self._handlers:
                raise Refusal("the op is not supported")
            for result in op.results:
                values.admit(result.type)
            given = self._handlers[op.name](self, op)
            results = given if isinstance(given, list) else [given]
            self._spend(1 + sum(result.size for result in results) // _ELEMENTS_TO_A_STEP)
        except Refusal as refusal:
            raise Refused(op, refusal) from None
        self._values.update(zip(op.results, results, strict=True))

    def _spend(self, steps: int) -> None:
        self.require_room(steps)
        self._steps += steps

    def require_room(self, steps: int) -> None:
        if self._steps + steps > MAX_STEPS:
            raise Refusal(f"with loops and calls unrolled, there are more than {MAX_STEPS} ops")
