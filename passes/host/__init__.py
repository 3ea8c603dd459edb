"""Ring ops as they stand in functions: among calls, loops and another dialect's ops."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = (
    PassInfo(
        "outline-ring",
        "ren.passes.host.outline_ring:OutlineRing",
        "Move each run of ring ops among other ops into a function of its own.",
    ),
)
