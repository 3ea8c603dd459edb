"""The other side of `benchmarks.replay`. It imports nothing of Ren's, and runs on Python 3.10.

A peer has a method for each kind of op. That prepares what it can, and gives a function of the
operands, which is what is timed. The peers choose primes of their own, so the true scales are
followed here, and each constant comes with the `scale` that it must have.
"""

from collections import Counter
from itertools import accumulate, count
from math import inf, sqrt
from time import perf_counter

_LEAST_SECONDS = 0.7
"""The first few runs of a short circuit are up to twice as slow as later ones."""


def run(peer, plan, repeats):
    """The seconds, and the decrypted results."""
    ops, primes = plan["ops"], peer.moduli[len(peer.moduli) - plan["depth"] :]
    scales = list(accumulate(primes, lambda s, q: sqrt(s * q), initial=2.0 ** plan["scale_bits"]))
    uses = Counter([*plan["results"], *(number for op in ops for number in op["operands"])])
    for op in ops:
        op["scale"] = scales[op["level"]] ** (1 + op["squared"])
        op["sources"] = [ops[number] for number in op["operands"]]
        op["in_place"] = op["operands"] and _is_spare(op["operands"][0], ops, uses)
    ways = [getattr(peer, op["kind"])(op) for op in ops]
    best, end = [inf] * len(ops), perf_counter() + _LEAST_SECONDS
    for done in count(1):
        live, waiting = {}, uses.copy()
        for number, (op, way) in enumerate(zip(ops, ways, strict=True)):
            operands = [live[each] for each in op["operands"]]
            seconds, live[number] = peer.timed(way, op, operands)
            best[number] = min(best[number], seconds)
            waiting.subtract(op["operands"])
            for dead in {each for each in op["operands"] if not waiting[each]}:
                peer.release(live.pop(dead), live)
        if done >= repeats and perf_counter() > end:
            break
    results = [peer.decrypt(live[number], ops[number]["scale"]) for number in plan["results"]]
    return sum(each for each, op in zip(best, ops, strict=True) if op["sources"]), results


def _is_spare(number, ops, uses):
    """Whether its one user may overwrite it. Some ops may give their very operand."""
    op = ops[number]
    if op["kind"] in ("cast", "relinearize", "multiply_integer") and not op["in_place"]:
        return False
    return uses[number] == 1 and bool(op["operands"])


def timed(function, *operands):
    start = perf_counter()
    result = function(*operands)
    return perf_counter() - start, result


def factor_scale(op):
    """Of the constant in a product."""
    return op["scale"] / op["sources"][0]["scale"]
