"""From ids as a person types them to decisions that can be stored."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, Per
from tracemend.decisions.known_links import Ledger
from tracemend.decisions.store import Decision, Journal, Subject, Verdict, subject_of
from tracemend.readers.git.repository import committer
from tracemend.readers.id_lookup import Spellings, Unresolved, remedy_for, without_revision
from tracemend.readers.project import Reading, inputs_of


def whoever(by: str | None) -> str:
    """The given name, or git's, or the login."""
    if name := (by or "").strip() or committer(Path()):
        return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    raise InputError("nobody to record as the one who decides; add --by NAME")


class Desk:
    """One person, deciding on the artifacts of one reading or of several pairs of levels.

    Its decisions count once they are added to its `journal`.
    """

    def __init__(self, readings: Sequence[Reading], by: str | None = None) -> None:
        assert readings[0].decisions is not None
        self.by, self.journal = whoever(by), Journal(readings[0].decisions)
        self.ledgers = [Ledger(reading) for reading in readings]
        self._spellings = {
            (ledger, side): Spellings(artifacts, side)
            for ledger in self.ledgers
            for side, artifacts in zip(
                SIDES, (ledger.reading.linkable(), ledger.reading.targets), strict=True
            )
        }

    def standing(self) -> dict[Subject, str]:
        """The verdict on each subject, or `suspect` if it has lapsed."""
        decisions, verdicts = self.journal.read(), {}
        for ledger in self.ledgers:
            for source, target, verdict, _, changed, *_ in ledger.standing(decisions).iter_rows():
                own = "source" if source else "target"
                towards = None if source and target else ledger.towards(own)
                has_lapsed = changed and verdict in ("accept", "waive")
                subject = subject_of((source, target), towards)
                verdicts[subject] = "suspect" if has_lapsed else verdict
        return verdicts

    def without_revision(self, written: str, side: Per | None) -> str:
        inputs = [] if side == "source" else inputs_of(each.reading for each in self.ledgers)
        return without_revision(written, self._searched(side), inputs)

    def on_link(
        self,
        verdict: Verdict,
        source: str,
        target: str,
        *,
        reason: str | None = None,
        relation: str | None = None,
    ) -> Decision:
        ledger, ids = self._locate(source, target)
        first, second = (ledger.sides[side].prints.end(ids[side]) for side in SIDES)
        meaning = _said(relation and relation.lower())
        return Decision(verdict, self.by, datetime.now(UTC), first, second, _said(reason), meaning)

    def on_artifact(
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
        if verdict == "waive" and not _said(reason):
            raise InputError(
                f"a waiver needs a reason; say why {quoted(written)} needs no link "
                + ("in the column 'note'" if pair else "(--reason)")
            )
        ledgers = [self._locate(*pair)[0]] if pair and len(self.ledgers) > 1 else self.ledgers
        places = [
            (ledger, own, identifier)
            for (ledger, own), spellings in self._spellings.items()
            if side in (None, own) and ledger in ledgers
            for identifier in spellings.fitting(written)
        ]
        if not places:
            among = f"the {side}s" if side else "the sources or the targets"
            remedy = remedy_for(written, self._searched(side))
            raise Unresolved(f"{quoted(written)} is not among {among}; {remedy}")
        if len(ids := sorted({identifier for *_, identifier in places})) > 1:
            raise Unresolved(f"{quoted(written)} fits several ids, such as {quoted(ids[0])}")
        if len(places) > len({ledger for ledger, *_ in places}):
            raise Unresolved(f"{quoted(written)} is a source and a target; add --side")
        decisions, now = [], datetime.now(UTC)
        for ledger, own, identifier in places:
            end, towards = ledger.sides[own].prints.end(identifier), ledger.towards(own)
            source, target = (end, None) if own == "source" else (None, end)
            decisions.append(
                Decision(verdict, self.by, now, source, target, _said(reason), towards=towards)
            )
        return decisions

    def _searched(self, side: str | None) -> list[Spellings]:
        return [known for (_, own), known in self._spellings.items() if side in (None, own)]

    def _locate(self, *written: str) -> tuple[Ledger, dict[Per, str]]:
        """The one reading that has both ends, and their full ids."""
        typed = dict(zip(SIDES, written, strict=True))

        def ends_in(ledger: Ledger, ends: Sequence[str] = written) -> int:
            placed = zip(SIDES, ends, strict=True)
            return sum(bool(self._spellings[ledger, side].fitting(end)) for side, end in placed)

        best, *others = sorted(self.ledgers, key=ends_in, reverse=True)
        swapped = (ends_in(ledger, written[::-1]) for ledger in self.ledgers)
        if ends_in(best) < len(SIDES) and len(SIDES) in swapped:
            raise Unresolved(
                f"the source comes first; write {quoted(written[1])} and then {quoted(written[0])}"
            )
        ids = {side: self._spellings[best, side].full(typed[side]) for side in SIDES}
        if others and ends_in(others[0]) == len(SIDES):
            raise Unresolved(
                f"several pairs of levels have these ids; write them in full, like "
                f"{quoted(ids['source'])} and {quoted(ids['target'])}"
            )
        return best, ids


def _said(text: str | None) -> str | None:
    return (text or "").strip() or None
