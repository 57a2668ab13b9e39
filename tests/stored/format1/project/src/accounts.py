ONE_HOUR = 3600


def reset_password(customer, link, password, now):
    if now - link.issued > ONE_HOUR:
        raise ValueError("the reset link is no longer valid")
    customer.set_password(password)
