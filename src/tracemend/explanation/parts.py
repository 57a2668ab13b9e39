"""Each kind of evidence's part in a pair's score, as its Shapley value in log-odds."""

import re
from dataclasses import dataclass
from math import comb

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, logit, sigmoid
from tracemend.core.pairs import Pairs
from tracemend.linking.adaptation import Fitted
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.evidence.weights import Pass

START, REST = "an average candidate", "rules and calibration"

# By the first pattern that fits an evidence's name.
_KINDS = {
    r"first\.|level\.": START,  # derived from the rest, or the same for all pairs
    r"words\.\w*(message|subject)": "words in the message",
    r"words\.\w*(names|paths)": "words in file names",
    r"words\.\w*(diff|change|identifiers|rare)": "words in the diff",
    r"words\.|alike\.(words|frequent|coverage)": "shared words overall",
    r"time\.\w*(clos|lifetime)": "time to the closing",
    r"time\.": "time from the opening",
    r"people\.": "people",
    r"traits\.": "kind of issue and commit",
    r"neighbours\.": "neighbouring commits",
    r"habits\.": "the project's habits",
    r"alike\.name": "the target's name",
    r"alike\.declarations": "names that the target declares",
    r"alike\.passage": "the best passage",
    r"alike\.": "related words and subject",
    r"rivals\.|context\.(among|behind)": "standing against rivals",
    r"context\.(uses|used)": "references to and from likely targets",
    r"context\.length": "the target's length",
    r"context\.": "similar and adjacent documents",
    r"known\.": "known links",
    "": "other evidence",
}


@dataclass(frozen=True)
class Verdict:
    score: float
    is_calibrated: bool
    parts: pl.DataFrame  # `evidence` and `log_odds`, which add up to the score's; may be empty


def verdict_on(pair: Pairs, fitted: Fitted) -> Verdict:
    (score,), parts = fitted.score(pair).astype(float), {}
    if isinstance(fitted.model, EvidenceModel):
        parts = _shapley_values(*fitted.model.weighing(pair))
        parts[REST] = float(logit(score)) - sum(parts.values())
    schema = {"evidence": pl.String, "log_odds": pl.Float64}
    table = pl.DataFrame(list(parts.items()), schema, orient="row")
    return Verdict(float(score), fitted.model.is_calibrated, table)


def _shapley_values(first: Pass, second: Pass, inputs: Floats) -> dict[str, float]:
    """Exact: the pair is scored with every subset of the kinds, and the others at their means."""
    kind_of = [next(k for p, k in _KINDS.items() if re.match(p, name)) for name in second.names]
    kinds = [kind for kind in dict.fromkeys(kind_of) if kind != START]
    subsets = np.arange(2 ** len(kinds))
    present = (subsets[:, None] >> np.arange(len(kinds))) & 1 == 1
    always = np.ones(len(subsets), bool)
    kept = np.column_stack([always if k == START else present[:, kinds.index(k)] for k in kind_of])
    values = _logits(first, second, np.where(kept, inputs, second.network.mean), inputs[0])
    of_size = np.array([1 / (len(kinds) * comb(len(kinds) - 1, n)) for n in range(len(kinds))])
    parts = {}
    for bit, kind in enumerate(kinds):
        without = subsets[~present[:, bit]]
        weights = of_size[present[without].sum(axis=1)]
        parts[kind] = float(weights @ (values[without | 1 << bit] - values[without]))
    return {START: float(values[0])} | dict(sorted(parts.items(), key=lambda p: -abs(p[1])))


def _logits(first: Pass, second: Pass, rows: Floats, whole: Floats) -> Floats:
    """The first pass's opinion is no evidence of its own, and follows from what each row keeps.
    The last row keeps everything."""
    opinions = first.network.logits(rows[:, [second.names.index(n) for n in first.names]])
    for name, follows in (("first.logit", opinions), ("first.score", sigmoid(opinions))):
        if name in second.names:
            at = second.names.index(name)
            rows[:, at] = whole[at] + follows - follows[-1]
    return second.network.logits(rows).astype(float)
