"""Split artifacts into fields, such as a title or a diff, and build TF-IDF vectors of each."""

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

MAX_BODY_LENGTH = 10_000  # characters; what follows is mostly logs

COMMIT_TRAILERS = r"(?im)^\s*(?:git-svn-id|change-id|[a-z-]+-by|author|reviewers?):.*$"
MERGE_PREFIX = (
    r"^Merge (?:pull request|(?:remote(?:-tracking)? )?branch|tag)?(?:\s+from [^\s/]+/?)?"
)
DOCUMENT_TEXT = (
    pl.when(is_whole_file()).then("body").otherwise(pl.concat_str("title", "body", separator="\n"))
)

_COMMIT_FIELD_WEIGHTS: dict[str, dict[str, float]] = {
    "source": {"title": 1, "body": 1},
    "target": {"subject": 0.4, "message": 0.6, "names": 0.5, "diff": 1},
}
_DOCUMENT_FIELD_WEIGHTS: dict[str, dict[str, float]] = {
    "source": {"text": 1, "opening": 0.5},
    "target": {"name": 0.5, "declarations": 0.5, "content": 1},
}

_MAX_SHARED_WORDS = 3
_PASSAGE_CHARACTERS = 600
_OPENING_WORDS = 12
_HEADER_CHARACTERS = 2000
_TEXTS_AT_ONCE = 300

_CODE_LINES = pl.col("body").str.count_matches(r"(?m)(?:[;{}]|\):?)[ \t]*$")
_LINES = pl.col("body").str.count_matches("\n")
_IS_CODE = _CODE_LINES.gt(1) & _CODE_LINES.gt(_LINES / 20)
# Saved models were trained on the names that this pattern finds. The parser's names would change
# their scores and rank no better, and parsing every file would slow a first run by a quarter.
_DECLARATION = (
    r"(?m-u)^[ \t]*(?:(?:\w+[ \t]+)*"
    r"(?:class|interface|enum|struct|trait|type|def|fn|func|function|fun|sub)"
    r"[ \t]+(?:\([\w *]*\) )?\w+|(?:[\w<>\[\],.*&:]+[ \t]+)+[*&]?\w+[ \t]*\()"
)
_STATEMENT = r"^\s*(?:return|new|else|throw|await|yield|raise|assert|if|while|for|with|case|\*)\s"


