"""Siemens Databus, whose names come apart from its values."""

from gateway_bench import Gateway, as_bytes, discovered
from grid_bench import nanoseconds, pairs

from duhamel.adapters.formats import siemens

DATA = "ie/d/j/simatic/v1/c1/dp/r/Kiln 1/default"
META = "ie/m/j/simatic/v1/c1/dp"


def listener():
    return Gateway("siemens", (DATA, "u"), (DATA, "y"))


def names(u="1", y="2", **version):
    points = [{"id": u, "name": "u"}, {"id": y, "name": "y"}]
    collection = {"topic": DATA, "dataPointDefinitions": points}
    return {**version, "connections": [{"dataPoints": [collection]}]}


def values(time, u="1", y="2", **version):
    vals = [{"id": u, "val": time, "qc": 3}, {"id": y, "val": -time, "qc": 3}]
    return {**version, "ts": nanoseconds(time), "vals": vals}


def test_ids_follow_the_metadata():
    gateway = listener()
    assert gateway.decoder.topics == [META, DATA]
    for time, ids in enumerate(["12", "21"]):
        gateway.send(time, META, names(*ids))
        gateway.send(time, DATA, values(time, *ids))
    assert gateway.rows() == pairs(range(2))


def test_after_a_restart_the_queue_is_read_before_the_names_come():
    gateway = listener()
    gateway.send(0, META, names())
    gateway.restart()
    saved = gateway.saved
    for time in range(20):
        gateway.send(20, DATA, values(time), "queued")
    assert gateway.bench.rows == pairs(range(20))
    gateway.send(20, META, names(), "retained")
    assert gateway.saved is saved


def test_data_wait_for_names_that_were_never_seen_also_across_a_restart():
    gateway = listener()
    for time in range(20):
        gateway.send(time, DATA, values(time))
    gateway.now = 5000
    gateway.restart()
    gateway.send(5001, META, names(), "retained")
    assert (gateway.rows(), gateway.refused) == (pairs(range(20)), {})
    assert len(gateway.saved) < 200


def test_data_that_waited_keep_their_arrival_and_staleness():
    gateway = listener()
    gateway.send(1, DATA, {"vals": [{"id": "2", "val": 7}]}, "queued")
    gateway.send(2, DATA, {"vals": [{"id": "2", "val": 8}]})
    gateway.send(9, META, names())
    assert (gateway.rows(), gateway.refused) == ([(2, None, 8)], {"queued": 1})


def test_each_version_of_the_data_is_read_by_its_own_names():
    gateway = listener()
    gateway.send(0, META, names(hashVersion=1))
    gateway.send(0, DATA, values(0, mdHashVer=1))
    gateway.send(1, DATA, values(2, "2", "1", mdHashVer=2))
    gateway.send(1, META, names("2", "1", hashVersion=2))
    gateway.send(1, DATA, values(1, mdHashVer=1))
    assert (gateway.rows(), gateway.refused) == (pairs(range(3)), {})


def test_a_version_that_never_matched_is_not_held_against_the_data():
    gateway = listener()
    gateway.send(0, META, names(hashVersion=5501))
    gateway.send(0, DATA, values(0, mdHashVer=1))
    assert gateway.rows() == pairs([0])


def test_the_wait_is_bounded_in_size_and_time(monkeypatch):
    monkeypatch.setattr(siemens, "MOST_WAITING", 3 * len(as_bytes(values(1))))
    gateway = listener()
    for time in range(1, 6):
        gateway.send(time, DATA, values(time))
    assert gateway.refused == {"awaiting_names": 2}
    gateway.wait(70)
    saved = gateway.saved
    gateway.send(71, DATA, values(71))
    assert (gateway.refused, gateway.saved is saved) == ({"awaiting_names": 6}, True)


def test_data_that_come_before_their_names_are_discovered():
    found = discovered((DATA, values(3)), (META, names()))
    assert found == {"u": ("siemens", 3), "y": ("siemens", -3)}
