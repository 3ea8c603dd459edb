"""Compiled code on disk. The cache only saves time: whatever is wrong with it is a miss.

Entries are files, spread over 256 shards, and their times say when they were last used. A ledger
holds each shard's size, so a write looks at no other entry until the cache is full. Nothing is
locked: a count that a race or a crash spoils is put right when its shard is next listed.
"""

from __future__ import annotations

import os
import re
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ren.support.files import termination_deferred

MAX_BYTES = 256 << 20
_SAMPLE = 1024
"""A full cache lists at least this many entries, and drops the oldest of those."""
_SHARDS = 256
_BLOCK = 4096
_SIZE = struct.Struct("<Q")
_LEDGER = struct.Struct(f"<{_SHARDS}Q")
# The user may keep anything in the folder. Only a file named as `save` names it is ever deleted.
_OWN_NAME = re.compile(r"[0-9a-f]{64}\.ren-entry(\.[0-9a-f]{16})?")


def _files_under(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(folder):
        if entry.is_file():
            yield entry.path, entry.stat().st_size, entry.stat().st_mtime_ns
        elif entry.is_dir(follow_symlinks=False) and entry.name != "__pycache__":
            yield from _files_under(entry.path)


@cache
def _compiler_stamp() -> str:
    """Changes whenever a file of Ren does, since any of them may affect the code."""
    home = Path(__file__).parents[1]
    roots = {os.path.realpath(home / folder) for folder in ("", "dialects", "passes")}
    files = sorted({file for root in roots for file in _files_under(root)})
    return sha256(repr(files).encode()).hexdigest()


def key_of(*parts: object) -> str:
    """Each part's `repr` must say all that matters about it."""
    return sha256(repr((_compiler_stamp(), parts)).encode(errors="replace")).hexdigest()


def _directory() -> str:
    """Its code gets run, so one that another user could write to is not used."""
    outer = os.environ.get("REN_CACHE_DIR") or os.path.join(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ren"
    )
    inner = os.path.join(outer, "ren-entries")
    for path in outer, inner:
        if not os.path.isdir(path):
            os.makedirs(path, 0o700, exist_ok=True)
        status = os.stat(path)
        if status.st_uid != os.getuid() or status.st_mode & 0o002:
            raise PermissionError(f"{path} is not private")
    return inner


def _place(directory: str, key: str) -> tuple[int, str]:
    """The entry's shard and path."""
    name = sha256(key.encode()).hexdigest()
    return int(name[:2], 16), f"{directory}/{name[:2]}/{name}.ren-entry"


def _checksum(key: str, payload: bytes) -> bytes:
    return sha256(key.encode() + payload).digest()


def _mark_used(descriptor: int) -> None:
    now = time.time_ns()  # The file system's own clock is too coarse to order a compile's entries.
    with suppress(OSError):
        os.utime(descriptor, ns=(now, now))


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def _on_disk(size: int) -> int:
    return (size // _BLOCK + 1) * _BLOCK


def load(key: str) -> bytes | None:
    with suppress(OSError), open(_place(_directory(), key)[1], "rb") as file:
        checksum, payload = file.read(32), file.read()
        if os.fstat(file.fileno()).st_uid == os.getuid() and checksum == _checksum(key, payload):
            _mark_used(file.fileno())
            return payload
    return None


def save(key: str, payload: bytes) -> None:
    data = _checksum(key, payload) + payload
    if _on_disk(len(data)) > MAX_BYTES:
        return
    with suppress(OSError):
        directory = _directory()
        shard, path = _place(directory, key)
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(f"{directory}/sizes", "r+b", 0, opener=_open_private) as file:
            ledger = _Ledger(directory, file.fileno())
            ledger.add(shard, _on_disk(len(data)))  # First, so that a killed writer's draft counts.
            if ledger.excess > 0:
                ledger.trim(after=shard)
        with termination_deferred():
            _write(path, data)


def _write(path: str, data: bytes) -> None:
    draft = f"{path}.{os.urandom(8).hex()}"
    try:
        with open(draft, "xb", opener=_open_private) as file:
            file.write(data)
            file.flush()
            _mark_used(file.fileno())
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


class _Entry(NamedTuple):
    last_use: int
    size: int
    shard: int
    path: str


class _Ledger:
    """The bytes in each shard, as all processes have counted them."""

    def __init__(self, directory: str, descriptor: int) -> None:
        self._directory, self._descriptor = directory, descriptor
        stored = os.pread(descriptor, _LEDGER.size, 0).ljust(_LEDGER.size, b"\0")
        self._sizes = list(_LEDGER.unpack(stored))
        self._coming = (0, 0)
        """The shard and the size of the entry that is about to be written."""
        if max(self._sizes) > 2 * MAX_BYTES:  # Damaged.
            os.ftruncate(descriptor, 0)
            self._sizes = [0] * _SHARDS

    @property
    def excess(self) -> int:
        return sum(self._sizes) - MAX_BYTES

    def add(self, shard: int, size: int) -> None:
        self._coming = shard, size
        if self._sizes[shard]:
            self._set(shard, self._sizes[shard] + size)
        else:
            self._list(shard)  # It is empty, or else the ledger was lost.

    def trim(self, after: int) -> None:
        """Keys are hashes, so a run of shards is a fair sample of the entries."""
        sample: list[_Entry] = []
        sampled_bytes = 0
        for step in range(1, _SHARDS + 1):
            entries = self._list((after + step) % _SHARDS)
            sample += entries
            sampled_bytes += sum(entry.size for entry in entries)
            if len(sample) >= _SAMPLE and sampled_bytes >= 8 * self.excess:
                break
        # A little more than it must, so that the next writes need not come here.
        wanted = self.excess + min(sampled_bytes, MAX_BYTES) // 16
        for entry in sorted(sample):
            if wanted <= 0:
                break
            Path(entry.path).unlink(missing_ok=True)
            self._set(entry.shard, self._sizes[entry.shard] - entry.size)
            wanted -= entry.size

    def _list(self, shard: int) -> list[_Entry]:
        """Also corrects the shard's size."""
        entries = []
        with suppress(FileNotFoundError), os.scandir(f"{self._directory}/{shard:02x}") as files:
            for file in files:
                if _OWN_NAME.fullmatch(file.name) and file.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        status = file.stat()
                        size = _on_disk(status.st_size)
                        entries.append(_Entry(status.st_mtime_ns, size, shard, file.path))
        coming = self._coming[1] if shard == self._coming[0] else 0
        self._set(shard, coming + sum(entry.size for entry in entries))
        return entries

    def _set(self, shard: int, size: int) -> None:
        self._sizes[shard] = size
        os.pwrite(self._descriptor, _SIZE.pack(size), shard * _SIZE.size)
