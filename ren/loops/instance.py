"""The JSON form of a loop body."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from dataclasses import asdict, fields, replace
from typing import Any, Protocol, TypeVar

from ren.errors import Diagnostic, Location, RenError, did_you_mean
from ren.loops.errors import InvalidBody, LoopError
from ren.loops.parts import K_OFFSETS, DepEdge, DepKind, OpNode, Tag
from ren.loops.stored import VERSION, version_fault, whole_as_integer
from ren.support.files import without_repeats

_OP_DEFAULTS = {field.name: field.default for field in fields(OpNode)}
_COMMA = re.compile(r"\s*,\s*")
_OP_NAMES = ("name", "tag", "resource")
_KEYWORDS = {"tag": tuple(Tag), "kind": tuple(DepKind), "k_offset": K_OFFSETS}
_ALWAYS_WRITTEN = ("latency", "vgpr_def", "vgpr_kill")


class _Body(Protocol):
    ops: list[OpNode]
    edges: list[DepEdge]
    resources: dict[str, int | None]
    name: str

    def validate(self) -> None: ...


Body = TypeVar("Body", bound=_Body)


def read_instance(text: str, file: str, new: Callable[..., Body]) -> Body:
    """The validated body. `about` and `expect` are for people and tests, and are skipped."""
    start, text = Location(file, 1, 1), text.removeprefix("\N{BYTE ORDER MARK}")
    try:
        data = json.loads(text, object_pairs_hook=without_repeats, parse_float=whole_as_integer)
        json.dumps(data, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        problem = f"a string has the escape {error.object[error.start]!a}, which is no character"
        raise LoopError(Diagnostic(problem, start)) from None
    except RenError as error:
        raise LoopError(replace(error.diagnostics[0], location=start)) from None
    except json.JSONDecodeError as error:
        place = Location(file, error.lineno, error.colno)
        raise LoopError(Diagnostic(f"not valid JSON: {error.msg}", place)) from None
    except (RecursionError, ValueError):
        problem = "a number is too long, or lists are nested too deeply"
        raise LoopError(Diagnostic(problem, start)) from None
    try:
        return _read_body(data, new)
    except InvalidBody as error:
        key, index = ("edges", error.edge) if error.op is None else ("ops", error.op)
        places = dict(enumerate(record_locations(text, file, key)))
        where = start if index is None else places.get(index, start)
        error.diagnostics = tuple(replace(each, location=where) for each in error.diagnostics)
        raise


def record_locations(text: str, file: str, key: str) -> list[Location]:
    """Where each item of the list `key` starts in valid JSON."""
    places: list[Location] = []
    line, counted_to = 1, 0
    before_item = re.search(rf'"{key}"\s*:\s*\[\s*(?=[^\s\]])', text)
    while before_item:
        begin = before_item.end()
        line, counted_to = line + text.count("\n", counted_to, begin), begin
        places.append(Location(file, line, begin - text.rfind("\n", 0, begin)))
        before_item = _COMMA.match(text, json.JSONDecoder().raw_decode(text, begin)[1])
    return places


def _read_body(data: Any, new: Callable[..., Body]) -> Body:
    keys = ("version", "name", "about", "resources", "ops", "edges", "expect")
    version = data.get("version", 1) if isinstance(data, dict) else 1
    if fault := version_fault(version) or _record_fault(data, keys, strings=()):
        raise InvalidBody(f"the loop {fault}")
    if "ops" not in data:
        raise InvalidBody("the loop has no 'ops'")
    shapes = {"name": (str, "a string"), "resources": (dict, "an object")}
    for key, (kind, words) in (shapes | dict.fromkeys(("ops", "edges"), (list, "a list"))).items():
        if key in data and not isinstance(data[key], kind):
            raise InvalidBody(f"'{key}' must be {words}")
    body = new(resources=data.get("resources", {}), name=data.get("name", "loop"))
    for index, record in enumerate(data["ops"]):
        if fault := _record_fault(record, _OP_DEFAULTS, strings=_OP_NAMES):
            raise InvalidBody(f"op {index} {fault}", op=index)
        body.ops.append(OpNode(**_with_capitals(record)))
    index_of = {op.name: index for index, op in enumerate(body.ops)}
    body.validate()  # A repeated name is a better complaint than the edge that it breaks.
    body.edges = [_read_edge(i, record, index_of) for i, record in enumerate(data.get("edges", []))]
    body.validate()
    return body


def _read_edge(index: int, record: Any, index_of: dict[str, int]) -> DepEdge:
    keys = ("from", "to", "kind", "distance", "latency")
    if fault := _record_fault(record, keys, strings=("from", "to")):
        raise InvalidBody(f"edge {index} {fault}", edge=index)
    for name in (record["from"], record["to"]):
        if name not in index_of:
            hint = did_you_mean(name, index_of)
            raise InvalidBody(f"edge {index} names the unknown op '{name}'{hint}", edge=index)
    return DepEdge(
        index_of[record["from"]],
        index_of[record["to"]],
        _with_capitals(record).get("kind", DepKind.FLOW),
        record.get("distance", 0),
        record.get("latency"),
    )


def _with_capitals(record: dict[str, Any]) -> dict[str, Any]:
    """Keywords may be in any case. An unknown one stays as written, for the error to quote."""
    return record | {
        key: word
        for key, words in _KEYWORDS.items()
        if (word := str(record.get(key)).upper()) in words
    }


def _record_fault(record: Any, keys: Collection[str], strings: Collection[str]) -> str | None:
    if not isinstance(record, dict):
        return "must be a JSON object"
    for key in record:
        if key not in keys:
            return f"has the unknown key '{key}'{did_you_mean(key, keys)}"
    for key in strings:
        if not isinstance(record.get(key), str):
            return f"needs a string for '{key}'"
    return None


def write_instance(body: _Body) -> str:
    """One op or edge to a line."""
    body.validate()
    ops = [
        {k: v for k, v in asdict(op).items() if k in _ALWAYS_WRITTEN or v != _OP_DEFAULTS[k]}
        for op in body.ops
    ]
    edges = [
        {"from": body.ops[edge.producer].name, "to": body.ops[edge.consumer].name}
        | {"kind": edge.kind, "distance": edge.distance}
        | ({} if edge.latency is None else {"latency": edge.latency})
        for edge in body.edges
    ]
    header = {"version": VERSION, "name": body.name, "resources": body.resources}
    entries = [f'"{key}": {json.dumps(value)}' for key, value in header.items()]
    for key, records in (("ops", ops), ("edges", edges)):
        lines = ",".join(f"\n    {json.dumps(record)}" for record in records)
        entries.append(f'"{key}": [{lines}\n  ]')
    return "{\n  " + ",\n  ".join(entries) + "\n}\n"
