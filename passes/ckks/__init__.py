"""Passes on encrypted programs, from NumPy's operations down to ring routines."""

from ren.passes.registry import PassInfo


def _step(name: str, summary: str) -> PassInfo:
    return PassInfo(f"ckks-{name}", f"{__name__}.{name.replace('-', '_')}:STEP", summary)


PASSES: tuple[PassInfo, ...] = (
    _step("simplify", "Fold constants and rotations into their neighbours; balance products."),
    _step("lower-polynomials", "Evaluate Chebyshev series at the least depth."),
    _step("lower-linear", "Turn matrices, sums and rolls into diagonals and rotations."),
    _step("place-bootstraps", "Bootstrap where a ring would be too large, as seldom as possible."),
    _step("manage-levels", "Give each value a level; relinearize and rescale late."),
    _step("select-params", "Choose the ring and the primes, from the ranges and the noise."),
    _step("to-ring", "Turn each op into a call of a ring routine."),
)
