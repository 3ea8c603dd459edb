"""The CPU's kernels: a loop for elementwise work, and blocked sweeps for a transform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ren.dialects.low.sets.portable import portable_type
from ren.ir.plan import LimbOp
from ren.passes.lowering.addresses import PREFETCHED_LIMBS
from ren.passes.lowering.butterflies import Transposing, Zipping
from ren.passes.lowering.elementwise import CACHE_LINE, emit_elementwise
from ren.passes.lowering.emitter import FIRST_FREE_STREAM, Emitter, Index
from ren.passes.lowering.expression import Expressions
from ren.passes.lowering.record import Entry, Kernel, RecordLayout
from ren.passes.lowering.shape import Shape, fingerprint
from ren.passes.lowering.sweeps import Sweep, plan_sweeps, twiddle_table
from ren.runtime.widths import Vectors

POINTER, INDEX = portable_type("ptr"), portable_type("i64")
KERNEL_PARAMETERS = dict.fromkeys(("record", "bases", "scratch"), POINTER)
_SWEEP_PARAMETERS = {**KERNEL_PARAMETERS, "twiddles": POINTER, "upcoming": POINTER, "start": INDEX}
SHARED_SWEEP = "sweep_"
"""How the names of the functions start that several kernels call."""
BLOCK_BYTES = 16384
"""A block this small stays in the first-level cache, with its twiddles, for all its sweeps."""
IN_PLACE_BYTES = 1 << 17
"""From this size, a third array would push what comes next out of the second-level cache."""


class Kernels:
    """Generates the functions of one shape's kernel, into `emitter`'s module."""

    def __init__(self, emitter: Emitter, vectors: Vectors) -> None:
        self.emitter, self.vectors = emitter, vectors
        self.sweeps: dict[str, Any] = {}
        """The bound on what each sweep's function leaves."""

    def generate(self, shape: Shape) -> Kernel:
        place, kernel = shape.transform, Kernel(shape.name, RecordLayout(shape.width))
        with self.emitter.function(kernel.name, KERNEL_PARAMETERS, noinline=True) as params:
            if place is None:
                emit_elementwise(self.emitter, shape, kernel.layout, self.vectors, *params[:2])
            else:
                _Transform(self, shape, kernel, place).emit(params)
        return kernel


