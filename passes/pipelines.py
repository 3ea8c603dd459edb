"""The order of the passes. Devices, objects and `ren-opt` all run these."""

TWELVE_STEPS = (
    "simplify",
    "lower-ops",
    "inject-domains",
    "simplify-domains",
    "bufferize",
    "lower-stores",
    "becomes-map",
    "lower-ring",
    "lower-constants",
    "buffer-views",
    "indexify",
    "kernelize",
)
OPTIMIZED_STEPS = (
    *TWELVE_STEPS[:2],
    "free-domains",
    "share-rotations",
    "expand-conversions",
    "group-terms",
    "place-transforms",
    *TWELVE_STEPS[2:4],
    "materialize-shared",
    *TWELVE_STEPS[4:],
)
PLAN_STEPS = ("hoist-constants", "fuse-launches", "order-limbs", "plan-arena")
CKKS_STEPS = (
    "ckks-simplify",
    "ckks-lower-polynomials",
    "ckks-lower-linear",
    "ckks-place-bootstraps",
    "ckks-manage-levels",
    "ckks-select-params",
)
"""They give a circuit, which `ckks.compile` keeps."""
RING_PIPELINES = {
    "ren-pipeline": TWELVE_STEPS,
    "ren-optimize": ("form-routines", *OPTIMIZED_STEPS, "split-limbs", *PLAN_STEPS),
}
PIPELINES = {"ckks-pipeline": (*CKKS_STEPS, "ckks-to-ring"), **RING_PIPELINES}
UNOPTIMIZED = (*TWELVE_STEPS, "split-limbs")
"""The least that gives a plan."""
TRANSFORM_STEPS = ("interleave",)
"""For a generated kernel with a transform, whose loops have no registers for a second iteration."""
ELEMENTWISE_STEPS = ("modulo-schedule", "pipeline-loops")
UNROLLING = ("unroll-loops{max-trips=128 only-chains}", "canonicalize", "cse", "licm{guard}")
"""For converted MLIR: a short inner loop becomes part of the loop that is worth overlapping."""


def pipelining(machine: str) -> tuple[str, ...]:
    """Quickly: an out-of-order core does not notice the last cycle of an II, and finds enough to
    overlap in a very large loop."""
    return f"modulo-schedule{{machine={machine} budget=0 max-size=800}}", "pipeline-loops"
