"""The readers of all formats, and what they remember across a restart."""

from collections.abc import Mapping, Sequence

import msgspec

from .influx import Influx
from .opcua import PubSub, Samples
from .presets import PRESETS
from .reader import Found, Reader, Refuse
from .rules import Rule, RuleReader
from .siemens import Siemens, SiemensMemory
from .writers import Claim, Writers


class Memory(msgspec.Struct):
    """Saved state, as MessagePack, by field name."""

    siemens: SiemensMemory = msgspec.field(default_factory=SiemensMemory)
    writers: list[Claim] = []


class Readers(dict[str, Reader]):
    """By format, made when first needed. They outlive a reload."""

    def __init__(self, refuse: Refuse, rules: Mapping[str, Sequence[Rule]]) -> None:
        self.refuse = refuse
        self.writers = Writers()
        self._siemens = Siemens(refuse)
        self._rules = rules
        self["siemens"] = self._siemens

    def __missing__(self, name: str) -> Reader:
        self[name] = self._make(name)
        return self[name]

    def _make(self, name: str) -> Reader:
        match name:
            case "sparkplug":
                from .sparkplug.reader import Sparkplug  # protobuf is slow to import.

                return Sparkplug(self.refuse)
            case "influx":
                return Influx(self.refuse)
            case "opcua":
                return PubSub(self.refuse)
            case "opc_publisher":
                return Samples()
            case _:
                return RuleReader(PRESETS.get(name) or self._rules[name])

    def set_rules(self, rules: Mapping[str, Sequence[Rule]]) -> None:
        """For the decoders that are made from now on. Only built-in formats remember anything."""
        for name in self._rules:
            self.pop(name, None)
        self._rules = rules

    @property
    def waiting(self) -> bool:
        return any(reader.waiting for reader in self.values())

    def release(self, now: int) -> list[Found]:
        return [found for reader in self.values() for found in reader.release(now)]

    def reconnected(self, now: int) -> list[Found]:
        return [found for reader in self.values() for found in reader.reconnected(now)]

    def save(self) -> bytes | None:
        """All that must survive a restart, or None if that is as it was at the last call."""
        if not (self._siemens.changed or self.writers.changed):
            return None
        self._siemens.changed = self.writers.changed = False
        return msgspec.msgpack.encode(Memory(self._siemens.memory, self.writers.save()))

    def restore(self, blob: bytes) -> None:
        """Raises msgspec.DecodeError, and changes nothing, unless `save` wrote the blob."""
        memory = msgspec.msgpack.decode(blob, type=Memory)
        self._siemens.restore(memory.siemens)
        self.writers.restore(memory.writers)
