"""Give freed memory back to the system."""

import ctypes
import sys


def release_freed() -> None:
    """glibc keeps what each thread has freed, which after a long job can be a third of all."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
