from xml.etree import ElementTree

import pytest

from ren import loops
from ren.driver import parse, print_ir, run_pipeline
from ren.errors import RenError
from ren.translate import EXPORTERS, IMPORTERS
from support.loop_bodies import EXAMPLES, NAMES, example, expected, generic


def imported(name):
    return IMPORTERS["loop-json"]((EXAMPLES / f"{name}.json").read_text(), name)


def witness(name):
    expect, body = expected(name), example(name)
    return body, loops.ModuloSchedule.of(body, expect["ii"], expect["witness"]["start"])


@pytest.mark.parametrize("name", NAMES)
def test_a_body_survives_the_dialect(name):
    text = EXPORTERS["loop-json"](parse(print_ir(imported(name))))
    assert loops.LoopBody.from_json(text) == example(name)


def test_the_table_merges_rows_and_wraps_around():
    assert loops.reservation_table(*witness("divider_gap6")).splitlines()[1:] == [
        "row   DIV (1)  ALU (1)  MEM (unlimited)",
        "0-3   div0[0]  .        .",
        "4     div2[1]  add0[0]  .",
        "5-7   div2[1]  .        .",
        "8     div1[0]  .        store[1]",
        "9-11  div1[0]  .        .",
        "12    .        add1[0]  .",
        "13    .        .        .",
    ]
    assert loops.reservation_table(*witness("biquad13")).count("]x3") == 4


def test_the_chart_has_a_bar_for_each_op_of_each_iteration_and_escapes_names():
    body = loops.LoopBody([generic('<a & "b">', latency=5, occupancy=2), generic("c")])
    body.edges.append(loops.DepEdge(0, 1))
    schedule = loops.modulo_schedule(body)
    chart = ElementTree.fromstring(loops.gantt_chart((body, schedule)))
    bars = [each for each in chart.iter() if each.get("height") == "14"]
    assert len(bars) == 2 * (schedule.stages + 1)
    first, second = (float(bar.get("x")) for bar in bars[:2])
    assert (second - first) / float(bars[0].get("width")) == pytest.approx(schedule.ii / 2, 0.01)
    assert '<a & "b"> (VALU)' in [each.text for each in chart.iter()]
    assert r'label="<a & \"b\">\nVALU' in loops.dependence_graph(body)


def test_the_graph_marks_the_critical_cycle():
    red = [
        line
        for line in loops.dependence_graph(example("divider_gap6")).split("\n")
        if "red" in line
    ]
    assert [line.split(" [")[0].strip() for line in red] == [
        "n0 -> n1",
        "n1 -> n2",
        "n2 -> n3",
        "n3 -> n0",
    ]


def test_a_low_loop_is_explained_by_the_schedule_that_it_carries():
    module = parse((EXAMPLES / "axpy.loom").read_text())
    assert "(proved optimal within" in EXPORTERS["report"](module)
    run_pipeline(module, "modulo-schedule{machine=zen2 max-stages=3}")
    chart = EXPORTERS["svg"](parse(print_ir(module)))
    assert "in @axpy: II 3 (proved optimal within 15 registers and 3 stages), 3 stages" in chart


def test_exporters_need_a_loop():
    with pytest.raises(RenError, match=r"the input has no loop\.body"):
        EXPORTERS["svg"](parse(""))
    with pytest.raises(RenError, match="holds one loop, but the input has 2"):
        EXPORTERS["loop-json"](parse("loop.body @a {}\nloop.body @b {}"))


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("order-loops{scheduler=greedy max-vgpr=3}", "scheduler=greedy takes no max-vgpr"),
        ("order-loops{max-vgpr=-1}", "max_vgpr must be an integer of at least 0"),
        ("modulo-schedule{max-stages=33}", "max-stages must be from 1 to 32"),
        ("modulo-schedule{machine=z80}", "unknown machine 'z80'"),
        ("modulo-schedule{register-limit=2}", "chain3:1:1: error: no schedule fits 2 registers"),
        ("derive-sync", "chain3:1:1: error: half 0 must end with a COMPUTE"),
    ],
)
def test_what_the_passes_refuse(pipeline, message):
    with pytest.raises(RenError, match=message):
        run_pipeline(imported("chain3"), pipeline)
