"""Read a tracker's export, or a folder of them, as one table."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from tracemend.core.errors import InputError
from tracemend.core.progress import progress
from tracemend.readers.files import XML_OPTIONS, XmlElement, guard_parsing, read_blocks, xml_error
from tracemend.readers.frames import Frame
from tracemend.readers.issues.columns import (
    BUGZILLA,
    GITLAB,
    JIRA_REST,
    JIRA_XML,
    TrackerDialect,
    detect_dialect,
)
from tracemend.readers.issues.json_records import MissingColumns, extract_records
from tracemend.readers.table_parsing import (
    Grid,
    JsonObject,
    JsonParser,
    Layout,
    TableFormat,
    is_json,
    normalize_header,
)
from tracemend.readers.tables import MARKUP, Table, parse_grids

# Jira and Bugzilla write the control codes of pasted logs, which XML forbids.
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
_FORBIDDEN_BY_NUMBER = re.compile(rb"&#0*(?:[0-8]|1[124-9]|2\d|3[01]|x0*(?:[0-8bcef]|1[\da-f]));")
_ROOT = re.compile(r"<(rss|bugzilla)[\s>]")

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml", ".xlsx", ".xls")

_TAG = re.compile(r"</(?:p|div|span|a|li|pre|b|td|h\d|tt)>|<(?:br|img|hr)\b[^<>]*>", re.IGNORECASE)
_BLOCK_END = re.compile(r"(?i)<br\b[^<>]*>\n?|</(?:p|div|li|pre|t[rdh]|h\d|blockquote)>\n?")


class IssueExportReader:
    """Reads exports in any tracker's dialect, and counts in `skipped` what it leaves out."""

    def __init__(self, chosen_headers: Mapping[str, str], encoding: str | None = None) -> None:
        self._encoding = encoding
        self._chosen_headers, self._layouts = chosen_headers, dict[int, Layout]()
        self._missing_by_keys = dict[tuple[str, ...], list[str]]()
        self.skipped: Counter[str] = Counter()

    def read(self, path: Path) -> Table:
        if not path.is_dir():
            return Table.concat(path, self._read_tables(path, is_alone=True))
        files, tables = list(self._list_files(path)), []
        with progress("Reading issues", len(files)) as advance:
            for file in files:
                found = self._read_tables(file, is_alone=False)
                self.skipped["files without issues"] += 0 if found else 1
                tables += found
                advance(1)
        if not tables:
            raise InputError(
                f"{path}: no file in it has issues; give one of its files by itself to see why"
            )
        return Table.concat(path, tables)

    def read_frame(self, frame: Frame) -> Table:
        """Read a frame's rows as the objects of a JSON export, which may have nested fields."""
        grid, records, numbers = frame.to_grid(), [], []
        for number, row in zip(grid.row_numbers, grid.rows, strict=True):
            found = _extract(row, self._missing_columns, f"{grid.location_prefix} {number}")
            records += found
            numbers += [number] * len(found)
        headers = list(dict.fromkeys(chain.from_iterable(records))) or grid.headers
        grid = replace(grid, headers=headers, rows=records, row_numbers=numbers)
        return self._make_table(frame.path, grid, _detect_json_dialect(headers))

    def _list_files(self, top: Path) -> Iterator[Path]:
        def refuse(error: OSError) -> None:
            raise InputError(
                f"{error.filename}: cannot be read ({error.strerror}); check its rights"
            )

        for folder, folders, names in os.walk(top, onerror=refuse):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(name for name in names if not name.startswith((".", "~$"))):
                if name.lower().removesuffix(".gz").endswith(_SUFFIXES):
                    yield Path(folder, name)
                else:
                    self.skipped["files of other kinds"] += 1

    def _read_tables(self, path: Path, *, is_alone: bool) -> list[Table]:
        with guard_parsing(path):
            grids = self._read_grids(path, is_alone=is_alone)
        usable = [
            (grid, dialect)
            for grid, dialect in grids
            if not self._layout(dialect).missing_columns(grid.headers)
        ]
        if is_alone and not usable:
            usable = [max(grids, key=lambda pair: self._score_header(pair[0].headers))]
            if not usable[0][0].headers:
                raise InputError(f"{path}: no issues in it; export them again")
        if usable:
            self.skipped["sheets without issues"] += len(grids) - len(usable)
        return [self._make_table(path, grid, dialect) for grid, dialect in usable]

    def _read_grids(self, path: Path, *, is_alone: bool) -> list[tuple[Grid, TrackerDialect]]:
        blocks = read_blocks(path, self._encoding)
        _, content = first = next(blocks)
        if isinstance(content, str):
            if is_json(content):
                texts = cast(Iterator[tuple[int, str]], chain([first], blocks))
                return [_parse_json_export(path, texts, self._missing_columns)]
            if MARKUP.match(content):
                if (found := _parse_xml_export(path, content, self.skipped)) or not is_alone:
                    return [found] if found else []
                raise InputError(
                    f"{path}: neither Jira's nor Bugzilla's XML; export the issues as CSV"
                )
            if not is_alone and (".json" in path.suffixes or not content.strip()):
                return []
        # People strike out the issues that are done.
        grids = parse_grids(path, content, self._score_header, self.skipped, keeps_struck=True)
        return [(grid, detect_dialect(grid.headers)) for grid in grids]

    def _make_table(self, path: Path, grid: Grid, dialect: TrackerDialect) -> Table:
        table = Table.from_grid(path, grid, self._layout(dialect))
        added = {
            c: list(map(_html_to_text, table.cells[c]))
            for c in dialect.html_columns
            if c in table.cells
        }
        branch_header = normalize_header(table.headers.get("branch", ""))
        if dialect is GITLAB and branch_header == "sourcebranch":
            added["is_merge_request"] = [bool(branch) for branch in table.cells["branch"]]
        description = f"{dialect.name} {table.description}".lstrip()
        return replace(table, description=description, cells=table.cells | added)

    def _layout(self, dialect: TrackerDialect) -> Layout:
        if id(dialect) not in self._layouts:
            self._layouts[id(dialect)] = dialect.layout().with_chosen_headers(self._chosen_headers)
        return self._layouts[id(dialect)]

    def _missing_columns(self, record: JsonObject) -> list[str]:
        if (keys := tuple(record)) not in self._missing_by_keys:
            self._missing_by_keys[keys] = self._layout(detect_dialect(keys)).missing_columns(keys)
        return self._missing_by_keys[keys]

    def _score_header(self, headers: Sequence[str]) -> int:
        return self._layout(detect_dialect(headers)).count_matches(headers)