@dataclass(frozen=True, eq=False)
class FieldVectors:
    """Term counts and unit TF-IDF vectors, by field.

    The fields `source` and `target` combine the others of their side. Retrieval compares those two.
    """

    vocabulary: pl.Series  # the terms
    words: pl.Series  # the spelling of each term in the vocabulary
    idf: Floats  # by term
    is_compound: Mask  # by term
    counts: dict[str, Sparse]  # over the whole vocabulary
    lengths: dict[str, Floats]  # the summed IDF of each text's words
    shared_terms: Indices  # the terms that both sides use
    vectors: dict[str, Sparse]  # over shared terms, but normalised over all, so cosines are exact

    @classmethod
    def from_corpus(cls, corpus: Corpus, field_weights: Mapping[str, Mapping[str, float]]) -> Self:
        """Vectorise each field. A side's vector is the weighted sum of its fields' vectors."""
        counts = corpus.counts
        sides = counts["source"], counts["target"]
        idf = compute_idf(*sides)
        shared = np.flatnonzero(np.minimum(*map(document_frequency, sides)))

        def combine(weights: Mapping[str, float]) -> Sparse:
            def combine_rows(rows: slice) -> Sparse:
                first, *rest = (tf_idf(counts[f][rows], idf) * w for f, w in weights.items())
                return (l2_normalise(sum(rest, first)) if rest else first)[:, shared]

            return build_in_row_blocks(combine_rows, counts[next(iter(weights))].shape[0])

        is_compound = corpus.vocabulary.str.starts_with(COMPOUND_PREFIX).to_numpy()
        lengths = {
            name: row_sums(binarise(counts[name], idf * ~is_compound))
            for name in counts.keys() - field_weights.keys()
        }
        return cls(
            vocabulary=corpus.vocabulary,
            words=corpus.words,
            idf=idf,
            is_compound=is_compound,
            counts=counts,
            lengths=lengths,
            shared_terms=shared,
            vectors={name: combine(field_weights.get(name, {name: 1})) for name in counts},
        )

    def shared_words(self, field: str, pairs: Pairs) -> pl.Series:
        """Quote the source's words that weigh most in a field of each pair's target, or null."""
        products = self.vectors["source"][pairs.sources] * self.vectors[field][pairs.targets]
        shared = products.tocoo()
        rows, columns = shared.coords
        ranks = rank_within(rows, shared.data)
        best = ranks < 3 * _MAX_SHARED_WORDS
        words = self.words.gather(self.shared_terms[columns[best]])
        table = pl.DataFrame({"pair": rows[best], "rank": ranks[best], "word": words})
        lists = table.sort("pair", "rank").group_by("pair", maintain_order=True).agg("word")
        quoted: list[str | None] = [None] * len(pairs)
        for pair, found in lists.iter_rows():
            # `parseHeaders` makes `parse` and `headers` redundant.
            everything = " ".join(found).lower()
            kept = [word for word in found if everything.count(word.lower()) == 1] or found
            quoted[pair] = ", ".join(f"'{word}'" for word in kept[:_MAX_SHARED_WORDS])
        return pl.Series(quoted, dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Passages:
    """The targets, cut at line ends into runs of about equal length."""

    starts: Indices  # target `n` has the passages from `starts[n]` up to `starts[n + 1]`
    lines: pl.DataFrame  # `first` and `last`; null where the target has no lines


def vectorise_commits(sources: Artifacts, targets: Artifacts, language: str) -> FieldVectors:
    """Vectorise the fields of issues and commits, which `build_commit_corpus` lists."""
    corpus = build_commit_corpus(sources, targets, language)
    vectors = FieldVectors.from_corpus(corpus, _COMMIT_FIELD_WEIGHTS)
    for field in ("target", "message", "paths", "diff"):
        del corpus.counts[field]  # they are large, and only their vectors are used
    return vectors


def vectorise_summaries(
    sources: Artifacts, targets: Artifacts, wanted: Mask, language: str
) -> list[Sparse]:
    """Vectorise the issues' titles, and the subjects and file names of the wanted commits."""
    commits = targets.table.select("title", "paths").filter(wanted)
    summaries = pl.repeat(None, len(targets), dtype=pl.String, eager=True).scatter(
        np.flatnonzero(wanted),
        commits["title"] + "\n" + _file_names(commits["paths"]).fill_null(""),
    )
    fields = {"title": sources["title"], "summary": summaries}
    counts = Corpus.from_fields(fields, language, targets.scope).counts.values()
    idf = compute_idf(*counts)
    return [tf_idf(matrix, idf) for matrix in counts]


def build_commit_corpus(sources: Artifacts, targets: Artifacts, language: str) -> Corpus:
    """Count the terms of issues and commits, by field.

    A `source` has `title` and `body`. A `target` has `subject`, `message`, `names`, `paths` and
    `diff`.
    """
    fields = {
        "title": sources["title"],
        "body": sources["body"].str.head(MAX_BODY_LENGTH),
        "subject": targets["title"].str.head(MAX_BODY_LENGTH).str.replace(MERGE_PREFIX, ""),
        "description": (
            targets["body"].str.head(MAX_BODY_LENGTH).str.replace_all(COMMIT_TRAILERS, "")
        ),
        "paths": targets["paths"].list.join("\n"),
        "names": _file_names(targets["paths"]),
        "diff": targets["diff"],
    }
    corpus = Corpus.from_fields(fields, language, targets.scope)
    del fields
    counts = corpus.counts
    # A merge's message includes those of its commits.
    merges = targets.indices(targets["merged_by"])
    members = np.flatnonzero(merges >= 0)
    merge_members = count_matrix(merges[members], members, (len(targets), len(targets)))
    own = counts["subject"] + counts.pop("description")
    counts["message"] = own + merge_members @ own if len(members) else own
    counts["source"] = counts["title"] + counts["body"]
    counts["target"] = build_in_row_blocks(
        lambda rows: counts["message"][rows] + counts["paths"][rows] + counts["diff"][rows],
        len(targets),
    )
    return corpus


def vectorise_documents(
    sources: Artifacts, targets: Artifacts, language: str
) -> tuple[FieldVectors, Passages]:
    """Vectorise the fields of requirements and files, and split the targets into passages.

    A `source` has `text` and `opening`. A `target` has `content`, `name` and `declarations`. The
    field `passages` has a row for each passage.
    """
    passages, passage_texts = _split_passages(targets)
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
        "opening": texts.str.extract(rf"^\s*((?:\S+\s*){{1,{_OPENING_WORDS}}})"),
        "name": target_names(targets),
        "declarations": targets.table.select(declarations).to_series(),
        "passages": passage_texts,
    }
    corpus = Corpus.from_fields(fields, language, targets.scope)
    del fields, passage_texts  # as large as all the targets together
    counts = corpus.counts
    owners = np.repeat(np.arange(len(targets)), np.diff(passages.starts))
    target_passages = count_matrix(owners, np.arange(len(owners)), (len(targets), len(owners)))
    counts["content"] = target_passages @ counts["passages"] + counts["name"]
    counts |= {"source": counts["text"], "target": counts["content"]}
    vectors = FieldVectors.from_corpus(corpus, _DOCUMENT_FIELD_WEIGHTS)
    del counts["passages"]
    return vectors, passages


