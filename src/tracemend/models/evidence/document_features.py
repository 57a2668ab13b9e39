"""The features that two documents give directly, and how the documents of one side relate."""

import re
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from tracemend.core.arrays import (
    Floats,
    Indices,
    Sparse,
    build_sparse,
    centred_unit_rows,
    count_matrix,
    slices,
    unit_rows,
)
from tracemend.core.artifacts import Artifacts
from tracemend.core.linalg import (
    binarise,
    build_in_row_blocks,
    dense_pair_dots,
    document_frequency,
    find_nearest_rows,
    l1_normalise,
    l2_normalise,
    pair_dots,
    with_float32_data,
)
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.models.base import Project
from tracemend.text.embeddings import static_embeddings
from tracemend.text.fields import FieldVectors
from tracemend.text.term_matrix import tf_idf, truncated_svd

Measure: TypeAlias = Callable[[Pairs], Floats]  # a raw similarity of each pair

MEASURES = (
    "words",
    "frequent_words",
    "name",
    "declarations",
    "passage",
    "related_words",
    "coverage",
    "meaning",
    "topics",
)
# A function has few words, so these measures of it are averaged with its file's cosine.
_WITH_FILE = ("words", "frequent_words", "related_words")
TOPICS = 10
MAX_WORDS = 20_000  # the commonest get a vector
SYNONYMS = 8
MIN_SYNONYM_COSINE = 0.3

_PAIRS_AT_ONCE = 10_000

_PRIOR_COUNT = 3  # a pseudo-count, so that a group with few candidates looks like the rest

NEIGHBOURS = 5  # on either side


class SimilarityFeatures:
    """Several similarities of a pair. Each is weak, and they fail in different places."""

    def __init__(self, project: Project) -> None:
        fields = project.fields
        self._starts = project.passages.starts
        vectors, sides = fields.vectors, (fields.counts["source"], fields.counts["target"])
        self._text, self._passages = vectors["text"], vectors["passages"]
        words = _common_words(fields)
        embeddings = static_embeddings(fields.words.gather(words).to_list())
        weighted = [tf_idf(counts, fields.idf) for counts in sides]
        # These two first, as they need much room for a moment.
        topics = _topic_vectors(*weighted)
        meanings = [centred_unit_rows(counts[:, words] @ embeddings) for counts in sides]
        source, target = (vector[:, words] for vector in weighted)
        synonyms = _synonyms(unit_rows(embeddings), np.unique(source.indices))
        frequent = [
            l2_normalise(with_float32_data(c, c.data**0.75 * fields.idf[c.indices] ** 0.5))[
                :, fields.shared_terms
            ]
            for c in sides
        ]

        self._measures: dict[str, Measure] = {
            "words": _sparse_measure(vectors["source"], vectors["target"]),
            "frequent_words": _sparse_measure(*frequent),
            "name": _sparse_measure(vectors["opening"], vectors["name"]),
            "declarations": _sparse_measure(
                l2_normalise(vectors["source"] + vectors["opening"]), vectors["declarations"]
            ),
            "passage": lambda pairs: self.best_passages(pairs)[1],
            "related_words": _sparse_measure(l2_normalise(source @ synonyms), target),
            "coverage": _sparse_measure(l1_normalise(source), _covered_words(target, synonyms)),
            "meaning": _dense_measure(*meanings),
            "topics": _dense_measure(*topics),
        }
        self._file_measure = _file_measure(project) if project.targets["file"].count() else None

    def __call__(self, pairs: Pairs) -> dict[str, Floats]:
        found = thread_map(lambda measure: measure(pairs), self._measures.values())
        similarities = dict(zip(self._measures, found, strict=True))
        if self._file_measure:
            of_file = self._file_measure(pairs)
            similarities |= {name: (similarities[name] + of_file) / 2 for name in _WITH_FILE}
        return similarities

    def best_passages(self, pairs: Pairs) -> tuple[Indices, Floats]:
        """Return each target's passage that is most like the source, and their cosine."""
        passages, cosines = np.empty(len(pairs), int), np.empty(len(pairs), np.float32)
        for block in slices(len(pairs), _PAIRS_AT_ONCE):
            sources, targets = pairs.sources[block], pairs.targets[block]
            counts = self._starts[targets + 1] - self._starts[targets]
            firsts = np.cumsum(counts) - counts
            each = np.arange(counts.sum()) + np.repeat(self._starts[targets] - firsts, counts)
            (found,) = pair_dots(
                [self._text], self._passages, Pairs(np.repeat(sources, counts), each)
            )
            cosines[block] = np.maximum.reduceat(found, firsts)
            is_best = found == np.repeat(cosines[block], counts)
            passages[block] = np.minimum.reduceat(np.where(is_best, each, self._starts[-1]), firsts)
        return passages, cosines


