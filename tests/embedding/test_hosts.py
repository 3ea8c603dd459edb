"""Ring ops among a host's own."""

import pytest
from click.testing import CliRunner
from xdsl.dialects.builtin import IndexType, IntegerAttr

import ren
from ren import Poly, RenError, RingSpec, hosting
from ren.errors import listening
from ren.tools import run
from ren.translate.native import ObjectFile
from support.c_programs import c_main, run_c, save
from support.exact import Exact

RING = RingSpec(8, [17, 97])
X, Y = [3, 1, 4, 1, 5, 9, 2, 6], [2, 7, 1, 8, 2, 8, 1, 8]
TYPES = """!c = !ring.poly<8, [17, 97], coeff>
!p = !ring.poly<8, [17, 97]>
!low = !ring.poly<8, [97], coeff>
"""
LOOP = f"""{TYPES}func.func @walk(%x: !c, %y: !p) -> (!p, !c, !low, !c) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = arith.constant 3 : index
  %step = ring.mul %x, %y : !c, !p -> !p
  %dead = ring.neg %x : !c
  %last = scf.for %i = %zero to %trips step %one iter_args(%acc = %x) -> (!c) {{
    %second = arith.cmpi eq, %i, %one : index
    %next = scf.if %second -> (!c) {{
      %five = ring.constant 5 : !c
      %turned = ring.rotate %five, 3 : !c
      scf.yield %turned : !c
    }} else {{
      %product = ring.mul %acc, %step : !c, !p -> !p
      %held = ring.intt %product : !p -> !c
      scf.yield %held : !c
    }}
    %sum = ring.add %next, %acc : !c
    scf.yield %sum : !c
  }}
  %total = ring.add %last, %y : !c, !p -> !p
  %limb = ring.to_ring %last : !c -> !low
  func.return %total, %last, %limb, %x : !p, !c, !low, !c
}}"""
COUNTED = f"""{TYPES}func.func @power(%x: !c, %trips: index) -> !c {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %last = scf.for %i = %zero to %trips step %one iter_args(%acc = %x) -> (!c) {{
    %square = ring.mul %acc, %acc : !c
    scf.yield %square : !c
  }}
  func.return %last : !c
}}"""


def after(pipeline, text):
    ren.run_pipeline(module := ren.parse(text), pipeline)
    return ren.print_ir(module)


def walked():
    acc = x = Exact.of(X, RING)
    y = Exact.of(Y, RING)
    for i in range(3):
        acc = acc + ((x * 0 + 5).rotate(3) if i == 1 else acc * x * y)
    return [each.tolist() for each in (acc + y, acc, acc.to_quotient_ring(RING[1:]), x)]


@pytest.mark.parametrize(
    ("pipeline", "device"),
    [
        ("", "cpu"),
        ("outline-ring,outline-ring", "python"),
        ("outline-ring,ren-optimize", "python"),
        ("ren-pipeline", "python"),
        ("ren-optimize,ring-to-low", "cpu"),
    ],
)
def test_a_loop_runs_at_every_stage(pipeline, device):
    text = after(pipeline, LOOP)
    assert "scf.for" in text and "scf.if" in text
    results = ren.compile(text, device=device)(Poly(X, RING, device), Poly(Y, RING, device))
    assert [result.tolist() for result in results] == walked()


def test_lowering_does_not_choose_between_entries():
    other = "func.func @other(%x: !c) -> !c { func.return %x : !c }"
    text = COUNTED.replace("ring.mul %acc, %acc", "ring.neg %acc") + other
    lowered = ren.parse(after("ren-pipeline,ring-to-low", text))
    with pytest.raises(RenError, match=r"several functions \(power, other\)"):
        ren.compile(lowered)
    assert ren.compile(lowered, "other")(Poly(X, RING))[0].tolist() == X


