"""Evidence from the words that an issue and a commit share."""

import numpy as np

from tracemend.core.arrays import Floats, Sparse
from tracemend.core.matrices import pattern, presence
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.models.evidence.columns import Evidence
from tracemend.text.views import Views


class WordEvidence:
    def __init__(self, views: Views) -> None:
        vectors, rarity, terms = views.vectors, views.rarity, views.terms
        words, wholes = rarity * ~views.is_whole, rarity**2 * views.is_whole

        def held(field: str, weights: Floats | None = None) -> Sparse:
            matrix = vectors[field]
            return pattern(matrix) if weights is None else presence(matrix, weights[terms])

        title, text = held("title", words), held("source")
        identifiers, title_identifiers = held("source", wholes), held("title", wholes)
        cosines = [vectors["title"], vectors["body"]]
        # For each product: its names, the sources' matrices, and the targets' matrix.
        self._products = [
            (["title_subject", "body_subject"], cosines, vectors["subject"]),
            (["title_message", "body_message"], cosines, vectors["message"]),
            (["title_names", "body_names"], cosines, vectors["names"]),
            (["title_paths", "body_paths"], cosines, vectors["paths"]),
            (["title_diff", "body_diff"], cosines, vectors["diff"]),
            (["title_in_message", "identifiers_in_message"], [title, identifiers], held("message")),
            (["identifiers_in_names"], [identifiers], held("names")),
            (
                ["subject_in_text", "subject_in_title"],
                [text, held("title")],
                held("subject", words),
            ),
            (
                ["title_in_change", "identifiers", "title_identifiers", "rare_words"],
                [title, identifiers, title_identifiers, held("source", words**4)],
                held("target"),
            ),
        ]
        self._mass = {
            field: views.lengths[field] for field in ("title", "body", "subject", "message", "diff")
        }

    def __call__(self, pairs: Pairs) -> Evidence:
        found: Evidence = {
            name: values
            for names, sources, targets in self._products
            for name, values in zip(names, dots(sources, targets, pairs), strict=True)
        }
        title, subject = self._mass["title"][pairs.sources], self._mass["subject"][pairs.targets]
        found["overall"] = (
            2 * (found["title_message"] + found["title_diff"] + found["body_diff"])
            + found["title_subject"]
            + found["body_message"]
            + found["title_names"]
            + found["body_names"]
        ) / 5
        for name in ("title_in_message", "title_in_change"):
            found[name] /= title + 0.3
        for name in ("subject_in_text", "subject_in_title"):
            found[name] /= subject + 0.3
        for name in (
            "identifiers",
            "title_identifiers",
            "identifiers_in_message",
            "identifiers_in_names",
            "rare_words",
        ):
            found[name] = np.log1p(found[name])
        found = {name: np.sqrt(values) for name, values in found.items()}
        for field, mass in self._mass.items():
            side = pairs.sources if field in ("title", "body") else pairs.targets
            found[f"{field}_length"] = np.log1p(mass[side])
        return found
