"""`ring.dense`, `ring.evaluate` and `ring.interpolate`, through every step and its text."""

import pytest

import ren
from ren import driver
from ren.passes.pipelines import RING_PIPELINES
from support.exact import Exact
from support.heir import evaluations

RING, ROOT = ren.RingSpec(8, (17, 97), ren.dtypes.uint32), 105**3
X, D = [1, 1648, 824, 825, 8, 9, 48, 1000], [3, 1, 4, 1, 5, 9, 2, 6]
TEXT = f"""
!c = !ring.poly<8, [17, 97], coeff, i32>
!e = !ring.poly<8, [17, 97], ntt, i32>
!p = !ring.poly<8, [17, 97], i32>
func.func @f(%x: !c) -> (!c, !c, !c, !c) {{
  %d = ring.dense {{residues = dense<{[D, D]}> : tensor<2x8xi32>}} : !c
  %five = ring.constant 5 : !c
  %sum = ring.add %x, %d : !c
  %values = ring.evaluate %sum, {ROOT} : !c
  %product = ring.mul %values, %d : !c -> !p
  %back = ring.interpolate %product, {ROOT} : !p -> !e
  %again = ring.evaluate %back, {ROOT} : !e -> !c
  %fives = ring.evaluate %five, {ROOT} : !c
  %spread = ring.interpolate %five, {ROOT} : !c -> !e
  %first = ring.evaluate %spread, {ROOT} : !e -> !c
  return %again, %fives, %first, %d : !c, !c, !c, !c
}}"""


@pytest.mark.parametrize("pipeline", RING_PIPELINES)
def test_each_step_keeps_the_values(pipeline):
    x, d = Exact.of(X, RING), Exact.of(D, RING)
    product = Exact.of(evaluations((x + d).values, ROOT, RING.q), RING) * d
    expected = [product.tolist(), [5] * 8, [5, *[0] * 7], D]
    text = TEXT
    for step in (*RING_PIPELINES[pipeline], "ring-to-low"):
        driver.run_pipeline(module := driver.parse(text), f"builtin.module({step})")
        text, device = driver.print_ir(module), "cpu" if step == "ring-to-low" else "python"
        results = ren.compile(text, device=device)(ren.Poly(X, RING, device))
        assert [result.tolist() for result in results] == expected, step
