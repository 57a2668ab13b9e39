"""Ways of looking at the words of both sides."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, count_matrix, rank_within
from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.core.linalg import (
    binarise,
    build_in_row_blocks,
    document_frequency,
    l2_normalise,
    row_sums,
)
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.text.term_matrix import Corpus, compute_idf, tf_idf
from tracemend.text.tokens import COMPOUND_PREFIX

# MERGED:
# Ways of looking at the words of both sides.

MAX_SHARED_WORDS = 3


@dataclass(frozen=True, eq=False)
class FieldVectors:
    """Term counts and unit TF-IDF vectors, by field.

    The fields `source` and `target` mix the others of their side, and are what retrieval compares.
    """

    words: pl.Series  # the spelling of each term in the vocabulary
    idf: Floats  # likewise
    is_compound: Mask  # likewise
    counts: dict[str, Sparse]  # over that vocabulary
    lengths: dict[str, Floats]  # by field: the summed rarity of each text's words
    shared_terms: Indices  # the part of it that both sides use
    vectors: dict[str, Sparse]  # over that part, but scaled as a whole, so cosines are exact

    @classmethod
    def from_corpus(cls, corpus: Corpus, mixes: Mapping[str, Mapping[str, float]]) -> Self:
        """The corpus has the fields and both sides. A side's vector is the sum of its fields'
        vectors, with the weights in `mixes`."""
        counts = corpus.counts
        sides = counts["source"], counts["target"]
        rarity, terms = (
            compute_idf(*sides),
            np.flatnonzero(np.minimum(*map(document_frequency, sides))),
        )

        def vectors(mix: Mapping[str, float]) -> Sparse:
            def of_rows(rows: slice) -> Sparse:
                first, *rest = (tf_idf(counts[f][rows], rarity) * w for f, w in mix.items())
                return (l2_normalise(sum(rest, first)) if rest else first)[:, terms]

            return build_in_row_blocks(of_rows, counts[next(iter(mix))].shape[0])

        is_whole = corpus.vocabulary.str.starts_with(COMPOUND_PREFIX).to_numpy()
        lengths = {
            name: row_sums(binarise(counts[name], rarity * ~is_whole))
            for name in counts.keys() - mixes.keys()
        }
        mixed = {name: vectors(mixes.get(name, {name: 1})) for name in counts}
        return cls(corpus.words, rarity, is_whole, counts, lengths, terms, mixed)

    def shared_words(self, field: str, pairs: Pairs) -> pl.Series:
        """For each pair the source's words that count most in a field of the target, or null."""
        shared = (
            self.vectors["source"][pairs.sources] * self.vectors[field][pairs.targets]
        ).tocoo()
        rows, columns = shared.coords
        ranks = rank_within(rows, shared.data)
        best = ranks < 3 * MAX_SHARED_WORDS
        words = self.words.gather(self.shared_terms[columns[best]])
        table = pl.DataFrame({"pair": rows[best], "rank": ranks[best], "word": words})
        lists = table.sort("pair", "rank").group_by("pair", maintain_order=True).agg("word")
        quoted: list[str | None] = [None] * len(pairs)
        for pair, found in lists.iter_rows():
            # `parseHeaders` makes `parse` and `headers` redundant.
            everything = " ".join(found).lower()
            kept = [word for word in found if everything.count(word.lower()) == 1] or found
            quoted[pair] = ", ".join(f"'{word}'" for word in kept[:MAX_SHARED_WORDS])
        return pl.Series(quoted, dtype=pl.String)


# MERGED:
# The fields of an issue and of a commit.

MAX_BODY_LENGTH = 10_000  # characters; what follows is mostly logs

COMMIT_TRAILERS = r"(?im)^\s*(?:git-svn-id|change-id|[a-z-]+-by|author|reviewers?):.*$"
MERGE_PREFIX = (
    r"^Merge (?:pull request|(?:remote(?:-tracking)? )?branch|tag)?(?:\s+from [^\s/]+/?)?"
)

_COMMIT_MIXES: dict[str, dict[str, float]] = {
    "source": {"title": 1, "body": 1},
    "target": {"subject": 0.4, "message": 0.6, "names": 0.5, "diff": 1},
}


def vectorise_commits(sources: Artifacts, targets: Artifacts, language: str) -> FieldVectors:
    corpus = build_commit_corpus(sources, targets, language)
    views = FieldVectors.from_corpus(corpus, _COMMIT_MIXES)
    for field in ("target", "message", "paths", "diff"):
        del corpus.counts[field]  # they are large, and their vectors do the work
    return views


def build_commit_corpus(sources: Artifacts, targets: Artifacts, language: str) -> Corpus:
    """A `source` has `title` and `body`; a `target` `subject`, `message`, `names`, `paths` and
    `diff`."""
    fields = {
        "title": sources["title"],
        "body": sources["body"].str.head(MAX_BODY_LENGTH),
        "subject": targets["title"].str.head(MAX_BODY_LENGTH).str.replace(MERGE_PREFIX, ""),
        "description": targets["body"]
        .str.head(MAX_BODY_LENGTH)
        .str.replace_all(COMMIT_TRAILERS, ""),
        "paths": targets["paths"].list.join("\n"),
        "names": file_names(targets["paths"]),
        "diff": targets["diff"],
    }
    corpus = Corpus.from_fields(fields, language, targets.scope)
    del fields
    counts = corpus.counts
    # A merge also says what its commits say.
    merges = targets.indices(targets["merged_by"])
    members = np.flatnonzero(merges >= 0)
    brings = count_matrix(merges[members], members, (len(targets), len(targets)))
    own = counts["subject"] + counts.pop("description")
    counts["message"] = own + brings @ own
    counts["source"] = counts["title"] + counts["body"]
    counts["target"] = build_in_row_blocks(
        lambda rows: counts["message"][rows] + counts["paths"][rows] + counts["diff"][rows],
        len(targets),
    )
    return corpus


def file_names(paths: pl.Series) -> pl.Series:
    """A line for each path, without its folders and its extension."""
    return paths.list.join("\n").str.replace_all(r"(?m)^.*/|\.[A-Za-z]+$", "")


# MERGED:
# The fields of a requirement and of a file.

PASSAGE_CHARACTERS = 600
OPENING_WORDS = 12

_HEADER_CHARACTERS = 2000
_TEXTS_AT_ONCE = 300
DOCUMENT_TEXT = (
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

_DOCUMENT_MIXES: dict[str, dict[str, float]] = {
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
        thread_map(partial(_cut, boilerplate=boilerplate), table.iter_slices(_TEXTS_AT_ONCE))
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


def vectorise_documents(
    sources: Artifacts, targets: Artifacts, language: str
) -> tuple[FieldVectors, Passages]:
    """Sources have `text` and `opening`; targets `content`, `name`, `declarations` and, with a row
    for each passage, `passages`."""
    passages, passage_texts = _passages(targets)
    texts = sources.table.select(DOCUMENT_TEXT).to_series()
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
    corpus = Corpus.from_fields(fields, language, targets.scope)
    del fields, passage_texts  # as large as all the targets together
    counts = corpus.counts
    owners = np.repeat(np.arange(len(targets)), np.diff(passages.starts))
    joins = count_matrix(owners, np.arange(len(owners)), (len(targets), len(owners)))
    counts["content"] = joins @ counts["passages"] + counts["name"]
    counts |= {"source": counts["text"], "target": counts["content"]}
    views = FieldVectors.from_corpus(corpus, _DOCUMENT_MIXES)
    del counts["passages"]
    return views, passages
