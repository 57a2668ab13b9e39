"""Evidence that needs a first opinion on all candidates: rivals, neighbours and habits."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, incidence, sigmoid
from tracemend.core.matrices import row_sums
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.models.evidence.columns import Evidence, in_family
from tracemend.models.evidence.history.direct import DirectEvidence
from tracemend.models.evidence.history.habits import Habits
from tracemend.models.evidence.rivals import Leaders
from tracemend.text.weights import tf_idf

_NO_RIVAL = -10.0  # a logit


class ContextEvidence:
    """A source's own known links are never part of its evidence, only those of other sources.

    So a labelled pair looks just as it would if its link were missing, and can be trained on.
    """

    def __init__(self, direct: DirectEvidence, logits: Floats) -> None:
        self._direct, project = direct, direct.project
        candidates, known = project.candidates, project.known
        shape = (len(project.sources), len(project.targets))
        first = sigmoid(logits)
        likely = first > 0.002
        self._first = candidates[likely].matrix(first[likely], shape)
        self._mass = row_sums(self._first)
        self._of_source = Leaders.of(
            candidates.sources, candidates.targets, logits, shape[0], _NO_RIVAL
        )

        guessed = likely & ~candidates.of_sources(known.sources)
        believed = Pairs.concat(known, candidates[guessed])
        belief = np.r_[np.ones(len(known), np.float32), first[guessed]]
        self._of_target = Leaders.of(believed.targets, believed.sources, belief, shape[1], 0)
        self._citations = np.bincount(known.targets, minlength=shape[1]) + project.cites_unknown
        self._habits = Habits(direct, np.where(guessed, first, candidates.within(known)))
        self._relatives = _relatives(direct)
        views = project.views
        self._likeness = {
            field: tf_idf(views.counts[field], views.rarity) for field in ("names", "subject")
        }

    def __call__(self, pairs: Pairs, direct: Evidence, logits: Floats) -> Evidence:
        source, target = pairs.sources, pairs.targets
        own = sigmoid(logits)
        best, best_logit = self._of_source.rival(source, target)
        _, rival = self._of_target.rival(target, source)
        cited = self._citations[target] - pairs.within(self._direct.project.known)
        found = {
            "first.logit": np.maximum(logits, _NO_RIVAL),
            "first.score": own,
            "rivals.best_logit": best_logit,
            "rivals.best_score": sigmoid(best_logit),
            "rivals.lead": np.tanh((logits - best_logit) / 3),
            "rivals.mass": np.sqrt(np.fmax(self._mass[source] - own, 0)),
            "rivals.other_source": np.sqrt(rival),
            "rivals.claim": own / (own + rival + 0.01),
            "rivals.cited": cited > 0,
        }
        for name, relatives in self._relatives.items():
            found[f"neighbours.{name}"] = np.sqrt(
                np.fmin(dots([self._first], relatives, pairs)[0], 2)
            )
        found |= self._beside_best(
            Pairs(np.where(best >= 0, best, target), target), sigmoid(best_logit)
        )
        found |= in_family("habits", self._habits(pairs, direct))
        return {name: values.astype(np.float32, copy=False) for name, values in found.items()}

    def _beside_best(self, commits: Pairs, trust: Floats) -> Evidence:
        """How each commit resembles its source's best other commit."""
        line, author = self._direct.project.timeline, self._direct.people.author
        best, this = commits.sources, commits.targets
        gap = np.nan_to_num(line.committed[this] - line.committed[best])
        found = {
            "same_author": author[best] == author[this],
            "nearness": 1 / (1 + np.log1p(np.abs(gap) / 3600)),
            "later": np.sign(gap),
            "same_branch": (line.merges[best] == line.merges[this]) & (line.merges[this] >= 0),
            "its_merge": line.merges[best] == this,
            "its_commit": line.merges[this] == best,
            **{field: dots([v], v, commits)[0] for field, v in self._likeness.items()},
        }
        return {f"neighbours.{name}": values * np.sqrt(trust) for name, values in found.items()}


def _relatives(direct: DirectEvidence) -> dict[str, Sparse]:
    """For each kind of relation, a row for each commit that marks its relatives."""
    targets = direct.project.targets

    def towards(others: Indices) -> Sparse:
        rows = np.flatnonzero(others >= 0)
        return incidence(rows, others[rows], (len(targets), len(targets)))

    merge = towards(direct.project.timeline.merges)
    parents = targets.indices(targets["parents"].list.first())
    author = direct.people.author
    parent = towards(np.where(author[parents] == author, parents, -1))
    return {
        "merge": merge,
        "merged": merge.T.tocsr(),
        "parent": parent,
        "children": parent.T.tocsr(),
    }
