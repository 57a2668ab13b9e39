import base64
import logging
import traceback
from pathlib import Path

import pytest

from tests.readers.remote.servers import TOKEN, GitHub, Reply, Server
from tests.readers.remote.snapshots import fill, sync, titles
from tracemend.core.errors import InputError
from tracemend.readers.remote.addresses import parse_address
from tracemend.readers.remote.credentials import find_token

VARIABLES = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("GITLAB_TOKEN", "JIRA_API_TOKEN"),
)


def configure(text):
    Path(".config").mkdir(exist_ok=True)
    Path(".config/sites.toml").write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("setting", "address", "expected"),
    [
        ("", "github:a/b", "GH_TOKEN"),
        ("", "github:http://github.com/a/b", None),
        ("", "github:https://github.com.other.test/a/b", None),
        ("", "github:https://other.ghe.com/a/b", None),
        ("GH_HOST=github.com", "github:a/b", "GH_TOKEN"),
        ("GH_HOST=git.test", "github:a/b", "GH_ENTERPRISE_TOKEN"),
        ("GH_HOST=git.test", "github:https://github.com/a/b", "GH_TOKEN"),
        ("GH_HOST=git.test", "github:https://git.test:8443/a/b", None),
        ("GH_HOST=git.test", "github:http://git.test/a/b", None),
        ("GH_HOST=own.ghe.com", "github:https://github.com/a/b", None),
        ("GITHUB_SERVER_URL=https://git.test", "github:https://github.com/a/b", None),
        ("", "gitlab:a/b", "GITLAB_TOKEN"),
        ("", "gitlab:https://gitlab.test/a/b", None),
        ("GITLAB_HOST=GitLab.test:443", "gitlab:https://gitlab.test/a/b", "GITLAB_TOKEN"),
        ("CI_SERVER_URL=https://gitlab.test", "gitlab:https://gitlab.com/a/b", None),
        ("", "jira:https://own.atlassian.net", None),
        ("JIRA_URL=https://own.atlassian.net/", "jira:SHOP", "JIRA_API_TOKEN"),
        ("JIRA_URL=https://own.atlassian.net", "jira:https://other.atlassian.net", None),
        ("JIRA_URL=https://jira.test", "gitlab:https://jira.test/a/b", None),
    ],
)
def test_which_token_belongs_to_a_site(monkeypatch, setting, address, expected):
    for variable in VARIABLES:
        monkeypatch.setenv(variable, TOKEN)
    if setting:
        monkeypatch.setenv(*setting.split("="))
    parsed = parse_address(address)
    token = find_token(parsed.service, parsed.site)
    assert (token and token.variable) == expected
    assert TOKEN not in repr(token)


def test_an_address_alone_gets_no_token(tracker, monkeypatch):
    for variable in VARIABLES:
        monkeypatch.setenv(variable, TOKEN)
    tracker.issue()
    sync(tracker)
    assert TOKEN not in repr(tracker.requests)


def test_jira_takes_a_token_alone_or_with_an_account(jira, sign_in, monkeypatch):
    jira.issue()
    sign_in(jira, f" {TOKEN}\n")
    sync(jira)
    assert jira.requests[-1].headers["authorization"] == f"Bearer {TOKEN}"
    monkeypatch.setenv("JIRA_EMAIL", "one@example.test")
    sync(jira)
    pair = base64.b64encode(f"one@example.test:{TOKEN}".encode()).decode()
    assert jira.requests[-1].headers["authorization"] == f"Basic {pair}"


@pytest.mark.parametrize(
    "sign", [{"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}, {"X-AUSERNAME": "anonymous"}]
)
def test_jira_that_overlooks_a_bad_token_gives_no_partial_result(jira, sign_in, sign):
    jira.issue()
    sign_in(jira)
    jira.before = lambda request: Reply({"issues": []}, headers=sign)
    with pytest.raises(InputError, match="refused the token; check that JIRA_API_TOKEN is current"):
        sync(jira)


def test_the_users_own_file_binds_a_variable_to_a_site(github, monkeypatch):
    github.issue()
    monkeypatch.setenv("WORK_TOKEN", TOKEN)
    configure(f'\ufeff[[github]]\r\nurl = "{github.url}"\r\ntoken-variable = "WORK_TOKEN"\r\n')
    sync(github)
    assert github.requests[0].headers["authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    "text",
    [
        f'[[github]]\nurl = "git.test"\ntoken = "{TOKEN}"',
        f'[[github]]\nurl = "git.test"\ntoken-variable = "{TOKEN}"',
        f'[[github]]\nurl = "https://me:{TOKEN}@git.test"\ntoken-variable = "A"',
        '[[gihub]]\nurl = "git.test"',
        f"token = {TOKEN}",
    ],
)
def test_a_bad_file_is_named_and_not_quoted(github, text):
    configure(text)
    with pytest.raises(InputError, match=r"sites\.toml") as raised:
        sync(github)
    assert TOKEN not in str(raised.value)


def test_a_redirect_is_followed_only_on_the_same_server(github, start, sign_in):
    names, other = fill(github, 1), start(Server)
    sign_in(github)
    github.address += "-old"

    def moved(request, to=github.url):
        query = "&".join(f"{name}={value}" for name, value in request.query.items())
        location = f"{to}{request.path.replace('-old', '')}?{query}"
        return "-old" in request.path and Reply({}, 301, {"Location": location})

    github.before = moved
    assert titles(github) == names
    assert all("authorization" in request.headers for request in github.requests)
    github.before = lambda request: moved(request, other.url)
    with pytest.raises(InputError, match=f"sent us on to '{other.url}'"):
        sync(github)
    assert not other.requests


def test_a_next_link_never_leads_to_another_server(github, start, sign_in):
    other, timestamp = start(GitHub), github.tick()
    sign_in(github)
    github.tick, github.page_size = lambda: timestamp, 2
    names = fill(github, 7)
    github.url = other.url
    assert titles(github) == names
    assert not other.requests


def test_a_token_is_in_nothing_that_is_kept_or_said(tracker, sign_in, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    sign_in(tracker)
    tracker.issue(f"Somebody pasted {TOKEN}")
    assert titles(tracker) == ["Somebody pasted TOKEN"]
    tracker.before = lambda request: Reply({"message": f"Bad token {TOKEN}"}, 401)
    with pytest.raises(InputError, match="Bad token TOKEN") as refused:
        sync(tracker)
    sign_in(tracker, f"{TOKEN}\nmore")
    with pytest.raises(InputError, match="characters that no token has") as malformed:
        sync(tracker)
    errors = [traceback.format_exception(raised.value) for raised in (refused, malformed)]
    kept = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert kept
    assert TOKEN not in repr([errors, kept, caplog.text, capsys.readouterr()])
