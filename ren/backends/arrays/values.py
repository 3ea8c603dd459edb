"""Between Python's and NumPy's values and the registers of a standard type."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.dialects.low.arithmetic import Value, narrow, to_signed
from ren.dialects.low.descriptors import bit_patterns
from ren.dialects.low.signature import Array, Numbers


@cache
def dtypes_of(kind: Numbers) -> tuple[np.dtype[Any], ...]:
    """Those that an array of it may have. Results have the first."""
    codes = "f" if kind.is_float else "b" if kind.bits == 1 else "iu"
    return tuple(np.dtype(f"{code}{kind.stored.bytes}") for code in codes)


def _lane(kind: Numbers, number: Any) -> Value:
    if kind.is_float:
        if not isinstance(number, float | Real):
            raise TypeError(f"it is a {type(number).__name__}, not a number")
        try:
            return narrow(float(number), kind.bits)
        except OverflowError:
            raise ValueError("it is too large for any float") from None
    try:
        whole = int(number) if isinstance(number, np.bool_) else operator.index(number)
    except TypeError:
        raise TypeError(f"it is a {type(number).__name__}, not an integer") from None
    if whole not in bit_patterns(kind.bits):
        raise ValueError(f"{whole} does not fit in {kind.bits} bits")
    return whole % (1 << kind.bits)


def registers_of(kind: Numbers, value: Any) -> list[Value]:
    if not kind.is_vector:
        return [_lane(kind, value)]
    if not isinstance(value, Sequence | np.ndarray) or np.ndim(value) != 1:
        raise TypeError(f"it is not a sequence of {kind.lanes} numbers")
    if len(value) != kind.lanes:
        raise ValueError(f"it has {len(value)} lanes, not {kind.lanes}")
    lanes = (_lane(kind, each) for each in value)
    return [
        next(lanes) if part.lanes == 1 else tuple(next(lanes) for _ in range(part.lanes))
        for part in kind.registers
    ]


def value_of(kind: Numbers, registers: Sequence[Value]) -> Any:
    """An integer is read as signed, and an `i1` as a bool."""
    lanes = list(chain(*(each if isinstance(each, tuple) else [each] for each in registers)))
    if not kind.is_float:
        lanes = [to_signed(each, kind.bits) if kind.bits > 1 else bool(each) for each in lanes]
    return np.array(lanes, dtypes_of(kind)[0]) if kind.is_vector else lanes[0]


class Span(NamedTuple):
    """The bytes from the lowest item of an array to its highest."""

    before: int
    """How many lie before its first item."""
    size: int

    @staticmethod
    def of(shape: Sequence[int], strides: Sequence[int], item_bytes: int) -> Span:
        if 0 in shape:
            return Span(0, 0)
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        return Span(-sum(min(each, 0) for each in reaches), sum(map(abs, reaches)) + item_bytes)


def check_type(kind: Array, dtype: np.dtype[Any], shape: Sequence[int]) -> None:
    if dtype not in dtypes_of(kind.item):
        raise TypeError(f"it holds {dtype}, not {' or '.join(map(str, dtypes_of(kind.item)))}")
    wanted = full_shape(kind, kind.shape)
    sizes = zip(wanted, shape, strict=False)
    if len(shape) != len(wanted) or any(stated not in (None, size) for stated, size in sizes):
        raise ValueError(f"its shape is {shape}, not {str(wanted).replace('None', '?')}")


@lru_cache(maxsize=1024)
def placement(
    kind: Array, dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...]
) -> tuple[Span, tuple[int, ...]]:
    """The span of such an array, and its registers if the span starts at address 0."""
    check_type(kind, dtype, shape)
    sizes = shape[: len(kind.shape)]
    own = [stride // kind.item_bytes for stride in strides[: len(sizes)]]
    stated = kind.strides or ()
    wanted = byte_strides(
        kind, sizes, [o if s is None else s for o, s in zip(own, stated, strict=False)]
    )
    if 0 not in shape and any(
        n > 1 and a != b for n, a, b in zip(shape, strides, wanted, strict=True)
    ):
        if kind.strides is None:
            raise ValueError("it is not C-contiguous; a memref with strided<[?]> takes any strides")
        raise ValueError(f"its strides are {strides} bytes, not {tuple(wanted)}")
    span, pairs = (
        Span.of(shape, strides, dtype.itemsize),
        zip(kind.fields, [0, *sizes, *own], strict=False),
    )
    pointer = span.before - (kind.offset or 0) * kind.item_bytes
    return span, (pointer, *(field % 2**64 for known, field in pairs if known is None))


def full_shape(kind: Array, shape: Sequence[Any]) -> tuple[Any, ...]:
    """The lanes of a memref of vectors are its last axis."""
    return (*shape, kind.item.lanes) if kind.item.is_vector else tuple(shape)


def byte_strides(kind: Array, shape: Sequence[int], strides: Sequence[int | None]) -> list[int]:
    """Of the full shape. A stride that is not given is that of the row-major layout."""
    found, dense = [kind.item.stored.bytes] * kind.item.is_vector, kind.item_bytes
    for size, stride in zip(shape[::-1], strides[::-1] or [None] * len(shape), strict=True):
        found.append(dense if stride is None else stride * kind.item_bytes)
        dense = max(dense, abs(found[-1]) * size)
    return found[::-1]


def array_over(
    kind: Array, buffer: Any, shape: Sequence[int], strides: Sequence[int]
) -> NDArray[Any]:
    """`buffer` is its `Span`."""
    before, _ = Span.of(shape, strides, kind.item.stored.bytes)
    return np.ndarray(shape, dtypes_of(kind.item)[0], buffer, before, strides)
