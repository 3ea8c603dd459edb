"""Runs a HEIR function on symbolic values, so that calls, loops and tensors leave no trace."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, Region, SSAValue

from ren.ir import Node
from ren.translate.heir import values, vectors
from ren.translate.heir.dialects.types import polynomial_of
from ren.translate.heir.refusal import Refusal, Refused
from ren.translate.heir.roots import UsualRoots
from ren.translate.heir.values import NOT_KNOWN, Value, packed_axes, wrapping_moduli
from ren.translate.heir.vectors import Lifted, Picked, Vector
from ren.translate.unrolling import Budget, OpHandlers

MAX_STEPS = 1_000_000
MAX_SINGLE_WORDS = 1024
_ELEMENTS_TO_A_STEP = 64

Handler = Callable[["Evaluator", Any], Value | list[Value]]
Handlers = OpHandlers[Handler]


def _is_by_rows(value: Value, type_: Attribute) -> bool:
    """Packed, or else of picked words or a splat, which are cheaper packed than one by one."""
    if packed_axes(value, type_) or any(isinstance(each, Picked) for each in value.flat):
        return True
    first = value.flat[0]
    is_splat = not isinstance(first, int) and all(each is first for each in value.flat)
    return is_splat and 1 < values.length_of(type_) <= first.n


class Evaluator:
    def __init__(
        self,
        handlers: Mapping[str, Handler],
        functions: Mapping[str, FuncOp],
        roots: UsualRoots,
        scalar_degree: int,
    ) -> None:
        self.functions, self.usual_root, self.scalar_degree = functions, roots, scalar_degree
        self.results: list[Node] = []
        self._handlers = handlers
        self._values: dict[SSAValue, Value] = {}
        self._unpacked: dict[SSAValue, tuple[Value, Value]] = {}
        self._running: set[Region] = set()
        self._single_words: set[object] = set()
        self._in_lanes = False
        self.budget = Budget(MAX_STEPS, Refusal)

    def __getitem__(self, value: SSAValue) -> Value:
        return self._values[value]

    def unpacked(self, value: SSAValue) -> Value:
        """Remembered, since a loop may well pick one element at a time."""
        if value not in self._unpacked or self._unpacked[value][0] is not self[value]:
            self._unpacked[value] = self[value], values.unpacked(self[value], value.type)
        return self._unpacked[value][1]

    def is_known(self, value: SSAValue) -> bool:
        return all(isinstance(element, int) for element in self.unpacked(value).flat)

    def known(self, value: SSAValue) -> Value:
        if not self.is_known(value):
            raise Refusal(NOT_KNOWN)
        return self.unpacked(value)

    def integer(self, value: SSAValue) -> int:
        return int(self.known(value).item())

    def scalar(self, value: SSAValue) -> int | Vector:
        """One number for all words. In lanes, a scalar that is not known may have one for each."""
        scalar: int | Vector | Lifted = self[value].item()
        if isinstance(scalar, int) or self._in_lanes:
            return self.integer(value)
        return vectors.residues(scalar, wrapping_moduli(value.type))

    def scalars(self, elements: Value) -> Value:
        """With each picked word filling a vector."""

        def scalar(element: object) -> object:
            if not isinstance(element, Picked):
                return element
            self.count_single_words([element])
            return vectors.everywhere(element.vector, element.place)

        return values.mapped(scalar, elements)

    def packed(self, value: SSAValue, n: int | None = None, *, fold: bool = False) -> Value:
        """With a vector for each row: known ones of degree `n`, or one integer if they `fold`."""
        if polynomial_of(value.type) or packed_axes(self[value], value.type):
            return self[value]
        moduli = wrapping_moduli(value.type)

        def pack(row: list[Any]) -> int | Vector | Lifted:
            if not (pieces := vectors.pieces_of(row)):
                if fold and len(set(row)) == 1:
                    return int(row[0])
                return vectors.constants(row, n or vectors.degree_for(len(row)), moduli)
            if self._in_lanes:
                raise Refusal(NOT_KNOWN)
            self.count_single_words([*pieces][1:])
            return vectors.gathered(row, pieces, moduli)

        return values.by_rows(pack, self[value])

    def works_on_rows(self, *operands: SSAValue) -> bool:
        """Whether `each` gives its function whole rows of these."""
        if self._in_lanes or any(polynomial_of(operand.type) for operand in operands):
            return False
        return any(_is_by_rows(self[operand], operand.type) for operand in operands)

    def each(self, function: Callable[..., Any], *operands: SSAValue) -> Value:
        """`function` of the elements, or of whole rows where it can be."""
        if not self.works_on_rows(*operands):
            return values.mapped(function, *[self.scalars(self.unpacked(it)) for it in operands])
        if any(packed_axes(self[operand], operand.type) > 1 for operand in operands):
            return values.mapped(function, *map(self.known, operands))
        n = next(
            it.n for operand in operands for it in self[operand].flat if not isinstance(it, int)
        )
        return values.mapped(function, *[self.packed(it, n, fold=True) for it in operands])

    @contextmanager
    def lanes(self, enabled: bool = True) -> Iterator[None]:
        """For a body that runs once for all words, so that its scalars differ from word to word."""
        before, self._in_lanes = self._in_lanes, self._in_lanes or enabled
        try:
            yield
        finally:
            self._in_lanes = before

    def run(self, region: Region, arguments: Sequence[Value]) -> list[Value]:
        """What the region's terminator is given."""
        if len(region.blocks) != 1:
            raise Refusal("only a body of one block is supported")
        if region in self._running:
            raise Refusal("it is recursive")
        if len(region.block.args) != len(arguments):
            raise Refusal(f"its body must have {len(arguments)} arguments")
        *ops, end = region.block.ops
        self._values.update(zip(region.block.args, arguments, strict=True))
        self.budget.spend(1)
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
            results = list(map(values.filled_in, results, op.result_types))
            self.budget.spend(1 + sum(result.size for result in results) // _ELEMENTS_TO_A_STEP)
        except Refusal as refusal:
            raise Refused(op, refusal) from None
        self._values.update(zip(op.results, results, strict=True))

    def count_single_words(self, words: Sequence[object]) -> None:
        """Each costs the compiled program as much as a whole poly."""
        if len(self._single_words | {*words}) > MAX_SINGLE_WORDS:
            raise Refusal(
                f"the function computes on more than {MAX_SINGLE_WORDS} single elements; "
                "use ops on whole tensors or polynomials"
            )
        self._single_words.update(words)
