"""Ways in which two documents can be alike. Each is weak, and they fail in different places."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, centred, slices, unit_rows
from tracemend.core.matrices import holders, normalised, presence, shares, with_values
from tracemend.core.pairs import Pairs
from tracemend.core.products import dense_dots, dots, nearest_rows
from tracemend.core.threads import in_threads
from tracemend.models.project import Project
from tracemend.text.meanings import word_vectors
from tracemend.text.topics import topic_coordinates
from tracemend.text.views import Views
from tracemend.text.weights import tf_idf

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
TOPICS = 10
MOST_WORDS = 20_000  # the commonest get a vector
SYNONYMS = 8
LEAST_LIKENESS = 0.3

_PAIRS_AT_ONCE = 10_000


class Similarities:
    def __init__(self, project: Project) -> None:
        views = project.views
        self._starts = project.passages.starts
        vectors, sides = views.vectors, (views.counts["source"], views.counts["target"])
        self._text, self._passages = vectors["text"], vectors["passages"]
        words = _common_words(views)
        meanings = word_vectors(views.words.gather(words).to_list())
        weighted = [tf_idf(counts, views.rarity) for counts in sides]
        source, target = (vector[:, words] for vector in weighted)
        synonyms = _synonyms(unit_rows(meanings), np.unique(source.indices))
        covered = presence(target) @ with_values(synonyms, synonyms.data**2).T.tocsr()
        frequent = [
            normalised(with_values(c, c.data**0.75 * views.rarity[c.indices] ** 0.5))[
                :, views.terms
            ]
            for c in sides
        ]

        self._measures: dict[str, Callable[[Pairs], Floats]] = {
            "words": _sparse(vectors["source"], vectors["target"]),
            "frequent_words": _sparse(*frequent),
            "name": _sparse(vectors["opening"], vectors["name"]),
            "declarations": _sparse(
                normalised(vectors["source"] + vectors["opening"]), vectors["declarations"]
            ),
            "passage": lambda pairs: self.best_passages(pairs)[1],
            "related_words": _sparse(normalised(source @ synonyms), target),
            "coverage": _sparse(
                shares(source), with_values(covered, np.sqrt(np.minimum(covered.data, 1)))
            ),
            "meaning": _dense(*(centred(counts[:, words] @ meanings) for counts in sides)),
            "topics": _dense(*_topics(*weighted)),
        }

    def __call__(self, pairs: Pairs) -> dict[str, Floats]:
        found = in_threads(lambda measure: measure(pairs), self._measures.values())
        return dict(zip(self._measures, found, strict=True))

    def best_passages(self, pairs: Pairs) -> tuple[Indices, Floats]:
        """For each pair the target's passage that is most like the source, and their cosine."""
        passages, cosines = np.empty(len(pairs), int), np.empty(len(pairs), np.float32)
        for block in slices(len(pairs), _PAIRS_AT_ONCE):
            sources, targets = pairs.sources[block], pairs.targets[block]
            counts = self._starts[targets + 1] - self._starts[targets]
            firsts = np.cumsum(counts) - counts
            each = np.arange(counts.sum()) + np.repeat(self._starts[targets] - firsts, counts)
            (found,) = dots([self._text], self._passages, Pairs(np.repeat(sources, counts), each))
            cosines[block] = np.maximum.reduceat(found, firsts)
            is_best = found == np.repeat(cosines[block], counts)
            passages[block] = np.minimum.reduceat(np.where(is_best, each, self._starts[-1]), firsts)
        return passages, cosines


def _sparse(sources: Sparse, targets: Sparse) -> Callable[[Pairs], Floats]:
    return lambda pairs: dots([sources], targets, pairs)[0]


def _dense(sources: Floats, targets: Floats) -> Callable[[Pairs], Floats]:
    return lambda pairs: dense_dots(sources, targets, pairs)


def _common_words(views: Views) -> Indices:
    """Terms of the vocabulary: the sources' first, then those that most targets use."""
    in_sources, in_targets = (holders(views.counts[side]) for side in ("source", "target"))
    order = np.lexsort((-in_targets - in_sources, in_sources == 0))
    return np.sort(order[~views.is_whole[order]][:MOST_WORDS])


def _synonyms(units: Floats, wanted: Indices) -> Sparse:
    """In the row of each wanted word: the squared cosines of the nearest words, itself included."""
    others, cosines = nearest_rows(units, wanted, SYNONYMS, with_self=True)
    pairs, cosines = Pairs.grid(wanted, others), cosines.ravel()
    near = cosines >= LEAST_LIKENESS
    return pairs[near].matrix(cosines[near] ** 2, (len(units), len(units)))


def _topics(sources: Sparse, targets: Sparse) -> tuple[Floats, Floats]:
    """Latent semantic indexing, with so few topics that it sees only a document's subject area."""
    both = sparse.vstack([sources, targets], format="csr")
    units = unit_rows(topic_coordinates(both, TOPICS)).astype(np.float32)
    return units[: sources.shape[0]], units[sources.shape[0] :]
