"""The writer of each tool, by the name that users give."""

from collections.abc import Callable, Mapping
from pathlib import Path

from tracemend.write.tools.doorstop import write_doorstop
from tracemend.write.tools.plan import Traced, Written
from tracemend.write.tools.reqif import write_reqif
from tracemend.write.tools.sphinx_needs import write_sphinx_needs
from tracemend.write.tools.strictdoc import write_strictdoc

WRITERS: Mapping[str, Callable[[Traced, Path], Written]] = {
    "reqif": write_reqif,
    "strictdoc": write_strictdoc,
    "doorstop": write_doorstop,
    "sphinx-needs": write_sphinx_needs,
}
