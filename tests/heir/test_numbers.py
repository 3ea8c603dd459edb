"""Scalars, indices and plain integers that depend on an argument, against Python's integers."""

import operator

import pytest

from support.heir import aliases, heir_opt, run

WIDTH = 12
ROW = f"tensor<8xi{WIDTH}>"
A = [0, 1, -1, 2047, -2048, 77, -77, 6]
B = [0, -1, 1, -2048, 2047, 77, -78, 7]


def unsigned(value, width=WIDTH):
    return value % (1 << width)


def toward_zero(a, b):
    return int(a / b)


def on_rows(lines, results):
    """Gives the rows `%a` and `%b` to `lines` as arguments, and then as constants."""
    names, types = ", ".join(results), ", ".join(results.values())
    body = "\n".join([*lines, f"return {names} : {types} }}"])
    found = run(f"func.func @f(%a: {ROW}, %b: {ROW}) -> ({types}) {{ {body}", A, B)
    given = f"%a = arith.constant dense<{A}> : {ROW}\n%b = arith.constant dense<{B}> : {ROW}"
    assert run(f"func.func @f() -> ({types}) {{ {given}\n{body}") == found
    return found


BINARY = [
    ("arith.addi", B, operator.add),
    ("arith.subi", B, operator.sub),
    ("arith.muli", B, operator.mul),
    ("arith.divsi", 7, toward_zero),
    ("arith.divsi", -2048, toward_zero),
    ("arith.remsi", -7, lambda a, b: a - b * toward_zero(a, b)),
    ("arith.divui", -77, lambda a, b: unsigned(a) // unsigned(b)),
    ("arith.remui", 7, lambda a, b: unsigned(a) % b),
    ("arith.shli", 11, operator.lshift),
    ("arith.shrsi", 3, operator.rshift),
    ("arith.shrui", 3, lambda a, b: unsigned(a) >> b),
    ("arith.andi", 2047, operator.and_),
    ("arith.ori", 3, operator.or_),
    ("arith.xori", -1, operator.xor),
    ("mod_arith.subifge", B, lambda a, b: a - b * (unsigned(a) >= unsigned(b))),
]


@pytest.mark.parametrize("name, operand, function", BINARY, ids=[name for name, *_ in BINARY])
def test_arithmetic(name, operand, function):
    if operand is B:
        lines, operands = [f"%r = {name} %a, %b : {ROW}"], B
    else:
        lines = [f"%k = arith.constant dense<{operand}> : {ROW}", f"%r = {name} %a, %k : {ROW}"]
        operands = [operand] * 8
    assert on_rows(lines, {"%r": ROW}) == [[*map(unsigned, map(function, A, operands))]]


def test_comparisons():
    names = ["eq", "ne", *(sign + name for sign in "su" for name in ("lt", "le", "gt", "ge"))]
    lines = [f"%{name} = arith.cmpi {name}, %a, %b : {ROW}" for name in names]
    found = on_rows(lines, {f"%{name}": "tensor<8xi1>" for name in names})
    for name, bits in zip(names, found, strict=True):
        rows = [map(unsigned, row) if name[0] == "u" else row for row in (A, B)]
        assert bits == [*map(getattr(operator, name[-2:]), *rows)], name


def test_select_casts_and_residues():
    lines = [
        f"%less = arith.cmpi slt, %a, %b : {ROW}",
        f"%odd = arith.trunci %a : {ROW} to tensor<8xi1>",
        "%either = arith.xori %less, %odd : tensor<8xi1>",
        f"%r = arith.select %either, %a, %b : tensor<8xi1>, {ROW}",
        f"%s = arith.extsi %a : {ROW} to tensor<8xi64>",
        f"%u = arith.extui %a : {ROW} to tensor<8xi16>",
        f"%m = mod_arith.encapsulate %a : {ROW} -> tensor<8x!mod_arith.int<17 : i12>>",
        f"%c = mod_arith.lift centered %m : tensor<8x!mod_arith.int<17 : i12>> -> {ROW}",
    ]
    assert on_rows(lines, {"%r": ROW, "%s": "tensor<8xi64>", "%u": "tensor<8xi16>", "%c": ROW}) == [
        [unsigned(a if (a < b) != a % 2 else b) for a, b in zip(A, B, strict=True)],
        [unsigned(a, 64) for a in A],
        [unsigned(a) for a in A],
        [unsigned((a + 8) % 17 - 8) for a in A],
    ]


def test_integers_that_are_encapsulated_keep_all_their_bits():
    text = f"""{aliases(2, q=3329)} func.func @f(%i: tensor<2xi64>) -> tensor<2x!q> {{
      %r = mod_arith.encapsulate %i : tensor<2xi64> -> tensor<2x!q>
      return %r : tensor<2x!q>
    }}"""
    assert run(text, [2**63 - 1, -(2**63)]) == [[(2**63 - 1) % 3329, -(2**63) % 3329]]


def test_known_scalars_and_rows_of_any_length_are_results():
    text = f"""{aliases(4, q=65536)} func.func @f() -> (index, !q, i8, tensor<3xi8>) {{
      %p = polynomial.constant int<1 + -2x**2> : !qc
      %k, %c = polynomial.leading_term %p : !qc -> (index, !q)
      %i = arith.constant -1 : i8
      %t = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
      return %k, %c, %i, %t : index, !q, i8, tensor<3xi8>
    }}"""
    assert run(text) == [[2, 0, 0, 0], [65534, 0, 0, 0], [255, 0, 0, 0], [1, 2, 3, 0]]


def test_known_integers_are_printed():
    text = """func.func private @printMemrefI32(memref<*xi32>)
    func.func @f() {
      %t = arith.constant dense<[1, -2, 3]> : tensor<3xi32>
      %m = bufferization.to_buffer %t : tensor<3xi32> to memref<3xi32>
      %u = memref.cast %m : memref<3xi32> to memref<*xi32>
      func.call @printMemrefI32(%u) : (memref<*xi32>) -> ()
      return
    }"""
    assert run(text) == [[1, 2**32 - 2, 3, 0]]


def scalar(value, n=4):
    return [value, *[0] * (n - 1)]


@pytest.mark.parametrize("q, length", [(17, 4), (16, 3)])
def test_leading_term(q, length):
    text = f"""{aliases(length, q=q)} func.func @f(%p: !qc) -> (index, !q) {{
      %k, %c = polynomial.leading_term %p : !qc -> (index, !q)
      return %k, %c : index, !q
    }}"""
    for words in [0, 0, 0, 0], [5, 0, 0, 0], [0, 15, 0, 0], [1, 0, 8, 0], [1, 2, 3, 4]:
        degree = max((k for k in range(length) if words[k]), default=0)
        assert run(text, words) == [scalar(degree), scalar(words[degree])]


@pytest.mark.parametrize("q, length, wrap", [(17, 4, -1), (16, 3, -1), (17, 3, 1)])
def test_an_index_argument_as_an_exponent(q, length, wrap):
    text = f"""{aliases(length, q=q).replace("<1 + ", f"<{-wrap} + ")}
    func.func @f(%p: !qc, %s: !q, %k: index) -> (!qc, !qc) {{
      %r = polynomial.monic_monomial_mul %p, %k : (!qc, index) -> !qc
      %m = polynomial.monomial %s, %k : (!q, index) -> !qc
      return %r, %m : !qc, !qc
    }}"""

    def turned(words, k):
        result = [0] * 4
        for place, word in enumerate(words[:length], k):
            result[place % length] = word * wrap ** (place // length % 2) % q
        return result

    for k in 2, 4, -1, 2**63 - 1:
        found = run(text, [1, 2, 3, 4], scalar(5), scalar(k))
        assert found == [turned([1, 2, 3, 4], k), turned([5], k)]


def test_an_index_argument_picks_and_replaces_elements():
    text = f"""{aliases(4, q=17)}
    func.func @f(%t: tensor<2x!qc>, %row: tensor<3x!q>, %k: index) -> (tensor<2x!qc>, !q) {{
      %p = tensor.extract %t[%k] : tensor<2x!qc>
      %c = tensor.extract %row[%k] : tensor<3x!q>
      %one = arith.constant 1 : index
      %other = arith.subi %one, %k : index
      %scaled = polynomial.mul_scalar %p, %c : !qc, !q
      %r = tensor.insert %scaled into %t[%other] : tensor<2x!qc>
      return %r, %c : tensor<2x!qc>, !q
    }}"""
    first, second, row = [1, 2, 3, 4], [5, 6, 7, 8], [2, 16, 9, 3]
    assert run(text, first, second, row, scalar(0)) == [first, [2, 4, 6, 8], scalar(2)]
    assert run(text, first, second, row, scalar(1)) == [[12, 11, 10, 9], second, scalar(16)]
    assert run(text, first, second, row, scalar(3)) == [first, second, scalar(0)]


def test_a_branch_on_an_argument():
    text = f"""{aliases(4, q=3329)} func.func @f(%p: !qc, %k: i32) -> (!qc, i32) {{
      %ten = arith.constant 10 : i32
      %small = arith.cmpi slt, %k, %ten : i32
      %r:2 = scf.if %small -> (!qc, i32) {{
        %twice = polynomial.add %p, %p : !qc
        scf.yield %twice, %k : !qc, i32
      }} else {{
        scf.yield %p, %ten : !qc, i32
      }}
      return %r#0, %r#1 : !qc, i32
    }}"""
    assert run(text, [1, 2, 3, 3328], scalar(9)) == [[2, 4, 6, 3327], scalar(9)]
    assert run(text, [1, 2, 3, 3328], scalar(11)) == [[1, 2, 3, 3328], scalar(10)]


@pytest.mark.parametrize("q", [17, 16])
def test_words_move_between_rows(q):
    text = f"""{aliases(4, q=q)}
    func.func @f(%t: tensor<2x4x!q>, %s: !q) -> (tensor<4x!q>, !qc, tensor<4x2x!q>, tensor<4x!q>) {{
      %one = arith.constant 1 : index
      %row = tensor.extract_slice %t[1, 0] [1, 4] [1, 1] : tensor<2x4x!q> to tensor<4x!q>
      %column = tensor.extract_slice %t[0, 3] [2, 1] [1, 1] : tensor<2x4x!q> to tensor<2x!q>
      %p = polynomial.from_tensor %column : tensor<2x!q> -> !qc
      %changed = tensor.insert %s into %t[%one, %one] : tensor<2x4x!q>
      %flat = tensor.collapse_shape %changed [[0, 1]] : tensor<2x4x!q> into tensor<8x!q>
      %pairs = tensor.expand_shape %flat [[0, 1]] output_shape [4, 2]
        : tensor<8x!q> into tensor<4x2x!q>
      %splat = tensor.splat %s : tensor<4x!q>
      %constants = mod_arith.constant dense<[0, 1, 2, 3]> : tensor<4x!q>
      %scaled = mod_arith.mul %splat, %constants : tensor<4x!q>
      return %row, %p, %pairs, %scaled : tensor<4x!q>, !qc, tensor<4x2x!q>, tensor<4x!q>
    }}"""
    pairs = [[*pair, 0, 0] for pair in ((1, 2), (3, 4), (5, 9), (7, 8))]
    expected = [[5, 6, 7, 8], [4, 8, 0, 0], *pairs, [9 * k % q for k in range(4)]]
    assert run(text, [1, 2, 3, 4], [5, 6, 7, 8], scalar(9)) == expected


def test_a_coefficientwise_body_looks_up_its_index():
    text = f"""{aliases(4, q=16)} func.func @f(%p: !qc, %table: tensor<4x!q>) -> !qc {{
      %r = polynomial.apply_coefficientwise(%p : !qc) {{
      ^bb0(%c: !q, %k: index):
        %three = arith.constant 3 : index
        %mirrored = arith.subi %three, %k : index
        %factor = tensor.extract %table[%mirrored] : tensor<4x!q>
        %d = mod_arith.mul %c, %factor : !q
        polynomial.yield %d : !q
      }} -> !qc
      return %r : !qc
    }}"""
    assert run(text, [1, 2, 3, 4], [5, 6, 7, 8]) == [[8, 14, 2, 4]]


@pytest.mark.parametrize(
    "flag", ["--convert-elementwise-to-affine", "--convert-elementwise-to-linalg"]
)
def test_elementwise_ops_as_heir_lowers_them(flag):
    text = f"""{aliases(2, q=16)}
    func.func @f(%a: tensor<1x2x!qc>, %t: tensor<2x!q>) -> (tensor<1x2x!qc>, tensor<2x!q>) {{
      %square = polynomial.mul %a, %a : tensor<1x2x!qc>
      %r = polynomial.sub %square, %a : tensor<1x2x!qc>
      %u = mod_arith.mac %t, %t, %t : tensor<2x!q>
      return %r, %u : tensor<1x2x!qc>, tensor<2x!q>
    }}"""
    lowered = heir_opt(text, flag)
    assert "polynomial.mul" in lowered and " tensor<" not in lowered.split("polynomial.mul")[1][:30]
    assert run(lowered, [1, 2], [3, 4], [5, 6]) == [[12, 2], [6, 4], [14, 10]]
