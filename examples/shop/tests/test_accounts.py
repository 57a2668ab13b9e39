from types import SimpleNamespace as Record

import pytest
from accounts import reset_password


def test_an_old_reset_link_is_refused():
    """Verifies REQ-2."""
    with pytest.raises(ValueError, match="no longer valid"):
        reset_password(customer=None, link=Record(issued=0), password="new", now=7200)
