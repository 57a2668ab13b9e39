"""`tracemend review`."""


def review() -> None:
    raise NotImplementedError
