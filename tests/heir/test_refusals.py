"""What is not imported is refused by name, at its line."""

import re
from contextlib import suppress
from random import Random

import pytest
from click.testing import CliRunner

from ren.driver import verify
from ren.errors import RenError
from ren.tools import translate
from ren.translate.heir import evaluator, from_heir
from support.heir import aliases, root, run

HEAD = aliases(8, r=(17, 97), a=17, b=97, s=(97,))
START = f"""{HEAD}func.func private @outside(!ac) -> !ac
func.func @f(%x: !ac, %e: !ae, %y: !rc, %short: tensor<4x!a>, %pair: tensor<2x!ac>) {{
  %k = arith.constant 2 : index
  %zero = arith.constant 0 : index
  %c = mod_arith.constant 3 : !a
  %t = polynomial.to_tensor %x : !ac -> tensor<8x!a>
"""


def poly(coefficient, modulus=None):
    modulus = f", polynomialModulus = <{modulus}>" if modulus else ""
    return f"!polynomial.polynomial<ring = <coefficientType = {coefficient}{modulus}>>"


def one(type_):
    return f"polynomial.constant int<1> : {type_}"


REFUSED = [
    (one(poly("!a", "-1 + x**8")), "polynomialModulus is -1 + x**8, and only x**N + 1"),
    (one(poly("!a")), "polynomialModulus is missing"),
    (one(poly("!a", "1 + x**12")), "must be a power of two"),
    (one(poly("i32", "1 + x**8")), "coefficient type is i32"),
    (one(poly("!mod_arith.int<65536>", "1 + x**8")), "modulus 65536 is not prime"),
    (one(poly("!mod_arith.int<19>", "1 + x**8")), "modulus 19 has no NTT of size 8"),
    (one(poly(f"!mod_arith.int<{2**64 - 2**32 + 1} : i128>", "1 + x**8")), "64 bits is too wide"),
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
    ("polynomial.from_tensor %short : tensor<4x!a> -> !ac", "only a constant can be padded"),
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
    ("tensor.extract %t[%k] : tensor<8x!a>", "'tensor.extract': it needs single coefficients"),
    ("tensor.extract %pair[%k] : tensor<2x!ac>", "index 2 is outside an axis of 2"),
    ("tensor.empty(%k) : tensor<?x!a>", "needs a static shape"),
    ("mod_arith.constant dense<[1, 2]> : tensor<3x!a>", "not a literal of 3 integers"),
    ("mod_arith.constant 1 : !mod_arith.int<200 : i8>", "i8 cannot hold the modulus 200"),
    ("rns.constant <[]> : !rns.rns<!a, !a>", "must be coprime"),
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
        ("@f(%k: index) {\nreturn\n}", 1, "@f: in argument %k, index is not a polynomial"),
        ("@f(%s: !a) {\nreturn\n}", 1, "in argument %s, a scalar is passed as a constant poly"),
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
        (
            "@f() -> i8 {\n%k = arith.constant 1 : i8\nreturn %k : i8\n}",
            3,
            "i8 is not a polynomial",
        ),
        ("@f() {\ncall @f() : () -> ()\nreturn\n}", 2, "it is recursive"),
        (
            "@f(%x: !ac) {\n%k:2 = polynomial.leading_term %x : !ac -> (index, !a)\nreturn\n}",
            2,
            "leading_term",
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


@pytest.mark.parametrize(
    "ending",
    [
        "-> tensor<8xi64> {{ {lift} return %i : tensor<8xi64> }}",
        """-> tensor<8xi32> {{ {lift} %j = arith.trunci %i : tensor<8xi64> to tensor<8xi32>
          return %j : tensor<8xi32> }}""",
        """{{ {lift} call @printMemrefI64(%i) : (tensor<8xi64>) -> () return }}
          func.func private @printMemrefI64(tensor<8xi64>)""",
    ],
)
def test_a_centered_lift_cannot_be_a_result(ending):
    lift = "%i = mod_arith.lift centered %t : tensor<8x!a> -> tensor<8xi64>"
    text = f"{HEAD}func.func @f(%t: tensor<8x!a>) {ending.format(lift=lift)}"
    assert "a centered lift may be negative" in refusal(text).message


def test_a_centered_lift_of_constants_is_a_result_unless_one_is_negative():
    text = f"""{HEAD}func.func @f() -> tensor<8xi64> {{
      %t = mod_arith.constant dense<[0, 1, 2, 3, 4, 5, 6, LAST]> : tensor<8x!a>
      %i = mod_arith.lift centered %t : tensor<8x!a> -> tensor<8xi64>
      return %i : tensor<8xi64>
    }}"""
    assert run(text.replace("LAST", "8")) == [[0, 1, 2, 3, 4, 5, 6, 8]]
    assert "may be negative" in refusal(text.replace("LAST", "16")).message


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
