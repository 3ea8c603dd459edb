"""One run of `ren-opt`: from the text of its input to the text of its output."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ren.dialects.locations import error_at, location_of
from ren.driver.expectations import Expectations
from ren.driver.instruments import LastPass, Timing
from ren.driver.pass_manager import Instrumentation, run_pipeline
from ren.driver.pipeline import MODULE, Pipeline
from ren.driver.reproducer import Reproducer
from ren.driver.text import parse, print_ir
from ren.errors import Diagnostic, RenError, listening
from ren.support.files import write_output


@dataclass
class Job:
    pipeline: Pipeline
    show: Callable[[Operation], str]
    report: Callable[[Diagnostic], None]
    instrumentations: Sequence[Instrumentation] = ()
    timing: Timing = field(default_factory=Timing)
    times_passes: bool = False
    split_marker: str | None = None
    allow_unregistered: bool = False
    implicit_module: bool = True
    verify_each: bool = True
    verify_diagnostics: bool = False
    verify_roundtrip: bool = False
    crash_reproducer: str | None = None
    local_reproducer: bool = False
    reproducer: str | None = None

    def run(self, text: str, filename: str) -> tuple[str, bool]:
        """The output of the chunks that have one, and whether all went well."""
        outputs = []
        succeeded = True
        for first_line, chunk in _chunks(text, self.split_marker):
            output, problems = self._run_chunk(chunk, filename, first_line)
            outputs.append(output)
            succeeded &= not problems
            for problem in problems:
                self.report(problem)
        return f"{self.split_marker}\n".join(outputs), succeeded

    def _run_chunk(
        self, text: str, filename: str, first_line: int
    ) -> tuple[str, Sequence[Diagnostic]]:
        heard: list[Diagnostic] = []
        expectations = None
        output = ""
        try:
            if self.verify_diagnostics:
                expectations = Expectations(text, filename, first_line)
            with listening(heard.append if expectations else self.report):
                output = self._transform(text, filename, first_line)
        except RenError as error:
            heard += error.diagnostics
        return output, expectations.mismatches(heard) if expectations else heard

    def _transform(self, text: str, filename: str, first_line: int) -> str:
        whole = Reproducer(text, str(self.pipeline), self.verify_each)
        if self.reproducer:
            write_output(self.reproducer, str(whole))
        last_pass = LastPass(self.pipeline)
        passes_running = False
        try:
            with self.timing.stage("Parser"):
                module = parse(
                    text,
                    filename,
                    first_line=first_line,
                    allow_unregistered=self.allow_unregistered,
                    implicit_module=self.implicit_module,
                )
            # Passes need a module, so the parser still makes one, but gives it no position.
            bare = not self.implicit_module and location_of(module) is None
            self._check_roundtrip(module)
            passes_running = True
            self._run_passes(module, bare, [last_pass] if self.local_reproducer else [])
            passes_running = False
            if self.pipeline.items:
                self._check_roundtrip(module)
            with self.timing.stage("Output"):
                return "".join(map(self.show, module.ops)) if bare else self.show(module)
        except Exception as error:
            if passes_running and last_pass.pipeline:
                whole = replace(whole, ir=last_pass.ir, pipeline=str(last_pass.pipeline))
            if not isinstance(error, RenError):
                error.add_note(_save(whole, self.crash_reproducer))
            elif passes_running and self.crash_reproducer:
                note = Diagnostic(_save(whole, self.crash_reproducer), severity="note")
                *others, last = error.diagnostics
                raise RenError(*others, replace(last, notes=(*last.notes, note))) from None
            raise

    def _run_passes(self, module: ModuleOp, bare: bool, extra: list[Instrumentation]) -> None:
        pipeline = self.pipeline
        if bare and [pipeline.anchor] == [op.name for op in module.ops]:
            pipeline = Pipeline(MODULE, (pipeline,))
        # The clock goes last, which is nearest to the pass.
        instrumentations = [*extra, *self.instrumentations, *[self.timing] * self.times_passes]
        run_pipeline(
            module, pipeline, instrumentations=instrumentations, verify_each=self.verify_each
        )

    def _check_roundtrip(self, module: ModuleOp) -> None:
        if not self.verify_roundtrip:
            return
        for form, generic in (("custom", False), ("generic", True)):
            printed = print_ir(module, generic=generic)
            problem = f"round trip through the {form} form failed"
            try:
                again = parse(printed, f"<{form}>", allow_unregistered=self.allow_unregistered)
            except RenError as error:
                notes = (replace(cause, severity="note") for cause in error.diagnostics)
                raise error_at(module, f"{problem}: it does not parse", *notes) from None
            if print_ir(again, generic=generic) != printed or _shape(again) != _shape(module):
                raise error_at(module, f"{problem}: it reads back as different IR")


def _shape(module: ModuleOp) -> list[object]:
    """What a printer might leave out on both trips, so that the texts would still agree."""
    return [
        (op.name, len(op.operands), list(map(str, op.result_types)), op.attributes.keys())
        for op in module.walk()
    ]


def _chunks(text: str, marker: str | None) -> Iterator[tuple[int, str]]:
    """Each part of the text, after the number of its first line."""
    line = 1
    cut = rf"(?m)^[ \t]*{re.escape(marker or '')}[ \t]*(?:\n|\Z)"
    for chunk in re.split(cut, text) if marker else [text]:
        yield line, chunk
        line += chunk.count("\n") + 1


def _temporary_file() -> str:
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="ren-opt-crash-", suffix=".mlir")
    os.close(descriptor)
    return path


def _save(reproducer: Reproducer, path: str | None) -> str:
    """Write the file, by default in the temporary folder, and say what came of it."""
    try:
        write_output(path := path or _temporary_file(), str(reproducer))
    except OSError as error:
        return f"no reproducer: {error.strerror}"
    except RenError as error:
        return f"no reproducer: {error.diagnostics[0].message}"
    return f"reproducer generated at '{path}'; replay it with ren-opt --run-reproducer"
