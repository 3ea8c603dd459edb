"""Between text and IR, in whichever of the two syntaxes applies."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ren.dialects.low.sniff import is_low
from ren.driver.context import new_context
from ren.driver.mlir_parser import parse_mlir
from ren.driver.read_back import print_faithfully
from ren.driver.reproducer import without_metadata
from ren.driver.symbols import referred_to
from ren.driver.verify import verify
from ren.errors import RenError
from ren.plugins import load_installed_plugins
from ren.support.collector import collector_paused
from ren.support.files import Path, display_name, plain_newlines, read_text
from ren.support.rounding import rounding_to_nearest


@rounding_to_nearest
def parse(
    text: str,
    filename: str = "<string>",
    *,
    first_line: int = 1,
    allow_unregistered: bool = False,
    implicit_module: bool = True,
) -> ModuleOp:
    """Read MLIR or `low` text, whichever it is, and verify it."""
    text = plain_newlines(text.removeprefix("\ufeff"))

    def attempt() -> ModuleOp:
        if is_low(body := without_metadata(text)):
            from ren.dialects.low.parser import parse_low

            module = parse_low(body, filename, first_line)
        else:
            context = new_context(allow_unregistered=allow_unregistered)
            module = parse_mlir(context, text, filename, first_line, one_op=not implicit_module)
        verify(module)
        return module

    with collector_paused():
        try:
            return attempt()
        except RenError:
            if not load_installed_plugins():  # One of them may bring a missing descriptor set.
                raise
        return attempt()


def parse_file(path: Path, *, allow_unregistered: bool = False) -> ModuleOp:
    """Like `parse`. The file's extension does not matter, and `-` is standard input."""
    return parse(read_text(path), display_name(path), allow_unregistered=allow_unregistered)


@rounding_to_nearest
def print_ir(
    op: Operation, *, generic: bool = False, locations: bool = False, aliases: bool = True
) -> str:
    """The text of a module or function: in `low` syntax if it holds only `low`, else in MLIR."""
    if not generic and (module := _as_low_module(op)) is not None:
        from ren.dialects.low.printer import print_low

        # A fragment may be empty, or start with an op that does not show which syntax it is in.
        if is_low(text := print_low(module, locations=locations)):
            return text
    return print_faithfully(op, generic=generic, locations=locations, aliases=aliases)


def _is_from_low(op: Operation) -> bool:
    return type(op).__module__.startswith("ren.dialects.low")


def _as_low_module(op: Operation) -> ModuleOp | None:
    # Looking at one op first saves other modules the import of the dialect.
    first = op.body.block.first_op if isinstance(op, ModuleOp) else op
    if first is None or not _is_from_low(first):
        return None
    from ren.dialects.low.printer import holds_only_low

    if not isinstance(op, ModuleOp):
        targets = [used for used in referred_to(op) if not used.regions]
        op = ModuleOp([part.clone() for part in (*targets, op)])
    return op if holds_only_low(op) else None
