"""The packets of one MQTT connection, read and written in batches.

aiomqtt connects, subscribes and keeps the connection alive. As shipped it also acknowledges each
message on arrival and spends a task and several system calls on it. `Wire` drives the paho client
beneath it instead. Every use of a private name of either library is in this file.
"""

import asyncio
import contextlib
import dataclasses
import io
import socket
import sys
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt._packet import decode_publish
from paho.mqtt.client import DISCONNECT, PUBACK, PUBLISH, MQTTv311
from paho.mqtt.exception import MalformedPacket
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

from .broker import Broker
from .errors import Code, Lost, Unanswered, VersionRefused, WillRefused
from .limits import Limits
from .messages import Outgoing

WINDOW = 65_535  # Unacknowledged messages that an MQTT 5 broker is asked to allow. Few do.
LARGEST_INCOMING = 16 << 20  # An MQTT 5 broker drops larger packets.
READ_SIZE = 1 << 17
MOST_UNSENT = 8 << 20  # Bytes. Beyond it nothing more is read, so the broker holds the backlog.
KIND = 0xF0  # The bits of a packet's first byte that are not flags.
LONGEST_HEADER = 5  # Bytes: that one, and the size of the rest.
HANDSHAKE = 5.0  # Seconds.
WRITE_RETRY = 0.005  # Seconds.
# Of the keep-alive interval. paho looks only once a second, which is too late for a short one.
LONGEST_QUIET = 0.75


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    stale: str | None  # "retained", or "queued" if it is sent again.
    arrival: int
    ticket: int  # What acknowledges it, or 0 at QoS 0.


@dataclass(slots=True)
class Ping:
    """Its answer shows that the broker has read all before it, but not that it has taken it."""

    answered_at: float | None = None  # On the monotonic clock.
    tickets: int = 0  # `Wire.tickets` at the answer.


