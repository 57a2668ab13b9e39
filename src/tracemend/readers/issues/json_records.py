"""Find the issues in a JSON export, and flatten their nested comments, events and reviews."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from tracemend.readers.table_parsing import JsonObject

_ADF_INLINE_TYPES = {"text", "mention", "emoji", "inlineCard", "status", "date"}

# The keys under which the services, `gh` and the backup tools nest an issue's details.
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

_NESTED_KEYS = {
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

# The keys under which they put the issues themselves.
_PAGE_KEYS = {
    *("issues", "bugs", "items", "value", "results", "records", "data", "repository", "nodes"),
    *("edges", "node", "pulls", "pullRequests", "pull_requests", "merge_requests"),
}
_WRAPPER_KEYS = ("issue", "pull", "data")
_CONTAINER_KEYS = _PAGE_KEYS | set(_WRAPPER_KEYS)
_SPECIAL_KEYS = _NESTED_KEYS | _CONTAINER_KEYS | {"pull_request", "open_issues"}

# Returns which of `id` and `title` an object lacks.
MissingColumns: TypeAlias = Callable[[JsonObject], Collection[str]]


def marks_pull_request(mark: Any) -> bool:
    """Whether GitHub's field `pull_request` marks one. Older servers fill an issue's with nulls."""
    return type(mark) is dict and ("merged_at" in mark or any(mark.values()))


def extract_records(value: JsonObject, missing_columns: MissingColumns) -> list[JsonObject]:
    """Return the issues and pull requests in one object of a file, as flat records.

    An object with an id and a title is an issue, even if it has a field called `items` or `data`.
    """
    if _SPECIAL_KEYS.isdisjoint(value):
        return [value]
    if not _CONTAINER_KEYS.isdisjoint(value) and (missing := missing_columns(value)):
        inside = _records_inside(value, missing_columns)
        is_page = "id" in missing and any(
            type(value.get(key)) in (list, dict) for key in _PAGE_KEYS
        )
        if inside or is_page:
            return inside
    is_milestone = "open_issues" in value and "closed_issues" in value  # it has a number too
    return [] if is_milestone else [_flatten_record(value)]


def _records_inside(value: JsonObject, missing_columns: MissingColumns) -> list[JsonObject]:
    # What has an id of its own, such as an event, only refers to its `issue`.
    keys = _CONTAINER_KEYS if "id" in missing_columns(value) else _PAGE_KEYS
    records: list[JsonObject] = []
    for key, inner in value.items():
        if type(inner) is list and key in _PAGE_KEYS:
            for item in inner:
                records += extract_records(item, missing_columns) if type(item) is dict else ()
        elif type(inner) is dict and key in keys:
            missing = missing_columns(inner)
            deeper = _records_inside(inner, missing_columns) if missing else []
            if deeper or len(missing) > 1 or key == "repository":
                records += deeper
            elif key in _WRAPPER_KEYS:  # its comments and events stand beside it
                beside = {k: v for k, v in value.items() if k not in (key, "type")}
                return [_flatten_record(beside | inner)]
            else:
                records.append(_flatten_record(inner))
    return records


def _flatten_record(record: JsonObject) -> JsonObject:
    """Turn an issue's nested fields, comments and events into columns."""
    if type(record.get("fields")) is dict:
        record = record.pop("fields") | record
        record["description"] = _adf_to_text(record.get("description"))
        site, is_rest, _ = str(record.get("self")).partition("/rest/api/")
        if is_rest:
            record["url"] = f"{site}/browse/{record.get('key')}"
    if type(marker := record.get("pull_request")) is dict and marker.get("merged_at"):
        record.setdefault("merged_at", marker["merged_at"])
    if type(record.get("comments")) is int:
        del record["comments"]
    if not (present := _NESTED_KEYS.intersection(record)):
        return record
    events, notes, closing = (
        _pop_lists(record, present, k) for k in (_EVENT_KEYS, _COMMENT_KEYS, _CLOSING_KEYS)
    )
    has_head = type(record.get("head")) is dict
    is_pull_request = has_head or any(map(record.get, _PULL_REQUEST_KEYS)) or "mergedAt" in present
    if is_pull_request and record.get("kind") != "issue":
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
    # The merge hash of a pull request that is still open is that of a trial merge.
    state = str(record.get("state")).lower()
    signs = ("merged", "merged_at", "mergedAt", "mergeCommit")
    if merges or state == "merged" or any(map(record.get, signs)):
        keys = ("merge_commit_sha", "mergeCommit", "squash_commit_sha", "sha")
        record["commits"] = list(map(_commit_hash, [*merges, *map(record.get, keys), *own]))
    elif state in ("open", "opened"):
        tips = _commit_hash(head), record.get("headRefOid"), record.get("sha")
        record["commits"] = list(map(_commit_hash, [*tips, *own]))

    reviews = _pop_lists(record, present, _REVIEW_KEYS)
    has_timeline = any(_is_event(event, "committed") for event in events)
    if reviews is None and has_timeline:
        reviews = [event for event in events if _is_event(event, "reviewed")]
    if "approvers" not in record and (found := _approvers(record, reviews, notes)) is not None:
        record["approvers"] = found
        if type(listed := record.get("approved_by")) is list:
            record["approver_names"] = [_display_name(_author(entry)) for entry in listed]
        # Reviews only have the account's name. Self-approval shows if the author goes by it too.
        for key in {"author", "user"}.intersection(record):
            record[key] = _account_name(record[key])


def _approvers(record: JsonObject, reviews: list[Any] | None, notes: list[Any]) -> list[str] | None:
    """List those whose last verdict was an approval, or None if the export does not say."""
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
            and (approval := _APPROVAL.match(_comment_text(note)))
        ):
            verdicts[_account_name(_author(note))] = not approval[1]
    if reviews is None and not verdicts:
        return None
    return [name for name, approves in verdicts.items() if name and approves]


def _adf_to_text(node: Any) -> Any:
    """Extract the text of a tree in Atlassian Document Format. Return anything else as it is."""
    if type(node) is not dict:
        return node
    parts, pending = [], list[Any]([node])
    while pending:
        if type(node := pending.pop()) is str:
            parts.append(node)
        elif type(node) is dict:
            attributes = node.get("attrs") or {}
            parts.append(
                str(node.get("text") or attributes.get("text") or attributes.get("url") or "")
            )
            for mark in node.get("marks") or ():
                if (address := (mark.get("attrs") or {}).get("href")) not in (None, parts[-1]):
                    parts.append(f" ({address})")
            children = node.get("content") or []
            first_type = children[0].get("type") if children else "text"
            holds_blocks = first_type not in (*_ADF_INLINE_TYPES, "hardBreak")
            if node.get("type") not in _ADF_INLINE_TYPES and not holds_blocks:
                pending.append("\n")
            pending += reversed(children)
    return "".join(parts)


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
    return str(_adf_to_text(text) or "")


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


def _display_name(person: Any) -> Any:
    return person.get("name") if type(person) is dict else None


def _account_name(person: Any) -> Any:
    if type(person) is not dict:
        return person
    return person.get("login") or person.get("username") or person.get("name")
