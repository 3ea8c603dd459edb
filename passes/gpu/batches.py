"""Groups a plan's launches into waves of batches, and plans the memory for that order.

A CPU finishes one limb while it is in cache. A GPU wants all limbs of an operation at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ren.ir.plan import Launch, Limb, readers, writers
from ren.passes.lowering.shape import Shape
from ren.runtime.widths import Vectors, Width, reach, widths_for
from ren.support.dtype import DType

_SCALARS = Vectors(32, has_fma=False)
"""A thread is one lane, and many GPUs have slow doubles or none."""
ALIGNMENT = 256

Wave = dict[Shape, list[Launch]]
"""Launches that do not depend on each other."""


def _shapes(launches: Sequence[Launch]) -> dict[Launch, Shape]:
    """Limbs of one size all use the widest of their classes, or they could not share a dispatch."""
    largest: defaultdict[tuple[int, DType], int] = defaultdict(int)
    for ring in {launch.ring for launch in launches}:
        largest[ring.n, ring.dtype] = max(largest[ring.n, ring.dtype], ring.q)
    widths = {size: widths_for(prime.bit_length(), _SCALARS)[0] for size, prime in largest.items()}
    return {it: _widened(it, widths[it.ring.n, it.ring.dtype]) for it in launches}


def _widened(launch: Launch, width: Width) -> Shape:
    shape = Shape.of(launch, _SCALARS)
    code = [
        step._replace(reach=reach(width, it.limb.ring.q, launch.ring.q))
        if it.limb and step.reach
        else step
        for step, it in zip(shape.code, launch.code, strict=True)
    ]
    return shape._replace(width=width, code=tuple(code))


def plan_waves(launches: Sequence[Launch]) -> list[Wave]:
    """As few waves as the longest chain needs. A batch waits to grow until one member cannot."""
    users, writer, shapes = readers(launches), writers(launches), _shapes(launches)
    followers = {
        launch: dict.fromkeys(user for limb in launch.stores for user in users[limb])
        for launch in launches
    }
    chain: dict[Launch, int] = {}
    for launch in reversed(launches):
        chain[launch] = 1 + max((chain[user] for user in followers[launch]), default=0)
    awaited = {
        launch: {writer[limb] for limb in launch.reads if limb in writer} for launch in launches
    }
    fresh = [launch for launch in launches if not awaited[launch]]
    ready: Wave = defaultdict(list)
    waves = []
    for remaining in range(max(chain.values(), default=0), 0, -1):
        for launch in fresh:
            ready[shapes[launch]].append(launch)
        due = [shape for shape, batch in ready.items() if remaining in map(chain.get, batch)]
        waves.append({shape: ready.pop(shape) for shape in due})
        fresh = []
        for launch in _members(waves[-1]):
            for user in followers[launch]:
                awaited[user].remove(launch)
                if not awaited[user]:
                    fresh.append(user)
    return waves


def _members(wave: Wave) -> list[Launch]:
    return [launch for batch in wave.values() for launch in batch]


def plan_offsets(waves: Sequence[Wave], results: frozenset[Limb]) -> dict[Limb, int]:
    """A temporary's place is free again from the wave after its last reader's."""
    last_wave = {
        limb: number
        for number, wave in enumerate(waves)
        for launch in _members(wave)
        for limb in (*launch.stores, *launch.reads)
    }
    offsets: dict[Limb, int] = {}
    dying: defaultdict[int, list[Limb]] = defaultdict(list)
    free: defaultdict[int, list[int]] = defaultdict(list)
    end = 0
    for number, wave in enumerate(waves):
        for limb in dying.pop(number - 1, ()):
            free[limb.ring.nbytes].append(offsets[limb])
        for limb in (limb for launch in _members(wave) for limb in launch.stores):
            if limb in results:
                continue
            if places := free[limb.ring.nbytes]:
                offsets[limb] = places.pop()
            else:
                offsets[limb], end = end, end + -(-limb.ring.nbytes // ALIGNMENT) * ALIGNMENT
            dying[last_wave[limb]].append(limb)
    return offsets
