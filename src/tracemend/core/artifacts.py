"""Issues, commits and documents as tables, with their times, resolutions and declared links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365 * DAY

MIN_HASH_LENGTH = 7  # digits that may stand for a commit's id

TIMESTAMP = pl.Datetime("ms", "UTC")
STRING_LIST = pl.List(pl.String)
WORDS_TYPE = pl.List(pl.Struct({"kind": pl.String, "text": pl.String}))  # of `diff_words`

# Only `id` and `kind` are always present.
SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "kind": pl.String(),  # issue, pull-request, commit or document
        "title": pl.String(),  # a commit's subject
        "body": pl.String(),
        "created": TIMESTAMP,  # a commit's author time
        "closed": TIMESTAMP,
        "committed": TIMESTAMP,
        "date_only": pl.Boolean(),  # a date came without a time, and stands for the whole day
        "author": pl.String(),  # an issue's reporter
        "email": pl.String(),
        "assignee": pl.String(),
        "committer": pl.String(),
        "type": pl.String(),
        "resolution": pl.String(),
        "parents": STRING_LIST,
        "merged_by": pl.String(),  # the merge that brought this commit in
        "change": pl.String(),  # equal for the cherry-picked copies of one change
        "blobs": pl.String(),  # a hash of the new contents that `change` leaves out: binary files
        "paths": STRING_LIST,  # those a commit changed, or the one that a document is in
        "line": pl.UInt32(),  # where in that file the body starts
        "id_line": pl.UInt32(),  # where in that file a requirement's id stands
        "position": pl.UInt32(),  # a document's place in the reading order of its input
        "headings": STRING_LIST,  # those that a requirement stands under, outermost first
        "first_line": pl.UInt32(),  # a function's own, after its comments and attributes
        "last_line": pl.UInt32(),  # a function's closing line
        "file": pl.String(),  # the id of a function's file
        "diff": pl.String(),  # changed lines, capped; absent when they could not be read
        "collection": pl.String(),  # the name that the user gave to the input
        "projects": STRING_LIST,  # the `owner/repo` names or Jira keys under which it is cited
        "url": pl.String(),
        "status": pl.String(),  # as the tracker words it
        "versions": STRING_LIST,  # the releases or the milestone that an issue is fixed in
        "comments": STRING_LIST,
        "commits": STRING_LIST,  # the hashes that closed an issue, or those of a pull request
        "branch": pl.String(),  # a pull request's own
        "merged": TIMESTAMP,  # a pull request's, or that of a whole change
        "approvers": STRING_LIST,
        "approver_names": STRING_LIST,  # their full names, where `approvers` has user names
        # The links that a requirement tool holds for it, by the other end's id or path.
        "cites": pl.List(pl.Struct({"id": pl.String, "relation": pl.String})),
        "attributes": pl.List(pl.Struct({"name": pl.String, "value": pl.String})),
    }
)

RequiredSide: TypeAlias = Literal["both", "source", "target"]

TRUSTED_STATUSES = ("declared", "accepted")  # of the links that count as evidence

# Links that somebody wrote down.
DECLARED_SCHEMA = pl.Schema(
    {
        "source": pl.String(),
        "target": pl.String(),
        "relation": pl.String(),  # fixes, mentions or reverts; a table of links may not say
        "origin": pl.String(),  # where it is written
        "inherited": pl.Boolean(),  # from a merge, pull request or comment; not trained on
    }
)

# How an issue ended, in the words of Jira, GitHub, GitLab, Bugzilla or Azure DevOps. The patterns
# see only the letters of a resolution, in lower case. Jira writes it in the language of whoever
# exports it, and the readers of issues know column names in the same languages.
_FIXED = (
    "fixed|done|completed?|implemented|resolved|delivered|merged|closed|verified",
    "fixedandverified|released|shipped|currentrelease|nextrelease|errata|rawhide",
    "list[oa]|hech[oa]|(?:finaliz|termin|complet|solucion|arregl|cerr)ad[oa]|corregid[oa]|resuelt[oa]",
    "(?:itens)?conclu[íi]d[oa]s?|feit[oa]|pront[oa]|corrigid[oa]|resolvid[oa]|fechad[oa]",
    "(?:terminé|corrigé|résolu|fermé|fini|fait)e?",
    "fertig|erledigt|behoben|gelöst|geschlossen|abgeschlossen",
    "gotowe|zrobione|naprawion[eoy]|rozwiązan[eoy]|zamknięt[eoy]|ukończon[eoy]",
    "fatto|(?:completat|risolt|corrett|chius)[oa]",
    "gereed|klaar|opgelost|voltooid|gesloten",
    "готово|сделано|(?:выполнен|исправлен|реш[её]н|закрыт).?",
    "完了|修正済み?|解決済み?|クローズ",
    "已?完成|已修复|已解决|已关闭",
    "완료됨?|수정됨|해결됨|닫힘|종료",
)
_DECLINED = (
    "wont|willnot|cantfix|invalid|(?:not|cant|unableto)repro|worksforme|incomplete|asdesigned",
    "bydesign|^not(?:an?(?:bug|problem|issue|defect|error)|our|planned|applicable|eclipse)",
    "declined|rejected|abandoned|obsolete|cancel|moreinfo|outofdate|^later|deferred|workaround",
    "insufficientdata|^(?:withdrawn|removed|cut|inactive|expired|eol|moved|remind|autoclosed)$",
    "^nose(?:hará|corregirá|solucionará|arreglará|vaa|puedereproducir)|rechazad|descartad|incomplet",
    "^não(?:será|vai|épossívelreproduzir)|rejeitad|recusad",
    "^neserapas|impossibleàreproduire|nonreproductible|rejeté|refusé|annulé|abandonné",
    "^wirdnicht|nichtreproduzier|abgelehnt|abgebrochen|verworfen|unvollständig",
    "^nie(?:do|będzie|zostanie|możnaodtworzyć)|odrzucon|anulowan|niekompletn",
    "^nonverrà|impossibileriprodurre|nonriproducibil|rifiutat|annullat",
    "^wordtniet|nietreproduce|afgewezen|geannuleerd|onvolledig",
    "^не(?:будет|воспроизв|уда[её]тсявоспроизв|можетбытьвоспроизв)|отклон[её]н|отмен[её]н",
    "対応しない|修正しない|再現(?:不可|でき|しない)|却下|キャンセル|不完全",
    "不予|不修复|不做|无法(?:重现|再现|复现)|拒绝|取消",
    "(?:수정|진행)(?:하지않|안함)|재현(?:불가|할수없)|거부|거절|취소",
)
_DUPLICATE = "dupli[ck]a|doublon|дубл|重複|重复|중복"


@dataclass(frozen=True, eq=False)
class Artifacts:
    """The sources or the targets of a project. An artifact's index is its row in `table`."""

    table: pl.DataFrame
    scope: str = ""  # where they were read from; part of their namespace in the cache

    @classmethod
    def from_columns(
        cls, columns: pl.DataFrame | Mapping[str, Sequence[Any]], scope: str = ""
    ) -> Self:
        """Build artifacts from some of the columns of `SCHEMA`. The others are null."""
        names = columns.columns if isinstance(columns, pl.DataFrame) else columns
        given = pl.DataFrame(columns, schema_overrides={name: SCHEMA[name] for name in names})
        table = given.select(
            (pl.col(name) if name in given.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in SCHEMA.items()
        )
        return cls(table.with_columns(pl.col("title", "body").fill_null("")), scope)

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, column: str) -> pl.Series:
        return self.table[column]

    def with_columns(self, *columns: pl.Expr | pl.Series, **named: pl.Expr | pl.Series) -> Self:
        return type(self)(self.table.with_columns(*columns, **named), self.scope)

    def filter(self, keep: pl.Expr | pl.Series) -> Self:
        return type(self)(self.table.filter(keep), self.scope)

    def seconds(self, column: str) -> Floats:
        """Return a time column as seconds since 1970, with NaN where it is null."""
        return (self[column].dt.epoch("ms") / 1000).to_numpy()

    def indices(self, ids: pl.Series) -> Indices:
        """Return the row of each id, or -1."""
        rows = (
            ids.cast(pl.String).to_frame("id").join(self._rows, "id", "left", maintain_order="left")
        )
        return rows["index"].fill_null(-1).to_numpy()

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self.table.select("id", index=np.arange(len(self)))


