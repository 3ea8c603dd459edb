"""What this machine allows an action that runs Ren's programs, and where their time goes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha512
from unittest.mock import patch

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
    """With what a second thread adds to plain arithmetic, and to calls that share nothing."""

    def on(count):
        with threads(count):
            action()

    zeros = bytes(16 << 20)
    with ThreadPoolExecutor(1) as pool:

        def twice(job):
            other = pool.submit(job)
            job()
            other.result()

        hashing = partial(sha512, zeros)
        ways = {
            "Ren": partial(on, 2),
            "one thread": partial(on, 1),
            "one hash": hashing,
            "two hashes": partial(twice, hashing),
            "two calls": partial(twice, action),
        }
        best = race(ways, seconds)
    arithmetic = 2 * best.pop("one hash") / best.pop("two hashes")
    calls = 2 * best["one thread"] / best.pop("two calls")
    note = f"plain arithmetic {arithmetic:.2f}x, separate calls {calls:.2f}x"
    return Row(f"{work}, two threads", best, note=note)
