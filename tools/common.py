"""What the three commands share: flags, help, diagnostics and exit codes.

@click.command(cls=Command)
@click.argument("file", default="-")
@click.option("--entry", cls=Option, group="Input", help="...")
def main(file: str, entry: str | None) -> None:
    write_output("-", describe(load_module(file), entry))  # Either may raise a RenError.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ren.errors import Diagnostic, RenError, did_you_mean, listening
from ren.plugins import load_plugin
from ren.support import files

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from ren.driver.diagnostics import Sources

_SWITCH_VALUES = {"true": True, "1": True, "false": False, "0": False}
_INTERRUPTED = 130
_INPUT = "ren.input"


@cache
def _sources() -> Sources:
    from ren.driver.diagnostics import Sources

    return Sources()


def is_saved(path: str) -> bool:
    """A safetensors file starts with a small 64-bit size and a brace, which no text does."""
    if path == "-" or not os.path.isfile(path):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"
    return False


def _saved_circuit(path: str) -> str:
    from ren.ckks.files import kind_of, load

    if (kind := kind_of(path)) != "circuit":
        raise RenError(f"'{files.display_name(path)}' holds no circuit: its kind is {kind!r:.40}")
    files.protect(path)
    return str(load(path).ir)


def read_input(path: str) -> tuple[str, str]:
    """The text of a file, a saved circuit or `-`, and its name in diagnostics, which show lines."""
    text = _saved_circuit(path) if is_saved(path) else files.read_text(path)
    _sources().add(name := files.display_name(path), text)
    click.get_current_context().meta[_INPUT] = path, text
    return text, name


def load_module(path: str, *, allow_unregistered: bool = False) -> ModuleOp:
    """The verified IR of a file or of `-`."""
    from ren.driver import parse

    return parse(*read_input(path), allow_unregistered=allow_unregistered)


def write_stderr(text: str) -> None:
    click.echo(text, err=True, nl=False)


def show_diagnostic(diagnostic: Diagnostic) -> None:
    located = any(part.location for part in (diagnostic, *diagnostic.notes))
    write_stderr(f"{_sources().render(diagnostic) if located else diagnostic}\n")


class Option(click.Option):
    """An option that `--help` lists under the heading `group`."""

    def __init__(self, *args: Any, group: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.group = group


def _print_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        click.echo(f"{context.info_name} {version('ren-compiler')} (xdsl {version('xdsl')})")
        context.exit()


def _load_plugins(_: click.Context, __: click.Parameter, names: Sequence[str]) -> None:
    for name in names:
        load_plugin(name)
        files.protect(name)


class Command(click.Command):
    """A command that takes flags as mlir-opt does, shows no traceback, and fails with 1."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.context_settings.update(help_option_names=["-h", "--help"], max_content_width=100)
        self.params += [
            click.Option(
                ["--load-plugin"],
                metavar="MODULE|FILE",
                multiple=True,
                is_eager=True,
                expose_value=False,
                callback=_load_plugins,
                help="Import a plug-in first.",
            ),
            click.Option(
                ["--version"],
                is_flag=True,
                is_eager=True,
                expose_value=False,
                callback=_print_version,
                help="Show the version and exit.",
            ),
        ]

    def main(  # type: ignore[override]
        self, args: Sequence[str] | None = None, prog_name: str | None = None, **extra: Any
    ) -> NoReturn:
        # IR is long-lived and full of cycles. At its usual pace the collector would take as much
        # time as the work, and again at exit.
        thresholds = gc.get_threshold()
        gc.set_threshold(1_000_000, 100, 100)
        atexit.register(gc.freeze)
        try:
            arguments = list(sys.argv[1:] if args is None else args)
            sys.exit(self._exit_code(arguments, prog_name or os.path.basename(sys.argv[0])))
        except BrokenPipeError:
            _discard_stdout()
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        finally:
            gc.set_threshold(*thresholds)

    def _exit_code(self, arguments: list[str], program: str) -> int:
        context, given = None, list(arguments)
        try:
            with (
                listening(show_diagnostic),
                files.inputs_protected(),
                self.make_context(program, arguments) as context,
            ):
                self.invoke(context)
            if sys.stdout is not None:
                sys.stdout.flush()
            return 0
        except click.exceptions.Exit as stop:
            return stop.exit_code
        except RenError as error:
            for diagnostic in error.diagnostics:
                show_diagnostic(diagnostic)
        except click.ClickException as error:
            write_stderr(f"error: {error.format_message()}\n")
        except BrokenPipeError:
            raise
        except MemoryError:
            write_stderr("error: out of memory\n")
        except OSError as error:
            subject = f"'{error.filename}': " if error.filename else ""
            write_stderr(f"error: {subject}{error.strerror or error}\n")
        except Exception as error:
            if context and _INPUT in context.meta:
                _leave_reproducer(error, [program, *given], *context.meta[_INPUT])
            _report_internal_error(error, program)
        try:
            if sys.stdout is not None:
                sys.stdout.flush()
        except OSError:
            _discard_stdout()
        return 1

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Accept `-flag` for `--flag`, and `=true` or `=false` after a switch."""
        options = self.options_by_flag(ctx)
        plain = []
        words = iter(args)
        for word in words:
            if word == "--":
                plain += [word, *words]
            elif word == "-" or not word.startswith("-"):
                plain.append(word)
            else:
                flag, equals, value = word.partition("=")
                flag = flag if flag in options else f"--{flag.lstrip('-')}"
                option = options.get(flag) or options.get(flag[1:])
                if option is None:
                    self.unknown_flag(ctx, flag, value)
                    continue
                flag = flag if flag in options else flag[1:]
                if option.is_flag:
                    plain += _switch(option, flag, value if equals else "true")
                elif equals:
                    plain += [f"{flag}={value}"] if value and len(flag) > 2 else [flag, value]
                elif isinstance(option.flag_value, str):
                    plain.append(f"{flag}={option.flag_value}")
                else:
                    plain += [flag, *islice(words, option.nargs)]
        return super().parse_args(ctx, plain)

    def options_by_flag(self, context: click.Context) -> dict[str, click.Option]:
        options = [param for param in self.get_params(context) if isinstance(param, click.Option)]
        return {flag: each for each in options for flag in (*each.opts, *each.secondary_opts)}

    def unknown_flag(self, context: click.Context, flag: str, value: str) -> None:
        raise unknown_flag_error(flag, list(self.options_by_flag(context)))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                groups.setdefault(getattr(param, "group", "Options"), []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=44)


def unknown_flag_error(flag: str, known: Sequence[str]) -> RenError:
    names = [name[2:] for name in known if name.startswith("--")]
    hint = did_you_mean(flag[2:], names).replace("'", "'--", 1)
    return RenError(f"unknown option '{flag}'{hint or '; --help lists the options'}")


def _switch(option: click.Option, flag: str, value: str) -> list[str]:
    if value.lower() not in _SWITCH_VALUES:
        raise RenError(f"option '{flag}' takes true or false, but was given '{value}'")
    if _SWITCH_VALUES[value.lower()]:
        return [flag]
    return (option.secondary_opts if flag in option.opts else option.opts)[:1]


def _discard_stdout() -> None:
    """Python flushes at exit, and would complain again."""
    with suppress(OSError, ValueError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _leave_reproducer(error: Exception, words: list[str], path: str, text: str) -> None:
    """A copy of the input, unless a pipeline has already left one of its own."""
    import shlex
    import tempfile

    if any("reproducer" in note for note in getattr(error, "__notes__", ())):
        return
    try:
        descriptor, copy = tempfile.mkstemp(prefix="ren-crash-", suffix=".txt")
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as failure:
        error.add_note(f"no reproducer: {failure.strerror}")
        return
    replay = shlex.join(copy if word == path != "-" else word for word in words)
    replay += f" < {shlex.quote(copy)}" if path == "-" else ""
    error.add_note(f"reproducer generated at '{copy}'; replay it with {replay}")


def _report_internal_error(error: Exception, program: str) -> None:
    import traceback

    if os.environ.get("REN_TRACEBACK"):
        traceback.print_exception(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    notes = [
        f"raised in {frame.name}, {frame.filename} line {frame.lineno}",
        *getattr(error, "__notes__", ()),
        "this is a fault in Ren or in a plug-in, not in the input; REN_TRACEBACK=1 shows more",
    ]
    write_stderr(f"error: internal error in {program}: {type(error).__name__}: {error}\n")
    write_stderr("".join(f"note: {note}\n" for note in notes))
