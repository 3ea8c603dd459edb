"""The twelve steps on nodes: their rules, the trace, and the schedule."""

import pytest

from ren import Domain, Poly, RingSpec, ntt_primes
from ren.engine.programs import Outline
from ren.engine.realize import compute
from ren.engine.schedule import apply_rewrites, schedule
from ren.ir import Node, Op
from ren.passes.manager import step_named
from ren.passes.pipelines import TWELVE_STEPS
from support.small_ring import BIG, RING, F, X, Y, poly

COEFF, NTT = Domain
x, y, u, v = poly(X), poly(Y), poly(X, NTT), poly(Y, NTT)
big = poly(F, ring=BIG)
NAMES = {x.node: "x", y.node: "y", u.node: "u", v.node: "v", big.node: "big"}


def c(value, ring=RING):
    return Poly.const(value, ring)


def shape(node):
    if node in NAMES or node.const_val is not None:
        return NAMES.get(node, str(node.const_val))
    if node.op is Op.AS_RING:
        return shape(node.src[0])
    return node.op.name + (f"({', '.join(map(shape, node.src))})" if node.src else "")


def interpreted(node):
    """Without realizing it, which would change the other graphs that share it."""
    return Poly(*compute(Outline.of([node]), "python")).tolist()


def after(step, value):
    root = Node.sink(value.node)
    for name in TWELVE_STEPS[: TWELVE_STEPS.index(step) + 1]:
        root = step_named(name).run(root, None)
    return root.src[0]


def test_the_example_script(capsys):
    ring = RingSpec(n=8, moduli=(17, 97))

    x = Poly([1, 2, 3, 4, 0, 0, 0, 0], ring)
    y = Poly([4, 3, 2, 1, 0, 0, 0, 0], ring)

    expr = (x + y) * 2
    root = Node.sink(expr.node)

    events: list[tuple[str | None, str, str]] = []

    def trace(pass_name: str | None, before: Node, after: Node) -> None:
        if before is after:
            return
        events.append((pass_name, before.op.name, after.op.name))

    lowered, becomes_map = apply_rewrites(root, trace=trace)

    print("initial root:", root.op.name)
    print("lowered root:", lowered.op.name)
    print("materialized outputs:", [node.base.op.name for node in becomes_map.values()])
    print("rewrite events:", len(events))
    for pass_name, before, after in events[:8]:
        print(f"{pass_name}: {before} -> {after}")

    assert capsys.readouterr().out.splitlines() == [
        "initial root: SINK",
        "lowered root: SINK",
        "materialized outputs: ['BUFFER']",
        f"rewrite events: {len(events)}",
        "inject_domain: ADD -> NTT",
        "inject_domain: AS_RING -> NTT",
        "inject_domain: MUL -> MUL",
        "inject_domain: SINK -> SINK",
        "domain: NTT -> AS_RING",
        "domain: MUL -> MUL",
        "domain: SINK -> SINK",
        "bufferize: MUL -> BUFFERIZE",
    ]


def test_a_trace_sees_real_replacements_and_changes_nothing():
    root = Node.sink((x.rotate(1) * 3 * 5 + big.to_quotient_ring(RING)).node)
    events = []
    traced, _ = apply_rewrites(root, lambda *event: events.append(event))
    assert shape(traced) == shape(apply_rewrites(root)[0])
    assert all(before is not after for _, before, after in events)
    assert " ".join(dict.fromkeys(name for name, _, _ in events)) == (
        "simplify lower_ops inject_domain domain bufferize bufferize_to_store "
        "lower_ring lower_const buffer_views indexify kernelize"
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ((x * 3) * 5 + 0, "MUL(x, 15)"),
        (-(c(3) * c(4) - c(2) + 1), "-11"),
        (Poly(c(3).ntt().intt().automorphism(3).node.contiguous()), "3"),
        (c(-3).lift_to_ring(BIG).to_quotient_ring(RING[:1]), "-3"),
        (c(100).rescale((17,)), "1"),
        (c(0).rotate(3), "0"),
        (c(2) * x, "MUL(x, 2)"),
        (c(2) + x, "ADD(x, 2)"),
        ((x + y) - (y + x), "0"),
        ((x - 0) * 1, "x"),
        (Poly(-(-x).node), "x"),
        (x * 0, "0"),
        (x * 1649, "0"),
        (x * -1, "NEG(x)"),
        (0 - x, "NEG(x)"),
        (y + (-x), "SUB(y, x)"),
        (x - (-y), "ADD(x, y)"),
        (-(x - y), "SUB(y, x)"),
        (-(x * 3), "MUL(x, -3)"),
        ((-x) * (-y), "MUL(x, y)"),
        (x + x, "MUL(x, 2)"),
        (x * 5 - x * 2, "MUL(x, 3)"),
        ((x + 1) + (y + 2), "ADD(ADD(x, y), 3)"),
        ((1 - x) - (y - 2), "SUB(3, ADD(x, y))"),
        ((x * 2) * (y * 3), "MUL(MUL(x, y), 6)"),
        (big.to_quotient_ring(RING).to_quotient_ring(RING[1:]), "TO_RING(big)"),
        (Poly(x.node.apply(Op.RESCALE, arg=RING)), "x"),
        (big.rescale((17, 97)).rescale((17,)), "RESCALE(RESCALE(big))"),
        (big.to_quotient_ring(RING).lift_to_ring(BIG), "TO_RING(TO_RING(big))"),
        (Poly(x.node.as_ring(RING, NTT).apply(Op.AS_RING, arg=x.node.arg)), "x"),
        (x.rotate(3).rotate(13), "x"),
        (x.rotate(3).rotate(5), "NEG(x)"),
        (x.rotate(3).rotate(4), "ROTATE(x)"),
        (x.automorphism(3).automorphism(11), "x"),
        (x.to("cpu").to("python"), "x"),
        (Poly(x.to("cpu").node.copy_to_device("cpu")), "COPY(x, DEVICE)"),
    ],
)
def test_simplify(value, expected):
    simple = after("simplify", value)
    assert shape(simple) == expected
    assert interpreted(simple) == interpreted(value.node)


