"""Recognise requirement ids in their various spellings, and look artifacts up by them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import Artifacts, is_whole_file, unqualified_ids
from tracemend.readers.documents.outline import distinctive_ids, file_stem
from tracemend.readers.tools.base import ALIAS_ATTRIBUTES
from tracemend.references.commit_links import DANGLING_SCHEMA
from tracemend.references.id_ranges import IdSeries

_PARTS = re.compile(r"[A-Za-z]+|[0-9]+")
_SEPARATOR = r"[-_.\u2010-\u2013]"
_NUMBER = r"[0-9]+(?:[-_.][0-9]+)*"

# What a series of ids has in common: `dsn~`, `SYS-REQ-`, `REQ`, or the `R_` of `R_LOGIN`.
_FAMILY = re.compile(r"[A-Za-z]+~|[A-Za-z][\w-]*?[-_.]?(?=\d[\d._-]*[a-z]?$)|[A-Z]+[-_](?=\w+$)")
_PACKAGE = re.compile(r"[A-Za-z][\w.]*\.(?=[A-Za-z]\w*$)")  # the `Pump.` of TRLC's `Pump.Stop`
_PADDING = re.compile(r"(?<=[a-z])[-_.]?0{0,9}(?=\d+$)")
# An id without a number, which its start sets apart from other names: `REQ-LOGIN`, `req__login`.
_WORD_ID = re.compile(
    r"(?P<start>(?:[A-Z]+[-_])?(?:REQ|N?FR|SRS|SWR|[HL]LR)[-_]|[a-z]+(?:_[a-z]+){0,3}__)"
    r"[A-Za-z][A-Za-z0-9_-]{1,200}"
)
_NAME_NUMBER = re.compile(r"#?(\d+)(?:\.0)?")

IS_REVERT = pl.col("title").str.contains(r"(?i)^revert\b")

TEST_PATH = (
    r"(?i:(?:^|[/_. -])(?:(?:unit)?tests?|testing|testcases?|e2e)(?:[/_. 0-9-]|$))"
    r"|(?:^|/)[Tt]est[A-Z]|[a-z0-9](?:Tests?|TestCase|IT)\."
    r"|[._]spec\.(?:[cm]?[jt]sx?|rb)$|\.(?:feature|robot)$|(?:^|/)conftest\.py$"
)
HAS_TEST_PATH = pl.coalesce(pl.col("paths").list.first(), unqualified_ids()).str.contains(TEST_PATH)
_TEST_CODE = (
    r"(?m)^[ \t]*(?:@Test(?-u:\b)|\[(?:Test|TestMethod|Fact)\]|TEST(?:_[FP])?\(|def test_\w*\()"
)
TEST_TYPE = r"(?i)(?:^|[^a-z])(?:[isu]?test|tst|tc(?:$|[^a-z]))"


class NamedArtifact(NamedTuple):
    """An artifact with a distinctive id."""

    id: str
    collection: str | None
    is_document: bool
    file: str | None  # the name of the file that it is in
    digest: int  # of its body
    is_whole_file: bool
    name: str  # the distinctive id by which others name it
    family: str  # the `REQ` of `REQ-12`, or the `REQ-` of `REQ-LOGIN`
    is_numbered: bool


class NameIndex:
    """Looks up one side's artifacts by id, by a tool's internal id, or by file name."""

    def __init__(self, artifacts: Artifacts) -> None:
        self._table = artifacts.table

    def find(self, name: str, collection: str | None) -> str | None:
        """Return the id of the artifact with this name. Among several, `collection` decides."""
        matches = self._matches(name)
        if len(matches) > 1:
            matches = {id: own for id, own in matches.items() if own == collection}
        return next(iter(matches)) if len(matches) == 1 else None

    def expand(self, written: str) -> list[str]:
        """Return the names in a range such as `REQ-1..REQ-3`, or else the one that is written."""
        return self._series.expand(written) if ".." in written else [written]

    def has_exact(self, name: str) -> bool:
        return name in self._by_name

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    def _matches(self, name: str) -> dict[str, str | None]:
        return self._by_name.get(name) or self._by_normalized_name.get(_normalize_name(name), {})

    @cached_property
    def _series(self) -> IdSeries:
        return IdSeries(self._by_name)

    @cached_property
    def _by_normalized_name(self) -> dict[str, dict[str, str | None]]:
        named: dict[str, dict[str, str | None]] = defaultdict(dict)
        for name, matches in self._by_name.items():
            named[normalize_id(name)] |= matches
        return named

    @cached_property
    def families(self) -> set[str]:
        own = (
            self._table.filter(~is_whole_file(), kind="document")
            .select(unqualified_ids())
            .to_series()
        )
        return set(filter(None, map(_id_family, own)))

    @cached_property
    def _by_name(self) -> dict[str, dict[str, str | None]]:
        field = pl.element().struct
        aliases = pl.col("attributes").list.eval(
            field["value"].filter(field["name"].is_in(ALIAS_ATTRIBUTES))
        )
        rows = self._table.select(
            "id", "collection", own=unqualified_ids(), is_file=is_whole_file(), aliases=aliases
        )
        named: dict[str, dict[str, str | None]] = defaultdict(dict)
        for identifier, collection, own, is_file, others in rows.iter_rows():
            names = [identifier, own, *(others or ())]
            # `REQ-7.md` goes by `REQ-7`, but `login.py` not by `login`.
            if is_file and _FAMILY.match(file_stem(own)):
                names.append(file_stem(own))
            for name in names:
                named[name][identifier] = collection
        return named


def find_named_artifacts(artifacts: Artifacts) -> list[NamedArtifact]:
    """Return the artifacts whose id, or file name, is distinctive enough to search for."""
    table = artifacts.table.select(
        "id", "collection", is_document=pl.col("kind") == "document", **identity_columns()
    )
    own_ids = table.select("own_id", "is_whole_file").iter_rows()
    names = pl.Series(
        [file_stem(id) if is_file else id for id, is_file in own_ids], dtype=pl.String
    )
    numbered = distinctive_ids(names)
    families = find_word_ids(names.filter(table["is_document"])) | numbered
    named = table.drop("own_id").with_columns(name=names).filter(names.is_in(list(families)))
    return [
        NamedArtifact(**row, family=families[row["name"]], is_numbered=row["name"] in numbered)
        for row in named.to_dicts()
    ]


def find_word_ids(ids: Iterable[str]) -> dict[str, str]:
    """Return the ids that are distinctive without a number, each with its start."""
    return {found[0]: found["start"] for found in map(_WORD_ID.fullmatch, ids) if found}


def identity_columns() -> dict[str, pl.Expr]:
    """Return the columns that are equal for one artifact read from two different folders."""
    return {
        "file": pl.col("paths").list.first().str.split("/").list.last(),
        "digest": pl.col("body").hash(),
        "is_whole_file": is_whole_file(),
        "own_id": unqualified_ids(),
    }


def spelling_key(name: str) -> tuple[str, ...]:
    """Return a key that is the same for `SYS-REQ-12`, `sys_req_12` and `SysReq12`."""
    return tuple(_PARTS.findall(re.sub(r"(?<=[A-Z])[-_.](?=[A-Z])", "", name.upper())))


def id_pattern(sources: Sequence[NamedArtifact], *, capitalised: bool = False) -> str:
    """Return a regex, valid in polars and Python, for any id of these sources' families."""
    numbered = (source.family.upper() for source in sources if source.is_numbered)
    families = {"[-_.]?".join(_PARTS.findall(family)) for family in numbered}
    starts = [
        # One letter and a number, with nothing between them, is a variable or a register.
        (f"{family[0]}(?i:{family[1:]})" if capitalised else f"(?i:{family})")
        + (_SEPARATOR if len(family) == 1 else f"{_SEPARATOR}?")
        for family in sorted(families, key=lambda family: (-len(family), family))
    ]
    word_starts = sorted({source.family for source in sources if not source.is_numbered})
    ends = [(starts, _NUMBER), (word_starts, "[A-Za-z](?:[-_]*[A-Za-z0-9])*")]
    return "(?:" + "|".join(f"(?:{'|'.join(own)}){end}" for own, end in ends if own) + ")"


