"""`Link` relies on private parts of paho and aiomqtt. These tests notice if those change."""

import asyncio
import signal
import sys
from collections import deque

import aiomqtt
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from rig import PATIENCE

from duhamel.adapters import mqtt
from duhamel.adapters.broker import Broker

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def converse(broker, talk, version5=False, outbox=None, keepalive=30):
    async def main():
        address, will = Broker("127.0.0.1", broker.port, "link", keepalive), mqtt.Outgoing("w", b"")
        link = mqtt.Link(address, version5, will, deque() if outbox is None else outbox)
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
def test_unconfirmed_messages_go_back_to_the_outbox_in_order(bench):
    broker, messages = bench.broker(), [mqtt.Outgoing("t", b"%d" % n) for n in range(1500)]
    outbox = deque(messages)

    async def talk(link):
        broker.signal(signal.SIGSTOP)
        await link.finish(0.1)
        assert len(outbox) == len(messages) - mqtt.MOST_UNCONFIRMED

    converse(broker, talk, outbox=outbox)
    assert list(outbox) == messages


@posix
def test_while_the_broker_takes_nothing_the_link_neither_reads_nor_spins(mosquitto, bench):
    broker = bench.broker()

    async def talk(link):
        await subscribe(link, ["in"])
        bench.client(broker).publish("in", b"1")
        broker.signal(signal.SIGSTOP)
        for _ in range(32):
            link.send("out", bytes(1 << 20))
        link.flush()
        yielded = asyncio.Event()
        asyncio.get_running_loop().call_soon(yielded.set)
        assert await link.receive(0.01) == []
        assert yielded.is_set()
        broker.signal(signal.SIGCONT)
        return await pump(link, bool)

    assert [one.payload for one in converse(broker, talk)] == [b"1"]
