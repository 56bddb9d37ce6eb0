"""The ways in which a broker refuses a connection, a request or a message."""

from enum import IntEnum

from aiomqtt import MqttError as MqttError  # The base of them all, for callers to catch.


class Code(IntEnum):
    """Reason codes of MQTT 5. Those from UNSPECIFIED_ERROR on are failures."""

    UNSPECIFIED_ERROR = 0x80
    MALFORMED_PACKET = 0x81
    UNSUPPORTED_VERSION = 0x84
    BAD_LOGIN = 0x86
    NOT_AUTHORIZED = 0x87
    KEEP_ALIVE_TIMEOUT = 0x8D
    SESSION_TAKEN_OVER = 0x8E
    TOPIC_FILTER_INVALID = 0x8F
    TOPIC_NAME_INVALID = 0x90
    PACKET_TOO_LARGE = 0x95
    QUOTA_EXCEEDED = 0x97
    RETAIN_NOT_SUPPORTED = 0x9A
    QOS_NOT_SUPPORTED = 0x9B
    WILDCARDS_NOT_SUPPORTED = 0xA2


def advice_for(code: int) -> str:
    """A sentence on why a subscription or a message was refused."""
    match code:
        case Code.NOT_AUTHORIZED | Code.UNSPECIFIED_ERROR:  # MQTT 3.1.1 has only the latter.
            return "Check its access rules"
        case Code.TOPIC_FILTER_INVALID | Code.TOPIC_NAME_INVALID:
            return "It does not allow a topic of that form"
        case Code.QUOTA_EXCEEDED:
            return "One of its quotas is used up"
        case Code.WILDCARDS_NOT_SUPPORTED:
            return "It allows no wildcards"
    return f"Its reason code is {code:#x}: see its log"


class VersionRefused(MqttError):
    """The broker may not speak this version of MQTT."""


class Unanswered(VersionRefused):
    """The broker hung up at the request to connect. Under MQTT 3.1.1 the will may be why."""


class WillRefused(MqttError):
    def __init__(self, cause: str, code: Code) -> None:
        super().__init__(cause)
        self.code = code


class Lost(MqttError):
    """A connection has ended. `code` is None if nothing says why."""

    def __init__(self, cause: str, code: int | None = None) -> None:
        super().__init__(cause)
        self.code = code
