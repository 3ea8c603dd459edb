"""What this machine allows an action that runs Ren's programs, and where their time goes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import pbkdf2_hmac
from unittest.mock import patch

import numpy as np

from benchmarks.race import Row, race, threads
from ren.backends.cpu.profile import kernel_times, least_time
from ren.backends.cpu.runtime import NativeProgram


def _runs(action):
    """Each program that it calls, with the inputs and the outputs."""
    call = NativeProgram.__call__
    with patch.object(NativeProgram, "__call__", autospec=True, side_effect=call) as spy:
        action()
    return [each.args for each in spy.call_args_list]


def least_seconds(action):
    return sum(least_time(program) for program, *_ in _runs(action))


def limited_row(work, contenders, seconds):
    return Row(work, race(contenders, seconds), least_seconds(contenders["Ren"]))


def shares(action):
    """Of its time. Elementwise kernels that lift are the base conversions."""
    spent = dict.fromkeys(("transforms", "base conversion", "pointwise"), 0)
    for run in _runs(action):
        for cost, seconds in kernel_times(*run).items():
            kind = "base conversion" if cost.name.startswith("lift") else "pointwise"
            spent["transforms" if cost.transforms else kind] += seconds
    return ", ".join(f"{kind} {part / sum(spent.values()):.1%}" for kind, part in spent.items())


def two_threads(work, action, seconds):
    """With what a second thread adds to plain arithmetic and to reading memory."""

    def on(count):
        with threads(count):
            action()

    halves = np.ones((2, 64 << 20), np.uint8)
    plain = {"arithmetic": lambda _: pbkdf2_hmac("sha512", b"", b"", 20_000), "reading": np.max}
    gains = []
    with ThreadPoolExecutor(2) as pool:
        for name, job in plain.items():
            ways = {
                way: partial(lambda way, job: [*way(job, halves)], way, job)
                for way in (pool.map, map)
            }
            both, each = race(ways, seconds / 8).values()
            gains.append(f"{name} {each / both:.2f}x")
    best = race({"Ren": lambda: on(2), "one thread": lambda: on(1)}, seconds)
    return Row(f"{work}, two threads", best, note=", ".join(gains))
