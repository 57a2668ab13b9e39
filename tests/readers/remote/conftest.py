import os
import re

import pytest

from tests.readers.remote import servers
from tracemend.readers.remote import client


@pytest.fixture(autouse=True)
def no_accounts(tmp_path, monkeypatch):
    """Nobody's real tokens, sites or proxies, and no real pauses."""
    for name in list(os.environ):
        if re.match(r"(?i)GH_|GITHUB_|GITLAB_|JIRA_|CI_SERVER|TRACEMEND_WAIT|.*_proxy$", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TRACEMEND_CONFIG", str(tmp_path / ".config"))
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
    monkeypatch.setattr(client, "FIRST_PAUSE_AT_A_LIMIT", 0.001)


@pytest.fixture
def start():
    started = []
    yield lambda kind: started.append(kind()) or started[-1]
    for server in started:
        server.close()


@pytest.fixture
def github(start):
    return start(servers.GitHub)


@pytest.fixture
def gitlab(start):
    return start(servers.GitLab)


@pytest.fixture(params=[servers.Jira, servers.JiraCloud])
def jira(request, start):
    return start(request.param)


@pytest.fixture(params=[servers.GitHub, servers.GitLab, servers.Jira, servers.JiraCloud])
def tracker(request, start):
    return start(request.param)


@pytest.fixture
def sign_in(monkeypatch):
    def sign_in(server, token=servers.TOKEN):
        site, variable = {
            "github": ("GH_HOST", "GH_ENTERPRISE_TOKEN"),
            "gitlab": ("GITLAB_HOST", "GITLAB_TOKEN"),
            "jira": ("JIRA_URL", "JIRA_API_TOKEN"),
        }[server.address.partition(":")[0]]
        monkeypatch.setenv(site, server.url)
        monkeypatch.setenv(variable, token)

    return sign_in
