import subprocess
import sys

import pytest

from benchive.collector.fingerprint.limits import Limits, free_memory, read_limits

GIB = 1 << 30
MACHINE = {
    "sys/devices/system/cpu/online": "0-7",
    "proc/self/status": "Cpus_allowed_list:\t2-3,6,9",
    "proc/meminfo": f"MemAvailable: {64 << 20} kB",
}
V2 = "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"


def test_an_ancestors_limits_apply(tree):
    root = tree(MACHINE | {"proc/self/cgroup": "0::/job/step", "proc/self/mountinfo": V2})
    groups = {
        "cpu.max": "150000 100000",
        "memory.max": 8 * GIB,
        "memory.current": 7 * GIB,
        "memory.stat": f"file {5 * GIB}\nactive_file {GIB}\ninactive_file {GIB}",
        "step/cpu.max": "max 100000",
        "step/memory.max": "max",
        "step/memory.high": 6 * GIB,
        "step/memory.current": GIB,
    }
    tree(groups, "sys/fs/cgroup/job")
    assert read_limits(root) == Limits((2, 3, 6), 1.5, 6 * GIB)
    assert free_memory(root) == 3 * GIB


def test_version_1_in_a_container(tree):
    mounts = [
        "31 1 0:27 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct",
        "32 1 0:28 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory",
        V2,
    ]
    root = tree(MACHINE | {"proc/self/mountinfo": "\n".join(mounts)})
    tree({"proc/self/cgroup": "3:cpu,cpuacct:/docker/a\n2:memory:/docker/a\n0::/"})
    groups = {
        "cpu,cpuacct/cpu.cfs_quota_us": 50000,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 9223372036854771712,
        "memory/memory.usage_in_bytes": 2 * GIB,
        "memory/memory.stat": f"hierarchical_memory_limit {4 * GIB}\ntotal_inactive_file {GIB}",
    }
    tree(groups, "sys/fs/cgroup")
    assert read_limits(root) == Limits((2, 3, 6), 0.5, 4 * GIB)
    assert free_memory(root) == 3 * GIB


def test_no_limits(tree):
    root = tree(MACHINE)
    assert read_limits(root) == Limits((2, 3, 6), None, None)
    assert free_memory(root) == 64 * GIB


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_what_is_free_under_ulimit_can_be_taken():
    script = """if True:
        import mmap, resource
        from benchive.collector.fingerprint.limits import free_memory
        resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))
        print(len(mmap.mmap(-1, free_memory() - (2 << 20))))"""
    taken = int(subprocess.check_output([sys.executable, "-c", script]))
    assert 1 << 27 < taken < 1 << 29
