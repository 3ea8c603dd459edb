"""The code that checks a message which comes in, and completes one that goes out."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from ren.backends.aot.abi import MessageStatus, Status
from ren.backends.aot.entries import Region, repeat, return_if, word
from ren.backends.aot.writer import ObjectWriter
from ren.backends.llvm.writer import FunctionWriter, Term, literal
from ren.dialects.low.semantics import Layout as WordLayout
from ren.scheme import messages
from ren.scheme.messages import CHECKSUM, HEADER_BYTES, KEY, NOISE, PARAMS, TOLERANCE, Layout

_FIXED = {
    messages.MAGIC: MessageStatus.WRONG_KIND,
    messages.PARAMS: MessageStatus.OTHER_PARAMETERS,
    messages.SHAPE: MessageStatus.OTHER_CIRCUIT,
}
"""The fields that are known when compiling, and what it means if one differs."""
_KEY_TYPE = f"i{8 * messages.KEY_BYTES}"
_LANES = 8


def double(value: float) -> Term:
    return literal(value, WordLayout("f64"))


def load(w: FunctionWriter, type_: str, start: Term, index: Term | int = 0) -> Term:
    """`index` counts 8 bytes."""
    return w.value(type_, f"load {type_}, {w.offset(start, index, 8)}, align 8")


def store(w: FunctionWriter, value: Term, start: Term, index: Term | int = 0) -> None:
    w.do(f"store {value}, {w.offset(start, index, 8)}, align 8")


class Message:
    """One in the caller's memory."""

    def __init__(self, code: ObjectWriter, w: FunctionWriter, start: Term, layout: Layout) -> None:
        self._code, self._w, self._start, self.layout = code, w, start, layout

    @property
    def polys(self) -> list[Term]:
        return [self._w.offset(self._start, offset) for offset in self.layout.offsets]

    def field(self, offset: int, type_: str = "i64") -> Term:
        return load(self._w, type_, self._start, offset // 8)

    @property
    def key(self) -> Term:
        return self.field(KEY, _KEY_TYPE)

    def _fixed(self, offset: int) -> int:
        return int.from_bytes(bytes(self.layout.header)[offset : offset + 8], "little")

    def check_header(self) -> None:
        w = self._w
        for offset, status in _FIXED.items():
            return_if(w, [w.compare("ne", self.field(offset), self._fixed(offset))], status)
        # As integers, the doubles that are finite and not negative lie below infinity.
        infinity = int(double(float("inf")).text, 16)
        faults = [w.compare("uge", self.field(it), infinity) for it in (NOISE, TOLERANCE)]
        return_if(w, faults, MessageStatus.DAMAGED)

    def _scan(self) -> tuple[Term, Term]:
        """In one pass: the checksum, and a word that is negative unless all are residues."""
        w, rings, total = self._w, self.layout.rings, word(0)
        for offset in range(PARAMS, HEADER_BYTES, 8):
            total = w.binary("add", total, w.binary("mul", self.field(offset), 2 * offset // 8 + 1))
        if not rings:
            return total, word(0)
        largest, n = [prime - 1 for ring in rings for prime in ring.moduli], rings[0].n
        limits, lanes = self._code.words("limits", largest), WordLayout("i64", min(n, _LANES))
        zero, polys = literal(0, lanes), w.offset(self._start, HEADER_BYTES)

        def row(number: Term, *carried: Term) -> list[Term]:
            first = w.value(
                zero.type, f"insertelement {zero}, {load(w, 'i64', limits, number)}, i32 0"
            )
            spread = literal(0, lanes.with_element("i32"))
            limit = w.value(zero.type, f"shufflevector {first}, {zero}, {spread}")
            start = w.offset(polys, w.binary("mul", number, n), 8)

            def entries(step: Term, sums: Term, sums_of_sums: Term, signs: Term) -> list[Term]:
                words = load(w, zero.type, start, w.binary("mul", step, lanes.lanes))
                sums, room = w.binary("add", sums, words), w.binary("sub", limit, words)
                signs = w.binary("or", signs, w.binary("or", room, words))
                return [sums, w.binary("add", sums_of_sums, sums), signs]

            return repeat(w, n // lanes.lanes, entries, *carried)

        # As in Fletcher's checksum, no word is multiplied. Each lane takes the weight of the place
        # just past the end, and gives back a step's worth for each step since the word came.
        sums, sums_of_sums, signs = repeat(w, len(largest), row, zero, zero, zero)
        past = tuple(2 * (self.layout.size // 8 + lane) + 1 for lane in range(lanes.lanes))
        surplus = w.binary("mul", sums_of_sums, literal(2 * lanes.lanes, lanes))
        weighed = w.binary("sub", w.binary("mul", sums, literal(past, lanes)), surplus)
        weighed, signs = (
            w.call_external("i64", f"llvm.vector.reduce.{operation}.v{lanes.lanes}i64", vector)
            for operation, vector in (("add", weighed), ("or", signs))
        )
        return w.binary("add", total, weighed), signs

    def check_words(self) -> None:
        w, (total, signs) = self._w, self._scan()
        return_if(w, [w.compare("ne", total, self.field(CHECKSUM))], MessageStatus.DAMAGED)
        return_if(w, [w.compare("slt", signs, 0)], Status.NOT_A_RESIDUE)

    def complete(self, key: Term, noise: Term, tolerance: Term) -> None:
        """Write the header, once the polys are there."""
        fields = {offset: word(self._fixed(offset)) for offset in _FIXED}
        for offset, value in (fields | {KEY: key, NOISE: noise, TOLERANCE: tolerance}).items():
            store(self._w, value, self._start, offset // 8)
        store(self._w, self._scan()[0], self._start, CHECKSUM // 8)


def _in_a_row(
    code: ObjectWriter, w: FunctionWriter, region: Region, layouts: Sequence[Layout]
) -> dict[int, Message]:
    """By their offsets."""
    offsets = accumulate((layout.size for layout in layouts), initial=0)
    return {
        offset: Message(code, w, w.offset(region.start, offset), layout)
        for offset, layout in zip(offsets, layouts, strict=False)
    }


def received(
    code: ObjectWriter, w: FunctionWriter, region: Region, layouts: Sequence[Layout]
) -> list[Message]:
    """With their headers checked first, since those tell more than a wrong size does."""
    found = _in_a_row(code, w, region, layouts)
    for offset, message in found.items():
        is_short = w.compare("ult", region.size, offset + HEADER_BYTES)
        return_if(w, [is_short], MessageStatus.WRONG_SIZE)
        message.check_header()
    size = sum(layout.size for layout in layouts)
    return_if(w, [w.compare("ne", region.size, size)], MessageStatus.WRONG_SIZE)
    return list(found.values())


def to_send(
    code: ObjectWriter, w: FunctionWriter, region: Region, layouts: Sequence[Layout]
) -> list[Message]:
    size = sum(layout.size for layout in layouts)
    return_if(w, [w.compare("ult", region.size, size)], MessageStatus.WRONG_SIZE)
    return list(_in_a_row(code, w, region, layouts).values())
