"""Passes on loops and their schedules."""

from ren.passes.registry import PassInfo

PASSES: tuple[PassInfo, ...] = (
    PassInfo(
        "order-loops",
        "ren.passes.loop.order_loops:OrderLoops",
        "Find the best order in which to issue each loop.body's ops.",
    ),
    PassInfo(
        "derive-sync",
        "ren.passes.loop.derive_sync:DeriveSync",
        "Derive the waits, barriers and phases of each double-buffered loop.body.",
    ),
    PassInfo(
        "interleave",
        "ren.passes.loop.interleave:Interleave",
        "Order low instructions so that independent chains alternate.",
    ),
    PassInfo(
        "modulo-schedule",
        "ren.passes.loop.modulo_schedule:ModuloScheduleLoops",
        "Record an initiation interval and start times on each loop.body and low loop.",
    ),
    PassInfo(
        "pipeline-loops",
        "ren.passes.loop.pipeline_loops:PipelineLoops",
        "Rewrite each scheduled low loop into prologue, kernel and epilogue.",
    ),
)
