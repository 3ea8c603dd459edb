"""Reading files as people save them, and writing files so that a failure loses nothing."""

from __future__ import annotations

import codecs
import os
import stat
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

from ren.errors import Diagnostic, Location, RenError

MAX_INPUT_BYTES = 256 << 20
STDIN = "<stdin>"

Path = str | os.PathLike[str]

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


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
    return data


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _split_encoding(data: bytes) -> tuple[bytes, str]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data[len(mark) :], encoding
    # IR starts with ASCII, so UTF-16 without a mark shows by where its zero bytes are.
    zeros = tuple(byte == 0 for byte in data[:4])
    if zeros == (False, True, False, True):
        return data, "utf-16-le"
    if zeros == (True, False, True, False):
        return data, "utf-16-be"
    return data, "utf-8"


def decode(data: bytes, name: str) -> str:
    if data.startswith(b"ML\xefR"):
        raise RenError(f"'{name}' is MLIR bytecode; convert it to text with mlir-opt first")
    data, encoding = _split_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding)
        problem = f"byte 0x{data[error.start]:02X} is not valid {encoding.upper()}"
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
            _replace(os.path.realpath(path), data)
        else:
            with open(path, "ab") as stream:
                stream.write(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        where = "standard output" if path == "-" else f"output file '{os.fspath(path)}'"
        raise RenError(f"cannot write {where}: {error.strerror}") from None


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
