"""ckks-to-ring: turn each op into calls of ring routines, one for each distinct operation.

Needs: ckks-select-params.
Leaves: a function of polys. It takes the two parts of each argument, and then the keys' polys.
After the results' parts it gives those of each bootstrap's residual.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from ren.circuits.constants import Array, Constant, padded
from ren.circuits.graph import Graph, Value
from ren.circuits.keys import FROM_SPARSE, TO_SPARSE, Key, giant_links, key_of, rotation_key
from ren.circuits.lowered import KeyPoly, Plaintext, Routines
from ren.circuits.noise import constant_scale
from ren.circuits.types import Kind
from ren.ir import Node, formulas
from ren.ir.formulas import Parts
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.routine import Routine
from ren.ir.storage import argument
from ren.passes.ckks import bootstrap, routines
from ren.passes.ckks.combinations import Combination, Term
from ren.passes.ckks.routines import call
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.ring import Domain, RingSpec
from ren.scheme.bootstrapping import checked_bound, has_room_for_both
from ren.scheme.encoding import period_of
from ren.scheme.packing import run_length
from ren.scheme.params import Params, Tier

WHOLE_BYTES = 768 << 20
"""Of a function's diagonals. Past this they are kept as coefficients, in a limb or two, and each
use pays a transform for every limb."""
LEAST_PACKING = 8
"""Short diagonals share polys, if this many fit in one. NumPy transforms them, which is slower."""
_MOST_SUMMED = 16
"""Rotations in one routine."""
_Constants = list[KeyPoly | Plaintext]


def ckks_to_ring(graph: Graph, stand_ins: Mapping[Key, Key] | None = None) -> Routines:
    """`stand_ins` are keys to use for others, which they equal on vectors of that period."""
    if graph.params is None or not graph.has_levels:
        raise ValueError("'ckks-to-ring' needs 'ckks-select-params' to run first")
    graph.check_fits(graph.params)
    signature = _Signature(graph.params, stand_ins or {})
    arguments = [signature.ciphertext(arg.level) for arg in graph.args]
    return signature.routines(graph.name, _Lowering(graph, signature, arguments).results)


@lru_cache(maxsize=32)
def _bootstrap(params: Params, is_complex: bool, bound: float) -> tuple[Routine, _Constants]:
    """It gives the result and the residual. After the operand, it takes these constants."""
    signature = _Signature(params, {})
    x = signature.ciphertext(0)
    low = _Lowering(bootstrap.to_coefficients(params, bound), signature, [x], Tier.LOW).results
    to_values, tier = bootstrap.to_values(params, is_complex, bound), params.tiers[Tier.RAISED]
    keys = [signature.key(key, 0)[0] for key in (TO_SPARSE, FROM_SPARSE)]
    raised = call(routines.raise_modulus, low, *keys, tier, tier.rings[to_values.args[0].level])
    y = _Lowering(to_values, signature, [raised], Tier.HIGH).results
    residual = _Lowering(bootstrap.residual(params), signature, [y, x]).results
    function, constants = signature.routines("bootstrap", [*y, *residual])
    return Routine.of(function), constants


class _Signature:
    """The arguments of the function that is being made: ciphertexts first, then constants."""

    def __init__(self, params: Params, stand_ins: Mapping[Key, Key]) -> None:
        self.params, self._stand_ins = params, stand_ins
        self._args: list[Node] = []
        self._constants: dict[KeyPoly | Plaintext, Node] = {}
        self._whole: dict[tuple[Constant, RingSpec], bool] = {}
        self._room = WHOLE_BYTES

    def routines(self, name: str, results: Parts) -> Routines:
        return Routines(Function(name, tuple(self._args), Node.sink(*results)), [*self._constants])

    def _argument(self, label: Label, is_constant: bool) -> Node:
        self._args.append(argument(len(self._args), label, None, is_constant))
        return self._args[-1]

    def ciphertext(self, level: int) -> Parts:
        label = Label(self.params.rings[level], Domain.NTT)
        return [self._argument(label, False) for _ in range(2)]

    def constant(self, what: KeyPoly | Plaintext) -> Node:
        if what not in self._constants:
            if isinstance(what, Plaintext):
                self._constants[what] = self._argument(Label(what.ring, what.domain), True)
            else:  # The next call may bring other keys, so no work on them can be kept.
                ring = self.params.tiers[what.key.tier].key_ring
                self._constants[what] = self._argument(Label(ring, Domain.NTT), False)
        return self._constants[what]

    def key(self, key: Key, level: int) -> tuple[Parts, int]:
        """The polys of the digits that this level has, and the Galois element."""
        params, key = self.params.tiers[key.tier], self._stand_ins.get(key, key)
        digits = range(-(-len(params.rings[level].moduli) // params.digit))
        polys = (KeyPoly(key.whole, digit, half) for digit in digits for half in (0, 1))
        return [self.constant(poly) for poly in polys], key.element(params)

    def storage(self, rows: Constant, scale: float, ring: RingSpec) -> Label:
        """How to keep these diagonals. No coefficient is larger than the mean of a row's sizes."""
        if (rows, ring) not in self._whole:
            size = len(rows.array) * ring.nbytes
            self._whole[rows, ring] = size <= self._room
            self._room -= size * self._whole[rows, ring]
        if self._whole[rows, ring]:
            return Label(ring, Domain.NTT)
        largest = float(np.abs(rows.array).mean(1).max()) * scale + 1
        tails = (ring[-limbs:] for limbs in range(1, len(ring.moduli)))
        return Label(next((each for each in tails if each.q > 2 * largest), ring), Domain.COEFF)


