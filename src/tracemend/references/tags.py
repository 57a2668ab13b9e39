"""Find and mask the markers by which requirement tools name a requirement in code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.readers.tools.base import OFT_ID, OFT_NAME, normalize_relation
from tracemend.references.commit_links import (
    COVERED_TYPE_SCHEMA,
    EXCLUSION_SCHEMA,
    DeclaredLinks,
)
from tracemend.references.ends import LinkEnds, Place, Tag, describe_origin
from tracemend.references.mentions import MentionFinder
from tracemend.references.requirement_ids import (
    IS_REVERT,
    NameIndex,
    find_dangling,
    is_tool_item,
)

_ID = r"[A-Za-z][\w./-]*+"
_GAP = r"[\s#*/!]*+"  # a marker may continue on the next line of its comment
_LOBSTER_ID = r"\w[\w.-]*+(?:@\w+)?"
_MARKERS = [
    # StrictDoc: @relation(REQ-1, REQ-2, scope=file, role=Test), and the older @sdoc[REQ-1]
    rf"@(?:relation|sdoc)[(\[{{](?P<closes>/)?{_GAP}(?P<ids>{_ID}(?: *,{_GAP}{_ID}(?!=))*+)"
    rf"(?: *,{_GAP}(?:scope=(?P<scope>\w+)|role=(?P<role>[\w-]+))){{0,2}}{_GAP}[)\]}}]",
    # OpenFastTrace: [impl->dsn~login~1], [dsn~lock~2->req~login~1>>impl,utest]
    rf"\[ *(?P<type>[A-Za-z]+)(?:~[\w.-]*~\d+)? *-> *(?P<ids>{OFT_ID}(?: *, *{OFT_ID})*+) *"
    r"(?:>>[A-Za-z, ]+)?\]",
    # sphinx-needs: the marker of sphinx-codelinks, and the role in a docstring
    rf"@need-ids: *(?P<ids>{_ID}(?: *, *{_ID})*+)",
    rf"(?P<is_role>:need:|\{{need\}})`(?:[^`<\n]*<)?(?P<ids>{_ID})>?`",
    # LOBSTER: lobster-trace: Pump.Stop@2, and the macro for GoogleTest
    rf"lobster-trace: *(?P<ids>{_LOBSTER_ID}(?: *, *{_LOBSTER_ID})*+)",
    rf'LOBSTER_TRACE\("(?P<ids>{_LOBSTER_ID}(?: *, *{_LOBSTER_ID})*+)"\)',
]
_MARKER_PATTERNS = [re.compile(marker) for marker in _MARKERS]
_SHORT_TAG = re.compile(rf"\[\[ *({OFT_NAME}):(\d+)\]\]")  # OpenFastTrace: [[login:1]]
_ANY_TYPE = "any"  # stands for the type that a short tag leaves out
_OPENS_COMMENT = re.compile(r"(?:#|//|/?\*|%|--) *$")
_CLASS_LINE = re.compile(r"\n *class [^#\n]*: *(?:#.*)?(?:\n *#.*)+\Z")
_EXCLUSION = re.compile(r"lobster-exclude: *((?:(?!\*/)[^\n])+)")
_MAY_HOLD_MARKER = (
    r"@relation|@sdoc|@need-ids|[:{]need[:}]`|~[0-9]|:[0-9]+\]\]|lobster-(?:trace|exclude):"
    r"|LOBSTER_TRACE"
)
_MASKED_PATTERNS = [
    *_MARKER_PATTERNS,
    _SHORT_TAG,
    _EXCLUSION,
    re.compile(rf"(?<![A-Za-z]){OFT_ID}"),
]
_NAME = re.compile(rf"(?<![@\w])(?:{OFT_ID}|\w[\w./-]*)")  # but not a version after `@`


class _Marker(NamedTuple):
    """One id in a marker."""

    name: str
    place: Place
    origin: str
    relation: str | None
    type: str | None  # the artifact type that OpenFastTrace's markers give
    is_role: bool  # of sphinx-needs, which may name a part: `R_STOP.dry`


def find_tags(
    sources: Artifacts, targets: Artifacts, ends: LinkEnds | None = None
) -> DeclaredLinks:
    """Return the links to documents that tools' markers declare. An outdated revision dangles."""
    ends = ends or LinkEnds(targets)
    tagged = targets.table.filter(
        ~is_tool_item(), pl.any_horizontal(pl.col("title", "body").str.contains(_MAY_HOLD_MARKER))
    ).select(*_MarkedText._fields[:-2], path=pl.col("paths").list.first(), is_revert=IS_REVERT)
    names = NameIndex(sources)
    full_names = _full_names_by_short_name(sources) if tagged.height else {}
    tags, types, cited, exclusions = [], [], [], []
    for text in map(_MarkedText._make, tagged.iter_rows()):
        exclusions += text.exclusions()
        for marker in text.markers(full_names):
            is_part = marker.is_role and marker.name not in names
            for name in names.expand(marker.name.split(".")[0] if is_part else marker.name):
                if marker.relation != "mentions":
                    cited.append((text.id, name))
                if source := names.find(name, text.collection):
                    tags.append(Tag(source, marker.place, marker.origin, marker.relation))
                    types.append(marker.type if marker.relation != "mentions" else None)

    located = ends.locate([tag.place for tag in tags] + [place for place, _ in exclusions])
    covered = [
        (tag.source, end, type)
        for tag, type, own in zip(tags, types, located, strict=False)
        for end in own
        if type
    ]
    excluded = [
        (end, reason)
        for (_, reason), own in zip(exclusions, located[len(tags) :], strict=True)
        for end in own
    ]
    others = NameIndex(targets.filter(pl.col("kind") == "document"))
    return DeclaredLinks(
        links=ends.to_links(tags),
        dangling=find_dangling(cited, names, others),
        covered_types=pl.DataFrame(covered, COVERED_TYPE_SCHEMA, orient="row"),
        exclusions=pl.DataFrame(excluded, EXCLUSION_SCHEMA, orient="row"),
    )


