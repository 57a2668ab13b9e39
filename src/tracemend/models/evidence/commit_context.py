"""Extract all features of issues and commits, with those that need the first stage's scores."""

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
from tracemend.core.parallel import thread_map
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

NO_RIVAL = -10.0  # a logit

MAX_TOPIC_COMMITS = 10  # a longer branch holds more than the work on one issue
UNCONVENTIONAL_SHIFT = np.log(0.25)  # the change in log odds for the one that is not usually linked

_ID_VOTES = 3  # how many issues' known links it takes to overrule the style of the ids
_TIE_BREAK = 0.01  # enough to come first, too little to change a probability

# The change in log odds where a discussion points at a commit. The network has no input for it.
HINT_SHIFT = 2.0


class CommitContextFeatures:
    """Features of a pair's rival candidates, its neighbouring commits and the project's habits.

    A source's own known links are never part of its features, only those of other sources. So a
    labelled pair looks just as it would if its link were missing, and can be trained on.
    """

    def __init__(self, direct: DirectFeatures, logits: Floats) -> None:
        self._direct, project = direct, direct.project
        candidates, known = project.candidates, project.known
        shape = (len(project.sources), len(project.targets))
        first = sigmoid(logits)
        likely = first > 0.002
        self._first = candidates[likely].to_matrix(first[likely], shape)
        self._mass = row_sums(self._first)
        self._source_top_two = TopTwo.from_values(
            candidates.sources, candidates.targets, logits, shape[0], NO_RIVAL
        )

        guessed = likely & ~candidates.has_source_in(known.sources)
        assumed = Pairs.concat(known, candidates[guessed])
        probabilities = np.r_[np.ones(len(known), np.float32), first[guessed]]
        self._target_top_two = TopTwo.from_values(
            assumed.targets, assumed.sources, probabilities, shape[1], 0
        )
        self._citations = np.bincount(known.targets, minlength=shape[1]) + project.cites_unknown
        self._habits = HabitFeatures(direct, np.where(guessed, first, candidates.is_in(known)))
        self._relatives = _related_commits(direct)
        fields = project.fields
        self._tfidf = {
            field: tf_idf(fields.counts[field], fields.idf) for field in ("names", "subject")
        }

    def __call__(self, pairs: Pairs, direct: Features, logits: Floats) -> Features:
        source, target = pairs.sources, pairs.targets
        own = sigmoid(logits)
        best, best_logit = self._source_top_two.best_other(source, target)
        _, rival = self._target_top_two.best_other(target, source)
        cited = self._citations[target] - pairs.is_in(self._direct.project.known)
        found = {
            "first.logit": np.maximum(logits, NO_RIVAL),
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

    def _compare_with_best(self, commits: Pairs, best_score: Floats) -> Features:
        """Compare each commit with its source's best other commit."""
        timeline, author = self._direct.project.timeline, self._direct.people.author
        best, this = commits.sources, commits.targets
        gap = np.nan_to_num(timeline.committed[this] - timeline.committed[best])
        found = {
            "same_author": author[best] == author[this],
            "nearness": 1 / (1 + np.log1p(np.abs(gap) / 3600)),
            "later": np.sign(gap),
            "same_branch": (timeline.merges[best] == timeline.merges[this])
            & (timeline.merges[this] >= 0),
            "its_merge": timeline.merges[best] == this,
            "its_commit": timeline.merges[this] == best,
            **{field: pair_dots([v], v, commits)[0] for field, v in self._tfidf.items()},
        }
        return {
            f"neighbours.{name}": values * np.sqrt(best_score) for name, values in found.items()
        }


class CommitFeatureExtractor:
    """The `FeatureExtractor` for issues and single commits, which models saved by 0.3.0 score."""

    context_features = CommitContextFeatures
    threshold = 0.5
    learning_rate = 3e-4

    def __init__(self, project: Project, first: Stage) -> None:
        self._project, self._first = project, first
        self._direct = DirectFeatures(project)
        self._logits = first.logits(self._direct.candidate_features)
        self._context = self.context_features(self._direct, self._logits)
        self._convention = MergeConvention(project)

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
        is_hinted = pairs.is_in(self._project.hinted_links)
        return self._convention.adjust_logits(pairs, logits + np.float32(HINT_SHIFT) * is_hinted)

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]:
        return explain_commit_pairs(self._project, pairs, inputs, self._first, second)


