def reserve_stock(item, quantity):
    with item.lock:
        if item.available < quantity:
            raise ValueError("out of stock")
        item.available -= quantity
