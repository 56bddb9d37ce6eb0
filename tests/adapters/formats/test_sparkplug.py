"""Sparkplug B, from the messages of a simulated node to rows."""

import struct

import pytest
from gateway_bench import Gateway, discovered
from grid_bench import nanoseconds, pairs
from hypothesis import example, given, reject
from hypothesis import strategies as st
from sparkplug_wire import (
    ALIAS,
    BOOL,
    BYTES,
    DATA_SET,
    DOUBLE,
    HISTORICAL,
    INT,
    LONG,
    NAME,
    NULL,
    PROPERTIES,
    STAMP,
    STRING,
    TEMPLATE,
    TYPE,
    payload,
    wire,
)

NODE = "spBv1.0/g/NDATA/n"
VALVE = "spBv1.0/g/DDATA/n/valve"
NBIRTH = "spBv1.0/g/NBIRTH/n"


def ms(time):
    return nanoseconds(time) // 10**6


def listener(u=(VALVE, "u"), y=(NODE, "y")):
    return Gateway("sparkplug", u, y)


class Edge:
    """A node with the output y, and a device with the input u. Each has a decoy, which is 999.

    Every birth swaps the aliases of a signal and its decoy. `sent` has (time, topic, payload).
    """

    def __init__(self, aliased=True):
        self.aliased = aliased
        self.aliases = {"y": 1, "not y": 2, "u": 3, "not u": 4}
        self.seq = 0
        self.life = 0
        self.u = 0.0
        self.u_since = 0
        self.measured = None
        self.sent = []

    def publish(self, time, kind, *metrics):
        topic = f"spBv1.0/g/{kind}/n" + "/valve" * kind.startswith("D")
        self.sent.append((time, topic, payload(self.seq, ms(time), *metrics)))
        self.seq = (self.seq + 1) % 256

    def metric(self, name, value, stamp):
        key = (ALIAS, self.aliases[name]) if self.aliased else (NAME, name.encode())
        return [key, (STAMP, ms(stamp)), (DOUBLE, float(value))]

    def declare(self, name, value, stamp):
        aliases, decoy = self.aliases, f"not {name}"
        aliases[name], aliases[decoy] = aliases[decoy], aliases[name]
        return [
            [(NAME, key.encode()), (TYPE, 10), *self.metric(key, x, stamp)]
            for key, x in ((name, value), (decoy, 999))
        ]

    def bd_seq(self):
        return [(NAME, b"bdSeq"), (TYPE, 4), (LONG, self.life)]

    def birth(self, time, seq=0):
        """It stands for the row at `time`, and repeats u and y under their last stamps."""
        self.seq = seq
        self.life += 1
        y, stamp = self.measured or ("nan", time - 1)
        self.publish(time - 0.01, "NBIRTH", self.bd_seq(), *self.declare("y", y, stamp))
        self.device_birth(time - 0.005)
        self.measure(time)
        return self

    def device_birth(self, time):
        self.publish(time, "DBIRTH", *self.declare("u", self.u, self.u_since))

    def death(self, time):
        self.sent.append((time, "spBv1.0/g/NDEATH/n", payload(None, 0, self.bd_seq())))

    def measure(self, time):
        self.measured = (-time, time)
        self.publish(time, "NDATA", self.metric("y", -time, time), self.metric("not y", 999, time))

    def run(self, times, moving=True):
        for time in times:
            if moving:
                self.u, self.u_since = float(time), time
                changes = self.metric("u", time, time), self.metric("not u", 999, time)
                self.publish(time, "DDATA", *changes)
            self.measure(time)
        return self

    def deliver(self, gateway, lost=()):
        for place, message in enumerate(self.sent):
            if place not in lost:
                gateway.send(*message)
        self.sent = []
        return gateway


def held(u, times):
    return [(t, u, -t) for t in times]


def in_a_burst(messages):
    gateway = listener()
    for _, topic, body in messages:
        gateway.send(0, topic, body)
    return gateway


def test_one_overtaken_message_costs_nothing():
    edge = Edge().birth(0).run(range(1, 100))
    edge.sent[5], edge.sent[6] = edge.sent[6], edge.sent[5]
    gateway = edge.deliver(listener())
    assert (gateway.rows(), gateway.refused) == (pairs(range(100)), {})


