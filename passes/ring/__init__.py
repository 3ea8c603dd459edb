"""Passes on the ring graph."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = ()
