"""ckks-to-ring: turn each op into calls of ring routines, one for each distinct operation.

Needs: ckks-select-params.
Leaves: a function of polys. It takes the two parts of each argument, and then the keys' polys.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ren.circuits.constants import Array, Constant, padded
from ren.circuits.graph import Graph, Value
from ren.circuits.keys import Key, key_of, rotation_key
from ren.circuits.lowered import KeyPoly, Plaintext, Routines
from ren.circuits.noise import constant_scale
from ren.circuits.types import Kind
from ren.ir import Node, formulas
from ren.ir.formulas import Parts
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.storage import argument
from ren.passes.ckks import routines
from ren.passes.ckks.routines import call
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.ring import Domain, RingSpec
from ren.scheme.params import Params


def ckks_to_ring(graph: Graph, stand_ins: Mapping[Key, Key] | None = None) -> Routines:
    """`stand_ins` are keys to use for others, which they equal on vectors of that period."""
    if graph.params is None or not graph.has_levels:
        raise ValueError("'ckks-to-ring' needs 'ckks-select-params' to run first")
    graph.check_fits(graph.params)
    return _Lowering(graph, graph.params, stand_ins or {}).routines


class _Lowering:
    def __init__(self, graph: Graph, params: Params, stand_ins: Mapping[Key, Key]) -> None:
        self._params, self._stand_ins = params, stand_ins
        self._constants: dict[KeyPoly | Plaintext, Node] = {}
        self._parts: dict[Value, Parts] = {}
        self._args: list[Node] = []
        for arg in graph.args:
            self._parts[arg] = [self._argument(params.rings[arg.level], False) for _ in range(2)]
        rescaled = {value.src[0] for value in graph.values if value.kind is Kind.RESCALE}
        self._fused = {
            value
            for value in rescaled
            if value.kind in (Kind.RELINEARIZE, Kind.DIAGONALS) and graph.uses[value] == 1
        }
        """They end in a division, which the rescale that follows can join."""
        for value in graph.values:
            if value.src:
                self._parts[value] = self._lowered(value, self._operand(value))
        root = Node.sink(*(part for result in graph.results for part in self._parts[result]))
        function = Function(graph.name, tuple(self._args), root)
        self.routines = Routines(function, list(self._constants))

    def _argument(self, ring: RingSpec, is_constant: bool) -> Node:
        self._args.append(argument(len(self._args), Label(ring, Domain.NTT), None, is_constant))
        return self._args[-1]

    def _constant(self, what: KeyPoly | Plaintext, ring: RingSpec) -> Node:
        if what not in self._constants:
            # The next call may bring other keys, so no work on them can be kept.
            self._constants[what] = self._argument(ring, isinstance(what, Plaintext))
        return self._constants[what]

    def _plaintext(self, values: Array, value: Value, ring: RingSpec) -> Node:
        scale = constant_scale(value, self._params)
        return self._constant(Plaintext(Constant(values), scale, ring), ring)

    def _key(self, key: Key, level: int) -> tuple[Parts, int]:
        """The polys of the digits that this level has, and the Galois element."""
        params, key = self._params, self._stand_ins.get(key, key)
        digits = range(-(-len(params.rings[level].moduli) // params.digit))
        polys = (KeyPoly(key.whole, digit, half) for digit in digits for half in (0, 1))
        return [self._constant(poly, params.key_ring) for poly in polys], key.element(params)

    def _operand(self, value: Value) -> Parts:
        """The first, without the limbs that the op drops."""
        level = value.level + (value.kind is Kind.RESCALE)
        parts = self._parts[value.src[0]]
        is_done = value.src[0] in self._fused
        return parts if is_done else [part.to_ring(self._params.rings[level]) for part in parts]

    def _lowered(self, value: Value, x: Parts) -> Parts:
        params, other = self._params, self._parts[value.src[-1]]
        match value.kind:
            case Kind.ADD:
                return call(routines.add, x, other)
            case Kind.SUB:
                return call(routines.subtract, x, other)
            case Kind.MUL:
                return call(routines.tensor, x, other)
            case Kind.ADD_PLAIN:
                return [*self._add_plain(value, x[:1]), *x[1:]]
            case Kind.MUL_PLAIN | Kind.ADJUST:
                return self._multiply_plain(value, x)
            case Kind.DIAGONALS:
                divide = routines.divide_rescale if value in self._fused else routines.divide
                return call(divide, self._extended_diagonals(value, x), params)
            case Kind.RESCALE if value.src[0] not in self._fused:
                return call(formulas.rescale, x)
        if not (key := key_of(value)):
            return x
        polys, element = self._key(key, value.level)
        if value.kind is not Kind.RELINEARIZE:
            return call(routines.rotate, x, polys, params, element)
        formula = routines.relinearize_rescale if value in self._fused else routines.relinearize
        return call(formula, x, polys, params)

    def _add_plain(self, value: Value, x: Parts) -> Parts:
        constant, length = value.arg, value.type.length
        if constant.is_number and not constant.is_complex and length == value.type.period:
            number = _rounded(float(constant.array), constant_scale(value, self._params))
            return call(routines.add_number, x, number)
        values = np.broadcast_to(constant.array, length)
        return call(routines.add, x, [self._plaintext(values, value, x[0].known_ring)])

    def _multiply_plain(self, value: Value, x: Parts) -> Parts:
        if value.arg and not value.arg.is_number:
            values = np.broadcast_to(value.arg.array, value.type.length)
            return call(
                routines.multiply_plain, x, [self._plaintext(values, value, x[0].known_ring)]
            )
        number = complex(value.arg.array if value.arg else 1)
        scale = constant_scale(value, self._params)
        if number.imag:
            factors = _rounded(number.real, scale), _rounded(number.imag, scale)
            return call(routines.scale_complex, x, *factors)
        return call(routines.scale, x, _rounded(number.real, scale))

    def _extended_diagonals(self, value: Value, x: Parts) -> Parts:
        params, split = self._params, value.arg
        ring = routines.extended_ring(x[0].known_ring, params)
        # A giant step rotates a sum of products, so their plaintexts are first turned back.
        rows: dict[int, dict[int, Node]] = {}
        babies = sorted({0, *split.baby_steps})
        diagonals = zip(split.offsets, padded(split.rows.array, value.type.length), strict=True)
        for offset, row in sorted(diagonals, key=lambda each: each[0]):
            giant, baby = offset - offset % split.baby, babies.index(offset % split.baby)
            rows.setdefault(giant, {})[baby] = self._plaintext(np.roll(row, giant), value, ring)
        keys = [self._key(rotation_key(at, value.src[0].type), value.level) for at in babies[1:]]
        sums = call(
            routines.baby_steps,
            x,
            [poly for polys, _ in keys for poly in polys],
            [plaintext for row in rows.values() for plaintext in row.values()],
            params,
            routines.Layout(tuple(map(tuple, rows.values()))),
            *(element for _, element in keys),
        )
        total: Parts = ()
        for giant, inner in zip(rows, zip(sums[::2], sums[1::2], strict=True), strict=True):
            if giant:
                key, element = self._key(rotation_key(giant, value.type), value.level)
                total = call(routines.giant_step, total, inner, key, params, element)
            else:
                total = inner
        return total


def _rounded(number: float, scale: float) -> int:
    if not np.isfinite(number * scale):
        raise ValueError(f"the constant {number:g} is too large to encode")
    return round(number * scale)


STEP = Step.on(Form.CIRCUIT, ckks_to_ring)
