"""inline: replace each `func.call` and `low.func.call` with the body of its callee.

Needs: valid IR, and the whole module.
Leaves: only the calls that cannot be inlined, such as those of recursive or declared functions. A
private function goes with its last use.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.traits import SymbolTable

from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.symbols import own_references, references, symbol_name, symbols_in
from ren.ir.walk import postorder
from ren.loops.graph import strong_components
from ren.passes.general.splicing import LowSplicer, Splicer
from ren.passes.general.visibility import is_discardable, modules_in, named_from_outside
from ren.passes.low.editor import erase
from ren.passes.low.walk import ops_in

MAX_INLINED_OPS = 2_000_000
_MAX_DEPTH = 60
"""Of regions, so that the parser, whose limit is a little higher, reads the result."""
_CALLS = ("func.call", "low.func.call")
_REFUSALS = frozenset({"no_inline", "noinline"})
_STACK_MEMORY = ("memref.alloca", "llvm.alloca")
"""It would last until the caller returns, and so pile up."""
_OF_ONE_ROUTINE = ("limb.assemble", "ring.becomes")
"""They say where the results of their own function are stored."""
_OF_ONE_CALL = (ops.ReserveOp, ops.AbiInput, ops.ScheduleBeginOp, ops.SchedulePhaseOp)


@dataclass(frozen=True)
class Inline(ModulePass):
    name = "inline"
    needs_whole_module: ClassVar[bool] = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pinned = named_from_outside(op)
        # All are planned first, so that a refusal leaves the module as it was.
        for inliner in [_Inliner(module, pinned) for module in modules_in(op)]:
            inliner.run()


class _Body(NamedTuple):
    """What a callee asks of the place of the call."""

    depth: int
    has_blocks: bool
    is_affine: bool
    """Only at the top of a function can every operand be an affine symbol."""


class _Inliner:
    """Takes callers first and copies callees as written, so it builds only what will stay."""

    def __init__(self, module: ModuleOp, pinned: set[str]) -> None:
        self._module = module
        self._symbols = symbols_in(module.body.block)
        self._uses = Counter(name for name, *_ in references(module)) + Counter(pinned)
        self._bodies: dict[Operation, _Body] = {}
        functions = [
            op for op in module.ops if op.name == "func.func" or isinstance(op, ops.CodeOwner)
        ]
        callees = {function: self._callees(function) for function in functions}
        callees_first = postorder(functions, lambda function: callees.get(function, ()))
        self._callers_first = [each for each in reversed(callees_first) if each in callees]
        recursive = _recursive(callees)
        sizes: dict[Operation, int] = {}
        for function in reversed(self._callers_first):
            inside = ops_in(function)
            added = sum(sizes[callee] for callee in callees[function] if callee in self._bodies)
            if added > MAX_INLINED_OPS:
                raise error_at(function, f"inlining would give more than {MAX_INLINED_OPS} ops")
            sizes[function] = len(inside) + added
            if function not in recursive and _can_move(function, inside):
                self._bodies[function] = _describe(function, inside)

    def run(self) -> None:
        inlined: set[Operation] = set()
        for function in self._callers_first:
            is_unused = not self._uses[symbol_name(function) or ""]
            if function in inlined and is_unused and is_discardable(function):
                self._uses.subtract(name for name, *_ in references(function))
                erase(function)
            elif _is_freely_planned(function):
                inlined |= self._inline_into(function)

    def _inline_into(self, caller: Operation) -> set[Operation]:
        splicer = LowSplicer(caller) if isinstance(caller, ops.CodeOwner) else Splicer()
        inlined = set()
        # From the last to the first, so that no op moves twice when blocks are split.
        pending = ops_in(caller)
        while pending:
            call = pending.pop()
            if (callee := self._callee(call)) is not None and self._fits(call, callee, caller):
                self._uses.subtract(name for name, *_ in own_references(call))
                self._uses.update(name for op in ops_in(callee) for name, *_ in own_references(op))
                pending += splicer.splice(call, callee)
                inlined.add(callee)
        return inlined

    def _callee(self, op: Operation) -> Operation | None:
        name = op.properties.get("callee") if op.name in _CALLS else None
        if not isinstance(name, SymbolRefAttr) or name.nested_references:
            return None
        table = op.parent_op()
        while table is not None and not table.has_trait(SymbolTable):
            table = table.parent_op()
        return self._symbols.get(name.root_reference.data) if table is self._module else None

    def _callees(self, function: Operation) -> list[Operation]:
        """One for each call."""
        return [callee for op in ops_in(function) if (callee := self._callee(op)) is not None]

    def _fits(self, call: Operation, callee: Operation, caller: Operation) -> bool:
        if (body := self._bodies.get(callee)) is None or _REFUSALS & call.attributes.keys():
            return False
        if callee.properties.get("descriptor_set") != caller.properties.get("descriptor_set"):
            return False
        if (body.has_blocks or body.is_affine) and call.parent_op() is not caller:
            return False
        return not body.depth or _depth(call) + body.depth <= _MAX_DEPTH


def _recursive(callees: dict[Operation, list[Operation]]) -> set[Operation]:
    """The functions that can call themselves, directly or not."""
    number = {function: index for index, function in enumerate(callees)}
    links = [(number[f], number[g]) for f in callees for g in callees[f] if g in number]
    component = strong_components(len(number), links)
    functions = list(callees)
    return {functions[caller] for caller, callee in links if component[caller] == component[callee]}


def _depth(op: Operation) -> int:
    parent = op.parent_op()
    return 0 if parent is None else 1 + _depth(parent)


def _is_freely_planned(function: Operation) -> bool:
    """Whether nobody has fixed its schedule or its registers."""
    return not isinstance(function, ops.CodeOwner) or (
        function.clause_word("schedule") in (None, "free")
        and function.clause_word("allocation") in (None, "virtual")
    )


def _can_move(function: Operation, inside: list[Operation]) -> bool:
    return (
        bool(inside)
        and _is_freely_planned(function)
        and not _REFUSALS & {*function.attributes, *function.properties}
        and not any(op.name in _STACK_MEMORY or isinstance(op, _OF_ONE_CALL) for op in inside)
        and not any(op.name in _OF_ONE_ROUTINE for op in inside)
    )


def _describe(function: Operation, inside: list[Operation]) -> _Body:
    depths: dict[Operation | None, int] = {function: 0}
    for op in inside:
        if op.regions:
            depths[op] = depths[op.parent_op()] + 1
    first, *others = function.regions[0].blocks
    returns = first.last_op is not None and first.last_op.name in ("func.return", "low.return")
    is_affine = any(op.dialect_name() == "affine" for op in inside)
    return _Body(max(depths.values()), bool(others) or not returns, is_affine)
