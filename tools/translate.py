"""ren-translate: turn other formats into IR, and IR into other formats."""

from __future__ import annotations

import os
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from ren.errors import RenError, did_you_mean
from ren.support.files import termination_deferred, write_output
from ren.tools import common
from ren.translate import EXPORTERS, IMPORTERS, Translation, WithHeader

_code_option = partial(click.option, cls=common.Option, group="Compiled code")
_heir_option = partial(click.option, cls=common.Option, group="HEIR's CKKS programs")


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


def _check_options(source: str | None, target: str | None, options: dict[str, Any]) -> None:
    for option, value in options.items():
        importers, exporters = (
            [name for name, each in table.items() if option in each.options]
            for table in (IMPORTERS, EXPORTERS)
        )
        if source not in importers and target not in exporters:
            subject = f"--to {target}" if target else f"--from {source}"
            takers = ", ".join([*exporters, *(f"--from {name}" for name in importers)])
            takers = f"--to {takers}" if exporters else takers
            flag = f"--no-{option}" if value is False else f"--{option}"
            raise RenError(f"{subject} takes no {flag}: it is for {takers}")


def _write(path: str, content: str | bytes) -> None:
    if path == "-" and isinstance(content, bytes) and sys.stdout and sys.stdout.isatty():
        raise RenError("this format is binary, and standard output is a terminal; give -o FILE")
    write_output(path, content)


def _is_stream(path: str) -> bool:
    return path == "-" or path.startswith("/dev/") or Path(path).is_fifo()


def _write_both(output: str, code: str | bytes, header: str, text: str) -> None:
    """If the code cannot be written, the header goes back to what it was."""
    file = Path(header).resolve()
    if _is_stream(header):  # A stream cannot be taken back.
        _write(output, code)
        _write(header, text)
        return
    before = (file.read_bytes(), file.stat()) if file.is_file() else None
    # A stream may block, and must then stay open to signals.
    with nullcontext() if _is_stream(output) else termination_deferred():
        _write(header, text)
        try:
            _write(output, code)
        except BaseException:
            if before:
                _write(header, before[0])
                os.utime(file, ns=(before[1].st_atime_ns, before[1].st_mtime_ns))
            elif file.is_file():
                file.unlink()
            raise


@click.command(cls=TranslateCommand)
@click.argument("file", default="-")
@click.option("--from", "source", metavar="FORMAT", help="Read this format instead of IR.")
@click.option("--to", "target", metavar="FORMAT", help="Write this format instead of IR.")
@click.option("-o", "--output", default="-", metavar="FILE", help="Write here, not to stdout.")
@_heir_option(
    "--bind", metavar="N=VALUE", multiple=True, help="Fix clear argument N: JSON, a file."
)
@_heir_option("--primes", is_flag=True, default=None, help="Keep the parameters that HEIR chose.")
@_code_option("--entry", metavar="NAME", help="Compile this function alone.")
@_code_option("--header", metavar="FILE", help="Also write a header for C and C++.")
@_code_option("--prefix", metavar="TEXT", help="Start C names with this (default for polys: ren_).")
@_code_option("--cpu", metavar="NAME", help="Compile for this processor, such as x86-64-v3.")
@_code_option("--triple", metavar="TRIPLE", help="Compile for this system: aarch64-linux-gnu.")
@_code_option("--optimize/--no-optimize", default=None, help="Without, run the twelve steps alone.")
@_code_option("--check/--no-check", default=None, help="Without, trust inputs to be residues.")
@_code_option("--client", is_flag=True, default=None, help="Of a circuit: encrypt its arguments.")
def main(file: str, source: str | None, target: str | None, output: str, **given: Any) -> None:
    """Translate FILE, or standard input, from another format to IR or from IR to another."""
    importer, exporter = _look_up("--from", source, IMPORTERS), _look_up("--to", target, EXPORTERS)
    if importer is None and exporter is None:
        raise RenError("nothing to translate: give --from FORMAT, --to FORMAT or both")
    options = {name: value for name, value in given.items() if value not in (None, ())}
    _check_options(source, target, options)
    header = options.pop("header", None)
    if header is not None and os.path.realpath(header) == os.path.realpath(output):
        raise RenError(f"'{header}' cannot be both the output and the header")
    from ren.driver import print_ir, verify

    if "bind" in options:
        from ren.tools.run_ckks import bound_values

        options["bind"] = bound_values(options["bind"])
    if importer is None:
        module = common.load_module(file)
    else:
        verify(module := importer(*common.read_input(file), **options))
    result = print_ir(module) if exporter is None else exporter(module, **options)
    if not isinstance(result, WithHeader):
        _write(output, result)
    elif header is None:
        _write(output, result.code)
    else:
        _write_both(output, result.code, header, result.header())
