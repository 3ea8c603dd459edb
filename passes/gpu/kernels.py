"""The GPU's kernels: one for an elementwise shape, and one or two for a transform."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from ren.ir.plan import GATHERS, LIFTS, LimbOp
from ren.ir.walk import postorder
from ren.passes.gpu.program import Kernel, Passes
from ren.passes.gpu.threads import Thread, kernel
from ren.passes.gpu.tiling import plan_tiles
from ren.passes.gpu.transform import TransformPass
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.expression import Expressions
from ren.passes.lowering.record import RecordLayout
from ren.passes.lowering.shape import Shape, Step
from ren.runtime.manifest import KernelCost

_ACCESSES_PER_THREAD = 16
"""Finding an array costs three loads, so a thread with few arrays takes several entries."""
_MOST_ENTRIES = 4
_READS = {LimbOp.READ, LimbOp.SPREAD, *LIFTS, *GATHERS}


class GpuKernels:
    """Generates one shape's kernels, into `emitter`'s module."""

    def __init__(self, emitter: Emitter, most_threads: int) -> None:
        self.emitter, self._most_threads = emitter, most_threads

    def generate(self, shape: Shape) -> Passes:
        layout = RecordLayout(shape.width)
        generate = self._elementwise if shape.transform is None else self._transform
        return Passes(generate(shape.name, shape, layout), layout)

    def _code(self, shape: Shape, layout: RecordLayout, thread: Thread) -> Expressions:
        return Expressions(self.emitter, shape, layout, 1, thread.record, thread.bases)

    def _elementwise(self, name: str, shape: Shape, layout: RecordLayout) -> list[Kernel]:
        emitter, threads = self.emitter, min(shape.n, self._most_threads)
        arrays = _reads(shape) + len(shape.stores)
        wanted = 1 << max(1, _ACCESSES_PER_THREAD // arrays).bit_length() - 1
        span = min(shape.n, threads * min(wanted, _MOST_ENTRIES))
        with kernel(emitter, name, threads) as thread:
            code = self._code(shape, layout, thread)
            index = emitter.plus(emitter.times(thread.workgroup, span), thread.number)
            for offset in range(0, span, threads):
                code.store_results(index, offset, {})
        return [Kernel(_cost(name, shape, arrays, 0), threads, shape.n // span)]

    def _transform(self, name: str, shape: Shape, layout: RecordLayout) -> list[Kernel]:
        assert shape.transform is not None
        tiles = plan_tiles(shape.n, self._most_threads)
        if shape.code[shape.transform].op is LimbOp.INTT:
            tiles.reverse()
        before = _reads(shape._replace(code=_operand_code(shape)))
        kernels, bound = [], None
        for tile in tiles:
            own_name = f"{name}_{'columns' if tile.gap else 'rows'}" if len(tiles) > 1 else name
            is_last = tile is tiles[-1]
            arrays = before if bound is None else 1
            arrays += _reads(shape) - before + len(shape.stores) if is_last else 1
            with kernel(self.emitter, own_name, tile.threads) as thread:
                code = self._code(shape, layout, thread)
                bound = TransformPass(code, thread, tile).emit(bound, is_last)
            cost = _cost(own_name, shape, arrays, int(is_last))
            kernels.append(Kernel(cost, tile.threads, shape.n >> tile.size))
        return kernels


def kernel_module(
    shape: Shape, most_threads: int, *, checked: bool = False
) -> tuple[Passes, ModuleOp]:
    emitter = Emitter(checked=checked)
    return GpuKernels(emitter, most_threads).generate(shape), emitter.module


def _reads(shape: Shape) -> int:
    return sum(step.op in _READS for step in shape.code)


def _operand_code(shape: Shape) -> tuple[Step, ...]:
    """The steps that the transform depends on."""
    assert shape.transform is not None
    places = postorder([shape.transform], lambda place: shape.code[place].args)
    return tuple(shape.code[place] for place in places)


def _cost(name: str, shape: Shape, arrays: int, transforms: int) -> KernelCost:
    """GPU kernels are measured against copying, so their products are not counted."""
    moved = arrays * shape.n * shape.word_bytes
    return KernelCost(name, shape.width.element, transforms, 0, moved)
