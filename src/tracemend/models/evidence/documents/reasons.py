"""Why the model believes in a pair of documents, in plain words."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import strongest_facts
from tracemend.models.project import Project

_NOTABLE = 1.5  # as a standard score


def explain(
    project: Project, pairs: Pairs, evidence: dict[str, Floats], passages: Indices
) -> list[str]:
    """The facts that hold for each pair, ordered by how far they stand out, then the best lines."""
    views, absent = project.views, np.zeros(len(pairs))

    def value(*names: str) -> Floats:
        return np.asarray(np.max([evidence.get(name, absent) for name in names], axis=0))

    def where(strength: Floats, sentence: str) -> tuple[pl.Series, Floats]:
        return pl.Series(
            [sentence if holds else None for holds in strength >= _NOTABLE], dtype=pl.String
        ), strength / 2

    facts = [
        (
            "the text shares " + views.shared_words("content", pairs),
            value("alike.words", "alike.passage"),
        ),
        ("the name shares " + views.shared_words("name", pairs), value("alike.name")),
        ("it defines " + views.shared_words("declarations", pairs), value("alike.declarations")),
        where(value("alike.meaning", "alike.topics"), "it is about the same subject"),
        where(value("context.used_by_likely"), "a likely target uses it"),
        where(value("context.uses_likely"), "it uses a likely target"),
        where(
            10 * value("known.like_source", "known.neighbour"),
            "a similar source is known to link to it",
        ),
    ]
    sentences, strengths = zip(*facts, strict=True)
    said = strongest_facts(
        pl.DataFrame({str(n): s for n, s in enumerate(sentences)}), np.column_stack(strengths)
    )
    lines = project.passages.lines[np.maximum(passages, 0)].rows()
    return [
        "; ".join(filter(None, [text, passage >= 0 and _lines(*span)]))
        for text, passage, span in zip(said, passages.tolist(), lines, strict=True)
    ]


def _lines(first: int | None, last: int | None) -> str:
    if first is None:
        return ""
    return f"line {first} matches best" if first == last else f"lines {first}-{last} match best"
