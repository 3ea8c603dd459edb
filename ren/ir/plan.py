"""The plan: a program as launches, each of which computes limbs under one prime.

A limb is an SSA value, so views, joins and copies have vanished. A launch's code is arithmetic
modulo its prime, with at most one transform.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property, lru_cache
from typing import NamedTuple

from ren.ir.op import Label, Operand, Scalar
from ren.ring import RingSpec


class LimbOp(Enum):
    READ = "read"
    LIFT = "lift"  # A limb under another prime, as integers from 0 up.
    LIFT_BALANCED = "lift_balanced"  # The same, as integers around 0.
    PERMUTE = "permute"  # A limb's slots after X -> X^scalar.
    SUBSTITUTE = "substitute"  # A limb's coefficients after X -> X^scalar.
    EVALUATE = "evaluate"  # A limb's slots in natural order, for the root psi^scalar.
    INTERPOLATE = "interpolate"  # The inverse reordering.
    SPREAD = "spread"  # One word of each run of a limb's slots, in all of the run.
    FILL = "fill"  # The scalar in every entry.
    FIRST = "first"  # The scalar in entry 0, and 0 in the rest.
    ADD = "add"
    SUB = "sub"
    NEG = "neg"
    MUL = "mul"
    SCALE = "scale"
    NTT = "ntt"
    INTT = "intt"

    __hash__ = object.__hash__


LIFTS = frozenset({LimbOp.LIFT, LimbOp.LIFT_BALANCED})
GATHERS = frozenset({LimbOp.PERMUTE, LimbOp.SUBSTITUTE, LimbOp.EVALUATE, LimbOp.INTERPOLATE})
TRANSFORMS = frozenset({LimbOp.NTT, LimbOp.INTT})


class InputRow(NamedTuple):
    position: int
    row: int


class MonomialRow(NamedTuple):
    exponent: int


class DenseRow(NamedTuple):
    words: bytes


class Limb:
    """`n` residues. `ring` has one modulus; a limb with no `source` is written by a launch."""

    __slots__ = ("ring", "source")

    def __init__(
        self, ring: RingSpec, source: InputRow | MonomialRow | DenseRow | None = None
    ) -> None:
        self.ring, self.source = ring, source


class Instr(NamedTuple):
    op: LimbOp
    args: tuple[int, ...] = ()
    """Earlier instructions, by their place in the code."""
    limb: Limb | None = None
    scalar: Scalar | None = None


@dataclass(eq=False, slots=True)
class Launch:
    ring: RingSpec
    code: tuple[Instr, ...]
    stores: dict[Limb, int]
    """What it writes, and which instruction's value."""
    once: bool = False
    """It reads only constants, so it runs when the program is loaded."""
    reads: tuple[Limb, ...] = field(init=False)
    transform: int | None = field(init=False)
    """Its place in the code."""

    def __post_init__(self) -> None:
        reads, self.transform = {}, None
        for place, (op, _, limb, _) in enumerate(self.code):
            if limb:
                reads[limb] = place
            elif op in TRANSFORMS:
                self.transform = place
        self.reads = tuple(reads)

    @property
    def only_lifts(self) -> bool:
        """It is elementwise, and reads several limbs, all under other primes. Launches under any
        number of primes can then have the same reads."""
        is_wide_map = self.transform is None and len(self.reads) > 1
        return is_wide_map and all(limb.ring is not self.ring for limb in self.reads)


class Output(NamedTuple):
    label: Label
    limbs: tuple[Limb, ...]


@dataclass(frozen=True)
class Plan:
    name: str
    inputs: tuple[Label, ...]
    constant_inputs: frozenset[int]
    launches: tuple[Launch, ...]
    outputs: tuple[Output, ...]
    """Each of their limbs is written by a launch, and stands here once."""
    offsets: Mapping[Limb, int] = field(default_factory=dict)
    """Where in the arena each temporary lies, in bytes, once that is planned."""
    device: str | None = None
    """If it came from text: the first that an argument names."""

    @cached_property
    def results(self) -> frozenset[Limb]:
        return frozenset(limb for output in self.outputs for limb in output.limbs)

    def bound(self, operands: Sequence[int]) -> Plan:
        """With these in the place of each `Operand`."""

        def bind(instr: Instr, ring: RingSpec) -> Instr:
            if not isinstance(instr.scalar, Operand):
                return instr
            period = 2 * ring.n if instr.op in GATHERS else ring.q
            return instr._replace(scalar=operands[instr.scalar.position] % period)

        launches = [
            replace(launch, code=tuple([bind(instr, launch.ring) for instr in launch.code]))
            for launch in self.launches
        ]
        return replace(self, launches=tuple(launches))

    @property
    def transforms(self) -> int:
        return sum(launch.transform is not None and not launch.once for launch in self.launches)


def writers(launches: Iterable[Launch]) -> dict[Limb, Launch]:
    return {limb: launch for launch in launches for limb in launch.stores}


def readers(launches: Iterable[Launch]) -> defaultdict[Limb, list[Launch]]:
    found: defaultdict[Limb, list[Launch]] = defaultdict(list)
    for launch in launches:
        for limb in launch.reads:
            found[limb].append(launch)
    return found


def depths(launches: Iterable[Launch]) -> dict[Launch, int]:
    """The length of the longest chain of launches that leads to each."""
    ready: dict[Limb, int] = {}
    found: dict[Launch, int] = {}
    for launch in launches:
        found[launch] = depth = max([ready.get(limb, 0) for limb in launch.reads], default=0)
        for limb in launch.stores:
            ready[limb] = depth + 1
    return found


@lru_cache(maxsize=1024)
def limb_rings(ring: RingSpec) -> tuple[RingSpec, ...]:
    return tuple(ring.with_moduli([prime]) for prime in ring.moduli)


class Code:
    """A launch's code under construction. An instruction that is already there is reused."""

    def __init__(self) -> None:
        self._places: dict[Instr, int] = {}

    def add(self, instr: Instr) -> int:
        return self._places.setdefault(instr, len(self._places))

    def inline(self, launch: Launch, known: Mapping[Limb, int]) -> dict[Limb, int]:
        """Add `launch`'s code, with `known` values for its plain reads. Gives what it stores."""
        places: list[int] = []
        for instr in launch.code:
            op, args, limb, scalar = instr
            if limb and limb in known and op is LimbOp.READ:
                places.append(known[limb])
            elif args:
                places.append(self.add(Instr(op, tuple([places[a] for a in args]), limb, scalar)))
            else:
                places.append(self.add(instr))
        return {limb: places[place] for limb, place in launch.stores.items()}

    def finish(self) -> tuple[Instr, ...]:
        return tuple(self._places)
