"""Pictures, as Graphviz itself reads them."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ren import Poly, RingSpec, driver
from ren.engine.schedule import apply_rewrites
from ren.ir import Node, picture
from ren.passes.pipelines import RING_PIPELINES
from ren.translate import loops
from ren.translate.pictures import to_dot
from support.tools import require

RING = RingSpec(8, (17, 97))
SQUARE = """
!c = !ring.poly<8, [17, 97], coeff>
!p = !ring.poly<8, [17, 97]>
func.func @square(%x: !c, %y: !c) -> !p {
  %d = ring.sub %x, %y : !c
  %p = ring.mul %d, %d : !c -> !p
  return %p : !p
}"""


def graphviz(text, form):
    done = subprocess.run([require("dot"), f"-T{form}"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def read(text):
    """The first line of each label: of all vertices, of each cluster's, and of each edge's ends."""
    graph = json.loads(graphviz(text, "dot_json"))
    objects = graph.get("objects", [])
    heads = [item["label"].split("\\n")[0] for item in objects]
    clusters = [
        (heads[i], [heads[k] for k in o["nodes"]]) for i, o in enumerate(objects) if "nodes" in o
    ]
    edges = [(heads[edge["tail"]], heads[edge["head"]]) for edge in graph.get("edges", [])]
    return heads[len(clusters) :], clusters, edges


def svg_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_each_op_is_a_vertex_and_each_operand_an_edge():
    vertices, clusters, edges = read(to_dot(driver.parse(SQUARE)))
    sub, mul = "%d = ring.sub", "%p = ring.mul"
    assert (vertices, clusters) == (["%x", "%y", sub, mul, "func.return"], [])
    assert edges == [("%x", sub), ("%y", sub), (sub, mul), (sub, mul), (mul, "func.return")]


@pytest.mark.parametrize("pipeline", RING_PIPELINES)
def test_after_every_step(pipeline):
    module = driver.parse(SQUARE)
    for step in RING_PIPELINES[pipeline]:
        driver.run_pipeline(module, f"builtin.module({step})")
        ops = list(module.body.block.first_op.body.walk())
        kernels = [op for op in ops if op.regions]
        vertices, clusters, edges = read(to_dot(module))
        assert [len(members) for _, members in clusters] == [len(k.body.ops) for k in kernels]
        assert len(vertices) == 2 + len(ops) - len(kernels)
        assert len(edges) == sum(len(op.operands) for op in ops)
    assert clusters


def test_functions_and_host_regions_are_clusters():
    host = """func.func @host(%x: !c, %n: index) -> !c {
      %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> (!c) {
        %s = ring.add %a, %x : !c
        scf.yield %s : !c
      }
      return %r : !c
    }"""
    _, clusters, edges = read(to_dot(driver.parse(SQUARE + host)))
    assert [name for name, _ in clusters] == ["@square", "@host", "%r = scf.for"]
    assert {("%x", "%s = ring.add"), ("scf.yield", "%r = scf.for")} <= set(edges)


def test_names_are_text():
    module = driver.parse(SQUARE.replace("@square", r'@"a\"]; x -> y <b>&lt;\\N\0A"'))
    assert r'@a"]; x -> y <b>&lt;\N?' in svg_texts(graphviz(to_dot(module), "svg"))


def test_an_empty_module():
    assert read(to_dot(driver.parse(""))) == ([], [], [])


def test_loops_are_drawn_as_dependences():
    module = driver.parse_file(Path(__file__).parents[2] / "examples/loops/axpy.loom")
    assert to_dot(module) == loops.to_dot(module)


def square():
    x = Poly(list(range(8)), RING, "python")
    return (x * x).node


def test_a_node_draws_itself():
    require("dot")
    texts = svg_texts(square()._repr_mimebundle_()["image/svg+xml"])
    assert {"MUL", "AS_RING", "n=8, [17, 97], coeff"} <= set(texts)


def test_a_node_draws_its_kernels_as_clusters():
    _, clusters, edges = read(picture.to_dot(apply_rewrites(Node.sink(square()))[0]))
    assert [("NTT" in members, "MUL" in members) for _, members in clusters] == [(1, 0), (0, 1)]
    assert {("AFTER", "SLOT 1"), ("SINK", "AFTER")} <= set(edges)


def test_without_graphviz_a_node_lists_itself(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    bundle = square().copy_to_device("<b>")._repr_mimebundle_()
    assert "%2 = MUL (%1, %1) : n=8, [17, 97]" in bundle["text/plain"]
    assert "DEVICE &lt;b&gt;" in bundle["text/html"]
    assert "image/svg+xml" not in bundle


def test_a_huge_graph_is_cut_short():
    chain = [square()]
    for step in range(2000):
        chain.append(chain[-1] + (step << 20_000))
    for root in chain[-1], Node.sink(*chain):
        listing = picture.to_text(root)
        assert listing.count("\n") < picture.MAX_NODES
        assert "..." in listing
        assert len(picture.to_dot(root)) < 100_000
