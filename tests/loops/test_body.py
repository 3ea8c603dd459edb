import json
import subprocess
import sys

import pytest

from ren.errors import RenError
from ren.loops import DepEdge, LoopBody, OpNode
from support.loop_bodies import example, generic

A, B = generic("a"), generic("b")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (LoopBody([A], [DepEdge(0, 1)]), r"edge 0 \(a -> 1\) has consumer 1, .* out of range"),
        (LoopBody([A], [DepEdge(-1, 0)]), "has producer -1, which is out of range"),
        (LoopBody([A], [DepEdge(0, 0)]), r"\(a -> a\) is a self-loop with distance 0"),
        (LoopBody([A, B], [DepEdge(1, 0), DepEdge(0, 1)]), "a -> b -> a form a cycle"),
        (LoopBody([A, B], [DepEdge(0, 1, distance=-1)]), "distance -1, which must not be neg"),
        (LoopBody([A, B], [DepEdge(0, 1, latency=-2)]), "latency -2"),
        (LoopBody([A, B], [DepEdge(0, 1, "RAW")]), "kind 'RAW', which is none of FLOW"),
        (LoopBody([OpNode("m", "COMPUTE", "LDS")]), "'m' is a COMPUTE, which runs on MMA_UNIT"),
        (LoopBody([OpNode("m", "MMA", "LDS")]), "has tag 'MMA'"),
        (LoopBody([generic("a", "VALUE")]), "undeclared resource 'VALUE'; did you mean 'VALU'"),
        (LoopBody([generic("a", vgpr_kill=-1)]), "op 'a' has vgpr_kill -1"),
        (LoopBody([generic("a", latency=1.5)]), "latency 1.5, which is not an integer"),
        (LoopBody([generic("a", latency=2**40)]), "which must be at most"),
        (LoopBody([generic("a", k_offset="K2")]), "k_offset 'K2'"),
        (LoopBody([A, A]), "name 'a' is used twice"),
        (LoopBody([A], [], {"VALU": 0}), "'VALU' has capacity 0, which must be at least 1"),
    ],
)
def test_validate_names_the_culprit(body, message):
    with pytest.raises(ValueError, match=message) as raised:
        body.validate()
    assert isinstance(raised.value, RenError)


def test_defaults():
    body = LoopBody([generic("a", latency=9)], [DepEdge(0, 0, distance=1)])
    body.validate()
    assert body.ops[0].occupancy == 9
    assert (body.capacity("VALU"), body.capacity("LDS")) == (1, None)


def test_alap_is_not_clamped():
    assert example("chain3").compute_alap(200) == [-36, 164, 184]


OP = {"name": "a", "tag": "GENERIC", "resource": "VALU"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "must be a JSON object"),
        ({}, "has no 'ops'"),
        ({"ops": 3}, "'ops' must be a list"),
        ({"ops": [], "resources": {"X": True}}, "capacity True, which is not an integer"),
        ({"ops": [OP | {"latncy": 1}]}, "unknown key 'latncy'; did you mean 'latency'"),
        ({"ops": [{"name": "a"}]}, "op 0 needs a string for 'tag'"),
        ({"ops": [OP | {"k_offset": []}]}, "k_offset"),
        ({"ops": [OP], "edges": [{"from": "a", "to": "b"}]}, "edge 0 names the unknown op 'b'"),
    ],
)
def test_bad_json(data, message):
    with pytest.raises(ValueError, match=message):
        LoopBody.from_json(json.dumps(data))


def test_json_syntax_errors_are_located():
    with pytest.raises(RenError, match="<json>:2:10: error: not valid JSON"):
        LoopBody.from_json('{\n "ops": [,]}')


def test_orderings_and_the_heuristic_import_nothing_heavy():
    program = (
        "import sys, ren.loops as loops;"
        "body = loops.LoopBody([loops.OpNode('a', 'COMPUTE', 'MMA_UNIT', 3)]);"
        "loops.modulo_schedule(body, budget=0), loops.optimal_schedule(body);"
        "print(sorted({'xdsl', 'numpy', 'pysat'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
