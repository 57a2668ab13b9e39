import os

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

pytest_plugins = ["tests.browser"]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working directory, cache and tracker snapshots."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # a test may start a run of its own
    monkeypatch.setenv("TRACEMEND_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("TRACEMEND_DATA", str(tmp_path / ".data"))
