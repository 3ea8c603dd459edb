"""Calling a jitted function's program without running its body, where that is provably the same.

It is when the function can reach nothing but its arguments, these cannot change, and it read no
poly's value: its graph then follows from their types alone.
"""

from __future__ import annotations

import dis
from collections.abc import Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from ren import rlwe
from ren.device import Buffer, Executable
from ren.engine import realize as engine
from ren.engine.programs import Outline, Programs
from ren.ir import Node, Op
from ren.ir.op import Label
from ren.poly import Poly

_LAZY_METHODS = frozenset({"ntt", "intt", "rotate", "automorphism", "rescale", "contiguous"})
_REACHING_OUT = ("GLOBAL", "NAME", "DEREF", "IMPORT", "IS_OP", "GENERATOR", "FORMAT", "CONVERT")
"""Parts of the names of the instructions that could tell one call from another."""


def has_defaults(fn: Any) -> bool:
    return bool(fn.__defaults__ or fn.__kwdefaults__)


def is_self_contained(fn: object) -> bool:
    if not isinstance(fn, FunctionType) or has_defaults(fn):
        return False
    if fn.__globals__ is vars(rlwe):
        return True
    code = fn.__code__
    return (
        _LAZY_METHODS.issuperset(code.co_names)
        and not code.co_freevars
        and not any(isinstance(constant, CodeType) for constant in code.co_consts)
        and not any(
            part in it.opname for it in dis.get_instructions(code) for part in _REACHING_OUT
        )
    )


def signature_of(args: tuple[Any, ...]) -> tuple[tuple[object, ...], list[Buffer]] | None:
    """All that the graph can depend on, and the polys' buffers. None if something could change."""
    shape: list[object] = []
    stored: list[tuple[Buffer, Label] | None] = []
    pending = list(args)
    for value in pending:
        kind = type(value)
        if kind is Poly:
            stored.append(value._stored)
            shape.append(None)
        elif kind is tuple:
            pending += value
            shape.append((len(value),))
        elif kind is int:
            shape.append(value)
        elif kind is rlwe.KeySwitchKey:
            stored += [poly._stored for pair in value.pairs for poly in pair]
            shape.append((len(value.pairs), value.special, value.digit, value.residue))
        else:
            return None
    present = [each for each in stored if each]
    if len(present) < len(stored):
        return None
    buffers = [buffer for buffer, _ in present]
    repeats = len(set(buffers)) < len(buffers) and tuple(map(buffers.index, buffers))
    return (len(args), repeats, *shape, *[(it.device, label) for it, label in present]), buffers


class Replay(NamedTuple):
    executable: Executable
    device: str
    inputs: list[int]
    """Which of the arguments' buffers it takes."""
    is_tuple: bool

    @staticmethod
    def of(result: object, buffers: list[Buffer], programs: Programs) -> Replay | None:
        """For a result that is still lazy, if it is one new poly or a tuple of different ones."""
        polys: Sequence[Any] = result if type(result) is tuple else (result,)
        if not polys or not all(type(poly) is Poly and poly._stored is None for poly in polys):
            return None
        roots: list[Node] = [poly._graph for poly in polys]
        outline, devices = Outline.of(roots), {root.device for root in roots}
        (device, *others), inputs = devices, list(map(engine.buffer_of, outline.inputs))
        is_plain = len(set(roots)) == len(roots) and all(n.op is not Op.COPY for n in outline.inner)
        if device is None or others or not is_plain or not set(buffers).issuperset(inputs):
            return None
        executable = programs.executable(outline, device, inputs, None)
        return Replay(executable, device, list(map(buffers.index, inputs)), polys is result)

    def __call__(self, buffers: list[Buffer]) -> Any:
        outputs = engine.run(self.executable, self.device, [buffers[at] for at in self.inputs])
        polys = tuple(map(Poly._of_buffer, outputs, self.executable.outputs))
        return polys if self.is_tuple else polys[0]
