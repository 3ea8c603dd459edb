"""The API that a host written in Python uses."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp, i32

import ren
from ren import Domain, Poly, RenError, Residue, RingSpec
from ren.dialects.locations import location_attr
from ren.dialects.ring import PolyType
from ren.dialects.ring.builder import RingBuilder
from ren.errors import Location
from support.c_programs import random_arrays
from support.exact import Exact

N = 8192
TEXT = f"""!c = !ring.poly<{N}, [65537, 786433], coeff>
func.func @f(%a: !c, %b: !c) -> (!c, !c) {{
  %turned = ring.automorphism %a, 3 : !c
  %sum = ring.add %turned, %b : !c
  func.return %sum, %a : !c, !c
}}"""
RING = RingSpec(8, [17, 97])


@pytest.fixture(scope="module")
def program():
    return ren.compile(TEXT)


@pytest.fixture
def case(program):
    a, b = random_arrays(program.inputs)
    moduli, turned = np.array([[65537], [786433]]), np.zeros((2, N), np.int64)
    wraps, places = divmod(3 * np.arange(N), N)
    turned[:, places] = a.astype(np.int64) * (-1) ** wraps
    return a, b, np.array([(turned + b.astype(np.int64)) % moduli, a], np.uint64)


@pytest.mark.parametrize("check", [True, False])
def test_arrays_are_used_where_they_lie(program, case, check):
    a, b, expected = case
    a.flags.writeable = False
    out = [np.empty_like(a), np.empty_like(a)]
    program.run(b, b, out=out)
    tracemalloc.start()
    results = program.run(a, b, out=out, check=check)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes // 4
    assert results[0] is out[0] and results[1] is out[1]
    assert np.array_equal(results, expected)


@pytest.mark.parametrize("starts", [(0, 2 * N), (2 * N, 0), (1, 2 * N + 1), (N, 4 * N)])
def test_outputs_may_overlap_inputs(program, case, starts):
    a, b, expected = case
    memory = np.concatenate([a, b, b]).reshape(-1)
    views = [memory[start : start + 2 * N].reshape(2, N) for start in (0, 2 * N, *starts)]
    assert np.array_equal(program.run(*views[:2], out=views[2:]), expected)


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a.astype(">u8"),
        lambda a: a.astype(np.int32),
        lambda a: a[:, ::-1].copy()[:, ::-1],
        lambda a: np.frombuffer(b"\0" + a.tobytes(), np.uint64, offset=1).reshape(a.shape),
    ],
)
def test_other_layouts_are_converted(program, case, convert, check):
    a, b, expected = case
    assert np.array_equal(program.run(convert(a), b, check=check), expected)


def test_bad_calls_write_nothing(program, case):
    a, b, _ = case
    good, frozen = np.zeros_like(a), np.zeros_like(a)
    frozen.flags.writeable = False
    for arguments, out, error, message in [
        ([a], [good, good.copy()], TypeError, "has 2 arguments"),
        ([a, b], good, TypeError, "has 2 results"),
        ([a, b[:1]], [good, good.copy()], ValueError, "must have shape"),
        ([a, b + 65537], [good, good.copy()], ValueError, r"outside \[0, 65537\)"),
        ([a, b * 0.5], [good, good.copy()], ValueError, "not a whole number"),
        ([a, b], [good, good], ValueError, "overlaps another output"),
        ([a, b], [good, frozen], ValueError, "writable C array"),
        ([a, b], [good, good.astype(np.int64)], ValueError, "writable C array"),
        ([a, b], [good, np.asfortranarray(good)], ValueError, "writable C array"),
    ]:
        with pytest.raises(error, match=message):
            program.run(*arguments, out=out)
        assert not good.any()


def test_one_program_serves_many_threads(program, case):
    a, b, expected = case
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: np.array_equal(program.run(a, b), expected), range(40)))


def test_errors_carry_diagnostics_and_print_nothing(capfd):
    with pytest.raises(RenError) as caught:
        ren.compile(ren.parse(TEXT.replace("65537", "19"), "mine.mlir"))
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.location[:2] == ("mine.mlir", 1) and "no NTT" in diagnostic.message
    assert "nearest primes" in diagnostic.notes[0].message
    with pytest.raises(RenError, match="to run first") as caught:
        ren.run_pipeline(ren.parse(TEXT, "mine.mlir"), "ring-to-low")
    assert caught.value.diagnostics[0].location.file == "mine.mlir"
    assert capfd.readouterr() == ("", "")


def test_compiling_leaves_the_module_alone():
    before = ren.print_ir(module := ren.parse(TEXT))
    ren.compile(module, device="python")
    assert ren.print_ir(module) == before


def test_importing_and_compiling_change_no_global_state():
    script = f"""
