"""Imported programs against big-integer arithmetic, as written and as heir-opt prints them."""

import re
from math import prod
from random import Random

import pytest

from ren import RingSpec, ntt_primes
from ren.errors import RenError
from ren.support.modular import crt_basis, smallest_root
from ren.translate.heir.roots import default_root
from support.exact import Exact
from support.heir import aliases, evaluations, heir_opt, root, run

N, MODULI, Q = 8, (17, 97), 17 * 97
RING = RingSpec(N, MODULI)
PSI = 105  # 3 and 8.
OTHER = pow(3, 5) * 97 * pow(97, -1, 17) + pow(8, 11) * 17 * pow(17, -1, 97)
HEAD = aliases(N, r=MODULI, a=17, b=97, s=(97,), t=(113, 97)) + "".join(
    f"#{name} = {root(value, N, MODULI)}\n"
    for name, value in {"other": OTHER, "inverse": pow(OTHER, -1, Q), "psi": PSI}.items()
)
X = [1, 1648, 824, 825, 8, 9, 48, 1000]
Y = [5, 0, 1648, 77, 300, 16, 96, 49]
A = [0, 1, 7, 8, 9, 16, 5, 12]
x, y = Exact.of(X, RING), Exact.of(Y, RING)
SCALAR = "%s = rns.constant <[#mod_arith.value<4 : !a>, #mod_arith.value<5 : !b>]> : !r"
S = next(s for s in range(Q) if (s % 17, s % 97) == (4, 5))
ROWS = f"dense<{[[v % p for v in X] for p in MODULI]}> : tensor<2x8xi64>"


def centered(value, q):
    return value - q * (2 * value > q)


def interpolation(values, psi):
    inverse, scale = pow(psi, -1, Q), pow(N, -1, Q)
    return [
        scale * sum(v * pow(inverse, i * (2 * k + 1), Q) for k, v in enumerate(values)) % Q
        for i in range(N)
    ]


