"""Tagged formats, on made-up messages of each kind."""

import json
import math
import struct
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from duhamel.adapters.formats.mapping import Rule
from duhamel.adapters.formats.presets import BUILT_IN
from duhamel.adapters.mqtt import Incoming
from duhamel.adapters.payloads import Decoder, Readers, Source
from duhamel.adapters.readings import UNDATED, Readings
from duhamel.adapters.stamps import Clock
from duhamel.daemon.survey import Survey

T, ISO, NOW = 1_800_000_000, "2027-01-15T08:00:00Z", 1_900_000_000
NODE, DEVICE = "spBv1.0/g/NDATA/n", "spBv1.0/g/DDATA/n/d"
OWN = {"own": (Rule("data.*", "{unit}:{n}", "x", "at", "state", ("ok",)),)}


class Listener:
    def __init__(self, format, *tags):
        self.refused = []
        self.readers = Readers(lambda reason, *_: self.refused.append(reason), OWN)
        sources = [Source(s, *tag, None, False, format) for s, tag in enumerate(tags)]
        self.decoder = Decoder(sources, self.readers)

    def __call__(self, topic, body):
        """Each reading as (signal, seconds, value), with None for a bad one."""
        payload = body if type(body) is bytes else json.dumps(body).encode()
        self.decoder.decode(topic, payload, None, NOW * 10**9, readings := Readings())
        return [
            (signal, "lost" if stamp == UNDATED else stamp // 10**9, None if math.isnan(x) else x)
            for signal, stamp, x in zip(
                readings.signals, readings.stamps, readings.values, strict=True
            )
        ]


@pytest.mark.parametrize(
    ("format", "tag", "body", "expected"),
    [
        (
            "kepware",
            "a.b c",
            {"timestamp": 5, "values": [{"id": "a.b c", "v": "2.5", "q": True, "t": T * 1000}]},
            (T, 2.5),
        ),
        ("kepware", "a", {"timestamp": T, "values": [{"id": "a", "v": 0, "q": False}]}, (T, None)),
        (
            "opcua",
            "a",
            {"Messages": [{"Timestamp": ISO, "Payload": {"a": {"Value": 3, "Status": 0}}}]},
            (T, 3),
        ),
        (
            "opcua",
            "a",
            {"Payload": {"a": {"Value": 3, "StatusCode": {"Code": 2**30}}}},
            (NOW, None),
        ),
        ("opcua", "a", {"Timestamp": ISO, "Payload": {"a": True}}, (T, 1)),
        (
            "opc_publisher",
            "i=5",
            [{"NodeId": "i=5", "Value": {"Value": 4, "SourceTimestamp": ISO}}],
            (T, 4),
        ),
        (
            "telegraf",
            "m,a=1,b=2/x",
            {"name": "m", "tags": {"b": 2, "a": 1}, "fields": {"x": 5}, "timestamp": T},
            (T, 5),
        ),
        (
            "neuron",
            "n/g/x",
            {"node": "n", "group": "g", "timestamp": T, "errors": {"x": 3001}},
            (T, None),
        ),
        ("thingsboard", "pump 1/x", {"pump 1": [{"ts": T * 1000, "values": {"x": 6}}]}, (T, 6)),
        ("influx", "m,a=x y,b=2/v", b'm,b=2,a=x\\ y s="a, b=1",v=7i %d000000000\r\n' % T, (T, 7)),
        (
            "own",
            "k1:x",
            {"unit": "k1", "at": T, "data": [{"n": "x", "x": 8, "state": "OK"}]},
            (T, 8),
        ),
    ],
)
def test_a_tag_is_read_and_discovered(format, tag, body, expected):
    assert Listener(format, ("t", tag))("t", body) == [(0, *expected)]
    payload = body if type(body) is bytes else json.dumps(body).encode()
    (survey := Survey()).take(Incoming("t", payload, None, 0, 0))
    assert format == "own" or survey.tags["t", tag].format == format


def test_siemens_ids_follow_the_metadata():
    data, meta = "ie/d/j/simatic/v1/c1/dp/r/kiln/default", "ie/m/j/simatic/v1/c1/dp"
    hear = Listener("siemens", (data, "temp"))
    assert hear.decoder.topics == [meta, data]
    values = {
        "vals": [
            {"id": "1", "val": 5, "qc": 3, "ts": ISO},
            {"id": "2", "val": 0, "qc": 0, "ts": ISO},
        ]
    }
    assert hear(data, values) == []
    for key, value in (("1", 5), ("2", None)):
        points = {"topic": data, "dataPointDefinitions": [{"id": key, "name": "temp"}]}
        hear(meta, {"connections": [{"dataPoints": [points]}]})
        assert hear(data, values) == [(0, T, value)]


def varint(n):
    return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)


def wire(*fields):
    """Protobuf by hand, from (number, value) pairs, so that the schema is checked too."""

    def one(number, value):
        if type(value) is float:
            return varint(8 * number + 1) + struct.pack("<d", value)
        if type(value) is bytes:
            return varint(8 * number + 2) + varint(len(value)) + value
        return varint(8 * number) + varint(value)

    return b"".join(one(*field) for field in fields)


def spark(seq, *metrics):
    return wire(
        (1, T * 1000), *((2, wire(*metric)) for metric in metrics), *[(3, seq)] * (seq >= 0)
    )


def birth(a, b, life=3):
    named = [(1, b"a"), (2, a), (4, 10), (13, 1.5)], [(1, b"b"), (2, b), (4, 2), (10, 65521)]
    return "spBv1.0/g/NBIRTH/n", spark(0, [(1, b"bdSeq"), (4, 4), (11, life)], *named)


