"""The features that an issue and a commit give directly, before any pair has been scored."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, count_matrix, slices
from tracemend.core.artifacts import (
    DAY,
    HOUR,
    IS_DECLINED,
    IS_DUPLICATE,
    IS_FIXED,
    Artifacts,
    Timeline,
)
from tracemend.core.linalg import binarise, binarise_int8, drop_zeros, l2_normalise, pair_dots
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import start_in_thread, thread_map
from tracemend.models.base import Project
from tracemend.models.evidence.base import (
    Features,
    TopTwo,
    extract_in_blocks,
    slice_features,
    with_prefix,
)
from tracemend.text.fields import FieldVectors

_ALL_TIME = 2.0**38  # seconds; past the year 9999

_NAMES_AT_ONCE = 200

_TEST = r"(?i)test|spec\b"
_PROSE = r"(?i)\.(md|rst|txt|adoc|html)$|(^|/)(docs?/|readme|changelog|changes|news)"
_CHORE = r"(?i)\b(bump|release|version|typos?|changelog|prepare|format|whitespace|licen[sc]e)\b"
_LEADING_KEY = r"(?m)^\W*[A-Z]{2,}-\d+\b"  # the project's own keys are masked, so it is another's
_REPAIR = r"(?i)\b(fix|resolv|bug|patch|issue|correct|avoid|prevent)"


class DirectFeatures:
    """All the direct features, named `family.name`.

    Each pair is compared with the project's fixed candidates, so its features do not depend on
    which other pairs are asked about.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        sources, targets, candidates = project.sources, project.targets, project.candidates
        traits = start_in_thread(TraitFeatures, sources, targets, project.timeline.merges)
        self.people = PeopleFeatures(sources, targets)
        self._families: dict[str, Callable[[Pairs], Features]] = {
            "words": WordFeatures(project.fields),
            "time": TimeFeatures(
                project.timeline,
                sources["date_only"].fill_null(False).to_numpy(),
                self.people.author,
            ),
            "people": self.people,
            "traits": traits.result(),
        }
        measured = extract_in_blocks(lambda rows: self._measure(candidates[rows]), len(candidates))
        self._top_two = {
            name: (
                TopTwo.from_values(candidates.sources, candidates.targets, values, len(sources), 0),
                TopTwo.from_values(candidates.targets, candidates.sources, values, len(targets), 0),
            )
            for name, values in _ranked_features(measured).items()
        }
        self.candidate_features = measured | extract_in_blocks(
            lambda rows: self._compare(candidates[rows], slice_features(measured, rows)),
            len(candidates),
        )

    def __call__(self, pairs: Pairs) -> Features:
        measured = self._measure(pairs)
        return measured | self._compare(pairs, measured)

    def _measure(self, pairs: Pairs) -> Features:
        found = (with_prefix(name, family(pairs)) for name, family in self._families.items())
        return {name: values for family in found for name, values in family.items()}

    def _compare(self, pairs: Pairs, measured: Features) -> Features:
        found = {}
        for name, values in _ranked_features(measured).items():
            by_source, by_target = self._top_two[name]
            found[f"{name}_lead"] = values - by_source.best_other(pairs.sources, pairs.targets)[1]
            found[f"{name}_claim"] = values - by_target.best_other(pairs.targets, pairs.sources)[1]
        return found


def _ranked_features(features: Features) -> dict[str, Floats]:
    """Return the features for which a pair's lead over the other candidates matters."""
    in_time = 0.5 + 0.5 * features["time.in_lifetime"]
    return {
        "words.overall": features["words.overall"],
        "words.timely": features["words.overall"] * in_time,
        "words.message": features["words.title_message"] * in_time,
        "words.diff": (features["words.title_diff"] + features["words.body_diff"]) * in_time,
        "time.closing": features["time.landed_before_closing_hours"]
        + features["time.landed_before_closing_minutes"]
        + features["time.landed_before_closing_days"],
    }


