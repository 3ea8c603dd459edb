"""A ring small enough to check by hand, and some polys in it."""

from ren import Domain, Poly, RingSpec

RING = RingSpec(n=8, moduli=(17, 97))
BIG = RingSpec(n=8, moduli=(17, 97, 113))
X = [1, 2, 3, 4, 0, 0, 0, 0]
Y = [4, 3, 2, 1, 0, 0, 0, 0]
F = [1, 2, 3, 4, 5, 6, 7, 8]
Z = [1, -1, 48, 49, 100, 824, 825, 1000]
XY = [4, 11, 20, 30, 20, 11, 4, 0]


def poly(values, domain=Domain.COEFF, ring=RING, device="python"):
    """Realized, in that domain."""
    residues = Poly(values, ring, "python").residues(domain)
    return Poly.from_residues(residues, ring, domain, device)
