"""One person's review: a board for each relation, and the work that goes on behind them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Thread

from tracemend.audit.rules import Rule
from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.core.progress import unwatched
from tracemend.models.catalogue import Unbound
from tracemend.read.inputs import Reading
from tracemend.reviewing.board import Board
from tracemend.reviewing.clerk import Clerk

log = logging.getLogger(__name__)

PAUSE = 1.0  # seconds between looks for decisions to learn from


@dataclass
class Session:
    boards: list[Board]
    clerk: Clerk = field(default_factory=Clerk)
    fault: str | None = None  # why the model has stopped learning

    def keep_learning(self, ended: Event) -> None:
        """Re-rank whenever there are new decisions, be they from the page or from elsewhere."""
        try:
            # polars passes Ctrl-C on to whichever thread is using it.
            with unwatched(), suppress(KeyboardInterrupt):
                for board in self.boards:
                    board.warm_up()
                while not ended.wait(PAUSE):
                    # A damaged decisions file is the page's to report, and may be mended.
                    with suppress(InputError):
                        for board in filter(Board.is_behind, self.boards):
                            board.rerank()
        except Exception as error:
            if not ended.is_set():
                self.fault = f"Re-ranking failed ({error}). Decisions are still stored."
                log.exception("re-ranking failed")


@contextmanager
def open_session(
    readings: Sequence[Reading],
    bind: Unbound,
    settings: Settings,
    by: str,
    rules: Sequence[Rule] = (),
) -> Iterator[Session]:
    with ExitStack() as resources:
        session = Session([Board(each, bind, settings, by, resources, rules) for each in readings])
        ended = Event()
        resources.callback(ended.set)
        # It writes nothing that matters, so nobody need wait for it to finish.
        Thread(target=session.keep_learning, args=[ended], daemon=True).start()
        yield session
