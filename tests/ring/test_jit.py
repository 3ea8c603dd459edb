"""`jit`, `export` and `compile`."""

from collections import deque, namedtuple
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np
import pytest

import ren
from ren import Domain, Poly, RenError
from ren.engine import programs
from support.ring_text import after, run_text, values
from support.small_ring import BIG, RING, XY, F, X, Y, poly

COEFF, NTT = Domain
SUM = [5, 5, 5, 5, 0, 0, 0, 0]
Pair = namedtuple("Pair", "left right")
TYPES = """
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
"""


@dataclass(frozen=True)
class Weighted:
    value: Poly
    weight: int


def times(factor, coefficients):
    return [factor * c % RING.q for c in coefficients]


def test_one_program_for_each_graph(monkeypatch):
    compiled, compile_for = [], programs.compile_for
    monkeypatch.setattr(programs, "compile_for", lambda *a: compiled.append(a) or compile_for(*a))

    @ren.jit
    def f(a, b, k=1):
        return ((a + b) * int(k)).intt()

    x, y = poly(X), poly(Y)
    for arguments, expected, is_new in [
        ((x, y), SUM, True),
        ((y, x), SUM, False),
        ((x, x), times(2, X), True),
        ((x, poly(Y, NTT).realize()), SUM, True),
        ((poly(X, ring=BIG), poly(Y, ring=BIG)), SUM, True),
        ((x.clone("cpu"), y.clone("cpu")), SUM, True),
        ((x, y, True), SUM, False),
        ((x, y, 2), times(2, SUM), True),
        ((x, Poly.const(1, RING)), [2, *X[1:]], True),
        ((x, Poly.const(2, RING)), [3, *X[1:]], True),
    ]:
        before = len(compiled)
        assert f(*arguments).tolist() == f(*arguments).tolist() == expected
        assert len(compiled) == before + is_new
    assert f(y + y, x).tolist() == [9, 8, 7, 6, 0, 0, 0, 0]
    assert f.__name__ == "f"


def test_containers_go_in_and_come_out():
    @ren.jit
    def f(pair, *, extra):
        total = pair.left + pair.right[0]
        return {"sum": [total], "scaled": Weighted(extra["w"].value * extra["w"].weight, 1), "n": 8}

    result = f(Pair(poly(X), [poly(Y)]), extra={"w": Weighted(poly(F), 3)})
    assert (values(result["sum"]), result["n"]) == ([SUM], 8)
    assert (result["scaled"].value.tolist(), result["scaled"].weight) == (times(3, F), 1)


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_results_are_computed_and_outlast_the_next_call(device):
    f = ren.jit(lambda a, unused, b: (a, a - b, a - b, b * 0, Poly.const(3, RING)))
    x, y, z = (poly(each, device=device) for each in (X, Y, F))
    first, second = f(x, z, y), f(y, z, y.clone())
    assert first[0] is x and all(each.is_realized and each.device == device for each in first[:4])
    difference = [1646, 1648, 1, 3, 0, 0, 0, 0]
    assert values(first) == [X, difference, difference, [0] * 8, [3] + [0] * 7]
    assert values([x, y, *second[:2]]) == [X, Y, Y, [0] * 8]


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_captured_poly_is_an_input(device):
    x, key = poly(X, device=device), poly(Y, device=device)
    f = ren.jit(lambda a: (a * key).intt())
    assert f(x).tolist() == f(x).tolist() == XY
    key = poly([2] + [0] * 7, device=device)
    assert f(x).tolist() == times(2, X)
    key = key + 1
    assert f(x).tolist() == times(3, X)


def test_captured_containers_methods_and_nesting():
    keys = [poly(Y)]
    inner = ren.jit(lambda a: a * keys[0])

    class Model:
        bias = poly(F)

        @ren.jit
        def apply(self, a):
            return inner(a) + self.bias - Poly(F, RING, "python")

    assert Model().apply(poly(X)).tolist() == inner(poly(X)).tolist() == XY
    keys[0] = poly([1] + [0] * 7)
    assert inner(poly(X)).tolist() == X


def test_polys_in_attributes_and_helpers_are_followed():
    class Model:
        def add_key(self, a):
            return a + self.key

    def helper(a):
        return a + key

    model = Model()
    functions = [ren.jit(model.add_key), ren.jit(lambda a: model.add_key(a))]
    functions += [ren.jit(lambda a: helper(a)), partial(ren.jit(Model.add_key), model)]
    for coefficients, expected in ((Y, SUM), (X, times(2, X))):
        model.key = key = poly(coefficients)
        assert values(function(poly(X)) for function in functions) == [expected] * 4


