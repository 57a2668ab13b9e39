"""The links that follow from how each service behaves."""

import pytest

import tracemend
from tests.readers.remote.servers import TOKEN, JiraGateway, Reply, Server
from tests.readers.remote.snapshots import sync
from tests.references.test_commit_links import branch, links
from tests.repos import Repo
from tracemend.readers.remote import jira as jira_module


def test_github_is_asked_for_the_version_that_has_merge_commits(github):
    github.issue()
    sync(github)
    assert {r.headers["x-github-api-version"] for r in github.requests} == {"2022-11-28"}


def test_a_renamed_repository_is_cited_by_both_its_names(github):
    def redirect(request):
        if "/acme/old/" in request.path:
            query = "&".join(map("=".join, request.query.items()))
            return Reply({}, 301, {"Location": f"{request.path.replace('old', 'shop')}?{query}"})
        return None

    github.before = redirect
    github.issue()
    repo = Repo("old", remote=f"{github.url}/acme/old.git")
    commits = [repo.commit(f"Fixes {name}#1") for name in ("", "acme/old", "acme/shop")]
    found = links(issues=f"github:{github.url}/acme/old", commits=repo)
    assert found == {("1", commit, "fixes") for commit in commits}


@pytest.mark.parametrize("service", ["github", "github with a token", "gitlab"])
def test_an_open_request_links_the_commits_that_it_proposes(github, gitlab, sign_in, service):
    repo = Repo("shop")
    repo.commit("Start")
    repo.git("tag", "base")
    commits = branch(repo, "cart", "Round", "Test the rounding")
    repo.merge("cart", "Merge the head into the base")
    server = gitlab if service == "gitlab" else github
    if service != "github":
        sign_in(server)
    server.issue()
    if service == "gitlab":
        about = {"source_branch": "cart", "sha": commits[-1], "description": "Closes #1"}
        number = gitlab.issue(kind="merge_requests", **about)
        gitlab.parts["merge_requests", number]["commits"] = [{"id": c} for c in commits]
        request = gitlab.items["merge_requests"][number]
    else:
        request = github.issues[github.pull(body="Fixes #1", commits=commits)]
    inputs = {"issues": server.address, "commits": repo, "range": "base..HEAD"}

    assert links(**inputs) == {("1", commit, "fixes") for commit in commits}
    assert tracemend.check(**inputs).passed
    request |= {"state": "closed", "updated_at": server.tick()}
    assert not tracemend.check(**inputs).passed


@pytest.mark.parametrize("page", ["/browse/SHOP", ""])
def test_a_jira_issue_is_cited_by_the_former_keys_of_its_project(jira, page):
    jira.address = jira.address.removesuffix("/browse/SHOP") + page
    jira.issue()
    sync(jira)
    jira.keys.append("STORE")  # which updates no issue
    repo = Repo("shop")
    commits = [repo.commit(f"{key}-1 Round") for key in ("shop", "STORE")]
    found = links(issues=jira.address, commits=repo)
    assert found == {("STORE-1", commit, "fixes") for commit in commits}


@pytest.fixture
def scoped(start, sign_in, monkeypatch):
    """A site that refuses the token, and the gateway that takes it."""
    site, gateway = start(Server), start(JiraGateway)
    site.address = f"jira:{site.url}/browse/SHOP"
    site.before = lambda request: (
        Reply({"cloudId": gateway.cloud_id})
        if request.path == "/_edge/tenant_info"
        else Reply({}, 401)
    )
    sign_in(site)
    monkeypatch.setattr(jira_module, "GATEWAY", gateway.url)
    gateway.issue()
    return site, gateway


def test_a_token_with_scopes_goes_through_the_gateway(scoped, monkeypatch):
    site, gateway = scoped
    monkeypatch.setattr(jira_module, "CLOUD_SITES", site.url)
    found = tracemend.inspect(issues=site.address).artifacts
    assert found["url"].to_list() == [f"{site.url}/browse/SHOP-1"]
    assert {r.headers["authorization"] for r in gateway.requests} == {f"Bearer {TOKEN}"}


def test_the_token_of_a_site_that_atlassian_does_not_host_never_goes_to_it(scoped):
    site, gateway = scoped
    with pytest.raises(tracemend.InputError, match="401"):
        sync(site)
    assert not gateway.requests


def test_the_gateway_can_be_named_as_the_site(start, sign_in):
    gateway = start(JiraGateway)
    gateway.issue()
    sign_in(gateway)
    gateway.address = f"jira:{gateway.url}{gateway.root}"
    assert [record["key"] for record in sync(gateway)[1]] == ["SHOP-1"]
