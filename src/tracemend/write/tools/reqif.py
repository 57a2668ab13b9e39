"""Links as the SPEC-RELATIONs of a ReqIF file or archive."""

import io
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tracemend.read.tools.items import ToolFile
from tracemend.read.tools.recognition import REQIF
from tracemend.read.tools.reqif_files import reqif_roots, unpacked
from tracemend.write.tools.copies import write_copy
from tracemend.write.tools.plan import Plan, Traced, Written
from tracemend.write.tools.reqif_additions import Additions
from tracemend.write.tools.stand_ins import StandIn


def write_reqif(traced: Traced, out: Path) -> Written:
    """A relation goes from what implements to what is implemented, and stands with the former."""
    plan = Plan(traced, [REQIF])
    opened: dict[Path, tuple[ToolFile, dict[str, Additions]]] = {}
    for link in plan.links:
        holder = link.target if link.target.file else link.source
        file = holder.file
        assert file
        if file.path not in opened:
            roots = reqif_roots(file.path, file.data)
            opened[file.path] = file, {name: Additions(root) for name, root in roots.items()}
        documents = opened[file.path][1].values()
        document = next(each for each in documents if holder.attributes["IDENTIFIER"] in each)
        source, target = (
            end.attributes["IDENTIFIER"]
            if end.file
            else document.stand_in(StandIn.of(end, file.path))
            for end in (link.target, link.source)
        )
        if not document.relate(source, target, link.relation):
            plan.found_held()
    return write_copy(plan, {path: _saved(*parts) for path, parts in opened.items()}, out)


def _saved(file: ToolFile, documents: Mapping[str, Additions]) -> bytes:
    changed = {name: document.xml() for name, document in documents.items() if document}
    if "" in documents:
        return changed.get("", file.data)
    members, buffer = unpacked(file.path, file.data) | changed, io.BytesIO()
    with ZipFile(io.BytesIO(file.data)) as original, ZipFile(buffer, "w") as copy:
        for name, data in members.items():
            copy.writestr(original.getinfo(name), data, ZIP_DEFLATED)
    return buffer.getvalue()
