"""Say in plain words why the evidence model suggests a pair of documents."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.base import join_strongest_reasons
from tracemend.models.evidence.document_history import HistoryFeatures

_NOTABLE_Z_SCORE = 1.5


def explain_document_pairs(
    project: Project,
    pairs: Pairs,
    features: dict[str, Floats],
    passages: Indices,
    history: HistoryFeatures | None,
) -> list[str]:
    """Return each pair's reasons, the most notable first, and then its best-matching lines."""
    fields, absent = project.fields, np.zeros(len(pairs))

    def value(*names: str) -> Floats:
        return np.asarray(np.max([features.get(name, absent) for name in names], axis=0))

    def if_notable(
        strength: Floats, sentence: str | pl.Series, weight: float = 0.5
    ) -> tuple[pl.Series, Floats]:
        is_notable = pl.Series(strength >= _NOTABLE_Z_SCORE)
        return pl.select(pl.when(is_notable).then(pl.lit(sentence))).to_series(), weight * strength

    heading = project.sources["headings"].list.last().gather(pairs.sources)
    has_headings = project.targets["headings"].list.len().gather(pairs.targets) > 0
    name = pl.when(has_headings).then(pl.lit("title or heading")).otherwise(pl.lit("name"))
    like_heading = pl.select(pl.format("its {} is like the heading '{}'", name, heading))
    reasons = [
        (
            "the text shares " + fields.shared_words("content", pairs),
            value("alike.words", "alike.passage"),
        ),
        ("the name shares " + fields.shared_words("name", pairs), value("alike.name")),
        ("it defines " + fields.shared_words("declarations", pairs), value("alike.declarations")),
        if_notable(
            value("alike.meaning", "alike.topics", "encoder.meaning"),
            "it is about the same subject",
        ),
        if_notable(value("context.used_by_likely"), "a likely match uses it"),
        if_notable(value("context.uses_likely"), "it uses a likely match"),
        if_notable(
            10
            * value(
                "known.like_source", "known.neighbour", "precedent.by_text", "precedent.by_place"
            ),
            "a similar or nearby requirement is linked to it",
        ),
        if_notable(value("outline.heading_name"), like_heading.to_series(), 1),
        if_notable(value("outline.file_names"), "the two files have similar names", 1),
        if_notable(
            value("levels.name", "levels.content"), "it names what is linked on another level", 1
        ),
    ]
    if history:
        together = value("history.written_together", "history.file_changed")
        reasons += [
            if_notable(together, history.describe_shared_commits(pairs), 2),
            if_notable(value("history.messages"), history.describe_messages(pairs), 1),
            if_notable(value("history.files_together"), history.describe_joint_changes(pairs)),
        ]
    sentences, strengths = zip(*reasons, strict=True)
    texts = join_strongest_reasons(
        pl.DataFrame({str(n): s for n, s in enumerate(sentences)}), np.column_stack(strengths)
    )
    lines = project.passages.lines[np.maximum(passages, 0)].rows()
    return [
        "; ".join(filter(None, [text, _describe_lines(*span)])) if passage >= 0 else text
        for text, passage, span in zip(texts, passages.tolist(), lines, strict=True)
    ]


def _describe_lines(first: int | None, last: int | None) -> str:
    if first is None:
        return ""
    return f"line {first} matches best" if first == last else f"lines {first}-{last} match best"
