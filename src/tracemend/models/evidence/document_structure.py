"""Similarities from the structure around two documents: headings, names, paths and other levels."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Sparse
from tracemend.core.artifacts import IS_ITEM, unqualified_ids
from tracemend.core.linalg import binarise
from tracemend.models.base import Project
from tracemend.models.evidence.document_features import Measure, narrow_measure
from tracemend.text.term_matrix import tf_idf

_PATH = pl.col("paths").list.first()
# The label of a data frame, such as `<sources frame>`, says nothing about its documents.
_FILE_NAME = _PATH.str.replace_all(r"^<.*>$|^.*/|\.[A-Za-z]+$", "")
_FOLDER = _PATH.str.replace(r"[^/]*$", "")
_HEADINGS = pl.col("headings").list.join("\n")
_NEAREST_HEADING = pl.col("headings").list.last()
# `Pump.stop(int)` is called `stop`.
_FUNCTION_NAME = pl.col("title").str.replace(r"\(.*", "").str.replace(r"^.*\.", "")


OUTLINE_MEASURES = (
    "outline.heading_name",
    "outline.heading_is_name",
    "outline.headings_place",
    "outline.headings_content",
    "outline.file_names",
    "outline.label_name",
    "outline.label_content",
    "outline.text_place",
)


def _lines(*texts: pl.Expr) -> pl.Expr:
    return pl.concat_str(texts, separator="\n", ignore_nulls=True)


class StructureFeatures:
    """Compares where two documents stand and what they are called.

    A specification is often laid out as its code is: `devdoc/map.md` is about `src/map.c`, and the
    heading `Map_Add` about that function.
    """

    def __init__(self, project: Project) -> None:
        fields, self._project = project.fields, project
        source_texts = project.sources.table.select(
            heading=_NEAREST_HEADING,
            outline=_lines(_HEADINGS, _FILE_NAME),
            file=_FILE_NAME,
            # Ids such as `dsn~plugins.loading~1` are words too.
            label=pl.when(IS_ITEM).then(_lines(pl.col("title"), unqualified_ids())),
            linked=pl.lit(project.read_linked_names(), pl.String),
        )
        target_texts = project.targets.table.select(
            heading=_NEAREST_HEADING,
            outline=_lines(_FOLDER, _FILE_NAME, _HEADINGS),
            file=_FILE_NAME,
            function=pl.when(pl.col("file").is_not_null()).then(_FUNCTION_NAME),
        )
        texts = {f"source {text.name}": text for text in source_texts}
        texts |= {f"target {text.name}": text for text in target_texts}
        self._counts = fields.counts | project.count_terms(texts)

    def measures(self) -> dict[str, Measure]:
        """Return each measure, by the feature's name."""
        counts, is_compound = self._counts, self._project.fields.is_compound.astype(np.float32)
        heading, outline, file, label, linked = (
            self._vectors(counts[f"source {field}"])
            for field in ("heading", "outline", "file", "label", "linked")
        )
        content, name = self._vectors(counts["content"]), self._vectors(counts["name"])
        place = self._vectors(counts["target outline"])
        own_name = counts["target function"] if counts["target function"].nnz else counts["name"]
        weights = self._project.fields.idf * is_compound
        return {
            "outline.heading_name": narrow_measure(
                heading, self._vectors(counts["name"] + counts["target heading"])
            ),
            "outline.heading_is_name": narrow_measure(
                binarise(counts["source heading"] + counts["source label"], is_compound),
                binarise(own_name),
            ),
            "outline.headings_place": narrow_measure(outline, place),
            "outline.headings_content": narrow_measure(outline, content),
            "outline.file_names": narrow_measure(file, self._vectors(counts["target file"])),
            "outline.label_name": narrow_measure(label, name),
            "outline.label_content": narrow_measure(label, content),
            "outline.text_place": narrow_measure(self._vectors(counts["text"]), place),
            "levels.name": narrow_measure(linked, name),
            "levels.content": narrow_measure(linked, content),
            "text.identifiers": narrow_measure(
                binarise(counts["text"], weights), binarise(counts["content"]), power=0.5
            ),
        }

    def _vectors(self, counts: Sparse) -> Sparse:
        return tf_idf(counts, self._project.fields.idf)
