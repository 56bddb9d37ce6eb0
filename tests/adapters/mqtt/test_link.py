"""One connection. It relies on private parts of paho and aiomqtt: these tests notice a change."""

import asyncio
import contextlib
import signal
import ssl
import sys
import time

import aiomqtt
import pytest
import trustme
from mock_broker import packet
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from rig import PATIENCE

from duhamel.adapters.mqtt import link as mqtt
from duhamel.adapters.mqtt.broker import Broker
from duhamel.adapters.mqtt.connecting import open_link

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def converse(broker, talk, version5=False, **settings):
    version = "5" if version5 else "3.1.1"
    address = Broker("127.0.0.1", broker.port, client_id="link", version=version, **settings)

    async def main():
        async with asyncio.timeout(PATIENCE), contextlib.AsyncExitStack() as stack:
            return await talk(await open_link(stack, address, None))

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(main())


async def pump(link, done):
    """Reads and writes until `done`, given all that was received, is true."""
    received = []
    while not done(received):
        link.flush()
        received += await link.receive(0.01)
        await asyncio.sleep(0)
    return received


async def request(link, coroutine):
    task = asyncio.create_task(coroutine)
    await pump(link, lambda _: task.done())
    return task.result()


async def subscribe(link, topics):
    assert await request(link, link.subscribe_all(topics)) == ([], [])


@pytest.mark.parametrize("version5", [False, True])
def test_payloads_of_any_size_arrive_whole_on_many_topics(mosquitto, bench, version5):
    broker, properties = bench.broker(), Properties(PacketTypes.PUBLISH)
    properties.UserProperty = ("note", "x" * 300)  # Its length takes two bytes.
    sent = {"t/0": b"", "t/600": b"\x05 1.5", "t/1100": bytes(range(256)) * 2000}

    async def talk(link):
        await subscribe(link, [f"t/{n}" for n in range(1101)])
        protocol = aiomqtt.ProtocolVersion.V5
        async with aiomqtt.Client("127.0.0.1", broker.port, protocol=protocol) as plant:
            for topic, payload in sent.items():
                await plant.publish(topic, payload, 1, properties=properties)
        return await pump(link, lambda received: len(received) == 3)

    assert {one.topic: one.payload for one in converse(broker, talk, version5)} == sent


def test_an_idle_connection_is_kept_alive(mosquitto, bench):
    broker = bench.broker("log_type all")

    async def talk(link):
        await pump(link, lambda _: broker.log.count("Received PINGREQ from link") >= 2)

    converse(broker, talk, keepalive=1)


@posix
def test_a_mark_comes_back_only_once_the_broker_has_read_all_before_it(bench):
    broker = bench.broker()

    async def talk(link):
        broker.signal(signal.SIGSTOP)
        link.outbox += [mqtt.Outgoing("t", b"%d" % n) for n in range(1200)]
        link.ask(7)
        link.flush()
        await link.receive(0.1)
        assert (len(link.outbox), link.take_answers()) == (1201 - link._most_unconfirmed, [])
        broker.signal(signal.SIGCONT)
        await pump(link, lambda _: link.take_answers() == [7])
        assert await link.finish(PATIENCE)

    converse(broker, talk)


@posix
def test_while_the_broker_takes_nothing_the_link_neither_reads_nor_spins(mosquitto, bench):
    broker = bench.broker()

    async def talk(link):
        await subscribe(link, ["in"])
        bench.client(broker).publish("in", b"1")
        broker.signal(signal.SIGSTOP)
        for _ in range(32):
            link.send([("out", bytes(1 << 20))])
        link.flush()
        yielded = asyncio.Event()
        asyncio.get_running_loop().call_soon(yielded.set)
        assert await link.receive(0.01) == []
        assert yielded.is_set()
        broker.signal(signal.SIGCONT)
        return await pump(link, bool)

    assert [one.payload for one in converse(broker, talk)] == [b"1"]


