"""A Vulkan thread cannot be stopped, yet after a trap it does no harm and strands no other."""

import pytest

import ren
from ren import RenError
from support.gpu_kernels import I32, I64, kernel, launch

START = f"""%thread = live_in<gpu.thread_id.x> : {I32}
%t = zext.i32.i64 %thread
%zero = const.i64 0
%one = const.i64 1
%five = const.i64 5
"""
COUNT_UP = "%x = load.i64 %data, %t\n%y = add.i64 %x, %one\nstore.i64 %y, %data, %t"
WAIT = "low.func.def target<ren.portable> @wait() asm {\nbarrier\nreturn\n}\n"


def words_at_trap(module, count, message):
    with pytest.raises(RenError, match=message) as caught:
        launch(module, [0] * 64, count)
    return caught.value.words


def loop(body, end="%five"):
    return f"low.scf.for signed [%zero to {end} step %one] do(%i: {I64}) {{\n{body}\n}}"


def test_a_store_that_an_assert_guards_does_not_happen(vulkan):
    module = kernel(f"{START}%ok = cmp.ult.i64 %t, %count\nassert.i1 %ok\n{COUNT_UP}")
    assert words_at_trap(module, 4, "asserts something") == [1] * 4 + [0] * 60


def test_a_while_loop_does_not_store_again_after_a_trap(vulkan):
    module = kernel(
        f"""{START}%ok = cmp.ult.i64 %t, %count
        %go = cmp.eq.i64 %t, %t
        low.scf.while {{
          {COUNT_UP}
          low.scf.condition %go : reg<ren.s : i1>
        }} do {{
          assert.i1 %ok
          low.scf.yield
        }}"""
    )
    assert words_at_trap(module, 0, "asserts something") == [1] * 64


@pytest.mark.parametrize("wait", ["barrier", "low.func.call @wait() : ()"])
def test_all_threads_leave_a_loop_with_a_barrier_when_one_traps(vulkan, wait):
    """The thread whose number is `count` traps in the second iteration."""
    body = f"""{COUNT_UP}
    %me = sub.i64 %t, %count
    %now = sub.i64 %i, %one
    %either = or.i64 %me, %now
    %ok = cmp.ne.i64 %either, %zero
    assert.i1 %ok
    {wait}"""
    head = "low.kernel.def target<ren.portable> workgroup_size(64, 1, 1)"
    parameters = f"%data: reg<ren.ptr>, %count: {I64}"
    module = ren.parse(f"{WAIT}{head} @f({parameters}) asm {{\n{START}{loop(body)}\nreturn\n}}")
    assert launch(module, [0] * 64, 64) == [5] * 64
    assert words_at_trap(module, 37, "asserts something") == [2] * 64


def test_no_thread_enters_an_if_with_a_barrier_once_one_has_trapped(vulkan):
    module = kernel(
        f"""{START}%ok = cmp.ne.i64 %t, %count
        assert.i1 %ok
        low.scf.if %ok {{
          barrier
          {COUNT_UP}
        }}"""
    )
    assert launch(module, [0] * 64, 64) == [1] * 64
    assert words_at_trap(module, 9, "asserts something") == [0] * 64


def test_no_thread_passes_a_barrier_that_a_trapped_one_never_reached(vulkan):
    body = f"%ok = cmp.ne.i64 %t, %count\nassert.i1 %ok\nbarrier\n{COUNT_UP}"
    assert launch(kernel(START + body), [0] * 64, 64) == [1] * 64
    assert words_at_trap(kernel(START + body), 9, "asserts something") == [0] * 64


def test_a_barrier_that_only_some_threads_would_reach_is_an_error(vulkan):
    module = kernel(START + loop(f"barrier\n{COUNT_UP}", end="%t"))
    assert words_at_trap(module, 0, "'low.scf.for' holds a barrier, but the threads") == [0] * 64