class Wire(aiomqtt.Client):
    def __init__(
        self, broker: Broker, version5: bool, will: Outgoing | None, limits: Limits
    ) -> None:
        """`limits` are those that are known before the broker announces any."""
        properties = Properties(PacketTypes.CONNECT)
        properties.ReceiveMaximum = WINDOW
        properties.MaximumPacketSize = LARGEST_INCOMING
        properties.SessionExpiryInterval = broker.session
        clean: dict[str, Any] = {"clean_start" if version5 else "clean_session": not broker.session}
        last_will = will and aiomqtt.Will(
            will.topic, will.payload, limits.qos, will.retain and limits.retain
        )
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
            will=last_will,
            keepalive=broker.keepalive,
            timeout=HANDSHAKE,
            **clean,
        )
        self.pending_calls_threshold = sys.maxsize  # Many requests at once are no cause to warn.
        self.version5 = version5
        self.limits = limits
        self.keepalive = broker.keepalive
        self.resumed = False  # The broker had kept the session.
        self.behind = False  # More was waiting than one read takes.
        self.tickets = 0  # Messages received at QoS 1.
        self.confirmations: list[tuple[int, int]] = []  # Packet ids, each with its reason code.
        self._pings: deque[Ping] = deque()
        self._inbox: list[Incoming] = []
        self._arrival = 0
        self._unread = io.BytesIO()
        self._unsent = bytearray()
        self._written_at = time.monotonic()
        self._ended = False
        self._loss = Lost("the connection was closed")

        self._paho: Any = self._client
        paho = self._paho
        paho.disable_logger()
        self._send_ping = paho._send_pingreq
        self._handle_pong = paho._handle_pingresp
        paho._send_pingreq = self.ping
        paho._handle_pingresp = self._take_pong
        paho._handle_publish = self._take_message
        paho._handle_pubackcomp = self._take_confirmation

    async def __aenter__(self) -> Self:
        paho = self._paho
        try:
            await super().__aenter__()
        except BaseException as error:
            reached = paho.socket() is not None
            paho._sock_close()
            if explained := _explain_failure(error, reached):
                raise explained from None
            raise
        if (sock := paho.socket()) is None:
            raise self._loss
        self._descriptor = sock.fileno()
        getattr(sock, "_socket", sock).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._loop.remove_reader(self._descriptor)
        self._loop.remove_writer(self._descriptor)
        self._receive_bytes = paho._sock_recv
        self._queue_packet = paho._packet_queue
        paho._sock_recv = self._take_unread
        paho._packet_queue = self._add_unsent
        paho._easy_log = lambda *_: None
        paho.on_socket_register_write = lambda *_: None  # Without one, paho writes at once.
        paho.on_socket_unregister_write = None
        return self

    async def __aexit__(self, *_: object) -> None:
        """Drops the connection, so that the broker sends the will, unless `goodbye` came first."""
        self._paho._sock_close()

    @property
    def clogged(self) -> bool:
        return len(self._unsent) > MOST_UNSENT

    async def receive(self, timeout: float) -> list[Incoming]:  # noqa: ASYNC109
        """All that is waiting. Waits only if there is nothing."""
        if self.clogged:
            self._check_connected()
            await asyncio.sleep(WRITE_RETRY)
            return []
        if not self._read() and not self._inbox:
            await self._until_readable(min(WRITE_RETRY, timeout) if self._unsent else timeout)
            self._read()
        messages, self._inbox = self._inbox, []
        if not messages:
            self._check_connected()
        return messages

    def acknowledge(self, tickets: Sequence[int]) -> None:
        for ticket in tickets:
            self._paho._send_command_with_mid(PUBACK, ticket, False)

    def put(self, topic: bytes, payload: bytes, qos: int = 0, retain: bool = False) -> int:
        """Queues a message for `write`. Returns its packet id, or 0 at QoS 0."""
        packet_id = self._paho._mid_generate() if qos else 0
        self._paho._send_publish(packet_id, topic, payload, qos, retain)
        return packet_id

    def ping(self) -> Ping:
        ping = Ping()
        self._pings.append(ping)
        waiting_since = self._paho._ping_t
        self._send_ping()
        if waiting_since:  # Or further pings would put off the verdict on a dead broker.
            self._paho._ping_t = waiting_since
        return ping

    def write(self) -> None:
        """Writes all that is queued, in as few system calls as it can."""
        now = time.monotonic()
        if now > self._written_at + LONGEST_QUIET * self.keepalive and not self._pings:
            self.ping()
        if not self._unsent or not self._paho.socket():
            return
        self._written_at = now
        try:
            # Over TLS, one call takes one record.
            while self._unsent and (sent := self._paho._sock_send(self._unsent)):
                del self._unsent[:sent]
        except BlockingIOError:
            pass
        except OSError:
            while self._paho.socket() and self._read():  # The broker may have said why.
                pass
            raise self._loss from None

    def goodbye(self) -> None:
        self._paho.disconnect()
        self._paho.loop_write()

    async def _until_readable(self, seconds: float) -> None:
        readable = self._loop.create_future()

        def wake() -> None:
            if not readable.done():
                readable.set_result(None)

        timer = self._loop.call_later(seconds, wake)
        self._loop.add_reader(self._descriptor, wake)
        try:
            await readable
        finally:
            timer.cancel()
            self._loop.remove_reader(self._descriptor)

    def _read(self) -> bool:
        chunks = []
        size = 0
        try:
            while size < READ_SIZE and not self._ended:
                chunk = self._receive_bytes(READ_SIZE)
                chunks.append(chunk)
                size += len(chunk)
                self._ended = not chunk
        except BlockingIOError:
            pass
        except OSError:
            self._ended = True
        self._arrival = time.time_ns()
        self.behind = size >= READ_SIZE
        data = b"".join(chunks)
        self._unread = io.BytesIO(data)
        try:
            while (self._unread.tell() < size or self._ended) and not self._paho.loop_read():
                if self._paho.socket() and not self._paho._in_packet["command"]:
                    self._unread.seek(self._take_whole_messages(data, self._unread.tell()))
        except Exception as error:
            raise aiomqtt.MqttError(f"the broker sent what is not MQTT: {error!r}") from None
        return size > 0 or self._ended

    def _take_whole_messages(self, data: bytes, start: int) -> int:
        """paho would read each one's header a byte at a time. Returns where they end.

        paho still gets any other packet, and one that is cut short or malformed. It also gets the
        first of each read, by which it knows that the broker is alive.
        """
        with contextlib.suppress(MalformedPacket):
            while start < len(data) and data[start] & KIND == PUBLISH:
                size, digits = VariableByteIntegers.decode(data[start + 1 : start + LONGEST_HEADER])
                body = start + 1 + digits
                if body + size > len(data):
                    break
                self._add_message(data[start], data[body : body + size])
                start = body + size
        return start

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
            raise self._loss

    def _take_message(self) -> int:
        packet = self._paho._in_packet
        self._add_message(packet["command"], packet["packet"])
        return 0

    def _add_message(self, command: int, packet: bytes) -> None:
        """Past paho's locks, filters and objects. It would also spend 40 us on the properties.

        Read as MQTT 3.1.1, those are left at the front of the payload, to be cut off unread.
        """
        message = decode_publish(command, packet, MQTTv311)
        payload: Any = message.payload
        if self.version5:
            payload = payload[sum(VariableByteIntegers.decode(payload)) if payload[0] else 1 :]
        stale = "retained" if message.retain else "queued" if message.dup else None
        topic = message.topic.decode()
        self._inbox.append(Incoming(topic, payload, stale, self._arrival, message.mid))
        self.tickets += message.qos > 0

    def _take_confirmation(self, _kind: str) -> int:
        """paho hangs up at a code that a PUBACK should not have. Mosquitto sends one: too large."""
        packet = self._paho._in_packet["packet"]
        self.confirmations.append((int.from_bytes(packet[:2]), int.from_bytes(packet[2:3])))
        return 0

    def _take_pong(self) -> int:
        if self._pings:
            ping = self._pings.popleft()
            ping.answered_at = time.monotonic()
            ping.tickets = self.tickets
        return self._handle_pong()

    def _on_connect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        self._arrival = time.time_ns()  # aiomqtt reads the messages that come with this packet.
        self.resumed = flags.session_present
        self.limits = _announced(properties, self.limits)
        # Pinging more often than the broker asks is allowed, and paho misreads its 0 for "never".
        self.keepalive = min(self.keepalive, self._paho._keepalive or self.keepalive)
        self._paho._keepalive = self.keepalive
        super()._on_connect(client, userdata, flags, reason_code, properties)

    def _on_disconnect(
        self, client: Any, userdata: Any, flags: Any, reason_code: Any, properties: Any = None
    ) -> None:
        if not self._connected.done():  # aiomqtt would wait for its timeout.
            cause = "the broker closed the connection. It may want TLS, or a client certificate"
            self._connected.set_exception(Unanswered(cause))
        elif flags.is_disconnect_packet_from_server:
            said = [getattr(properties, key, None) for key in ("ReasonString", "ServerReference")]
            details = "".join(f" ({text[:200]!r})" for text in said if text)
            cause = f"the broker ended the connection: {str(reason_code).lower()}{details}"
            self._loss = Lost(cause, reason_code.value)
        elif reason_code == Code.KEEP_ALIVE_TIMEOUT:
            self._loss = Lost("the broker has stopped answering", Code.KEEP_ALIVE_TIMEOUT)
        elif self._ended:
            self._loss = Lost("the connection was closed")
        else:
            self._loss = Lost("the broker sent what is not MQTT", Code.MALFORMED_PACKET)


