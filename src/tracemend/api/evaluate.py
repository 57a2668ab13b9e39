"""`tracemend.evaluate`."""


class Evaluation: ...


def evaluate() -> None:
    raise NotImplementedError
