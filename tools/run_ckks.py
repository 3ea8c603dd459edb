"""ren-run on `ckks` text: it plays the client and the server, from clear arguments to results."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from math import ceil, log10, prod
from time import perf_counter
from typing import TypeVar

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, ModuleOp

from ren import ckks
from ren.circuits.constants import Array
from ren.circuits.graph import Graph, Value
from ren.dialects.ckks.reader import is_circuit, read_graph
from ren.dialects.locations import error_at
from ren.dialects.low.ops.base import counted
from ren.driver.entry import find_entry
from ren.errors import RenError
from ren.scheme.encoding import Vector, as_vector
from ren.tools import array_files
from ren.translate.heir_ckks import SHAPE

T = TypeVar("T")
Shape = tuple[int, ...]
_BARE_NUMBERS = re.compile(r"[-+]?[0-9][-+0-9.eE, ]*")


class Outcome:
    """The decrypted results, once they are known to be as precise as the circuit says."""

    def __init__(
        self, module: ModuleOp, entry: str | None, args: Sequence[str], seed: int | None
    ) -> None:
        if not is_circuit(function := find_entry(module, entry)):
            raise error_at(function, "this is no function of ciphertexts")
        graph = read_graph(function)
        shapes = _shapes(function.arg_attrs, graph.args)
        vectors = _given(graph, shapes, args) if seed is None else _random(graph, seed)
        self.seconds: dict[str, float] = {}
        with self._timed("compile"):
            is_bounded = all(each.range for each in graph.inputs)
            circuit = ckks.compile(module, None if is_bounded else [tuple(vectors)], entry=entry)
        try:
            self.results = self._run(circuit, vectors)
        except ValueError as error:
            raise error_at(function, str(error)) from None
        self.circuit, expected = circuit, _as_tuple(circuit.evaluate(*vectors))
        self.error = max(np.abs(a - b).max() for a, b in zip(self.results, expected, strict=True))
        if not self.error <= 2.0**-circuit.precision:
            raise error_at(
                function,
                f"a result is off by {self.error:.1e}, more than 2^-{circuit.precision}: "
                "the arguments are unlike those that the parameters were chosen for",
            )
        self.results = list(
            map(np.reshape, self.results, _shapes(function.res_attrs, graph.results))
        )

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[stage] = perf_counter() - start

    def _run(self, circuit: ckks.Circuit, vectors: list[Vector]) -> list[Vector]:
        with self._timed("keys"):
            secret = ckks.SecretKey(circuit.params)
            keys = secret.public_keys(circuit)
        with self._timed("encrypt"):
            arguments = list(map(keys.encrypt, vectors))
        with self._timed("run"):
            results = _as_tuple(circuit(keys, *arguments))
        with self._timed("decrypt"):
            return list(map(secret.decrypt, results))

    def encoded(self, path: str) -> str | bytes:
        """A NumPy file, or a line of JSON for each result, without the digits that are noise."""
        file = io.BytesIO()
        if path.lower().endswith(".npz"):
            np.savez(file, *self.results)
        elif not path.lower().endswith(".npy"):
            digits = ceil(self.circuit.precision * log10(2))
            return "".join(f"{_as_json(result, digits)}\n" for result in self.results)
        elif len(self.results) == 1:
            np.save(file, self.results[0])
        else:
            raise RenError(f"an .npy holds one result, not {len(self.results)}; use an .npz")
        return file.getvalue()


def _as_tuple(results: T | tuple[T, ...]) -> tuple[T, ...]:
    return results if isinstance(results, tuple) else (results,)


def _shapes(attributes: ArrayAttr[DictionaryAttr] | None, values: Sequence[Value]) -> list[Shape]:
    """An imported program's vectors may stand for tensors of several axes."""
    shapes: list[Shape] = [(value.type.length,) for value in values]
    for position, each in enumerate(attributes or ()):
        if isinstance(stated := each.data.get(SHAPE), DenseArrayBase):
            shape = tuple(map(int, stated.get_values()))
            if min(shape, default=0) > 0 and (prod(shape),) == shapes[position]:
                shapes[position] = shape
    return shapes


def _as_json(vector: Vector, digits: int) -> str:
    reals = np.stack([vector.real, vector.imag], -1) if vector.dtype.kind == "c" else vector
    return json.dumps((reals.round(digits) + 0.0).tolist())  # Adding 0 turns -0.0 into 0.0.


def _random(graph: Graph, seed: int) -> list[Vector]:
    rng, vectors = np.random.default_rng(seed), []
    for arg, known in zip(graph.args, graph.inputs, strict=True):
        low, high = known.range or (-1, 1)
        real, imaginary = rng.uniform(low, high, (2, arg.type.length))
        vectors.append(real + 1j * imaginary if arg.type.is_complex else real)
    return vectors


def _given(graph: Graph, shapes: Sequence[Shape], args: Sequence[str]) -> list[Vector]:
    if len(args) != len(graph.args):
        wanted = counted(len(graph.args), "argument")
        raise RenError(f"@{graph.name} takes {wanted}, but is given {len(args)}; see --arg")
    vectors = []
    for position, (arg, known, text) in enumerate(zip(graph.args, graph.inputs, args, strict=True)):
        try:
            vector = _vector(text, shapes[position], arg.type.is_complex)
            low, high = known.range or (-np.inf, np.inf)
            if not low <= (reals := vector.view(float)).min() <= reals.max() <= high:
                raise ValueError(f"its range is stated as [{low:g}, {high:g}]")
        except (TypeError, ValueError) as error:
            raise RenError(f"cannot pass '{text:.80}' as argument {position}: {error}") from None
        vectors.append(vector)
    return vectors


def bound_values(bindings: Sequence[str]) -> dict[int, Array]:
    """Of `ren-translate --bind N=VALUE`."""
    values = {}
    for binding in bindings:
        position, _, text = binding.partition("=")
        try:
            if not re.fullmatch("[0-9]{1,9}", position) or not text or int(position) in values:
                raise ValueError("write N=VALUE, once for each clear argument's position N")
            values[int(position)] = _numbers(text)
        except ValueError as error:
            raise RenError(f"cannot bind '{binding:.80}': {error}") from None
    return values


def _numbers(text: str) -> Array:
    is_bare = _BARE_NUMBERS.fullmatch(text) and not os.path.exists(text)
    loaded = array_files.load(f"[{text}]" if is_bare else text, _table_number)
    if isinstance(loaded, array_files.Archive) and len(loaded) == 1:
        (loaded,) = loaded.values()
    array = loaded if isinstance(loaded, np.ndarray) else np.array(loaded, dtype=object)
    if array.dtype == object:
        if not all(type(item) in (int, float, Decimal) for item in array.flat):
            raise ValueError("it is not a list of numbers")
        array = np.array([float(Decimal(item)) for item in array.flat]).reshape(array.shape)
    return array


def _vector(text: str, shape: Shape, is_complex: bool) -> Vector:
    array, length = _numbers(text), prod(shape)
    if is_complex and array.shape == (length, 2) and array.dtype.kind != "c":
        array = array @ [1, 1j]
    if array.size != length or (array.squeeze().ndim > 1 and array.shape != shape):
        wanted = counted(length, "value") if len(shape) == 1 else f"the shape {shape}"
        raise ValueError(f"it needs {wanted}, not the shape {array.shape}")
    vector = as_vector(array.reshape(-1), length)
    if vector.dtype.kind == "c" and not is_complex:
        raise ValueError("its values must be real")
    return vector.astype(complex if is_complex else float)


def _table_number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise ValueError(f"'{cell:.40}' is not a number") from None
