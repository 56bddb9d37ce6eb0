import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duhamel.adapters.formats.decoder import Decoder, Readers, Source
from duhamel.adapters.readings import UNDATED, Readings
from duhamel.adapters.results import Block
from duhamel.daemon.engine.encoder import Names, PredictionEncoder

ARRIVAL, NOON = 1_800_000_000 * 10**9, 1_772_445_600 * 10**9


def decode(payload, field, time_field=None, retained=None, keeps=False):
    """The one reading as (stamp, value), or the reason for refusing it."""
    readings, refusals = Readings(), []
    decoder = Decoder(
        [Source(0, "t", field, time_field, keeps)], Readers(lambda *why: refusals.append(why), {})
    )
    decoder.decode("t", payload, retained, ARRIVAL, readings)
    assert len(readings.values) == len(readings.stamps) == 1 - len(refusals)
    return refusals[0][0] if refusals else (readings.stamps[0], readings.values[0])


@pytest.mark.parametrize(
    ("payload", "field", "value"),
    [
        (b"41.5", None, 41.5),
        (b" +4.15e1\r\n", None, 41.5),
        (b'"41.5"', None, 41.5),
        (b"ON", None, 1),
        (b"false", None, 0),
        (b'{"a": 7}', "a", 7),
        (b'{"a": "7.5"}', "a", 7.5),
        (b'{"a": {"b": [1, {"c": 2}]}}', "a.b.1.c", 2),
        (b'{"unit 1": {"TIC.PV": 3}}', "unit 1.TIC.PV", 3),
        (b'{"a": 1, "b": NaN}', "a", 1),
        (b"[4, 5]", "1", 5),
        (b"41,5", None, 41.5),
        ("41.5 °C".encode(), None, 41.5),
        (b'{"a": "-58,9"}', "a", -58.9),
        (b'{"a": "1.234,5"}', "a", 1234.5),
        (b'{"a": "1,234.5 m3/h"}', "a", 1234.5),
        (b'{"a": "1,234,567"}', "a", 1_234_567),
        (b'{"a": 21,5, "b": 1}', "a", 21.5),
        (b'{"a": +07.5}', "a", 7.5),
        (b'{"a": [nan, 3,4]}', "a.1", 3),
        (b'{"a": "Heat"}', "a", 1),
        (b'{"a": "idle"}', "a", 0),
        (b'{"a": "RCas"}', "a", 1),
        (b'{"a": "CAS IMAN"}', "a", 0),
        (b'{"a": {"value": 3, "quality": "GOOD"}}', "a", 3),
    ],
)
def test_values(payload, field, value):
    assert decode(payload, field) == (ARRIVAL, value)


@pytest.mark.parametrize(
    "cell",
    [
        b"null",
        b"NaN",
        b'"Bad"',
        b"[1]",
        b"-nan",
        b"ovf",
        b'"0xFF"',
        b'"12:30"',
        b'"3 Bad"',
        b'"1,2,3"',
    ],
)
def test_what_is_no_number_is_a_bad_reading(cell):
    assert math.isnan(decode(b'{"a": %s}' % cell, "a")[1])


@pytest.mark.parametrize(
    "odd",
    [
        *b"nan NAN -nan(ind) inf -Inf +INFINITY 1.#QNAN None undefined 1e999 .5 1,5".split(),
        *(b"", b"9" * 5000, b"10:00:00", b"[nan, inf,]", b'"\xb0C"', b'"C:\\dir"', b'"a\nb: nan"'),
    ],
    ids=lambda odd: odd[:20],
)
def test_an_odd_field_does_not_cost_the_others(odd):
    assert decode(b'{"b": %s, "a": 7, "c":%s,}' % (odd, odd), "a") == (ARRIVAL, 7)


def values_of(messages, *fields):
    readings = Readings()
    sources = [Source(n, "t", field, None, False) for n, field in enumerate(fields)]
    decoder = Decoder(sources, Readers(lambda *why: pytest.fail(str(why)), {}))
    for message in messages:
        decoder.decode("t", json.dumps({"time": 5} | message).encode(), None, ARRIVAL, readings)
    return [None if math.isnan(value) else value for value in readings.values]


