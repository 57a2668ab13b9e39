"""Find the links to requirements that code, tests and other documents declare.

There are three kinds: an id mentioned in text, a tag in a requirement tool's syntax for code, and a
citation, which a tool's item or a sheet's row holds as data.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts, unqualified_ids
from tracemend.readers.tools.base import (
    CITES_FILE,
    CITES_KEYWORD,
    OFT_ID,
    OFT_NAME,
    normalize_relation,
)
from tracemend.references.commit_links import DANGLING_SCHEMA, DeclaredLinks
from tracemend.references.masking import replace_all
from tracemend.references.requirement_ids import (
    NamedArtifact,
    NameIndex,
    default_relation,
    find_dangling,
    find_named_artifacts,
    id_pattern,
    identity_columns,
    is_tool_item,
    spelling_key,
)

_BATCH_SIZE = 2000  # targets whose lines are in memory at once
_LOOKBACK_CHARS = 120  # how much text before an id is examined

# An id ends at a word or camel-case boundary. REQ-12b and REQ-12.a are other ids than REQ-12.
_END_OF_ID = r"(?:[A-Za-z](?![a-z]))?+(?:(?![A-Za-z0-9]|[-.][A-Za-z]\b)|(?=[A-Z][a-z]))"
_IN_LONGER_ID = re.compile(r"(?<![A-Za-z0-9])(?!TEST|TC|VERIF|IMPL)[A-Z]+[-_]$")
_IN_TEST_NAME = re.compile(r"(?:(?<![A-Za-z])(?:test|TEST)|Test)(?:s?_\w*|[A-Z]\w*|)$")
_AFTER_CUE = re.compile(
    r"\b(?:implement(?:s|ed)?|verifies|satisfies|fulfill?s|covers|traces to|requirements?)"
    r"(?::? +\[?|\([\"'])(?:[\w.-]+\d[\"']?(?:,|,? and) *[\"']?)*$",
    re.IGNORECASE,
)

_ID = r"[A-Za-z][\w./-]*+"
_GAP = r"[\s#*/!]*+"  # a tag may continue on the next line of its comment
_TAGS = [
    # StrictDoc: @relation(REQ-1, REQ-2, scope=file, role=Test), and the older @sdoc[REQ-1]
    rf"@(?:relation|sdoc)[(\[{{]{_GAP}(?P<ids>{_ID}(?:,{_GAP}{_ID}(?!=))*+)"
    rf"(?:,{_GAP}scope=\w+)?(?:,{_GAP}role=(?P<role>[\w-]+))?{_GAP}[)\]}}]",
    # OpenFastTrace: [impl->dsn~login~1], [dsn~lock~2->req~login~1>>impl,utest]
    rf"\[ *(?P<role>[A-Za-z]+)(?:~[\w.-]*~\d+)? *-> *(?P<ids>{OFT_ID}(?: *, *{OFT_ID})*+) *"
    r"(?:>>[A-Za-z, ]+)?\]",
    # sphinx-needs: the marker of sphinx-codelinks, and the role in a docstring
    rf"@need-ids: *(?P<ids>{_ID}(?: *, *{_ID})*+)",
    rf":need:`(?:[^`<\n]*<)?(?P<ids>{_ID})>?`",
]
_TAG_PATTERNS = [re.compile(tag) for tag in _TAGS]
_SHORT_TAG = re.compile(rf"\[\[ *({OFT_NAME}):(\d+)\]\]")  # OpenFastTrace: [[login:1]]
_MAY_HOLD_TAG = r"@relation|@sdoc|@need-ids|:need:`|~[0-9]|:[0-9]+\]\]"
_NAME = re.compile(rf"{OFT_ID}|{_ID}")
_MASKED_PATTERNS = [*_TAG_PATTERNS, _SHORT_TAG, re.compile(rf"(?<![A-Za-z]){OFT_ID}")]


def find_id_mentions(sources: Artifacts, targets: Artifacts) -> DeclaredLinks:
    """Return a link for each source that a target names, at the first line where it does.

    An id is dangling if it is shaped like those of some documents, and neither side has it.
    """
    if not len(targets) or not (named := find_named_artifacts(sources)):
        return _to_declared_links([], [])
    by_key = defaultdict(list)
    for candidate in named:
        by_key[spelling_key(candidate.name)].append(candidate)
    pattern = id_pattern(named)
    whole_id = re.compile(f"(?>{pattern}){_END_OF_ID}", re.ASCII)

    shapes = {_id_shape(source.name) for source in named if source.is_document}
    links, missing = [], []
    for line in _candidate_lines(targets, pattern):
        for match in whole_id.finditer(line["text"]):
            candidates = by_key.get(spelling_key(match[0]), [])
            source = _choose_source(candidates, match[0], line["collection"])
            name = source.name if source else match[0]
            if not _is_deliberate(match, name, needs_cue=line["is_item"]):
                continue
            if source and not _is_same_artifact(source, line):
                links.append((source.id, line["id"], line["relation"], line["origin"], False))
            elif not candidates and _id_shape(match[0]) in shapes:
                missing.append((line["id"], match[0]))
    others = [*named, *find_named_artifacts(targets)] if missing else []
    taken = {_unpadded_key(other.name) for other in others}
    return _to_declared_links(
        links, [pair for pair in missing if _unpadded_key(pair[1]) not in taken]
    )


def find_tags(sources: Artifacts, targets: Artifacts) -> DeclaredLinks:
    """Return the links to documents that tools' tags declare. An outdated revision is dangling."""
    tagged = targets.table.filter(
        ~is_tool_item(), pl.any_horizontal(pl.col("title", "body").str.contains(_MAY_HOLD_TAG))
    ).select("id", "kind", "collection", "line", "title", "body", relation=default_relation())
    names, links, cited = NameIndex(sources), [], []
    full_names = _full_names_by_short_name(sources) if tagged.height else {}
    for target, kind, collection, first_line, title, body, default in tagged.iter_rows():
        text = _expand_short_tags(f"{title}\n{body}", full_names)
        for line, name, role in sorted(_iter_tags(text), key=lambda tag: tag[0]):
            cited.append((target, name))
            if source := names.find(name, collection):
                if kind == "commit":
                    origin = "message" if line else "subject"
                else:
                    origin = f"line {(first_line or 1) + line - 1}" if line else "title"
                relation = default if default == "reverts" else normalize_relation(role) or default
                links.append((source, target, relation, origin, False))
    others = NameIndex(targets.filter(pl.col("kind") == "document"))
    return DeclaredLinks(
        pl.DataFrame(links, DECLARED_SCHEMA, orient="row"), find_dangling(cited, names, others)
    )


