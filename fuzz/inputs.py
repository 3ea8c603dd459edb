"""Mutated input for each parser. It is refused with a `RenError`, or else it works throughout."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

import ren
from fuzz import ROOT, corpus
from fuzz.mutation import mutated, mutated_bytes
from fuzz.shrinking import TEXT_REDUCTIONS
from ren import RenError
from ren.backends.run_low import run_low
from ren.driver.check_each import CheckEach
from ren.driver.pipeline import parse_pipeline
from ren.passes.loop.machines import machine_named
from ren.tools import poly_files
from ren.translate import EXPORTERS, IMPORTERS, WithHeader

_BLAME = "changed a result|left like this by pass|bytes.*out of bounds"
_RING_USES = [
    *["ren-optimize", "ren-pipeline", "cse,canonicalize"] * 4,
    *("ren-optimize,ring-to-low", "outline-ring", "--to dot"),
]
_CKKS_USES = [
    "ckks-simplify,ckks-lower-polynomials,ckks-lower-linear,ckks-manage-levels,ckks-select-params",
    "ckks-lower-polynomials,ckks-lower-linear,ckks-place-bootstraps",
    "ckks-lower-linear,ckks-lower-polynomials,ckks-simplify,ckks-manage-levels",
    "ckks-pipeline",
]
_LOW_USES = [
    *("canonicalize,cse,licm", "unroll-loops,canonicalize", "for-to-while,while-to-for"),
    *("scf-to-cf,cse", "modulo-schedule{budget=1},pipeline-loops{force}", "--to asm", "--to spirv"),
    *("--to llvm", "--to ptx"),
]
_LOOP_USES = [
    *("order-loops{budget=2000},derive-sync", "modulo-schedule{budget=200}"),
    *("--to dot", "--to loop-json", "modulo-schedule{budget=1} --to svg"),
    *("modulo-schedule{budget=1} --to report", "modulo-schedule{budget=1} --to table"),
]


class TextCase(NamedTuple):
    text: str
    use: str
    """Passes, an export or both, for a text that turns out to be valid."""


@dataclass
class MutatedIR:
    texts: Callable
    uses: list
    share_used: float
    """Using a text costs much more than reading it."""
    read: Callable = ren.parse
    reductions = TEXT_REDUCTIONS

    def make(self, seed):
        rng = Random(seed)
        text = mutated(rng, self.texts())
        return TextCase(text, rng.choice(self.uses) if rng.random() < self.share_used else "")

    def check(self, case):
        try:
            ren.verify(module := self.read(case.text, "input"))
        except RenError as error:
            assert error.diagnostics[0].location, f"no location: {error}"
            return "refused"
        if not case.use:
            return "valid"
        printed = ren.print_ir(module)
        assert ren.print_ir(ren.parse(printed)) == printed, "it prints as other IR"
        is_small = not re.search(r"ring\.poly<\d{3}", printed)
        pipeline, _, target = case.use.partition("--to ")
        try:
            ren.run_pipeline(module, pipeline, instrumentations=[CheckEach()] * is_small)
            if "ring-to-low" in pipeline and is_small:
                _interpret(module)
            if target and isinstance(result := EXPORTERS[target](module), WithHeader):
                result.header()
        except RenError as error:
            assert not re.search(_BLAME, str(error)), error
            return "valid, then refused"
        return "valid, and used"

    def show(self, case):
        return f"{case.text}\n// Then: {case.use}\n"


def _interpret(lowered):
    """Whatever an edited program means, its code must stay inside its buffers."""
    program = ren.compile(lowered, device="python")
    program(*poly_files.random_polys(0, program.inputs, "python"))


@dataclass
class MutatedText:
    texts: Callable
    read: Callable
    reductions = TEXT_REDUCTIONS

    def make(self, seed):
        return TextCase(mutated(Random(seed), self.texts()), "")

    def check(self, case):
        try:
            self.read(case.text)
        except RenError:
            return "refused"
        return "valid"

    def show(self, case):
        return case.text


class MutatedArrays(MutatedText):
    """A text holds a file's bytes, one in each character."""

    def make(self, seed):
        rng = Random(seed)
        if rng.random() < 0.5:
            return super().make(seed)
        data = mutated_bytes(rng, rng.choice(self.texts()).encode("latin-1"))
        return TextCase(data.decode("latin-1"), "")


