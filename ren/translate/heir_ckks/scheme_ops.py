"""HEIR's own ops, as what they do to the slots."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ren.circuits.constants import Array
from ren.scheme.encoding import period_of
from ren.translate.heir_ckks.interpreter import Handlers, Interpreter, known, numbers_of, shape_of
from ren.translate.heir_ckks.slots import MAX_SLOTS, Slots, entries_of, gathered

HANDLERS = Handlers()
_MINUS = np.array([-1.0])


class _Transform(NamedTuple):
    diagonals: list[tuple[int, Slots]]


def _expect(kinds: tuple[type, ...], *operands: Any) -> None:
    for position, (kind, operand) in enumerate(zip(kinds, operands, strict=False)):
        if not isinstance(operand, kind):
            raise ValueError(f"operand {position} is not set, or has the wrong type")
    if len(operands) != len(kinds):
        raise ValueError(f"it takes {len(kinds)} operands, not {len(operands)}")


def _stated(op: Operation, name: str) -> Any:
    if (attribute := op.get_attr_or_prop(name)) is None:
        raise ValueError(f"it needs '{name}'")
    return np.array(numbers_of(attribute))


def _each(function: Callable[..., Slots], arity: int, *operands: Any) -> Any:
    """An op of ciphertexts may also take tensors of them."""

    def checked(*elements: Any) -> Slots:
        _expect((Slots,) * arity, *elements)
        return function(*elements)

    return np.frompyfunc(checked, len(operands), 1)(*operands) if operands else checked()


def _names(*stems: str) -> list[str]:
    return [f"{prefix}{stem}" for prefix in ("ckks.", "lwe.r") for stem in stems]


@HANDLERS.on(*_names("add", "add_plain"))
def add(run: Interpreter, op: Operation, *operands: Any) -> Any:
    return _each(lambda x, y: Slots.sum([x, y]), 2, *operands)


@HANDLERS.on(*_names("sub", "sub_plain"))
def subtract(run: Interpreter, op: Operation, *operands: Any) -> Any:
    return _each(lambda x, y: Slots.sum([x, y.times(_MINUS)]), 2, *operands)


@HANDLERS.on(*_names("mul", "mul_plain"))
def multiply(run: Interpreter, op: Operation, *operands: Any) -> Any:
    return _each(run.sources.multiply, 2, *operands)


@HANDLERS.on(*_names("negate"))
def negate(run: Interpreter, op: Operation, *operands: Any) -> Any:
    return _each(lambda x: x.times(_MINUS), 1, *operands)


@HANDLERS.on("ckks.rotate")
def rotate(run: Interpreter, op: Operation, *operands: Any) -> Any:
    step = known(operands[1]) if len(operands) == 2 else _stated(op, "static_shift")
    return _each(lambda x: run.sources.rotate(x, step.item()), 1, *operands[:1])


@HANDLERS.on("ckks.relinearize", "ckks.rescale", "ckks.level_reduce", "ckks.bootstrap")
@HANDLERS.on("lwe.rlwe_encrypt", "lwe.rlwe_decrypt", "lwe.trivial_encrypt")
def same_slots(run: Interpreter, op: Operation, *operands: Any) -> Any:
    """Ren's passes put each of these where the circuit needs it."""
    return _each(lambda x: x, 1, *operands[:1])


@HANDLERS.on("kernel.eval_chebyshev")
def chebyshev(run: Interpreter, op: Operation, *operands: Any) -> Any:
    if (coefficients := _stated(op, "coefficients")).ndim != 1 or not len(coefficients):
        raise ValueError("it needs a list of coefficients")
    return _each(lambda x: run.sources.chebyshev(x, coefficients), 1, *operands)


def _encoded(values: Array) -> Slots:
    if values.size != period_of(values.size) or values.size > MAX_SLOTS:
        raise ValueError(f"it needs a power of two of slots, up to {MAX_SLOTS}, not {values.size}")
    return gathered(values, values.size)


@HANDLERS.on("lwe.rlwe_encode")
def encode(run: Interpreter, op: Operation, *operands: Any) -> Slots:
    _expect((np.ndarray,), *operands)
    return _encoded(operands[0])


@HANDLERS.on("lwe.rlwe_decode")
def decode(run: Interpreter, op: Operation, *operands: Any) -> Any:
    _expect((Slots,), *operands)
    shape = shape_of(op.result_types[-1])
    return entries_of(operands[0], shape)[() if not shape else ...]


@HANDLERS.on("kernel.prepare_linear_transform")
def prepare_transform(run: Interpreter, op: Operation, *operands: Any) -> _Transform:
    _expect((np.ndarray,), *operands)
    rows, steps = operands[0], _stated(op, "diagonal_indices")
    if op.get_attr_or_prop("source_row_indices") is not None:
        rows = rows[_stated(op, "source_row_indices")]
    if rows.ndim != 2 or steps.shape != rows.shape[:1] or not len(rows):
        raise ValueError("it needs a row of slots for each of its 'diagonal_indices'")
    return _Transform(list(zip(steps.tolist(), map(_encoded, rows), strict=True)))


@HANDLERS.on("kernel.apply_linear_transform")
def apply_transform(run: Interpreter, op: Operation, *operands: Any) -> Any:
    _expect((object, _Transform), *operands)
    rotate, multiply, rows = run.sources.rotate, run.sources.multiply, operands[1].diagonals
    return _each(lambda x: Slots.sum([multiply(rotate(x, k), r) for k, r in rows]), 1, operands[0])


@HANDLERS.on("kernel.linear_transform")
def transform(run: Interpreter, op: Operation, *operands: Any) -> Any:
    return apply_transform(run, op, *operands[:1], prepare_transform(run, op, *operands[1:]))


@HANDLERS.on("preprocessing.empty")
def storage(run: Interpreter, op: Operation, *operands: Any) -> dict[object, Any]:
    return {}


def _cell(op: Operation, *indices: Any) -> tuple[int, ...]:
    return tuple(each.item() for each in (_stated(op, "site_id"), *map(known, indices)))


@HANDLERS.on("preprocessing.store")
def store(run: Interpreter, op: Operation, *operands: Any) -> list[Any]:
    _expect((object, dict), *operands[:2])
    operands[1][_cell(op, *operands[2:])] = operands[0]
    return []


@HANDLERS.on("preprocessing.load")
def load(run: Interpreter, op: Operation, *operands: Any) -> Any:
    _expect((dict,), *operands[:1])
    if (cell := _cell(op, *operands[1:])) not in operands[0]:
        raise ValueError(f"nothing was stored at site {cell[0]}, index {list(cell[1:])}")
    return operands[0][cell]


@HANDLERS.on("debug.validate")
def debug(run: Interpreter, op: Operation, *operands: Any) -> list[Any]:
    return []
