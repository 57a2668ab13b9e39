"""The sites that run a tracker, with the token and the rate limit of each.

Only the environment and the user's own `sites.toml` bind a token to a site. An address never does,
as it may come from a git remote, or from a config file that somebody else committed.
"""

import os
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

import platformdirs

from tracemend.core.errors import InputError
from tracemend.readers.files import read_toml

Service = Literal["github", "gitlab", "jira"]

# The first that is set counts. The last of GitHub's and of GitLab's is set by their CI.
_SITE_VARIABLES: dict[Service, tuple[str, ...]] = {
    "github": ("GH_HOST", "GITHUB_SERVER_URL"),
    "gitlab": ("GITLAB_HOST", "GITLAB_URL", "CI_SERVER_URL"),
    "jira": ("JIRA_URL", "JIRA_BASE_URL"),
}

_DEFAULT_PORTS = {"http": 80, "https": 443}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

_GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITLAB_TOKENS = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")
_JIRA_TOKENS = ("JIRA_API_TOKEN", "JIRA_TOKEN", "JIRA_PERSONAL_TOKEN")
_JIRA_USER = ("JIRA_EMAIL", "JIRA_USERNAME", "JIRA_USER")


@dataclass(frozen=True)
class Site:
    """The base URL of a server."""

    scheme: str
    host: str
    port: int | None = None  # None for the scheme's default port
    path: str = ""  # without a closing slash

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a URL or a bare host. A `ValueError` never quotes it: it may hold a password."""
        try:
            url = urlsplit(text if "://" in text else f"https://{text}")
            host, port = (url.hostname or "").encode("idna").decode(), url.port
        except ValueError:
            raise ValueError("is not a URL") from None
        if "@" in url.netloc:
            raise ValueError("holds a user name or password")
        if url.scheme not in _DEFAULT_PORTS or not host or not text.isprintable() or " " in text:
            raise ValueError("is not an http or https URL")
        host = "github.com" if host == "www.github.com" else host
        is_default = port == _DEFAULT_PORTS[url.scheme]
        return cls(url.scheme, host, port=None if is_default else port, path=url.path.rstrip("/"))

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + (f":{self.port}" if self.port else "")

    def __str__(self) -> str:
        return self.origin + self.path

    def is_same_server(self, other: "Site") -> bool:
        """Compare two servers. Plain http matches https only on this machine."""
        same_scheme = self.scheme == other.scheme or (self.host in _LOOPBACK and bool(self.port))
        return same_scheme and (self.host, self.port) == (other.host, other.port)


PUBLIC_SITES: dict[Service, Site] = {
    "github": Site("https", "github.com"),
    "gitlab": Site("https", "gitlab.com"),
}


@dataclass(frozen=True)
class Token:
    """An access token, and the environment variable that holds it."""

    variable: str
    secret: str = field(repr=False)
    user: str | None = None  # Jira Cloud wants the account's address with it


@dataclass
class RateLimit:
    """The state of one site's rate limit, which the downloads of several projects share."""

    lock: threading.Lock = field(default_factory=threading.Lock)  # held for a whole download
    stopped: threading.Event = field(default_factory=threading.Event)  # set to cancel downloads
    lifts_at: float = 0  # by `time.monotonic`, once a download has given up waiting for it


@dataclass(frozen=True)
class _Binding:
    """A site, and the environment variables that may hold its token."""

    site: Site
    variables: tuple[str, ...]
    user: str | None = None


def find_token(service: Service, site: Site) -> Token | None:
    """Return the token that the user has set for this site, if any."""
    for binding in _bindings(service):
        if binding.site.is_same_server(site) and (variable := _first_set(binding.variables)):
            secret = os.environ[variable].strip()
            if not re.fullmatch(r"[!-~]+", secret):
                raise InputError(f"{variable} holds characters that no token has; set it again")
            return Token(variable=variable, secret=secret, user=binding.user)
    return None


def how_to_sign_in(service: Service, site: Site) -> str:
    """Return advice on which variables to set so that this site gets a token."""
    bound = [
        binding.variables[0] for binding in _bindings(service) if binding.site.is_same_server(site)
    ]
    variables = {"github": _ENTERPRISE_TOKENS, "gitlab": _GITLAB_TOKENS, "jira": _JIRA_TOKENS}[
        service
    ]
    if service == "github" and is_hosted_by_github(site):
        variables = _GITHUB_TOKENS
    if bound:
        return f"set {bound[0]} to a token"
    return f"set {variables[0]} to a token and {_SITE_VARIABLES[service][0]} to {site}"


def default_site(service: Service) -> Site | None:
    """Return the site to use for an address that names none."""
    return _site_from_environment(*_SITE_VARIABLES[service]) or PUBLIC_SITES.get(service)


def known_sites(service: Service) -> list[Site]:
    """List the sites on which the service is known to run."""
    public = [PUBLIC_SITES[service]] if service in PUBLIC_SITES else []
    return [binding.site for binding in _bindings(service)] + public


def is_hosted_by_github(site: Site) -> bool:
    return site.host == "github.com" or site.host.endswith(".ghe.com")


def _site_from_environment(*variables: str) -> Site | None:
    """Return the site in the first of these variables that is set."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            try:
                return Site.parse(value)
            except ValueError as error:
                raise InputError(f"{variable} {error}; set it to the site's address") from None
    return None


def _bindings(service: Service) -> list[_Binding]:
    site, bindings = default_site(service), _configured_bindings(service)
    if site is None:
        return bindings
    if service == "gitlab":
        return [*bindings, _Binding(site, _GITLAB_TOKENS)]
    if service == "jira":
        variable = _first_set(_JIRA_USER)
        user = os.environ[variable].strip() if variable else None
        return [*bindings, _Binding(site, _JIRA_TOKENS, user=user)]
    # As in `gh`, the plain variables are not for an Enterprise Server, unless its own CI set them.
    hosted = site if is_hosted_by_github(site) else PUBLIC_SITES[service]
    home = _site_from_environment("GITHUB_SERVER_URL") or hosted
    enterprise = [] if site == PUBLIC_SITES[service] else [_Binding(site, _ENTERPRISE_TOKENS)]
    return [*bindings, *enterprise, _Binding(home, _GITHUB_TOKENS)]


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((name for name in variables if os.environ.get(name, "").strip()), None)


def _configured_bindings(service: Service) -> list[_Binding]:
    folder = os.environ.get("TRACEMEND_CONFIG") or platformdirs.user_config_dir("tracemend")
    path = Path(folder, "sites.toml")
    if not path.is_file():
        return []
    remedy = f"give each site a [[{service}]] table with url and token-variable"
    config = read_toml(path, remedy)
    try:
        if not config.keys() <= _SITE_VARIABLES.keys():
            raise ValueError("a table is not github, gitlab or jira")
        tables = config.get(service, [])
        return [
            _parse_binding(table) for table in (tables if isinstance(tables, list) else [tables])
        ]
    except ValueError as error:
        raise InputError(f"{path}: {error}; {remedy}") from None


def _parse_binding(table: object) -> _Binding:
    match table:
        case {"url": str(url), "token-variable": str(variable), **rest} if rest.keys() <= {"user"}:
            # Messages name the variable, so a token pasted in its place must not pass.
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
                raise ValueError("token-variable is not a variable's name in capitals")
            try:
                site = Site.parse(url)
            except ValueError as error:
                raise ValueError(f"a url {error}") from None
            return _Binding(site, (variable,), user=str(rest.get("user", "")) or None)
    raise ValueError("a site has other keys than url, token-variable and user, or lacks one")