def find_citation_links(sources: Artifacts, targets: Artifacts) -> DeclaredLinks:
    """Return the links that tools' items and sheets' rows hold, on whichever side."""
    left, right = _CitationIndex(sources), _CitationIndex(targets)
    upward = [
        (other, citing, how, citing) for citing, other, how in _resolve_citations(right, left)
    ]
    # Where one tree is given on both sides, a link would come out a second time, upside down.
    seen = {(right.identities[target], left.identities[source]) for source, target, *_ in upward}
    downward = [
        (citing, other, how, citing)
        for citing, other, how in _resolve_citations(left, right)
        if (left.identities[citing], right.identities[other]) not in seen
    ]
    columns = dict.fromkeys(("source", "target", "relation", "citing"), pl.String)
    found = pl.DataFrame(upward + downward, columns, orient="row")
    linked = targets.table.filter(pl.col("id").is_in(found["target"].implode()))
    links = found.join(
        linked.select(target="id", default=default_relation()), "target", maintain_order="left"
    ).with_columns(
        relation=pl.coalesce("relation", "default"),
        origin="link in " + pl.col("citing"),
        inherited=False,
    )
    cited = ((citing, name) for citing, _, name, _ in left.cites + right.cites)
    return DeclaredLinks(
        links.select(*DECLARED_SCHEMA).sort(pl.col("relation") == "mentions", maintain_order=True),
        find_dangling(cited, left.names, right.names),
    )


