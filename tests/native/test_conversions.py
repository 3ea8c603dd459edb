"""Base conversion from many limbs, whose sums are long and whose launches run in batches."""

import os
import re
from itertools import count, groupby, islice
from random import Random

import pytest

import ren
from ren import Domain, Poly, Residue, RingSpec, ntt_primes
from ren.backends.cpu.backend import vectors_of
from ren.backends.cpu.runtime import costs_of
from ren.backends.llvm.codegen import compile_assembly
from ren.backends.llvm.emit import emit_llvm
from ren.driver import print_ir
from ren.driver.entry import read_entry
from ren.passes.limb.plan_arena import BATCH_REST
from ren.passes.lowering.addresses import dependencies
from ren.passes.lowering.elementwise import LONG_LIMB
from ren.passes.lowering.shape import Shape
from ren.passes.lowering.tuning import kernel_module
from ren.passes.manager import plan_for
from ren.runtime.manifest import HEADER_WORDS
from ren.runtime.target import Target
from ren.support.modular import balanced, is_prime
from support.ring_programs import RandomProgram, edge_coefficients

SEEDS = int(os.environ.get("REN_TEST_SEEDS", 3))
AVX2, IFMA = "vector-bits=256 fma=true", "vector-bits=512 fma=true ifma=true"


def least_primes(n, bits, how_many):
    """The first ones above `2^bits`, which are at the lower edge of the next class."""
    return tuple(islice(filter(is_prime, count((1 << bits) + 1, 2 * n)), how_many))


def rings(n, source_bits, targets_each=2):
    """The source, and targets at both edges of every class."""
    tops = [bits for bits in (31, 45, 50, 51, 60, 62) for _ in range(targets_each)]
    primes = ntt_primes(n, [*source_bits, *tops])
    bottoms = [p for bits in (31, 45, 50, 51, 60) for p in least_primes(n, bits, targets_each)]
    count = len(source_bits)
    return RingSpec(n, primes[:count]), RingSpec(n, [*primes[count:], *bottoms])


def boundary_values(ring):
    """With every digit at its largest or least, in both ranges; then random ones."""
    rng, half = Random(ring.q), ring.q // 2
    edges = [ring.q - 1, 0, half, half + 1, half - 1, 1, ring.moduli[0], ring.q - ring.moduli[0]]
    return edges + [rng.randrange(ring.q) for _ in range(ring.n - len(edges))]


def assert_converts(source, target, residue, device="cpu", options=None):
    values = boundary_values(source)
    x, both = Poly(values, source, device), source.with_moduli(source.moduli + target.moduli)
    module = ren.parse(
        ren.export(lambda x: x.lift_to_ring(both, residue).to_quotient_ring(target), x)
    )
    if options:
        ren.run_pipeline(module, f"ren-optimize,ring-to-low{{{options}}}")
    program = ren.compile(module, device=device)
    if residue is Residue.BALANCED:
        values = [balanced(value, source.q) for value in values]
    (found,) = program(x)
    assert found.residues(Domain.COEFF).tolist() == [[v % p for v in values] for p in target.moduli]
    return program


@pytest.mark.parametrize(
    ("bits", "residue"),
    [
        ([50] * 9, Residue.NONNEGATIVE),
        ([60] * 9, Residue.BALANCED),
        ([51] * 9, Residue.NONNEGATIVE),
        ([62, 30, 60, 45, 62, 50], Residue.BALANCED),
    ],
)
def test_to_both_edges_of_every_class(bits, residue):
    assert_converts(*rings(16, bits), residue)


@pytest.mark.parametrize(("device", "vectors"), [("cpu", AVX2), ("python", AVX2), ("python", IFMA)])
def test_checked_code_keeps_its_ranges(device, vectors):
    options = f"checked=true {vectors}"
    assert_converts(*rings(8, [60, 62, 50, 60], 1), Residue.BALANCED, device, options)


@pytest.mark.parametrize("vector_bits", [128, 256, 512])
def test_blocks_and_several_vectors_at_a_time(vector_bits):
    n = 2 * LONG_LIMB
    primes = ntt_primes(n, [60, 60, 60, 50, 50] + [50] * 3 + [60] * 2)
    source, target = RingSpec(n, primes[:5]), RingSpec(n, primes[5:])
    options = f"vector-bits={vector_bits} fma=true"
    assert_converts(source, target, Residue.NONNEGATIVE, options=options)


def test_targets_of_one_class_share_a_pass_over_the_sources():
    primes = ntt_primes(16, [50] * 15)
    program = assert_converts(
        RingSpec(16, primes[:4]), RingSpec(16, primes[4:]), Residue.NONNEGATIVE
    )
    (manifest,) = program._executable.linked.routines
    last = manifest.kernels[manifest.launches[HEADER_WORDS * (manifest.end - 1)]]
    assert last.bytes_moved == (4 + 11) * 16 * 8


