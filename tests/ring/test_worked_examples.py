"""Values that can be checked by hand, on both devices."""

import numpy as np
import pytest

import ren
from ren import Domain, Poly, Residue
from support.small_ring import BIG, RING, XY, F, X, Y, Z

pytestmark = pytest.mark.parametrize("device", ["cpu", "python"])


def test_coefficients(device):
    x, y, f, z = (Poly(values, RING, device) for values in (X, Y, F, Z))
    dropped = z.to_quotient_ring(RING[:1])
    table = [
        ((x + y) * 2, [10, 10, 10, 10, 0, 0, 0, 0]),
        (x - y, [1646, 1648, 1, 3, 0, 0, 0, 0]),
        (5 - x, [4, 1647, 1646, 1645, 0, 0, 0, 0]),
        (x * y, XY),
        (x * f, [1589, 1601, 1627, 20, 30, 40, 50, 60]),
        (x.scale_by_primes((2, 3)), [682, 1364, 397, 1079, 0, 0, 0, 0]),
        (f.rotate(3), [1643, 1642, 1641, 1, 2, 3, 4, 5]),
        (f.rotate(-1), [2, 3, 4, 5, 6, 7, 8, 1648]),
        (f.automorphism(3), [1, 1645, 7, 2, 1644, 8, 3, 1643]),
        (z, [1, 1648, 48, 49, 100, 824, 825, 1000]),
        (dropped, [1, 16, 14, 15, 15, 8, 9, 14]),
        (z.to_quotient_ring(RING[1:]), [1, 96, 48, 49, 3, 48, 49, 30]),
        (dropped.lift_to_ring(RING), [1, 1648, 1646, 1647, 1647, 8, 1641, 1646]),
        (z.lift_to_ring(BIG), [1, 186336, 48, 49, 100, 824, 185513, 185688]),
        (z.lift_to_ring(BIG, Residue.NONNEGATIVE), [1, 1648, 48, 49, 100, 824, 825, 1000]),
        (z.rescale((17,)), [0, 0, 0, 1, 1, 8, 9, 10]),
        (z.rescale((97,)), [0, 0, 3, 3, 6, 48, 49, 59]),
        (z.rescale((17, 113)), [1, 1920, 56, 57, 116, 960, 961, 1165]),
        (x.ntt(), X),
    ]
    ren.realize(table)
    assert [poly.tolist() for poly, _ in table] == [expected for _, expected in table]
    assert z.to_centered_list() == [1, -1, 48, 49, 100, 824, -824, -649]
    assert np.frombuffer(x.tobytes(), "<u8").tolist() == X + X


def test_transforms(device):
    x, y = Poly(X, RING, device), Poly(Y, RING, device)
    monomial = Poly.monomial(1, 1, RING, device)
    table = [
        (monomial, [3, 14, 5, 12, 10, 7, 11, 6], [8, 89, 79, 18, 27, 70, 12, 85]),
        (x, [6, 16, 8, 8, 3, 4, 15, 16], [26, 69, 16, 87, 76, 32, 94, 93]),
        (y, [7, 3, 7, 16, 10, 7, 12, 4], [86, 81, 4, 39, 80, 31, 19, 80]),
        (x * y, [8, 14, 5, 9, 13, 11, 10, 13], [5, 60, 64, 95, 66, 22, 40, 68]),
        ((x + y) * 2, [9, 4, 13, 14, 9, 5, 3, 6], [30, 9, 40, 58, 21, 29, 32, 55]),
        (x.automorphism(3), [3, 4, 16, 15, 16, 6, 8, 8], [76, 32, 93, 94, 69, 26, 16, 87]),
    ]
    ren.realize(table)
    for poly, *rows in table:
        assert poly.residues(Domain.NTT).tolist() == rows
