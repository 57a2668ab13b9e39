"""Which token belongs to which site.

Only the environment and the user's own `sites.toml` bind the two. An address binds nothing: it may
come from a remote, or from a config file that somebody else committed.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from tracemend.core.errors import InputError
from tracemend.read.services.sites import PUBLIC, SITE_VARIABLES, Service, Site, site_in, usual_site
from tracemend.read.toml_values import read_toml

_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITLAB = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")
_JIRA = ("JIRA_API_TOKEN", "JIRA_TOKEN", "JIRA_PERSONAL_TOKEN")
_JIRA_USER = ("JIRA_EMAIL", "JIRA_USERNAME", "JIRA_USER")


@dataclass(frozen=True)
class Token:
    variable: str
    secret: str = field(repr=False)
    user: str | None = None  # Jira Cloud wants the account's address with it


@dataclass(frozen=True)
class _Binding:
    site: Site
    variables: tuple[str, ...]
    user: str | None = None


def token_for(service: Service, site: Site) -> Token | None:
    for binding in _bindings(service):
        if binding.site.serves(site) and (variable := _first_set(binding.variables)):
            secret = os.environ[variable].strip()
            if not re.fullmatch(r"[!-~]+", secret):
                raise InputError(f"{variable} holds characters that no token has; set it again")
            return Token(variable, secret, binding.user)
    return None


def how_to_sign_in(service: Service, site: Site) -> str:
    bound = [binding.variables[0] for binding in _bindings(service) if binding.site.serves(site)]
    usual = {"github": _ENTERPRISE, "gitlab": _GITLAB, "jira": _JIRA}[service]
    if service == "github" and is_hosted_by_github(site):
        usual = _GITHUB
    if bound:
        return f"set {bound[0]} to a token"
    return f"set {usual[0]} to a token and {SITE_VARIABLES[service][0]} to {site}"


def known_sites(service: Service) -> list[Site]:
    """Where the service is known to run."""
    public = [PUBLIC[service]] if service in PUBLIC else []
    return [binding.site for binding in _bindings(service)] + public


def _bindings(service: Service) -> list[_Binding]:
    site, bindings = usual_site(service), _configured(service)
    if site is None:
        return bindings
    if service == "gitlab":
        return [*bindings, _Binding(site, _GITLAB)]
    if service == "jira":
        user = _first_set(_JIRA_USER)
        return [*bindings, _Binding(site, _JIRA, user and os.environ[user].strip())]
    # As in `gh`, the plain variables are not for an Enterprise Server, unless its own CI set them.
    home = site_in("GITHUB_SERVER_URL") or (site if is_hosted_by_github(site) else PUBLIC[service])
    enterprise = [] if site == PUBLIC[service] else [_Binding(site, _ENTERPRISE)]
    return [*bindings, *enterprise, _Binding(home, _GITHUB)]


def is_hosted_by_github(site: Site) -> bool:
    return site.host == "github.com" or site.host.endswith(".ghe.com")


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((name for name in variables if os.environ.get(name, "").strip()), None)


def _configured(service: Service) -> list[_Binding]:
    folder = os.environ.get("TRACEMEND_CONFIG") or platformdirs.user_config_dir("tracemend")
    path = Path(folder, "sites.toml")
    if not path.is_file():
        return []
    remedy = f"give each site a [[{service}]] table with url and token-variable"
    config = read_toml(path, remedy)
    try:
        if not config.keys() <= SITE_VARIABLES.keys():
            raise ValueError("a table is not github, gitlab or jira")
        tables = config.get(service, [])
        return [_binding(table) for table in (tables if isinstance(tables, list) else [tables])]
    except ValueError as error:
        raise InputError(f"{path}: {error}; {remedy}") from None


def _binding(table: object) -> _Binding:
    match table:
        case {"url": str(url), "token-variable": str(variable), **rest} if rest.keys() <= {"user"}:
            # Messages name the variable, so a token pasted in its place must not pass.
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
                raise ValueError("token-variable is not a variable's name in capitals")
            try:
                site = Site.parse(url)
            except ValueError as error:
                raise ValueError(f"a url {error}") from None
            return _Binding(site, (variable,), str(rest.get("user", "")) or None)
    raise ValueError("a site has other keys than url, token-variable and user, or lacks one")
