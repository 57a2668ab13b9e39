"""Run one person's review: keep up with the inputs, and learn from the decisions."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Lock, Thread

from tracemend.audit.policy import Policy
from tracemend.core.errors import InputError
from tracemend.core.options import LinkSettings
from tracemend.core.progress import hide_progress
from tracemend.models.registry import ModelFactory
from tracemend.reviewing.decisions import PageDecisions
from tracemend.reviewing.inputs import ReviewInputs
from tracemend.reviewing.relation import RelationReview

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0  # between looks for new decisions, or for changed inputs
_PAUSE_PER_SCAN = 20  # so that watching a large project takes a twentieth of a core


class ReviewSession:
    """One person's review of all relations."""

    def __init__(
        self,
        read_inputs: Callable[[], ReviewInputs],
        make_model: ModelFactory,
        settings: LinkSettings,
        by: str,
        resources: ExitStack,
    ) -> None:
        self._read_inputs, self._make_model, self._settings = read_inputs, make_model, settings
        self._by, self._resources = by, resources
        started_ns = time.time_ns()
        self.inputs = read_inputs()
        # A file that was written meanwhile gets no stamp, and so is read again.
        self._stamps, self._scan_seconds = self.inputs.read_stamps(started_ns), 0.0
        self._reload_lock = Lock()
        self.reviews = self._open_reviews(self.inputs)
        self.decisions = PageDecisions()
        self.reloads = 0  # how often `reviews` was replaced
        self.stale_notice: str | None = None  # why `reviews` is behind the inputs
        self.error: str | None = None  # why the work in the background has stopped

    def keep_learning(self, ended: Event) -> None:
        """Re-rank whenever there are new decisions, be they from the page or from elsewhere."""
        with self._in_background("Re-ranking", ended):
            for review in self.reviews:
                review.warm_up()
            while not ended.is_set():
                # A damaged decisions file is the page's to report, and may be mended.
                with suppress(InputError):
                    for review in filter(RelationReview.needs_refit, self.reviews):
                        review.rerank()
                    # While decisions keep coming, an older diagnosis will do.
                    for review in self.reviews:
                        if not (review.state().diagnosis and review.needs_refit()):
                            review.update_diagnosis()
                ended.wait(_POLL_SECONDS)

    def keep_reloading(self, ended: Event) -> None:
        with self._in_background("Following the inputs", ended):
            while not ended.wait(max(_POLL_SECONDS, _PAUSE_PER_SCAN * self._scan_seconds)):
                self.reload_if_changed()

    def reload_if_changed(self) -> None:
        """Read the inputs again if a file has changed. The old ones stay usable meanwhile."""
        with self._reload_lock:
            started = time.thread_time()
            stamps = self.inputs.read_stamps()
            self._scan_seconds = time.thread_time() - started
            try:
                if stamps != self._stamps:
                    self._reload()
                self._stamps, self.stale_notice = stamps, None
            except InputError as error:  # the old stamps stay, so it is tried again
                self.stale_notice = f"The page is out of date, as an input cannot be read: {error}"

    def _reload(self) -> None:
        self.reviews[0].state()  # damaged decisions fail here, before the costly part
        self.stale_notice = self.stale_notice or "The inputs have changed. Reading them again…"
        if not (inputs := self._read_inputs()).has_same_content(self.inputs):
            self.reviews, self.inputs = self._open_reviews(inputs), inputs
            self.reloads += 1

    def _open_reviews(self, inputs: ReviewInputs) -> list[RelationReview]:
        shared = self._make_model, self._settings, self._by, self._resources
        policy = Policy.from_config(inputs.config)
        return [
            RelationReview(loaded, *shared, policy, inputs.impact) for loaded in inputs.relations
        ]

    @contextmanager
    def _in_background(self, work: str, ended: Event) -> Iterator[None]:
        """Run a thread's work quietly, and tell the page if it fails."""
        try:
            # polars passes Ctrl-C on to whichever thread is using it.
            with hide_progress(), suppress(KeyboardInterrupt):
                yield
        except Exception as error:
            if not ended.is_set():
                self.error = f"{work} failed ({error}). Decisions are still stored."
                log.exception("%s failed", work.lower())


@contextmanager
def open_session(
    read_inputs: Callable[[], ReviewInputs],
    make_model: ModelFactory,
    settings: LinkSettings,
    by: str,
) -> Iterator[ReviewSession]:
    """Fit a model for each relation, and keep all up to date for the length of the block."""
    with ExitStack() as resources:
        session = ReviewSession(read_inputs, make_model, settings, by, resources)
        ended = Event()
        resources.callback(ended.set)
        # They write nothing that matters, so nobody need wait for them to finish.
        for work in (session.keep_learning, session.keep_reloading):
            Thread(target=work, args=[ended], daemon=True).start()
        yield session
