"""Loop bodies for tests: the examples, and small random ones that brute force can solve."""

import json
from pathlib import Path
from random import Random

from ren.loops import DepEdge, LoopBody, OpNode

EXAMPLES = Path(__file__).parents[2] / "examples" / "loops"
NAMES = sorted(path.stem for path in EXAMPLES.glob("*.json"))

KINDS = [
    ("GLOBAL_LOAD", "GLOBAL_MEM"),
    ("FRAGMENT_LOAD", "LDS"),
    ("COMPUTE", "MMA_UNIT"),
    ("VALU_COMPUTE", "VALU"),
]


def example(name):
    return LoopBody.from_json((EXAMPLES / f"{name}.json").read_text())


def expected(name):
    return json.loads((EXAMPLES / f"{name}.json").read_text())["expect"]


def generic(name, resource="VALU", latency=1, occupancy=None, **fields):
    return OpNode(name, "GENERIC", resource, latency, occupancy, **fields)


def random_body(seed, sizes, kinds=KINDS, longest=4, shuffle=True):
    """Has zero latencies, occupancy above latency, several units and every kind of edge."""
    random = Random(seed)
    size = random.choice(sizes)
    body = LoopBody(resources={name: random.choice((1, 1, 1, 2, None)) for _, name in kinds})
    for index in range(size):
        timing = random.randint(0, longest), random.randint(0, longest - 1)
        registers = random.randint(0, 3), random.randint(0, 2)
        body.ops.append(OpNode(f"op{index}", *random.choice(kinds), *timing, *registers))
    rank = random.sample(range(size), size) if shuffle else range(size)
    for _ in range(random.randint(0, 2 * size)):
        producer, consumer = random.randrange(size), random.randrange(size)
        distance = 0 if rank[producer] < rank[consumer] else random.choice((1, 1, 1, 2))
        kind = random.choice(("FLOW", "FLOW", "FLOW", "ANTI", "OUTPUT"))
        latency = random.choice((None, None, None, random.randint(0, longest)))
        body.edges.append(DepEdge(producer, consumer, kind, distance, latency))
    return body
