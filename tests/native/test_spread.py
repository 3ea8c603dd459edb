"""`ring.spread`, and the short vectors that it takes out of one poly."""

import numpy as np
import pytest

import ren
from ren import Poly, RingSpec, dtypes, ntt_primes
from ren.passes.pipelines import RING_PIPELINES
from ren.scheme.encoding import encode
from ren.scheme.packing import packed
from support.ring_text import after, dumps
from support.spreads import check_spreading, spreading

SMALL = RingSpec(8, (17, 97))


@pytest.mark.parametrize("pipeline", RING_PIPELINES)
def test_each_step_keeps_the_values(pipeline):
    for _, text in dumps(spreading(SMALL), pipeline):
        check_spreading(ren.compile(text, device="python"), SMALL, "python")


@pytest.mark.parametrize(
    "ring",
    [RingSpec(64, ntt_primes(64, [45, 60])), RingSpec(256, ntt_primes(256, [30]), dtypes.uint32)],
)
def test_native_code(ring):
    check_spreading(ren.compile(spreading(ring)), ring, "cpu")


def test_a_spread_constant_is_never_stored():
    text = """
    !e = !ring.poly<8, [17], ntt>
    func.func @f(%x: !e, %y: !e, %w: !e {ring.constant}) -> (!e, !e) {
      %s = ring.spread %w, 5 : !e
      %a = ring.mul %x, %s : !e
      %b = ring.mul %y, %s : !e
      return %a, %b : !e, !e
    }"""
    plan = after(text, "ren-optimize")
    assert "limb.spread" in plan and "once" not in plan and "offsets" not in plan


@pytest.mark.parametrize(("length", "count"), [(1, 32), (3, 8), (4, 5), (32, 1)])
def test_packed_vectors_are_their_own_plaintexts(length, count):
    ring, run = RingSpec(64, ntt_primes(64, [20, 50, 62])), 32 >> (length - 1).bit_length()
    vectors = np.random.default_rng(0).normal(size=(count, length, 2)) @ [1, 1j]
    slots = packed(vectors, 2.0**70, ring)
    for place, vector in enumerate(vectors):
        alone = Poly.from_residues(encode(vector, 2.0**70, ring), ring, device="python")
        assert (slots[:, place::run].repeat(run, 1) == alone.residues("ntt")).all()
