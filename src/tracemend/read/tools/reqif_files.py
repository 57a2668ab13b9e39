"""The XML of a ReqIF file or archive."""

from pathlib import Path

from lxml import etree

from tracemend.core.errors import InputError, quoted
from tracemend.read.archives import ZIP, members, refusing_damage
from tracemend.read.xml_trees import Element, xml_root


def reqif_roots(path: Path, data: bytes) -> dict[str, Element]:
    """The root of each document by its name in the archive, or of the one under ''."""
    if not data.startswith(ZIP):
        return {"": _parse(str(path), data)}
    if not (documents := unpacked(path, data, ".reqif")):
        raise InputError(f"{path}: no .reqif file in the archive; export it again")
    return {name: _parse(f"{path}, {quoted(name)}", xml) for name, xml in documents.items()}


def unpacked(path: Path, data: bytes, ending: str = "") -> dict[str, bytes]:
    with refusing_damage(f"{path}: a damaged archive, or one with a password; export it again"):
        return {name: b"".join(chunks) for name, chunks in members(path, data, ending)}


def _parse(place: str, data: bytes) -> Element:
    root = xml_root(place, data, "export it again")
    if root.getroottree().docinfo.doctype:
        raise InputError(f"{place}: it has a DOCTYPE, which ReqIF does not allow; delete that")
    if etree.QName(root).localname != "REQ-IF":
        raise InputError(f"{place}: XML, but not ReqIF 1; export it again in that format")
    return root
