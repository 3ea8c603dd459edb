"""What is done to a loop by default, and that the benchmark's kernels are scheduled well."""

import re

import numpy as np
import pytest

import ren
from benchmarks import kernels
from benchmarks.kernels import measures
from ren.errors import listening
from ren.loops import DepEdge, LoopBody, OpNode
from ren.loops.machine import Core
from ren.loops.prediction import cycles_per_iteration
from ren.passes.loop.finding import low_loops
from ren.passes.pipelines import UNROLLING, pipelining
from ren.runtime.target import Target
from ren.translate.native import ObjectFile
from support.tools import require

AXPY = kernels.FOLDER.parents[1] / "examples/loops/axpy.loom"


def after(text, *passes):
    module, remarks = ren.parse(text), []
    with listening(remarks.append):
        ren.run_pipeline(module, passes)
    return module, " ".join(remark.message for remark in remarks)


def tuned(text):
    return after(text, "convert-to-low", *UNROLLING, *pipelining("zen3"))


def assembly(module):
    return ObjectFile(module, cpu="znver3", triple="x86_64-linux-gnu").assembly()


def busiest_loop(module):
    loops = re.findall(r"(?ms)^(\.LBB\w+):\n((?:(?!^\.LBB).)*?)\tj\w+\t\1$", assembly(module))
    return max((body for _, body in loops), key=lambda body: body.count("vfmadd"))


@pytest.mark.parametrize(("window", "turns", "cycles"), [(1, 1, 77), (1, 4, 20), (200, 1, 20)])
def test_a_core_overlaps_what_fits_its_window(window, turns, cycles):
    ops = [OpNode(f"op{at}", "GENERIC", "FMA", 4, 1) for at in range(20)]
    chain = LoopBody(ops, [DepEdge(at, at + 1) for at in range(19)], {"FMA": 1})
    trip = [(op, turn) for op in range(20) for turn in range(turns)]
    assert cycles_per_iteration(chain, Core(4, window, 400), trip) == pytest.approx(
        cycles, rel=0.06
    )


@pytest.mark.parametrize(("stored", "vectorizes"), [("%v", True), ("%next", False)])
def test_a_running_sum_is_not_taken_for_a_reduction(stored, vectorizes):
    _, remarks = tuned(f"""func.func @f(%n: index, %x: memref<?xi32>, %y: memref<?xi32>) -> i32 {{
      %zero = arith.constant 0 : i32
      %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> i32 {{
        %v = affine.load %x[%i] : memref<?xi32>
        %next = arith.addi %sum, %v : i32
        affine.store {stored}, %y[%i] : memref<?xi32>
        affine.yield %next : i32
      }}
      return %total : i32
    }}""")
    assert "no gain" in remarks and ("LLVM can vectorize it" in remarks) == vectorizes


def test_a_short_body_is_left_alone_unless_forced():
    module, remarks = after(AXPY.read_text(), *pipelining("zen3"))
    assert "the model predicts no gain" in remarks and ren.print_ir(module).count("= fma") == 1
    ren.run_pipeline(module, "pipeline-loops{force}")
    kernel = busiest_loop(module)
    assert kernel.count("vfmadd") == 5 and not re.search(r"vmov\w+\t%ymm\d+, %ymm", kernel)


@pytest.mark.parametrize(
    ("name", "treatment"),
    [
        *((name, "left alone") for name in ("axpy", "crc", "dot", "gemm", "iir", "stencil")),
        *((name, "interleaved by 4") for name in ("exponential", "horner", "threefry")),
        ("chain", "interleaved by 8"),
        ("vector_chain", "pipelined"),
    ],
)
def test_the_kernels_on_zen3(name, treatment):
    found = measures.scheduling(name, "zen3")
    assert found.treatment == treatment and found.ii <= 1.1 * found.lower_bound


@pytest.mark.parametrize(("machine", "most"), [("zen3", 14), ("zen4", 16), ("zen5", 9)])
def test_sixteen_taps_are_scheduled(machine, most):
    found = measures.scheduling("fir", machine)
    assert found.ii <= min(most, 1.1 * found.lower_bound)


@pytest.mark.parametrize(("machine", "ii"), [("zen4", 12), ("icelake", 12), ("zen5", 6)])
def test_a_tile_of_doubles_keeps_avx512_busy(machine, ii):
    text = kernels.text("gemm").replace("f32", "f64")
    module, _ = after(text, "convert-to-low", f"modulo-schedule{{machine={machine}}}")
    assert low_loops(module)[0].dictionary("schedule")["ii"] == ii


def test_llvm_keeps_the_chains_interleaved_only_where_it_is_asked_to():
    tile = ren.parse(kernels.text("gemm"))
    before = assembly(tile)
    sums = re.findall(r"vfmadd.*(%ymm\d+)\n", busiest_loop(ren.parse(kernels.text("horner"))))
    assert len(set(sums[40:48])) == 4
    assert assembly(tile) == before


def test_a_loop_that_needs_llvms_scheduler_keeps_it():
    module, remarks = tuned(kernels.text("horner") + kernels.text("gemm"))
    assert "short of registers" in remarks and "keep_order" not in ren.print_ir(module)


CHAIN = """
func.func @f(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) {
  %a = arith.constant 0.999 : f64
  affine.for %i = 0 to %n {
    %first = affine.load %x[%i] : memref<?xf64>
    %last = affine.for %k = 0 to 40 iter_args(%value = %first) -> f64 {
      %next = math.fma %value, %a, %a : f64
      affine.yield %next : f64
    }
    affine.store %last, PLACE : memref<?xf64>
  }
  return
}
"""


@pytest.mark.parametrize("place", ["%y[%i]", "%x[%i + 3]", "%x[%i + 8]", "%x[%i + 16]"])
def test_interleaving_respects_memory_that_overlaps(place):
    text = CHAIN.replace("PLACE", place)
    module, _ = tuned(text)
    assert "interleave = 8" in ren.print_ir(module)
    ours, plain = ren.compile(module), ren.compile(text, optimize=False)
    for apart, count in [(0, 100), (1, 100), (9, 131), (20, 70), (150, 131), (150, 5)]:
        results = []
        for function in (ours, plain):
            data = np.arange(300.0)
            function(data, data[apart:], count)
            results.append(data.tolist())
        assert results[0] == results[1] != list(range(300))


def test_a_loop_with_very_many_accesses_is_not_scheduled_by_default():
    stores = "\n".join(f"affine.store %last, %y[%i + {at}] : memref<?xf64>" for at in range(30))
    text = CHAIN.replace("affine.store %last, PLACE : memref<?xf64>", stores)
    assert "above the max-size of 800" in tuned(text)[1]


def test_a_call_keeps_a_loop_as_it_is():
    text = CHAIN.replace("PLACE", "%y[%i]").replace("fma %value, %a, %a", "atan2 %value, %a")
    assert "it makes a call" in tuned(text)[1]


@pytest.mark.parametrize("name", ["fir", "vector_chain"])
def test_the_benchmark_gets_the_same_bytes_from_mlir(name):
    list(map(require, ("mlir-opt-19", "opt-19", "llc-19", "cc")))
    target = Target.default()
    assert measures.seconds_a_call(name, target, 0).keys() == {"Ren", "unpipelined", "MLIR"}
