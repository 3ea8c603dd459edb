"""Ren's bootstrap: `python -m benchmarks.bootstrap.ours N SLOTS`."""

import os
import sys
from collections import Counter
from itertools import islice

import numpy as np

from benchmarks.bootstrap import LEVELS, SCALE_BITS, tell, timed, uniform
from benchmarks.race import race, threads
from ren import ckks
from ren.backends.cpu.profile import _launches, best_time
from ren.runtime.memory import HostMemory
from ren.scheme.bootstrapping import SECURE_DEGREE

_STAGES = {"raise_modulus": "raise", "baby_steps": "to slots", "rotate": "sine"}
"""The routine that each stage after the first begins with."""


def profile(linked, keys, ct):
    """The share of each stage, in kernels that transform and in the rest."""
    program = linked.program._executable
    inputs = [poly._storage()[0].filled() for poly in linked.arguments(keys, ct.parts)]
    outputs = [HostMemory.of_bytes(label.ring.nbytes) for label in program.outputs]
    stage, ahead, seconds = "to coefficients", [*_STAGES], Counter()
    roots, _workspace = program.prepare([*inputs, *outputs])
    launches = _launches(program, roots)
    for call in program.linked.calls:
        if program.linked.routines[call.routine].name in ahead[:1]:
            stage = _STAGES[ahead.pop(0)]
        for cost, _, run in islice(launches, call.end - call.first):
            kind = "transforms" if cost.transforms else "other kernels"
            seconds[f"{stage}, {kind}"] += best_time(run, 1)
    return {stage: spent / seconds.total() for stage, spent in seconds.items()}


def main(n, slots):
    security = 128 if n >= SECURE_DEGREE else None
    params = ckks.Params(
        LEVELS, slots=n // 2, scale_bits=SCALE_BITS, bootstrap=slots, security=security
    )
    values = np.array(uniform(2 * slots)).view(complex)
    making_secret, secret = timed(lambda: ckks.SecretKey(params))
    making_keys, keys = timed(secret.public_keys)
    ct = secret.encrypt(values)._at_level(0)
    with keys:
        first, result = timed(ct.bootstrap)
        times = race({"one": ct.bootstrap, "two": threads(2)(ct.bootstrap)}, 0)
    seconds = times["one"]
    figures = {"keys": making_secret + making_keys, "compiling": first - seconds}
    if len(os.sched_getaffinity(0)) > 1:
        figures["two threads"] = times["two"]
    figures["stages"] = profile(*keys.programs._values.values(), keys, ct)
    errors = (secret.decrypt(result, exact=True) - values).view(float).tolist()
    tell(errors, secret="dense", levels=result.level, seconds=seconds, **figures)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
