from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import tracemend
from tests.synthetic import history, pairs
from tracemend.core.pairs import Pairs
from tracemend.learning import pseudo_labels
from tracemend.learning.label_propagation import MAX_EXACT_NODES
from tracemend.linking.pipeline import prepare
from tracemend.models.base import Examples
from tracemend.readers.project import read_inputs


def listed(found):
    return list(zip(found.sources.tolist(), found.targets.tolist(), strict=True))


@pytest.mark.parametrize("count", [0, 1, 12, 10_000])
def test_the_most_alike_inherit_first(count, monkeypatch):
    monkeypatch.setattr(pseudo_labels, "_CELLS_AT_ONCE", 50)
    project = prepare(read_inputs(history(40, cited=8).inputs())).project
    vectors, known = project.tfidf_vectors, project.known
    links = known | Pairs(known.sources[:3], known.targets[[1, 0, 0]])
    similarity = {}
    for side, own in (("source", links), ("target", links.flipped())):
        cosines = cosine_similarity(vectors[side == "target"])
        for labelled, other in listed(own):
            for unlabelled in set(np.flatnonzero(cosines[labelled])) - set(own.sources):
                pair = (unlabelled, other) if side == "source" else (other, unlabelled)
                similarity[pair] = max(similarity.get(pair, 0), cosines[labelled, unlabelled])
    excluded = max(similarity, key=similarity.get)
    del similarity[excluded]
    everything, excluded = (np.arange(40), np.arange(80)), Pairs(*np.array([excluded]).T)
    found = listed(pseudo_labels.inherit_links(vectors, links, everything, excluded, count))
    assert len(set(found)) == len(found)
    best = sorted(similarity.values(), reverse=True)[:count]
    assert [similarity[pair] for pair in found] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(("inherit", "added"), [(1.1, 11), (0.2, 2), (0, 0)])
def test_so_many_links_are_added_for_each_known_one(inherit, added):
    made, learning = history(cited=10), tracemend.Learning(inherit=inherit)
    links = tracemend.link(learner="tracefun", learning=learning, **made.inputs())
    assert f"Learnt by tracefun (pseudo-links by round: {added})" in links.summary()
    assert pairs(links.table.filter(rank=1)) == made.links


@pytest.mark.parametrize(("pool_size", "nodes"), [(2000, 3002), (6666, MAX_EXACT_NODES)])
def test_the_pool_bounds_the_graph_however_many_links_are_known(pool_size, nodes):
    many = Pairs(np.arange(50_000), np.arange(50_000))
    model = SimpleNamespace(embed=lambda block: np.ones((len(block), 2)))
    settings, rng = tracemend.Learning(pool_size=pool_size), np.random.default_rng(0)
    labelled = Examples.from_pairs(many, many)
    units, _ = pseudo_labels.graph_nodes(model, labelled, many[:pool_size], settings, rng)
    assert len(units) == nodes
