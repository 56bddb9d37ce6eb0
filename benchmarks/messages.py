"""Each message format, from its bytes to readings, beside a script that only parses it.

python benchmarks/messages.py
"""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from timing import microseconds_per_sample

from duhamel.adapters.formats.decoder import Decoder, Readers, Source
from duhamel.adapters.formats.sparkplug.schema import Payload
from duhamel.adapters.readings import Readings

TIME = 1_772_445_600
MESSAGES = 256  # One round of Sparkplug's sequence numbers.
NODE = "spBv1.0/g/NDATA/n"


def by_json(pick: Callable[[dict], list]) -> Callable[[bytes], list]:
    return lambda payload: pick(json.loads(payload))


def by_splitting(payload: bytes) -> list:
    _, fields, stamp = payload.decode().split()
    return [int(stamp), *(float(field.split("=")[1]) for field in fields.split(","))]


def formats(
    tags: list[str],
    time: int,
) -> Iterator[tuple[str, str, list[str], bytes, Callable[[bytes], list]]]:
    """A name, the format, the fields, a message, and the peer."""
    values = dict.fromkeys(tags, 412.137)
    flat = json.dumps({"time": time, **values}).encode()
    yield "flat JSON", "plain", tags, flat, by_json(lambda body: [body[tag] for tag in tags])
    nested, paths = (
        json.dumps({"time": time, "unit": values}).encode(),
        [f"unit.{tag}" for tag in tags],
    )
    yield (
        "nested JSON",
        "plain",
        paths,
        nested,
        by_json(lambda body: [body["unit"][tag] for tag in tags]),
    )
    items = [{"id": tag, "v": value, "q": True, "t": 1000 * time} for tag, value in values.items()]
    listed = json.dumps({"timestamp": 1000 * time, "values": items}).encode()
    yield (
        "gateway JSON",
        "kepware",
        tags,
        listed,
        by_json(lambda body: [(i["id"], i["v"]) for i in body["values"]]),
    )
    cells = {tag: {"Value": value} for tag, value in values.items()}
    data_set = {
        "DataSetWriterId": 4,
        "Timestamp": f"{datetime.fromtimestamp(time, UTC):%FT%TZ}",
        "Payload": cells,
    }
    yield (
        "OPC UA",
        "opcua",
        tags,
        json.dumps({"PublisherId": "edge", "Messages": [data_set]}).encode(),
        by_json(lambda body: [c["Value"] for c in body["Messages"][0]["Payload"].values()]),
    )
    line = f"unit {','.join(f'{tag}={value}' for tag, value in values.items())} {time * 10**9}"
    yield "line protocol", "influx", [f"unit/{tag}" for tag in tags], line.encode(), by_splitting
    metrics = [
        {"name": tag, "datatype": 10, "double_value": value} for tag, value in values.items()
    ]
    data = Payload(timestamp=1000 * time, metrics=metrics).SerializeToString()
    yield (
        "Sparkplug B",
        "sparkplug",
        tags,
        data,
        lambda payload: [(m.name, m.double_value) for m in Payload.FromString(payload).metrics],
    )


def main() -> None:
    for count in (2, 200):
        tags = [f"tag{n}" for n in range(count)]
        # Each has its own time, since a stamp that stands still takes a slower way.
        rounds = [formats(tags, TIME + n) for n in range(MESSAGES)]
        for cases in zip(*rounds, strict=True):
            name, kind, fields, payload, peer = cases[0]
            topic = NODE if kind == "sparkplug" else "plant"
            sources = (Source(s, topic, field, None, False, kind) for s, field in enumerate(fields))
            decoder = Decoder(sources, Readers(print, {}))
            payloads = [message for _, _, _, message, _ in cases]
            if kind == "sparkplug":
                birth = payload + Payload(seq=MESSAGES - 1).SerializeToString()
                decoder.decode(NODE.replace("DATA", "BIRTH"), birth, None, 0, Readings())
                payloads = [
                    one + Payload(seq=n).SerializeToString() for n, one in enumerate(payloads)
                ]

            def ours(
                decoder: Decoder = decoder,
                payloads: list[bytes] = payloads,
                count: int = count,
                topic: str = topic,
            ) -> None:
                readings = Readings()
                for one in payloads:
                    decoder.decode(topic, one, None, TIME * 10**9, readings)
                assert len(readings.values) >= MESSAGES * count

            def theirs(peer: Callable = peer, payload: bytes = payload) -> None:
                for _ in range(MESSAGES):
                    peer(payload)

            own, other = microseconds_per_sample(
                (ours, MESSAGES * count), (theirs, MESSAGES * count)
            )
            print(
                f"{name:14} {count:3} tags  {own:5.2f} us a reading  "
                f"peer {other:5.2f} us  {other / own:4.1f} times"
            )


if __name__ == "__main__":
    main()
