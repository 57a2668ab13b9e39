def charge(order, gateway, retries=3):
    for _ in range(retries):
        try:
            return gateway.capture(order.total, idempotency_key=order.id)
        except TimeoutError:
            continue
    raise ConnectionError("the payment gateway is down")
