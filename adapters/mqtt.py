"""One MQTT connection, read and written in batches.

aiomqtt connects, subscribes and keeps the connection alive. As shipped it also acknowledges each
message on arrival and spends a task and several system calls on it. `Link` drives the paho client
beneath it instead. Every use of a private name of either library is in this file.
"""

import asyncio
import contextlib
import io
import socket
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt._packet import decode_publish
from paho.mqtt.client import DISCONNECT, PUBACK, MQTTv311
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

from .broker import Broker
from .messages import Outgoing

WINDOW = 65_535  # Unacknowledged messages that an MQTT 5 broker may send.
USUAL_WINDOW = 20  # Mosquitto's, for MQTT 3.1.1.
LARGEST_PACKET = 16 << 20  # An MQTT 5 broker drops larger ones.
READ_SIZE = 1 << 17
MOST_UNSENT = 8 << 20  # Bytes. Beyond it nothing more is read, so the broker holds the backlog.
MOST_UNCONFIRMED = 1000  # Unless the broker asks for fewer.
TOPICS_PER_REQUEST = 500
UNSUPPORTED_VERSION, REFUSED_LOGIN = 132, (134, 135)
HANDSHAKE, WRITE_RETRY = 5.0, 0.005  # Seconds.


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    stale: str | None  # "retained", or "queued" if it is sent again.
    arrival: int
    ticket: int  # What acknowledges it, or 0 at QoS 0.


class VersionRefused(aiomqtt.MqttError):
    """The broker may not speak this version of MQTT."""