@dataclass(frozen=True, eq=False)
class Timeline:
    """The times of the sources and targets, in seconds, with NaN where one is unknown."""

    created: Floats  # by source
    closed: Floats
    authored: Floats  # by target
    committed: Floats
    landed: Floats  # when it reached the main line: its own time, or that of its outermost merge
    merges: Indices  # the merge that brought each target in, or -1

    @classmethod
    def from_artifacts(cls, sources: Artifacts, targets: Artifacts) -> Self:
        merges, committed = targets.indices(targets["merged_by"]), targets.seconds("committed")
        outermost = np.where(merges >= 0, merges, np.arange(len(targets)))
        for _ in range(len(targets).bit_length()):  # each step doubles the depth reached
            outermost = outermost[outermost]
        return cls(
            created=sources.seconds("created"),
            closed=sources.seconds("closed"),
            authored=targets.seconds("created"),
            committed=committed,
            landed=np.fmax(committed, targets.seconds("merged"))[outermost],
            merges=merges,
        )


@dataclass(frozen=True)
class Relation:
    """Two levels whose artifacts are to be linked."""

    source: str
    target: str
    name: str | None = None  # what such a link means, such as implements or verifies
    required: RequiredSide = "both"  # the side on which each artifact needs a link

    @property
    def key(self) -> str:
        """The relation as `--between` and the config write it."""
        return f"{self.source},{self.target}"

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"


