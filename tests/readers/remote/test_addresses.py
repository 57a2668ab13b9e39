"""Addresses and remotes are only parsed here. Nothing is asked of the hosts that they name."""

import subprocess
import sys

import pytest

from tests.repos import Repo
from tracemend.core.errors import InputError
from tracemend.readers.remote.addresses import address_from_clone, parse_address
from tracemend.readers.remote.download import _DOWNLOADERS
from tracemend.readers.remote.store import snapshot_path
from tracemend.readers.remote.sync import is_address


def test_telling_an_address_from_a_file_imports_nothing_heavy():
    assert all(map(is_address, ["github:a/b", "GitLab:https://x.test/a/b", "jira:SHOP"]))
    assert not any(map(is_address, ["github.json", "jira/issues.csv", "C:\\jira:x"]))
    program = "import sys, tracemend.readers.remote.sync; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("text", "api", "project"),
    [
        ("github:acme/shop.js", "https://api.github.com", "acme/shop.js"),
        ("GitHub: acme/.github/", "https://api.github.com", "acme/.github"),
        ("github:www.github.com/acme/shop.git", "https://api.github.com", "acme/shop"),
        ("github:https://github.com/a/b/issues?q=is%3Aopen", "https://api.github.com", "a/b"),
        ("github:git.test:8443/a/b", "https://git.test:8443/api/v3", "a/b"),
        ("github:own.ghe.com/a/b", "https://api.own.ghe.com", "a/b"),
        ("gitlab:a.org/b", "https://gitlab.com/api/v4/projects/a.org%2Fb", "a.org/b"),
        ("gitlab:x.test/a/b/c.git", "https://x.test/api/v4/projects/a%2Fb%2Fc", "a/b/c"),
        ("gitlab:https://x.test/a/b/-/issues/3", "https://x.test/api/v4/projects/a%2Fb", "a/b"),
        ("jira:https://x.test/jira/browse/shop-12", "https://x.test/jira/rest/api", "SHOP"),
        ("jira:https://x.test/jira/projects/S2/issues", "https://x.test/jira/rest/api", "S2"),
        ("jira:x.test/SHOP", "https://x.test/rest/api", "SHOP"),
        ("jira:https://x.test/jira/", "https://x.test/jira/rest/api", ""),
        ("jira:x.test/jira/software/c/projects/SHOP/boards/1", "https://x.test/rest/api", "SHOP"),
        ("jira:own.atlassian.net/jira", "https://own.atlassian.net/rest/api", ""),
    ],
)
def test_addresses_as_people_copy_them(text, api, project):
    address = parse_address(text)
    assert (_DOWNLOADERS[address.service].api_url(address), address.project) == (api, project)
    assert parse_address(f"{address.service}:{address}") == address


def test_variables_complete_an_address(monkeypatch):
    monkeypatch.setenv("JIRA_URL", "https://x.test/jira/")
    monkeypatch.setenv("GITLAB_HOST", "https://x.test/gitlab")
    assert str(parse_address("jira:shop")) == "https://x.test/jira/browse/SHOP"
    assert parse_address("gitlab:a/b") == parse_address("gitlab:https://x.test/gitlab/a/b")
    assert parse_address("gitlab:a/b").project == "a/b"


def test_each_project_has_one_snapshot():
    texts = ["github:a/b-c", "github:https://GitHub.com/A/B-C.git", "github:a-b/c"]
    first, same, other = (snapshot_path(parse_address(text)) for text in texts)
    assert first == same != other


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("github:", "names no site"),
        ("github:acme", "names no project"),
        ("github:../..", "names no project"),
        ("github:https://me:hidden@x.test/a/b", "holds a user name or password"),
        ("github:me:hidden@x.test/a/b", "holds a user name or password"),
        ("github:https://me:hidden/a/b", "is not a URL"),
        ("gitlab:https://x.test/a/b?private_token=hidden", "holds a token"),
        ("gitlab:ftp://x.test/a/b", "not an http or https URL"),
        ("jira:SHOP", "names no site"),
        ("jira:https://x.test/issues/?jql=project=SHOP", "holds a search"),
        ("jira:https://x.test/browse/A%22%20OR%20x", "names no project"),
    ],
)
def test_a_bad_address_is_explained_and_not_quoted(text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse_address(text)
    assert "hidden" not in str(raised.value)


def test_the_tracker_of_a_remote(monkeypatch):
    monkeypatch.setenv("GITLAB_HOST", "https://code.test:8443/lab")
    repo = Repo("clone", remote="unset")
    for url, expected in {
        "https://github.com/acme/shop.git": "github:acme/shop",
        "http://www.github.com/acme/shop/": "github:acme/shop",
        "git@github.com:acme/shop.git": "github:acme/shop",
        "git@github.com-work:acme/shop": "github:acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git": "github:acme/shop",
        "https://me:hid@d/en@github.com/acme/shop?token=hidden": "github:acme/shop",
        "git@github.corp.test:acme/shop.git": "github:https://github.corp.test/acme/shop",
        "git@gitlab.com:a/b/c.git": "gitlab:https://gitlab.com/a/b/c",
        "ssh://git@code.test:2222/a/b.git": "gitlab:https://code.test:8443/lab/a/b",
        "https://code.test:8443/lab/a/b.git": "gitlab:https://code.test:8443/lab/a/b",
        "https://unknown.test/acme/shop.git": None,
        "../github.com/acme/shop": None,
        "file:///srv/acme/shop": None,
    }.items():
        repo.git("remote", "set-url", "origin", url)
        assert address_from_clone(repo.path) == expected, url


def test_upstream_comes_before_a_fork(monkeypatch):
    repo = Repo("clone")
    assert address_from_clone(repo.path) is None
    for name in ("zed", "origin", "upstream"):
        repo.git("remote", "add", name, f"https://github.com/{name}/shop")
        repo.git("config", f"remote.{name}.partialclonefilter", "blob:none")
        assert address_from_clone(repo.path) == f"github:{name}/shop"
    monkeypatch.setenv("GH_HOST", "git.test")
    assert address_from_clone(repo.path) == "github:https://github.com/upstream/shop"
