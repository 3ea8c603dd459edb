"""The hand-written transforms of `vfhe`, called in its native library."""

import ctypes
import sys
from functools import partial

import numpy as np

from benchmarks.race import check, timed
from ren.runtime.memory import HostMemory
from ren.support.dtype import DType


def _functions():
    """Its Python layer does not offer them."""
    from vfhe.engine import active

    library = ctypes.CDLL(sys.modules[f"_vfhe_native_{active}"].__file__)

    def function(name, parameters):
        return ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * parameters)((name, library))

    names = {"mod_new": 1, "ntt_new_plan": 2, "ntt_forward": 3, "ntt_reverse": 3}
    return [function(*each) for each in names.items()]


def transforms(coefficients, evaluations):
    """For each direction, a function that transforms every limb and gives the seconds it took."""
    new_modulus, new_plan, forward, inverse = _functions()
    ring = coefficients[0].ring
    plans = [new_plan(ring.n, new_modulus(prime)) for prime in ring.moduli] * len(coefficients)
    words = np.concatenate([poly.residues() for poly in coefficients])
    first, second = (HostMemory(words.size, DType.uint64) for _ in range(2))

    def run(transform, target, source):
        for row, plan in enumerate(plans):
            transform(target.address + 8 * ring.n * row, source.address + 8 * ring.n * row, plan)

    first.write(words)
    run(forward, second, first)
    # Its root of unity is another, so it has the same evaluations in another order.
    expected = np.concatenate([poly.residues(poly.domain) for poly in evaluations])
    found = second.read().reshape(words.shape)
    check(np.array_equal(np.sort(found), np.sort(expected)), "vfhe's forward NTT")
    run(inverse, second, second)
    check(np.array_equal(found, words), "vfhe's inverse NTT")

    def timer(transform):
        return min(timed(partial(run, transform, target, first)) for target in (second, first))

    return {"forward": partial(timer, forward), "inverse": partial(timer, inverse)}
