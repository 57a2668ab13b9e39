import pytest

from examples.make_shop import make_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The example repository. Copy it before changing it."""
    make_shop(folder := tmp_path_factory.mktemp("manual") / "shop")
    return folder
