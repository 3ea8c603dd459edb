"""Reading files as people save them, and writing files so that a failure loses nothing."""

from __future__ import annotations

import json
import os
import signal
import stat
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from ren.errors import Diagnostic, Location, RenError

MAX_INPUT_BYTES = 256 << 20
STDIN = "<stdin>"

Path = str | os.PathLike[str]

_inputs: ContextVar[dict[tuple[int, int], str] | None] = ContextVar("inputs", default=None)
"""The names of the files that have been read, by device and inode."""


@contextmanager
def inputs_protected() -> Iterator[None]:
    """In this context, no file that has been read can be written, under any of its names."""
    token = _inputs.set({})
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(path: Path) -> None:
    """Count a file, or the one behind standard input, among those that have been read."""
    if (inputs := _inputs.get()) is not None:
        with suppress(OSError):  # A stream need not have a descriptor.
            inputs[_identity(path)] = display_name(path)


def release(path: Path) -> None:
    """Let a file that has been read be written again, for a command that rewrites it."""
    if (inputs := _inputs.get()) is not None:
        with suppress(OSError):
            inputs.pop(_identity(path), None)


def _identity(path: Path) -> tuple[int, int]:
    status = os.stat(sys.stdin.fileno() if path == "-" else path)
    return status.st_dev, status.st_ino


def display_name(path: Path) -> str:
    """It goes into source locations, so it is Unicode even if the file's name is not."""
    return STDIN if path == "-" else os.fsencode(path).decode(errors="replace")


def read_text(path: Path) -> str:
    """The text of a file, or of standard input for `-`, with every line ending in `\\n`."""
    return decode(read_bytes(path), display_name(path))


def read_bytes(path: Path) -> bytes:
    name = display_name(path)
    try:
        if path != "-":
            with open(path, "rb") as file:
                data = file.read(MAX_INPUT_BYTES + 1)
        elif sys.stdin is None:
            raise RenError("cannot read standard input: it is closed")
        else:
            data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise RenError(f"cannot open input file '{name}': {error.strerror}") from None
    except ValueError as error:
        raise RenError(f"cannot open input file {name!r}: {error}") from None
    if len(data) > MAX_INPUT_BYTES:
        raise RenError(f"'{name}' is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    protect(path)
    return data


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes, name: str) -> str:
    if data.startswith(b"ML\xefR"):
        raise RenError(f"'{name}' is MLIR bytecode; convert it to text with mlir-opt first")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding).removeprefix("\ufeff")
        problem = f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}"
        raise _error_after(before, name, f"{problem}; save the file as UTF-8") from None
    if "\0" in text:
        raise _error_after(text.partition("\0")[0], name, "found a zero byte: this is not text")
    return plain_newlines(text)


def _error_after(before: str, name: str, message: str) -> RenError:
    lines = plain_newlines(before).split("\n")
    return RenError(Diagnostic(message, Location(name, len(lines), len(lines[-1]) + 1)))


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `json.loads`, which would silently keep the last value of a key."""
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise RenError(f"the JSON names '{name}' {count} times")
    return dict(pairs)


def write_output(path: Path, content: str | bytes) -> None:
    """Write a whole file, or standard output for `-`. A file is replaced in one step."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    try:
        if path in ("-", "/dev/stdout"):
            _write_stdout(data)
        elif _is_replaceable(path):
            _check_not_an_input(path)
            with termination_deferred():
                _replace(os.path.realpath(path), data)
        else:
            with open(path, "ab") as stream:
                stream.write(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        where = "standard output" if path == "-" else f"output file '{os.fspath(path)}'"
        raise RenError(f"cannot write {where}: {error.strerror}") from None


def write_private(path: Path, data: bytes) -> None:
    """Write a new file that only its owner can read, whole or not at all."""
    try:
        with termination_deferred():
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                with open(descriptor, "wb") as file:
                    file.write(data)
            except BaseException:
                os.unlink(path)
                raise
    except OSError as error:
        raise RenError(f"cannot write output file '{os.fspath(path)}': {error.strerror}") from None


def _write_stdout(data: bytes) -> None:
    if sys.stdout is None:
        raise RenError("cannot write standard output: it is closed")
    sys.stdout.flush()
    rest = memoryview(data)
    while rest:  # An unbuffered stream may take only a part.
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def _is_replaceable(path: Path) -> bool:
    """False for a device, a pipe or an open descriptor, which must be written in place."""
    name = os.fspath(path)
    if name == "/dev/stderr" or name.startswith("/dev/fd/") or not os.path.basename(name):
        return False
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return True


def _check_not_an_input(path: Path) -> None:
    inputs = _inputs.get()
    if inputs and os.path.exists(path) and (name := inputs.get(_identity(path))):
        raise RenError(
            f"writing '{display_name(path)}' would replace the input '{name}'; "
            "give the output another name"
        )


@contextmanager
def termination_deferred() -> Iterator[None]:
    """SIGTERM and SIGHUP end the process after this block, which so gets to clean up.

    A lasting handler would not do: Python runs none until native code returns.
    """
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    fatal = [each for each in signals if signal.getsignal(each) is signal.SIG_DFL]
    received: list[int] = []
    try:
        for each in fatal:
            signal.signal(each, lambda number, _: received.append(number))
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _replace(target: str, data: bytes) -> None:
    mode = None
    if os.path.exists(target):
        os.close(os.open(target, os.O_WRONLY))  # Renaming would get round a read-only mode.
        mode = stat.S_IMODE(os.stat(target).st_mode)
    draft = os.path.join(os.path.dirname(target), f".ren-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            file.write(data)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