def test_polys_are_followed_through_objects_slots_and_classes():
    class Layer:
        __slots__ = ("key",)

    class Model:
        def __call__(self, a):
            return a + self.layers[0].key + self.bias

    model, layer, other = Model(), Layer(), Layer()
    model.layers, model.cycle = [layer], model
    layer.key, other.key, Model.bias = poly(X), poly(X), poly(X)
    functions = [ren.jit(model), ren.jit(lambda a: model(a)), ren.jit(partial(model.__call__))]

    def results():
        return values(function(poly(X)) for function in functions)

    assert results() == [times(3, X)] * 3
    layer.key = poly(times(2, X))
    assert results() == [times(4, X)] * 3
    Model.bias = poly(times(3, X))
    assert results() == [times(6, X)] * 3
    model.layers[0] = other
    assert results() == [times(5, X)] * 3


def test_a_poly_in_a_module_is_followed():
    settings = ModuleType("settings")
    f = ren.jit(lambda a: a + settings.key)
    for settings.key, expected in ((poly(Y), SUM), (poly(X), times(2, X))):
        assert f(poly(X)).tolist() == expected


def test_a_dataclass_keeps_attributes_that_are_not_fields():
    @dataclass
    class Scaled:
        value: Poly
        factor = 1

    f, scaled = ren.jit(lambda s: s.value * s.factor), Scaled(poly(X))
    for scaled.factor in (2, 3):
        assert f(scaled).tolist() == times(scaled.factor, X)


@pytest.mark.parametrize("pack", [iter, set, deque])
def test_jit_returns_any_container_but_export_needs_an_order(pack):
    (result,) = ren.jit(lambda a: pack([a + a]))(poly(X))
    assert result.is_realized and result.tolist() == times(2, X)
    with pytest.raises(TypeError, match="put its polys in a tuple"):
        ren.export(lambda a: pack([a + 1]), poly(X))


def test_a_poly_that_was_not_captured_may_change():
    class Sum:
        traces = 0

        @ren.jit
        def step(self, total):
            Sum.traces += 1
            return total + self.term

    running = Sum()
    running.term, running.total = poly(X), poly(X)
    for _ in range(3):
        running.total = running.step(running.total)
    assert (running.total.tolist(), Sum.traces) == (times(4, X), 3)


@pytest.mark.parametrize("read", [Poly.tolist, list, Poly.residues, Poly.tobytes, Poly.realize])
def test_a_traced_poly_has_no_value(read):
    with pytest.raises(RuntimeError, match="traces"):
        ren.export(lambda a: read(a + 1), poly(X))
    assert poly(X).tolist() == X


def test_a_poly_that_escapes_its_trace_has_no_value():
    escaped = []
    ren.export(lambda a: escaped.append(a + 1), poly(X))
    with pytest.raises(RuntimeError, match="no value outside"):
        escaped[0].tolist()
    with pytest.raises(RuntimeError, match="no value outside"):
        ren.jit(lambda b: b + escaped[0])(poly(Y))


def test_any_object_can_be_an_argument():
    assert ren.jit(lambda a, b: a * b[0])(poly(X), bytearray([2])).tolist() == times(2, X)


def test_export_flattens_polys_in_order(tmp_path):
    def mix(pair, k, last):
        return [pair[0] * pair[1]], {"r": last * k - pair[0]}

    x = poly(X)
    text = ren.export(mix, (x, x), 2, poly(F, NTT))
    assert "func.func @mix(%pair: !coeff" in text and "%last: !ntt" in text
    path, module = tmp_path / "mix.mlir", ren.parse(text)
    path.write_text(text)
    for source in (text, path, str(path), module):
        results = ren.compile(source)(x, poly(Y), poly(F))
        assert isinstance(results, tuple)
        assert values(results) == [XY, [1, 2, 3, 4, 10, 12, 14, 16]]
    assert ren.print_ir(module) == text


def test_export_names_each_poly_after_its_parameter():
    ct = poly(X), poly(Y)
    text = ren.export(lambda cts, last: cts[1][0] - last, [ct, ct], poly(F))
    assert "ring.sub %cts_2, %last" in text


