"""Requests to one server: patient with its limits, and never sent to any other."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from tracemend.core.errors import quoted
from tracemend.read.services import failures
from tracemend.read.services.addresses import Address
from tracemend.read.services.failures import PassingError, ServiceError, WithheldError
from tracemend.read.services.patience import Patience
from tracemend.read.services.rate_limit import RateLimit
from tracemend.read.services.tokens import Token, how_to_sign_in

# Links to the rest of the API make up most of a record.
_NOISE = frozenset({"_links", "avatarUrls", "iconUrl", "node_id", "reactions", "repo"})
_USEFUL_LINKS = frozenset({"commit_url", "html_url", "issue_url", "repository_url", "web_url"})


@dataclass(frozen=True)
class Answer:
    body: Any
    next: str | None  # the next page, if the `Link` header names one


class Client:
    def __init__(self, address: Address, api: str, token: Token | None, limit: RateLimit) -> None:
        self.api, self.token = api, token
        self._address, self._origin = address, _origin(httpx.URL(api))
        self.patience = Patience(address, limit, signed_in=token is not None)
        self._headers = _credentials(address, token)
        self._secrets = [value.split()[-1] for value in self._headers.values()]
        self._secrets += [token.secret] if token else []
        plain = {"Accept": "application/json", "User-Agent": "tracemend"}
        try:
            self._http = httpx.Client(headers=plain, timeout=httpx.Timeout(120, connect=15))
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise ServiceError(
                "no connection can be set up; check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None

    def close(self) -> None:
        self.patience.ended.set()
        self._http.close()

    def url(self, path: str, query: Mapping[str, str | int | None]) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return str(httpx.URL(self.api + path, params=given))

    def ask(self, url: str, *, graphql: object = None) -> Answer:
        return self.patience.insist(lambda: self._attempt(httpx.URL(url), graphql))

    def _attempt(self, url: httpx.URL, graphql: object) -> Answer:
        response = self._send(url, graphql)
        body = self._parse(response)
        status, complaint = response.status_code, self._scrub(_complaint(body))
        cause = f"it answered {status}" + (f" {quoted(complaint, 160)}" if complaint else "")
        # GraphQL reports its limit with status 200.
        if failures.is_rate_limit(response, complaint) or "RATE_LIMIT" in complaint:
            raise PassingError(cause, wait=failures.wait_asked(response), limited=True)
        if status in (408, 500, 502, 503, 504):
            raise PassingError(cause, wait=failures.wait_asked(response))
        if self.token and failures.is_taken_for_a_stranger(response):
            status, cause = 401, "it refused the token"
        if status in (401, 403, 404, 410):
            raise WithheldError(f"{cause}; {self.remedy(status)}", status)
        if not response.is_success:
            raise ServiceError(f"{cause}; {self.remedy()}", status)
        if body is None:
            raise ServiceError(f"it answered with a page that is not JSON; {self.remedy()}")
        return Answer(body, self._next(response))

    def remedy(self, status: int | None = None) -> str:
        service, site = self._address.service, self._address.site
        if not self.token:
            check = "" if status in (401, 403) else "check the address, or if it is private "
            return check + how_to_sign_in(service, site)
        if status == 401:
            also = service == "jira" and not self.token.user
            cloud = ", and for Jira Cloud set JIRA_EMAIL" if also else ""
            return f"check that {self.token.variable} is current{cloud}"
        return f"check the address, and that {self.token.variable} may read it"

    def _send(self, url: httpx.URL, graphql: object) -> httpx.Response:
        method = "GET" if graphql is None else "POST"
        for _ in range(10):
            if _origin(url) != self._origin:
                raise ServiceError(
                    f"it sent us on to {quoted(self._scrub(_origin(url)))}, which was not asked; "
                    f"give the new address if it has moved, or else {self.remedy(403)}"
                )
            url = url.copy_with(userinfo=b"")
            try:
                response = self._http.request(method, url, json=graphql, headers=self._headers)
            except httpx.RequestError as error:
                detail = self._scrub(str(error) or type(error).__name__)
                raise PassingError(f"it could not be reached ({detail})") from None
            self.patience.last_response = response
            if response.next_request is None:
                return response
            url = response.next_request.url
        raise ServiceError("it redirects without end; check the address")

    def _parse(self, response: httpx.Response) -> Any:
        text = response.text
        # A short password could be any word in the text; a token is never that short.
        if all(len(secret) >= 12 for secret in self._secrets):
            text = self._scrub(text)
        try:
            return json.loads(text, object_hook=_without_noise)
        except (ValueError, RecursionError):
            return None

    def _next(self, response: httpx.Response) -> str | None:
        """Behind a proxy a server links to its inner name, so only the query is taken from it."""
        if not (link := response.links.get("next", {}).get("url")):
            return None
        url = response.url.join(self._scrub(link))
        return str(url if _origin(url) == self._origin else response.url.copy_with(query=url.query))

    def _scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "TOKEN")
        return text


def _credentials(address: Address, token: Token | None) -> dict[str, str]:
    if token is None:
        return {}
    if token.user:
        pair = base64.b64encode(f"{token.user}:{token.secret}".encode()).decode()
        return {"Authorization": f"Basic {pair}"}
    if address.service == "gitlab":
        return {"PRIVATE-TOKEN": token.secret}
    return {"Authorization": f"Bearer {token.secret}"}


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _complaint(body: Any) -> str:
    match body:
        case {"errorMessages": [message, *_]} | {"message": message} | {"error": message}:
            return str(message)
        case {"errors": [{"message": message} as error, *_]}:
            return f"{error.get('type', 'ERROR')}: {message}"
    return ""


def _without_noise(record: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in record.items()
        if key not in _NOISE and (not key.endswith("_url") or key in _USEFUL_LINKS)
    }
