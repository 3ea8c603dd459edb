"""Convolutions with a clear kernel, as products with sparse matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Value
from ren.circuits.sparse import correlation
from ren.passes.ckks.lower_linear import matrix_product


def convolve(x: Value, clear: ArrayLike, mode: str) -> Value:
    """`np.convolve`."""
    kernel, length = np.atleast_1d(Constant(clear).array), x.type.length
    if kernel.ndim > 1 or not kernel.size:
        raise ValueError(f"np.convolve needs a vector, not shape {kernel.shape}; see ckks.conv2d")
    shorter, full = min(length, len(kernel)), length + len(kernel) - 1
    # What each mode leaves out of the full result, at its start and in all.
    cuts = {"full": (0, 0), "same": ((shorter - 1) // 2, shorter - 1)}
    cuts["valid"] = shorter - 1, 2 * (shorter - 1)
    if mode not in cuts:
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got {mode!r})")
    first = cuts[mode][0] + 1 - len(kernel)
    lefts = range(first, first + full - cuts[mode][1])
    return matrix_product(
        correlation(kernel[None, None, None, ::-1], (1, length), range(1), lefts), x
    )


def _pair(name: str, given: Any, least: int) -> tuple[int, int]:
    sides = np.atleast_1d(given)
    if sides.dtype.kind not in "iu" or sides.shape not in ((1,), (2,)) or sides.min() < least:
        raise ValueError(f"the {name} is one or two whole numbers from {least} up, not {given!r}")
    return int(sides[0]), int(sides[-1])


class Filters:
    """The checked arguments of `ckks.conv2d`."""

    def __init__(self, weights: ArrayLike, size: Any, stride: Any, padding: Any) -> None:
        given = Constant(weights).array
        if given.ndim not in (2, 4) or not given.size:
            raise ValueError(
                "the weights have the shape (rows, columns) or (filters, channels, rows, columns), "
                f"not {given.shape}"
            )
        self._weights = given if given.ndim == 4 else given[None, None]
        self._size, self._stride = _pair("size", size, 1), _pair("stride", stride, 1)
        self._padding, kernel = _pair("padding", padding, 0), given.shape[-2:]
        self._tops, self._lefts = (
            range(-pad, side + pad - span + 1, step)
            for side, span, step, pad in zip(
                self._size, kernel, self._stride, self._padding, strict=True
            )
        )
        if not self._tops or not self._lefts:
            raise ValueError(f"a kernel of {kernel} does not fit an image of {self._size}")

    def _images(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        images = self._weights.shape[1], *self._size
        if shape[-1:] != (length := int(np.prod(images)),):
            raise ValueError(
                f"conv2d needs a flat vector of {' x '.join(map(str, images))} = {length} values "
                f"(channels, rows, columns), not shape {shape}"
            )
        return images

    def on_value(self, x: Value) -> Value:
        self._images((x.type.length,))
        return matrix_product(correlation(self._weights, self._size, self._tops, self._lefts), x)

    def on_array(self, x: Array) -> Array:
        """It may have a row for each of many images."""
        images = x.reshape(-1, *self._images(x.shape))
        images = np.pad(images, [(0, 0), (0, 0), *((pad, pad) for pad in self._padding)])
        windows = sliding_window_view(images, self._weights.shape[2:], (2, 3))
        windows = windows[:, :, :: self._stride[0], :: self._stride[1]]
        planes = np.einsum("nchwij,fcij->nfhw", windows, self._weights, optimize=True)
        return np.asarray(planes.reshape(*x.shape[:-1], np.prod(planes.shape[1:])))
