"""The cache as a store of bytes."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ren.runtime import cache

BLOCK = 4096
A, B, C, D = map(cache.key_of, "abcd")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return sorted(folder.rglob("*.ren-entry*"))


def fill(numbers):
    for number in numbers:
        cache.save(f"key{number}", b"%d" % number)


def kept(numbers):
    return [number for number in numbers if cache.load(f"key{number}") == b"%d" % number]


def test_a_damaged_entry_is_a_miss_and_is_replaced(folder):
    cache.save(B, b"other code")
    (other,) = entries(folder)
    cache.save(A, b"code")
    (entry,) = set(entries(folder)) - {other}
    good = entry.read_bytes()
    for damaged in b"", good[:-1], good[:-1] + b"?", other.read_bytes():
        entry.write_bytes(damaged)
        assert cache.load(A) is None
        cache.save(A, b"code")
        assert cache.load(A) == b"code"


def test_the_cache_is_private_and_one_that_is_not_goes_unused(folder):
    cache.save(A, b"code")
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}
    folder.chmod(0o777)
    cache.save(B, b"code")
    assert (cache.load(A), len(entries(folder))) == (None, 1)


def test_a_cache_that_cannot_be_made_is_survived(folder):
    folder.write_text("a file, not a folder")
    cache.save(A, b"code")
    assert cache.load(A) is None


def test_concurrent_writers_leave_one_whole_entry(folder):
    def round_trip(_):
        cache.save(A, b"code" * 10_000)
        return cache.load(A)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(round_trip, range(40))) == {b"code" * 10_000}
    assert len(entries(folder)) == 1


def test_the_least_recently_used_entry_goes_first(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", BLOCK * 7 // 2)
    for key in A, B, C:
        cache.save(key, b"code")
    cache.load(A)
    cache.save(D, b"code")
    assert [cache.load(key) for key in (A, B, C, D)] == [b"code", None, b"code", b"code"]


def test_an_entry_larger_than_the_cache_displaces_nothing(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 4 * BLOCK)
    cache.save(A, b"code")
    cache.save(B, bytes(5 * BLOCK))
    assert (cache.load(A), cache.load(B)) == (b"code", None)


def test_trimming_deletes_only_what_ren_wrote(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 4 * BLOCK)
    fill(range(3))
    names = "thesis.ren", "partial-1.ren", f"{A}.ren", "notes.ren-entry"
    folders = [folder, *(path for path in folder.rglob("*") if path.is_dir())]
    users = [place / name for place in folders for name in names]
    for path in users:
        path.write_bytes(b"mine" * BLOCK)
        os.utime(path, (0, 0))
    fill(range(3, 20))
    assert all(path.read_bytes() == b"mine" * BLOCK for path in users)
    assert kept(range(20)) in ([17, 18, 19], [16, 17, 18, 19])


def test_a_killed_writers_draft_is_trimmed(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 4 * BLOCK)
    with monkeypatch.context() as killed:
        killed.setattr(os, "replace", lambda *paths: None)
        cache.save(A, b"code")
    (draft,) = entries(folder)
    fill(range(5))
    assert not draft.exists()


def test_sigterm_leaves_no_draft(folder):
    script = """if True:
        import signal
        from ren.runtime import cache
        cache._mark_used = lambda _: signal.raise_signal(signal.SIGTERM)
        cache.save("key", b"code")
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert [path.suffix for path in entries(folder)] == [".ren-entry"]


def test_a_write_looks_at_few_entries_and_those_in_use_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1000 * BLOCK)
    monkeypatch.setattr(cache, "_SAMPLE", 64)
    fill(range(1000))
    scandir, seen, most = os.scandir, [], 0

    def counted(path):
        seen.extend(os.listdir(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", counted)
    for number in range(1000, 2000):
        if number % 100 == 0:
            assert kept(range(20)) == list(range(20))
        fill([number])
        most = max(most, len(seen))
        seen.clear()
    monkeypatch.setattr(os, "scandir", scandir)
    assert 0 < most < 100
    assert 950 < len(entries(folder)) <= 1000
    assert len(kept(range(1500, 2000))) == 500


def test_processes_share_one_bound(folder):
    script = """if True:
        import sys
        from ren.runtime import cache
        cache.MAX_BYTES = 100 * 4096
        for number in range(300):
            cache.save(f"{sys.argv[1]}{number}", b"code")
    """
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert 50 < len(entries(folder)) <= 105  # A race may lose a count until the next trim.


@pytest.mark.parametrize("damage", [b"", b"\xff" * 5000, b"\1"])
def test_the_bound_outlives_a_damaged_ledger(folder, monkeypatch, damage):
    monkeypatch.setattr(cache, "MAX_BYTES", 50 * BLOCK)
    fill(range(50))
    (folder / "ren-entries" / "sizes").write_bytes(damage)
    fill(range(50, 110))
    assert 40 < len(entries(folder)) <= 50
