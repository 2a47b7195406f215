import shutil

import pytest
from factories import make_run
from needs import require
from report.machines import cpu, gpu

from benchive.archive import Archive


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path / "archive")


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    archive = Archive(tmp_path_factory.mktemp("machine"))
    archive.add(make_run(gpu(), gpu(0.5, backend="opencl"), cpu(), machine_name="node7"))
    return archive


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
