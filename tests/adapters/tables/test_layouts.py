from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from duhamel.adapters.errors import UserError
from duhamel.adapters.tables import delimited_text

NAN, SECOND = np.nan, 10**9
HEADER, ROWS = "time,u,y\n", "0,1.5,20\n10,2.5,21\n20,3.5,22\n30,4.5,23\n"
CLEAN = HEADER + ROWS
SEMICOLONS = CLEAN.replace(",", ";")
LONG = "0,u,1.5\n10,u,2.5\n20,u,3.5\n30,u,4.5\n0,y,20\n5,other,1 bar\n10,y,21\n20,y,22\n30,y,23\n"


def assert_clean(table, start=0):
    for trace, values in zip(table.traces, ([1.5, 2.5, 3.5, 4.5], [20, 21, 22, 23]), strict=True):
        assert_array_equal(trace.stamps, (start + np.arange(4) * 10) * SECOND)
        assert_array_equal(trace.values, values)


SAME_AS_CLEAN = {
    "tabs": CLEAN.replace(",", "\t"),
    "only spaces": CLEAN.replace(",", "   "),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "byte order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.upper(),
    "trailing separators": HEADER + ROWS.replace("\n", ",\n") + ",,,\n\n",
    "titles": "Oven 3\nDate,2026-03-02\n3,10,2026-03-02 10:00:00,4\n\n" + CLEAN,
    "Latin-1 units": (HEADER + "s,1/min,°C\n" + ROWS).encode("latin-1"),
    "descriptions": ",Oven,Oven\n" + HEADER + "desc,gas flow,top\nmax=1.5,n=2\n" + ROWS,
    "markers": CLEAN.replace("20,3", "-- restart 2 --\n" + HEADER + "20,3") + "Total,12,86\n",
    "newest first": HEADER + "\n".join(ROWS.split()[::-1]),
    "long": "Timestamp,TagName,Value\n" + LONG,
}


@pytest.mark.parametrize("kind", SAME_AS_CLEAN)
def test_reads_like_the_clean_file(read, kind):
    assert_clean(read(SAME_AS_CLEAN[kind]))


@pytest.mark.parametrize(
    ("content", "option", "options"),
    [
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CLEAN.replace(",", "~"), "--separator", {"separator": "~"}),
        ("time,what,amount\n" + LONG, "no column 'u'", {"long": ["what", "amount"]}),
    ],
)
def test_an_option_settles_the_layout(read, content, option, options):
    with pytest.raises(UserError, match=option):
        read(content)
    assert_clean(read(content, **options))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (ROWS, "no column 'u'"),
        (CLEAN.replace("2.5", "2,5"), "line 3 has more cells"),
        (CLEAN.replace("2.5", '"2.5'), "quotation mark"),
        (CLEAN.replace("2.5", "2.5 bar"), "line 3: '2.5 bar' in column 'u'"),
        (HEADER + "0,Bad,1\n1,Bad,2\n", r"'u' holds no numbers \(2 'Bad'\)"),
        ("time,tag,value\n" + LONG.replace("y", "y1"), "no tag 'y'. Did you mean 'y1'"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-2"], [1234.5, -2]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\u00a0234,5", "-4,5E-02"], [1234.5, -0.045]),
        (["1 234,567"], [1234.567]),
        (["1.234", "0.500"], [1.234, 0.5]),
        (["1", "I/O Timeout", "#DIV/0!", "", "inf", "NaN", "1.#INF"], [1, *[NAN] * 6]),
        (["TRUE", "Off", "1", "Bad"], [1, 0, 1, NAN]),
        (["2.5", "Off"], [2.5, NAN]),
        (["heating", "idle", "cooling", "RCAS", "IMan.", "unavailable"], [1, 0, -1, 1, 0, NAN]),
        (["21,5 °C", "Bad", "-3°C", "0"], [21.5, NAN, -3, 0]),
        (["40%", "1.5e1 %"], [40, 15]),
        (["1,234.5 m3/h", "2 m3/h"], [1234.5, 2]),
        (["950 W", "1.25 kW", "500 mW"], [950, 1250, 0.5]),
        (["1.25 kW", "2.5 MW"], [1.25, 2500]),
    ],
)
def test_numbers(read, cells, values):
    table = read("time;u;y\n" + "".join(f"{t};{cell};7\n" for t, cell in enumerate(cells)))
    assert_array_equal(table.traces[0].values, values)


def test_units_that_cannot_be_compared_are_named(read):
    with pytest.raises(UserError, match="line 4: '70 °F' in column 'u'"):
        read(HEADER + "0,20 °C,1\n1,21 °C,1\n2,70 °F,1\n")


def test_each_tag_has_a_unit_of_its_own(read):
    rows = "".join(
        f"{row} {'%' if 'u' in row else 'K'}\n" for row in LONG.replace(" bar", "").split()
    )
    assert_clean(read("time,series,value\n" + rows))


