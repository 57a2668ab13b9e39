"""Read polars and pandas data frames as the tables that they would be in a file.

Pandas is never imported here: whoever has one of its frames has imported it already.
"""

import hashlib
import json
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
import polars as pl

from tracemend.core.errors import InputError, printable, quoted
from tracemend.core.options import INPUT_OPTIONS, InputOptions
from tracemend.readers.files import gc_paused
from tracemend.readers.table_parsing import Grid, JsonObject, TableFormat

_Column: TypeAlias = tuple[str, list[Any]]  # a header and its cells

_FRAME_OPTIONS = [name for name, spec in INPUT_OPTIONS.items() if spec.is_path and spec.repeatable]
_POLARS_REPEAT = re.compile(r"_duplicated_\d+$")  # how `read_csv` renames a repeated header
_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*")
_PLAIN_TYPES = {str, int, bool, type(None)}


class Frame(os.PathLike[str]):
    """A data frame that was given in the place of a file.

    Its label, such as `<issues frame>`, stands wherever the file's path would. The frame is
    converted when it is first read, and later changes to it have no effect.
    """

    def __init__(self, data: Any, label: str) -> None:
        self._data, self.path = data, Path(label)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def to_grid(self) -> Grid:
        """Return the rows as JSON objects, numbered by their position from 0 as in Python."""
        headers = _distinct_headers(header for header, _ in self._columns)
        rows = enumerate(zip(*(cells for _, cells in self._columns), strict=True))
        with gc_paused():
            records: dict[int, JsonObject] = {
                number: dict(zip(headers, row, strict=True))
                for number, row in rows
                if any(cell not in (None, "") for cell in row)
            }
        return Grid(
            TableFormat.FRAME,
            headers=headers,
            rows=list(records.values()),
            location_prefix=f"{self.path}, row",
            row_numbers=list(records),
        )

    @cached_property
    def sha256(self) -> str:
        """A hash of the headers and cells, by which an audit tells this frame from another."""
        return hashlib.sha256(json.dumps(self._columns).encode()).hexdigest()

    @cached_property
    def _columns(self) -> list[_Column]:
        if not isinstance(self._data, pl.DataFrame | pl.LazyFrame):
            return _read_pandas(self._data)
        try:
            return [(column.name, _to_cells(column)) for column in self._data.lazy().collect()]
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = printable(str(error).partition("\n")[0])
            raise InputError(f"{self.path}: its query failed ({cause}); correct it") from error


def wrap_frames(given: InputOptions) -> InputOptions:
    """Return the input options with each data frame as a `Frame`."""
    options: dict[str, Any] = dict(given)
    wrapped = {name: wrap_value(name, options[name]) for name in _FRAME_OPTIONS if name in options}
    return cast(InputOptions, options | wrapped)


def wrap_value(option: str, value: Any) -> Any:
    """Wrap the frames in one option's value: a single input, a list, or a dict of them."""
    if isinstance(value, Mapping):
        return {
            name: wrap_input(option, each, name if _PLAIN_NAME.fullmatch(str(name)) else number)
            for number, (name, each) in enumerate(value.items(), 1)
        }
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    if is_collection and not _is_frame(value):
        return [wrap_input(option, each, number) for number, each in enumerate(value, 1)]
    return None if value is None else wrap_input(option, value)


def wrap_input(option: str, value: Any, which: str | int | None = None) -> Any:
    """Wrap a frame, return a path as it is, and refuse anything else."""
    if isinstance(value, str | os.PathLike):
        return value
    if not _is_frame(value):
        raise InputError(
            f"{option} takes paths and polars or pandas data frames, "
            f"not a value of the type {quoted(type(value).__name__)}"
        )
    return Frame(value, f"<{option} frame {which}>" if which else f"<{option} frame>")


def _is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    is_pandas = pandas is not None and isinstance(value, pandas.DataFrame)
    return is_pandas or isinstance(value, pl.DataFrame | pl.LazyFrame)


def _read_pandas(data: Any) -> list[_Column]:
    """List a pandas frame's columns, after the levels of its index that have a name."""
    levels = [
        (name, data.index.get_level_values(at).to_series())
        for at, name in enumerate(data.index.names)
        if name is not None and name not in list(data.columns)
    ]
    columns = []
    for name, column in [*levels, *data.items()]:
        # Pandas has no type for days. It holds a day as its midnight, and saves that as a day.
        if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
            times = column.dropna()
            column = column.dt.date if (times == times.dt.normalize()).all() else column
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        header = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        columns.append((header, _to_cells([None if absent else cell for cell, absent in cells])))
    return columns


def _to_cells(column: pl.Series | Sequence[Any]) -> list[Any]:
    values = column.to_list() if isinstance(column, pl.Series) else column
    return [value if type(value) in _PLAIN_TYPES else _to_json(value) for value in values]


def _to_json(value: Any) -> Any:
    """Convert a cell to what JSON can hold. NaN and its like become null, and times text."""
    if isinstance(value, np.ndarray | np.generic):
        is_time = value.dtype.kind == "M"  # in nanoseconds, it would become a number
        value = (value.astype("datetime64[us]") if is_time else value).tolist()
    if type(value) in _PLAIN_TYPES:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    match value:
        case float():
            return None if math.isnan(value) else value
        case date():
            return value.isoformat()
        case bytes():
            return value.decode(errors="replace")
        case Mapping():
            return {str(key): _to_json(item) for key, item in value.items()}
        case list() | tuple():
            return _to_cells(value)
        case set() | frozenset():
            return _to_cells(sorted(value, key=str))
    return str(value)


def _distinct_headers(headers: Iterable[str]) -> list[str]:
    """Number a repeated header as pandas does, which the readers know: `Comment`, `Comment.1`."""
    counts, distinct = Counter[str](), []
    for header in headers:
        name = _POLARS_REPEAT.sub("", header).strip()
        while (numbered := f"{name}.{counts[name]}" if counts[name] else name) in distinct:
            counts[name] += 1
        distinct.append(numbered)
    return distinct
