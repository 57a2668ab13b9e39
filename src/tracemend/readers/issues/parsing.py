"""Issues and pull requests from a table."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.options import DateOrder
from tracemend.readers.dates import is_true, read_dates, read_timestamps
from tracemend.readers.issues.columns import UNASSIGNED, UNRESOLVED
from tracemend.readers.records import read_unqualified_ids, refuse_duplicate_ids, refuse_stray_text
from tracemend.readers.table_parsing import JsonObject, TableFormat, as_lists
from tracemend.readers.tables import Table

# MERGED:
# Issues and pull requests from a table.

_TEXT_COLUMNS = (
    "title",
    "body",
    "author",
    "assignee",
    "type",
    "resolution",
    "status",
    "url",
    "branch",
)
_TRACKER_URL = (
    r"(?i)^https?://[^/]+/(?:api/v3/)?(?:repos/)?(.+?)(?:/-)?"
    r"/(?:issues|pulls?|work_items|merge_requests)/\d+"
)
_COMMENT_HEADING = r"^[^;\n]{0,30}\d:\d\d[^;\n]{0,12};[^;\n]*;"  # Jira's `date;author;`
_COUNT = r"^\d{1,6}(?:\.0)?$"  # where an export only says how many there are
_CLEARABLE_COLUMNS = ("closed", "resolution", "assignee")  # an older copy must not fill these in


def parse_issues(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    """A row for each issue. Where pages or files overlap, there are fewer than in `table`."""
    rows = pl.DataFrame([read_unqualified_ids(table), *map(table.series, _TEXT_COLUMNS)])
    refuse_stray_text(table, rows["id"])
    rows = rows.with_columns(_kind_and_id(table, rows))
    # Only a request has a time of merging, whatever else a sheet may say under that header.
    if "merged" in table.cells:
        marks = zip(table.cells["merged"], rows["kind"] != "issue", strict=True)
        merged = [cell if is_request else None for cell, is_request in marks]
        table = replace(table, cells=table.cells | {"merged": merged})
    day = timedelta(days=1, seconds=-1)
    item = pl.element()
    rows = rows.with_columns(
        *read_timestamps(table, {"created": timedelta(), "closed": day, "merged": day}, date_order),
        _body(table),
        _null_if_matches("assignee", UNASSIGNED),
        _null_if_matches("resolution", UNRESOLVED),
        table.list_series("approvers"),
        table.list_series("projects").fill_null([]),
        _list_column(table, "versions", "[;,]", item.filter(~item.str.contains(UNRESOLVED))),
        _list_column(table, "comments", None, _drop_counts(item).str.replace(_COMMENT_HEADING, "")),
        _list_column(table, "commits", r"[;,\s]", _drop_counts(item).unique(maintain_order=True)),
        attributes=_attributes(table),
        cites=_pair_column(table, "cites"),
    )
    if rows["url"].count():
        project = pl.col("url").str.extract(_TRACKER_URL).str.to_lowercase()
        rows = rows.with_columns(
            pl.when(project.is_null() | pl.col("projects").list.contains(project))
            .then("projects")
            .otherwise(pl.concat_list("projects", project))
        )
    return _merge_duplicates(table, rows, date_order)


def _kind_and_id(table: Table, rows: pl.DataFrame) -> list[pl.Expr]:
    """`kind`, and the id with the `!` by which GitLab tells a merge request from an issue."""
    # A tracker's "Pull request" column may also name the one that fixed the issue.
    stated, marks = table.series("kind"), table.series("pull_request")
    of_gitlab = (
        pl.col("url").str.contains(r"/merge_requests/\d+$")
        | pl.col("id").str.contains(r"^!\d+$")
        | is_true(table.series("is_merge_request"))
    ).fill_null(False)
    signs = [
        *(
            kind.str.contains(r"(?i)^(pull.?request|pr)$")
            for kind in (pl.lit(stated), pl.col("type"))
        ),
        pl.col("url").str.contains(r"/pulls?/\d+$"),
        pl.lit(is_true(marks)),
        pl.lit(marks).str.extract(r"/pulls?/(\d+)") == pl.col("id"),
    ]
    if "pull_request" in table.cells:
        signs.append(pl.lit(pl.Series([type(mark) is dict for mark in table.raw("pull_request")])))
    is_request = pl.any_horizontal(of_gitlab, *signs)
    return [
        pl.when(is_request).then(pl.lit("pull-request")).otherwise(pl.lit("issue")).alias("kind"),
        pl.when(of_gitlab)
        .then("!" + pl.col("id").str.strip_prefix("!"))
        .otherwise("id")
        .alias("id"),
    ]


def _body(table: Table) -> pl.Expr:
    if "steps" not in table.cells:
        return pl.col("body")
    return pl.concat_str("body", pl.lit(table.series("steps")), separator="\n\n", ignore_nulls=True)


def _null_if_matches(column: str, pattern: str) -> pl.Expr:
    return pl.when(~pl.col(column).str.contains(pattern)).then(column)


def _drop_counts(item: pl.Expr) -> pl.Expr:
    return item.filter(~item.str.contains(_COUNT))


def _list_column(table: Table, column: str, separator: str | None, kept: pl.Expr) -> pl.Series:
    items = table.list_series(column, separator)
    return items.list.eval(kept) if items.count() else items


def _attributes(table: Table) -> pl.Expr:
    """Labels, priority and components, unless `inspect` has written them already."""
    if "attributes" in table.cells:
        return _pair_column(table, "attributes")
    values = {
        name: pl.lit(table.list_series(name)).list.join(", ").replace("", None)
        for name in ("labels", "priority", "components")
        if name in table.cells
    }
    if not values:
        return pl.lit(None, SCHEMA["attributes"])
    pairs = pl.concat_list(pl.struct(name=pl.lit(n), value=value) for n, value in values.items())
    return pairs.list.filter(pl.element().struct["value"].is_not_null())


def _pair_column(table: Table, column: str) -> pl.Expr:
    """A list of two-field structs, which a sheet holds as lines of `name: value`."""
    dtype: Any = SCHEMA[column]
    if not any(cells := table.raw(column)):
        return pl.lit(None, dtype)
    lines = [
        [": ".join(map(str, pair.values())) if type(pair) is dict else pair for pair in cell]
        if type(cell) is list
        else cell and str(cell).split("\n")
        for cell in cells
    ]
    names = [field.name for field in dtype.inner.fields]
    pair = pl.element().str.splitn(": ", 2).struct.rename_fields(names)
    return pl.lit(as_lists([found or None for found in lines], None).list.eval(pair))


def _merge_duplicates(table: Table, rows: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """Pages and files may overlap. The newest copy counts, and the others fill its gaps."""
    if rows["id"].n_unique() == rows.height:
        return rows

    def as_first(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(column).first().over("id")

    is_paged = table.formats[-1] in (TableFormat.JSON, TableFormat.XML)
    is_copy = (
        ((as_first("created") & ~pl.col("date_only")) | as_first("title")).fill_null(False)
        & pl.col("projects").list.first().drop_nulls().n_unique().over("id").le(1)
        & (is_paged | ~as_first("place"))
    )
    places = pl.Series("place", table.location_prefixes)
    refuse_duplicate_ids(table, rows["id"], rows.with_columns(places).select(is_copy).to_series())
    updated = read_dates(table, ["updated"], order)["updated"]
    lists = [name for name, dtype in rows.schema.items() if isinstance(dtype, pl.List)]
    return (
        rows.sort(pl.lit(updated), descending=True, nulls_last=True, maintain_order=True)
        .group_by("id", maintain_order=True)
        .agg(
            pl.col(_CLEARABLE_COLUMNS).first(),
            pl.col("kind").max(),
            *(pl.col(name).get(pl.col(name).list.len().arg_max().fill_null(0)) for name in lists),
            pl.exclude("kind", *_CLEARABLE_COLUMNS, *lists).drop_nulls().first(),
        )
    )


# MERGED:
# Rich text as plain text.

_TAG = re.compile(r"</(?:p|div|span|a|li|pre|b|td|h\d|tt)>|<(?:br|img|hr)\b[^<>]*>", re.IGNORECASE)
_BLOCK_END = re.compile(r"(?i)<br\b[^<>]*>\n?|</(?:p|div|li|pre|t[rdh]|h\d|blockquote)>\n?")
_ADF_INLINE_TYPES = {"text", "mention", "emoji", "inlineCard", "status", "date"}


def html_to_text(cell: Any) -> Any:
    """A cell, or each of its items, without its tags. Text without a known tag is not HTML."""
    if type(cell) is list:
        return list(map(html_to_text, cell))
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


def adf_to_text(node: Any) -> Any:
    """The text of a tree in Atlassian's document format. Anything else is returned as it is."""
    if type(node) is not dict:
        return node
    parts, pending = [], list[Any]([node])
    while pending:
        if type(node := pending.pop()) is str:
            parts.append(node)
        elif type(node) is dict:
            about = node.get("attrs") or {}
            parts.append(str(node.get("text") or about.get("text") or about.get("url") or ""))
            for mark in node.get("marks") or ():
                if (address := (mark.get("attrs") or {}).get("href")) not in (None, parts[-1]):
                    parts.append(f" ({address})")
            children = node.get("content") or []
            holds_blocks = children and children[0].get("type") not in (
                *_ADF_INLINE_TYPES,
                "hardBreak",
            )
            if node.get("type") not in _ADF_INLINE_TYPES and not holds_blocks:
                pending.append("\n")
            pending += reversed(children)
    return "".join(parts)


