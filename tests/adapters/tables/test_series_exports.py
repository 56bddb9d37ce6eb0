import numpy as np
import pytest
from numpy.testing import assert_array_equal

from duhamel.adapters.errors import UserError

MARCH_2 = 1772445600  # At 10:00 UTC, in 2026.
T0, T1, T2 = (f"2026-03-02T10:00:{second}0Z" for second in range(3))


def points(table, start=MARCH_2):
    return [list(zip(stamps / 1e9 - start, values, strict=True)) for stamps, values in table.traces]


HOME_ASSISTANT = f"""entity_id,state,last_changed,current_temperature,hvac_action
climate.room,heat,{T0},18.0,idle
climate.room,unavailable,{T1},,
climate.room,heat,{T2},18.5,heating
switch.fan,off,{T0}
switch.fan,on,{T2}
"""


def test_home_assistant(read):
    names = "switch.fan", "hvac_action", "climate.room.current_temperature"
    fan, action, temperature = points(read(HOME_ASSISTANT, names))
    assert fan == [(0, 0), (20, 1)]
    assert_array_equal(action, [(0, 0), (10, np.nan), (20, 1)])
    assert_array_equal(temperature, [(0, 18), (10, np.nan), (20, 18.5)])


def test_a_short_name_of_two_series_is_not_guessed(read):
    content = HOME_ASSISTANT + f"climate.hall,heat,{T0},15,idle\n"
    with pytest.raises(UserError, match=r"'climate\.hall\.hvac_action', 'climate\.room\."):
        read(content, ["hvac_action"])