def normalize_id(name: str) -> str:
    """Drop case and zero padding, since Doorstop takes `req-4` for `REQ004`."""
    return _PADDING.sub("", name.lower())


def find_dangling(cited: Iterable[tuple[str, str]], *sides: NameIndex) -> pl.DataFrame:
    """Return the pairs of citing id and cited name whose name neither side has.

    A name from a family that was not read may belong to another level, so it is left out.
    """
    missing = [
        (citing_id, name)
        for citing_id, name in cited
        if not any(name in side for side in sides)
        and any(_id_family(name) in side.families for side in sides)
    ]
    return pl.DataFrame(missing, DANGLING_SCHEMA, orient="row")


def default_relation() -> pl.Expr:
    """Return the relation for a link that states none: a test verifies, and the rest implement."""
    is_test = (
        HAS_TEST_PATH
        | pl.col("body").str.contains(_TEST_CODE)
        | pl.col("type").str.contains(TEST_TYPE)
    )
    is_commit = pl.col("kind") == "commit"
    return (
        pl.when(is_commit & IS_REVERT).then(pl.lit("reverts"))
        .when(~is_commit & is_test).then(pl.lit("verifies"))
        .otherwise(pl.lit("implements"))
    )  # fmt: skip


def is_tool_item() -> pl.Expr:
    """Whether a document comes from a requirement tool, which holds links apart from text."""
    return (pl.col("kind") == "document") & pl.col("type").is_not_null()


def _normalize_name(name: str) -> str:
    """Normalize an id or a number: people type `#12`, and a spreadsheet writes `12.0`."""
    return number[1] if (number := _NAME_NUMBER.fullmatch(name)) else normalize_id(name)


def _id_family(name: str) -> str | None:
    found = (_FAMILY.match(name) or _PACKAGE.match(name)) if len(name) < 300 else None
    return found[0] if found else None
