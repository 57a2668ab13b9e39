"""The fields of a requirement and of a file."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices, incidence
from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.core.threads import in_threads
from tracemend.text.commits import file_names
from tracemend.text.corpus import Corpus
from tracemend.text.views import Views

PASSAGE_CHARACTERS = 600
OPENING_WORDS = 12

_HEADER_CHARACTERS = 2000
_TEXTS_AT_ONCE = 300
WHOLE_TEXT = (
    pl.when(is_whole_file()).then("body").otherwise(pl.concat_str("title", "body", separator="\n"))
)

_CODE_LINES = pl.col("body").str.count_matches(r"(?m)(?:[;{}]|\):?)[ \t]*$")
_LINES = pl.col("body").str.count_matches("\n")
_IS_CODE = _CODE_LINES.gt(1) & _CODE_LINES.gt(_LINES / 20)
_DECLARATION = (
    r"(?m-u)^[ \t]*(?:(?:\w+[ \t]+)*"
    r"(?:class|interface|enum|struct|trait|type|def|fn|func|function|fun|sub)"
    r"[ \t]+(?:\([\w *]*\) )?\w+|(?:[\w<>\[\],.*&:]+[ \t]+)+[*&]?\w+[ \t]*\()"
)
_STATEMENT = r"^\s*(?:return|new|else|throw|await|yield|raise|assert|if|while|for|with|case|\*)\s"

_MIXES: dict[str, dict[str, float]] = {
    "source": {"text": 1, "opening": 0.5},
    "target": {"name": 0.5, "declarations": 0.5, "content": 1},
}


@dataclass(frozen=True, eq=False)
class Passages:
    """The targets, cut at line ends into runs of about equal length."""

    starts: Indices  # target `n` has the passages from `starts[n]` up to `starts[n + 1]`
    lines: pl.DataFrame  # `first` and `last`; null where the target has no lines


def _passages(targets: Artifacts) -> tuple[Passages, pl.Series]:
    table = targets.table.select("line", "body").with_row_index("target")
    boilerplate = _boilerplate(targets["body"])
    cut = pl.concat(
        in_threads(partial(_cut, boilerplate=boilerplate), table.iter_slices(_TEXTS_AT_ONCE))
    )
    starts = np.searchsorted(cut["target"].to_numpy(), np.arange(len(targets) + 1))
    return Passages(starts, cut.select("first", "last")), cut["body"]


def _boilerplate(texts: pl.Series) -> pl.Series:
    """The lines that open many of the texts, such as a licence. They make all texts look alike."""
    lines = texts.str.head(_HEADER_CHARACTERS).str.split("\n").list.unique().explode().alias("line")
    counts = lines.value_counts()
    return counts.filter(pl.col("count") >= max(3, len(texts) / 5))["line"]


def _cut(table: pl.DataFrame, boilerplate: pl.Series) -> pl.DataFrame:
    line, target = pl.col("body"), pl.col("target")
    lengths = line.str.strip_chars_start().str.len_bytes()
    return (
        table.lazy()
        .with_columns(line.str.strip_chars_end().str.split("\n"))
        .explode("body")
        .with_columns(pl.when(~line.is_in(boilerplate.implode())).then(line).otherwise(pl.lit("")))
        .with_columns(
            number=pl.col("line") + pl.int_range(pl.len()).over(target),
            passage=(lengths.cum_sum().over(target) - lengths) // PASSAGE_CHARACTERS,
        )
        .group_by(target, "passage", maintain_order=True)
        .agg(line.str.join("\n"), first=pl.col("number").first(), last=pl.col("number").last())
        .collect()
    )


def document_views(sources: Artifacts, targets: Artifacts, language: str) -> tuple[Views, Passages]:
    """Sources have `text` and `opening`; targets `content`, `name`, `declarations` and, with a row
    for each passage, `passages`."""
    passages, passage_texts = _passages(targets)
    texts = sources.table.select(WHOLE_TEXT).to_series()
    declarations = (
        pl.when(_IS_CODE)
        .then("body")
        .str.extract_all(_DECLARATION)
        .list.eval(
            pl.element()
            .filter(~pl.element().str.contains(_STATEMENT))
            .str.extract(r"(\w+)[ \t(]*$")
        )
        .list.join(" ")
    )
    fields = {
        "text": texts,
        "opening": texts.str.extract(rf"^\s*((?:\S+\s*){{1,{OPENING_WORDS}}})"),
        "name": targets.table.select(
            pl.when(is_whole_file()).then(file_names(targets["paths"])).otherwise("title")
        ).to_series(),
        "declarations": targets.table.select(declarations).to_series(),
        "passages": passage_texts,
    }
    corpus = Corpus.of(fields, language, targets.scope)
    del fields, passage_texts  # as large as all the targets together
    counts = corpus.counts
    owners = np.repeat(np.arange(len(targets)), np.diff(passages.starts))
    joins = incidence(owners, np.arange(len(owners)), (len(targets), len(owners)))
    counts["content"] = joins @ counts["passages"] + counts["name"]
    counts |= {"source": counts["text"], "target": counts["content"]}
    views = Views.of(corpus, _MIXES)
    del counts["passages"]
    return views, passages
