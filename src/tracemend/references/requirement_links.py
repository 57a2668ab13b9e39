"""Find the ids of requirements where code, tests and other documents name them."""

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

# MERGED:
# Find the ids of requirements where code, tests and other documents name them.

_BATCH_SIZE = 2000  # targets whose lines are in memory at once
_LOOKBACK_CHARS = 120  # characters before an id that can bear on it

# An id ends with its word or at a hump. REQ-12b and REQ-12.a are other ids than REQ-12.
_END_OF_ID = r"(?:[A-Za-z](?![a-z]))?+(?:(?![A-Za-z0-9]|[-.][A-Za-z]\b)|(?=[A-Z][a-z]))"
_IN_LONGER_ID = re.compile(r"(?<![A-Za-z0-9])(?!TEST|TC|VERIF|IMPL)[A-Z]+[-_]$")
_IN_TEST_NAME = re.compile(r"(?:(?<![A-Za-z])(?:test|TEST)|Test)(?:s?_\w*|[A-Z]\w*|)$")
_AFTER_CUE = re.compile(
    r"\b(?:implement(?:s|ed)?|verifies|satisfies|fulfill?s|covers|traces to|requirements?)"
    r"(?::? +\[?|\([\"'])(?:[\w.-]+\d[\"']?(?:,|,? and) *[\"']?)*$",
    re.IGNORECASE,
)


def find_id_mentions(sources: Artifacts, targets: Artifacts) -> DeclaredLinks:
    """A declared link for each source that a target names, at the first line where it does.

    An id dangles if it is written just like those of some documents, and neither side has it.
    """
    if not len(targets) or not (nameable := find_named_artifacts(sources)):
        return _to_declared_links([], [])
    by_key = defaultdict(list)
    for candidate in nameable:
        by_key[spelling_key(candidate.name)].append(candidate)
    pattern = id_pattern(nameable)
    whole_id = re.compile(f"(?>{pattern}){_END_OF_ID}", re.ASCII)

    shapes = {_id_shape(source.name) for source in nameable if source.is_document}
    links, lacking = [], []
    for line in _candidate_lines(targets, pattern):
        for match in whole_id.finditer(line["text"]):
            fitting = by_key.get(spelling_key(match[0]), [])
            source = _choose_source(fitting, match[0], line["collection"])
            if not _is_deliberate(
                match, source.name if source else match[0], needs_cue=line["is_item"]
            ):
                continue
            if source and not _is_same_artifact(source, line):
                links.append((source.id, line["id"], line["relation"], line["origin"], False))
            elif not fitting and _id_shape(match[0]) in shapes:
                lacking.append((line["id"], match[0]))
    others = [*nameable, *find_named_artifacts(targets)] if lacking else []
    taken = {_unpadded_key(other.name) for other in others}
    return _to_declared_links(
        links, [pair for pair in lacking if _unpadded_key(pair[1]) not in taken]
    )


