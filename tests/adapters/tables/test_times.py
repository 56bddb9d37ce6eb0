import pytest

from duhamel.adapters.errors import UserError

MARCH_2, DAY = 1772445600, 86_400  # At 10:00 UTC, in 2026.
MARCH_13 = MARCH_2 + 11 * DAY


@pytest.fixture
def seconds(read):
    """The times of the rows, in the order of the file."""

    def run(*cells, header="time", **options):
        rows = "".join(f"{cell};{row};7\n" for row, cell in enumerate(cells))
        stamps, rows = read(f"{header};u;y\n{rows}", **options).traces[0]
        return list(stamps[rows.argsort()] / 1e9)

    return run


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-13T10:00:00Z",
        "2026-03-13T11:00:00.000+01:00",
        "2026-03-13 05:00-0500",
        "2026-03-13 10:00:00,000",
        "2026-03-13 10:00:00 UTC",
        "2026/03/13 10:00",
        "13.03.2026 10:00:00",
        "13/3/26 10:00",
        "3/13/2026 10:00:00 AM",
        "13 Mar 2026 10:00",
        "13-Mar-26 10:00:00",
        "March 13, 2026 10:00 AM",
        MARCH_13,
        MARCH_13 * 1000,
        MARCH_13 * 10**9,
    ],
)
def test_spellings_of_one_time(seconds, cell):
    assert seconds(cell) == [MARCH_13]


def test_split_date_and_time(seconds):
    rows = "9;2026-03-03;10:00:00", "8;2026-03-02;10:00:00"
    assert seconds(*rows, header="id;Date;Time") == [MARCH_2 + DAY, MARCH_2]


def test_day_and_month_are_not_guessed(seconds):
    cells = "02/03/2026 10:00", "02/03/2026 10:01"
    with pytest.raises(UserError, match=r"line 2: '02/03/2026 10:00'.*--date-order dmy"):
        seconds(*cells)
    assert seconds(*cells, date_order="dmy")[0] == MARCH_2
    assert seconds(*cells, date_order="mdy")[0] == MARCH_2 - 27 * DAY
    with pytest.raises(UserError, match="--date-order"):
        seconds("01/01/2026", "01/02/2026", "01/03/2026")


@pytest.mark.parametrize(
    "days", [("2-03-26", "3-03-26"), ("3/2/26", "3/3/26"), ("26-03-02", "26-03-03")]
)
def test_a_log_through_midnight_tells_day_from_month(seconds, days):
    assert seconds(f"{days[0]} 23:00", f"{days[1]} 0:00")[0] == MARCH_2 + 13 * 3600


def test_wincc_tells_the_day_in_another_column(seconds):
    assert seconds("02/03/2026 10:00:00;46083416666,67", header="TimeString;Time_ms") == [MARCH_2]


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_rows_settles_the_repeated_hour(seconds, step):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"][::step]
    times = seconds(*(f"2026-10-25 {clock}" for clock in clocks), timezone="Europe/Oslo")[::step]
    assert [time - times[0] for time in times] == [1800 * k for k in range(6)]


def test_an_hour_that_the_zone_skips_is_named(seconds):
    with pytest.raises(UserError, match="--timezone"):
        seconds("2026-03-29 02:30", timezone="Europe/Oslo")


def test_clock_times_run_on_past_midnight(seconds):
    assert seconds("23:59:50", "00:00:00", "00:00:10") == [DAY - 10, DAY, DAY + 10]


@pytest.mark.parametrize(
    ("header", "step"),
    [("t", 2), ("sim_time", 2), ("Time (min)", 120), ("time_ms", 0.002), ("hours", 7200)],
)
def test_the_header_gives_the_unit(seconds, header, step):
    assert seconds(0, 2, header=header) == [0, step]


