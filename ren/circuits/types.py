"""The kinds of op on encrypted vectors, and the type that each gives."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from math import inf
from typing import Any, NamedTuple

from ren.circuits.constants import Constant, Diagonals
from ren.scheme.approximation import MAX_DEGREE
from ren.scheme.encoding import period_of

MAX_LENGTH = 1 << 16


class Kind(Enum):
    """Its value is the op's name. The comment says what a value's `arg` holds."""

    ARG = "argument"  # its position and its Vector
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    ADD_PLAIN = "add_plain"  # a Constant
    MUL_PLAIN = "mul_plain"  # a Constant
    ROTATE = "rotate"  # how far to the left
    CONJUGATE = "conjugate"
    CAST = "cast"  # a length, and whether it is complex
    BOOTSTRAP = "bootstrap"  # the largest size of its values, or None until that is known
    # Gone after the lowerings.
    SUM = "sum"
    MATVEC = "matvec"  # a Constant
    CHEBYSHEV = "chebyshev"  # a Constant
    # Made by the passes.
    DIAGONALS = "diagonals"  # its Diagonals
    RELINEARIZE = "relinearize"
    RESCALE = "rescale"
    ADJUST = "adjust"

    __hash__ = object.__hash__


class Vector(NamedTuple):
    """The type of an encrypted vector."""

    length: int
    is_complex: bool = False
    level: int | None = None
    """How many rescales it has left. `None` until `ckks-manage-levels` has run."""
    squared: bool = False
    """Its scale is the square of its level's, as a product's is until it is rescaled."""
    parts: int = 2

    @property
    def period(self) -> int:
        return period_of(self.length)


def needs_lowering(kind: Kind, operand: Vector) -> bool:
    """A rotation of the slots would bring a vector's padding into it."""
    is_padded = operand.length != operand.period
    return kind in (Kind.SUM, Kind.MATVEC, Kind.CHEBYSHEV) or (kind is Kind.ROTATE and is_padded)


def levels_spent(kind: Kind, operands: Sequence[Vector], arg: Any) -> int:
    if kind is Kind.CHEBYSHEV:
        return (len(arg.array) - 1).bit_length()
    if kind is Kind.MUL_PLAIN:
        return int(not arg.is_integer)
    if kind is Kind.ROTATE:
        return int(needs_lowering(kind, operands[0]))
    return int(kind in (Kind.MUL, Kind.MATVEC, Kind.DIAGONALS))


def infer(kind: Kind, operands: Sequence[Vector], arg: Any, level: int | None) -> Vector:
    """`level` is the result's, for the ops that may drop limbs, and a bootstrap.

    It raises `ValueError`.
    """
    if kind is Kind.ARG:
        found: Vector = arg[1]
        if found.squared or found.parts != 2:
            raise ValueError("an argument must be rescaled, and have two parts")
    else:
        length, is_complex = _shape(kind, operands, arg)
        found = _state(kind, operands, arg, level)._replace(length=length, is_complex=is_complex)
    if not 1 <= found.length <= MAX_LENGTH:
        raise ValueError(f"a ciphertext holds from 1 to {MAX_LENGTH} values, not {found.length}")
    return found


def broadcast(first: int, second: int) -> int:
    if first != second and 1 not in (first, second):
        raise ValueError(
            f"operands could not be broadcast together with shapes ({first},) ({second},)"
        )
    return second if first == 1 else first


