"""The reader of HEIR's `ckks`, on text written here. It needs no `heir-opt`."""

import numpy as np
import pytest

from ren.circuits.evaluation import clear_values
from ren.dialects.ckks.reader import read_graph
from ren.errors import RenError
from ren.translate.heir import from_heir
from support.heir_ciphertexts import RandomProgram, program

X = np.array([0.5, -1.0, 0.25, 2.0])
NUMBERS = [f"%c{k} = arith.constant {k} : index" for k in range(5)]
ZEROS = "%zeros = arith.constant dense<0.0> : tensor<4xf64>"
SQUARE = ["%y = ckks.mul %x, %x : !ct"]


def results(text, *arguments, **options):
    (function,) = from_heir(text, "test.mlir", **options).ops
    graph = read_graph(function)
    slots = dict(clear_values(graph, [each[None] for each in arguments]))
    return [slots[each][0, : each.type.length] for each in graph.results]


def added(*lines, **options):
    """A program that adds the clear tensor `%t`."""
    end = ["%p = lwe.rlwe_encode %t : tensor<4xf64> -> !pt", "%y = ckks.add_plain %x, %p : !ct"]
    return program([*NUMBERS, ZEROS, *lines, *end], **options)


def clear_tensor(*lines):
    return results(added(*lines), np.zeros(4))[0].tolist()


@pytest.mark.parametrize("seed", range(40))
def test_random_packings_and_ops_agree_with_numpy(seed):
    drawn = RandomProgram(seed)
    for found, expected in zip(results(drawn.text, *drawn.arguments), drawn.results, strict=True):
        assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "op, expected",
    [
        ("divsi", [3, -3, -3, 3]),
        ("floordivsi", [3, -4, -4, 3]),
        ("ceildivsi", [4, -3, -3, 4]),
        ("remsi", [1, -1, 1, -1]),
        ("divui", [3, 124, 0, 0]),
        ("remui", [1, 1, 7, -7]),
        ("minui", [2, 2, 7, -7]),
        ("maxsi", [7, 2, 7, -2]),
        ("cmpi ult,", [0, 0, -1, -1]),
        ("cmpi slt,", [0, -1, 0, -1]),
    ],
)
def test_integers_have_mlirs_signs(op, expected):
    result = "tensor<4xi1>" if "cmpi" in op else "tensor<4xi8>"
    assert expected == clear_tensor(
        "%a = arith.constant dense<[7, -7, 7, -7]> : tensor<4xi8>",
        "%b = arith.constant dense<[2, 2, -2, -2]> : tensor<4xi8>",
        f"%r = arith.{op} %a, %b : tensor<4xi8>",
        f"%t = arith.sitofp %r : {result} to tensor<4xf64>",
    )


def test_slices():
    assert clear_tensor(
        "%m = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf64>",
        "%s = tensor.extract_slice %m[%c1, 0] [1, 2] [1, 2] : tensor<2x3xf64> to tensor<2xf64>",
        "%t = tensor.insert_slice %s into %zeros[%c1] [2] [2] : tensor<2xf64> into tensor<4xf64>",
    ) == [0, 4, 0, 6]


def insert(name, into, value, place):
    return [
        f"%{name}_word = arith.index_cast {value} : index to i32",
        f"%{name}_value = arith.sitofp %{name}_word : i32 to f64",
        f"%{name}_place = arith.remsi {place}, %c4 : index",
        f"%{name} = tensor.insert %{name}_value into %{into}[%{name}_place] : tensor<4xf64>",
    ]


@pytest.mark.parametrize("trips", range(7))
def test_the_last_of_a_loops_several_inserts_wins(trips):
    expected = [0] * 4
    for i in range(trips):
        expected[i % 4] = i + 100
        for j in range(i, 4, 2):
            expected[(i + j) % 4] = j
        if i % 3 == 1:
            expected[i * i % 4] = i * i

    assert expected == clear_tensor(
        f"%trips = arith.constant {trips} : index",
        "%hundred = arith.constant 100 : index",
        "%t = scf.for %i = %c0 to %trips step %c1 iter_args(%a = %zeros) -> (tensor<4xf64>) {",
        "%large = arith.addi %i, %hundred : index",
        *insert("b", "a", "%large", "%i"),
        "%e = scf.for %j = %i to %c4 step %c2 iter_args(%c = %b) -> (tensor<4xf64>) {",
        "%sum = arith.addi %i, %j : index",
        *insert("d", "c", "%j", "%sum"),
        "scf.yield %d : tensor<4xf64> }",
        "%rest = arith.remsi %i, %c3 : index",
        "%is_one = arith.cmpi eq, %rest, %c1 : index",
        "%g = scf.if %is_one -> (tensor<4xf64>) {",
        "%square = arith.muli %i, %i : index",
        *insert("f", "e", "%square", "%square"),
        "scf.yield %f : tensor<4xf64> } else { scf.yield %e : tensor<4xf64> }",
        "scf.yield %g : tensor<4xf64> }",
    )


