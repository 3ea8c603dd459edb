"""Calls and loops over polys, at every stage. CALL_SEEDS=first:end runs other programs."""

import os
import re
import signal
import threading

import pytest

import ren
from ren import Poly, RenError
from ren.backends.cpu import runtime
from ren.translate.native import ObjectFile
from support.c_programs import c_main, call_of, run_c, save, words
from support.call_programs import CallProgram
from support.ring_text import after, run_text
from support.small_ring import X, poly

TYPES = "!c = !ring.poly<8, [17, 97], coeff>\n"


def seeds(first, count):
    chosen = os.environ.get("CALL_SEEDS")
    return range(*map(int, chosen.split(":"))) if chosen else range(first, first + count)


def polys_of(program, device="python"):
    return [Poly(values, ring, device) for values, ring in program.inputs]


@pytest.mark.parametrize("seed", seeds(0, 12))
def test_the_passes_keep_the_values(seed):
    program = CallProgram(seed)
    for pipeline in ("", "form-routines", "ren-pipeline", "ren-optimize"):
        assert run_text(after(program.text, pipeline), polys_of(program)) == program.expected


@pytest.mark.parametrize("seed", seeds(20, 12))
def test_native_code_on_several_threads(seed, monkeypatch):
    monkeypatch.setenv("REN_THREADS", str(1 + seed % 3))
    monkeypatch.setattr(runtime, "BYTES_PER_THREAD", 1)
    monkeypatch.setattr(runtime, "WORDS_PER_SLICE", 64 * (1 + seed % 5))
    program = CallProgram(seed)
    text = after(program.text, ["", "", "ren-pipeline", "ren-optimize,ring-to-low"][seed % 4])
    compiled = ren.compile(text, device="cpu", optimize=seed % 5 > 0)
    assert isinstance(compiled._executable, runtime.NativeProgram)
    for _ in range(2):
        assert [
            p.clone("python").tolist() for p in compiled(*polys_of(program))
        ] == program.expected


@pytest.mark.parametrize("seed", seeds(40, 4))
def test_objects(seed, tmp_path):
    program = CallProgram(seed)
    module = ren.parse(after(program.text, "ren-optimize,ring-to-low" if seed % 2 else ""))
    save(ObjectFile(module, entry="main"), tmp_path, "main")
    reference = ren.compile(program.text, device="python")
    arrays = [
        p.residues(to) for p, (_, to) in zip(polys_of(program), reference.inputs, strict=True)
    ]
    source = c_main(["main"], call_of("ren_main", reference, 1) + call_of("ren_main", reference, 3))
    assert run_c(tmp_path, source, 2 * words(arrays)) == 2 * words(reference.run(*arrays))


def counted(trips):
    return f"""{TYPES}func.func @f(%x: !c) -> !c {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %trips = arith.constant {trips} : index
      %sum = scf.for %i = %zero to %trips step %one iter_args(%a = %x) -> (!c) {{
        %next = ring.add %a, %x : !c
        scf.yield %next : !c
      }}
      func.return %sum : !c
    }}"""


def test_a_loop_costs_the_same_however_often_it_runs():
    short, long = (ren.compile(counted(trips), device="cpu") for trips in (7, 1_000_001))
    assert len(long._executable.linked.steps) == len(short._executable.linked.steps)
    assert long(poly(X))[0] == poly(X) * 1_000_002


@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_stops_between_calls_and_the_next_run_is_right(threads, monkeypatch):
    monkeypatch.setenv("REN_THREADS", threads)
    monkeypatch.setattr(runtime, "BYTES_PER_THREAD", 1)
    endless, x = ren.compile(counted(10**15), device="cpu"), poly(X, device="cpu")
    for _ in range(2):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            endless(x)
    assert ren.compile(counted(9), device="cpu")(x)[0] == x * 10


def test_a_program_that_was_interrupted_runs_rightly_again(monkeypatch):
    monkeypatch.setattr(runtime, "WORDS_PER_SLICE", 64)
    program, x = ren.compile(counted(50), device="cpu"), poly(X, device="cpu")
    walk, slices = program._executable._walk, iter(range(20))

    def interrupted(*arguments):
        if next(slices, 0) == 19:
            raise KeyboardInterrupt
        return walk(*arguments)

    monkeypatch.setattr(program._executable, "_walk", interrupted)
    with pytest.raises(KeyboardInterrupt):
        program(x)
    assert program(x)[0] == x * 51


def test_buffers_are_reused_along_a_chain():
    def chain(length):
        calls = [f"%v{i + 1} = func.call @step(%v{i}) : (!c) -> !c" for i in range(length)]
        text = f"""{TYPES}func.func private @step(%x: !c) -> !c {{
          %y = ring.add %x, %x : !c
          func.return %y : !c
        }}
        func.func @main(%v0: !c) -> !c {{ {" ".join(calls)} func.return %v{length} : !c }}"""
        return ren.compile(text, device="cpu")

    assert chain(300)._executable.linked.workspace == chain(4)._executable.linked.workspace
    assert chain(300)(poly(X))[0] == poly(X) * 2**300


