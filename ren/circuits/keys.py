"""Which keys a circuit needs."""

from __future__ import annotations

from typing import NamedTuple

from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind, Vector
from ren.scheme.params import Params


class Key(NamedTuple):
    name: str
    step: int = 0
    period: int = 0
    """Of what is rotated. Any step that is congruent by this would do as well."""

    @property
    def whole(self) -> Key:
        """The same for all periods."""
        return Key(self.name, self.step)

    def element(self, params: Params) -> int:
        return 2 * params.n - 1 if self == CONJUGATION else params.galois_element(self.step)

    def __str__(self) -> str:
        return f"{self.name} {self.step}" if self.step else self.name


RELINEARIZATION, CONJUGATION = Key("relinearization"), Key("conjugation")


def rotation_key(step: int, rotated: Vector) -> Key:
    return Key("rotation", step % rotated.period, rotated.period)


def key_of(value: Value) -> Key | None:
    """Of an op that switches keys once."""
    if value.kind is Kind.ROTATE and value.arg % value.type.period:
        return rotation_key(value.arg, value.type)
    return {Kind.RELINEARIZE: RELINEARIZATION, Kind.CONJUGATE: CONJUGATION}.get(value.kind)


def switches(value: Value) -> list[Key]:
    """A key for each of the op's key switches."""
    if value.kind is not Kind.DIAGONALS:
        return [key] if (key := key_of(value)) else []
    babies = [rotation_key(step, value.src[0].type) for step in value.arg.baby_steps if step]
    return babies + [rotation_key(step, value.type) for step in value.arg.giant_steps if step]


def keys_of(graph: Graph) -> list[Key]:
    return sorted({key for value in graph.values for key in switches(value)})