class _Lowering:
    def __init__(
        self,
        graph: Graph,
        signature: _Signature,
        arguments: Sequence[Parts],
        tier: Tier = Tier.USER,
    ) -> None:
        self._signature, self._tier, self._params = signature, tier, signature.params.tiers[tier]
        self._values = dict(zip(graph.args, map(Combination.of, arguments), strict=True))
        self._residuals: list[Node] = []
        rescaled = {value.src[0] for value in graph.values if value.kind is Kind.RESCALE}
        self._fused = {
            value
            for value in rescaled
            if value.kind in (Kind.RELINEARIZE, Kind.DIAGONALS) and graph.uses[value] == 1
        }
        """They end in a division, which the rescale that follows can join."""
        self._summed = _summed_rotations(graph)
        for value in graph.values:
            if value.src:
                made = self._lowered(value, self._operand(value))
                is_shared = graph.uses[value] > 1
                self._values[value] = Combination.of(made.parts()) if is_shared else made
        self.results = [part for result in graph.results for part in self._values[result].parts()]
        self.results += self._residuals

    def _plaintext(self, values: Array, value: Value, label: Label) -> Node:
        scale = constant_scale(value, self._params)
        return self._signature.constant(Plaintext(Constant(_one_period(values)), scale, *label))

    def _key(self, key: Key, level: int) -> tuple[Parts, int]:
        return self._signature.key(key._replace(tier=self._tier), level)

    def _operand(self, value: Value) -> Combination:
        """The first, without the limbs that the op drops."""
        x = self._values[value.src[0]]
        is_whole = value.kind in (Kind.RESCALE, Kind.BOOTSTRAP)
        return x if is_whole else x.within(self._params.rings[value.level])

    def _lowered(self, value: Value, x: Combination) -> Combination:
        other = self._values[value.src[-1]]
        match value.kind:
            case Kind.ADD:
                return x.plus(other)
            case Kind.SUB:
                return x.plus(other.times(-1))
            case Kind.MUL:
                return Combination.of(x.parts(), other.parts())
            case Kind.ADD_PLAIN:
                return x.plus(self._clear_term(value))
            case Kind.MUL_PLAIN | Kind.ADJUST:
                return self._multiply_plain(value, x)
            case Kind.CAST:
                return x
            case Kind.ROTATE if group := self._summed.get(value):
                return self._rotation_sum(group) if value is group[-1] else Combination(())
        return Combination.of(self._called(value, x.parts()))

    def _rotation_sum(self, rotations: Sequence[Value]) -> Combination:
        operands = [part for each in rotations for part in self._operand(each).parts()]
        keys = [self._key(rotation_key(each.arg, each.type), each.level) for each in rotations]
        polys, elements = [poly for key, _ in keys for poly in key], [it for _, it in keys]
        return Combination.of(call(routines.rotation_sum, operands, polys, self._params, *elements))

    def _called(self, value: Value, x: Parts) -> Parts:
        params = self._params
        match value.kind:
            case Kind.DIAGONALS:
                divide = routines.divide_rescale if value in self._fused else routines.divide
                return call(divide, self._extended_diagonals(value, x), params)
            case Kind.BOOTSTRAP:
                return self._bootstrapped(value, x)
            case Kind.RESCALE if value.src[0] not in self._fused:
                return call(formulas.rescale, x)
        if not (key := key_of(value)):
            return x
        polys, element = self._key(key, value.level)
        if value.kind is not Kind.RELINEARIZE:
            return call(routines.rotate, x, polys, params, element)
        formula = routines.relinearize_rescale if value in self._fused else routines.relinearize
        return call(formula, x, polys, params)

    def _bootstrapped(self, value: Value, x: Parts) -> Parts:
        params = self._params
        keeps_both = value.type.is_complex or has_room_for_both(params.n, params.bootstrap_slots)
        routine, constants = _bootstrap(params, keeps_both, checked_bound(value.arg))
        results = routine([*x, *map(self._signature.constant, constants)])
        self._residuals += results[2:]
        return results[:2]

    def _vector(self, value: Value) -> Parts:
        """The constant of an `add_plain` or a `mul_plain`."""
        values = np.broadcast_to(value.arg.array, value.type.length)
        return [self._plaintext(values, value, Label(self._params.rings[value.level], Domain.NTT))]

    def _number(self, value: Value) -> tuple[int, int]:
        number = complex(value.arg.array if value.arg else 1)
        scale = constant_scale(value, self._params)
        return _rounded(number.real, scale), _rounded(number.imag, scale)

    def _clear_term(self, value: Value) -> Combination:
        if value.arg.is_number and value.type.length == value.type.period:
            return Combination((Term((), *self._number(value)),))
        return Combination.of(self._vector(value))

    def _multiply_plain(self, value: Value, x: Combination) -> Combination:
        if value.arg and not value.arg.is_number:
            return Combination.of(x.parts(), self._vector(value))
        return x.times(*self._number(value))

    def _diagonals(self, vectors: Array, value: Value, ring: RingSpec) -> tuple[Parts, int]:
        """Their plaintexts, and how many vectors each of those holds."""
        scale = constant_scale(value, self._params)
        if (run := run_length(ring.n, vectors.shape[1])) < LEAST_PACKING:
            label = self._signature.storage(value.arg.rows, scale, ring)
            return [self._plaintext(vector, value, label) for vector in vectors], 1
        packs = np.split(vectors, range(run, len(vectors), run))
        return [self._signature.constant(Plaintext(Constant(it), scale, ring)) for it in packs], run

    def _extended_diagonals(self, value: Value, x: Parts) -> Parts:
        params, split = self._params, value.arg
        ring = routines.extended_ring(x[0].known_ring, params)
        # A giant step rotates a sum of products, so their plaintexts are first turned back.
        rows: dict[int, dict[int, Array]] = {}
        babies = sorted({0, *split.baby_steps})
        periods = _one_period(padded(split.rows.array, value.type.length))
        diagonals = zip(split.offsets, periods, strict=True)
        for offset, row in sorted(diagonals, key=lambda each: each[0]):
            giant, baby = offset - offset % split.baby, babies.index(offset % split.baby)
            rows.setdefault(giant, {})[baby] = np.roll(row, giant)
        vectors = np.array([vector for row in rows.values() for vector in row.values()])
        plaintexts, packing = self._diagonals(vectors, value, ring)
        keys = [self._key(rotation_key(at, value.src[0].type), value.level) for at in babies[1:]]
        sums = call(
            routines.baby_steps,
            x,
            [poly for polys, _ in keys for poly in polys],
            plaintexts,
            params,
            routines.Layout(tuple(map(tuple, rows.values())), packing),
            *(element for _, element in keys),
        )
        totals = {giant: sums[2 * place : 2 * place + 2] for place, giant in enumerate(rows)}
        for giant, onto in reversed(giant_links(value).items()):
            key, element = self._key(rotation_key(giant - onto, value.type), value.level)
            total = totals.get(onto, ())
            totals[onto] = call(routines.giant_step, total, totals[giant], key, params, element)
        return totals[0]


