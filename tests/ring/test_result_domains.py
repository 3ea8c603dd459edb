"""A result whose type names no domain is coefficients, whatever compiles it."""

import re

import pytest

import ren
from ren import Domain
from ren.translate.native import ObjectFile
from support.small_ring import X, poly

OPEN = """
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
func.func @f(%x: !c, %u: !e) -> (!p, !p, !p, !e) {
  %product = ring.mul %x, %u : !c, !e -> !p
  %sum = ring.add %u, %u : !e -> !p
  %turned = ring.rotate %x, 1 : !c -> !p
  func.return %product, %sum, %turned, %u : !p, !p, !p, !e
}
"""
SQUARE = [1, 4, 10, 20, 25, 24, 16, 0]


def assert_gives_coefficients(program):
    assert [domain for _, domain in program.outputs] == [Domain.COEFF] * 3 + [Domain.NTT]
    x, u = poly(X).residues(), poly(X).residues(Domain.NTT)
    coefficients = [SQUARE, [2, 4, 6, 8, 0, 0, 0, 0], [0, 1, 2, 3, 4, 0, 0, 0]]
    expected = [*(poly(each).residues().tolist() for each in coefficients), u.tolist()]
    assert [words.tolist() for words in program.run(x, u)] == expected


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("device", ["cpu", "python"])
def test_on_each_device(device, optimize):
    assert_gives_coefficients(ren.compile(OPEN, device=device, optimize=optimize))


@pytest.mark.parametrize(
    "pipeline", ["simplify", "ren-pipeline", "ren-optimize", "ren-optimize,ring-to-low"]
)
def test_after_passes(pipeline):
    module = ren.parse(OPEN)
    ren.run_pipeline(module, pipeline)
    assert_gives_coefficients(ren.compile(ren.print_ir(module)))


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_result_can_be_given_back(device):
    x = poly(X)
    square = ren.compile(ren.export(lambda a: a * a, x), device=device)
    (words,) = square.run(*square.run(x.residues()))
    assert words.tolist() == (x * x * x * x).residues().tolist()


@pytest.mark.parametrize("optimize", [True, False])
def test_in_an_object(optimize):
    header = ObjectFile(ren.parse(OPEN), optimize=optimize).header()
    assert re.findall(r"#define REN_F_OUT\d_IS_NTT (\d)", header) == ["0", "0", "0", "1"]
