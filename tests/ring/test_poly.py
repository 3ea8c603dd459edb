import pickle
import subprocess
import sys
from collections import deque
from dataclasses import dataclass

import numpy as np
import pytest

import ren
from ren import Device, Domain, Poly, RingSpec, dtypes, ntt_primes
from ren.engine import realize as engine
from ren.ir import Node, Op
from support.small_ring import BIG, RING, XY, F, X, Y, poly

COEFF, NTT = Domain


@pytest.fixture(autouse=True)
def _interpreted():
    with Device.scope("python"):
        yield


@pytest.fixture
def programs(monkeypatch):
    """The output counts of the programs that get run."""
    counts, compute = [], engine.compute

    def counting(outline, *rest):
        counts.append(len(outline.roots))
        return compute(outline, *rest)

    monkeypatch.setattr(engine, "compute", counting)
    return counts


@pytest.mark.parametrize(
    "data",
    [
        [10**40, -(10**30), -1, 1649, 0, 1, 2, 3],
        np.array([-128, 127, -1, 0, 1, 2, 3, 4], np.int8),
        np.array([2**64 - 1, 2**63, 0, 0, 1, 2, 3, 4], np.uint64),
        np.array([-(2**63), 2**63 - 1, 0, 0, 1, 2, 3, 4], ">i8"),
        np.array([1e300, -3.0, 0, 0, 1, 2, 3, 4]),
        np.array([2**100, -3, 0, 0, 1, 2, 3, 4], object),
        np.arange(16)[::-2],
    ],
)
@pytest.mark.parametrize("ring", [RING, RingSpec(8, ntt_primes(8, [62, 30]))])
def test_coefficients_of_any_sign_and_size(data, ring):
    x = Poly(data, ring)
    assert (x.ring, x.domain, x.device) == (ring, COEFF, "python")
    assert x.tolist() == list(x) == [int(value) % ring.q for value in data]
    assert {type(value) for value in x} == {int}


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Poly(X[1:], RING), ValueError, "8 coefficients, but 7"),
        (lambda: Poly(np.zeros((8, 1), int), RING), ValueError, "one-dimensional"),
        (lambda: Poly([[1]] * 8, RING), ValueError, "one-dimensional"),
        (lambda: Poly(np.full(8, 0.5), RING), ValueError, "0.5, not a whole"),
        (lambda: Poly(np.full(8, np.nan), RING), ValueError, "nan"),
        (lambda: Poly(np.full(8, np.inf), RING), ValueError, "inf"),
        (lambda: Poly(X), TypeError, "needs a RingSpec"),
        (lambda: Poly(["1"] * 8, RING), TypeError, "not str"),
        (lambda: Poly([1.5] * 8, RING), ValueError, "entry 0 is 1.5, not a whole number"),
        (lambda: Poly(np.zeros(8, complex), RING), TypeError, "not complex"),
        (lambda: Poly("12345678", RING), TypeError, "not in str"),
        (lambda: Poly(X, RING, "tpu"), ValueError, "unknown device 'tpu'"),
        (lambda: Poly(Node.const(1)), ValueError, "no ring"),
        (lambda: Poly(poly(X).node, BIG), ValueError, "the node is in"),
        (lambda: Poly.from_residues(np.zeros((8, 2), int), RING), ValueError, r"not \(8, 2\)"),
        (lambda: Poly.from_residues([[17] * 8] * 2, RING), ValueError, r"\[0, 0\] is 17"),
        (lambda: Poly.from_residues(np.array([X, [-1] * 8]), RING), ValueError, r"\[1, 0\] is -1"),
        (lambda: Poly.from_residues(np.zeros((2, 8), bool), RING), TypeError, "not bool"),
        (lambda: Poly.frombytes(bytes(127), ring=RING), ValueError, "128 bytes, not 127"),
        (lambda: Poly.frombytes(b"\xff" * 128, ring=RING), ValueError, "outside"),
        (lambda: poly(X) + poly(X, ring=BIG), ValueError, "rings differ"),
        (lambda: poly(X) * poly(X, device="cpu"), ValueError, "devices differ"),
        (lambda: poly(X) * 1.5, TypeError, "unsupported operand"),
        (lambda: poly(X).automorphism(-2), ValueError, "odd"),
        (lambda: poly(X).to_quotient_ring(BIG), ValueError, "not a quotient"),
        (lambda: poly(X).lift_to_ring(BIG[1:]), ValueError, "not a quotient"),
        (lambda: poly(X).rescale((97, 17)), ValueError, "must drop"),
        (lambda: poly(X).rescale(BIG.moduli), ValueError, "must drop"),
        (lambda: poly(X).rescale(()), ValueError, "moduli"),
        (lambda: poly(X).scale_by_primes([1]), ValueError, "2 limbs"),
        (lambda: poly(X).to("tpu"), ValueError, "unknown device"),
    ],
)
def test_bad_input(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_wrapping_a_node():
    x = poly(X)
    assert Poly(x.node).node is Poly(x.node, RING).node is x.node
    assert Poly(Node.const(-2), RING).tolist() == [1647] + [0] * 7
    assert Poly(x.node, device="cpu").device == "cpu"
    assert Poly(Node.const(3) * x.node + Node.const(1)).tolist() == [4, 6, 9, 12, 0, 0, 0, 0]
    assert Poly(Node.const(2) * 3 - 1, RING).tolist() == [5] + [0] * 7
    assert Poly((-x).node.as_ring(RING, COEFF)).equals(-x)
    assert not hasattr(x, "to_ring") and not hasattr(x, "as_ring")


def test_a_constant_has_storage_only_on_a_named_device():
    free, stored = Poly.const(-1, RING), Poly.const(-1, RING, "python")
    assert free.realize() is free.contiguous() is free.to("cpu") is free
    assert (free.device, free.is_realized, free.node.const_val) == (None, False, -1)
    assert (stored.device, stored.is_realized) == ("python", True)
    assert free.tolist() == stored.tolist() == [1648] + [0] * 7
    assert Poly.zero(RING).tolist() == [0] * 8
    assert (free * poly(X, device="cpu")).device == "cpu"
    assert free.clone().is_realized and not free.is_realized


@pytest.mark.parametrize("device", [None, "python"])
@pytest.mark.parametrize(("k", "place", "sign"), [(3, 3, 1), (8, 0, -1), (-1, 7, -1), (35, 3, 1)])
def test_monomials(k, place, sign, device):
    expected = [5 * sign * (i == place) for i in range(8)]
    assert Poly.monomial(5, k, RING, device).to_centered_list() == expected


@pytest.mark.parametrize("domain", Domain)
def test_an_integer_is_the_constant_polynomial(domain):
    x, huge = poly(X, domain), 1649 * 2**200 + 2
    assert (x + huge).tolist() == (huge + x).tolist() == [3, *X[1:]]
    assert (x - huge).to_centered_list() == [-1, *X[1:]]
    assert (huge - x).to_centered_list() == [1, -2, -3, -4, 0, 0, 0, 0]
    assert (x * huge).tolist() == (np.int64(2) * x).tolist() == [2 * c for c in X]


@pytest.mark.parametrize("dtype", [dtypes.uint32, dtypes.uint64])
@pytest.mark.parametrize("domain", Domain)
def test_words_go_out_and_come_back(domain, dtype):
    ring = RingSpec(8, RING.moduli, dtype)
    x = Poly(F, ring)
    array = np.asfortranarray(x.residues(domain))
    assert x.tobytes(domain) == array.astype(f"<u{dtype.itemsize}").tobytes("C")
    copies = [
        Poly.from_residues(array, ring, domain),
        Poly.frombytes(x.tobytes(domain), ring=ring, domain=domain),
    ]
    array[:] = x.residues()[:] = 0
    assert [(copy.domain, copy.tolist()) for copy in copies] == [(domain, F)] * 2
    assert x.tolist() == F


def test_work_is_done_once_and_only_when_asked(programs):
    x, y = Poly(X, RING), Poly(Y, RING)
    product, twin = x * y, x * y
    later = product + 1
    assert (product.domain, product.is_realized, programs) == (COEFF, False, [])
    assert product.realize().realize() is product
    assert (product.domain, product.is_realized, programs) == (NTT, True, [1])
    assert (twin.domain, twin.is_realized) == (NTT, True)
    assert later.node.src[0] is product.node
    assert (later.tolist(), x.tolist(), y.tolist()) == ([5, *XY[1:]], X, Y)


def test_realize_finds_polys_in_any_container(programs):
    @dataclass
    class Box:
        held: object

    x = Poly(X, RING)
    a, b, c, d, e = lazy = [x + k for k in range(1, 6)]
    cycle = [e]
    cycle.append(cycle)
    ren.realize([(a, 1)], {"b": Box(b)}, {"c": c}.values(), deque([d, a]), cycle, "text")
    assert programs == [5]
    assert all(each.is_realized for each in lazy)


def test_a_requested_domain_survives_the_optimizer():
    x, u = poly(X, device="cpu"), poly(Y, NTT, device="cpu")
    wanted = {
        (x + 1).ntt(): NTT,
        (x + 2).ntt().ntt(): NTT,
        (x + 3).ntt().contiguous(): NTT,
        (x - x).ntt(): NTT,
        (x * u).intt(): COEFF,
        (x * x).intt().contiguous(): COEFF,
        u.intt().ntt().intt(): COEFF,
    }
    ren.realize(list(wanted))
    assert [each.domain for each in wanted] == list(wanted.values())
    assert u.ntt() is u and x.intt() is x


def test_periods():
    f = poly(F)
    assert (
        f.rotate(16).equals(f)
        and f.rotate(-8).equals(-f)
        and f.rotate(2**80 + 3).equals(f.rotate(3))
    )
    assert f.automorphism(-1).to_centered_list() == [1, -8, -7, -6, -5, -4, -3, -2]


def test_storage_and_devices():
    x = poly(X, NTT)
    assert x.contiguous() is x.to("python") is x
    assert (x + 1).contiguous().node.op is Op.CONTIGUOUS
    moved, clone = x.to("cpu"), x.clone()
    assert (moved.node.op, moved.is_realized) == (Op.COPY, False)
    assert (moved.ring, moved.domain, moved.device) == (RING, NTT, "cpu")
    assert moved.residues(NTT).tolist() == x.residues(NTT).tolist()
    assert clone.node.buffer is not x.node.buffer and clone.equals(x)
    assert x.clone("cpu").device == "cpu"
    assert ((x + x).to("cpu").to("python") - x).tolist() == X


def test_equality():
    x = poly(X)
    assert x.equals(poly(X, NTT)) and x == poly(X, NTT) == poly(X, device="cpu")
    assert x != poly(Y) and x != poly(X, ring=BIG) and x != X
    assert not x.equals(poly(Y)) and not x.equals(poly(X, ring=BIG))
    assert (x - x).equals(Poly.zero(RING))
    assert x - x == 0 == x * RING.q and x - x + 1 == np.int64(1) and x != 1


def test_only_zero_is_false():
    x = poly(X)
    assert not x - x and not poly([0] * 8, NTT) and not Poly.zero(RING)
    assert x and x * x and Poly.const(17, RING)


def test_equal_polys_are_one_key():
    assert len({poly(X), poly(X, NTT), poly(X) + 0, poly(Y)}) == 2
    assert {poly(X): "x"}[poly(X, NTT)] == "x"


def test_an_exported_function_cannot_branch_on_a_value():
    with pytest.raises(RuntimeError, match=r"no value while ren\.export traces"):
        ren.export(lambda a, b: a if a == b else b, poly(X), poly(X))


def test_equal_arguments_stay_apart_in_a_trace():
    difference = ren.jit(lambda a, b: a - b)
    assert not difference(poly(X), poly(X))
    assert difference(poly(X), poly(Y)).to_centered_list() == [-3, -1, 1, 3, 0, 0, 0, 0]


def test_a_pickle_holds_no_graph():
    long = x = poly(X, NTT)
    for _ in range(50):
        long = long * x
    data = pickle.dumps(long)
    back = pickle.loads(data)
    assert len(data) == len(pickle.dumps(x))
    assert (back.ring, back.domain, back.tolist()) == (RING, NTT, long.tolist())


def test_the_scope_outranks_the_environment(monkeypatch):
    monkeypatch.setenv("REN_DEVICE", "nowhere")
    with Device.scope("cpu"):
        assert Poly(X, RING).device == "cpu"
    assert Poly(X, RING).device == "python"


def test_the_default_device():
    script = """if True:
        import os, ren, sys
        default = lambda: ren.Poly([1, 2], ren.RingSpec(2, [5])).device
        assert default() == "cpu"
        os.environ["REN_DEVICE"] = "python"
        assert default() == "python" and "xdsl" not in sys.modules
        os.environ["REN_DEVICE"] = "nowhere"
        default()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ValueError: unknown device 'nowhere'" in done.stderr