def _shape(kind: Kind, operands: Sequence[Vector], arg: Any) -> tuple[int, bool]:
    length = operands[0].length
    constant = arg.rows if kind is Kind.DIAGONALS else arg if isinstance(arg, Constant) else None
    shape = constant.array.shape if constant else ()
    is_complex = any(each.is_complex for each in (*operands, constant) if each)
    match kind:
        case Kind.ADD | Kind.SUB | Kind.MUL | Kind.ADD_PLAIN | Kind.MUL_PLAIN:
            if len(shape) > 1:
                raise ValueError(f"takes a number or a vector, not an array of shape {shape}")
            lengths = [each.length for each in operands]
            length = broadcast(length, shape[0] if shape else lengths[-1])
            is_sum = kind not in (Kind.MUL, Kind.MUL_PLAIN)
            if is_sum and length != period_of(length) and 1 in lengths:
                raise ValueError(
                    f"would put one value in the padding of {length}; "
                    f"multiply it by a vector of {length} ones first"
                )
        case Kind.CAST:
            return arg[0], arg[1]
        case Kind.BOOTSTRAP if arg is not None and not 0 < arg < inf:
            raise ValueError(f"needs a finite bound above 0, not {arg}")
        case Kind.SUM:
            length = 1
        case Kind.MATVEC:
            if len(shape) != 2 or shape[1] != length:
                raise ValueError(f"needs a matrix of {length} columns, not one of shape {shape}")
            length = shape[0]
        case Kind.CHEBYSHEV if len(shape) != 1 or not 1 <= shape[0] <= MAX_DEGREE + 1:
            raise ValueError(f"needs the coefficients of a degree from 0 to {MAX_DEGREE}")
        case Kind.DIAGONALS:
            _check_diagonals(arg, operands[0].period)
            length = shape[1]
    return length, is_complex


def _check_diagonals(diagonals: Diagonals, period: int) -> None:
    shape, offsets = diagonals.rows.array.shape, diagonals.offsets
    if len(shape) != 2 or shape[0] != len(offsets) or period_of(shape[1]) < period:
        raise ValueError("needs one row for each offset, with at least its operand's period")
    if not offsets or len(set(offsets)) < len(offsets) or not set(offsets) <= set(range(period)):
        raise ValueError(f"needs distinct offsets from 0 to {period - 1}")
    if diagonals.baby < 1:
        raise ValueError("needs a baby step of 1 or more")


def _state(kind: Kind, operands: Sequence[Vector], arg: Any, level: int | None) -> Vector:
    """The level, scale and parts of the result."""
    first = operands[0]
    if all(each.level is None for each in operands):
        if kind in (Kind.RELINEARIZE, Kind.RESCALE, Kind.ADJUST):
            raise ValueError("needs an operand with a level")
        return first
    if first.level is None or any(each[2:4] != first[2:4] for each in operands):
        raise ValueError("needs operands of one level and one scale")
    if needs_lowering(kind, first):
        raise ValueError("must be lowered before its operand has a level")
    if kind is Kind.BOOTSTRAP:
        if first[2:] != (0, False, 2):
            raise ValueError("needs an operand at level 0, relinearized and rescaled")
        if not level:
            raise ValueError("needs a result with a level of 1 or more")
        return first._replace(level=level)
    if kind is Kind.RELINEARIZE:
        if first.parts != 3:
            raise ValueError("needs an operand of three parts")
        return first._replace(parts=2)
    is_product = kind is Kind.ADJUST or levels_spent(kind, operands, arg)
    needs_two = is_product or kind in (Kind.ROTATE, Kind.CONJUGATE, Kind.RESCALE)
    parts = max(each.parts for each in operands)
    if needs_two and parts != 2:
        raise ValueError("needs its operand relinearized first")
    if kind is Kind.RESCALE:
        if not first.squared:
            raise ValueError("needs a product: an operand whose scale is squared")
        return first._replace(level=first.level - 1, squared=False)
    if not is_product:
        return first._replace(parts=parts)
    if first.squared:
        raise ValueError("needs its operand rescaled first")
    if not first.level:
        raise ValueError("has no level left to spend")
    level = first.level if level is None or kind is Kind.MUL else level
    if not 1 <= level <= first.level:
        raise ValueError(f"needs a level from 1 to its operand's, {first.level}, not {level}")
    return first._replace(level=level, squared=True, parts=3 if kind is Kind.MUL else 2)
