"""ren-run: compile a function, run it, and print or save its results."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from ren.device import Device
from ren.errors import Diagnostic, RenError, report
from ren.support.files import write_output
from ren.tools.common import Command, Option, read_input, write_stderr

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp
    from xdsl.ir import Operation

    from ren.dialects.low.ops import FunctionLike
    from ren.frontend.program import Program
    from ren.poly import Poly

_ARGUMENT = re.compile(r"%(?P<name>(?P<stem>[\w$.-]+?)(_\d+)?)(?![\w$.-])")
_DOMAINS = click.Choice(["coeff", "ntt", "declared"])
_SHOWN_WHOLE = 64
_TIMING_SECONDS, _TIMING_RUNS = 0.5, 200
_input = partial(click.option, cls=Option, group="Input")
_running = partial(click.option, cls=Option, group="Running")
_output = partial(click.option, cls=Option, group="Output")


@dataclass(frozen=True)
class _Request:
    entry: str | None
    args: tuple[str, ...]
    arg_domain: str | None
    seed: int | None
    device: str | None
    optimize: bool
    step_limit: int | None
    output: str | None
    output_domain: str | None
    check: bool
    time: bool
    profile: bool


@click.command("ren-run", cls=Command)
@click.argument("file", default="-")
@_input("--entry", metavar="NAME", help="The function to run, if there are several.")
@_input(
    "--arg",
    "--input",
    "args",
    metavar="VALUE",
    multiple=True,
    help="The next argument: for a poly, JSON or a JSON, CSV or NumPy file; else a number or list.",
)
@_input("--arg-domain", type=_DOMAINS, help="What residues are, if their file does not say.")
@_input(
    "--random", "seed", metavar="SEED", type=click.IntRange(0), help="Use random polys or vectors."
)
@_running("--device", metavar="NAME", help="cpu, python, ... (default: REN_DEVICE, or cpu).")
@_running("--optimize/--no-optimize", default=True, help="ren-optimize, or the twelve steps only.")
@_running("--step-limit", type=click.IntRange(1), metavar="N", help="For interpreted `low`.")
@_output("-o", "--output", metavar="FILE", help="Save the results: .npy, .npz, or else JSON.")
@_output("--output-domain", type=_DOMAINS, help="What the residues of an .npy or .npz are.")
@_output("--check", is_flag=True, help="Compare the interpreter's results with compiled code's.")
@_output("--time", is_flag=True, help="Report the time to compile and to run.")
@_output("--profile", is_flag=True, help="Report each kernel's time and traffic.")
def main(file: str, **options: Any) -> None:
    """Run a function of FILE: `ckks` or ring IR at any stage, standard MLIR, or `low`."""
    from ren.dialects.ckks.reader import holds_circuit
    from ren.driver import parse
    from ren.driver.standard import standard_entry
    from ren.passes.host.functions import is_generated_entry
    from ren.translate.heir_text import is_heir_ckks, not_encrypted_yet

    request = _Request(**options)
    try:
        device = Device.resolve(request.device)
    except ValueError as error:
        raise RenError(str(error)) from None
    text, name = read_input(file)
    if is_heir_ckks(text):
        from ren.translate.heir_ckks import from_heir_ckks

        module = from_heir_ckks(text, name, entry=request.entry)
    else:
        if advice := not_encrypted_yet(text, name):
            report(replace(advice, severity="warning"))
        module = parse(text, name)
    if holds_circuit(module):
        _run_ckks(module, request, device)
        return
    function = standard_entry(
        module, request.entry, "host" if request.optimize and device == "cpu" else None
    )
    is_low = any(op.dialect_name() == "low" for op in module.ops)
    if function or (is_low and not any(map(is_generated_entry, module.ops))):
        _run_low(module, function, request, device)
    else:
        _run_ring(module, text, request)


def _run_ckks(module: ModuleOp, request: _Request, device: str) -> None:
    from ren.tools.run_ckks import Outcome

    if request.seed is not None and request.args:
        raise RenError("give --random or --arg, not both")
    for_polys = request.profile, request.arg_domain, request.output_domain, not request.optimize
    if any(for_polys) or request.step_limit:
        raise RenError("--profile, --no-optimize, --step-limit and the domains are not for `ckks`")
    with Device.scope(device):
        outcome = Outcome(module, request.entry, request.args, request.seed)
    write_output(path := request.output or "-", outcome.encoded(path))
    if request.check:
        write_stderr(f"{outcome.circuit}\ncheck: within {outcome.error:.1e} of the clear results\n")
    if request.time:
        write_stderr("".join(f"{stage}: {time:.3f} s\n" for stage, time in outcome.seconds.items()))


def _run_low(
    module: ModuleOp, converted: FunctionLike | None, request: _Request, device: str
) -> None:
    from ren.backends.low_interpreter import STEP_LIMIT
    from ren.backends.run_low import run_low

    if request.seed is not None or request.profile or request.arg_domain or request.output_domain:
        raise RenError("--random, --profile and the domains are for functions of polys")
    limit = request.step_limit or STEP_LIMIT
    path = request.output or "-"

    def run(on: str) -> tuple[list[str], bytes | None]:
        """The lines to print, and what a NumPy file gets instead."""
        if converted is None:
            return run_low(module, request.entry, request.args, on, limit), None
        from ren.tools.run_arrays import Outcome

        outcome = Outcome(converted, request.args, on, limit)
        is_binary = path.lower().endswith((".npy", ".npz"))
        lines = outcome.lines() if request.check or not is_binary else []
        return lines, outcome.encoded(path) if is_binary else None

    start = perf_counter()
    lines, binary = run(device)
    elapsed = perf_counter() - start
    if request.check:
        with _reference_for(device) as reference:
            expected, _ = run(reference)
        if expected != lines:
            raise RenError(
                f"{_named(device)} gives {lines}, but {_named(reference)} gives {expected}"
            )
        write_stderr(_checked(reference))
    write_output(path, binary or "".join(f"{line}\n" for line in lines))
    if request.time:
        write_stderr(f"compile and run: {elapsed:.3f} s\n")


def _run_ring(module: ModuleOp, text: str, request: _Request) -> None:
    from ren.backends.job import Lowered
    from ren.driver.host_entry import read_program
    from ren.frontend.program import Program
    from ren.poly import realize
    from ren.tools import poly_files

    if request.seed is not None and request.args:
        raise RenError("give --random or --arg, not both")
    if request.step_limit:
        raise RenError("--step-limit is for functions in `low` that take numbers and buffers")
    if request.output_domain and not (request.output or "").lower().endswith((".npy", ".npz")):
        raise RenError("--output-domain needs -o with an .npy or .npz; all else is coefficients")
    function, source = read_program(module, request.entry)
    start = perf_counter()
    try:
        program = Program(source, request.device, optimize=request.optimize)
    except ValueError as error:
        raise RenError(str(error)) from None
    compiling = perf_counter() - start
    if request.seed is None:
        names = _argument_names(function, text)
        polys = poly_files.read_polys(
            request.args, program.inputs, names, program.device, request.arg_domain
        )
    else:
        polys = poly_files.random_polys(request.seed, program.inputs, program.device)
    polys = [poly._held_in(label.domain) for poly, label in zip(polys, program.inputs, strict=True)]
    realize(polys)
    results = program(*polys)
    reports = []  # Made first, since any of them may fail, and then nothing is to be saved.
    if request.check:
        is_for_gpu = isinstance(source, Lowered) and source.is_for_gpu
        with _reference_for(program.device, is_for_gpu) as reference:
            expected = Program(source, reference, optimize=request.optimize)(*polys)
        _compare(results, expected, reference)
        reports.append(_checked(reference))
    if request.time:
        reports.append(f"compile: {compiling:.3f} s\n{_timing(lambda: program(*polys))}\n")
    if request.profile:
        reports.append(f"{_profile(program, polys)}\n")
    if request.output:
        path, stated = request.output, request.output_domain
        write_output(path, poly_files.encode_polys(results, program.outputs, path, stated))
    else:
        write_output("-", "".join(f"{_shown(result, bool(reports))}\n" for result in results))
    write_stderr("".join(reports))


def _argument_names(function: Operation, text: str) -> list[str | None]:
    """As they are written: xdsl keeps only `a` of `%a_1`, and nothing of `%0`."""
    from xdsl.dialects.builtin import FileLineColLoc
    from xdsl.dialects.func import FuncOp

    lines = text.split("\n")
    names = []
    for argument in function.args if isinstance(function, FuncOp) else ():
        place, written = argument.location, None
        if isinstance(place, FileLineColLoc) and 0 < place.line.data <= len(lines):
            written = _ARGUMENT.match(lines[place.line.data - 1][place.column.data - 1 :])
        # A `loc(...)` in the text may point anywhere.
        agrees = written and argument.name_hint in (None, written["name"], written["stem"])
        names.append(written["name"] if written and agrees else argument.name_hint)
    return names


def _shown(poly: Poly, brief: bool) -> str:
    ring = poly.ring
    if brief and ring.n > _SHOWN_WHOLE:
        return f"<{ring.n} coefficients under {len(ring.moduli)} moduli; -o saves them>"
    return str(poly.tolist())


@contextmanager
def _reference_for(device: str, is_for_gpu: bool = False) -> Iterator[str]:
    """The device that checks `device`. Compared with itself, the interpreter could not fail."""
    reference = "python" if device != "python" else "vulkan" if is_for_gpu else "cpu"
    try:
        yield reference
    except (RenError, ValueError) as error:
        causes = error.diagnostics if isinstance(error, RenError) else [Diagnostic(str(error))]
        why = f"--check also runs the function on the device '{reference}'"
        raise RenError(*causes, Diagnostic(why, None, "note")) from None


def _named(device: str) -> str:
    return "the interpreter" if device == "python" else f"the {device} device"


def _checked(reference: str) -> str:
    return f"check: the results equal {_named(reference)}'s\n"


def _compare(results: tuple[Poly, ...], references: tuple[Poly, ...], device: str) -> None:
    for position, (result, reference) in enumerate(zip(results, references, strict=True)):
        assert result.domain is not None
        found, expected = result.residues(result.domain), reference.residues(result.domain)
        if (wrong := found != expected).any():
            limb, entry = divmod(int(wrong.argmax()), result.ring.n)
            raise RenError(
                f"result {position}, limb {limb}, entry {entry} is {found[limb, entry]}, "
                f"but {_named(device)} gives {expected[limb, entry]}"
            )


def _timing(run: Callable[[], object]) -> str:
    times: list[float] = []
    while sum(times) < _TIMING_SECONDS and len(times) < _TIMING_RUNS:
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    best, median = min(times) * 1e3, sorted(times)[len(times) // 2] * 1e3
    return f"run: {best:.3f} ms at best, {median:.3f} ms median, of {len(times)} runs"


def _profile(program: Program, polys: list[Poly]) -> str:
    from ren.backends.profiles import profile_of

    results = program(*polys)  # The profiler writes over these.
    inputs, outputs = ([poly._storage()[0].filled() for poly in side] for side in (polys, results))
    if (profile := profile_of(program._executable, inputs, outputs)) is None:
        raise RenError(f"the device '{program.device}' has no profiler")
    return profile
