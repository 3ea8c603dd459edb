"""ren-opt: read IR, run passes on it, and print it, with mlir-opt's flags."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ren.errors import RenError
from ren.passes.pipelines import PIPELINES
from ren.passes.registry import all_passes, find_passes, passes_by_level
from ren.support.files import release, write_output
from ren.tools import common

if TYPE_CHECKING:
    from xdsl.ir import Operation

    from ren.driver.instruments import Dumps
    from ren.driver.pipeline import Pass, Pipeline

Decorated = TypeVar("Decorated", bound=Callable[..., None])

_PASS_FLAGS = "ren.pass_flags"


class OptCommand(common.Command):
    """Takes any flag that is not an option for the name of a pass."""

    def unknown_flag(self, context: click.Context, flag: str, value: str) -> None:
        # They are looked up later, when the plug-ins have been loaded.
        context.meta.setdefault(_PASS_FLAGS, []).append((flag[2:], value))

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = {level: [p.name for p in passes] for level, passes in passes_by_level().items()}
        groups["pipelines"] = list(PIPELINES)
        with formatter.section("Passes (each is a flag: --NAME, or --NAME='option=value ...')"):
            for group, names in groups.items():
                formatter.write(_wrapped(group, names, formatter.width))


def _wrapped(heading: str, names: Sequence[str], width: int) -> str:
    from textwrap import fill

    flags = " ".join(f"--{name}" for name in names)
    indents = {"initial_indent": f"  {heading:11}", "subsequent_indent": " " * 13}
    return fill(flags, width, break_on_hyphens=False, **indents) + "\n"  # type: ignore[arg-type]


def _option(
    group: str, flags: str, summary: str, metavar: str | None = None, **settings: Any
) -> Callable[[Decorated], Decorated]:
    """A switch, or with a `metavar` an option that takes a value."""
    settings.update(cls=common.Option, group=group, help=summary, metavar=metavar)
    return click.option(*flags.split(), is_flag=metavar is None, **settings)


_files = partial(_option, "Input and output")
_passes = partial(_option, "Pipeline")
_checks = partial(_option, "Checks")
_printing = partial(_option, "Printing")
_dumps = partial(_option, "Dumps and reports (on stderr)")
_reproducers = partial(_option, "Reproducers")
_general = partial(_option, "Options")


@dataclass(frozen=True)
class Flags:
    file: str
    output: str
    split_input_file: str | None
    allow_unregistered_dialect: bool
    no_implicit_module: bool
    pass_pipeline: tuple[str, ...]
    passes: tuple[str, ...]
    dump_pass_pipeline: bool
    verify_each: bool
    verify_diagnostics: bool
    verify_roundtrip: bool
    check_each: bool
    generic: bool
    debuginfo: bool
    local_scope: bool
    before: tuple[str, ...]
    after: tuple[str, ...]
    before_all: bool
    after_all: bool
    after_change: bool
    after_failure: bool
    module_scope: bool
    timing: bool
    timing_display: str
    statistics: bool
    crash_reproducer: str | None
    local_reproducer: bool
    reproducer: str | None
    run_reproducer: bool
    show_dialects: bool
    list_passes: bool


@click.command("ren-opt", cls=OptCommand)
@click.argument("file", default="-")
@_files("-o --output", "Write here, and only on success.", "FILE", default="-")
@_files(
    "--split-input-file",
    "Treat parts between '// -----' apart.",
    "[=MARKER]",
    flag_value="// -----",
)
@_files("--allow-unregistered-dialect", "Accept unknown ops in generic form.")
@_files("--no-implicit-module", "Take one op, with no module around it.")
@_passes("--pass-pipeline", "As in builtin.module(a{k=2},b).", "TEXT", multiple=True)
@_passes("-p --passes", "The same, with the anchor optional.", "TEXT", multiple=True)
@_passes("--dump-pass-pipeline", "Show what will run.")
@_checks("--verify-each/--no-verify-each", "Verify after each pass (default).", default=True)
@_checks("--verify-diagnostics", "Match the expected-* comments.")
@_checks("--verify-roundtrip", "Print and parse the IR again.")
@_checks("--check-each", "Interpret the IR around each pass, and compare.")
@_printing("--mlir-print-op-generic generic", "Use MLIR's generic form.")
@_printing("--mlir-print-debuginfo debuginfo", "Print source locations.")
@_printing("--mlir-print-local-scope local_scope", "Use no type aliases.")
@_dumps("--mlir-print-ir-before before", "Dump before these passes.", "PASS,...", multiple=True)
@_dumps("--mlir-print-ir-after after", "Dump after these passes.", "PASS,...", multiple=True)
@_dumps("--mlir-print-ir-before-all before_all", "Dump before each pass.")
@_dumps("--mlir-print-ir-after-all after_all", "Dump after each pass.")
@_dumps("--mlir-print-ir-after-change after_change", "Dump only after a change.")
@_dumps("--mlir-print-ir-after-failure after_failure", "Dump only after a failure.")
@_dumps("--mlir-print-ir-module-scope module_scope", "Always dump the whole module.")
@_dumps("--mlir-timing timing", "Time the parser, passes and output.")
@_dumps(
    "--mlir-timing-display timing_display",
    "In pipeline order, or by time.",
    "tree|list",
    type=click.Choice(["tree", "list"]),
    default="tree",
)
@_dumps("--mlir-pass-statistics statistics", "Count the ops that each pass changes.")
@_reproducers(
    "--mlir-pass-pipeline-crash-reproducer crash_reproducer", "Write one if a pass fails.", "FILE"
)
@_reproducers("--mlir-pass-pipeline-local-reproducer local_reproducer", "Narrow it to that pass.")
@_reproducers("--mlir-generate-reproducer reproducer", "Write one in any case.", "FILE")
@_reproducers("--run-reproducer", "Run the pipeline that the input holds.")
@_general("--show-dialects", "List the dialects and exit.")
@_general("--list-passes", "List the passes with their options and exit.")
# Scripts pass this to mlir-opt to get dumps in order. There is only one thread here.
@_general("--mlir-disable-threading", "", hidden=True, expose_value=False)
def main(**values: Any) -> None:
    """Run passes on the MLIR or `low` text in FILE, or in standard input."""
    flags = Flags(**values)
    pipeline = _pipeline(flags)
    if flags.show_dialects:
        from ren.driver.context import dialect_names

        click.echo(f"Available Dialects: {','.join(dialect_names())}")
    elif flags.list_passes:
        _list_passes()
    else:
        _optimize(flags, pipeline)


def _pipeline(flags: Flags) -> Pipeline:
    from ren.driver.pipeline import MODULE, Pipeline, parse_pipeline, passes_named

    context = click.get_current_context()
    assert isinstance(context.command, OptCommand)
    named: list[tuple[str, str]] = context.meta.get(_PASS_FLAGS, [])
    for name, _ in named:
        if find_passes(name) is None:
            known = [f"--{other}" for other in (*all_passes(), *PIPELINES)]
            known += context.command.options_by_flag(context)
            raise common.unknown_flag_error(f"--{name}", known)
    ways = ["'--pass-pipeline'"] * len(flags.pass_pipeline) + ["'-p'"] * len(flags.passes)
    ways += ["'--run-reproducer'"] * flags.run_reproducer
    ways += ["individual pass options"] * bool(named)
    if len(ways) > 1:
        other = f"another {ways[1]}" if ways[0] == ways[1] else ways[1]
        raise RenError(f"{ways[0]} option can't be used with {other}")
    if texts := flags.pass_pipeline + flags.passes:
        return parse_pipeline(texts[0], needs_anchor=bool(flags.pass_pipeline))
    return Pipeline(MODULE, tuple(step for flag in named for step in passes_named(*flag)))


def _optimize(flags: Flags, pipeline: Pipeline) -> None:
    from ren.driver import Instrumentation, print_ir
    from ren.driver.instruments import Statistics
    from ren.driver.job import Job
    from ren.driver.pipeline import parse_pipeline
    from ren.driver.reproducer import Reproducer

    if flags.local_reproducer and not flags.crash_reproducer:
        raise RenError("a local reproducer needs --mlir-pass-pipeline-crash-reproducer=FILE")
    show = partial(
        print_ir, generic=flags.generic, locations=flags.debuginfo, aliases=not flags.local_scope
    )
    statistics = Statistics()
    instrumentations: list[Instrumentation] = [_dump_printer(flags, show)]
    if flags.statistics:
        instrumentations.append(statistics)
    if flags.check_each:
        from ren.driver.check_each import CheckEach

        instrumentations.insert(0, CheckEach())  # Outermost, so that the bad IR is dumped first.

    text, filename = common.read_input(flags.file)
    verify_each = flags.verify_each
    if flags.run_reproducer:
        reproducer = Reproducer.read(text)
        pipeline = parse_pipeline(reproducer.pipeline, needs_anchor=True)
        verify_each &= reproducer.verify_each
    if flags.dump_pass_pipeline:
        common.write_stderr(f"Pass Manager with {len(pipeline.items)} passes:\n{pipeline}\n\n")

    job = Job(
        pipeline,
        show,
        common.show_diagnostic,
        instrumentations,
        times_passes=flags.timing,
        split_marker=flags.split_input_file,
        allow_unregistered=flags.allow_unregistered_dialect,
        implicit_module=not flags.no_implicit_module,
        verify_each=verify_each,
        verify_diagnostics=flags.verify_diagnostics,
        verify_roundtrip=flags.verify_roundtrip,
        crash_reproducer=flags.crash_reproducer,
        local_reproducer=flags.local_reproducer,
        reproducer=flags.reproducer,
    )
    output, succeeded = job.run(text, filename)
    # With that flag, a run succeeds without the parts that fail. Text is no saved circuit.
    if not flags.verify_diagnostics and not common.is_saved(flags.file):
        release(flags.file)
    if succeeded or flags.output == "-":
        write_output(flags.output, output)
    if flags.statistics:
        common.write_stderr(statistics.report(pipeline))
    if flags.timing:
        common.write_stderr(job.timing.report(pipeline, as_list=flags.timing_display == "list"))
    if not succeeded:
        raise click.exceptions.Exit(1)


def _dump_printer(flags: Flags, show: Callable[[Operation], str]) -> Dumps:
    from ren.driver.instruments import Dumps
    from ren.driver.pipeline import look_up

    def selection(lists: Sequence[str], every: bool) -> Callable[[Pass], bool]:
        names = [name.strip() for listed in lists for name in listed.split(",")]
        targets = {info.target for name in names for info in look_up(name)}
        return lambda step: every or step.info.target in targets

    return Dumps(
        common.write_stderr,
        show,
        before=selection(flags.before, flags.before_all),
        after=selection(flags.after, flags.after_all or (flags.after_change and not flags.after)),
        only_changes=flags.after_change,
        only_failures=flags.after_failure,
        module_scope=flags.module_scope,
    )


def _list_passes() -> None:
    from ren.driver.options import describe_options

    width = max(map(len, [*all_passes(), *PIPELINES]))
    for name, info in all_passes().items():
        click.echo(f"{name:{width}}  {info.summary}".rstrip())
        for option in describe_options(info.pass_class):
            click.echo(f"{'':{width}}    {option}")
    for name, members in PIPELINES.items():
        click.echo(f"{name:{width}}  The pipeline {','.join(members)}")


if __name__ == "__main__":
    main()
