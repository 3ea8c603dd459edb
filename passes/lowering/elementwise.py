"""The CPU's kernels for elementwise work."""

from __future__ import annotations

from collections import Counter

from xdsl.ir import SSAValue

from ren.ir.plan import LimbOp
from ren.passes.lowering.emitter import Emitter, Index, Lanes
from ren.passes.lowering.expression import Expressions
from ren.passes.lowering.record import BATCH_WORDS, RecordLayout
from ren.passes.lowering.shape import Shape
from ren.runtime.widths import Vectors

BLOCK = 2048
"""Entries of each limb. A batch's launches all find one block of their reads in the cache."""
_LONG_SUM = 4
CACHE_LINE = 64
_AHEAD = 4 * CACHE_LINE


def _lanes(shape: Shape, vectors: Vectors) -> int:
    """A long sum is one chain of latencies, with more factors than there are registers. So it
    takes several vectors at a time, which overlap and share each factor's load."""
    lanes, ops = shape.width.lanes(vectors), Counter(step.op for step in shape.code)
    if ops[LimbOp.SCALE] >= _LONG_SUM and not ops[LimbOp.MUL] and shape.n >= BLOCK:
        lanes *= 4 if shape.width.element == "f64" else 2 if shape.width.in_pieces else 1
    return min(lanes, shape.n)


def _prefetch(code: Expressions, index: Index, lanes: int) -> None:
    """A long sum of products, as of keys or plaintexts, reads more cold arrays at once than the
    processor's own prefetcher keeps up with."""
    emitter, shape = code.emitter, code.shape
    if shape.n < BLOCK or sum(step.op is LimbOp.MUL for step in shape.code) < 2 * _LONG_SUM:
        return
    at = emitter.index(emitter.times(index, shape.word_bytes))
    for place in (place for place, step in enumerate(shape.code) if step.op is LimbOp.READ):
        for offset in range(_AHEAD, _AHEAD + lanes * shape.word_bytes, CACHE_LINE):
            emitter.perform("prefetch", code.input(place), at, offset=offset)


def emit_elementwise(
    emitter: Emitter,
    shape: Shape,
    layout: RecordLayout,
    vectors: Vectors,
    record: SSAValue,
    bases: SSAValue,
) -> None:
    lanes = _lanes(shape, vectors)

    def run(record: SSAValue, start: Index, length: int) -> None:
        code = Expressions(emitter, shape, layout, lanes, record, bases)
        with emitter.loop(start, length, lanes, "entry") as index:
            _prefetch(code, index, lanes)
            code.store_results(index, 0, {})

    if not shape.batched:
        run(record, 0, shape.n)
        return
    ints, length = Lanes(emitter, "i64", 1), min(shape.n, BLOCK)
    count, size = (ints.table(record, word) for word in range(BATCH_WORDS))
    with (
        emitter.loop(0, shape.n, length, "block") as start,
        emitter.for_(ints.const(0), count, ints.const(1), name="launch") as (number,),
    ):
        skipped = ints("add", ints("mul", number, size), 8 * BATCH_WORDS)
        run(emitter.pure("ptr_add", record, skipped), start, length)