def _summed_rotations(graph: Graph) -> dict[Value, list[Value]]:
    """For each rotation that is only added to others, those that it is computed with, in order."""
    totals: dict[Value, Value] = {}
    for value in reversed(graph.values):
        if value.kind is Kind.ADD:
            alone = (term for term in value.src if graph.uses[term] == 1)
            totals |= dict.fromkeys(alone, totals.get(value, value))
    terms: dict[Value, list[Value]] = {}
    for value in graph.values:
        if value in totals and value.kind is Kind.ROTATE and key_of(value):
            terms.setdefault(totals[value], []).append(value)
    most = _MOST_SUMMED
    groups = (each[at : at + most] for each in terms.values() for at in range(0, len(each), most))
    return {value: group for group in groups if len(group) > 1 for value in group}


def _one_period(values: Array) -> Array:
    """The shortest vector that fills the slots alike. It is cheaper to encode and to keep."""
    while (length := values.shape[-1]) == period_of(length) > 1:
        if (values[..., : length // 2] != values[..., length // 2 :]).any():
            break
        values = values[..., : length // 2]
    return values


def _rounded(number: float, scale: float) -> int:
    if not np.isfinite(number * scale):
        raise ValueError(f"the constant {number:g} is too large to encode")
    return round(number * scale)


STEP = Step.on(Form.CIRCUIT, ckks_to_ring)