class Link(aiomqtt.Client):
    def __init__(self, broker: Broker, version5: bool, will: Outgoing | None) -> None:
        properties = Properties(PacketTypes.CONNECT)
        properties.ReceiveMaximum, properties.MaximumPacketSize = WINDOW, LARGEST_PACKET
        properties.SessionExpiryInterval = broker.session
        clean: dict[str, Any] = {"clean_start" if version5 else "clean_session": not broker.session}
        super().__init__(
            broker.host,
            broker.port,
            identifier=broker.client_id,
            username=broker.username,
            password=broker.password,
            tls_context=broker.tls,
            transport="websockets" if broker.websocket_path else "tcp",
            websocket_path=broker.websocket_path,
            protocol=aiomqtt.ProtocolVersion.V5 if version5 else aiomqtt.ProtocolVersion.V311,
            properties=properties if version5 else None,
            will=will and aiomqtt.Will(will.topic, will.payload, 1, will.retain),
            keepalive=broker.keepalive,
            timeout=HANDSHAKE,
            max_inflight_messages=0,  # paho's own limit rescans its queue at every confirmation.
            **clean,
        )
        self.outbox: deque[Outgoing | int] = deque()  # For QoS 1, and the marks of `ask`.
        self.window = WINDOW if version5 else USUAL_WINDOW
        self.resumed = False  # The broker had kept the session.
        self.asking = False
        self._unconfirmed: deque[Any] = deque()
        self._pings: deque[int | None] = deque()
        self._answers: list[int] = []
        self._most_unconfirmed = MOST_UNCONFIRMED
        self._inbox: list[Incoming] = []
        self._unread, self._unsent, self._ended = io.BytesIO(), bytearray(), False
        self._arrival = 0
        self.behind = False  # More was waiting than one read takes.
        self._paho: Any = self._client
        self._paho.manual_ack_set(True)
        self._paho.disable_logger()
        self._paho.on_publish = None
        self._paho._handle_publish = self._take_message
        self._send_ping, self._handle_pong = self._paho._send_pingreq, self._paho._handle_pingresp
        self._paho._send_pingreq, self._paho._handle_pingresp = self._ping, self._note_pong
        self._finish_publication = self._paho._do_on_publish
        self._paho._do_on_publish = self._note_confirmation
        self.denied: str | None = None  # The last topic that the broker would not take.
        self.version5 = version5

    async def __aenter__(self) -> Self:
        try:
            await super().__aenter__()
        except BaseException as error:
            reached = self._paho.socket() is not None
            self._paho._sock_close()
            if isinstance(error, MqttConnectError) and error.rc == UNSUPPORTED_VERSION:
                raise VersionRefused(str(error)) from None
            if isinstance(error, MqttConnectError) and error.rc in REFUSED_LOGIN:
                raise aiomqtt.MqttError("the broker refused the login") from None
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cause = str(error).split("failed: ")[-1].split(" (_ssl")[0]
                raise aiomqtt.MqttError(f"its certificate is not trusted: {cause}") from None
            if reached and type(error) is aiomqtt.MqttError:  # Some ignore what they cannot read.
                raise VersionRefused("the broker does not answer") from None
            raise
        paho = self._paho
        if (sock := paho.socket()) is None:
            raise aiomqtt.MqttError("the broker closed the connection")
        self._descriptor = sock.fileno()
        getattr(sock, "_socket", sock).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._loop.remove_reader(self._descriptor)
        self._loop.remove_writer(self._descriptor)
        self._receive_bytes = paho._sock_recv
        self._queue_packet, paho._packet_queue = paho._packet_queue, self._add_unsent
        paho._sock_recv, paho._easy_log = self._take_unread, lambda *_: None
        paho.on_socket_register_write = lambda *_: None  # Without one, paho writes at once.
        paho.on_socket_unregister_write = None
        return self

    async def __aexit__(self, *_: object) -> None:
        """Drops the connection, so that the broker sends the will. `finish` ends it cleanly."""
        self._paho._sock_close()
        if self._disconnected.done():
            self._disconnected.exception()  # Or asyncio logs it as never retrieved.

    async def subscribe_all(self, topics: Sequence[str]) -> list[str]:
        """Returns the topics that were refused. `receive` and `flush` must be running."""
        refused = []
        for start in range(0, len(topics), TOPICS_PER_REQUEST):
            part = topics[start : start + TOPICS_PER_REQUEST]
            answers: Any = await self.subscribe([(topic, 1) for topic in part], timeout=60)
            refused += [topic for topic, code in zip(part, answers, strict=True) if code.is_failure]
        return refused

    async def unsubscribe_all(self, topics: Sequence[str]) -> None:
        for start in range(0, len(topics), TOPICS_PER_REQUEST):
            await self.unsubscribe(list(topics[start : start + TOPICS_PER_REQUEST]), timeout=60)

    async def receive(self, timeout: float) -> list[Incoming]:  # noqa: ASYNC109
        """All that is waiting. Waits only if there is nothing."""
        if len(self._unsent) > MOST_UNSENT:
            self._check_connected()
            await asyncio.sleep(WRITE_RETRY)
            return []
        if not self._read() and not self._inbox:
            readable = self._loop.create_future()

            def wake() -> None:
                if not readable.done():
                    readable.set_result(None)

            timer = self._loop.call_later(WRITE_RETRY if self._unsent else timeout, wake)
            self._loop.add_reader(self._descriptor, wake)
            try:
                await readable
            finally:
                timer.cancel()
                self._loop.remove_reader(self._descriptor)
            self._read()
        messages, self._inbox = self._inbox, []
        if not messages:
            self._check_connected()
        return messages

    def acknowledge(self, tickets: Sequence[int]) -> None:
        for ticket in tickets:
            self._paho._send_command_with_mid(PUBACK, ticket, False)

    def send(self, messages: Sequence[tuple[str, bytes]]) -> None:
        """Queues messages at QoS 0, for `flush`."""
        for topic, payload in messages:
            self._paho._send_publish(0, topic.encode(), payload)

    def ask(self, mark: int) -> None:
        """`take_answers` gives the mark back once the broker has read all that was sent before."""
        self.outbox.append(mark)
        self.asking = True

    def take_answers(self) -> list[int]:
        answers, self._answers = self._answers, []
        return answers

    def flush(self) -> None:
        """Writes all that is queued, in as few system calls as it can."""
        while self._unconfirmed and self._unconfirmed[0]._published:
            self._unconfirmed.popleft()
        while self.outbox and len(self._unconfirmed) < self._most_unconfirmed:
            if isinstance(item := self.outbox.popleft(), int):
                self._ping(item)
            else:
                self._unconfirmed.append(
                    self._paho.publish(item.topic, item.payload, 1, item.retain)
                )
        if self._unsent and self._paho.socket():
            try:
                # Over TLS, one call takes one record.
                while self._unsent and (sent := self._paho._sock_send(self._unsent)):
                    del self._unsent[:sent]
            except BlockingIOError:
                pass
            except OSError as error:
                raise aiomqtt.MqttError(f"the connection was lost: {error}") from None

    async def finish(self, seconds: float) -> bool:
        """Sends what is queued, then says goodbye. True if the broker has it all.

        What still arrives is not acknowledged.
        """
        self.ask(mark := -1)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while mark not in self._answers or self._unconfirmed:
                    self.flush()
                    await self.receive(0.05)
                    await asyncio.sleep(0)
                self._paho.disconnect()
                self._paho.loop_write()
                return True
        return False

    def _note_confirmation(self, mid: int, reason: Any, properties: Any) -> int:
        if reason.is_failure:
            self.denied = self._paho._out_messages[mid].topic
        return self._finish_publication(mid, reason, properties)

    def _ping(self, mark: int | None = None) -> int:
        self._pings.append(mark)
        return self._send_ping()

    def _note_pong(self) -> int:
        if self._pings and (mark := self._pings.popleft()) is not None:
            self._answers.append(mark)
            self.asking = False
        return self._handle_pong()

    def _read(self) -> bool:
        chunks, size = [], 0
        try:
            while size < READ_SIZE and not self._ended:
                chunks.append(chunk := self._receive_bytes(READ_SIZE))
                size += len(chunk)
                self._ended = not chunk
        except BlockingIOError:
            pass
        except OSError:
            self._ended = True
        self._arrival = time.time_ns()
        self.behind, self._unread = size >= READ_SIZE, io.BytesIO(b"".join(chunks))
        try:
            while (self._unread.tell() < size or self._ended) and not self._paho.loop_read():
                pass
        except Exception as error:
            raise aiomqtt.MqttError(f"the broker sent what is not MQTT: {error!r}") from None
        return size > 0 or self._ended

    def _take_unread(self, size: int) -> bytes:
        if (data := self._unread.read(size)) or self._ended:
            return data
        raise BlockingIOError

    def _add_unsent(self, command: int, packet: bytes, *rest: Any) -> int:
        """paho would write each packet by itself. It must see a goodbye out, to close after it."""
        if command == DISCONNECT:
            return self._queue_packet(command, packet, *rest)
        self._unsent += packet
        return 0

    def _check_connected(self) -> None:
        if self._paho.socket() is None:
            error = self._disconnected.exception() if self._disconnected.done() else None
            raise aiomqtt.MqttError(f"the connection was lost: {getattr(error, 'rc', 'closed')}")

    def _take_message(self) -> int:
        """Past paho's locks, filters and objects. It would also spend 40 us on the properties.

        Read as MQTT 3.1.1, those are left at the front of the payload, to be cut off unread.
        """
        packet = self._paho._in_packet
        message = decode_publish(packet["command"], packet["packet"], MQTTv311)
        payload: Any = message.payload
        if self.version5:
            payload = payload[sum(VariableByteIntegers.decode(payload)) if payload[0] else 1 :]
        stale = "retained" if message.retain else "queued" if message.dup else None
        topic = message.topic.decode()
        self._inbox.append(Incoming(topic, payload, stale, self._arrival, message.mid))
        return 0

    def _on_connect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        self._most_unconfirmed = min(
            MOST_UNCONFIRMED, getattr(properties, "ReceiveMaximum", WINDOW)
        )
        self.resumed = flags.session_present
        super()._on_connect(client, userdata, flags, reason_code, properties)

    def _on_disconnect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        if not self._connected.done():  # aiomqtt would wait for its timeout.
            cause = "the broker closed the connection. It may want TLS, or a client certificate"
            self._connected.set_exception(VersionRefused(cause))
        super()._on_disconnect(client, userdata, flags, reason_code, properties)
