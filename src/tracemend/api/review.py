"""`tracemend.review`."""

import time
from contextlib import ExitStack, suppress
from typing import Unpack

from tracemend.api.decide import Decided
from tracemend.api.inputs import load_all_inputs, resolve_representation
from tracemend.audit.policy import Policy
from tracemend.core.errors import import_optional
from tracemend.core.options import InputOptions, Learner, LinkSettings, StrPath
from tracemend.core.progress import print_notice
from tracemend.decisions.recorder import resolve_author
from tracemend.models.registry import load_model
from tracemend.readers.config import load_config
from tracemend.reviewing.session import open_session


def review(
    *,
    port: int = 0,
    browser: bool = True,
    by: str | None = None,
    model: StrPath = "evidence",
    learner: Learner = "auto",
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Serve the review page until Ctrl-C, and return what was decided on it.

    Raises `InputError` for input or settings that cannot be used.
    """
    import_optional("starlette")
    import_optional("uvicorn")
    from tracemend.reviewing.server import listen, open_browser, serve

    settings, by = LinkSettings(learner=learner, seed=seed), resolve_author(by)
    bind = load_model(model, resolve_representation(inputs), seed)
    rules = Policy.from_config(load_config(inputs)).rules
    with ExitStack() as resources:
        listener = resources.enter_context(listen(port))
        readings = load_all_inputs(inputs, None, both_sides=True)
        session = resources.enter_context(open_session(readings, bind, settings, by, rules))
        address = resources.enter_context(serve(session, listener))
        with suppress(KeyboardInterrupt):
            print_notice(
                f"Review at {address}\nEach decision is stored at once. Ctrl-C ends the review."
            )
            if browser:
                resources.enter_context(open_browser(address))
            while True:
                time.sleep(3600)
    return Decided.from_decisions(session.undo_stack.stored, session.reviews[0].recorder.store.path)
