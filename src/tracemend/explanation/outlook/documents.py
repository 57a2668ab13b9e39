"""How clearly one target stands out for a document."""

import numpy as np

from tracemend.core.arrays import Floats, centred, rank_within, slices
from tracemend.core.matrices import best_in_rows, row_sums, strongest
from tracemend.core.pairs import Pairs
from tracemend.core.products import dense_dots, dots
from tracemend.core.threads import in_threads
from tracemend.explanation.distributions import sums
from tracemend.explanation.measures import Columns, Measures
from tracemend.explanation.outlook.beliefs import doubt
from tracemend.models.project import Project
from tracemend.pairing.search import QUERY_TERMS
from tracemend.text.bags import Bags
from tracemend.text.meanings import word_vectors
from tracemend.text.views import Views

_RIVALS, _HOLDERS = 20, 300
_COMPARISONS, _FEWEST_COMPARED = 200_000, 16
_MOST_WORDS = 20_000


def document_signs(project: Project, measures: Measures) -> Columns:
    """By source. For each way of being alike: how well its best target fits, how few others come
    near, and how much more that target is like it than like other sources."""
    views, size = project.views, len(project.sources)
    meanings = _meanings(measures.bags)

    def likenesses(pairs: Pairs) -> Columns:
        found = measures.of(pairs)
        return {
            "cosine": dots([views.vectors["source"]], views.vectors["target"], pairs)[0],
            "closeness": np.nan_to_num(1 - found["js_divergence"]),
            "pointwise bits": found["pointwise_bits"],
            "meaning": dense_dots(meanings[0], meanings[1], pairs),
        }

    pairs = _rivals(views) - project.selves
    alike = likenesses(pairs)
    bests = {name: rank_within(pairs.sources, values) == 0 for name, values in alike.items()}
    favourites = np.unique(pairs.targets[np.any(list(bests.values()), axis=0)])
    compared = min(max(_COMPARISONS // len(favourites), _FEWEST_COMPARED), size)
    others = np.linspace(0, size - 1, compared).astype(int)
    usual = likenesses(Pairs.grid(favourites, others).flipped())

    signs = {"matched words": row_sums(views.vectors["text"] * views.vectors["text"])}
    for name, values in alike.items():
        best, spread = pairs[bests[name]], values.std() + 1e-9
        rows = usual[name].reshape(len(favourites), compared)
        at = np.searchsorted(favourites, best.targets)
        standing = (values[bests[name]] - rows.mean(1)[at]) / (rows.std(1)[at] + spread / 100)
        signs |= {
            f"best {name}": sums(best.sources, values[bests[name]], size),
            f"certainty by {name}": -doubt(pairs.sources, 2 * values / spread, size),
            f"standing by {name}": sums(best.sources, standing, size),
        }
    best = pairs[bests["cosine"]]
    signs["shared words"] = sums(best.sources, np.log1p(measures.of(best)["shared_terms"]), size)
    return signs


def _rivals(views: Views) -> Pairs:
    """Each source's most alike targets, in time that grows with the sources alone."""
    queries = strongest(views.vectors["source"], QUERY_TERMS)
    postings = strongest(views.vectors["target"].T.tocsr(), _HOLDERS)

    def search(block: slice) -> Pairs:
        best, _ = best_in_rows(queries[block] @ postings, _RIVALS)
        return Pairs.grid(np.arange(block.start, block.stop), best)

    return Pairs.concat(*in_threads(search, slices(queries.shape[0], 128))).unique()


def _meanings(bags: Bags) -> list[Floats]:
    """A unit vector for each source and for each target, less what its side has in common."""
    uses = bags.sources.sum(axis=0) + bags.targets.sum(axis=0)
    commonest = np.argsort(-uses, kind="stable")[:_MOST_WORDS]
    vectors = word_vectors(bags.words.gather(commonest).to_list())
    sides = (counts[:, commonest] @ vectors for counts in (bags.sources, bags.targets))
    return list(map(centred, sides))
