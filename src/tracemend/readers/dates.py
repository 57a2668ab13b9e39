"""Parse dates as people and trackers write them, in any of Jira's languages."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

import polars as pl

from tracemend.core.artifacts import TIMESTAMP
from tracemend.core.errors import quoted
from tracemend.core.options import DateOrder
from tracemend.readers.table_parsing import TableFormat
from tracemend.readers.tables import Table

# The languages in which Jira writes dates.
_LANGUAGES = "cs da de es et fi fr hu is it ja ko nb nl pl pt ro ru sk sv tr uk zh".split()  # noqa: SIM905
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
_OTHER_WORDS = {"mrz": "Mar", "sept": "Sep", "de": " "}
_WORD = r"\d\d?[月월]|\p{L}+"
_CJK_DATE = r"(\d{4})[年년]\s*(\d+)[月월]\s*(\d+)[日일]\s*"
_AM_PM = {"AM": r"a\.\s?m\.|vorm\.|上午|午前|오전", "PM": r"p\.\s?m\.|nachm\.|下午|午後|오후"}
# These count only behind the time, since elsewhere they are other words.
_TRAILING_AM_PM = {
    "AM": r"ap\.|da manhã|de\.|dop\.|f\.h\.|fm|öö|дп",
    "PM": r"ip\.|da tarde|du\.|odp\.|e\.h\.|em|ös|пп",
}

# Some exports only say whether an issue is closed.
_ABSENT = r"(?i)^(?:null|none|nan|nat|#?n/?a|-+|true|false|yes|no|0001-01-01T00:00:00Z)$"
_DAY_AND_MONTH = r"(?:^|[^\d./:-])((\d\d?)[./-](\d\d?)[./-](?:\d{4}|\d\d))(?:\D|$)"
_UNIX_TIME = re.compile(r"(\d{9}(?!\d)|\d{10})(?:\d{3}|\.\d+)?")
_SPREADSHEET_DAYS = re.compile(r"\d{5}(?:[.,]\d+)?")
_MAX_DATE_LENGTH = 200  # characters
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
}  # fmt: skip

# Polars parses these formats a column at a time, a hundred times faster than dateutil.
_TIME_FORMATS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", "")
_DATE_FORMATS = (
    *("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f %#z"),
    *("%Y-%m-%d %H:%M:%S UTC", "%a, %d %b %Y %H:%M:%S %z"),
    *(day + clock for day in ("%Y-%m-%d", "%d/%b/%y") for clock in _TIME_FORMATS),
)
_NUMERIC_DATE_FORMATS = {  # by whether the day comes first
    True: ("%d/%m/%Y", "%d.%m.%Y", "%d/%m/%y", "%d.%m.%y"),
    False: ("%m/%d/%Y", "%m/%d/%y"),
}


def read_timestamps(
    table: Table, default_times: Mapping[str, timedelta], date_order: DateOrder | None
) -> pl.DataFrame:
    """Parse columns as UTC timestamps, and add `date_only` for the rows that lack a time.

    `default_times` maps each column to the time of day that a bare date gets. A time without a zone
    is taken as UTC. Whether the day or the month comes first is settled for the whole file by the
    dates that allow only one reading, and is never guessed.
    """
    texts = {column: _date_texts(table, column) for column in default_times}
    day_first = _is_day_first(table, list(texts.values()), date_order)
    columns, date_only = [], is_true(table.series("date_only"))
    for column, written in texts.items():
        timestamps = _parse_column(table, written, day_first)
        is_day = ~written.str.contains(r":|^\d{9}") & (timestamps == timestamps.dt.truncate("1d"))
        is_day = is_day.fill_null(False)
        columns.append(
            (timestamps + default_times[column]).zip_with(is_day, timestamps).alias(column)
        )
        date_only |= is_day
    return pl.DataFrame([*columns, date_only])


def read_dates(
    table: Table, columns: Sequence[str], date_order: DateOrder | None
) -> dict[str, pl.Series]:
    """Parse columns as UTC timestamps, with midnight where no time is given."""
    timestamps = read_timestamps(table, dict.fromkeys(columns, timedelta()), date_order)
    return {column: timestamps[column] for column in columns}


def is_true(texts: pl.Series) -> pl.Series:
    """Mark the texts that say `true`, `yes` or `1`."""
    return texts.str.contains(r"(?i)^(?:true|yes|1)$").fill_null(False)


def _date_texts(table: Table, column: str) -> pl.Series:
    texts = table.series(column)
    texts = texts.set(texts.str.contains(_ABSENT).fill_null(False), None)
    if TableFormat.EXCEL not in table.formats:
        return texts
    # A workbook holds a day as its first second.
    timed = texts.filter(texts.str.contains(":", literal=True))
    return texts.str.strip_suffix(" 00:00:00") if timed.str.ends_with(" 00:00:00").all() else texts


def _is_day_first(table: Table, columns: Sequence[pl.Series], order: DateOrder | None) -> bool:
    numeric = []
    for texts in columns:
        rows = texts.str.contains(_DAY_AND_MONTH).arg_true()
        found = texts.gather(rows).str.extract_groups(_DAY_AND_MONTH).struct.unnest()
        days = found.with_columns(row=rows).unique(["2", "3"], keep="first", maintain_order=True)
        numeric += [
            (int(first), int(second), row, text) for text, first, second, row in days.rows()
        ]
    deciding_date = None
    for first, second, row, text in numeric:
        if min(first, second) <= 12 < max(first, second):
            only: DateOrder = "day-first" if first > 12 else "month-first"
            if order is None:
                order, deciding_date = only, (row, text)
            elif order != only:
                cause = f"--date-order is {order}"
                if deciding_date:
                    other_row, other_text = deciding_date
                    cause = f"{table.location(other_row, beside=row)} has {quoted(other_text)}"
                raise table.error(
                    row, f"{quoted(text)} is {only}, but {cause}; use one order throughout"
                )
    for first, second, row, text in numeric:
        if order is None and first != second and max(first, second) <= 12:
            raise table.error(
                row,
                f"{quoted(text)} can be read with the day or the month first; "
                "add --date-order day-first or --date-order month-first",
            )
    return order == "day-first"


def _parse_column(table: Table, texts: pl.Series, day_first: bool) -> pl.Series:
    timestamps = _parse_known_formats(texts, day_first)
    rows = (timestamps.is_null() & texts.is_not_null()).arg_true()
    if rows.is_empty():
        return timestamps
    english = _translate_dates(texts.gather(rows))
    rest, parsed = _parse_known_formats(english, day_first), dict[str, datetime]()
    for row, text in zip(rows.filter(rest.is_null()), english.filter(rest.is_null()), strict=True):
        try:
            parsed[text] = parsed.get(text) or _parse_date(text, day_first)
        except (ValueError, OverflowError):
            header = table.headers[texts.name]
            raise table.error(
                row,
                f"cannot read {quoted(texts[row])} in the column {quoted(header)} "
                "as a date; write it like 2024-03-22 or 2024-03-22T07:59:00Z",
            ) from None
    rest = rest.fill_null(pl.Series(list(map(parsed.get, english)), dtype=TIMESTAMP))
    return timestamps.scatter(rows, rest)


def _parse_known_formats(texts: pl.Series, day_first: bool) -> pl.Series:
    """Parse the texts that are in a common format, and leave null for the others."""

    def parsed(format: str) -> pl.Expr:
        timestamp = pl.first().str.to_datetime(
            format, time_unit="ms", time_zone="UTC", strict=False, cache=False
        )
        # %Y also takes two digits.
        return pl.when(timestamp.dt.year() > 1900).then(timestamp.dt.truncate("1s")).alias(format)

    if (given := texts.drop_nulls()).is_empty():
        return texts.clear().cast(TIMESTAMP).clear(len(texts))
    formats = [
        *_DATE_FORMATS,
        *(day + clock for day in _NUMERIC_DATE_FORMATS[day_first] for clock in _TIME_FORMATS),
    ]
    sample = given.gather_every(len(given) // 20 + 1).to_frame().select(map(parsed, formats))
    matching = [parsed(column.name) for column in sample if column.is_not_null().any()]
    return texts.to_frame().with_columns(at=pl.coalesce(*matching, pl.lit(None, TIMESTAMP)))["at"]


def _translate_dates(texts: pl.Series) -> pl.Series:
    """Put the month names and the words for AM and PM into English."""
    from dateutil.parser import parserinfo

    for half, words in _AM_PM.items():
        texts = texts.str.replace(rf"(?i)(?:{words})\s*(\d[\d:]+)?", f"$1 {half}")
        texts = texts.str.replace(rf"(?i)(:\d\d)\s*(?:{_TRAILING_AM_PM[half]})$", f"$1 {half}")
    texts = texts.str.replace(r"\s+([AP]M)", " $1").str.replace(_CJK_DATE, "$1-$2-$3 ")
    english = parserinfo()
    for word in texts.str.extract_all(_WORD).explode().drop_nulls().unique():
        is_english = english.month(word) or english.weekday(word) is not None or english.ampm(word)
        found = _OTHER_WORDS.get(word.lower())
        if not (found or is_english or (word.isascii() and len(word) < 3)):
            found = _month_translations().get(word.lower())
        if found:
            texts = texts.str.replace_all(rf"(^|\W){word}(?:\.|\b)", f"${{1}}{found}")
    return texts


@cache
def _month_translations() -> dict[str, str]:
    """Map each abbreviation or prefix that means one month in all languages to English."""
    from babel.dates import get_month_names

    short: dict[str, set[int]] = defaultdict(set)
    starts: dict[str, set[int]] = defaultdict(set)
    for language in _LANGUAGES:
        for context in ("format", "stand-alone"):
            for month, name in get_month_names("abbreviated", context, language).items():
                short[name.lower().rstrip(".")].add(month)
            for month, name in get_month_names("wide", context, language).items():
                for length in range(min(3, len(name)), len(name) + 1):
                    starts[name[:length].lower()].add(month)
    return {
        w: _MONTHS[min(months) - 1] for w, months in (starts | short).items() if len(months) == 1
    }


def _parse_date(text: str, day_first: bool) -> datetime:
    if len(text) > _MAX_DATE_LENGTH:
        raise ValueError("it is prose")
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(match[1]), UTC)
    if _SPREADSHEET_DAYS.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        timestamp = datetime(1899, 12, 30) + timedelta(seconds=seconds)
    else:
        try:
            timestamp = datetime.fromisoformat(text)
        except ValueError:
            timestamp = _parse_with_dateutil(
                text, day_first and bool(re.search(_DAY_AND_MONTH, text))
            )
    timestamp = timestamp.replace(microsecond=0)
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def _parse_with_dateutil(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    # dateutil reads GMT+2 as two hours behind, which no tracker means.
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)|\s\([^)]*\)$", "", text)
    first, second = (
        parser.parse(text, dayfirst=day_first, default=default, tzinfos=_zone_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError("the year, month or day is missing")
    return first


def _zone_offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is not None or zone is None:
        return seconds
    if zone not in _ZONE_HOURS:
        raise ValueError("the zone is unknown or ambiguous")
    return _ZONE_HOURS[zone] * 3600
