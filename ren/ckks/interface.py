"""The messages of a circuit, on which its object and `ren.ckks.wire` must agree."""

from __future__ import annotations

from functools import cached_property

from ren.circuits.lowered import KeyPoly, Routines
from ren.circuits.noise import fresh_variance
from ren.circuits.types import Vector
from ren.ckks import key_parts
from ren.ckks.circuit import Circuit
from ren.ir import Node
from ren.passes.ckks.to_ring import ckks_to_ring
from ren.scheme.messages import ENCRYPTION_KEY, KEYS, Layout, Shape
from ren.scheme.noise import bootstrap_deviation, value_deviation
from ren.scheme.params import Params


def encryption_key_layout(params: Params) -> Layout:
    (ring,) = key_parts.rings_of(key_parts.ENCRYPTION, params)
    return Layout.of_keys(ENCRYPTION_KEY, params, [("b", ring), ("a", ring)])


def _shape(vector: Vector, residuals: int = 0) -> Shape:
    assert vector.level is not None
    return Shape(vector.length, vector.level, vector.is_complex, residuals)


class Interface:
    def __init__(self, circuit: Circuit) -> None:
        if not isinstance(circuit, Circuit):
            raise TypeError(f"the circuit comes first, not {type(circuit).__name__}")
        self._graph, self.params = circuit._graph, circuit.params
        self.inherited = self._graph.inherited or self._graph.noise

    @cached_property
    def routines(self) -> Routines:
        return ckks_to_ring(self._graph)

    @cached_property
    def key_polys(self) -> dict[KeyPoly, Node]:
        """In the order of their message, each with its argument of `routines`."""
        function, constants = self.routines
        args = dict(zip(constants, function.args[2 * len(self._graph.args) :], strict=True))
        return {key: args[key] for key in sorted(it for it in args if isinstance(it, KeyPoly))}

    @property
    def key_names(self) -> list[str]:
        return [f"{poly.key} {'ba'[poly.half]}{poly.digit}" for poly in self.key_polys]

    @property
    def keys(self) -> Layout:
        rings = [arg.known_ring for arg in self.key_polys.values()]
        return Layout.of_keys(KEYS, self.params, zip(self.key_names, rings, strict=True))

    @property
    def arguments(self) -> list[Layout]:
        """With the noise of new ciphertexts, which the results' estimates assume."""
        fresh = fresh_variance(self.params)
        return [
            Layout.of_ciphertext(
                self.params, it, value_deviation(fresh, 1, it.length, it.is_complex)
            )
            for it in (_shape(arg.type) for arg in self._graph.args)
        ]

    @property
    def results(self) -> list[Layout]:
        graph, params = self._graph, self.params
        shapes = [_shape(result.type, len(graph.bootstraps)) for result in graph.results]
        return [
            Layout.of_ciphertext(params, shape, noise, 2.0**-graph.precision)
            for shape, noise in zip(shapes, graph.noise, strict=True)
        ]

    @property
    def residuals(self) -> list[Layout]:
        params, slots = self.params, self.params.bootstrap_slots
        return [
            Layout.of_residual(
                params, it.type.is_complex, bootstrap_deviation(params, it.arg, slots)
            )
            for it in self._graph.bootstraps
        ]