def _saved(data):
    """The command runs the fuzzer in a scratch folder."""
    Path("input").write_bytes(data)
    return "input"


def _read_pipeline(text):
    pipeline = parse_pipeline(text)
    assert str(parse_pipeline(str(pipeline))) == str(pipeline), "it prints as another pipeline"
    ren.run_pipeline(_example("loops/axpy.loom").clone(), pipeline)


def _read_machine(text):
    machine_named(path := _saved(text.encode()))
    if len(text) % 16 == 0:
        with suppress(RenError):
            pipeline = f"modulo-schedule{{machine={path} budget=1}},pipeline-loops"
            ren.run_pipeline(_example("loops/axpy.loom").clone(), pipeline)


@cache
def _example(name):
    return ren.parse_file(ROOT / "examples" / name)


@cache
def _labels():
    return ren.compile(corpus.RING_PROGRAM, device="python").inputs


def _read_polys(data):
    for poly in poly_files.read_polys([_saved(data)], _labels(), ["x", "u"], "python", "declared"):
        assert np.all(np.less(poly.residues(poly.domain).T, poly.ring.moduli)), (
            "a word is not reduced"
        )


_POLYS = [[[1, 2, 3, 16], [0, 96, 5, 6]], [[0, 0, 1, 2], [9, 8, 7, 6]]]
_JSON = (str(_POLYS), "[[1, -2, 3000, 4],\n[0, 0, 0, 1]]", f'{{"u": {_POLYS[0]},\n"x": [1, 2]}}')


@cache
def _arrays():
    files = [io.BytesIO() for _ in range(4)]
    np.save(files[0], np.array(_POLYS))
    np.save(files[1], np.array(_POLYS, ">u2", order="F"))
    np.savez(files[2], *_POLYS)
    np.savez_compressed(files[3], x=_POLYS[0], u=_POLYS[1])
    return [file.getvalue().decode("latin-1") for file in files]


def _run_with(text):
    run_low(_example("low/square.loom"), None, text.split("\n"), "python", step_limit=1000)


INPUTS = {
    "ring-text": MutatedIR(corpus.ring, _RING_USES, 0.2),
    "kernel-text": MutatedIR(corpus.kernels, ["ren-pipeline,ring-to-low"], 1),
    "lowered-text": MutatedIR(corpus.lowered, ["cse", "--to llvm"], 1),
    "low-text": MutatedIR(corpus.low, _LOW_USES, 0.3),
    "standard-text": MutatedIR(corpus.standard, ["convert-to-low --to llvm", "--to asm"], 1),
    "ckks-text": MutatedIR(corpus.ckks, _CKKS_USES, 1),
    "loop-text": MutatedIR(corpus.loop, _LOOP_USES, 0.3),
    "loop-json": MutatedIR(corpus.loop_json, _LOOP_USES, 0.1, IMPORTERS["loop-json"]),
    "heir": MutatedIR(corpus.heir, _RING_USES, 0.1, IMPORTERS["heir"]),
    "heir-ckks": MutatedIR(corpus.heir_ckks, _CKKS_USES, 0.1, IMPORTERS["heir"]),
    "pipeline": MutatedText(lambda: corpus.PIPELINES, _read_pipeline),
    "machine": MutatedText(corpus.machines, _read_machine),
    "poly-json": MutatedText(lambda: _JSON, lambda text: _read_polys(text.encode())),
    "poly-npy": MutatedArrays(_arrays, lambda text: _read_polys(text.encode("latin-1", "replace"))),
    "low-arguments": MutatedText(lambda: corpus.LOW_ARGUMENTS, _run_with),
}
