"""A jitted function reads and changes the state that the undecorated function would."""

import asyncio
import os
import random
from collections import ChainMap, OrderedDict, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import partial
from threading import local
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import ren
from ren import Domain, Poly, RingSpec
from support.small_ring import BIG, RING, F, poly

SCALE = 2
CAPTURES = []


def times(factor):
    return [factor * c % RING.q for c in F]


def capture(case):
    """A case gives a function that doubles its argument, and a change that makes it triple it."""
    CAPTURES.append(case)
    return case


def setting(owner, name, value=3):
    return partial(setattr, owner, name, value)


@capture
def attribute_of_self(x):
    class Model:
        def __init__(self):
            self.scale = 2

        def apply(self, a):
            return a * self.scale

    return (model := Model()).apply, setting(model, "scale")


@capture
def bias_that_was_none(x):
    layer = SimpleNamespace(bias=None)
    return lambda a: 2 * a if layer.bias is None else 2 * a + layer.bias, setting(layer, "bias", x)


@capture
def array_changed_in_place(x):
    words = np.array(F)
    return lambda a: a + Poly(words, RING, a.device), lambda: np.multiply(words, 2, out=words)


@capture
def element_of_an_array(x):
    weights = np.array([2])
    return lambda a: a * weights[0], partial(weights.fill, 3)


@capture
def list_that_grows(x):
    terms = [x]
    return lambda a: sum(terms, a), partial(terms.append, x)


@capture
def queue_that_shrinks(x):
    owed = deque([x, x])
    return lambda a: 4 * a - sum(owed), owed.pop


@capture
def set_that_grows(x):
    parts = {2}
    return lambda a: a * sum(parts), partial(parts.add, 1)


@capture
def rebound_variable(x):
    scale = 2

    def change():
        nonlocal scale
        scale = 3

    return lambda a: a * scale, change


@capture
def global_variable(x):
    return lambda a: a * SCALE, partial(globals().update, SCALE=3)


@capture
def attribute_of_a_module(x):
    (settings := ModuleType("settings")).scale = 2
    return lambda a: a * settings.scale, setting(settings, "scale")


@capture
def inherited_class_attribute(x):
    base = type("Base", (), {"scale": 2})
    instance = type("Derived", (base,), {})()
    return lambda a: a * instance.scale, setting(base, "scale")


@capture
def value_of_a_property(x):
    class Model:
        half = 1
        scale = property(lambda self: self.half + 1)

    model = Model()
    return lambda a: a * model.scale, setting(model, "half", 2)


@capture
def callable_object_with_slots(x):
    @dataclass(slots=True)
    class Scaler:
        scale: int

        def __call__(self, a):
            return a * self.scale

    return (scaler := Scaler(2)), setting(scaler, "scale")


@capture
def poly_six_attributes_deep(x):
    root = leaf = SimpleNamespace(key=x)
    for _ in range(5):
        root = SimpleNamespace(p=root)
    return lambda a: a + root.p.p.p.p.p.key, setting(leaf, "key", x + x)


@capture
def key_that_was_missing(x):
    options = {}
    return lambda a: a * options.get("scale", 2), partial(options.update, scale=3)


@capture
def order_of_a_dict(x):
    scales = OrderedDict.fromkeys([2, 3])
    return lambda a: a * next(iter(scales)), partial(scales.move_to_end, 2)


@capture
def poly_in_another_mapping(x):
    keys = ChainMap({}, {"key": x})
    return lambda a: a + keys["key"], partial(keys.update, key=2 * x)


@capture
def mutable_default(x):
    def scaled(a, scales=(default := [2])):
        return a * scales[-1]

    return scaled, partial(default.append, 3)


@capture
def argument_of_a_partial(x):
    options = {"scale": 2}
    return partial(lambda o, a: a * o["scale"], options), partial(options.update, scale=3)


@capture
def attribute_of_a_function(x):
    def scaled(a):
        return a * scaled.scale

    scaled.scale = 2
    return scaled, setting(scaled, "scale")


@capture
def replaced_helper(x):
    model = SimpleNamespace(helper=lambda a: a + a)
    return lambda a: model.helper(a), setting(model, "helper", lambda a: a + a + a)


@capture
def mode_that_picks_a_branch(x):
    mode = Enum("Mode", "TWICE THRICE")
    state = SimpleNamespace(mode=mode.TWICE)
    change = setting(state, "mode", mode.THRICE)
    return lambda a: a + a if state.mode is mode.TWICE else 4 * a - a, change


