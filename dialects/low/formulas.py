"""The parts of a formula, which gives an instruction its meaning where no one opcode does."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ren.dialects.low.semantics import I64, Layout, Opcode, Semantic, Step, uniform

Input = Step | int
"""An integer is the position of one of the instruction's operands."""


def formula(like: Semantic, steps: Callable[..., Step]) -> Semantic:
    """With the layouts of `like`, and its cost. `steps` takes the immediates by name."""
    return like._replace(opcode=Opcode.FORMULA, predicate=like.opcode, formula=steps)


def step(semantic: Semantic, *inputs: Input, **immediates: Any) -> Step:
    return Step(semantic, inputs, immediates)


def uniform_step(opcode: Opcode, layout: Layout, *inputs: Input) -> Step:
    return step(uniform(opcode, layout, len(inputs)), *inputs)


def constant(pattern: int, layout: Layout) -> Step:
    return step(uniform(Opcode.CONST, layout, 0), value=pattern)


def shuffle(layout: Layout, a: Input, b: Input, lanes: Iterable[int]) -> Step:
    picked = tuple(lanes)
    result = Layout(layout.element, len(picked))
    return step(Semantic(Opcode.SHUFFLE, layout, (layout, layout), result), a, b, lanes=picked)


def extract(layout: Layout, vector: Input, lane: int) -> Step:
    semantic = Semantic(Opcode.EXTRACT, layout, (layout, I64), Layout(layout.element))
    return step(semantic, vector, constant(lane, I64))


def insert(layout: Layout, vector: Input, value: Input, lane: int) -> Step:
    semantic = Semantic(Opcode.INSERT, layout, (layout, Layout(layout.element), I64), layout)
    return step(semantic, vector, value, constant(lane, I64))
