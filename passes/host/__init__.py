"""Passes on ring ops that stand among another dialect's."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = (
    PassInfo(
        "outline-ring",
        "ren.passes.host.outline_ring:OutlineRing",
        "Move each run of ring ops among other ops into a function of its own.",
    ),
)