CALLS = (
    TYPES
    + """
func.func private @product(%a: !c, %b: !c) -> !e {
  %m = ring.mul %a, %b : !c -> !e
  func.return %m : !e
}
func.func @twice(%a: !c, %b: !c) -> (!e, !c) {
  %m = func.call @product(%a, %b) : (!c, !c) -> !e
  %n = func.call @product(%b, %a) : (!c, !c) -> !e
  %s = ring.add %m, %n : !e
  func.return %s, %a : !e, !c
}"""
)


COPY = TYPES + 'func.func @f(%x: !c {ring.device = "python"}) -> !c { func.return %x : !c }'


def test_the_device_that_an_argument_names_is_used():
    assert ren.compile(COPY).device == ren.compile(after(COPY, "ren-optimize")).device == "python"


def test_compile_is_not_for_python_functions():
    with pytest.raises(TypeError, match=r"not function; for a Python function, use ren\.jit"):
        ren.compile(times)


def test_calls_stay_calls():
    polys = poly(X), poly(Y)
    lowered = after(CALLS, "ren-pipeline")
    assert lowered.count("func.call @product") == 2
    assert run_text(CALLS, polys, "cpu") == run_text(lowered, polys) == [times(2, XY), X]
    assert run_text(CALLS, polys, entry="product") == [XY]


def test_a_program_checks_its_arguments():
    program = ren.compile(CALLS, device="python")
    with pytest.raises(TypeError, match="2 arguments, but 1"):
        program(poly(X))
    with pytest.raises(TypeError, match="argument 1 is a list"):
        program(poly(X), Y)
    with pytest.raises(ValueError, match="argument 0 is in"):
        program(poly(X, ring=BIG), poly(Y))


@pytest.mark.parametrize(
    ("source", "entry", "message"),
    [
        (CALLS, "twise", "did you mean 'twice'"),
        (CALLS + "func.func @other() { func.return }", None, r"several functions \(twice, other"),
        ("", None, "no function"),
        ("missing.mlir", None, "missing.mlir"),
        (
            TYPES.strip() + "func.func @f(%a: i32, %x: !c) { func.return }",
            None,
            "3:29: error: only polys",
        ),
        (COPY.replace("python", "pithon"), None, "5:1: error: @f names an unknown device"),
        (COPY.replace('"python"', "5"), None, "5:1: error: cannot understand 'ring.device'"),
        (COPY.replace("device", "devise"), None, "cannot understand 'ring.devise'"),
    ],
)
def test_compile_refuses(source, entry, message):
    with pytest.raises(RenError, match=message):
        ren.compile(source, entry)


def test_a_program_can_be_exported_within_a_function():
    early, late = (ren.compile(t, device="python") for t in (CALLS, after(CALLS, "ren-pipeline")))
    polys = poly(X), poly(Y)
    assert run_text(ren.export(lambda a, b: early(b, a)[1] + a, *polys), polys) == [SUM]
    assert run_text(ren.export(late, *polys), polys) == values(ren.jit(late)(*polys))


def test_running_on_arrays():
    program = ren.compile(CALLS)
    a, b = poly(X).residues(), np.asfortranarray(poly(Y).residues()).astype(np.int16)
    doubled = poly(times(2, XY)).residues(NTT).tolist()
    assert [each.tolist() for each in program.run(a, b)] == [doubled, [X, X]]
    other = np.empty_like(a)
    with pytest.raises(ValueError, match="overlaps"):
        program.run(a, b, out=[other, other])
    with pytest.raises(ValueError, match="writable C array"):
        program.run(a, b, out=[other, b])
    with pytest.raises(ValueError, match="shape"):
        program.run(a[:1], b, check=False)
    program.run(a, b, out=[a, other])
    assert (a.tolist(), other.tolist()) == (doubled, [X, X])


def test_the_interpreter_runs_kernels_that_native_code_refuses():
    negation = ren.export(lambda a: -a, poly(X))
    halving = after(negation, "ren-pipeline").replace("ring.neg %", "ring.bitreverse %")
    text = "".join(
        line.replace(" : ", ", 3 : ") if "bitreverse" in line else line
        for line in halving.splitlines(keepends=True)
    )
    assert run_text(text, [poly(X)]) == [[4, 2, 6, 1, 0, 0, 0, 0]]
    line = text[: text.index("ring.kernel")].count("\n") + 1
    with pytest.raises(RenError, match=f":{line}:.*ring.bitreverse cannot be compiled"):
        ren.compile(text, device="cpu")
