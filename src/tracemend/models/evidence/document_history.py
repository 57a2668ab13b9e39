"""Similarities from git: when two documents were written, and what their commits say."""

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import Indices, Sparse, rank_within
from tracemend.core.artifacts import is_whole_file
from tracemend.core.linalg import (
    document_frequency,
    entries_at,
    keep_top_k,
    l2_normalise,
    row_sums,
    with_float32_data,
)
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.document_features import Measure, narrow_measure
from tracemend.readers.git.document_history import DocumentHistory, Provenance
from tracemend.text.fields import COMMIT_TRAILERS, MERGE_PREFIX
from tracemend.text.term_matrix import compute_idf, tf_idf

HISTORY_MEASURES = (
    "history.written_together",
    "history.file_changed",
    "history.written_near",
    "history.like_written",
    "history.files_together",
    "history.messages",
    "history.file_messages",
)

SIMILAR_COMMITS = 20  # for each source, by their messages
NEARBY_COMMITS = 8  # a requirement is often committed a little before or after its code

_PROFILE_TERMS = 200

# A reason names a commit that wrote most of a text, or a part of it in the text's own file.
_MOST, _PART = 0.5, 0.1
_MIN_JOINT_CHANGES = 3
_NOUN = pl.when("is_merge").then(pl.lit("merge")).otherwise(pl.lit("commit"))


class HistoryFeatures:
    """Compares two documents through the commits that wrote them.

    The more artifacts a commit touches, the less it says about any two of them.
    """

    def __init__(self, project: Project, history: DocumentHistory) -> None:
        self._project, self._history = project, history
        sources, targets = history.sources, history.targets
        cited = sparse.csr_array(sources.written.maximum(history.cited))
        self._sources = _discount(_power(cited, 0.5))
        self._targets = _discount(_power(targets.written, 0.5))
        self._files = _discount(targets.changed)
        self._similar_commits = _find_similar_commits(project, history.commits["message"])

    def measures(self) -> dict[str, Measure]:
        """Return each of `HISTORY_MEASURES`."""
        sources, targets, files = self._sources, self._targets, self._files
        content = self._project.fields.vectors["content"]
        # What the text that each commit wrote is about, for the commits that wrote a source.
        is_needed = sparse.diags_array((sources.sum(axis=0) > 0).astype(np.float32))
        written = keep_top_k(sparse.csr_array((targets @ is_needed).T @ content), _PROFILE_TERMS)
        profiles = keep_top_k(sources @ l2_normalise(written), _PROFILE_TERMS)
        source_files = self._history.sources.changed @ _commit_weights(
            self._history.targets.changed
        )
        found = (
            narrow_measure(sources, targets, power=0.5),
            narrow_measure(sources, files, power=0.5),
            narrow_measure(sources @ _nearness(sources.shape[1]), targets, power=0.5),
            narrow_measure(profiles, content),
            narrow_measure(l2_normalise(source_files), l2_normalise(files)),
            narrow_measure(self._similar_commits, targets, power=0.5),
            narrow_measure(self._similar_commits, files, power=0.5),
        )
        return dict(zip(HISTORY_MEASURES, found, strict=True))

    def describe_shared_commits(self, pairs: Pairs) -> pl.Series:
        """Name the commit that most ties each pair's ends together, or give null."""
        history = self._history
        wrote_source = _select_sure_shares(history.sources, pairs.sources)
        cites = history.cited[pairs.sources]
        ties = self._sources[pairs.sources] * (wrote_source + cites).sign()
        sentence = (
            pl.when(pl.col("cites") > 0)
            .then(pl.format("in a {} that cites this requirement", _NOUN))
            .when(pl.col("wrote_source") >= _MOST)
            .then(pl.format("in the same {} as this requirement", _NOUN))
            .otherwise(pl.format("in a {} that wrote part of this requirement", _NOUN))
        )
        return self._describe_best_commit(
            pairs, ties, sentence, cites=cites, wrote_source=wrote_source
        )

    def describe_messages(self, pairs: Pairs) -> pl.Series:
        """Name the commit of each pair's target whose message is most like the source."""
        sentence = pl.format("in a {} whose message is like this requirement", _NOUN)
        return self._describe_best_commit(pairs, self._similar_commits[pairs.sources], sentence)

    def describe_joint_changes(self, pairs: Pairs) -> pl.Series:
        """Say how many commits changed the files of both ends, or give null if few did."""
        sources, targets = self._history.sources.changed, self._history.targets.changed
        counts = pl.Series(row_sums(sources[pairs.sources] * targets[pairs.targets])).cast(int)
        sentence = pl.format("the two files changed together {} times", counts)
        return pl.select(pl.when(counts >= _MIN_JOINT_CHANGES).then(sentence)).to_series()

    def _describe_best_commit(
        self, pairs: Pairs, ties: Sparse, sentence: pl.Expr, **columns: Sparse
    ) -> pl.Series:
        """Say what the commit with the strongest tie to each pair's source did to its target.

        The matrices have a row for each pair and a column for each commit. The `sentence` follows
        the verb, and may use the `columns` at the chosen commit.
        """
        commits = self._history.commits
        # The oldest commit of a shallow clone only seems to have added all that it holds.
        ties = ties @ sparse.diags_array((~commits["is_cut"]).to_numpy().astype(np.float32))
        wrote_target = _select_sure_shares(self._history.targets, pairs.targets)
        wrote = _largest_columns(ties * self._targets[pairs.targets] * wrote_target.sign())
        best = np.where(wrote >= 0, wrote, _largest_columns(ties * self._files[pairs.targets]))
        at = Pairs(np.arange(len(pairs)), np.maximum(best, 0))
        rows = commits[at.targets].with_columns(
            pl.Series(name, entries_at(matrix, at))
            for name, matrix in (columns | {"wrote_target": wrote_target}).items()
        )
        is_file = self._project.targets.table.select(is_whole_file()).to_series()[pairs.targets]
        verb = (
            pl.when(pl.col("wrote_target") >= _MOST)
            .then(pl.lit("added"))
            .when((pl.col("wrote_target") > 0) | is_file)
            .then(pl.lit("changed"))
            .otherwise(pl.lit("its file changed"))
        )
        text = pl.format("{} {} ({})", verb, sentence, pl.col("id").str.head(7))
        return rows.select(pl.when(pl.Series(best >= 0)).then(text)).to_series()


