"""`tracemend check`."""


def check() -> None:
    raise NotImplementedError
