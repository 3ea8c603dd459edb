"""Ciphertext programs as calls: their values, and how little of them is compiled."""

import os
from collections import Counter
from random import Random

import numpy as np
import pytest

import ren
from ren import Domain, Poly, RingSpec, ntt_primes, rlwe
from ren.backends.cpu import backend as cpu
from ren.backends.cpu import objects
from ren.driver import Instrumentation
from ren.engine.realize import RESULTS
from ren.frontend.exporting import traced
from ren.ir import Op
from ren.passes.manager import plan_for
from ren.passes.ring import regions
from ren.passes.ring.form_routines import form_routines
from support.key_switching import TOP, check_circuit, random_key, random_poly
from support.ring_programs import RandomProgram
from support.small_ring import X, poly


def seeds(count):
    chosen = os.environ.get("CALL_SEEDS")
    return range(*map(int, chosen.split(":"))) if chosen else range(count)


@pytest.mark.parametrize("seed", seeds(12))
def test_calls_give_what_the_whole_graph_does(seed, monkeypatch):
    monkeypatch.setattr(regions, "SHORT_PROGRAM", 8 * (seed % 4 == 0))
    monkeypatch.setattr(regions, "SHARED_BYTES", 0 if seed % 3 else regions.SHARED_BYTES)
    check_circuit(seed)


