"""Synthetic issues, as each kind of tracker export."""

import csv
import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Issue = dict[str, Any]

_FILE = Path("issues")
_PERSON = {
    "id": 1,
    "type": "User",
    **{f"{name}_url": f"https://api.forge.test/users/someone/{name}" for name in "abcdefghijk"},
}


def issues(count: int) -> Iterator[Issue]:
    """Titles of 8 words and bodies of 20 to 200, from the words of this project's manual."""
    manual = Path(__file__).parents[2] / "docs"
    words = " ".join(page.read_text("utf-8") for page in sorted(manual.rglob("*.md"))).split(" ")
    rng = random.Random(0)

    def text(length: int) -> str:
        start = rng.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    for number in range(1, count + 1):
        created = datetime(2015, 1, 1, tzinfo=UTC) + timedelta(minutes=37 * number)
        yield {
            "number": number,
            "title": "Task " + " ".join(text(7).split()),
            "body": text(rng.randint(20, 200)),
            "created": created,
            "closed": created + timedelta(minutes=rng.randrange(100_000)),
            "person": f"dev-{rng.randrange(300)}",
        }


def plain_lines(count: int) -> Path:
    with _FILE.open("w", encoding="utf-8") as file:
        for issue in issues(count):
            people = dict.fromkeys(("reporter", "assignee"), issue.pop("person"))
            print(json.dumps(issue | people, default=datetime.isoformat), file=file)
    return _FILE


def github_json(count: int) -> Path:
    records = [
        {
            "html_url": f"https://forge.test/acme/web/issues/{issue['number']}",
            **{name: issue[name] for name in ("number", "title", "body")},
            "user": _PERSON | {"login": issue["person"]},
            "labels": [{"id": 1, "name": "bug", "color": "d73a4a"}],
            "state": "closed",
            "comments": 2,
            "created_at": issue["created"],
            "closed_at": issue["closed"],
        }
        for issue in issues(count)
    ]
    _FILE.write_text(json.dumps(records, default=datetime.isoformat), "utf-8")
    return _FILE


def jira_csv(count: int) -> Path:
    header = ["Summary", "Issue key", "Status", "Resolution", "Assignee", "Reporter"]
    with _FILE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*header, "Created", "Resolved", "Description"])
        for issue in issues(count):
            dates = (f"{issue[name]:%d/%b/%y %I:%M %p}" for name in ("created", "closed"))
            about = ("Closed", "Fixed", issue["person"], issue["person"], *dates, issue["body"])
            writer.writerow([issue["title"], f"SHOP-{issue['number']}", *about])
    return _FILE


def bugzilla_xml(count: int) -> Path:
    bugs = (
        f"<bug><bug_id>{issue['number']}</bug_id><short_desc>{escape(issue['title'])}</short_desc>"
        f"<creation_ts>{issue['created']:%F %T %z}</creation_ts><resolution>FIXED</resolution>"
        f"<bug_status>RESOLVED</bug_status><reporter>{issue['person']}</reporter>"
        f"<long_desc><thetext>{escape(issue['body'])}</thetext></long_desc></bug>\n"
        for issue in issues(count)
    )
    _FILE.write_text(f"<bugzilla>\n{''.join(bugs)}</bugzilla>", "utf-8")
    return _FILE
