"""ReqIF and sphinx-needs link only items, so an item has to stand in for a file or a commit."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple, Self

from tracemend.core.errors import printable
from tracemend.read.tools.items import FILE
from tracemend.write.tools.plan import End, project_path


class StandIn(NamedTuple):
    name: str  # a path or an id
    kind: str
    title: str

    @classmethod
    def of(cls, end: End, holder: Path) -> Self:
        if end.is_file and end.path:
            return cls(_storable(project_path(end.path, holder)), FILE, "")
        return cls(_storable(end.id), end.kind, _storable(end.title))

    @property
    def digest(self) -> str:
        return digest(self.kind, self.name)


def digest(*parts: str) -> str:
    """For ids that are the same in every export, so that importing one twice adds nothing."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _storable(text: str) -> str:
    return re.sub("[\ufffe\uffff]", " ", printable(text)).strip()  # XML has no such characters
