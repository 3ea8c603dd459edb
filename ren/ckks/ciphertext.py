"""Encrypted vectors. An operation on them is a circuit of its own, which runs at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import hypot, sqrt
from typing import Self

from ren.circuits.graph import Graph, Value
from ren.circuits.keys import keys_of
from ren.circuits.lowered import Plaintext
from ren.circuits.noise import blind_noise
from ren.circuits.types import Kind, Vector
from ren.ckks.encrypted import Encrypted
from ren.ckks.evaluation import current_keys
from ren.ckks.linked import Linked
from ren.ckks.operands import encoded, key_poly, stand_ins
from ren.ckks.operators import Operators
from ren.ckks.residuals import merged
from ren.ir.routine import instantiated
from ren.passes.ckks.lower_linear import ckks_lower_linear
from ren.passes.ckks.lower_polynomials import ckks_lower_polynomials
from ren.passes.ckks.manage_levels import with_levels
from ren.passes.ckks.simplify import ckks_simplify
from ren.passes.ckks.to_ring import ckks_to_ring
from ren.poly import Poly, realize
from ren.ring import Domain
from ren.scheme.bootstrapping import checked_bound
from ren.scheme.noise import bootstrap_deviation


class Ciphertext(Operators, Encrypted):
    """An encrypted vector. Products and rotations need `with keys:` around them."""

    def _apply(self, expression: Callable[..., Value], *others: Operators) -> Self:
        given = [each for each in (self, *others) if isinstance(each, Ciphertext)]
        if len(given) <= len(others):
            raise TypeError("a compiled function cannot capture a ciphertext; make it an argument")
        owner = current_keys() or self
        for each in given:
            each.check_belongs_to(owner.params, owner.fingerprint)
        args = {
            each: Value.argument(position, Vector(each.length, each.is_complex))
            for position, each in enumerate(dict.fromkeys(given))
        }
        result = expression(*(args[each] for each in given))
        graph = Graph("operation", tuple(args.values()), (result,), params=self.params)
        graph = ckks_lower_linear(ckks_lower_polynomials(ckks_simplify(graph)))
        return self._run(with_levels(graph, [each.level for each in args]), list(args))

    def _run(self, graph: Graph, operands: Sequence[Ciphertext]) -> Self:
        """`graph` has levels, and one result."""
        (result,), keys, needed = graph.results, current_keys(), keys_of(graph)
        if result is graph.args[0]:
            return replace(self)
        if needed and not keys:
            raise ValueError(f"this needs the key for {needed[0]}; do it inside `with keys:`")
        function, constants = ckks_to_ring(graph, stand_ins(keys, needed) if keys else {})
        polys = [part for each in operands for part in each.parts]
        for constant in constants:
            if isinstance(constant, Plaintext):
                polys.append(encoded(constant, polys[0].device))
            elif keys:
                polys.append(key_poly(keys, constant))
        nodes = [poly._held_in(Domain.NTT)._graph for poly in polys]
        realize(parts := tuple(map(Poly, instantiated(function, nodes, ()).src)))
        residuals = merged(residual for each in operands for residual in each.residuals)
        noise = blind_noise(graph, self.params, [each.noise for each in operands], bool(residuals))
        length, is_complex = result.type[:2]
        return replace(
            self,
            parts=parts,
            length=length,
            is_complex=is_complex,
            noise=noise,
            tolerance=None,
            residuals=residuals,
        )

    def bootstrap(self, bound: float | None = None) -> Self:
        """The same values at the top level. Their real and imaginary parts may be up to `bound` in
        size, which is 1 by default. If any was much larger, `decrypt` refuses what comes of it."""
        bound, params, keys = checked_bound(bound), self.params, current_keys()
        params.check_bootstrap_of(self.length, bound)
        if not keys:
            raise ValueError("this needs the keys for bootstrapping; do it inside `with keys:`")
        self.check_belongs_to(keys.params, keys.fingerprint)
        # Real values keep their imaginary parts too: `decrypt` measures the noise in those.
        arg = Value.argument(0, Vector(params.bootstrap_slots, True, 0))
        result = Value(Kind.BOOTSTRAP, [arg], bound, params.depth)
        graph, operand = Graph("main", (arg,), (result,), params=params), self._at_level(0)
        device = operand.parts[0].device
        linked = keys.programs.get((result, device), lambda: Linked(graph, device, {}))
        (parts,), residuals = linked(keys, operand.parts)
        added = bootstrap_deviation(params, bound, self.length) * sqrt(1 + self.is_complex)
        return replace(
            self,
            parts=parts,
            noise=hypot(operand.noise, added),
            tolerance=None,
            residuals=merged([*self.residuals, *residuals]),
        )

    def _at_level(self, level: int) -> Self:
        arg = Value.argument(0, Vector(self.length, self.is_complex, self.level))
        if level == self.level:
            return self
        lowered = Value(Kind.ADJUST, [arg], level=level + 1).apply(Kind.RESCALE)
        return self._run(Graph("adjust", (arg,), (lowered,), params=self.params), [self])
