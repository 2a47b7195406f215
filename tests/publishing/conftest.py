import pytest
from factories import make_device, make_kernel, make_result, make_run

from benchive.archive import Archive


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """The default archive: two labelled runs of our own, which share a kernel."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHIVE_ARCHIVE", str(tmp_path / "archive"))
    archive, kernel = Archive(), make_kernel()
    for digit, model in (("a", "H100"), ("b", "B200")):
        results = make_result(kernel_hash=kernel.hash), make_result("memory.copy", 2e12)
        labels = {"machine_name": f"hushhush-{digit}", "tags": {"client": "hushco", "rack": "3"}}
        archive.add(
            make_run(make_device(*results, model=model), run_id=digit * 16, **labels), [kernel]
        )
    return archive


@pytest.fixture(scope="session")
def flip():
    def flip(path, share=0.5):
        data = bytearray(path.read_bytes())
        data[int(share * (len(data) - 1))] ^= 4
        path.write_bytes(data)

    return flip
