"""Gives each of a model's rows its technical state, and tells of each episode once."""

import math
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from ....adapters.results import Condition, Event, seconds
from ....estimators.core import Flags, Floats, Integers, Saved, prefixed, under
from ....estimators.diagnosis import UNKNOWN, Monitor, States, smooth_rows
from ....estimators.online import Change
from ...config.columns import place_of
from ...config.types import Model
from .health import Health

HEALTHY, NONE = "healthy", -1
TELL_AFTER, OVER_AFTER = 10, 200  # Rows in a state, for its event. Healthy rows, to end an episode.
SETTLING = 15  # Rows after a label changes, in which the features still show the state before.
GAIN_SHARE, TIMING_SHARE = 0.15, 0.2  # By which a channel may differ from its healthy self.
NOTABLE, MOST_NAMED = 0.05, 5
PROGRESS = [
    ("state", "i8"), ("since", "i8"), ("rows", "i8"),  # Of the last row's state.
    ("told", "i8"),  # The states of this episode, as bits.
    ("label", "i8"), ("label_rows", "i8"), ("off", "?"), ("confidence", "f8"),
]  # fmt: skip


class Diagnoser:
    def __init__(self, name: str, model: Model) -> None:
        options = model.diagnosis
        assert options
        self._name, self._model, self._signals = name, model, [*model.inputs, *model.outputs]
        self._labels = [HEALTHY if state.lower() == HEALTHY else state for state in options.states]
        self.names = [*self._labels, *[HEALTHY] * (HEALTHY not in self._labels), "unknown"]
        self._healthy, self._unknown = self.names.index(HEALTHY), len(self.names) - 1
        self._enabled, self._label = place_of(model, "enabled"), place_of(model, "label")
        self._health, features = Health(model, options), len(self._signals) + len(model.outputs)
        self._states = States(
            states=len(self._labels) or 1,
            features=features if self._labels else 1,
            classifier=options.classifier,
            healthy=self._healthy,
        )
        self._features, self._shares = np.full(features, np.nan), np.zeros(len(self._signals))
        # By output and input, once it has changed: the healthy gain and time, and those of now.
        self._channels = np.full((len(model.outputs), len(model.inputs), 2, 2), np.nan)
        self._progress = np.array([(NONE, 0, 0, 0, UNKNOWN, 0, True, np.nan)], PROGRESS)

    @staticmethod
    def compile() -> None:
        rows = np.random.default_rng(0).normal(size=(300, 2))
        Monitor(rows).update(rows)
        States(states=1, features=2).update(rows[:1])
        smooth_rows(rows, np.zeros(len(rows), np.bool_), np.zeros(2))

    @property
    def state(self) -> str | None:
        return None if (state := self._progress[0]["state"]) == NONE else self.names[state]

    def take_as_healthy(self, rows: Floats, restarts: Flags) -> None:
        self._health.take(rows[:, : len(self._signals)], restarts, self._running(rows))

    def judge(
        self,
        times: Integers,
        rows: Floats,
        predicted: Floats,
        restarts: Flags,
        changes: list[Change],
        events: list[Event],
    ) -> Integers:
        """Each row's place in `names`, or NONE. Adds to `events`."""
        now, running = self._progress[0], self._running(rows)
        restarts, now["off"] = restarts | np.r_[now["off"], ~running[:-1]], ~running[-1]
        signals, labels = rows[:, : len(self._signals)], self._labels_of(rows)
        states, confidences = np.full(len(rows), NONE), np.full(len(rows), np.nan)
        shares, watched = np.zeros(signals.shape), np.flatnonzero(running)
        if self._health.gathering:
            fit = running & ((labels == UNKNOWN) | (labels == self._healthy))
            count = self._health.gather(times, signals, fit)
            watched = watched[watched >= count]
            if count:  # What changed within the healthy period is part of health.
                changes = [c for c in changes if c.tick * self._model.period > times[count - 1]]
            if failure := self._health.failure:
                events.append(
                    Event(self._name, seconds(int(times[count])), "diagnosis_failed", failure)
                )
        if monitor := self._health.monitor:
            departed, scores, shares[watched] = monitor.update(signals[watched], restarts[watched])
            states[watched] = np.where(departed, self._unknown, self._healthy)
            margin = (scores - monitor.threshold) * np.where(departed, 1, -1)
            confidences[watched[-1:]] = [NormalDist().cdf(abs(one)) for one in margin[-1:]]
            self._heed(changes, times, states, shares)
        if self._labels:
            self._name_states(signals, predicted, restarts, running, labels, states, confidences)
        self._tell(times, states, shares, events)
        now["confidence"], self._shares = confidences[-1], shares[-1]
        return states

    def condition(self) -> Condition:
        now, state, reason = self._progress[0], self.state, None
        if state is None:
            known = self._health.monitor or self._states.examples.any()
            reason = (
                "The unit is off, or its signals are missing."
                if known
                else "It has had no healthy rows or labels."
            )
            reason = self._health.failure or (
                "Learning health." if self._health.gathering else reason
            )
        return Condition(
            state,
            None if math.isnan(now["confidence"]) else float(now["confidence"]),
            seconds(int(now["since"])) if state else None,
            self._foremost(self._shares) if state != HEALTHY else {},
            dict(zip(self._labels, self._states.examples.tolist(), strict=False)),
            reason,
        )

    def save(self) -> Saved:
        """In the parts that an edit may keep or drop: see storage/parts.py."""
        progress = {name: self._progress[name].copy() for name, _ in PROGRESS}
        progress |= {"features": self._features.copy(), "shares": self._shares}
        saved = prefixed("progress.", progress) | self._health.save()
        if self._health.monitor:
            saved["health.channels"] = self._channels.copy()
        if self._labels:
            saved |= prefixed("states.", self._states.save())
        return saved

    def restore(self, saved: Saved) -> None:
        """A part that is missing starts afresh."""
        self._health.restore(saved)
        if "health.channels" in saved:
            self._channels[:] = saved["health.channels"]
        if states := under("states.", saved):
            self._states.restore(states)
        if progress := under("progress.", saved):
            self._features[:] = progress["features"]
            self._shares = progress["shares"]
            for name, _ in PROGRESS:
                self._progress[name] = progress[name]

    def _running(self, rows: Floats) -> Flags:
        heard = np.isfinite(rows[:, : len(self._signals)]).sum(axis=1) > 0
        return heard & (np.abs(rows[:, self._enabled]) > 0) if self._enabled >= 0 else heard

    def _labels_of(self, rows: Floats) -> Integers:
        codes = rows[:, self._label] if self._label >= 0 else np.full(len(rows), UNKNOWN)
        known = (codes >= 0) & (codes < len(self._labels)) & (codes == np.floor(codes))
        return np.where(known, codes, UNKNOWN).astype(np.int64)

    def _heed(
        self, changes: list[Change], times: Integers, states: Integers, shares: Floats
    ) -> None:
        """A changed gain shows in the rows only while its input moves, yet it lasts."""
        cuts = [int(np.searchsorted(times, c.tick * self._model.period, "right")) for c in changes]
        for (start, stop), change in zip(
            pairwise([0, *cuts, len(times)]), [*changes, None], strict=True
        ):
            healthy, present = self._channels[:, :, 0], self._channels[:, :, 1]
            moved = np.abs(present - healthy) > np.abs(healthy) * [GAIN_SHARE, TIMING_SHARE] + [
                0,
                1,
            ]
            if moved.any():
                unnoticed = start + np.flatnonzero(states[start:stop] == self._healthy)
                blamed = np.r_[moved.any(axis=(0, 2)), moved.any(axis=(1, 2))]
                states[unnoticed], shares[unnoticed] = self._unknown, blamed / blamed.sum()
            if change:
                channel = self._channels[change.output, change.input]
                channel[0] = change.old[[0, -1]] if np.isnan(channel[0, 0]) else channel[0]
                channel[1] = change.new[[0, -1]]

    def _name_states(
        self,
        signals: Floats,
        predicted: Floats,
        restarts: Flags,
        running: Flags,
        labels: Integers,
        states: Integers,
        confidences: Floats,
    ) -> None:
        now, places = self._progress[0], np.arange(len(labels))
        errors = np.abs(signals[:, -predicted.shape[1] :] - predicted)
        features = np.where(running[:, None], np.column_stack([signals, errors]), np.nan)
        smooth_rows(features, restarts, self._features)
        features[~running] = np.nan
        changed = np.diff(labels, prepend=now["label"]) != 0
        ages = places - np.maximum.accumulate(np.where(changed, places, -1 - now["label_rows"]))
        now["label"], now["label_rows"] = labels[-1], ages[-1]
        belied = (labels == self._healthy) & (states == self._unknown)
        before = self._states.examples.sum()
        named, sureness = self._states.update(
            features, lessons := np.where((ages < SETTLING) | belied, UNKNOWN, labels)
        )
        taught = before + np.cumsum((lessons != UNKNOWN) & np.isfinite(features.sum(axis=1)))
        alone = running & (states == NONE) & (taught > 2 * SETTLING)
        states[alone] = self._unknown
        fitting = (named != UNKNOWN) & (
            alone | ((states == self._unknown) & (named != self._healthy))
        )
        states[fitting], confidences[fitting] = named[fitting], sureness[fitting]

    def _tell(self, times: Integers, states: Integers, shares: Floats, events: list[Event]) -> None:
        now = self._progress[0]
        for start, stop in pairwise(
            [0, *(np.flatnonzero(np.diff(states)) + 1).tolist(), len(states)]
        ):
            if (state := int(states[start])) != now["state"]:
                now["state"], now["since"], now["rows"] = state, times[start], 0
            due = start + TELL_AFTER - 1 - int(now["rows"])
            now["rows"] += stop - start
            if state == self._healthy:
                now["told"] *= now["rows"] < OVER_AFTER
            elif state != NONE and start <= due < stop:
                if not now["told"] & (-1 if state == self._unknown else 1 << state):
                    events.append(self._event(state, int(now["since"]), shares[due]))
                now["told"] |= 1 << state

    def _event(self, state: int, since: int, shares: Floats) -> Event:
        name, signals = self.names[state], self._foremost(shares)
        message = (
            "the plant is in no state that is known"
            if state == self._unknown
            else f"the plant is in the state {name}"
        )
        if state == self._unknown and self._health.monitor:
            message = "the plant has left its healthy behaviour"
        message += f", most of all in {', '.join(signals)}" if signals else ""
        return Event(
            self._name, seconds(since), "fault", message, {"state": name, "signals": signals}
        )

    def _foremost(self, shares: Floats) -> dict[str, float]:
        places = np.argsort(-shares, kind="stable")[:MOST_NAMED]
        return {self._signals[j]: round(float(shares[j]), 3) for j in places if shares[j] > NOTABLE}
