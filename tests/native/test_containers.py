"""The limits of cgroups, on trees that the tests make."""

import os

import pytest

import ren
from ren import RenError
from ren.runtime import cgroups
from ren.runtime.memory import _Pool
from ren.runtime.threads import thread_count

MIB = 1 << 20
V2 = ["/ {}/all rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"]


def v1(root):
    return [
        f"{root} {{}}/cpu rw - cgroup cgroup rw,cpu,cpuacct",
        f"{root} {{}}/cpuset rw - cgroup cgroup rw,cpuset",
        f"{root} {{}}/memory rw - cgroup cgroup rw,memory",
        "/ {}/all rw - cgroup2 cgroup2 rw",
    ]


def v1_groups(path):
    return f"5:cpuset:/\n4:memory:{path}\n2:cpu,cpuacct:{path}\n1:name=systemd:/\n0::/\n"


def forget():
    cgroups.memory_limit.cache_clear()
    cgroups.core_limit.cache_clear()


@pytest.fixture
def system(tmp_path, monkeypatch):
    def make(groups, mounts, files):
        home = tmp_path / "a system"
        point = str(home).replace(" ", r"\040")
        lines = ["/ / rw - ext4 /dev/vda rw", *(mount.format(point) for mount in mounts)]
        mountinfo = "".join(f"36 27 0:32 {line}\n" for line in lines)
        for name, text in {"self/cgroup": groups, "self/mountinfo": mountinfo, **files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(f"{text}\n")
        monkeypatch.setattr(cgroups, "PROCESS", home / "self")
        forget()

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    yield make
    forget()


SYSTEMS = {
    "v2, in a container": (
        ("0::/", V2, {"all/memory.max": 64 * MIB, "all/cpu.max": "250000 100000"}),
        (64 * MIB, 3),
    ),
    "v2, under a tighter parent": (
        (
            "0::/jobs.slice/a:b",
            V2,
            {
                "all/jobs.slice/memory.max": 32 * MIB,
                "all/jobs.slice/cpu.max": "20000 100000",
                "all/jobs.slice/a:b/memory.max": 64 * MIB,
                "all/jobs.slice/a:b/cpu.max": "max 100000",
                "all/other.slice/memory.max": MIB,
            },
        ),
        (32 * MIB, 1),
    ),
    "v2, unlimited": (
        ("0::/a", V2, {"all/a/memory.max": "max", "all/a/cpu.max": "max 100000"}),
        (None, 64),
    ),
    "v2, with more quota than cores": (
        ("0::/", V2, {"all/cpu.max": "10000000 100000"}),
        (None, 64),
    ),
    "v2, outside the namespace": (("0::/../b", V2, {"all/memory.max": MIB}), (None, 64)),
    "v1, on the host": (
        (
            v1_groups("/job"),
            v1("/"),
            {
                "memory/memory.limit_in_bytes": 9223372036854771712,
                "memory/job/memory.limit_in_bytes": 64 * MIB,
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100000,
                "cpu/job/cpu.cfs_quota_us": 100000,
                "cpu/job/cpu.cfs_period_us": 50000,
            },
        ),
        (64 * MIB, 2),
    ),
    "v1, in a container under a hidden parent": (
        (
            v1_groups("/docker/1f"),
            v1("/docker/1f"),
            {
                "memory/memory.limit_in_bytes": 9223372036854771712,
                "memory/memory.stat": f"rss 5\nhierarchical_memory_limit {48 * MIB}",
                "cpu/cpu.cfs_quota_us": 400000,
                "cpu/cpu.cfs_period_us": 100000,
            },
        ),
        (48 * MIB, 4),
    ),
    "no cgroups": (("", [], {}), (None, 64)),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_limits_are_found(system, name):
    tree, expected = SYSTEMS[name]
    system(*tree)
    assert (cgroups.memory_limit(), thread_count()) == expected


def test_the_users_thread_count_outranks_the_quota(system, monkeypatch):
    system("0::/", V2, {"all/cpu.max": "100000 100000"})
    monkeypatch.setenv("REN_THREADS", "5")
    assert thread_count() == 5


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_call_that_would_be_killed_is_refused(system, device):
    system("0::/", V2, {"all/memory.max": 3 * MIB})
    text = f"""
    !p = !ring.poly<65536, {list(ren.ntt_primes(65536, [50] * 4))}, coeff>
    func.func @f(%x: !p) -> !p {{
      %r = ring.add %x, %x : !p
      func.return %r : !p
    }}"""
    with pytest.raises(RenError, match=r"needs 4 MiB .* \(cgroup\) is limited to 3 MiB"):
        ren.compile(text, device=device)


def test_idle_memory_takes_a_small_part_of_a_container(system):
    system("0::/", V2, {"all/memory.max": 8 * MIB})
    pool = _Pool()
    for block in [pool.take(MIB // 2) for _ in range(12)]:
        pool.give_back(block)
    assert 0 < pool._bytes <= MIB
