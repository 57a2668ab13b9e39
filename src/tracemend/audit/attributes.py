"""Conditions on attributes, such as `where = { "Safety class" = ["B", "C"] }`.

Waiver rules, the scope and required relations all use them. Doubt never excuses an artifact: a
waiver needs `surely_holds`, while `may_hold` is enough to stay in scope or to need a link.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from tracemend.core.errors import quoted
from tracemend.readers.config import config_error, config_place
from tracemend.readers.input import as_sequence

log = logging.getLogger(__name__)

_MAX_LISTED = 12
_NOT_IN_KEY = r"[\s_-]"
_SEPARATOR = r"\s*[,;/\n]\s*"  # as in `Test, Inspection`
_EXAMPLE = 'where = { status = "approved", verification.not = ["inspection", "analysis"] }'

# A tracker's fields have columns of their own.
_COLUMNS = {name: pl.col(name) for name in ("status", "type", "resolution")}
_COLUMNS["versions"] = pl.col("versions").list.join(", ")
_FIELD = pl.element().struct


@dataclass(frozen=True)
class AttributeTest:
    """One attribute, and the patterns that its value must fit, or must not."""

    name: str
    patterns: Sequence[str]
    is_negated: bool = False

    def __str__(self) -> str:
        if self.is_negated:
            return f"{self.name} not {', '.join(self.patterns)}"
        return f"{self.name} {' or '.join(self.patterns)}"

    @property
    def value(self) -> pl.Expr:
        """Each artifact's value, or null. The name's case and spaces do not matter."""
        key = attribute_key(self.name)
        is_named = _FIELD["name"].str.replace_all(_NOT_IN_KEY, "").str.to_lowercase() == key
        own = pl.col("attributes").list.eval(_FIELD["value"].filter(is_named)).list.join(", ")
        return pl.coalesce(own.replace("", None), _COLUMNS.get(key)).replace("", None)

    def holds(self, *, surely: bool) -> pl.Expr:
        """Test each artifact. One with no value, or with several that differ, is in doubt."""
        regex = patterns_to_regex(self.patterns)
        parts = self.value.str.replace_all(_SEPARATOR, "\n").str.split("\n")
        fits = parts.list.eval(pl.element().str.contains(regex)).list
        needs_all = surely != self.is_negated
        has_value = self.value.str.contains(regex) | (fits.all() if needs_all else fits.any())
        return (~has_value if self.is_negated else has_value).fill_null(not surely)


@dataclass(frozen=True)
class AttributeCondition:
    """The value of a `where` key: tests that must all hold. With none, it is false."""

    tests: Sequence[AttributeTest] = ()
    within: str = ""  # where in the config it stands

    @classmethod
    def from_config(cls, table: object, within: str) -> Self:
        if table is None:
            return cls()
        if not isinstance(table, dict) or not table:
            raise config_error(within, f"where must name attributes, as in {_EXAMPLE}")
        return cls([_parse_test(name, value, within) for name, value in table.items()], within)

    def __bool__(self) -> bool:
        return bool(self.tests)

    def __str__(self) -> str:
        return "; ".join(map(str, self.tests))

    def surely_holds(self) -> pl.Expr:
        return pl.all_horizontal(pl.lit(True), *(test.holds(surely=True) for test in self.tests))

    def may_hold(self) -> pl.Expr:
        return pl.all_horizontal(pl.lit(True), *(test.holds(surely=False) for test in self.tests))

    def failing_value(self) -> pl.Expr:
        """Name the value by which an artifact cannot fit, such as `status is Draft`, or null."""
        reasons = (
            pl.when(~test.holds(surely=False)).then(f"{test.name} is " + test.value)
            for test in self.tests
        )
        return pl.coalesce(*reasons, pl.lit(None, pl.String))

    def require_known_names(self, artifacts: pl.DataFrame) -> None:
        """Refuse an attribute that none of the artifacts has, since it must be misspelt."""
        for test in self.tests:
            if not artifacts.select(test.value.count()).item():
                own = artifacts["attributes"].explode(empty_as_null=False).struct["name"]
                names = [name for name in _COLUMNS if artifacts[name].count()]
                names += own.drop_nulls().unique(maintain_order=True).to_list()
                problem = f"nothing has the attribute {quoted(test.name)}"
                raise config_error(self.within, f"{problem}; {_suggest(names)}")

    def require_exceptions(self, artifacts: pl.DataFrame) -> None:
        """Refuse a waiver's `.not` of values that nothing has, since it would waive everything."""
        self.require_known_names(artifacts)
        spared = [replace(test, is_negated=False) for test in self.tests if test.is_negated]
        replace(self, tests=spared).require_known_values(artifacts)

    def require_known_values(self, artifacts: pl.DataFrame) -> None:
        """Refuse a test that nothing passes, since there would be nothing left to check."""
        self.require_known_names(artifacts)
        for test in self.tests:
            values = artifacts.select(test.value.drop_nulls().unique(maintain_order=True))
            remedy = _suggest(values.to_series().to_list())
            having = artifacts.filter(test.value.is_not_null())
            if having.filter(test.holds(surely=False)).is_empty():
                raise config_error(self.within, f"nothing has {test}; {remedy}")
            for pattern in () if test.is_negated else test.patterns:
                alone = AttributeTest(test.name, [pattern])
                if having.filter(alone.holds(surely=False)).is_empty():
                    log.warning("%s: nothing has %s", config_place(self.within), alone)


def patterns_to_regex(patterns: Sequence[str]) -> str:
    """Join patterns into a regex. Only `*` is special, so `dependabot[bot]` means what it says."""
    choices = (".*".join(map(pl.escape_regex, pattern.split("*"))) for pattern in patterns)
    return rf"(?is)\A(?:{'|'.join(choices)})\z"


def _parse_test(name: str, value: object, within: str) -> AttributeTest:
    from tracemend.readers.validation import STRINGS, validate_table

    is_negated = isinstance(value, dict)
    key, table = ("not", value) if is_negated else (name, {name: value})
    place = config_place(f"{within}, where")
    patterns = validate_table(table, {key: STRINGS}, place, required=[key])[key]
    if not patterns:
        raise config_error(within, f"{quoted(name)} has no value; write it as in {_EXAMPLE}")
    return AttributeTest(name, as_sequence(patterns), is_negated)


def _suggest(choices: Sequence[str]) -> str:
    if not choices:
        return "leave it out"
    more = ", …" if len(choices) > _MAX_LISTED else ""
    return f"use one of {', '.join(map(quoted, choices[:_MAX_LISTED]))}{more}"


def attribute_key(name: str) -> str:
    """Return the form in which attributes' names are compared."""
    return re.sub(_NOT_IN_KEY, "", name).lower()