def test_a_loop_that_reads_what_it_wrote_runs_in_order():
    assert clear_tensor(
        "%one = arith.constant 1.0 : f64",
        "%t = scf.for %i = %c1 to %c4 step %c1 iter_args(%a = %zeros) -> (tensor<4xf64>) {",
        "%before = arith.subi %i, %c1 : index",
        "%last = tensor.extract %a[%before] : tensor<4xf64>",
        "%next = arith.addf %last, %one : f64",
        "%b = tensor.insert %next into %a[%i] : tensor<4xf64>",
        "scf.yield %b : tensor<4xf64> }",
    ) == [0, 1, 2, 3]


def test_a_clear_argument_is_encrypted_unless_it_is_bound():
    text = added(more_arguments=", %t: tensor<4xf64>")
    assert results(text, X, X**2)[0] == pytest.approx(X + X**2)
    assert results(text, X, bind={1: [1, 2, 3, 4]})[0] == pytest.approx(X + np.arange(1, 5))


def test_a_bound_integer_is_never_rounded():
    lines = ["%t = arith.sitofp %k : tensor<4xi32> to tensor<4xf64>"]
    text = added(*lines, more_arguments=", %k: tensor<4xi32>")
    assert results(text, 0 * X, bind={1: [1, -2, 3.0, 1000]})[0].tolist() == [1, -2, 3, 1000]
    for wrong in (1000.5, 1e-8, 2**31):
        with pytest.raises(RenError, match="bound to argument 1 is no tensor<4xi32>"):
            from_heir(text, bind={1: [1, 2, 3, wrong]})


def endless(*body):
    return [
        "%many = arith.constant 1000000000000 : index",
        "%t = scf.for %i = %c0 to %many step %c1 iter_args(%a = %zeros) -> (tensor<4xf64>) {",
        *body,
        "scf.yield %b : tensor<4xf64> }",
    ]


@pytest.mark.parametrize(
    "text, message",
    [
        (program(["%y = ckks.conjugate %x : !ct"]), "'ckks.conjugate': the op is not supported"),
        (program(["%y = bgv.mul %x, %x : !ct"]), "'bgv.mul': only CKKS programs run"),
        (program(SQUARE, attributes="scheme.bgv"), "only CKKS programs run"),
        (program(SQUARE).replace("entry", "other"), 'has the role "entry"'),
        (program(SQUARE).replace("client.decrypt", "other"), "role 'client.decrypt' and index 0"),
        (program(["%y = ckks.mul %x : !ct"]), "it takes 2 operands, not 1"),
        (program(["%y = ckks.mul %x, %z : !ct"]), "'%z' is not defined here"),
        (program(["%y = ckks.rotate %x : !ct"]), "it needs 'static_shift'"),
        (program(["%y = func.call @main(%x) : (!ct) -> !ct"]), "it is recursive"),
        (program(SQUARE, size=3), "a power of two of slots"),
        (added("%t = arith.divf %zeros, %zeros : tensor<4xf64>"), "NaN or infinity"),
        (added("%q = arith.divsi %c1, %c0 : index", *insert("t", "zeros", "%q", "%q")), "by zero"),
        (
            added(
                "%v = tensor.extract %zeros[%c4] : tensor<4xf64>",
                "%t = tensor.splat %v : tensor<4xf64>",
            ),
            "index 4 is outside an axis of 4",
        ),
        (added(*endless("%b = arith.addf %a, %a : tensor<4xf64>")), "more than 2000000 ops"),
        (added(*endless(*insert("b", "a", "%i", "%i"))), "more than 2000000 ops"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_a_refusal_has_a_place(text, message):
    with pytest.raises(RenError, match=rf"test.mlir:\d+:\d+: error: .*{message}"):
        from_heir(text, "test.mlir")


@pytest.mark.parametrize(
    "options, message",
    [
        ({"bind": {0: X}}, r"only its clear arguments, \[1\], can be bound, not 0"),
        ({"bind": {1: [1, 2]}}, "bound to argument 1 is no tensor<4xf64>"),
        ({"entry": "mian"}, "there is no entry function 'mian'; did you mean 'main'"),
    ],
)
def test_options_are_checked(options, message):
    with pytest.raises(RenError, match=message):
        from_heir(added(more_arguments=", %t: tensor<4xf64>"), **options)