def _sparse_measure(sources: Sparse, targets: Sparse) -> Measure:
    return lambda pairs: pair_dots([sources], targets, pairs)[0]


def narrow_measure(sources: Sparse, targets: Sparse, power: float = 1) -> Measure:
    """Return the dot products, raised to a power. It holds only the columns that both sides use."""
    used = np.flatnonzero(np.minimum(*map(document_frequency, (sources, targets))))
    if not len(used):
        return no_measure
    measure = _sparse_measure(sources[:, used], targets[:, used])
    return lambda pairs: measure(pairs) ** power


def no_measure(pairs: Pairs) -> Floats:
    """Stand in for evidence that a project lacks."""
    return np.zeros(len(pairs), np.float32)


def _dense_measure(sources: Floats, targets: Floats) -> Measure:
    return lambda pairs: dense_pair_dots(sources, targets, pairs)


def _covered_words(targets: Sparse, synonyms: Sparse) -> Sparse:
    """Return, from 0 to 1, how far each target has each of the sources' words or a related one."""
    related = with_float32_data(synonyms, synonyms.data**2).T.tocsr()

    def cover(rows: slice) -> Sparse:
        covered = binarise(targets[rows]) @ related
        return with_float32_data(covered, np.sqrt(np.minimum(covered.data, 1)))

    return build_in_row_blocks(cover, targets.shape[0])


def _file_measure(project: Project) -> Measure:
    """Return the cosine of a source and all the functions of the target's file together."""
    fields, targets = project.fields, project.targets
    files = targets["file"].fill_null(targets["id"]).rank("dense").to_numpy() - 1
    members = count_matrix(files, np.arange(len(files)), (int(files.max()) + 1, len(files)))
    vectors = tf_idf(members @ fields.counts["content"], fields.idf)[:, fields.shared_terms]
    measure = _sparse_measure(fields.vectors["source"], vectors)
    return lambda pairs: measure(Pairs(pairs.sources, files[pairs.targets]))


def _common_words(fields: FieldVectors) -> Indices:
    """Choose the words that get a vector: the sources' first, then those that most targets use."""
    in_sources, in_targets = (
        document_frequency(fields.counts[side]) for side in ("source", "target")
    )
    order = np.lexsort((-in_targets - in_sources, in_sources == 0))
    return np.sort(order[~fields.is_compound[order]][:MAX_WORDS])


def _synonyms(units: Floats, wanted: Indices) -> Sparse:
    """Return the squared cosines of each wanted word's nearest words, itself included."""
    others, cosines = find_nearest_rows(units, wanted, SYNONYMS, with_self=True)
    pairs, cosines = Pairs.grid(wanted, others), cosines.ravel()
    near = cosines >= MIN_SYNONYM_COSINE
    return pairs[near].to_matrix(cosines[near] ** 2, (len(units), len(units)))


def _topic_vectors(sources: Sparse, targets: Sparse) -> tuple[Floats, Floats]:
    """Return LSI vectors with so few topics that they show only a document's subject area."""
    both = sparse.vstack([sources, targets], format="csr")
    units = unit_rows(truncated_svd(both, TOPICS)).astype(np.float32)
    return units[: sources.shape[0]], units[sources.shape[0] :]


