"""The choice between doubles, IFMA and plain integers, and what AVX-512 code is made of."""

import re
from collections import Counter
from random import Random

import pytest

import ren
from ren import Poly, Residue, RingSpec, ntt_primes
from ren.backends.cpu.backend import vectors_of
from ren.backends.llvm.codegen import compile_assembly
from ren.backends.llvm.emit import emit_llvm
from ren.dialects.low.sets.portable import portable_type
from ren.driver.entry import read_entry
from ren.passes.lowering.arithmetics import Work, fastest_width, instruction_mix
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.expression import field_for
from ren.passes.lowering.shape import Shape
from ren.passes.lowering.tuning import kernel_module
from ren.passes.manager import plan_for
from ren.runtime.target import Target
from ren.runtime.widths import Vectors, widths_for
from support.exact import Exact
from support.ring_programs import edge_coefficients

EVERYTHING = Vectors(512, True, True, "zen5")
WIDTHS = {it.arithmetic: it for bits in (60, 50) for it in widths_for(bits, EVERYTHING)}
WIDTHS["integers"] = widths_for(60, Vectors(64, False))[0]


def emitted_mix(width, work):
    """Of a loop's body, so without what depends on the prime or the factor alone."""
    emitter = Emitter()
    with emitter.function("f", {"data": portable_type("ptr")}) as (data,):
        field = field_for(emitter, width, 8, "i64", data)
        factor = [field.record_word(9 + i) for i in range(width.factor_words)]
        with emitter.loop(0, 64, 8, "entry") as index:
            if work is Work.BUTTERFLY:
                x, y = (field.residue(field.lanes.load(data, index, i, 0)) for i in range(2))
                field.butterfly(x, y, factor)
            else:
                count = 2 if work is Work.PRODUCT else 8
                xs = [field.from_words(field.words.load(data, index, i, 0)) for i in range(count)]
                field.to_words(field.dot(list(zip(xs[::2], xs[1::2], strict=True))))
            mix = Counter(str(op.semantic.likeness) for op in emitter.block.ops)
    return Counter({name: count for name, count in mix.items() if name not in ("load", "bitcast")})


@pytest.mark.parametrize("work", Work)
@pytest.mark.parametrize("name", WIDTHS)
def test_the_choice_weighs_the_instructions_that_are_emitted(name, work):
    assert instruction_mix(WIDTHS[name], work) == emitted_mix(WIDTHS[name], work)


PIECES = "integers in pieces"


@pytest.mark.parametrize(
    ("cpu", "narrow", "wide"),
    [
        ("znver5", ["IFMA"] * 3, ["IFMA pairs"] * 3),
        ("znver4", ["IFMA"] * 3, ["IFMA pairs"] * 3),
        ("icelake-server", ["IFMA"] * 3, ["IFMA pairs"] * 3),
        ("skylake-avx512", ["doubles"] * 3, [PIECES] * 3),
        ("haswell", ["doubles"] * 3, [PIECES] * 3),
        ("znver2", ["doubles"] * 3, [PIECES] * 3),
        ("znver3", ["doubles"] * 3, [PIECES] * 3),
        ("x86-64", ["integers"] * 3, ["integers"] * 3),
        ("neoverse-v2", ["doubles"] * 3, ["integers"] * 3),
    ],
)
def test_what_each_processor_gets(cpu, narrow, wide):
    triple = "aarch64-linux-gnu" if cpu == "neoverse-v2" else "x86_64-linux-gnu"
    vectors = vectors_of(Target.named(cpu, triple))
    for bits, expected in (50, narrow), (60, wide):
        assert [fastest_width(bits, vectors, work).arithmetic for work in Work] == expected


def test_kernels_of_one_prime_can_differ(tmp_path):
    """Slower IFMA is still best for butterflies. The doubles between must then be made words."""
    model = tmp_path / "slow.toml"
    model.write_text(
        """extends = "zen5"
        resources = { ifma = 3 }
        instructions = [
            { opcodes = ["madd52lo", "madd52hi"], resource = "ifma", latency = 4, occupancy = 2 }
        ]"""
    )
    ring, rng = RingSpec(4, ntt_primes(4, [50])), Random(0)
    values = [edge_coefficients(rng, ring) for _ in range(2)]
    polys = [Poly(each, ring, "python").ntt().realize() for each in values]

    def work(x, y):
        product = (x * y).contiguous()
        return product.intt(), (product * x).contiguous() * y

    module = ren.parse(ren.export(work, *polys))
    options = f'vector-bits=512 fma=true ifma=true machine="{model}"'
    ren.run_pipeline(module, f"ren-pipeline,ring-to-low{{{options}}}")
    assert set(re.findall(r"(\w+q50)\$", ren.print_ir(module))) == {"intt_i52q50", "map_f64q50"}
    expected = work(*(Exact.of(each, ring) for each in values))
    found = ren.compile(module, device="python")(*polys)
    assert [poly.tolist() for poly in found] == [value.tolist() for value in expected]


def assembly(cpu, bits, work, features=""):
    """Of the last kernel for that function of two polys."""
    target = Target.named(cpu, "x86_64-linux-gnu", features)
    ring = RingSpec(256, ntt_primes(256, bits))
    polys = [Poly.zero(ring[limb : limb + 1], "python") for limb in (0, len(bits) - 1)]
    plan = plan_for(read_entry(ren.parse(ren.export(work, *polys)), None))
    vectors = vectors_of(target)
    _, module = kernel_module(Shape.of(plan.launches[-1], vectors), vectors)
    return compile_assembly(emit_llvm(module, target), target)


@pytest.mark.parametrize("bits", [49, 62])
def test_an_avx512_transform_uses_ifma_and_all_registers(bits):
    text = assembly("znver5", [bits], lambda x, y: x.ntt())
    assert all(word in text for word in ("vpmadd52huq", "%zmm31")) and "vpmuludq" not in text


@pytest.mark.parametrize("features", ["-avx512ifma", "-avx512f", "-fma", "-avx2", "-sse4.1"])
def test_ifma_goes_with_any_feature_that_it_needs(features):
    """LLVM would end the process, if it met the instruction there."""
    assert "vpmadd52" in assembly("znver5", [50], lambda x, y: x * 3)
    assert "vpmadd52" not in assembly("znver5", [50], lambda x, y: x * 3, features)


def test_a_balanced_lift_is_a_masked_sum():
    def work(x, y):
        return x.lift_to_ring(x.ring.with_moduli(x.ring.moduli + y.ring.moduli), Residue.BALANCED)

    assert re.search(r"vpaddq\s.*zmm.*\{%k\d\}", assembly("znver5", [50, 49], work))