def test_targets_of_the_narrow_classes_share_a_pass_too():
    """Their primes are on both sides of 2^49, where two of IFMA's classes meet."""
    primes = ntt_primes(16, [49] * 4 + [49, 50] * 9)
    source, target = RingSpec(16, primes[:4]), RingSpec(16, primes[4:])
    options = "vector-bits=512 fma=true ifma=true"
    program = assert_converts(source, target, Residue.NONNEGATIVE, options=options)
    (manifest,) = program._executable.linked.routines
    (last,) = costs_of(manifest, manifest.end - 1, manifest.end)
    assert last.bytes_moved == (4 + 18) * 16 * 8


def test_batches_between_transforms_are_of_even_size():
    ring = RingSpec(16, ntt_primes(16, [50] * 24))
    lift = ren.export(lambda x: x.lift_to_ring(ring).ntt(), Poly.zero(ring[:6], "python"))
    runs = groupby(plan_for(read_entry(ren.parse(lift), None)).launches, lambda it: it.only_lifts)
    assert [len([*run]) for only_lifts, run in runs if only_lifts] == [9, 9]


def test_the_digits_that_a_batch_spills_are_aligned():
    primes, target = ntt_primes(16, [60] * 10), Target.named("x86-64-v3", "x86_64-linux-gnu")
    ring = RingSpec(16, primes)
    lift = ren.export(lambda x: x.lift_to_ring(ring), Poly.zero(ring[:9], "python"))
    batch = max(plan_for(read_entry(ren.parse(lift), None)).launches, key=lambda it: len(it.code))
    _, module = kernel_module(Shape.of(batch, vectors_of(target)), vectors_of(target))
    assert re.search(r"andq\s+\$-32, %rsp", compile_assembly(emit_llvm(module, target), target))


def test_a_batch_waits_for_no_recent_reader_of_its_places():
    """Or a second thread would have nothing to do while the first runs a batch."""
    ring = RingSpec(16, ntt_primes(16, [50] * 36))
    x = Poly.zero(ring[:6], "python")
    module = ren.parse(ren.export(lambda x: x.lift_to_ring(ring).ntt(), x))
    plan = plan_for(read_entry(module, None))
    gaps = [
        number - earlier
        for number, (launch, waits) in enumerate(
            zip(plan.launches, dependencies(plan), strict=True)
        )
        for earlier in waits
        if launch.only_lifts and plan.launches[earlier].stores.keys().isdisjoint(launch.reads)
    ]
    assert gaps and min(gaps) > BATCH_REST


@pytest.mark.parametrize(("bits", "vectors"), [(50, AVX2), (60, AVX2), (62, AVX2), (62, IFMA)])
def test_factors_that_only_a_call_knows(bits, vectors):
    ring = RingSpec(16, ntt_primes(16, [bits]))
    text = f"""!p = !ring.poly<16, [{ring.q}], coeff>
    func.func private @mix(%x: !p, %y: !p, %j: !ring.int, %k: !ring.int) -> !p {{
      %a = ring.scale %x, %j : (!p, !ring.int) -> !p
      %b = ring.scale %y, %k : (!p, !ring.int) -> !p
      %sum = ring.add %a, %b : !p
      func.return %sum : !p
    }}
    func.func @main(%x: !p, %y: !p) -> !p {{
      %j = ring.constant -1 : !ring.int
      %k = ring.constant {ring.q // 3} : !ring.int
      %once = func.call @mix(%x, %y, %j, %k) : (!p, !p, !ring.int, !ring.int) -> !p
      %twice = func.call @mix(%once, %y, %k, %j) : (!p, !p, !ring.int, !ring.int) -> !p
      func.return %twice : !p
    }}"""
    xs = boundary_values(ring)
    ys, k = [ring.q - 1 - x for x in xs], ring.q // 3
    expected = [((y * k - x) * k - y) % ring.q for x, y in zip(xs, ys, strict=True)]
    module = ren.parse(text)
    ren.run_pipeline(module, f"ren-optimize,ring-to-low{{{vectors}}}")
    lowered = print_ir(module)
    for source in text, lowered:
        (found,) = ren.compile(source, device="cpu")(Poly(xs, ring), Poly(ys, ring))
        assert found.residues(Domain.COEFF).tolist() == [expected]
    with pytest.raises(ren.RenError, match="a factor's cut is 99"):
        ren.compile(re.sub(r"cut = \d+", "cut = 99", lowered), device="cpu")


def program_on_many_limbs(seed):
    """Its primes are at either edge of their classes."""
    rng, n = Random(seed), 16
    edges = rng.sample([31, 45, 47, 49, 50, 51, 60, 61], 2)
    pool = [*ntt_primes(n, [62, *edges * 4]), *least_primes(n, rng.choice(edges), 3)]
    moduli = rng.sample(pool, rng.randint(7, len(pool)))
    ring = RingSpec(n, moduli[3:])
    inputs = [edge_coefficients(rng, ring) for _ in range(3)]
    return RandomProgram(seed, ring, tuple(moduli[:3]), 8, inputs)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_programs_on_many_limbs(seed):
    program = program_on_many_limbs(seed)
    results = ren.jit(program.function)(*program.polys("cpu"))
    assert [poly.clone("python").tolist() for poly in results] == program.expected()
