"""`ren-opt --check-each`: interpret each function around each pass, and compare what it does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ren.backends.low_program import find_entry, is_gpu_program
from ren.dialects.ckks.reader import is_circuit, read_graph
from ren.dialects.locations import diagnostic_at, error_at, location_of
from ren.dialects.low import ops
from ren.driver.circuit_trials import CircuitTrials
from ren.driver.host_entry import HostSource, generated_code, read_program, taken_out
from ren.driver.pass_manager import Instrumentation
from ren.driver.pipeline import Pass
from ren.driver.symbols import symbol_name, symbols_beside
from ren.driver.text import print_ir
from ren.driver.trials import LowTrials, Results, RingTrials
from ren.errors import Diagnostic, Location, RenError, report
from ren.passes.host.functions import is_generated_entry, is_private

_Trials = CircuitTrials | RingTrials | LowTrials
_PATIENCE = 50
"""A pass may multiply the ops that a function executes by this, before it counts as endless."""


@dataclass
class _Behaviour:
    text: str
    signature: object
    results: dict[int, Results]
    """By trial. An input that leads to a bad access, or runs long, says nothing about a pass."""
    places: set[Location | None]
    """The source locations of its ops."""


class CheckEach(Instrumentation):
    def __init__(self) -> None:
        self._op: Operation | None = None
        self._known: dict[str, tuple[Operation, _Behaviour | None]] = {}
        self._remarks: set[Diagnostic] = set()

    def before_pass(self, step: Pass, op: Operation) -> None:
        if op is not self._op:
            self._op = op
            self._known = {key: (each, self._observe(each)) for key, each in _functions(op).items()}
            for fragment in op.ops if isinstance(op, ModuleOp) else [op]:
                if isinstance(fragment, ops.FragmentOp):
                    self._skip(fragment, "only a function can be run")

    def after_pass(self, step: Pass, op: Operation) -> None:
        before, self._known = self._known, {}
        for key, function in _functions(op).items():
            _, old = before.pop(key, (None, None))
            new = self._observe(function) if old is None else self._compare(function, old, step)
            self._op, self._known[key] = op, (function, new)
        for function, old in before.values():
            if old and not is_private(function):
                self._skip(function, f"pass '{step.name}' removed or renamed it")

    def _skip(self, function: Operation, reason: str) -> None:
        name = symbol_name(function)
        self._remark(function, f"skips {'this fragment' if name is None else f'@{name}'}: {reason}")

    def _remark(self, function: Operation, words: str) -> None:
        message = f"--check-each {words}"
        if (remark := diagnostic_at(function, message, "remark")) not in self._remarks:
            self._remarks.add(remark)
            report(remark)

    def _trials(self, function: Operation, module: ModuleOp) -> _Trials | None:
        try:
            return _trials_of(function, module)
        except RenError as error:
            self._skip(function, error.diagnostics[0].message)
            return None

    def _observe(self, function: Operation) -> _Behaviour | None:
        text = print_ir(module := taken_out(function))
        if (trials := self._trials(function, module)) is None:
            return None
        results, fault = {}, ""
        for trial in range(len(trials.names)):
            try:
                results[trial] = trials.run(trial, 1)
            except RenError as error:
                fault = error.diagnostics[0].message
        if not results:
            self._skip(function, f"it fails on every input that was tried: {fault}")
        elif all(each.trap for each in results.values()):
            reason = "it returns on no input that was tried"
            self._remark(function, f"compares only traps of @{symbol_name(function)}: {reason}")
        return _Behaviour(text, trials.signature, results, _places(module))

    def _compare(self, function: Operation, old: _Behaviour, step: Pass) -> _Behaviour | None:
        text = print_ir(module := taken_out(function))
        if text == old.text:
            return old
        if (trials := self._trials(function, module)) is None:
            return None
        if trials.signature != old.signature:
            self._skip(function, f"pass '{step.name}' changed its signature")
            return self._observe(function)
        new = _Behaviour(text, old.signature, {}, _places(module))
        kept = old.places & new.places - {None}
        for trial, expected in old.results.items():
            try:
                found = new.results[trial] = trials.run(trial, _PATIENCE)
                notes = _other_ending(expected.trap, found.trap, kept)
                notes = notes or list(islice(_differences(expected, found), 1))
            except RenError as error:
                notes = _notes("it trapped", expected.trap)
                notes += _notes("now it fails", error.diagnostics[0])
            if notes:
                raise error_at(
                    function,
                    f"pass '{step.name}' changed a result of @{symbol_name(function)}",
                    Diagnostic(f"the input was: {trials.describe(trial)}", severity="note"),
                    *notes,
                )
        return new


def _functions(op: Operation) -> dict[str, Operation]:
    """What to run in order to check `op`, by a name that outlasts `ring-to-low`."""
    found: dict[str, Operation] = {}
    if isinstance(op, ModuleOp):
        functions = [each for each in op.ops if isinstance(each, FuncOp | ops.FunctionLike)]
        for number, inner in enumerate(each for each in op.ops if isinstance(each, ModuleOp)):
            found |= {f"{number} {key}": each for key, each in _functions(inner).items()}
    else:
        functions = [op] if isinstance(op, FuncOp | ops.FunctionLike) else []
    entries = _generated(functions[0]) if functions else {}
    for function in dict.fromkeys(entries.get(each, each) for each in functions):
        if function.regions and function.regions[0].blocks:
            name = symbol_name(function) or ""
            key = re.sub(r"\W|^(?=\d)|^$", "_", name, flags=re.ASCII)
            found[f"@{name}" if key in found else key] = function
    return found


def _generated(function: Operation) -> dict[Operation, Operation]:
    """For the code beside `function` that `ring-to-low` made, an entry that runs it."""
    entries = filter(is_generated_entry, symbols_beside(function).values())
    return {code: entry for entry in entries for code in generated_code(entry)}


def _trials_of(function: Operation, module: ModuleOp) -> _Trials:
    """`module` holds a copy of the function, and is changed."""
    if is_circuit(function):
        return CircuitTrials(read_graph(function))
    name = f"@{symbol_name(function)}"
    if isinstance(function, ops.FunctionLike) and not (
        is_generated_entry(function) or is_gpu_program(function)
    ):
        return LowTrials(module, find_entry(module, name))
    _, source = read_program(module, name)
    if isinstance(source, HostSource):
        raise RenError(
            "it has ops of other dialects; after --outline-ring its ring ops are checked"
        )
    return RingTrials(source)


def _places(module: ModuleOp) -> set[Location | None]:
    return set(map(location_of, module.walk()))


def _notes(words: str, stop: Diagnostic | None) -> list[Diagnostic]:
    return [replace(stop, message=f"{words}: {stop.message}", severity="note")] if stop else []


def _other_ending(
    was: Diagnostic | None, now: Diagnostic | None, kept: set[Location | None]
) -> list[Diagnostic]:
    """A pass may rewrite the op that traps, so traps are told apart by locations that it `kept`."""
    if was and now:
        is_alike = was.location == now.location or not {was.location, now.location} <= kept
    else:
        is_alike = was is now
    if is_alike:
        return []
    ending = _notes("now it traps", now) or [Diagnostic("now it returns", severity="note")]
    return _notes("it trapped", was) + ending


def _differences(old: Results, new: Results) -> Iterator[Diagnostic]:
    for name, was, now in zip(old.names, old.values, new.values, strict=True):
        for position, pair in enumerate(zip(was, now, strict=True)):
            if pair[0] != pair[1]:
                place = f"entry {position} of {name}" if len(was) > 1 else name
                place = f"at the trap, {place}" if old.trap else place
                yield Diagnostic(f"{place} was {pair[0]}, and is now {pair[1]}", severity="note")
