"""Bytes to text."""

from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes) -> str | None:
    """The text, or None if it is in none of the encodings that people's tools save."""
    # Logs and code look like noise to the library, so its limit on noise is lifted.
    best = from_bytes(
        data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False
    ).best()
    return None if best is None else str(best)
