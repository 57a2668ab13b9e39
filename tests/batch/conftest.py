import pytest

from tests.batch.projects import GitHost
from tests.services.conftest import github, no_accounts, sign_in, start  # noqa: F401


@pytest.fixture
def host(start):  # noqa: F811
    return start(GitHost)
