"""Ren's dialects and passes for `xdsl-opt`, which finds them through an entry point.

Every start of `xdsl-opt` imports this module, so it imports nothing that it does not need at once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.exceptions import DiagnosticException
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from ren.errors import RenError
from ren.passes.pipelines import PIPELINES
from ren.passes.registry import PassInfo, passes_by_level

__all__ = ["UNIVERSE"]

_DIALECTS = ("ckks", "ring", "limb", "low", "loop")


def _dialect(name: str) -> Dialect:
    dialect: Dialect = getattr(import_module(f"ren.dialects.{name}"), name.title())
    return dialect


def _run(module: ModuleOp, step: str | ModulePass) -> None:
    """Our passes rely on our verifier, which checks more than xdsl's."""
    from ren.driver import run_pipeline, verify

    try:
        verify(module)
        run_pipeline(module, [step])
    except RenError as error:
        raise DiagnosticException(str(error)) from None


def _renamed(name: str, info: PassInfo) -> type[ModulePass]:
    original = info.pass_class

    def apply(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
        _run(op, original(**vars(self)))

    return type(original.__name__, (original,), {"name": name, "apply": apply})


def _pipeline(pipeline: str) -> type[ModulePass]:
    @dataclass(frozen=True)
    class Pipeline(ModulePass):
        name = pipeline

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            _run(op, pipeline)

    return Pipeline


def _passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """Each is `ren-NAME`, and also `NAME` unless xdsl has a pass of that name."""
    found: dict[str, Callable[[], type[ModulePass]]] = {
        name: partial(_renamed, name, info)
        for passes in passes_by_level().values()
        for info in passes
        for name in (f"ren-{info.name}", info.name)
        if name not in XDSL_UNIVERSE.all_passes
    }
    return found | {name: partial(_pipeline, name) for name in PIPELINES}


@dataclass(frozen=True)
class _LowText(Frontend):
    name = "loom"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ren.driver import parse

        try:
            return parse(input.read().decode(errors="replace"), input_name)
        except RenError as error:
            raise DiagnosticException(str(error)) from None


@dataclass(frozen=True)
class _RenText(Target):
    name = "ren"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ren.driver import print_ir

        output.write(print_ir(module))


UNIVERSE = Universe(
    all_dialects={name: partial(_dialect, name) for name in _DIALECTS},
    all_passes=_passes(),
    all_frontends={_LowText.name: lambda: _LowText},
    all_targets={_RenText.name: lambda: _RenText},
)
