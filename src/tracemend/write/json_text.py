"""A JSON object whose tables may be long."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl
from polars import selectors


def json_object(fields: Mapping[str, object]) -> str:
    """A line for each field, and for each row of a field that is a table."""
    members = (f' "{name}": {_value(value)}' for name, value in fields.items())
    return "{\n" + ",\n".join(members) + "\n}"


def _value(value: object) -> str:
    if not isinstance(value, pl.DataFrame) or value.is_empty():
        return json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False)
    rows = value.with_columns(selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"))
    return "[\n  " + rows.write_ndjson().removesuffix("\n").replace("\n", ",\n  ") + "\n ]"


def _plain(value: Any) -> object:
    return value.to_dicts() if isinstance(value, pl.DataFrame) else vars(value)