def _related_commits(direct: DirectFeatures) -> dict[str, Sparse]:
    """Return a commits × commits matrix for each way in which commits are related."""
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


class HabitFeatures:
    """How much likelier links are in each of a pair's categories, among the other sources.

    Who commits for an assignee, how long after the fix an issue is closed, and whether subjects
    echo titles differ from project to project. A few labels cannot show such habits; thousands of
    likely links can.
    """

    def __init__(self, direct: DirectFeatures, probabilities: Floats) -> None:
        """Count the links in each category, given each candidate's probability of being one."""
        self._direct, candidates = direct, direct.project.candidates
        self._rate = (probabilities.sum() + 1) / (len(probabilities) + 30)
        by_name = dict(self._categories(candidates, direct.candidate_features))

        def count(name: str) -> tuple[_LinkCounts, _LinkCounts]:
            categories = by_name.pop(name)
            own = _per_source_keys(candidates, categories)
            return _LinkCounts(categories, probabilities), _LinkCounts(own, probabilities)

        names = list(by_name)
        self._counts = dict(zip(names, thread_map(count, names), strict=True))

    def __call__(self, pairs: Pairs, features: Features) -> Features:
        found = {}
        for name, categories in self._categories(pairs, features):
            overall, own = self._counts[name]
            links, candidates = overall.lookup(categories) - own.lookup(
                _per_source_keys(pairs, categories)
            )
            lift = (np.maximum(links, 0) + 0.5) / (candidates * self._rate + 0.5)
            found[name] = np.where(categories >= 0, np.log(lift), 0)
        return found

    def _categories(self, pairs: Pairs, features: Features) -> Iterator[tuple[str, Indices]]:
        """Yield each pair's categories as whole numbers, with -1 for unknown."""
        people, timeline = self._direct.people, self._direct.project.timeline
        source, target = pairs.sources, pairs.targets

        def together(left: Indices, right: Indices) -> Indices:
            known = (left != people.nobody) & (right != people.nobody)
            return np.where(known, left * people.nobody + right, -1)

        yield "assignee_author", together(people.assignee[source], people.author[target])
        yield "assignee_committer", together(people.assignee[source], people.committer[target])
        yield "reporter_author", together(people.reporter[source], people.author[target])
        yield "author", people.author[target]
        yield "closing_lag", _lag_bins(timeline.closed[source] - timeline.landed[target])
        yield "opening_lag", _lag_bins(timeline.authored[target] - timeline.created[source])
        yield "place", (features["traits.merge"] + 2 * features["traits.on_branch"]).astype(int)
        yield "echo", (features["words.title_in_message"] * 5).astype(int)
        yield "likeness", (features["words.overall"] * 10).astype(int)


class _LinkCounts:
    """The expected number of links, and the number of candidates, for each key."""

    def __init__(self, keys: Indices, probabilities: Floats) -> None:
        self._keys, groups = np.unique(keys, return_inverse=True)
        sums = [
            np.bincount(groups, probabilities, len(self._keys) + 1),
            np.r_[np.bincount(groups), 0],
        ]
        self._sums = np.array(sums, np.float32)  # the last column is for other keys

    def lookup(self, keys: Indices) -> Floats:
        return self._sums[:, find_sorted(self._keys, keys)]


def _per_source_keys(pairs: Pairs, categories: Indices) -> Indices:
    """Return a key for each combination of a source and a category."""
    return (pairs.sources.astype(np.int64) << 40) + categories


def _lag_bins(seconds: Floats) -> Indices:
    """Put time lags into bins that double in width, from a minute up."""
    steps = np.sign(seconds) * np.ceil(np.log2(1 + np.abs(seconds) / 60))
    return np.asarray(np.nan_to_num(steps + 64, nan=-1), np.int64)


class MergeConvention:
    """Whether a project links an issue to a short branch's merge, or to the branch's commits.

    Keys such as SHOP-31 go into branch names, and so into merges. Numbers go into commits and pull
    requests. No feature of a pair shows this, so it is applied to the network's result.
    """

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
        """Of a merge and its likeliest commit, give the usually linked one the higher logit."""
        members, their_merges = self._branch_members(pairs)
        if not len(members):
            return logits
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
        """Return the positions of the pairs on short branches, and their pairs with the merge."""
        members = np.flatnonzero(self._topic_merges[pairs.targets] >= 0)
        return members, Pairs(pairs.sources[members], self._topic_merges[pairs.targets[members]])
