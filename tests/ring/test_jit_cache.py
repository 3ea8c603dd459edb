"""What `jit` and lazy polys keep, for how long, and what that saves."""

import gc
import multiprocessing
import pickle
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from weakref import ref

import numpy as np
import pytest

import ren
from ren import Domain, Poly, rlwe
from ren.engine import programs, realize
from support.small_ring import BIG, RING, XY, F, X, Y, poly


def native(coefficients, domain=Domain.COEFF, ring=RING):
    return poly(coefficients, domain, ring, "cpu")


def key_on(device):
    pairs = [[poly(each, Domain.NTT, BIG, device) for each in (X, F)] for _ in range(2)]
    return rlwe.KeySwitchKey(pairs)


@pytest.fixture
def compiled(monkeypatch):
    """The number of nodes in each graph that is compiled."""
    sizes, compile_for = [], programs.compile_for

    def counted(device, function):
        sizes.append(len(function.root.toposort()))
        return compile_for(device, function)

    monkeypatch.setattr(programs, "compile_for", counted)
    monkeypatch.setattr(realize._PROGRAMS, "_known", programs.Programs("")._known)
    return sizes


@ren.jit
def doubled(a):
    return a + a


def tripled(a):
    return a * 3


class Model:
    def __init__(self, key):
        self.key = key

    @ren.jit
    def apply(self, a):
        return a * self.key


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_pool_maps_jitted_functions_and_programs(start):
    polys = [native(X), native(Y)]
    program = ren.compile(ren.export(tripled, polys[0]))
    assert doubled(polys[0]) == 2 * polys[0]
    with multiprocessing.get_context(start).Pool(1) as pool:
        if start == "fork":  # Only a fork can find this module.
            assert pool.map_async(doubled, polys).get(60) == [2 * a for a in polys]
        assert pool.map_async(program, polys).get(60) == [(3 * a,) for a in polys]
        pairs = pool.map_async(ren.jit(rlwe.rescale), [polys]).get(60)
        assert pairs == [rlwe.rescale(polys)]


@pytest.mark.parametrize("copy", [deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_every_kind_of_jitted_function_can_be_copied(copy):
    model, x = Model(native(Y)), native(X)
    assert copy(doubled) is doubled and copy(Model.apply) is Model.apply
    assert copy(ren.jit(tripled))(x) == 3 * x
    for function in (model.apply, ren.jit(model.apply), ren.jit(partial(Model.apply, model))):
        assert function(x).tolist() == copy(function)(x).tolist() == XY


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_pickled_program_needs_neither_its_file_nor_its_module(device, tmp_path):
    text = ren.export(tripled, native(X))
    (path := tmp_path / "f.mlir").write_text(text)
    module = ren.parse(text)
    originals = [ren.compile(each, "tripled", device, optimize=False) for each in (path, module)]
    path.unlink()
    module.body.block.first_op.detach()
    for original in originals:
        program = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(original))))
        assert (program.device, program.inputs) == (device, original.inputs)
        assert program(native(F)) == (3 * poly(F, device=device),)


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_program_on_arrays_pickles(device):
    text = """func.func @put(%m: memref<?xi64>, %i: index, %v: i64) {
      memref.store %v, %m[%i] : memref<?xi64>
      return
    }"""
    for source in (text, ren.parse(text)):
        program = pickle.loads(pickle.dumps(ren.compile(source, device=device)))
        program(array := np.zeros(3, np.int64), 1, 7)
        assert (program.device, array.tolist()) == (device, [0, 7, 0])


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_the_cache_keeps_nothing_of_the_callers_alive(device):
    @ren.jit
    def f(model, a):
        masked = a * model.mask + model.lazy
        return rlwe.key_switch(masked, model.key)[0], masked

    def references():
        model = Model(key_on(device))
        model.mask, a = poly(Y, device=device), poly(X, device=device)
        model.lazy = model.mask * model.mask
        polys = [*f(model, a), *f(model, a), a, model.mask, model.lazy, *model.key.pairs[0]]
        buffers = [each.node.buffer for each in polys]
        return [ref(each) for each in (model, *polys, *buffers)]

    alive = references()
    gc.collect()
    assert [each() for each in alive] == [None] * len(alive)


def test_a_program_goes_with_its_constant_or_its_function(monkeypatch):
    made, compile_for = [], programs.compile_for

    def remembered(*arguments):
        made.append(ref(executable := compile_for(*arguments)))
        return executable

    x, state = native(X), SimpleNamespace(key=native(Y))
    monkeypatch.setattr(programs, "compile_for", remembered)
    with_key, plain = ren.jit(lambda a: a * state.key), ren.jit(tripled)
    with_key(x), plain(x)
    assert all(each() for each in made) and len(made) == 2
    del state.key, plain
    gc.collect()
    assert not any(each() for each in made)