def test_sparkplug_aliases_signs_quality_and_deaths():
    hear = Listener("sparkplug", (NODE, "a"), (NODE, "b"), (DEVICE, "c"))
    assert hear.decoder.topics == ["spBv1.0/g/+/n/#"]
    assert (hear(NODE, spark(9, [(2, 1), (13, 2.0)])), hear.refused) == ([], ["awaiting_birth"])
    assert list(hear.readers["sparkplug"].rebirths) == ["spBv1.0/g/NCMD/n"]
    assert hear(*birth(1, 2)) == [(0, T, 1.5), (1, T, -15)]
    assert hear("spBv1.0/g/DBIRTH/n/d", spark(1, [(1, b"c"), (4, 11), (14, 1)])) == [(2, T, 1)]
    stale = (9, wire((1, b"Quality"), (2, wire((3, 500)))))
    changes = [(2, 2), (10, 4294967281)], [(2, 1), stale, (13, 2.0)], [(2, 1), (7, 1)]
    assert hear(NODE, spark(2, *changes)) == [(1, T, -15), (0, T, None), (0, T, None)]
    assert hear(NODE, spark(3, [(2, 1), (3, (T - 60) * 1000), (5, 1), (13, 9.0)])) == [
        (0, T - 60, 9)
    ]
    assert hear("spBv1.0/g/DDEATH/n/d", spark(4)) == [(2, "lost", None)]
    hear(*birth(2, 1, life=4))
    assert hear(NODE, spark(5, [(2, 2), (13, 7.0)])) == [(0, T, 7)]
    assert hear.refused[1:] == ["sequence_gap"]
    for life, lost in ((3, []), (4, [(0, "lost", None), (1, "lost", None)])):
        assert hear("spBv1.0/g/NDEATH/n", spark(-1, [(1, b"bdSeq"), (4, 4), (11, life)])) == lost


def test_after_a_large_gap_aliases_are_not_believed():
    hear = Listener("sparkplug", (NODE, "a"))
    hear(*birth(1, 2))
    assert hear(NODE, spark(100, [(2, 1), (13, 7.0)])) == [(0, "lost", None)]


def test_local_times_need_a_zone_and_follow_their_order_in_the_repeated_hour():
    assert Clock(None).read("2026-10-25T02:10:00", "t") is None
    clock, times = (
        Clock(ZoneInfo("Europe/Oslo")),
        ("01:50", "02:10", "02:30", "02:50", "02:10", "02:30"),
    )
    stamps = [clock.read(f"2026-10-25T{time}:00", "t") for time in times]
    assert [(stamp - stamps[0]) // 60e9 for stamp in stamps] == [0, 20, 40, 60, 80, 100]


KEYS = st.sampled_from("values id v t q Payload Value Status vals fields name tags ts a".split())  # noqa: SIM905
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | KEYS
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)
FIELDS = st.lists(
    st.tuples(st.integers(1, 14), st.integers(0, 2**64 - 1) | st.floats() | st.binary(max_size=2))
)


@pytest.mark.parametrize("format", BUILT_IN)
@given(
    st.binary()
    | JSON.map(lambda body: json.dumps(body).encode())
    | st.text('ma,= \\"1ei\n').map(str.encode)
    | FIELDS.map(lambda fields: spark(0, fields))
)
def test_no_bytes_break_a_decoder(format, payload):
    topic = {"sparkplug": NODE, "siemens": "ie/d/j/s/v1/c/dp/r"}.get(format, "t")
    hear = Listener(format, (topic, "a"))
    for heard_on in (topic, "spBv1.0/g/NBIRTH/n", "spBv1.0/g/NDEATH/n", "ie/m/j/s/v1/c/dp"):
        assert all(signal == 0 for signal, *_ in hear(heard_on, payload))
        Survey().take(Incoming(heard_on, payload, None, 0, 0))


@pytest.mark.parametrize(("status", "value"), [("Good", 4), ("BadNotConnected", None)])
def test_an_opc_status_may_be_a_word(status, value):
    hear = Listener("opc_publisher", ("t", "a"))
    assert hear("t", {"NodeId": "a", "Status": status, "Value": {"Value": 4}}) == [(0, NOW, value)]
    body = {"Payload": {"a": {"Value": 4, "StatusCode": {"Symbol": status}}}}
    assert Listener("opcua", ("t", "a"))("t", body) == [(0, NOW, value)]


@pytest.mark.parametrize("cell", [{"Type": 11, "Body": 0}, {"Value": {"Type": 11, "Body": 0}}])
def test_an_opc_value_may_be_a_reversible_variant(cell):
    assert Listener("opcua", ("t", "a"))("t", {"Payload": {"a": cell}}) == [(0, NOW, 0)]


def test_a_local_time_without_colons_needs_its_zone():
    assert Clock(None).read("20270115T090000", "t") is None
    assert Clock(ZoneInfo("Europe/Berlin")).read("20270115T090000", "t") == T * 10**9
    assert Clock(None).read("20270115T080000Z", "t") == T * 10**9


def test_influx_tags_are_sorted_by_key_as_telegraf_json_is():
    assert Listener("influx", ("t", "m,a=1,a2=2/v"))("t", b"m,a2=2,a=1 v=3") == [(0, NOW, 3)]


def test_a_message_with_no_tag_is_counted_and_a_quoted_number_is_read():
    hear = Listener("kepware", ("t", "a"))
    assert (hear("t", {"a": 1}), hear.refused) == ([], ["no_field"])
    assert Listener("influx", ("t", "m/v"))("t", b'm v="41.5",s="idle"') == [(0, NOW, 41.5)]
