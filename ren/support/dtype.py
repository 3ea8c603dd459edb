"""The types of a node's elements."""

from __future__ import annotations

from enum import Enum
from functools import cached_property


class DType(Enum):
    uint32 = "uint32"
    uint64 = "uint64"
    integer = "integer"
    """Exact and unbounded: constants, indices, and residues inside a kernel."""
    void = "void"

    __module__ = "ren.dtype"  # The name that stored pickles use.
    __hash__ = object.__hash__  # Enum's own is slow, and every node is hashed.

    @cached_property
    def bits(self) -> int:
        return {"uint32": 32, "uint64": 64}.get(self._value_, 0)

    @cached_property
    def itemsize(self) -> int:
        return self.bits // 8

    def __repr__(self) -> str:
        return f"dtypes.{self.name}"


dtypes = DType