class WordFeatures:
    """Features of the words that an issue and a commit share."""

    def __init__(self, fields: FieldVectors) -> None:
        vectors, idf, terms = fields.vectors, fields.idf, fields.shared_terms
        words, compounds = idf * ~fields.is_compound, idf**2 * fields.is_compound

        def present(field: str, weights: Floats | None = None) -> Sparse:
            matrix = vectors[field]
            return binarise_int8(matrix) if weights is None else binarise(matrix, weights[terms])

        title, text = present("title", words), present("source")
        identifiers = drop_zeros(present("source", compounds))
        title_identifiers = drop_zeros(present("title", compounds))
        cosines = [vectors["title"], vectors["body"]]
        # For each product: its names, the sources' matrices, and the targets' matrix.
        self._products = [
            (["title_subject", "body_subject"], cosines, vectors["subject"]),
            (["title_message", "body_message"], cosines, vectors["message"]),
            (["title_names", "body_names"], cosines, vectors["names"]),
            (["title_paths", "body_paths"], cosines, vectors["paths"]),
            (["title_diff", "body_diff"], cosines, vectors["diff"]),
            (
                ["title_in_message", "identifiers_in_message"],
                [title, identifiers],
                present("message"),
            ),
            (["identifiers_in_names"], [identifiers], present("names")),
            (
                ["subject_in_text", "subject_in_title"],
                [text, present("title")],
                present("subject", words),
            ),
            (
                ["title_in_change", "identifiers", "title_identifiers", "rare_words"],
                [title, identifiers, title_identifiers, present("source", words**4)],
                present("target"),
            ),
        ]
        self._lengths = {
            field: fields.lengths[field]
            for field in ("title", "body", "subject", "message", "diff")
        }

    def __call__(self, pairs: Pairs) -> Features:
        found: Features = {
            name: values
            for names, sources, targets in self._products
            for name, values in zip(names, pair_dots(sources, targets, pairs), strict=True)
        }
        title, subject = (
            self._lengths["title"][pairs.sources],
            self._lengths["subject"][pairs.targets],
        )
        found["overall"] = (
            2 * (found["title_message"] + found["title_diff"] + found["body_diff"])
            + found["title_subject"]
            + found["body_message"]
            + found["title_names"]
            + found["body_names"]
        ) / 5
        for name in ("title_in_message", "title_in_change"):
            found[name] /= title + 0.3
        for name in ("subject_in_text", "subject_in_title"):
            found[name] /= subject + 0.3
        for name in (
            "identifiers",
            "title_identifiers",
            "identifiers_in_message",
            "identifiers_in_names",
            "rare_words",
        ):
            found[name] = np.log1p(found[name])
        found = {name: np.sqrt(values) for name, values in found.items()}
        for field, lengths in self._lengths.items():
            side = pairs.sources if field in ("title", "body") else pairs.targets
            found[f"{field}_length"] = np.log1p(lengths[side])
        return found


