"""Threads, fork, the code cache and progress."""

import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ren
from ren import Domain, Poly, RenError, RingSpec, ntt_primes, rlwe
from ren.backends.cpu import backend as cpu
from ren.driver.entry import read_entry
from ren.passes.lowering.addresses import AddressMap, dependencies
from ren.passes.manager import plan_for
from ren.runtime import cache as code_cache
from ren.support import progress
from support.ring_programs import RandomProgram


@pytest.fixture(scope="module")
def multiply():
    """Large enough to use threads. Gives the call, and what one thread gets."""
    ring, rng = RingSpec(8192, ntt_primes(8192, [50] * 5)), np.random.default_rng(0)

    def pair(ring):
        words = rng.integers(min(ring.moduli), size=(2, len(ring.moduli), ring.n))
        return [Poly.from_residues(part, ring, Domain.NTT) for part in words]

    arguments = pair(ring[:-1]), pair(ring[:-1]), rlwe.KeySwitchKey([pair(ring) for _ in range(4)])
    compiled = ren.jit(rlwe.multiply)

    def call():
        return [part.tobytes(Domain.NTT) for part in compiled(*arguments)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REN_THREADS", "1")
        return call, call()


def test_python_threads_share_a_function_and_the_pool(multiply, monkeypatch):
    call, expected = multiply
    monkeypatch.setenv("REN_THREADS", "3")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: call() == expected, range(40)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own(multiply, monkeypatch):
    call, expected = multiply
    monkeypatch.setenv("REN_THREADS", "2")
    assert call() == expected
    if (child := os.fork()) == 0:
        try:
            signal.alarm(30)
            os._exit(0 if all(call() == expected for _ in range(5)) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("setting", ["0", "-1", "many", "1000"])
def test_a_bad_thread_count_is_named(multiply, monkeypatch, setting):
    monkeypatch.setenv("REN_THREADS", setting)
    with pytest.raises(RenError, match="REN_THREADS must be a number"):
        multiply[0]()
    with pytest.raises(RenError, match="REN_THREADS must be a number"):
        ren.jit(lambda x: -x)(ren.Poly([1, 2], ren.RingSpec(2, [17]), device="cpu"))


@pytest.mark.parametrize("seed", range(25))
def test_launches_that_touch_the_same_bytes_are_ordered(seed):
    """A race shows only by luck, so this compares the dependences with every pair's addresses."""
    program = RandomProgram.make(seed, length=40)
    text = ren.export(program.function, *program.polys("python"))
    plan = plan_for(read_entry(ren.parse(text), None))
    addresses, before = AddressMap(plan), []

    def cells(limbs):
        places = ((addresses.of_limb(limb), limb.ring.nbytes) for limb in limbs)
        return {(base, at + i) for (base, at), size in places for i in range(0, size, 4)}

    touched = [(cells(launch.reads), cells(launch.stores)) for launch in plan.launches]
    for (reads, writes), waits in zip(touched, dependencies(plan), strict=True):
        before.append(set(waits).union(*(before[wait] for wait in waits)))
        for number, (read, written) in enumerate(touched[: len(before) - 1]):
            if not plan.launches[number].once and (writes & (read | written) or reads & written):
                assert number in before[-1]


def text_of(moduli=(17, 97), constant=3, operand="y", domain="ntt", n=8):
    return f"""
    !p = !ring.poly<{n}, {list(moduli)}, {domain}>
    func.func @f(%x: !p, %y: !p) -> !p {{
      %scaled = ring.scale %x, {constant} : !p
      %r = ring.add %scaled, %{operand} : !p
      func.return %r : !p
    }}"""


@pytest.mark.parametrize("passes", ["cse", "ren-optimize", "ren-optimize,ring-to-low"])
def test_a_compiled_text_takes_a_new_value_for_a_constant_argument(passes):
    text = (
        text_of(domain="coeff").replace("%y: !p", "%y: !p {ring.constant}").replace(".add", ".mul")
    )
    ren.run_pipeline(module := ren.parse(text), passes)
    program, ring = ren.compile(module, device="cpu"), RingSpec(8, (17, 97))
    for key in 2, 5:
        (product,) = program(Poly.const(1, ring, "cpu"), Poly.const(key, ring, "cpu"))
        assert product.tolist() == [3 * key, 0, 0, 0, 0, 0, 0, 0]


class Cache:
    def __init__(self, folder, monkeypatch):
        self.builds = 0
        lower = cpu.CpuCompiler.lower

        def counted(*arguments):
            self.builds += 1
            return lower(*arguments)

        monkeypatch.setenv("REN_CACHE_DIR", str(folder))
        monkeypatch.setattr(cpu.CpuCompiler, "lower", counted)

    def run(self, **changes):
        cpu.compiler_for.cache_clear()  # As in a new process.
        program = ren.compile(text_of(**changes), device="cpu")
        ring = program.inputs[0].ring
        x, y = (np.full((len(ring.moduli), ring.n), value, np.uint64) for value in (10, 1))
        return program.run(x, y)[0][:, 0].tolist()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    return Cache(tmp_path / "cache", monkeypatch)


def test_the_key_holds_all_that_affects_the_code(cache, monkeypatch):
    assert (cache.run(), cache.run(), cache.builds) == ([14, 31], [14, 31], 1)
    assert cache.run(moduli=(97, 17)) == [31, 14]
    assert cache.run(moduli=(113, 97)) == [31, 31]
    assert cache.run(constant=4) == [7, 41]
    assert cache.run(operand="x") == [6, 40]
    assert cache.run(domain="coeff") == cache.run(n=4) == [14, 31]
    assert cache.builds == 7
    monkeypatch.setattr(code_cache, "_compiler_stamp", lambda: "another version")
    assert (cache.run(), cache.builds) == ([14, 31], 8)
    monkeypatch.setenv("REN_CPU", "x86-64" if os.uname().machine == "x86_64" else "generic")
    assert (cache.run(), cache.builds) == ([14, 31], 9)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_compilation_shows_progress_only_on_a_terminal(cache, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    cache.run()
    shown = screen.getvalue()
    assert (
        ("compiling @f: split-limbs" in shown and shown.endswith("\r\x1b[K"))
        if is_terminal
        else not shown
    )
