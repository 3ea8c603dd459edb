"""NumPy's operators and protocols, alike for ciphertexts and for the vectors of a trace."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from operator import index
from typing import Any, NoReturn, Self

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from ren.circuits import expressions
from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Value
from ren.circuits.types import Kind
from ren.ckks.convolutions import convolve
from ren.ckks.series import chebyshev_form, result_in_disguise, series_called_from
from ren.scheme.bootstrapping import checked_bound

_ADVICE = (
    "use + - * @, / number, ** k, np.roll, sum, mean, dot, conj, real, imag, square, "
    "convolve, an np.polynomial series, ckks.approximate or ckks.relu"
)
_NO_ORDER = "encrypted values cannot be compared; use ckks.relu or ckks.approximate, or decrypt"
_NO_ENTRIES = "an encrypted vector has no entries to pick; multiply it by a mask or a matrix"


_NO_ARRAY = (
    "an encrypted vector is no array until it is decrypted (write W @ x, not W.dot(x)); " + _ADVICE
)
_ARRAY_METHODS = (
    "all any argmax argmin argsort astype clip cumprod cumsum item max min nonzero prod repeat "
    "reshape round sort std take tolist var"
)


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TypeError(message)

    return refuse


def _unsupported(name: str) -> Callable[..., NoReturn]:
    return _refusal(f"{name} does not work on encrypted values; {_ADVICE}")


def _in_place(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """All names for the vector see the change, as with an array. One value is like a number."""

    def update(self: Any, other: Any) -> Any:
        result = operation(self, other)
        if self.length == 1:
            return result
        if result.length != self.length:
            raise ValueError(f"{self.length} values cannot become {result.length} in place")
        vars(self).update(vars(result))
        return self

    return update


class Operators:
    """A subclass says what applying an expression means."""

    length: int
    is_complex: bool
    ndim = 1

    def _apply(self, expression: Callable[..., Value], *others: Operators) -> Self:
        """`expression` takes a value for this vector, and one for each of the others."""
        raise NotImplementedError

    def _with(
        self, other: Operators | ArrayLike, expression: Callable[[Value, Any], Value]
    ) -> Self:
        if isinstance(other, Operators):
            return self._apply(expression, other)
        return self._apply(lambda x: expression(x, Constant(other).array))

    def __add__(self, other: Operators | ArrayLike) -> Self:
        return self._with(other, expressions.add)

    def __sub__(self, other: Operators | ArrayLike) -> Self:
        return self._with(other, expressions.subtract)

    def __rsub__(self, other: ArrayLike) -> Self:
        return self._with(other, lambda x, clear: expressions.add(x.times(-1), clear))

    def __mul__(self, other: Operators | ArrayLike) -> Self:
        return self._with(other, expressions.multiply)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: ArrayLike) -> Self:
        if isinstance(other, Operators):
            self.__rtruediv__(other)
        if not (divisor := Constant(other).array).all():
            raise ZeroDivisionError("division of encrypted values by zero")
        return self * (1 / divisor)

    def __matmul__(self, other: Operators | ArrayLike) -> Self:
        return self._with(other, expressions.dot)

    def __rmatmul__(self, other: ArrayLike) -> Self:
        return self._with(other, lambda x, clear: expressions.dot(x, clear.T))

    def __pow__(self, exponent: int) -> Self:
        if isinstance(exponent, Operators):
            self.__rpow__(exponent)
        given = Constant(exponent)
        if not given.is_integer or given.is_complex or given.array < 0:
            raise TypeError(
                f"an exponent must be a whole number from 0 up, not {exponent!r:.40}; "
                "use ckks.approximate for other powers"
            )
        return self._apply(lambda x: expressions.power(x, int(given.array)))

    def __neg__(self) -> Self:
        return self * -1

    def __pos__(self) -> Self:
        return self._apply(lambda x: x)

    def ravel(self) -> Self:
        return self

    copy = flatten = __pos__
    T = property(ravel)

    __iadd__, __isub__, __imul__ = map(_in_place, (__add__, __sub__, __mul__))
    __itruediv__, __imatmul__, __ipow__ = map(_in_place, (__truediv__, __matmul__, __pow__))

    def rotate(self, step: int) -> Self:
        """`np.roll(self, -step)`."""
        return self._apply(lambda x: expressions.rotate(x, step))

    def bootstrap(self, bound: float | None = None) -> Self:
        """The same values at the top level. With no `bound` on them, the samples give one."""
        stated = None if bound is None else checked_bound(bound)
        return self._apply(lambda x: x.apply(Kind.BOOTSTRAP, stated))

    def sum(self, axis: int | None = None, *, keepdims: bool = False) -> Self:
        """As a vector of length 1."""
        _check_axis(axis)
        return self._apply(lambda x: x.apply(Kind.SUM))

    def mean(self, axis: int | None = None, *, keepdims: bool = False) -> Self:
        return self.sum(axis) / self.length

    def dot(self, other: Operators | ArrayLike) -> Self:
        """A sum has length 1 here, but is a number to NumPy, which multiplies by it."""
        shape = other.shape if isinstance(other, Operators) else np.shape(other)
        is_product = shape in ((), (1,)) or (self.length == 1 and len(shape) == 1)
        return self * other if is_product else self @ other

    def conj(self) -> Self:
        return self._apply(lambda x: x.apply(Kind.CONJUGATE)) if self.is_complex else self

    conjugate = conj

    @property
    def real(self) -> Self:
        return self._apply(expressions.real) if self.is_complex else self

    @property
    def imag(self) -> Self:
        return (self * -1j).real if self.is_complex else self * 0

    @property
    def shape(self) -> tuple[int]:
        return (self.length,)

    @property
    def size(self) -> int:
        return self.length

    def __len__(self) -> int:
        return self.length

    def _affine(self, factor: complex, shift: complex) -> Self:
        return self._apply(lambda x: x.times(factor).plus(shift))

    def _chebyshev(self, coefficients: Array) -> Self:
        return self._apply(lambda x: expressions.chebyshev(x, coefficients))

    def _expect_within(self, low: ArrayLike, high: ArrayLike, caller: str) -> None:
        """Only a trace has samples to hold against this."""

    def _series(self, series: Any) -> Self:
        shift, factor, coefficients = chebyshev_form(series)
        if len(coefficients) <= 2:
            constant, slope = np.append(coefficients, 0)[:2]
            return self._affine(slope * factor, constant + slope * shift)
        return self._affine(factor, shift)._chebyshev(coefficients)

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        if (series := series_called_from(sys._getframe(1))) is None:
            raise TypeError(_NO_ARRAY)
        return result_in_disguise(series, self._series(series))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            raise TypeError(
                f"np.{ufunc.__name__} takes no out= with encrypted values; "
                "an array cannot hold them, so write a = a + x, not a += x"
            )
        if options:
            raise TypeError(f"np.{ufunc.__name__} takes no {min(options)}= with encrypted values")
        if method != "__call__" or ufunc not in _UFUNCS:
            _unsupported(f"np.{ufunc.__name__}.{method}".removesuffix(".__call__"))()
        if isinstance(inputs[0], Operators):
            return getattr(inputs[0], _UFUNCS[ufunc])(*inputs[1:])
        return getattr(self, _UFUNCS[ufunc].replace("__", "__r", 1))(inputs[0])

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        if function not in _FUNCTIONS:
            _unsupported(f"np.{function.__name__}")()
        return _FUNCTIONS[function](*args, **kwargs)

    def _conjugated(self) -> Self:
        """The ufunc copies a real array, which the method does not."""
        return +self.conj()

    def _square(self) -> Self:
        return self**2

    __rtruediv__ = _refusal(
        "there is no dividing by encrypted values; use ckks.approximate for 1/x"
    )
    __rpow__ = _refusal("an exponent cannot be encrypted; use ckks.approximate")
    __abs__ = _refusal("abs does not work on encrypted values; use 2 * ckks.relu(x, bound) - x")
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _unsupported("rounding division")
    __round__ = _unsupported("round")
    __bool__ = _refusal(f"an encrypted vector is neither true nor false: {_NO_ORDER}")
    __float__ = __int__ = __complex__ = _refusal(f"decrypt this to get a number, or {_ADVICE}")
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refusal(_NO_ORDER)
    __getitem__ = __setitem__ = __iter__ = _refusal(_NO_ENTRIES)
    __hash__ = object.__hash__


for _name in _ARRAY_METHODS.split():
    setattr(Operators, _name, _unsupported(f"x.{_name}()"))


def _check_axis(axis: int | None) -> None:
    if axis is not None and not np.lib.array_utils.normalize_axis_tuple(axis, 1):
        raise ValueError("axis=() names no axis of an encrypted vector")


def _roll(a: Operators, shift: int, axis: int | None = None) -> Operators:
    _check_axis(axis)
    return a.rotate(-index(shift))


def _dot(a: Any, b: Any) -> Any:
    return a.dot(b) if isinstance(a, Operators) else b.dot(Constant(a).array.T)


def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    x, clear = (a, v) if isinstance(a, Operators) else (v, a)
    if isinstance(clear, Operators):
        raise TypeError("np.convolve needs one clear operand")
    return x._apply(lambda x: convolve(x, clear, mode))


def _polyval(p: Any, x: Any) -> Any:
    if isinstance(p, Operators):
        _unsupported("np.polyval with encrypted coefficients")()
    return x._series(Polynomial(Constant(p).array[::-1]))


_UFUNCS: dict[np.ufunc, str] = {
    np.add: "__add__",
    np.subtract: "__sub__",
    np.multiply: "__mul__",
    np.divide: "__truediv__",
    np.matmul: "__matmul__",
    np.power: "__pow__",
    np.negative: "__neg__",
    np.positive: "__pos__",
    np.conjugate: "_conjugated",
    np.square: "_square",
}
_FUNCTIONS: dict[object, Callable[..., Any]] = {
    np.roll: _roll,
    np.dot: _dot,
    np.sum: lambda a, *axis, **options: a.sum(*axis, **options),
    np.mean: lambda a, *axis, **options: a.mean(*axis, **options),
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
    np.convolve: _convolve,
    np.polyval: _polyval,
}