# The signature, the body, the arguments and the results.
CASES = {
    "arithmetic": (
        "(%x: !rc, %y: !rc) -> !rc",
        """%p = polynomial.mul %x, %y : !rc
        %d = polynomial.sub %p, %x : !rc
        %r = polynomial.add %d, %p : !rc""",
        [X, Y],
        [(x * y - x + x * y).tolist()],
    ),
    "constant that wraps": (
        "() -> !rc",
        "%r = polynomial.constant int<3y**9 + -2 + y**3 + 5y**16> : !rc",
        [],
        [[3, Q - 3, 0, 1, 0, 0, 0, 0]],
    ),
    "rns constant": (
        "() -> !rc",
        f"%r = polynomial.constant #polynomial.rns_polynomial<{ROWS}> : !rc",
        [],
        [X],
    ),
    "eval constant": (
        "() -> !rc",
        f"""%e = polynomial.constant #polynomial.rns_polynomial<{ROWS}, eval> : !re
        %r = polynomial.intt %e <root = #inverse> : !re""",
        [],
        [interpolation(X, OTHER)],
    ),
    "scalar and monomial products": (
        "(%x: !rc) -> !rc",
        f"""{SCALAR}
        %k = arith.constant 11 : index
        %j = arith.constant 3 : index
        %m = polynomial.monomial %s, %j : (!r, index) -> !rc
        %p = polynomial.mul_scalar %x, %s : !rc, !r
        %t = polynomial.monic_monomial_mul %p, %k : (!rc, index) -> !rc
        %r = polynomial.add %t, %m : !rc""",
        [X],
        [((x * S).rotate(11) + Exact.of([0, 0, 0, S, 0, 0, 0, 0], RING)).tolist()],
    ),
    "scalar arguments": (
        "(%x: !rc, %s: !r, %a: !a) -> !re",
        """%k = arith.constant 3 : index
        %b = mod_arith.mod_switch %a : !a to !b
        %t = rns.pack %a, %b : !a, !b
        %m = polynomial.monomial %t, %k : (!r, index) -> !rc
        %p = polynomial.mul_scalar %x, %s : !rc, !r
        %d = polynomial.sub %p, %m : !rc
        %e = polynomial.ntt %d <root = #other> : !rc
        %square = mod_arith.mul %s, %s : !r
        %r = polynomial.mul_scalar %e, %square : !re, !r""",
        [X, [S, *[0] * 7], [12, *[0] * 7]],
        [evaluations(((x * S + (x * 0 + 5).rotate(3)) * S * S).tolist(), OTHER, Q)],
    ),
    "a scalar is its poly's constant term": (
        "(%x: !rc, %s: !r, %t: !r) -> !rc",
        """%p = polynomial.mul_scalar %x, %s : !rc, !r
        %r = polynomial.mul_scalar %p, %t : !rc, !r""",
        [X, [S] * 8, Y],
        [(x * S * Y[0]).tolist()],
    ),
    "buffers": (
        "(%m: memref<8xi64>) -> memref<8xi64>",
        """%i = bufferization.to_tensor %m restrict : memref<8xi64> to tensor<8xi64>
        %t = mod_arith.encapsulate %i : tensor<8xi64> -> tensor<8x!a>
        %s = mod_arith.add %t, %t : tensor<8x!a>
        %j = mod_arith.lift standard %s : tensor<8x!a> -> tensor<8xi64>
        %r = bufferization.to_buffer %j : tensor<8xi64> to memref<8xi64>""",
        [A],
        [[2 * v % 17 for v in A]],
    ),
    "ntt with another root in each limb": (
        "(%x: !rc) -> !re",
        "%r = polynomial.ntt %x <root = #other> : !rc",
        [X],
        [evaluations(X, OTHER, Q)],
    ),
    "ntt with no root": (
        "(%x: !rc) -> !re",
        "%r = polynomial.ntt %x : !rc",
        [X],
        [evaluations(X, PSI, Q)],
    ),
    "there under one root and back under another": (
        "(%x: !rc) -> !rc",
        """%e = polynomial.ntt %x <root = #psi> : !rc
        %r = polynomial.intt %e <root = #inverse> : !re""",
        [X],
        [interpolation(evaluations(X, PSI, Q), OTHER)],
    ),
    "eval products are pointwise whatever the roots": (
        "(%x: !rc, %y: !re) -> !re",
        """%e = polynomial.ntt %x <root = #psi> : !rc
        %f = polynomial.ntt %x <root = #other> : !rc
        %p = polynomial.mul %e, %f : !re
        %s = polynomial.mul %y, %y : !re
        %r = polynomial.sub %s, %p : !re""",
        [X, Y],
        [
            [
                (v * v - e * f) % Q
                for v, e, f in zip(Y, evaluations(X, PSI, Q), evaluations(X, OTHER, Q), strict=True)
            ]
        ],
    ),
    "evaluations as coefficients": (
        "(%x: !rc) -> !rc",
        """%e = polynomial.ntt %x <root = #other> : !rc
        %t = polynomial.to_tensor %e : !re -> tensor<8x!r>
        %c = polynomial.from_tensor %t : tensor<8x!r> -> !rc
        %r = polynomial.mul %c, %x : !rc""",
        [X],
        [(Exact.of(evaluations(X, OTHER, Q), RING) * x).tolist()],
    ),
    "slice in eval form": (
        "(%x: !rc) -> !se",
        """%e = polynomial.ntt %x <root = #other> : !rc
        %r = polynomial.extract_slice %e <start = 1, size = 1> : !re -> !se""",
        [X],
        [evaluations(X, OTHER, 97)],
    ),
    "basis conversion": (
        "(%x: !rc) -> !tc",
        """%r = polynomial.apply_coefficientwise(%x : !rc) {
        ^bb0(%c: !r, %k: index):
          %d = rns.convert_basis %c <targetBasis = !t> : !r -> !t
          polynomial.yield %d : !t
        } -> !tc""",
        [X],
        [[centered(v, Q) % (113 * 97) for v in X]],
    ),
    "coefficientwise with the index": (
        "(%x: !ac) -> !ac",
        """%r = polynomial.apply_coefficientwise(%x : !ac) {
        ^bb0(%c: !a, %k: index):
          %i = arith.index_cast %k : index to i64
          %m = mod_arith.encapsulate %i : i64 -> !a
          %five = mod_arith.constant 5 : !a
          %d = mod_arith.mac %c, %m, %five : !a
          polynomial.yield %d : !a
        } -> !ac""",
        [A],
        [[(v * k + 5) % 17 for k, v in enumerate(A)]],
    ),
    "coefficientwise, singly": (
        "() -> !ac",
        """%p = polynomial.constant int<3 + 4x + 5x**2> : !ac
        %r = polynomial.apply_coefficientwise(%p : !ac) {
        ^bb0(%c: !a, %k: index):
          %one = arith.constant 1 : index
          %is = arith.cmpi eq, %k, %one : index
          %twice = mod_arith.add %c, %c : !a
          %d = arith.select %is, %twice, %c : !a
          polynomial.yield %d : !a
        } -> !ac""",
        [],
        [[3, 8, 5, 0, 0, 0, 0, 0]],
    ),
    "mod_switch reads half the modulus as negative": (
        "(%x: !ac) -> !bc",
        "%r = polynomial.mod_switch %x : !ac to !bc",
        [A],
        [[(v - 17 * (v >= 8)) % 97 for v in A]],
    ),
    "short tensor": (
        "() -> !rc",
        """%i = arith.constant dense<[[1, 2], [-1, -1]]> : tensor<2x2xi64>
        %t = mod_arith.encapsulate %i : tensor<2x2xi64> -> tensor<2x!r>
        %r = polynomial.from_tensor %t : tensor<2x!r> -> !rc""",
        [],
        [[next(v for v in range(Q) if (v % 17, v % 97) == (1, 2)), Q - 1, 0, 0, 0, 0, 0, 0]],
    ),
    "integer argument": (
        "(%i: tensor<8x2xi64>) -> !re",
        """%t = mod_arith.encapsulate %i : tensor<8x2xi64> -> tensor<8x!r>
        %c = polynomial.from_tensor %t : tensor<8x!r> -> !rc
        %r = polynomial.ntt %c <root = #psi> : !rc""",
        [X],
        [evaluations(X, PSI, Q)],
    ),
    "tensors of coefficients": (
        "(%x: tensor<8x!a>) -> tensor<8x!b>",
        f"""%c = mod_arith.constant dense<{A[::-1]}> : tensor<8x!a>
        %p = mod_arith.mul %x, %c : tensor<8x!a>
        %d = mod_arith.sub %c, %p : tensor<8x!a>
        %i = mod_arith.lift centered %d : tensor<8x!a> -> tensor<8xi64>
        %e = mod_arith.encapsulate %i : tensor<8xi64> -> tensor<8x!b>
        %r = mod_arith.reduce %e : tensor<8x!b>""",
        [A],
        [[centered((c - c * v) % 17, 17) % 97 for v, c in zip(A, A[::-1], strict=True)]],
    ),
    "constant integers": (
        "() -> tensor<8xi64>",
        """%zero = arith.constant dense<20> : tensor<8xi64>
        %part = arith.constant dense<[-1, 2]> : tensor<2xi64>
        %i = tensor.insert_slice %part into %zero[1] [2] [3] : tensor<2xi64> into tensor<8xi64>
        %t = mod_arith.encapsulate %i : tensor<8xi64> -> tensor<8x!a>
        %u = mod_arith.reduce %t : tensor<8x!a>
        %r = mod_arith.lift standard %u : tensor<8x!a> -> tensor<8xi64>""",
        [],
        [[3, 16, 3, 3, 2, 3, 3, 3]],
    ),
    "casts of tensors": (
        "(%x: tensor<8x!a>) -> tensor<8xi32>",
        """%small = arith.constant dense<-1> : tensor<8xi8>
        %wide = arith.extui %small : tensor<8xi8> to tensor<8xi64>
        %c = mod_arith.encapsulate %wide : tensor<8xi64> -> tensor<8x!b>
        %i = mod_arith.lift standard %x : tensor<8x!a> -> tensor<8xi64>
        %y = mod_arith.encapsulate %i : tensor<8xi64> -> tensor<8x!b>
        %s = mod_arith.add %y, %c : tensor<8x!b>
        %j = mod_arith.lift standard %s : tensor<8x!b> -> tensor<8xi64>
        %r = arith.trunci %j : tensor<8xi64> to tensor<8xi32>""",
        [A],
        [[(v + 255) % 97 for v in A]],
    ),
    "reshaping and branching": (
        "(%t: tensor<2x!rc>, %y: !rc) -> tensor<2x2x!rc>",
        """%minus = arith.constant -7 : i32
        %two = arith.constant 2 : i32
        %rest = arith.remsi %minus, %two : i32
        %negative = arith.cmpi slt, %rest, %two : i32
        %u = scf.if %negative -> tensor<2x!rc> {
          %s = tensor.splat %y : tensor<2x!rc>
          scf.yield %s : tensor<2x!rc>
        } else {
          scf.yield %t : tensor<2x!rc>
        }
        %c = tensor.concat dim(0) %t, %u : (tensor<2x!rc>, tensor<2x!rc>) -> tensor<4x!rc>
        %r = tensor.expand_shape %c [[0, 1]] output_shape [2, 2]
          : tensor<4x!rc> into tensor<2x2x!rc>""",
        [X, A, Y],
        [X, A, Y, Y],
    ),
    "leading term and eval": (
        "() -> !ac",
        """%p = polynomial.constant int<1 + 3x**2> : !ac
        %square = polynomial.mul %p, %p : !ac
        %k, %c = polynomial.leading_term %square : !ac -> (index, !a)
        %v = polynomial.eval #polynomial.typed_int_polynomial<2 + x**3> : !ac, %c : !a
        %r = polynomial.monomial %v, %k : (!a, index) -> !ac""",
        [],
        [[0, 0, 0, 0, (2 + 9**3) % 17, 0, 0, 0]],
    ),
    "loop over a tensor of polynomials": (
        "(%t: tensor<2x!rc>) -> tensor<2x!rc>",
        """%zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %two = arith.constant 2 : index
        %u = scf.for %i = %zero to %two step %one iter_args(%u = %t) -> (tensor<2x!rc>) {
          %j = affine.apply affine_map<(i)[s] -> (s - i)>(%i)[%one]
          %p = tensor.extract %u[%i] : tensor<2x!rc>
          %q = tensor.extract %u[%j] : tensor<2x!rc>
          %m = polynomial.mul %p, %q : !rc
          %v = tensor.insert %m into %u[%i] : tensor<2x!rc>
          scf.yield %v : tensor<2x!rc>
        }
        %r = affine.for %i = 0 to 2 iter_args(%v = %u) -> (tensor<2x!rc>) {
          %w = polynomial.add %v, %t : tensor<2x!rc>
          affine.yield %w : tensor<2x!rc>
        }""",
        [X, Y],
        [(x * y + x * 2).tolist(), (x * y * y + y * 2).tolist()],
    ),
}


