"""A model's line in the fleet."""

from typing import Any

import msgspec

from ...adapters.results import Standing
from ..engine.analyses.diagnosis import HEALTHY
from ..engine.staleness import CODE as SIGNAL_STALE

STALE_PERIODS, STALE_SECONDS = 5, 10  # After both, a model's data are stale.
NEWEST_EVENTS = 30  # That the fleet's answer holds.
# The worst first. A model has the first that applies.
VERDICTS = ("unreachable", "stale", "fault", "finding", "no_data", "untrusted", "trusted")
_RANKS = {verdict: rank for rank, verdict in enumerate(VERDICTS)}


class Summary(msgspec.Struct, gc=False):
    model: str
    trusted: int
    channels: int
    code: str | None
    skill: float | None
    state: str | None
    age: float | None
    stale: bool
    probing: bool = False
    stale_signals: list[str] = []
    stale_for: float | None = None  # Seconds, of the signal that went first.
    findings: list[str] = []  # Of its loops, with the worst first,
    severity: float = 0.0  # and how bad that one is.
    changed: float | None = None  # Seconds since its plant did.
    verdict: str = "trusted"


def summarise(standing: Standing, now: float | None) -> Summary:
    """A report has no `now`."""
    outputs = standing.outputs.values()
    troubles = standing.troubles if now and standing.last_seen else []
    fed = standing.fed_outputs() if troubles else standing.outputs
    was_lost = any(trouble.cause != "unheard" for trouble in troubles)
    codes = [
        SIGNAL_STALE if was_lost and name not in fed else channel.code
        for name, output in standing.outputs.items()
        for channel in output.channels.values()
        if not (channel.trusted and name in fed)
    ]
    channels = sum(len(output.channels) for output in outputs)
    age = max(now - standing.last_seen, 0) if now and standing.last_seen else None
    oldest = max(STALE_SECONDS, STALE_PERIODS * standing.period, standing.longest_rest)
    went = min((trouble.since for trouble in troubles if trouble.since), default=None)
    findings = [finding for output in outputs if output.loop for finding in output.loop.findings]
    findings.sort(key=lambda finding: -finding.severity)
    summary = Summary(
        model=standing.model,
        trusted=channels - len(codes),
        channels=channels,
        code=next(filter(None, codes), None),
        skill=min((output.skill for output in outputs if output.skill is not None), default=None),
        state=standing.known_state if now else standing.state,
        age=age,
        stale=bool(now and (troubles or age is None or age > oldest)),
        stale_signals=[trouble.signal for trouble in troubles],
        stale_for=now and went and now - went,
        findings=list(dict.fromkeys(finding.code for finding in findings)),
        severity=findings[0].severity if findings else 0.0,
    )
    summary.verdict = _verdict(summary, has_rows=standing.samples > 0)
    return summary


def _verdict(one: Summary, has_rows: bool) -> str:
    if one.stale:
        return "stale" if has_rows or one.age is not None else "no_data"
    if one.state not in (None, HEALTHY):
        return "fault"
    if one.findings:
        return "finding"
    return "trusted" if one.trusted == one.channels else "untrusted"


def worst_first(one: Summary) -> tuple[Any, ...]:
    trust = one.trusted / one.channels
    return _RANKS[one.verdict], -one.severity, trust, one.skill or 0, one.model