# MERGED:
# The comments, events and reviews that a JSON export nests in a record, as its columns.

# The keys under which the services, `gh` and the backup tools put things.
_COMMENT_KEYS = ("comment", "comments", "comments_data", "comment_data", "notes", "notes_data")
_EVENT_KEYS = ("events", "event_data", "timeline", "resource_state_events")
_REVIEW_KEYS = ("reviews", "reviews_data", "review_data", "latestReviews")
_COMMIT_KEYS = ("commits", "commits_data", "commit_data")
_CLOSING_KEYS = (
    "closes",
    "closes_issues",
    "closingIssuesReferences",
    "closedByPullRequestsReferences",
)
_PULL_REQUEST_KEYS = ("headRefName", "source_branch", "merged_at", "mergedAt", "mergeCommit")

NESTED_KEYS = {
    "fields",
    "head",
    *_COMMENT_KEYS,
    *_EVENT_KEYS,
    *_REVIEW_KEYS,
    *_COMMIT_KEYS,
    *_CLOSING_KEYS,
    *_PULL_REQUEST_KEYS,
}
_APPROVAL = re.compile(r"(un)?approved this merge request")


def flatten_record(record: JsonObject) -> JsonObject:
    if type(record.get("fields")) is dict:
        record = record.pop("fields") | record
        record["description"] = adf_to_text(record.get("description"))
        site, is_rest, _ = str(record.get("self")).partition("/rest/api/")
        if is_rest:
            record["url"] = f"{site}/browse/{record.get('key')}"
    if type(marker := record.get("pull_request")) is dict and marker.get("merged_at"):
        record.setdefault("merged_at", marker["merged_at"])
    if type(record.get("comments")) is int:
        del record["comments"]
    if not (present := NESTED_KEYS.intersection(record)):
        return record
    events, notes, closing = (
        _pop_lists(record, present, k) for k in (_EVENT_KEYS, _COMMENT_KEYS, _CLOSING_KEYS)
    )
    has_head = type(record.get("head")) is dict
    is_request = has_head or any(map(record.get, _PULL_REQUEST_KEYS)) or "mergedAt" in present
    if is_request and record.get("kind") != "issue":
        _flatten_pull_request(record, present, events or [], notes or [])
    if closing:
        record["cites"] = list(map(_fixes_citation, closing))
    if events:
        notes = (notes or []) + [event for event in events if _is_event(event, "commented")]
        if closers := [_closing_commit(event) for event in events if _is_event(event, "closed")]:
            record["commits"] = _list_or_empty(record.get("commits")) + closers
    if notes:
        texts = list(map(_comment_text, notes))
        # Bugzilla's first comment is the description.
        if "creation_time" in record and type(notes[0]) is dict and not notes[0].get("count"):
            record["description"] = texts.pop(0)
        record["comments"] = texts
    return record


