"""The fields of an issue and of a commit."""

import numpy as np
import polars as pl

from tracemend.core.arrays import in_threads, incidence
from tracemend.core.artifacts import Artifacts
from tracemend.text.corpus import Corpus
from tracemend.text.vectors import inverse_frequencies, normalised, tf_idf
from tracemend.text.views import Views

LONGEST_BODY = 10_000  # characters; what follows is mostly logs

BOOKKEEPING = r"(?im)^\s*(?:git-svn-id|change-id|[a-z-]+-by|author|reviewers?):.*$"
MERGE_FORMULA = (
    r"^Merge (?:pull request|(?:remote(?:-tracking)? )?branch|tag)?(?:\s+from [^\s/]+/?)?"
)


def commit_views(sources: Artifacts, targets: Artifacts, language: str) -> Views:
    """Sources get `title` and `body`; targets `subject`, `message`, `names`, `paths`, `diff`."""
    fields = {
        "title": sources["title"],
        "body": sources["body"].str.head(LONGEST_BODY),
        "subject": targets["title"].str.head(LONGEST_BODY).str.replace(MERGE_FORMULA, ""),
        "description": targets["body"].str.head(LONGEST_BODY).str.replace_all(BOOKKEEPING, ""),
        "paths": targets["paths"].list.join("\n"),
        "names": file_names(targets["paths"]),
        "diff": targets["diff"],
    }
    corpus = Corpus.of(fields, language, sources.scope + targets.scope)
    counts = corpus.counts
    # A merge also says what its commits say.
    merges = targets.indices(targets["merged_by"])
    members = np.flatnonzero(merges >= 0)
    brings = incidence(merges[members], members, (len(targets), len(targets)))
    own = counts["subject"] + counts.pop("description")
    counts["message"] = own + brings @ own
    sides = {
        "source": counts["title"] + counts["body"],
        "target": counts["message"] + counts["paths"] + counts["diff"],
    }
    rarity = inverse_frequencies(*sides.values())
    vectors = dict(
        zip(counts, in_threads(lambda c: tf_idf(c, rarity), counts.values()), strict=True)
    )
    vectors["source"] = normalised(vectors["title"] + vectors["body"])
    vectors["target"] = normalised(
        vectors["subject"] * 0.4
        + vectors["message"] * 0.6
        + vectors["names"] * 0.5
        + vectors["diff"]
    )
    return Views.of(corpus, rarity, counts | sides, vectors)


def file_names(paths: pl.Series) -> pl.Series:
    """A line for each path, without its folders and its extension."""
    return paths.list.join("\n").str.replace_all(r"(?m)^.*/|\.[A-Za-z]+$", "")
