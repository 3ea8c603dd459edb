"""What is not imported is refused by name, at its line."""

import re
import shlex
from contextlib import suppress
from random import Random

import pytest
from click.testing import CliRunner

from ren import ckks
from ren.driver import verify
from ren.errors import RenError
from ren.tools import translate
from ren.translate.heir import evaluator, from_heir
from support.heir import aliases, heir_opt, root

HEAD = aliases(8, r=(17, 97), a=17, b=97, s=(97,))
START = f"""{HEAD}func.func private @outside(!ac) -> !ac
func.func @f(%x: !ac, %e: !ae, %y: !rc, %short: tensor<4x!a>, %pair: tensor<2x!ac>, %i: index) {{
  %minus = arith.constant -1 : index
  %k = arith.constant 2 : index
  %zero = arith.constant 0 : index
  %c = mod_arith.constant 3 : !a
  %t = polynomial.to_tensor %x : !ac -> tensor<8x!a>
"""


def poly(coefficient, modulus=None, form=""):
    modulus = f", polynomialModulus = <{modulus}>" if modulus else ""
    return f"!polynomial.polynomial<ring = <coefficientType = {coefficient}{modulus}>{form}>"


def one(type_):
    return f"polynomial.constant int<1> : {type_}"


EVAL, TRINOMIAL = ", form = eval", poly("!a", "1 + x + x**8")
REFUSED = [
    (one(poly("!a")), "polynomialModulus is missing"),
    (one(poly("!a", "3")), "needs integer coefficients and a positive degree"),
    (one(poly("!a", "1.5 + x**8")), "is 1.5 + x**8, which needs integer coefficients"),
    (one(poly("!a", "1 + 34x**8")), "leading coefficient has no inverse modulo 17"),
    (one(poly("!a", "1 + x**131073")), "holds at most 131072 coefficients"),
    (one(poly("i32", "1 + x**8")), "coefficient type is i32"),
    (one(poly(f"!mod_arith.int<{2**1024} : i2048>", "1 + x")), "limit is 1024 bits, not 1025"),
    (one(poly("!a", "-1 + x**8", EVAL)), "is -1 + x**8, and eval form needs x**N + 1"),
    (one(poly("!a", "1 + x**12", EVAL)), "with N a power of two"),
    (one(poly("!mod_arith.int<65536>", "1 + x**8", EVAL)), "modulus 65536 is not prime"),
    (one(poly("!mod_arith.int<3329>", "1 + x**256", EVAL)), "3329 has no NTT of size 256"),
    (f"polynomial.constant int<x**99999999> : {TRINOMIAL}", "dividing x**99999999 by"),
    (f"polynomial.monomial %c, %minus : (!a, index) -> {TRINOMIAL}", "cannot be negative"),
    (f"polynomial.monomial %c, %i : (!a, index) -> {TRINOMIAL}", "only modulo x**N + 1 or"),
    (f"polynomial.monomial %c, %i : (!a, index) -> {poly('!a', '1 + x**2')}", "degrees 2 and 8"),
    ("arith.divui %k, %i : index", "its divisor must be a constant"),
    ("arith.shli %k, %i : index", "its shift must be a constant"),
    ("arith.shrui %i, %minus : index", "it shifts 64 bits by"),
    ("arith.andi %i, %k : index", "a constant mask of low bits"),
    ("arith.cmpi less, %i, %k : index", "there is no predicate 'less'"),
    ("arith.select %k, %x, %x : index, !ac", "needs the condition to be i1"),
    ("arith.remsi %i, %zero : index", "'arith.remsi': it divides by zero"),
    ("tensor.extract_slice %t[%i] [2] [1] : tensor<8x!a> to tensor<2x!a>", "needs a constant"),
    ("polynomial.constant float<1.5x> : !ac", "float coefficient 1.5"),
    ("polynomial.constant int<x + 2x> : !ac", "each exponent once"),
    ("polynomial.constant #polynomial.rns_polynomial<dense<1> : tensor<3x8xi64>> : !rc", "2 rows"),
    (
        "polynomial.constant #polynomial.rns_polynomial<dense<1> : tensor<2x8xi64>, eval> : !rc",
        "its value is in eval form",
    ),
    (f"polynomial.ntt %x <root = {root(9, 4, 17)}> : !ac", "needs a primitive root of degree 16"),
    (f"polynomial.ntt %x <root = {root(8, 8, 97)}> : !ac", "its root is modulo [97]"),
    ("polynomial.ntt %e : !ae", "needs the operand's form to be coeff"),
    ("polynomial.ntt %x <rot = 3> : !ac", "unknown field 'rot'; did you mean 'root'?"),
    ("polynomial.mod_switch %e : !ae to !be", "in eval form it can drop moduli"),
    ("polynomial.extract_slice %y <start = 0, size = 1> : !rc -> !sc", "moduli to be [17]"),
    ("polynomial.extract_slice %y <start = 2, size = 1> : !rc -> !sc", "but there are 2"),
    ("polynomial.from_tensor %short : tensor<4x!a> -> !ac", "only a constant can be moved"),
    ("polynomial.to_tensor %x : !ac -> tensor<4x!a>", "the tensor's length to be 8"),
    ("polynomial.mul_scalar %y, %c : !rc, !a", "needs the scalar to be !rns.rns<"),
    ('"polynomial.add"(%x, %e) : (!ac, !ae) -> !ac', "every operand and the result"),
    ('"polynomial.add"(%x) : (!ac) -> !ac', "2 operands"),
    ("polynomial.frobenius %x : !ac", "'polynomial.frobenius' is unknown"),
    ('"secret.conceal"(%x) : (!ac) -> !ac', "'secret.conceal': the op is not supported"),
    ("lwe.radd %x, %x : !ac", "cannot import 'lwe.radd'"),
    ("polynomial.eval #polynomial.typed_chebyshev_polynomial<[1.0]> : !ac, %c : !a", "chebyshev"),
    ("arith.constant 1.0 : f32", "the type f32 is not supported"),
    ("arith.divui %k, %zero : index", "divides by zero"),
    ("tensor.extract %pair[%k] : tensor<2x!ac>", "index 2 is outside an axis of 2"),
    ("tensor.empty(%k) : tensor<?x!a>", "needs a static shape"),
    ("mod_arith.constant dense<[1, 2]> : tensor<3x!a>", "not a literal of 3 integers"),
    ("mod_arith.constant 1 : !mod_arith.int<200 : i8>", "i8 cannot hold the modulus 200"),
    ("rns.constant <[]> : !rns.rns<!a, !a>", "must be coprime"),
    ("affine.for %j = 0 to 2 iter_args(%p = %x) -> (!ac) {}", "its body must yield a value"),
    ("affine.for %j = 0 to 2 iter_args(%p = %x) -> (!ac) { affine.yield %k : index }", "yield"),
    ("func.call @outside(%x) : (!ac) -> !ac", "@outside has no body"),
]


