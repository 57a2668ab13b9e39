"""Download the reviews, commits and linked issues of many pull requests in one request.

GraphQL needs a token. Results take the shape that REST gives them, and a list that is too long for
one response is left to REST.
"""

from collections.abc import Callable, Iterator

from tracemend.core.errors import quoted
from tracemend.readers.remote.client import Client, ServiceError
from tracemend.readers.remote.store import ApiRecord, ItemPart

BATCH_SIZE = 25  # a query that takes over ten seconds is cut off
REVIEW_STATES = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")

_FRAGMENT = f"""
fragment details on PullRequest {{
  reviews(first: 100, states: [{", ".join(REVIEW_STATES)}]) {{
    pageInfo {{ hasNextPage }}
    nodes {{ state submittedAt author {{ __typename login }} }}
  }}
  commits(first: 100) {{ pageInfo {{ hasNextPage }} nodes {{ commit {{ oid }} }} }}
  closingIssuesReferences(first: 100) {{ nodes {{ number repository {{ id }} }} }}
}}"""


def make_fetcher(client: Client, project: str) -> Callable[[list[str]], list[ItemPart]]:
    """Make an `ItemDetail.fetch` that takes a batch of pull request numbers."""
    owner, name = project.split("/")
    url = client.api.removesuffix("/v3") + "/graphql"

    def fetch(numbers: list[str]) -> list[ItemPart]:
        request = {"query": _build_query(numbers), "variables": {"owner": owner, "name": name}}
        body = client.request(url, graphql=request).body
        # NOT_FOUND only makes a deleted pull request null. Other errors may hide part of a list.
        errors = [error for error in body.get("errors", ()) if error.get("type") != "NOT_FOUND"]
        if errors or not (repository := (body.get("data") or {}).get("repository")):
            cause = errors[0].get("message") if errors else "no such repository"
            raise ServiceError(f"GraphQL answered {quoted(cause, 160)}; {client.remedy()}")
        return [part for n in numbers for part in _parts(n, repository[f"n{n}"], repository["id"])]

    return fetch


def _build_query(numbers: list[str]) -> str:
    pulls = " ".join(f"n{n}: pullRequest(number: {n}) {{ ...details }}" for n in numbers)
    return (
        "query($owner: String!, $name: String!) "
        f"{{ repository(owner: $owner, name: $name) {{ id {pulls} }} }}{_FRAGMENT}"
    )


def _parts(number: str, pull: ApiRecord | None, repository: str) -> Iterator[ItemPart]:
    if pull is None:
        yield ItemPart(key=number, name="closes", value=None)
        return
    issues = filter(None, pull["closingIssuesReferences"]["nodes"])
    own = [issue["number"] for issue in issues if issue["repository"]["id"] == repository]
    yield ItemPart(key=number, name="closes", value=own)
    for name, convert in (("reviews", _review), ("commits", _commit)):
        if not pull[name]["pageInfo"]["hasNextPage"]:
            yield ItemPart(
                key=number, name=name, value=[convert(node) for node in pull[name]["nodes"] if node]
            )


def _review(node: ApiRecord) -> ApiRecord:
    user = None
    if author := node["author"]:
        suffix = "[bot]" if author["__typename"] == "Bot" else ""
        user = {"login": author["login"] + suffix}
    return {"user": user, "state": node["state"], "submitted_at": node["submittedAt"]}


def _commit(node: ApiRecord) -> ApiRecord:
    return {"sha": node["commit"]["oid"]}
