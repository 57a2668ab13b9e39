"""Which of a file's headers mean which of our columns."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file may have, each with its spellings, the best first."""

    spellings: Mapping[str, Sequence[str]]
    required: Sequence[str]
    gathered: Collection[str] = ()  # those whose header may repeat, also as `Comment.1`
    can_choose: bool = False  # whether --column applies

    def match(self, headers: Sequence[str]) -> dict[str, int]:
        """The position of each of our columns that is among `headers`."""
        return {column: found[0] for column, found in self.positions(headers).items()}

    def fit(self, headers: Sequence[str]) -> int:
        return len(self.positions(headers))

    def lacking(self, headers: Sequence[str]) -> list[str]:
        found = self.positions(headers)
        return [column for column in self.required if column not in found]

    def positions(self, headers: Sequence[str]) -> dict[str, list[int]]:
        """For each column, every header that has its best spelling."""
        return {column: ranked[0] for column, ranked in self.ranked(headers).items()}

    def ranked(self, headers: Sequence[str]) -> dict[str, list[list[int]]]:
        """For each column and each of its spellings that is there, the headers that have it."""
        found: dict[str, dict[int, list[int]]] = {}
        for at, header in enumerate(map(plain, headers)):
            meanings = self._meanings.get(header) or [
                meaning
                for meaning in self._meanings.get(header.rstrip("0123456789"), ())
                if meaning[0] in self.gathered
            ]
            for column, rank in meanings:
                found.setdefault(column, {}).setdefault(rank, []).append(at)
        return {c: [found[c][r] for r in sorted(found[c])] for c in self.spellings if c in found}

    def choosing(self, chosen: Mapping[str, str]) -> Self:
        """With the headers that --column names first. A column may go by any of its spellings."""
        own = {
            column: header
            for name, header in chosen.items()
            for column in ([name] if name in self.spellings else self.match([name]))
        }
        taken = set(map(plain, own.values()))
        spellings = {
            column: [own[column], *names]
            if column in own
            else [name for name in names if plain(name) not in taken]
            for column, names in self.spellings.items()
        }
        return replace(self, spellings=spellings, can_choose=True)

    @cached_property
    def _meanings(self) -> dict[str, list[tuple[str, int]]]:
        meanings = defaultdict(list)
        for column, names in self.spellings.items():
            for rank, name in enumerate(dict.fromkeys(map(plain, names))):
                meanings[name].append((column, rank))
        return dict(meanings)


@lru_cache(4096)
def plain(header: str) -> str:
    """Case, spaces and the punctuation between words do not count."""
    header = unicodedata.normalize("NFKC", header[:200])
    return re.sub(r"[\s_.:*\-\ufeff\u200b]", "", header).casefold()
