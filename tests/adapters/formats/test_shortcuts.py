"""Each shortcut gives exactly what the general path gives, whatever the messages do."""

import json
import math
from contextlib import ExitStack
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from duhamel.adapters.formats import influx, opcua, plain_quality, plain_signals, rules, values
from duhamel.adapters.formats.decoder import Decoder, Readers, Source
from duhamel.adapters.formats.records import Siblings
from duhamel.adapters.formats.rules import Rule
from duhamel.adapters.formats.sparkplug import metrics
from duhamel.adapters.formats.sparkplug.current_values import CurrentValues
from duhamel.adapters.formats.sparkplug.schema import Payload
from duhamel.adapters.formats.tagged_signals import TaggedSignals
from duhamel.adapters.readings import Readings
from duhamel.adapters.stamps import SECOND

START = 1_800_000_000
NODE = "spBv1.0/g/NDATA/n"
OWN = {"own": (Rule("data.*", "{unit?}{id|key1}", "v|x.v", "t", "q", good_below=2),)}

NUMBERS = [1.5, -2.25, 0, 7, -0.0, 2**63 + 1]
ODD = [None, True, "3,5", "on", "Bad", "", math.inf, math.nan, 10**400, [1], {}, {"value": 4}]
STAMPS = [START, float(START), 5 * 10**9, 5e9, 1, True, "noon", None, 1e300, "2027-01-15T08:00:00"]
QUALITIES = [True, False, 1, 0, 3, 192, "good", "Bad", 1 << 31, None]

# What turns each shortcut off: where, the name there, and what takes its place.
SHORTCUTS_OFF = [
    (plain_signals, "layout_of", lambda *_: None),
    (TaggedSignals, "_add_at_once", lambda *_: False),
    (Siblings, "_complete_column", lambda *_: None),
    (rules, "_are_identical", lambda _: False),
    (influx, "_bare_numbers", lambda _: None),
    (opcua, "_data_values", lambda *arguments: data_values_one_by_one(*arguments)),
    (metrics, "FEWEST_FOR_LAYOUT", math.inf),
    (CurrentValues, "update", CurrentValues._update_each),
]


def data_values_one_by_one(cells, severity, sent):
    found = [opcua._value(cell, severity) for cell in cells]
    return found, [opcua._time_of(cell, sent) for cell in cells]


def outcome(sources, messages, zone=None):
    """All that a decoder shows of (topic, payload) pairs. Every seventh is a retained one."""
    refusals = []
    readers = Readers(lambda *why: refusals.append(why), OWN)
    decoder = Decoder(sources, readers, zone)
    readings = Readings()
    for n, (topic, payload) in enumerate(messages):
        stale = "retained" if n % 7 == 6 else None
        decoder.decode(topic, payload, stale, (START + 60 * n) * SECOND, readings)
    columns = {name: list(map(repr, column)) for name, column in vars(readings).items()}
    return columns, refusals, decoder.stopped_stamps, decoder.clock.zoneless, readers.save()


def assert_same_without_shortcuts(sources, messages, zone=None):
    quick = outcome(sources, messages, zone)
    with ExitStack() as patches:
        for owner, name, general in SHORTCUTS_OFF:
            patches.enter_context(patch.object(owner, name, general))
        assert quick == outcome(sources, messages, zone)


def sources_of(format, tags, topic="t"):
    return [Source(n, topic, tag, None, n % 2 == 0, format) for n, tag in enumerate(tags)]


def mostly(random, usual, others):
    """Shortcuts are learnt from messages that are in order, so most parts must be."""
    return random.choice(others) if random.random() < 0.06 else usual


def value(random):
    return mostly(random, random.choice(NUMBERS), ODD)


def shuffled_at_times(random, names):
    return mostly(random, names, [names[::-1], names[1:], [*names, "new"], names * 2, []])


def plain_case(random):
    fields = random.sample(["a", "b", "time", "u.a", "u.c", "u.c.value", "u.x.y"], 2)
    words = random.choice([(), (), (), ("7", "on")])
    time_field = random.choice([None, None, "u.at"])
    sources = [Source(n, "t", one, time_field, n == 0, words=words) for n, one in enumerate(fields)]
    quality_key = random.choice(["note", "note", "note", "quality", "a_q", "val_id"])
    quality_place = random.randrange(3)
    # The last is a local time in the hour that the autumn repeats.
    spelling = random.choice(
        [None, None, "18000000{:02}", "2027-01-15T08:{:02}Z", "2026-10-25T02:{:02}"]
    )
    messages = []
    for n in range(30):
        count = mostly(random, n, [0, max(n - 1, 0)])
        time = spelling.format(count) if spelling else START + count
        time = mostly(random, time, [*STAMPS, 10**400])
        cell = {"value": random.choice(NUMBERS)}
        unit = {"at": time, "a": value(random), "c": cell, "x.y": n}
        body = {"time": time, "a": value(random), "b": n, "u": unit}
        holder = [body, unit, cell][quality_place]
        holder[quality_key] = random.choice(QUALITIES)
        holder |= mostly(random, {}, [{"status": "Bad"}, {"u.a": 9}, {"ts": 5}, {"u": 1}])
        holder.pop(mostly(random, None, list(holder)), None)
        messages.append(("t", json.dumps(body).encode()))
    return sources, messages


