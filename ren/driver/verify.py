"""The verifier: each op's own rules, and those of SSA that hold in every dialect.

xdsl's `verify()` does not check dominance, and prints the whole module into its exception.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from xdsl.dialects.builtin import (
    FunctionType,
    IntegerAttr,
    ModuleOp,
    ShapedType,
    SymbolRefAttr,
    UnregisteredOp,
)
from xdsl.ir import Block, ErasedSSAValue, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, SymbolTable
from xdsl.utils.exceptions import VerifyException

from ren.dialects.dominance import dominator_walk
from ren.dialects.locations import InvalidOp, diagnostic_at, location_of, note_at
from ren.dialects.symbols import find_symbol, symbol_name
from ren.errors import Diagnostic, RenError


def verify(op: Operation) -> None:
    """Raise a `RenError` with the first fault of each function in `op`, if there is any."""
    try:
        faults = list(_faults(op))
    except RecursionError:
        raise RenError(diagnostic_at(op, "regions are nested too deeply")) from None
    if faults:
        raise RenError(*dict.fromkeys(map(_diagnostic, faults)))


def name_of(op: Operation) -> str:
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def _diagnostic(fault: InvalidOp) -> Diagnostic:
    quoted = f"'{name_of(fault.op)}'"
    message = fault.message.removeprefix(f"{quoted} op ").removeprefix(f"{quoted} ")
    place = location_of(fault.op)
    notes = [replace(note, location=note.location or place) for note in fault.notes]
    return diagnostic_at(fault.op, f"{quoted} op {message}", notes=notes)


def _faults(root: Operation) -> Iterator[InvalidOp]:
    units = _units(root)
    sound = True
    for unit in units:
        try:
            _Scopes().check_regions(unit)
            _check_rules(unit)
        except InvalidOp as fault:
            sound = False
            yield fault
    if sound and units != [root]:
        try:
            _check_op(root)
        except InvalidOp as fault:
            yield fault


def _units(root: Operation) -> list[Operation]:
    """The parts of `root` that share no values, so that each can have a fault of its own."""
    if root.has_trait(SymbolTable) and [len(region.blocks) for region in root.regions] == [1]:
        ops = list(root.regions[0].ops)
        if not any(op.operands or op.results or op.successors for op in ops):
            return ops
    return [root]


def _check_rules(unit: Operation) -> None:
    """Check ops in the order of the text, and the ends of blocks after that."""
    crash: Exception | None = None
    owners = []
    pending = [unit]
    while pending:
        op = pending.pop()
        try:
            if op.name not in ("func.call", "llvm.call") or not _is_valid_call(op):
                _check_op(op)
        except InvalidOp:
            raise
        except Exception as error:
            # A verifier may rely on ops that are checked later; their fault is the one to show.
            crash = crash or error
        if op.regions:
            owners.append(op)
            for region in reversed(op.regions):
                for block in reversed(region.blocks):
                    pending.extend(reversed(block.ops))
    for op in owners:
        for region in op.regions:
            _check_terminators(op, region)
    if crash:
        raise crash


def _check_op(op: Operation) -> None:
    if op.regions and op.has_trait(SymbolTable):
        _check_symbols(op)
    for successor in op.successors:
        region = op.parent_region()
        if region is None or successor.parent is not region:
            raise InvalidOp(op, "branches to a block of another region")
        if op.next_op is not None:
            raise InvalidOp(op, "has successors, so it must be the last op of its block")
    if op.name in ("arith.cmpi", "arith.cmpf"):
        _check_comparison(op)
    try:
        op.verify_()
    except InvalidOp:
        raise
    except VerifyException as error:
        raise InvalidOp(op, " ".join(str(error).split("\n"))) from None
    except Exception as error:
        # Some of xdsl's verifiers, such as that of memref.load, refuse with a bare Exception.
        if type(error) is not Exception or not type(op).__module__.startswith("xdsl."):
            raise
        raise InvalidOp(op, str(error)) from None


def _check_comparison(op: Operation) -> None:
    """xdsl gives the comparison of two vectors a single `i1`, and takes any predicate."""
    shaped = [isinstance(type_, ShapedType) for type_ in (*op.operand_types, *op.result_types)]
    if any(shaped) and not all(shaped):
        raise InvalidOp(op, "cannot compare vectors or tensors to give one bit")
    predicate, count = op.properties.get("predicate"), 10 if op.name == "arith.cmpi" else 16
    if isinstance(predicate, IntegerAttr) and not 0 <= predicate.value.data < count:
        raise InvalidOp(op, f"has predicate {predicate.value.data}, but they end at {count - 1}")


def _check_symbols(table: Operation) -> None:
    first: dict[str, Operation] = {}
    for op in (op for block in table.regions[0].blocks for op in block.ops):
        if (name := symbol_name(op)) is not None and first.setdefault(name, op) is not op:
            note = note_at(first[name], "see existing symbol definition here")
            raise InvalidOp(op, f"redefinition of symbol named '{name}'", note)


def _check_terminators(owner: Operation, region: Region) -> None:
    one_block = region.first_block is region.last_block
    if owner.has_trait(NoTerminator) or (one_block and isinstance(owner, UnregisteredOp)):
        return
    for block in region.blocks:
        last = block.last_op
        if last is None:
            raise InvalidOp(owner, "has an empty block: it needs at least a terminator")
        if not (isinstance(last, UnregisteredOp) or last.has_trait(IsTerminator)):
            raise InvalidOp(last, f"ends a block of '{name_of(owner)}' but is not a terminator")


def _callee(call: Operation) -> Operation | None:
    table = call.parent_op()
    while table is not None and not table.has_trait(SymbolTable):
        table = table.parent_op()
    name = call.properties.get("callee")
    if table is None or not isinstance(name, SymbolRefAttr) or name.nested_references:
        return None
    block = table.regions[0].first_block
    return None if block is None else find_symbol(block, name.root_reference.data)


def _is_valid_call(call: Operation) -> bool:
    """xdsl searches the module for each callee, which is quadratic; so it sees only odd calls."""
    if call.regions or call.successors or (callee := _callee(call)) is None:
        return False
    if (call.name, callee.name) == ("func.call", "func.func"):
        signature = FunctionType.from_lists(call.operand_types, call.result_types)
        return callee.properties.get("function_type") == signature and len(call.properties) == 1
    values = Block(arg_types=call.operand_types).args
    copy = call.clone(dict(zip(call.operands, values, strict=True)))
    ModuleOp([callee.clone_without_regions(), copy])
    try:
        copy.verify_()
    except VerifyException:
        return False
    return True


class _Scopes:
    """Checks that every operand is visible where it is used."""

    def __init__(self) -> None:
        self._visible: set[SSAValue] = set()

    def check_regions(self, op: Operation) -> None:
        scopes = _Scopes() if op.has_trait(IsolatedFromAbove) else self
        for region in op.regions:
            block = region.first_block
            if block is not None and block is region.last_block:
                scopes._enter(block)
                scopes._leave(block)
            else:
                scopes._check_graph(region)

    def _check_graph(self, region: Region) -> None:
        reached = set()
        for block, entering in dominator_walk(region):
            reached.add(block)
            (self._enter if entering else self._leave)(block)
        if unreached := [block for block in region.blocks if block not in reached]:
            # Every block dominates one that cannot be reached.
            for block in region.blocks:
                self._visible.update(_values_of(block))
            for block in unreached:
                self._leave(block)
                self._enter(block)
            for block in region.blocks:
                self._leave(block)

    def _enter(self, block: Block) -> None:
        visible = self._visible
        visible.update(block.args)
        op = block.first_op
        while op is not None:
            if not visible.issuperset(op.operands):
                index = [operand in visible for operand in op.operands].index(False)
                raise _invisible_operand(op, index)
            if op.regions:
                self.check_regions(op)
            visible.update(op.results)
            op = op.next_op

    def _leave(self, block: Block) -> None:
        self._visible.difference_update(_values_of(block))


def _values_of(block: Block) -> Iterator[SSAValue]:
    yield from block.args
    for op in block.ops:
        yield from op.results


def _invisible_operand(op: Operation, index: int) -> InvalidOp:
    value = op.operands[index]
    owner = value.owner
    definer = owner if isinstance(owner, Operation) else owner.parent_op()
    erased = isinstance(value, ErasedSSAValue)
    if erased or definer is None or owner.get_toplevel_object() is not op.get_toplevel_object():
        return InvalidOp(op, f"operand #{index} is not defined by any op or block of this module")
    note = note_at(definer, "operand defined here")
    around = op.parent_op()
    while around is not None and not around.has_trait(IsolatedFromAbove):
        around = around.parent_op()
    if around is not None and (owner is around or not around.is_ancestor(owner)):
        problem = f"is defined outside the region of '{around.name}', which is isolated from above"
        return InvalidOp(op, f"operand #{index} {problem}", note)
    return InvalidOp(op, f"operand #{index} does not dominate this use", note)
