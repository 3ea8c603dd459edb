"""Which arithmetic a kernel uses: the one whose instructions the machine model finds fastest."""

from __future__ import annotations

from collections import Counter
from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING

from ren.ir.plan import Launch, LimbOp
from ren.passes.loop.machines import machine_named
from ren.runtime.widths import Vectors, Width, widths_for

if TYPE_CHECKING:
    from ren.loops.machine import Machine


class Work(Enum):
    """What most of a kernel's instructions are for."""

    BUTTERFLY = "a product with a known factor, a sum and a difference"
    PRODUCT = "one product of two limbs, from words to words"
    PRODUCTS = "a sum of four of those"


_MIXES = {
    "doubles": (
        "2 fmul, 2 fadd, 1 fms, 1 round, 1 fnma, 1 fsub",
        "3 fmul, 2 or, 2 fsub, 2 fadd, 1 fms, 1 round, 1 fnma, 1 cmp, 1 select, 1 xor",
        "12 fsub, 8 or, 6 fma, 6 fadd, 5 fmul, 3 round, 3 fnma, 1 fms, 1 cmp, 1 select, 1 xor",
    ),
    "IFMA": (
        "2 add, 2 madd52hi, 1 madd52lo, 1 sub",
        "4 madd52hi, 3 madd52lo",
        "7 madd52hi, 6 madd52lo, 1 shr_u, 1 add",
    ),
    "IFMA pairs": (
        "3 mul, 2 madd52hi, 2 sub, 2 add, 1 shr_u",
        "6 shr_u, 5 add, 5 sub, 4 and, 4 mul_lo32, 4 mul, 3 madd52hi, 3 min_u, 1 shl",
        "17 add, 16 mul_lo32, 12 shr_u, 10 and, 5 sub, 4 mul, 3 madd52hi, 3 min_u, 1 shl",
    ),
    "integers": (
        "2 mul, 2 sub, 2 add, 1 mulhi_u",
        "5 add, 4 and, 4 shr_u, 4 mul_lo32, 4 mul, 4 sub, 2 mulhi_u, 2 cmp, 2 select, 1 shl",
        "17 add, 16 mul_lo32, 10 and, 10 shr_u, 4 mul, 4 sub, 2 mulhi_u, 2 cmp, 2 select, 1 shl",
    ),
    "integers in pieces": (
        "7 mul_lo32, 7 add, 2 shr_u, 1 and, 1 sub",
        "18 mul_lo32, 15 add, 8 shr_u, 6 and, 3 sub, 3 cmp, 3 select, 1 shl",
        "30 mul_lo32, 27 add, 14 shr_u, 12 and, 3 sub, 3 cmp, 3 select, 1 shl",
    ),
}
"""The instructions for each `Work`. Planning imports no generator, so a test holds them to it."""


def instruction_mix(width: Width, work: Work) -> Counter[str]:
    mix = _MIXES[width.arithmetic][list(Work).index(work)]
    return Counter({opcode: int(count) for count, opcode in map(str.split, mix.split(","))})


def width_of(launch: Launch, vectors: Vectors) -> Width:
    """All of a prime's transforms have one class, and so share their twiddles."""
    products = sum(it.op is LimbOp.MUL for it in launch.code) if launch.transform is None else 0
    work = Work.PRODUCTS if products > len(launch.stores) else Work.PRODUCT
    return fastest_width(launch.ring.q.bit_length(), vectors, work if products else Work.BUTTERFLY)


@lru_cache(maxsize=1024)
def fastest_width(bits: int, vectors: Vectors, work: Work) -> Width:
    widths = widths_for(bits, vectors)
    if len(widths) == 1:
        return widths[0]
    machine = machine_named(vectors.machine)
    return min(widths, key=lambda width: _cycles(machine, width, width.lanes(vectors), work))


def _cycles(machine: Machine, width: Width, lanes: int, work: Work) -> float:
    """For each entry, on the busiest resource. Every instruction also takes a plain one's pipe."""
    plain, busy = machine.cost("add", width.lane, lanes, lanes * width.lane_bits), Counter[str]()
    for opcode, count in instruction_mix(width, work).items():
        resource, _, occupancy = machine.cost(opcode, width.lane, lanes, lanes * width.lane_bits)
        busy[resource] += count * occupancy
        if resource != plain.resource:
            busy[plain.resource] += count * plain.occupancy
    limited = (total / units for name, total in busy.items() if (units := machine.resources[name]))
    return max(limited, default=0) / lanes
