"""The comments, events and reviews that a JSON export nests in a record, as its columns."""

import re
from typing import Any

from tracemend.read.grids import Record
from tracemend.read.trackers.markup import adf_text

# The keys under which the services, `gh` and the backup tools put things.
_COMMENTS = ("comment", "comments", "comments_data", "comment_data", "notes", "notes_data")
_EVENTS = ("events", "event_data", "timeline", "resource_state_events")
_REVIEWS = ("reviews", "reviews_data", "review_data", "latestReviews")
_COMMITS = ("commits", "commits_data", "commit_data")
_CLOSING = ("closes", "closes_issues", "closingIssuesReferences", "closedByPullRequestsReferences")
_OF_A_REQUEST = ("headRefName", "source_branch", "merged_at", "mergedAt", "mergeCommit")

NESTED = {"fields", "head", *_COMMENTS, *_EVENTS, *_REVIEWS, *_COMMITS, *_CLOSING, *_OF_A_REQUEST}
_APPROVAL = re.compile(r"(un)?approved this merge request")


def flat(record: Record) -> Record:
    if type(record.get("fields")) is dict:
        record = record.pop("fields") | record
        record["description"] = adf_text(record.get("description"))
        site, is_rest, _ = str(record.get("self")).partition("/rest/api/")
        if is_rest:
            record["url"] = f"{site}/browse/{record.get('key')}"
    if type(marker := record.get("pull_request")) is dict and marker.get("merged_at"):
        record.setdefault("merged_at", marker["merged_at"])
    if type(record.get("comments")) is int:
        del record["comments"]
    if not (present := NESTED.intersection(record)):
        return record
    events, notes, closing = (_take(record, present, k) for k in (_EVENTS, _COMMENTS, _CLOSING))
    has_head = type(record.get("head")) is dict
    is_request = has_head or any(map(record.get, _OF_A_REQUEST)) or "mergedAt" in present
    if is_request and record.get("kind") != "issue":
        _as_request(record, present, events or [], notes or [])
    if closing:
        record["cites"] = list(map(_closed, closing))
    if events:
        notes = (notes or []) + [event for event in events if _is(event, "commented")]
        if closers := [_closer(event) for event in events if _is(event, "closed")]:
            record["commits"] = _items(record.get("commits")) + closers
    if notes:
        texts = list(map(_comment, notes))
        # Bugzilla's first comment is the description.
        if "creation_time" in record and type(notes[0]) is dict and not notes[0].get("count"):
            record["description"] = texts.pop(0)
        record["comments"] = texts
    return record


def _as_request(record: Record, present: set[str], events: list[Any], notes: list[Any]) -> None:
    record["pull_request"] = True
    if type(head := record.pop("head", None)) is dict:
        record["head_ref"] = head.get("ref")
    record.pop("base", None)
    own = [*(_take(record, present, _COMMITS) or ()), *(e for e in events if _is(e, "committed"))]
    merges = [event.get("commit_id") for event in events if _is(event, "merged")]
    # The merge hash of a request that is still open is that of a trial merge.
    state = str(record.get("state")).lower()
    signs = ("merged", "merged_at", "mergedAt", "mergeCommit")
    if merges or state == "merged" or any(map(record.get, signs)):
        keys = ("merge_commit_sha", "mergeCommit", "squash_commit_sha", "sha")
        record["commits"] = list(map(_hash, [*merges, *map(record.get, keys), *own]))

    reviews = _take(record, present, _REVIEWS)
    if reviews is None and any(_is(event, "committed") for event in events):  # a whole timeline
        reviews = [event for event in events if _is(event, "reviewed")]
    if "approvers" not in record and (found := _approvers(record, reviews, notes)) is not None:
        record["approvers"] = found
        # Reviews only have the account's name. Self-approval shows if the author goes by it too.
        for key in {"author", "user"}.intersection(record):
            record[key] = _account(record[key])


def _approvers(record: Record, reviews: list[Any] | None, notes: list[Any]) -> list[str] | None:
    """Those whose last verdict was an approval, or None if the export does not say."""
    if type(listed := record.get("approved_by")) is list:
        return [name for entry in listed if (name := _account(_by(entry) or entry))]
    verdicts = {
        _account(_by(review)): state == "APPROVED"
        for review in reviews or ()
        if type(review) is dict
        and (state := str(review.get("state")).upper()) not in ("COMMENTED", "PENDING")
    }
    for note in notes:
        if type(note) is dict and note.get("system") and (said := _APPROVAL.match(_comment(note))):
            verdicts[_account(_by(note))] = not said[1]
    if reviews is None and not verdicts:
        return None
    return [name for name, approves in verdicts.items() if name and approves]


def _take(record: Record, present: set[str], keys: tuple[str, ...]) -> list[Any] | None:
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


def _items(value: Any) -> list[Any]:
    return value if type(value) is list else []


def _is(event: Any, name: str) -> bool:
    return type(event) is dict and (event.get("event") or event.get("state")) == name


def _closer(event: Record) -> Any:
    return _hash(event.get("commit_id") or event.get("source_commit"))


def _closed(other: Any) -> Record:
    if type(other) is dict:
        other = other.get("web_url") or other.get("url") or other.get("number") or other.get("iid")
    return {"id": f"#{other}" if type(other) is int else other, "relation": "fixes"}


def _comment(note: Any) -> str:
    text = note.get("body") or note.get("text") or note.get("note") if type(note) is dict else note
    return str(adf_text(text) or "")


def _hash(commit: Any) -> Any:
    if type(commit) is not dict:
        return commit
    return commit.get("sha") or commit.get("oid") or commit.get("id") or _hash(commit.get("commit"))


def _by(entry: Any) -> Any:
    return entry.get("user") or entry.get("author") if type(entry) is dict else None


def _account(person: Any) -> Any:
    if type(person) is not dict:
        return person
    return person.get("login") or person.get("username") or person.get("name")
