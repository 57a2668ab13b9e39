def cart_total(cart, code=None):
    subtotal = sum(item.price * item.quantity for item in cart)
    if code is None:
        return subtotal
    if code.expired:
        raise ValueError("the discount code has expired")
    return subtotal * (1 - code.discount)
