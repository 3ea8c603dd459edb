"""Encrypted values, and functions of them. Equal fields give the same value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import hypot, sqrt
from operator import attrgetter, index
from threading import RLock
from typing import Any
from weakref import WeakValueDictionary

from numpy.typing import ArrayLike

from ren.circuits.constants import Array, Constant
from ren.circuits.types import Kind, Vector, infer, levels_spent
from ren.ir.walk import postorder
from ren.scheme.params import Params
from ren.support.forks import fork_safe

MAX_PRECISION = 52

_interned: WeakValueDictionary[tuple[object, ...], Value] = WeakValueDictionary()
_interning = fork_safe(RLock())


class Value:
    __slots__ = ("__weakref__", "arg", "depth", "kind", "spent", "src", "type")
    kind: Kind
    src: tuple[Value, ...]
    arg: Any
    type: Vector
    spent: int
    """The levels that its own op spends."""
    depth: int
    """The most levels spent on any path from an argument or a bootstrap."""

    def __new__(
        cls, kind: Kind, src: Iterable[Value] = (), arg: Any = None, level: int | None = None
    ) -> Value:
        value = object.__new__(cls)
        value.kind, value.src, value.arg = kind, tuple(src), arg
        types = [source.type for source in value.src]
        value.type = infer(kind, types, arg, level)
        below = max((source.depth for source in value.src), default=0)
        value.spent = levels_spent(kind, types, arg)
        value.depth = 0 if kind is Kind.BOOTSTRAP else below + value.spent
        with _interning:
            return _interned.setdefault((kind, value.src, arg, value.type), value)

    def __repr__(self) -> str:
        return f"Value({self.kind.name}, {self.type})"

    @staticmethod
    def argument(position: int, type_: Vector) -> Value:
        return Value(Kind.ARG, (), (position, type_))

    @property
    def level(self) -> int:
        assert self.type.level is not None, f"{self!r} has no level yet"
        return self.type.level

    def apply(self, kind: Kind, arg: Any = None) -> Value:
        return Value(kind, (self,), arg)

    def with_src(self, *src: Value) -> Value:
        return self if src == self.src else Value(self.kind, src, self.arg, self.type.level)

    def plus(self, clear: ArrayLike) -> Value:
        return self.apply(Kind.ADD_PLAIN, Constant(clear))

    def times(self, clear: ArrayLike) -> Value:
        return self.apply(Kind.MUL_PLAIN, Constant(clear))

    def cast(self, length: int, is_complex: bool) -> Value:
        """The same slots, which must already be those of such a vector."""
        inner = self.src[0] if self.kind is Kind.CAST and length <= self.type.length else self
        shape = length, is_complex
        return inner if inner.type[:2] == shape else inner.apply(Kind.CAST, shape)

    def __add__(self, other: Value) -> Value:
        return Value(Kind.ADD, (self, other))

    def __sub__(self, other: Value) -> Value:
        return Value(Kind.SUB, (self, other))

    def __mul__(self, other: Value) -> Value:
        return Value(Kind.MUL, (self, other))


@dataclass(frozen=True)
class Inputs:
    """What is known of one argument's values. It goes once the parameters are chosen."""

    samples: Array | None = None
    """A row for each sample."""
    range: tuple[float, float] | None = None

    def checked(self, vector: Vector) -> Inputs:
        if self.samples is None:
            return self
        if self.samples.shape[1:] != (vector.length,) or not len(self.samples):
            raise ValueError(f"the samples of an argument must be rows of {vector.length} values")
        if self.samples.dtype.kind == "c" and not vector.is_complex:
            raise ValueError("the samples of a real argument must be real")
        return self


def checked_precision(bits: int) -> int:
    if not 0 <= index(bits) <= MAX_PRECISION:
        raise ValueError(f"the precision must be from 0 to {MAX_PRECISION} bits, not {bits}")
    return index(bits)


@dataclass(frozen=True, eq=False)
class Graph:
    """A function of encrypted vectors, and what its parameters must provide."""

    name: str
    args: tuple[Value, ...]
    results: tuple[Value, ...]
    precision: int = 16
    security: int | None = 128
    params: Params | None = None
    inputs: Sequence[Inputs] = field(default=(), repr=False)
    noise: tuple[float, ...] = ()
    """For each result, the deviation of its error. `ckks-select-params` estimates it."""
    inherited: tuple[float, ...] = ()
    """The part of each that comes from the arguments, if bootstraps add far more than that."""

    @cached_property
    def values(self) -> list[Value]:
        """Each after its operands."""
        return postorder((*self.args, *self.results), attrgetter("src"))

    @cached_property
    def uses(self) -> Counter[Value]:
        return Counter([*self.results, *(source for each in self.values for source in each.src)])

    @cached_property
    def bootstraps(self) -> list[Value]:
        return [value for value in self.values if value.kind is Kind.BOOTSTRAP]

    @cached_property
    def depth(self) -> int:
        return max(value.depth for value in self.values)

    @cached_property
    def period(self) -> int:
        """The longest."""
        return max(value.type.period for value in self.values)

    @property
    def has_levels(self) -> bool:
        return self.args[0].type.level is not None

    def needs(self, bottom: int) -> dict[Value, int]:
        """The least level that each value must have, for the results to have `bottom`."""
        needs = dict.fromkeys(self.values, 0) | dict.fromkeys(self.results, bottom)
        for value in reversed(self.values):
            if value.kind is not Kind.BOOTSTRAP:
                for source in value.src:
                    needs[source] = max(needs[source], needs[value] + value.spent)
        return needs

    def growth_of_noise(self, wear: float) -> list[float]:
        """For each result, if the arguments have `wear` times the noise of new ciphertexts."""
        pairs = zip(self.inherited or self.noise, self.noise, strict=True)
        return [hypot(1, sqrt(wear * wear - 1) * part / whole) for part, whole in pairs]

    def check_fits(self, params: Params) -> None:
        if (longest := max(value.type.length for value in self.values)) > params.slots:
            raise ValueError(
                f"a vector of {longest} values does not fit the {params.slots} slots of these "
                f"parameters; make them with slots={longest}"
            )
        if (top := max(arg.level for arg in self.args)) > params.depth:
            raise ValueError(
                f"@{self.name} needs {top} levels, but the parameters have {params.depth}"
            )
        for each in sorted(self.bootstraps, key=lambda each: -each.type.length):
            params.check_bootstrap_of(each.type.length, each.arg)
        if others := {each.level for each in self.bootstraps} - {params.depth}:
            raise ValueError(
                f"a bootstrap gives level {params.depth} with these parameters, not {min(others)}"
            )

    def rewritten(self, rule: Callable[[Value], Value]) -> Graph:
        """`rule` sees each value with its operands already replaced."""
        new: dict[Value, Value] = {}
        for value in self.values:
            new[value] = rule(value.with_src(*[new[source] for source in value.src]))
        return self.mapped(new.__getitem__)

    def mapped(self, new: Callable[[Value], Value]) -> Graph:
        return replace(self, args=tuple(map(new, self.args)), results=tuple(map(new, self.results)))
