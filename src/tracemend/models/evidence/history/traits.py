"""Evidence from what kind of issue and what kind of commit they are."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.core.resolutions import IS_DECLINED, IS_DUPLICATE, IS_FIXED
from tracemend.models.evidence.columns import Evidence

_TEST = r"(?i)test|spec\b"
_PROSE = r"(?i)\.(md|rst|txt|adoc|html)$|(^|/)(docs?/|readme|changelog|changes|news)"
_CHORE = r"(?i)\b(bump|release|version|typos?|changelog|prepare|format|whitespace|licen[sc]e)\b"
_REPAIR = r"(?i)\b(fix|resolv|bug|patch|issue|correct|avoid|prevent)"


class TraitEvidence:
    def __init__(self, sources: Artifacts, targets: Artifacts, merges: Indices) -> None:
        of_source = sources.table.select(
            fixed=IS_FIXED, declined=IS_DECLINED, duplicate=IS_DUPLICATE
        )
        paths, subject = pl.col("paths"), pl.col("title")
        of_target = targets.table.select(
            merge=pl.col("parents").list.len() > 1,
            has_diff=pl.col("diff").is_not_null(),
            files=paths.list.len().log1p(),
            tests=paths.list.eval(pl.element().str.contains(_TEST)).list.mean(),
            prose=paths.list.eval(pl.element().str.contains(_PROSE)).list.mean(),
            chore=subject.str.contains(_CHORE),
            repair=subject.str.contains(_REPAIR),
            revert=subject.str.contains(r"(?i)^revert"),
            request=subject.str.contains(r"(?i)^merge")
            & ~subject.str.contains(r"(?i)^merge (remote|branch)"),
        )
        self._of_source, self._of_target = _arrays(of_source), _arrays(of_target)
        brought = np.bincount(merges[merges >= 0], minlength=len(targets))
        self._of_target["brings"] = np.log1p(brought)
        self._of_target["on_branch"] = (merges >= 0).astype(np.float32)
        self._of_target["branch_length"] = np.log1p(brought[merges]) * (merges >= 0)

    def __call__(self, pairs: Pairs) -> Evidence:
        return {name: values[pairs.sources] for name, values in self._of_source.items()} | {
            name: values[pairs.targets] for name, values in self._of_target.items()
        }


def _arrays(table: pl.DataFrame) -> dict[str, Floats]:
    return {column.name: column.to_numpy() for column in table.cast(pl.Float32).fill_null(0)}
