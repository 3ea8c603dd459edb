"""Generated code against big integers: every width class, vector width, degree and pipeline."""

import os
import platform
from random import Random

import numpy as np
import pytest

import ren
from ren import Domain, Poly, Residue, RingSpec, dtypes, ntt_primes
from ren.backends.llvm.target import Target
from ren.passes.lowering import kernels
from ren.support.modular import smallest_root
from support.exact import Exact
from support.ring_programs import EDGE_BITS, RandomProgram, edge_coefficients

SEEDS = int(os.environ.get("REN_TEST_SEEDS", 6))


def coefficients(polys):
    """Read back by the interpreter, so that two faults in native code cannot cancel."""
    return [poly.clone("python").tolist() for poly in polys]


def lowered(text, options):
    module = ren.parse(text)
    ren.run_pipeline(module, f"ren-optimize,ring-to-low{{{options}}}")
    return module


def assert_every_kernel(ring, compile_text):
    def work(x, y):
        wide = x.ring
        lifts = [
            x.to_quotient_ring(wide[limbs]).lift_to_ring(wide, residue)
            for limbs, residue in (
                (slice(1), Residue.NONNEGATIVE),
                (slice(-1, None), Residue.BALANCED),
            )
        ]
        return (
            (x * y - x * x * -3).intt(),
            (x.automorphism(5) + 7).intt() - lifts[0] + lifts[1],
            y.automorphism(-1).ntt(),
            x.rescale(wide.moduli[1:-1]),
        )

    rng = Random(ring.n)
    x, y = Poly.zero(ring, "python"), Poly.zero(ring, "python").ntt().realize()
    program = compile_text(ren.export(work, x, y))
    extremes = [[-1] * ring.n, [ring.q // 2 + i % 2 for i in range(ring.n)]]
    for first, second in (extremes, extremes[::-1], [edge_coefficients(rng, ring) for _ in "xy"]):
        polys = Poly(first, ring, "python"), Poly(second, ring, "python").ntt().realize()
        expected = work(Exact.of(first, ring), Exact.of(second, ring))
        assert coefficients(program(*polys)) == [value.tolist() for value in expected]


@pytest.mark.parametrize("n", [2, 4, 8, 32, 256])
def test_every_width_class_in_one_ring(n):
    ring = RingSpec(n, ntt_primes(n, EDGE_BITS))
    assert_every_kernel(ring, lambda text: ren.compile(text, device="cpu"))


@pytest.mark.parametrize("optimize", [True, False])
def test_32_bit_words(optimize):
    ring = RingSpec(128, ntt_primes(128, [31, 14, 30, 31]), dtypes.uint32)
    assert_every_kernel(ring, lambda text: ren.compile(text, device="cpu", optimize=optimize))


@pytest.mark.parametrize(
    "options", ["vector-bits=32", "vector-bits=128", "vector-bits=512", "fma=false"]
)
def test_other_vector_units(options):
    n = 256 if "512" in options else 32  # The least that fills the vectors, and then some.
    ring = RingSpec(n, ntt_primes(n, [31, 50, 62]))
    assert_every_kernel(ring, lambda text: ren.compile(lowered(text, options), device="cpu"))


def both_transforms(x, y):
    return x.ntt(), y.intt()


def assert_transforms(ring, compile_text):
    """Of the largest words, which meet the bounds if any do, and of random ones."""
    rng, domains = np.random.default_rng(ring.n), (Domain.COEFF, Domain.NTT)
    largest = np.array([[q - 1] * ring.n for q in ring.moduli], np.uint64)
    program = None
    for words in largest, rng.integers(largest, dtype=np.uint64):
        polys = [Poly.from_residues(words, ring, domain, "python") for domain in domains]
        program = program or compile_text(ren.export(both_transforms, *polys))
        for found, expected in zip(program(*polys), both_transforms(*polys), strict=True):
            assert np.array_equal(found.residues(found.domain), expected.residues(found.domain))


@pytest.mark.parametrize("bits", [49, 50, 51, 61])
def test_ifma_transforms_are_interpreted_on_any_machine(bits):
    options = "vector-bits=512 fma=true ifma=true checked=true"
    ring = RingSpec(64, ntt_primes(64, [bits]))
    assert_transforms(ring, lambda text: ren.compile(lowered(text, options), device="python"))


@pytest.mark.parametrize(("n", "bits"), [(128, 47), (512, 49), (1024, 30), (2048, 60)])
def test_every_length_of_the_innermost_sweep_with_512_bits(n, bits):
    options = "vector-bits=512 fma=true ifma=true"
    ring = RingSpec(n, ntt_primes(n, [bits]))
    assert_transforms(ring, lambda text: ren.compile(lowered(text, options), device="cpu"))


def test_a_long_wide_transform_with_256_bits():
    ring, options = RingSpec(2048, ntt_primes(2048, [62])), "vector-bits=256 fma=true"
    assert_transforms(ring, lambda text: ren.compile(lowered(text, options), device="cpu"))


@pytest.mark.parametrize(
    ("n", "vectors"),
    [(32, "vector-bits=256 fma=true"), (256, "vector-bits=512 fma=true ifma=true")],
)
def test_transforms_that_work_in_their_output(n, vectors, monkeypatch):
    """As those of long limbs do. One overwrites its operand, and the other has two results."""
    monkeypatch.setattr(kernels, "IN_PLACE_BYTES", 0)
    ring, rng = RingSpec(n, ntt_primes(n, [50] * 5)), Random(n)
    rings = ring[:4], ring[4:]

    def work(x, y):
        lifted = x.lift_to_ring(ring, Residue.NONNEGATIVE).to_quotient_ring(y.ring).ntt()
        turned, y = lifted.automorphism(3), y.ntt()
        return (y + turned).ntt(), (y * turned).ntt()

    values = [edge_coefficients(rng, each) for each in rings]
    polys = [Poly(*pair, "python") for pair in zip(values, rings, strict=True)]
    module = lowered(ren.export(work, *polys), f"{vectors} checked=true")
    found = ren.compile(module, device="python")(*polys)
    assert coefficients(found) == [value.tolist() for value in work(*map(Exact.of, values, rings))]


def test_generated_low_keeps_its_bounds_streams_and_ranges():
    ring = RingSpec(64, ntt_primes(64, [30, 50, 60]))
    assert_every_kernel(
        ring, lambda text: ren.compile(lowered(text, "checked=true"), device="python")
    )


@pytest.mark.parametrize("bits", [30, 50, 60])
def test_checked_code_stops_at_a_value_out_of_range(bits):
    ring = RingSpec(16, ntt_primes(16, [bits]))
    text = ren.export(lambda x: -x, Poly.zero(ring, "python"))
    program = ren.compile(lowered(text, "checked=true"), device="python")
    words = np.full((1, 16), ring.q - 1, np.uint64)
    native = ren.compile(lowered(text, "checked=true"), device="cpu")
    assert native.run(words)[0].tolist() == program.run(words)[0].tolist() == [[1] * 16]
    words[0, 5] += 2
    with pytest.raises(ren.RenError, match="asserts something that is false"):
        program.run(words, check=False)


def test_short_loops_on_doubles_are_pipelined_and_still_right():
    ring, rng = RingSpec(2048, ntt_primes(2048, [50])), Random(0)
    x, y = ([rng.randrange(ring.q) for _ in range(ring.n)] for _ in "xy")
    polys = [Poly.from_residues([words], ring, Domain.NTT) for words in (x, y)]
    module = ren.parse(ren.export(lambda x, y: (x * y + x).ntt(), *polys))
    ren.run_pipeline(module, "ren-optimize,ring-to-low{vector-bits=256 fma=true machine=zen3}")
    assert any(op.name == "low.scf.for" and op.results for op in module.walk())
    (found,) = ren.compile(module, device="cpu")(*polys)
    expected = [(a * b + a) % ring.q for a, b in zip(x, y, strict=True)]
    assert found.residues(Domain.NTT)[0].tolist() == expected


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize("cpu", ["x86-64", "sandybridge"])
def test_processors_without_avx2_or_fma(cpu, monkeypatch):
    if not Target.named(cpu).enabled_features <= Target.host().enabled_features:
        pytest.skip(f"this machine cannot run code for {cpu}")
    monkeypatch.setenv("REN_CPU", cpu)
    ring = RingSpec(64, ntt_primes(64, [30, 50, 62]))
    assert_every_kernel(ring, lambda text: ren.compile(text, device="cpu"))


@pytest.mark.parametrize(("n", "bits"), [(4096, EDGE_BITS), (1 << 17, (31, 50, 60))])
def test_blocked_transforms(n, bits):
    """All p-1 is the largest input. Horner's rule checks slots all over each limb."""
    ring = RingSpec(n, ntt_primes(n, bits))
    rng = Random(n)
    both = ren.jit(lambda x, u: (x.ntt(), u.intt()))
    for row in (lambda p: [p - 1] * n, lambda p: [rng.randrange(p) for _ in range(n)]):
        words = [row(p) for p in ring.moduli]
        x, u = (Poly.from_residues(words, ring, domain) for domain in (Domain.COEFF, Domain.NTT))
        forward, inverse = both(x, u)
        assert both(inverse, forward)[0].residues(Domain.NTT).tolist() == words
        assert both(inverse, forward)[1].residues().tolist() == words
        for limb, p, found in zip(words, ring.moduli, forward.residues(Domain.NTT), strict=True):
            slot, psi = rng.randrange(n), smallest_root(n, p)
            point, value = pow(psi, 2 * int(f"{slot:0{n.bit_length() - 1}b}"[::-1], 2) + 1, p), 0
            for coefficient in reversed(limb):
                value = (value * point + coefficient) % p
            assert found[slot] == value


@pytest.mark.parametrize("bits", [30, 31, 45, 50, 60, 62])
def test_long_sums_of_the_largest_products(bits):
    """More terms than any class can add up unreduced."""
    ring = RingSpec(16, ntt_primes(16, [bits]))
    words = [[[ring.q - 1 - i * (j % 2) for j in range(16)]] for i in range(6)]

    def sums(xs):
        products = [a * b for i, a in enumerate(xs) for b in xs[i:]]
        doubled = xs[0]
        for x in xs * 50 if bits == 45 else xs * 4:
            doubled = doubled + x
        return sum(products[1:], products[0]), doubled

    found = ren.jit(sums)([Poly.from_residues(w, ring, Domain.NTT) for w in words])
    expected = zip(*(sums([w[0][j] for w in words]) for j in range(16)), strict=True)
    for poly, values in zip(found, expected, strict=True):
        assert poly.residues(Domain.NTT)[0].tolist() == [value % ring.q for value in values]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_programs_on_one_thread_and_on_several(seed, monkeypatch):
    monkeypatch.setattr("ren.backends.cpu.runtime.BYTES_PER_THREAD", 1)
    program = RandomProgram.make(7000 + seed, length=24)
    compiled, polys = ren.jit(program.function), program.polys("cpu")
    for threads in "1", "2", "5":
        monkeypatch.setenv("REN_THREADS", threads)
        assert coefficients(compiled(*polys)) == program.expected()
