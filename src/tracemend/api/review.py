"""`tracemend.review`: decide on links in a browser."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Unpack

from tracemend.api.decide import Decided, tabulate_decisions
from tracemend.api.impact import find_impact
from tracemend.api.inputs import InputLoader
from tracemend.core.errors import import_optional
from tracemend.core.model_names import DEFAULT_MODEL
from tracemend.core.options import InputOptions, Learner, LinkSettings, StrPath
from tracemend.core.progress import is_in_notebook, print_notice
from tracemend.decisions.recorder import resolve_author
from tracemend.models.registry import load_model
from tracemend.readers.input import join_name, parse_named_paths
from tracemend.reviewing.inputs import ReviewInputs
from tracemend.reviewing.session import open_session


def review(
    *,
    port: int = 0,
    browser: bool = True,
    by: str | None = None,
    model: StrPath = DEFAULT_MODEL,
    learner: Learner = "auto",
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Serve the review page on this machine until Ctrl-C. Each decision is stored at once.

    In a notebook, the cell runs until the kernel is interrupted, and then returns as usual.

    Parameters
    ----------
    port : int
        The port on 127.0.0.1. With 0, any free one is taken.
    browser : bool
        Whether to open the page. Its address is printed in any case.
    by : str, optional
        Who decides. By default that is git's user.
    model, learner, seed
        As for `link`.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Decided
        The last decision that the page stored on each pair or artifact, unless it was undone.

    Raises
    ------
    InputError
        If the extra `review` is missing, the port is taken, or the input cannot be used.

    Examples
    --------
    >>> decided = tracemend.review(issues="jira.csv", commits=".")  # doctest: +SKIP
    """
    import_optional("starlette")
    import_optional("uvicorn")
    from tracemend.reviewing.server import listen, open_browser, serve

    settings, by = LinkSettings(learner=learner, seed=seed), resolve_author(by)
    make_model = load_model(model, InputLoader(inputs).resolve_representation(), seed)
    with ExitStack() as resources:
        listener = resources.enter_context(listen(port))
        read_inputs = make_input_reader(inputs)
        session = resources.enter_context(open_session(read_inputs, make_model, settings, by))
        address = resources.enter_context(serve(session, listener))
        with suppress(KeyboardInterrupt):
            stop = "Interrupting the kernel" if is_in_notebook() else "Ctrl-C"
            print_notice(
                f"Review at {address}\nEach decision is stored at once. {stop} ends the review."
            )
            if browser:
                resources.enter_context(open_browser(address))
            while True:
                time.sleep(3600)
    table = tabulate_decisions(session.decisions.list_net_result())
    return Decided(table, session.reviews[0].recorder.store.path)


def make_input_reader(given: InputOptions) -> Callable[[], ReviewInputs]:
    """Return a function that reads the config and the inputs as they are when it is called."""
    options = given.copy()

    def read_inputs() -> ReviewInputs:
        loader = InputLoader(options)
        relations = loader.load_all(None, both_sides=True, compares=True)
        options["offline"] = True  # saving a file must not set off another download
        ranges = (join_name(*named) for named in parse_named_paths(loader.options.get("range")))
        return ReviewInputs(
            relations=relations,
            config=loader.config,
            config_file=loader.config_file,
            range=", ".join(ranges),
            impact=find_impact(loader),
        )

    return read_inputs
