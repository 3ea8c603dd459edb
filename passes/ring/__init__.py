"""Passes on the ring graph: the twelve steps, and the optimizer's."""

from ren.passes.registry import PassInfo


def _step(name: str, summary: str) -> PassInfo:
    return PassInfo(name, f"{__name__}.{name.replace('-', '_')}:STEP", summary)


PASSES: tuple[PassInfo, ...] = (
    _step("simplify", "Apply algebra and ring rules; fold constants and copies."),
    _step("lower-ops", "Turn rotations into products with a table."),
    _step("inject-domains", "Insert the transforms that each op needs."),
    _step("simplify-domains", "Drop transforms that undo each other."),
    _step("bufferize", "Mark the values that need a buffer."),
    _step("lower-stores", "Turn each mark into a buffer and a store."),
    _step("becomes-map", "Record the buffer that each result becomes."),
    _step("lower-ring", "Insert modular reductions."),
    _step("lower-constants", "Spell out the words of constant polys."),
    _step("buffer-views", "Turn runs of stored limbs into windows."),
    _step("indexify", "Rewrite elementwise work as code for one element."),
    _step("kernelize", "Wrap each store in a kernel with numbered slots."),
    _step("form-routines", "Make a program a list of calls, inlining where that wins."),
    _step("free-domains", "Drop written transforms; make constant products domain-free."),
    _step("share-rotations", "Lift a poly once for all of its automorphisms."),
    _step("expand-conversions", "Spell out rescales and lifts limb by limb."),
    _step("group-terms", "Group the terms of sums by domain."),
    _step("place-transforms", "Place transforms at least cost, by a minimum cut."),
    _step("materialize-shared", "Store the values that several kernels need."),
)