def refusal(text):
    with pytest.raises(RenError) as caught:
        from_heir(text, "in.mlir")
    (diagnostic,) = caught.value.diagnostics
    return diagnostic


@pytest.mark.parametrize("line, message", REFUSED, ids=[message for _, message in REFUSED])
def test_an_op(line, message):
    found = refusal(f"{START}  %r = {line}\n  return\n}}")
    assert message in found.message
    assert found.location[:2] == ("in.mlir", START.count("\n") + 1)


@pytest.mark.parametrize(
    "function, line, message",
    [
        ("@f(%k: f32) {\nreturn\n}", 1, "@f: in argument %k, the type f32 is not supported"),
        ("@f(%m: memref<*xi32>) {\nreturn\n}", 1, "memref<*xi32> needs a static shape"),
        ("@f() { return }\nmodule { func.func @f() { return } }", 2, "another module has"),
        (
            """@g(%s: !a, %k: index) {
              %m = polynomial.monomial %s, %k : (!a, index) -> !ac
              return
            }
            func.func @f(%x: !ac) {
              %r = polynomial.apply_coefficientwise(%x : !ac) {
              ^bb0(%c: !a, %i: index):
                %k = arith.constant 1 : index
                func.call @g(%c, %k) : (!a, index) -> ()
                polynomial.yield %c : !a
              } -> !ac
              return
            }""",
            2,
            "'polynomial.monomial': it needs a constant",
        ),
        ("@f() {\ncall @f() : () -> ()\nreturn\n}", 2, "it is recursive"),
        (
            """@f(%t: tensor<8x!a>) -> tensor<16x!a> {
              %r = tensor.concat dim(0) %t, %t : (tensor<8x!a>, tensor<8x!a>) -> tensor<16x!a>
              return %r : tensor<16x!a>
            }""",
            3,
            "words of a poly of degree 8 into a row of 16",
        ),
        (
            """@f(%t: tensor<2000x!a>, %i: index) {
              %r = tensor.extract %t[%i] : tensor<2000x!a>
              return
            }""",
            2,
            "more than 1024 single elements",
        ),
        (
            """@f(%t: tensor<8x!r>) -> tensor<8x2xi64> {
              %i = mod_arith.lift centered %t : tensor<8x!r> -> tensor<8x2xi64>
              return %i : tensor<8x2xi64>
            }""",
            3,
            "a centered lift of limbs may be negative",
        ),
        (
            """@f(%t: tensor<8x!r>) {
              %i = mod_arith.lift standard %t : tensor<8x!r> -> tensor<8x2xi64>
              %j = arith.addi %i, %i : tensor<8x2xi64>
              return
            }""",
            3,
            "it needs single limbs of a lift",
        ),
        (
            """@f(%c: i1, %t: tensor<8xi64>) {
              scf.if %c { func.call @printMemrefI64(%t) : (tensor<8xi64>) -> () }
              return
            }
            func.func private @printMemrefI64(tensor<8xi64>)""",
            2,
            "whether it prints is known only when running",
        ),
        (
            """@f(%t: tensor<2x2x!ac>) {
              %r = linalg.generic {iterator_types = ["parallel", "parallel"], indexing_maps = [
                affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>]}
                ins(%t : tensor<2x2x!ac>) outs(%t : tensor<2x2x!ac>) {
              ^bb0(%in: !ac, %out: !ac):
                linalg.yield %in : !ac
              } -> tensor<2x2x!ac>
              return
            }""",
            2,
            "only identity maps",
        ),
        (
            "@f(%i: i32) {\n%r = mod_arith.barrett_reduce %i <modulus = 0> : i32\nreturn\n}",
            2,
            "needs a modulus of 2 or more",
        ),
        (
            "@f(%i: i32) {\n%r = mod_arith.barrett_reduce %i <modulus = 17> : i32\nreturn\n}",
            2,
            "needs 5 to 10 bits for its modulus, not i32",
        ),
    ],
)
def test_a_function(function, line, message):
    found = refusal(f"{HEAD}func.func {function}")
    assert message in found.message
    assert found.location.line == HEAD.count("\n") + line


