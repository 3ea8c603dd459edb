"""Loop JSON and machine TOML: version 1 opens whole, also as people and their tools write it.

Commit 1a73dfd wrote `loop.json`, and with `machine.toml` it wrote `loop-scheduled.loom`.
"""

import json
import re
from pathlib import Path

import pytest

from ren.backends.run_low import run_low
from ren.driver import parse_file, print_ir, run_pipeline
from ren.errors import RenError
from ren.loops import DepEdge, LoopBody, OpNode
from ren.loops.machine import Cost, Machine, Rule
from ren.passes.loop.machines import machine_named

V1 = Path(__file__).with_name("v1")
JSON, TOML = (V1 / "loop.json").read_text(), (V1 / "machine.toml").read_text()
BODY = LoopBody(
    [
        OpNode("x", "GLOBAL_LOAD", "GLOBAL_MEM", 40, 2, 3, 1, 0, 1, 2, "K_NEXT", 4, 5),
        OpNode("sum", "GENERIC", "Fma", latency=4),
    ],
    [DepEdge(0, 1), DepEdge(1, 0, "ANTI", distance=2, latency=7)],
    {"Fma": 2, "GLOBAL_MEM": None},
    "sample",
)
MACHINE = Machine(
    {"memory": 2, "alu": None},
    {"vector": (16, 256), "scalar": (15, 64)},
    [
        Rule({"load", "store"}, ["f32", "f64"], "vector", Cost("memory", 7, 3), 128),
        Rule(set(), [], None, Cost("alu", 1, 1), None),
    ],
)


def with_floats(text):
    return re.sub(r"(?<=[:=] )\d+", r"\g<0>.0", text)


def in_lower_case(text):
    return re.sub(r'"(tag|kind|k_offset)": "\w+"', lambda found: found[0].lower(), text)


def machine_from(text, folder):
    (path := folder / "mine.toml").write_text(text, encoding="utf-8")
    return machine_named(str(path))


@pytest.mark.parametrize(
    "text",
    [JSON, with_floats(JSON), in_lower_case(JSON), "\ufeff" + JSON, BODY.to_json()],
    ids=["version 1", "whole floats", "lower case", "BOM", "today's"],
)
def test_loop_json_opens(text):
    body = LoopBody.from_json(text)
    assert body == BODY
    assert json.loads(body.to_json()) == {"version": 1} | json.loads(JSON)
    assert ".0" not in body.to_json()


@pytest.mark.parametrize(
    "text",
    [TOML, with_floats(TOML), "\ufeff" + TOML, "version = 1\n" + TOML],
    ids=["version 1", "whole floats", "BOM", "today's"],
)
def test_machine_toml_opens(text, tmp_path):
    assert machine_from(text, tmp_path) == MACHINE


def test_a_schedule_of_version_1_is_carried_out(monkeypatch):
    monkeypatch.chdir(V1)
    module = parse_file("loop-scheduled.loom")
    arguments = ["2.0", "f64:1*24", "f64:3*24", "24"]
    expected = run_low(module, None, arguments, "python")
    run_pipeline(module, "pipeline-loops")
    assert print_ir(module).count("= fma") > 1
    assert run_low(module, None, arguments, "python") == expected


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("2", "has version 2, but this Ren reads only up to version 1"),
        ("0", "has version 0, which is not a positive integer"),
        ("true", "has version True, which is not a positive integer"),
        ('"1"', "has version '1', which is not a positive integer"),
    ],
)
def test_another_version_is_refused_before_its_keys_are(version, message, tmp_path):
    with pytest.raises(RenError, match=f"<json>:1:1: error: the loop {message}"):
        LoopBody.from_json(f'{{"new": [], "version": {version}}}')
    with pytest.raises(RenError, match=f"mine.toml:1:1: error: the machine model {message}"):
        machine_from(f"new = []\nversion = {version}", tmp_path)


@pytest.mark.parametrize("latency", ["4.5", "1e999"])
def test_other_floats_are_refused(latency, tmp_path):
    with pytest.raises(RenError, match=r"has latency .*, which is not an integer"):
        LoopBody.from_json(JSON.replace('"latency": 4,', f'"latency": {latency},'))
    with pytest.raises(RenError, match="needs an integer for 'latency'"):
        machine_from(TOML.replace("latency = 7", f"latency = {latency}"), tmp_path)


def test_an_unknown_tag_is_quoted_as_written():
    with pytest.raises(RenError, match="has tag 'general', which is none of"):
        LoopBody.from_json(JSON.replace("GENERIC", "general"))
