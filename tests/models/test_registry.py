from tracemend.core.model_names import SIMILARITIES
from tracemend.models.similarity.techniques import TECHNIQUES


def test_every_named_similarity_has_an_implementation():
    assert tuple(TECHNIQUES) == SIMILARITIES
