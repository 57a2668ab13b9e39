"""Evidence that needs a first opinion on all candidates: rivals, neighbours and habits."""

from collections.abc import Iterator

import numpy as np

from tracemend.core.arrays import (
    Floats,
    Indices,
    Sparse,
    count_matrix,
    find_sorted,
    rank_within,
    sigmoid,
)
from tracemend.core.artifacts import unqualified_ids
from tracemend.core.linalg import pair_dots, row_sums
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.base import (
    Features,
    Stage,
    TopTwo,
    extract_in_blocks,
    slice_features,
    with_prefix,
)
from tracemend.models.evidence.commit_features import DirectFeatures
from tracemend.models.evidence.reasons import explain_commit_pairs
from tracemend.text.term_matrix import tf_idf

# MERGED:
# A project's habits, learnt from its known and its likely links.
#
# Who commits for an assignee, how long after the fix an issue is closed, and whether subjects echo
# titles differ from project to project. A few labels cannot show them; thousands of likely links
# can.


class HabitFeatures:
    """For each circumstance of a pair: how much likelier links are in it, among other sources."""

    def __init__(self, direct: DirectFeatures, belief: Floats) -> None:
        """`belief` has the probability of a link for each candidate."""
        self._direct, candidates = direct, direct.project.candidates
        self._rate = (belief.sum() + 1) / (len(belief) + 30)
        self._tallies = {
            name: (
                _LinkCounts(cases, belief),
                _LinkCounts(_per_source_keys(candidates, cases), belief),
            )
            for name, cases in self._categories(candidates, direct.candidate_features)
        }

    def __call__(self, pairs: Pairs, evidence: Features) -> Features:
        found = {}
        for name, cases in self._categories(pairs, evidence):
            everyone, own = self._tallies[name]
            links, chances = everyone.lookup(cases) - own.lookup(_per_source_keys(pairs, cases))
            lift = (np.maximum(links, 0) + 0.5) / (chances * self._rate + 0.5)
            found[name] = np.where(cases >= 0, np.log(lift), 0)
        return found

    def _categories(self, pairs: Pairs, evidence: Features) -> Iterator[tuple[str, Indices]]:
        """Each pair's circumstances as whole numbers, -1 where they are unknown."""
        people, line = self._direct.people, self._direct.project.timeline
        source, target = pairs.sources, pairs.targets

        def together(left: Indices, right: Indices) -> Indices:
            known = (left != people.nobody) & (right != people.nobody)
            return np.where(known, left * people.nobody + right, -1)

        yield "assignee_author", together(people.assignee[source], people.author[target])
        yield "assignee_committer", together(people.assignee[source], people.committer[target])
        yield "reporter_author", together(people.reporter[source], people.author[target])
        yield "author", people.author[target]
        yield "closing_lag", _lag_bins(line.closed[source] - line.landed[target])
        yield "opening_lag", _lag_bins(line.authored[target] - line.created[source])
        yield "place", (evidence["traits.merge"] + 2 * evidence["traits.on_branch"]).astype(int)
        yield "echo", (evidence["words.title_in_message"] * 5).astype(int)
        yield "likeness", (evidence["words.overall"] * 10).astype(int)


class _LinkCounts:
    """The links and the candidates that have each key."""

    def __init__(self, keys: Indices, belief: Floats) -> None:
        self._keys, groups = np.unique(keys, return_inverse=True)
        sums = [np.bincount(groups, belief, len(self._keys) + 1), np.r_[np.bincount(groups), 0]]
        self._sums = np.array(sums, np.float32)  # the last column is for other keys

    def lookup(self, keys: Indices) -> Floats:
        return self._sums[:, find_sorted(self._keys, keys)]


def _per_source_keys(pairs: Pairs, cases: Indices) -> Indices:
    """A key for each source's share of a case."""
    return (pairs.sources.astype(np.int64) << 40) + cases


def _lag_bins(seconds: Floats) -> Indices:
    """Bins that double in width, from a minute up."""
    steps = np.sign(seconds) * np.ceil(np.log2(1 + np.abs(seconds) / 60))
    return np.asarray(np.nan_to_num(steps + 64, nan=-1), np.int64)


# MERGED:
# Evidence that needs a first opinion on all candidates: rivals, neighbours and habits.

_NO_RIVAL = -10.0  # a logit


