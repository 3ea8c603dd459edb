"""The limits that a container or a service manager puts on this process.

The system's own figures for cores and memory are the whole machine's. Each limit is read once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PROCESS = Path("/proc/self")


def _read(path: Path) -> str:
    """Which files exist depends on the system, the cgroup version and the group."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _unescape(field: str) -> Path:
    return Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field))


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, whose limits bind it too."""
    memberships = re.findall(r"^\d+:([^:]*):(.*)$", _read(PROCESS / "cgroup"), re.M)
    # Version 2 has one tree, which names no controllers.
    own = {name: Path(path) for names, path in memberships for name in names.split(",")}
    mounts = r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$"
    for root, point, kind, options in re.findall(mounts, _read(PROCESS / "mountinfo"), re.M):
        if kind == "cgroup" and controller not in options.split(","):
            continue
        group = own.get(controller if kind == "cgroup" else "")
        if group and group.is_relative_to(_unescape(root)) and ".." not in group.parts:
            inner = group.relative_to(_unescape(root))
            yield from (_unescape(point) / each for each in (inner, *inner.parents))


@cache
def memory_limit() -> int | None:
    """In bytes."""
    limits = []
    for group in _groups("memory"):
        limits += [_read(group / name).strip() for name in ("memory.max", "memory.limit_in_bytes")]
        # Version 1 also tells of the groups above what the container can see.
        limits += re.findall(r"hierarchical_memory_limit (\d+)", _read(group / "memory.stat"))
    return min((int(limit) for limit in limits if limit.isdecimal()), default=None)


@cache
def core_limit() -> int | None:
    """The quota of processor time, rounded up to whole cores."""
    limits = []
    for group in _groups("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        match " ".join(_read(group / name) for name in names).split():
            case [quota, period] if quota.isdecimal():
                limits.append(-(-int(quota) // int(period)))
    return min(limits, default=None)
