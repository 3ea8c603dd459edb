"""What has bitten other projects of this kind."""

import gc
from pathlib import Path

import numpy as np
import pytest

import ren
from ren import Domain, Poly, RenError, Residue, RingSpec, ntt_primes
from ren.backends.run_low import run_low
from support.exact import Exact
from support.ring_text import after, run_text, values
from support.small_ring import RING, F, X, Z

on_both = pytest.mark.parametrize("device", ["python", "cpu"])
TYPE = "!p = !ring.poly<8, [17, 97], coeff>\n"


def read(polys):
    """Through the interpreter, which saves compiling a transform."""
    ren.realize(polys)
    return values(poly.clone("python") for poly in polys)


def test_unreduced_words_are_stopped_at_every_door(command):
    words = np.array([[1] * 8, [1] * 7 + [97]], np.uint64)
    text = f"{TYPE}func.func @f(%x: !p) -> !p {{ func.return %x : !p }}"
    for door in (
        lambda: Poly.from_residues(words, RING, Domain.NTT),
        lambda: Poly.frombytes(words.tobytes(), ring=RING),
        lambda: ren.compile(text, device="python").run(words),
    ):
        with pytest.raises(ValueError, match=r"residue \[1, 7\] is 97, outside \[0, 97\)"):
            door()
    np.save("x.npy", words)
    assert "is 97, outside" in command("ren-run --device python --arg x.npy", input=text).stderr


@on_both
def test_a_limb_cannot_be_relabelled_with_a_smaller_prime(device):
    text = f"""{TYPE}!low = !ring.poly<8, [17], coeff>
    func.func @f(%x: !p) -> !low {{
      %words = ring.buffer_view %x, 8 : !p -> !ring.buffer<8>
      %r = ring.as_ring %words : !ring.buffer<8> -> !low
      func.return %r : !low
    }}"""
    with pytest.raises(RenError, match="labelled with other moduli than it holds"):
        run_text(text, [Poly(Z, RING, device)], device)


