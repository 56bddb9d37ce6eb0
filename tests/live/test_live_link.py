"""`Link` relies on private parts of paho and aiomqtt. These tests notice if those change."""

import asyncio
import signal
import sys

import aiomqtt
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from rig import PATIENCE

from duhamel.adapters import mqtt
from duhamel.adapters.broker import Broker

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def converse(broker, talk, version5=False, keepalive=30):
    async def main():
        address = Broker("127.0.0.1", broker.port, client_id="link", keepalive=keepalive)
        link = mqtt.Link(address, version5, None)
        async with asyncio.timeout(PATIENCE), link:
            return await talk(link)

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


async def subscribe(link, topics):
    subscribing = asyncio.create_task(link.subscribe_all(topics))
    await pump(link, lambda _: subscribing.done())
    assert subscribing.result() == []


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
        await pump(link, lambda _: not link.asking)
        assert (link.take_answers(), await link.finish(PATIENCE)) == ([7], True)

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