def mask_id_mentions(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Both sides without the ids, and with every line where it was.

    This is wider than what declares a link: it takes any spelling of any id of their families.
    """
    if not (nameable := find_named_artifacts(sources)):
        return sources, targets
    # Within a word, an id starts only at a capital: `testReq12` has one, and `freq12` has none.
    starts = rf"(?:(?-u:\b)|(_)){id_pattern(nameable)}"
    humps = rf"([a-z0-9]){id_pattern(nameable, capitalised=True)}"
    anywhere = rf"(?:{starts}|{humps})(?:[A-Za-z](?-u:\b))?"

    def masked(side: Artifacts) -> Artifacts:
        return side.with_columns(
            *(replace_all(side[n], anywhere, "${1}${2} ") for n in ("title", "body"))
        )

    return masked(sources), masked(targets)


def _to_declared_links(
    links: Sequence[Sequence[Any]], lacking: Sequence[tuple[str, str]]
) -> DeclaredLinks:
    found = pl.DataFrame(links, DECLARED_SCHEMA, orient="row")
    return DeclaredLinks(
        found.unique(["source", "target"], keep="first").sort("source", "target"),
        pl.DataFrame(lacking, DANGLING_SCHEMA, orient="row"),
    )


def _unpadded_key(name: str) -> tuple[str, ...]:
    """Doorstop takes REQ1 for REQ001."""
    return tuple(part.lstrip("0") for part in spelling_key(name))


def _id_shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _candidate_lines(targets: Artifacts, pattern: str) -> Iterator[dict[str, Any]]:
    """The few lines that may name an id, each with what a link from there would say."""
    is_commit = pl.col("kind") == "commit"
    number = pl.col("line").fill_null(1) + pl.int_range(pl.len()).over("id")
    naming = targets.table.filter(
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
    for batch in naming.iter_slices(_BATCH_SIZE):
        about = batch.drop("body")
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
        titles = about.select(
            "id",
            text="title",
            origin=pl.when(is_commit).then(pl.lit("subject")).otherwise(pl.lit("title")),
        )
        found = pl.concat([lines, titles]).filter(pl.col("text").str.contains(pattern))
        yield from found.join(about, "id", maintain_order="left").iter_rows(named=True)


def _choose_source(
    sources: list[NamedArtifact], written: str, collection: str | None
) -> NamedArtifact | None:
    """The one source that an id can mean. Where several have it, the target's own input wins."""
    if len(sources) > 1:
        sources = [source for source in sources if source.name == written] or sources
    if len(sources) > 1:
        sources = [source for source in sources if source.collection == collection]
    return sources[0] if len(sources) == 1 else None


def _is_deliberate(match: re.Match[str], name: str, *, needs_cue: bool) -> bool:
    """`req_1` may be a variable, `pr-2` a style and `R-1` a sum: those need a test or a cue.

    So does any id in a tool's item, where `see REQ-1` is not among the links that the tool holds.
    """
    written, before = (
        match[0],
        match.string[max(0, match.start() - _LOOKBACK_CHARS) : match.start()],
    )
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
    """Also the file that holds a requirement, which lies among the targets of `--targets .`."""
    if not target["is_whole_file"]:
        return bool(target["own_id"] == source.name)
    is_same_text = not source.is_whole_file or target["digest"] == source.digest
    return bool(target["file"] == source.file and is_same_text)


# MERGED:
# The markers that requirement tools define for code. Any id can stand in one.

_ID = r"[A-Za-z][\w./-]*+"
_GAP = r"[\s#*/!]*+"  # a marker may go on in the next line of its comment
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


def find_tags(sources: Artifacts, targets: Artifacts) -> DeclaredLinks:
    """The sources are documents. A tag for an earlier revision of an item dangles."""
    tagged = targets.table.filter(
        ~is_tool_item(), pl.any_horizontal(pl.col("title", "body").str.contains(_MAY_HOLD_TAG))
    ).select("id", "kind", "collection", "line", "title", "body", relation=default_relation())
    names, links, cited = NameIndex(sources), [], []
    in_full = _full_names_by_short_name(sources) if tagged.height else {}
    for target, kind, collection, first, title, body, usual in tagged.iter_rows():
        text = _expand_short_tags(f"{title}\n{body}", in_full)
        for line, name, role in sorted(_iter_tags(text), key=lambda tag: tag[0]):
            cited.append((target, name))
            if source := names.find(name, collection):
                origins = ("title", f"line {(first or 1) + line - 1}")
                origin = (("subject", "message") if kind == "commit" else origins)[line > 0]
                relation = usual if usual == "reverts" else normalize_relation(role) or usual
                links.append((source, target, relation, origin, False))
    others = NameIndex(targets.filter(pl.col("kind") == "document"))
    return DeclaredLinks(
        pl.DataFrame(links, DECLARED_SCHEMA, orient="row"), find_dangling(cited, names, others)
    )


def mask_tags(artifacts: Artifacts) -> Artifacts:
    """Without tags and OpenFastTrace ids, whose words name the item. Lines stay in place."""

    def blanked(text: str) -> str:
        for pattern in _MASKED_PATTERNS:
            text = pattern.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
        return text

    def masked(texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(_MAY_HOLD_TAG).arg_true()
        return texts.clone().scatter(
            rows, pl.Series(map(blanked, texts.gather(rows)), dtype=pl.String)
        )

    return artifacts.with_columns(*(masked(artifacts[name]) for name in ("title", "body", "diff")))


def _full_names_by_short_name(sources: Artifacts) -> dict[str, str]:
    """`type~name` for each name that a short tag can only mean in one way.

    The tag leaves the type and a prefix of the name to OpenFastTrace's configuration. Of several
    types it means the one that needs code, which is whatever no item is.
    """
    items = sources.table.select(unqualified_ids(), "attributes").filter(
        pl.first().str.contains(f"^{OFT_ID}$")
    )
    types = {identifier.partition("~")[0] for identifier in items.to_series()}
    fitting: dict[str, dict[str, bool]] = defaultdict(dict)
    for identifier, attributes in items.iter_rows():
        needs = " ".join(field["value"] for field in attributes or () if field["name"] == "Needs")
        needs_code = not types.issuperset(re.findall(r"\w+", needs))
        kind, name, _ = identifier.split("~")
        parts = name.split(".")
        for at in range(len(parts)):
            fitting[".".join(parts[at:])][f"{kind}~{name}"] = needs_code
    meant = {
        short: [name for name, needs_code in fits.items() if needs_code or len(fits) == 1]
        for short, fits in fitting.items()
    }
    return {short: names[0] for short, names in meant.items() if len(names) == 1}


def _expand_short_tags(text: str, in_full: Mapping[str, str]) -> str:
    """With short tags as long ones, whose role says nothing."""
    return _SHORT_TAG.sub(
        lambda tag: f"[any->{in_full[tag[1]]}~{tag[2]}]" if tag[1] in in_full else tag[0], text
    )


def _iter_tags(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Each id in a tag, with the tag's line, from 0, and its role."""
    for pattern in _TAG_PATTERNS:
        line = counted_to = 0
        for found in pattern.finditer(text):
            line += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            for name in _NAME.findall(found["ids"]):
                yield line, name.rstrip("."), found.groupdict().get("role")


# MERGED:
# The links that requirement tools and sheets hold, whichever end holds them.


class _CitationIndex:
    def __init__(self, artifacts: Artifacts) -> None:
        self.names, self._table = NameIndex(artifacts), artifacts.table
        # A path that is still as written was not found among the other side's files.
        self.cites: list[tuple[str, str | None, str, str | None]] = (
            artifacts.table.filter(pl.col("cites").list.len() > 0, kind="document")
            .select("collection", "cites", holder="id")
            .explode("cites")
            .unnest("cites")
            .filter(~pl.col("relation").is_in([CITES_FILE, CITES_KEYWORD]).fill_null(False))
            .select("holder", "collection", "id", "relation")
            .rows()
        )

    @cached_property
    def identities(self) -> dict[str, int]:
        """Equal for one document that was read on both sides."""
        same = pl.struct(unqualified_ids(), "title", "body").hash()
        return dict(self._table.select("id", same.alias("same")).iter_rows())


def find_citation_links(sources: Artifacts, targets: Artifacts) -> DeclaredLinks:
    left, right = _CitationIndex(sources), _CitationIndex(targets)
    upward = [
        (other, holder, how, holder) for holder, other, how in _resolve_citations(right, left)
    ]
    # Where one tree is given on both sides, a link would come out a second time, upside down.
    seen = {(right.identities[target], left.identities[source]) for source, target, *_ in upward}
    downward = [
        (holder, other, how, holder)
        for holder, other, how in _resolve_citations(left, right)
        if (left.identities[holder], right.identities[other]) not in seen
    ]
    columns = dict.fromkeys(("source", "target", "relation", "holder"), pl.String)
    found = pl.DataFrame(upward + downward, columns, orient="row")
    linked = targets.table.filter(pl.col("id").is_in(found["target"].implode()))
    links = found.join(
        linked.select(target="id", usual=default_relation()), "target", maintain_order="left"
    ).with_columns(
        relation=pl.coalesce("relation", "usual"),
        origin="link in " + pl.col("holder"),
        inherited=False,
    )
    cited = ((holder, name) for holder, _, name, _ in left.cites + right.cites)
    return DeclaredLinks(
        links.select(*DECLARED_SCHEMA).sort(pl.col("relation") == "mentions", maintain_order=True),
        find_dangling(cited, left.names, right.names),
    )


def _resolve_citations(
    own: _CitationIndex, other: _CitationIndex
) -> Iterator[tuple[str, str, str | None]]:
    """Each of one side's cites that means a document of the other."""
    for holder, collection, name, relation in own.cites:
        if (found := other.names.find(name, collection)) is None:
            continue
        # Two files can both number from 1. A link then stays within its own.
        is_rival = own.names.has_exact(name) or not other.names.has_exact(name)
        nearer = own.names.find(name, collection) if is_rival else None
        is_another = nearer and own.identities[nearer] != other.identities[found]
        if not is_another and own.identities[holder] != other.identities[found]:
            yield holder, found, relation
