"""`tracemend.check`."""


class Audit: ...


def check() -> None:
    raise NotImplementedError
