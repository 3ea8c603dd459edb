"""The texts that get mutated: the examples, the lit tests, and a program at each stage."""

import json
import re
from functools import cache

from fuzz import ROOT
from ren.dialects.low.sniff import is_low
from support.heir_ciphertexts import RandomProgram
from support.ring_text import after, dumps
from support.standard.programs import random_program

_LONGEST = 2000

RING_PROGRAM = """!c = !ring.poly<4, [17, 97], coeff>
!e = !ring.poly<4, [17, 97], ntt>
!h = !ring.poly<4, [97], coeff>
func.func @f(%x: !c, %u: !e) -> (!h, !e) {
  %turned = ring.automorphism %x, 3 : !c
  %moved = ring.rotate %u, 1 : !e
  %product = ring.mul %turned, %moved : !c, !e -> !e
  %small = ring.rescale %product : !e -> !h
  func.return %small, %moved : !h, !e
}"""
_SUM = """!c = !ring.poly<2, [5], coeff>
func.func @f(%x: !c) -> !c {
  %y = ring.automorphism %x, 3 : !c
  func.return %y : !c
}"""
PIPELINES = (
    "builtin.module(func.func(cse,canonicalize),unroll-loops{max-trips=0 factor=2})",
    "ren-optimize,ring-to-low{vector-bits=128 fma=false target=cpu}",
    'any(modulo-schedule{machine="zen2" register-limit=8 objective=max-live report}),licm',
    "order-loops{scheduler=greedy max-vgpr=12},derive-sync{num-k-mmas=2},builtin.module()",
)
LOW_ARGUMENTS = ("f64:1,2.5,-3,0*5\n4", "u64:[0xff, 1, 2, 3]\ntrue", "i8:-1*32\n-7")


@cache
def _ir():
    files = [*ROOT.glob("examples/**/*"), *ROOT.glob("tests/lit/**/*")]
    texts = (path.read_text() for path in sorted(files) if path.suffix in (".mlir", ".loom"))
    chunks = (chunk for text in texts for chunk in text.split("// -----\n"))
    found = []
    for chunk in chunks:
        if 0 < len(bare := re.sub(r"(?m)^\s*//.*\n", "", chunk).strip()) < _LONGEST:
            # Valid texts lead further, but most of the tests are of invalid ones.
            found += [bare] * (1 if "expected-error" in chunk else 8)
    return found


def _is_heir(text):
    return "polynomial." in text or "mod_arith." in text


@cache
def ring():
    stages = [
        text
        for program in (RING_PROGRAM, _SUM)
        for pipeline in ("ren-pipeline", "ren-optimize")
        for _, text in dumps(program, pipeline)
    ]
    written = [text for text in _ir() if "!ring." in text and not _is_heir(text)]
    return [*written, *[*dict.fromkeys(stages)] * 8]


@cache
def kernels():
    """The stages at which indices and offsets are written out."""
    pipelines = ("ren-pipeline", "ren-optimize")
    return [after(program, each) for program in (RING_PROGRAM, _SUM) for each in pipelines]


@cache
def lowered():
    return [after(_SUM, "ren-optimize,ring-to-low{vector-bits=64}")]


@cache
def low():
    return [text for text in _ir() if is_low(text) or '"low.' in text]


@cache
def standard():
    texts = (random_program(seed).text for seed in range(300))
    return [text for text in texts if len(text) < _LONGEST]


@cache
def ckks():
    return [text for text in _ir() if "!ckks.ct" in text]


@cache
def loop():
    return [text for text in _ir() if "loop.body" in text]


@cache
def heir():
    return list(filter(_is_heir, _ir()))


@cache
def heir_ckks():
    drawn = map(RandomProgram, range(60))
    return [each.text for each in drawn if each.size <= 8]


@cache
def loop_json():
    bodies = (json.loads(path.read_text()) for path in sorted(ROOT.glob("examples/loops/*.json")))
    small = ({k: v for k, v in body.items() if k not in ("about", "expect")} for body in bodies)
    return [json.dumps(body).replace("}, ", "},\n") for body in small if len(body["ops"]) < 9]


@cache
def machines():
    texts = (path.read_text() for path in sorted(ROOT.glob("ren/loops/machines/*.toml")))
    return [re.sub(r"(?m)^(#.*)?\n", "", text) for text in texts]