def program(signature, body):
    return f"{HEAD}func.func @f{signature} {{\n{body}\nreturn %r : {signature.split(' -> ')[1]}\n}}"


@pytest.mark.parametrize("case", CASES)
def test_as_written(case):
    signature, body, arguments, expected = CASES[case]
    text = program(signature, body)
    assert run(text, *arguments) == expected
    assert run(text, *arguments, device="cpu") == expected


@pytest.mark.parametrize("case", CASES)
def test_as_heir_prints_it(case):
    signature, body, arguments, expected = CASES[case]
    for flags in (
        [],
        ["--mlir-print-op-generic", "--mlir-print-debuginfo"],
        ["--mlir-print-local-scope"],
    ):
        assert run(heir_opt(program(signature, body), *flags), *arguments) == expected


@pytest.mark.parametrize("width", [20, 32, 40, 64])
def test_long_constants_which_heir_prints_in_hexadecimal(width):
    words, integers = list(range(-3, 125)), f"tensor<128xi{width}>"
    residues = [word % 257 for word in words]
    rows = f"dense<[{residues}]> : tensor<1x128xi{width}>"
    text = aliases(128, a=257, s=(257,)).replace("i64", f"i{width}")
    text += f"""func.func @f() -> (tensor<128x!a>, tensor<128x!a>, !sc) {{
      %c = mod_arith.constant dense<{words}> : tensor<128x!a>
      %i = arith.constant dense<{words}> : {integers}
      %e = mod_arith.encapsulate %i : {integers} -> tensor<128x!a>
      %p = polynomial.constant #polynomial.rns_polynomial<{rows}> : !sc
      return %c, %e, %p : tensor<128x!a>, tensor<128x!a>, !sc
    }}"""
    for flags in [], ["--mlir-print-op-generic"]:
        printed = heir_opt(text, *flags)
        assert printed.count('dense<"0x') == 3
        assert run(printed) == [residues] * 3


