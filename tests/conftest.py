import pytest


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working directory and its own cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRACEMEND_CACHE", str(tmp_path / ".cache"))
