"""A function of ciphertexts with its code and its plaintexts, ready for any keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ren.circuits.graph import Graph
from ren.circuits.keys import Key
from ren.circuits.lowered import Plaintext
from ren.ckks.evaluation import EvaluationKeys
from ren.ckks.operands import encoded, key_poly
from ren.ckks.residuals import Residual
from ren.frontend.program import Program
from ren.passes.ckks.to_ring import ckks_to_ring
from ren.poly import Poly


class Linked:
    def __init__(self, graph: Graph, device: str | None, stand_ins: Mapping[Key, Key]) -> None:
        function, constants = ckks_to_ring(graph, stand_ins)
        # Linking refuses a program that memory cannot hold, so it comes before any encoding.
        self.program = Program(function, device)
        self._constants = [
            encoded(each, device) if isinstance(each, Plaintext) else each for each in constants
        ]
        self._results = len(graph.results)
        self._bootstraps = [(each.type.is_complex, each.arg) for each in graph.bootstraps]

    def arguments(self, keys: EvaluationKeys, parts: Sequence[Poly]) -> list[Poly]:
        given = (it if isinstance(it, Poly) else key_poly(keys, it) for it in self._constants)
        return [*parts, *given]

    def __call__(
        self, keys: EvaluationKeys, parts: Sequence[Poly]
    ) -> tuple[list[tuple[Poly, ...]], list[Residual]]:
        """The parts of each result, and the residual of each bootstrap."""
        polys = self.program(*self.arguments(keys, parts))
        pairs = [polys[place : place + 2] for place in range(0, len(polys), 2)]
        checked = zip(pairs[self._results :], self._bootstraps, strict=True)
        residuals = [Residual.of(pair, keys.params, *each) for pair, each in checked]
        return pairs[: self._results], residuals
