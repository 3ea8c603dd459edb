"""All that a runtime needs to know of a lowered program, besides its code."""

from __future__ import annotations

import json
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ren.ir.op import Label
from ren.ring import Domain, RingSpec
from ren.runtime.tables import Table
from ren.support.dtype import DType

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


class Manifest(NamedTuple):
    """The entry function takes an array of base pointers: the inputs, the outputs, the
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

    @property
    def symbol(self) -> str:
        """Of the entry in an object file, where `name` might be one of the C library's."""
        return f"{self.name}$run"

    @property
    def shared_symbol(self) -> str:
        """The function that several threads call together."""
        return f"{self.name}$shared"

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
        }

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> Manifest:
        return Manifest(**data)._replace(
            inputs=tuple(map(_label, data["inputs"])),
            outputs=tuple(map(_label, data["outputs"])),
            tables=tuple(Table(**table) for table in data["tables"]),
            kernels=tuple(KernelCost(**kernel) for kernel in data["kernels"]),
        )


def _label_data(label: Label) -> dict[str, Any]:
    n, moduli, dtype = label.ring.key
    return {"n": n, "moduli": moduli, "dtype": dtype.value, "domain": label.domain.value}


def _label(data: Mapping[str, Any]) -> Label:
    return Label(RingSpec(data["n"], data["moduli"], DType(data["dtype"])), Domain(data["domain"]))


class Artifact(NamedTuple):
    manifest: Manifest
    code: bytes

    def to_bytes(self) -> bytes:
        manifest = self.manifest
        header = json.dumps(manifest.to_data() | {"launches": len(manifest.launches)})
        return f"{header}\n".encode() + array("Q", manifest.launches).tobytes() + self.code

    @staticmethod
    def from_bytes(payload: bytes) -> Artifact:
        header, _, rest = payload.partition(b"\n")
        data = json.loads(header)
        size = 8 * data["launches"]
        return Artifact(
            Manifest.from_data(data | {"launches": array("Q", rest[:size])}), rest[size:]
        )
