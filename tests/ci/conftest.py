import os
import re

import pytest

from tests.readers.remote.conftest import github, gitlab, no_accounts, start  # noqa: F401


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    """These tests may themselves run in a job, whose variables would describe another event."""
    for name in list(os.environ):
        if re.match(r"CI_|PRE_COMMIT|TRACEMEND_(?:RANGE|ARGUMENTS)", name):
            monkeypatch.delenv(name)
