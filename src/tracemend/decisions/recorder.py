"""Turn ids as a person types them into decisions that can be stored."""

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


class DecisionRecorder:
    """Builds one person's decisions on the artifacts of one or more relations.

    A decision counts only once it is added to `store`.
    """

    def __init__(self, relations: Sequence[LoadedInputs], by: str | None = None) -> None:
        assert relations[0].decisions is not None
        self.by, self.store = resolve_author(by), DecisionStore(relations[0].decisions)
        self.appliers = [DecisionApplier(loaded) for loaded in relations]
        self._resolvers: dict[tuple[DecisionApplier, Side], IdResolver] = {}
        for applier in self.appliers:
            sources, targets = applier.loaded.linkable_sources(), applier.loaded.targets
            self._resolvers[applier, "source"] = IdResolver(sources, "source")
            self._resolvers[applier, "target"] = IdResolver(targets, "target")

    def current_verdicts(self) -> dict[DecisionKey, str]:
        """Return the latest verdict for each key, or `suspect` if the artifacts have changed."""
        decisions, verdicts = self.store.read(), {}
        for applier in self.appliers:
            latest = applier.latest_decisions(decisions)
            for source, target, verdict, _, changed, *_ in latest.iter_rows():
                its_side = "source" if source else "target"
                towards = None if source and target else applier.opposite_level(its_side)
                has_lapsed = changed and verdict in ("accept", "waive")
                key = decision_key((source, target), towards)
                verdicts[key] = "suspect" if has_lapsed else verdict
        return verdicts

    def resolve_revision(self, written: str, side: Side | None) -> str:
        """Return the commit's id if the text names a git revision, and otherwise the text."""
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
        """Build a decision on a link, whose ids may be abbreviated."""
        applier, ids = self._resolve_pair(source, target)
        ends = {side: applier.matchers[side].fingerprints.fingerprint(ids[side]) for side in SIDES}
        return Decision(
            verdict=verdict,
            by=self.by,
            at=datetime.now(UTC),
            source=ends["source"],
            target=ends["target"],
            reason=_strip_or_none(reason),
            relation=_strip_or_none((relation or "").lower()),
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
        """Build a waiver, or its withdrawal, for each relation in which the artifact takes part.

        Give a `pair` that includes the artifact to decide only for that pair's relation.
        """
        if verdict == "waive" and not _strip_or_none(reason):
            raise InputError(
                f"a waiver needs a reason; say why {quoted(written)} needs no link "
                + ("in the column 'note'" if pair else "(--reason)")
            )
        appliers = self.appliers
        if pair and len(appliers) > 1:
            appliers = [self._resolve_pair(*pair)[0]]
        matches = [
            (applier, its_side, identifier)
            for (applier, its_side), resolver in self._resolvers.items()
            if side in (None, its_side) and applier in appliers
            for identifier in resolver.matches(written)
        ]
        if not matches:
            among = f"the {side}s" if side else "the sources or the targets"
            advice = unknown_id_advice(written, self._resolvers_for(side))
            raise UnresolvedIdError(f"{quoted(written)} is not among {among}; {advice}")
        if len(ids := sorted({identifier for *_, identifier in matches})) > 1:
            raise UnresolvedIdError(f"{quoted(written)} fits several ids, such as {quoted(ids[0])}")
        if len(matches) > len({applier for applier, *_ in matches}):
            raise UnresolvedIdError(f"{quoted(written)} is a source and a target; add --side")
        decisions, now = [], datetime.now(UTC)
        for applier, its_side, identifier in matches:
            fingerprint = applier.matchers[its_side].fingerprints.fingerprint(identifier)
            decision = Decision(
                verdict=verdict,
                by=self.by,
                at=now,
                source=fingerprint if its_side == "source" else None,
                target=fingerprint if its_side == "target" else None,
                reason=_strip_or_none(reason),
                towards=applier.opposite_level(its_side),
            )
            decisions.append(decision)
        return decisions

    def _resolvers_for(self, side: str | None) -> list[IdResolver]:
        return [
            resolver
            for (_, its_side), resolver in self._resolvers.items()
            if side in (None, its_side)
        ]

    def _resolve_pair(self, *written: str) -> tuple[DecisionApplier, dict[Side, str]]:
        """Return the applier of the one relation that has both ids, and the ids in full."""
        typed = dict(zip(SIDES, written, strict=True))

        def count_found(applier: DecisionApplier, ends: Sequence[str] = written) -> int:
            by_side = zip(SIDES, ends, strict=True)
            return sum(bool(self._resolvers[applier, side].matches(end)) for side, end in by_side)

        best, *others = sorted(self.appliers, key=count_found, reverse=True)
        swapped = (count_found(applier, written[::-1]) for applier in self.appliers)
        if count_found(best) < len(SIDES) and len(SIDES) in swapped:
            raise UnresolvedIdError(
                f"the source comes first; write {quoted(written[1])} and then {quoted(written[0])}"
            )
        ids = {side: self._resolvers[best, side].resolve(typed[side]) for side in SIDES}
        if others and count_found(others[0]) == len(SIDES):
            raise UnresolvedIdError(
                f"several pairs of levels have these ids; write them in full, like "
                f"{quoted(ids['source'])} and {quoted(ids['target'])}"
            )
        return best, ids


def resolve_author(by: str | None) -> str:
    """Return who decides: the given name, or else git's user, or else the login name."""
    if name := (by or "").strip() or git_user(Path()):
        return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    raise InputError("nobody to record as the one who decides; add --by NAME")


def _strip_or_none(text: str | None) -> str | None:
    return (text or "").strip() or None
