"""Find the ids of requirements where code, tests and other documents name them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.links import DECLARED
from tracemend.references.declared import DANGLING, Declarations
from tracemend.references.distinctive import Named, any_spelling, identity, named_ones, spelling_key
from tracemend.references.mask import replaced
from tracemend.references.roles import is_item, usual_relation

_BATCH = 2000  # targets whose lines are in memory at once
_REACH = 120  # characters before an id that can bear on it

# An id ends with its word or at a hump. REQ-12b and REQ-12.a are other ids than REQ-12.
_END = r"(?:[A-Za-z](?![a-z]))?+(?:(?![A-Za-z0-9]|[-.][A-Za-z]\b)|(?=[A-Z][a-z]))"
_IN_LONGER_ID = re.compile(r"(?<![A-Za-z0-9])(?!TEST|TC|VERIF|IMPL)[A-Z]+[-_]$")
_IN_TEST_NAME = re.compile(r"(?:(?<![A-Za-z])(?:test|TEST)|Test)(?:s?_\w*|[A-Z]\w*|)$")
_AFTER_CUE = re.compile(
    r"\b(?:implement(?:s|ed)?|verifies|satisfies|fulfill?s|covers|traces to|requirements?)"
    r"(?::? +\[?|\([\"'])(?:[\w.-]+\d[\"']?(?:,|,? and) *[\"']?)*$",
    re.IGNORECASE,
)


def find_markers(sources: Artifacts, targets: Artifacts) -> Declarations:
    """A declared link for each source that a target names, at the first line where it does.

    An id dangles if it is written just like those of some documents, and neither side has it.
    """
    if not len(targets) or not (nameable := named_ones(sources)):
        return _declarations([], [])
    by_key = defaultdict(list)
    for candidate in nameable:
        by_key[spelling_key(candidate.name)].append(candidate)
    pattern = any_spelling(nameable)
    whole_id = re.compile(f"(?>{pattern}){_END}", re.ASCII)

    shapes = {_shape(source.name) for source in nameable if source.is_document}
    links, lacking = [], []
    for line in _lines(targets, pattern):
        for match in whole_id.finditer(line["text"]):
            fitting = by_key.get(spelling_key(match[0]), [])
            source = _meant(fitting, match[0], line["collection"])
            if not _is_deliberate(
                match, source.name if source else match[0], needs_cue=line["is_item"]
            ):
                continue
            if source and not _is_itself(source, line):
                links.append((source.id, line["id"], line["relation"], line["origin"], False))
            elif not fitting and _shape(match[0]) in shapes:
                lacking.append((line["id"], match[0]))
    others = [*nameable, *named_ones(targets)] if lacking else []
    taken = {_unpadded(other.name) for other in others}
    return _declarations(links, [pair for pair in lacking if _unpadded(pair[1]) not in taken])


def mask_markers(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Both sides without the ids, and with every line where it was.

    This is wider than what declares a link: it takes any spelling of any id of their families.
    """
    if not (nameable := named_ones(sources)):
        return sources, targets
    # Within a word, an id starts only at a capital: `testReq12` has one, and `freq12` has none.
    starts = rf"(?:(?-u:\b)|(_)){any_spelling(nameable)}"
    humps = rf"([a-z0-9]){any_spelling(nameable, capitalised=True)}"
    anywhere = rf"(?:{starts}|{humps})(?:[A-Za-z](?-u:\b))?"

    def masked(side: Artifacts) -> Artifacts:
        return side.with_columns(
            *(replaced(side[n], anywhere, "${1}${2} ") for n in ("title", "body"))
        )

    return masked(sources), masked(targets)


def _declarations(
    links: Sequence[Sequence[Any]], lacking: Sequence[tuple[str, str]]
) -> Declarations:
    found = pl.DataFrame(links, DECLARED, orient="row")
    return Declarations(
        found.unique(["source", "target"], keep="first").sort("source", "target"),
        pl.DataFrame(lacking, DANGLING, orient="row"),
    )


def _unpadded(name: str) -> tuple[str, ...]:
    """Doorstop takes REQ1 for REQ001."""
    return tuple(part.lstrip("0") for part in spelling_key(name))


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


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
        **identity(),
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


def _meant(sources: list[Named], written: str, collection: str | None) -> Named | None:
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


def _is_itself(source: Named, target: dict[str, Any]) -> bool:
    """Also the file that holds a requirement, which lies among the targets of `--targets .`."""
    if not target["is_whole_file"]:
        return bool(target["own_id"] == source.name)
    is_same_text = not source.is_whole_file or target["digest"] == source.digest
    return bool(target["file"] == source.file and is_same_text)
