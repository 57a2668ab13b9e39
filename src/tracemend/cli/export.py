"""`tracemend export`."""


def export() -> None:
    raise NotImplementedError
