"""From ids as a person types them to decisions that can be stored."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, Side
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import Decision, DecisionKey, DecisionStore, Verdict, decision_key
from tracemend.readers.git.repository import git_user
from tracemend.readers.id_lookup import (
    IdResolver,
    UnresolvedIdError,
    resolve_revision,
    unknown_id_advice,
)
from tracemend.readers.project import LoadedInputs, all_inputs


def resolve_author(by: str | None) -> str:
    """The given name, or git's, or the login."""
    if name := (by or "").strip() or git_user(Path()):
        return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    raise InputError("nobody to record as the one who decides; add --by NAME")


class DecisionRecorder:
    """One person, deciding on the artifacts of one reading or of several pairs of levels.

    Its decisions count once they are added to its `journal`.
    """

    def __init__(self, readings: Sequence[LoadedInputs], by: str | None = None) -> None:
        assert readings[0].decisions is not None
        self.by, self.store = resolve_author(by), DecisionStore(readings[0].decisions)
        self.appliers = [DecisionApplier(reading) for reading in readings]
        self._resolvers = {
            (ledger, side): IdResolver(artifacts, side)
            for ledger in self.appliers
            for side, artifacts in zip(
                SIDES, (ledger.loaded.linkable_sources(), ledger.loaded.targets), strict=True
            )
        }

    def current_verdicts(self) -> dict[DecisionKey, str]:
        """The verdict on each subject, or `suspect` if it has lapsed."""
        decisions, verdicts = self.store.read(), {}
        for ledger in self.appliers:
            for source, target, verdict, _, changed, *_ in ledger.latest_decisions(
                decisions
            ).iter_rows():
                own = "source" if source else "target"
                towards = None if source and target else ledger.opposite_level(own)
                has_lapsed = changed and verdict in ("accept", "waive")
                subject = decision_key((source, target), towards)
                verdicts[subject] = "suspect" if has_lapsed else verdict
        return verdicts

    def resolve_revision(self, written: str, side: Side | None) -> str:
        inputs = [] if side == "source" else all_inputs(each.loaded for each in self.appliers)
        return resolve_revision(written, self._resolvers_for(side), inputs)

    def decide_link(
        self,
        verdict: Verdict,
        source: str,
        target: str,
        *,
        reason: str | None = None,
        relation: str | None = None,
    ) -> Decision:
        ledger, ids = self._resolve_pair(source, target)
        first, second = (
            ledger.matchers[side].fingerprints.fingerprint(ids[side]) for side in SIDES
        )
        meaning = _strip_or_none(relation and relation.lower())
        return Decision(
            verdict, self.by, datetime.now(UTC), first, second, _strip_or_none(reason), meaning
        )

    def decide_artifact(
        self,
        verdict: Verdict,
        written: str,
        *,
        reason: str | None = None,
        side: str | None = None,
        pair: tuple[str, str] | None = None,
    ) -> list[Decision]:
        """Waive, or withdraw a waiver: once for each relation in which the artifact takes part.

        A `pair` of which it is an end narrows that to the pair's relation.
        """
        if verdict == "waive" and not _strip_or_none(reason):
            raise InputError(
                f"a waiver needs a reason; say why {quoted(written)} needs no link "
                + ("in the column 'note'" if pair else "(--reason)")
            )
        ledgers = (
            [self._resolve_pair(*pair)[0]] if pair and len(self.appliers) > 1 else self.appliers
        )
        places = [
            (ledger, own, identifier)
            for (ledger, own), spellings in self._resolvers.items()
            if side in (None, own) and ledger in ledgers
            for identifier in spellings.matches(written)
        ]
        if not places:
            among = f"the {side}s" if side else "the sources or the targets"
            remedy = unknown_id_advice(written, self._resolvers_for(side))
            raise UnresolvedIdError(f"{quoted(written)} is not among {among}; {remedy}")
        if len(ids := sorted({identifier for *_, identifier in places})) > 1:
            raise UnresolvedIdError(f"{quoted(written)} fits several ids, such as {quoted(ids[0])}")
        if len(places) > len({ledger for ledger, *_ in places}):
            raise UnresolvedIdError(f"{quoted(written)} is a source and a target; add --side")
        decisions, now = [], datetime.now(UTC)
        for ledger, own, identifier in places:
            end, towards = (
                ledger.matchers[own].fingerprints.fingerprint(identifier),
                ledger.opposite_level(own),
            )
            source, target = (end, None) if own == "source" else (None, end)
            decisions.append(
                Decision(
                    verdict, self.by, now, source, target, _strip_or_none(reason), towards=towards
                )
            )
        return decisions

    def _resolvers_for(self, side: str | None) -> list[IdResolver]:
        return [known for (_, own), known in self._resolvers.items() if side in (None, own)]

    def _resolve_pair(self, *written: str) -> tuple[DecisionApplier, dict[Side, str]]:
        """The one reading that has both ends, and their full ids."""
        typed = dict(zip(SIDES, written, strict=True))

        def ends_in(ledger: DecisionApplier, ends: Sequence[str] = written) -> int:
            placed = zip(SIDES, ends, strict=True)
            return sum(bool(self._resolvers[ledger, side].matches(end)) for side, end in placed)

        best, *others = sorted(self.appliers, key=ends_in, reverse=True)
        swapped = (ends_in(ledger, written[::-1]) for ledger in self.appliers)
        if ends_in(best) < len(SIDES) and len(SIDES) in swapped:
            raise UnresolvedIdError(
                f"the source comes first; write {quoted(written[1])} and then {quoted(written[0])}"
            )
        ids = {side: self._resolvers[best, side].resolve(typed[side]) for side in SIDES}
        if others and ends_in(others[0]) == len(SIDES):
            raise UnresolvedIdError(
                f"several pairs of levels have these ids; write them in full, like "
                f"{quoted(ids['source'])} and {quoted(ids['target'])}"
            )
        return best, ids


def _strip_or_none(text: str | None) -> str | None:
    return (text or "").strip() or None
