"""Decide."""


class Decided: ...


def accept() -> None:
    raise NotImplementedError


def reject() -> None:
    raise NotImplementedError


def waive() -> None:
    raise NotImplementedError
