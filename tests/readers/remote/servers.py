"""Trackers on loopback that page, limit and fail as their services' docs say."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

START = datetime(2024, 1, 1, tzinfo=UTC)
TOKEN = "synthetic-token-0123456789"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: dict | None


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """`before(request)` may act, and may give a `Reply` in place of the usual one, or "drop"."""

    def __init__(self):
        self.requests, self.before, self.page_size, self.now = [], None, 100, START
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner, self._http.handle_error = self, lambda *killed_client: None
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.005], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        return Reply({"message": "Not Found"}, 404)

    def fail(self, *replies, at=""):
        """Give these replies, in turn, to the next requests whose path ends with `at`."""
        waiting = list(replies)
        self.before = lambda r: waiting.pop(0) if waiting and r.path.endswith(at) else None

    def tick(self):
        self.now += timedelta(minutes=30)
        return f"{self.now:%Y-%m-%dT%H:%M:%SZ}"

    def paged(self, request, rows):
        size = min(int(request.query.get("per_page", 20)), self.page_size)
        page = int(request.query.get("page", 1))
        link = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        more = {"Link": f'<{link}>; rel="next"'} if len(rows) > page * size else {}
        return Reply(rows[(page - 1) * size : page * size], headers=more)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle_request(self):
        server, url = self.server.owner, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = dict(parse_qsl(url.query))
        request = Request(self.command, url.path, query, headers, json.loads(sent or "null"))
        server.requests.append(request)
        reply = (server.before and server.before(request)) or server.answer(request)
        if reply == "drop":
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = handle_request  # noqa: N815

    def log_message(self, *arguments):
        pass


def _by_update(rows, since, *, descending):
    current = [row for row in rows if row["updated_at"] >= (since or "")]
    return sorted(current, key=lambda row: row["updated_at"], reverse=descending)


def sha(number):
    return f"{number:040x}"


class GitHub(Server):
    def __init__(self):
        super().__init__()
        self.address = f"github:{self.url}/acme/shop"
        self.issues, self.pulls, self.comments, self.events = {}, {}, [], []
        self.allowance = None  # requests left this hour

    def issue(self, title="An issue", **fields):
        number, now = len(self.issues) + 1, self.tick()
        self.issues[number] = {
            "id": 5000 + number,
            "number": number,
            "title": title,
            "body": None,
            "state": "open",
            "comments": 0,
            "created_at": now,
            "updated_at": now,
            "closed_at": None,
            "user": {"login": "reporter", "avatar_url": f"{self.url}/avatar"},
            "html_url": f"{self.url}/acme/shop/issues/{number}",
            **fields,
        }
        return number

    def edit(self, number, **fields):
        self.issues[number] |= {"updated_at": self.tick(), **fields}

    def pull(self, title="A change", *, merge=None, reviews=(), commits=(), closes=(), **fields):
        number = self.issue(title, **fields)
        merged = self.tick() if merge else None
        state = "closed" if merge else "open"
        self.edit(number, pull_request={"merged_at": merged}, state=state, closed_at=merged)
        self.pulls[number] = {
            "merged_at": merged,
            "merge_commit_sha": merge or sha(0xBAD),
            "head": {"ref": f"change-{number}", "sha": sha(number), "repo": {"id": 1}},
            "base": {"ref": "main", "sha": sha(1)},
            "reviews": reviews,
            "commits": commits,
            "closes": closes,
        }
        return number

    def comment(self, number, body):
        self.edit(number, comments=self.issues[number]["comments"] + 1)
        now = self.issues[number]["updated_at"]
        self.comments.append(
            {"id": len(self.comments) + 1, "body": body, "user": {"login": "commenter"}}
            | {"created_at": now, "updated_at": now}
            | {"issue_url": f"{self.url}/api/v3/repos/acme/shop/issues/{number}"}
        )

    def event(self, number, event, commit=None):
        self.edit(
            number, **{"state": "closed", "closed_at": self.tick()} if event == "closed" else {}
        )
        url = commit and f"{self.url}/api/v3/repos/acme/shop/commits/{commit}"
        self.events.append(
            {"id": len(self.events) + 1, "event": event, "commit_id": commit, "commit_url": url}
            | {"created_at": self.tick(), "actor": None, "issue": self.issues[number]}
        )

    def answer(self, request):
        if self.allowance is None:
            return self._route(request)
        reply = Reply({"message": "API rate limit exceeded"}, 403)
        if self.allowance:
            self.allowance, reply = self.allowance - 1, self._route(request)
        reply.headers["X-RateLimit-Remaining"] = self.allowance
        reply.headers["X-RateLimit-Reset"] = int(time.time()) + 3000
        return reply

    def _route(self, request):
        query, signed_in = request.query, request.headers.get("authorization")
        if signed_in not in (None, f"Bearer {TOKEN}"):
            return Reply({"message": "Bad credentials"}, 401)
        order = {"since": query.get("since"), "descending": query.get("direction") != "asc"}
        wanted = [i for i in self.issues.values() if query.get("state") in ("all", i["state"])]
        match request.path.removeprefix("/api/v3/repos/acme/shop/").split("/"):
            case ["issues"] if query["sort"] == "updated":
                rows = _by_update(wanted, **order)
            case ["issues", "comments"] if query["sort"] == "updated":
                rows = _by_update(self.comments, **order)
            case ["issues", "events"]:
                rows = self.events[::-1]
            case ["pulls"] if query["sort"] == "updated":
                pulls = [i | self.pulls[i["number"]] for i in wanted if "pull_request" in i]
                rows = _by_update(pulls, None, descending=order["descending"])
            case ["pulls", number, "reviews"]:
                rows = [
                    {"user": {"login": login}, "state": state, "submitted_at": None, "body": ""}
                    for login, state in self.pulls[int(number)]["reviews"]
                ]
            case ["pulls", number, "commits"]:
                rows = [{"sha": commit} for commit in self.pulls[int(number)]["commits"]]
            case ["", "api", "graphql"] if signed_in and request.method == "POST":
                asked = re.findall(r"(\w+): pullRequest\(number: (\d+)\)", request.body["query"])
                pulls = {alias: self._node(self.pulls[int(number)]) for alias, number in asked}
                return Reply({"data": {"repository": {"id": "R1", **pulls}}})
            case _:
                return super().answer(request)
        return self.paged(request, rows)

    def _node(self, pull):
        def listed(nodes):
            return {"nodes": nodes[:100], "pageInfo": {"hasNextPage": len(nodes) > 100}}

        def author(login):
            name, bot, _ = login.partition("[bot]")
            return {"__typename": "Bot" if bot else "User", "login": name}

        reviews = [
            {"state": state, "submittedAt": None, "author": author(login)}
            for login, state in pull["reviews"]
            if state != "COMMENTED"
        ]
        issues = [{"number": number, "repository": {"id": "R1"}} for number in pull["closes"]]
        elsewhere = {"number": 2, "repository": {"id": "R2"}}
        return {
            "reviews": listed(reviews),
            "commits": listed([{"commit": {"oid": commit}} for commit in pull["commits"]]),
            "closingIssuesReferences": listed([*issues, elsewhere]),
        }


class GitLab(Server):
    def __init__(self):
        super().__init__()
        self.address = f"gitlab:{self.url}/acme/web/shop"
        self.items, self.parts = {"issues": {}, "merge_requests": {}}, {}

    def issue(self, title="An issue", *, kind="issues", notes=(), closed_by=None, **fields):
        number, now = len(self.items[kind]) + 1, self.tick()
        self.items[kind][number] = {
            "id": 9000 + len(self.parts),
            "iid": number,
            "title": title,
            "description": None,
            "created_at": now,
            "updated_at": now,
            "closed_at": closed_by and now,
            "state": "closed" if closed_by else "opened",
            "user_notes_count": len(notes),
            "author": {"username": "reporter"},
            "web_url": f"{self.url}/acme/web/shop/-/{kind}/{number}",
            **fields,
        }
        self.parts[kind, number] = {
            "notes": [{"id": n, "body": body, "system": False} for n, body in enumerate(notes)],
            "resource_state_events": [{"state": "closed", "source_commit": closed_by}],
        }
        return number

    def edit(self, number, **fields):
        self.items["issues"][number] |= {"updated_at": self.tick(), **fields}

    def merge(self, title, merge, *, approvers=(), commits=(), **fields):
        fields |= {"source_branch": "change", "merged_at": self.tick(), "merge_commit_sha": merge}
        number = self.issue(title, kind="merge_requests", state="merged", **fields)
        self.parts["merge_requests", number] |= {
            "approvals": {"approved_by": [{"user": {"username": name}} for name in approvers]},
            "commits": [{"id": commit, "title": "A commit"} for commit in commits],
        }

    def answer(self, request):
        query, signed_in = request.query, request.headers.get("private-token") == TOKEN
        match request.path.removeprefix("/api/v4/projects/acme%2Fweb%2Fshop/").split("/"):
            case [kind] if query["order_by"] == "updated_at":
                rows = [
                    i for i in self.items[kind].values() if signed_in or "confidential" not in i
                ]
                since, descending = query.get("updated_after"), query.get("sort") != "asc"
                return self.paged(request, _by_update(rows, since, descending=descending))
            case [_, _, "notes" | "resource_state_events"] if not signed_in:
                return Reply({"message": "401 Unauthorized"}, 401)
            case [kind, number, name] if kind:
                part = self.parts[kind, int(number)][name]
                return self.paged(request, part) if isinstance(part, list) else Reply(part)
        return super().answer(request)


class Jira(Server):
    """Data Center, under a context path. Its account is far from UTC."""

    root, search = "/jira", "/rest/api/2/search"
    zone = timezone(timedelta(hours=-8))

    def __init__(self):
        super().__init__()
        self.address, self.issues = f"jira:{self.url}{self.root}/browse/SHOP", {}
        self.keys = ["SHOP"]  # the project's current one is last

    def issue(self, title="An issue", *, comments=()):
        number = len(self.issues) + 1
        fields = {"description": None, "customfield_1": "not asked for"}
        self.issues[number] = {"id": str(100 + number), "key": f"SHOP-{number}", "fields": fields}
        self.issues[number]["self"] = f"{self.url}{self.root}/rest/api/2/issue/{100 + number}"
        self.edit(number, title=title)
        fields |= {"created": fields["updated"], "comment": [{"body": body} for body in comments]}
        return number

    def edit(self, number, *, title):
        now = datetime.fromisoformat(self.tick()).astimezone(self.zone)
        self.issues[number]["fields"] |= {"summary": title, "updated": f"{now:%FT%T.000%z}"}

    def answer(self, request):
        path = request.path.removeprefix(self.root)
        if asked := re.fullmatch(r"/rest/api/\d/issue/(\d+)/comment", path):
            comments = self.issues[int(asked[1]) - 100]["fields"]["comment"]
            return Reply(self._from(int(request.query.get("startAt", 0)), "comments", comments))
        project = {"key": self.keys[-1], "projectKeys": self.keys}
        if asked := re.fullmatch(r"/rest/api/\d/project(/\w+)?", path):
            pages = {None: [project], "/search": self._from(0, "values", [project])}
            return Reply(pages.get(asked[1], project))
        if path != self.search:
            return Reply(b"<html>Dead link</html>", 404)
        jql = re.fullmatch(
            r'project (?:= "SHOP"|IS NOT EMPTY)(?: AND updated >= (\d+))? '
            r"ORDER BY updated ASC, key ASC",
            request.query["jql"],
        )
        if not jql:
            return Reply({"errorMessages": ["The value does not exist for 'project'."]}, 400)
        rows = sorted(self.issues.values(), key=lambda row: row["fields"]["updated"])
        names = request.query.get("fields", "").split(",")
        found = [
            row | {"fields": self._fields(row["fields"], names)}
            for row in rows
            if datetime.fromisoformat(row["fields"]["updated"]).timestamp() * 1000
            >= int(jql[1] or 0)
        ]
        return Reply(self._page(request.query, found))

    def _fields(self, fields, names):
        fields = fields | {"comment": self._from(0, "comments", fields["comment"])}
        return {name: fields[name] for name in names if name in fields}

    def _from(self, start, name, rows):
        page = rows[start : start + self.page_size]
        return {name: page, "startAt": start, "maxResults": self.page_size, "total": len(rows)}

    def _page(self, query, rows):
        return self._from(int(query.get("startAt", 0)), "issues", rows)


class JiraCloud(Jira):
    root, search = "", "/rest/api/3/search/jql"

    def answer(self, request):
        if request.path.endswith(("/2/search", "/3/search")):
            return Reply({"errorMessages": ["The requested API has been removed."]}, 410)
        return super().answer(request)

    def _page(self, query, rows):
        start = int(query.get("nextPageToken", "t0")[1:])
        end = start + self.page_size
        more = {"nextPageToken": f"t{end}"} if end < len(rows) else {}
        return {"issues": rows[start:end], "isLast": not more, **more}


class JiraGateway(JiraCloud):
    """Atlassian's gateway, which alone takes a token with scopes."""

    cloud_id = "0a1b2c3d-0000-4000-8000-0123456789ab"
    root = f"/ex/jira/{cloud_id}"
