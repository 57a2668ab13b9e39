"""A sentence encoder's evidence on pairs of documents, which the `thorough` model adds."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, max_within, rank_within, unit_rows
from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.core.linalg import dense_pair_dots
from tracemend.core.options import StrPath
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.evidence.base import Features, with_prefix
from tracemend.models.storage import hub_offline
from tracemend.text.language import detect_common_languages
from tracemend.text.sentence_encoder import SentenceEncoder

THOROUGH_ENCODER = "ibm-granite/granite-embedding-small-english-r2"
SHORTLIST = 10  # targets of each source
MAX_TOKENS = 192  # time grows in proportion, and the start of a text says most

_MAX_CHARACTERS = 20_000  # room for a licence and imports, too
_FOLDERS = 2  # of a file's path, which tell what a `test.c` or an `index.js` is about
_OPENING_COMMENT = r"\A\s*(?:/\*(?s:.*?)\*/|(?:(?://|#|--).*\n)+)"
_LICENCE = r"(?i)copyright|licen[sc]e"
_IMPORT = (
    r"(?m)^[ \t]*(?:(?:import|package|use|using) .*;|(?:import|package) \S+|from \S+ import .*"
    r"|# *include.*)\s*$"
)


class EncoderFeatures:
    """The encoder's features. It reads only the likeliest targets by the other evidence."""

    def __init__(
        self, project: Project, encoder: str, of_candidates: Features, *, offline: bool = False
    ) -> None:
        candidates, logits = project.candidates, of_candidates["first.logit"]
        shortlist = candidates[rank_within(candidates.sources, logits) < SHORTLIST]
        chosen = None if encoder == THOROUGH_ENCODER else encoder
        self._similarity = EncoderSimilarity(project, chosen, shortlist, offline=offline)
        scores = self._similarity(candidates)["score"]
        self._best = max_within(candidates.targets, np.nan_to_num(scores), len(project.targets))

    def __call__(self, pairs: Pairs, others: Features) -> Features:
        scores = np.nan_to_num(self._similarity(pairs)["score"])
        # Encoders are trained on prose, and judge it better than code.
        is_prose = others["shape.is_prose"] > 0
        behind = np.maximum(scores - self._best[pairs.targets], -3)
        return with_prefix(
            "encoder",
            {
                "meaning": scores,
                "meaning_of_prose": np.where(is_prose, scores, 0),
                "behind_best_source_of_prose": np.where(is_prose, behind, 0),
            },
        )


class EncoderSimilarity:
    """Compares the sources and targets that occur in a shortlist. The others are not encoded.

    The default encoder knows only English, and gives no evidence on requirements in another
    language. An encoder that the user chose is trusted with any.
    """

    def __init__(
        self, project: Project, encoder: StrPath | None, shortlist: Pairs, *, offline: bool = False
    ) -> None:
        self._source_rows = np.full(len(project.sources), -1)
        self._target_rows = np.full(len(project.targets), -1)
        self._vectors: dict[str, tuple[Floats, Floats]] = {}
        if not len(shortlist) or not (encoder or is_english(project)):
            return
        with hub_offline(offline):
            network = SentenceEncoder(encoder or THOROUGH_ENCODER, offline, MAX_TOKENS)
        self._source_rows, sources = _encode(network, project.sources, shortlist.sources)
        self._target_rows, targets = _encode(network, project.targets, shortlist.targets)
        if len(sources) and len(targets):
            self._vectors = {"cosine": (sources, targets), "score": _standardise(sources, targets)}

    def __call__(self, pairs: Pairs) -> dict[str, Floats]:
        """Return each pair's `cosine` and its standard `score`, or NaN if an end has no vector."""
        rows = Pairs(self._source_rows[pairs.sources], self._target_rows[pairs.targets])
        is_encoded = (rows.sources >= 0) & (rows.targets >= 0)
        found = {name: np.full(len(pairs), np.nan, np.float32) for name in ("cosine", "score")}
        if is_encoded.any():
            for name, sides in self._vectors.items():
                found[name][is_encoded] = dense_pair_dots(*sides, rows[is_encoded])
        return found


def is_english(project: Project) -> bool:
    # `project.language` is the one to stem in, which is English for scripts without a stemmer.
    texts = project.sources["title"] + " " + project.sources["body"]
    return project.language == "en" and detect_common_languages(texts)[0] == "English"


def select_texts(documents: pl.DataFrame) -> pl.Series:
    """Return what the encoder reads of each document: its name, and then its text.

    Code stays as it is written, apart from a licence and imports. Outlines and split identifiers
    ranked worse.
    """
    body = pl.col("body").str.head(_MAX_CHARACTERS)
    has_licence = body.str.extract(_OPENING_COMMENT, 0).str.contains(_LICENCE)
    unlicensed = pl.when(has_licence).then(body.str.replace(_OPENING_COMMENT, "")).otherwise(body)
    parts = pl.col("paths").list.first().str.replace(r"\.\w+$", "").str.split("/")
    # A name such as `UC12` or `49` says nothing.
    words = parts.list.tail(_FOLDERS + 1).list.filter(pl.element().str.contains(r"\p{Ll}{2}"))
    file_text = [words.list.join("/"), unlicensed.str.replace_all(_IMPORT, "")]
    owner = pl.when(pl.col("file").is_not_null()).then(parts.list.last())
    text = (
        pl.when(is_whole_file())
        .then(pl.concat_str(file_text, separator=" "))
        .otherwise(pl.concat_str(owner, "title", body, separator=" ", ignore_nulls=True))
    )
    return documents.select(text.str.replace_all(r"\s+", " ").str.strip_chars()).to_series()


def _encode(encoder: SentenceEncoder, side: Artifacts, wanted: Indices) -> tuple[Indices, Floats]:
    """Return each artifact's row among the vectors, or -1, and the unit vectors."""
    wanted = np.unique(wanted)
    texts = select_texts(side.table[wanted])
    vectors = unit_rows(encoder.encode(texts, side.scope))
    has_text = (texts != "").to_numpy()
    rows = np.full(len(side), -1)
    rows[wanted[has_text]] = np.arange(has_text.sum())
    return rows, vectors[has_text]


def _standardise(sources: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return vectors whose products have a mean of 0 for each source, and overall a variance of 1.

    Encoders differ widely in the range of their cosines, and this puts all on one scale. Half of
    a target's mean is taken off too: one that is like every source is only somewhat likelier.
    """
    sources, targets = sources - sources.mean(axis=0) / 2, targets - targets.mean(axis=0)
    variance = np.sum((sources.T @ sources) * (targets.T @ targets)) / len(sources) / len(targets)
    return sources / np.sqrt(max(variance, 1e-12)), targets
