import pytest

from tests.reviewing.served import REQUIREMENTS, served


@pytest.fixture
def shop():
    with served(**REQUIREMENTS) as server:
        yield server
