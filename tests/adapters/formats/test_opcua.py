"""OPC UA's JSON, from messages to rows."""

import pytest
from gateway_bench import Gateway, discovered
from grid_bench import nanoseconds
from hypothesis import given
from hypothesis import strategies as st

BAD, UNCERTAIN = 0x80310000, 0x40900000


def listener(y="y", u="u", format="opcua"):
    return Gateway(format, ("t", u), ("t", y))


def written(writer, value, **header):
    return {"DataSetWriterId": writer, **header, "Payload": {"y": value}}


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ({"Type": 19, "Body": BAD}, None),
        ({"Type": 19, "Body": {"Code": BAD}}, None),
        ({"UaType": 19, "Value": {"Code": BAD}}, None),
        ({"Value": {"Type": 19, "Body": BAD}}, None),
        ({"Code": BAD, "Symbol": "BadNoCommunication"}, None),
        ({"Value": 2.5, "Status": UNCERTAIN}, None),
        ({"Value": 2.5, "Status": {"Code": BAD}}, None),
        ({"Type": 23, "Body": {"Value": {"Type": 11, "Body": 2.5}, "Status": BAD}}, None),
        ({"Type": 23, "Body": {"Value": {"Type": 11, "Body": 2.5}}}, 2.5),
        ({"UaType": 11, "Value": 2.5, "Status": {}}, 2.5),
        ({"Value": 2.5, "StatusCode": {"Symbol": "GoodLocalOverride"}}, 2.5),
        ({"Value": 2.5, "SourceTimestamp": "0001-01-01T00:00:00Z"}, 2.5),
        ({"UaType": 8, "Value": "12"}, 12),
    ],
)
def test_a_field_in_each_encoding(cell, value):
    for format, body in [
        ("opcua", {"Payload": {"y": cell}}),
        ("opc_publisher", {"NodeId": "y", "Value": cell}),
    ]:
        gateway = listener(format=format)
        gateway.send(0, "t", body)
        gateway.rows()
        assert (gateway.bench.rows, gateway.refused) == ([(0, None, value)], {})


@pytest.mark.parametrize(
    "body",
    [
        {"Status": {}, "Payload": {"y": 2.5}},
        {"Status": UNCERTAIN, "Payload": {"y": {"Value": 2.5, "Status": 0}}},
        {"Messages": {"Payload": {"y": 2.5}}},
        {"Messages": [{"y": 2.5}]},
        {"Messages": {"y": 2.5}},
        [{"Payload": {"y": 2.5}}],
        [{"Messages": [{"DataSetWriterId": 5, "SequenceNumber": 3}, written(4, 2.5)]}],
        {"y": {"UaType": 11, "Value": 2.5}},
    ],
)
def test_each_layout_is_read_and_discovered(body):
    gateway = listener()
    gateway.send(0, "t", body)
    assert (gateway.rows(), gateway.refused) == ([(0, None, 2.5)], {})
    assert discovered(("t", body)) == {"y": ("opcua", 2.5)}


def test_a_bad_data_set_has_no_good_field():
    gateway = listener()
    gateway.send(0, "t", written(4, {"Value": 1, "Status": {}}, Status={"Code": BAD}))
    assert gateway.rows() == []


@pytest.mark.parametrize("kind", ["ua-keepalive", "ua-metadata"])
def test_a_message_without_data_is_no_trouble(kind):
    body = {"MessageType": kind, "DataSetWriterId": 4, "MetaData": {}}
    (gateway := listener()).send(0, "t", body)
    assert (gateway.rows(), gateway.refused, discovered(("t", body))) == ([], {}, {})


@pytest.mark.parametrize("name", ["4/y", "Dryer/y", "edge/4/y", "edge/Fast/4/y"])
def test_a_writer_is_chosen_by_name(name):
    gateway = listener(name)
    ours = written(4, 1, DataSetWriterName="Dryer", WriterGroupName="Fast")
    gateway.send(0, "t", {"PublisherId": "edge", "Messages": [written(5, 2), ours]})
    assert (gateway.rows(), gateway.refused) == ([(0, None, 1)], {})


@given(st.lists(st.tuples(st.sampled_from([4, 5, 6]), st.booleans()), min_size=1, max_size=30))
def test_a_name_stops_at_its_second_writer_also_across_restarts(turns):
    gateway = listener()
    for time, (writer, restart) in enumerate(turns):
        if restart:
            gateway.restart()
        gateway.send(time, "t", written(writer, writer))
    writers = [writer for writer, _ in turns]
    alone = next((n for n, writer in enumerate(writers) if writer != writers[0]), len(writers))
    assert [y for _, _, y in gateway.rows()] == writers[:alone]
    assert gateway.refused["ambiguous"] == len(writers) - alone


@pytest.mark.parametrize(
    "messages", [[written(4, 1), written(5, 2)], [{"y": 1}, {"y": 2}], [written(4, 1), {"y": 2}]]
)
def test_two_writers_in_one_message_feed_nothing(messages):
    (gateway := listener()).send(0, "t", {"Messages": messages})
    assert (gateway.rows(), gateway.refused) == ([], {"ambiguous": 1})


def test_a_writer_with_a_new_id_takes_over_but_rivals_stay_apart():
    gateway = listener()
    for time, writer in [(0, 4), (1, 5), (301, 5), (302, 5), (303, 4), (304, 5), (999, 5)]:
        gateway.send(time, "t", written(writer, writer))
    assert gateway.rows() == [(0, None, 4), (301, None, 5), (302, None, 5)]
    assert "'4' and '5' both have 'y'" in gateway.causes[0]


def test_rivals_do_not_rewrite_the_saved_memory():
    gateway = listener()
    for writer in (4, 5, 4):
        gateway.send(0, "t", written(writer, 1))
    saved = gateway.saved
    gateway.send(1, "t", written(5, 1))
    assert gateway.saved is saved


def test_discover_gives_the_shortest_names_that_work():
    stamp = nanoseconds(0)
    messages = [
        written(4, 1, PublisherId="a", Timestamp=stamp),
        written(4, 2, PublisherId="b", Timestamp=stamp),
        {"DataSetWriterId": 5, "Payload": {"y": 3, "u": 4}},
    ]
    tags = discovered(*(("t", message) for message in messages))
    assert {name: value for name, (_, value) in tags.items()} == {
        "a/4/y": 1,
        "b/4/y": 2,
        "5/y": 3,
        "u": 4,
    }
    for name, (_, value) in tags.items():
        (gateway := listener(name, "none")).send(0, "t", messages)
        assert gateway.rows() == [(0, None, value)]


def test_samples_of_two_nodes_with_one_display_name():
    body = [{"NodeId": f"i={n}", "DisplayName": "y", "Value": {"Value": n}} for n in (1, 2)]
    assert discovered(("t", body)) == {"i=1/y": ("opc_publisher", 1), "i=2/y": ("opc_publisher", 2)}
    (gateway := listener("i=2/y", "y", "opc_publisher")).send(0, "t", body)
    assert (gateway.rows(), gateway.refused) == ([(0, None, 2)], {"ambiguous": 1})
