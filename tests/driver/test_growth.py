"""Work on a module grows in step with its functions. Python calls are counted, not seconds."""

import cProfile
import pstats
from dataclasses import dataclass

import pytest
from xdsl.passes import ModulePass

from ren import driver
from ren.driver.instruments import Dumps
from ren.driver.pipeline import Pass, Pipeline
from ren.passes.registry import PassInfo

FUNC = (
    "func.func private @f0(i32) -> i32\n",
    """func.func @f{k}(%a: i32) -> i32 {{
      %b = func.call @f{before}(%a) : (i32) -> i32
      func.return %b : i32
    }}\n""",
)
PRIVATE = (FUNC[0], FUNC[1].replace("func.func", "func.func private"))
LLVM = (
    "llvm.func @f0(i32) -> i32\n",
    """llvm.func @f{k}(%a: i32) -> i32 {{
      %b = llvm.call @f{before}(%a) : (i32) -> i32
      llvm.return %b : i32
    }}\n""",
)
LOW = (
    "low.func.decl target<x86.scalar.core> @f0(%a: reg<x86.gpr64>) -> (reg<x86.gpr64>)\n",
    """low.func.def target<x86.scalar.core> @f{k}(%a: reg<x86.gpr64>) -> (reg<x86.gpr64>) {{
      %b = low.func.call @f{before}(%a) : (reg<x86.gpr64>) -> (reg<x86.gpr64>)
      low.return %b : reg<x86.gpr64>
    }}\n""",
)


def chain(dialect, length):
    first, each = dialect
    return first + "".join(each.format(k=k, before=k - 1) for k in range(1, length + 1))


@dataclass(frozen=True)
class Rebuild(ModulePass):
    """Like a plug-in's pass: it gets the callees, and leaves a new op for each function."""

    name = "rebuild"

    def apply(self, ctx, op):
        for function in list(op.ops):
            op.body.block.insert_op_before(function.clone(), function)
            op.body.block.erase_op(function)


REBUILD = Pipeline("any", (Pass(PassInfo.of(Rebuild), Rebuild()),))
DUMPS = Dumps(lambda text: None, driver.print_ir, lambda step: False, lambda step: True)


@pytest.mark.parametrize(
    ("dialect", "pipeline"),
    [
        (FUNC, "func.func(cse,canonicalize)"),
        (FUNC, "cse,canonicalize,licm"),
        (FUNC, "func.func(modulo-schedule,outline-ring)"),
        (FUNC, Pipeline("builtin.module", (REBUILD,))),
        (FUNC, "sccp,dce,symbol-dce"),
        (PRIVATE, "inline"),
        (LLVM, "any(cse)"),
        (LOW, "low.func.def(cse,canonicalize,modulo-schedule,pipeline-loops)"),
        (LOW, Pipeline("builtin.module", (REBUILD,))),
    ],
)
def test_four_times_the_functions_take_four_times_the_work(dialect, pipeline):
    def work(length):
        with cProfile.Profile() as profile:
            module = driver.parse(chain(dialect, length))
            driver.run_pipeline(module, pipeline, instrumentations=[DUMPS])
        return pstats.Stats(profile).total_calls

    work(2)
    assert work(80) < 4.15 * work(20)


@pytest.mark.parametrize("dialect", [FUNC, LOW])
def test_a_nested_pass_gets_its_callees_whole_and_theirs_declared(dialect):
    seen = []

    @dataclass(frozen=True)
    class Look(ModulePass):
        name = "look"

        def apply(self, ctx, op):
            driver.verify(op)
            bodies = [bool(each.regions and each.regions[0].blocks) for each in op.ops]
            seen.append(bodies)

    nested = Pipeline("any", (Pass(PassInfo.of(Look), Look()),))
    driver.run_pipeline(driver.parse(chain(dialect, 5)), Pipeline("builtin.module", (nested,)))
    assert seen[-1] == [True, False, True]
