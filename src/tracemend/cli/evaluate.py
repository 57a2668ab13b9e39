"""`tracemend evaluate`."""


def evaluate() -> None:
    raise NotImplementedError