def _parse_json_export(
    path: Path, blocks: Iterable[tuple[int, str]], missing_columns: MissingColumns
) -> tuple[Grid, TrackerDialect]:
    formats, records, lines = set[TableFormat](), [], []

    def parse_blocks() -> Iterator[tuple[int, JsonObject]]:
        for first_line, text in blocks:
            yield from (objects := JsonParser(path, text, first_line))
            formats.add(objects.format)

    # A renamed repository answers with its new name, and is still cited by the one asked for.
    names: JsonObject = {}
    for line, value in parse_blocks():
        if "tracemend_snapshot" in value:
            from tracemend.readers.remote.store import SNAPSHOT_FORMAT

            if value["tracemend_snapshot"] not in range(SNAPSHOT_FORMAT + 1):
                raise InputError(f"{path}: a snapshot from a later tracemend; upgrade tracemend")
            if value.get("service") in ("github", "gitlab"):
                names = {"projects": [str(value.get("project")).lower()]}
            continue
        for record in _extract(value, missing_columns, f"{path}, line {line}"):
            records.append(record | names if names else record)
            lines.append(line)
    is_one_value = len(set(lines)) < len(lines) or (len(lines) == 1 and ".json" in path.suffixes)
    is_lines = formats == {TableFormat.JSON_LINES} and not is_one_value
    format = TableFormat.JSON_LINES if is_lines else TableFormat.JSON
    grid = Grid.from_records(path, format, records, lines)
    return grid, _detect_json_dialect(grid.headers)


def _extract(value: JsonObject, missing_columns: MissingColumns, location: str) -> list[JsonObject]:
    try:
        return extract_records(value, missing_columns)
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"{location}: a record in no tracker's shape; export the file again"
        ) from None


def _detect_json_dialect(headers: Sequence[str]) -> TrackerDialect:
    is_jira = "key" in headers and not {"self", "issuetype"}.isdisjoint(headers)
    return JIRA_REST if is_jira else detect_dialect(headers)


def _parse_xml_export(
    path: Path, text: str, skipped: Counter[str]
) -> tuple[Grid, TrackerDialect] | None:
    """Parse Jira's or Bugzilla's XML, or return None if the text is neither."""
    from lxml import etree

    if not (root := _ROOT.search(text, 0, 100_000)):
        return None
    tag, as_record, dialect = (
        ("item", _jira_record, JIRA_XML)
        if root[1] == "rss"
        else ("bug", _bugzilla_record, BUGZILLA)
    )
    start = text.index("<")
    data = _FORBIDDEN_BY_NUMBER.sub(b"", text[start:].encode().translate(None, _FORBIDDEN))
    above, records, lines = text.count("\n", 0, start), [], []
    try:
        for _, element in etree.iterparse(
            io.BytesIO(data),
            tag=tag,
            encoding="utf-8",
            remove_comments=True,
            remove_pis=True,
            **XML_OPTIONS,
        ):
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
    return Grid.from_records(path, TableFormat.XML, records, lines), dialect


def _jira_record(item: XmlElement) -> JsonObject:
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


def _bugzilla_record(bug: XmlElement) -> JsonObject:
    record = {field.tag: field.text for field in bug.iterchildren("*")}
    if record.pop("long_desc", False) is not False:
        record["description"], *record["comments"] = [t.text for t in bug.iter("thetext")] or [None]
    return record


def _html_to_text(cell: Any) -> Any:
    """Strip the tags from a cell, or from each of its items. Without a known tag it is not HTML."""
    if type(cell) is list:
        return list(map(_html_to_text, cell))
    if type(cell) is not str or ("<" not in cell and "&" not in cell):
        return cell
    import html

    if not _TAG.search(cell):
        return html.unescape(cell)
    from lxml import etree

    lines = _BLOCK_END.sub(lambda end: end[0].rstrip() + "\n", cell)
    parser = etree.HTMLParser(huge_tree=True, encoding="utf-8")
    page = etree.HTML(f"<body>{lines}".encode(errors="replace"), parser)
    if any("Excessive depth" in problem.message for problem in parser.error_log):
        raise RecursionError  # the parser has dropped all that follows
    return etree.tostring(page, method="text", encoding="unicode").replace("\xa0", " ")