def blank_markers(text: str) -> str:
    """Overwrite the markers with spaces, so that the ids in them are not found a second time."""
    if re.search(_MAY_HOLD_MARKER, text):
        for pattern in _MARKER_PATTERNS:
            text = pattern.sub(lambda found: re.sub(r".", " ", found[0]), text)
    return text


def mask_tags(artifacts: Artifacts) -> Artifacts:
    """Remove markers and OpenFastTrace ids, whose words name the item. Lines stay in place."""

    def mask_text(text: str) -> str:
        for pattern in _MASKED_PATTERNS:
            text = pattern.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
        return text

    def mask_column(texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(_MAY_HOLD_MARKER).arg_true()
        return texts.clone().scatter(
            rows, pl.Series(map(mask_text, texts.gather(rows)), dtype=pl.String)
        )

    return artifacts.with_columns(
        *(mask_column(artifacts[name]) for name in ("title", "body", "diff"))
    )


class _MarkedText(NamedTuple):
    """A target that may hold markers."""

    id: str
    kind: str
    collection: str | None
    line: int | None
    title: str
    body: str
    path: str | None
    is_revert: bool

    def markers(self, full_names: Mapping[str, str]) -> list[_Marker]:
        """Return the markers in order. One that closes a range only completes its opening."""
        text = _expand_short_tags(f"{self.title}\n{self.body}", full_names)
        mentions = MentionFinder(self.path or "", text)
        markers: list[_Marker] = []
        open_ranges: dict[str, list[int]] = defaultdict(list)  # by name, indices of `markers`
        for at, column, found in _find_with_lines(text, *_MARKER_PATTERNS):
            fields = found.groupdict()
            scope, is_role = fields.get("scope"), bool(fields.get("is_role"))
            place = Place(self.id, None if scope == "file" else self._file_line(at))
            place = place._replace(is_for_class=scope == "class" or _opens_class(found))
            relation = normalize_relation(fields.get("role") or fields.get("type"))
            if self.kind == "commit":
                relation = "reverts" if self.is_revert else relation
            elif mentions.is_mention(at, column, column + len(found[0]), is_marker=not is_role):
                relation = "mentions"
            for name in (written.rstrip(".") for written in _NAME.findall(found["ids"])):
                if (scope == "range_end" or fields.get("closes")) and open_ranges[name]:
                    opening = markers[index := open_ranges[name].pop()]
                    whole_range = opening.place._replace(last_line=place.line)
                    markers[index] = opening._replace(place=whole_range)
                    continue
                if scope == "range_start" or found[0].startswith("@sdoc"):
                    open_ranges[name].append(len(markers))
                type = fields.get("type") if fields.get("type") != _ANY_TYPE else None
                markers.append(_Marker(name, place, self._origin(at), relation, type, is_role))
        return markers

    def exclusions(self) -> list[tuple[Place, str]]:
        """Return where `lobster-exclude` says that code needs no requirement, and its reasons."""
        found = _find_with_lines(f"\n{self.body}", _EXCLUSION) if self.kind != "commit" else ()
        return [
            (
                Place(self.id, self._file_line(at), is_for_class=_opens_class(match)),
                match[1].strip(),
            )
            for at, column, match in found
            if _OPENS_COMMENT.search(match.string, match.start() - min(column, 10), match.start())
        ]

    def _file_line(self, at: int) -> int | None:
        """Convert a line of the title and body together, where the title is line 0."""
        return (self.line or 1) + at - 1 if at else None

    def _origin(self, at: int) -> str:
        return describe_origin(self._file_line(at), is_commit=self.kind == "commit")


def _opens_class(marker: re.Match[str]) -> bool:
    """Whether this is how LOBSTER tags a Python class: below its first line, not above a method."""
    above = marker.string[max(0, marker.start() - 1000) : marker.start()]
    return marker[0].startswith("lobster") and bool(_CLASS_LINE.search(above))


def _find_with_lines(
    text: str, *patterns: re.Pattern[str]
) -> Iterator[tuple[int, int, re.Match[str]]]:
    """Yield the patterns' matches in order, each after its line and column, both from 0."""
    matches = (found for pattern in patterns for found in pattern.finditer(text))
    line = line_start = counted_to = 0
    for found in sorted(matches, key=re.Match.start):
        line += text.count("\n", counted_to, found.start())
        line_start = text.rfind("\n", counted_to, found.start()) + 1 or line_start
        counted_to = found.start()
        yield line, found.start() - line_start, found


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

    def expand(tag: re.Match[str]) -> str:
        name = full_names.get(tag[1])
        return f"[{_ANY_TYPE}->{name}~{tag[2]}]" if name else tag[0]

    return _SHORT_TAG.sub(expand, text)
