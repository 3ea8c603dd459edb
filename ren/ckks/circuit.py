"""A compiled function of ciphertexts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import call
from threading import RLock
from typing import Any

from numpy.typing import ArrayLike

from ren.circuits.constants import Array
from ren.circuits.evaluation import evaluate
from ren.circuits.graph import Graph, Value
from ren.circuits.keys import CONJUGATION, RELINEARIZATION, Key, keys_of
from ren.circuits.noise import fresh_variance, worst_error
from ren.circuits.picture import picture
from ren.circuits.report import report
from ren.circuits.types import Kind, Vector
from ren.ckks.batches import mapped
from ren.ckks.ciphertext import Ciphertext
from ren.ckks.evaluation import EvaluationKeys
from ren.ckks.linked import Linked
from ren.ckks.operands import stand_ins
from ren.ckks.residuals import merged
from ren.passes.ckks.bootstrap import bootstrap_keys
from ren.scheme.encoding import as_vector
from ren.scheme.noise import value_deviation
from ren.scheme.security import describe_security
from ren.support.forks import fork_safe
from ren.support.progress import showing_progress
from ren.support.recent import Recent

_PICKLE_VERSION = 1
_PROGRAMS_KEPT = 4


class Circuit:
    """Call it with public keys and ciphertexts. `ckks.compile` makes one."""

    def __init__(self, graph: Graph) -> None:
        assert graph.params is not None
        self._graph, self._keys = graph, keys_of(graph)
        self._programs: Recent[object, Linked] = Recent(_PROGRAMS_KEPT)
        self._linking = fork_safe(RLock())
        self.name, self.params, self.precision = graph.name, graph.params, graph.precision
        self.inputs = tuple(arg.type for arg in graph.args)
        self.outputs = tuple(result.type for result in graph.results)
        self.rotations = tuple(sorted({key.step for key in self._keys if key.step}))
        self.bootstraps = len(graph.bootstraps)
        self.conjugation = CONJUGATION in self._keys
        self.relinearization = RELINEARIZATION in self._keys
        self.error = worst_error(max(graph.noise))
        """The most that a decrypted value is expected to be off by."""

    @cached_property
    def ir(self) -> str:
        """The whole circuit, as `ckks` text."""
        from xdsl.dialects.builtin import ModuleOp

        from ren.dialects.ckks.writer import function_op
        from ren.driver import print_ir

        return print_ir(ModuleOp([function_op(self._graph)]))

    def __repr__(self) -> str:
        return (
            f"<Circuit @{self.name}, n={self.params.n}, depth={self._graph.depth}, "
            f"precision={self.precision}, {describe_security(self.params.security)}>"
        )

    def __str__(self) -> str:
        return report(self._graph, self.params, bootstrap_keys(self.params))

    def picture(self) -> str:
        """An SVG drawing of its ops, each at its level."""
        return picture(self._graph, self.params)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {"text/plain": str(self), "image/svg+xml": self.picture()}

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.ir, _PICKLE_VERSION)

    def _check_arguments(self, given: list[Vector]) -> None:
        if len(given) != len(self.inputs):
            raise TypeError(f"@{self.name} has {len(self.inputs)} arguments, not {len(given)}")
        for position, (found, wanted) in enumerate(zip(given, self.inputs, strict=True)):
            subject = f"argument {position} of @{self.name}"
            if found.length != wanted.length:
                raise ValueError(f"{subject} has {wanted.length} values, not {found.length}")
            if found.is_complex and not wanted.is_complex:
                raise ValueError(f"{subject} is real; compile it with complex samples")

    def evaluate(self, *arrays: ArrayLike) -> Array | tuple[Array, ...]:
        """The results for clear arguments, with no noise."""
        vectors = [as_vector(array, self.params.slots) for array in arrays]
        self._check_arguments([Vector(len(each), each.dtype.kind == "c") for each in vectors])
        results = evaluate(self._graph, vectors)
        return results[0] if len(results) == 1 else tuple(results)

    def _check_keys(self, keys: EvaluationKeys) -> dict[Key, Key]:
        """Gives the keys that stand in for others."""
        if not isinstance(keys, EvaluationKeys):
            raise TypeError(f"a circuit takes public keys first, not {type(keys).__name__}")
        if keys.params != self.params:
            raise ValueError(
                f"the keys have other parameters: {keys.params}, and not {self.params}"
            )
        return stand_ins(keys, self._keys, "circuit")

    def _check_ciphertexts(self, arguments: Sequence[Ciphertext], fingerprint: str | None) -> None:
        """They are of the key with that fingerprint, or with none of the same key as the first."""
        for position, argument in enumerate(arguments):
            if not isinstance(argument, Ciphertext):
                kind = type(argument).__name__
                raise TypeError(
                    f"argument {position} is {kind}, not a Ciphertext; use keys.encrypt"
                )
            argument.check_belongs_to(self.params, fingerprint or arguments[0].fingerprint)
        self._check_arguments([Vector(each.length, each.is_complex) for each in arguments])

    def map(
        self,
        keys: EvaluationKeys,
        ciphertexts: Iterable[Ciphertext | tuple[Ciphertext, ...]],
        executor: object = None,
    ) -> list[Any]:
        """The result for each ciphertext, or each tuple of them, in order.

        `executor` is any of `concurrent.futures`, or a Dask client. Each of its workers gets the
        circuit and the keys once, and keeps them for later batches. With none, it all runs here.
        """
        self._check_keys(keys)
        if isinstance(ciphertexts, Ciphertext):
            raise TypeError("map takes a list of ciphertexts; for one, call the circuit")
        items = [each if isinstance(each, tuple) else (each,) for each in ciphertexts]
        for place, item in enumerate(items):
            try:
                self._check_ciphertexts(item, keys.fingerprint)
                self._drop(item)  # It refuses one with too few levels.
            except (TypeError, ValueError) as error:
                raise type(error)(f"item {place} of the batch: {error}") from None
        with showing_progress(f"mapping @{self.name}"):
            return mapped(executor, call, (self, keys), items)

    def __call__(self, keys: EvaluationKeys, *arguments: Ciphertext) -> Any:
        """A ciphertext, or a tuple if there are several results."""
        others = self._check_keys(keys)
        self._check_ciphertexts(arguments, keys.fingerprint)
        drop = self._drop(arguments)
        levels = [arg.level - drop for arg in self._graph.args]
        parts = [
            p for ct, at in zip(arguments, levels, strict=True) for p in ct._at_level(at).parts
        ]
        device = parts[0].device
        with self._linking:  # Threads that start together would each encode every matrix.
            linked = self._programs.get(
                (device, drop, *others.items()),
                lambda: Linked(_lowered_by(self._graph, drop), device, others),
            )
        polys, own = linked(keys, parts)
        residuals = merged([*own, *(residual for ct in arguments for residual in ct.residuals)])
        worn = self._graph.growth_of_noise(max(1, *map(self._wear, arguments)))
        results = [
            replace(
                arguments[0],
                parts=polys[place],
                length=vector.length,
                is_complex=vector.is_complex,
                noise=worn[place] * self._graph.noise[place],
                tolerance=worn[place] * 2.0**-self.precision,
                residuals=residuals,
            )
            for place, vector in enumerate(self.outputs)
        ]
        return results[0] if len(results) == 1 else tuple(results)

    def _wear(self, argument: Ciphertext) -> float:
        """Its noise, over that of a new ciphertext."""
        fresh = fresh_variance(self.params)
        return argument.noise / value_deviation(fresh, 1, argument.length, argument.is_complex)

    def _drop(self, arguments: tuple[Ciphertext, ...]) -> int:
        """How many levels lower than planned everything must run, for arguments that are used."""
        pairs = list(zip(self._graph.args, arguments, strict=True))
        drop = max(0, *(arg.level - given.level for arg, given in pairs))
        if drop > (spare := min(value.level for value in self._graph.values) if drop else 0):
            arg, given = max(pairs, key=lambda pair: pair[0].level - pair[1].level)
            raise ValueError(
                f"no level is left: @{self.name} needs {arg.level - spare}, and argument "
                f"{arg.arg[0]} has {given.level}; compile it with params of a greater depth"
            )
        return drop


def _lowered_by(graph: Graph, drop: int) -> Graph:
    new: dict[Value, Value] = {}
    for value in graph.values:
        level = value.level - drop
        if value.kind is Kind.ARG:
            new[value] = Value.argument(value.arg[0], value.type._replace(level=level))
        else:
            new[value] = Value(value.kind, [new[each] for each in value.src], value.arg, level)
    return graph.mapped(new.__getitem__)


def _unpickle(text: str, version: int) -> Circuit:
    """Stored pickles name this function, so it keeps its name and its arguments."""
    from ren.dialects.ckks.reader import is_circuit, read_graph
    from ren.driver import parse

    if version != _PICKLE_VERSION:
        raise ValueError(f"this pickled Circuit is of version {version}; upgrade Ren")
    (function,) = filter(is_circuit, parse(text).ops)
    return Circuit(read_graph(function))
