"""Parse `github:…`, `gitlab:…` and `jira:…` addresses, and derive them from git remotes."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast
from urllib.parse import unquote

from tracemend.core.errors import InputError
from tracemend.readers.git.repository import run_git
from tracemend.readers.remote.credentials import (
    PUBLIC_SITES,
    Service,
    Site,
    default_site,
    known_sites,
)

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
        r"(?P<root>/ex/jira/[\w-]+|(?:/[\w-]+)?)(?P<project>)",
    ],
}

# Whatever stands before the last `@` is a user or a password, and is dropped.
_URL = re.compile(
    r"(?P<scheme>[\w+]+)://(?:.*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>[^?#]+).*"
)
_SCP = re.compile(r"(?P<scheme>)(?:[^/]*@)?(?P<host>[\w.-]{2,})(?P<port>):/?(?P<path>[^/].*)")
_SSH_ON_PORT_443 = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


@dataclass(frozen=True)
class Address:
    """A project on a tracker's site."""

    service: Service
    site: Site
    project: str  # a path, or a Jira key; empty for all of a Jira site

    def __str__(self) -> str:
        page = f"/browse/{self.project}" if self.service == "jira" else f"/{self.project}"
        return f"{self.site}{page if self.project else ''}"


def parse_address(text: str) -> Address:
    """Parse a text that `is_address` accepts."""
    prefix, _, rest = text.strip().partition(":")
    service = cast(Service, prefix.lower())
    try:
        return _find_project(service, _parse_url(service, rest.strip()))
    except InputError:
        raise
    except ValueError as error:
        # The text is not quoted, since people put tokens in URLs.
        raise InputError(
            f"--issues: the {service}: address {error}; write {_EXAMPLES[service]}"
        ) from None


def address_from_clone(clone: Path) -> str | None:
    """Return the address of the tracker that a clone's remotes point to, if any."""
    # `git remote` applies the user's `insteadOf` shorthands, which the bare settings lack.
    listed = run_git(clone, "remote", "--verbose").stdout.decode(errors="replace")
    urls = dict(re.findall(r"^(\S+)\t(\S+) \(fetch\)", listed, re.MULTILINE))
    # A fork has no issues of its own, so `upstream` comes first, and then `origin`.
    names = sorted(urls, key=lambda name: (name != "upstream", name != "origin", name))
    return next(filter(None, (address_from_url(urls[name]) for name in names)), None)


def address_from_url(url: str) -> str | None:
    """Return the tracker's address for a repository's URL, if its host is known to have one."""
    remote = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not remote or remote["scheme"] == "file" or not (found := _find_site(remote)):
        return None
    service, site = found
    try:
        address = parse_address(f"{service}:{site}/{remote['path']}")
    except InputError:
        return None
    if service == "github" and address.site == PUBLIC_SITES["github"] == default_site("github"):
        return f"github:{address.project}"
    return f"{service}:{address}"


def _parse_url(service: Service, text: str) -> Site:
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
    if not text or not (site := default_site(service)):
        raise ValueError("names no site")
    if service == "jira":
        return Site.parse(f"{site.origin}{site.path.partition('/browse/')[0]}/browse/{text}")
    return Site.parse(f"{site}/{text}")


def _find_project(service: Service, url: Site) -> Address:
    root = ""
    if service == "gitlab":
        # Only the user can tell the folder that GitLab is installed under from a group.
        roots = (site.path for site in known_sites(service) if site.is_same_server(url))
        root = next((root for root in roots if url.path.startswith(f"{root}/")), "")
    path = unquote(url.path.removeprefix(root))
    for pattern in _PATHS[service]:
        if match := re.fullmatch(pattern, path, re.ASCII):
            root = (
                "" if url.host.endswith(".atlassian.net") else match.groupdict().get("root", root)
            )
            project = match["project"].upper() if service == "jira" else match["project"]
            return Address(service=service, site=replace(url, path=root), project=project)
    raise ValueError("names no project")


def _find_site(remote: re.Match[str]) -> tuple[Service, str] | None:
    """Return the service on a remote's host, and the web address of its site."""
    host = remote["host"].lower().removeprefix("www.")
    is_web = remote["scheme"] in ("http", "https")
    if not is_web:
        # People with two accounts name the host `github.com-work` in their ssh config.
        host = re.sub(r"^(git(?:hub|lab)\.com)[-_][\w-]+$", r"\1", _SSH_ON_PORT_443.get(host, host))
    origin = f"{remote['scheme']}://{host}{remote['port'] or ''}" if is_web else f"https://{host}"
    services: tuple[Service, ...] = ("github", "gitlab")
    for service in services:
        if site := next((site for site in known_sites(service) if site.host == host), None):
            return service, _upgrade_to_https(site, origin) if is_web else str(site)
    if host.endswith(".ghe.com"):
        return "github", origin
    return next(((service, origin) for service in services if host.startswith(f"{service}.")), None)


def _upgrade_to_https(site: Site, origin: str) -> str:
    """Return the site's own origin if an old remote still says http."""
    return site.origin if origin == f"http://{site.host}" and not site.port else origin
