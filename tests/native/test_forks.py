"""A child that is forked while other threads use Ren."""

import gc
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib import import_module
from threading import Event, RLock, Thread

import pytest

import ren
from ren.device import Device, register_device
from ren.runtime.target import Target, llvm
from ren.support.collector import collector_paused
from ren.support.forks import fork_safe

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
NEW_PRIMES = iter(ren.ntt_primes(2, [23] * 10))


def holds_in_child(check):
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@contextmanager
def beside(work):
    """Runs `work` on another thread. The block starts when that calls the function it is given."""
    arrived = Event()

    def linger():
        arrived.set()
        time.sleep(0.2)

    thread = Thread(target=work, args=(linger,))
    thread.start()
    assert arrived.wait(20)
    yield
    thread.join()


def holding(context):
    def work(linger):
        with context:
            linger()

    return beside(work)


def computes():
    x = ren.Poly([1, 2], ren.RingSpec(2, [next(NEW_PRIMES)]), device="python")
    return (x + x).tolist() == [2, 4] and Target.host().machine()


@pytest.mark.parametrize(
    "lock",
    [
        lambda: import_module("ren.ring")._interning,
        lambda: llvm().ffi.lib._lock,
    ],
    ids=["rings", "llvm"],
)
def test_a_lock_that_another_thread_holds(lock):
    with holding(lock()):
        assert holds_in_child(computes)
    assert computes()


def test_locks_that_threads_nest_in_either_order():
    locks = fork_safe(RLock()), fork_safe(RLock())
    for outer, inner in locks, locks[::-1]:

        def work(linger, outer=outer, inner=inner):
            with outer:
                linger()
                with inner:
                    import_module("colorsys")

        with beside(work):
            assert holds_in_child(lambda: all(lock.acquire(blocking=False) for lock in locks))


def test_an_import_that_is_under_way(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text("import ren\nren.linger()\nDONE = True")
    monkeypatch.setattr(ren, "__path__", [*ren.__path__, str(tmp_path)])

    def work(linger):
        monkeypatch.setitem(vars(ren), "linger", linger)
        import_module("ren.slow")

    with beside(work):
        assert holds_in_child(lambda: import_module("ren.slow").DONE)
    del sys.modules["ren.slow"], ren.slow


def test_a_cached_property_that_is_being_computed():
    class Slow(str):
        def split(self, separator):
            self.linger()
            return []

    def work(linger):
        Slow.linger = staticmethod(linger)
        return Target("aarch64", "generic", Slow()).enabled_features

    with beside(work):
        assert holds_in_child(lambda: Target("aarch64", "", "+sve").enabled_features == {"sve"})


def test_a_device_that_is_being_opened(monkeypatch):
    monkeypatch.setattr("ren.device._backends", dict(ren.device._backends))
    register_device("slow", "ren:open_slow")

    def work(linger):
        monkeypatch.setitem(vars(ren), "open_slow", lambda name: linger() or name)
        Device.open("slow")

    with beside(work):
        assert holds_in_child(lambda: Device.open("slow") == "slow")
    del ren.device._opened["slow"]


def test_the_collector_runs_unless_the_child_itself_paused_it():
    with holding(collector_paused()):
        assert holds_in_child(gc.isenabled)
    with collector_paused():
        assert holds_in_child(lambda: not gc.isenabled())
    assert gc.isenabled()


def test_forks_throughout_other_threads_first_use(tmp_path):
    script = """if True:
        import gc, os, signal, threading, time
        import ren

        def square(n):
            x = ren.Poly([1, 1] + [0] * (n - 2), ren.RingSpec(n, [257]), device="cpu")
            return (x * x).tolist()[:3] == [1, 2, 1]

        threads = [threading.Thread(target=square, args=(n,)) for n in (8, 16)]
        children = []
        for thread in threads:
            thread.start()
        while len(children) < 3:
            time.sleep(0.05 * 4 ** len(children))
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if square(4) and gc.isenabled() else 1)
            children.append(child)
        print(*(os.waitpid(child, 0)[1] for child in children))
    """
    environment = os.environ | {"REN_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"0 0 0\n"
