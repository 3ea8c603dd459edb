"""Passes on the `low` dialect."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = ()