@capture
def exponent_of_a_rotation(x):
    state = SimpleNamespace(shift=8)  # X^8 = -1
    return lambda a: 3 * a + a.rotate(state.shift) * (state.shift // 8), setting(state, "shift", 0)


@capture
def value_of_a_captured_poly(x):
    state = SimpleNamespace(flag=x - x)
    return lambda a: a * (3 if state.flag else 2), setting(state, "flag", x)


@capture
def constant_with_no_storage(x):
    state = SimpleNamespace(scale=Poly.const(2, RING))
    return lambda a: a * state.scale, setting(state, "scale", Poly.const(3, RING))


@capture
def environment_variable(x):
    change = partial(os.environ.update, TEST_SCALE="3")
    return lambda a: a * int(os.environ["TEST_SCALE"]), change


@capture
def context_variable(x):
    scale = ContextVar("scale", default=2)
    return lambda a: a * scale.get(), partial(scale.set, 3)


@capture
def thread_local(x):
    (state := local()).scale = 2
    return lambda a: a * state.scale, setting(state, "scale")


@capture
def state_of_an_inner_jitted_function(x):
    inner, change = attribute_of_self(x)
    inner = ren.jit(inner)
    return lambda a: inner(a) + a - a, change


@pytest.mark.parametrize("device", ["cpu", "python"])
@pytest.mark.parametrize("case", CAPTURES, ids=lambda case: case.__name__)
def test_a_captured_value_is_read_at_each_call(case, device, monkeypatch):
    monkeypatch.setitem(globals(), "SCALE", 2)
    monkeypatch.setenv("TEST_SCALE", "2")
    function, change = case(x := poly(F, device=device))
    jitted = ren.jit(function)
    assert [jitted(x).tolist() for _ in range(2)] == [times(2)] * 2
    change()
    assert [jitted(x).tolist() for _ in range(2)] == [times(3)] * 2


@pytest.mark.parametrize("device", ["cpu", "python"])
@pytest.mark.parametrize(
    "sampler",
    [
        lambda: partial(np.random.default_rng(1).integers, RING.q, size=8),
        lambda: partial(random.Random(1).sample, range(RING.q), 8),
    ],
)
def test_no_two_encryptions_share_a_mask(sampler, device):
    draw, twin, key = sampler(), sampler(), poly(F, Domain.NTT, device=device)

    @ren.jit
    def encrypt(message):
        mask = Poly(draw(), RING, device)
        return message - mask * key, mask

    for _ in range(4):
        body, mask = encrypt(poly(F, device=device))
        assert mask.tolist() == list(twin())
        assert (body + mask * key).tolist() == F


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_arguments_are_the_callers_own_objects(device):
    @ren.jit
    def accumulate(ct, x, totals, model):
        ct[0] = ct[0] + x
        totals["sum"] += x
        model.history.append(ct[0] - x)

    x = poly(F, device=device)
    ct, totals, model = [x], defaultdict(int), SimpleNamespace(history=[])
    for _ in range(3):
        assert accumulate(ct, x, totals, model) is None
    left = [*ct, *totals.values(), *model.history]
    assert all(each.is_realized for each in left)
    assert [each.tolist() for each in left] == list(map(times, [4, 3, 1, 2, 3]))


def test_what_a_call_did_before_it_raised_stays_done():
    @ren.jit
    def add_then_fail(ct, x):
        ct[0] += x
        raise KeyError("late")

    ct = [x := poly(F)]
    for _ in range(2):
        with pytest.raises(KeyError, match="late"):
            add_then_fail(ct, x)
    assert ct[0].tolist() == times(3)
    assert ren.jit(lambda a: a + a)(x).is_realized


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, True), (1, 1.0), (0.0, -0.0), ((1,), (True,)), ({"a": 1, "b": 2}, {"b": 2, "a": 1})],
)
def test_equal_arguments_are_told_apart(first, second):
    def weight(value):
        return sum(place * ord(letter) for place, letter in enumerate(repr(value), 1))

    f = ren.jit(lambda a, value: (a * weight(value), value))
    assert first == second and times(weight(first)) != times(weight(second))
    for value in (first, second, first):
        result, returned = f(poly(F), value)
        assert returned is value and result.tolist() == times(weight(value))


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_equal_polys_are_told_apart(device):
    f = ren.jit(lambda a, b: a + b if a is b else a - b)
    x = poly(F, device=device)
    for other, factor in [(x, 2), (x.clone(), 0), (x.ntt(), 0), (x + 0, 0), (x, 2)]:
        assert other == x and f(x, other).tolist() == times(factor)


def test_rings_with_the_same_modulus_are_told_apart():
    f = ren.jit(lambda a: a.rescale(a.ring.moduli[:1]))
    for moduli, expected in [((17, 97), 10), ((97, 17), 57), ((17, 97), 10)]:
        assert f(Poly([970] * 8, RingSpec(8, moduli))).tolist() == [expected] * 8


def test_threads_share_a_jitted_function():
    f = ren.jit(lambda a, state: a * state.key + state.key)

    def work(k):
        state = SimpleNamespace(key=Poly.const(k, BIG, "cpu"))
        return [f(poly(F, ring=BIG, device="cpu"), state).tolist() for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        for k, results in enumerate(pool.map(work, range(8))):
            assert results == [[2 * k, *(k * c for c in F[1:])]] * 10


def test_generators_and_coroutines_run_when_they_are_resumed():
    state = SimpleNamespace(scale=2)

    @ren.jit
    def endless(a):
        while True:
            yield a * state.scale

    @ren.jit
    async def later(a):
        return a * state.scale

    stream, pending = endless(poly(F)), later(poly(F))
    assert next(stream).tolist() == times(2)
    state.scale = 3
    assert next(stream).tolist() == asyncio.run(pending).tolist() == times(3)
