"""`tracemend.review`."""

import time
from contextlib import ExitStack, suppress
from typing import Unpack

from tracemend.api.decide import Decided
from tracemend.api.inputs import read_all, representation_for
from tracemend.audit.policy import Policy
from tracemend.core.errors import optional
from tracemend.core.options import Inputs, Learner, Place, Settings
from tracemend.core.progress import notice
from tracemend.decisions.recorder import whoever
from tracemend.models.registry import find_model
from tracemend.readers.config import load_config
from tracemend.reviewing.session import open_session


def review(
    *,
    port: int = 0,
    browser: bool = True,
    by: str | None = None,
    model: Place = "evidence",
    learner: Learner = "auto",
    seed: int = 0,
    **inputs: Unpack[Inputs],
) -> Decided:
    """Serve the review page until Ctrl-C, and return what was decided on it.

    Raises `InputError` for input or settings that cannot be used.
    """
    optional("starlette")
    optional("uvicorn")
    from tracemend.reviewing.server import browsing, listen, serving

    settings, by = Settings(learner=learner, seed=seed), whoever(by)
    bind = find_model(model, representation_for(inputs), seed)
    rules = Policy.of(load_config(inputs)).rules
    with ExitStack() as resources:
        listener = resources.enter_context(listen(port))
        readings = read_all(inputs, None, both_sides=True)
        session = resources.enter_context(open_session(readings, bind, settings, by, rules))
        address = resources.enter_context(serving(session, listener))
        with suppress(KeyboardInterrupt):
            notice(f"Review at {address}\nEach decision is stored at once. Ctrl-C ends the review.")
            if browser:
                resources.enter_context(browsing(address))
            while True:
                time.sleep(3600)
    return Decided.of(session.clerk.stored, session.boards[0].desk.journal.path)
