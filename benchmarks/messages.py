"""Each message format, from its bytes to readings, beside a script that only parses it.

python benchmarks/messages.py
"""

import json
from collections.abc import Callable, Iterator

from timing import microseconds_per_sample

from duhamel.adapters.formats.sparkplug_schema import Payload
from duhamel.adapters.payloads import Decoder, Readers, Source
from duhamel.adapters.readings import Readings

TIME, MESSAGES = 1_772_445_600, 300


def by_json(pick: Callable[[dict], list]) -> Callable[[bytes], list]:
    return lambda payload: pick(json.loads(payload))


def by_splitting(payload: bytes) -> list:
    _, fields, stamp = payload.decode().split()
    return [int(stamp), *(float(field.split("=")[1]) for field in fields.split(","))]


def formats(
    tags: list[str],
) -> Iterator[tuple[str, str, list[str], bytes, Callable[[bytes], list]]]:
    """A name, the format, the fields, a message, and the peer."""
    values = dict.fromkeys(tags, 412.137)
    flat = json.dumps({"time": TIME, **values}).encode()
    yield "flat JSON", "plain", tags, flat, by_json(lambda body: [body[tag] for tag in tags])
    nested, paths = (
        json.dumps({"time": TIME, "unit": values}).encode(),
        [f"unit.{tag}" for tag in tags],
    )
    yield (
        "nested JSON",
        "plain",
        paths,
        nested,
        by_json(lambda body: [body["unit"][tag] for tag in tags]),
    )
    items = [{"id": tag, "v": value, "q": True, "t": 1000 * TIME} for tag, value in values.items()]
    listed = json.dumps({"timestamp": 1000 * TIME, "values": items}).encode()
    yield (
        "gateway JSON",
        "kepware",
        tags,
        listed,
        by_json(lambda body: [(i["id"], i["v"]) for i in body["values"]]),
    )
    line = f"unit {','.join(f'{tag}={value}' for tag, value in values.items())} {TIME * 10**9}"
    yield "line protocol", "influx", [f"unit/{tag}" for tag in tags], line.encode(), by_splitting
    metrics = [
        {"name": tag, "datatype": 10, "double_value": value} for tag, value in values.items()
    ]
    birth = Payload(timestamp=1000 * TIME, seq=0, metrics=metrics).SerializeToString()
    yield (
        "Sparkplug B",
        "sparkplug",
        tags,
        birth,
        lambda payload: [(m.name, m.double_value) for m in Payload.FromString(payload).metrics],
    )


def main() -> None:
    for count in (2, 200):
        for name, kind, fields, payload, peer in formats([f"tag{n}" for n in range(count)]):
            topic = "spBv1.0/g/NBIRTH/n" if kind == "sparkplug" else "plant"
            sources = (
                Source(s, topic.replace("BIRTH", "DATA"), field, None, False, kind)
                for s, field in enumerate(fields)
            )
            decoder = Decoder(sources, Readers(print, {}))

            def ours(
                decoder: Decoder = decoder,
                payload: bytes = payload,
                count: int = count,
                topic: str = topic,
            ) -> None:
                readings = Readings()
                for _ in range(MESSAGES):
                    decoder.decode(topic, payload, None, 0, readings)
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