@given(
    st.lists(st.integers(0, 8), min_size=90, max_size=90),
    st.integers(0, 255),
    st.booleans(),
    st.booleans(),
)
@example([3, 0, 0] + [0] * 87, 0, True, False)  # A DBIRTH overtakes its NBIRTH.
@example([0] * 33 + [8] * 4 + [0] * 53, 0, True, True)  # An NBIRTH overtakes earlier data.
def test_any_bounded_reordering_gives_the_same_rows(delays, first_seq, aliased, dies):
    edge = Edge(aliased).birth(0, first_seq).run(range(1, 15)).run(range(15, 21), moving=False)
    edge.birth(21, seq=(first_seq + 100) % 256 if first_seq else 0).run(range(22, 45))
    # Just after the count has passed 0, what follows a death could be from a birth that was lost.
    if dies and edge.seq > 20:
        edge.death(45)
    places = sorted(range(len(edge.sent)), key=lambda place: place + delays[place])
    gateway = in_a_burst(edge.sent[place] for place in places)
    assert gateway.rows() == pairs(range(15)) + held(14, range(15, 22)) + pairs(range(22, 45))
    assert not gateway.refused


def test_copies_of_messages_change_nothing():
    edge = Edge().birth(0).run(range(1, 10))
    gateway = in_a_burst([*edge.sent[:9], *edge.sent[:9], *edge.sent[9:]])
    assert (gateway.rows(), gateway.refused) == (pairs(range(10)), {})


@given(
    st.integers(1, 140),
    st.sampled_from(["from 0", "counting on", "device only"]),
    st.integers(0, 3),
    st.integers(1, 30),
    st.booleans(),
    st.booleans(),
)
@example(2, "from 0", 0, 5, True, False)  # The count comes back to where it was.
@example(2, "from 0", 0, 1, False, True)  # It runs up to there.
@example(127, "from 0", 0, 2, False, False)  # It looks like a short gap.
def test_a_missed_birth_never_gives_a_value_to_another_signal(
    rows, rebirth, lost_before, lost_after, disconnected, burst
):
    edge = Edge().birth(0).run(range(1, rows))
    born = len(edge.sent)
    if rebirth == "device only":
        edge.device_birth(rows - 0.5)
    else:
        edge.birth(rows, 0 if rebirth == "from 0" else edge.seq)
    edge.run(range(rows + 1, rows + 40))
    before, after = edge.sent[: born - lost_before], edge.sent[born + lost_after :]
    if rebirth == "from 0" and not disconnected and (len(before) - lost_after) % 256 == 0:
        reject()  # Nothing shows such a loss.
    gateway = listener()
    for messages in (before, after):
        if disconnected:
            gateway.reconnect()
        for time, topic, body in messages:
            gateway.send(0 if burst else time, topic, body)
    assert all(999 not in row for row in gateway.rows() + gateway.bench.rows)
    assert gateway.refused["awaiting_birth"]
    assert list(gateway.readers["sparkplug"].rebirths) == ["spBv1.0/g/NCMD/n"]


@pytest.mark.parametrize("born_meanwhile", [False, True])
def test_a_request_that_comes_too_soon_after_the_last_is_put_off(born_meanwhile):
    """Named metrics give no further cause to ask, and `u` would be missing until it changed."""
    edge = Edge(aliased=False).run(range(5), moving=False)
    gateway = edge.deliver(listener())
    requests = gateway.readers["sparkplug"].rebirths
    assert requests.popitem()
    edge.birth(5).run(range(6, 10), moving=False).deliver(gateway)
    edge.run(range(10, 50), moving=False).deliver(gateway, lost=range(30))
    if born_meanwhile:
        edge.birth(50)
    edge.run(range(51, 60), moving=False).deliver(gateway)
    assert not requests
    edge.run(range(60, 70), moving=False).deliver(gateway)
    assert len(requests) == (0 if born_meanwhile else 1)


def test_named_metrics_and_their_held_values_outlive_a_short_gap():
    edge = Edge(aliased=False).birth(0).run(range(1, 5)).run(range(5, 12), moving=False)
    gateway = edge.deliver(listener(), lost={12})
    assert gateway.rows() == pairs(range(5)) + held(4, [5, *range(7, 12)])
    assert gateway.refused == {"sequence_gap": 1}
    assert gateway.causes == ["1 message(s) before it did not come"]


