"""Machine models: the resources, registers and timings of a processor, read from a TOML file."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ren.errors import Diagnostic, Location, RenError, did_you_mean
from ren.loops.errors import LoopError
from ren.loops.stored import version_fault, whole_as_integer
from ren.support.files import read_text

_SHIPPED = Path(__file__).with_name("machines")
_ELEMENTS = ("i1", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "ptr")
_LARGEST_NUMBER = 2**20


class RegisterFile(NamedTuple):
    size: int
    bits: int


class Core(NamedTuple):
    """How far an out-of-order processor looks ahead."""

    width: int
    """Ops that it takes in each cycle."""
    window: int
    """Ops that can wait for their operands."""
    reorder: int
    """Ops between the oldest that has not finished and the newest."""


class Cost(NamedTuple):
    resource: str
    latency: int
    occupancy: int


@dataclass(frozen=True)
class Rule:
    """The cost of the instructions that match. An empty criterion matches all."""

    opcodes: Collection[str]
    elements: Collection[str]
    file: str | None
    cost: Cost
    bits: int | None
    """How much one issue handles, if not one vector register."""


@dataclass(frozen=True)
class Machine:
    resources: dict[str, int | None]
    registers: dict[str, RegisterFile]
    rules: list[Rule]
    core: Core | None = None
    """None if the machine runs ops in the order that it is given."""
    _costs: dict[tuple[str, str, int, int], Cost] = field(
        default_factory=dict, compare=False, repr=False
    )

    def file_of(self, element: str, lanes: int) -> str:
        """Integers and pointers have the scalar file, on a machine that has one."""
        scalar = lanes == 1 and element[0] != "f" and "scalar" in self.registers
        return "scalar" if scalar else "vector"

    def cost(self, opcode: str, element: str, lanes: int, bits: int) -> Cost:
        """By the first rule that matches. Wider data than one issue handles takes several."""
        if (key := (opcode, element, lanes, bits)) not in self._costs:
            self._costs[key] = self._look_up(*key)
        return self._costs[key]

    def _look_up(self, opcode: str, element: str, lanes: int, bits: int) -> Cost:
        file = self.file_of(element, lanes)
        rule = next(
            rule
            for rule in self.rules
            if (not rule.opcodes or opcode in rule.opcodes)
            and (not rule.elements or element in rule.elements)
            and rule.file in (None, file)
        )
        issues = -(-bits // (rule.bits or self.registers[file].bits))
        return rule.cost._replace(occupancy=rule.cost.occupancy * issues)


@cache
def shipped_machines() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _SHIPPED.glob("*.toml")))


def load_machine(name: str, opcodes: frozenset[str]) -> Machine:
    """A shipped model by its name, or else the file at that path. It may mention `opcodes`."""
    known = shipped_machines()
    path = _SHIPPED / f"{name.lower()}.toml" if name.lower() in known else Path(name)
    if not os.path.exists(path):
        hint = did_you_mean(name, known) or f"; give one of {', '.join(known)}, or a TOML file"
        raise LoopError(f"unknown machine '{name}'{hint}")
    try:
        text = read_text(path)
    except RenError as error:
        raise LoopError(*error.diagnostics) from None
    return _parse(text, name, opcodes)


@lru_cache(maxsize=32)
def _parse(text: str, file: str, opcodes: frozenset[str]) -> Machine:
    try:
        document = tomllib.loads(text, parse_float=whole_as_integer)
        top = _Table(document, "the machine model", Location(file, 1, 1))
        repr(top.data)  # A hexadecimal number may be too long for any message to show.
    except tomllib.TOMLDecodeError as error:
        reason, _, where = str(error).rpartition(" (at ")
        line, column = map(int, re.findall(r"\d+", where) or (text.count("\n") + 1, 1))
        raise LoopError(
            Diagnostic(f"not valid TOML: {reason}", Location(file, line, column))
        ) from None
    except (RecursionError, ValueError):
        problem = "a number is too long, or lists are nested too deeply"
        raise LoopError(Diagnostic(problem, Location(file, 1, 1))) from None

    def headers(name: str) -> list[Location]:
        lines = enumerate(text.split("\n"), start=1)
        return [Location(file, n, 1) for n, line in lines if re.match(rf"\s*\[+{name}\b", line)]

    def section(name: str) -> _Table:
        return _Table(top.get(name, dict, "a table"), f"[{name}]", [*headers(name), top.place][0])

    if fault := version_fault(top.data.get("version", 1)):
        raise top.fault(fault)
    top.allow("version", "extends", "core", "resources", "registers", "instructions")
    base = Machine({}, {}, [])
    if "extends" in top.data:
        base = load_machine(top.choice("machine", top.data["extends"], shipped_machines()), opcodes)
        top.data = {"resources": {}, "registers": {}, "instructions": [], **top.data}
    core = base.core
    if "core" in top.data:
        (sizes := section("core")).allow(*Core._fields)
        core = Core(*(sizes.number(key, 1) for key in Core._fields))
    units, files = section("resources"), section("registers")
    resources = base.resources | {
        key: None if n == "unlimited" else units.number(key, 1) for key, n in units.data.items()
    }
    files.allow("vector", "scalar")
    registers = dict(base.registers)
    for key in {*files.data} if registers else {"vector", *files.data}:
        entry = _Table(files.get(key, dict, "a table"), f"register file '{key}'", files.place)
        entry.allow("count", "bits")
        registers[key] = RegisterFile(entry.number("count", 1), entry.number("bits", 1))
    places = dict(enumerate(headers("instructions")))
    rules = [
        _rule(
            _Table(data, "this rule", places.get(index, top.place)), resources, registers, opcodes
        )
        for index, data in enumerate(top.get("instructions", list, "a list of tables"))
    ]
    # Wider registers do not widen the pipes that are inherited.
    rules += [replace(each, bits=each.bits or base.registers["vector"].bits) for each in base.rules]
    if not rules or rules[-1].opcodes or rules[-1].elements or rules[-1].file:
        raise top.fault("must end with a rule for all other instructions: one with no criteria")
    return Machine(resources, registers, rules, core)


def _rule(
    table: _Table, resources: Iterable[str], files: Iterable[str], opcodes: Iterable[str]
) -> Rule:
    table.allow("opcodes", "elements", "file", "resource", "latency", "occupancy", "bits")
    table.data.setdefault("occupancy", 1)

    def names(key: str, known: Iterable[str]) -> list[str]:
        given = table.get(key, list, "a list") if key in table.data else []
        return [table.choice(key, each, known) for each in given]

    resource = table.choice("resource", table.get("resource", str, "a string"), resources)
    return Rule(
        frozenset(names("opcodes", opcodes)),
        names("elements", _ELEMENTS),
        table.choice("file", table.data["file"], files) if "file" in table.data else None,
        Cost(resource, table.number("latency", 0), table.number("occupancy", 0)),
        table.number("bits", 1) if "bits" in table.data else None,
    )


class _Table:
    """A TOML table whose entries are checked as they are read."""

    def __init__(self, data: Any, title: str, place: Location) -> None:
        self.data, self.title, self.place = data, title, place
        if not isinstance(data, dict):
            raise self.fault("must be a table")

    def fault(self, message: str) -> LoopError:
        return LoopError(Diagnostic(f"{self.title} {message}", self.place))

    def allow(self, *keys: str) -> None:
        for key in self.data:
            self.choice("key", key, keys)

    def choice(self, what: str, value: object, known: Iterable[str]) -> str:
        if not isinstance(value, str) or value not in known:
            hint = did_you_mean(str(value), known)
            raise self.fault(f"has the unknown {what.removesuffix('s')} '{value}'{hint}")
        return value

    def get(self, key: str, kind: type, words: str) -> Any:
        if type(self.data.get(key)) is not kind:
            raise self.fault(f"needs {words} for '{key}'")
        return self.data[key]

    def number(self, key: str, least: int) -> int:
        value: int = self.get(key, int, "an integer")
        if not least <= value <= _LARGEST_NUMBER:
            raise self.fault(
                f"has {key} = {value}, which must be from {least} to {_LARGEST_NUMBER}"
            )
        return value
