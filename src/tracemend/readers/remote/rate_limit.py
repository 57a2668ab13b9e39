"""One site's rate limit, as the downloads of several projects share it."""

import threading
from dataclasses import dataclass, field


@dataclass
class RateLimit:
    lock: threading.Lock = field(default_factory=threading.Lock)  # held for a whole download
    stopped: threading.Event = field(default_factory=threading.Event)  # no more is to be asked
    lifts_at: float = 0  # by `time.monotonic`, once a download has given up waiting for it
