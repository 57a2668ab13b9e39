"""The words to highlight in a pair."""

import numpy as np
import polars as pl

from tracemend.core.pairs import Pairs
from tracemend.models.project import Project
from tracemend.text.tokens import WHOLE, terms_of, tokens_of

MOST_TERMS = 15  # with more, nothing stands out


def matching_words(project: Project, pair: Pairs, texts: list[str]) -> list[str]:
    """Each spelling that the texts have of the terms which count most towards their likeness."""
    views = project.views
    shared = views.vectors["source"][pair.sources] * views.vectors["target"][pair.targets]
    strongest = views.terms[shared.indices[np.argsort(-shared.data)]]
    usual = views.words.gather(strongest[~views.is_whole[strongest]][:MOST_TERMS])
    tokens = pl.select(tokens_of(pl.lit(pl.Series(texts))).explode().drop_nulls()).to_series()
    terms = terms_of(pl.concat([usual, tokens]).unique(), project.language)
    wanted = pl.col("term").filter(pl.col("token").is_in(usual.implode()))
    matching = terms.filter(
        pl.col("term").is_in(wanted.implode()), ~pl.col("term").str.starts_with(WHOLE)
    )
    return matching["word"].unique().sort().to_list()
