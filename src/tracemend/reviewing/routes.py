"""What the page can ask. Each question is a POST of JSON to /api/NAME."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeAlias

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from tracemend.core.errors import InputError
from tracemend.reviewing import cards, queue
from tracemend.reviewing.board import Board
from tracemend.reviewing.clerk import Step
from tracemend.reviewing.matrix import matrix
from tracemend.reviewing.requests import Asked
from tracemend.reviewing.session import Session

Answer: TypeAlias = Callable[[Board, Asked], object]

_PAGE = Path(__file__).with_name("page")
# Not left to the system's table, which on Windows may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def application(session: Session) -> Starlette:
    files = {f"/{file.name}": file for file in _PAGE.iterdir() if file.suffix in _TYPES}
    files["/"] = files.pop("/index.html")
    answers = _about(session) | _views() | _decisions(session)
    return Starlette(
        routes=[_file(*entry) for entry in files.items()]
        + [_question(session, *entry) for entry in answers.items()]
    )


def _about(session: Session) -> dict[str, Answer]:
    def project(board: Board, _: Asked) -> object:
        return {
            "by": board.desk.by,
            "file": str(board.desk.journal.path).encode(errors="replace").decode(),
            "is_calibrated": board.state().guesses.fitted.model.is_calibrated,
            "side": "source" if board.reading.in_range is None else "target",
            "relations": [
                {side: shelf.name for side, shelf in each.shelves.items()}
                for each in session.boards
            ],
        }

    def pulse(board: Board, _: Asked) -> object:
        is_learning = board.is_behind() and not session.fault
        return {"revision": board.revision, "is_learning": is_learning, "fault": session.fault}

    return {"project": project, "pulse": pulse}


def _views() -> dict[str, Answer]:
    return {
        "queue": lambda board, asked: queue.queue(board.state(), asked.query, asked.texts("seen")),
        "matrix": lambda board, asked: matrix(
            board.state(), asked.query, int(asked.number("page"))
        ),
        "above": lambda board, asked: queue.above(
            board.state(), asked.query, asked.number("least")
        ),
        "partners": lambda board, asked: queue.partners(
            board.state(), asked.side, asked.text("id"), asked.text("search")
        ),
        "card": lambda board, asked: cards.card(
            board.state(), asked.side, asked.text("id"), asked.texts("pinned"),
            int(asked.number("count")),
        ),
        "comparison": lambda board, asked: cards.comparison(
            board, asked.side, asked.text("id"), asked.text("partner")
        ),
        "diagnosis": lambda board, asked: board.diagnosis.sentences(
            asked.side, board.shelves[asked.side].row(asked.text("id"))
        ),
    }  # fmt: skip


def _decisions(session: Session) -> dict[str, Answer]:
    clerk = session.clerk

    def receipt(step: Step | None) -> object:
        if step is None or not step.decisions:
            return {"count": 0}
        relation, ends = session.boards.index(step.board), step.decisions[0].ends
        return {"count": len(step.decisions), "relation": relation, "ends": ends}

    def decide(board: Board, asked: Asked) -> object:
        verdict = asked.choice("verdict", Literal["accept", "reject", "withdraw"])
        return receipt(clerk.on_links(board, verdict, asked.pairs(), asked.text("reason")))

    def waive(board: Board, asked: Asked) -> object:
        verdict, reason = (
            asked.choice("verdict", Literal["waive", "withdraw"]),
            asked.text("reason"),
        )
        return receipt(clerk.on_artifact(board, verdict, asked.side, asked.text("id"), reason))

    def bulk(board: Board, asked: Asked) -> object:
        return receipt(clerk.in_bulk(board, asked.pairs(), asked.number("least")))

    return {
        "decide": decide,
        "waive": waive,
        "bulk": bulk,
        "undo": lambda *_: receipt(clerk.undo()),
    }


def _file(path: str, file: Path) -> Route:
    return Route(path, lambda _: FileResponse(file, media_type=_TYPES[file.suffix]))


def _question(session: Session, name: str, answer: Answer) -> Route:
    def answered(body: bytes) -> Any:
        asked = Asked(body)
        if (relation := int(asked.number("relation"))) >= len(session.boards):
            raise InputError("there is no such relation; reload the page")
        return answer(session.boards[relation], asked)

    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(answered, await request.body()))
        except InputError as error:
            return JSONResponse({"error": str(error)}, 400)
        except KeyboardInterrupt:  # polars passes it on to whichever thread is using it
            return JSONResponse({"error": "tracemend review is ending"}, 503)

    return Route(f"/api/{name}", endpoint, methods=["POST"])
