"""The machine that code is compiled for. Passes choose by it too, so it is defined below them."""

from ren.runtime.target import Target

__all__ = ["Target"]
