"""Where things are kept that are no cache."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return Path(os.environ.get("TRACEMEND_DATA") or platformdirs.user_data_dir("tracemend"))