def qualify_ids(name: str | None, ids: pl.Expr) -> pl.Expr:
    """Prefix ids with the name of their input, if it has one: `api:412`."""
    return pl.lit(f"{name}:") + ids if name else ids


def unqualified_ids() -> pl.Expr:
    """Select the ids as their own tracker or repository writes them."""
    return pl.col("id").str.slice((pl.col("collection").str.len_chars() + 1).fill_null(0))


def is_whole_file() -> pl.Expr:
    """Select whether a document is a file, and not a heading or a row within one."""
    return unqualified_ids().eq_missing(pl.col("paths").list.first())


def display_title() -> pl.Expr:
    """Select the title or, if there is none or it only repeats the id, the first line of text."""
    title = pl.col("title")
    says_nothing = (title == "") | (title == unqualified_ids())
    first_line = pl.when(says_nothing).then("body").str.extract(r"(\S*\w[^\r\n]*)")
    return pl.coalesce(first_line.str.head(120).str.strip_chars(), title).alias("title")


# A requirement or a section: a part of a file that is no function.
IS_ITEM = ~is_whole_file() & pl.col("file").is_null()


def _lowercase_letters(words: pl.Expr) -> pl.Expr:
    return words.fill_null("").str.to_lowercase().str.replace_all(r"\P{L}", "")


# A status such as Removed tells as much as a resolution. Closed does not tell that it was fixed.
_RESOLUTION_OR_STATUS = _lowercase_letters(pl.coalesce("resolution", "status"))

IS_FIXED = _lowercase_letters(pl.col("resolution")).str.contains(f"^(?:{'|'.join(_FIXED)})$")
IS_DECLINED = _RESOLUTION_OR_STATUS.str.contains("|".join(_DECLINED))
IS_DUPLICATE = _RESOLUTION_OR_STATUS.str.contains(_DUPLICATE)