@pytest.mark.parametrize(
    ("key", "good", "bad"),
    [
        ("quality", "GOOD", "Bad_NotConnected"),
        ("Quality", 192, 0),
        ("q", True, False),
        ("valid", 1, 0),
        ("status", "running", "Uncertain"),
        ("StatusCode", {"Code": 0}, {"Code": 0x80310000}),
    ],
)
def test_a_quality_beside_a_value_is_honoured(key, good, bad):
    cells = [{"value": 3, key: code} for code in [*[good] * 4, bad, good]]
    right = [3, 3, 3, 3, None, 3]
    assert values_of(cells, "value") == right
    for field in ("y", "y.value"):
        assert values_of([{"y": cell} for cell in cells], field) == right
    flat = [{"u": 1, "y": 3, f"y_{key}": cell[key]} for cell in cells]
    assert values_of(flat, "y") == right
    assert values_of(flat, "u") == [1] * 6


def test_what_only_has_the_name_of_a_quality_is_none():
    messages = [{"y": 3, "q": x, "quality": x / 2, "status": "fault"} for x in (192, 0)]
    assert values_of(messages, "y") == [3, 3]
    messages = [{"y": 3, "quality": x} for x in (192, 0)]
    assert values_of(messages, "y", "quality") == [3, 192, 3, 0]


@pytest.mark.parametrize(
    "stamp",
    [
        *(b"1772445600" + zeros for zeros in (b"", b".0", b"000", b"000000", b"000000000")),
        b'"1772445600"',
        b'"2026-03-02T10:00:00Z"',
        b'"2026-03-02 11:00:00+01:00"',
    ],
)
def test_stamps(stamp):
    assert decode(b'{"time": %s, "a": 1}' % stamp, "a") == (NOON, 1)
    assert decode(b'{"head": {"at": %s}, "a": 1}' % stamp, "a", "head.at") == (NOON, 1)


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", "unreadable"),
        (b'{"a": 4', "unreadable"),
        (b"21.5\xb0C", "unreadable"),
        (b"[" * 100_000, "too_deep"),
        (b" " * 2_000_000, "too_large"),
        (b'{"b": 1}', "no_field"),
        (b'{"a": 1, "time": "noon"}', "bad_time"),
        (b'{"a": 1, "time": 1e300}', "bad_time"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(payload, reason):
    assert decode(payload, "a") == reason


def test_a_retained_value_counts_only_with_a_stamp_or_as_a_setting():
    assert decode(b"3", None, retained="retained") == "retained"
    assert decode(b"3", None, retained="retained", keeps=True) == (UNDATED, 3)
    assert decode(b'{"time": 1772445600, "a": 3}', "a", retained="retained") == (NOON, 3)


@given(st.binary() | st.text('{}[]":,.0123456789aetim-N ').map(str.encode))
def test_any_bytes_give_a_reading_or_a_refusal(payload):
    assert all(decode(payload, field) for field in (None, "a", "a.0"))


def test_one_signals_missing_stamp_does_not_cost_another_its_reading():
    sources = [Source(0, "t", "a.v", "a.t", False), Source(1, "t", "b.v", "b.t", False)]
    readings, refusals = Readings(), []
    decoder = Decoder(sources, Readers(lambda reason, *_: refusals.append(reason), {}))
    decoder.decode("t", b'{"a": {"v": 1, "t": 5}}', None, ARRIVAL, readings)
    decoder.decode("t", b'{"a": {"v": 2, "t": 6}, "b": {"v": 3}}', None, ARRIVAL, readings)
    assert (list(readings.values), refusals) == ([1, 2], ["bad_time"])


@pytest.mark.parametrize("batch", [False, True])
def test_names_stay_text_in_predictions(batch):
    names = Names('100%b "m"', ["a,%s", "\\\n"], 1)
    figures = np.array([[[1.5, np.inf]], *[[[np.nan, 2]]] * 4])
    block = Block(
        np.zeros(1, int),
        np.array([NOON]),
        *figures,
        np.arange(6.0).reshape(1, 2, 3, 1),
        np.array([[np.nan, 7]]),
        figures[0],
    )
    ((_, payload),) = PredictionEncoder([names], batch).messages(block)
    message = json.loads(payload)[0] if batch else json.loads(payload)
    assert (message["model"], message["time"]) == (names.model, 1_772_445_600)
    first, second = (message["outputs"][name] for name in names.outputs)
    assert list(first.values()) == [1.5, None, None, None, None, None, [0], [1], [2]]
    assert list(second.values()) == [None, 2, 2, 2, 2, 7, [3], [4], [5]]