class TimeFeatures:
    """Features of when an issue was open and a commit was made.

    Gaps are measured in time, and also in commits made meanwhile, which suits any pace of work.
    """

    def __init__(self, timeline: Timeline, date_only: Mask, authors: Indices) -> None:
        self._timeline = timeline
        # Each author's history is laid after the last, so one search counts within an author.
        self._offsets = authors * _ALL_TIME
        self._by_author = _sorted_times(self._offsets + timeline.committed)
        self._own_place = _count_until(self._by_author, self._offsets + timeline.committed)
        created, closed = timeline.created, timeline.closed
        commits = _sorted_times(timeline.committed)
        landings = np.unique(_sorted_times(timeline.landed))
        self._commit_place = _count_until(commits, timeline.committed)
        self._landing_place = _count_until(landings, timeline.landed)
        self._opening_place, self._closing_place = (
            _count_until(commits, created),
            _count_until(commits, closed),
        )
        self._closing_landing = _count_until(landings, closed)
        closings = _sorted_times(closed)
        self._source_features = {
            "has_created": ~np.isnan(created),
            "has_closed": ~np.isnan(closed),
            "open": np.isnan(closed) & (len(closings) > 0),
            "date_only": date_only,
            "lifetime": _log_gap(closed - created),
            "commits_in_lifetime": _log_count(self._closing_place - self._opening_place),
            # Issues closed in one sweep say little about when each was fixed.
            "closed_together": _log_count(_count_within(closings, closed, HOUR / 2)),
            "closed_that_week": _log_count(
                _count_within(closings, closed, 3 * DAY)
                / (1 + _count_within(commits, closed, 3 * DAY))
            ),
            "commits_near_closing": _log_count(_count_within(commits, closed, DAY)),
        }

    def __call__(self, pairs: Pairs) -> Features:
        timeline, source, target = self._timeline, pairs.sources, pairs.targets
        created, closed = timeline.created[source], timeline.closed[source]
        gaps = {
            "authored_after_opening": timeline.authored[target] - created,
            "landed_after_opening": timeline.landed[target] - created,
            "committed_before_closing": closed - timeline.committed[target],
            "landed_before_closing": closed - timeline.landed[target],
        }
        own_place, offsets = self._own_place[target], self._offsets[target]
        counts = {
            "own_commits_since_opening": own_place
            - _count_until(self._by_author, offsets + created),
            "own_commits_until_closing": _count_until(self._by_author, offsets + closed)
            - own_place,
            "commits_since_opening": self._commit_place[target] - self._opening_place[source],
            "commits_until_closing": self._closing_place[source] - self._commit_place[target],
            "landings_until_closing": self._closing_landing[source] - self._landing_place[target],
        }
        found: Features = {name: values[source] for name, values in self._source_features.items()}
        for name, gap in gaps.items():
            found[name], found[f"not_{name}"] = _log_gap(gap), _log_gap(-gap)
        for name, count in counts.items():
            found[name], found[f"not_{name}"] = _log_count(count), _log_count(-count)
        for name in ("committed_before_closing", "landed_before_closing"):
            for label, scale in (
                ("seconds", 15),
                ("minutes", 300),
                ("hours", 3 * HOUR),
                ("days", 3 * DAY),
            ):
                found[f"{name}_{label}"] = np.nan_to_num(1 / (1 + np.abs(gaps[name]) / scale))
        found["in_lifetime"] = (gaps["landed_after_opening"] >= 0) & ~(
            gaps["committed_before_closing"] < -60
        )
        return found


def _sorted_times(times: Floats) -> Floats:
    return np.sort(times[~np.isnan(times)])


def _count_until(known: Floats, times: Floats) -> Floats:
    """Count the `known` times that are not after each of `times`."""
    return np.where(np.isnan(times), np.nan, np.searchsorted(known, times, "right"))


def _count_within(known: Floats, times: Floats, radius: float) -> Floats:
    return np.nan_to_num(_count_until(known, times + radius) - _count_until(known, times - radius))


def _log_count(counts: Floats) -> Floats:
    """Return log(1 + count), or 0 for a count that is negative or unknown."""
    return np.log1p(np.fmax(counts, 0).astype(np.float32))


def _log_gap(seconds: Floats) -> Floats:
    return _log_count(seconds / 600)


class PeopleFeatures:
    """Features of who reported an issue, who was assigned to it, and who made a commit.

    Names are compared by their letter trigrams, so that a login is close to its full name.
    """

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
        self._trigrams = _trigram_vectors([*names, ""])
        in_issues = np.union1d(self.assignee, self.reporter)
        self._credited = _find_credits(names, in_issues, targets)
        commits_by = np.bincount(self.author, minlength=self.nobody + 1)
        self._author_share = np.log(commits_by / max(len(targets), 1) + 1e-3)
        # Whether a person appears in the history at all tells how much a mismatch means.
        authors = self._trigrams[np.union1d(self.author, self._login)]
        self._is_author = np.zeros(len(names) + 1, np.float32)
        self._is_author[in_issues] = _max_similarity(self._trigrams[in_issues], authors)

    def __call__(self, pairs: Pairs) -> Features:
        author, committer = self.author[pairs.targets], self.committer[pairs.targets]
        found: Features = {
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
                self._name_similarity(person, author),
                self._name_similarity(person, self._login[pairs.targets]),
            )
            found[f"{role}_is_committer"] = self._name_similarity(person, committer)
            found[f"{role}_is_credited"] = Pairs(person, pairs.targets).is_in(self._credited)
            found[f"{role}_commits"] = self._is_author[person] ** 2
        return found

    def _name_similarity(self, left: Indices, right: Indices) -> Floats:
        pairs = Pairs(left, right)
        distinct = pairs.unique()
        (cosines,) = pair_dots([self._trigrams], self._trigrams, distinct)
        return np.asarray(cosines[pairs.positions_in(distinct)] ** 2)