def test_a_reconnection_that_missed_nothing_keeps_aliases_and_held_values():
    edge = Edge().birth(0).run(range(1, 10))
    edge.deliver(gateway := listener()).reconnect()
    edge.run(range(10, 15), moving=False).deliver(gateway)
    assert (gateway.rows(), gateway.refused) == (pairs(range(10)) + held(9, range(10, 15)), {})


@pytest.mark.parametrize("interruption", [Gateway.reconnect, Gateway.restart])
def test_an_input_that_may_have_changed_unheard_is_missing(interruption):
    edge = Edge(aliased=False).birth(0).run(range(1, 10))
    interruption(edge.deliver(gateway := listener()))
    edge.run([10]).run(range(11, 14), moving=False).run([14]).deliver(gateway, lost={0})
    assert gateway.rows()[10:] == held(None, range(10, 14)) + pairs([14])


def test_bd_seq_tells_deaths_apart_only_while_nothing_was_missed():
    edge = Edge().birth(0).run(range(1, 5))
    edge.life += 1
    edge.death(5)
    edge.run([5], moving=False).deliver(gateway := listener())
    assert gateway.bench.rows[-1] == (5, 4, -5)
    gateway.reconnect()
    edge.death(6)
    edge.run([9], moving=False).deliver(gateway)
    assert gateway.rows()[-1] == (5, 4, -5)
    assert gateway.refused == {"awaiting_birth": 1}


def test_a_rebirth_brings_back_an_input_under_its_old_stamp():
    edge = Edge().birth(0).run(range(1, 5)).run(range(5, 20), moving=False)
    edge.death(20)
    edge.birth(30).run(range(31, 40), moving=False)
    assert edge.deliver(listener()).rows()[-10:] == held(4, range(30, 40))


def test_a_death_holds_although_the_last_value_still_waited_for_its_row():
    edge = Edge().birth(0).run(range(1, 5))
    edge.publish(5, "DDATA", edge.metric("u", 5, 5))
    edge.publish(5, "DDEATH")
    edge.run(range(5, 9), moving=False)
    assert edge.deliver(listener()).rows() == pairs(range(6)) + held(None, range(6, 9))


def test_a_device_that_is_not_born_again_is_gone():
    edge = Edge().birth(0).run(range(1, 5))
    edge.device_birth = lambda time: None
    edge.birth(5).run([6], moving=False)
    assert edge.deliver(listener()).rows()[5:] == held(None, [5, 6])


def test_history_never_becomes_the_current_value():
    edge = Edge().birth(0).run(range(1, 3)).run(range(3, 10), moving=False)
    edge.publish(9.2, "DDATA", [*edge.metric("u", 77, 5), (HISTORICAL, 1)])
    edge.run(range(10, 14), moving=False)
    assert edge.deliver(listener()).rows()[3:] == held(2, range(3, 14))


def test_history_fills_the_rows_that_have_not_gone():
    edge = Edge().birth(0).run(range(1, 5))
    for time in range(5, 9):
        edge.publish(9, "DDATA", [*edge.metric("u", time, time), (HISTORICAL, 1)])
        edge.publish(9, "NDATA", [*edge.metric("y", -time, time), (HISTORICAL, 1)])
    edge.run([9, 10], moving=False)
    assert edge.deliver(listener()).rows() == pairs(range(9)) + held(4, [9, 10])


def outputs(tag, birth, *changes):
    """The values that y takes in the rows, with one message in each."""
    gateway = listener((NODE, "u"), (NODE, tag))
    if birth:
        gateway.send(0, NBIRTH, payload(0, ms(0), *birth))
    for time, metric in enumerate(changes, 1):
        gateway.send(time, NODE, payload(time, ms(time), metric))
    gateway.rows()
    return [y for _, _, y in gateway.bench.rows], gateway.refused


def test_signs_quality_and_nulls():
    birth = [[(NAME, b"y"), (ALIAS, 2), (TYPE, 2), (INT, 65521)]]
    stale = (PROPERTIES, wire((1, b"Quality"), (2, wire((3, 500)))))
    changes = [(INT, 4294967281)], [stale, (INT, 2)], [(NULL, 1)], [(INT, 7)]
    values = outputs("y", birth, *([(ALIAS, 2), *change] for change in changes))
    assert values == ([-15, -15, None, None, 7], {})


def test_before_a_birth_named_values_are_read_unless_their_sign_is_in_doubt():
    changes = (BOOL, 1), (INT, 42), (INT, 65521), (LONG, 70000), (DOUBLE, 1.5)
    values = outputs("y", None, *([(NAME, b"y"), change] for change in changes))
    assert values == ([1, 42, None, 70000, 1.5], {"awaiting_birth": 1})