def test_properties_among_the_attributes():
    for case in "slice in eval form", "basis conversion":
        signature, body, arguments, expected = CASES[case]
        older = re.sub(r"<((?:root|start|targetBasis) = .*?)>", r"{\1}", body)
        assert older != body
        assert run(program(signature, older), *arguments) == expected


def test_a_callee_may_take_constants_and_is_not_the_entry():
    text = f"""{HEAD}
    func.func @turned(%x: !rc, %k: index) -> !rc {{
      %r = polynomial.monic_monomial_mul %x, %k : (!rc, index) -> !rc
      return %r : !rc
    }}
    func.func @square(%x: !rc) -> !rc {{
      %r = polynomial.mul %x, %x : !rc
      return %r : !rc
    }}
    func.func @f(%x: !rc) -> !rc {{
      %k = arith.constant 3 : index
      %p = call @turned(%x, %k) : (!rc, index) -> !rc
      %r = call @square(%p) : (!rc) -> !rc
      return %r : !rc
    }}"""
    assert run(text, X) == [(x * x).rotate(6).tolist()]
    assert run(text, X, entry="square") == [(x * x).tolist()]


def test_what_a_runner_test_prints_becomes_results():
    text = f"""{HEAD} module {{ module {{
    func.func private @printMemrefI64(memref<*xi64>) attributes {{llvm.emit_c_interface}}
    func.func @f(%x: !ac) -> !ac {{
      %e = polynomial.ntt %x : !ac
      %t = polynomial.to_tensor %e : !ae -> tensor<8x!a>
      %i = mod_arith.lift standard %t : tensor<8x!a> -> tensor<8xi64>
      %m = bufferization.to_buffer %i : tensor<8xi64> to memref<8xi64>
      %u = memref.cast %m : memref<8xi64> to memref<*xi64>
      func.call @printMemrefI64(%u) : (memref<*xi64>) -> ()
      return %x : !ac
    }} }} }}"""
    for form in text, heir_opt(text, "--mlir-print-op-generic"):
        assert run(form, A) == [evaluations(A, 3, 17), A]


