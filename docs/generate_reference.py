"""Writes docs/reference.md from the code: `python docs/generate_reference.py`."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import click
from xdsl.ir import TypeAttribute
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from ren.driver.context import OWN_DIALECTS, new_context
from ren.driver.options import describe_options
from ren.passes.pipelines import PIPELINES
from ren.passes.registry import passes_by_level
from ren.translate import EXPORTERS, IMPORTERS

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

The [ops](#ops), [passes](#passes) and [flags](#flags). This page is generated from the code by
`python docs/generate_reference.py`, and a test checks that it is current.
"""


def summary(thing):
    """The first paragraph of its own docstring."""
    return inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0]


def table(headings, rows):
    def line(cells):
        escaped = (cell.replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(' '.join(cell.split()) for cell in escaped)} |"

    return "\n".join(map(line, [headings, ["---"] * len(headings), *rows])) + "\n"


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def marked(definitions):
    for name, kind in definitions:
        mark = "?" if isinstance(kind, OptionalDef) else "..." * isinstance(kind, VariadicDef)
        yield name + mark


def shape(op):
    """Its operands, and its properties and attributes."""
    if issubclass(op, IRDLOperation):
        fields = op.get_irdl_definition()
        constants = {**fields.properties, **fields.attributes}
        return listed(marked(fields.operands)), listed(marked(constants.items()))
    return "any number" if op.OPERANDS is None else str(op.OPERANDS or ""), listed(op.PROPERTIES)


def ops():
    yield "## Ops\n\n`?` marks what is optional, and `...` what may be repeated.\n"
    for name in OWN_DIALECTS:
        dialect = new_context().get_dialect(name)
        yield f"### `{name}`\n"
        rows = [(f"`{op.name}`", *shape(op), summary(op)) for op in dialect.operations]
        yield table(["Op", "Operands", "Properties", "Notes"], rows)
        if types := [each for each in dialect.attributes if issubclass(each, TypeAttribute)]:
            yield table(["Type", "Notes"], [(f"`!{each.name}`", summary(each)) for each in types])


def contract(info):
    """What the pass's file says that it needs and leaves."""
    text = import_module(info.target.partition(":")[0]).__doc__ or ""
    clauses = (rf"(?ms)^{word}: (.*?)(?=^Leaves:|\n\n|\Z)" for word in ("Needs", "Leaves"))
    return [found[1] if (found := re.search(clause, text)) else "" for clause in clauses]


def passes():
    yield "## Passes\n"
    pipelines = [(f"`{name}`", listed(members)) for name, members in PIPELINES.items()]
    yield table(["Pipeline", "Passes"], pipelines)
    for level, infos in passes_by_level().items():
        yield f"### Passes on {'a host' if level == 'host' else f'`{level}`'}\n"
        rows = [(f"`{info.name}`", info.summary, *contract(info)) for info in infos]
        yield table(["Pass", "Does", "Needs", "Leaves"], rows)
        options = [
            (f"`{info.name}`", f"`{name}`", kind)
            for info in infos
            for name, _, kind in (
                line.partition(": ") for line in describe_options(info.pass_class)
            )
        ]
        if options:
            yield table(["Pass", "Option", "Takes"], options)


def flags():
    yield "## Flags\n"
    for tool in ("opt", "run", "translate"):
        command = import_module(f"ren.tools.{tool}").main
        context = click.Context(command, **command.context_settings)
        records = filter(None, (each.get_help_record(context) for each in command.params))
        yield f"### `ren-{tool}`\n\n{command.help}\n"
        yield table(["Flag", "Effect"], [(f"`{flag}`", text) for flag, text in records])
    formats = [
        (f"`{flag} {name}`", each.summary, listed(f"--{option}" for option in each.options))
        for flag, known in (("--from", IMPORTERS), ("--to", EXPORTERS))
        for name, each in known.items()
    ]
    yield table(["Format", "Is", "Takes"], formats)


def reference():
    return "\n".join([INTRODUCTION, *ops(), *passes(), *flags()])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
