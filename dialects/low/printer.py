"""Prints a module as `low` text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue, Use

from ren.dialects.low import descriptors, ops
from ren.dialects.low.attributes import (
    COMMENT,
    LABEL_COMMENT,
    TRAILING_COMMENT,
    ValueRef,
    spell_entries,
    spell_value,
    to_python,
)
from ren.dialects.low.names import name_of
from ren.dialects.low.ops import header
from ren.dialects.low.ops.base import Ties
from ren.dialects.low.ops.calls import CallLike
from ren.dialects.low.ops.registers import OpWithEntries
from ren.dialects.low.ops.symbols import SymbolOp
from ren.dialects.low.text.naming import ValueNames, label_names
from ren.dialects.low.text.spellings import SHORT_NAMES, without_defaults
from ren.dialects.low.types import spell

_TRIVIA = {COMMENT, LABEL_COMMENT, TRAILING_COMMENT}
_UNTYPED_USERS = (ops.IfOp, ops.ForOp, ops.ReturnOp)
"""Ops that may name an operand without its type."""


def holds_only_low(module: Operation) -> bool:
    """Whether `print_low` can say all that `module` holds."""
    if not isinstance(module, ModuleOp) or module.properties or module.attributes.keys() - _TRIVIA:
        return False
    top_level = list(module.ops)
    is_fragment = len(top_level) == 1 and isinstance(top_level[0], ops.FragmentOp)
    if not (is_fragment or (top_level and all(isinstance(op, SymbolOp) for op in top_level))):
        return False
    if is_fragment and _has_untyped_free_value(top_level[0]):
        return False
    pending = top_level
    while pending:
        op = pending.pop()
        if not isinstance(op, ops.LowOp) or (op.attributes and op.attributes.keys() - _TRIVIA):
            return False
        for region in op.regions:
            for block in region.blocks:
                pending += block.ops
    return True


def _has_untyped_free_value(fragment: Operation) -> bool:
    """A pass may leave a free value only in places that have no room for its type."""

    def has_room(use: Use) -> bool:
        user = use.operation
        if isinstance(user, ops.ForOp):
            return "unroll_by" not in user.properties or use.index < len(user.operands) - 1
        return not isinstance(user, ops.IfOp)

    entry = fragment.regions[0].first_block if fragment.regions else None
    free_values = entry.args if entry else ()
    return any(free.uses and not any(map(has_room, free.uses)) for free in free_values)


def _only_used_by(value: SSAValue, kinds: tuple[type[Operation], ...]) -> bool:
    return all(isinstance(use.operation, kinds) for use in value.uses)


def print_low(module: ModuleOp, locations: bool = False) -> str:
    """The text of a verified module that `holds_only_low`. It ends with a line break."""
    lines: list[str] = []
    for op in module.ops:
        assert isinstance(op, ops.LowOp)
        if lines:
            lines.append("")
        lines += _Printer(op, locations).top_level()
    lines += _comment_lines(module, TRAILING_COMMENT, "")
    return "".join(f"{line}\n" for line in lines)


def _comment_lines(op: Operation, key: str, indent: str, blanks: bool = False) -> list[str]:
    text = to_python(op.attributes[key]) if key in op.attributes else None
    lines = [line.rstrip() for line in text.split("\n")] if isinstance(text, str) else []
    marked = (line if line.startswith("//") or not line else f"// {line}" for line in lines)
    return [line and indent + line for line in marked if line or blanks]


def _list(before: str, items: Iterable[str], after: str = "") -> str:
    """Nothing at all if there are no items."""
    joined = ", ".join(items)
    return joined and f"{before}{joined}{after}"


def _tied_types(types: Sequence[Attribute], ties: Ties, names: Sequence[str]) -> list[str]:
    spelled = list(map(spell, types))
    for result, operand in ties:
        spelled[result] = f"{names[operand]} as {spelled[result]}"
    return spelled


def _predicates(op: ops.LowOp, names: Sequence[str]) -> str:
    def call(name: str, *arguments: object) -> str:
        shown = (names[a.data] if isinstance(a, ValueRef) else str(a) for a in arguments)
        return f"{name}({', '.join(shown)})"

    return f"[{', '.join(call(*each) for each in header.predicates(op))}]"


def _header(op: ops.FunctionLike) -> str:
    words = [op.name]
    for name, clause in op.CLAUSES.items():
        if name == header.TARGET:
            named = not (op.target and "target_omits_set" in op.properties)
            within = f"<{op.descriptor_set.name}>" if named else ""
            words.append(f"target{within}(@{op.target})" if op.target else f"target{within}")
        elif name in op.properties:
            arguments = header.clause_arguments(op, name) if clause.arguments else ()
            words.append(name + _list("(", map(spell_value, arguments), ")"))
    return " ".join(words)


class _Printer:
    """Of one top-level op."""

    def __init__(self, top: ops.LowOp, locations: bool) -> None:
        self.top, self.locations = top, locations
        self.is_fragment = isinstance(top, ops.FragmentOp)
        self.asm = self.is_fragment or "asm" in top.properties
        self.names = ValueNames(top)
        self.labels: dict[Block, str] = {}
        self.lines: list[str] = []
        self.must_name_a_class = False

    def top_level(self) -> list[str]:
        op = self.top
        self.lines += _comment_lines(op, COMMENT, "")
        if isinstance(op, ops.FragmentOp):
            return self.fragment(op)
        if isinstance(op, ops.TargetOp):
            overrides = op.dictionary("overrides")
            self.lines.append(f"{op.spelling} @{op.sym_name}")
            self.lines[-1] += f" {spell_value(overrides)}" if overrides else ""
        elif isinstance(op, ops.DeclOp):
            self.lines.append(self.signature(op, [f"%{name}" for name in op.parameter_names]))
        else:
            assert isinstance(op, ops.FunctionLike)
            form = " asm" if self.asm else ""
            if self.asm and "asm_names_set" in op.properties:
                form += f"<{op.descriptor_set.name}>"
            self.lines.append("")
            self.region(op.body, "", lambda names: self.signature(op, names) + form)
        self.lines[-1] += self.location(op)
        return self.lines

    def fragment(self, op: ops.FragmentOp) -> list[str]:
        with self.names.scope(op.body):
            for free in op.entry.args:
                self.names.define(free)
            self.blocks(op.body, "")
        # A fragment's descriptor set is known only from the register classes in its text.
        known = any("reg<" in line.partition("//")[0] for line in self.lines)
        if known or self.must_name_a_class or op.descriptor_set.name == descriptors.SPIRV:
            return self.lines
        again = _Printer(op, self.locations)
        again.must_name_a_class = True
        return again.top_level()

    def signature(self, op: ops.FunctionLike, names: Sequence[str]) -> str:
        parameters = self.declarations(names, op.parameter_types)
        results = _list(" -> (", _tied_types(op.return_types, op.ties, names), ")")
        where = f" where {_predicates(op, names)}" if header.predicates(op) else ""
        return f"{_header(op)} @{op.sym_name}({', '.join(parameters)}){results}{where}"

    def declarations(self, names: Iterable[str], types: Iterable[Attribute]) -> list[str]:
        return [f"{name}: {spell(type_)}" for name, type_ in zip(names, types, strict=False)]

    def location(self, op: Operation) -> str:
        if not self.locations:
            return ""
        if not isinstance(at := op.location, FileLineColLoc):
            return " loc(unknown)"
        return f" loc({spell_value(at.filename.data)}:{at.line.data}:{at.column.data})"

    def region(self, region: Region, indent: str, opening: Callable[[list[str]], str]) -> None:
        """Continues the last line with `opening` of the arguments' names, and leaves it at `}`."""
        with self.names.scope(region):
            arguments = [self.names.define(arg) for arg in region.blocks[0].args]
            self.lines[-1] += f"{opening(arguments)} {{"
            self.blocks(region, f"{indent}  ")
        self.lines.append(f"{indent}}}")

    def blocks(self, region: Region, indent: str) -> None:
        if region.first_block is not region.last_block or name_of(region.blocks[0]):
            self.labels |= label_names(region)
        for block in region.blocks:
            is_first = block is region.first_block
            if name_of(block) or not is_first:
                names = [] if is_first else [self.names.define(arg) for arg in block.args]
                arguments = _list("(", self.declarations(names, block.arg_types), ")")
                if block.last_op:
                    self.lines += _comment_lines(block.last_op, LABEL_COMMENT, indent[2:])
                self.lines.append(f"{indent[2:]}{self.labels[block]}{arguments}:")
            for op in block.ops:
                assert isinstance(op, ops.LowOp)
                self.op(op, indent)

    def op(self, op: ops.LowOp, indent: str) -> None:
        kind, names = type(op), self.names
        operands = [names[operand] for operand in op.operands]
        if kind is ops.YieldOp and not operands and not isinstance(op.parent_op(), ops.WhileOp):
            return
        names.printed.add(op)
        if op.attributes:
            above = _comment_lines(op, COMMENT, indent, blanks=self.is_fragment and not indent)
            self.lines += above if self.lines or above[:1] != [""] else above[1:]
        results = _list("", map(names.define, op.results), " = ")
        if isinstance(op, ops.InstructionOp):
            self.lines.append(f"{indent}{results}{self.instruction(op, operands)}")
        else:
            name = SHORT_NAMES.get(op.name, op.name) if self.has_short_name(op) else op.name
            self.lines.append(f"{indent}{results}{name}")
            if op.regions:
                self.structured(op, operands, indent)
            elif name == "return":
                self.lines[-1] += _list(" ", operands)
            else:
                self.lines[-1] += self.rest(op, operands)
        if self.locations:
            self.lines[-1] += self.location(op)

    def has_short_name(self, op: ops.LowOp) -> bool:
        """A bare `return` gives a free value no type, and at the top of a file looks like MLIR."""
        if not (self.is_fragment and isinstance(op, ops.ReturnOp)):
            return self.asm
        entry = self.top.regions[0].blocks[0]
        free = (value for value in op.operands if value.owner is entry)
        return op is not entry.first_op and not any(_only_used_by(v, _UNTYPED_USERS) for v in free)

    def instruction(self, op: ops.InstructionOp, operands: list[str]) -> str:
        descriptor = op.descriptor
        flags = ""
        given: dict[str, Any] = {}
        ties: Ties = ()
        if len(op.properties) > 1:
            flags, ties, written = _list("<", op.flags, ">"), op.ties, op.dictionary("immediates")
            given = {i.name: written[i.name] for i in descriptor.immediates if i.name in written}
            given = {k: v for k, v in given.items() if v != descriptor.defaults.get(k)}
        types, operand_types = [each.type for each in op.results], [v.type for v in op.operands]
        if not self.asm or (self.is_fragment and self.needs_operand_types(op)):
            text = f"{op.name}<{descriptor.key}>{flags}"
            entries = f" {spell_value(given)}" if given else ""
            if descriptor.is_constant:
                return f"{text}{entries} : {spell(types[0])}"
            results = _list(" -> ", _tied_types(types, ties, operands))
            sources = ", ".join(map(spell, operand_types))
            return f"{text}({', '.join(operands)}){entries} : ({sources}){results}"
        if descriptor.is_constant or descriptor.positional:
            literals = map(spell_value, given.values())
            text = descriptor.mnemonic + flags + _list(" ", [*operands, *literals])
        else:
            text = descriptor.mnemonic + flags + _list(" ", operands)
            text += f" {spell_entries(given)}" if given else ""
        inferred = list(descriptor.infer_types(operand_types)) == types and ties == descriptor.ties
        if inferred and not self.must_name_a_class:
            return text
        self.must_name_a_class &= not types
        return text + _list(" : ", _tied_types(types, ties, operands))

    def needs_operand_types(self, op: ops.InstructionOp) -> bool:
        """Whether, in a fragment, the asm form would lose the set or a free value's type."""

        def is_bare(value: SSAValue) -> bool:
            untyped = (ops.InstructionOp, *_UNTYPED_USERS)
            return value.owner is entry and _only_used_by(value, untyped)

        if self.must_name_a_class and op.operands and not op.results:
            self.must_name_a_class = False
            return True
        entry, slots = self.top.regions[0].first_block, op.descriptor.operands
        return any(
            v.type != s.type and is_bare(v) for v, s in zip(op.operands, slots, strict=False)
        )

    def rest(self, op: ops.LowOp, operands: list[str]) -> str:
        """What follows the name of an op without regions."""
        listed, types = ", ".join(operands), ", ".join(map(spell, op.operand_types))
        results = _tied_types(
            op.result_types, op.ties if isinstance(op, CallLike) else (), operands
        )
        labels = [self.labels[successor] for successor in op.successors]
        if isinstance(op, CallLike):
            pure = " pure" if "pure" in op.properties else ""
            return f"{pure} @{op.callee_name}({listed}) : ({types}){_list(' -> (', results, ')')}"
        if isinstance(op, ops.BranchOp):
            return f" {labels[0]}" + _list("(", self.declarations(operands, op.operand_types), ")")
        if isinstance(op, ops.CondBranchOp):
            return f" {listed}, {', '.join(labels)} : {types}"
        if isinstance(op, ops.SliceOp):
            return f" {listed}[{op.offset}] : {types} -> {results[0]}"
        if isinstance(op, ops.ConcatOp):
            return f"({listed}) : ({types}) -> {results[0]}"
        if isinstance(op, ops.AssumeOp):
            passed = ", ".join(operands[: len(results)])
            return f" {passed} {_predicates(op, operands)} : {', '.join(results)}"
        entries = op.entries if isinstance(op, OpWithEntries) else {}
        entries = entries if isinstance(op, ops.AbiInput) else without_defaults(entries)
        dictionary = f" {spell_value(entries)}" if entries else ""
        if isinstance(op, ops.AbiInput):
            return f"<{op.key}>{_list(' extent(', operands, ')')}{dictionary} : {results[0]}"
        signature = " -> ".join(filter(None, [types, *results]))
        return _list(" ", operands) + dictionary + (signature and f" : {signature}")

    def structured(self, op: ops.LowOp, operands: list[str], indent: str) -> None:
        def do(block: Block) -> Callable[[list[str]], str]:
            return lambda names: " do" + _list("(", self.declarations(names, block.arg_types), ")")

        results = _list(" -> (", map(spell, op.result_types), ")")
        timing = op.dictionary("schedule")
        schedule = f" schedule({spell_value(timing)})" if timing else ""
        if isinstance(op, ops.IfOp):
            self.region(op.regions[0], indent, lambda _: f" {operands[0]}{results}")
            if op.else_block:
                self.region(op.regions[1], indent, lambda _: " else")
        elif isinstance(op, ops.ForOp):
            inits = self.declarations(operands[3:], [each.type for each in op.inits])
            self.lines[-1] += (
                (f" {op.signedness}" if op.signedness else "")
                + " [{} to {} step {}]".format(*operands)
                + _list(" iter_args(", inits, ")")
                + results
                + (f" unroll({operands[-1]})" if op.unroll_factor else "")
                + (" unroll" if op.unrolls_fully else "")
                + schedule
            )
            self.region(op.regions[0], indent, do(op.body))
        else:
            assert isinstance(op, ops.WhileOp)

            def bindings(names: list[str]) -> str:
                rows = zip(names, operands, op.before.arg_types, strict=False)
                return _list("(", (f"{a} = {b} : {spell(t)}" for a, b, t in rows), ")") + results

            self.region(op.regions[0], indent, lambda names: bindings(names) + schedule)
            self.region(op.regions[1], indent, do(op.after))