@pytest.mark.parametrize("optimize", [True, False])
def test_the_narrowest_prime_beside_the_widest_and_everything_negative(optimize):
    wide, middle = ntt_primes(8, [62, 33])
    ring = RingSpec(8, [wide, 17, middle])

    def function(x):
        tiny = x.to_quotient_ring(ring[1:2]).lift_to_ring(ring, Residue.BALANCED)
        huge = x.to_quotient_ring(ring[:1]).lift_to_ring(ring, Residue.NONNEGATIVE)
        y = (tiny * -(2**70) - huge.rotate(-19) - -5).automorphism(-3)
        return y, y.rescale([17]), y.rescale([wide])

    numbers = [-1, 8, 9, wide - 1, wide // 2, ring.q // 2, ring.q // 2 + 1, -wide]
    x = Poly(numbers, ring, "python")
    found = run_text(ren.export(function, x), [x], "cpu", optimize=optimize)
    assert found == values(function(Exact.of(numbers, ring)))


@on_both
def test_a_lazy_value_keeps_what_it_reads(device):
    negate = ren.jit(lambda x: -x)
    source = np.array([X, X], np.uint64)
    x = negate(Poly.from_residues(source, RING, device=device))
    pending, limb = x + x, x.to_quotient_ring(RING[1:])
    source[:] = 0
    x.residues(x.domain)[:] = 0
    del x
    gc.collect()
    others = [negate(Poly(Z, RING, device)) for _ in range(10)]
    assert read([pending, limb]) == [[-2 * v % RING.q for v in X], [-v % 97 for v in X]]
    assert read(others) == [[-v % RING.q for v in Z]] * 10


@on_both
@pytest.mark.parametrize("wrap", [ren.jit, lambda function: function], ids=["jit", "lazy"])
def test_programs_that_are_nearly_the_same_are_kept_apart_in_memory(device, wrap):
    def function(x, y, constant):
        return x * constant - y

    compiled = wrap(function)
    # Python gives -1 and -2 the same hash.
    for moduli, constant, repeated in (
        ((17, 97), -1, False),
        ((17, 97), -2, False),
        ((17, 97), -2, True),
        ((97, 17), -2, False),
        ((113, 17), -2, False),
    ):
        ring = RingSpec(8, moduli)
        x = Poly(Z, ring, device)
        y = x if repeated else Poly(F, ring, device)
        expected = function(Exact.of(Z, ring), Exact.of(Z if repeated else F, ring), constant)
        assert read([compiled(x, y, constant)]) == values([expected])


@on_both
def test_arguments_keep_their_places_when_one_is_simplified_away(device):
    text = f"""{TYPE}func.func @f(%gone: !p, %unused: !p, %y: !p) -> (!p, !p, !p, !p) {{
      %zero = ring.sub %gone, %gone : !p
      %r = ring.sub %zero, %y : !p
      func.return %r, %y, %zero, %r : !p, !p, !p, !p
    }}"""
    polys, minus = [Poly(each, RING, device) for each in (Z, F, X)], [-v % RING.q for v in X]
    for stage in text, after(text, "ren-optimize,ring-to-low"):
        assert run_text(stage, polys, device) == [minus, X, [0] * 8, minus]


FORWARDED_TWICE = """low.func.def target<ren.portable> @f(%x: $I, %x_1: $I) -> ($I, $I, $I) asm {
  %0 = const.i64 0
  %1 = const.i64 1
  %x_2 = const.i64 3
  %a, %b = low.scf.for signed [%0 to %x_2 step %1] iter_args(%x: $I, %x: $I) -> ($I, $I) \
do(%i: $I, %y: $I, %y_1: $I) {
    %y_2 = add.i64 %y, %y_1
    low.scf.yield %y_2, %y : $I, $I
  }
  %n, %c, %d = low.scf.while(%j = %0 : $I, %z = %a : $I) -> ($I, $I, $I) {
    %go = cmp.slt.i64 %j, %x_1
    low.scf.condition %go, %j, %z, %z : reg<ren.s : i1>, $I, $I, $I
  } do(%k: $I, %z_1: $I, %z_2: $I) {
    %k_1 = add.i64 %k, %1
    %z_3 = mul.i64 %z_1, %z_2
    low.scf.yield %k_1, %z_3 : $I, $I
  }
  return %b, %c, %d
}""".replace("$I", "reg<ren.s : i64>")


@pytest.mark.parametrize(
    "pipeline",
    [
        "canonicalize,cse,licm",
        "unroll-loops",
        "while-to-for,unroll-loops{max-trips=0 factor=2}",
        "for-to-while,scf-to-cf,canonicalize",
        "modulo-schedule,pipeline-loops{force}",
    ],
)
def test_a_value_forwarded_twice_among_names_that_invite_a_clash(pipeline):
    """It goes through text in both forms, so two values under one name would show."""
    module = ren.parse(ren.print_ir(ren.parse(after(FORWARDED_TWICE, pipeline)), generic=True))
    for device in "python", "cpu":
        assert run_low(module, "f", ["2", "2"], device) == ["6", "10000", "10000"]


def test_a_host_loop_that_yields_one_poly_twice():
    text = f"""{TYPE}func.func @f(%x: !p) -> (!p, !p) {{
      %0 = arith.constant 0 : index
      %1 = arith.constant 1 : index
      %3 = arith.constant 3 : index
      %r:2 = scf.for %i = %0 to %3 step %1 iter_args(%a = %x, %b = %x) -> (!p, !p) {{
        %sum = ring.add %a, %b : !p
        scf.yield %sum, %sum : !p, !p
      }}
      func.return %r#0, %r#1 : !p, !p
    }}"""
    assert run_text(text, [Poly(X, RING, "python")], "cpu") == [[8 * v for v in X]] * 2


def test_inlining_keeps_values_of_one_name_apart():
    text = f"""{TYPE}func.func private @g(%a: !p, %a_1: !p) -> !p {{
      %t = ring.sub %a, %a_1 : !p
      %t_1 = ring.rotate %t, 1 : !p
      func.return %t_1 : !p
    }}
    func.func @f(%t: !p, %t_1: !p) -> !p {{
      %a = func.call @g(%t, %t_1) : (!p, !p) -> !p
      %a_1 = func.call @g(%t_1, %a) : (!p, !p) -> !p
      func.return %a_1 : !p
    }}"""
    z, f = Exact.of(Z, RING), Exact.of(F, RING)
    polys = [Poly(each, RING, "python") for each in (Z, F)]
    assert run_text(after(text, "simplify"), polys) == values([(f - (z - f).rotate(1)).rotate(1)])


def test_a_path_that_no_file_can_have():
    with pytest.raises(RenError, match="cannot open input file"):
        ren.parse_file(Path("a\0b"))