def test_calls_may_nest_deeply():
    text = f"{TYPES}func.func private @f0(%x: !c) -> !c {{ func.return %x : !c }}"
    for level in range(1, 200):
        text += f"""func.func private @f{level}(%x: !c) -> !c {{
          %y = func.call @f{level - 1}(%x) : (!c) -> !c
          %z = ring.add %y, %x : !c
          func.return %z : !c
        }}"""
    assert run_text(text, [poly(X)], "cpu", entry="f199") == [(poly(X) * 200).tolist()]


TURN = f"""{TYPES}func.func private @turn(%k: !ring.int, %x: !c) -> !c {{
  %y = ring.automorphism %x, %k : !c, !ring.int -> !c
  func.return %y : !c
}}
func.func @main(%x: !c) -> !c {{
  %k = ring.constant 3 : !ring.int
  %y = func.call @turn(%k, %x) : (!ring.int, !c) -> !c
  %z = func.call @turn(%k, %y) : (!ring.int, !c) -> !c
  func.return %z : !c
}}"""


@pytest.mark.parametrize(
    "pipeline", ["", "ren-pipeline", "ren-optimize", "ren-optimize,ring-to-low"]
)
def test_an_exponent_must_be_odd_at_every_stage(pipeline):
    text = after(TURN, pipeline)
    assert run_text(text, [poly(X)], "cpu") == [poly(X).automorphism(9).tolist()]
    with pytest.raises(RenError, match=r":\d+:\d+: error: @turn needs an odd exponent, not 4"):
        ren.compile(text.replace("ring.constant 3", "ring.constant 4"))
    with pytest.raises(RenError, match=r"only polys can be arguments|takes integers"):
        ren.compile(text, "turn")


def test_a_loop_that_no_counter_could_count_is_refused():
    text = counted(2**64).replace("index", "i128").replace("(!c) {", "(!c) : i128 {")
    with pytest.raises(RenError, match=r":6:\d+: error: a loop can run at most"):
        ren.compile(text, device="cpu")


@pytest.mark.parametrize("pipeline", ["", "ren-optimize", "ren-pipeline,ring-to-low"])
def test_a_callee_may_hold_the_bounds_of_a_loop_that_is_gone(pipeline):
    text = TURN.replace("  %y = ring.auto", "  %bound = arith.constant 0 : index\n  %y = ring.auto")
    assert run_text(after(text, pipeline), [poly(X)], "cpu") == [poly(X).automorphism(9).tolist()]


@pytest.mark.parametrize("passes", ["form-routines", "outline-ring", "ren-optimize"])
def test_functions_that_nested_passes_make_get_names_of_their_own(passes):
    text = counted(3)
    for name, callee, op in ("g", "f", "add"), ("main", "g", "sub"):
        text += f"""func.func @{name}(%x: !c) -> !c {{
          %y = func.call @{callee}(%x) : (!c) -> !c
          %z = ring.{op} %x, %y : !c
          func.return %z : !c
        }}"""
    nested = after(text, f"func.func({passes})")
    assert nested.count("func.func") == after(text, passes).count("func.func")
    assert run_text(nested, [poly(X)]) == [(poly(X) * -4).tolist()]


@pytest.mark.parametrize("pipeline", ["simplify", "ren-pipeline,ring-to-low"])
def test_an_integer_may_be_used_in_and_around_a_loop(pipeline):
    scaled = "ring.scale {}, %k : !c, !ring.int -> !c".format
    text = counted(3).replace("ring.add %a, %x : !c", scaled("%a"))
    text = text.replace("%sum =", f"%k = ring.constant 2 : !ring.int\n%y = {scaled('%x')}\n%all =")
    text = text.replace("%a = %x", "%a = %y")
    text = text.replace("func.return", f"%sum = {scaled('%all')}\nfunc.return")
    assert run_text(after(text, pipeline), [poly(X)]) == [(poly(X) * 32).tolist()]


@pytest.mark.parametrize("pipeline", ["ren-optimize", "ren-pipeline", "ren-optimize,ring-to-low"])
def test_what_general_passes_leave_of_planned_routines_still_runs(pipeline):
    text = after(TURN, f"{pipeline},inline,cse,symbol-dce")
    assert run_text(text, [poly(X)], "cpu") == [poly(X).automorphism(9).tolist()]


def test_a_launch_cannot_yield_an_operand():
    text = re.sub(r"limb.yield %\w+", "limb.yield %k", after(TURN, "ren-optimize"))
    with pytest.raises(RenError, match=r":\d+:\d+: error: .*yields only what it computes"):
        ren.compile(text)
