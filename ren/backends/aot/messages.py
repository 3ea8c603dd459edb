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
_UNROLLED = 4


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
        w, rings = self._w, self.layout.rings
        largest = [prime - 1 for ring in rings for prime in ring.moduli]
        limits, n = self._code.words("limits", largest), rings[0].n if rings else 0

        def weighed(total: Term, index: Term) -> tuple[Term, Term]:
            value, weight = load(w, "i64", self._start, index), w.binary("shl", index, 1)
            return w.binary("add", total, w.binary("mul", value, w.binary("or", weight, 1))), value

        def row(number: Term, *carried: Term) -> list[Term]:
            limit = load(w, "i64", limits, number)
            first = w.binary("add", w.binary("mul", number, n), HEADER_BYTES // 8)

            def entries(step: Term, total: Term, signs: Term) -> list[Term]:
                start = w.binary("add", first, w.binary("mul", step, _UNROLLED))
                for place in range(_UNROLLED):
                    total, value = weighed(total, w.binary("add", start, place))
                    signs = w.binary(
                        "or", signs, w.binary("or", w.binary("sub", limit, value), value)
                    )
                return [total, signs]

            return repeat(w, n // _UNROLLED, entries, *carried)

        total = word(0)
        for index in range(PARAMS // 8, HEADER_BYTES // 8):
            total, _ = weighed(total, word(index))
        total, signs = repeat(w, len(largest), row, total, word(0))
        return total, signs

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