def test_requests_hold_eight_topics_at_most_and_fit_the_packets(bench):
    broker = bench.mock_broker(MaximumPacketSize=200)
    broker.most_topics = 8
    topics = [f"t/{n}" for n in range(1000)] + [letter * 80 for letter in "abcde"]

    async def talk(link):
        grants = await request(link, link.subscribe_all([*topics, "x" * 200]))
        await request(link, link.unsubscribe_all([*topics, "x" * 200]))
        return grants

    assert converse(broker, talk, True).refused == [
        ("x" * 200, "It takes packets of at most 200 bytes")
    ]
    assert [topic for one in broker.requests for topic in one] == 2 * topics
    assert max(5 + sum(3 + len(topic) for topic in one) for one in broker.requests) <= 200


def test_a_mark_waits_for_confirmations_and_so_does_the_next_message(bench, monkeypatch):
    broker = bench.mock_broker(ReceiveMaximum=5)
    broker.confirmation = None

    async def talk(link):
        link.outbox += [mqtt.Outgoing("t", b"1")] * 3
        link.ask(7)
        link.outbox += [mqtt.Outgoing("t", b"1")] * 3
        link.flush()
        ping = link.wire.ping()
        await pump(link, lambda _: ping.answered_at)
        assert (link.take_answers(), len(broker.published)) == ([], 5)
        assert not await link.finish(0.05)
        monkeypatch.setattr(mqtt, "LONGEST_UNCONFIRMED", 0.1)
        with pytest.raises(aiomqtt.MqttError, match="does not confirm"):
            await pump(link, lambda _: False)

    converse(broker, talk, True)


def test_a_refused_message_comes_with_the_brokers_reason(bench):
    broker = bench.mock_broker()
    broker.confirmation = 0x97

    async def talk(link):
        link.outbox.append(mqtt.Outgoing("t", b"1"))
        assert await link.finish(PATIENCE)
        return link.take_refusals()

    assert converse(broker, talk, True) == [("t", "One of its quotas is used up")]


def test_the_brokers_shorter_keep_alive_is_kept(bench):
    broker = bench.mock_broker(ServerKeepAlive=1)

    async def talk(link):
        await pump(link, lambda _: broker.pings >= 2)

    converse(broker, talk, True, keepalive=600)


def test_a_keep_alive_of_zero_does_not_make_a_ping_overdue(bench):
    broker = bench.mock_broker(ServerKeepAlive=0)

    async def talk(link):
        ping = link.wire.ping()
        await asyncio.sleep(1.2)  # paho looks once a second.
        await pump(link, lambda _: ping.answered_at)

    converse(broker, talk, True)


def test_messages_in_the_tls_record_of_the_connack_have_an_arrival_time(bench):
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    broker, before = bench.mock_broker(server), time.time_ns()
    broker.greeting = b"".join(broker.message("t", b"1", n) for n in (1, 2, 3))

    async def talk(link):
        return await pump(link, lambda received: len(received) == 3)

    received = converse(broker, talk, True, tls=client)
    assert all(before <= message.arrival <= time.time_ns() for message in received)


def test_messages_among_other_packets_arrive_wherever_a_read_ends(bench):
    broker = bench.mock_broker()
    payloads = [b"1", b"", b"x" * 130, b"\x32\x01"]  # The third's size takes two bytes.
    packets = [broker.message("t", payload, n) for n, payload in enumerate(payloads, 1)]
    stream = b"".join([*packets[:3], packet(PacketTypes.PINGRESP), packets[3]])

    async def talk(link):
        for cut in range(1, len(stream)):
            broker.send(stream[:cut])
            received = await link.receive(PATIENCE)
            broker.send(stream[cut:])
            while len(received) < len(payloads):
                received += await link.receive(PATIENCE)
            assert [(one.ticket, one.payload) for one in received] == list(enumerate(payloads, 1))

    converse(broker, talk, True)


@pytest.mark.parametrize("malformed", [b"\x32\x03\x00\x09t", b"\x32\xff\xff\xff\xff\xff"])
def test_a_malformed_message_ends_the_connection_after_those_before_it(bench, malformed):
    broker = bench.mock_broker()
    good = [broker.message("t", b"1", n) for n in (1, 2, 3)]

    async def talk(link):
        broker.send(b"".join([*good[:2], malformed, good[2]]))
        assert [one.ticket for one in await link.receive(PATIENCE)] == [1, 2]
        with pytest.raises(aiomqtt.MqttError, match="not MQTT"):
            await link.receive(0.01)

    converse(broker, talk, True)
