"""The register-level dialect. `Low` is built on first use, so that `sniff` imports no xdsl."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ren.dialects.low.ops import Low

__all__ = ["Low"]


def __getattr__(name: str) -> object:
    if name != "Low":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ren.dialects.low.ops import Low

    return Low
