"""ren-translate: turn other formats into IR, and IR into other formats."""

from __future__ import annotations

import click

from ren.errors import RenError, did_you_mean
from ren.tools import common
from ren.translate import EXPORTERS, IMPORTERS, Translation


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


@click.command(cls=TranslateCommand)
@click.argument("file", default="-")
@click.option("--from", "source", metavar="FORMAT", help="Read this format instead of IR.")
@click.option("--to", "target", metavar="FORMAT", help="Write this format instead of IR.")
@click.option("-o", "--output", default="-", metavar="FILE", help="Write here, not to stdout.")
def main(file: str, source: str | None, target: str | None, output: str) -> None:
    """Translate FILE, or standard input, from another format to IR or from IR to another."""
    importer, exporter = _look_up("--from", source, IMPORTERS), _look_up("--to", target, EXPORTERS)
    if importer is None and exporter is None:
        raise RenError("nothing to translate: give --from FORMAT, --to FORMAT or both")
    from ren.driver import print_ir, verify

    if importer is None:
        module = common.load_module(file)
    else:
        verify(module := importer(*common.read_input(file)))
    common.write_output(output, print_ir(module) if exporter is None else exporter(module))
