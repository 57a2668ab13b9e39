"""The fields of an issue and of a commit."""

import numpy as np
import polars as pl

from tracemend.core.arrays import incidence
from tracemend.core.artifacts import Artifacts
from tracemend.core.matrices import by_rows
from tracemend.text.corpus import Corpus
from tracemend.text.views import Views

LONGEST_BODY = 10_000  # characters; what follows is mostly logs

BOOKKEEPING = r"(?im)^\s*(?:git-svn-id|change-id|[a-z-]+-by|author|reviewers?):.*$"
MERGE_FORMULA = (
    r"^Merge (?:pull request|(?:remote(?:-tracking)? )?branch|tag)?(?:\s+from [^\s/]+/?)?"
)

_MIXES: dict[str, dict[str, float]] = {
    "source": {"title": 1, "body": 1},
    "target": {"subject": 0.4, "message": 0.6, "names": 0.5, "diff": 1},
}


def commit_views(sources: Artifacts, targets: Artifacts, language: str) -> Views:
    corpus = commit_corpus(sources, targets, language)
    views = Views.of(corpus, _MIXES)
    for field in ("target", "message", "paths", "diff"):
        del corpus.counts[field]  # they are large, and their vectors do the work
    return views


def commit_corpus(sources: Artifacts, targets: Artifacts, language: str) -> Corpus:
    """A `source` has `title` and `body`; a `target` `subject`, `message`, `names`, `paths` and
    `diff`."""
    fields = {
        "title": sources["title"],
        "body": sources["body"].str.head(LONGEST_BODY),
        "subject": targets["title"].str.head(LONGEST_BODY).str.replace(MERGE_FORMULA, ""),
        "description": targets["body"].str.head(LONGEST_BODY).str.replace_all(BOOKKEEPING, ""),
        "paths": targets["paths"].list.join("\n"),
        "names": file_names(targets["paths"]),
        "diff": targets["diff"],
    }
    corpus = Corpus.of(fields, language, targets.scope)
    del fields
    counts = corpus.counts
    # A merge also says what its commits say.
    merges = targets.indices(targets["merged_by"])
    members = np.flatnonzero(merges >= 0)
    brings = incidence(merges[members], members, (len(targets), len(targets)))
    own = counts["subject"] + counts.pop("description")
    counts["message"] = own + brings @ own
    counts["source"] = counts["title"] + counts["body"]
    counts["target"] = by_rows(
        lambda rows: counts["message"][rows] + counts["paths"][rows] + counts["diff"][rows],
        len(targets),
    )
    return corpus


def file_names(paths: pl.Series) -> pl.Series:
    """A line for each path, without its folders and its extension."""
    return paths.list.join("\n").str.replace_all(r"(?m)^.*/|\.[A-Za-z]+$", "")
