"""Find the ids of requirements where code, tests and other documents name them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file, unqualified_ids
from tracemend.core.links import DECLARED
from tracemend.read.documents.ids import distinctive, file_id
from tracemend.references.declared import Declarations
from tracemend.references.roles import is_item, usual_relation

_BATCH = 2000  # targets whose lines are in memory at once
_REACH = 120  # characters before an id that can bear on it

_PARTS = re.compile(r"[A-Za-z]+|[0-9]+")
_JOINT = r"[-_.\u2010-\u2013]"
_NUMBER = r"[0-9]+(?:[-_.][0-9]+)*"
# An id ends with its word or at a hump. REQ-12b and REQ-12.a are other ids than REQ-12.
_END = r"(?:[A-Za-z](?![a-z]))?+(?:(?![A-Za-z0-9]|[-.][A-Za-z]\b)|(?=[A-Z][a-z]))"
_IN_LONGER_ID = re.compile(r"(?<![A-Za-z0-9])(?!TEST|TC|VERIF|IMPL)[A-Z]+[-_]$")
_IN_TEST_NAME = re.compile(r"(?:(?<![A-Za-z])(?:test|TEST)|Test)(?:s?_\w*|[A-Z]\w*|)$")
_AFTER_CUE = re.compile(
    r"\b(?:implement(?:s|ed)?|verifies|satisfies|fulfill?s|covers|traces to|requirements?)"
    r"(?::? +\[?|\([\"'])(?:[\w.-]+\d[\"']?(?:,|,? and) *[\"']?)*$",
    re.IGNORECASE,
)


class _Source(NamedTuple):
    id: str
    collection: str | None
    is_document: bool
    file: str | None  # the name of the file that it is in
    digest: int
    is_whole_file: bool
    name: str  # the distinctive id by which others name it
    family: str


def find_markers(sources: Artifacts, targets: Artifacts) -> Declarations:
    """A declared link for each source that a target names, at the first line where it does.

    An id dangles if it is written just like those of some documents, and neither side has it.
    """
    if not len(targets) or not (nameable := _nameable(sources)):
        return _declarations([], [])
    by_key = defaultdict(list)
    for candidate in nameable:
        by_key[_key(candidate.name)].append(candidate)
    pattern = _pattern(nameable)
    whole_id = re.compile(f"(?>{pattern}){_END}", re.ASCII)

    shapes = {_shape(source.name) for source in nameable if source.is_document}
    links, lacking = [], []
    for line in _lines(targets, pattern):
        for match in whole_id.finditer(line["text"]):
            fitting = by_key.get(_key(match[0]), [])
            source = _meant(fitting, match[0], line["collection"])
            if not _is_deliberate(
                match, source.name if source else match[0], needs_cue=line["is_item"]
            ):
                continue
            if source and not _is_itself(source, line):
                links.append((source.id, line["id"], line["relation"], line["origin"], False))
            elif not fitting and _shape(match[0]) in shapes:
                lacking.append((line["id"], match[0]))
    taken = {_key(target.name) for target in _nameable(targets)} if lacking else set()
    return _declarations(
        links, [(holder, key) for holder, key in lacking if _key(key) not in taken]
    )


def mask_markers(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Both sides without the ids, and with every line where it was.

    This is wider than what declares a link: it takes any spelling of any id of their families.
    """
    if not (nameable := _nameable(sources)):
        return sources, targets
    # Within a word, an id starts only at a capital: `testReq12` has one, and `freq12` has none.
    starts = rf"(?:(?-u:\b)|(_)){_pattern(nameable)}"
    humps = rf"([a-z0-9]){_pattern(nameable, capitalised=True)}"
    anywhere = rf"(?:{starts}|{humps})(?:[A-Za-z](?-u:\b))?"

    def masked(texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(anywhere).arg_true()  # few, and the others need not be copied
        return texts.clone().scatter(
            rows, texts.gather(rows).str.replace_all(anywhere, "${1}${2} ")
        )

    return (
        sources.with_columns(masked(sources["title"]), masked(sources["body"])),
        targets.with_columns(masked(targets["title"]), masked(targets["body"])),
    )


def _declarations(
    links: Sequence[Sequence[Any]], lacking: Sequence[tuple[str, str]]
) -> Declarations:
    found = pl.DataFrame(links, DECLARED, orient="row")
    return Declarations(
        found.unique(["source", "target"], keep="first").sort("source", "target"),
        pl.DataFrame(lacking, {"target": pl.String, "key": pl.String}, orient="row"),
    )


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _identity() -> dict[str, pl.Expr]:
    """What shows two artifacts to be one, though they were read from different folders."""
    return {
        "file": pl.col("paths").list.first().str.split("/").list.last(),
        "digest": pl.col("body").hash(),
        "is_whole_file": is_whole_file(),
        "own_id": unqualified_ids(),
    }


def _nameable(sources: Artifacts) -> list[_Source]:
    rows = sources.table.select(
        "id", "collection", pl.col("kind") == "document", **_identity()
    ).rows()
    names = [file_id(own_id) if whole else own_id for *_, whole, own_id in rows]
    families = distinctive(names)
    return [
        _Source._make([*row[:-1], name, families[name]])
        for row, name in zip(rows, names, strict=True)
        if name in families
    ]


def _key(name: str) -> tuple[str, ...]:
    """The same for `SYS-REQ-12`, `sys_req_12` and `SysReq12`."""
    return tuple(_PARTS.findall(re.sub(r"(?<=[A-Z])[-_.](?=[A-Z])", "", name.upper())))


def _pattern(sources: Sequence[_Source], *, capitalised: bool = False) -> str:
    """Any id of these sources' families, in a syntax that polars and Python share."""
    families = {"[-_.]?".join(_PARTS.findall(source.family.upper())) for source in sources}
    starts = [
        # One letter and a number, with nothing between them, is a variable or a register.
        (f"{family[0]}(?i:{family[1:]})" if capitalised else f"(?i:{family})")
        + (_JOINT if len(family) == 1 else f"{_JOINT}?")
        for family in sorted(families, key=lambda family: (-len(family), family))
    ]
    return f"(?:{'|'.join(starts)}){_NUMBER}"


def _lines(targets: Artifacts, pattern: str) -> Iterator[dict[str, Any]]:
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
        relation=usual_relation(),
        is_item=is_item(),
        **_identity(),
    )
    for batch in naming.iter_slices(_BATCH):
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


def _meant(sources: list[_Source], written: str, collection: str | None) -> _Source | None:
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
    written, before = match[0], match.string[max(0, match.start() - _REACH) : match.start()]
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


def _is_itself(source: _Source, target: dict[str, Any]) -> bool:
    """Also the file that holds a requirement, which lies among the targets of `--targets .`."""
    if not target["is_whole_file"]:
        return bool(target["own_id"] == source.name)
    is_same_text = not source.is_whole_file or target["digest"] == source.digest
    return bool(target["file"] == source.file and is_same_text)
