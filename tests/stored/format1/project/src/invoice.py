def render_invoice(order):
    """Implements REQ-4."""
    return [(line.product.name, line.price * line.product.vat_rate) for line in order.lines]
