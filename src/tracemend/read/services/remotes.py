"""The tracker that a clone's remotes suggest."""

import re
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.read.git.repository import ask
from tracemend.read.services.addresses import parse_address
from tracemend.read.services.sites import PUBLIC, Service, Site, usual_site
from tracemend.read.services.tokens import known_sites

# Whatever stands before the last `@` is a user or a password, and is left behind.
_URL = re.compile(
    r"(?P<scheme>[\w+]+)://(?:.*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>[^?#]+).*"
)
_SCP = re.compile(r"(?P<scheme>)(?:[^/]*@)?(?P<host>[\w.-]{2,})(?P<port>):/?(?P<path>[^/].*)")
_SSH_ON_PORT_443 = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


def address_of(clone: Path) -> str | None:
    """A fork has no issues of its own, so `upstream` comes first; then `origin`, then the rest."""
    # `git remote` applies the user's `insteadOf` shorthands, which the bare settings lack.
    listed = ask(clone, "remote", "--verbose").stdout.decode(errors="replace")
    urls = dict(re.findall(r"^(\S+)\t(\S+) \(fetch\)", listed, re.MULTILINE))
    names = sorted(urls, key=lambda name: (name != "upstream", name != "origin", name))
    return next(filter(None, (address_at(urls[name]) for name in names)), None)


def address_at(url: str) -> str | None:
    """The tracker beside a repository, if its host is known to have one."""
    remote = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not remote or remote["scheme"] == "file" or not (found := _site(remote)):
        return None
    service, site = found
    try:
        address = parse_address(f"{service}:{site}/{remote['path']}")
    except InputError:
        return None
    if service == "github" and address.site == PUBLIC["github"] == usual_site("github"):
        return f"github:{address.project}"
    return f"{service}:{address}"


def _site(remote: re.Match[str]) -> tuple[Service, str] | None:
    """The service, and the web address that the remote's path follows."""
    host = remote["host"].lower().removeprefix("www.")
    is_web = remote["scheme"] in ("http", "https")
    if not is_web:
        # People with two accounts name the host `github.com-work` in their ssh config.
        host = re.sub(r"^(git(?:hub|lab)\.com)[-_][\w-]+$", r"\1", _SSH_ON_PORT_443.get(host, host))
    origin = f"{remote['scheme']}://{host}{remote['port'] or ''}" if is_web else f"https://{host}"
    services: tuple[Service, ...] = ("github", "gitlab")
    for service in services:
        if site := next((site for site in known_sites(service) if site.host == host), None):
            return service, _known(site, origin) if is_web else str(site)
    if host.endswith(".ghe.com"):
        return "github", origin
    return next(((service, origin) for service in services if host.startswith(f"{service}.")), None)


def _known(site: Site, origin: str) -> str:
    """An old remote may still say http where the site has moved to https."""
    return site.origin if origin == f"http://{site.host}" and not site.port else origin
