"""Write links as the `links` and `references` of Doorstop items."""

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
from tracemend.readers.tools.base import ToolFile, ToolFormat
from tracemend.readers.tools.doorstop import yaml_span

_OTHER_VCS_FOLDERS = (".hg", ".svn", ".mockvcs")


def write_doorstop(relations: LinksWithInputs, out: Path) -> ToolExportSummary:
    """Copy the items with the links added. Their fingerprints are left to Doorstop."""
    plan = ExportPlan(relations, [ToolFormat.DOORSTOP], can_name=lambda _: False)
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
            cited = project_path(other.path, path, _OTHER_VCS_FOLDERS)
            added[path]["references"].append({"path": cited, "type": "file"})
        else:
            plan.leave_out("links to what is neither an item nor a file")
    changed = {
        path: apply_edits(
            files[path], [_append_to_list(files[path], *entries) for entries in lists.items()]
        )
        for path, lists in added.items()
    }
    return write_copy(plan, changed, out)


def _is_child(item: LinkEndpoint, parent: LinkEndpoint) -> bool:
    """Whether an item's document is a child of the other's. Only children link to parents."""
    configs = (folder / ".doorstop.yml" for folder in (item.path or Path()).parents)
    text = next((path.read_text("utf-8", "replace") for path in configs if path.is_file()), "")
    return bool(re.search(rf"(?m)^ +parent: *['\"]?{re.escape(parent.type or '')}['\"]?\s*$", text))


def _append_to_list(file: ToolFile, name: str, entries: list[Any]) -> LineEdit:
    """Add entries to an item's list. Dumping the whole item would lose its comments and layout."""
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
        return LineEdit(start=at, end=at, lines=_yaml_lines({name: entries}))
    if isinstance(value, yaml.SequenceNode) and not value.flow_style and value.value:
        last, first_line = value, file.text.split("\n")[line(value.start_mark)]
        margin = first_line.removesuffix(first_line.lstrip(" "))
        while isinstance(last, yaml.CollectionNode) and not last.flow_style:
            last = last.value[-1] if isinstance(last, yaml.SequenceNode) else last.value[-1][1]
        at = line(last.end_mark) + (1 if last.end_mark.column else 0)
        return LineEdit(start=at, end=at, lines=[margin + new for new in _yaml_lines(entries)])
    before = yaml.safe_load(
        file.text[start + value.start_mark.index : start + value.end_mark.index]
    )
    if not isinstance(before, list):
        before = [before] if before else []
    lines = _yaml_lines({name: before + entries})
    return LineEdit(start=line(key.start_mark), end=line(value.end_mark) + 1, lines=lines)


def _yaml_lines(value: Any) -> list[str]:
    return yaml.safe_dump(value, allow_unicode=True, width=10**6).rstrip("\n").split("\n")
