"""The CPU's kernels for elementwise work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xdsl.ir import SSAValue

from ren.ir.plan import LIFTS, LimbOp
from ren.passes.lowering.emitter import Emitter, Index, Lanes
from ren.passes.lowering.expression import Expressions
from ren.passes.lowering.record import BATCH_WORDS, RecordLayout
from ren.passes.lowering.shape import Shape
from ren.runtime.widths import Vectors

LONG_LIMB = 2048
"""Entries. Shorter limbs stay in the cache, and do not repay a longer loop body."""
_LONG_SUM = 4
_VECTORS_AT_A_TIME = {"f64": 4, "i52": 2, "i64": 2, "i32": 1}
_MANY_STREAMS = 5
"""A long sum reads more cold arrays at once than the processor's own prefetcher follows."""
CACHE_LINE = 64
_AHEAD = 8 * CACHE_LINE


def _lanes(shape: Shape, vectors: Vectors) -> int:
    """A long sum is one chain of latencies, with more factors than there are registers. So it
    takes several vectors at a time, which overlap and share each factor's load."""
    lanes, ops = shape.width.lanes(vectors), Counter(step.op for step in shape.code)
    is_long_sum = ops[LimbOp.SCALE] >= _LONG_SUM and not ops[LimbOp.MUL] and shape.n >= LONG_LIMB
    if is_long_sum and (lanes > 1 or shape.width.element == "f64"):
        lanes *= _VECTORS_AT_A_TIME[shape.width.element]
    return min(lanes, shape.n)


def _prefetch(code: Expressions, limbs: Sequence[SSAValue], index: Index, lanes: int) -> None:
    emitter, word_bytes = code.emitter, code.shape.word_bytes
    for limb in limbs if code.shape.n >= LONG_LIMB else ():
        at = emitter.index(emitter.times(index, word_bytes))
        for offset in range(_AHEAD, _AHEAD + lanes * word_bytes, CACHE_LINE):
            emitter.perform("prefetch", limb, at, offset=offset)


def emit_elementwise(
    emitter: Emitter,
    shape: Shape,
    layout: RecordLayout,
    vectors: Vectors,
    record: SSAValue,
    bases: SSAValue,
) -> None:
    """A batch loads each vector of its inputs once, and then loops over its launches."""
    ints, lanes = Lanes(emitter, "i64", 1), _lanes(shape, vectors)
    first = (
        emitter.pure("ptr_add", record, ints.const(8 * BATCH_WORDS)) if shape.batched else record
    )
    code = Expressions(emitter, shape, layout, lanes, first, bases)
    streams = [place for place, step in enumerate(shape.code) if step.op in (LimbOp.READ, *LIFTS)]
    with emitter.loop(0, shape.n, lanes, "entry") as index:
        if len(streams) >= _MANY_STREAMS:
            _prefetch(code, [*map(code.input, streams)], index, lanes)
        if not shape.batched:
            code.store_results(index, 0, {})
            return
        count, size = (ints.table(record, word) for word in range(BATCH_WORDS))
        with emitter.for_(ints.const(0), count, ints.const(1), name="launch") as (number,):
            own = emitter.pure("ptr_add", first, ints("mul", number, size))
            code = Expressions(emitter, shape, layout, lanes, own, bases, first)
            _prefetch(code, [*map(code.output, range(len(shape.stores)))], index, lanes)
            code.store_results(index, 0, {})
