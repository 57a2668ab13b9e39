"""Plant faults in real sets, and count how many of them are named."""

import base64
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.diagnosis.advice import diagnose
from benchmarks.diagnosis.trials import DocumentSet
from benchmarks.scoring import Metrics
from tracemend.core.artifacts import Artifacts
from tracemend.explanation.faults import Fault
from tracemend.linking.forecast import ForecastWeights

_ROUNDS = 3  # each plants one fault of each kind

_SYSTEM_WIDE = (
    "All components shall log their errors in a uniform format.",
    "The software shall be portable to Linux and Windows.",
    "Input shall be validated throughout the system, and no failure may go unreported.",
    "The response time shall stay below two seconds for every operation.",
    "The source code shall follow the team's coding standard.",
    "The application must remain available for 99.9% of each month.",
)
_AUTHORS = ("Parnas, D.", "M. Jackson", "Gotel, O. and Finkelstein, A.", "Brooks, F. et al.")


class _Planter:
    """Writes faulty texts for one set, from its own words where it can."""

    def __init__(self, trace_set: DocumentSet, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._bodies: list[str] = trace_set.loaded.sources["body"].to_list()
        self._words = re.findall(r"\b[^\W\d_]{4,}\b", " ".join(self._bodies).lower())
        self._words = [word for word in self._words if word not in ("shall", "must", "should")]

    def write_glossary(self, _: str) -> tuple[str, str]:
        separator = self._rng.choice([": ", " - ", " means "])
        entries = (f"{self._phrase(2).title()}{separator}the {self._phrase(8)}." for _ in range(6))
        return self._rng.choice(["Glossary", "Terms and definitions", ""]), "\n".join(entries)

    def write_bibliography(self, _: str) -> tuple[str, str]:
        authors, years = self._rng.choice(_AUTHORS, 5), self._rng.integers(1970, 2020, 5)
        entries = (f'[{n + 1}] {authors[n]}, "{self._phrase(6)}", {years[n]}.' for n in range(5))
        return self._rng.choice(["References", "Further reading", ""]), "\n".join(entries)

    def write_data(self, _: str) -> tuple[str, str]:
        table = "\n".join(", ".join(map(str, row)) for row in self._rng.integers(9999, size=(8, 5)))
        return "Example", self._rng.choice(
            [base64.encodebytes(self._rng.bytes(400)).decode(), table]
        )

    def write_heading(self, _: str) -> tuple[str, str]:
        return self._phrase(int(self._rng.integers(2, 5))).title(), ""

    def write_empty_field(self, body: str) -> tuple[str, str]:
        emptied, found = re.subn(r"(?s)(Descri\w+:).*?(\n[^\n:]{1,30}:)", r"\1\2", body, count=1)
        return "", emptied if found else self._rng.choice(["", "TBD"])

    def write_bundle(self, body: str) -> tuple[str, str]:
        return "", "\n".join([body, *self._rng.choice(self._bodies, 2, replace=False)])

    def write_system_wide(self, _: str) -> tuple[str, str]:
        return "", self._rng.choice(_SYSTEM_WIDE)

    def write_other_words(self, body: str) -> tuple[str, str]:
        """Spell three in four of the longer words backwards, so that no target has them."""
        return "", re.sub(
            r"[^\W\d_]{5,}",
            lambda w: w[0][::-1].lower() if self._rng.random() < 0.75 else w[0],
            body,
        )

    def _phrase(self, words: int) -> str:
        return " ".join(self._rng.choice(self._words, words))


_Write = Callable[[_Planter, str], tuple[str, str]]  # from a source's text to a heading and a text
_PLANTED: dict[str, tuple[_Write, set[Fault]]] = {
    "glossary": (_Planter.write_glossary, {Fault.NO_REQUIREMENT}),
    "bibliography": (_Planter.write_bibliography, {Fault.NO_REQUIREMENT}),
    "data": (_Planter.write_data, {Fault.NO_REQUIREMENT}),
    "heading": (_Planter.write_heading, {Fault.NO_REQUIREMENT, Fault.EMPTY_FIELD}),
    "empty field": (_Planter.write_empty_field, {Fault.EMPTY_FIELD}),
    "bundle": (_Planter.write_bundle, {Fault.BUNDLE}),
    "cross-cutting": (_Planter.write_system_wide, {Fault.CROSS_CUTTING}),
    "other words": (_Planter.write_other_words, {Fault.UNMATCHED}),
}


def measure_planted(trace_set: DocumentSet, weights: ForecastWeights) -> Metrics:
    """Return the share of the planted faults that were named, for each kind."""
    rounds = [_plant_once(trace_set, weights, seed) for seed in range(_ROUNDS)]
    shares = {name: float(np.mean([named[name] for named in rounds])) for name in rounds[0]}
    return shares | {"all": float(np.mean(list(shares.values())))}


def _plant_once(trace_set: DocumentSet, weights: ForecastWeights, seed: int) -> dict[str, bool]:
    """Rewrite one source for each fault, and copy the best target of one more."""
    loaded, planter = trace_set.loaded, _Planter(trace_set, seed)
    rivalled, *rows = np.random.default_rng(seed).permutation(np.unique(trace_set.links.sources))
    titles, bodies = (loaded.sources[name].to_list() for name in ("title", "body"))
    is_file = loaded.sources["id"] == loaded.sources["paths"].list.first()
    for row, (write, _) in zip(map(int, rows), _PLANTED.values(), strict=False):
        heading, text = map(str, write(planter, bodies[row]))
        if is_file[row]:
            bodies[row] = f"{heading}\n{text}".strip()
        else:
            titles[row], bodies[row] = heading or titles[row], text
    sources = loaded.sources.with_columns(title=pl.Series(titles), body=pl.Series(bodies))
    best = trace_set.forecast(trace_set.to_project()).targets.partners[rivalled, 0]
    copy = loaded.targets.table[int(best)].with_columns(
        id="copy/" + pl.col("id"), paths=pl.col("paths").list.eval("copy/" + pl.element())
    )
    targets = Artifacts(pl.concat([loaded.targets.table, copy]).sort("id"), loaded.targets.scope)
    planted = replace(trace_set, loaded=replace(loaded, sources=sources, targets=targets))
    faults = diagnose(planted, planted.to_project(), weights).faults("source")
    expected = {
        name: (row, kinds) for (name, (_, kinds)), row in zip(_PLANTED.items(), rows, strict=False)
    }
    expected["rival"] = rivalled, {Fault.RIVALS}
    return {
        name: bool(kinds & set(faults.filter(index=row)["fault"]))
        for name, (row, kinds) in expected.items()
    }