EXPORTS = {
    "annotated, with two layouts": f"""#group,false,false,true,true,false,false,true,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string
#default,mean,,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement,zone
,,0,{T0},{T2},{T0},20,y,oven,north
,,0,{T0},{T2},{T1},21.5,y,oven,north

#datatype,string,long,string,string,dateTime:RFC3339,boolean
,result,table,_field,_measurement,_time,_value
,,1,u,burner,{T0},false
,,1,u,burner,{T1},true
""",
    "pivoted": f",result,table,_time,_measurement,u,y\n,,0,{T0},oven,0,20\n,,0,{T1},oven,1,21.5\n",
    "shell": f"""name,tags,time,u
burner,,{MARCH_2}000000000,0
burner,,{MARCH_2 + 10}000000000,1
name,tags,time,other,y
oven,"line=1,zone=north",{MARCH_2}000000000,5,20
oven,"line=1,zone=north",{MARCH_2 + 10}000000000,,21.5
""",
    "shell, with tags as columns": f"""name,time,entity_id,friendly_name,value
%,{T0},u,Burner,0
%,{T0},y,Oven,20
%,{T1},u,Burner,1
%,{T1},y,Oven,21.5
""",
    "Grafana, formatted": """sep=,
"Time","u","y"
2026-03-02 10:00:00,0%,20 °C
2026-03-02 10:00:10,1%,21.5 °C
""",
    "Grafana, in rows": f"Series;Time;Value\nu;{T0};0\nu;{T1};1\ny;{T0};20\ny;{T1};21.5\n",
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_influxdb_and_grafana(read, kind):
    assert points(read(EXPORTS[kind])) == [[(0, 0), (10, 1)], [(0, 20), (10, 21.5)]]


@pytest.mark.parametrize("name", ["oven/1/north/y", "north.y", "oven,line=1,zone=north/y"])
def test_the_names_of_a_series(read, name):
    assert points(read(EXPORTS["shell"], [name])) == [[(0, 20), (10, 21.5)]]


def test_an_odd_first_row_does_not_make_a_field_a_tag_or_a_tag_a_field(read):
    content = f"name,time,zone,u\noven,{T0},,#N/A\noven,{T1},north,1\noven,{T2},north,2\n"
    assert points(read(content, ["oven/north/u"])) == [[(10, 1), (20, 2)]]


def test_a_tag_may_hold_a_space_or_a_comma(read):
    content = f'name,tags,time,u\noven,"line=1,zone=far\\ end\\,top",{T0},5\n'
    assert points(read(content, ["oven/1/far end,top/u"])) == [[(0, 5)]]


def test_totals_under_rows_without_a_header_are_not_the_header(read):
    content = f"{T0},1,20\n{T1},2,21\nTotal,3,41\n"
    assert points(read(content, ["2"])) == [[(0, 1), (10, 2)]]


def test_a_list_of_readings_with_no_values_is_refused(read):
    with pytest.raises(UserError, match="'u' holds no numbers"):
        read(f"Series;Time;Value\nu;{T0};\ny;{T0};\n")


def test_a_tag_that_is_a_number_is_told_by_its_annotation(read):
    heading = "#group,false,false,false,true,false\n,result,table,_time,line,u\n"
    content = f"{heading},,0,{T0},1,5\n,,0,{T2},1,6\n,,1,{T1},2,90\n"
    assert points(read(content, ["1/u"])) == [[(0, 5), (20, 6)]]


def test_the_shells_table_is_read_unless_a_cell_is_blank(read):
    rows = [f"{T0} 1 20 5", f"{T1} 2 21 5", f"{T2} 3 22 5"]
    content = "name: oven\ntime u y z\n---- - - -\n" + "\n".join(rows)
    assert points(read(content, ["u"])) == [[(0, 1), (10, 2), (20, 3)]]
    with pytest.raises(UserError, match="line 5 lacks a cell"):
        read(content.replace(" 2 21", "   21"))


def test_the_gaps_of_joined_series_are_no_readings(read):
    content = f"Time,u,y\n{T0},1,20\n{T1},undefined,21\n{T2},undefined,22\n"
    assert points(read(content))[0] == [(0, 1)]


def labview(*segments):
    text = "LabVIEW Measurement|\nSeparator|Tab\nTime|09:00:00\n***End_of_Header***|\n|\n"
    return (text + "".join(segments)).replace("|", "\t")


def segment(rows, names="X_Value|u|y|Comment", start="0", step="0.25", clock="00", samples=2):
    return (
        f"Channels|2||\nSamples|{samples}|{samples}|\nDate|2026/03/02|2026/03/02|\n"
        f"Time|10:00:{clock}|10:00:{clock}|\nX0|{start}|{start}|\nDelta_X|{step}|{step}|\n"
        f"***End_of_Header***|||\n{names}\n{rows}"
    )


FIRST, SECOND = "|1.5|20\n|2.5|21|a remark\n", "|3.5|22\n"
SPECIAL = "***Start_Special***\n|9|9\n***End_Special***\n"
MEASUREMENTS = {
    "period in the header": segment(FIRST + SPECIAL + SECOND),
    "decimal commas": segment(FIRST + SECOND).replace(".", ","),
    "segments that count on": segment(FIRST) + segment(SECOND, start="5.0E-1"),
    "segments that count anew": segment(FIRST) + segment(SECOND, clock="00.4999999999"),
    "one X column": segment("0|1.5|20\n0.25|2.5|21\n0.5|3.5|22\n", step="1", samples=1),
    "an X column each": segment(
        "0|1.5|0|20\n0.25|2.5|0.25|21\n0.5|3.5|0.5|22\n", names="X_Value|u|X_Value|y"
    ),
}


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_labview(read, kind):
    u, y = read(labview(MEASUREMENTS[kind])).traces
    assert_array_equal([u.values, y.values], [[1.5, 2.5, 3.5], [20, 21, 22]])
    np.testing.assert_allclose([u.stamps, y.stamps], [[0, 0.25e9, 0.5e9]] * 2, atol=1000)


def test_the_period_that_labview_writes_when_it_knows_none_is_not_believed(read):
    content = labview(segment(FIRST, step="1.000000", samples=1))
    with pytest.raises(UserError, match="--time none and --period"):
        read(content)
    assert list(read(content, time=["none"], period=10**9).traces[0].values) == [1.5, 2.5]
