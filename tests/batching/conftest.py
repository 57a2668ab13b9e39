import pytest

from tests.batching.projects import GitHost
from tests.readers.remote.conftest import github, no_accounts, sign_in, start  # noqa: F401


@pytest.fixture
def host(start):  # noqa: F811
    return start(GitHost)
