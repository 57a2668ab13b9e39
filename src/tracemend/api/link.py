"""`tracemend.link`: rank the candidate links, and suggest the missing ones."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.core.model_names import DEFAULT_MODEL
from tracemend.core.options import (
    InputOptions,
    Learner,
    Learning,
    LinkSettings,
    Pairing,
    Representation,
    Side,
    StrPath,
)
from tracemend.decisions.sheets import add_decision_columns, refuse_overwriting_decisions
from tracemend.linking.pipeline import LinkingResult, find_links
from tracemend.linking.ranking import LINK_SCHEMA
from tracemend.linking.summary import format_result, format_suggestions
from tracemend.linking.unused_options import warn_of_unused_options
from tracemend.models.base import CANDIDATES_PER_SOURCE
from tracemend.models.registry import load_model
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.tables import check_destination, write_table
from tracemend.output.terminal import format_count, format_tally
from tracemend.readers.project import all_inputs

_IS_CLAIM = pl.col("status") != "candidate"
_MAX_PAIRS_FOR_DISPLAY = 250_000  # more are scored only when their rows are asked for


class Links(Result):
    """The result of `link`. Rows are scored on demand, so all pairs need not fit in memory."""

    def __init__(self, results: Sequence[LinkingResult], settings: LinkSettings) -> None:
        self._results = results  # one for each relation
        self._settings, self._per = settings, settings.per
        self._claims: list[pl.DataFrame] = []

    @cached_property
    def table(self) -> pl.DataFrame:
        """All rows, with their `source`, `target`, `rank`, `score`, `status` and `reasons`."""
        return pl.concat(self._iter_blocks())

    @property
    def claims(self) -> pl.DataFrame:
        """The rows of `table` that are declared, accepted, suspect or suggested."""
        return pl.concat(self._claims_by_relation())

    @property
    def learner(self) -> str | None:
        """The learner that was used, or `pre-trained` if the model was left as it came.

        It is None for a model that cannot learn. With levels, it is that of the first relation.
        """
        return choice.learner if (choice := self._results[0].fitted.choice) else None

    def write(self, path: StrPath) -> None:
        """Write all rows to a file.

        Parameters
        ----------
        path : str or path
            A `.csv`, `.jsonl`, `.parquet` or `.xlsx` file.

        Raises
        ------
        InputError
            If the file has another suffix, is an input, holds decisions that are not recorded
            yet, or cannot be written.

        Examples
        --------
        >>> tracemend.link(issues="jira.csv", commits=".").write("links.csv")
        """
        path, relations = Path(path), [result.task.loaded for result in self._results]
        check_destination(path, (input.path for input in all_inputs(relations)))
        refuse_overwriting_decisions(path, relations)
        is_cached = "table" in vars(self)
        blocks: Iterable[pl.DataFrame] = [self.table] if is_cached else self._iter_blocks()
        if path.suffix.lower() == ".xlsx":
            blocks = map(add_decision_columns, blocks)
        write_table(blocks, path)

    def summary(self) -> str:
        """Return the counts of links, and how the model was trained, as text.

        Returns
        -------
        str

        Examples
        --------
        >>> print(tracemend.link(issues="jira.csv", commits=".").summary())
        9 issues, 13 commits: 2 links declared, 5 suggested, ...
        """
        parts = zip(self._results, self._claims_by_relation(), strict=True)
        return "\n".join(format_result(result, claims, self._per) for result, claims in parts)

    def __str__(self) -> str:
        suggested = self.claims.filter(pl.col("status") == "suggested")
        return f"{format_suggestions(suggested, self._per)}\n{self.summary()}".lstrip("\n")

    def _headline(self) -> str:
        tasks = [result.task for result in self._results]
        sources = pl.concat(task.sources["id"] for task in tasks).n_unique()
        targets = sum(int(task.targets.in_range.sum()) for task in tasks)
        sizes = f"{format_count(sources, 'source')}, {format_count(targets, 'target')}"
        if not self._claims:
            known = sum(task.links.table.height for task in tasks)
            return f"{sizes}, {format_count(known, 'known link')}, not scored yet"
        return f"{sizes}, {format_tally('link', self.claims['status'])}"

    def _display(self) -> list[str | ShownTable]:
        if not self._claims and self._estimate_pairs() > _MAX_PAIRS_FOR_DISPLAY:
            names = "source", "target", "status", "relation", "origin"
            known = pl.concat(result.task.links.table[names] for result in self._results)
            return [
                "There are too many pairs to score just for this display. "
                "They are scored when you use .claims, .table or .write().",
                ShownTable("Known links", known),
            ]
        # Scoring for `table` also fills `claims`, so that neither needs a second pass.
        claims = (self.claims if self._claims else self.table).filter(_IS_CLAIM)
        columns = "source", "source_title", "target", "target_title"
        is_suggested = pl.col("status") == "suggested"
        suggested = claims.filter(is_suggested).sort("score", descending=True, maintain_order=True)
        # As in a terminal, no guess is rounded up to certainty.
        suggested = suggested.with_columns(pl.col("score").clip(upper_bound=0.99))
        known = claims.filter(~is_suggested).select("status", *columns, "relation")
        return [
            self.summary(),
            ShownTable("Suggestions", suggested.select("score", *columns, "reasons"), "claims"),
            ShownTable("Known links", known, "claims", max_rows=5),
        ]

    def _estimate_pairs(self) -> int:
        """Estimate how many pairs the rows need scored."""
        top, total = self._settings.top, 0
        for project in (result.task.project for result in self._results):
            sizes = {"source": len(project.sources), "target": len(project.targets)}
            pairs = sizes["source"] * sizes["target"]
            if top != "all" and self._settings.pairing == "retrieval":
                candidates = sizes["source"] * CANDIDATES_PER_SOURCE[project.kind]
                pairs = min(pairs, max(candidates, sizes[self._per] * top))
            total += pairs
        return total

    def _claims_by_relation(self) -> list[pl.DataFrame]:
        if not self._claims:
            for _ in self._iter_blocks():
                pass
        return self._claims

    def _iter_blocks(self) -> Iterator[pl.DataFrame]:
        """Score and yield all rows, and keep the claims so that they need no second pass."""
        yield LINK_SCHEMA.to_frame()
        claims = [[LINK_SCHEMA.to_frame()] for _ in self._results]
        for result, kept in zip(self._results, claims, strict=True):
            for block in result.blocks():
                kept.append(block.filter(_IS_CLAIM))
                yield block
        self._claims = [pl.concat(kept) for kept in claims]


def link(
    *,
    top: int | Literal["all"] = 10,
    per: Side = "source",
    out: StrPath | None = None,
    model: StrPath = DEFAULT_MODEL,
    representation: Representation | None = None,
    pairing: Pairing = "retrieval",
    learner: Learner = "auto",
    learning: Learning | None = None,
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Links:
    """Rank the targets for each source, and suggest the links that are missing.

    Parameters
    ----------
    top : int or "all"
        Fill each source's rows up to this number with candidates. Other rows are never cut.
    per : {"source", "target"}
        The side by which rows are grouped and ranked. It changes no score or status.
    out : str or path, optional
        A file for `Links.write`.
    model : str or path
        The name of a model, such as "evidence" or "bm25", or a file that `train` saved.
    representation : Representation, optional
        The options of similarities and deep models.
    pairing : {"retrieval", "window", "random", "all"}
        Which pairs may be suggested.
    learner : {"auto", "self-training", "label-propagation", "tracefun", "none"}
        How the model learns from the project's known links.
    learning : Learning, optional
        The learner's settings. One that the learner or the model does not use gets a warning.
    seed : int
        The seed of all sampling and training.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets`, `links` and `unit`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Links

    Raises
    ------
    InputError
        If the input or a setting cannot be used.

    Examples
    --------
    >>> links = tracemend.link(issues="jira.csv", commits=".", top=3)
    >>> links.claims.filter(status="suggested")["source", "target_title"].row(0)
    ('SHOP-2', 'Expire reset tokens after one hour')
    """
    settings = LinkSettings(
        top=top,
        per=per,
        pairing=pairing,
        learner=learner,
        learning=learning or Learning(),
        seed=seed,
    )
    loader = InputLoader(inputs)
    options = loader.resolve_representation(representation)
    make_model = load_model(model, options, settings.seed)
    warn_of_unused_options([model], [learner], settings, options)
    relations = loader.load_all(out, both_sides=True)
    links = Links([find_links(loaded, make_model, settings) for loaded in relations], settings)
    if out is not None:
        links.write(out)
    return links
