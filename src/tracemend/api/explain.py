"""`tracemend.explain`."""


class Explanation: ...


def explain() -> None:
    raise NotImplementedError
