"""What the code and the header must agree on."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from ren.backends.low_program import inputs_of
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.semantics import Layout
from ren.ir.op import Label
from ren.runtime.linker import Linked
from ren.runtime.walk import WalkSizes, aligned
from ren.scheme import messages
from ren.scheme.params import Params

ALIGNMENT = 64
MAX_THREADS = 256
WORKER_BYTES = 64
"""Room for `%ren.worker` of runtime.ll."""


class Status(IntEnum):
    OK = 0
    NULL_POINTER = 1
    MISALIGNED = 2
    WORKSPACE_TOO_SMALL = 3
    OVERLAP = 4
    BAD_THREAD_COUNT = 5
    NOT_A_RESIDUE = 6


class MessageStatus(IntEnum):
    """What the functions of a circuit add to `Status`."""

    WRONG_SIZE = 7
    WRONG_KIND = 8
    OTHER_PARAMETERS = 9
    OTHER_CIRCUIT = 10
    OTHER_KEY = 11
    DAMAGED = 12
    OUT_OF_RANGE = 13
    NO_RANDOMNESS = 14


class Data(NamedTuple):
    """Constant data that may be large, and is so made only when it is written."""

    size: int
    content: Callable[[], bytes]


def c_spelling(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


class Workspace(NamedTuple):
    """Offsets in the caller's workspace, which starts with the temporaries."""

    shared: int
    workers: int
    per_thread: int

    @property
    def size(self) -> int:
        """For one thread."""
        return self.workers + self.per_thread


@dataclass(frozen=True)
class RingExport:
    """A function of polys, as the C functions `symbol` and `parallel_symbol`."""

    origin: Operation
    symbol: str
    program: Linked
    """Its kernels are `low` functions."""
    input_names: tuple[str | None, ...]
    lasting: bytes
    """What the program's setup computes."""

    @property
    def parallel_symbol(self) -> str:
        return f"{self.symbol}_parallel"

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.symbol, self.parallel_symbol

    @cached_property
    def arrays(self) -> dict[str, Label]:
        sides = {"in": self.program.inputs, "out": self.program.outputs}
        return {f"{side}{i}": each for side in sides for i, each in enumerate(sides[side])}

    @cached_property
    def workspace(self) -> Workspace:
        sizes, shared = WalkSizes.of(self.program), aligned(self.program.workspace)
        return Workspace(shared, shared + sizes.shared, WORKER_BYTES + sizes.own + sizes.scratch)


def is_passed_by_value(layout: Layout) -> bool:
    """C compilers disagree on vectors and on half floats, so those go through memory."""
    return layout.lanes == 1 and layout.element != "f16"


@dataclass(frozen=True)
class LowExport:
    """A hand-written `low` function, as the C function `symbol`."""

    origin: ops.FunctionLike
    symbol: str

    @property
    def symbols(self) -> tuple[str, ...]:
        return (self.symbol,)

    @property
    def inputs(self) -> list[Layout]:
        return [layout_of(value.type) for value in inputs_of(self.origin)]

    @property
    def results(self) -> list[Layout]:
        return [layout_of(type_) for type_ in self.origin.return_types]

    @property
    def returned(self) -> Layout | None:
        """A lone scalar result is returned. Otherwise each result is stored through a pointer."""
        results = self.results
        return results[0] if len(results) == 1 and is_passed_by_value(results[0]) else None


@dataclass(frozen=True)
class ServerExport(RingExport):
    """A circuit. Its program takes the polys of `arguments`, those of `keys`, and `plaintexts`.

    It gives those of `results` and of `residuals`, which are sent in the other order, so that no
    cut can lose a residual alone.
    """

    params: Params
    keys: messages.Layout
    key_names: Sequence[str]
    arguments: Sequence[messages.Layout]
    results: Sequence[messages.Layout]
    residuals: Sequence[messages.Layout]
    inherited: Sequence[float]
    """The part of each result's noise that comes from the arguments."""
    plaintexts: Sequence[Data]

    @property
    def check_symbol(self) -> str:
        return f"{self.symbol}_check_keys"

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.symbol, self.parallel_symbol, self.check_symbol


@dataclass(frozen=True)
class ClientExport(RingExport):
    """Encrypts one argument of a circuit.

    Its program takes the polys of `key`, and then small ones under a single prime: the mask, two
    errors, and the digits of the message to the base `2^digit_bits`, lowest first.
    """

    params: Params
    key: messages.Layout
    ciphertext: messages.Layout
    digit_bits: int

    @property
    def symbols(self) -> tuple[str, ...]:
        return (self.symbol,)

    @property
    def shape(self) -> messages.Shape:
        return messages.Shape.of(self.ciphertext.header.shape)

    @property
    def count(self) -> int:
        """Of the doubles that it takes."""
        return self.shape.length * (1 + self.shape.is_complex)

    @property
    def workspace_size(self) -> int:
        """The program's, the small polys, and room for as many doubles as one has coefficients."""
        polys = len(self.program.inputs) - len(self.key.rings) + 1
        return self.workspace.size + 8 * self.params.n * polys


Export = RingExport | LowExport
