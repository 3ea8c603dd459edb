import copy

import pytest

from ren import Domain, Residue, RingSpec, dtypes
from ren.ir import Op, Rules
from ren.ir.node import Node
from support.small_ring import BIG, RING, X, Y, poly

COEFF, NTT = Domain
x, y, u = poly(X).node, poly(Y).node, poly(X, NTT).node


def test_equal_fields_give_one_object():
    assert x + y is x + y is Node(Op.ADD, dtypes.uint64, [x, y])
    assert x + y is not y + x
    assert ((x + y).op.name, (x + y).src) == ("ADD", (x, y))
    assert Node.const(2**200).const_val == 2**200
    with pytest.raises(AttributeError):
        x.arg = None


def test_a_new_buffer_is_distinct_and_unallocated():
    one, other = (Node.new_buffer("cpu", 16, dtypes.uint64) for _ in range(2))
    assert one is not other
    assert (one.device, one.buffer.size, one.is_realized()) == ("cpu", 16, False)
    assert x.is_realized() and not (x + y).is_realized()
    assert (x + y).buffer is (x + y).const_val is None


def test_base_peels_labels_and_edges():
    assert x.after(x.store(y)).as_ring(RING, NTT).base is x.base
    assert x.base.op is Op.BUFFER
    assert (x + y).base is x + y


def test_facts_are_inherited():
    assert ((-x + y).ring, (-x + y).domain, (-x + y).device) == (RING, COEFF, "python")
    assert (x + u).domain is None
    assert x.copy_to_device("cpu").device == "cpu"
    with pytest.raises(RuntimeError, match="different rings"):
        _ = (x + x.to_ring(BIG)).ring


def test_view_offsets():
    whole = x.to_ring(BIG)
    rings = [BIG[:1], BIG[1:], BIG[2:], BIG[::2], BIG[::-1]]
    assert [whole.to_ring(ring).view_offset for ring in rings] == [0, 8, 16, None, None]
    assert whole.view_offset is x.view_offset is None


def test_toposort_goes_left_to_right():
    root = (y + x) * y
    assert root.toposort() == [y.base, y, x.base, x, y + x, root]


def test_replace_and_substitute():
    assert (x + y).replace(op=Op.SUB) is x - y
    assert x.replace() is x.substitute({y: u}) is x
    assert ((x + y) * x).substitute({x: y, y: x}) is (y + x) * y


def test_labels_and_conversions():
    assert x.as_ring(RING, NTT).src == x.src
    assert x.to_ring(RING) is x
    assert x.to_ring(BIG, residue=Residue.NONNEGATIVE).arg == (BIG, Residue.NONNEGATIVE)
    for ring in (RingSpec(4, (17,)), RingSpec(8, (17,), dtypes.uint32)):
        with pytest.raises(ValueError, match="n and dtype"):
            x.to_ring(ring)


def test_builders():
    built = [x.index(0), x.index(0).load(), x.store(y), x.after(y), x.bufferize(), x.contiguous()]
    assert " ".join(node.op.name for node in built) == "INDEX LOAD STORE AFTER BUFFERIZE CONTIGUOUS"
    two = Node.const(2).as_ring(RING, COEFF)
    assert (x * 2, 2 * x, 2 - x, 2 + x) == (x * two, two * x, two - x, two + x)


def test_rules_that_never_end_are_reported():
    rules = Rules("swap")
    rules.on(Op.ADD)(lambda node: node.with_src(*reversed(node.src)))
    with pytest.raises(RuntimeError, match="cycle"):
        rules.rewrite(x + y)


def test_a_copy_is_the_node_itself():
    assert copy.copy(x) is copy.deepcopy([x])[0] is x
