"""`collect` on a node that confines it, by the system's real mechanisms."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from kernels import pocl
from needs import require

from benchive.archive import Archive

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these mechanisms are Linux's")

GB = 1 << 30


def collect(archive, *options, under=(), env=None):
    """One round on the CPU backend and on PoCL. Exit status 0 says that no case went wrong."""
    command = [*under, sys.executable, "-m", "benchive.cli", "collect", "--quick", "--rounds", "1"]
    command += ["--backend", "cpu", "--opencl-driver", pocl(), "--archive", archive, *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def rows(archive, query):
    return Archive(archive).sql(query).fetchall()


def fact(archive, key):
    [(value,)] = rows(archive, f"SELECT value FROM environment WHERE key = '{key}'")
    return value


@pytest.fixture
def cgroup():
    """Makes a group within this process's own, and gives a command prefix that enters it."""
    made = []

    def make(controller, version1, version2):
        lines = Path("/proc/self/cgroup").read_text().splitlines()
        own = {name: line.split(":")[2] for line in lines for name in line.split(":")[1].split(",")}
        mount, setting = (controller, version1) if controller in own else ("", version2)
        group = Path(f"/sys/fs/cgroup/{mount}{own.get(mount, '')}/benchive-test-{os.getpid()}")
        try:
            group.mkdir()
            made.append(group)
            (group / setting[0]).write_text(setting[1])
        except OSError as error:
            pytest.skip(f"cannot make a {controller} cgroup: {error.strerror}")
        return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group]

    yield make
    for group in made:
        group.rmdir()


def test_a_memory_limit_shrinks_nothing_and_kills_nothing(tmp_path, cgroup):
    under = cgroup("memory", ("memory.limit_in_bytes", str(GB)), ("memory.max", str(GB)))
    collect(tmp_path / "free")
    collect(tmp_path / "held", under=under)

    assert fact(tmp_path / "held", "limits.memory") == str(GB)
    sizes = "SELECT backend, case_id, variant_id, bytes FROM results WHERE status = 'ok'"
    assert set(rows(tmp_path / "held", sizes)) <= set(rows(tmp_path / "free", sizes))
    refused = "SELECT DISTINCT status, value FROM results WHERE reason LIKE '%free memory%'"
    assert rows(tmp_path / "held", refused) == [("unsupported", None)]
    assert_measured(tmp_path / "held")


def assert_measured(archive):
    measured = rows(archive, "SELECT DISTINCT backend FROM results WHERE verified AND value > 0")
    assert sorted(measured) == [("cpu",), ("opencl",)]


def assert_one_thread(archive):
    threads = "SELECT DISTINCT threads FROM results WHERE backend = 'cpu' AND status = 'ok'"
    assert rows(archive, threads) == [(1,)]
    assert fact(archive, "device.units") == "1"
    assert_measured(archive)


def test_a_quota_of_one_cpu_gives_one_thread(tmp_path, cgroup):
    under = cgroup("cpu", ("cpu.cfs_quota_us", "100000"), ("cpu.max", "100000 100000"))
    collect(tmp_path, under=under)
    assert float(fact(tmp_path, "limits.cpu_quota")) == 1
    assert_one_thread(tmp_path)


def test_threads_stay_within_a_narrowed_affinity(tmp_path):
    cpu = max(os.sched_getaffinity(0))
    collect(tmp_path, under=["taskset", "--cpu-list", str(cpu)])
    assert fact(tmp_path, "limits.affinity") == str(cpu)
    assert_one_thread(tmp_path)
    plans = rows(tmp_path, "SELECT plan FROM results WHERE backend = 'cpu' AND status = 'ok'")
    assert {tuple(json.loads(plan)["recipe"]["launch"]["cpus"]) for (plan,) in plans} == {(cpu,)}


def test_an_unprivileged_user_with_a_read_only_home_and_a_german_locale(tmp_path, unshare):
    require(Path("/usr/share/i18n/locales/de_DE").exists(), "Debian's locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}

    def output(*command):
        return subprocess.check_output(command, env=os.environ | german, encoding="latin-1")

    assert output("locale", "decimal_point") == ",\n"
    home, archive = tmp_path / "home", tmp_path / "archive"
    home.mkdir(0o555)
    # This user still owns the same files, and so can reach Python, but has no capability.
    user = unshare("--map-user=65534", "--map-group=65534")
    assert subprocess.run([*user, "mkdir", home / "x"], capture_output=True).returncode
    user += ["env", *(f"--unset={name}" for name in os.environ if name.startswith("XDG_"))]
    user += [f"HOME={home}"]

    printed = json.loads(collect(archive, "--format", "json", under=user, env=german))
    show = [*user, sys.executable, "-m", "benchive.cli", "show", "latest", "--archive", archive]
    table = csv.DictReader(io.StringIO(output(*show, "--format", "csv")))

    stored = sorted(
        value for (value,) in rows(archive, "SELECT value FROM results WHERE value > 0")
    )
    assert {row["backend"] for row in printed} == {"cpu", "opencl"}
    assert sorted(row["value"] for row in printed if row["value"]) == stored
    assert sorted(float(row["value"]) for row in table if row["value"]) == stored
    assert "GFLOP/s" in output(*show)