def gateway_case(random):
    format = random.choice(["kepware", "own", "telegraf", "thingsboard"])
    stands_still = random.random() < 0.2
    messages = []
    for n in range(20):
        time = mostly(random, START if stands_still else START + n, STAMPS)
        quality = mostly(random, True, QUALITIES)
        records = []
        for name in shuffled_at_times(random, ["a", "b", "c"]):
            record = {
                "id": mostly(random, name, ODD),
                "v": value(random),
                "q": mostly(random, quality, QUALITIES),
                "t": mostly(random, time, STAMPS),
            }
            record.pop(mostly(random, None, list(record)), None)
            records.append(mostly(random, record, ODD))
        by_name = {name: value(random) for name in shuffled_at_times(random, ["a", "b", "c"])}
        body = {
            "kepware": {"timestamp": time, "values": records},
            "own": {
                "t": time,
                "data": random.choice([records, dict(zip("abc", records, strict=False))]),
            },
            "telegraf": {"name": "m", "timestamp": time, "fields": by_name},
            "thingsboard": {"ts": time, "values": by_name},
        }[format]
        messages.append(("t", json.dumps(mostly(random, body, [[body, body]])).encode()))
    tags = random.choices(["a", "b", "c"], k=3)
    return sources_of(
        format, [f"m/{tag}" if format == "telegraf" else tag for tag in tags]
    ), messages


def opcua_case(random):
    messages = []
    writer = 4
    for n in range(20):
        writer = mostly(random, writer, [4, 5, None])
        time = mostly(random, f"2027-01-15T08:00:{n:02}Z", STAMPS)
        cells = {}
        for name in shuffled_at_times(random, ["a", "b", "c"]):
            extras = [
                {"StatusCode": random.choice(QUALITIES)},
                {"SourceTimestamp": random.choice(STAMPS)},
                {"ServerTimestamp": random.choice(STAMPS)},
                {"UaType": 19},
                {"Value": {"Type": 11, "Body": 3}},
            ]
            cells[name] = mostly(random, {"Value": value(random)} | mostly(random, {}, extras), ODD)
        data_set = {"DataSetWriterId": writer, "Timestamp": time, "Payload": cells}
        data_set |= mostly(random, {}, [{"Status": 1 << 31}, {"Status": 1 << 30}])
        body = {"PublisherId": "p", "Messages": [data_set] * mostly(random, 1, [0, 2])}
        messages.append(("t", json.dumps(body).encode()))
    return sources_of("opcua", random.choices(["a", "b", "4/b", "p/5/c"], k=3)), messages


def line_case(random):
    odd = ["t", "FALSE", '"4"', '"x,b=1"', "1=2", "nan", "1e999", "1_0", "1x", "", "i", "\\"]
    messages = []
    for n in range(20):
        lines = []
        for _ in range(mostly(random, 1, [2, 3])):
            fields = ",".join(
                mostly(random, name, ["a\\,b", "a\\=1", "5"])
                + "="
                + mostly(random, random.choice(["1.5", "-3i", "4u", "1e3"]), odd)
                for name in shuffled_at_times(random, ["a", "b", "c"])
            )
            series = mostly(random, "m", ["m,k=1", "other", "#m", "\ufeffm"])
            lines.append(f"{series} {fields} {mostly(random, START + n, [*STAMPS, ''])}")
        messages.append(("t", "\n".join(lines).encode()))
    return sources_of("influx", random.choices(["m/a", "m/b", "m/a,b", "m,k=1/c"], k=3)), messages


def sparkplug_case(random):
    holders = [
        {"double_value": 1.5},
        {"double_value": -0.0},
        {"double_value": math.inf},
        {"float_value": 2.5},
        {"int_value": 2**32 - 1},
        {"boolean_value": True},
        {"string_value": "on"},
        {"template_value": {"metrics": [{"name": "x", "datatype": 10, "double_value": 3}]}},
        {},
    ]
    flags = [
        {"is_null": True},
        {"is_historical": True, "timestamp": 1000 * (START + 15)},
        {"properties": {"keys": ["Quality"], "values": [{"int_value": 0}]}},
        {"timestamp": 2**63},
        {"datatype": 3},
    ]
    names = list("abcde")
    lasting = {name: mostly(random, {}, flags) for name in names}
    uses_aliases = random.random() < 0.5
    messages = []
    number = 0
    for n in range(20):
        is_birth = mostly(random, n == 0, [True])
        if is_birth:
            aliases = dict(zip(names, random.sample(range(5), 5), strict=True))
            kinds = {name: random.choice([10, 10, 9, 3, 11, 12, 0]) for name in names}
        listed = []
        for name in mostly(random, names, [names[::-1], names[1:], names * 2]):
            metric = {"alias": aliases[name]} if uses_aliases else {"name": name}
            if is_birth:
                metric |= {"name": name, "datatype": kinds[name]}
            listed.append(metric | random.choice(holders) | lasting[name])
        listed[0] |= mostly(random, {}, flags)
        number = 0 if is_birth else number + mostly(random, 1, [2, 30])
        body = Payload(
            timestamp=mostly(random, 1000 * (START + n), [0]), seq=number, metrics=listed
        )
        topic = NODE.replace("DATA", "BIRTH") if is_birth else NODE
        messages.append((topic, body.SerializeToString()))
    return sources_of("sparkplug", ["a", "c", "b", "e", "d/x"], NODE), messages


