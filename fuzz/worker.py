"""Checks cases in a child process, so that a crash or a hang is a finding like any other."""

import multiprocessing
import resource
import signal
import traceback
from pathlib import Path
from typing import NamedTuple

from ren.errors import listening

CPU_SECONDS = 20
WALL_SECONDS = 300
MEMORY_BYTES = 4 << 30


class Outcome(NamedTuple):
    label: str
    """What became of a case that passed. For a fault, what all cases with its cause share."""
    fault: str = ""


def _outcome(kind, case):
    try:
        with listening(lambda warning: None):  # Random passes often leave a loop alone.
            return Outcome(kind.check(kind.make(case) if isinstance(case, int) else case))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        label = f"{type(error).__name__} in {frame.name}, {Path(frame.filename).name}"
        return Outcome(f"{label}:{frame.lineno}", traceback.format_exc(-12)[-6000:])


def _serve(connection, parent_end, kinds, cpu_seconds):
    parent_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    while True:
        name, cases = connection.recv()
        for case in cases:
            # Nothing handles this signal, so it also ends a loop in native code.
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds * getattr(kinds[name], "patience", 1))
            connection.send(_outcome(kinds[name], case))


class Worker:
    """One process takes case after case, so that state left over from one shows in the next."""

    def __init__(self, kinds, cpu_seconds=CPU_SECONDS):
        self._settings = kinds, cpu_seconds
        self._process = None

    def outcomes(self, name, cases):
        """A case may be given as its seed. The caller must take them all, or call `close`."""
        for done in range(len(cases)):
            if done == 0 or self._process is None:
                self._start()
                self._connection.send((name, cases[done:]))
            yield self._receive()

    def _start(self):
        if self._process is None:
            self._connection, child_end = multiprocessing.Pipe()
            arguments = (child_end, self._connection, *self._settings)
            self._process = multiprocessing.get_context("fork").Process(
                None, _serve, args=arguments
            )
            self._process.start()
            child_end.close()

    def _receive(self):
        try:
            if self._connection.poll(WALL_SECONDS):
                return self._connection.recv()
            status = -signal.SIGPROF
        except (EOFError, ConnectionError):
            self._process.join()
            status = self._process.exitcode
        self.close()
        if status == -signal.SIGPROF:
            return Outcome("hang", "The case ran past its time.")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Outcome(f"crash: {cause}", "The process died.")

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None