def test_ring_ops_in_a_hosts_own_kind_of_function():
    body = '^bb0(%x: !c): %n = ring.neg %x : !c "test.termop"(%n) : (!c) -> ()'
    text = f'{TYPES}"test.op"() ({{ {body} }}) : () -> ()'
    with pytest.raises(RenError, match="4:1: error: ring ops cannot be compiled in test"):
        ObjectFile(ren.parse(text))
    assert "int ren_host_ring0(" in ObjectFile(ren.parse(after("outline-ring", text))).header()


def test_ren_run():
    arguments = ["--arg", str(X), "--arg", str(Y), "--check"]
    result = CliRunner().invoke(run.main, arguments, input=LOOP)
    assert (result.exit_code, result.stdout) == (0, "".join(f"{each}\n" for each in walked()))


@pytest.mark.parametrize("pipeline", ["", "ren-optimize,ring-to-low"])
def test_xdsls_interpreter_takes_the_hosts_own_arguments(pipeline):
    machine, x = hosting.interpreter(ren.parse(after(pipeline, COUNTED))), Exact.of(X, RING)
    (result,) = machine.call_op("power", (Poly(X, RING), IntegerAttr(2, IndexType())))
    assert result.tolist() == (x * x * x * x).tolist()
    with pytest.raises(RenError, match="needs a Poly in each of the rings"):
        machine.call_op("power", (Poly(X, RING[:1]), IntegerAttr(1, IndexType())))


@pytest.mark.parametrize(("attributes", "trips"), [("", 0), (" {unsignedCmp}", 3)])
def test_a_hosts_loop_compares_as_it_says(attributes, trips):
    text = f"""func.func @count(%lower: i8, %upper: i8) -> i8 {{
      %zero = arith.constant 0 : i8
      %one = arith.constant 1 : i8
      %n = "scf.for"(%lower, %upper, %one, %zero) ({{
      ^bb0(%i: i8, %sum: i8):
        %next = arith.addi %sum, %one : i8
        scf.yield %next : i8
      }}){attributes} : (i8, i8, i8, i8) -> i8
      func.return %n : i8
    }}"""
    bounds = IntegerAttr(126, 8), IntegerAttr(-127, 8)
    assert hosting.interpreter(ren.parse(text)).call_op("count", bounds) == (IntegerAttr(trips, 8),)


def test_a_c_host_links_the_outlined_code(tmp_path):
    with pytest.raises(RenError, match=r"4:1: error: .*--outline-ring"):
        ObjectFile(ren.parse(COUNTED))
    with listening((heard := []).append):
        save(ObjectFile(ren.parse(after("outline-ring", COUNTED))), tmp_path, "power")
    assert "left to its own compiler" in str(*heard)
    body = """static _Alignas(64) char space[REN_POWER_RING0_WORKSPACE_SIZE];
    uint64_t x[16] = {1, 1, [8] = 1, 1}, y[16];
    ren_power_ring0(x, y, space, sizeof space); ren_power_ring0(y, x, space, sizeof space);
    for (int i = 8; i < 14; i++) printf("%d ", (int)x[i]);"""
    assert run_c(tmp_path, c_main(["power"], body)) == b"1 4 6 4 1 0 "


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COUNTED, "4:1: error: only polys can be arguments and results, not index"),
        (LOOP.replace("constant 1 :", "constant 0 :"), "10:11: error: .*step that is not positive"),
        (
            LOOP.replace("constant 1 :", "constant -1 :").replace("constant 3 :", "constant -3 :"),
            "10:11: error: 'scf.for' has a step that is not positive",
        ),
        (
            LOOP.replace("%dead = ring.neg %x : !c", '"test.op"() : () -> ()'),
            "9:3: error: xdsl's interpreter cannot run 'test.op'",
        ),
    ],
)
def test_what_cannot_run_is_located(text, message):
    with pytest.raises(RenError, match=message):
        ren.compile(text, device="python")(Poly(X, RING), Poly(Y, RING))
