"""Declarations, macros and comments of a header."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from textwrap import wrap
from typing import TypeVar

from ren.backends.aot.abi import RingExport

_WIDTH = 100
WORKSPACE_PARAMETERS = ("void *workspace", "size_t workspace_size")
E = TypeVar("E", bound=IntEnum)


def declaration(result: str, symbol: str, parameters: Sequence[str]) -> str:
    # While wrapping, the spaces inside a parameter are hidden.
    listed = ", ".join(each.replace("* ", "*").replace(" ", "~") for each in parameters) or "void"
    text = f"{result}~{symbol}({listed});".replace("*~", "*")
    lines = wrap(text, _WIDTH, subsequent_indent="    ", break_long_words=False)
    return "\n".join(lines).replace("~", " ")


def comment(lines: Iterable[str]) -> str:
    wrapped = (
        part
        for line in lines
        for part in wrap(line.replace("*/", "* /"), _WIDTH - 6, subsequent_indent="  ")
    )
    return "/* " + "\n * ".join(wrapped) + " */"


def statuses(meanings: Mapping[E, str]) -> str:
    rows = [f"  /* {text} */\n  REN_{each.name} = {each.value}" for each, text in meanings.items()]
    return "enum {\n" + ",\n".join(rows) + "\n};"


def primes(moduli: Iterable[int]) -> str:
    return "{" + ", ".join(f"{prime}u" for prime in moduli) + "}"


def both_declarations(export: RingExport, leading: Sequence[str]) -> list[str]:
    """Of the plain and the parallel function, after the sizes of their workspaces."""
    macro, layout = export.symbol.upper(), export.workspace
    parameters = [*leading, *WORKSPACE_PARAMETERS]
    return [
        "/* In bytes, and a multiple of REN_ALIGNMENT. */\n"
        f"#define {macro}_WORKSPACE_SIZE ((size_t){layout.size})\n"
        f"#define {macro}_PARALLEL_WORKSPACE_SIZE(threads) "
        f"({layout.workers} + {layout.per_thread} * (size_t)(threads))",
        "/* Both give the same words, and return one of the statuses above. */\n"
        f"{declaration('int', export.symbol, parameters)}\n"
        f"{declaration('int', export.parallel_symbol, [*parameters, 'unsigned threads'])}",
    ]
