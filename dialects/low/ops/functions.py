"""Functions, kernels, declarations and fragments, and `low.return`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    FunctionType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, SymbolOpInterface

from ren.dialects.locations import note_at
from ren.dialects.low import descriptors
from ren.dialects.low.attributes import WORD
from ren.dialects.low.descriptors import DescriptorSet
from ren.dialects.low.ops import header
from ren.dialects.low.ops.base import LowOp, low_traits, optional
from ren.dialects.low.ops.header import Clause, clause_arguments
from ren.dialects.low.ops.symbols import SymbolOp, TargetOp, TopLevelOp, resolve_symbol
from ren.dialects.low.types import RegType, spell
from ren.errors import did_you_mean

BODY_CHECKS: list[Callable[[CodeOwner], None]] = []
"""They need every op, so the package adds them once all are defined."""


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
        for check in BODY_CHECKS:
            check(self)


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
        target = resolve_symbol(self, self.target)
        declared = note_at(target, f"@{self.target} is declared here")
        if not isinstance(target, TargetOp):
            raise self.invalid(f"names @{self.target} as its target, but that is not one", declared)
        if target.set_name != own:
            raise self.invalid(
                f"uses descriptor set {own}, but its target @{self.target} has {target.set_name}",
                declared,
            )


class FuncOp(FunctionLike):
    """A function from registers to registers, in one descriptor set."""

    name = "low.func.def"
    REGIONS = 1
    CLAUSES = header.FUNCTION_CLAUSES
    PROPERTIES: ClassVar = _header_properties(CLAUSES)


class KernelOp(FunctionLike):
    """An entry point that a device launches. It has no results."""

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
    """A function whose body is elsewhere. Calls to it verify, but cannot be run."""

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
    """Leaves the function with its results."""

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
