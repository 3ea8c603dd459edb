"""ren-translate: turn other formats into IR, and IR into other formats."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import click

from ren.errors import RenError, did_you_mean
from ren.tools import common
from ren.translate import EXPORTERS, IMPORTERS, Translation

_code_option = partial(click.option, cls=common.Option, group="Compiled code")


class TranslateCommand(common.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for flag, table in (("--from", IMPORTERS), ("--to", EXPORTERS)):
            with formatter.section(f"Formats for {flag}"):
                formatter.write_dl([(name, each.summary) for name, each in table.items()])


def _look_up(flag: str, name: str | None, table: dict[str, Translation]) -> Translation | None:
    if name is not None and name not in table:
        hint = did_you_mean(name, table) or f"; the formats are {', '.join(table)}"
        raise RenError(f"unknown format '{name}' for {flag}{hint}")
    return None if name is None else table[name]


def _check_options(target: str | None, options: Iterable[str]) -> None:
    for option in options:
        takers = [name for name, each in EXPORTERS.items() if option in each.options]
        if target not in takers:
            subject = f"--to {target}" if target else "an import"
            raise RenError(f"{subject} takes no --{option}: it is for --to {', '.join(takers)}")


@click.command(cls=TranslateCommand)
@click.argument("file", default="-")
@click.option("--from", "source", metavar="FORMAT", help="Read this format instead of IR.")
@click.option("--to", "target", metavar="FORMAT", help="Write this format instead of IR.")
@click.option("-o", "--output", default="-", metavar="FILE", help="Write here, not to stdout.")
@_code_option("--entry", metavar="NAME", help="Compile this function alone.")
@_code_option("--header", metavar="FILE", help="Also write a header for C and C++.")
@_code_option("--cpu", metavar="NAME", help="Compile for this processor, such as x86-64-v3.")
@_code_option("--triple", metavar="TRIPLE", help="Compile for this system: aarch64-linux-gnu.")
@_code_option("--optimize/--no-optimize", default=None, help="Without, run the twelve steps alone.")
def main(file: str, source: str | None, target: str | None, output: str, **given: Any) -> None:
    """Translate FILE, or standard input, from another format to IR or from IR to another."""
    importer, exporter = _look_up("--from", source, IMPORTERS), _look_up("--to", target, EXPORTERS)
    if importer is None and exporter is None:
        raise RenError("nothing to translate: give --from FORMAT, --to FORMAT or both")
    options = {name: value for name, value in given.items() if value is not None}
    _check_options(target, options)
    from ren.driver import print_ir, verify

    if importer is None:
        module = common.load_module(file)
    else:
        verify(module := importer(*common.read_input(file)))
    result = print_ir(module) if exporter is None else exporter(module, **options)
    common.write_output(output, result)
