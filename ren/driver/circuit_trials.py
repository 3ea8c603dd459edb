"""Evaluating a function of ciphertexts in the clear, on inputs that depend only on its types."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ren.circuits.evaluation import evaluate
from ren.circuits.graph import Graph
from ren.driver.trials import Results

_TOLERANCE = 1e-8


@dataclass(eq=False)
class _Rounded:
    """Passes reorder sums of floats, so two values are equal if they are near."""

    value: complex
    slack: float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Rounded) and not abs(self.value - other.value) > self.slack

    def __str__(self) -> str:
        return f"{self.value:.9g}"


class CircuitTrials:
    names = ("seeded values from -1 to 1", "seeded values from 0 to 1")

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        sides = (graph.args, graph.results)
        self.signature: object = [[value.type[:2] for value in side] for side in sides]

    def describe(self, trial: int) -> str:
        return self.names[trial]

    def run(self, trial: int, patience: int) -> Results:
        rng, arguments = np.random.default_rng(trial), []
        for arg in self._graph.args:
            real, imaginary = rng.uniform(trial - 1, 1, (2, arg.type.length))
            arguments.append((real + 1j * imaginary) / 2 if arg.type.is_complex else real)
        results = evaluate(self._graph, arguments)
        slacks = [_TOLERANCE * (1 + np.abs(result).max()) for result in results]
        return Results(
            [f"result {position}" for position in range(len(results))],
            [
                [_Rounded(v, slack) for v in each]
                for each, slack in zip(results, slacks, strict=True)
            ],
        )
