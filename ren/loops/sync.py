"""Derive blocks, wait counts and barriers from an ordering of a double-buffered body."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ren.loops.body import LoopBody, Tag
from ren.loops.checks import check_ordering
from ren.loops.errors import LoopError
from ren.loops.ordering import optimal_schedule_with_halves
from ren.loops.program import Block, Entry, EntryKind, Program, is_prefetch
from ren.loops.program_checks import verify_program

_BARRIER = Entry(EntryKind.BARRIER)
_DRAIN_VM = Entry(EntryKind.WAIT_VM, 0)
_DRAIN_LGKM = Entry(EntryKind.WAIT_LGKM, 0)


def build_double_buffer_program(body: LoopBody, order: Sequence[int]) -> list[Block]:
    """Cut `order` into blocks, after each COMPUTE."""
    check_ordering(body, order)
    blocks: list[Block] = []
    loads: dict[str, list[int]] = {Tag.FRAGMENT_LOAD: [], Tag.GLOBAL_LOAD: []}
    for index in order:
        op = body.ops[index]
        if op.tag == Tag.COMPUTE:
            blocks.append(Block(loads[Tag.FRAGMENT_LOAD], loads[Tag.GLOBAL_LOAD], index))
            loads = {tag: [] for tag in loads}
        elif op.tag in loads:
            loads[op.tag].append(index)
        else:
            raise LoopError(
                "a double-buffered body has only GLOBAL_LOAD, FRAGMENT_LOAD and COMPUTE ops, "
                f"but '{op.name}' is a {op.tag}"
            )
    if len(order) < 2:
        raise LoopError("a double-buffered body needs a COMPUTE in each half")
    for half, last in enumerate((order[len(order) // 2 - 1], order[-1])):
        if body.ops[last].tag != Tag.COMPUTE:
            name = body.ops[last].name
            raise LoopError(f"half {half} must end with a COMPUTE, but ends with '{name}'")
    for place, index in enumerate(order):
        if body.half_of(place) != body.half_of(index):
            name = body.ops[index].name
            raise LoopError(f"V1: '{name}' is ordered outside half {body.half_of(index)}")
    return blocks


def build_program_from_ldg_ordered(
    body: LoopBody,
    order: Sequence[int] | None = None,
    *,
    max_globals_per_block: int = 0,
    num_k_mmas: int | None = None,
) -> Program:
    """The verified program for `order`, which defaults to the optimal one.

    The options are those of `verify_program`. Raises `LoopError` with each broken rule.
    """
    if order is None:
        order = optimal_schedule_with_halves(body, max_globals_per_block)
    program = Program([], [], [], build_double_buffer_program(body, order))
    number = 0
    for half in (0, 1):
        blocks = [block for block in program.blocks if body.half_of(block.compute) == half]
        lgkm = sum(body.ops[load].lgkm_cost for load in blocks[0].global_loads)
        vm = 0
        for load in (body.ops[index] for block in blocks for index in block.global_loads):
            vm = vm + load.vm_cost if load.stage == half else 0
        program.wait_lgkm_first.append(lgkm)
        program.wait_vm_last.append(vm)
        for block in blocks:
            first, last = block is blocks[0], block is blocks[-1]
            program.kernel += _expand(body, block, lgkm if first else None, vm if last else None)
            if number % 2 == 0:
                program.kernel.append(Entry(EntryKind.SCHEDULE_BARRIER))
            number += 1
    prefetches = [
        entry
        for entry in program.kernel
        if entry.kind == EntryKind.OP and is_prefetch(body.ops[entry.value])
    ]
    for stage, ending in enumerate(([_DRAIN_VM, _BARRIER], [_DRAIN_VM])):
        program.prologue += [e for e in prefetches if body.ops[e.value].stage == stage] + ending
    drained = {EntryKind.WAIT_VM: _DRAIN_VM, EntryKind.WAIT_LGKM: _DRAIN_LGKM}
    program.epilogue = [drained.get(e.kind, e) for e in program.kernel if e not in prefetches]
    program.epilogue.append(_BARRIER)
    faults = verify_program(
        body, program, max_globals_per_block=max_globals_per_block, num_k_mmas=num_k_mmas
    )
    if faults:
        raise LoopError(*(fault.message for fault in faults))
    return program


def _expand(
    body: LoopBody, block: Block, wait_lgkm: int | None, wait_vm: int | None
) -> Iterator[Entry]:
    yield from (Entry(EntryKind.OP, load) for load in block.fragment_loads)
    read = {body.ops[load].slot for load in block.fragment_loads}
    if any(body.ops[load].slot in read for load in block.global_loads):
        yield from (_DRAIN_LGKM, _BARRIER)
    yield from (Entry(EntryKind.OP, load) for load in block.global_loads)
    if wait_lgkm is not None:
        yield Entry(EntryKind.WAIT_LGKM, wait_lgkm)
    if wait_vm is not None:
        yield Entry(EntryKind.WAIT_VM, wait_vm)
    yield _BARRIER
    if wait_vm is None or block.fragment_loads:
        yield _DRAIN_LGKM
    yield Entry(EntryKind.SET_PRIO, 1)
    yield Entry(EntryKind.OP, block.compute)
    yield Entry(EntryKind.SET_PRIO, 0)
    yield _BARRIER
