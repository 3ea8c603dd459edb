"""What a GPU runtime is told: which kernels to start, on which records."""

from __future__ import annotations

from typing import NamedTuple

from ren.passes.lowering.manifest import Manifest

THREAD_ID, WORKGROUP_ID = "gpu.thread_id", "gpu.workgroup_id"
"""With `.x`, `.y` or `.z`, the keys of the `low.live_in` ops that tell a thread its place."""
MAX_RECORDS = 65535
"""Every Vulkan and CUDA device can start this many workgroups along y."""
MAX_THREADS = 256
"""In a workgroup. Kernels for 256 threads, or for 128, need at most 16 KiB of its memory."""


class Dispatch(NamedTuple):
    """One start of a kernel, with a row of workgroups for each of `records` limbs.

    The kernel's arguments are its first record, the base pointers, and `record_bytes`.
    """

    step: int
    """It waits for the dispatches of earlier steps, and may overlap those of its own."""
    kernel: int
    threads: int
    workgroups: int
    records: int
    first_word: int
    """Where its records start in `Manifest.launches`."""
    record_bytes: int


def dispatches_of(manifest: Manifest) -> list[Dispatch]:
    """In a GPU program's manifest, these are the headers that `end` and `setup` count."""
    size = len(Dispatch._fields)
    return [Dispatch(*manifest.launches[size * i : size * (i + 1)]) for i in range(manifest.end)]
