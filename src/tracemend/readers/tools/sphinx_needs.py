"""Read sphinx-needs items from the `needs.json` of a build, or from directives in reST."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile
from typing import Any, TypeAlias

from tracemend.core.errors import quoted
from tracemend.readers.documents.outline import Citation, Document
from tracemend.readers.tools.base import (
    CITES_FILE,
    PLACEHOLDER_TYPE,
    ToolFile,
    make_item,
    normalize_relation,
    to_text,
)

DEFAULT_TYPES = ("req", "spec", "impl", "test", "need")

_INTERNAL_FIELD = re.compile(
    r"id|title|type|content|description|(?:is|has|external|constraints|content|pre|post|section|id"
    r"|type|parent|full|title|jinja)_\w+|\w+_back|doctype|docname|lineno\w*|modifications|sections|layout"
    r"|style|template|hide|collapse|delete|target_id|signature"
)
# Only conf.py says which options are links, so in reST they are known by their names.
_LINK_OPTION = re.compile(
    r"links|parents?|(?:satisf|implement|verif|validat|refin|deriv|fulfil|cover|trace|realiz)"
    r"(?:s|es|ies|ied|ed|ls)(?:_\w+)?|tests|tested_by|reqs|specs|blocks|depends(?:_on)?"
)
_DIRECTIVE = re.compile(r"( *)\.\. ([\w:-]+)::(?: +(.*))?")
_OPTION = re.compile(r"^:([\w+-]+):(.*(?:\n +\S.*)*)", re.M)
_CONDITION = re.compile(r"\[.*\]")

_Need: TypeAlias = Mapping[str, Any]


def read_json(file: ToolFile) -> list[Document]:
    version = _current_version(file, json.loads(file.text))
    needs: Mapping[str, _Need] = version["needs"]
    fields = version.get("needs_schema", {}).get("properties", {})
    # Without a schema, a link option shows by the `_back` that goes with it.
    names = {name for need in needs.values() for name in need}
    links = {name for name in names if f"{name}_back" in names or name == "links"}
    links |= {name for name, schema in fields.items() if schema.get("field_type") == "links"}
    return _make_documents(
        file, {id: (need, f"need {quoted(id)}") for id, need in needs.items()}, links
    )


def read_directives(file: ToolFile) -> list[Document]:
    documents = []
    for need, line in _parse_directives(file.text.expandtabs().split("\n")):
        if need.get("id"):
            links = [name for name in need if _LINK_OPTION.fullmatch(name)]
            need |= {n: re.split(r"[;,|]", _CONDITION.sub("", need[n])) for n in links}
            documents += _make_documents(file, {need["id"]: (need, f"line {line}")}, links)
        elif need["type"] in DEFAULT_TYPES:
            file.skipped["needs without :id: (needs.json has them)"] += 1
    return documents


def _current_version(file: ToolFile, export: Mapping[str, Any]) -> Any:
    versions = export["versions"]
    if (current := export.get("current_version")) in versions:
        return versions[current]
    if len(versions) != 1:
        raise file.error(None, "current_version is not among its versions; build it again")
    return next(iter(versions.values()))


def _make_documents(
    file: ToolFile, needs: Mapping[str, tuple[_Need, str]], links: Collection[str]
) -> list[Document]:
    placeholders = {
        id: need for id, (need, _) in needs.items() if PLACEHOLDER_TYPE in (need.get("tags") or ())
    }
    cites = defaultdict(list)
    for citing, (need, _) in needs.items():
        for option in sorted(set(links) - {"parent_needs"}):  # which only says how they are nested
            for written in need.get(option) or ():
                # A link may carry a condition, or go to a part: `REQ_1.2`.
                cited = _CONDITION.sub("", written).strip()
                cited = cited if cited in needs else cited.partition(".")[0]
                if citing in placeholders:
                    cites[cited].append(_placeholder_citation(need))
                elif cited in placeholders:
                    cites[citing].append(_placeholder_citation(placeholders[cited]))
                else:
                    cites[citing].append(Citation(cited, normalize_relation(option)))
    return [
        make_item(
            identifier,
            title=need.get("title"),
            body=need.get("content") or need.get("description"),
            type=need.get("type", "need"),
            location=location,
            cites=cites[identifier],
            attributes=[
                (name, value)
                for name, value in need.items()
                if not (name in links or _INTERNAL_FIELD.fullmatch(name))
            ],
        )
        for identifier, (need, location) in needs.items()
        if identifier not in placeholders
    ]


def _placeholder_citation(need: _Need) -> Citation:
    """Return a citation of what a placeholder stands for: the path or id on its last line."""
    return Citation(
        to_text(need.get("content")).rpartition("\n")[2],
        CITES_FILE if CITES_FILE in need["tags"] else None,
    )


def _parse_directives(lines: list[str]) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each directive as a need, with its line, skipping those in comments and code blocks."""
    quoted_until = 0
    for at, line in enumerate(lines):
        found = _DIRECTIVE.fullmatch(line.rstrip())
        is_comment = not found and re.match(r" *\.\.(?: |$)", line)
        if at < quoted_until or not (found or is_comment or line.rstrip().endswith("::")):
            continue
        block = _indented_block(lines, at)
        if not found or found[2] in ("code", "code-block", "sourcecode"):
            quoted_until = at + 1 + len(block)
        elif not found[2].startswith("need") or found[2] == "need":
            head, _, content = ("\n" + textwrap.dedent("\n".join(block))).partition("\n\n")
            title = (found[3] or "") + head.partition("\n:")[0]
            options = {name: " ".join(value.split()) for name, value in _OPTION.findall(head)}
            yield options | {"type": found[2], "title": title, "content": content}, at + 1


def _indented_block(lines: list[str], at: int) -> list[str]:
    margin = " " * (len(lines[at]) - len(lines[at].lstrip()) + 1)
    below = (lines[number] for number in range(at + 1, len(lines)))
    return list(takewhile(lambda line: line.startswith(margin) or not line.strip(), below))