class _Transform:
    """The first sweep computes the transform's operand, and the last its users.

    Between sweeps the values lie in `scratch`, unreduced and in the lanes' own type. For a long
    limb that is the launch's first output.
    """

    def __init__(self, kernels: Kernels, shape: Shape, kernel: Kernel, place: int) -> None:
        self._kernels, self._emitter = kernels, kernels.emitter
        self._shape, self._kernel, self._place = shape, kernel, place
        self._inverse = shape.code[place].op is LimbOp.INTT
        self._table = twiddle_table(
            shape.code[place].op.value, shape.n, shape.width, kernels.vectors
        )
        self._lanes, self._sweeps = self._table.lanes, plan_sweeps(self._table)
        fills_words = shape.width.lane_bits == 8 * shape.word_bytes
        self._in_place = fills_words and shape.n * shape.word_bytes >= IN_PLACE_BYTES
        outer = [sweep for sweep in self._sweeps[: 2 * PREFETCHED_LIMBS] if not sweep.innermost]
        self._prefetching = outer if shape.n * shape.word_bytes > BLOCK_BYTES else []

    def _extent(self, sweep: Sweep) -> int:
        """How many entries one call covers: one block, or a cacheful of smaller ones."""
        n, fits = self._shape.n, BLOCK_BYTES * 8 // self._shape.width.lane_bits
        return max(n >> sweep.first, min(n, fits))

    def emit(self, params: Sequence[SSAValue]) -> None:
        shape, code = self._shape, self._expressions(params)
        twiddles = code.pointer(Entry("twiddles", table=self._table))
        if self._in_place:
            params = [*params[:2], code.pointer(Entry("output", 0))]
        order = self._sweeps[::-1] if self._inverse else self._sweeps
        names, bound = {}, None
        for sweep in order:
            names[sweep], bound = self._sweep_function(sweep, bound, sweep is order[-1])

        def depth_first(sweeps: list[Sweep], outer: Index, length: int) -> None:
            sweep, *inner = sweeps
            with self._emitter.loop(outer, length, self._extent(sweep), "block") as start:
                if inner and self._inverse:
                    depth_first(inner, start, self._extent(sweep))
                upcoming = self._upcoming(code, sweep) if sweep in self._prefetching else twiddles
                arguments = twiddles, upcoming, self._emitter.index(start)
                self._emitter.call(names[sweep], *params, *arguments)
                if inner and not self._inverse:
                    depth_first(inner, start, self._extent(sweep))

        depth_first(self._sweeps, 0, shape.n)

    def _upcoming(self, code: Expressions, sweep: Sweep) -> SSAValue:
        """The half of a limb that this sweep fetches for a later launch."""
        number, half = divmod(self._prefetching.index(sweep), 2)
        limb = code.pointer(Entry("upcoming", number))
        half_bytes = self._shape.n * self._shape.word_bytes // 2
        return self._emitter.pure("ptr_add", limb, self._emitter.index(half * half_bytes))

    def _prefetch(self, sweep: Sweep, upcoming: SSAValue, block: Index, index: Index) -> None:
        """This iteration's share of that half."""
        emitter, size = self._emitter, self._shape.n >> sweep.first
        skipped = emitter.times(emitter.over(block, size), (size >> sweep.stages) - size)
        share = self._shape.word_bytes << sweep.stages - 1
        at = emitter.index(emitter.times(emitter.plus(index, skipped), share))
        for offset in range(0, share * self._lanes * sweep.columns, CACHE_LINE):
            emitter.perform("prefetch", upcoming, at, offset=offset)

    def _expressions(self, params: Sequence[SSAValue], columns: int = 1) -> Expressions:
        layout = self._kernel.layout
        return Expressions(
            self._emitter, self._shape, layout, self._lanes * columns, params[0], params[1]
        )

    def _sweep_function(self, sweep: Sweep, bound: Any, is_last: bool) -> tuple[str, Any]:
        """Its name, and the bound on what it leaves. `bound` is `None` for the first sweep."""
        shape, sweeps = self._shape, self._kernels.sweeps
        stage = "lanes" if sweep.innermost else f"stage{sweep.first}"
        name = f"{self._kernel.name}_{stage}"
        if bound is not None and not is_last:  # Nothing is fused into it, so kernels share it.
            name = f"{SHARED_SWEEP}{stage}${fingerprint(shape[:3], self._table, sweep, bound)}"
        if name not in sweeps:
            with self._emitter.function(name, _SWEEP_PARAMETERS, noinline=True) as params:
                sweeps[name] = self._sweep(sweep, bound, is_last, params)
        return name, sweeps[name]

    def _sweep(self, sweep: Sweep, bound: Any, is_last: bool, params: Sequence[SSAValue]) -> Any:
        emitter, shape, code = self._emitter, self._shape, self._expressions(params, sweep.columns)
        field, (*_, scratch, twiddles, upcoming, start) = code.field, params
        size = shape.n >> sweep.first
        stride = size >> sweep.stages
        first_stream = FIRST_FREE_STREAM + len(shape.stores) * is_last
        # Each leg keeps to its own part of every block, so it is a stream of its own.
        legs = [(leg * stride, first_stream + leg) for leg in range(1 << sweep.stages)]
        if is_last and (self._in_place or bound is None):
            legs = [(offset, FIRST_FREE_STREAM) for offset, _ in legs]
        with (
            emitter.loop(start if sweep.first else 0, self._extent(sweep), size, "block") as block,
            emitter.loop(block, stride, field.lanes.count, "entry") as index,
        ):
            if bound is None:
                values = [code.operand(index, *leg) for leg in legs]
            else:
                values = [
                    field.claim(field.lanes.load(scratch, index, *leg), bound) for leg in legs
                ]
            if sweep in self._prefetching:
                self._prefetch(sweep, upcoming, block, index)
            kind = Zipping if self._table.twists else Transposing
            butterflies = kind(field, self._table, twiddles)
            values = butterflies.run(sweep, emitter.over(block, size), values)
            if self._inverse and not is_last:
                values = list(map(field.settle, values))
            for value, (offset, stream) in zip(values, legs, strict=True):
                if is_last:
                    code.store_results(index, offset, {self._place: value})
                else:
                    field.lanes.store(value.lanes, scratch, index, offset, stream)
        return field.widest([value.bound for value in values])
