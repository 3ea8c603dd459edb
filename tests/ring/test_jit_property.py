"""Random stateful functions give the same results and side effects with and without `jit`."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

import ren
from ren import Domain, Poly, rlwe
from ren.frontend.replay import is_self_contained
from support.small_ring import BIG, RING, poly

POLYS = [
    *("a", "b", "ct[0]", "ct[-1]", "state.key", "state.terms[-1]", "state.table['w']"),
    *("(state.bias or a)", "sum(state.terms)", "Poly(state.words, RING, device)", "draw()"),
]
NUMBERS = ["state.scale", "state.words[0]", "len(state.terms)", "len(ct)", "k"]
FORMS = [
    *("({p} + {q})", "({p} - {q})", "({p} * {q})", "({p} * {n})", "({n} - {p})", "{p}.ntt()"),
    *("{p}.intt()", "{p}.rotate({n})", "{p}.automorphism(2 * {n} + 1)", "helper({p})"),
    *("rlwe.key_switch({p}, state.switch)[0]", "({p} if {n} % 2 else {q})"),
]
CHANGES = [
    *("state.key = {p}", "state.bias = {p}", "state.bias = None", "state.terms.append({p})"),
    *("state.terms[:] = [{p}]", "state.table['w'] = {p}", "state.scale += 1", "state.words += 1"),
    *("ct[0] = ct[0] + {p}", "ct.append({p})", "ct.reverse()", "a = {p}", "a, b = b, a"),
    *("state.switch = new_key()", "k = {n} % 3", "b = a"),
]
STATEMENTS = [
    *CHANGES,
    *("log.append({p})", "log.append({p}.tolist())", "log.append(a is b)"),
    "if {p}.tolist()[0] % 2: b = {q}",
    "for _ in range({n} % 3): a = a * {p} + b",
    "if {n} % 5 == 0: raise KeyError(len(log))",
]


def filled(form, rng, depth=2):
    def expression():
        return filled(rng.choice(FORMS), rng, depth - 1) if depth else rng.choice(POLYS)

    depth = rng.randint(0, depth)
    return form.format(p=expression(), q=expression(), n=rng.choice(NUMBERS))


def function_text(rng):
    body = [filled(rng.choice(STATEMENTS), rng) for _ in range(rng.randint(1, 4))]
    body.append(filled(rng.choice(["return {p}", "return {p}, [{q}, {n}]", "return ct"]), rng))
    return "def f(a, b, ct, k):\n" + "".join(f"    {line}\n" for line in body)


def world(text, seed, device, decorate):
    """The globals of a small program."""
    rng = np.random.default_rng(seed)

    def draw(ring=RING):
        domain = list(Domain)[rng.integers(2)]
        return poly(rng.integers(ring.q, size=8), domain, ring, device)

    def new_key():
        return rlwe.KeySwitchKey([(draw(BIG), draw(BIG)) for _ in RING.moduli])

    state = SimpleNamespace(key=draw(), bias=None, terms=[draw()], table={"w": draw() * 2})
    state.scale, state.words, state.switch = 2, np.arange(8), new_key()
    names = {"Poly": Poly, "RING": RING, "rlwe": rlwe}
    names.update(device=device, draw=draw, new_key=new_key)
    names.update(state=state, log=[], a=draw(), b=draw(), ct=[draw(), draw()], k=1)
    names["helper"] = decorate(lambda p: p * state.scale + state.key)
    exec(text, names)
    names["f"] = decorate(names["f"])
    return names


def call(names):
    try:
        return eval("f(a, b, ct, k)", names)
    except KeyError as error:
        return error.args


def value_of(thing):
    if isinstance(thing, Poly):
        return thing.tolist()
    return list(map(value_of, thing)) if isinstance(thing, list | tuple) else thing


def state_of(names):
    state = names["state"]
    held = [state.key, state.bias, state.terms, state.table["w"], state.scale, list(state.words)]
    return value_of([*held, names["log"], names["ct"], names["a"], names["b"], names["draw"]()])


def compare(seed, device, decorate=ren.jit):
    rng = random.Random(seed)
    story = text = function_text(rng)
    plain, jitted = world(text, seed, "python", lambda f: f), world(text, seed, device, decorate)
    for _ in range(6):
        expected, result = call(plain), call(jitted)
        assert (result is jitted["ct"]) == (expected is plain["ct"]), story
        assert value_of(result) == value_of(expected), story
        if rng.random() < 0.3:  # Reading computes the state, which is to be lazy at times.
            assert state_of(jitted) == state_of(plain), story
        for _ in range(rng.randint(0, 2)):
            change = filled(rng.choice(CHANGES), rng, 1)
            story += f"{change}\n"
            exec(change, plain)
            exec(change, jitted)
        story += "f(a, b, ct, k)\n"
    assert state_of(jitted) == state_of(plain), story


@pytest.mark.parametrize(
    ("device", "seed"), [*(("python", s) for s in range(40)), *(("cpu", s) for s in range(40, 43))]
)
def test_jit_changes_nothing(device, seed):
    compare(seed, device)


@pytest.mark.parametrize("seed", range(12))
def test_skipping_the_body_changes_nothing(seed):
    """These functions name no global, so a call with the same types need not run them."""
    rng = random.Random(seed)

    def expression(depth):
        if not depth:
            return rng.choice(["a", "b", "ct[0]", "ct[-1]"])
        form = rng.choice([*FORMS[:9], FORMS[-1], "({p} if a == b else {q})"])
        return form.format(p=expression(depth - 1), q=expression(depth - 1), n="k")

    plain = eval(text := f"lambda a, b, ct, k: ({expression(2)}, {expression(rng.randint(0, 1))})")
    assert is_self_contained(plain)
    jitted = ren.jit(plain)
    for _ in range(12):
        polys = [poly([rng.randint(1, 2)] * 8, domain) for domain in [*Domain, Domain.NTT]]
        picks = rng.choice([(0, 1, 2), (0, 1, 2), (1, 1, 0), (1, 2, 1)])
        a, b, c = (polys[pick] for pick in picks)
        arguments = a, b, (c, poly(rng.sample(range(RING.q), 8))), rng.choice([1, 1, 2])
        assert value_of(jitted(*arguments)) == value_of(plain(*arguments)), text


def test_the_comparison_notices_a_function_that_runs_only_for_new_arguments():
    def remembering(function):
        results = {}

        def remembered(*arguments):
            if (key := repr(value_of(arguments))) not in results:
                results[key] = function(*arguments)
            return results[key]

        return remembered

    with pytest.raises(AssertionError):
        for seed in range(5):
            compare(seed, "python", remembering)