def test_an_entry_is_imported_whatever_the_other_functions_hold():
    text = f"{HEAD}func.func @f(%x: f32) {{ return }} func.func @g(%x: !ac) {{ return }}"
    imported = CliRunner().invoke(translate.main, ["--from", "heir", "--entry", "g"], input=text)
    assert "func.func @g" in imported.stdout and "@f" not in imported.stdout
    with pytest.raises(RenError, match="there is no function 'h'; there are: f, g"):
        from_heir(text, entry="h")


def test_a_note_points_at_the_ring():
    found = refusal(f"\n!p = {poly('f64')}\nfunc.func @f(%p: !p) {{ return }}")
    assert (found.location.line, found.notes[0].location.line) == (3, 2)


def test_unrolling_has_a_limit(monkeypatch):
    monkeypatch.setattr(evaluator, "MAX_STEPS", 100)
    loop = "func.func @f() { affine.for %i = 0 to 1000000000000 {} return }"
    assert "more than 100 ops" in refusal(loop).message


def test_a_mistyped_program_gives_valid_ir_or_a_diagnostic():
    rng, lines = Random(0), [line for line, _ in REFUSED]
    words = re.compile(r"[%!]?\w+")
    for _ in range(80):
        line = rng.choice(lines)
        old = rng.choice(list(words.finditer(line)))
        alike = [
            w
            for w in words.findall(START + " ".join(lines))
            if (w[0] in "%!") == (old[0][0] in "%!")
        ]
        changed = line[: old.start()] + rng.choice(alike) + line[old.end() :]
        with suppress(RenError):
            verify(from_heir(f"{START}  %r = {changed}\n  return\n}}"))


@pytest.mark.parametrize(
    ("constant", "message"),
    [
        ('mod_arith.constant dense<"0x0102"> : tensor<2x!mod_arith.int<17>>', "16 hexadecimal"),
        ('arith.constant dense<"0x0z"> : tensor<2xi8>', "2 hexadecimal digits for each i8"),
        ('arith.constant dense<"0x010203"> : tensor<2xi8>', "has 2 elements, not 3"),
        ("arith.constant dense<[1, 2]> : tensor<2xi128>", "a dense literal of i128"),
    ],
)
def test_a_dense_literal_that_cannot_be_read(constant, message):
    with pytest.raises(RenError, match=f"f.mlir:2:\\d+: error: .*{message}"):
        from_heir(f"func.func @f() {{\n%c = {constant}\nreturn }}", "f.mlir")


def test_what_a_failed_heir_opt_leaves_is_no_program():
    assert "there is nothing to import" in refusal("\n").message


def test_a_program_that_heir_has_yet_to_encrypt():
    text = """// Its argument is secret.secret.
    func.func @f(%x: f32 {secret.secret}) -> f32 {
      %y = arith.mulf %x, %x : f32
      return %y : f32
    }"""
    found = refusal(text)
    assert found.location == ("in.mlir", 2, 27)
    flags = shlex.split(re.search("heir-opt (.*) makes of it", found.message)[1])
    assert ckks.compile(from_heir(heir_opt(text, *flags))).evaluate([0.5]).tolist() == [0.25]
