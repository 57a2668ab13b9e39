"""The unsupervised similarities on the eight trace sets, and their speed beside gensim's:
`python -m benchmarks.similarities --clones DIR`."""

import io
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
import polars as pl
from gensim.corpora import Dictionary
from gensim.models import KeyedVectors
from gensim.similarities import SparseTermSimilarityMatrix, WordEmbeddingSimilarityIndex
from threadpoolctl import threadpool_limits

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import SETS, load_set
from tracemend.core.options import Representation, Tokens
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import WORKERS
from tracemend.metrics.ranking import average_precisions, best_f1
from tracemend.models.base import Project
from tracemend.models.similarity.base import TextFeatures, quantise
from tracemend.models.similarity.baselines import SoftCosine, term_similarity_matrix
from tracemend.models.similarity.techniques import TECHNIQUES, load_sentence_encoder
from tracemend.models.similarity.wmd import WordMovers

TIMED_SETS = ("ebt", "albergate", "etour")
TOP = 10

Result = TypeVar("Result")


def all_pairs(project: Project) -> Pairs:
    return Pairs.grid(np.arange(len(project.sources)), np.arange(len(project.targets)))


def measure_quality(name: str, clones: Path, tokens: Tokens) -> list[tuple[str, str, float, float]]:
    """Each technique's MAP and best F1 over all pairs, with vectors trained on the set itself."""
    threadpool_limits(1)
    trace_set = load_set(name, clones)
    project = trace_set.to_project(Pairs.empty())
    features, pairs = TextFeatures(project, tokens=tokens), all_pairs(project)
    scorers = {model: technique.build(features) for model, technique in TECHNIQUES.items()}
    scorers["sentence-encoder"] = load_sentence_encoder(Representation())(project)
    truths = pairs.is_in(trace_set.links)
    link_counts = np.bincount(trace_set.links.sources, minlength=len(trace_set.sources))
    rows = []
    for model, scorer in scorers.items():
        scores = scorer.score(pairs)
        precision = average_precisions(pairs.sources, scores, truths, link_counts).mean()
        rows.append((model, name, precision, best_f1(scores, truths, len(trace_set.links))))
    return rows


class Gensim:
    """The same texts and vectors, compared pair by pair."""

    def __init__(self, features: TextFeatures) -> None:
        texts, sources = features.sequences.to_list(), len(features.project.sources)
        terms = features.bags.vocabulary.to_list()
        self.sources, self.targets = texts[:sources], texts[sources:]
        self.dictionary = Dictionary([terms])
        self.vectors = KeyedVectors(features.word_vectors.shape[1])
        self.vectors.add_vectors(terms, features.word_vectors)

    def term_similarities(self) -> Any:
        index = WordEmbeddingSimilarityIndex(self.vectors)
        with redirect_stderr(io.StringIO()):  # its progress bar
            return SparseTermSimilarityMatrix(index, self.dictionary)

    def soft_cosines(self, similarities: Any) -> list[list[float]]:
        sources, targets = (
            [self.dictionary.doc2bow(text) for text in side]
            for side in (self.sources, self.targets)
        )
        return [[similarities.inner_product(s, t, (True, True)) for t in targets] for s in sources]

    def word_movers(self) -> list[list[float]]:
        return [
            [1 / (1 + self.vectors.wmdistance(source, target)) for target in self.targets]
            for source in self.sources
        ]


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def soft_cosine_speed(features: TextFeatures) -> dict[str, object]:
    project, gensim = features.project, Gensim(features)
    similarities, our_setup = timed(lambda: term_similarity_matrix(features.word_vectors))
    their_similarities, their_setup = timed(gensim.term_similarities)
    pairs = all_pairs(project)
    ours, our_time = timed(lambda: SoftCosine(project, features.bags, similarities).score(pairs))
    theirs, their_time = timed(lambda: gensim.soft_cosines(their_similarities))
    return {
        "pairs": len(pairs),
        "gensim s": their_time,
        "ours s": our_time,
        "times": their_time / our_time,
        "term matrix: gensim s": their_setup,
        "term matrix: ours s": our_setup,
        "largest difference": f"{np.abs(ours - np.ravel(theirs)).max():.1e}",
    }


def word_movers_speed(features: TextFeatures) -> dict[str, object]:
    project = features.project

    def search() -> tuple[Pairs, Any]:
        scorer = WordMovers(project, features.bags, features.word_vectors)
        best = scorer.find_candidates(TOP, "source")
        return best, scorer.score(best)

    theirs, their_time = timed(Gensim(features).word_movers)
    (best, ours), our_time = timed(search)
    scores = np.array(theirs)
    expected = np.sort(np.argsort(-quantise(scores), kind="stable")[:, :TOP])
    same = (best.targets.reshape(expected.shape) == expected).all(axis=1)
    return {
        "pairs": scores.size,
        "gensim s": their_time,
        "ours s": our_time,
        "times": their_time / our_time,
        f"same top {TOP}": f"{same.sum()} of {len(same)}",
        "largest difference": f"{np.abs(ours - scores[best.sources, best.targets]).max():.1e}",
    }


def print_frame(title: str, table: pl.DataFrame) -> None:
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=200,
        float_precision=3,
    ):
        print(f"{title}\n\n{table}\n", flush=True)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--tokens", choices=get_args(Tokens), default="conventional")
    parser.add_argument("--only", choices=["quality", "speed"])
    options = parser.parse_args()
    if options.only != "speed":
        with ProcessPoolExecutor(WORKERS, get_context("spawn")) as pool:
            found = pool.map(
                partial(measure_quality, clones=options.clones, tokens=options.tokens), SETS
            )
            rows = [row for of_set in found for row in of_set]
        table = pl.DataFrame(rows, ["model", "set", "MAP", "best F1"], orient="row")
        for measure in ("MAP", "best F1"):
            by_set = table.pivot("set", index="model", values=measure)
            print_frame(measure, by_set.with_columns(mean=pl.mean_horizontal(*SETS)))
    if options.only != "quality":
        threadpool_limits(1)
        features_by_set = {
            name: TextFeatures(
                load_set(name, options.clones).to_project(Pairs.empty()), tokens=options.tokens
            )
            for name in TIMED_SETS
        }
        comparisons = {
            "Soft cosine, all pairs": soft_cosine_speed,
            f"WMD, top {TOP}": word_movers_speed,
        }
        for title, compare in comparisons.items():
            print_frame(
                title,
                pl.DataFrame([{"set": name} | compare(m) for name, m in features_by_set.items()]),
            )


if __name__ == "__main__":
    main()
