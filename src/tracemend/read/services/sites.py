"""Where a service runs, and which sites the user's environment names."""

import os
from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import urlsplit

from tracemend.core.errors import InputError

Service = Literal["github", "gitlab", "jira"]

# The first that is set counts. The last of GitHub's and of GitLab's is set by their CI.
SITE_VARIABLES: dict[Service, tuple[str, ...]] = {
    "github": ("GH_HOST", "GITHUB_SERVER_URL"),
    "gitlab": ("GITLAB_HOST", "GITLAB_URL", "CI_SERVER_URL"),
    "jira": ("JIRA_URL", "JIRA_BASE_URL"),
}

_USUAL_PORTS = {"http": 80, "https": 443}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Site:
    scheme: str
    host: str
    port: int | None = None  # None for the scheme's usual one
    path: str = ""  # without a closing slash

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a URL or a bare host. A `ValueError` never quotes it, as it may hold a password."""
        try:
            url = urlsplit(text if "://" in text else f"https://{text}")
            host, port = (url.hostname or "").encode("idna").decode(), url.port
        except ValueError:
            raise ValueError("is not a URL") from None
        if "@" in url.netloc:
            raise ValueError("holds a user name or password")
        if url.scheme not in _USUAL_PORTS or not host or not text.isprintable() or " " in text:
            raise ValueError("is not an http or https URL")
        host = "github.com" if host == "www.github.com" else host
        usual = port == _USUAL_PORTS[url.scheme]
        return cls(url.scheme, host, None if usual else port, url.path.rstrip("/"))

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + (f":{self.port}" if self.port else "")

    def __str__(self) -> str:
        return self.origin + self.path

    def serves(self, other: "Site") -> bool:
        """Whether `other` is this server. Plain http stands for https only on this machine."""
        same_scheme = self.scheme == other.scheme or (self.host in _LOOPBACK and bool(self.port))
        return same_scheme and (self.host, self.port) == (other.host, other.port)


PUBLIC: dict[Service, Site] = {
    "github": Site("https", "github.com"),
    "gitlab": Site("https", "gitlab.com"),
}


def site_in(*variables: str) -> Site | None:
    """The site that the first of these variables to be set names."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            try:
                return Site.parse(value)
            except ValueError as error:
                raise InputError(f"{variable} {error}; set it to the site's address") from None
    return None


def usual_site(service: Service) -> Site | None:
    """The site of an address that names none."""
    return site_in(*SITE_VARIABLES[service]) or PUBLIC.get(service)
