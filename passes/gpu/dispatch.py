"""What a GPU runtime is told: which kernels to start, on which records."""

from __future__ import annotations

from typing import NamedTuple

from ren.runtime.manifest import Manifest

THREAD_ID, WORKGROUP_ID = "gpu.thread_id", "gpu.workgroup_id"
"""With `.x`, `.y` or `.z`, the keys of the `low.live_in` ops that tell a thread its place."""
PARAMETERS = {"records": "ptr", "bases": "ptr", "record_bytes": "i64"}
"""Of every generated kernel."""
MAX_RECORDS = 65535
"""Every Vulkan and CUDA device can start this many workgroups along y."""
MAX_THREADS = 256
"""In a workgroup. Kernels for 256 threads, or for 128, need at most 16 KiB of its memory."""


class Dispatch(NamedTuple):
    """One start of a kernel, with a row of workgroups for each of `records` limbs."""

    step: int
    """It waits for the dispatches of earlier steps, and may overlap those of its own."""
    kernel: int
    threads: int
    workgroups: int
    records: int
    first_word: int
    """Where its records start in `Manifest.launches`."""
    record_bytes: int

    def arguments(self, launches: int, bases: int) -> tuple[int, int, int]:
        """For `PARAMETERS`, from the addresses of `Manifest.launches` and of the base pointers."""
        return launches + 8 * self.first_word, bases, self.record_bytes


def dispatches_of(manifest: Manifest) -> list[Dispatch]:
    """In a GPU program's manifest, these are the headers that `end` and `setup` count."""
    size = len(Dispatch._fields)
    return [Dispatch(*manifest.launches[size * i : size * (i + 1)]) for i in range(manifest.end)]
