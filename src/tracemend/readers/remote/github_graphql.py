"""The reviews, commits and linked issues of many pull requests in one request. It needs a token.

They are put in the shape that REST gives them. A list too long for one answer is left to REST.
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


def build_query(numbers: list[str]) -> str:
    pulls = " ".join(f"n{n}: pullRequest(number: {n}) {{ ...details }}" for n in numbers)
    return (
        "query($owner: String!, $name: String!) "
        f"{{ repository(owner: $owner, name: $name) {{ id {pulls} }} }}{_FRAGMENT}"
    )


def make_fetcher(client: Client, project: str) -> Callable[[list[str]], list[ItemPart]]:
    owner, name = project.split("/")
    url = client.api.removesuffix("/v3") + "/graphql"

    def fetch(numbers: list[str]) -> list[ItemPart]:
        request = {"query": build_query(numbers), "variables": {"owner": owner, "name": name}}
        answer = client.request(url, graphql=request).body
        # A pull request that is gone is null beside an error. After other errors, so may a list be.
        errors = [error for error in answer.get("errors", ()) if error.get("type") != "NOT_FOUND"]
        if errors or not (repository := (answer.get("data") or {}).get("repository")):
            cause = errors[0].get("message") if errors else "no such repository"
            raise ServiceError(f"GraphQL answered {quoted(cause, 160)}; {client.remedy()}")
        return [part for n in numbers for part in _parts(n, repository[f"n{n}"], repository["id"])]

    return fetch


def _parts(number: str, pull: ApiRecord | None, repository: str) -> Iterator[ItemPart]:
    if pull is None:
        yield ItemPart(number, "closes", None)
        return
    issues = filter(None, pull["closingIssuesReferences"]["nodes"])
    own = [issue["number"] for issue in issues if issue["repository"]["id"] == repository]
    yield ItemPart(number, "closes", own)
    for name, shape in (("reviews", _review), ("commits", _commit)):
        if not pull[name]["pageInfo"]["hasNextPage"]:
            yield ItemPart(number, name, [shape(node) for node in pull[name]["nodes"] if node])


def _review(node: ApiRecord) -> ApiRecord:
    author = node["author"]
    user = author and {"login": author["login"] + "[bot]" * (author["__typename"] == "Bot")}
    return {"user": user, "state": node["state"], "submitted_at": node["submittedAt"]}


def _commit(node: ApiRecord) -> ApiRecord:
    return {"sha": node["commit"]["oid"]}
