"""`mlir-opt` reduces standard ops to the same, before and after our `cse` and `canonicalize`."""

import itertools
import random
import re
from pathlib import Path

import pytest

from ren import driver
from support.mlir import mlir_opt

INTEGER_OPS = [
    "addi",
    "subi",
    "muli",
    "andi",
    "ori",
    "xori",
    "divsi",
    "divui",
    "remsi",
    "remui",
    "floordivsi",
    "ceildivui",
    "shli",
    "shrsi",
    "shrui",
    "minsi",
    "minui",
    "maxsi",
    "maxui",
]
FLOATS = {"f16": ("0x7C00", "0x1"), "bf16": ("0x7F80", "0x1"), "f32": ("0x7F800000", "0x1")}
FLOATS |= {"f64": ("0x7FF0000000000000", "0x1")}


def after(pipeline, text):
    module = driver.parse(text, allow_unregistered=True)
    driver.run_pipeline(module, pipeline)
    return driver.print_ir(module)


def reduced(texts):
    """With each constant written where it is used, since their order means nothing."""
    found = []
    for text in mlir_opt(texts, "--canonicalize", "--cse"):
        definition = re.compile(r" *(%\S+) = arith.constant (.*)\n")
        constants = dict(definition.findall(text))
        text = definition.sub("", text)
        found.append(re.sub(r"%[\w-]+", lambda use, c=constants: c.get(use[0], use[0]), text))
    return found


@pytest.mark.parametrize("pipeline", ["cse", "canonicalize", "canonicalize,cse"])
def test_hard_cases(pipeline):
    texts = (Path(__file__).parent / "corpus/passes.txt").read_text().split("\n\n")
    assert reduced([after(pipeline, text) for text in texts]) == reduced(texts)


def test_a_cycle_of_jumps_stays_one():
    text = "func.func @f() { cf.br ^a ^a: cf.br ^b ^b: cf.br ^c ^c: cf.br ^a }"
    assert "cf.br" in after("canonicalize", text)


def expressions():
    """Each is an op, the type of its operands and of its result, and the operands."""
    chosen = random.Random(0)
    integers = {}
    for type_, width in (("i1", 1), ("i7", 7), ("i32", 32), ("index", 64), ("i128", 128)):
        half = 1 << (width - 1)
        edges = {0, -1, -half, half - 1, *(each % half for each in (1, 3, width - 1))}
        integers[type_] = sorted(edges | {chosen.randrange(-half, half)})
        pairs = list(itertools.product(integers[type_], repeat=2))
        for name in INTEGER_OPS:
            for pair in chosen.sample(pairs, 4):
                yield f"{name} %a, %b : {type_}", type_, type_, pair
        for predicate in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]:
            yield f"cmpi {predicate}, %a, %b : {type_}", type_, "i1", chosen.choice(pairs)
    for type_, special in FLOATS.items():
        values = ["0.0", "-0.0", "0.1", "-3.0", "65504.0", "1.00048828125", *special]
        pairs = list(itertools.product(values, repeat=2))
        for name in ("addf", "subf", "mulf", "divf"):
            for pair in [*chosen.sample(pairs, 6), ("-0.0", "0.0"), ("-3.0", "-0.0")]:
                yield f"{name} %a, %b : {type_}", type_, type_, pair
        for predicate in [
            "oeq",
            "one",
            "olt",
            "oge",
            "ueq",
            "une",
            "ugt",
            "ule",
            "ord",
            "uno",
            "true",
            "false",
        ]:
            pair = chosen.choice([*pairs, *[("0.1", special[0][:-1] + "1")] * 40])
            yield f"cmpf {predicate}, %a, %b : {type_}", type_, "i1", pair
    integers["f32"] = ["-0.0", "-1.5", "63.9", "0.1", "0x7F800001", "16777216.0"]
    casts = """extsi i7 i32, extui i7 i32, extui i1 i7, trunci i128 i7, index_cast i32 index,
        index_cast index i7, sitofp i32 f32, uitofp i32 f16, sitofp i1 f64, bitcast f32 i32,
        bitcast i32 f32, fptosi f32 i7, fptoui f32 i7, extf f32 f64, truncf f32 bf16"""
    for name, source, target in map(str.split, casts.split(",")):
        for value in integers[source]:
            yield f"{name} %a : {source} to {target}", source, target, (value,)


def function(op, source, target, operands):
    constants = (
        f"%{n} = arith.constant {v} : {source}" for n, v in zip("ab", operands, strict=False)
    )
    body = "\n".join([*constants, f"%r = arith.{op}", f"return %r : {target}"])
    return f"func.func @f() -> {target} {{\n{body}\n}}"


def test_folds_give_what_mlir_gives():
    texts = [function(*each) for each in expressions()]
    ours = [after("canonicalize", text) for text in texts]
    folded = [own.count("arith.") == 1 for own in ours]
    assert sum(folded) > 0.8 * len(texts)
    for text, own, expected in zip(texts, reduced(ours), reduced(texts), strict=True):
        # MLIR folds a truncation or conversion only if it is exact.
        assert own == expected or re.search("arith.(truncf|fpto)", expected), text


@pytest.mark.parametrize(
    ("op", "operands", "expected"),
    [
        ("ceildivsi", (-128, 3), -42),
        ("ceildivsi", (7, -2), -3),
        ("ceildivsi", (-7, -2), 4),
        ("divsi", (-128, -1), None),
        ("remui", (5, 0), None),
        ("shli", (1, 8), None),
        ("shrui", (1, -1), None),
    ],
)
def test_folds_at_the_edges(op, operands, expected):
    printed = after("canonicalize", function(f"{op} %a, %b : i8", "i8", "i8", operands))
    assert (f"arith.{op}" if expected is None else f"arith.constant {expected} : i8") in printed
