"""GPUs among threads, and across a fork."""

import gc
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

import ren
from ren import Device, Poly, RenError, RingSpec, dtypes

on_both = pytest.mark.parametrize("gpu", ["vulkan", "mock_cuda"], indirect=True)
RING = RingSpec(8, [17, 97])
FORK = """
def in_a_child(action):
    if not (child := os.fork()):
        signal.alarm(20)
        try:
            action()
        except ren.RenError as error:
            print(error)
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""


def printed_by(script):
    """In a process that has opened no device."""
    prelude = f"import os, signal, sys, threading, ren\nfrom ren import Device\n{FORK}"
    command = [sys.executable, "-uc", prelude + script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def holds_in_a_child(check):
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            os._exit(not check())
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def is_refused(action):
    with pytest.raises(RenError, match=r"before this process forked; .* 'spawn'"):
        action()
    return True


@contextmanager
def stalled_in(driver, method, action, monkeypatch):
    """Another thread is in the middle of `action`, with whatever locks that takes."""
    inside, resume, original = Event(), Event(), getattr(driver, method)

    def stall(*arguments):
        inside.set()
        resume.wait()
        return original(*arguments)

    monkeypatch.setattr(driver, method, stall)
    with ThreadPoolExecutor() as threads:
        done = threads.submit(action)
        try:
            assert inside.wait(20)
            monkeypatch.setattr(driver, method, original)
            yield
        finally:
            resume.set()
        done.result()


def test_threads_that_open_vulkan_at_once_get_one_device(vulkan):
    script = """
from concurrent.futures import ThreadPoolExecutor
backends = list(ThreadPoolExecutor(4).map(Device.open, ["vulkan"] * 4))
print(len({id(each.driver) for each in backends}))"""
    assert printed_by(script) == "1\n"


def test_every_spelling_of_a_cuda_device_is_one_device(mock_cuda):
    assert Device.open(mock_cuda.replace(":", ":0")) is Device.open(mock_cuda)


def test_a_child_opens_its_own_device_or_exits_cleanly_without_its_parents(vulkan):
    script = """
def read():
    print(ren.Poly([1, 2], ren.RingSpec(2, [5]), "vulkan").tolist())
in_a_child(read), read(), in_a_child(read), read()"""
    first, parent, second, again = printed_by(script).splitlines()
    assert first == parent == again == "[1, 2]" and "before this process forked" in second


def test_a_child_gets_a_device_that_another_thread_was_opening():
    script = """
import time
inside = threading.Event()
def open_slowly(name):
    inside.set(), time.sleep(0.3)
    return "opened"
ren.device.register_device("slow", "__main__:open_slowly")
threading.Thread(target=Device.open, args=["slow"], daemon=True).start()
inside.wait()
in_a_child(lambda: print(Device.open("slow")))"""
    assert printed_by(script) == "opened\n"


@on_both
def test_a_child_can_neither_read_nor_allocate(gpu):
    poly, backend = Poly(list(range(8)), RING, gpu).realize(), Device.open(gpu)
    assert holds_in_a_child(lambda: is_refused(poly.tolist))
    assert holds_in_a_child(lambda: is_refused(lambda: backend.allocate(8, dtypes.uint64)))
    assert holds_in_a_child(lambda: is_refused(lambda: backend.driver.allocate(64)))
    assert poly.tolist() == list(range(8))


def test_a_child_frees_nothing_of_its_parents(vulkan, mock_cuda):
    drivers = [Device.open(name).driver for name in (vulkan, mock_cuda)]
    held = [driver.allocate(64) for driver in drivers]

    def frees_nothing():
        before = len(drivers[0].context.allocations), len(drivers[1].api.memory)
        held.clear()
        gc.collect()
        return before == (len(drivers[0].context.allocations), len(drivers[1].api.memory))

    assert holds_in_a_child(frees_nothing)
    assert not frees_nothing()


@on_both
def test_a_child_does_not_wait_for_a_thread_that_was_allocating(gpu, monkeypatch):
    backend = Device.open(gpu)

    def allocate():
        return backend.allocate(77777, dtypes.uint64)

    with stalled_in(backend.driver, "allocate", allocate, monkeypatch):
        assert holds_in_a_child(lambda: is_refused(allocate))


@on_both
def test_a_child_does_not_wait_for_a_thread_that_was_in_a_call(gpu, monkeypatch):
    x = Poly(list(range(8)), RING, gpu)
    program = ren.compile(ren.export(Poly.__neg__, x))
    with stalled_in(Device.open(gpu).driver, "upload", lambda: program(x), monkeypatch):
        assert holds_in_a_child(lambda: is_refused(lambda: program(x)))
