"""The minimum cut, and what it is used for, against trying every choice."""

from itertools import product
from random import Random

import pytest

from ren import Domain
from ren.engine.schedule import step_named
from ren.ir import Node, Op
from ren.passes.ring.min_cut import SINK, SOURCE, Network
from support.small_ring import RING, X, poly


@pytest.mark.parametrize("seed", range(100))
def test_the_cut_is_the_cheapest_and_its_sink_side_the_smallest(seed):
    rng, network = Random(seed), Network()
    free = [network.vertex() for _ in range(rng.randint(1, 7))]
    ties = [
        (rng.choices([SOURCE, SINK, *free], k=rng.randint(1, 4)), rng.randint(1, 9))
        for _ in range(rng.randint(1, 14))
    ]
    for tie in ties:
        network.tie(*tie)

    def cost(side):
        return sum(price for tied, price in ties if len({v in side for v in tied}) > 1), len(side)

    sides = [
        {SINK, *(vertex for vertex, chosen in zip(free, choice, strict=True) if chosen)}
        for choice in product([False, True], repeat=len(free))
    ]
    assert network.sink_side() & {SOURCE, SINK, *free} == min(sides, key=cost)


@pytest.mark.parametrize("seed", range(40))
def test_no_placement_has_fewer_transforms(seed):
    rng = Random(seed)
    values = [poly(X, rng.choice(list(Domain))).node for _ in range(3)]
    for _ in range(7):
        values.append(rng.choice(values).binary(rng.choice([Op.ADD, Op.SUB, Op.MUL]), values[-1]))
    wanted = {value: rng.choice(list(Domain)) for value in (values[-1], rng.choice(values))}
    root = Node.sink(*[value.to_domain(domain) for value, domain in wanted.items()])
    used = [node for node in root.toposort() if node in values]
    sums = [node for node in used if node.op in (Op.ADD, Op.SUB)]

    def transforms(choice):
        domains = {node: Domain.NTT if node.op is Op.MUL else node.domain for node in used}
        domains.update(zip(sums, choice, strict=True))
        uses = [(source, domains[node]) for node in used for source in node.src if source.ring]
        return len(
            {value for value, need in [*uses, *wanted.items()] if domains[value] is not need}
        )

    placed = step_named("place-transforms").run(root, None)
    assert [(output.ring, output.domain) for output in placed.src] == [
        (RING, domain) for domain in wanted.values()
    ]
    assert sum(node.op in (Op.NTT, Op.INTT) for node in placed.toposort()) == min(
        map(transforms, product(Domain, repeat=len(sums)))
    )
