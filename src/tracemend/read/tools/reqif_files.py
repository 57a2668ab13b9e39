"""The XML of a ReqIF file or archive, within bounds."""

import io
import zlib
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile

from lxml import etree

from tracemend.core.errors import InputError, printable, quoted
from tracemend.read.documents.archives import check_size
from tracemend.read.documents.content import ZIP

Element: TypeAlias = Any  # lxml has no types


def reqif_roots(path: Path, data: bytes) -> dict[str, Element]:
    """The root of each document by its name in the archive, or of the one under ''."""
    if not data.startswith(ZIP):
        return {"": _parse(str(path), data)}
    members = unpacked(path, data, ".reqif")
    if not members:
        raise InputError(f"{path}: no .reqif file in the archive; export it again")
    return {name: _parse(f"{path}, {quoted(name)}", xml) for name, xml in members.items()}


def unpacked(path: Path, data: bytes, ending: str = "") -> dict[str, bytes]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(ending)
                and not member.filename.startswith("__MACOSX/")
            ]
            check_size(str(path), sum(member.file_size for member in members))
            # With a size, `read` unpacks no more than the member claims to hold.
            return {m.filename: archive.open(m).read(m.file_size + 1) for m in members}
    except (BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError):
        raise InputError(
            f"{path}: a damaged archive, or one with a password; export it again"
        ) from None


def _parse(place: str, data: bytes) -> Element:
    check_size(place, len(data))
    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
    try:
        root: Element = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        cause = printable(error.msg or "it is empty")
        raise InputError(f"{place}: not valid XML ({cause}); export it again") from None
    if root.getroottree().docinfo.doctype:
        raise InputError(f"{place}: it has a DOCTYPE, which ReqIF does not allow; delete that")
    if etree.QName(root).localname != "REQ-IF":
        raise InputError(f"{place}: XML, but not ReqIF 1; export it again in that format")
    return root
