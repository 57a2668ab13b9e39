"""Jira's and Bugzilla's XML, as records."""

import io
import re
from collections import Counter
from pathlib import Path

from lxml import etree

from tracemend.read.grids import Grid, Record
from tracemend.read.trackers.columns import BUGZILLA, JIRA_XML, Tracker
from tracemend.read.xml_trees import OPTIONS, Element, xml_error

# Both trackers write the control codes of pasted logs, which XML forbids.
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
_FORBIDDEN_BY_NUMBER = re.compile(rb"&#0*(?:[0-8]|1[124-9]|2\d|3[01]|x0*(?:[0-8bcef]|1[\da-f]));")
_ROOT = re.compile(r"<(rss|bugzilla)[\s>]")


def xml_grid(path: Path, text: str, skipped: Counter[str]) -> tuple[Grid, Tracker] | None:
    """None if it is no export of either."""
    if not (root := _ROOT.search(text, 0, 100_000)):
        return None
    tag, as_record, tracker = (
        ("item", _jira_item, JIRA_XML) if root[1] == "rss" else ("bug", _bug, BUGZILLA)
    )
    start = text.index("<")
    data = _FORBIDDEN_BY_NUMBER.sub(b"", text[start:].encode().translate(None, _FORBIDDEN))
    above, records, lines = text.count("\n", 0, start), [], []
    try:
        for _, element in etree.iterparse(
            io.BytesIO(data), tag=tag, encoding="utf-8", remove_comments=True, remove_pis=True,
            **OPTIONS,
        ):  # fmt: skip
            if element.get("error"):
                skipped["bugs that the tracker withheld"] += 1
            else:
                records.append(as_record(element))
                lines.append(above + element.sourceline)
            element.clear()
    except etree.XMLSyntaxError as error:
        raise xml_error(
            f"{path}, line {above + (error.lineno or 1)}",
            error.msg.partition(", line")[0],
            "export it again, and save it without copying it from the browser's window",
        ) from None
    return Grid.of_records(path, "XML", records, lines), tracker


def _jira_item(item: Element) -> Record:
    record = {field.tag: field.text for field in item.iterchildren("*")}
    for field in item.iterchildren("assignee", "reporter", "resolution"):
        if "-1" in field.values():  # "Unassigned" or "Unresolved", in the site's language
            record[field.tag] = None
    for name in ("fixVersion", "component"):
        if name in record:
            record[name] = [field.text for field in item.iterchildren(name)]
    for field in item.iterchildren("comments", "labels"):
        record[field.tag] = [entry.text for entry in field]
    return record


def _bug(bug: Element) -> Record:
    record = {field.tag: field.text for field in bug.iterchildren("*")}
    if record.pop("long_desc", False) is not False:
        record["description"], *record["comments"] = [t.text for t in bug.iter("thetext")] or [None]
    return record
