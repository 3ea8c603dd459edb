"""From a program at any stage to something that runs on a device."""

from __future__ import annotations

from functools import partial

from ren.backends.job import Job, Source
from ren.backends.sequence import CallSequence
from ren.device import Device, Executable
from ren.ir.function import Function
from ren.support.collector import collector_paused
from ren.support.progress import showing_progress


def compile_for(device: str, source: Source, *, optimize: bool = True) -> Executable:
    """A back end compiles routines. One may also `link` programs of calls, or `interpret` them."""
    backend = Device.open(device)
    with collector_paused(), showing_progress(f"compiling @{source.name}"):
        if not isinstance(source, Function) or not source.calls:
            return backend.compile(Job(source, optimize))
        executable: Executable
        if interpret := getattr(backend, "interpret", None):
            executable = interpret(source)
        else:
            from ren.passes.ring.form_routines import form_routines

            link = getattr(backend, "link", None) or partial(CallSequence, backend)
            executable = link(form_routines(source), optimize)
        return executable
