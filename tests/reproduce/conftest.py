import pytest


@pytest.fixture(autouse=True)
def own_lock_and_state(tmp_path, monkeypatch):
    """Each test is a user who has collected nothing yet."""
    monkeypatch.setenv("BENCHIVE_LOCK", str(tmp_path / "lock"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("BENCHIVE_ARCHIVE", str(tmp_path / "archive"))
