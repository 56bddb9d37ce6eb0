"""Prometheus metrics, read from the engine's arrays when scraped: nothing is done per sample."""

import bisect
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from .results import Standing

LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, math.inf)
SILENT_PERIODS, SILENT_SECONDS = 10, 60  # After both, a model's gauges go away.


@dataclass
class Traffic:
    """The service's own counts."""

    connected: bool = False
    connections: int = 0
    saving: bool = True
    messages: int = 0
    refused: Counter[str] = field(default_factory=Counter)
    dropped: int = 0
    probing: dict[tuple[str, str], bool] = field(default_factory=dict)  # By model and input.
    latencies: list[int] = field(default_factory=lambda: [0] * len(LATENCY_BOUNDS))
    latency_sum: float = 0.0

    def observe_latency(self, seconds: float, rows: int) -> None:
        self.latencies[bisect.bisect_left(LATENCY_BOUNDS, seconds)] += rows
        self.latency_sum += seconds * rows


def make_registry(
    traffic: Traffic, standings: Callable[[], Iterable[Standing]]
) -> CollectorRegistry:
    class Figures(Collector):
        def collect(self) -> Iterator[Metric]:
            yield from _traffic_metrics(traffic)
            yield from _model_metrics(standings())

    registry = CollectorRegistry()
    registry.register(Figures())
    ProcessCollector(registry=registry)
    return registry


def _counter(name: str, text: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"duhamel_{name}", text, labels=labels)


def _gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"duhamel_{name}", text, labels=labels)


def _traffic_metrics(traffic: Traffic) -> Iterator[Metric]:
    for family, value in (
        (_gauge("connected", "1 while connected to the broker."), traffic.connected),
        (_gauge("saving", "0 while the state cannot be saved."), traffic.saving),
        (_counter("connections", "Connections made to the broker."), traffic.connections),
        (_counter("messages", "Messages received."), traffic.messages),
        (_counter("publications_dropped", "Messages lost to a full queue."), traffic.dropped),
    ):
        family.add_metric([], value)
        yield family
    refused = _counter("messages_skipped", "Messages that gave no readings.", "reason")
    for reason, count in list(traffic.refused.items()):
        refused.add_metric([reason], count)
    yield refused
    probing = _gauge("probe_running", "1 while a probe runs.", "model", "input")
    for labels, running in list(traffic.probing.items()):
        probing.add_metric(labels, running)
    yield probing
    bounds = ["+Inf" if bound == math.inf else str(bound) for bound in LATENCY_BOUNDS]
    yield HistogramMetricFamily(
        "duhamel_latency_seconds",
        "From reading a message to sending the predictions that it completes.",
        list(zip(bounds, accumulate(traffic.latencies), strict=True)),
        traffic.latency_sum,
    )


def _model_metrics(standings: Iterable[Standing]) -> Iterator[Metric]:
    samples = _counter("samples", "Rows processed.", "model")
    seen = _gauge("last_sample_timestamp_seconds", "When the last row was processed.", "model")
    period = _gauge("period_seconds", "The time between rows.", "model")
    readings = _counter("readings_skipped", "Readings kept off the grid.", "model", "reason")
    rows = _counter("samples_skipped", "Rows not learnt from.", "model", "output", "reason")
    error = _gauge("prediction_error", "Recent RMS error one row ahead.", "model", "output")
    skill = _gauge(
        "prediction_skill",
        "1 minus the error's ratio to that of holding the last value.",
        *("model", "output", "horizon"),
    )
    recovery = _gauge(
        "recovery_error", "The weight function's recovery error w.", "model", "output"
    )
    state = _gauge("state", "1 for the technical state that the plant is in.", "model", "state")
    by_channel = "model", "output", "input"
    trusted = _gauge("channel_trusted", "1 while gain and dynamics are trusted.", *by_channel)
    figures = (
        _gauge("gain", "The trusted gain, in the plant's units.", *by_channel),
        _gauge("slope", "The trusted slope of an integrating channel, per second.", *by_channel),
        _gauge("dead_time_seconds", "The trusted dead time.", *by_channel),
        _gauge("time_constant_seconds", "The trusted time constant.", *by_channel),
    )
    now = time.time()
    for standing in standings:
        model = standing.model
        samples.add_metric([model], standing.samples)
        period.add_metric([model], standing.period)
        if standing.last_seen:
            seen.add_metric([model], standing.last_seen)
        for reason, count in standing.refused.items():
            readings.add_metric([model, reason], count)
        fresh = now - standing.last_seen < max(SILENT_SECONDS, SILENT_PERIODS * standing.period)
        if fresh and standing.state:
            state.add_metric([model, standing.state], 1)
        for name, output in standing.outputs.items():
            for reason, count in output.skipped.items():
                rows.add_metric([model, name, reason], count)
            if fresh and output.error is not None:
                error.add_metric([model, name], output.error)
            if fresh and output.skill is not None:
                skill.add_metric([model, name, "1"], output.skill)
            if fresh and not math.isnan(output.recovery_error):
                recovery.add_metric([model, name], output.recovery_error)
            for input_name, values in output.trusted.items() if fresh else ():
                trusted.add_metric([model, name, input_name], not math.isnan(values[2]))
                for family, value in zip(figures, values, strict=True):
                    if not math.isnan(value):
                        family.add_metric([model, name, input_name], value)
    yield from (
        samples,
        period,
        seen,
        readings,
        rows,
        error,
        skill,
        recovery,
        state,
        trusted,
        *figures,
    )
