"""Parse the URLs of repositories, and remove the credentials that people put in them."""

import re
from urllib.parse import unquote

from tracemend.core.errors import InputError

SCHEMES = ("https", "http", "ssh", "git", "file")

_URL = re.compile(r"(?P<scheme>[a-z]+)://(?:(?P<user>.*)@)?(?P<host>[^/@]*)(?P<path>/[^?#]+).*")
_SCP = re.compile(r"(?P<user>\w[\w.-]*)@(?P<host>\w[\w.-]*):(?P<path>[\w/~][^@]*)")
_HOST = re.compile(r"(?:\w[\w.-]*|\[[\da-fA-F:]+\])(?::\d+)?")
_MISTYPED_URL = re.compile(r"[^/\\]{2,}:.*@")


def is_url(place: str) -> bool:
    """Return whether this is a URL. A mistyped one counts, as a path would show its password."""
    return bool("://" in place or _SCP.fullmatch(place) or _MISTYPED_URL.match(place))


def strip_credentials(url: str) -> str:
    """Return the URL without its password, token or query.

    A URL that git might take for anything else raises `InputError`, which does not quote it.
    """
    if url.isprintable() and (url.startswith("file:///") or _SCP.fullmatch(url)):
        return url
    parts = _URL.fullmatch(url) if url.isprintable() else None
    if not (parts and parts["scheme"] in SCHEMES and _HOST.fullmatch(parts["host"])):
        raise InputError(
            "commits has a URL that cannot be cloned; write https://HOST/PATH, ssh://HOST/PATH, "
            "USER@HOST:PATH or file:///PATH"
        )
    user = parts["user"] or ""
    if re.search(r"^-|[/?#@ ]", user):
        raise InputError("commits has a URL with odd signs before its @; percent-encode them")
    login = f"{user.partition(':')[0]}@" if user and parts["scheme"] == "ssh" else ""
    return f"{parts['scheme']}://{login}{parts['host']}{parts['path']}"


def redact_credentials(text: str, url: str) -> str:
    """Return git's output without anything that `strip_credentials` removes from the URL."""
    text = text.replace(url, plain := strip_credentials(url))
    if plain != url and (parts := _URL.fullmatch(url)):
        user, _, password = (parts["user"] or "").partition(":")
        for secret in filter(None, (password or user, url[parts.end("path") :])):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def repository_path(plain_url: str) -> str:
    """Return `owner/repo`, or only the last folder of a `file://` URL."""
    parts = _SCP.fullmatch(plain_url) or _URL.fullmatch(plain_url)
    path = unquote(parts["path"] if parts else "").rstrip("/").removesuffix(".git").strip("/")
    return path.rpartition("/")[2] if plain_url.startswith("file:") else path
