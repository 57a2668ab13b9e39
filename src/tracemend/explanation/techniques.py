"""Which similarity techniques are compared."""

from collections.abc import Callable, Sequence

from tracemend.core.arrays import Floats
from tracemend.core.options import Representation, require
from tracemend.core.pairs import Pairs
from tracemend.explanation.study import Study
from tracemend.models.similarity.lexical import TOPICS
from tracemend.models.similarity.techniques import TECHNIQUES, sentence_encoder

_NAMES = (*TECHNIQUES, "sentence-encoder")
_QUICK = ("tfidf", "bm25", "jensen-shannon")
_MOST_TEXTS_FOR_LSI = 5000


def technique_names(asked: Sequence[str]) -> list[str]:
    for name in asked:
        require("technique", name, name in (*_NAMES, "all"), f"all, or one of {', '.join(_NAMES)}")
    return list(_NAMES if "all" in asked else dict.fromkeys(asked))


def scorers(
    study: Study, names: Sequence[str], options: Representation
) -> dict[str, Callable[[Pairs], Floats]]:
    """With no names, those that take no extra and little time."""
    project, material = study.project, study.material
    # On fewer texts than it has topics, LSI is TF-IDF.
    suits_lsi = TOPICS < len(project.sources) + len(project.targets) <= _MOST_TEXTS_FOR_LSI

    def scorer(name: str) -> Callable[[Pairs], Floats]:
        if name == "sentence-encoder":
            return lambda pairs: sentence_encoder(options)(project).score(pairs)
        return lambda pairs: TECHNIQUES[name].build(material).score(pairs)

    return {name: scorer(name) for name in names or [*_QUICK, *["lsi"] * suits_lsi]}