def target_names(targets: Artifacts) -> pl.Series:
    """Return a file's name, an item's title, or a function's name with its class's and file's."""
    file_name = pl.lit(_file_names(targets["paths"]))
    own = pl.col("title").str.replace(r"(\w)\(.*\)(?:#\d+)?$", "$1")  # without an overload's types
    return targets.table.select(
        pl.when(is_whole_file()).then(file_name)
        .when(pl.col("file").is_null()).then("title")
        .when(own.str.contains(file_name, literal=True)).then(own)
        .otherwise(file_name + " " + own)
    ).to_series()  # fmt: skip


def _file_names(paths: pl.Series) -> pl.Series:
    """Return a line for each path, without its folders and its extension."""
    return paths.list.join("\n").str.replace_all(r"(?m)^.*/|\.[A-Za-z]+$", "")


def _split_passages(targets: Artifacts) -> tuple[Passages, pl.Series]:
    table = targets.table.select("line", "body").with_row_index("target")
    boilerplate = _find_boilerplate(targets["body"])
    blocks = table.iter_slices(_TEXTS_AT_ONCE)
    cut = pl.concat(thread_map(partial(_group_lines, boilerplate=boilerplate), blocks))
    starts = np.searchsorted(cut["target"].to_numpy(), np.arange(len(targets) + 1))
    return Passages(starts, cut.select("first", "last")), cut["body"]


def _find_boilerplate(texts: pl.Series) -> pl.Series:
    """Find the lines that open many texts, such as a licence. They make all texts look alike."""
    lines = texts.str.head(_HEADER_CHARACTERS).str.split("\n").list.unique().explode().alias("line")
    counts = lines.value_counts()
    return counts.filter(pl.col("count") >= max(3, len(texts) / 5))["line"]


def _group_lines(table: pl.DataFrame, boilerplate: pl.Series) -> pl.DataFrame:
    line, target = pl.col("body"), pl.col("target")
    lengths = line.str.strip_chars_start().str.len_bytes()
    return (
        table.lazy()
        .with_columns(line.str.strip_chars_end().str.split("\n"))
        .explode("body")
        .with_columns(pl.when(~line.is_in(boilerplate.implode())).then(line).otherwise(pl.lit("")))
        .with_columns(
            number=pl.col("line") + pl.int_range(pl.len()).over(target),
            passage=(lengths.cum_sum().over(target) - lengths) // _PASSAGE_CHARACTERS,
        )
        .group_by(target, "passage", maintain_order=True)
        .agg(line.str.join("\n"), first=pl.col("number").first(), last=pl.col("number").last())
        .collect()
    )
