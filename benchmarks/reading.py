"""Time `inspect` on 100,000 synthetic issues in each format, beside the bare parser."""

import argparse
import csv
import json
import random
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import tracemend

Issue = dict[str, Any]

_PERSON = {
    "id": 1,
    "type": "User",
    **{f"{name}_url": f"https://api.forge.test/users/someone/{name}" for name in "abcdefghijk"},
}


def issues(count: int) -> Iterator[Issue]:
    """Titles of 8 words and bodies of 20 to 200, from the words of this project's manual."""
    manual = Path(__file__).parents[1] / "docs"
    words = " ".join(page.read_text("utf-8") for page in sorted(manual.glob("*.md"))).split(" ")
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


def plain_lines(path: Path, count: int) -> Callable[[], object]:
    with path.open("w", encoding="utf-8") as file:
        for issue in issues(count):
            people = dict.fromkeys(("reporter", "assignee"), issue.pop("person"))
            print(json.dumps(issue | people, default=datetime.isoformat), file=file)

    def parse() -> object:
        with path.open(encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    return parse


def github_json(path: Path, count: int) -> Callable[[], object]:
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
    path.write_text(json.dumps(records, default=datetime.isoformat), "utf-8")
    return lambda: json.loads(path.read_bytes())


def jira_csv(path: Path, count: int) -> Callable[[], object]:
    header = ["Summary", "Issue key", "Status", "Resolution", "Assignee", "Reporter"]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*header, "Created", "Resolved", "Description"])
        for issue in issues(count):
            dates = (f"{issue[name]:%d/%b/%y %I:%M %p}" for name in ("created", "closed"))
            about = ("Closed", "Fixed", issue["person"], issue["person"], *dates, issue["body"])
            writer.writerow([issue["title"], f"SHOP-{issue['number']}", *about])

    def parse() -> object:
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))

    return parse


def bugzilla_xml(path: Path, count: int) -> Callable[[], object]:
    bugs = (
        f"<bug><bug_id>{issue['number']}</bug_id><short_desc>{escape(issue['title'])}</short_desc>"
        f"<creation_ts>{issue['created']:%F %T %z}</creation_ts><resolution>FIXED</resolution>"
        f"<bug_status>RESOLVED</bug_status><reporter>{issue['person']}</reporter>"
        f"<long_desc><thetext>{escape(issue['body'])}</thetext></long_desc></bug>\n"
        for issue in issues(count)
    )
    path.write_text(f"<bugzilla>\n{''.join(bugs)}</bugzilla>", "utf-8")
    return lambda: ElementTree.parse(path)


FORMATS = {
    "JSON Lines, `json.loads`": plain_lines,
    "GitHub JSON, `json.loads`": github_json,
    "Jira CSV, `csv.reader`": jira_csv,
    "Bugzilla XML, `ElementTree.parse`": bugzilla_xml,
}


def seconds(work: Callable[[], object]) -> float:
    """Of CPU time, on all threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    count = parser.parse_args().count
    print("| Format, parser | MB | Parser | `inspect` | Ratio |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "issues")
        for name, write in FORMATS.items():
            parse = write(path, count)
            runs = [
                (seconds(parse), seconds(lambda: tracemend.inspect(issues=path))) for _ in range(3)
            ]
            bare, ours = map(min, zip(*runs, strict=True))
            size = path.stat().st_size / 1e6
            print(f"| {name} | {size:.0f} | {bare:.2f} s | {ours:.2f} s | {ours / bare:.1f} |")


if __name__ == "__main__":
    main()
