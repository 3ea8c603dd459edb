"""The output of `heir-opt --mlir-to-ckks` as `ckks` IR.

The client's functions and the server's run one after the other on unknown arguments. So the circuit
goes from the program's own tensors, flattened, to its own results, and has no packing of its own.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, ModuleOp, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ren.circuits.graph import Graph, Inputs
from ren.dialects.ckks.writer import function_op
from ren.dialects.locations import error_at
from ren.errors import RenError, did_you_mean
from ren.support.collector import collector_paused
from ren.translate.heir_ckks.interface import Interface, entry_names
from ren.translate.heir_ckks.interpreter import refusal
from ren.translate.heir_ckks.primes import with_heirs_primes
from ren.translate.heir_ckks.syntax import parse_heir

__all__ = ["SHAPE", "from_heir_ckks"]

SHAPE = "heir.shape"
"""On an argument or a result that had several axes."""


def from_heir_ckks(
    text: str,
    filename: str = "<string>",
    *,
    entry: str | None = None,
    bind: Mapping[int, ArrayLike] | None = None,
    primes: bool = False,
) -> ModuleOp:
    """`bind` gives clear arguments their values, by position. `primes` keeps HEIR's parameters."""
    with collector_paused(), np.errstate(all="ignore"):
        source = parse_heir(text, filename)
        if "scheme.ckks" not in source.attributes:
            raise error_at(source, "only CKKS programs run; use heir-opt --mlir-to-ckks")
        functions = {op.sym_name.data: op for op in source.ops if isinstance(op, FuncOp)}
        functions = {name: op for name, op in functions.items() if op.body.blocks}
        if not (names := entry_names(functions)):
            raise error_at(source, "no function's 'heir.interface' has the role \"entry\"")
        if entry is not None:
            if (name := entry.removeprefix("@")) not in names:
                hint = did_you_mean(name, names) or f"; there are: {', '.join(names)}"
                raise RenError(f"there is no entry function '{name}'{hint}")
            names = [name]
        imported = [
            _imported(Interface(functions, name), bind or {}, source if primes else None)
            for name in names
        ]
    module = ModuleOp(imported)
    module.location = source.location
    return module


def _imported(interface: Interface, bind: Mapping[int, Any], primes: ModuleOp | None) -> FuncOp:
    try:
        args, results = interface.circuit(bind)
    except ValueError as error:
        raise refusal(interface.entry, error) from None
    except RecursionError:
        raise refusal(interface.entry, "its calls are nested too deeply") from None
    rng = np.random.default_rng(0)
    inputs = [_usual_inputs(arg.type.length, rng) for arg in args]
    graph = Graph(interface.entry.sym_name.data, args, results, inputs=inputs)
    function = function_op(with_heirs_primes(graph, primes) if primes else graph)
    pairs = zip(function.arg_attrs or (), interface.argument_shapes, strict=True)
    function.arg_attrs = ArrayAttr([_shaped(shape, known.data) for known, shape in pairs])
    if any(len(shape) > 1 for shape in interface.result_shapes):
        function.res_attrs = ArrayAttr([_shaped(shape, {}) for shape in interface.result_shapes])
    function.location = interface.entry.location
    return function


def _usual_inputs(length: int, rng: np.random.Generator) -> Inputs:
    """HEIR assumes values from -1 to 1. As samples, and not a range, that gives way to real ones.

    Each argument has an order of its own, or `x - y` would be 0; and sums of the second grow.
    """
    return Inputs(rng.permuted(np.linspace(1, [-1, 0], length).T, axis=1))


def _shaped(shape: tuple[int, ...], others: Mapping[str, Attribute]) -> DictionaryAttr:
    stated = {SHAPE: DenseArrayBase.from_list(i64, shape)} if len(shape) > 1 else {}
    return DictionaryAttr({**others, **stated})
