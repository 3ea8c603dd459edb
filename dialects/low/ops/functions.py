"""Targets, functions, calls and returns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, SymbolOpInterface

from ren.dialects.locations import note_at
from ren.dialects.low import descriptors
from ren.dialects.low.attributes import WORD
from ren.dialects.low.descriptors import DescriptorSet
from ren.dialects.low.interfaces import StorageRelation
from ren.dialects.low.ops import header
from ren.dialects.low.ops.base import LowOp, Ties, low_traits, optional
from ren.dialects.low.ops.header import Clause, clause_arguments
from ren.dialects.low.ops.instructions import tied_storages
from ren.dialects.low.semantics import BARRIER, Effect
from ren.dialects.low.types import RegType, spell
from ren.errors import did_you_mean


def _symbols(block: Block, refresh: bool = False) -> dict[str, Operation]:
    """Kept on the block, or verifying a file would take time quadratic in its functions."""
    if refresh or "_low_symbols" not in vars(block):
        named = ((op.get_attr_or_prop("sym_name"), op) for op in reversed(block.ops))
        vars(block)["_low_symbols"] = {n.data: op for n, op in named if isinstance(n, StringAttr)}
    table: dict[str, Operation] = vars(block)["_low_symbols"]
    return table


def _module_block(op: Operation) -> Block | None:
    while not isinstance(op, ModuleOp):
        if (parent := op.parent_op()) is None:
            return None
        op = parent
    return op.body.first_block


def lookup_symbol(near: Operation, name: str) -> Operation | None:
    """The op called `@name` in the module that is, or holds, `near`."""
    block = _module_block(near)
    if block is None:
        return None
    found = _symbols(block).get(name)
    if found and found.parent is block and found.get_attr_or_prop("sym_name") == StringAttr(name):
        return found
    return _symbols(block, refresh=True).get(name)


def _resolve(user: LowOp, name: str) -> Operation:
    found = lookup_symbol(user, name)
    if found is None:
        block = _module_block(user)
        hint = did_you_mean(f"@{name}", (f"@{each}" for each in _symbols(block))) if block else ""
        raise user.invalid(f"refers to @{name}, which is not declared{hint}")
    return found


class TopLevelOp(LowOp):
    EFFECTS = BARRIER

    def check_placement(self) -> None:
        if self.parent is not None and not isinstance(self.parent_op(), ModuleOp):
            raise self.invalid("must be at the top level of a file")


class SymbolOp(TopLevelOp):
    @property
    def sym_name(self) -> str:
        return self.get("sym_name", StringAttr).data

    def check_placement(self) -> None:
        super().check_placement()
        name = self.sym_name
        if not re.fullmatch(WORD, name):
            raise self.invalid(f"is called '{name}', but a symbol must be a word, with no dots")
        if self.parent is not None and lookup_symbol(self, name) is not self:
            first = _symbols(self.parent, refresh=True)[name]
            if first is not self:
                raise self.invalid(f"redefines @{name}", note_at(first, "it is first defined here"))


class TargetOp(SymbolOp):
    """`family.target<kind> @name {overrides}`."""

    name = "low.target"
    traits = low_traits(SymbolOpInterface())
    PROPERTIES: ClassVar = {
        **dict.fromkeys(("sym_name", "family", "kind"), StringAttr),
        "overrides": DictionaryAttr,
    }

    def __init__(
        self, name: str, family: str, kind: str, overrides: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(
            (), (), optional(sym_name=name, family=family, kind=kind, overrides=overrides)
        )

    @property
    def spelling(self) -> str:
        return f"{self.get('family', StringAttr).data}.target<{self.get('kind', StringAttr).data}>"

    @property
    def set_name(self) -> str:
        family, kind = self.get("family", StringAttr), self.get("kind", StringAttr)
        name = descriptors.set_of_target(family.data, kind.data)
        if name is None:
            known = descriptors.target_names()
            hint = did_you_mean(self.spelling, known) or f"; the targets are {', '.join(known)}"
            raise self.invalid(f"declares an unknown target '{self.spelling}'{hint}")
        return name

    def check(self) -> None:
        self.check_spelling("overrides")
        assert self.set_name


class CodeOwner(TopLevelOp):
    """A function, a kernel, a declaration or a fragment: what has a descriptor set."""

    @property
    def descriptor_set(self) -> DescriptorSet:
        name = self.get("descriptor_set", StringAttr).data
        if name not in descriptors.set_names():
            hint = did_you_mean(name, descriptors.set_names())
            raise self.invalid(f"has an unknown descriptor set '{name}'{hint}")
        return descriptors.descriptor_set(name)

    @property
    def target(self) -> str | None:
        if "target" not in self.properties:
            return None
        return self.get("target", SymbolRefAttr).root_reference.data

    @property
    def body(self) -> Region:
        return self.regions[0]

    @property
    def entry(self) -> Block:
        if self.body.first_block is None:
            raise self.invalid("needs a body with at least one block")
        return self.body.first_block

    def clause_word(self, name: str) -> str | None:
        """The first argument of a clause such as `abi(kind)`, if it is there."""
        given = clause_arguments(self, name)
        return getattr(given[0], "data", None) if given else None

    def check(self) -> None:
        from ren.dialects.low.body_checks import check_body  # It needs every op.

        check_body(self)


def enclosing_function(op: Operation) -> CodeOwner:
    around = op.parent_op()
    while not isinstance(around, CodeOwner):
        if around is None:
            raise ValueError(f"{op.name} is not inside a low function")
        around = around.parent_op()
    return around


def _header_properties(clauses: Mapping[str, Clause]) -> dict[str, type[Attribute]]:
    return {
        **{name: ArrayAttr if each.arguments else UnitAttr for name, each in clauses.items()},
        "sym_name": StringAttr,
        "function_type": FunctionType,
        "descriptor_set": StringAttr,
        "target": SymbolRefAttr,
        "predicates": ArrayAttr,
        "ties": ArrayAttr,
        # How it is written: `asm`, `asm<set>`, and `target(@t)` without the set.
        **dict.fromkeys(("asm", "asm_names_set", "target_omits_set"), UnitAttr),
    }


class FunctionLike(SymbolOp, CodeOwner):
    """Has a name, a signature and a header.

    A clause of the header is a property of its name: a unit, or the list of its arguments.
    """

    traits = low_traits(SymbolOpInterface(), IsolatedFromAbove())
    CLAUSES: ClassVar[Mapping[str, Clause]]

    def __init__(
        self,
        name: str,
        descriptor_set: str,
        parameter_types: Sequence[Attribute],
        return_types: Sequence[Attribute],
        body: Region | None = None,
        **properties: object,
    ) -> None:
        signature = FunctionType.from_lists(parameter_types, return_types)
        properties.update(sym_name=name, descriptor_set=descriptor_set, function_type=signature)
        super().__init__((), (), optional(**properties), [] if body is None else [body])

    @property
    def parameter_types(self) -> Sequence[Attribute]:
        return self.get("function_type", FunctionType).inputs.data

    @property
    def return_types(self) -> Sequence[Attribute]:
        return self.get("function_type", FunctionType).outputs.data

    @property
    def is_public(self) -> bool:
        """Whether code outside the module may call it."""
        return "public" in self.properties or "export" in self.properties

    @property
    def abi(self) -> dict[str, Any]:
        """The dictionary of `abi(kind, {...})`, as Python values."""
        given = clause_arguments(self, "abi")
        return given[1] if len(given) > 1 else {}

    def check(self) -> None:
        header.check_clauses(self, self.CLAUSES)
        header.check_predicates(self, len(self.parameter_types))
        for noun, types in (("parameter", self.parameter_types), ("result", self.return_types)):
            for index, type_ in enumerate(types):
                if not isinstance(type_, RegType):
                    found = spell(type_)
                    raise self.invalid(f"{noun} {index} must be a register, but has type {found}")
        self.check_ties(self.parameter_types, self.return_types)
        self._check_target()
        if self.regions:
            given, wanted = self.entry.arg_types, self.parameter_types
            self.check_types("entry block argument", given, "its signature takes", wanted, self)
        super().check()

    def _check_target(self) -> None:
        own = self.descriptor_set.name
        if self.target is None:
            return
        target = _resolve(self, self.target)
        declared = note_at(target, f"@{self.target} is declared here")
        if not isinstance(target, TargetOp):
            raise self.invalid(f"names @{self.target} as its target, but that is not one", declared)
        if target.set_name != own:
            raise self.invalid(
                f"uses descriptor set {own}, but its target @{self.target} has {target.set_name}",
                declared,
            )


class FuncOp(FunctionLike):
    name = "low.func.def"
    REGIONS = 1
    CLAUSES = header.FUNCTION_CLAUSES
    PROPERTIES: ClassVar = _header_properties(CLAUSES)


class KernelOp(FunctionLike):
    name = "low.kernel.def"
    REGIONS = 1
    CLAUSES = header.KERNEL_CLAUSES
    PROPERTIES: ClassVar = _header_properties(CLAUSES)

    @property
    def is_public(self) -> bool:
        return True

    def check(self) -> None:
        if self.return_types:
            raise self.invalid("is a kernel, so it cannot have results")
        super().check()


class DeclOp(FunctionLike):
    name = "low.func.decl"
    CLAUSES = header.DECLARATION_CLAUSES
    PROPERTIES: ClassVar = {**_header_properties(CLAUSES), "parameter_names": ArrayAttr}

    @property
    def parameter_names(self) -> list[str]:
        """As written, or else numbers."""
        written = [str(name) for name in clause_arguments(self, "parameter_names")]
        usable = {name for name in written if re.fullmatch(f"{WORD}|[0-9]+", name)}
        count = len(self.parameter_types)
        return written if len(usable) == len(written) == count else list(map(str, range(count)))


class FragmentOp(CodeOwner):
    """The hidden function around loose ops. Its parameters are their free values."""

    name = "low.fragment"
    traits = low_traits(IsolatedFromAbove(), NoTerminator())
    REGIONS = 1
    PROPERTIES: ClassVar = {"descriptor_set": StringAttr}

    def __init__(self, descriptor_set: str, body: Region) -> None:
        super().__init__((), (), optional(descriptor_set=descriptor_set), [body])


class ReturnOp(LowOp):
    name = "low.return"
    traits = low_traits(IsTerminator())
    OPERANDS = None
    IS_TERMINATOR = True

    def check(self) -> None:
        function = self.parent_op()
        if not isinstance(function, CodeOwner):
            raise self.invalid("must end a block of the function itself, not of a nested region")
        if isinstance(function, FunctionLike):
            returns, wanted = f"@{function.sym_name} returns", function.return_types
            self.check_types("operand", self.operand_types, returns, wanted, function)


class CallLike(LowOp):
    traits = low_traits(StorageRelation(tied_storages))
    OPERANDS = RESULTS = None
    PROPERTIES: ClassVar = {"callee": SymbolRefAttr, "pure": UnitAttr, "ties": ArrayAttr}

    def __init__(
        self,
        callee: str,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        pure: bool = False,
        ties: Ties = (),
    ) -> None:
        properties = optional(callee=SymbolRefAttr(callee), pure=pure, ties=ties)
        super().__init__(operands, result_types, properties)

    @property
    def callee_name(self) -> str:
        return self.get("callee", SymbolRefAttr).root_reference.data

    @property
    def callee(self) -> FuncOp | DeclOp:
        found = _resolve(self, self.callee_name)
        if not isinstance(found, FuncOp | DeclOp):
            raise self.invalid(
                f"calls @{self.callee_name}, which is not a low.func.def or low.func.decl",
                note_at(found, f"@{self.callee_name} is declared here"),
            )
        return found

    @property
    def effects(self) -> Effect:
        own = Effect.TRAPS if "pure" in self.properties else BARRIER | Effect.TRAPS
        return own | super().effects

    def check(self) -> None:
        callee = self.callee
        self.check_ties(self.operand_types, self.result_types)
        if "pure" in self.properties and "pure" not in callee.properties:
            declared = note_at(callee, f"@{callee.sym_name} is declared here")
            raise self.invalid(f"is pure, but @{callee.sym_name} is not", declared)


class CallOp(CallLike):
    name = "low.func.call"

    def check(self) -> None:
        super().check()
        callee, name = self.callee, f"@{self.callee_name}"
        takes, returns = callee.parameter_types, callee.return_types
        self.check_types("operand", self.operand_types, f"{name} takes", takes, callee)
        self.check_types("result", self.result_types, f"{name} returns", returns, callee)


class InvokeOp(CallLike):
    """A call from IR of a higher level, whose values are not registers."""

    name = "low.invoke"
    ONLY_REGISTERS = False

    def check_placement(self) -> None:
        if isinstance(self.parent_op(), LowOp):
            raise self.invalid("cannot be used inside a low function; use low.func.call")

    def check(self) -> None:
        super().check()
        self.check_count("operand", len(self.operands), len(self.callee.parameter_types))
        self.check_count("result", len(self.results), len(self.callee.return_types))
