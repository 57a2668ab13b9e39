import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import tracemend
from tests.synthetic import history, pairs
from tracemend.core.pairs import Pairs
from tracemend.learning import pseudo_labels as tracefun
from tracemend.linking.pipeline import prepare
from tracemend.readers.project import read_inputs


def listed(found):
    return list(zip(found.sources.tolist(), found.targets.tolist(), strict=True))


@pytest.mark.parametrize("count", [0, 1, 12, 10_000])
def test_the_most_alike_inherit_first(count, monkeypatch):
    monkeypatch.setattr(tracefun, "_CELLS_AT_ONCE", 50)
    project = prepare(read_inputs(history(40, cited=8).inputs())).project
    vectors, known = project.tfidf_vectors, project.known
    links = known | Pairs(known.sources[:3], known.targets[[1, 0, 0]])
    likeness = {}
    for side, own in (("source", links), ("target", links.flipped())):
        cosines = cosine_similarity(vectors[side == "target"])
        for labelled, other in listed(own):
            for heir in set(np.flatnonzero(cosines[labelled])) - set(own.sources):
                pair = (heir, other) if side == "source" else (other, heir)
                likeness[pair] = max(likeness.get(pair, 0), cosines[labelled, heir])
    barred = max(likeness, key=likeness.get)
    del likeness[barred]
    everything, barred = (np.arange(40), np.arange(80)), Pairs(*np.array([barred]).T)
    found = listed(tracefun.inherit_links(vectors, links, everything, barred, count))
    assert len(set(found)) == len(found)
    best = sorted(likeness.values(), reverse=True)[:count]
    assert [likeness[pair] for pair in found] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(("inherit", "added"), [(1.1, 11), (0.2, 2), (0, 0)])
def test_so_many_links_are_added_for_each_known_one(inherit, added):
    made, learning = history(cited=10), tracemend.Learning(inherit=inherit)
    links = tracemend.link(learner="tracefun", learning=learning, **made.inputs())
    assert f"Learnt by tracefun (pseudo-links by round: {added})" in links.summary()
    assert pairs(links.table.filter(rank=1)) == made.links
