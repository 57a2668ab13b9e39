"""Bytes to text."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes) -> str | None:
    """The text, or None if it is in none of the encodings that people's tools save."""
    # Given a sample to judge, the library takes UTF-8 with odd symbols for Windows-1252.
    # Given none, it takes the first encoding that fits.
    best = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    return None if best is None else str(best)


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
