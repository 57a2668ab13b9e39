from types import SimpleNamespace as Record

from cart import cart_total


def test_a_discount_code_reduces_the_total():
    """Verifies REQ-1."""
    cart = [Record(price=10, quantity=2)]
    assert cart_total(cart, Record(discount=0.5, expired=False)) == 10
