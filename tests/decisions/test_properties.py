"""What holds of the decisions file after any series of decisions and merges."""

from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import Decision, DecisionStore
from tracemend.readers.project import LoadedInputs

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)
PATH = Path("decisions.jsonl")


@cache
def applier():
    sources, targets = (
        Artifacts.from_columns({"id": list(ids), "kind": ["document"] * 2, "body": list(ids)})
        for ids in ("ab", "xy")
    )
    return DecisionApplier(LoadedInputs(sources, targets, DECLARED_SCHEMA.to_frame(), None, []))


@st.composite
def decisions(draw):
    """Clocks differ, and often show the same time."""
    verdict = draw(st.sampled_from(["accept", "reject", "waive", "withdraw"]))
    ends = [
        applier().matchers[side].fingerprints.fingerprint(draw(st.sampled_from(ids)))
        for side, ids in (("source", "ab"), ("target", "xy"))
    ]
    if verdict == "waive" or (verdict == "withdraw" and draw(st.booleans())):
        ends[draw(st.integers(0, 1))] = None
    at = NOON + timedelta(milliseconds=draw(st.integers(-2, 2)))
    by, reason = draw(st.sampled_from(["dev-a", "dev-b"])), draw(st.none() | st.text(min_size=1))
    return Decision(verdict, by, at, *ends, reason)


def recorded(series):
    PATH.unlink(missing_ok=True)
    store = DecisionStore(PATH)
    return [stored for decision in series for stored in store.add([decision])]


def latest_decisions():
    return applier().latest_decisions(DecisionStore(PATH).read())


@seeded
@given(st.lists(decisions(), min_size=1, max_size=8))
def test_all_is_kept_and_the_last_word_counts(series):
    assert recorded(series) == DecisionStore(PATH).read()
    verdicts = {row[:2]: row[2] for row in latest_decisions().rows()}
    assert verdicts == {decision.ids: decision.verdict for decision in series}


@seeded
@given(st.lists(decisions(), max_size=10), st.randoms(use_true_random=True))
def test_branches_agree_in_whichever_order_they_are_merged(series, rng):
    lines = [decision.to_json_line() for decision in series]
    PATH.write_bytes(b"".join(lines))
    first = latest_decisions()
    lines += lines[::2]  # a cherry-pick
    rng.shuffle(lines)
    PATH.write_bytes(b"\r\n".join(line.strip() for line in lines))
    assert latest_decisions().rows() == first.rows()


@seeded
@given(st.lists(st.lists(decisions(), max_size=3), min_size=2, max_size=4), st.data())
def test_an_open_store_follows_a_checkout_or_a_pull(states, data):
    store, now = DecisionStore(PATH), []
    for state in states:
        now = now[: data.draw(st.integers(0, len(now)))] + state
        PATH.write_bytes(b"".join(decision.to_json_line() for decision in now))
        assert store.read() == now
