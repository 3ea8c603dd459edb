"""The graph of a `low` loop has the memory dependences that it must, and no more."""

import pytest

from ren.driver import parse
from ren.errors import RenError
from ren.loops.machine import shipped_machines
from ren.passes.loop.dependences import LoopModel
from ren.passes.loop.finding import low_loops
from ren.passes.loop.iteration import Iteration
from ren.passes.loop.machines import machine_named

LOOP = """
low.func.def target<ren.portable> @f(%p: reg<ren.ptr>, %q: reg<ren.ptr>, %n: reg<ren.s : {T}>,
    %v: reg<ren.v : vector<4xi64>>, %k: reg<ren.s : i64>) asm {{
  %one = const.{T} 1
  %four = const.{T} 4
  %nine = const.{T} 9
  %minus = const.i64 -1
  low.scf.for unsigned [%one to %{upper} step %{step}] do(%i: reg<ren.s : {T}>) {{
    {body}
  }}
  return
}}
"""


def model(body, step="one", upper="n", counter="i64", machine="zen2"):
    text = LOOP.format(body=body.replace("; ", "\n"), step=step, upper=upper, T=counter)
    return LoopModel(Iteration(low_loops(parse(text))[0]), machine_named(machine))


def distances(*arguments, **options):
    """From the load to the store and back, for a body that ends in those two."""
    body = model(*arguments, **options).body
    load, store = len(body.ops) - 2, len(body.ops) - 1
    found = {(edge.producer, edge.consumer): edge.distance for edge in body.edges}
    return found.get((load, store)), found.get((store, load))


SAME = "%x = load.i64 %p, %i; store.i64 %k, %p, %i"
VECTORS = "%x = load.v4i64 %p, %i; store.v4i64 %v, %p, %i"
INDEXED = "; %x = load.i64 %p, %j; store.i64 %k, %p, %j"


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        (SAME, {}, (0, None)),
        (SAME + " {offset = 3}", {}, (None, 3)),
        (SAME + " {offset = -2}", {}, (2, None)),
        (SAME + " {offset = 3}", {"step": "four"}, (None, None)),
        (SAME + " {offset = 7}", {"upper": "nine"}, (None, 7)),
        (SAME + " {offset = 8}", {"upper": "nine"}, (None, None)),
        (SAME, {"step": "n"}, (0, None)),
        (SAME + " {offset = 3}", {"step": "n"}, (None, 1)),
        (VECTORS, {}, (0, 1)),
        (VECTORS, {"step": "four"}, (0, None)),
        (VECTORS, {"step": "n"}, (0, 1)),
        (VECTORS + " {offset = 9}", {"step": "four"}, (None, 2)),
        ("%x = load.i64 %p, %k; store.i64 %k, %p, %k", {}, (0, 1)),
        ("%x = load.i64 %p, %k; store.i64 %k, %p, %k {offset = 1}", {}, (None, None)),
        ("%j = mul.i64 %i, %minus" + INDEXED + " {offset = -2}", {}, (None, 2)),
        ("%j = mul.i64 %i, %k" + INDEXED, {}, (0, 1)),
        ("%j = mul.i64 %i, %k" + INDEXED + " {offset = 1}", {}, (1, 1)),
        ("%j = shl_imm.i64 %i {shift = 60}" + INDEXED, {}, (0, 2)),
        ("%j = zext.i32.i64 %i" + INDEXED, {"counter": "i32", "step": "n"}, (0, None)),
        (
            "%w = mul.i32 %i, %four; %j = zext.i32.i64 %w" + INDEXED,
            {"counter": "i32", "step": "n"},
            (0, 1),
        ),
        ("%x = load.i64 %p, %i; store.i64 %k, %q, %i", {}, (0, 1)),
        ("%x = load.i64 %p, %i {stream = 1}; store.i64 %k, %q, %i", {}, (0, 1)),
        ("%x = load.i64 %p, %i {stream = 1}; store.i64 %k, %q, %i {stream = 2}", {}, (None, None)),
        ("%x = load.i64 %p, %i; %y = load.i64 %q, %i", {}, (None, None)),
        ("%x = load.i64<volatile> %p, %i; %y = load.i64 %q, %i", {}, (0, 1)),
        ("%j = const.v4i32 0; %x = gather.v4i64 %p, %j; store.i64 %k, %p, %i", {}, (0, 1)),
    ],
)
def test_distances(body, options, expected):
    assert distances(body, **options) == expected


@pytest.mark.parametrize(
    ("machine", "reserved", "width"), [("zen2", 2, 1), ("neoverse-v2", 4, 2), ("sm90", 20, 8)]
)
def test_invariants_take_registers(machine, reserved, width):
    body = "%c = const.v4i64 1; %x = add.v4i64 %v, %c; store.v4i64 %x, %p, %i"
    found = model(body, machine=machine)
    assert (found.reserved, found.body.ops[0].vgpr_def) == (reserved, width)


def test_the_shipped_machines():
    assert {"mi355x", "neoverse-v2", "sm90", "zen2", "zen5"} < set(shipped_machines())
    assert machine_named("MI355X").resources == machine_named("mi355x").resources
    zen2 = machine_named("zen2")
    assert zen2.cost("fma", "f64", 4, 256) == ("fma", 5, 1)
    assert zen2.cost("fma", "f64", 8, 512) == ("fma", 5, 2)
    assert zen2.cost("add", "i64", 1, 64) == ("alu", 1, 1)
    with pytest.raises(RenError, match="unknown machine 'zen22'; did you mean 'zen2'"):
        machine_named("zen22")


MODEL = """[resources]
alu = 1
[registers]
vector = { count = 4, bits = 64 }
[[instructions]]
resource = "alu"
latency = 1
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("alu = 1", "alu = ", ":2:7: error: not valid TOML"),
        ("alu = 1", "alu = 0", r":1:1: error: \[resources\] has alu = 0"),
        ("count = 4, ", "", "register file 'vector' needs an integer for 'count'"),
        ('"alu"', '"alus"', ":5:1: error: this rule has the unknown resource 'alus'; did you mean"),
        ("[resources]", 'extends = "zen33"\n[resources]', "unknown machine 'zen33'; did you mean"),
        ("[resources]", "[core]\nwidth = 4\n[resources]", "needs an integer for 'window'"),
        ("latency", "latncy", "unknown key 'latncy'; did you mean 'latency'"),
        ("latency = 1", 'latency = 1\nopcodes = ["fmad"]', "unknown opcode 'fmad'"),
        ("latency = 1", 'latency = 1\nopcodes = ["fma"]', "must end with a rule for all other"),
        ("latency = 1", 'latency = 1\nfile = "scalar"', "unknown file 'scalar'"),
    ],
)
def test_faulty_machine_models(tmp_path, old, new, message):
    (path := tmp_path / "mine.toml").write_text(MODEL.replace(old, new))
    with pytest.raises(RenError, match=message):
        machine_named(str(path))