def template(*members, definition=0):
    return TEMPLATE, wire(*((2, wire(*member)) for member in members), (5, definition))


def data_set(*rows):
    columns = (2, b"Name"), (2, b"Temp"), (3, 12), (3, 2)
    cells = (wire((1, wire((6, b"zone"))), (1, wire((1, temp)))) for temp in rows)
    return DATA_SET, wire(*columns, *((4, row) for row in cells))


SPEED = [(NAME, b"Speed"), (TYPE, 2), (INT, 65535)]
COMPOUNDS = [
    [(NAME, b"PumpType"), (TYPE, 19), template(SPEED, definition=1)],
    [(NAME, b"Pump"), (ALIAS, 1), (TYPE, 19), template([(NAME, b"Motor"), template(SPEED)])],
    [(NAME, b"Zones"), (ALIAS, 2), (TYPE, 16), data_set(5, 65530)],
    [(NAME, b"Profile"), (ALIAS, 3), (TYPE, 31), (BYTES, struct.pack("<2d", 1.5, 2.5))],
    [(NAME, b"Flags"), (ALIAS, 4), (TYPE, 32), (BYTES, struct.pack("<IB", 2, 0b01000000))],
]


def test_members_are_discovered():
    tags = {"Pump/Motor/Speed": -1, "Zones/0/Temp": 5, "Zones/1/Temp": -6}
    tags |= {"Profile/0": 1.5, "Profile/1": 2.5, "Flags/0": 0, "Flags/1": 1}
    expected = {name: ("sparkplug", value) for name, value in tags.items()}
    assert discovered((NBIRTH, payload(0, ms(0), *COMPOUNDS))) == expected
    assert discovered((NODE, payload(7, ms(0), *COMPOUNDS))) == expected


def test_members_follow_their_metric():
    motor = [(NAME, b"Motor"), template([(NAME, b"Speed"), (INT, 65534)])]
    changes = [(ALIAS, 1), template(motor)], [(ALIAS, 1), (NULL, 1)]
    assert outputs("Pump/Motor/Speed", COMPOUNDS, *changes) == ([-1, -2, None], {})
    changes = [(ALIAS, 2), data_set(1, 2)], [(ALIAS, 2), data_set(3)]
    assert outputs("Zones/1/Temp", COMPOUNDS, *changes) == ([-6, 2, None], {})


@pytest.mark.parametrize("seq", [None, 0])
def test_a_node_that_does_not_count_is_still_read(seq):
    gateway = listener()
    gateway.send(0, NBIRTH, payload(seq, ms(0), [(NAME, b"y"), (ALIAS, 1), (DOUBLE, 0.0)]))
    for time in (1, 2):
        gateway.send(time, NODE, payload(seq, ms(time), [(ALIAS, 1), (DOUBLE, -1.0 * time)]))
    assert (gateway.rows(), gateway.refused) == (held(None, range(3)), {})


def test_a_string_is_a_signal_if_it_holds_a_state_or_a_number():
    texts = {b"mode": b"RCAS", b"level": b"2,5", b"model": b"Oven 3000", b"garbled": b"\xff"}
    metrics = ([(NAME, name), (TYPE, 12), (STRING, text)] for name, text in texts.items())
    found = discovered((NBIRTH, payload(0, ms(0), *metrics)))
    assert found == {"mode": ("sparkplug", 1), "level": ("sparkplug", 2.5)}


KINDS = st.sampled_from(["NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH", "reconnect"])


@given(st.lists(st.tuples(KINDS, st.integers(0, 4), st.integers(-2, 2), st.integers(0, 3))))
def test_after_any_disorder_a_birth_puts_all_right(events):
    gateway = listener()
    for kind, seq, skew, pause in events:
        gateway.wait(gateway.now + pause / 2)
        if kind == "reconnect":
            gateway.reconnect()
            continue
        edge = Edge()
        edge.seq, edge.life = seq, pause
        edge.publish(skew, kind, edge.bd_seq(), edge.metric("y", 0, 0))
        gateway.send(gateway.now, *edge.sent[0][1:])
    start = int(gateway.now) + 10
    Edge().birth(start).run(range(start + 1, start + 5)).deliver(gateway)
    assert gateway.rows()[-4:] == pairs(range(start + 1, start + 5))
