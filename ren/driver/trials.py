"""Interpreting a function on seeded and extreme inputs, which depend only on its signature."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ren.backends.job import Lowered, Source
from ren.backends.low_interpreter import Interpreter, Trapped
from ren.backends.low_program import check_executable, inputs_of, reachable_functions
from ren.backends.python import Interpreted
from ren.backends.python.arithmetic import integers, to_residues
from ren.backends.python.graph import Value
from ren.backends.python.lowered import interpret_lowered
from ren.dialects.low import arithmetic, ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.names import name_of
from ren.dialects.low.semantics import I64, POINTER, Layout
from ren.errors import Diagnostic, RenError
from ren.passes.gpu.dispatch import dispatches_of
from ren.ring import Domain, RingSpec
from ren.runtime.memory import ArrayMemory

MAX_LOWERED_WORDS = 1 << 14
"""The degree times the number of launches: about a second for each input."""
_STEPS_FOR_A_WORD = 2000
_LOW_STEPS = 20_000
_BUFFER_WORDS = 256
_LARGE_POLY_WORDS = 1 << 13
_POLYS = (
    "random coefficients, some of them extreme",
    "coefficients that are all Q - 1",
    "NTT values that are all p - 1",
    "coefficients near 0 and Q/2",
)
_FLOATS = (0.0, -0.0, 1.0, -1.0, 2.0**53, 2.0**-1074, float("inf"), float("nan"))


class Results(NamedTuple):
    """Named lists of words."""

    names: Sequence[str]
    values: Sequence[Sequence[object]]
    trap: Diagnostic | None = None
    """If the function stopped at one, the lists hold only its memory."""


class RingTrials:
    """Inputs and results are polys, so a pass is free to choose their domains."""

    def __init__(self, source: Source) -> None:
        self._source, self._interpreted = source, Interpreted(source)
        sides = (source.inputs, self._interpreted.outputs)
        self.signature: object = [[label.ring for label in side] for side in sides]
        is_large = any(ring.storage_size > _LARGE_POLY_WORDS for side in sides for ring, _ in side)
        self.names = _POLYS[:1] if is_large else _POLYS
        if isinstance(source, Lowered):
            launches = source.manifest.end
            if source.is_for_gpu:
                launches = sum(dispatch.records for dispatch in dispatches_of(source.manifest))
            self._words = launches * max(ring.n for ring, _ in sides[1])
            if self._words > MAX_LOWERED_WORDS:
                raise RenError(
                    f"as `low` it is too slow to interpret: its launches cover {self._words} "
                    f"words, and the limit is {MAX_LOWERED_WORDS}"
                )

    def describe(self, trial: int) -> str:
        return self.names[trial]

    def run(self, trial: int, patience: int) -> Results:
        source, labels = self._source, self._interpreted.outputs
        inputs = [
            ArrayMemory(_poly(trial, at, ring).to(domain).residues.astype(ring.dtype.value))
            for at, (ring, domain) in enumerate(source.inputs)
        ]
        outputs = [ArrayMemory(np.zeros(ring.storage_size, ring.dtype.value)) for ring, _ in labels]
        if isinstance(source, Lowered):
            steps = patience * (_LOW_STEPS + _STEPS_FOR_A_WORD * self._words)
            interpret_lowered(source, inputs, outputs, steps)
        else:
            self._interpreted(inputs, outputs)
        names, values = [], []
        for position, (memory, (ring, domain)) in enumerate(zip(outputs, labels, strict=True)):
            words = integers(memory.read()).reshape(-1, ring.n)
            if any(max(limb) >= prime for limb, prime in zip(words, ring.moduli, strict=True)):
                raise RenError(f"result {position} has a word that is not reduced")
            names += [f"result {position} modulo {prime}" for prime in ring.moduli]
            values += Value(ring, domain, words).to(Domain.COEFF).residues.tolist()
        return Results(names, values)


@lru_cache(maxsize=16)
def _poly(trial: int, position: int, ring: RingSpec) -> Value:
    """Cached with its transform, since every pass needs the same."""
    q, rng = ring.q, Random(position)
    numbers = [q - 1] * ring.n
    if trial in (0, 3):
        numbers = rng.choices([0, 1, q - 1, q // 2 - 1, q // 2, q // 2 + 1], k=ring.n)
    if trial == 0:
        numbers = [each if rng.random() < 0.25 else rng.randrange(q) for each in numbers]
    domain = Domain.NTT if trial == 2 else Domain.COEFF
    return Value(ring, domain, to_residues(integers(numbers), ring))


class LowTrials:
    """Each pointer gets a buffer of its own, whose contents are a result too."""

    names = ("small", "extreme", "addresses", "small", "mixed", "random") * 3

    def __init__(self, module: ModuleOp, function: ops.FunctionLike) -> None:
        for each in reachable_functions(function):
            check_executable(each)
        self._module, self._name = module, function.sym_name
        self._parameters = [
            (f"%{name_of(value) or position}", layout_of(value.type))
            for position, value in enumerate(inputs_of(function))
        ]
        results = list(map(layout_of, function.return_types))
        self.signature: object = [layout for _, layout in self._parameters], results

    def _arguments(self, trial: int) -> Iterator[tuple[str, arithmetic.Value]]:
        rng, kind = Random(trial), self.names[trial]
        for name, layout in self._parameters:
            # Some descriptor sets keep addresses in integer registers.
            if layout == POINTER or (layout == I64 and kind == "addresses" and rng.random() < 0.7):
                element = rng.choice([I64, Layout("f64")])
                words = (_number(kind, rng, element) for _ in range(_BUFFER_WORDS))
                patterns = [arithmetic.to_bits(word, element) for word in words]
                yield name, np.array(patterns, np.uint64)
            else:
                lanes = [_number(kind, rng, Layout(layout.element)) for _ in range(layout.lanes)]
                yield name, tuple(lanes) if layout.lanes > 1 else lanes[0]

    def describe(self, trial: int) -> str:
        shown = (
            f"{name} = {'a seeded buffer' if isinstance(value, np.ndarray) else value}"
            for name, value in self._arguments(trial)
        )
        return ", ".join(shown) or "no arguments"

    def run(self, trial: int, patience: int) -> Results:
        arguments = list(self._arguments(trial))
        interpreter = Interpreter(self._module, patience * _LOW_STEPS)
        results, trap = [], None
        try:
            results = interpreter.call(self._name, *(value for _, value in arguments))
        except Trapped as error:
            trap = error.diagnostics[0]
        buffers = [(name, value) for name, value in arguments if isinstance(value, np.ndarray)]
        # As text, NaN equals NaN, and 0.0 differs from -0.0.
        return Results(
            [*(f"result {position}" for position in range(len(results))), *(n for n, _ in buffers)],
            [*([repr(result)] for result in results), *(words.tolist() for _, words in buffers)],
            trap,
        )


def _number(kind: str, rng: Random, element: Layout) -> arithmetic.Value:
    if kind == "mixed":
        kind = rng.choice(["small", "extreme", "random"])
    if element.is_float:
        value = rng.choice(_FLOATS) if kind == "extreme" else rng.uniform(-9, 9)
        return arithmetic.narrow(value, element.bits)
    top = 1 << element.bits - 1
    if kind == "extreme":
        return rng.choice([0, 1, top - 1, top, 2 * top - 1])
    return rng.randrange(2 * top if kind == "random" else min(2 * top, rng.choice([3, 40])))
