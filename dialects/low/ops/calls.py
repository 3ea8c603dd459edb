"""`low.func.call` and `low.invoke`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, SSAValue

from ren.dialects.locations import note_at
from ren.dialects.low.interfaces import StorageRelation
from ren.dialects.low.ops.base import LowOp, Ties, low_traits, optional
from ren.dialects.low.ops.functions import DeclOp, FuncOp
from ren.dialects.low.ops.instructions import tied_storages
from ren.dialects.low.ops.symbols import resolve_symbol
from ren.dialects.low.semantics import BARRIER, Effect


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
        found = resolve_symbol(self, self.callee_name)
        if not isinstance(found, FuncOp | DeclOp):
            raise self.invalid(
                f"calls @{self.callee_name}, which is not a low.func.def or low.func.decl",
                note_at(found, f"@{self.callee_name} is declared here"),
            )
        return found

    @property
    def effects(self) -> Effect:
        own = Effect.READS if "pure" in self.properties else BARRIER
        return own | Effect.TRAPS | super().effects

    def check(self) -> None:
        callee = self.callee
        self.check_ties(self.operand_types, self.result_types)
        if "pure" in self.properties and "pure" not in callee.properties:
            declared = note_at(callee, f"@{callee.sym_name} is declared here")
            raise self.invalid(f"is pure, but @{callee.sym_name} is not", declared)


class CallOp(CallLike):
    """Calls a function of the same target. A `pure` call only reads, and goes if unused."""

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
