"""Each technique against another implementation, or against its formula."""

import numpy as np
import polars as pl
import pytest
from gensim.corpora import Dictionary
from gensim.models import KeyedVectors
from gensim.similarities import SparseTermSimilarityMatrix, WordEmbeddingSimilarityIndex
from scipy.spatial.distance import cdist
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity

from tests.models.similarity.projects import all_scores, project_of, random_texts
from tracemend.models.similarity.base import TextFeatures
from tracemend.models.similarity.techniques import TECHNIQUES
from tracemend.text.embeddings import TermVectors, infer_doc2vec, train_doc2vec
from tracemend.text.preprocessing import StemSplitter

SOURCES = random_texts(8, seed=1)
TARGETS = [*random_texts(110, seed=2), SOURCES[0]]
WORDS = sorted({word for text in SOURCES + TARGETS for word in text.split()})
COUNTS = np.array([[text.split().count(word) for word in WORDS] for text in SOURCES + TARGETS])


def scores_by(name, embedding=None):
    project = project_of(SOURCES, TARGETS)
    features = TextFeatures(project, splitter=StemSplitter("en"), embedding=embedding)
    return all_scores(TECHNIQUES[name].build(features), project)


def close_to(expected):
    return pytest.approx(np.asarray(expected), abs=2e-6)


def sides(rows):
    return rows[: len(SOURCES)], rows[len(SOURCES) :]


@pytest.fixture
def weighted():
    vectorizer = TfidfVectorizer(sublinear_tf=True).fit(SOURCES + TARGETS)
    vectorizer.idf_ = np.log((len(COUNTS) + 2) / (COUNTS > 0).sum(axis=0))
    return vectorizer.transform(SOURCES + TARGETS)


@pytest.fixture
def vectors():
    """Most cosines are positive, so the limit on neighbours matters. Five words have no vector."""
    known = KeyedVectors(12)
    known.add_vectors(WORDS[:-5], np.random.default_rng(0).normal(0.5, 1, (len(WORDS) - 5, 12)))
    return known


def embedding_of(vectors):
    return TermVectors(pl.Series(vectors.index_to_key), vectors.vectors)


def test_tfidf_is_scikit_learns_with_our_idf(weighted):
    assert scores_by("tfidf") == close_to(cosine_similarity(*sides(weighted)))


def test_lsi_is_scikit_learns(weighted):
    topics = TruncatedSVD(100, algorithm="arpack").fit_transform(weighted)
    assert scores_by("lsi") == close_to(cosine_similarity(*sides(topics)))


def test_bm25_is_lucenes_as_a_share_of_its_ceiling():
    queries, counts = sides(COUNTS)
    holders, lengths = (counts > 0).sum(axis=0), counts.sum(axis=1, keepdims=True)
    idf = np.log(1 + (len(counts) - holders + 0.5) / (holders + 0.5))
    lucene = queries @ (idf * counts / (counts + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))).T
    assert scores_by("bm25") == close_to(lucene / (queries @ (idf * (holders > 0)))[:, None])


def test_jensen_shannon_is_scipys():
    bits = cdist(*sides(COUNTS), "jensenshannon") ** 2 / np.log(2)
    assert scores_by("jensen-shannon") == close_to(1 - bits)


def test_soft_cosine_is_gensims(vectors):
    terms = Dictionary([WORDS])
    matrix = SparseTermSimilarityMatrix(WordEmbeddingSimilarityIndex(vectors), terms)
    sources, targets = sides([terms.doc2bow(text.split()) for text in SOURCES + TARGETS])
    expected = [[matrix.inner_product(s, t, (True, True)) for t in targets] for s in sources]
    assert scores_by("soft-cosine", embedding_of(vectors)) == close_to(expected)


def test_wmd_is_gensims(vectors):
    distances = [[vectors.wmdistance(s.split(), t.split()) for t in TARGETS] for s in SOURCES]
    assert scores_by("wmd", embedding_of(vectors)) == close_to(1 / (1 + np.array(distances)))


def test_doc2vec_compares_inferred_vectors():
    sequences = pl.Series([text.split() for text in SOURCES + TARGETS])
    embedding = train_doc2vec(sequences, seed=0)
    points = sides(infer_doc2vec(embedding, sequences, seed=0).astype(float))
    assert scores_by("doc2vec-cosine", embedding) == close_to(cosine_similarity(*points))
    assert scores_by("doc2vec-euclidean", embedding) == close_to(1 / (1 + cdist(*points)))


def test_doc2vec_tells_two_subjects_apart():
    texts = random_texts(200, seed=3, words=30)
    texts = [text.replace("z", "q") if n % 2 else text for n, text in enumerate(texts)]
    project = project_of(texts[:10], texts[10:])
    scores = all_scores(TECHNIQUES["doc2vec-cosine"].build(TextFeatures(project)), project)
    is_same_subject = np.arange(10)[:, None] % 2 == np.arange(190) % 2
    assert roc_auc_score(is_same_subject.ravel(), scores.ravel()) > 0.9