@pytest.mark.parametrize("title", ["", "Oven 3\n\n", "Exported,2026-03-02\n"])
@pytest.mark.parametrize("separator", ",\t ")
def test_columns_without_names_go_by_position(read, title, separator):
    content = (title.replace(" ", "") + ROWS).replace(",", separator)
    assert_clean(read(content, ["2", "3"], time=["1"]))


def test_a_first_row_of_data_is_not_taken_for_names(read):
    u, y = read("10:00:00,on,2,3\n10:00:01,Bad,4,5\n", ["2", "3"]).traces
    assert_array_equal([u.values, y.values], [[1, NAN], [2, 4]])


@pytest.mark.parametrize(
    ("header", "names"),
    [("0,1,2", ["1", "2"]), ("7,101,102", ["101", "102"]), ("t,3,2", ["3", "2"])],
)
def test_numbers_may_be_names(read, header, names):
    assert_clean(read(f"{header}\n{ROWS}", names, time=[header[0]]))


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_a_mark_before_three_digits_is_not_guessed(read, cell, point, comma):
    content = f"time;u;y\n0;{cell};7\n"
    with pytest.raises(UserError, match=f"line 2: '{cell}'.*--decimal"):
        read(content)
    assert read(content, decimal="point").traces[0].values[0] == point
    assert read(content, decimal="comma").traces[0].values[0] == comma
    assert read(content.replace("7", "7,5")).traces[0].values[0] == comma


def test_a_late_cell_settles_the_earlier_blocks(read, monkeypatch):
    monkeypatch.setattr(delimited_text, "CELLS_PER_BLOCK", 1)
    table = read("time;u;y\n" + "".join(f"{t};1.234;7\n" for t in range(1200)) + "1200;0,5;7")
    assert_array_equal(table.traces[0].values, [1234] * 1200 + [0.5])


def test_a_column_that_is_mostly_empty_is_a_rare_signal(read):
    u, y = read(HEADER + "0,1,5\n1,,6\n2,,7\n3,2,8\n").traces
    assert (list(u.stamps), list(u.values), len(y.stamps)) == ([0, 3 * SECOND], [1, 2], 4)


@pytest.mark.parametrize(
    ("column", "good", "bad", "options"),
    [
        ("Validity", "1", "0", {}),
        ("Quality", "192", "0", {}),
        ("Status", "Good", "Uncertain", {}),
        ("Quality", "0", "2147483648", {"good": ["0"]}),
    ],
)
def test_a_reading_of_bad_quality_is_unknown(read, column, good, bad, options):
    content = f"tag,time,value,{column}\nu,0,1,{good}\ny,0,2,{good}\n$RT_OFF$,1,0,2\ny,2,3,{bad}\n"
    assert_array_equal(read(content, **options).traces[1].values, [2, NAN])
    if options:
        with pytest.raises(UserError, match="--good"):
            read(content)


def test_quality_in_a_wide_file(read):
    u, y = read("time,u,u quality,y,y quality\n0,1,Bad,2,Good\n1,3,Good,4,Bad\n").traces
    assert_array_equal([u.values, y.values], [[NAN, 3], [2, NAN]])
    assert_array_equal(read("time,u,y,quality\n0,1,2,97.5\n1,3,4,98\n").traces[1].values, [2, 4])


def test_blocks_of_readings_keep_the_order_of_time(read):
    blocks = list(read("time,tag,value\n0,u,1\n3,u,2\n1,y,3\n2,y,4\n3,y,5\n").readings(2))
    assert [value for block in blocks for value in block.values] == [1, 3, 4, 2, 5]
    assert (list(blocks[-1].signals), list(blocks[-1].ends)) == ([0, 1], [2])


def test_a_workbook(read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Oven 3")
        sheet = book.add_worksheet("Data")
        sheet.write_row(1, 1, ["Date", "Time", "u", "y", "small"])
        for row in range(4):
            sheet.write(row + 2, 1, date(2026, 3, 2), book.add_format({"num_format": "d/m/yy"}))
            sheet.write(row + 2, 2, time(10, 0, 10 * row), book.add_format({"num_format": "h:mm"}))
            sheet.write_row(row + 2, 3, [1.5 + row, str(20 + row), 1.25e-12 if row else "Bad"])
    assert_clean(read(path), 1772445600)
    assert_array_equal(read(path, ["small"]).traces[0].values, [NAN, *[1.25e-12] * 3])
    with pytest.raises(UserError, match="Did you mean 'Data'"):
        read(path, sheet="Dat")


def test_parquet(read, tmp_path):
    times = [datetime(2026, 3, 2, 10, tzinfo=UTC) + timedelta(seconds=10 * k) for k in range(4)]
    frame = pl.read_csv(CLEAN.encode()).with_columns(
        time=pl.Series(times).dt.convert_time_zone("Asia/Kolkata"), nested=pl.lit([1, 2])
    )
    frame.write_parquet(path := tmp_path / "log [1].parquet")
    assert_clean(read(path, timezone="Europe/Oslo"), 1772445600)


@pytest.mark.parametrize("name", ["log.xlsx", "log.parquet"])
def test_a_broken_file_is_named(read, tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(UserError, match="cannot read"):
        read(tmp_path / name)
