"""Answer the review page's requests: check each one's fields, and call what it asks for."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, Side
from tracemend.reviewing import cards, views
from tracemend.reviewing.decisions import Seen
from tracemend.reviewing.relation import RelationReview
from tracemend.reviewing.session import ReviewSession
from tracemend.reviewing.state import ReviewState
from tracemend.reviewing.views import QueueFilter, QueueOrder, QueueQuery

Endpoint: TypeAlias = Callable[["PageRequest"], object]


class PageRequest:
    """The fields of a request's JSON body, each checked when it is read."""

    def __init__(self, session: ReviewSession, body: bytes) -> None:
        self.session = session
        try:
            self._fields = dict(json.loads(body))
        except (ValueError, TypeError, RecursionError):
            raise InputError("the request is no JSON object") from None

    def text(self, name: str) -> str:
        return _replace_surrogates(self._field(name, str, ""))

    def texts(self, name: str) -> list[str]:
        values = self._field(name, list, [])
        self._require(name, all(isinstance(value, str) for value in values))
        return list(dict.fromkeys(map(_replace_surrogates, values)))

    def number(self, name: str) -> float:
        value = self._field(name, int | float, 0)
        self._require(name, 0 <= value < 1e9)
        return float(value)

    def choice(self, name: str, choices: object) -> Any:
        """Return one of `choices`, a Literal type whose first value is the default."""
        value = self._fields.get(name, get_args(choices)[0])
        self._require(name, value in get_args(choices))
        return value

    def pairs(self) -> list[tuple[str, str]]:
        pairs = self._field("pairs", list, [])
        for pair in pairs:
            self._require("pairs", isinstance(pair, list) and list(map(type, pair)) == [str, str])
        cleaned = ((_replace_surrogates(a), _replace_surrogates(b)) for a, b in pairs)
        return list(dict.fromkeys(cleaned))

    @cached_property
    def review(self) -> RelationReview:
        reviews = self.session.reviews
        if (relation := int(self.number("relation"))) >= len(reviews):
            raise InputError("there is no such relation")
        return reviews[relation]

    @property
    def state(self) -> ReviewState:
        return self.review.state()

    @property
    def id(self) -> str:
        return self.text("id")

    @property
    def seen(self) -> Seen:
        return Seen(decided=self.texts("decided"), hashes=self.texts("hashes"))

    @property
    def side(self) -> Side:
        side: Side = self.choice("side", Side)
        return side

    @property
    def query(self) -> QueueQuery:
        show, order = self.choice("show", QueueFilter), self.choice("order", QueueOrder)
        return QueueQuery(side=self.side, show=show, order=order, search=self.text("search"))

    def _field(self, name: str, kind: Any, default: object) -> Any:
        value = self._fields.get(name, default)
        self._require(name, isinstance(value, kind))
        return value

    def _require(self, name: str, holds: bool) -> None:
        if not holds:
            raise InputError(f"the request's {name} cannot be {quoted(self._fields[name])}")


def _describe_project(request: PageRequest) -> object:
    session, review = request.session, request.review
    return {
        "by": review.recorder.by,
        "file": _replace_surrogates(str(review.recorder.store.path)),
        "relations": [
            {
                "names": {side: index.name for side, index in each.indexes.items()},
                "range": session.inputs.range if each.has_range else "",
                "side": each.first_side,
                "work": {side: views.count_work(each.state(), side) for side in SIDES},
            }
            for each in session.reviews
        ],
    }


def _describe_status(request: PageRequest) -> object:
    session = request.session
    # This also reads the decisions file, and so brings every revision up to date.
    unlearnt = [review for review in session.reviews if review.needs_refit()]
    return {
        "revision": sum(review.revision for review in session.reviews),
        "reloads": session.reloads,
        "is_learning": bool(unlearnt) and not session.error,
        "notice": _replace_surrogates(session.error or session.stale_notice or ""),
    }


def _decide(request: PageRequest) -> object:
    verdict = request.choice("verdict", Literal["accept", "reject", "withdraw"])
    return request.session.decisions.decide_links(
        request.review, verdict, request.pairs(), request.text("reason"), request.seen
    )


def _waive(request: PageRequest) -> object:
    verdict = request.choice("verdict", Literal["waive", "withdraw"])
    return request.session.decisions.decide_artifact(
        request.review, verdict, request.side, request.id, request.text("reason"), request.seen
    )


ENDPOINTS: dict[str, Endpoint] = {
    "project": _describe_project,
    "status": _describe_status,
    "queue": lambda r: views.build_queue(r.state, r.query, r.texts("seen")),
    "matrix": lambda r: views.build_grid(r.state, r.query, int(r.number("page"))),
    "above": lambda r: views.find_pairs_above(r.state, r.query, r.number("least")),
    "partners": lambda r: views.search_partners(r.state, r.side, r.id, r.text("search")),
    "card": lambda r: cards.build_card(
        r.state, r.side, r.id, r.texts("pinned"), int(r.number("count"))
    ),
    "comparison": lambda r: cards.build_comparison(r.review, r.side, r.id, r.text("partner")),
    "decide": _decide,
    "waive": _waive,
    "bulk": lambda r: r.session.decisions.accept_in_bulk(r.review, r.pairs(), r.number("least")),
    "undo": lambda r: r.session.decisions.undo(r.review, r.texts("records")),
}


def _replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which a browser's text can hold and no table or file can."""
    return text.encode(errors="replace").decode()
