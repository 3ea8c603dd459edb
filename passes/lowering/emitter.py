"""A thin layer over the `low` builder, for writing kernels as expressions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Block, SSAValue

from ren.dialects.low.builder import Builder

Index = SSAValue | int


class Emitter(Builder):
    def __init__(self, *, checked: bool = False) -> None:
        super().__init__()
        self.checked = checked
        """Whether the code is to assert every range that the analysis claims."""
        self._known: dict[tuple[object, ...], SSAValue] = {}

    def pure(self, mnemonic: str, *operands: SSAValue, **immediates: Any) -> SSAValue:
        """Made once, outside every loop that its operands allow. Fit for loads of constants too.

        So a generator asks for a value where it needs it, and never builds what `cse` and `licm`
        would only have to take away.
        """
        key = (mnemonic, operands, *immediates.items())
        if key not in self._known:
            op = self._instruction(mnemonic, operands, immediates)
            op.location = self.location
            homes = [v.owner if isinstance(v.owner, Block) else v.owner.parent for v in operands]
            next(block for block in reversed(self._blocks) if block in homes).add_op(op)
            self._known[key] = op.result
        return self._known[key]

    @property
    def block(self) -> Block:
        """The innermost open one."""
        return self._blocks[-1]

    def index(self, value: Index) -> SSAValue:
        return self.const("i64", value) if isinstance(value, int) else value

    def plus(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return left + right
        if left == 0 or right == 0:
            return left or right
        return self.pure("add.i64", self.index(left), self.index(right))

    def times(self, value: Index, factor: int) -> Index:
        if isinstance(value, int):
            return value * factor
        return value if factor == 1 else self.pure("mul.i64", value, self.index(factor))

    def over(self, value: Index, power_of_two: int) -> Index:
        if isinstance(value, int):
            return value // power_of_two
        return self.pure("shr_u_imm.i64", value, shift=power_of_two.bit_length() - 1)

    def modulo(self, value: Index, power_of_two: int) -> Index:
        if isinstance(value, int):
            return value % power_of_two
        return self.pure("and.i64", value, self.index(power_of_two - 1))

    @contextmanager
    def loop(self, start: Index, length: int, step: int, name: str) -> Iterator[Index]:
        """No loop at all, if it would run once."""
        if length <= step:
            yield start
            return
        lower, upper, stride = map(self.index, (start, self.plus(start, length), step))
        with self.for_(lower, upper, stride, name=name) as (counter,):
            yield counter


class Lanes:
    """The instructions on one type, such as `v4f64`."""

    def __init__(self, emitter: Emitter, element: str, count: int) -> None:
        self.emitter, self.element, self.count = emitter, element, count
        self.suffix = element if count == 1 else f"v{count}{element}"

    def of(self, element: str, count: int | None = None) -> Lanes:
        return Lanes(self.emitter, element, count or self.count)

    def __call__(self, opcode: str, *operands: SSAValue | float, **immediates: Any) -> SSAValue:
        values = [v if isinstance(v, SSAValue) else self.const(v) for v in operands]
        return self.emitter.pure(f"{opcode}.{self.suffix}", *values, **immediates)

    def const(self, value: float) -> SSAValue:
        return self.emitter.const(self.suffix, value)

    def splat(self, scalar: SSAValue) -> SSAValue:
        return scalar if self.count == 1 else self("splat", scalar)

    def shl(self, value: SSAValue, bits: int) -> SSAValue:
        return self("shl_imm", value, shift=bits)

    def shr(self, value: SSAValue, bits: int) -> SSAValue:
        return self("shr_u_imm", value, shift=bits)

    def add_low(self, total: SSAValue | int, a: SSAValue, b: SSAValue | int) -> SSAValue:
        """`total` plus the low 52 bits of a product. Only the low 52 bits of a factor count."""
        return self("madd52lo", total, a, b)

    def add_high(self, total: SSAValue | int, a: SSAValue, b: SSAValue | int) -> SSAValue:
        """`total` plus the high 52 bits of that product."""
        return self("madd52hi", total, a, b)

    def shuffle(self, first: SSAValue, second: SSAValue, lanes: Sequence[int]) -> SSAValue:
        return self("shuffle", first, second, lanes=tuple(lanes))

    def cast(self, value: SSAValue, source: Lanes) -> SSAValue:
        """The same bits; or, lane for lane, the same unsigned integer in another width."""
        if source.suffix == self.suffix:
            return value
        opcode = "bitcast"
        if source.count == self.count and source.element[1:] != self.element[1:]:
            opcode = "zext" if self.element == "i64" else "trunc"
        return self.emitter.pure(f"{opcode}.{source.suffix}.{self.suffix}", value)

    def table(self, pointer: SSAValue, index: Index, offset: int = 0) -> SSAValue:
        """A load from memory that the program never writes."""
        return self("load", pointer, self.emitter.index(index), offset=offset, stream=TABLES)

    def load(self, pointer: SSAValue, index: Index, offset: int, stream: int) -> SSAValue:
        at = self.emitter.index(index)
        return self.emitter.emit(f"load.{self.suffix}", pointer, at, offset=offset, stream=stream)

    def store(
        self, value: SSAValue, pointer: SSAValue, index: Index, offset: int, stream: int
    ) -> None:
        at = self.emitter.index(index)
        self.emitter.perform(
            f"store.{self.suffix}", value, pointer, at, offset=offset, stream=stream
        )


# A launch never writes one limb twice, nor what it reads, but for a transform's plain operand.
# Streams tell that to later passes.
TABLES = 1
INPUTS = 2
FIRST_FREE_STREAM = 3
