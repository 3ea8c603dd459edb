"""Dumps with one thing changed. Each gets a located error, or else means one thing everywhere."""

import os
import re
from functools import cache
from random import Random

import pytest

import ren
from ren.driver.entry import read_entry
from ren.tools.poly_files import random_polys
from support.ring_text import after, dumps, run_plan, values

SOURCE = """
!c = !ring.poly<4, [17, 97], coeff>
!e = !ring.poly<4, [17, 97], ntt>
!h = !ring.poly<4, [97], coeff>
func.func @f(%x: !c, %u: !e) -> (!h, !e, !h) {
  %seven = ring.constant 7 : !c
  %sum = ring.add %x, %seven : !c
  %turned = ring.automorphism %sum, 3 : !c
  %half = ring.to_ring %sum : !c -> !h
  %moved = ring.rotate %u, 1 : !e
  %product = ring.mul %turned, %moved : !c, !e -> !e
  %small = ring.rescale %product : !e -> !h
  %neg = ring.neg %half : !h
  func.return %small, %moved, %neg : !h, !e, !h
}"""
TOKENS = [r"%\w+", r"%\w+", r"(?<![\w%])-?\d+", r"(?<= )(ring|limb)\.\w+", r"![\w.]+", "coeff|ntt"]


@cache
def stages():
    return [
        *dict.fromkeys(d for p in ("ren-pipeline", "ren-optimize") for _, d in dumps(SOURCE, p))
    ]


def edited(rng):
    """An edit that still verifies, since most do not."""
    text = rng.choice(stages())
    while True:
        found = list(re.finditer(rng.choice(TOKENS), text))
        place = rng.randrange(len(found))
        old, new = found[place], rng.choice(found[max(0, place - 12) : place + 4]).group()
        if new.isdigit() and rng.random() < 0.5:
            new = str(rng.choice([-4, -1, 3, 4, 5, 8, 64, 128, 2**64]))
        changed = text[: old.start()] + new + text[old.end() :]
        try:
            ren.parse(changed)
        except ren.RenError as error:
            assert error.diagnostics[0].location, changed
        else:
            if changed != text:
                return changed


def located(action):
    try:
        return action()
    except ren.RenError as error:
        assert error.diagnostics[0].location, error
        return None


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("RING_SEEDS", "0:16").split(":"))))
def test_one_edit(seed):
    text = edited(Random(seed))
    print(text)
    source = located(lambda: read_entry(ren.parse(text), None))
    lowered = located(lambda: after(text, "ren-optimize,ring-to-low" if seed % 8 == 0 else "cse"))
    located(lambda: after(text, "ren-pipeline"))
    if source is None:
        return
    polys = random_polys(seed, source.inputs, "python")
    interpreted = located(lambda: values(ren.Program(source, "python")(*polys)))
    compiled = [located(lambda: run_plan(source, polys))]
    if lowered and seed % 8 == 0:
        # The interpreter of `low` checks each access against its buffer.
        compiled.append(values(ren.compile(lowered, device="python")(*polys)))
    if interpreted is not None:
        assert all(result in (None, interpreted) for result in compiled)
