"""Evidence from who reported an issue, who was assigned to it, and who made a commit."""

import re
import unicodedata

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Sparse, incidence, slices
from tracemend.core.artifacts import Artifacts
from tracemend.core.matrices import normalised, presence
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.core.threads import in_threads
from tracemend.models.evidence.columns import Evidence

_NAMES_AT_ONCE = 200


class PeopleEvidence:
    """Names are compared by their runs of three letters, so `tbish` is near `Timothy A. Bish`."""

    def __init__(self, sources: Artifacts, targets: Artifacts) -> None:
        logins = targets["email"].str.extract(r"^(?:\d+\+)?([^@]+)")
        roles = [
            sources["assignee"],
            sources["author"],
            targets["author"],
            targets["committer"],
            logins,
        ]
        names = pl.concat(roles).drop_nulls().unique().sort()
        # Each role as an index into `names`; the last index is for nobody.
        self.assignee, self.reporter, self.author, self.committer, self._login = (
            role.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(len(names)).to_numpy()
            for role in roles
        )
        self.nobody = len(names)
        self._letters = _letter_runs([*names, ""])
        in_issues = np.union1d(self.assignee, self.reporter)
        self._credited = _credits(names, in_issues, targets)
        commits_by = np.bincount(self.author, minlength=self.nobody + 1)
        self._author_share = np.log(commits_by / max(len(targets), 1) + 1e-3)
        # Whether a person appears in the history at all tells how much a mismatch means.
        authors = self._letters[np.union1d(self.author, self._login)]
        self._is_author = np.zeros(len(names) + 1, np.float32)
        self._is_author[in_issues] = _closest(self._letters[in_issues], authors)

    def __call__(self, pairs: Pairs) -> Evidence:
        author, committer = self.author[pairs.targets], self.committer[pairs.targets]
        found: Evidence = {
            "has_assignee": self.assignee[pairs.sources] != self.nobody,
            "has_reporter": self.reporter[pairs.sources] != self.nobody,
            "self_assigned": ((self.assignee == self.reporter) & (self.assignee != self.nobody))[
                pairs.sources
            ],
            "author_share": self._author_share[author],
        }
        for role, people in (("assignee", self.assignee), ("reporter", self.reporter)):
            person = people[pairs.sources]
            found[f"{role}_is_author"] = np.maximum(
                self._alike(person, author), self._alike(person, self._login[pairs.targets])
            )
            found[f"{role}_is_committer"] = self._alike(person, committer)
            found[f"{role}_is_credited"] = Pairs(person, pairs.targets).within(self._credited)
            found[f"{role}_commits"] = self._is_author[person] ** 2
        return found

    def _alike(self, left: Indices, right: Indices) -> Floats:
        pairs = Pairs(left, right)
        distinct = pairs.unique()
        (cosines,) = dots([self._letters], self._letters, distinct)
        return np.asarray(cosines[pairs.positions(distinct)] ** 2)


def _letter_runs(names: list[str]) -> Sparse:
    runs: dict[str, int] = {}
    rows, columns = [], []
    for row, name in enumerate(names):
        letters = re.sub(
            r"[\W_]", "", unicodedata.normalize("NFKD", name.partition("@")[0])
        ).lower()
        for start in range(max(len(letters) - 2, bool(letters))):
            rows.append(row)
            columns.append(runs.setdefault(letters[start : start + 3], len(runs)))
    shape = (len(names), max(len(runs), 1))
    return normalised(presence(incidence(np.array(rows, int), np.array(columns, int), shape)))


def _closest(names: Sparse, others: Sparse) -> Floats:
    """Each name's highest cosine with any of the others."""
    postings = others.T.tocsr()

    def of_block(rows: slice) -> Floats:
        return np.asarray((names[rows] @ postings).toarray().max(axis=1))

    return np.concatenate(in_threads(of_block, slices(names.shape[0], _NAMES_AT_ONCE)))


def _credits(names: pl.Series, people: Indices, targets: Artifacts) -> Pairs:
    """People, with the commits whose message names them in full or by a first or last name."""
    wanted = names.to_frame("name").with_row_index("person").filter(pl.col("person").is_in(people))
    parts = wanted.select(
        "person", part=pl.col("name").str.to_lowercase().str.extract_all(r"\w{4,}")
    )
    message = pl.concat_str("title", "body", separator=" ").str.to_lowercase()
    words = targets.table.lazy().select(part=message.str.extract_all(r"\w{4,}"))
    words = words.with_row_index("target").explode("part")
    found = (
        words.join(parts.lazy().explode("part"), "part")
        .select("person", "target")
        .collect(engine="streaming")
    )
    return Pairs(found["person"].to_numpy(), found["target"].to_numpy()).unique()
