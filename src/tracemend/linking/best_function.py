"""Find the function of a file that best matches a source, for the reasons of the file's row."""

import polars as pl

from tracemend.core.linalg import l2_normalise, pair_dots
from tracemend.core.pairs import Pairs
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import to_pairs
from tracemend.text.term_matrix import tf_idf

_NAME_WEIGHT = 0.5  # beside the function's whole text


def describe_best_functions(task: LinkingTask, pairs: Pairs) -> pl.Series:
    """Return a sentence for each pair, or null if no function of its file matches the source.

    Only the files of these pairs are parsed. The words are weighted as in the whole project, so a
    pair's result does not depend on the other pairs.
    """
    project, index = task.project, task.loaded.functions
    sentences = pl.repeat(None, len(pairs), dtype=pl.String, eager=True)
    if project.kind == "history":
        return sentences
    wanted = pl.DataFrame({"source": pairs.sources, "file": project.targets["id"][pairs.targets]})
    listed = index.in_files(wanted["file"]).filter(pl.col("kind") != "class")
    if listed.is_empty():
        return sentences
    functions = index.artifacts(listed["id"])
    places = functions.table.select("file", "title", "first_line", "last_line")
    choices = wanted.with_row_index("pair").join(places.with_row_index("function"), "file")
    compared = Pairs(choices["source"].to_numpy(), choices["function"].to_numpy())
    rejected = to_pairs(task.known.rejected, task.sources, functions)

    fields = project.fields
    texts = {"function": functions["body"], "function name": functions["title"]}
    body, name = (tf_idf(counts, fields.idf) for counts in project.count_terms(texts).values())
    vectors = l2_normalise(body + _NAME_WEIGHT * name)[:, fields.shared_terms]
    best = (
        choices.with_columns(cosine=pair_dots([fields.vectors["source"]], vectors, compared)[0])
        .filter(pl.col("cosine") > 0, ~compared.is_in(rejected))
        .sort(-pl.col("cosine").round(5), "first_line", "function")
        .unique("pair", keep="first")
    )
    text = pl.format("its best function is {} (lines {}-{})", "title", "first_line", "last_line")
    return sentences.scatter(best["pair"], best.select(text).to_series())