class GroupScaler:
    """Turns values into standard scores, among all candidates or among those of their group.

    A cosine of 0.2 is high in one project and low in the next, so raw values do not transfer.
    """

    def __init__(self, values: Floats, groups: Indices, size: int, min_std: float = 1e-6) -> None:
        self._mean = values.mean(dtype=float)
        self._std = max(values.std(dtype=float), min_std)
        overall = self.overall(values)
        counts = np.bincount(groups, minlength=size) + _PRIOR_COUNT
        self._means = np.bincount(groups, overall, size) / counts
        squares = np.bincount(groups, (overall - self._means[groups]) ** 2, size)
        self._stds = np.sqrt((squares + _PRIOR_COUNT) / counts)

    def overall(self, values: Floats) -> Floats:
        return np.asarray((values - self._mean) / self._std, np.float32)

    def within(self, values: Floats, groups: Indices) -> Floats:
        return np.asarray(
            (self.overall(values) - self._means[groups]) / self._stds[groups], np.float32
        )

    def blended(self, values: Floats, groups: Indices) -> Floats:
        return (self.overall(values) + self.within(values, groups)) / 2


def order_by_id(artifacts: Artifacts) -> Indices:
    """Return the rows by id. Specifications are numbered by subject, and folders sorted by it.

    Functions follow each other as in their file.
    """
    return _order_by(artifacts["file"].fill_null(artifacts["id"]), artifacts["first_line"])


def order_as_read(artifacts: Artifacts) -> Indices:
    """Return the rows by file, and within a file from its top."""
    places = artifacts["first_line"].fill_null(artifacts["position"])
    return _order_by(artifacts["paths"].list.first().fill_null(artifacts["id"]), places)


def _order_by(names: pl.Series, places: pl.Series) -> Indices:
    in_order = pl.Enum(sorted(names.unique(maintain_order=True), key=_pad_numbers))
    return np.lexsort((places.fill_null(0), names.cast(in_order).to_physical()))


def section_numbers(artifacts: Artifacts) -> Indices:
    """Number the groups of artifacts that stand in one file, under the same headings."""
    path = pl.coalesce(pl.col("paths").list.first(), "id")
    place = pl.concat_str("collection", path, pl.col("headings").list.join("\n"), ignore_nulls=True)
    return artifacts.table.select(place.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()


def neighbour_weights(order: Indices, decay: float) -> Sparse:
    """Return each row's weights on those before and after it in the order, which sum to 1."""
    steps = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
    places = np.arange(len(order))[:, None] + steps
    rows, columns = np.nonzero((places >= 0) & (places < len(order)))
    weights = np.exp(-np.abs(steps[columns]) / decay).astype(np.float32)
    return l1_normalise(
        build_sparse(weights, order[rows], order[places[rows, columns]], (len(order), len(order)))
    )


def _pad_numbers(name: str) -> list[str]:
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def usage_matrix(fields: FieldVectors) -> Sparse:
    """Return a matrix whose row `a` marks the targets whose name occurs in target `a`."""
    names = binarise(fields.counts["name"])
    # A name of several words must occur as one identifier.
    is_single = np.repeat(np.diff(names.indptr) == 1, np.diff(names.indptr))
    namesakes = np.bincount(names.indices, minlength=names.shape[1])
    # `index` or `utils` names too many files, or occurs in too many, to point at one.
    is_distinctive = (namesakes <= 3) & (fields.is_compound | (fields.idf > 0.2))
    keys = with_float32_data(
        names, (fields.is_compound[names.indices] | is_single) & is_distinctive[names.indices]
    )
    keys = keys.T.tocsr()
    keys.eliminate_zeros()  # or the product would first make room for all targets that share a word
    found = (binarise(fields.counts["content"]) @ keys).tocoo()
    users, used = found.coords
    others = users != used
    return count_matrix(users[others], used[others], found.shape)
