"""Turn ids as a person types them into decisions that can be stored."""

import getpass
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from tracemend.core.artifacts import MIN_HASH_LENGTH
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, Side
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.matching import ArtifactMatcher
from tracemend.decisions.recorded_text import TextRecorder
from tracemend.decisions.store import (
    Decision,
    DecisionKey,
    DecisionStore,
    Fingerprint,
    Verdict,
    decision_key,
    without_replaced,
)
from tracemend.readers.code.index import SEPARATOR
from tracemend.readers.git.repository import git_user
from tracemend.readers.id_lookup import (
    IdResolver,
    UnresolvedIdError,
    list_ids,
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
        self._texts = TextRecorder(self.store.path)
        self.appliers = [DecisionApplier(loaded) for loaded in relations]
        self._resolvers: dict[tuple[DecisionApplier, Side], IdResolver] = {}
        for applier in self.appliers:
            sources, targets = applier.loaded.linkable_sources(), applier.loaded.targets
            self._resolvers[applier, "source"] = IdResolver(sources, "source")
            self._resolvers[applier, "target"] = IdResolver(
                targets, "target", applier.loaded.functions
            )
        self._earlier: tuple[list[Decision], dict[DecisionKey, list[Decision]]] = [], {}

    def current_verdicts(self) -> dict[DecisionKey, str]:
        """Return the latest verdict for each key, or `suspect` if the artifacts have changed."""
        decisions = self.store.read()
        verdicts: dict[DecisionKey, str] = {g[-1].key: g[-1].verdict for g in self._lost().values()}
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

    def resolve_source(self, written: str) -> str:
        """Return the full id of a source in any of the relations."""
        resolvers = self._resolvers_for("source")
        return max(resolvers, key=lambda each: bool(each.matches(written))).resolve(written)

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
        ends = {
            side: applier.matchers[side].fingerprint(ids[side], is_detailed=verdict == "accept")
            for side in SIDES
        }
        if verdict == "accept":
            ends = {side: self._with_text(applier.matchers[side], ends[side]) for side in SIDES}
        decision = Decision(
            verdict=verdict,
            by=self.by,
            at=datetime.now(UTC),
            source=ends["source"],
            target=ends["target"],
            reason=_strip_or_none(reason),
            relation=_strip_or_none((relation or "").lower()),
        )
        return self._replacing_former_ids(decision)

    def build_withdrawals(
        self, *written: str, reason: str | None = None, side: str | None = None
    ) -> list[Decision]:
        """Build the withdrawal of a waiver, given one id, or of a link, even if an end is gone."""
        try:
            if len(written) == 1:
                found = self.decide_artifact("withdraw", written[0], reason=reason, side=side)
            else:
                found = [self.decide_link("withdraw", *written, reason=reason)]
        except UnresolvedIdError:
            if not (lost := self._withdraw_lost(written, reason)):
                raise
            return lost
        # The id of a deleted function may also be short for another that is still there.
        is_decided = any(decision.key in self._decisions_by_key() for decision in found)
        return found if is_decided else self._withdraw_lost(written, reason) or found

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
            raise UnresolvedIdError(f"{quoted(written)} fits several ids, such as {list_ids(ids)}")
        if len(matches) > len({applier for applier, *_ in matches}):
            raise UnresolvedIdError(f"{quoted(written)} is a source and a target; add --side")
        decisions, now = [], datetime.now(UTC)
        for applier, its_side, identifier in matches:
            fingerprint = applier.matchers[its_side].fingerprint(
                identifier, is_detailed=verdict == "waive"
            )
            decision = Decision(
                verdict=verdict,
                by=self.by,
                at=now,
                source=fingerprint if its_side == "source" else None,
                target=fingerprint if its_side == "target" else None,
                reason=_strip_or_none(reason),
                towards=applier.opposite_level(its_side),
            )
            decisions.append(self._replacing_former_ids(decision))
        return decisions

    def _with_text(self, matcher: ArtifactMatcher, end: Fingerprint) -> Fingerprint:
        if end.authored:  # a commit's text is in git
            return end
        return self._texts.record(end, matcher.text_of(end.id, like=end), matcher.file_of(end.id))

    def _withdraw_lost(self, written: Sequence[str], reason: str | None) -> list[Decision]:
        """Build the withdrawal of the decisions on these ids that have an end which is gone."""
        lost = {
            key: group for key, group in self._lost().items() if len(_ends(key)) == len(written)
        }
        for place, typed in enumerate(written):
            fitting = _match_stored_ids(typed, {_ends(key)[place] for key in lost})
            lost = {key: group for key, group in lost.items() if _ends(key)[place] in fitting}
        if len(pairs := sorted(set(map(_ends, lost)))) > 1:
            ends = " ".join(map(quoted, pairs[0]))
            raise UnresolvedIdError(f"several decisions fit; write the ids in full, like {ends}")
        return [_withdrawal(group, self.by, reason) for group in lost.values()]

    def _lost(self) -> dict[DecisionKey, list[Decision]]:
        """Return those groups of decisions that apply to nothing in today's inputs."""
        groups = self._decisions_by_key()
        latest = [group[-1] for group in groups.values()]
        found = {d for applier in self.appliers for d, *_ in applier.match_decisions(latest)}
        return {key: group for key, group in groups.items() if group[-1] not in found}

    def _replacing_former_ids(self, decision: Decision) -> Decision:
        """Overrule the decisions that followed a document here from an id that it had before.

        Further edits may hide that they are about it, and it would then seem to be deleted.
        """
        if decision.target and decision.target.authored:  # each copy of a commit has its own
            return decision
        earlier = self._decisions_by_key().get(decision.key, ())
        return decision.replacing(old for old in earlier if old.key != decision.key)

    def _decisions_by_key(self) -> dict[DecisionKey, list[Decision]]:
        """Group the decisions that are not overruled by their key under today's ids."""
        if (decisions := self.store.read()) != self._earlier[0]:
            groups = defaultdict(list)
            for decision in sorted(without_replaced(decisions), key=lambda each: each.at):
                found = [applier.current_ids(decision) for applier in self.appliers]
                ids = next((ids for ids in found if ids != decision.ids), decision.ids)
                groups[decision_key(ids, decision.towards)].append(decision)
            self._earlier = decisions, dict(groups)
        return self._earlier[1]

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


def _withdrawal(group: list[Decision], by: str, reason: str | None) -> Decision:
    """Build the decision that takes back a group, on the ends as the latest stored them."""
    now, reason = datetime.now(UTC), _strip_or_none(reason)
    plain = replace(group[-1], verdict="withdraw", relation=None, replaces=None)
    return replace(plain, by=by, at=now, reason=reason).replacing(group)


def _ends(key: DecisionKey) -> tuple[str, ...]:
    return tuple(filter(None, key[:2]))


def _match_stored_ids(typed: str, ids: set[str]) -> set[str]:
    """Return the ids that a typed one may mean: without its input's name, or a hash's end."""
    if typed in ids:
        return {typed}
    wanted = typed.lower().replace("\\", "/").removeprefix("./")
    file, is_function, name = wanted.partition(SEPARATOR)
    if is_function:
        pattern = rf"(.*[:/])?{re.escape(file)}::(.*\.)?{re.escape(name)}(\(.*\))?"
    else:
        is_hash = len(wanted) >= MIN_HASH_LENGTH
        pattern = rf"([^:]*:)?{re.escape(wanted)}" + ("([0-9a-f]{10,})?" if is_hash else "")
    return {identifier for identifier in ids if re.fullmatch(pattern, identifier.lower())}


def _strip_or_none(text: str | None) -> str | None:
    return (text or "").strip() or None
