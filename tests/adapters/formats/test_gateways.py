"""Tagged formats, on made-up messages of each kind."""

import json
import math
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sparkplug_wire import payload as spark

from duhamel.adapters.formats.decoder import Decoder, Readers, Source
from duhamel.adapters.formats.presets import BUILT_IN
from duhamel.adapters.formats.rules import Rule
from duhamel.adapters.mqtt.link import Incoming
from duhamel.adapters.readings import UNDATED, Readings
from duhamel.adapters.stamps import Clock
from duhamel.daemon.discover.survey import Survey

T, ISO, NOW = 1_800_000_000, "2027-01-15T08:00:00Z", 1_900_000_000
NODE = "spBv1.0/g/NDATA/n"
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


def test_new_rules_on_a_reload_keep_what_other_formats_remember():
    hear = Listener("own", ("t", "k:x"))
    sparkplug = hear.readers["sparkplug"]
    hear.readers.set_rules({"own": (Rule("*"),), "new": (Rule("inner.*"),)})
    assert hear.readers["sparkplug"] is sparkplug
    for format, body in (("own", {"x": 1}), ("new", {"inner": {"x": 1}})):
        hear.decoder = Decoder([Source(0, "t", "x", None, False, format)], hear.readers)
        assert hear("t", body) == [(0, NOW, 1)]


def test_local_times_need_a_zone_and_follow_their_order_in_the_repeated_hour():
    assert Clock(None).read("2026-10-25T02:10:00", "t") is None
    clock, times = (
        Clock(ZoneInfo("Europe/Oslo")),
        ("01:50", "02:10", "02:30", "02:50", "02:10", "02:30"),
    )
    stamps = [clock.read(f"2026-10-25T{time}:00", "t") for time in times]
    assert [(stamp - stamps[0]) // 60e9 for stamp in stamps] == [0, 20, 40, 60, 80, 100]


KEYS = st.sampled_from(
    [
        *(
            "values",
            "id",
            "v",
            "t",
            "q",
            "vals",
            "fields",
            "name",
            "tags",
            "ts",
            "a",
            "connections",
        ),
        *("Messages", "Payload", "Value", "Status", "Type", "Code", "DataSetWriterId", "NodeId"),
    ]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | KEYS
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)
FIELDS = st.lists(
    st.tuples(st.integers(1, 18), st.integers(0, 2**64 - 1) | st.floats() | st.binary(max_size=2))
)


@pytest.mark.parametrize("format", BUILT_IN)
@given(
    st.binary()
    | JSON.map(lambda body: json.dumps(body).encode())
    | st.text('ma,= \\"1ei\n').map(str.encode)
    | FIELDS.map(lambda fields: spark(0, T, fields))
)
def test_no_bytes_break_a_decoder(format, payload):
    topic = {"sparkplug": NODE, "siemens": "ie/d/j/s/v1/c/dp/r"}.get(format, "t")
    hear = Listener(format, (topic, "a"))
    for heard_on in (topic, "spBv1.0/g/NBIRTH/n", "spBv1.0/g/NDEATH/n", "ie/m/j/s/v1/c/dp"):
        assert all(signal == 0 for signal, *_ in hear(heard_on, payload))
        (survey := Survey()).take(Incoming(heard_on, payload, None, 0, 0))
        survey.finish()
    hear.decoder.release(0, Readings())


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
