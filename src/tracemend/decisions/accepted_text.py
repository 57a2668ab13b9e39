"""Set the text that was accepted beside today's, for the ends of a suspect link."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from tracemend.core.differences import Span, diff_words
from tracemend.core.options import SIDES, Side
from tracemend.decisions.earlier_text import find_earlier_texts
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.recorded_text import read_private_text
from tracemend.decisions.store import Decision, DecisionStore, Fingerprint, without_replaced


@dataclass(frozen=True)
class ChangedEnd:
    """One end of a link in two versions."""

    side: Side
    before: str | None  # None if the accepted text was not recorded, and is not in git either
    after: str

    @cached_property
    def words(self) -> list[Span]:
        return [] if self.before is None else diff_words(self.before, self.after)

    def to_record(self) -> dict[str, Any]:
        words = [span._asdict() for span in self.words]
        return {"side": self.side, "before": self.before, "after": self.after, "words": words}


LinkIds: TypeAlias = tuple[str, str]  # of the source and the target
ChangedEnds: TypeAlias = dict[LinkIds, list[ChangedEnd]]


def compare_accepted(
    applier: DecisionApplier, decisions: Sequence[Decision], pairs: Iterable[LinkIds]
) -> ChangedEnds:
    """Return for each accepted link among the pairs its ends that have changed since."""
    compared: ChangedEnds = {pair: [] for pair in pairs}
    if not compared:
        return {}
    changed = list(_find_changed_ends(applier, decisions, compared))
    recorded = DecisionStore(path).read_texts() if (path := applier.loaded.decisions) else {}
    texts = {end: recorded.get(end.text_key) or read_private_text(end) for *_, end, _ in changed}
    wanted = [
        applier.matchers[side].locate_text(pair[SIDES.index(side)], stored, decision.at)
        for pair, side, stored, decision in changed
        if texts[stored] is None
    ]
    texts |= find_earlier_texts(wanted)
    for pair, side, stored, _ in changed:
        after = applier.matchers[side].text_of(pair[SIDES.index(side)], like=stored)
        compared[pair].append(ChangedEnd(side, texts[stored], after))
    return compared


def _find_changed_ends(
    applier: DecisionApplier, decisions: Sequence[Decision], pairs: Iterable[LinkIds]
) -> Iterator[tuple[LinkIds, Side, Fingerprint, Decision]]:
    latest = {match.ids: match for match in applier.match_decisions(without_replaced(decisions))}
    copies = applier.matchers["target"].fingerprints.copies
    for source, target in pairs:
        # A decision on a commit holds for its copies too.
        matches = (latest.get((source, each)) for each in (target, *copies.get(target, ())))
        if (match := next(filter(None, matches), None)) and match.decision.verdict == "accept":
            decision = match.decision
            for side, stored in zip(SIDES, (decision.source, decision.target), strict=True):
                if stored and match.changed in (side, "both"):
                    yield (source, target), side, stored, decision