import gc, logging, os, random, signal, sys, threading, warnings

def state():
    return (
        gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), sys.get_int_max_str_digits(),
        dict(os.environ), os.getcwd(), list(sys.path), sys.excepthook, sys.stdout, sys.stderr,
        list(logging.root.handlers), logging.root.level, random.getstate(), list(warnings.filters),
        threading.active_count(), [signal.getsignal(number) for number in signal.valid_signals()],
    )

before = state()
import ren
assert state() == before and not {{"numpy", "xdsl", "llvmlite"}} & set(sys.modules)
import numpy, xdsl.parser, llvmlite.binding
before = state(), numpy.geterr()
from ren import *
compile({TEXT!r}).run(*numpy.zeros((2, 2, {N}), "u8"))
assert (state(), numpy.geterr()) == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_builder_makes_every_op():
    b, wider = RingBuilder(module := ModuleOp([])), RingSpec(8, [17, 97, 113])
    types = {"x": PolyType.of(RING, Domain.COEFF), "not a name": PolyType.of(RING, Domain.NTT)}
    with b.function("f", types) as (x, y):
        total = b.sub(b.add(b.mul(x, y), b.constant(np.int64(5), RING)), b.scale(b.neg(x), 3))
        lifted = b.to_ring(b.automorphism(b.rotate(total, -2), 5), wider, Residue.NONNEGATIVE)
        parts = [b.to_ring(x, RING[1:]), b.to_ring(y, RING[:1])]
        b.return_(b.ntt(b.rescale(lifted, wider[1:])), b.intt(b.join(parts, RING)))
    values = [3, 1, 4, 1, 5, 9, 2, 600], [2, 7, 1, 8, 2, 8, 1, 800]
    first, second = ren.compile(module, device="python")(*(Poly(v, RING, "python") for v in values))
    x, y = (Exact.of(each, RING) for each in values)
    lifted = (x * y + 5 + x * 3).rotate(-2).automorphism(5).lift_to_ring(wider, Residue.NONNEGATIVE)
    assert (first.domain, first.tolist()) == (Domain.NTT, lifted.rescale([97, 113]).tolist())
    assert second.residues().tolist() == [[v % 17 for v in values[1]], [v % 97 for v in values[0]]]


def test_the_builder_refuses_a_bad_op_and_inserts_nothing():
    b = RingBuilder(module := ModuleOp([]), location_attr(Location("mine.calc", 3, 7)))
    types = {"x": PolyType.of(RING), "y": PolyType.of(RING[:1]), "i": i32}
    with b.function("f", types) as (x, y, i):
        with pytest.raises(RenError, match=r"mine\.calc:3:7: error: 'ring\.add' op needs one ring"):
            b.add(x, y)
        with pytest.raises(RenError, match="works on polys, not on i32"):
            b.neg(i)
        with pytest.raises(TypeError, match="takes SSA values, not int"):
            b.add(x, 1)
        b.return_(x)
    ren.verify(module)
    assert "ring.add" not in ren.print_ir(module) and not tuple(y.uses)
