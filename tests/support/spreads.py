"""A program of `ring.spread`s, alone and fused into other work, and what it must give."""

import numpy as np

import ren


def spreading(ring):
    word = ", i32" if ring.dtype is ren.dtypes.uint32 else ""
    return f"""
!e = !ring.poly<{ring.n}, {list(ring.moduli)}, ntt{word}>
!c = !ring.poly<{ring.n}, {list(ring.moduli)}, coeff{word}>
!p = !ring.poly<{ring.n}, {list(ring.moduli)}{word}>
func.func @f(%x: !e, %y: !c) -> (!e, !e, !c) {{
  %five = ring.constant 5 : !c
  %fives = ring.spread %five, 2 : !c -> !p
  %pairs = ring.spread %x, 3 : !e
  %same = ring.spread %pairs, 1 : !e
  %fours = ring.spread %y, 6 : !c -> !p
  %last = ring.spread %x, {2 * ring.n - 1} : !e
  %product = ring.mul %same, %fours : !e, !p -> !p
  %sum = ring.add %product, %last : !p, !e -> !p
  %shifted = ring.add %sum, %fives : !p
  %total = ring.ntt %shifted : !p -> !e
  %halves = ring.spread %x, {ring.n // 2 + 1} : !e
  %back = ring.intt %halves : !e -> !c
  return %pairs, %total, %back : !e, !e, !c
}}"""


def check_spreading(program, ring, device):
    rng, primes = np.random.default_rng(0), np.array(ring.moduli, object)[:, None]
    x, y = (np.array([rng.integers(p, size=ring.n) for p in ring.moduli], object) for _ in "xy")
    polys = [ren.Poly.from_residues(it.astype(np.uint64), ring, "ntt", "python") for it in (x, y)]
    found = program(polys[0].clone(device), polys[1].intt().clone(device))
    pairs, half = x[:, np.arange(ring.n) | 1], ring.n // 2
    total = (pairs * y[:, np.arange(ring.n) & ~3 | 2] + x[:, -1:] + 5) % primes
    expected = [pairs, total, x[:, np.arange(ring.n) & half | 1]]
    for poly, slots in zip(found, expected, strict=True):
        assert poly.clone("python").residues("ntt").tolist() == slots.tolist()
