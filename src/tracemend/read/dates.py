"""Dates as people and trackers write them."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta

from tracemend.core.errors import quoted
from tracemend.core.options import DateOrder
from tracemend.read.tables import Table

_ABSENT = {"null", "none", "nan", "nat", "n/a", "na", "-", "0001-01-01t00:00:00z"}
_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d\d?)([./-])(\d\d?)\2(?:\d{4}|\d\d)(?!\d)")
_UNIX_TIME = re.compile(r"(\d{9}(?!\d)|\d{10})(?:\d{3}|\.\d+)?")
_SPREADSHEET_DAYS = re.compile(r"\d{5}(?:[.,]\d+)?")
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
}  # fmt: skip


def read_dates(
    table: Table, columns: Sequence[str], order: DateOrder | None
) -> dict[str, list[datetime | date | None]]:
    """Each column as UTC moments, or as plain dates where no time is given.

    A time without a zone is taken as UTC. Whether the day or the month comes first is settled
    for the whole file by the dates that allow only one reading, and is never guessed.
    """
    texts = {column: table.text(column) for column in columns}
    day_first = _is_day_first(table, texts, order)

    def read(column: str, row: int, text: str | None) -> datetime | date | None:
        if text is None or text.lower() in _ABSENT:
            return None
        try:
            return _parse(text, day_first)
        except (ValueError, OverflowError):
            raise table.error(
                row,
                f"cannot read {quoted(text)} in the column {quoted(table.headers[column])} "
                "as a date; write it like 2024-03-22 or 2024-03-22T07:59:00Z",
            ) from None

    return {c: [read(c, row, text) for row, text in enumerate(texts[c])] for c in columns}


def _is_day_first(
    table: Table, texts: dict[str, list[str | None]], order: DateOrder | None
) -> bool:
    numeric = [
        (int(match[1]), int(match[3]), row, match[0])
        for column in texts.values()
        for row, text in enumerate(column)
        if text and (match := _DAY_AND_MONTH.search(text))
    ]
    settled_by = f"--date-order is {order}"
    for first, second, row, text in numeric:
        if min(first, second) <= 12 < max(first, second):
            only: DateOrder = "day-first" if first > 12 else "month-first"
            if order is None:
                order, settled_by = only, f"line {table.lines[row]} has {quoted(text)}"
            elif order != only:
                raise table.error(
                    row, f"{quoted(text)} is {only}, but {settled_by}; use one order throughout"
                )
    for first, second, row, text in numeric:
        if order is None and first != second and max(first, second) <= 12:
            raise table.error(
                row,
                f"{quoted(text)} can be read with the day or the month first; "
                "add --date-order day-first or --date-order month-first",
            )
    return order == "day-first"


def _parse(text: str, day_first: bool) -> datetime | date:
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(match[1]), UTC)
    if _SPREADSHEET_DAYS.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        moment = datetime(1899, 12, 30) + timedelta(seconds=seconds)
    else:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _parse_freely(text, day_first and bool(_DAY_AND_MONTH.search(text)))
    if moment.time() == time() and ":" not in text:
        return moment.date()
    moment = moment.replace(microsecond=0)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse_freely(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    # dateutil reads GMT+2 as two hours behind, which no tracker means.
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)|\s\([^)]*\)$", "", text)
    first, second = (
        parser.parse(text, dayfirst=day_first, default=default, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError("the year, month or day is missing")
    return first


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is not None or zone is None:
        return seconds
    if zone not in _ZONE_HOURS:
        raise ValueError("the zone is unknown or ambiguous")
    return _ZONE_HOURS[zone] * 3600
