"""What all contenders share. It imports nothing of Ren's, and runs on Python 3.10."""

import json
import resource
from math import log2
from random import Random
from time import perf_counter

LEVELS, SCALE_BITS = 10, 40


def uniform(count):
    """In [-1, 1], and exact as 32-bit floats, which are all that Lattigo's wrapper takes."""
    random = Random(0)
    return [random.randint(-(2**23), 2**23) / 2**23 for _ in range(count)]


def timed(action):
    start = perf_counter()
    result = action()
    return perf_counter() - start, result


def tell(errors, **figures):
    """Prints a contender's row, for the process that started it."""
    sizes = [abs(error) for error in errors]
    figures["mean bits"], figures["worst bits"] = -log2(sum(sizes) / len(sizes)), -log2(max(sizes))
    figures["peak GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(json.dumps(figures), flush=True)
