"""Read sphinx-needs items from the `needs.json` of a build, or from reST or MyST."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any, TypeAlias

from tracemend.core.errors import quoted
from tracemend.readers.documents.outline import Citation, Document
from tracemend.readers.tools.base import (
    CITES_FILE,
    PLACEHOLDER_TYPE,
    ToolFile,
    citation_relation,
    find_fences,
    make_item,
    to_text,
)

DEFAULT_TYPES = ("req", "spec", "impl", "test", "need")

_INTERNAL_FIELD = re.compile(
    r"id|title|type|content|description|(?:is|has|external|constraints|content|pre|post|section|id"
    r"|type|parent|full|title|jinja)_\w+|\w+_back|doctype|docname|lineno\w*|modifications|sections|layout"
    r"|style|template|hide|collapse|delete|target_id|signature"
)
_NEVER_LINKS = ("tags", "status", "constraints", "parts", "arch", "variants")
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode")
_GENERATING_DIRECTIVES = ("list2need", "needimport", "needservice")
# Only conf.py says which options are links. These surely are, and any other may be that holds ids.
_LINK_OPTION = re.compile(
    r"links|parents?|(?:satisf|implement|verif|validat|refin|deriv|fulfil|cover|trace|realiz)"
    r"(?:s|es|ies|ied|ed|ls)(?:_\w+)?|tests|tested_by|reqs|specs|blocks|depends(?:_on)?"
)
_MAY_BE_ID = re.compile(r"(?=.*[\d_-]|[A-Z]{3})[A-Za-z][\w.-]*")
_MYST_DIRECTIVE = re.compile(r" *(`{3,}|~{3,}|:{3,})\{([\w:-]+)\}(.*)")
_DIRECTIVE = re.compile(r"( *)\.\. ([\w:-]+)::(?: +(.*))?")
_OPTION = re.compile(r"^:([\w+-]+):(.*(?:\n +\S.*)*)", re.M)
_CONDITION = re.compile(r"\[(?:[^\[\]]|\[[^\[\]]*\])*+\]")

_Need: TypeAlias = Mapping[str, Any]


def read_json(file: ToolFile) -> list[Document]:
    version = _current_version(file, json.loads(file.text))
    needs: Mapping[str, _Need] = version["needs"]
    fields = version.get("needs_schema", {}).get("properties", {})
    # Without a schema, a link option shows by the `_back` that goes with it, or by being a list.
    lists = {name for need in needs.values() for name in need if isinstance(need[name], list)}
    links = {name for name in lists if f"{name}_back" in lists or name == "links"}
    links |= {name for name, schema in fields.items() if schema.get("field_type") == "links"}
    unsure = set(filter(_may_be_link, lists - set(fields)))
    located = {id: (need, f"need {quoted(id)}") for id, need in needs.items()}
    return _make_documents(file, located, links, unsure)


def read_directives(file: ToolFile) -> list[Document]:
    return _read_needs(file, _parse_directives(file.text.expandtabs().split("\n")))


def read_myst(file: ToolFile) -> list[Document]:
    return _read_needs(file, _parse_myst_directives(file.text.split("\n")))


def _read_needs(file: ToolFile, directives: Iterable[tuple[dict[str, Any], int]]) -> list[Document]:
    directives, documents = list(directives), []
    types = {*DEFAULT_TYPES, *(need["type"] for need, _ in directives if need.get("id"))}
    for need, line in directives:
        if need["type"] in _GENERATING_DIRECTIVES:
            file.note_unread(line, f"only Sphinx runs {need['type']}; give the build's needs.json")
        elif need.get("id"):
            links = [name for name in need if _LINK_OPTION.fullmatch(name)]
            unsure = [name for name in need if _may_be_link(name)]
            located = {need["id"]: (need, f"line {line}")}
            documents += _make_documents(file, located, links, unsure)
        elif need["type"] in types:
            file.note_unread(line, "a need without :id:; add one, or give the build's needs.json")
    return documents


def _may_be_link(option: str) -> bool:
    return option not in _NEVER_LINKS and not _INTERNAL_FIELD.fullmatch(option)


def _listed_ids(value: Any, *, is_link: bool) -> list[str]:
    """Return the ids in an option, without conditions. Another option must hold nothing else."""
    parts = (
        value if isinstance(value, list) else re.split(r"[;,|]", _CONDITION.sub("", value or ""))
    )
    ids = list(filter(None, (_CONDITION.sub("", to_text(part)).strip() for part in parts)))
    return ids if is_link or all(map(_MAY_BE_ID.fullmatch, ids)) else []


def _current_version(file: ToolFile, export: Mapping[str, Any]) -> Any:
    versions = export["versions"]
    if (current := export.get("current_version")) in versions:
        return versions[current]
    if len(versions) != 1:
        raise file.error(None, "current_version is not among its versions; build it again")
    return next(iter(versions.values()))


def _make_documents(
    file: ToolFile,
    needs: Mapping[str, tuple[_Need, str]],
    links: Collection[str],
    unsure: Collection[str],
) -> list[Document]:
    """Make the items. The options in `unsure` stay attributes, and also cite what may be ids."""
    placeholders = {
        id: need for id, (need, _) in needs.items() if PLACEHOLDER_TYPE in (need.get("tags") or ())
    }
    cites = defaultdict(list)
    for citing, (need, _) in needs.items():
        for option in sorted({*links, *unsure} - {"parent_needs"}):  # which is only their nesting
            for written in _listed_ids(need.get(option), is_link=option in links):
                # A link may go to a part: `REQ_1.2`.
                cited = written if written in needs else written.partition(".")[0]
                if citing in placeholders:
                    cites[cited].append(_placeholder_citation(need))
                elif cited in placeholders:
                    cites[citing].append(_placeholder_citation(placeholders[cited]))
                else:
                    cites[citing].append(Citation(cited, citation_relation(option)))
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
        if not found or found[2] in _CODE_DIRECTIVES:
            quoted_until = at + 1 + len(block)
        elif _may_define_needs(found[2]):
            head, _, content = ("\n" + textwrap.dedent("\n".join(block))).partition("\n\n")
            title = (found[3] or "") + head.partition("\n:")[0]
            options = {name: " ".join(value.split()) for name, value in _OPTION.findall(head)}
            yield options | {"type": found[2], "title": title, "content": content}, at + 1


def _parse_myst_directives(lines: list[str]) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each directive as a need, with its line, skipping those in code blocks."""
    quoted_lines: set[int] = set()
    for fence in find_fences(lines):
        found = _MYST_DIRECTIVE.match(lines[fence.start])
        if not found or found[2] in _CODE_DIRECTIVES:
            quoted_lines.update(fence)
    starts = {at: found for at, line in enumerate(lines) if (found := _MYST_DIRECTIVE.match(line))}
    for at, found in starts.items():
        if at in quoted_lines or not _may_define_needs(found[2]):
            continue
        block = []
        for below in range(at + 1, len(lines)):
            if below in starts or lines[below].strip() == found[1]:
                break
            block.append(lines[below].strip())
        head = list(takewhile(_OPTION.match, block))
        options = {name: value.strip() for name, value in _OPTION.findall("\n".join(head))}
        content = "\n".join(block[len(head) :])
        yield options | {"type": found[2], "title": found[3], "content": content}, at + 1


def _may_define_needs(directive: str) -> bool:
    """Whether a directive is not one such as `needtable`, which only shows or changes needs."""
    return not directive.startswith("need") or directive in ("need", *_GENERATING_DIRECTIVES)


def _indented_block(lines: list[str], at: int) -> list[str]:
    margin = " " * (len(lines[at]) - len(lines[at].lstrip()) + 1)
    below = (lines[number] for number in range(at + 1, len(lines)))
    return list(takewhile(lambda line: line.startswith(margin) or not line.strip(), below))
