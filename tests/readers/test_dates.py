from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from babel.dates import format_datetime
from hypothesis import given, settings
from hypothesis import strategies as st

import tracemend
from tracemend import InputError
from tracemend.readers.dates import read_dates
from tracemend.readers.table_parsing import Layout, parse_csv
from tracemend.readers.tables import Table


def issues(*dates, **options):
    """Issues that were created and closed on each of the dates."""
    rows = "".join(f'{n},Task,"{date}","{date}"\n' for n, date in enumerate(dates))
    Path("issues.csv").write_text("id,title,Created,Closed\n" + rows, "utf-8")
    return tracemend.inspect(issues="issues.csv", **options).artifacts


def days(*dates, **options):
    return issues(*dates, **options)["created"].dt.to_string("%F").to_list()


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-22T19:59:00Z", "2024-03-22T21:59:00.123+0200", "2024-03-22 19:59",
        "2024-03-22 19:59:00 UTC", "2024-03-22 12:59 PDT", "2024/03/22 19:59", "22/Mar/24 19:59",
        "22/mar/24 7:59 PM", "22.03.2024 19:59", "3/22/2024 7:59:00\u202fPM",
        "Fri Mar 22 20:59:00 2024 +0100", "Fri Mar 22 2024 21:59:00 GMT+0200 (Eastern Europe)",
        "1711137540", "1711137540000", "202403221959", "45373.832639", "45373,832639",
    ],
)  # fmt: skip
def test_a_timestamp_in_any_spelling(written):
    timestamp = datetime(2024, 3, 22, 19, 59, tzinfo=UTC)
    assert issues(written).select("created", "date_only").row(0) == (timestamp, False)


@pytest.mark.parametrize(
    "written", ["2024-03-05", "5 March 2024", "05/Mar/24", "45356", "20240305"]
)
def test_a_date_without_a_time_covers_its_whole_day(written):
    assert issues(written).select("created", "closed", "date_only").row(0) == (
        datetime(2024, 3, 5, tzinfo=UTC),
        datetime(2024, 3, 5, 23, 59, 59, tzinfo=UTC),
        True,
    )


@pytest.mark.parametrize(
    "language", ["cs", "es", "fi", "hu", "ja", "ko", "pt_PT", "sv", "tr", "uk"]
)
def test_jiras_dates_in_the_language_of_its_site(language):
    timestamps = [datetime(2024, month, 22, 2 * month - 2, 5, tzinfo=UTC) for month in range(1, 13)]
    written = [
        format_datetime(timestamp, "dd/MMM/yy h:mm a", locale=language) for timestamp in timestamps
    ]
    assert sorted(issues(*written)["created"]) == timestamps


def test_midnight_is_a_time():
    assert not issues("2024-03-05 00:00")["date_only"].item()


@pytest.mark.parametrize("written", ["", "null", "N/A", "NaT", "0001-01-01T00:00:00Z"])
def test_an_absent_date(written):
    assert days(written) == [None]


def test_one_clear_date_settles_the_order_for_the_file():
    assert days("03/04/2024", "25/04/2024", "2024/03/04") == [
        *("2024-04-03", "2024-04-25", "2024-03-04")
    ]
    assert days("03/04/2024", "04/25/2024") == ["2024-03-04", "2024-04-25"]


def test_the_order_can_be_given():
    assert days("03/04/2024", date_order="day-first") == ["2024-04-03"]
    assert days("03/04/2024", date_order="month-first") == ["2024-03-04"]


@pytest.mark.parametrize(
    ("dates", "order", "message"),
    [
        (["04/04/2024", "03/04/2024"], None, "line 3: '03/04/2024' can be read .*--date-order"),
        (["25/04/2024", "04/25/2024"], None, "line 3: '04/25/2024' is month-first, but line 2"),
        (["25/04/2024"], "month-first", "line 2: .* is day-first, but --date-order is month-first"),
    ],
)
def test_the_order_is_never_guessed(dates, order, message):
    with pytest.raises(InputError, match=rf"^issues\.csv, {message}"):
        issues(*dates, date_order=order)


@pytest.mark.parametrize(
    "written",
    ["soon", "2024-02-30", "March 2024", "22 March", "12", "2024-03-22 10:00 IST", "9" * 30],
)
def test_an_unreadable_date_is_refused_with_its_place(written):
    with pytest.raises(InputError) as error:
        issues("2024-03-22", written)
    assert str(error.value) == (
        f"issues.csv, line 3: cannot read {written!r} in the column 'Created' as a date; "
        "write it like 2024-03-22 or 2024-03-22T07:59:00Z"
    )


@settings(derandomize=True, database=None, deadline=None)
@given(
    local=st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)),
    hours=st.integers(-11, 13),
    form=st.sampled_from(["%Y-%m-%dT%X%z", "%d/%m/%Y %X %z", "%d/%b/%Y %I:%M:%S %p %z", "%c %z"]),
)
def test_a_written_timestamp_reads_back(local, hours, form):
    timestamp = local.replace(microsecond=0, tzinfo=timezone(timedelta(hours=hours)))
    grid = parse_csv(Path("a.csv"), f"at\n{timestamp.strftime(form)}\n", len)
    table = Table.from_grid(Path("a.csv"), grid, Layout({"at": ["at"]}, required=[]))
    assert read_dates(table, ["at"], "day-first")["at"].to_list() == [timestamp]
