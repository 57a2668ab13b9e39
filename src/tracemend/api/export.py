"""`tracemend.export`."""


class Export: ...


def export() -> None:
    raise NotImplementedError
