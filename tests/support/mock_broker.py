"""A scripted broker for one client at a time, for what Mosquitto cannot be made to do."""

import contextlib
import json
import socket
import threading
import time
from collections import deque
from typing import NamedTuple

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers


class Publication(NamedTuple):
    connection: int
    topic: str
    payload: bytes


def packet(kind, body=b"", flags=0):
    return bytes([kind << 4 | flags]) + VariableByteIntegers.encode(len(body)) + body


class MockBroker:
    """It speaks MQTT 5 and announces `announced`. Tests change its ways through its attributes."""

    embedded = False

    def __init__(self, tls=None, **announced):
        self.window = 65_535  # Whatever the client asks for.
        self.delay = 0.0  # Before each acknowledgement takes effect, as on a slow line.
        self.confirmation = 0  # The reason code for what is published at QoS 1. None sends none.
        self.grant = 1
        self.greeting = b""  # Sent with the CONNACK, in one write.
        self.most_topics = 1000  # It hangs up at more in one request.

        self.connections = 0
        self.pings = 0
        self.acknowledged = 0
        self.requests = []  # The topics of each SUBSCRIBE and UNSUBSCRIBE.
        self.published = []

        self._tls, self._announced = tls, announced
        self._queue, self._in_flight = deque(), 0
        self._lock, self._peer = threading.RLock(), None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.hang_up()

    def deliver(self, topic, *bodies):
        with self._lock:
            self._queue += ((topic, json.dumps(body).encode()) for body in bodies)
            self._send_queued()

    def forget_queue(self):
        with self._lock:
            self._queue.clear()

    def hang_up(self, code=None):
        with self._lock, contextlib.suppress(OSError, AttributeError):
            if code is not None:
                self._peer.sendall(packet(PacketTypes.DISCONNECT, bytes([code])))
            self._peer.shutdown(socket.SHUT_RDWR)

    def heard(self, topic, connection=None):
        return [
            json.loads(one.payload)
            for one in list(self.published)
            if one.topic == topic and connection in (None, one.connection)
        ]

    @staticmethod
    def message(topic, payload, packet_id):
        name = len(topic).to_bytes(2) + topic.encode()
        return packet(PacketTypes.PUBLISH, name + packet_id.to_bytes(2) + b"\0" + payload, flags=2)

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self._listener.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._tls:
                    peer = self._tls.wrap_socket(peer, server_side=True)
                with peer, peer.makefile("rb") as stream, contextlib.suppress(OSError, IndexError):
                    self._peer, self._in_flight = peer, 0
                    self.connections += 1
                    while self._answer(*self._read(stream)):
                        pass

    @staticmethod
    def _read(stream):
        first, length = stream.read(1)[0], stream.read(1)
        while length[-1] & 0x80:
            length += bytes([stream.read(1)[0]])
        return first >> 4, first & 0xF, stream.read(VariableByteIntegers.decode(length)[0])

    def _answer(self, kind, flags, body):
        """False to hang up."""
        match kind:
            case PacketTypes.CONNECT:
                properties = Properties(PacketTypes.CONNACK)
                for name, value in self._announced.items():
                    setattr(properties, name, value)
                start = bytes([self.connections > 1, 0])
                self.send(packet(PacketTypes.CONNACK, start + properties.pack()) + self.greeting)
            case PacketTypes.SUBSCRIBE | PacketTypes.UNSUBSCRIBE:
                return self._answer_request(kind, body)
            case PacketTypes.PUBLISH:
                self._take(flags, body)
            case PacketTypes.PUBACK:
                self.acknowledged += 1
                time.sleep(self.delay)
                with self._lock:
                    self._in_flight -= 1
                    self._send_queued()
            case PacketTypes.PINGREQ:
                self.send(packet(PacketTypes.PINGRESP))
                self.pings += 1
        return kind != PacketTypes.DISCONNECT

    def _answer_request(self, kind, body):
        subscribing, topics, rest = kind == PacketTypes.SUBSCRIBE, [], body[3:]
        while rest:
            end = 2 + int.from_bytes(rest[:2])
            topics.append(rest[2:end].decode())
            rest = rest[end + subscribing :]
        self.requests.append(topics)
        if len(topics) > self.most_topics:
            return False
        codes = bytes([self.grant if subscribing else 0]) * len(topics)
        self.send(packet(kind + 1, body[:2] + b"\0" + codes))
        return True

    def _take(self, flags, body):
        end = 2 + int.from_bytes(body[:2])
        packet_id = body[end : end + 2] if flags & 6 else b""
        payload = body[end + len(packet_id) + 1 :]
        if packet_id and self.confirmation is not None:
            self.send(packet(PacketTypes.PUBACK, packet_id + bytes([self.confirmation])))
        self.published.append(Publication(self.connections, body[2:end].decode(), payload))

    def _send_queued(self):
        while self._queue and self._in_flight < self.window:
            self._in_flight += 1
            packet_id = (self.acknowledged + self._in_flight) % 65_535 + 1
            self.send(self.message(*self._queue.popleft(), packet_id))

    def send(self, data):
        with self._lock:
            self._peer.sendall(data)
