"""Passes on the `low` dialect, and those for every dialect."""

from ren.passes.registry import PassInfo

_LICM = "ren.passes.low.licm:Licm"

PASSES: tuple[PassInfo, ...] = (
    PassInfo(
        "canonicalize",
        "ren.passes.low.canonicalize:Canonicalize",
        "Fold constants and conditions; drop dead code and needless loop-carried values.",
        title="Canonicalizer",
    ),
    PassInfo("cse", "ren.passes.low.cse:Cse", "Compute equal values once.", title="CSE"),
    PassInfo("licm", _LICM, "Move loop-invariant code out of loops.", "LoopInvariantCodeMotion"),
    PassInfo("loop-invariant-code-motion", _LICM, "mlir-opt's name for licm."),
    PassInfo(
        "unroll-loops",
        "ren.passes.low.unroll_loops:UnrollLoops",
        "Unroll the low.scf.for loops that ask for it, and short ones.",
    ),
    PassInfo(
        "for-to-while",
        "ren.passes.low.for_to_while:ForToWhile",
        "Turn each low.scf.for into a low.scf.while.",
    ),
    PassInfo(
        "while-to-for",
        "ren.passes.low.while_to_for:WhileToFor",
        "Turn each counted low.scf.while into a low.scf.for.",
    ),
    PassInfo(
        "scf-to-cf",
        "ren.passes.low.scf_to_cf:ScfToCf",
        "Turn structured control flow in low into branches.",
        title="SCFToControlFlow",
    ),
)
