"""An archive in a real S3 server: SeaweedFS, which must be on PATH as `weed`."""

import contextlib
import json
import shutil
import socket
import subprocess
import time

import fsspec
import pytest
from factories import benchive, make_kernel, make_run
from needs import require

from benchive.archive import Archive
from benchive.schema.errors import BenchiveError

pytestmark = pytest.mark.slow

URL = "s3://fleet/site"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


@pytest.fixture
def server(tmp_path, monkeypatch):
    weed = require(shutil.which("weed"), "SeaweedFS (weed) on PATH")
    ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    keys = [{"accessKey": "dummy", "secretKey": "dummy-secret"}]
    user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    options = ["-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=s3.json"]
    options += ["-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=16"]
    options += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    options += [f"-{name}={port}" for name, port in ports.items()]
    with (tmp_path / "weed.log").open("w") as log:
        process = subprocess.Popen([weed, "server", *options], cwd=tmp_path, stdout=log, stderr=log)
    try:
        make_bucket(process, tmp_path / "weed.log")
        yield process
    finally:
        process.kill()
        process.wait()


def make_bucket(process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(Exception):
            s3 = fsspec.filesystem("s3", skip_instance_cache=True)
            s3.makedirs("fleet", exist_ok=True)
            s3.pipe_file("fleet/ready", b"yes")
            return
        time.sleep(0.3)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


def test_an_archive_in_s3(server, tmp_path, monkeypatch):
    writer, reader, runs = Archive(URL), Archive(URL), [make_run() for _ in range(3)]
    assert reader.sql("FROM runs").fetchall() == []
    writer.check_writable()
    assert [writer.add(run, [make_kernel()]) for run in runs + runs[:1]] == [True] * 3 + [False]
    assert reader.sql("SELECT count(*) FROM samples").fetchall() == [(72,)]
    assert reader.read_kernels(reader.read_run(runs[0].run_id)) == [make_kernel()]

    writer.retract(runs[1].run_id, "wrong clock")
    name = reader.index.runs[runs[2].run_id]
    writer.store.write({name: writer.store.read(name)[::-1]})
    listed = benchive("runs", "--archive", URL, "--format", "json")
    assert [row["run_id"] for row in listed.rows] == [runs[0].run_id]
    assert f"{name}: damaged" in listed.stderr

    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        with pytest.raises(BenchiveError, match="Cannot write to s3://fleet/site"):
            Archive(URL).check_writable()

    Archive(tmp_path / "unsent").add(make_run())
    assert benchive("import", tmp_path / "unsent", "--archive", URL).status == 0
    assert len(reader.index.runs) == 2


def test_a_run_is_kept_when_the_server_goes_away(server):
    archive, run = Archive(URL), make_run()
    archive.check_writable()
    server.kill()
    server.wait()
    *_, folder, _, destination = archive.add_or_keep(run).split()
    assert destination == URL
    assert Archive(folder).read_run(run.run_id) == run
    listed = benchive("runs", "--archive", URL)
    assert (listed.status, listed.stdout) == (2, "")
    assert f"Cannot read {URL}" in listed.stderr
