"""Passes on the plan: the kernels, taken limb by limb."""

from ren.passes.registry import PassInfo


def _step(name: str, summary: str) -> PassInfo:
    return PassInfo(name, f"{__name__}.{name.replace('-', '_')}:STEP", summary)


PASSES: tuple[PassInfo, ...] = (
    _step("split-limbs", "Split kernels into limb launches."),
    _step("hoist-constants", "Run work on constants once, at load."),
    _step("fuse-launches", "Fuse launches into transforms and into each other."),
    _step("order-limbs", "Order launches so that each limb is finished in cache."),
    _step("plan-arena", "Place temporaries in one arena, by liveness."),
    PassInfo(
        "ring-to-low",
        "ren.passes.ring_to_low:RingToLow",
        "Generate `low` kernels, and a table of their launches.",
    ),
)
