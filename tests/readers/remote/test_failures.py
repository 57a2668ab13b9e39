import time
from email.utils import formatdate

import httpx
import pytest

from tests.readers.remote.servers import Reply
from tests.readers.remote.snapshots import fill, sync, titles
from tracemend.core.errors import InputError
from tracemend.readers.remote import client
from tracemend.readers.remote.client import requested_wait

SPENT = {"X-RateLimit-Remaining": 0}


@pytest.fixture
def pauses(monkeypatch):
    """The real lengths of the pauses, which are noted and not taken."""
    noted = []
    monkeypatch.setattr(client, "FIRST_PAUSE", 1.0)
    monkeypatch.setattr(client, "FIRST_PAUSE_AT_A_LIMIT", 60.0)
    monkeypatch.setattr(client.RetryPolicy, "_sleep", lambda self, seconds: noted.append(seconds))
    return noted


def test_faults_are_tried_again_with_growing_pauses(tracker, pauses):
    names = fill(tracker, 2)
    tracker.fail(Reply(b"<html>", 502), "drop", Reply({}, 500))
    assert titles(tracker) == names
    assert pauses == [1, 2, 4]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([Reply(b"Retry later", 429, {"Retry-After": 17})], [17]),
        ([Reply({}, 403, {"Retry-After": 9, **SPENT, "X-RateLimit-Reset": 2**33})], [9]),
        ([Reply({"message": "You have exceeded a secondary rate limit"}, 403)] * 2, [60, 120]),
    ],
)
def test_a_rate_limit_is_waited_out_aloud(github, pauses, caplog, replies, expected):
    names = fill(github, 1)
    github.fail(*replies)
    assert titles(github) == names
    assert pauses == expected
    assert f"rate limit is reached; waiting {expected[0]} s" in caplog.text


def test_waits_go_by_the_servers_clock():
    date = {"Date": formatdate(1000, usegmt=True)}
    reset = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1030"}
    assert requested_wait(httpx.Response(403, headers=date | reset)) == 31
    assert (
        requested_wait(
            httpx.Response(429, headers=date | {"Retry-After": formatdate(1005, usegmt=True)})
        )
        == 6
    )
    assert requested_wait(httpx.Response(429, headers={"Retry-After": "soon"})) is None


def test_an_hour_is_waited_only_with_a_token(github, pauses, sign_in, monkeypatch):
    github.issue()
    spent = Reply({}, 403, SPENT | {"X-RateLimit-Reset": int(time.time()) + 3000})
    github.fail(spent, spent, spent)
    with pytest.raises(InputError, match=r"again in 50 minutes.*set GH_ENTERPRISE_TOKEN"):
        sync(github)
    sign_in(github)
    monkeypatch.setenv("TRACEMEND_WAIT", "10")
    with pytest.raises(InputError, match=r"again in 50 minutes to carry on$"):
        sync(github)
    assert not pauses
    monkeypatch.delenv("TRACEMEND_WAIT")
    sync(github)
    assert pauses == [pytest.approx(3000, abs=60)]


def test_a_limit_that_never_lifts_is_given_up_on(github, pauses):
    github.before = lambda request: Reply({}, 429, {"Retry-After": 0})
    with pytest.raises(InputError, match="rate limit"):
        sync(github)
    assert len(github.requests) == client.MAX_ATTEMPTS


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply({"message": "Resource not accessible"}, 403), r"403 'Resource not accessible'; set"),
        (Reply({"message": "Not Found"}, 404), "if it is private set GH_ENTERPRISE_TOKEN"),
        (Reply(b"<html>Sign in</html>"), "not JSON"),
        (Reply({"hello": "world"}), "does not answer as GitHub does"),
        (Reply([{"number": 1, "updated_at": "yesterday"}]), "does not answer as GitHub does"),
        (Reply([]), "shows no issues"),
    ],
)
def test_what_no_retry_cures_fails_at_once(github, reply, message):
    github.before = lambda request: reply
    with pytest.raises(InputError, match=message):
        sync(github)
    assert len(github.requests) == 1


def test_a_server_that_never_answers(github):
    github.before = lambda request: "drop"
    with pytest.raises(InputError, match="could not be reached"):
        sync(github)
    assert len(github.requests) == 2


def test_endless_pages_and_redirects_end(github):
    github.issue()
    again = {"Link": f'<{github.url}/again>; rel="next"'}
    github.before = lambda request: Reply([github.issues[1]], headers=again)
    with pytest.raises(InputError, match="leads back to a page"):
        sync(github)
    github.before = lambda request: Reply({}, 302, {"Location": "/again"})
    with pytest.raises(InputError, match="redirects without end"):
        sync(github)


def test_bad_settings_are_named(github, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "gopher://user:hidden@127.0.0.1")
    with pytest.raises(InputError, match="check HTTPS_PROXY") as raised:
        sync(github)
    assert "hidden" not in str(raised.value)
    monkeypatch.setenv("TRACEMEND_WAIT", "1h")
    with pytest.raises(InputError, match="TRACEMEND_WAIT cannot be '1h'"):
        sync(github)


def test_pages_that_are_too_large_for_the_server_are_asked_for_in_parts(tracker, pauses):
    names = fill(tracker, 25)

    def size(request):
        return int(request.query.get("per_page") or request.query.get("maxResults", 0))

    tracker.before = lambda request: size(request) > 10 and Reply(b"Timed out", 504)
    assert titles(tracker) == names
    assert [size(request) for request in tracker.requests[:4]] == [100, 100, 50, 10]


def test_a_smaller_page_starts_where_the_large_one_would_have(github):
    for _ in range(130):
        github.event(github.issue(), "closed")
    github.before = lambda r: (
        r.path.endswith("events")
        and (r.query.get("page"), r.query["per_page"]) == ("2", "100")
        and Reply({}, 502)
    )
    assert [len(issue["events"]) for issue in sync(github)[1]] == [1] * 130
    assert (github.requests[-1].query["page"], github.requests[-1].query["per_page"]) == ("3", "50")


@pytest.mark.parametrize("status", [502, 520])
def test_issues_are_read_without_the_comments_that_a_server_fails_on(github, caplog, status):
    github.comment(github.issue(), "First")
    github.fail(*[Reply({}, status)] * client.MAX_ATTEMPTS, at="/comments")
    header, (issue,) = sync(github)
    assert (header["lacking"], "comments" in issue) == (["comments"], False)
    assert f"going on without some comments: it answered {status}" in caplog.text
    assert len(sync(github)[1][0]["comments"]) == 1