class CommitContextFeatures:
    """A source's own known links are never part of its evidence, only those of other sources.

    So a labelled pair looks just as it would if its link were missing, and can be trained on.
    """

    def __init__(self, direct: DirectFeatures, logits: Floats) -> None:
        self._direct, project = direct, direct.project
        candidates, known = project.candidates, project.known
        shape = (len(project.sources), len(project.targets))
        first = sigmoid(logits)
        likely = first > 0.002
        self._first = candidates[likely].to_matrix(first[likely], shape)
        self._mass = row_sums(self._first)
        self._of_source = TopTwo.from_values(
            candidates.sources, candidates.targets, logits, shape[0], _NO_RIVAL
        )

        guessed = likely & ~candidates.has_source_in(known.sources)
        believed = Pairs.concat(known, candidates[guessed])
        belief = np.r_[np.ones(len(known), np.float32), first[guessed]]
        self._of_target = TopTwo.from_values(
            believed.targets, believed.sources, belief, shape[1], 0
        )
        self._citations = np.bincount(known.targets, minlength=shape[1]) + project.cites_unknown
        self._habits = HabitFeatures(direct, np.where(guessed, first, candidates.is_in(known)))
        self._relatives = _related_commits(direct)
        views = project.fields
        self._likeness = {
            field: tf_idf(views.counts[field], views.idf) for field in ("names", "subject")
        }

    def __call__(self, pairs: Pairs, direct: Features, logits: Floats) -> Features:
        source, target = pairs.sources, pairs.targets
        own = sigmoid(logits)
        best, best_logit = self._of_source.best_other(source, target)
        _, rival = self._of_target.best_other(target, source)
        cited = self._citations[target] - pairs.is_in(self._direct.project.known)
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
                np.fmin(pair_dots([self._first], relatives, pairs)[0], 2)
            )
        found |= self._compare_with_best(
            Pairs(np.where(best >= 0, best, target), target), sigmoid(best_logit)
        )
        found |= with_prefix("habits", self._habits(pairs, direct))
        return {name: values.astype(np.float32, copy=False) for name, values in found.items()}

    def _compare_with_best(self, commits: Pairs, trust: Floats) -> Features:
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
            **{field: pair_dots([v], v, commits)[0] for field, v in self._likeness.items()},
        }
        return {f"neighbours.{name}": values * np.sqrt(trust) for name, values in found.items()}


def _related_commits(direct: DirectFeatures) -> dict[str, Sparse]:
    """For each kind of relation, a row for each commit that marks its relatives."""
    targets = direct.project.targets

    def towards(others: Indices) -> Sparse:
        rows = np.flatnonzero(others >= 0)
        return count_matrix(rows, others[rows], (len(targets), len(targets)))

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


# MERGED:
# A short branch and its merge are one piece of work. Custom decides which of them is linked.
#
# Keys such as SHOP-31 go into branch names, and so into merges. Numbers go into commits and pull
# requests. No evidence about a pair shows this, so it is applied to the network's result.

MAX_TOPIC_COMMITS = 10  # commits; a longer branch holds more than the work on one issue
UNCONVENTIONAL_SHIFT = np.log(0.25)  # the change in log odds for the one that custom passes over

_ID_VOTES = 3  # how many issues' known links it takes to overrule the style of the ids
_TIE_BREAK = 0.01  # enough to come first, too little to change a probability


class MergeConvention:
    def __init__(self, project: Project) -> None:
        merges = project.timeline.merges
        self._topic_merges = np.where(
            np.bincount(merges + 1)[merges + 1] <= MAX_TOPIC_COMMITS, merges, -1
        )
        numbered = project.sources.table.select(
            unqualified_ids().str.contains(r"^\d+$").all()
        ).item()

        known = project.known
        members, _ = self._branch_members(known)
        by_commit = set(known.sources[members])
        by_merge = set(known.sources[np.isin(known.targets, self._topic_merges)])
        votes = len(by_merge - by_commit) - len(by_commit - by_merge)
        self.links_merges = votes + (-_ID_VOTES if numbered else _ID_VOTES) > 0

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        """Of a merge and its likeliest commit, the customary one gets the higher logit."""
        members, their_merges = self._branch_members(pairs)
        merges = their_merges.positions_in(pairs)
        members, merges = members[merges >= 0], merges[merges >= 0]
        likeliest = rank_within(merges, logits[members]) == 0
        first, second = merges[likeliest], members[likeliest]
        if not self.links_merges:
            first, second = second, first
        adjusted = logits.copy()
        adjusted[first] = np.maximum(logits[first], logits[second] + _TIE_BREAK)
        adjusted[members if self.links_merges else second] += UNCONVENTIONAL_SHIFT
        return adjusted

    def _branch_members(self, pairs: Pairs) -> tuple[Indices, Pairs]:
        """Where the pairs on short branches are, and each one's source with that branch's merge."""
        members = np.flatnonzero(self._topic_merges[pairs.targets] >= 0)
        return members, Pairs(pairs.sources[members], self._topic_merges[pairs.targets[members]])


# MERGED:
# All the evidence about a project's issues and commits.

# The change in log odds where a discussion points at a commit. The network has no input for it.
HINT_SHIFT = 2.0


class CommitFeatureExtractor:
    threshold = 0.5
    learning_rate = 3e-4

    def __init__(self, project: Project, first: Stage) -> None:
        self._project, self._first = project, first
        self._direct = DirectFeatures(project)
        self._logits = first.logits(self._direct.candidate_features)
        self._context = CommitContextFeatures(self._direct, self._logits)
        self._custom = MergeConvention(project)

    def candidate_features(self) -> Features:
        candidates, direct = self._project.candidates, self._direct.candidate_features
        return direct | extract_in_blocks(
            lambda rows: self._context(
                candidates[rows], slice_features(direct, rows), self._logits[rows]
            ),
            len(candidates),
        )

    def extract(self, pairs: Pairs) -> Features:
        direct = self._direct(pairs)
        return direct | self._context(pairs, direct, self._first.logits(direct))

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        is_lead = pairs.is_in(self._project.hinted_links)
        return self._custom.adjust_logits(pairs, logits + np.float32(HINT_SHIFT) * is_lead)

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]:
        return explain_commit_pairs(self._project, pairs, inputs, self._first, second)
