"""Find the ids of requirements where code, tests and other documents name them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.links import DECLARED
from tracemend.read.documents.ids import distinctive

_PARTS = re.compile(r"[A-Za-z]+|[0-9]+")
# Lines of generated data can be very long, and what bears on an id stands right before it.
_REACH = 80
_IN_TEST_NAME = re.compile(r"(?:(?<![A-Za-z])(?:test|TEST)|Test)(?:s?_\w*|[A-Z]\w*|)$")
_AFTER_CUE = re.compile(
    r"\b(?:implement|verif|satisf|fulfil|cover|trace|requirement)[a-z]*(?: to)?[:\s(\[\"']+"
    r"(?:[\w.-]+\d[\"']?(?:,|,? and) *[\"']?)*$",
    re.IGNORECASE,
)
_AFTER_OTHER_PREFIX = re.compile(r"(?<![A-Za-z0-9])(?!TEST[-_])[A-Z]+[-_]$")
_TEST_PATH = (
    r"(?i:(?:^|[/_. -])(?:(?:unit)?tests?|testing|testcases?|e2e)(?:[/_. 0-9-]|$))"
    r"|(?:^|/)[Tt]est[A-Z]|[a-z0-9](?:Tests?|TestCase|IT)\.|[._]spec\.(?:[cm]?[jt]sx?|rb)$|\.feature$"
)
_TEST_CODE = (
    r"(?m)^[ \t]*(?:@Test\b|\[(?:Test|TestMethod|Fact)\]|TEST(?:_[FP])?\(|(?:async )?def test_)"
)


@dataclass(frozen=True)
class _Named:
    """A source, and the distinctive id by which others can name it."""

    id: str
    name: str
    family: str
    collection: str | None
    is_file: bool


def find_markers(sources: Artifacts, targets: Artifacts) -> pl.DataFrame:
    """A declared link for each source that a document names, at the first place where it does."""
    if not (named := _named(sources)):
        return DECLARED.to_frame()
    by_key = defaultdict(list)
    for source in named:
        by_key[_key(source.name)].append(source)
    pattern = _pattern(named)
    # Nothing may follow that would make it another id: REQ-12.1, REQ-12ab.
    whole = re.compile(rf"(?>{pattern})(?![0-9a-z]|[A-Z](?![a-z]))", re.ASCII)

    links = []
    for target, own, collection, relation, origin, line in _lines(targets, pattern).iter_rows():
        for match in _mentions(whole, line):
            source = _meant(by_key.get(_key(match[0]), []), match[0], collection)
            if source and _is_deliberate(match, source.name) and not _is_itself(source, own):
                links.append((source.id, target, relation, origin, False))
    found = pl.DataFrame(links, DECLARED, orient="row")
    return found.unique(["source", "target"], keep="first").sort("source", "target")


def mask_markers(sources: Artifacts, targets: Artifacts) -> tuple[Artifacts, Artifacts]:
    """Both sides without the ids, in any spelling, and with every line where it was."""
    if not (named := _named(sources)):
        return sources, targets
    # Within a word, an id starts only at a capital: `testReq12` has one, and `freq12` has none.
    starts = rf"(?-u:\b){_pattern(named)}|(_){_pattern(named)}"
    humps = rf"([a-z0-9]){_pattern(named, capitalised=True)}"
    masked = pl.col("title", "body").str.replace_all(f"{starts}|{humps}", "${1}${2} ")
    return sources.with_columns(masked), targets.with_columns(masked)


def _named(sources: Artifacts) -> list[_Named]:
    is_file = (unqualified_ids() == pl.col("paths").list.first()).fill_null(False)
    rows = sources.table.select("id", "collection", own=unqualified_ids(), is_file=is_file).rows()
    names = [_file_id(own) if is_file else own for _, _, own, is_file in rows]
    families = distinctive(names)
    return [
        _Named(identifier, name, families[name], collection, is_file)
        for (identifier, collection, _, is_file), name in zip(rows, names, strict=True)
        if name in families
    ]


def _file_id(path: str) -> str:
    """The name without its extension. The `.1` of `SRS5.12.1` is not one."""
    return re.sub(r"\.[A-Za-z]\w*$", "", PurePosixPath(path).name)


def _key(name: str) -> tuple[str, ...]:
    """The same for `REQ-12`, `REQ_12` and `Req12`."""
    return tuple(_PARTS.findall(re.sub(r"(?<=[A-Za-z])[-_.](?=[A-Za-z])", "", name).upper()))


def _pattern(named: list[_Named], *, capitalised: bool = False) -> str:
    """Any id of these sources' families, in a syntax that polars and Python share."""
    families = {"[-_.]?".join(_PARTS.findall(source.family.upper())) for source in named}
    longest_first = sorted(families, key=lambda family: (-len(family), family))
    words = "|".join(f"{f[0]}(?i:{f[1:]})" if capitalised else f"(?i:{f})" for f in longest_first)
    return rf"(?:{words})[-_.\u2010-\u2013]?[0-9]+(?:[-_.][0-9]+)*[a-z]?"


def _lines(targets: Artifacts, pattern: str) -> pl.DataFrame:
    """The few lines that may name an id, with what a link from there would say."""
    path = pl.coalesce(pl.col("paths").list.first(), unqualified_ids())
    is_test = path.str.contains(_TEST_PATH) | pl.col("body").str.contains(_TEST_CODE)
    number = pl.col("line").fill_null(1) + pl.col("at") - 1
    return (
        targets.table.filter(pl.col("kind") == "document")
        .filter(pl.any_horizontal(pl.col("title", "body").str.contains(pattern)))
        .select(
            *("id", "collection", "line"),
            own=unqualified_ids(),
            relation=pl.when(is_test).then(pl.lit("verifies")).otherwise(pl.lit("implements")),
            text=pl.concat_list(pl.col("body").str.split("\n"), "title"),
        )
        .with_columns(
            at=pl.int_ranges(1, pl.col("text").list.len() + 1), last=pl.col("text").list.len()
        )
        .explode("text", "at")
        .filter(pl.col("text").str.contains(pattern))
        .select(
            *("id", "own", "collection", "relation"),
            pl.when(pl.col("at") == pl.col("last"))
            .then(pl.lit("title"))
            .otherwise(pl.format("line {}", number))
            .alias("origin"),
            "text",
        )
    )


def _mentions(pattern: re.Pattern[str], line: str) -> Iterator[re.Match[str]]:
    yield from pattern.finditer(line)


def _meant(sources: list[_Named], written: str, collection: str | None) -> _Named | None:
    """The one source that an id can mean. Where several have it, the target's own input wins."""
    if len(sources) > 1:
        sources = [source for source in sources if source.name == written] or sources
    if len(sources) > 1:
        sources = [source for source in sources if source.collection == collection]
    return sources[0] if len(sources) == 1 else None


def _is_deliberate(match: re.Match[str], name: str) -> bool:
    """Capitals mean the id. `req_1` may be a variable and `pr-2` a style, so those need more."""
    written, before = match[0], match.string[max(0, match.start() - _REACH) : match.start()]
    is_hump = before[-1:].islower() and written[0].isupper()
    if (
        before[-1:].isascii() and before[-1:].isalnum() and not is_hump
    ) or _AFTER_OTHER_PREFIX.search(before):
        return False
    if written == name and not name.islower() and not is_hump:
        return True
    return (written[:2].isupper() and not is_hump) or bool(
        _IN_TEST_NAME.search(before) or _AFTER_CUE.search(before)
    )


def _is_itself(source: _Named, own: str) -> bool:
    return _key(source.name) in (_key(own), _key(_file_id(own)))