def mask_id_mentions(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Return both sides without the ids, keeping every line where it was.

    This is wider than what declares a link: it removes any spelling of any id of their families.
    """
    if not (named := find_named_artifacts(sources)):
        return sources, targets
    # Within a word, an id starts only at a capital: `testReq12` has one, and `freq12` has none.
    starts = rf"(?:(?-u:\b)|(_)){id_pattern(named)}"
    in_camel_case = rf"([a-z0-9]){id_pattern(named, capitalised=True)}"
    anywhere = rf"(?:{starts}|{in_camel_case})(?:[A-Za-z](?-u:\b))?"

    def mask(side: Artifacts) -> Artifacts:
        return side.with_columns(
            *(replace_all(side[n], anywhere, "${1}${2} ") for n in ("title", "body"))
        )

    return mask(sources), mask(targets)


def mask_tags(artifacts: Artifacts) -> Artifacts:
    """Remove tags and OpenFastTrace ids, whose words name the item. Lines stay in place."""

    def mask_text(text: str) -> str:
        for pattern in _MASKED_PATTERNS:
            text = pattern.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
        return text

    def mask_column(texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(_MAY_HOLD_TAG).arg_true()
        return texts.clone().scatter(
            rows, pl.Series(map(mask_text, texts.gather(rows)), dtype=pl.String)
        )

    return artifacts.with_columns(
        *(mask_column(artifacts[name]) for name in ("title", "body", "diff"))
    )


def _to_declared_links(
    links: Sequence[Sequence[Any]], missing: Sequence[tuple[str, str]]
) -> DeclaredLinks:
    found = pl.DataFrame(links, DECLARED_SCHEMA, orient="row")
    return DeclaredLinks(
        found.unique(["source", "target"], keep="first").sort("source", "target"),
        pl.DataFrame(missing, DANGLING_SCHEMA, orient="row"),
    )


def _unpadded_key(name: str) -> tuple[str, ...]:
    """Return a spelling key without zero padding, since Doorstop takes REQ1 for REQ001."""
    return tuple(part.lstrip("0") for part in spelling_key(name))


def _id_shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _candidate_lines(targets: Artifacts, pattern: str) -> Iterator[dict[str, Any]]:
    """Yield the lines that may name an id, with the relation and origin of a link from there."""
    is_commit = pl.col("kind") == "commit"
    number = pl.col("line").fill_null(1) + pl.int_range(pl.len()).over("id")
    matching = targets.table.filter(
        pl.any_horizontal(pl.col("title", "body").str.contains(pattern)),
    ).select(
        "id",
        "kind",
        "collection",
        "line",
        "title",
        "body",
        relation=default_relation(),
        is_item=is_tool_item(),
        **identity_columns(),
    )
    for batch in matching.iter_slices(_BATCH_SIZE):
        details = batch.drop("body")
        lines = (
            batch.select("id", "kind", "line", text=pl.col("body").str.split("\n"))
            .explode("text")
            .select(
                "id",
                "text",
                origin=pl.when(is_commit)
                .then(pl.lit("message"))
                .otherwise(pl.format("line {}", number)),
            )
        )
        titles = details.select(
            "id",
            text="title",
            origin=pl.when(is_commit).then(pl.lit("subject")).otherwise(pl.lit("title")),
        )
        found = pl.concat([lines, titles]).filter(pl.col("text").str.contains(pattern))
        yield from found.join(details, "id", maintain_order="left").iter_rows(named=True)


def _choose_source(
    sources: list[NamedArtifact], written: str, collection: str | None
) -> NamedArtifact | None:
    """Return the one source that an id can mean. Among several, the target's own input wins."""
    if len(sources) > 1:
        sources = [source for source in sources if source.name == written] or sources
    if len(sources) > 1:
        sources = [source for source in sources if source.collection == collection]
    return sources[0] if len(sources) == 1 else None


def _is_deliberate(match: re.Match[str], name: str, *, needs_cue: bool) -> bool:
    """Whether a match is meant as a reference to the requirement `name`.

    `req_1` may be a variable, `pr-2` a style and `R-1` a subtraction, so those count only in a
    test's name or after a cue such as "implements". In a tool's item every id needs a cue, since
    `see REQ-1` is not among the links that the tool holds.
    """
    written = match[0]
    before = match.string[max(0, match.start() - _LOOKBACK_CHARS) : match.start()]
    if needs_cue:
        return bool(_AFTER_CUE.search(before))
    if re.search(r"[A-Za-z0-9]", before[-1:]):
        return (
            written[0].isupper() and not before[-1].isupper() and bool(_IN_TEST_NAME.search(before))
        )
    if _IN_LONGER_ID.search(before):
        return False
    as_given = written == name and ("-" in written or not written.islower())
    in_capitals = written[:-1].isupper() and written.isalnum() == name.isalnum()
    if (as_given or in_capitals) and not re.fullmatch(r"\w\W\d", written):
        return True
    return bool(_IN_TEST_NAME.search(before) or _AFTER_CUE.search(before))


def _is_same_artifact(source: NamedArtifact, target: dict[str, Any]) -> bool:
    """Whether a target is the source itself or its file, as happens with `--targets .`."""
    if not target["is_whole_file"]:
        return bool(target["own_id"] == source.name)
    is_same_text = not source.is_whole_file or target["digest"] == source.digest
    return bool(target["file"] == source.file and is_same_text)


def _full_names_by_short_name(sources: Artifacts) -> dict[str, str]:
    """Return `type~name` for each name that is unambiguous in a short tag.

    The tag leaves the type and a prefix of the name to OpenFastTrace's configuration. Of several
    types it means the one that needs code, which is any needed type that no item has.
    """
    items = sources.table.select(unqualified_ids(), "attributes").filter(
        pl.first().str.contains(f"^{OFT_ID}$")
    )
    types = {identifier.partition("~")[0] for identifier in items.to_series()}
    candidates: dict[str, dict[str, bool]] = defaultdict(dict)
    for identifier, attributes in items.iter_rows():
        needs = " ".join(field["value"] for field in attributes or () if field["name"] == "Needs")
        needs_code = not types.issuperset(re.findall(r"\w+", needs))
        kind, name, _ = identifier.split("~")
        parts = name.split(".")
        for at in range(len(parts)):
            candidates[".".join(parts[at:])][f"{kind}~{name}"] = needs_code
    chosen = {
        short: [
            name for name, needs_code in full_names.items() if needs_code or len(full_names) == 1
        ]
        for short, full_names in candidates.items()
    }
    return {short: names[0] for short, names in chosen.items() if len(names) == 1}


def _expand_short_tags(text: str, full_names: Mapping[str, str]) -> str:
    """Rewrite short tags as long ones with a neutral role."""
    return _SHORT_TAG.sub(
        lambda tag: f"[any->{full_names[tag[1]]}~{tag[2]}]" if tag[1] in full_names else tag[0],
        text,
    )


def _iter_tags(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Yield the line (from 0), the id and the role for each id in a tag."""
    for pattern in _TAG_PATTERNS:
        line = counted_to = 0
        for found in pattern.finditer(text):
            line += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            for name in _NAME.findall(found["ids"]):
                yield line, name.rstrip("."), found.groupdict().get("role")


class _CitationIndex:
    """One side's citations, and its artifacts by name."""

    def __init__(self, artifacts: Artifacts) -> None:
        self.names, self._table = NameIndex(artifacts), artifacts.table
        # A path that is still as written was not found among the other side's files.
        self.cites: list[tuple[str, str | None, str, str | None]] = (
            artifacts.table.filter(pl.col("cites").list.len() > 0, kind="document")
            .select("collection", "cites", citing="id")
            .explode("cites")
            .unnest("cites")
            .filter(~pl.col("relation").is_in([CITES_FILE, CITES_KEYWORD]).fill_null(False))
            .select("citing", "collection", "id", "relation")
            .rows()
        )

    @cached_property
    def identities(self) -> dict[str, int]:
        """A hash for each id, equal for one document that was read on both sides."""
        same = pl.struct(unqualified_ids(), "title", "body").hash()
        return dict(self._table.select("id", same.alias("same")).iter_rows())


def _resolve_citations(
    own: _CitationIndex, other: _CitationIndex
) -> Iterator[tuple[str, str, str | None]]:
    """Yield citing id, cited id and relation for each citation of the other side's documents."""
    for citing, collection, name, relation in own.cites:
        if (found := other.names.find(name, collection)) is None:
            continue
        # Two files can both number from 1. A link then stays within its own.
        may_be_own = own.names.has_exact(name) or not other.names.has_exact(name)
        own_match = own.names.find(name, collection) if may_be_own else None
        is_another = own_match and own.identities[own_match] != other.identities[found]
        if not is_another and own.identities[citing] != other.identities[found]:
            yield citing, found, relation
