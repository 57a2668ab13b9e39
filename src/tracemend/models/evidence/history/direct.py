"""All the evidence that a pair gives before anything has been scored."""

from collections.abc import Callable

from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence, in_blocks, in_family, of_rows
from tracemend.models.evidence.history.people import PeopleEvidence
from tracemend.models.evidence.history.times import TimeEvidence
from tracemend.models.evidence.history.traits import TraitEvidence
from tracemend.models.evidence.history.words import WordEvidence
from tracemend.models.evidence.rivals import Leaders
from tracemend.models.project import Project


class DirectEvidence:
    """Columns named `family.name`. Each pair is compared with the same fixed `candidates`, so its
    evidence does not depend on which other pairs are asked about."""

    def __init__(self, project: Project) -> None:
        self.project = project
        sources, targets, candidates = project.sources, project.targets, project.candidates
        self.people = PeopleEvidence(sources, targets)
        self._families: dict[str, Callable[[Pairs], Evidence]] = {
            "words": WordEvidence(project.views),
            "time": TimeEvidence(
                project.timeline,
                sources["date_only"].fill_null(False).to_numpy(),
                self.people.author,
            ),
            "people": self.people,
            "traits": TraitEvidence(sources, targets, project.timeline.merges),
        }
        measured = in_blocks(lambda rows: self._measure(candidates[rows]), len(candidates))
        self._leaders = {
            name: (
                Leaders.of(candidates.sources, candidates.targets, values, len(sources), 0),
                Leaders.of(candidates.targets, candidates.sources, values, len(targets), 0),
            )
            for name, values in _contested(measured).items()
        }
        self.of_candidates = measured | in_blocks(
            lambda rows: self._compare(candidates[rows], of_rows(measured, rows)), len(candidates)
        )

    def __call__(self, pairs: Pairs) -> Evidence:
        measured = self._measure(pairs)
        return measured | self._compare(pairs, measured)

    def _measure(self, pairs: Pairs) -> Evidence:
        found = (in_family(name, family(pairs)) for name, family in self._families.items())
        return {name: values for family in found for name, values in family.items()}

    def _compare(self, pairs: Pairs, measured: Evidence) -> Evidence:
        found = {}
        for name, values in _contested(measured).items():
            of_source, of_target = self._leaders[name]
            found[f"{name}_lead"] = values - of_source.rival(pairs.sources, pairs.targets)[1]
            found[f"{name}_claim"] = values - of_target.rival(pairs.targets, pairs.sources)[1]
        return found


def _contested(evidence: Evidence) -> dict[str, Floats]:
    """The evidence in which it matters who is first."""
    in_time = 0.5 + 0.5 * evidence["time.in_lifetime"]
    return {
        "words.overall": evidence["words.overall"],
        "words.timely": evidence["words.overall"] * in_time,
        "words.message": evidence["words.title_message"] * in_time,
        "words.diff": (evidence["words.title_diff"] + evidence["words.body_diff"]) * in_time,
        "time.closing": evidence["time.landed_before_closing_hours"]
        + evidence["time.landed_before_closing_minutes"]
        + evidence["time.landed_before_closing_days"],
    }
