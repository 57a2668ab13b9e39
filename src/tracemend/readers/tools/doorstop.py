"""Read Doorstop items, one a file, in YAML or in Markdown with YAML front matter."""

import re
from typing import Any

import yaml

from tracemend.core import limits
from tracemend.core.errors import printable
from tracemend.readers.documents.outline import Citation, Document
from tracemend.readers.tools.base import CITES_FILE, CITES_KEYWORD, ToolFile, make_item

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.M)
_HEADER = re.compile(r"\s*# +(.*)")
_BUILT_IN_KEYS = ("active", "normative", "header", "text", "links", "ref", "references", "reviewed")
_FALSE = ("false", "no", "n", "off", "0")
_NULL = ("null", "~")


def read_item(file: ToolFile) -> list[Document]:
    """Return the file's item, or nothing if it is inactive or skipped."""
    values = _load_values(file)
    if "/" in file.name and (file.path.parent / ".doorstop.skip").exists():
        file.skipped["items that Doorstop is told to skip"] += 1
        return []
    if str(values.get("active")).lower() in _FALSE:
        file.skipped["inactive items"] += 1
        return []
    uid, location = file.path.stem, "its name"
    if str(values.get("normative")).lower() in _FALSE:
        file.skipped["non-normative items"] += 1
        item = Document(
            id=uid, title="", body="", line=None, location=location, is_non_normative=True
        )
        return [item]
    # A link is `REQ001`, or `REQ001: fingerprint` as a mapping or as text.
    links = (next(iter(link)) if isinstance(link, dict) else link for link in _get_list(values))
    cites = [Citation(link.partition(":")[0], None) for link in links]
    cites += [Citation(each["path"], CITES_FILE) for each in _get_list(values, "references")]
    cites.append(Citation(values.get("ref", ""), CITES_KEYWORD))
    item = make_item(
        uid,
        title=values.get("header"),
        body=values.get("text"),
        type=re.sub(r"[-_.]?\d+$", "", uid),
        location=location,
        cites=cites,
        attributes=[pair for pair in values.items() if pair[0] not in _BUILT_IN_KEYS],
    )
    return [item]


def yaml_span(file: ToolFile) -> tuple[int, int]:
    """Return where the YAML starts and ends in the file's text."""
    if file.path.suffix.lower() != ".md":
        return 0, len(file.text)
    if not (found := _FRONT_MATTER.match(file.text)):
        raise file.error(1, "the item's YAML never ends; close it with ---")
    return found.span(1)


def _load_values(file: ToolFile) -> dict[str, Any]:
    start, end = yaml_span(file)
    # Both leave every value as text, so that level 1.10 stays. The fast one has no limit on
    # nesting, but a short text cannot nest deep enough to overflow its stack.
    loader = yaml.CBaseLoader if end < 8000 else yaml.BaseLoader
    try:
        loaded = yaml.load(file.text[start:end], loader)
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        first_line = 2 if start else 1  # front matter starts below its `---`
        raise file.error(
            first_line + mark.line if mark else None,
            f"not valid YAML ({printable(str(cause))}); correct it",
        ) from None
    values = {name: value for name, value in loaded.items() if value not in _NULL}
    if "*" in file.text:
        limits.TEXT.check(file.path, _expanded_size(values, {}))
    if start:
        text = file.text[end:].partition("\n")[2]
        header = _HEADER.match(text)
        values |= {"header": header[1], "text": text[header.end() :]} if header else {"text": text}
    return values


def _expanded_size(value: Any, known: dict[int, int]) -> int:
    """Return a value's size with all aliases expanded, as they would be when it becomes text."""
    if isinstance(value, str):
        return len(value) + 1
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        known[id(value)] = sum(_expanded_size(part, known) for part in parts)
    return known[id(value)]


def _get_list(values: dict[str, Any], name: str = "links") -> list[Any]:
    value = values.get(name) or []
    return value if isinstance(value, list) else [value]