def _flatten_pull_request(
    record: JsonObject, present: set[str], events: list[Any], notes: list[Any]
) -> None:
    record["pull_request"] = True
    if type(head := record.pop("head", None)) is dict:
        record["head_ref"] = head.get("ref")
    record.pop("base", None)
    own = [
        *(_pop_lists(record, present, _COMMIT_KEYS) or ()),
        *(e for e in events if _is_event(e, "committed")),
    ]
    merges = [event.get("commit_id") for event in events if _is_event(event, "merged")]
    # The merge hash of a request that is still open is that of a trial merge.
    state = str(record.get("state")).lower()
    signs = ("merged", "merged_at", "mergedAt", "mergeCommit")
    if merges or state == "merged" or any(map(record.get, signs)):
        keys = ("merge_commit_sha", "mergeCommit", "squash_commit_sha", "sha")
        record["commits"] = list(map(_commit_hash, [*merges, *map(record.get, keys), *own]))

    reviews = _pop_lists(record, present, _REVIEW_KEYS)
    if reviews is None and any(
        _is_event(event, "committed") for event in events
    ):  # a whole timeline
        reviews = [event for event in events if _is_event(event, "reviewed")]
    if "approvers" not in record and (found := _approvers(record, reviews, notes)) is not None:
        record["approvers"] = found
        # Reviews only have the account's name. Self-approval shows if the author goes by it too.
        for key in {"author", "user"}.intersection(record):
            record[key] = _account_name(record[key])


