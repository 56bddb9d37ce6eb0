"""Takes messages through a decoder and a grid, as the service does. Times are as in grid_bench."""

import json
from collections import Counter

from grid_bench import Bench, model, nanoseconds

from duhamel.adapters.formats.decoder import Decoder, Readers, Source
from duhamel.adapters.mqtt.link import Incoming
from duhamel.adapters.readings import Readings
from duhamel.daemon.discover.survey import Survey


def as_bytes(body):
    return body if type(body) is bytes else json.dumps(body).encode()


class Gateway:
    """One model, with a held input `u` and an output `y`. Each is a (topic, tag)."""

    def __init__(self, format, u, y):
        self.sources = [Source(0, *u, None, True, format), Source(1, *y, None, False, format)]
        self.bench = Bench(model(hold=True))
        self.refused = Counter()
        self.causes = []
        self.saved = None
        self.now = 0
        self.restart()

    def restart(self):
        self.readers = Readers(self._refuse, {})
        if self.saved:
            self.readers.restore(self.saved)
        self.decoder = Decoder(self.sources, self.readers)
        self.reconnect()

    def reconnect(self):
        self.decoder.reconnected(nanoseconds(self.now), readings := Readings())
        self._feed(readings)

    def send(self, at, topic, body, stale=None):
        self.wait(at)
        self.decoder.decode(topic, as_bytes(body), stale, nanoseconds(at), readings := Readings())
        self._feed(readings)

    def wait(self, until):
        self.now = until
        if self.decoder.waiting:
            self.decoder.release(nanoseconds(until), readings := Readings())
            self._feed(readings)
        self.bench.wait(until)

    def rows(self):
        """Once all waits are over, each row that has a measurement, as (time, u, y)."""
        self.wait(self.now + 100)
        assert not self.decoder.waiting
        return [row for row in self.bench.flush().rows if row[2] is not None]

    def _feed(self, readings):
        self.saved = self.readers.save() or self.saved
        self.bench.collect(self.bench.grid.feed(readings, nanoseconds(self.now)))

    def _refuse(self, reason, topic, cause):
        self.refused[reason] += 1
        self.causes.append(cause)


def discovered(*messages):
    """From (topic, body) pairs, each tag's name with its format and highest value."""
    survey = Survey()
    for topic, body in messages:
        survey.take(Incoming(topic, as_bytes(body), None, 0, 0))
    survey.finish()
    return {name: (tag.format, tag.highest) for (_, name), tag in survey.tags.items()}
