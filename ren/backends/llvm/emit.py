"""From a verified `low` module to LLVM IR text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ren.backends.llvm.function import FunctionEmitter, return_type
from ren.backends.llvm.target import Target
from ren.backends.llvm.writer import TRAP_HANDLER, FunctionWriter, ModuleWriter, type_of
from ren.backends.low_program import check_executable, functions_of
from ren.dialects.locations import error_at, note_at
from ren.dialects.low import libm, ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops.header import clause_arguments

# The code generator calls these of its own accord, and must not get a function of the user's.
_RUNTIME = re.compile(
    r"(fma|fmod|roundeven)f?|mem(set|cpy|move)|sched_yield|pthread_(create|join)|_exit"
    r"|fe(holdexcept|setround|setenv)|ren\$.*"
    r"|__\w+[0-9]|(llvm|ren)\..*"
)


def emit_llvm(module: ModuleOp, target: Target) -> str:
    """Public functions and kernels keep their names, or take that of `export("name")`.

    They have the C calling convention. A trap executes the machine's trap instruction.
    """
    writer, functions = ModuleWriter(target), functions_of(module)
    symbols = _symbols(functions)
    definitions = emit_functions(writer, functions, symbols, keep_public=True)
    return module_text(writer, [*definitions, *trap_handler(writer)])


def trap_handler(writer: ModuleWriter) -> list[str]:
    """Its definition, if the code needs one."""
    if not writer.traps:
        return []
    handler = FunctionWriter(writer)
    handler.call_external("void", "llvm.trap")
    return [finish_trap_handler(handler)]


def external_name(function: ops.FunctionLike) -> str:
    given = clause_arguments(function, "import")[1:] or clause_arguments(function, "export")
    return str(given[0]) if given else function.sym_name


def check_symbols(symbols: Iterable[tuple[str, Operation]]) -> None:
    """Of the functions that the linker sees."""
    owners: dict[str, Operation] = {}
    for name, function in symbols:
        if owners.setdefault(name, function) is not function:
            other = note_at(owners[name], "this function has it too")
            raise error_at(function, f"the symbol '{name}' is used twice", other)
        if _RUNTIME.fullmatch(name) or not re.fullmatch(r"[\w$.-]+", name, re.ASCII):
            raise error_at(function, f"'{name}' cannot be the symbol of a compiled function")
        if function.regions and (caller := _library_call(function, name)):
            message = f"'{name}' would replace the C library's; --prefix gives it another name"
            raise error_at(function, message, note_at(caller, "this needs the library's"))


def _library_call(near: Operation, name: str) -> Operation | None:
    """An instruction of the module that may become a call of `name`."""
    if name not in libm.SYMBOLS:
        return None
    instructions = (
        op for op in near.get_toplevel_object().walk() if isinstance(op, ops.InstructionOp)
    )
    return next((op for op in instructions if name in libm.called_by(op.semantic)), None)


def _symbols(functions: Sequence[ops.FunctionLike]) -> dict[str, str]:
    names = {function: external_name(function) for function in functions}
    linked = [(name, function) for function, name in names.items() if not _is_internal(function)]
    check_symbols(linked)
    taken, symbols = {name for name, _ in linked}, {}
    for function, name in names.items():
        is_needed = name in taken or _RUNTIME.fullmatch(name) or _library_call(function, name)
        if _is_internal(function) and is_needed:
            name = f"{name}.local"
        symbols[function.sym_name] = f'@"{name}"' if name[0].isdigit() else f"@{name}"
    return symbols


def _is_internal(function: ops.FunctionLike) -> bool:
    return bool(function.regions) and not function.is_public


def emit_functions(
    writer: ModuleWriter,
    functions: Sequence[ops.FunctionLike],
    symbols: dict[str, str],
    keep_public: bool,
) -> list[str]:
    definitions = []
    for function in functions:
        check_executable(function)
        if not function.regions:
            result = return_type(function.return_types)
            parameters = ", ".join(type_of(layout_of(each)) for each in function.parameter_types)
            symbol = symbols[function.sym_name]  # An instruction may call it too.
            writer.declarations[symbol.strip('@"')] = f"declare {result} {symbol}({parameters})"
            continue
        linkage = "dso_local " if keep_public and function.is_public else "internal "
        inlining = {"inline": " alwaysinline ", "noinline": " noinline "}
        wish = "".join(text for name, text in inlining.items() if name in function.properties)
        attributes = f"nounwind{wish or ' '}#0"
        definitions.append(FunctionEmitter(writer, function, symbols).emit(linkage, attributes))
    return definitions


def finish_trap_handler(handler: FunctionWriter) -> str:
    """`handler` may read `%site`, and must not return."""
    handler.do("unreachable")
    return handler.finish(f"internal void {TRAP_HANDLER}(i32 %site) cold noreturn nounwind")


def module_text(writer: ModuleWriter, definitions: Sequence[str]) -> str:
    target = writer.target
    attributes = f'"target-cpu"="{target.cpu}" "target-features"="{target.features}"'
    if target.architecture == "x86_64":
        # A frame larger than a page is touched page by page, so that it cannot jump the guard.
        attributes += f' "prefer-vector-width"="{target.vector_bits}" "probe-stack"="inline-asm"'
        # Without one LLVM does not align the stack, and spilled vectors straddle cache lines.
        attributes += ' "frame-pointer"="all"' * (target.vector_bits > 128)
    parts = [
        f'target triple = "{target.triple}"',
        *definitions,
        "\n".join(writer.declarations.values()),
        f"attributes #0 = {{ {attributes} }}",
        "\n".join(f"!{number} = {node}" for number, node in enumerate(writer.metadata)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