STORED = "AFTER(BUFFER, STORE(BUFFER, {}))".format
INDEXED = "AFTER(BUFFER, STORE(INDEX(BUFFER, GIDX), {}))".format


def step_examples():
    sum_of = "BUFFERIZE(ADD(x, y))"
    first = "WHERE(CMPEQ(AND(GIDX, 7), 0), MOD_REDUCE(7), MOD_REDUCE(0))"
    return [
        ("lower-ops", x.rotate(1), "MUL(x, TABLE)"),
        ("inject-domains", (x + y) * 2, "MUL(NTT(ADD(x, y)), NTT(2))"),
        ("inject-domains", x - u, "SUB(NTT(x), u)"),
        ("inject-domains", u.rescale((17,)), "RESCALE(INTT(u))"),
        ("simplify-domains", (x.ntt() + u).intt(), "ADD(x, INTT(u))"),
        ("simplify-domains", (-x).ntt(), "NEG(NTT(x))"),
        ("simplify-domains", (x * u).intt(), "INTT(MUL(NTT(x), u))"),
        ("bufferize", (x + y) * 2, f"BUFFERIZE(MUL(BUFFERIZE(NTT({sum_of})), 2))"),
        ("bufferize", (u + v) * (u + v), "BUFFERIZE(MUL(ADD(u, v), ADD(u, v)))"),
        ("lower-stores", (x + y).contiguous(), STORED("ADD(x, y)")),
        ("lower-ring", (u + v) * u, STORED("MOD_REDUCE(MUL(MOD_REDUCE(ADD(u, v)), u))")),
        ("lower-ring", (x + y) + x, STORED("MOD_REDUCE(ADD(ADD(x, y), x))")),
        ("lower-constants", x + 7, STORED(f"MOD_REDUCE(ADD(x, {first}))")),
        ("lower-constants", u + 7, STORED("MOD_REDUCE(ADD(u, MOD_REDUCE(7)))")),
        ("buffer-views", x.to_quotient_ring(RING[1:]), "BUFFER_VIEW(x)"),
        ("indexify", -x, INDEXED("MOD_REDUCE(NEG(LOAD(INDEX(x, GIDX))))")),
    ]


@pytest.mark.parametrize(("step", "value", "expected"), step_examples())
def test_steps(step, value, expected):
    assert shape(after(step, value)) == expected


@pytest.mark.parametrize(("bits", "reductions"), [(62, 7), (61, 3), (60, 1)])
def test_a_sum_is_reduced_before_it_overflows(bits, reductions):
    ring = RingSpec(8, ntt_primes(8, [bits]))
    total = sum(Poly(X, ring, "python") for _ in range(8))
    nodes = after("lower-ring", total).toposort()
    assert sum(node.op is Op.MOD_REDUCE for node in nodes) == reductions


def test_becomes_map():
    product, view = (x + y) * 2, x.to_quotient_ring(RING[1:])
    outputs = [value.node for value in (product, view, x - x, x + 0, y, product)]
    root = Node.sink(*outputs)
    lowered, becomes = apply_rewrites(root)
    assert (lowered.op, root.src, list(becomes)) == (Op.SINK, tuple(outputs), outputs[:4])
    stored, window, zero, same = becomes.values()
    assert (stored.op, stored.src[0].op, stored.arg) == (Op.AS_RING, Op.BUFFER, (RING, NTT))
    assert (window.src[0].op, window.src[0].arg, window.ring) == (Op.BUFFER_VIEW, (8, 8), RING[1:])
    assert (zero.const_val, same) == (0, x.node)
    assert not stored.is_realized() and not product.is_realized


def test_the_root_is_a_sink_of_polys():
    with pytest.raises(ValueError, match="must be a SINK"):
        apply_rewrites(x.node)
    with pytest.raises(ValueError, match="output 0 has no ring"):
        apply_rewrites(Node.sink(x.node.base))
    assert schedule(Node.sink()) == ([], {})


def test_producers_come_first_and_once():
    product = ((x + y) * 2).node
    (add, transform, multiply), becomes = schedule(Node.sink(product, product))
    assert add.bufs[1:] == (x.node.base, y.node.base)
    assert transform.bufs[1:] == add.bufs[:1]
    assert multiply.bufs == (becomes[product].base, transform.bufs[0])
    assert multiply.ast.arg == ("python", RING, NTT)
    assert shape(multiply.ast) == (
        "SINK(STORE(INDEX(SLOT, GIDX), MOD_REDUCE(MUL(LOAD(INDEX(SLOT, GIDX)), MOD_REDUCE(2)))))"
    )


def test_the_same_work_has_the_same_body():
    (one, other), _ = schedule(Node.sink((x - y).node, (y - x).node))
    assert one.ast is other.ast
    assert one.bufs[1:] == other.bufs[:0:-1]
    assert [node.arg for node in one.ast.toposort() if node.op is Op.SLOT] == [0, 1, 2]


def test_copies_and_views_compute_nothing():
    (view, copy), _ = schedule(Node.sink(x.to_quotient_ring(RING[1:]).to("cpu").node))
    assert (view.ast.src, view.bufs[1]) == ((), x.node.base)
    assert shape(copy.ast) == "SINK(STORE(SLOT, COPY(SLOT, DEVICE)))"
    assert (copy.bufs[0].device, copy.bufs[1]) == ("cpu", view.bufs[0])