CASES = [plain_case, gateway_case, opcua_case, line_case, sparkplug_case]


@pytest.mark.parametrize("case", CASES)
@given(random=st.randoms(use_true_random=True), zone=st.sampled_from([None, ZoneInfo("CET")]))
def test_shortcuts_change_nothing(case, random, zone):
    assert_same_without_shortcuts(*case(random), zone)


@pytest.mark.parametrize("alike", [(True, 1), (1, True), (5e9, 5 * 10**9), (5 * 10**9, 5e9)])
def test_what_is_only_equal_is_not_taken_for_the_same(alike):
    records = [{"id": tag, "v": 1, "q": quality} for tag, quality in zip("ab", alike, strict=True)]
    cells = {
        tag: {"Value": 1, "SourceTimestamp": time} for tag, time in zip("ab", alike, strict=True)
    }
    for format, body in ("kepware", {"values": records}), ("opcua", {"Payload": cells}):
        messages = [("t", json.dumps(body).encode())] * 2
        assert_same_without_shortcuts(sources_of(format, ["b"]), messages)


@given(st.lists(st.text('ab1=,"\\i', min_size=1, max_size=4), min_size=2, max_size=8))
def test_any_fields_of_a_line_are_read_alike(words):
    fields = ",".join(f"{name}={text}" for name, text in zip(words[::2], words[1::2], strict=False))
    sources = sources_of("influx", [f"m/{word}" for word in words])
    assert_same_without_shortcuts(sources, [("t", f"m {fields}".encode())])


def test_a_nested_message_is_not_searched_once_its_layout_is_known():
    sources = [Source(0, "t", "unit.a", None, False), Source(1, "t", "unit.b", None, False)]
    bodies = [{"time": START + n, "unit": {"b": {"value": -n}, "a": n}} for n in range(1, 6)]
    with patch.object(plain_signals, "parse_json", wraps=values.parse_json) as parse:
        columns, *_ = outcome(sources, [("t", json.dumps(body).encode()) for body in bodies])
    assert parse.call_count == 2
    assert columns["values"][-2:] == ["5.0", "-5.0"]


def test_odd_messages_do_not_end_a_shortcut_for_good(monkeypatch):
    monkeypatch.setattr(plain_signals, "LONGEST_RETRY", 8)
    bodies = [{"time": START + n, "a": n if n % 100 else None} for n in range(1, 2001)]
    with patch.object(plain_signals, "parse_json", wraps=values.parse_json) as parse:
        outcome(sources_of("plain", ["a"]), [("t", json.dumps(body).encode()) for body in bodies])
    assert parse.call_count <= 20 * 8


def test_the_names_of_a_large_point_are_read_but_not_remembered():
    fields = ",".join(f"field{n}={n}" for n in range(2000))
    influx._remembered_tag_names.cache_clear()
    columns, *_ = outcome(sources_of("influx", ["m/field7"]), [("t", f"m {fields}".encode())])
    assert columns["values"] == ["7.0"]
    assert influx._remembered_tag_names.cache_info().currsize == 0


@given(st.integers(60, 68), st.integers(0, 80), st.sampled_from(["", "{}", "[", "}", '"']))
def test_flat_records_hide_no_depth(depth, records, text):
    body = [{"a": text}] * records + [{}]
    for _ in range(depth - 2):
        body = [body]
    assert values._is_too_deep(json.dumps(body).encode()) == (depth > values.DEEPEST)


@given(st.lists(st.sampled_from(["a", "_", "Q", "c", "is", "val", "id", "Good", "STATUS", "code"])))
def test_no_key_that_names_a_quality_is_passed_over(parts):
    keys = tuple("".join(parts[start : start + size]) for start in range(6) for size in (1, 2, 3))
    search = plain_quality._quality_keys.__wrapped__
    found = search(keys, "a"), search(keys, "value")
    with patch.object(plain_quality, "_hinted", list):
        assert found == (search(keys, "a"), search(keys, "value"))
