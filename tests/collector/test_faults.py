"""Crashes, hangs and signals cost as little as they can, and leave nothing behind."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from kernels import declare, measure, results

from benchive.archive import Archive
from benchive.collector.suites import grid

ONE_CASE = ["--backend=cpu", "--only=compute.fma", "--param=dtype=f32", "--param=threads=1"]

HANGS = """
from kernels import declare
from benchive.collector.suites import grid
hangs = declare(grid(fault="hang"))
"""


def test_a_crash_or_a_hang_costs_that_case_alone():
    faults = ["honest", "crash", "hang", "wrong"]
    collected = measure("cpu", declare(grid(fault=faults)), rounds=2, deadline_s=3)
    honest, crash, hang, wrong = results(collected)
    assert {sample.round for sample in honest.samples} == {0, 1}
    assert (crash.status, crash.value) == ("failed", None)
    assert "Segmentation fault" in crash.reason
    assert (hang.status, hang.value) == ("timeout", None)
    assert wrong.status == "invalid"
    assert not psutil.Process().children(recursive=True)


def test_a_device_that_only_crashes_is_given_up():
    suite = [declare(grid(fault="crash"), f"test.crash{number}") for number in range(6)]
    *tried, last = results(measure("cpu", *suite))
    assert all("worker died" in result.reason for result in tried)
    assert (last.status, last.reason[:9]) == ("failed", "not tried")


def start(*arguments, **popen):
    command = [sys.executable, "-m", "benchive.cli", "collect", "--format=json", *arguments]
    return subprocess.Popen(command, stdout=-1, stderr=-1, text=True, **popen)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def between_rounds(process):
    """Whether the worker has measured, and both it and its parent have now been idle a while."""
    family = [parent := psutil.Process(process.pid), *parent.children()]
    before = [member.cpu_times() for member in family]
    time.sleep(1)
    return len(family) == 2 and before == [member.cpu_times() for member in family] and family[1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_finished_rounds(tmp_path, number):
    process = start(*ONE_CASE, f"--archive={tmp_path}")
    worker = wait_for(lambda: between_rounds(process))
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "Traceback" not in err
    assert not worker.is_running()
    archive = Archive(tmp_path)
    [(run_id, complete, rounds)] = archive.sql(
        "SELECT run_id, complete, rounds FROM runs"
    ).fetchall()
    assert (run_id, complete) == (json.loads(out)[0]["run_id"], False)
    assert archive.sql("SELECT count(DISTINCT round) FROM samples").fetchall() == [(rounds,)]
    assert all("provisional" in row["flags"] for row in json.loads(out) if row["status"] == "ok")


def test_kill_leaves_no_worker_and_a_readable_archive(tmp_path, request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath / "tests"), prepend=":")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "hangs.py").write_text(HANGS)
    process = start("--backend=cpu", f"--suite={tmp_path}/hangs.py", f"--archive={tmp_path}/a")
    parent = psutil.Process(process.pid)
    [worker] = wait_for(lambda: [c for c in parent.children() if c.cpu_times().user > 2])
    process.kill()
    process.communicate()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    archive = Archive(tmp_path / "a")
    assert (archive.sql("FROM runs").fetchall(), archive.problems) == ([], [])


def test_two_collectors_take_turns(tmp_path):
    processes = [start("--quick", *ONE_CASE, f"--archive={tmp_path}") for _ in range(2)]
    for process in processes:
        process.communicate(timeout=120)
    spans = "SELECT epoch(started_at), epoch(recorded_at) FROM runs ORDER BY 1"
    first, second = Archive(tmp_path).sql(spans).fetchall()
    assert first[1] <= second[0]
