"""All that a runtime needs to know of a lowered routine, besides its code."""

from __future__ import annotations

import re
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ren.ir.op import Label
from ren.ring import Domain, RingSpec
from ren.runtime.tables import Table
from ren.runtime.widths import Width
from ren.support.dtype import DType

VERSION = 2
"""Of the description in lowered text. Version 1 has no operands, and does not name its version."""
HEADER_WORDS = 4
"""For each launch: its kernel, where its record starts, and where the list of the launches that
it waits for starts and ends."""


class KernelCost(NamedTuple):
    name: str
    element: str
    transforms: int
    products: int
    """Modular multiplications, in one launch."""
    bytes_moved: int

    @property
    def short_name(self) -> str:
        return re.sub(r"(\$\w{4})[0-9a-f]{12}", r"\1", self.name)


class Patch(NamedTuple):
    """Words of `Manifest.launches` that are an operand, as a factor in one width class."""

    word: int
    operand: int
    prime: int
    element: str
    bits: int
    in_pieces: bool
    ifma: bool = False
    cut: int = 0


class Exponent(NamedTuple):
    """A table whose exponent is an operand."""

    table: int
    operand: int


class Manifest(NamedTuple):
    """Kernels take an array of base pointers: the inputs, the outputs, the
    workspace, the lasting memory, and then the tables."""

    name: str
    inputs: tuple[Label, ...]
    outputs: tuple[Label, ...]
    tables: tuple[Table, ...]
    workspace: int
    """Bytes for one call's temporaries."""
    scratch: int
    """Bytes for each thread."""
    lasting: int
    """Bytes that the setup launches fill, and all calls read."""
    setup: int
    """How many of the first launches run once."""
    end: int
    """How many launches there are."""
    kernels: tuple[KernelCost, ...]
    launches: Sequence[int]
    """`end` headers, and then what they point to."""
    patches: tuple[Patch, ...] = ()
    exponents: tuple[Exponent, ...] = ()

    @property
    def operands(self) -> int:
        """How many integers a call must give."""
        awaiting: list[Patch | Exponent] = [*self.patches, *self.exponents]
        return max((each.operand + 1 for each in awaiting), default=0)

    def bound(self, operands: Sequence[int]) -> Manifest:
        """For one call: with these in the places that await an operand."""
        if not self.patches and not self.exponents:
            return self
        tables, launches = list(self.tables), self.launches
        for number, operand in self.exponents:
            exponent = operands[operand] % (2 * tables[number].n)
            tables[number] = tables[number]._replace(exponent=exponent)
        if self.patches:
            launches = words = array("Q", launches)
            for start, operand, prime, element, bits, in_pieces, ifma, cut in self.patches:
                width = Width(element, bits, in_pieces, ifma)
                factor = width.factor(operands[operand] % prime, prime, cut)
                words[start : start + len(factor)] = array("Q", factor)
        return self._replace(tables=tuple(tables), launches=launches, patches=(), exponents=())

    @property
    def call_bytes(self) -> int:
        """Of the polys and buffers of one call."""
        polys = sum(label.ring.nbytes for label in (*self.inputs, *self.outputs))
        return polys + self.workspace + self.scratch + self.lasting

    def to_data(self) -> dict[str, Any]:
        """Only integers, strings, lists and dictionaries: fit for JSON and for attributes."""
        return self._asdict() | {
            "inputs": list(map(_label_data, self.inputs)),
            "outputs": list(map(_label_data, self.outputs)),
            "tables": [table._asdict() for table in self.tables],
            "kernels": [kernel._asdict() for kernel in self.kernels],
            "launches": list(self.launches),
            "patches": [patch._asdict() for patch in self.patches],
            "exponents": [exponent._asdict() for exponent in self.exponents],
            "version": VERSION,
        }

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> Manifest:
        fields = {name: value for name, value in data.items() if name != "version"}
        return Manifest(**fields)._replace(
            inputs=tuple(map(_label, data["inputs"])),
            outputs=tuple(map(_label, data["outputs"])),
            tables=tuple(Table(**table) for table in data["tables"]),
            kernels=tuple(KernelCost(**kernel) for kernel in data["kernels"]),
            patches=tuple(Patch(**patch) for patch in data.get("patches", ())),
            exponents=tuple(Exponent(**exponent) for exponent in data.get("exponents", ())),
        )


def _label_data(label: Label) -> dict[str, Any]:
    n, moduli, dtype = label.ring.key
    return {"n": n, "moduli": moduli, "dtype": dtype.value, "domain": label.domain.value}


def _label(data: Mapping[str, Any]) -> Label:
    return Label(RingSpec(data["n"], data["moduli"], DType(data["dtype"])), Domain(data["domain"]))
