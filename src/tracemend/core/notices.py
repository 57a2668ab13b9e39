"""What a person should know while a verb runs, and that is no warning."""

import sys


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
