"""Passes on loops and their schedules."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = ()