def test_a_constant_that_heir_moves_to_eval_form_is_refused():
    """That pass means the polynomial, but the lowering takes its coefficients for the words."""
    body = "%c = polynomial.constant int<1 + 2x> : !rc\n%r = polynomial.mul %x, %c : !rc"
    text = heir_opt(program("(%x: !rc) -> !rc", body), "--convert-polynomial-mul-to-ntt")
    with pytest.raises(RenError, match="import before --convert-polynomial-mul-to-ntt"):
        run(text, evaluations(X, PSI, Q))


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("n, bits", [(2, [20]), (64, [30, 49, 61])])
def test_every_width_and_both_pipelines(n, bits, optimize):
    rng, moduli = Random(n), ntt_primes(n, bits)
    q, ring = prod(moduli), RingSpec(n, moduli)
    roots = [pow(smallest_root(n, p), rng.randrange(1, 2 * n, 2), p) for p in moduli]
    psi = sum(r * b for r, b in zip(roots, crt_basis(moduli), strict=True)) % q
    a, b = ([rng.randrange(q) for _ in range(n)] for _ in range(2))
    rows = f"dense<{[[v % p for v in b] for p in moduli]}> : tensor<{len(moduli)}x{n}xi64>"
    text = f"""{aliases(n, r=moduli)}
    func.func @f(%a: !re) -> (!re, !rc) {{
      %b = polynomial.constant #polynomial.rns_polynomial<{rows}> : !rc
      %e = polynomial.ntt %b <root = {root(psi, n, moduli)}> : !rc
      %p = polynomial.mul %a, %e : !re
      %c = polynomial.intt %p <root = {root(pow(psi, -1, q), n, moduli)}> : !re
      return %p, %c : !re, !rc
    }}"""
    product = (Exact.of(a, ring) * Exact.of(b, ring)).tolist()
    results = run(text, evaluations(a, psi, q), device="cpu", optimize=optimize)
    assert results == [evaluations(product, psi, q), product]


def test_the_default_root_is_the_one_that_heir_attaches():
    rings = [
        (2, 5),
        (4, 41),
        (8, 113),
        (256, 7681),
        *((16, p) for p in ntt_primes(16, [30, 40, 50])),
    ]
    functions = []
    for n, q in rings:
        ring = f"<coefficientType = !mod_arith.int<{q}>, polynomialModulus = <1 + x**{n}>>"
        poly = f"!polynomial.polynomial<ring = {ring}>"
        functions.append(
            f"func.func @f{q}(%p: {poly}) {{ %e = polynomial.ntt %p : {poly} return }}"
        )
    attached = re.findall(r"value<(\d+)", heir_opt("\n".join(functions), "--attach-ntt-roots"))
    assert list(map(int, attached)) == [default_root(n, q) for n, q in rings]