def test_a_function_keeps_only_its_latest_programs(compiled):
    f, x = ren.jit(lambda a, k: a * k), poly(X)
    compiled.clear()
    for k in [*range(programs.MAX_PROGRAMS + 1), 1]:
        f(x, k)
    assert len(compiled) == programs.MAX_PROGRAMS + 1
    f(x, 0)
    assert len(compiled) == programs.MAX_PROGRAMS + 2


def spoil(constant):
    """Zeroes its words, so that any work that reads them again gives another result."""
    buffer = constant.node.buffer
    buffer.memory.write(np.zeros_like(buffer.read()))


@pytest.mark.parametrize("with_calls", [False, True])
def test_work_on_constants_is_done_once_and_again_when_they_change(with_calls, compiled):
    state, key = SimpleNamespace(), key_on("cpu")

    def product(a):
        factor = state.weight * state.weight + 1
        if with_calls:
            return rlwe.key_switch(a * rlwe.key_switch(factor, key)[0], key)[1]
        return a * factor

    f, x, y = ren.jit(product), native(X), native(Y)
    state.weight = native(F)
    expected = product(y).tolist()
    assert f(x) == product(x)
    spoil(state.weight)
    assert f(y).tolist() == expected != product(y).tolist()
    counts = []
    for coefficients in (X, Y, F, X):
        state.weight = native(coefficients)
        compiled.clear()
        result = f(x)
        counts.append(len(compiled))
        assert result == product(x)
    assert counts == [1, 0, 0, 0]


def test_export_gives_the_constants_that_it_made_arguments():
    key, other, unused = native(Y, Domain.NTT), native(F), native(X)
    lazy, words = other + other, list(X)

    def f(a):
        return a * key + lazy + Poly(words, RING) + key * 2, unused * 0 + 5

    text = ren.export(f, x := native(X))
    assert text.constants == (key, other, x, unused)
    assert text.count("ring.constant}") + text.count("ring.constant,") == 4
    expected = ren.jit(f)(y := native(Y))
    words[0], key = 9, other
    for snapshot in (text, pickle.loads(pickle.dumps(text))):
        assert ren.compile(snapshot)(y, *snapshot.constants) == expected
    assert ren.export(tripled, x).constants == ()


def reads_a_sum(x, y):
    y = y * x + x
    return y, (y + x).tolist()


def reads_the_state(x, y):
    y = y * x + x
    return y, y.tolist()


def reads_a_term_first(x, y):
    term = y * y
    y = y * x + term
    return y, (term.tolist(), (y + x).tolist())


def reads_a_new_term_first(x, y):
    term = x * x
    y = y * x + term
    return y, (term.tolist(), (y + x).tolist())


def compares(x, y):
    y = y * x + x
    return y, y - x == 0


def reads_an_equal_poly(x, y):
    new = y * x + x
    return new, (y * x + x + x).tolist()


def read_an_equal_poly_first(x, y):
    first, second = y * x + x, y * x + x
    del first
    return second, (second + x).tolist()


def reads_through_a_jitted_function(x, y):
    y = y * x + x
    return y, doubled(y + x).tolist()


def reads_through_a_closure(x, y):
    y = y * x + x
    return y, ren.jit(lambda a: a + y)(x).tolist()


def reads_a_copy(x, y):
    y = y * x + x
    return y, (y + x).to("cpu").tolist()


def switches_keys(x, y):
    y = rlwe.key_switch(y + x, key_on("python"))[1]
    return y, (y + x).tolist()


@pytest.mark.parametrize("wrap", [lambda loop: loop, ren.jit], ids=["plain", "jitted"])
@pytest.mark.parametrize(
    "step",
    [
        reads_a_sum,
        reads_the_state,
        reads_a_term_first,
        reads_a_new_term_first,
        compares,
        reads_an_equal_poly,
        read_an_equal_poly_first,
        reads_through_a_jitted_function,
        reads_through_a_closure,
        reads_a_copy,
        switches_keys,
    ],
)
def test_a_loop_that_reads_its_state_does_not_redo_its_history(step, wrap, compiled):
    def loop(x, steps, settle=lambda y: y):
        y, seen = x, []
        for _ in range(steps):
            y, value = step(x, settle(y))
            seen.append(value)
        return seen

    x = poly(F)
    wrap(loop)(x, 8)
    largest, known = max(compiled), len(compiled)
    seen = wrap(loop)(x, 24)
    assert max(compiled) == largest
    if step is not reads_through_a_closure:  # Its function is new at each step.
        assert len(compiled) <= known + 2
    assert seen == loop(x, 24, Poly.clone)
