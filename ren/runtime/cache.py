"""Compiled code on disk. The cache only saves time: whatever is wrong with it is a miss."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

MAX_BYTES = 256 << 20
_SUFFIX = ".ren"


@cache
def _compiler_stamp() -> str:
    """Changes whenever a file of Ren does, since any of them may affect the code."""
    home = Path(__file__).parents[1]
    roots = {os.path.realpath(home / folder) for folder in ("", "dialects", "passes")}
    files = [
        os.path.join(folder, name)
        for root in sorted(roots)
        for folder, _, names in os.walk(root)
        if not folder.endswith("__pycache__")
        for name in names
    ]
    return repr([(path, (s := os.stat(path)).st_size, s.st_mtime_ns) for path in sorted(files)])


def key_of(*parts: object) -> str:
    return sha256(repr((_compiler_stamp(), parts)).encode(errors="replace")).hexdigest()


def _directory() -> Path:
    """Its code gets run, so one that another user could write to is not used."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(os.environ.get("REN_CACHE_DIR") or Path(home, "ren"))
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = path.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o002:
        raise PermissionError(f"{path} is not private")
    return path


def _checksum(key: str, payload: bytes) -> bytes:
    return sha256(key.encode() + payload).digest()


def load(key: str) -> bytes | None:
    try:
        path = _directory() / f"{key}{_SUFFIX}"
        with path.open("rb") as file:
            checksum, payload = file.read(32), file.read()
            is_own = os.fstat(file.fileno()).st_uid == os.getuid()
    except OSError:
        return None
    if not is_own or checksum != _checksum(key, payload):
        return None
    with suppress(OSError):
        os.utime(path)
    return payload


def save(key: str, payload: bytes) -> None:
    with suppress(OSError):
        directory = _directory()
        # A leftover from a killed writer has the suffix too, so it is trimmed in its turn.
        handle, temporary = tempfile.mkstemp(_SUFFIX, "partial-", directory)
        try:
            with open(handle, "wb") as file:
                file.write(_checksum(key, payload) + payload)
            os.replace(temporary, directory / f"{key}{_SUFFIX}")
        except BaseException:
            os.unlink(temporary)
            raise
        _trim(directory)


def _trim(directory: Path) -> None:
    """Keep the entries that were used last."""
    entries = []
    for entry in os.scandir(directory):
        with suppress(OSError):
            if entry.name.endswith(_SUFFIX):
                entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES:
            Path(path).unlink(missing_ok=True)
