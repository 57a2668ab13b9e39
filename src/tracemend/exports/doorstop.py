"""Links as the `links` and `references` of Doorstop items. Fingerprints are left to Doorstop."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from tracemend.exports.tool_base import (
    ExportPlan,
    LineEdit,
    LinkEndpoint,
    LinksWithInputs,
    ToolExportSummary,
    apply_edits,
    project_path,
    write_copy,
)
from tracemend.readers.tools.base import DOORSTOP, ToolFile
from tracemend.readers.tools.doorstop import yaml_span

_OTHER_VCS_FOLDERS = (".hg", ".svn", ".mockvcs")


def write_doorstop(traced: LinksWithInputs, out: Path) -> ToolExportSummary:
    plan = ExportPlan(traced, [DOORSTOP])
    files: dict[Path, ToolFile] = {}
    added: dict[Path, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for source, target, _ in plan.links:
        is_upward = target.file and not (source.file and _is_child(source, target))
        holder, other = (target, source) if is_upward else (source, target)
        assert holder.file
        files[path := holder.file.path] = holder.file
        if other.file:
            added[path]["links"].append({other.id: None})
        elif other.is_file and other.path:
            written = project_path(other.path, path, _OTHER_VCS_FOLDERS)
            added[path]["references"].append({"path": written, "type": "file"})
        else:
            plan.leave_out("links to what is neither an item nor a file")
    changed = {
        path: apply_edits(
            files[path], [_append_to_list(files[path], *entries) for entries in lists.items()]
        )
        for path, lists in added.items()
    }
    return write_copy(plan, changed, out)


def _is_child(item: LinkEndpoint, of: LinkEndpoint) -> bool:
    """Only children link to parents, whichever side they were given on."""
    configs = (folder / ".doorstop.yml" for folder in (item.path or Path()).parents)
    text = next((path.read_text("utf-8", "replace") for path in configs if path.is_file()), "")
    return bool(re.search(rf"(?m)^ +parent: *['\"]?{re.escape(of.type or '')}['\"]?\s*$", text))


def _append_to_list(file: ToolFile, name: str, entries: list[Any]) -> LineEdit:
    """Dumping the whole item again would lose its comments and its layout."""
    start, end = yaml_span(file)
    root: Any = yaml.compose(file.text[start:end], yaml.BaseLoader)
    if root.flow_style or root.start_mark.column:
        raise file.error(None, "its keys do not start their lines; run doorstop to reformat it")

    def line(mark: yaml.Mark) -> int:
        return file.text.count("\n", 0, start + mark.index)

    key, value = next((pair for pair in root.value if pair[0].value == name), (None, None))
    if key is None or value is None:
        # Doorstop sorts the keys, and `text` comes after both of ours.
        following = (other for other, _ in root.value if other.value > name)
        at = line(next(following, root.value[0][0]).start_mark)
        return LineEdit(at, at, _yaml_lines({name: entries}))
    if isinstance(value, yaml.SequenceNode) and not value.flow_style and value.value:
        last, margin = value, re.match(" *", file.text.split("\n")[line(value.start_mark)])
        while isinstance(last, yaml.CollectionNode) and not last.flow_style:
            last = last.value[-1] if isinstance(last, yaml.SequenceNode) else last.value[-1][1]
        at = line(last.end_mark) + bool(last.end_mark.column)
        return LineEdit(
            at, at, [f"{margin[0] if margin else ''}{new}" for new in _yaml_lines(entries)]
        )
    before = yaml.safe_load(
        file.text[start + value.start_mark.index : start + value.end_mark.index]
    )
    before = before if isinstance(before, list) else [before] * bool(before)
    return LineEdit(
        line(key.start_mark), line(value.end_mark) + 1, _yaml_lines({name: before + entries})
    )


def _yaml_lines(value: Any) -> list[str]:
    return yaml.safe_dump(value, allow_unicode=True, width=10**6).rstrip("\n").split("\n")
