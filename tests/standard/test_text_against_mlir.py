"""Standard-dialect text keeps its meaning, as `mlir-opt` reads it, or is refused at a place."""

import random
import re
from pathlib import Path

import pytest

from ren import RenError, driver
from support.mlir import mlir_opt

GENERIC = "--mlir-print-op-generic"
ARGUMENTS = """%c: i1, %i: i32, %j: i32, %n: index, %o: index, %x: f32, %y: f32, %ptr: !llvm.ptr,
    %v: vector<4xf32>, %w: vector<4xi32>, %k: vector<4xi1>, %t: tensor<4xf32>,
    %m: memref<?xf32>, %q: memref<8x8xf32>"""
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52), "tf32": (8, 10)}
FLOATS |= {"f8E5M2": (5, 2), "f8E4M3FN": (4, 3), "f8E5M2FNUZ": (5, 2), "f8E4M3FNUZ": (4, 3)}
FLOATS |= {"f80": (15, 64), "f128": (15, 112)}
"""The bits of the exponent, and those below it."""


def corpus(name, separator="\n\n"):
    text = (Path(__file__).parent / "corpus" / name).read_text()
    return re.sub(r"(?m)^//.*\n", "", text).strip().split(separator)


def float_attributes():
    for name, (exponent, fraction) in FLOATS.items():
        sign, lead = 1 << (exponent + fraction), (name == "f80") << 63
        infinity = sign - (1 << fraction) | lead
        quiet = 1 << (fraction - 1 - bool(lead))
        patterns = [0, sign, infinity, sign | infinity, infinity | quiet, infinity | quiet >> 1]
        patterns += [infinity | 1, sign | infinity | quiet | 1, 1, sign - 1]
        literals = [f"0x{bits:X}" for bits in patterns]
        literals += ["0.1", "-0.0", "1.5", "3.0e-5", "1.0e22", "1234567936.0", "1.0e39", "65519.0"]
        yield from (f"{literal} : {name}" for literal in literals)
        yield from (f"dense<{literal}> : vector<2x{name}>" for literal in literals[1:8:2])
        for some in (literals[:2], literals[4:7], literals, literals * 6):
            yield f"dense<[{', '.join(some)}]> : tensor<{len(some)}x{name}>"
        if name != "tf32":  # mlir-opt reads past the end of an array whose elements are not bytes.
            yield f"array<{name}: {', '.join(literals)}>"
        chosen = random.Random(name)
        some = ", ".join(f"0x{chosen.randrange(2 * sign):X}" for _ in range(100))
        yield f"dense<[{some}]> : tensor<100x{name}>"


def integer_attributes():
    for width in (1, 2, 8, 12, 16, 24, 32, 33, 48, 64, 65, 128):
        half = 1 << (width - 1)
        ranges = {"i": (-half, 2 * half - 1), "si": (-half, half - 1), "ui": (0, 2 * half - 1)}
        for prefix, (least, most) in ranges.items():
            name = f"{prefix}{width}"
            yield f"[{least} : {name}, {most} : {name}, 0x{most:X} : {name}]"
            yield f"dense<{most}> : tensor<2x{name}>"
            for count in (1, 34):
                values = ", ".join([f"{least}, {most}, 0"] * count)
                yield f"dense<[{values}]> : tensor<{3 * count}x{name}>"
            if width % 8 == 0:
                yield f"array<{name}: {least}, {most}>"


def holding(attribute):
    return f'"foo.op"() {{value = {attribute}}} : () -> ()'


def function(body):
    callee = "func.func private @callee(i32) -> i32"
    used = [
        each for each in re.split(r",\s+", ARGUMENTS) if re.search(each.split(":")[0] + r"\b", body)
    ]
    return f"{callee * ('@' in body)}\nfunc.func @f({', '.join(used)}) {{\n{body}\nreturn\n}}"


def tagged(generic):
    """With an attribute on each op: the front ends that add such mean something by them."""
    return re.sub(
        r"(?m)(?: \{([^{}\n]*)\})?( : \([^{\n]*\) -> .*)$",
        lambda op: f" {{{op[1] + ', ' if op[1] else ''}my.tag = 1}}{op[2]}",
        generic,
    )


SNIPPETS = {
    "attributes": lambda: list(map(holding, corpus("attributes.txt", "\n"))),
    "floats": lambda: list(map(holding, float_attributes())),
    "integers": lambda: list(map(holding, integer_attributes())),
    "ops": lambda: list(map(function, corpus("ops.txt"))),
    "symbols": lambda: corpus("symbols.txt"),
}


def spellings(texts):
    """Each text, and MLIR's own ways of writing it."""
    if not texts[0].startswith('"foo.op"'):
        generic = list(map(tagged, mlir_opt(texts, GENERIC, "--mlir-print-local-scope")))
        return [*texts, *generic, *filter(None, mlir_opt(generic))]
    blobs = [text for text in mlir_opt(texts) if 'dense<"0x' in text]
    return [*texts, *blobs]


NEWER = re.compile(r"assume_alignment|vector.shuffle|llvm.add|llvm.trunc|affine.if|to_tensor")
"""xdsl spells these as later releases of MLIR do, which MLIR 19 refuses."""


def meanings(texts):
    """Without a default that xdsl spells out, or the suffix of a resource that it renamed."""
    found = mlir_opt(texts, GENERIC, "--mlir-print-local-scope")
    return [text and re.sub(r" unnamed_addr = 0 : i64,|(?<=<blob)_\d+", "", text) for text in found]


def expanded(texts):
    """xdsl has its own choice of symbols in a subscript, and its own body for a `linalg.matmul`."""
    found = mlir_opt(texts, "--convert-linalg-to-loops", "--lower-affine", "--canonicalize")
    return [re.sub(r"addf (\S+), (\S+)", lambda op: str(sorted(op.groups())), t) for t in found]


