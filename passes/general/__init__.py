"""Passes for the standard dialects, `ring` and `low` alike."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = (
    PassInfo(
        "inline",
        "ren.passes.general.inline:Inline",
        "Replace calls with the bodies of their callees.",
        title="Inliner",
    ),
    PassInfo(
        "symbol-dce",
        "ren.passes.general.symbol_dce:SymbolDce",
        "Drop the private symbols that nothing public needs.",
        title="SymbolDCE",
    ),
    PassInfo(
        "sccp",
        "ren.passes.general.sccp:Sccp",
        "Propagate constants along the paths that can run.",
        title="SCCP",
    ),
    PassInfo(
        "dce",
        "ren.passes.general.dce:Dce",
        "Drop unreachable blocks, and ops that have no effect and no use.",
        title="DCE",
    ),
)
