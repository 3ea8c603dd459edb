"""The walker of linked programs, as LLVM IR."""

from __future__ import annotations

from ren.backends.llvm.emit import emit_functions
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term
from ren.backends.low_program import functions_of
from ren.passes.lowering.walker import walker
from ren.runtime.walk import LAUNCH


def walker_definitions(writer: ModuleWriter, *, public: bool) -> list[str]:
    """`low` has no call by address, so that one instruction is supplied here."""
    functions = functions_of(walker())
    symbols = {each.sym_name: f"@{each.sym_name}" for each in functions}
    launch = FunctionWriter(writer)
    arguments = [Term("ptr", f"%{name}") for name in ("record", "bases", "scratch")]
    launch.call("void", "%kernel", arguments)
    launch.do("ret void")
    parameters = ", ".join(map(str, [Term("ptr", "%kernel"), *arguments]))
    written = [each for each in functions if each.sym_name != LAUNCH]
    return [
        *emit_functions(writer, written, symbols, keep_public=public),
        launch.finish(f"internal void @{LAUNCH}({parameters}) nounwind #0"),
    ]