@pytest.mark.parametrize(
    ("kind", "most_refused"),
    [("attributes", 13), ("floats", 56), ("integers", 27), ("ops", 26), ("symbols", 6)],
)
def test_text_keeps_its_meaning_or_is_refused(kind, most_refused):
    snippets = SNIPPETS[kind]()
    assert None not in mlir_opt(snippets)
    printed, refused = [], set()
    for text in spellings(snippets):
        try:
            module = driver.parse(text, allow_unregistered=True)
        except RenError as error:
            assert error.diagnostics[0].location, text
            refused.add(text)
        else:
            forms = (False,) if '"foo.op"' in text else (False, True)
            printed += [(text, driver.print_ir(module, generic=form)) for form in forms]
    assert len(refused.intersection(snippets)) <= most_refused

    texts, ours = zip(*printed, strict=True)
    differing = [
        (text, own)
        for text, own, before, after in zip(texts, ours, *map(meanings, (texts, ours)), strict=True)
        if before != after and not (after is None and NEWER.search(own))
    ]
    assert [own for text, own in differing if not re.search(r"affine\.|linalg.matmul", text)] == []
    if differing:
        texts, ours = zip(*differing, strict=True)
        assert expanded(ours) == expanded(texts)


def test_affine_maps_keep_their_values():
    chosen = random.Random(0)

    def expression(depth):
        if not depth:
            return chosen.choice(["i", "j", "-i", "n", str(chosen.randint(-9, 9))])
        left = chosen.choice(["{}", "({})", "-({})"]).format(expression(depth - 1))
        if (operator := chosen.choice(["+", "-", "*", "mod", "floordiv", "ceildiv"])) in "+-":
            return (
                f"{left} {operator} {chosen.choice(['{}', '({})']).format(expression(depth - 1))}"
            )
        return f"{left} {operator} {chosen.randint(1, 5)}"

    texts = [
        f"""func.func @f() -> index {{
          %i = arith.constant -13 : index
          %j = arith.constant 29 : index
          %n = arith.constant 7 : index
          %r = affine.apply affine_map<(i, j)[n] -> ({expression(3)})>(%i, %j)[%n]
          return %r : index
        }}"""
        for _ in range(80)
    ]
    expected = mlir_opt(texts, "--canonicalize")
    assert all("affine" not in text for text in expected)
    assert mlir_opt([driver.print_ir(driver.parse(t)) for t in texts], "--canonicalize") == expected


def test_each_file_keeps_its_own_resources():
    def text(blob):
        constant = "%r = arith.constant dense_resource<weights> : tensor<1xi8>"
        return f'{constant}\n{{-# dialect_resources: {{builtin: {{weights: "{blob}"}}}} #-}}'

    blobs = ["0x0100000005", "0x0100000006", "0x0100000005"]
    modules = [driver.parse(text(blob)) for blob in blobs]
    for module, blob in zip(modules, blobs, strict=True):
        printed = driver.print_ir(module)
        assert f'''{re.search(r"resource<(.*?)>", printed)[1]}: "{blob}"''' in printed


def test_blobs_with_a_word_to_an_element_still_open():
    """Version 1 wrote long lists so."""
    text = holding(
        '[dense<"0xFF00FF"> : tensor<3xi1>, dense<"0xFEFFFFFF01000000"> : tensor<2xi24>]'
    )
    printed = driver.print_ir(driver.parse(text, allow_unregistered=True))
    assert "[dense<[true, false, true]> : tensor<3xi1>, dense<[-2, 1]> : tensor<2xi24>]" in printed


@pytest.mark.parametrize(
    ("attribute", "column", "message"),
    [
        ("1.5 : f80", 0, "constants of type f80 are not supported"),
        ("dense<1.5> : vector<2xf128>", 5, "constants of type f128 are not supported"),
        ("-0x1 : f32", 0, "a hexadecimal f32 is its 32 bits, without a sign"),
        ("dense<[0x10000]> : vector<1xf16>", 7, "a hexadecimal f16 is its 16 bits"),
        ("9223372036854775808 : index", 0, "out of range for type index"),
        ("dense<[1, 256]> : vector<2xi8>", 10, "out of range for type i8"),
        ("dense<1.5> : vector<2xi8>", 6, "a float is not a value of type i8"),
        ("dense<(1.5, 2.5)> : tensor<2xf32>", 5, "elements of type f32 are single numbers"),
        ("dense<true> : vector<2xf32>", 6, "'true' is not a value of type f32"),
        ("dense<[1, 2]> : vector<3xi8>", 5, "has shape [2], but its type has [3]"),
        ("dense<[[1], 2]> : vector<2x1xi8>", 6, "the rows of this literal differ in shape"),
        ("dense<> : vector<3xi8>", 5, "is empty, but its type has 3 elements"),
        ('dense<"0x010203"> : vector<1xi16>', 5, "a blob of 3 bytes does not fit"),
        ('dense<"0102"> : vector<1xi16>', 5, 'a blob is "0x" and pairs'),
    ],
)
def test_a_number_that_cannot_be_kept_is_refused(attribute, column, message):
    with pytest.raises(RenError, match=re.escape(message)) as refusal:
        driver.parse(holding(attribute), allow_unregistered=True)
    assert refusal.value.diagnostics[0].location.column == holding("?").index("?") + column + 1


def test_a_comparison_has_a_predicate_that_exists():
    with pytest.raises(RenError, match="has predicate 10, but they end at 9"):
        driver.parse(function('%r = "arith.cmpi"(%i, %j) <{predicate = 10}> : (i32, i32) -> i1'))
