"""Write synthetic issues and requirements, in each tracker's and tool's format."""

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

# Every requirement has this text, and one link.
TEXT = "The system shall record each order and confirm it to the customer within one minute. " * 3


def issues(count: int) -> Iterator[Issue]:
    """Yield titles of 8 words and bodies of 20 to 200, from the words of this project's manual."""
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


def reqif(count: int) -> Path:
    def value(kind: str, name: str, attributes: str, inner: str) -> str:
        reference = f"ATTRIBUTE-DEFINITION-{kind}-REF"
        return (
            f"<ATTRIBUTE-VALUE-{kind}{attributes}><DEFINITION><{reference}>{name}</{reference}>"
            f"</DEFINITION>{inner}</ATTRIBUTE-VALUE-{kind}>"
        )

    text = value("XHTML", "ReqIF.Text", "", f"<THE-VALUE><div><p>{TEXT}</p></div></THE-VALUE>")
    text += value("STRING", "Status", ' THE-VALUE="Approved"', "")
    keys = (value("STRING", "ReqIF.ForeignID", f' THE-VALUE="REQ-{n}"', "") for n in range(count))
    objects = "".join(
        f'<SPEC-OBJECT IDENTIFIER="_{n}"><VALUES>{key}{text}</VALUES></SPEC-OBJECT>\n'
        f"<SPEC-RELATION><SOURCE><SPEC-OBJECT-REF>_{n}</SPEC-OBJECT-REF></SOURCE>"
        f"<TARGET><SPEC-OBJECT-REF>_{n // 2}</SPEC-OBJECT-REF></TARGET></SPEC-RELATION>\n"
        for n, key in enumerate(keys)
    )
    return _write("all.reqif", f"<REQ-IF>{objects}</REQ-IF>")


def strictdoc(count: int) -> Path:
    nodes = (
        f"\n[REQUIREMENT]\nUID: REQ-{n}\nSTATUS: Approved\nSTATEMENT: >>>\n{TEXT}\n<<<\n"
        f"RELATIONS:\n- TYPE: Parent\n  VALUE: REQ-{n // 2}\n"
        for n in range(count)
    )
    return _write("all.sdoc", "[DOCUMENT]\nTITLE: All\n" + "".join(nodes))


def doorstop(count: int) -> Path:
    Path("items").mkdir()
    for n in range(count):
        links = f"links:\n- REQ{n // 2}: null\n"
        item = f"active: true\nlevel: {n}\n{links}normative: true\ntext: {TEXT}\n"
        _write(f"items/REQ{n}.yml", item)
    return Path("items")


def sphinx_needs(count: int) -> Path:
    needs = {
        f"REQ_{n}": {"type": "req", "content": TEXT, "status": "open", "links": [f"REQ_{n // 2}"]}
        for n in range(count)
    }
    return _write(
        "needs.json", json.dumps({"current_version": "1", "versions": {"1": {"needs": needs}}})
    )


def openfasttrace(count: int) -> Path:
    items = (
        f"## Order\n`req~r{n}~1`\n\n{TEXT}\n\nCovers:\n* req~r{n // 2}~1\n" for n in range(count)
    )
    return _write("all.md", "\n".join(items))


def _write(name: str, text: str) -> Path:
    Path(name).write_text(text, "utf-8")
    return Path(name)