def _approvers(record: JsonObject, reviews: list[Any] | None, notes: list[Any]) -> list[str] | None:
    """Those whose last verdict was an approval, or None if the export does not say."""
    if type(listed := record.get("approved_by")) is list:
        return [name for entry in listed if (name := _account_name(_author(entry) or entry))]
    verdicts = {
        _account_name(_author(review)): state == "APPROVED"
        for review in reviews or ()
        if type(review) is dict
        and (state := str(review.get("state")).upper()) not in ("COMMENTED", "PENDING")
    }
    for note in notes:
        if (
            type(note) is dict
            and note.get("system")
            and (said := _APPROVAL.match(_comment_text(note)))
        ):
            verdicts[_account_name(_author(note))] = not said[1]
    if reviews is None and not verdicts:
        return None
    return [name for name, approves in verdicts.items() if name and approves]


def _pop_lists(record: JsonObject, present: set[str], keys: tuple[str, ...]) -> list[Any] | None:
    """Remove the lists under some keys, and return their items. A count or a text stays."""
    found: list[Any] | None = None
    for key in keys:
        if key in present:
            value = record[key]
            if type(value) is dict:
                value = value.get("comments", value.get("nodes"))
            if type(value) is list:
                found = (found or []) + value
            if type(record[key]) is not str:
                del record[key]
    return found


def _list_or_empty(value: Any) -> list[Any]:
    return value if type(value) is list else []


def _is_event(event: Any, name: str) -> bool:
    return type(event) is dict and (event.get("event") or event.get("state")) == name


def _closing_commit(event: JsonObject) -> Any:
    return _commit_hash(event.get("commit_id") or event.get("source_commit"))


def _fixes_citation(other: Any) -> JsonObject:
    if type(other) is dict:
        other = other.get("web_url") or other.get("url") or other.get("number") or other.get("iid")
    return {"id": f"#{other}" if type(other) is int else other, "relation": "fixes"}


def _comment_text(note: Any) -> str:
    text = note.get("body") or note.get("text") or note.get("note") if type(note) is dict else note
    return str(adf_to_text(text) or "")


def _commit_hash(commit: Any) -> Any:
    if type(commit) is not dict:
        return commit
    return (
        commit.get("sha")
        or commit.get("oid")
        or commit.get("id")
        or _commit_hash(commit.get("commit"))
    )


def _author(entry: Any) -> Any:
    return entry.get("user") or entry.get("author") if type(entry) is dict else None


def _account_name(person: Any) -> Any:
    if type(person) is not dict:
        return person
    return person.get("login") or person.get("username") or person.get("name")
