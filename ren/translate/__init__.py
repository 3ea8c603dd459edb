"""The formats of `ren-translate`. Each one's module is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple


class Translation(NamedTuple):
    target: str
    """A function, as `module:attribute`."""
    summary: str
    options: tuple[str, ...] = ()
    """The flags that it takes, as keyword arguments. One that was not given is not passed."""

    def __call__(self, *arguments: object, **options: object) -> Any:
        module, _, attribute = self.target.partition(":")
        taken = {name: options[name] for name in self.options if name in options}
        return getattr(import_module(module), attribute)(*arguments, **taken)


class WithHeader(NamedTuple):
    code: str | bytes
    header: Callable[[], str]


IMPORTERS: dict[str, Translation] = {
    "heir": Translation(
        "ren.translate.heir:from_heir",
        "HEIR's polynomial dialect, or what its --mlir-to-ckks gives.",
        ("entry", "bind", "primes"),
    ),
    "loop-json": Translation("ren.translate.loops:from_json", "A loop body, as in examples/loops."),
}
"""Each takes a text and its file's name, and gives a module."""

_NATIVE = ("entry", "cpu", "triple", "prefix", "optimize", "check", "client", "header")

EXPORTERS: dict[str, Translation] = {
    "object": Translation("ren.translate.native:to_object", "An object file.", _NATIVE),
    "asm": Translation("ren.translate.native:to_asm", "The same code as assembly.", _NATIVE),
    "llvm": Translation("ren.translate.native:to_llvm", "The same code as LLVM IR.", _NATIVE),
    "spirv": Translation("ren.translate.gpu:to_spirv", "A SPIR-V module for Vulkan.", ("entry",)),
    "ptx": Translation("ren.translate.gpu:to_ptx", "PTX for CUDA.", ("entry", "cpu")),
    "dot": Translation("ren.translate.pictures:to_dot", "The graph or loops, for Graphviz."),
    "report": Translation("ren.translate.loops:to_report", "Each loop's II, and what binds it."),
    "table": Translation("ren.translate.loops:to_table", "Each loop's reservation table."),
    "svg": Translation("ren.translate.loops:to_svg", "A Gantt chart of overlapping iterations."),
    "loop-json": Translation("ren.translate.loops:to_json", "The body of the only loop."),
}
"""Each takes a verified module, and gives `str` or `bytes`. One that lists `header` is not passed
that option, and gives a `WithHeader`."""
