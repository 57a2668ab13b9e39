"""Tell by a file's name whether it may hold requirements."""

import re
from collections.abc import Sequence
from itertools import filterfalse

_DOCUMENT = re.compile(
    r"(?i)\.(?:md|markdown|mdx|rst|rest|adoc|asciidoc|txt|x?html?|pdf|do[ct][xm]?|odt|rtf"
    r"|csv|tsv|jsonl|ndjson|xls[xmb]?|ods|sdoc|reqifz?|trlc)$"
)
_DATA = re.compile(r"(?i)\.(?:ya?ml|json|xml)$")  # some tools keep their items in these
_UNREADABLE = re.compile(r"(?i)\.(?:zip|7z|rar|tar|t?gz|pptx?|odp|pages|numbers|msg|eml|one)$")
_PUBLISHED = re.compile(r"(?i)\.(?:x?html?|pdf)$")

_MEDIA = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|bmp|ico|icns|svgz?|tiff?|webp|avif|heic|eps|emf|wmf|psd|xcf|ai"
    r"|drawio|vsdx?|dia|odg|graffle|graphml|excalidraw|puml|plantuml|mmd|dot"
    r"|mp[34]|mov|avi|mkv|webm|wav|ogg|woff2?|[ot]tf|eot)$"
)
_BUILT = re.compile(
    r"(?i)\.(?:py[co]|class|jar|o|a|so|dll|exe|dylib|wasm|mo|inv|doctree|pickle|map|lock"
    r"|min\.(?:js|css)|sw[op]|tmp|bak)$|~$|-lock\.(?:json|yaml)$"
)
# What lies beside the documents in most projects: the project's notes, and the set-up of tools.
_SUPPORT = re.compile(
    r"(?i)(?:^|/)(?:(?:licen[cs]e|copying|notice|authors|contributing|change(?:log|s)"
    r"|code_of_conduct)(?:[.-][\w.-]*)?|makefile|make\.bat|build(?:\.bazel)?|conf\.py|__init__\.py"
    r"|strictdoc_config\.py|mkdocs\.yml|cmakelists\.txt|thumbs\.db|desktop\.ini|~\$[^/]*)$"
    r"|\.(?:toml|ini|cfg|conf|sgra|rsl|s?css)$"
    r"|(?:^|/)(?:_static|_templates)/"
)
_IN_PICTURE_FOLDER = re.compile(
    r"(?i)(?:^|/)_?(?:im(?:g|age)s?|fig(?:ure)?s?|diagrams?|assets)(?:[_-]\w+)?/"
)
# These introduce a folder. Some also state requirements, which only their text can tell.
_INTRODUCTION = re.compile(
    r"(?i)(?:^|/)(?:readme(?:[.-][\w.-]*)?|_?(?:index|summary)\.(?:md|rst|adoc))$"
)
_MAX_CODE_SHARE = 0.1  # a folder of documents may have a script or two


def is_document(path: str) -> bool:
    """Whether a file is prose, a table or a requirement tool's."""
    return bool(_DOCUMENT.search(path)) and not is_accessory(path)


def may_hold_items(path: str) -> bool:
    """Whether a file is a document, or data of the kinds in which tools keep their items."""
    return bool(_DOCUMENT.search(path) or _DATA.search(path)) and not is_accessory(path)


def is_published(path: str) -> bool:
    """Whether a file has a format that is usually made from another, which people edit."""
    return bool(_PUBLISHED.search(path))


def is_accessory(path: str) -> bool:
    """Whether a file is a picture, a licence, a tool's config or something that a build made."""
    if _IN_PICTURE_FOLDER.search(path) and not _DOCUMENT.search(path):
        return True  # what the pictures were drawn in
    return any(pattern.search(path) for pattern in (_MEDIA, _BUILT, _SUPPORT))


def is_figure(path: str) -> bool:
    """Whether a file is a PDF among pictures, which is expected to have no text."""
    return path.lower().endswith(".pdf") and bool(_IN_PICTURE_FOLDER.search(path))


def is_incidental(path: str) -> bool:
    """Whether a file needs no link unless it states requirements, as a README or a figure."""
    return is_accessory(path) or bool(_INTRODUCTION.search(path) or _IN_PICTURE_FOLDER.search(path))


def is_source_tree(paths: Sequence[str]) -> bool:
    """Whether a folder's files are code, perhaps with some documents among it."""
    code = documents = 0
    for path in filterfalse(is_incidental, paths):
        if may_hold_items(path) or _UNREADABLE.search(path):
            documents += 1
        elif (code := code + 1) > _MAX_CODE_SHARE * len(paths):
            return True  # whatever the others are
    return not documents or code > _MAX_CODE_SHARE * (code + documents)
