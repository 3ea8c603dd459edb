"""The kinds of node, and what their `arg` holds."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from enum import Enum, auto
from hashlib import sha256
from typing import NamedTuple

from ren.ring import Domain, Residue, RingSpec
from ren.ring import Label as Label


class Op(Enum):
    # Leaves and labels.
    CONST = auto()  # an integer
    OPERAND = auto()  # an Operand
    DEVICE = auto()  # its name
    BUFFER = auto()  # a Buffer
    ARG = auto()  # an Argument
    TABLE = auto()  # a Monomial or a Dense
    AS_RING = auto()  # a Label
    # Entry by entry: on polys modulo each limb's prime, on integers exactly.
    ADD = auto()
    SUB = auto()
    NEG = auto()
    MUL = auto()
    SCALE = auto()  # a Scalar; unlike MUL it works in either domain
    MOD_REDUCE = auto()
    # On whole polys.
    NTT = auto()
    INTT = auto()
    ROTATE = auto()  # k
    AUTOMORPHISM = auto()  # a Scalar
    EVALUATE = auto()  # a root r of X^n + 1; coefficient j becomes the value at r^(2j+1)
    INTERPOLATE = auto()  # the same; it undoes EVALUATE
    SPREAD = auto()  # a run's length plus a place in it; see `run_and_place`
    TO_RING = auto()  # a Conversion
    RESCALE = auto()  # the target ring
    JOIN = auto()  # the ring whose limbs the sources hold between them
    COPY = auto()
    # Of routines.
    CALL = auto()  # a Call
    RESULT = auto()  # a Result
    # Storage and order.
    CONTIGUOUS = auto()
    BUFFERIZE = auto()
    BUFFER_VIEW = auto()  # a Window
    STORE = auto()
    AFTER = auto()
    KERNEL = auto()  # the body, a SINK
    SINK = auto()  # in a kernel's body, a KernelInfo
    # Inside kernels.
    GIDX = auto()
    INDEX = auto()
    LOAD = auto()
    SLOT = auto()  # its number
    AND = auto()
    IDIV = auto()
    MOD = auto()
    SHL = auto()
    SHR = auto()
    CMPEQ = auto()
    CMPLT = auto()
    WHERE = auto()
    BITREVERSE = auto()  # the number of bits

    __hash__ = object.__hash__


STORAGE = frozenset({Op.BUFFER, Op.ARG, Op.TABLE, Op.BUFFER_VIEW, Op.SLOT})
EVALUATE: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.NEG: operator.neg,
}
WRITES = frozenset({Op.STORE, Op.KERNEL})
TRANSFORMS = frozenset({Op.NTT, Op.INTT})
RELABELLINGS = frozenset({Op.EVALUATE, Op.INTERPOLATE})
"""They only reorder words, and give them the other domain's label."""
ARITHMETIC = frozenset({Op.ADD, Op.SUB, Op.NEG, Op.MUL, Op.SCALE})
READERS = (*ARITHMETIC, Op.MOD_REDUCE, Op.TO_RING, Op.STORE)
"""They read the words of a constant poly."""


class Operand(NamedTuple):
    """One of a routine's integer arguments. Only a call knows it, so one plan serves all."""

    position: int


Scalar = int | Operand


def bound(scalar: Scalar, operands: Sequence[Scalar]) -> Scalar:
    return operands[scalar.position] if isinstance(scalar, Operand) else scalar


def run_and_place(number: int) -> tuple[int, int]:
    """Of a `SPREAD`, which fills each run of NTT slots with the word at that place in it."""
    run = 1 << number.bit_length() - 1
    return run, number - run


class Result(NamedTuple):
    position: int
    label: Label


class Conversion(NamedTuple):
    ring: RingSpec
    residue: Residue


class Window(NamedTuple):
    size: int
    offset: int


class Argument(NamedTuple):
    position: int
    size: int
    device: str | None
    constant: bool = False
    """Every call passes the same value, so work on it alone need be done only once."""
    trace: object = None
    """Tells apart the arguments of two traces. It is no part of the program, or of a digest."""

    def __repr__(self) -> str:
        return f"Argument({self.position}, {self.size}, {self.device!r}, {self.constant})"


class Monomial(NamedTuple):
    """The NTT of `X^exponent`, which is filled in when the program is loaded."""

    ring: RingSpec
    exponent: int
    device: str | None


class Dense(NamedTuple):
    """A constant poly: the residues of its coefficients, as little-endian words, limb by limb."""

    ring: RingSpec
    words: bytes
    device: str | None = None

    def __repr__(self) -> str:
        return f"Dense({self.ring}, sha256={sha256(self.words).hexdigest()})"


class KernelInfo(NamedTuple):
    device: str | None
    ring: RingSpec
    domain: Domain