def _announced(properties: Any, known: Limits) -> Limits:
    return dataclasses.replace(
        known,
        packet=getattr(properties, "MaximumPacketSize", known.packet),
        qos=min(getattr(properties, "MaximumQoS", 1), known.qos),
        retain=bool(getattr(properties, "RetainAvailable", True)) and known.retain,
        unconfirmed=getattr(properties, "ReceiveMaximum", known.unconfirmed),
        wildcards=bool(getattr(properties, "WildcardSubscriptionAvailable", True)),
        shared_subscriptions=bool(getattr(properties, "SharedSubscriptionAvailable", True)),
        session=getattr(properties, "SessionExpiryInterval", None),
    )


def _explain_failure(error: BaseException, reached: bool) -> aiomqtt.MqttError | None:
    """Of a connection that was never made."""
    if isinstance(error, MqttConnectError):
        code = getattr(error.rc, "value", error.rc)
        cause = f"the broker refused the connection: {str(error.rc).lower()}"
        match code:
            case Code.UNSUPPORTED_VERSION:
                return VersionRefused(cause)
            case Code.BAD_LOGIN | Code.NOT_AUTHORIZED:
                return aiomqtt.MqttError("the broker refused the login")
            case Code.RETAIN_NOT_SUPPORTED | Code.QOS_NOT_SUPPORTED:
                return WillRefused(cause, Code(code))
        return aiomqtt.MqttError(cause)
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        cause = str(error).split("failed: ")[-1].split(" (_ssl")[0]
        return aiomqtt.MqttError(f"its certificate is not trusted: {cause}")
    if reached and type(error) is aiomqtt.MqttError:  # Some ignore what they cannot read.
        return VersionRefused("the broker does not answer")
    return None
