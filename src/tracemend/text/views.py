"""The ways of looking at an issue's and a commit's words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, in_threads, incidence
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.text.corpus import Corpus
from tracemend.text.tokens import WHOLE
from tracemend.text.vectors import inverse_frequencies, normalised, tf_idf

LONGEST_BODY = 10_000  # characters; what follows is mostly logs

_BOOKKEEPING = r"(?im)^\s*(?:git-svn-id|change-id|[a-z-]+-by|author|reviewers?):.*$"
_MERGE_FORMULA = (
    r"^Merge (?:pull request|(?:remote(?:-tracking)? )?branch|tag)?(?:\s+from [^\s/]+/?)?"
)


@dataclass(frozen=True, eq=False)
class Views:
    """Term counts and unit TF-IDF vectors by field, over the terms that both sides use.

    Sources have `title`, `body` and `text`. Targets have `subject`, `message`, `names`, `paths`,
    `diff` and `change`. `text` and `change` mix the others, and are what retrieval compares.
    Lengths are taken before the other terms go, so cosines are those of the full vocabulary.
    """

    corpus: Corpus
    terms: Indices  # each column's place in the corpus's vocabulary
    rarity: Floats  # of each term in the corpus's vocabulary
    is_whole: Mask  # likewise
    counts: dict[str, Sparse]  # over the corpus's vocabulary
    vectors: dict[str, Sparse]

    @classmethod
    def of(cls, sources: Artifacts, targets: Artifacts) -> Self:
        corpus = Corpus.of(_fields(sources, targets), sources.scope + targets.scope)
        counts = dict(corpus.counts)
        # A merge also says what its commits say.
        merges = targets.indices(targets["merged_by"])
        members = np.flatnonzero(merges >= 0)
        brings = incidence(merges[members], members, (len(targets), len(targets)))
        own = counts["subject"] + counts.pop("description")
        counts["message"] = own + brings @ own
        counts["text"] = counts["title"] + counts["body"]
        counts["change"] = counts["message"] + counts["paths"] + counts["diff"]
        rarity = inverse_frequencies(counts["text"], counts["change"])

        plain = [field for field in counts if field not in ("text", "change")]
        vectors = dict(
            zip(plain, in_threads(lambda f: tf_idf(counts[f], rarity), plain), strict=True)
        )
        vectors["text"] = normalised(vectors["title"] + vectors["body"])
        vectors["change"] = normalised(
            vectors["subject"] * 0.4
            + vectors["message"] * 0.6
            + vectors["names"] * 0.5
            + vectors["diff"]
        )
        in_use = [np.bincount(counts[f].indices, minlength=len(rarity)) for f in ("text", "change")]
        terms = np.flatnonzero(np.minimum(*in_use))
        shared = dict(
            zip(vectors, in_threads(lambda v: v[:, terms], vectors.values()), strict=True)
        )
        is_whole = corpus.vocabulary.str.starts_with(WHOLE).to_numpy()
        return cls(corpus, terms, rarity, is_whole, counts, shared)

    def spellings(self, uses: Pairs) -> pl.Series:
        """How sources write terms, given pairs of a source and a term of the vocabulary."""
        entries, words = self._spellings
        return words.gather(uses.positions(entries))

    @cached_property
    def _spellings(self) -> tuple[Pairs, pl.Series]:
        entries, words = zip(*map(self.corpus.entries, ("title", "body")), strict=True)
        return Pairs.concat(*entries), pl.concat(words)


def _fields(sources: Artifacts, targets: Artifacts) -> dict[str, pl.Series]:
    paths = targets["paths"].list.join("\n")
    return {
        "title": sources["title"],
        "body": sources["body"].str.head(LONGEST_BODY),
        "subject": targets["title"].str.head(LONGEST_BODY).str.replace(_MERGE_FORMULA, ""),
        "description": targets["body"].str.head(LONGEST_BODY).str.replace_all(_BOOKKEEPING, ""),
        "paths": paths,
        "names": paths.str.replace_all(r"(?m)^.*/|\.[A-Za-z]+$", ""),
        "diff": targets["diff"],
    }