@pytest.fixture
def work(monkeypatch, tmp_path):
    """The names of the routines that get planned, and of the kernels that get compiled."""
    planned, built = [], []
    lower, build = cpu.CpuCompiler.lower, objects.kernel_objects
    monkeypatch.setenv("REN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cpu.CpuCompiler, "lower", lambda *a: planned.append(a[1].name) or lower(*a))
    monkeypatch.setattr(objects, "kernel_objects", lambda *a: built.append(a[0].name) or build(*a))
    cpu.compiler_for.cache_clear()
    return planned, built


def test_a_long_program_is_planned_and_compiled_in_pieces_once(work):
    rng, (planned, built) = Random(0), work
    key, ct = random_key(rng), [random_poly(TOP[:3], rng) for _ in "ab"]

    def chain(ct, length, changed=None):
        for step in range(length):
            turned = rlwe.apply_galois(ct, 2 * step + 1, key)
            ct = [p - p * p if step == changed else p * (step + 2) for p in turned]
        return ct

    ren.jit(chain)(ct, 100)
    assert sorted(planned) == ["apply_galois", "part"] and len(set(built)) == len(built)
    planned.clear(), built.clear()
    cpu.compiler_for.cache_clear()  # As in a new process.
    found = ren.jit(chain)(ct, 102, 50)
    assert (planned, len(built)) == (["part"], 1)
    for step in range(102):
        turned = [p.realize() for p in rlwe.apply_galois(ct, 2 * step + 1, key)]
        ct = [p - p * p if step == 50 else p * (step + 2) for p in turned]
        ren.realize(ct)
    assert found == ct


def test_another_level_needs_a_plan_but_few_kernels(work):
    rng, (planned, built) = Random(0), work
    key, ct = random_key(rng), [random_poly(TOP[:3], rng) for _ in "ab"]
    rotate = ren.jit(rlwe.apply_galois)
    for g in 3, 5, -1:
        rotate(tuple(ct), g, key)
    assert planned == ["apply_galois"]
    first = len(built)
    rotate(tuple(random_poly(TOP[:2], rng) for _ in "ab"), 3, key)
    assert planned == ["apply_galois"] * 2 and len(built) - first < first / 2


def test_two_ciphertexts_read_a_large_key_once(monkeypatch):
    rng = Random(0)
    keys = [random_key(rng) for _ in "ab"]
    cts = [[random_poly(TOP[:3], rng) for _ in "ab"] for _ in range(4)]

    def rotate(cts, keys):
        return [rlwe.apply_galois(ct, 3, keys[number == 1]) for number, ct in enumerate(cts)]

    def bodies():
        nodes = form_routines(traced(rotate, (cts, keys), {})[0]).root.toposort()
        return [node.arg.routine.body for node in nodes if node.op is Op.CALL]

    assert [len(body.args) for body in bodies()] == [2 + 6] * 4
    monkeypatch.setattr(regions, "SHARED_BYTES", 6 * TOP[:3].nbytes)
    pair, *others = sorted(bodies(), key=lambda body: -len(body.args))
    assert [len(body.args) for body in (pair, *others)] == [4 + 6, 2 + 6, 2 + 6]
    plan = plan_for(pair)
    reads = Counter(limb.source for it in plan.launches for limb in it.reads if limb.source)
    of_key = [count for row, count in reads.items() if plan.inputs[row.position].ring is TOP]
    assert of_key == [1] * 6 * 4
    assert ren.jit(rotate)(cts, keys) == [tuple(map(Poly.realize, it)) for it in rotate(cts, keys)]


def test_a_linear_transform_shares_its_work():
    rng = Random(0)
    key, ct = random_key(rng), [random_poly(TOP[:3], rng) for _ in "ab"]

    def transform(ct):
        turned = [rlwe.apply_galois(ct, 2 * k + 1, key) for k in range(1, 12)]
        return [sum(each[side] * ct[0] for each in turned) for side in (0, 1)]

    assert len(form_routines(traced(transform, (ct,), {})[0]).calls) == 1


class Watching(Instrumentation):
    """With it, each step reads and writes ops."""


@pytest.mark.parametrize("seed", range(20))
def test_dumps_do_not_change_the_plan(seed):
    program = RandomProgram.make(seed)
    text, printed = ren.export(program.function, *program.polys("python")), []
    for instrumentations in [], [Watching()]:
        ren.run_pipeline(
            module := ren.parse(text), "ren-optimize", instrumentations=instrumentations
        )
        printed.append(ren.print_ir(module))
    assert printed[0] == printed[1]


@pytest.mark.parametrize("function", [lambda x, y: (x * y + x).ntt(), lambda x, y: (x * y).intt()])
def test_what_ren_opt_prints_is_what_runs(function, work, monkeypatch):
    from ren.translate.native import ObjectFile

    ring = RingSpec(2048, ntt_primes(2048, [50]))
    polys = [Poly.from_residues(np.ones((1, 2048), int), ring, Domain.NTT) for _ in "xy"]
    text, compiled, object_of = ren.export(function, *polys), [], objects.object_of
    ren.run_pipeline(lowered := ren.parse(text), "ren-optimize,ring-to-low")
    assert ObjectFile(lowered).assembly() == ObjectFile(ren.parse(text)).assembly()
    monkeypatch.setattr(
        objects, "object_of", lambda *a: compiled.append(a[0].clone()) or object_of(*a)
    )
    ren.jit(function)(*polys)
    printed = {op.sym_name: op for op in lowered.ops}
    ran = [op for module in compiled for op in module.ops if op.regions]
    # The JIT only declares the sweeps that kernels share.
    assert ran and all(ren.print_ir(op).endswith(ren.print_ir(printed[op.sym_name])) for op in ran)


def test_a_lazy_example_gives_its_argument_the_domain_that_it_was_written_in():
    for device in "cpu", "python":
        x = poly(X, device=device)
        assert ren.compile(ren.export(lambda a: -a, x * x)).inputs[0].domain is Domain.COEFF


@pytest.mark.parametrize(
    ("source", "replays"),
    [
        ("lambda a, b: (a * b + 2).intt()", True),
        ("lambda a, b: (a - b, b.rotate(1) * a)", True),
        ("lambda a, b: a + b if a == b else a - b", False),
        ("lambda a, b: a + b if a else a - b", False),
        ("lambda a, b: (a, a + b)", False),
        ("lambda a, b: a + rotate", False),
        ("lambda a, b, k=[2]: a * k[0]", False),
    ],
)
def test_a_body_is_skipped_only_where_nothing_could_tell(source, replays):
    function = eval(source, names := {"rotate": 1})
    jitted, x, zero = ren.jit(function), poly(X), poly([0] * 8)
    for a, b in (x, x.clone()), (zero, x), (x, x), (x, zero):
        names["rotate"] += 1
        assert jitted(a, b) == function(a, b)
    assert any(jitted._replays._values.values()) == replays


def test_a_skipped_body_keeps_nothing_as_a_constant():
    class Opaque:
        def __getitem__(self, place):
            return (a, b)[place]

    jitted, (a, b, c) = ren.jit(lambda p: p[0] * p[1]), (poly(X).rotate(k) for k in range(3))
    ren.realize(a := a.intt(), b := b.intt(), c := c.intt())
    assert jitted(Opaque()) == jitted((a, b)) == a * b
    assert jitted((c, b)) == c * b


def test_a_default_that_is_given_later_is_seen():
    jitted, x = ren.jit(function := lambda a, k: a * k), poly(X)
    for k in 2, 3:
        function.__defaults__ = (k,)
        assert jitted(x) == x * k


def test_a_read_does_not_go_over_all_that_the_function_holds(monkeypatch):
    holds, hold = [], RESULTS.hold
    monkeypatch.setattr(RESULTS, "hold", lambda *given: holds.append(hold(*given)))
    x = poly(X, device="python")
    ren.jit(lambda: [x * k for k in range(40) if x])()
    assert 0 < len(holds) <= 40


@pytest.mark.parametrize("links", [True, False])
def test_of_the_work_on_constants_only_what_runs_read_is_kept(links, monkeypatch):
    rng = Random(0)
    key, fixed = random_key(rng), [random_poly(TOP[:3], rng) for _ in "ab"]
    if not links:
        monkeypatch.setattr(cpu.CpuBackend, "link", None)

    def shifted(x, length):
        ct = fixed
        for _ in range(length):
            ct = rlwe.apply_galois(ct, 3, key)
        return ct[0] + x

    def kept(length):
        jitted = ren.jit(shifted)
        for x in fixed[0].clone(), fixed[1].clone():
            assert jitted(x, length) == shifted(x, length)
        (((program,), _),) = next(iter(jitted._programs._known._values.values()))
        return program.linked.lasting if links else len(program._lasting)

    assert 0 < kept(30) == kept(10)