@pytest.mark.parametrize(
    ("header", "cells", "times"),
    [
        ("Time (mm:ss)", ["00:00", "00:01", "75:30"], [0, 1, 4530]),
        ("Time (hh:mm)", ["00:00", "00:01", "25:00"], [0, 60, 90_000]),
        ("Time1;Time2;BT", ["00:00;;9", "00:01;;9"], [0, 1]),
        ("time", ["-00:01,5", "00:00,0", "01:00,5"], [-1.5, 0, 60.5]),
        ("time", ["59:58", "59:59", "00:00"], [3598, 3599, 3600]),
        ("time", ["30:00", "59:59", "1:00:00"], [1800, 3599, 3600]),
        ("time", ["08:00", "08:01"], [28_800, 28_860]),
        ("time", ["23:59", "00:00"], [DAY - 60, DAY]),
        ("time", ["0:00:00", "25:00:01", "100:00:00"], [0, 90_001, 360_000]),
        ("time", ["23:59:59", "1 day, 0:00:00", "1.00:00:01"], [DAY - 1, DAY, DAY + 1]),
        ("time", ["500 ms", "45s", "1m30s", "2 min", "1h 0m 1.5s"], [0.5, 45, 90, 120, 3601.5]),
    ],
)
def test_times_without_a_date(seconds, header, cells, times):
    assert seconds(*cells, header=header) == times


@pytest.mark.parametrize("last", ["00:02", "11:59", "30:00"])
def test_minutes_are_not_guessed_to_be_hours(seconds, last):
    cells = "00:00", "00:01", last
    with pytest.raises(UserError, match=r"line 2: '00:00'.*--time-format %M:%S"):
        seconds(*cells)
    assert seconds(*cells, time_format="%M:%S")[1] == 1
    assert seconds(*cells, time_format="%H:%M")[1] == 60


@pytest.mark.parametrize(
    ("header", "cells", "options", "is_guessed"),
    [
        ("time", ["01:00", "01:01"], {}, True),
        ("time", ["08:00", "08:01"], {"period": 60 * 10**9}, True),
        ("time", ["01:00", "01:01"], {"time_format": "%M:%S"}, False),
        ("time", ["23:59", "00:00"], {}, False),
        ("clock time", ["08:00", "08:01"], {}, False),
    ],
)
def test_a_stopwatch_that_looks_like_a_clock_is_named(read, header, cells, options, is_guessed):
    table = read(f"{header},u,y\n" + "".join(f"{cell},1,2\n" for cell in cells), **options)
    assert bool(table.period_guess) == is_guessed
    assert any("--time-format %M:%S" in note for note in table.notes) == is_guessed


def test_spreadsheet_days_are_not_guessed(seconds):
    cells = "46083,4166666667", "46083,4173611111"
    with pytest.raises(UserError, match="--time-unit excel"):
        seconds(*cells)
    assert seconds(*cells, time_unit="excel") == [MARCH_2, MARCH_2 + 60]


def test_a_format_reads_any_other_spelling(seconds):
    with pytest.raises(UserError, match="--time-format"):
        seconds(20260302100000)
    assert seconds(20260302100000, time_format="%Y%m%d%H%M%S") == [MARCH_2]


@pytest.mark.parametrize("header", ["T", "t", "level", "residence time"])
def test_a_signal_is_not_taken_for_the_time(seconds, header):
    assert seconds(30, 10, 20, header=header) == [0, 1, 2]
    assert seconds(30, 10, 20, header=header, period=5 * 10**9) == [0, 5, 10]


def test_a_rising_first_column_is_not_guessed(seconds):
    with pytest.raises(UserError, match="--time 'tid'"):
        seconds(0, 5, 10, header="tid")
    assert seconds(0, 5, 10, header="tid", time=["tid"]) == [0, 5, 10]
    assert seconds(7, 8, 9, header="id", period=10**9) == [0, 1, 2]


def test_a_time_column_for_each_signal_must_agree(read):
    assert read("time,u,time,y\n0,1,0,2\n5,1,5,2\n").period() == 5 * 10**9
    with pytest.raises(UserError, match="columns 1 and 3 hold different times"):
        read("time,u,time,y\n0,1,0,2\n5,1,60,2\n")


def test_a_broken_time_is_named(seconds):
    with pytest.raises(UserError, match="line 3: '2026-02-30 10:00'"):
        seconds("2026-02-28 10:00", "2026-02-30 10:00")


def test_times_that_lost_their_seconds_are_refused(seconds):
    with pytest.raises(UserError, match="--time none --period"):
        seconds(*["2026-03-02 10:00"] * 6, *["2026-03-02 10:01"] * 6)
