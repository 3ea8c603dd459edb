"""Where stored pickles of rings and polys look for their word type."""

from ren.support.dtype import DType

__all__ = ["DType"]
