"""Find and mask the ids of requirements that stand in text or code without a tool's marker."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.references.commit_links import DANGLING_SCHEMA, DeclaredLinks
from tracemend.references.ends import LinkEnds, Place, Tag, describe_origin
from tracemend.references.id_ranges import IdSeries, read_range_end
from tracemend.references.masking import replace_all
from tracemend.references.mentions import MentionFinder
from tracemend.references.requirement_ids import (
    NamedArtifact,
    find_named_artifacts,
    id_pattern,
    identity_columns,
    is_tool_item,
    spelling_key,
)
from tracemend.references.tags import blank_markers

_BATCH_SIZE = 2000  # targets whose lines are in memory at once
_NEARBY_CHARS = 120  # how much text on each side of an id is examined

# An id ends at a word or camel-case boundary. REQ-12b and REQ-12.a are other ids than REQ-12.
_END_OF_ID = r"(?:[A-Za-z](?![a-z]))?+(?:(?![A-Za-z0-9]|[-.][A-Za-z]\b)|(?=[A-Z][a-z]))"
_IN_LONGER_ID = re.compile(r"(?<![A-Za-z0-9])(?!TEST|TC|VERIF|IMPL)[A-Z]+[-_]$")
_IN_TEST_NAME = re.compile(r"(?:(?<![A-Za-z])(?:test|TEST)|Test)(?:s?_\w*|[A-Z]\w*|)$")
_EXCEPTIONS = re.compile(r"[,( ]+(?:except|but not) [^;)]{1,120}")  # after a range
_AFTER_CUE = re.compile(
    r"\b(?:implement(?:s|ed)?|verifies|satisfies|fulfill?s|covers|traces to|requirements?)"
    r"(?::? +\[?|\([\"'])(?:[\w.-]+\d[\"']?(?:,|,? and) *[\"']?)*$",
    re.IGNORECASE,
)


def find_plain_ids(
    sources: Artifacts, targets: Artifacts, ends: LinkEnds | None = None
) -> DeclaredLinks:
    """Return a link for each place where a target names a source, in the order of the lines.

    An id is dangling if it is shaped like those of some documents, and neither side has it.
    """
    if not len(targets) or not (named := find_named_artifacts(sources)):
        return DeclaredLinks(DECLARED_SCHEMA.to_frame(), DANGLING_SCHEMA.to_frame())
    finder = _IdFinder(named)
    for target in _candidate_targets(targets, finder.pattern):
        finder.scan(target)
    others = [*named, *find_named_artifacts(targets)] if finder.missing else []
    taken = {_unpadded_key(other.name) for other in others}
    missing = [pair for pair in finder.missing if _unpadded_key(pair[1]) not in taken]
    return DeclaredLinks(
        (ends or LinkEnds(targets)).to_links(finder.tags),
        pl.DataFrame(missing, DANGLING_SCHEMA, orient="row"),
    )


def mask_plain_ids(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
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


class _IdFinder:
    """Collects the tags in targets, and the ids there that no source has."""

    def __init__(self, sources: Sequence[NamedArtifact]) -> None:
        self.tags: list[Tag] = []
        self.missing: list[tuple[str, str]] = []
        self.pattern, self._sources = id_pattern(sources), sources
        self._whole_id = re.compile(f"(?>{self.pattern}){_END_OF_ID}", re.ASCII)
        self._shapes = {_id_shape(source.name) for source in sources if source.is_document}
        self._by_key = defaultdict(list)
        for source in sources:
            self._by_key[spelling_key(source.name)].append(source)

    def scan(self, target: dict[str, Any]) -> None:
        text, is_commit = f"{target['title']}\n{target['body']}", target["kind"] == "commit"
        # A marker says more about its ids. It is read only for documents, and not in an item.
        has_markers = bool(self._shapes) and not target["is_item"]
        mentions = MentionFinder(target["path"] or "", blank_markers(text) if has_markers else text)
        for at in [*target["body_lines"], 0]:  # the title is line 0
            line = (target["line"] or 1) + at - 1 if at else None
            for name, start, end in self._ids_in(mentions.lines[at], target):
                is_mention = not is_commit and mentions.is_mention(at, start, end)
                candidates = self._by_key.get(spelling_key(name), [])
                source = _choose_source(candidates, name, target["collection"])
                if source and not _is_same_artifact(source, target):
                    origin = describe_origin(line, is_commit=is_commit)
                    # A mention is about no function, so its file need not be parsed.
                    place = Place(target["id"], None if is_mention else line)
                    self.tags.append(
                        Tag(source.id, place, origin, "mentions" if is_mention else None)
                    )
                elif not (candidates or is_mention) and _id_shape(name) in self._shapes:
                    self.missing.append((target["id"], name))

    def _ids_in(self, line: str, target: dict[str, Any]) -> Iterator[tuple[str, int, int]]:
        """Yield each id that a line names, with the start and end of it or of its range."""
        position = 0
        while match := self._whole_id.search(line, position):
            written, (start, position) = match[0], match.span()
            candidates = self._by_key.get(spelling_key(written), [])
            source = _choose_source(candidates, written, target["collection"])
            name = source.name if source else written
            before = line[max(0, start - _NEARBY_CHARS) : start]
            if not _is_deliberate(written, name, before, needs_cue=target["is_item"]):
                continue
            names = [written]
            if end := read_range_end(written, before, line[position : position + _NEARBY_CHARS]):
                position += end[1]
                names += [*self._series.between(written, end[0]), end[0]]
                if exceptions := _EXCEPTIONS.match(line, position):
                    left_out = self._whole_id.findall(exceptions[0])
                    names = [name for name in names if name not in left_out]
            yield from ((name, start, position) for name in names)

    @cached_property
    def _series(self) -> IdSeries:
        return IdSeries(source.name for source in self._sources)


def _unpadded_key(name: str) -> tuple[str, ...]:
    """Return a spelling key without zero padding, since Doorstop takes REQ1 for REQ001."""
    return tuple(part.lstrip("0") for part in spelling_key(name))


def _id_shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _candidate_targets(targets: Artifacts, pattern: str) -> Iterator[dict[str, Any]]:
    """Yield the targets that may name an id, with the `body_lines` that may, counted from 1."""
    matching = targets.table.filter(
        pl.any_horizontal(pl.col("title", "body").str.contains(pattern)),
    ).select(
        pl.col("id", "kind", "collection", "line", "body"),
        pl.col("title").str.replace_all("\n", " "),
        path=pl.col("paths").list.first(),
        is_item=is_tool_item(),
        **identity_columns(),
    )
    has_id = pl.col("body").str.split("\n").list.eval(pl.element().str.contains(pattern))
    for batch in matching.iter_slices(_BATCH_SIZE):
        lines = has_id.list.eval(pl.element().arg_true() + 1)
        yield from batch.with_columns(body_lines=lines).iter_rows(named=True)


def _choose_source(
    sources: list[NamedArtifact], written: str, collection: str | None
) -> NamedArtifact | None:
    """Return the one source that an id can mean. Among several, the target's own input wins."""
    if len(sources) > 1:
        sources = [source for source in sources if source.name == written] or sources
    if len(sources) > 1:
        sources = [source for source in sources if source.collection == collection]
    return sources[0] if len(sources) == 1 else None


def _is_deliberate(written: str, name: str, before: str, *, needs_cue: bool) -> bool:
    """Whether a written id is meant as a reference to the requirement `name`.

    `req_1` may be a variable, `pr-2` a style and `R-1` a subtraction, so those count only in a
    test's name or after a cue such as "implements". In a tool's item every id needs a cue, since
    `see REQ-1` is not among the links that the tool holds.
    """
    if needs_cue:
        return bool(_AFTER_CUE.search(before))
    if re.search(r"[A-Za-z0-9]", before[-1:]):
        return (
            written[0].isupper() and not before[-1].isupper() and bool(_IN_TEST_NAME.search(before))
        )
    if _IN_LONGER_ID.search(before):
        return False
    as_given = written == name and ("-" in written or "__" in written or not written.islower())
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
