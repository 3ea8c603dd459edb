"""The ops of `arith`, `math` and `tensor`, in NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, DenseResourceAttr
from xdsl.ir import Operation

from ren.circuits.constants import Array
from ren.dialects.resources import bytes_of
from ren.translate.heir_ckks.interpreter import (
    Handlers,
    Interpreter,
    dtype_of,
    known,
    numbers_of,
    shape_of,
)

HANDLERS = Handlers()
_DYNAMIC = -(2**63)


def _table(dialect: str, functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    return {f"{dialect}.{name}": f for names, f in functions.items() for name in names.split()}


_ARITH: dict[str, Callable[..., Any]] = {
    "addi addf": np.add,
    "subi subf": np.subtract,
    "muli mulf": np.multiply,
    "negf": np.negative,
    "divf": np.divide,
    "divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "divui floordivsi": np.floor_divide,
    "ceildivsi": lambda a, b: -(-a // b),
    "remsi remui remf": np.fmod,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "shrsi shrui": np.right_shift,
    "minsi minui minimumf": np.minimum,
    "maxsi maxui maximumf": np.maximum,
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
    "index_cast index_castui extsi extui trunci extf truncf sitofp uitofp fptosi": np.asarray,
}
_MATH: dict[str, Callable[..., Any]] = {
    "absf absi": np.abs,
    "powf": np.power,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")},
    **{name: getattr(np, name) for name in ("floor", "ceil")},
}
_FUNCTIONS = _table("arith", _ARITH) | _table("math", _MATH)
_ORDERS = np.less, np.less_equal, np.greater, np.greater_equal
_INTEGER_TESTS = np.equal, np.not_equal, *_ORDERS, *_ORDERS
_FIRST_UNSIGNED_TEST = 6
_FLOAT_OUTCOMES = (
    *("", "=", ">", ">=", "<", "<=", "<>", "<=>"),
    *("=?", ">?", ">=?", "<?", "<=?", "<>?", "?", "<=>?"),
)
"""By predicate, those for which it holds. `?` is that an operand is NaN."""
ELEMENTWISE = {*_FUNCTIONS, "arith.cmpi", "arith.cmpf", "arith.select", "arith.constant"}


def _integers(value: Any, is_unsigned: bool) -> Any:
    if value.dtype == bool:
        return value.astype(np.uint8) if is_unsigned else -value.astype(np.int8)
    return value.view(f"u{value.itemsize}") if is_unsigned else value


@HANDLERS.on(*_FUNCTIONS)
def arithmetic(run: Interpreter, op: Operation, *operands: Any) -> Any:
    dtype, is_unsigned = dtype_of(op.results[0].type), "ui" in op.name
    given = [_integers(known(each), is_unsigned) for each in operands]
    if ("div" in op.name or "rem" in op.name) and dtype.kind != "f" and not given[1].all():
        raise ValueError("it divides by zero")
    result = _FUNCTIONS[op.name](*given)
    return (result & 1 if dtype.kind == "b" else result).astype(dtype)[()]


@HANDLERS.on("arith.cmpi")
def compare_integers(run: Interpreter, op: Operation, *operands: Any) -> Any:
    test = numbers_of(op.properties["predicate"])
    is_unsigned = test >= _FIRST_UNSIGNED_TEST
    return _INTEGER_TESTS[test](*(_integers(known(each), is_unsigned) for each in operands))


@HANDLERS.on("arith.cmpf")
def compare_floats(run: Interpreter, op: Operation, *operands: Any) -> Any:
    a, b = map(known, operands)
    found = {"<": a < b, "=": a == b, ">": a > b, "?": np.isnan(a) | np.isnan(b)}
    wanted = _FLOAT_OUTCOMES[numbers_of(op.properties["predicate"])]
    return np.any([holds & (outcome in wanted) for outcome, holds in found.items()], 0)


@HANDLERS.on("arith.select")
def select(run: Interpreter, op: Operation, condition: Any, yes: Any, no: Any) -> Any:
    if known(condition).ndim:
        return np.where(condition, yes, no)
    return yes if condition else no


@HANDLERS.on("arith.constant")
def constant(run: Interpreter, op: Operation) -> Any:
    value, type_ = op.properties["value"], op.results[0].type
    if not isinstance(value, DenseIntOrFPElementsAttr | DenseResourceAttr):
        return np.array(numbers_of(value)).astype(dtype_of(type_))[()]
    shape = shape_of(type_)
    return np.frombuffer(bytes_of(value), dtype_of(type_)).reshape(shape)


def _filled(op: Operation, elements: Sequence[Any]) -> Array:
    is_known = all(isinstance(each, np.generic) for each in elements)
    dtype = dtype_of(op.results[0].type) if is_known else object
    return np.fromiter(elements, dtype, len(elements))


@HANDLERS.on("tensor.from_elements")
def from_elements(run: Interpreter, op: Operation, *elements: Any) -> Array:
    return _filled(op, elements).reshape(shape_of(op.results[0].type))


@HANDLERS.on("tensor.splat")
def splat(run: Interpreter, op: Operation, element: Any, *sizes: Any) -> Array:
    return np.broadcast_to(_filled(op, [element]).reshape(()), shape_of(op.results[0].type))


@HANDLERS.on("tensor.empty")
def empty(run: Interpreter, op: Operation, *sizes: Any) -> Array:
    return np.zeros(shape_of(op.results[0].type), dtype_of(op.results[0].type))


@HANDLERS.on("tensor.reshape", "tensor.collapse_shape", "tensor.expand_shape", "tensor.cast")
def reshape(run: Interpreter, op: Operation, tensor: Array, *sizes: Any) -> Array:
    return tensor.reshape(shape_of(op.results[0].type))


@HANDLERS.on("tensor.concat")
def concat(run: Interpreter, op: Operation, *parts: Array) -> Array:
    return np.concatenate(parts, numbers_of(op.properties["dim"]))


def checked_index(tensor: Array, indices: Sequence[Any]) -> tuple[Any, ...]:
    if len(indices) != tensor.ndim:
        raise ValueError(f"it needs an index for each of {tensor.ndim} axes")
    for index, length in zip(map(known, indices), tensor.shape, strict=True):
        if (outside := (index < 0) | (index >= length)).any():
            raise ValueError(f"index {index[outside][0]} is outside an axis of {length}")
    return tuple(indices)


def _room_for(elements: Any, tensor: Array) -> Array:
    """A copy that can hold them."""
    is_known = isinstance(elements, np.ndarray | np.generic) and elements.dtype != object
    return tensor.astype(tensor.dtype if is_known else object)


@HANDLERS.on("tensor.extract")
def extract(run: Interpreter, op: Operation, tensor: Array, *indices: Any) -> Any:
    element = tensor[checked_index(tensor, indices)]
    # Among unknown elements, NumPy keeps a number as one of Python's.
    is_bare = type(element) in (bool, int, float)
    return dtype_of(op.results[0].type).type(element) if is_bare else element


@HANDLERS.on("tensor.insert")
def insert(run: Interpreter, op: Operation, element: Any, tensor: Array, *indices: Any) -> Array:
    result = _room_for(element, tensor)
    result[checked_index(tensor, indices)] = element
    return result


def _window(op: Operation, tensor: Array, dynamic: Sequence[Any]) -> Array:
    given = (int(known(each)) for each in dynamic)
    lists = [numbers_of(op.properties[f"static_{n}"]) for n in ("offsets", "sizes", "strides")]
    axes = [[next(given, -1) if each == _DYNAMIC else each for each in row] for row in lists]
    window: list[Any] = [...]
    for length, offset, size, stride in zip(tensor.shape, *axes, strict=True):
        if min(offset, size, stride - 1) < 0 or (size and offset + (size - 1) * stride >= length):
            raise ValueError(f"{size} elements from {offset} are outside an axis of {length}")
        window.append(slice(offset, offset + size * stride, stride))
    return np.asarray(tensor[tuple(window)])


@HANDLERS.on("tensor.extract_slice")
def extract_slice(run: Interpreter, op: Any, tensor: Array, *dynamic: Any) -> Array:
    """Axes of size 1 may be dropped."""
    part, wanted = _window(op, tensor, dynamic), op.result.type.get_shape()
    return part if part.ndim == len(wanted) else part.reshape([max(size, -1) for size in wanted])


@HANDLERS.on("tensor.insert_slice")
def insert_slice(run: Interpreter, op: Operation, part: Array, into: Array, *dynamic: Any) -> Array:
    window = _window(op, result := _room_for(part, into), dynamic)
    window[...] = part.reshape(window.shape)
    return result
