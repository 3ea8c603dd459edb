"""symbol-dce: drop the symbols that nothing needs.

Needs: valid IR, and the whole module.
Leaves: no private symbol that cannot be reached from the rest. A `low` function is private unless
it is `public`, `export`ed, `retain`ed, a kernel or `@main`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ren.dialects.symbols import own_references, references, symbol_name
from ren.passes.general.visibility import is_discardable, modules_in, named_from_outside
from ren.passes.host.functions import implied_names
from ren.passes.low.editor import erase


@dataclass(frozen=True)
class SymbolDce(ModulePass):
    name = "symbol-dce"
    needs_whole_module: ClassVar[bool] = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pinned = named_from_outside(op)
        for module in modules_in(op):
            unused = {symbol_name(each): each for each in module.ops if is_discardable(each)}
            for name in (*pinned, *(reference[0] for reference in own_references(module))):
                unused.pop(name, None)
            live = [each for each in module.ops if symbol_name(each) not in unused]
            for user in live:
                names = [*(name for name, *_ in references(user)), *implied_names(user)]
                live += (unused.pop(name) for name in names if name in unused)
            for each in unused.values():
                erase(each)
