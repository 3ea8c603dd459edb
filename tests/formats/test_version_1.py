"""Files in `v1/` were written by the first release. They open and run in every later one."""

import pickle
from pathlib import Path

import pytest

import ren
from ren import Domain, Poly, Residue, RingSpec, dtypes
from support.small_ring import RING, XY, X, Y

V1 = Path(__file__).parent / "v1"
STAGES = ["source.mlir", *sorted(path.name for path in V1.glob("step*.mlir")), "limbs.mlir"]


@pytest.mark.parametrize(
    ("name", "device"),
    [
        *((name, device) for name in (*STAGES, "lowered-cpu.loom") for device in ("cpu", "python")),
        ("lowered-gpu.loom", "python"),
    ],
)
def test_ir_at_each_stage(name, device):
    program = ren.compile(V1 / name, device=device)
    assert program.inputs == ((RING, Domain.COEFF), (RING, Domain.NTT))
    assert program.outputs == ((RING, Domain.NTT), (RING[:1], Domain.COEFF))
    x, u = Poly([97, 200, 0, 0, 0, 0, 0, 0], RING), Poly(Y, RING)
    # x * u is 388 + 1091 X + 794 X^2 + 497 X^3 + 200 X^4.
    assert [result.to_centered_list() for result in program(x, u)] == [
        [388, -497, 0, -554, -197, 2, 795, 0],
        [4, -6, 8, 5, 2, 0, 0, 0],
    ]


def test_exported_text():
    (words,) = ren.compile(V1 / "exported.mlir").run(*(Poly(p, RING).residues() for p in (X, Y)))
    assert Poly.from_residues(words, RING).tolist() == XY


def test_pickles():
    stored = pickle.loads((V1 / "polys.pickle").read_bytes())
    assert stored["ring"] is RING
    for name, ring, domain in [
        ("coeff", RING, Domain.COEFF),
        ("ntt", RING, Domain.NTT),
        ("narrow", RingSpec(8, (17, 97), dtypes.uint32), Domain.COEFF),
    ]:
        poly = stored[name]
        assert (poly.ring, poly.domain, poly.tolist()) == (ring, domain, X)
    ((b, a),) = stored["key"].pairs
    assert (b.tolist(), (-a).tolist(), stored["key"].residue) == (X, X, Residue.BALANCED)


def test_a_later_pickle_is_refused_by_its_version():
    load, (*fields, version) = Poly(X, RING).__reduce__()
    assert version == 1
    with pytest.raises(ValueError, match="is of version 2, but this Ren reads only version 1"):
        load(*fields, 2, "a field of that version")


@pytest.mark.parametrize("domain", Domain)
def test_raw_words(domain):
    data = (V1 / f"x-{domain.value}.bin").read_bytes()
    assert Poly.frombytes(data, ring=RING, domain=domain).tolist() == X


@pytest.mark.parametrize("name", ["product.npy", "product.npz", "product.json"])
def test_a_saved_result(command, name):
    one = "[1,0,0,0,0,0,0,0]"
    result = command(
        "ren-run --device python", V1 / "exported.mlir", "--arg", V1 / name, "--arg", one
    )
    assert result.stdout == f"{XY}\n"


@pytest.mark.parametrize("name", ["results.npz", "results.json"])
def test_several_saved_results(command, name):
    text = """!e = !ring.poly<8, [17, 97], ntt>
    !low = !ring.poly<8, [17], coeff>
    func.func @f(%a: !e, %b: !low) -> (!e, !low) { func.return %a, %b : !e, !low }"""
    result = command("ren-run --device python --arg-domain declared --arg", V1 / name, input=text)
    assert result.stdout == f"{[4, 1619, 4, 15, 1632, 2, 21, 1638]}\n{[0] * 8}\n"


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_low_written_by_hand(command, device):
    result = command(f"ren-run --device {device} --arg f64:1,2,3,0.5 --arg 4", V1 / "by-hand.loom")
    assert result.stdout == "%data = [1.0, 4.0, 9.0, 0.25]\n"