def _select_sure_shares(side: Provenance, rows: Indices) -> Sparse:
    """Return the shares of text that commits wrote, without those that may be chance.

    A common phrase or line is often first added somewhere else, by a commit on another subject.
    """
    written = side.written[rows]
    in_own_file = (written >= _PART) * side.changed[rows]
    return written * ((written >= _MOST) + in_own_file).sign()


def _power(matrix: Sparse, exponent: float) -> Sparse:
    return with_float32_data(matrix, matrix.data**exponent)


def _commit_weights(touches: Sparse) -> Sparse:
    """Return a diagonal matrix that weights each commit down by how much it touched."""
    sizes = np.asarray(touches.sum(axis=0))
    # An import of the whole project, or the oldest commit of a shallow clone, tells nothing.
    untouched = 1 - document_frequency(touches) / touches.shape[0]
    return sparse.csr_array(sparse.diags_array((untouched / np.sqrt(1 + sizes)).astype(np.float32)))


def _discount(touches: Sparse) -> Sparse:
    return touches @ _commit_weights(touches)


def _nearness(commits: int) -> Sparse:
    """Return a weight for each two commits, which falls with the number of those between them."""
    reach = min(3 * NEARBY_COMMITS, commits - 1)
    steps = np.arange(-reach, reach + 1)
    weights = np.exp(-np.abs(steps) / NEARBY_COMMITS) * (steps != 0)
    bands = sparse.diags_array(weights, offsets=steps, shape=(commits, commits), dtype=np.float32)
    return sparse.csr_array(bands)


def _find_similar_commits(project: Project, messages: pl.Series) -> Sparse:
    """Return the squared cosines of each source and the commit messages that are most like it."""
    cleaned = messages.str.replace(MERGE_PREFIX, "").str.replace_all(COMMIT_TRAILERS, "")
    (counts,) = project.count_terms({"commit messages": cleaned}).values()
    own = project.fields.counts
    idf = compute_idf(counts, own["text"])
    queries = l2_normalise(tf_idf(own["text"], idf) + 0.5 * tf_idf(own["opening"], idf))
    cosines = sparse.csr_array(queries @ tf_idf(counts, idf).T)
    return _power(keep_top_k(cosines, SIMILAR_COMMITS), 2)


def _largest_columns(matrix: Sparse) -> Indices:
    """Return the column of each row's largest entry, or -1 for an empty row."""
    entries = matrix.tocoo()
    rows, columns = entries.coords
    is_best = rank_within(rows, entries.data) == 0
    best = np.full(matrix.shape[0], -1)
    best[rows[is_best]] = columns[is_best]
    return best
