"""Finding the loops of a module, and blaming them for what a scheduler raises."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from xdsl.ir import Operation

from ren.dialects.locations import location_of
from ren.errors import RenError
from ren.loops import LoopError

if TYPE_CHECKING:
    from ren.dialects.loop import BodyOp
    from ren.dialects.low.interfaces import LoopLike

# Both go by name, so that a module with one kind of loop does not import the other's dialect.


def loop_bodies(root: Operation) -> list[BodyOp]:
    return [cast("BodyOp", op) for op in root.walk() if op.name == "loop.body"]


def low_loops(root: Operation) -> list[LoopLike]:
    names = ("low.scf.for", "low.scf.while")
    return [cast("LoopLike", op) for op in root.walk() if op.name in names]


@contextmanager
def blaming(op: Operation) -> Iterator[None]:
    try:
        yield
    except LoopError as error:
        place = location_of(op)
        located = (replace(each, location=each.location or place) for each in error.diagnostics)
        raise RenError(*located) from error
