"""From MLIR's standard dialects to `low`."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = (
    PassInfo(
        "convert-to-low",
        "ren.passes.convert.convert_to_low:ConvertToLow",
        "Turn func, arith, math, scf, cf, affine, memref and vector into low.",
    ),
)
