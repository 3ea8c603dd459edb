from dataclasses import replace

import pytest

from ren import loops
from ren.loops import Entry, EntryKind
from support.loop_bodies import example, expected

BODY = example("pingpong24")
DECLARED = list(range(24))


def declared_program():
    return loops.build_program_from_ldg_ordered(BODY, DECLARED)


def rules(program, body=BODY, **options):
    return {fault.rule for fault in loops.verify_program(body, program, **options)}


def run(index):
    return Entry(EntryKind.OP, index)


@pytest.mark.parametrize("case", expected("pingpong24")["programs"])
def test_proved_programs(case):
    program = loops.build_program_from_ldg_ordered(BODY, case["order"])
    assert program.wait_lgkm_first == case["wait_lgkm_first"]
    assert program.wait_vm_last == case["wait_vm_last"]
    for phase in ("prologue", "kernel", "epilogue"):
        assert len(getattr(program, phase)) == case[phase]


def test_blocks():
    blocks = loops.build_double_buffer_program(BODY, DECLARED)
    assert blocks[0] == loops.Block([0, 1], [2], 3)
    assert [len(block.global_loads) for block in blocks] == [1, 0, 2, 1] * 2


def test_the_default_ordering_meets_the_limit():
    program = loops.build_program_from_ldg_ordered(BODY, max_globals_per_block=1)
    assert [len(block.global_loads) for block in program.blocks] == [1] * 8


def test_v1():
    program = declared_program()
    for kernel in (
        [*program.kernel, run(23)],
        [entry for entry in program.kernel if entry != run(5)],
        [{run(0): run(12), run(12): run(0)}.get(entry, entry) for entry in program.kernel],
        [*(entry for entry in program.kernel if entry != run(22)), run(22)],
        [*program.kernel, Entry(EntryKind.WAIT_VM, -1)],
        [*program.kernel, run(24)],
    ):
        assert "V1" in rules(replace(program, kernel=kernel))


def test_v2_and_the_builder_runs_the_verifier():
    (first, _) = loops.verify_program(BODY, declared_program(), max_globals_per_block=1)
    assert (first.rule, first.ops) == ("V2", (7, 8))
    with pytest.raises(ValueError, match="V2: block 2 has more than 1 global loads: 'h0_load_a0'"):
        loops.build_program_from_ldg_ordered(BODY, DECLARED, max_globals_per_block=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda op: replace(op, stage=1) if op.name == "h0_frag_b0" else op, "reads stage 1"),
        (lambda op: replace(op, stage=0) if op.name == "h0_load_a1" else op, "no completion"),
        (lambda op: replace(op, k_offset=None), "no global load is a prefetch"),
    ],
)
def test_v3(change, message):
    body = replace(BODY, ops=[change(op) for op in BODY.ops])
    faults = loops.verify_program(body, declared_program())
    assert any(fault.rule == "V3" and message in fault.message for fault in faults)


def test_v4_applies_only_to_staggered_groups():
    program = loops.build_program_from_ldg_ordered(BODY, [0, 1, 2, 3, 4, 8, 5, 6, 7, *DECLARED[9:]])
    assert rules(program, num_k_mmas=2) == set()
    assert rules(program, num_k_mmas=1) == {"V4"}
    assert rules(declared_program(), num_k_mmas=1) == set()


def test_v5():
    program = declared_program()
    assert rules(replace(program, prologue=program.prologue[1:])) == {"V5"}
    swapped = [{run(4): run(5), run(5): run(4)}.get(entry, entry) for entry in program.kernel]
    assert "V5" in rules(replace(program, kernel=swapped))


def test_v6():
    program = declared_program()
    lax = {Entry(EntryKind.WAIT_VM, 12): Entry(EntryKind.WAIT_VM, 13)}
    assert rules(replace(program, kernel=[lax.get(e, e) for e in program.kernel])) == {"V6"}
    silent = [entry for entry in program.prologue if entry.kind != EntryKind.BARRIER]
    faults = loops.verify_program(BODY, replace(program, prologue=silent))
    assert faults and all("V6" in f.message and "no BARRIER" in f.message for f in faults)


def test_v7_and_v8():
    program = declared_program()
    kernel = [entry for entry in program.kernel if entry != Entry(EntryKind.WAIT_LGKM, 0)]
    assert rules(replace(program, kernel=kernel)) == {"V7", "V8"}


def test_bodies_that_are_not_double_buffered():
    with pytest.raises(ValueError, match="half 0 must end with a COMPUTE, but ends with 'load'"):
        loops.build_double_buffer_program(example("chain3"), [0, 1, 2])
    with pytest.raises(ValueError, match="'div0' is a GENERIC"):
        loops.build_double_buffer_program(example("divider_gap6"), range(6))
