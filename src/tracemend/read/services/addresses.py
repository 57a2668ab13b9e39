"""What `github:…`, `gitlab:…` and `jira:…` name: a site, and a project on it."""

import re
from dataclasses import dataclass, replace
from typing import cast
from urllib.parse import unquote

from tracemend.core.errors import InputError
from tracemend.read.services.sites import Service, Site, usual_site
from tracemend.read.services.tokens import known_sites

_EXAMPLES = {
    "github": "github:OWNER/REPO or github:https://HOST/OWNER/REPO",
    "gitlab": "gitlab:https://HOST/GROUP/PROJECT",
    "jira": "jira:https://HOST/browse/KEY",
}
_NAME = r"(?!(?:\.\.?|-)(?:/|$))[\w.-]+?"
_KEY = r"[A-Za-z]\w*"
# Each takes the path of any page of a project, as copied from a browser.
_PATHS = {
    "github": [rf"/(?P<project>{_NAME}/{_NAME})(?:\.git)?(?:/.*)?"],
    "gitlab": [rf"/(?P<project>{_NAME}(?:/{_NAME})+?)(?:\.git)?(?:/-/.*)?"],
    "jira": [
        rf"/jira/(?:software|core|servicedesk)(?:/c)?/projects/(?P<project>{_KEY})(?:/.*)?",
        rf"(?P<root>.*?)/(?:browse|projects)/(?P<project>{_KEY})(?:-\d+|/.*)?",
        r"(?P<root>.*)/(?P<project>(?!JIRA$)[A-Z][A-Z0-9_]+)",
        r"(?P<root>(?:/[\w-]+)?)(?P<project>)",
    ],
}


@dataclass(frozen=True)
class Address:
    service: Service
    site: Site
    project: str  # a path, or a Jira key; empty for all of a Jira site

    def __str__(self) -> str:
        page = f"/browse/{self.project}" if self.service == "jira" else f"/{self.project}"
        return f"{self.site}{page if self.project else ''}"


def parse_address(text: str) -> Address:
    """`text` is one that `is_address` accepts."""
    prefix, _, rest = text.strip().partition(":")
    service = cast(Service, prefix.lower())
    try:
        return _project_at(service, _url(service, rest.strip()))
    except InputError:
        raise
    except ValueError as error:
        # The text is not quoted, since people put tokens in URLs.
        raise InputError(
            f"--issues: the {service}: address {error}; write {_EXAMPLES[service]}"
        ) from None


def _url(service: Service, text: str) -> Site:
    text, _, query = text.partition("#")[0].partition("?")
    if re.search(r"token|password", query, re.IGNORECASE):
        raise ValueError("holds a token, which belongs in a variable")
    if re.search(r"\b(jql|filter)=", query):
        raise ValueError("holds a search, but only whole projects are downloaded")
    first = text.partition("/")[0]
    # A GitLab group may have a dot in its name, so a host is one only before a whole path.
    has_host = re.search(r"[.:@]", first) and (service == "jira" or text.strip("/").count("/") > 1)
    if "://" in text or has_host:
        return Site.parse(text)
    if not text or not (site := usual_site(service)):
        raise ValueError("names no site")
    if service == "jira":
        return Site.parse(f"{site.origin}{site.path.partition('/browse/')[0]}/browse/{text}")
    return Site.parse(f"{site}/{text}")


def _project_at(service: Service, url: Site) -> Address:
    root = ""
    if service == "gitlab":
        # Only the user can tell the folder that GitLab is installed under from a group.
        roots = (site.path for site in known_sites(service) if site.serves(url))
        root = next((root for root in roots if url.path.startswith(f"{root}/")), "")
    path = unquote(url.path.removeprefix(root))
    for pattern in _PATHS[service]:
        if match := re.fullmatch(pattern, path, re.ASCII):
            root = (
                "" if url.host.endswith(".atlassian.net") else match.groupdict().get("root", root)
            )
            project = match["project"].upper() if service == "jira" else match["project"]
            return Address(service, replace(url, path=root), project)
    raise ValueError("names no project")
