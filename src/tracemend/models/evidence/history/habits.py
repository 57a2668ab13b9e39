"""A project's habits, learnt from its known and its likely links.

Who commits for an assignee, how long after the fix an issue is closed, and whether subjects echo
titles differ from project to project. A few labels cannot show them; thousands of likely links can.
"""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence
from tracemend.models.evidence.history.direct import DirectEvidence


class Habits:
    """For each circumstance of a pair: how much likelier links are in it, among other sources."""

    def __init__(self, direct: DirectEvidence, belief: Floats) -> None:
        """`belief` has the probability of a link for each candidate."""
        self._direct = direct
        self._rate = (belief.sum() + 1) / (len(belief) + 30)
        table = self._circumstances(direct.project.candidates, direct.of_candidates)
        self._names = table.columns[1:]
        rows = table.with_columns(links=belief.astype(float), chances=1.0).lazy()
        own = pl.collect_all(
            rows.group_by("source", name).agg(pl.col("links", "chances").sum())
            for name in self._names
        )
        self._tallies = {
            name: (part.group_by(name).agg(pl.col("links", "chances").sum()), part)
            for name, part in zip(self._names, own, strict=True)
        }

    def __call__(self, pairs: Pairs, evidence: Evidence) -> Evidence:
        rows = self._circumstances(pairs, evidence).lazy()
        links, chances = (
            pl.col(column).fill_null(0) - pl.col(f"{column}_right").fill_null(0)
            for column in ("links", "chances")
        )
        lift = ((links + 0.5) / (chances * self._rate + 0.5)).log()
        columns = pl.collect_all(
            rows.select("source", name)
            .join(everyone.lazy(), name, "left", maintain_order="left")
            .join(own.lazy(), ["source", name], "left", maintain_order="left")
            .select(pl.when(pl.col(name) >= 0).then(lift).otherwise(0).alias(name))
            for name, (everyone, own) in self._tallies.items()
        )
        return {table.columns[0]: table.to_series().to_numpy() for table in columns}

    def _circumstances(self, pairs: Pairs, evidence: Evidence) -> pl.DataFrame:
        """Each pair's circumstances as whole numbers, negative where they are unknown."""
        people, line = self._direct.people, self._direct.project.timeline
        source, target = pairs.sources, pairs.targets

        def together(left: Indices, right: Indices) -> Indices:
            known = (left != people.nobody) & (right != people.nobody)
            return np.where(known, left * people.nobody + right, -1)

        return pl.DataFrame(
            {
                "source": source.astype(np.int64),
                "assignee_author": together(people.assignee[source], people.author[target]),
                "assignee_committer": together(people.assignee[source], people.committer[target]),
                "reporter_author": together(people.reporter[source], people.author[target]),
                "author": people.author[target],
                "closing_lag": _lag(line.closed[source] - line.landed[target]),
                "opening_lag": _lag(line.authored[target] - line.created[source]),
                "place": (evidence["traits.merge"] + 2 * evidence["traits.on_branch"]).astype(int),
                "echo": (evidence["words.title_in_message"] * 5).astype(int),
                "likeness": (evidence["words.overall"] * 10).astype(int),
            }
        )


def _lag(seconds: Floats) -> Indices:
    """Bins that double in width, from a minute up."""
    steps = np.sign(seconds) * np.ceil(np.log2(1 + np.abs(seconds) / 60))
    return np.asarray(np.nan_to_num(steps + 64, nan=-1), np.int64)
