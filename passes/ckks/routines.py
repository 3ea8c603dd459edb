"""The formulas of the `ckks` ops, beyond those of `ren.ir.formulas`. Each becomes a routine.

A linear transform is double-hoisted (ePrint 2020/1203). Its operand is lifted once for all baby
steps, and everything stays *extended*: times the special modulus, and under its primes too. Only
the part that a giant step switches, and the final sum, are divided by that modulus again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count, zip_longest

from ren.ir import Node, Op, formulas
from ren.ir.formulas import Digits, Parts
from ren.ir.function import Function
from ren.ir.op import Label, Operand, Scalar
from ren.ir.routine import Routine, label_of
from ren.ir.storage import argument, held_in
from ren.ring import Domain, Residue, RingSpec
from ren.scheme.params import Params


class Static:
    """An argument that shapes a routine, and so is hashable."""


@dataclass(frozen=True)
class Layout(Static):
    """Of a matrix: for each giant step, which of the baby steps have a plaintext, by number.

    Baby step 0 is no rotation.
    """

    rows: tuple[tuple[int, ...], ...]
    packing: int = 1
    """How many plaintexts share a poly."""


_Static = Params | RingSpec | Static
_Passed = tuple[int, ...] | _Static | None
"""How a routine gets an argument: as some of its polys, as it is, or as its next operand."""


def call(formula: Callable[..., Parts], *arguments: Parts | _Static | int) -> Parts:
    """`formula`, as a call of its routine for these types. Integers become operands."""
    places: dict[Node, int] = {}

    def passed(given: Parts | _Static | int) -> _Passed:
        if isinstance(given, int | _Static):
            return None if isinstance(given, int) else given
        return tuple([places.setdefault(poly, len(places)) for poly in given])

    signature = tuple(map(passed, arguments))
    routine = _routine(formula, tuple(map(label_of, places)), signature)
    return routine([*places], tuple([each for each in arguments if isinstance(each, int)]))


@lru_cache(maxsize=1024)
def _routine(
    formula: Callable[..., Parts], types: tuple[Label, ...], signature: tuple[_Passed, ...]
) -> Routine:
    args = tuple(argument(position, label, None) for position, label in enumerate(types))
    operands = map(Operand, count())
    given = [
        [args[at] for at in each] if isinstance(each, tuple) else each or next(operands)
        for each in signature
    ]
    results = Node.sink(*_in_ntt(formula(*given)))
    return Routine.of(Function(formula.__name__, args, results), signature.count(None))


def _digits(params: Params) -> Digits:
    return Digits(len(params.special), params.digit, Residue.BALANCED)


def extended_ring(ring: RingSpec, params: Params) -> RingSpec:
    return ring.with_moduli(ring.moduli + params.special)


def add(x: Parts, y: Parts) -> Parts:
    return [a + b if a and b else a or b for a, b in zip_longest(x, y)]


def subtract(x: Parts, y: Parts) -> Parts:
    return [a - b if a and b else a or -b for a, b in zip_longest(x, y)]


def scale(x: Parts, factor: Scalar) -> Parts:
    return [part.apply(Op.SCALE, arg=factor) for part in x]


def relinearize(x: Parts, key: Parts, params: Params) -> Parts:
    return formulas.relinearize(x, key, _digits(params))


def relinearize_rescale(x: Parts, key: Parts, params: Params) -> Parts:
    """Together, the two divisions share their transforms."""
    return formulas.rescale(relinearize(x, key, params))


def rotate(x: Parts, key: Parts, params: Params, element: Scalar) -> Parts:
    return formulas.apply_galois(x, key, _digits(params), element)


def _lifted(poly: Node, params: Params) -> Parts:
    return formulas.lift_digits(poly, params.special, _digits(params))


def _extended(x: Parts, params: Params) -> Parts:
    ring = x[0].known_ring
    zero = Node.const(0).as_ring(special := ring.with_moduli(params.special), Domain.NTT)
    extended = extended_ring(ring, params)
    return [part.apply(Op.JOIN, zero, arg=extended) for part in scale(x, special.q % ring.q)]


def _permuted(polys: Parts, element: Scalar) -> Parts:
    return [poly.apply(Op.AUTOMORPHISM, arg=element) for poly in polys]


def _switched(first: Node, digits: Parts, key: Parts) -> Parts:
    return add([formulas.inner_product(digits, key[side::2]) for side in (0, 1)], [first])


def rotation_sum(operands: Parts, keys: Parts, params: Params, *elements: Scalar) -> Parts:
    """A ciphertext and a key for each element. Equal ones are lifted once, and the sum is divided
    once."""
    firsts, digits = list[Parts](), list[Node]()
    for first, second, element in zip(operands[::2], operands[1::2], elements, strict=True):
        firsts.append(_permuted([first], element))
        digits += _permuted(_in_ntt(_lifted(second, params)), element)
    sums = [formulas.inner_product(digits, keys[side::2]) for side in (0, 1)]
    return add(divide(sums, params), reduce(add, firsts))


def baby_steps(
    x: Parts, keys: Parts, plaintexts: Parts, params: Params, layout: Layout, *elements: Scalar
) -> Parts:
    """For each giant step, the extended sum of its plaintexts times rotations of `x`.

    As one routine it works prime by prime, so the rotations need never leave the cache.
    """
    babies, digits = [_extended(x, params)], _in_ntt(_lifted(x[1], params))
    size, ring = 2 * len(digits), digits[0].known_ring
    weights = iter(_in_ntt([plaintext.to_ring(ring) for plaintext in plaintexts]))
    if (run := layout.packing) > 1:
        weights = (poly.apply(Op.SPREAD, arg=run + at) for poly in weights for at in range(run))
    for place, element in enumerate(elements):
        first, *turned = _permuted([babies[0][0], *digits], element)
        babies.append(_switched(first, turned, keys[size * place : size * (place + 1)]))
    sums = []
    for steps in layout.rows:
        row = [next(weights) for _ in steps]
        sums += [formulas.inner_product([babies[at][side] for at in steps], row) for side in (0, 1)]
    return sums


def _in_ntt(polys: Parts) -> Parts:
    return [held_in(poly, Domain.NTT) for poly in polys]


def giant_step(total: Parts, x: Parts, key: Parts, params: Params, element: Scalar) -> Parts:
    """`total`, which may have no parts, plus a rotation of `x`. All are extended."""
    first, second = _permuted(x, element)
    return add(total, _switched(first, _lifted(divide([second], params)[0], params), key))


def divide(x: Parts, params: Params) -> Parts:
    return [part.apply(Op.RESCALE, arg=part.known_ring[: -len(params.special)]) for part in x]


def raise_modulus(
    x: Parts, to_sparse: Parts, from_sparse: Parts, raised: Params, ring: RingSpec
) -> Parts:
    """The same integers under more primes. They decrypt to the message plus multiples of the old
    modulus, which are few because the secret is sparse meanwhile (ePrint 2022/024)."""
    first, second = add(formulas.key_switch(x[1:], to_sparse, _digits(raised)), x[:1])
    lifted = second.to_ring(extended_ring(ring, raised))
    switched = divide([formulas.inner_product([lifted], [half]) for half in from_sparse], raised)
    return add(switched, [first.to_ring(ring)])


def divide_rescale(x: Parts, params: Params) -> Parts:
    return formulas.rescale(divide(x, params))