def _trigram_vectors(names: list[str]) -> Sparse:
    trigrams: dict[str, int] = {}
    rows, columns = [], []
    for row, name in enumerate(names):
        letters = re.sub(
            r"[\W_]", "", unicodedata.normalize("NFKD", name.partition("@")[0])
        ).lower()
        for start in range(max(len(letters) - 2, bool(letters))):
            rows.append(row)
            columns.append(trigrams.setdefault(letters[start : start + 3], len(trigrams)))
    shape = (len(names), max(len(trigrams), 1))
    return l2_normalise(binarise(count_matrix(np.array(rows, int), np.array(columns, int), shape)))


def _max_similarity(names: Sparse, others: Sparse) -> Floats:
    """Return each name's highest cosine with any of the others."""
    postings = others.T.tocsr()

    def block_maxima(rows: slice) -> Floats:
        return np.asarray((names[rows] @ postings).toarray().max(axis=1))

    return np.concatenate(thread_map(block_maxima, slices(names.shape[0], _NAMES_AT_ONCE)))


def _find_credits(names: pl.Series, people: Indices, targets: Artifacts) -> Pairs:
    """Pair people with the commits whose message has their full, first or last name."""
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


class TraitFeatures:
    """Features of what kind of issue and what kind of commit they are."""

    def __init__(self, sources: Artifacts, targets: Artifacts, merges: Indices) -> None:
        by_source = sources.table.select(
            fixed=IS_FIXED, declined=IS_DECLINED, duplicate=IS_DUPLICATE
        )
        paths, subject = pl.col("paths"), pl.col("title")
        by_target = targets.table.select(
            merge=pl.col("parents").list.len() > 1,
            has_diff=pl.col("diff").is_not_null(),
            files=paths.list.len().log1p(),
            tests=paths.list.eval(pl.element().str.contains(_TEST)).list.mean(),
            prose=paths.list.eval(pl.element().str.contains(_PROSE)).list.mean(),
            chore=subject.str.contains(_CHORE),
            repair=subject.str.contains(_REPAIR),
            commits=pl.col("commits").list.len().log1p(),
            cites_key=subject.str.contains(_LEADING_KEY),
            housekeeping=pl.col("type").is_not_null(),
            revert=subject.str.contains(r"(?i)^revert"),
            request=subject.str.contains(r"(?i)^merge")
            & ~subject.str.contains(r"(?i)^merge (remote|branch)"),
        )
        self._source_features, self._target_features = _to_arrays(by_source), _to_arrays(by_target)
        merged_commits = np.bincount(merges[merges >= 0], minlength=len(targets))
        self._target_features["brings"] = np.log1p(merged_commits)
        self._target_features["on_branch"] = (merges >= 0).astype(np.float32)
        self._target_features["branch_length"] = np.log1p(merged_commits[merges]) * (merges >= 0)

    def __call__(self, pairs: Pairs) -> Features:
        return {name: values[pairs.sources] for name, values in self._source_features.items()} | {
            name: values[pairs.targets] for name, values in self._target_features.items()
        }


def _to_arrays(table: pl.DataFrame) -> dict[str, Floats]:
    return {column.name: column.to_numpy() for column in table.cast(pl.Float32).fill_null(0)}
