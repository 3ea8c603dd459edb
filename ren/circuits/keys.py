"""Which keys a circuit needs."""

from __future__ import annotations

from typing import NamedTuple

from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind, Vector
from ren.scheme.params import Params, Tier


class Key(NamedTuple):
    name: str
    step: int = 0
    period: int = 0
    """Of what is rotated. Any step that is congruent by this would do as well."""
    tier: Tier = Tier.USER

    @property
    def whole(self) -> Key:
        """The same for all periods."""
        return self._replace(period=0)

    def element(self, params: Params) -> int:
        is_conjugation = self.name == CONJUGATION.name
        return 2 * params.n - 1 if is_conjugation else params.galois_element(self.step)

    def __str__(self) -> str:
        return " ".join(str(word) for word in (self.tier, self.name, self.step) if word)


RELINEARIZATION, CONJUGATION = Key("relinearization"), Key("conjugation")
TO_SPARSE, FROM_SPARSE = Key("switch", tier=Tier.SPARSE), Key("switch", tier=Tier.RAISED)


def rotation_key(step: int, rotated: Vector) -> Key:
    return Key("rotation", step % rotated.period, rotated.period)


def key_of(value: Value) -> Key | None:
    """Of an op that switches keys once."""
    if value.kind is Kind.ROTATE and value.arg % value.type.period:
        return rotation_key(value.arg, value.type)
    return {Kind.RELINEARIZE: RELINEARIZATION, Kind.CONJUGATE: CONJUGATION}.get(value.kind)


def giant_links(value: Value) -> dict[int, int]:
    """For each giant step of a matrix, the one whose sum its own joins, and which comes earlier.

    By Horner's rule, a run of steps needs only the key of the first. No other key is brought in.
    """
    steps, period = [step for step in value.arg.giant_steps if step], value.type.period
    links: dict[int, int] = {}
    for order in (steps, steps[::-1]):
        for step in order:
            if step not in links and (onto := (step - order[0]) % period) in (0, *links):
                links[step] = onto
    return links | {step: 0 for step in steps if step not in links}


def switches(value: Value) -> list[Key]:
    """A key for each of the op's key switches."""
    if value.kind is not Kind.DIAGONALS:
        return [key] if (key := key_of(value)) else []
    babies = [rotation_key(step, value.src[0].type) for step in value.arg.baby_steps if step]
    links = giant_links(value).items()
    return babies + [rotation_key(step - onto, value.type) for step, onto in links]


def keys_of(graph: Graph) -> list[Key]:
    return sorted({key for value in graph.values for key in switches(value)})
